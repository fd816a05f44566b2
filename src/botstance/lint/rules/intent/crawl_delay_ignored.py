"""A crawler is asked to slow down, and its vendor says it ignores that.

Crawl-delay is not part of RFC 9309. Google, Apple, Amazon and Yandex do not read it, so those
crawlers keep their own pace.

Delete the line, and limit the crawler at the server, with status 429, or in its vendor's webmaster
tools. This is only a note where the line also serves a crawler that may read it.
"""

from collections.abc import Iterator

from botstance.findings.problem import Label, Problem, removal
from botstance.lint.context import MOST_LABELS, Context, subject
from botstance.robots.file import WILDCARD
from botstance.robots.group import Group
from botstance.robots.lines import Line
from botstance.robots.records import seconds_in

SEVERITY = "warning"
WHY = "The crawler keeps its own pace, so the line takes no load off your server."
BAD = """\
User-agent: Applebot
Crawl-delay: 10
Disallow: /search
"""
GOOD = """\
User-agent: bingbot
Crawl-delay: 10
Disallow: /search
"""


def check(context: Context) -> Iterator[Problem]:
    if "crawl-delay" not in context.by_key:
        return
    ignoring_delay = {
        token.token.lower(): token
        for token in context.named
        if token.crawl_delay == "no"
        # The pace of a crawler that is meant to stay out does not matter.
        and (context.is_misgrouped(token) or context.judge.level(token) != "closed")
    }
    if not ignoring_delay:
        return
    # By whether no crawler at all reads the line.
    found: dict[bool, list[tuple[Line, list[str]]]] = {}
    for line, names in _delays(context):
        ignoring = [ignoring_delay[name].token for name in names if name in ignoring_delay]
        if ignoring and WILDCARD not in names:
            found.setdefault(len(ignoring) == len(names), []).append((line, ignoring))
    for is_useless, delays in found.items():
        yield _problem(context, delays, is_useless)


def _delays(context: Context) -> Iterator[tuple[Line, list[str]]]:
    """The first real delay under each run of User-agent lines, with the names in that run."""
    agents = context.robots.agent_lines()
    false_ends = {end.following.number for end in context.false_ends}
    group: Group | None = None
    names: list[str] = []
    index = 0
    for line in context.by_key["crawl-delay"]:
        while index < len(agents) and agents[index].start < line.start:
            agent = agents[index]
            if agent.group is not group or (false_ends and agent.line_number() in false_ends):
                group, names = agent.group, []
            names.append(agent.token().lower())
            index += 1
        if seconds_in(line):
            yield line, names
        names = []


def _problem(context: Context, delays: list[tuple[Line, list[str]]], is_useless: bool) -> Problem:
    names = list(dict.fromkeys(name for _, ignoring in delays for name in ignoring))
    lines = [line for line, _ in delays]
    # Deleting the only record of a group would hide that the group has no rules.
    false_ends = {end.agents[0].group for end in context.false_ends}
    can_go = is_useless and all(
        line.group is not None and line.group.rules_start >= 0 and line.group not in false_ends
        for line in lines
    )
    return Problem(
        f"{subject(names, 'does', 'do')} not read Crawl-delay, and will not slow down.",
        "Limit the crawler at the server, with status 429, or in its vendor's webmaster tools.",
        [
            Label(line.number, f"{subject(ignoring, 'ignores', 'ignore')} this")
            for line, ignoring in delays[:MOST_LABELS]
        ],
        removal(lines) if can_go else None,
        tokens=names,
        severity=None if is_useless else "note",
    )
