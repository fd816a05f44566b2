"""A blank line separates a crawler from its rules.

RFC 9309 lets blank lines stand anywhere. Parsers that follow the 1994 convention end a group at the
first one and lose the rules below it. One of them is Python's `urllib.robotparser` before 3.13.14
and 3.14.5, which many scrapers use. A line that holds only `#` keeps the layout and ends nothing.
"""

from collections.abc import Iterator

from botstance.edit.splice import Edit
from botstance.findings.problem import Label, Problem, Repair
from botstance.lint.context import Context
from botstance.lint.example_paths import sample_of
from botstance.robots.group import Group
from botstance.robots.lines import Line
from botstance.robots.readings import LEGACY

SEVERITY = "note"
WHY = (
    "The big search engines read past a blank line, but some scrapers stop there and miss the "
    "rules below it."
)
BAD = "User-agent: GPTBot\n\nDisallow: /\n"
GOOD = "User-agent: GPTBot\nDisallow: /\n"

_MOST_RULES_TRIED = 3


def check(context: Context) -> Iterator[Problem]:
    parting = _parting_lines(context)
    groups = (group for group in parting if group not in context.merged_by_mistake)
    for index, group in enumerate(groups):
        yield _problem(context, group, parting[group], index == 0)


def _parting_lines(context: Context) -> dict[Group, list[Line]]:
    """The blank lines of each group that have one of its rules below them."""
    parting: dict[Group, list[Line]] = {}
    pending: list[Line] = []
    for line in context.lines:
        if line.key_start == line.end:
            pending.append(line)
        elif not pending:
            continue
        elif line.key == "user-agent":
            # A run of agents that was meant as two groups is a matter of intent, not of form.
            pending = []
        elif line.is_rule() and line.group is not None and line.value_end > line.value_start:
            if inside := [blank for blank in pending if blank.group is line.group]:
                parting.setdefault(line.group, []).extend(inside)
            pending = []
    return parting


def _problem(context: Context, group: Group, blanks: list[Line], is_first: bool) -> Problem:
    audience = context.audience(group)
    lost = [rule for rule in group.rules() if rule.offset > blanks[0].start]
    witness = None
    # Repeats are merged into the first, so only it needs the second reading of the file.
    if is_first and (name := next(iter(context.names_by_group[group]))):
        legacy = context.robots.reread(LEGACY)
        for path in filter(None, map(sample_of, lost[:_MOST_RULES_TRIED])):
            if legacy.allowed(path, name) != context.robots.allowed(path, name):
                witness = path
                break
    return Problem(
        f"Older parsers, such as Python's urllib.robotparser, end the group for {audience.words} "
        "at a blank line and lose the rules below it.",
        "Remove the blank lines inside the group, or put `#` on them.",
        [
            Label(blanks[0].number, "the group ends here for them"),
            Label(context.line_of(lost[0]).number, "the first rule that they lose"),
        ],
        Repair(lambda: [Edit(blank.start, blank.end, b"#") for blank in blanks]),
        witness=witness,
        tokens=audience.tokens,
        cause="blank",
    )
