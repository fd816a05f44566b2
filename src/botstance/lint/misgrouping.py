"""Rules that crawlers get by an accident of grouping: fused groups and cancelled blocks."""

from collections.abc import Iterator
from typing import NamedTuple

from botstance.robots.agent_lines import AgentLine
from botstance.robots.compare import GENERIC_PATH
from botstance.robots.group import Group
from botstance.robots.lines import USER_AGENT_KEY, Line
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet
from botstance.stance.judge import Judge
from botstance.stance.parsed import ParsedFile

# Records that look as if they end a run of User-agent lines. A misspelt rule is another fault.
_SEEMING_ENDS = frozenset(
    [
        "crawl-delay",
        "content-signal",
        "content-usage",
        "license",
        "sitemap",
        "host",
        "clean-param",
        "request-rate",
        "visit-time",
        "noindex",
    ]
)


class FalseEnd(NamedTuple):
    """Where a group only seems to end: `agents`, their last `record`, and the next agent."""

    agents: list[AgentLine]
    record: Line
    following: Line


class Fusion(NamedTuple):
    """A name above a false end, whose verdicts the rules below it change."""

    name: str
    actual: RuleSet
    meant: RuleSet


class Cancellation(NamedTuple):
    """A blanket block, and the blanket Allow that wins over it for these names."""

    names: list[str]
    block: Rule
    allow: Rule


def false_ends(robots: ParsedFile, by_key: dict[str, list[Line]]) -> list[FalseEnd]:
    """The false ends in groups that have rules, in the file's order."""
    suspects = {
        line.group
        for key in by_key.keys() & _SEEMING_ENDS
        for line in by_key[key]
        if line.group is not None and line.start < line.group.rules_start
    }
    if not suspects:
        return []
    agents: dict[Group, list[AgentLine]] = {}
    for agent in robots.agent_lines():
        if agent.group in suspects:
            agents.setdefault(agent.group, []).append(agent)
    return [
        end for members in agents.values() for end in _false_ends_among(members, robots.lines())
    ]


def _false_ends_among(agents: list[AgentLine], lines: list[Line]) -> Iterator[FalseEnd]:
    start = passed = 0
    record: Line | None = None
    for line in lines[agents[0].line_number() - 1 : agents[-1].line_number()]:
        if line.key in _SEEMING_ENDS:
            record = line
        elif line.key == USER_AGENT_KEY:
            if record is not None:
                yield FalseEnd(agents[start:passed], record, line)
                start, record = passed, None
            passed += 1


def _above(found: list[FalseEnd]) -> set[AgentLine]:
    return {agent for end in found for agent in end.agents}


def fusions(judge: Judge, found: list[FalseEnd]) -> Iterator[Fusion]:
    robots = judge.robots
    stranded = _above(found)
    for name in dict.fromkeys(agent.token().lower() for end in found for agent in end.agents):
        agents = robots.names()[name]
        actual = robots.rule_set(agents)
        meant = robots.rule_set([agent for agent in agents if agent not in stranded])
        if name and judge.comparisons.differ(actual, meant):
            yield Fusion(name, actual, meant)


def cancellations(
    robots: ParsedFile, by_key: dict[str, list[Line]], ends: list[FalseEnd]
) -> list[Cancellation]:
    """The cancelled blocks, but for those where a false end brought in one of the two rules."""
    opened = _with_blanket(by_key.get("allow", []))
    closed = opened and _with_blanket(by_key.get("disallow", []))
    if not closed:
        return []
    stranded = _above(ends)
    found: dict[tuple[Rule, Rule], Cancellation] = {}
    for name, agents in robots.names().items():
        groups = {agent.group for agent in agents}
        if not name or groups.isdisjoint(opened) or groups.isdisjoint(closed):
            continue
        rules = robots.rule_set([agent for agent in agents if agent not in stranded])
        block, winner = rules.index(False).best(GENERIC_PATH), rules.winner(GENERIC_PATH)
        if block is not None and winner is not None and winner.allow:
            found.setdefault((block, winner), Cancellation([], block, winner)).names.append(name)
    return list(found.values())


def _with_blanket(lines: list[Line]) -> set[Group | None]:
    """The groups with a blanket rule. `Disallow: /#top` acts as one, but was not meant so."""
    return {
        line.group
        for line in lines
        if line.value_end - line.value_start <= 2
        and line.value() in ("/", "/*", "*")
        and not line.source.body.startswith(b"#", line.value_end)
    }


def with_swallowed_rules(robots: ParsedFile, by_key: dict[str, list[Line]]) -> set[str]:
    """Names whose User-agent line runs on into a rule, which is then lost."""
    lines = by_key.get(USER_AGENT_KEY, ())
    return {
        agent.token().lower()
        for agent, line in zip(robots.agent_lines(), lines, strict=False)
        if line.value_end > agent.end and "allow:" in line.value().lower()
    }
