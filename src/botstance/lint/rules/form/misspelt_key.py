"""An instruction is misspelt or lacks its colon.

Google forgives a few spellings (`Disalow`, `User agent`) and a missing colon between two words;
strict parsers skip those lines. Any other slip (`User-agnet`, `Alow`) is skipped by every crawler.
A lost User-agent line does the most harm, because its rules go to the group above.

Google also takes every key that starts with `Disallow` for Disallow, so a line such as
`DisallowAITraining: /` blocks the whole site.
"""

from collections.abc import Iterator

from botstance._util.wording import shortened
from botstance.edit.splice import replace
from botstance.findings.problem import Label, Problem, Repair, Severity
from botstance.lint.context import Context
from botstance.lint.example_paths import path_turned_by
from botstance.lint.malformed import TITLES, MalformedLine
from botstance.robots.lines import Line
from botstance.robots.rule import Rule

SEVERITY = "error"
WHY = (
    "Some or all crawlers skip or misread the line, so pages can be open or blocked against your "
    "wishes."
)
BAD = "User-agent: *\nDisalow: /drafts/\n\nUser-agnet: GPTBot\nDisallow: /\n"
GOOD = "User-agent: *\nDisallow: /drafts/\n\nUser-agent: GPTBot\nDisallow: /\n"

_MOST_LINES_SEARCHED = 50


def check(context: Context) -> Iterator[Problem]:
    for odd in context.malformed_lines:
        if odd.fault in ("spelling", "colon"):
            yield _slip(context, odd)
        elif odd.fault == "longer":
            title, written = TITLES[odd.key], shortened(odd.line.written_key(), 40)
            yield Problem(
                f"Google reads `{written}` as {title}, because it starts so. "
                "Strict parsers skip the line.",
                f"Write `{title}:` if that is meant, and otherwise make the line a comment.",
                [Label(odd.line.number, f"{title} to some crawlers")],
                severity="note" if odd.key == "sitemap" else "warning",
                cause=f"longer {odd.key}",
            )


def _slip(context: Context, odd: MalformedLine) -> Problem:
    title = TITLES[odd.key]
    if odd.fault == "colon":
        fault = f"{title} has no colon after it."
    else:
        fault = f"`{odd.line.written_key()}` is a misspelling of {title}."
    labels = [Label(odd.line.number, f"meant as {title}")]
    cause = f"{odd.key} {odd.fault} {odd.is_forgiven}"
    fix = f"Start the line with `{title}:`."
    return skipped_line(context, odd, Problem(fault, fix, labels, cause=cause))


def skipped_line(context: Context, odd: MalformedLine, fault: Problem) -> Problem:
    """The problem of a line that crawlers skip: `fault`, with its effect, witness and repair."""
    effect, severity = _effect(context, odd)
    message, repair = f"{fault.message} {effect}", _repair(context, odd)
    witness = _lost_path(context, odd)
    return Problem(message, fault.fix, fault.labels, repair, witness, [], severity, fault.cause)


def _effect(context: Context, odd: MalformedLine) -> tuple[str, Severity]:
    """A sentence on what crawlers make of the line, and how much that matters."""
    if odd.is_forgiven:
        return "Lenient parsers forgive that, and strict ones skip the line.", "warning"
    line = odd.line
    if odd.key == "user-agent":
        name = _name(odd)
        who = "all crawlers" if name == "*" else shortened(name, 40) or "it"
        if line.group is None:
            is_lost = any(rule.key == "disallow" and rule.value() for rule in _below(context, line))
            sentence = f"Crawlers skip the line, so the rules for {who} below it do not bind."
            return sentence, "error" if is_lost else "warning"
        above = context.audience(line.group).words
        return f"Crawlers skip the line, so the rules for {who} go to {above} instead.", "error"
    if odd.key in ("allow", "disallow"):
        sentence = f"The rule is lost on {context.audience(line.group).words}."
        return sentence, "error" if _lost_path(context, odd) else "warning"
    return "Crawlers skip the line.", "warning"


def _lost_path(context: Context, odd: MalformedLine) -> str | None:
    if odd.is_forgiven:
        return None
    if odd.key == "user-agent":
        bound = context.robots.binding(_name(odd)).rules
        patterns = [
            line.source.text[line.value_start : line.value_end]
            for line in _below(context, odd.line)
            if line.key == "disallow"
        ]
        lost = [Rule(False, pattern) for pattern in patterns if pattern]
    elif odd.key in ("allow", "disallow") and odd.value:
        bound = context.audience(odd.line.group).rules
        lost = [Rule(odd.key == "allow", odd.value.decode("latin-1"))]
    else:
        return None
    return path_turned_by(lost, bound, context.budget)


def _repair(context: Context, odd: MalformedLine) -> Repair:
    affects: frozenset[str] = frozenset()
    if odd.key in ("allow", "disallow"):
        affects = context.audience(odd.line.group).names
    elif odd.key == "user-agent":
        name = context.robots.group_order(_name(odd))[0]
        affects = context.audience(odd.line.group).names_with({name}, context.budget)
    return Repair(lambda: [replace(odd.line, odd.mended())], affects)


def _name(odd: MalformedLine) -> str:
    return odd.value[:200].decode("utf-8", "backslashreplace")


def _below(context: Context, agent: Line) -> list[Line]:
    """The rules that were written for a User-agent line."""
    rules: list[Line] = []
    for line in context.lines[agent.number : agent.number + _MOST_LINES_SEARCHED]:
        if line.is_rule():
            rules.append(line)
        elif rules and line.key not in ("", "sitemap", "crawl-delay"):
            break
    return rules
