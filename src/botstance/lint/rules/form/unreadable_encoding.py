"""robots.txt is not all plain UTF-8 text.

Crawlers ignore the declared character set and read bytes. UTF-16, gzip data served without
`Content-Encoding`, and word processor files hold no rules for them. In a text file, a byte-order
mark or a zero-width space in front of a key hides the record; one in a pattern, or a byte that is
not UTF-8, makes the pattern miss the URL that it shows. A byte-order mark at the very start of the
file is fine.
"""

from collections.abc import Iterator

from botstance.edit.splice import Edit
from botstance.findings.problem import Label, Problem, Repair, new_value
from botstance.lint.context import Context
from botstance.lint.example_paths import path_turned_by
from botstance.lint.malformed import TITLES, MalformedLine
from botstance.lint.rules.form.misspelt_key import skipped_line
from botstance.registry.typos import visible
from botstance.robots.lines import Line
from botstance.robots.rule import Rule
from botstance.stance.parsed import parse_file

SEVERITY = "error"
WHY = "The file can look right on screen while crawlers miss some or all of its rules."
TRAIT = "reads-bytes"
BAD = "User-agent: *\nDisallow: /admin/\n\n\ufeffUser-agent: GPTBot\nDisallow: /\n"
GOOD = "User-agent: *\nDisallow: /admin/\n\nUser-agent: GPTBot\nDisallow: /\n"

_AS_TEXT = "Save it as plain text in UTF-8."
_WHOLE_FILE = {
    "gzip": ("gzip data", "Serve it uncompressed, or with `Content-Encoding: gzip`."),
    "RTF": ("a Rich Text document", _AS_TEXT),
    "binary": ("binary data", "Replace it with a plain text file in UTF-8."),
}
# Persian, Indic scripts and emoji spell words with these.
_JOINERS = dict.fromkeys(map(ord, "\u200c\u200d"))


def check(context: Context) -> Iterator[Problem]:
    if context.format != "text":
        if context.format != "html":
            yield _whole_file(context)
        return
    for odd in context.malformed_lines:
        if odd.fault == "invisible":
            yield _hidden_record(context, odd)
    text = context.robots.source.text
    if not text.isascii():
        for line in context.lines:
            if line.is_rule() and not text[line.value_start : line.value_end].isascii():
                yield from _garbled_pattern(context, line)


def _whole_file(context: Context) -> Problem:
    what, fix = _WHOLE_FILE.get(context.format, (f"{context.format} text", _AS_TEXT))
    if context.robots.agent_lines():
        message = f"The file is {what}. Crawlers take its formatting codes for part of the rules."
        return Problem(message, fix)
    message = f"The file is {what}. Most crawlers find no rules in it, and may fetch everything."
    repair = _conversion(context) if context.format.startswith("UTF") else None
    return Problem(message, fix, [], repair, witness="/")


def _conversion(context: Context) -> Repair | None:
    body = context.robots.source.body
    encoding: str = context.format
    if b"\xfe" not in body[:4]:
        # With no byte order mark, only a first character in ASCII tells the order.
        if 0 not in body[:2]:
            return None
        encoding += "-BE" if body[0] == 0 else "-LE"
    try:
        converted = body.decode(encoding).encode()
    except UnicodeError:
        return None
    names = frozenset(parse_file(converted).names())
    return Repair(lambda: [Edit(0, len(body), converted)], names)


def _hidden_record(context: Context, odd: MalformedLine) -> Problem:
    fault = Problem(
        f"The key {TITLES[odd.key]} is written with an invisible character.",
        "Retype the key, and save the file as UTF-8 without a byte-order mark.",
        [Label(odd.line.number, "invisible character")],
        cause="hidden record",
    )
    return skipped_line(context, odd, fault)


def _garbled_pattern(context: Context, line: Line) -> Iterator[Problem]:
    audience = context.audience(line.group)
    try:
        written = line.source.body[line.value_start : line.value_end].decode()
    except UnicodeDecodeError:
        yield Problem(
            f"The pattern holds bytes that are not UTF-8. For {audience.words} it matches only "
            "URLs in the same old encoding, not the UTF-8 ones that browsers make.",
            "Convert the file to UTF-8, or write the percent-escapes that the site's URLs have.",
            [Label(line.number, "not UTF-8")],
            tokens=audience.tokens,
            severity="warning",
            cause="not UTF-8",
        )
        return
    meant = visible(written).strip()
    if written.translate(_JOINERS).isprintable() or not meant:
        return
    rule = Rule(line.key == "allow", meant.encode().decode("latin-1"))
    witness = path_turned_by([rule], audience.rules, context.budget)
    # Inside a pattern, the character may well be in the URL too.
    is_at_an_end = meant in written
    yield Problem(
        f"The pattern holds an invisible character, so for {audience.words} it matches only URLs "
        "that hold it too.",
        "Retype the pattern; if the URL does hold the character, write its percent-escape.",
        [Label(line.number, "invisible character")],
        new_value(line, meant, audience.names) if is_at_an_end else None,
        witness=witness,
        tokens=audience.tokens,
        severity="warning" if witness and is_at_an_end else "note",
        cause="invisible in pattern",
    )
