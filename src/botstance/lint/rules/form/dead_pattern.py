"""A rule matches no page.

A pattern is compared with the URL's path from its first character, which is always `/`. One that
starts with anything but `/` or `*`, such as `admin/`, `.pdf` or a whole URL, never matches. Several
paths on one line are read as one path with spaces in it, which the site does not have.
"""

import re
from collections.abc import Iterator

from botstance._util.wording import shortened
from botstance.edit.splice import Edit, line_end_of
from botstance.findings.problem import Label, Problem, Repair, Severity
from botstance.lint.context import Context
from botstance.lint.example_paths import path_turned_by
from botstance.lint.malformed import TITLES
from botstance.registry.typos import visible
from botstance.robots.lines import Line
from botstance.robots.rule import Rule

SEVERITY = "error"
WHY = (
    "The rule has no effect, so the pages that it was written for are treated as if it were not "
    "there."
)
BAD = "User-agent: *\nDisallow: admin/\n"
GOOD = "User-agent: *\nDisallow: /admin/\n"

_URL = re.compile(
    r"(?:https?://[^/]*|www\.[^/]*|[a-z0-9.-]+\.(?:com|org|net|gov|edu)\b[^/]*)(.*)", re.I
)
_BETWEEN_PATHS = re.compile(r"(?<![ \t]),?[ \t]++(?=/[^ /*]|/?\*\.)")
_RELATIVE_PATH = re.compile(r"[\w-]+(?:/\S*|\.(?:php|html?|aspx?|jsp|cgi|xml|txt|pdf)\S*)")


def check(context: Context) -> Iterator[Problem]:
    text = context.robots.source.text
    for key in ("disallow", "allow"):
        for line in context.by_key.get(key, ()):
            pattern = text[line.value_start : line.value_end]
            if pattern and (pattern[0] not in "/*" or " " in pattern or "\t" in pattern):
                yield from _problems(context, line, pattern)


def _problems(context: Context, line: Line, pattern: str) -> Iterator[Problem]:
    is_run_on = line in context.joined or line in context.glued
    if line.group is None or is_run_on or _has_other_cause(line):
        return
    if pattern[0] in "/*":
        meant, is_sure = _BETWEEN_PATHS.split(pattern), True
        # `/* /a` is one pattern, for a space anywhere; splitting it would block the whole site.
        if len(meant) == 1 or not meant[0].strip("/*"):
            return
        cause, fault = "several", "is read as one path with spaces in it"
        fix = f"Give each path a {TITLES[line.key]} line of its own."
    else:
        guess, is_sure = _rooted(pattern)
        meant = [guess]
        cause = "url" if _URL.match(pattern) else "unrooted"
        fault = "is a URL and not a path" if cause == "url" else "starts with neither / nor *"
        shown = shortened(guess.encode("latin-1").decode("utf-8", "backslashreplace"), 60)
        fix = f"Write `{shown}`." if is_sure else f"Write a path on this site, such as `{shown}`."
        if cause == "url":
            fix = f"Write `{shown}` in that host's own robots.txt; a file governs no other host."
    audience = context.audience(line.group)
    rules = (Rule(line.key == "allow", each) for each in meant[:5])
    witness = path_turned_by(rules, audience.rules, context.budget)
    severity: Severity = "note" if witness is None else "error" if is_sure else "warning"

    def edits() -> list[Edit]:
        joint = line_end_of(context.robots).decode() + f"{TITLES[line.key]}: "
        return [Edit(line.value_start, line.value_end, joint.join(meant).encode("latin-1"))]

    yield Problem(
        f"`{shortened(line.value(), 60)}` {fault}, so the rule does nothing for {audience.words}.",
        fix,
        [Label(line.number, "never matches")],
        Repair(edits, audience.names) if is_sure else None,
        witness=witness,
        tokens=audience.tokens,
        severity=severity,
        cause=cause,
    )


def _has_other_cause(line: Line) -> bool:
    """An invisible or undecodable character, or a key that lacks its colon."""
    start = line.source.body[line.value_start : line.value_end].decode("utf-8", "surrogateescape")
    return not line.written_key().isalpha() or not visible(start[0])


def _rooted(pattern: str) -> tuple[str, bool]:
    """The pattern that was most likely meant, and whether that is beyond doubt."""
    if url := _URL.match(pattern):
        # The URL may be another host's, whose paths this file does not govern.
        return url[1] or "/", False
    if pattern.startswith(("./", "../", "^/")):
        return pattern[pattern.index("/") :], False
    if pattern[0] in "?&.":
        return f"/*{pattern}", False
    return f"/{pattern}", _RELATIVE_PATH.fullmatch(pattern) is not None
