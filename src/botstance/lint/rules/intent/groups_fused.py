"""A crawler gets the rules meant for the next one.

Only Allow and Disallow end a run of User-agent lines. Blank lines, Crawl-delay, Content-Signal and
Sitemap do not, so a crawler that was only asked to slow down gets the block that was written for
the next one.

Close the first group with a rule: an empty `Disallow:`, or a copy of the `*` rules. This is only a
note where the crawler ends up with the `*` rules, as it would have without its group.
"""

from collections.abc import Iterator

from botstance._util.wording import shortened
from botstance.edit.splice import Edit, insert_after, line_end_of, record_of
from botstance.findings.problem import Label, Problem, Repair
from botstance.lint.context import Context, some
from botstance.lint.misgrouping import FalseEnd, Fusion
from botstance.robots.file import WILDCARD
from botstance.robots.group import Group
from botstance.robots.ruleset import RuleSet

SEVERITY = "warning"
WHY = "A crawler can be blocked, or let in, by rules that were written for another."
BAD = """\
User-agent: bingbot
Crawl-delay: 5

User-agent: GPTBot
Disallow: /
"""
GOOD = """\
User-agent: bingbot
Crawl-delay: 5
Disallow:

User-agent: GPTBot
Disallow: /
"""


def check(context: Context) -> Iterator[Problem]:
    false_ends: dict[Group, list[FalseEnd]] = {}
    for end in context.false_ends:
        false_ends.setdefault(end.agents[0].group, []).append(end)
    paths: dict[tuple[RuleSet, RuleSet], str | None] = {}
    victims: dict[Group, list[Fusion]] = {}
    for fusion in context.fusions:
        key = fusion.actual, fusion.meant
        if key not in paths:
            paths[key] = context.difference(*key)
        path = paths[key]
        winner = None if path is None else fusion.actual.winner(path)
        group = None if winner is None else context.line_of(winner).group
        if group in false_ends:
            victims.setdefault(group, []).append(fusion)
    for group, found in victims.items():
        found.sort(key=lambda fusion: (_is_harmless(context, fusion), fusion.name != WILDCARD))
        path = paths[found[0].actual, found[0].meant] or "/"
        yield _problem(context, false_ends[group], found, path)


def _is_harmless(context: Context, fusion: Fusion) -> bool:
    return (
        fusion.name != WILDCARD
        and WILDCARD not in context.misgrouped
        and not context.blocks(fusion.actual)
        and context.judge.comparisons.differ(fusion.actual, context.wildcard) is False
    )


def _problem(
    context: Context, false_ends: list[FalseEnd], found: list[Fusion], path: str
) -> Problem:
    first = found[0]
    end, agent = next(
        (end, agent) for end in false_ends for agent in end.agents if agent.names(first.name)
    )
    spelt = [context.spelling(fusion.name) for fusion in found]
    whom = some("every unnamed crawler" if name == WILDCARD else name for name in spelt)
    neighbour = shortened(false_ends[-1].following.value(), 40)
    shuts_out = context.blocks(first.actual) and not context.blocks(first.meant)
    outcome = "also block" if shuts_out else "also bind"
    return Problem(
        f"{end.record.written_key()} does not end a group, so the rules written for "
        f"`{neighbour}` {outcome} {whom}.",
        "End the first group with an empty `Disallow:`, or with a copy of the `*` rules.",
        [
            Label(agent.line_number(), "this group has no Allow or Disallow"),
            Label(end.following.number, "so it runs on into this one"),
            *context.at_verdict(first.actual, path, "and gets this rule"),
        ],
        Repair(
            lambda: _closings(context, false_ends),
            frozenset(agent.token().lower() for end in false_ends for agent in end.agents),
        ),
        path,
        spelt,
        "note" if _is_harmless(context, first) else None,
    )


def _closings(context: Context, false_ends: list[FalseEnd]) -> list[Edit]:
    """The edits that end each group. One that only slowed a crawler gets everyone's rules."""
    everyones = next(
        (fusion.meant for fusion in context.fusions if fusion.name == WILDCARD), context.wildcard
    )
    copies = [] if context.blocks(everyones) else everyones.rules()
    records = [record_of(context.robots, rule) for rule in copies]
    with_own_rules = {fusion.name for fusion in context.fusions if fusion.meant.groups}
    line_end = line_end_of(context.robots)
    edits = []
    for end in false_ends:
        names = {agent.token().lower() for agent in end.agents}
        inherits = records and WILDCARD not in names and names.isdisjoint(with_own_rules)
        edits.append(insert_after(end.record, records if inherits else [b"Disallow:"], line_end))
    return edits
