"""A rule is addressed to no crawler.

A rule stands above the first User-agent line. A rule binds only the crawlers that its group names.
Above the first User-agent line it belongs to no group, and every crawler ignores it.
"""

from collections.abc import Iterator

from botstance._util.wording import counted
from botstance.edit.splice import Edit, line_end_of
from botstance.findings.problem import Label, Problem, Repair
from botstance.lint.context import Context
from botstance.lint.example_paths import path_turned_by
from botstance.robots.rule import Rule

SEVERITY = "error"
WHY = "Every crawler ignores the rule, so it neither opens nor protects anything."
BAD = "Disallow: /admin/\n\nUser-agent: GPTBot\nDisallow: /\n"
GOOD = "User-agent: *\nDisallow: /admin/\n\nUser-agent: GPTBot\nDisallow: /\n"


def check(context: Context) -> Iterator[Problem]:
    stray = []
    for line in context.lines:
        if line.group is not None:
            break
        if line.is_rule():
            stray.append(line)
    if stray and context.lost_agent_lines:
        stray = [line for line in stray if line.number < context.lost_agent_lines[0].number]
    if not stray:
        return
    text, bound = context.robots.source.text, context.robots.wildcard().rules
    rules = [
        Rule(line.key == "allow", pattern)
        for line in stray
        if (pattern := text[line.value_start : line.value_end])
    ]
    witness = path_turned_by(rules, bound, context.budget)
    start = stray[0].start
    edit = Edit(start, start, b"User-agent: *" + line_end_of(context.robots))
    verb = "stands" if len(stray) == 1 else "stand"
    yield Problem(
        f"{counted(len(stray), 'rule')} {verb} above any User-agent line, where no crawler looks.",
        "Put `User-agent: *` above, or move the lines into the group that they are meant for.",
        [Label(stray[0].number, "in no group"), *(Label(line.number) for line in stray[1:200])],
        Repair(lambda: [edit], frozenset("*")),
        witness=witness,
        severity="error" if witness else "note",
    )
