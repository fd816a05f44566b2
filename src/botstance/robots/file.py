"""A parsed file: its groups and the tokens that they name."""

from typing import Final

from mypy_extensions import mypyc_attr

from botstance.robots.agent_lines import AgentLine, find_agents
from botstance.robots.group import Group
from botstance.robots.readings import Reading
from botstance.robots.ruleset import NO_RULES, RuleSet
from botstance.robots.source import SourceText

WILDCARD: Final = "*"
# Building the table of names costs about as much as this many walks over the User-agent lines.
_LOOKUPS_BEFORE_TABLE: Final = 24


@mypyc_attr(acyclic=True)
class RobotsFile:
    """A file's groups, each read when a question first needs it, and only once."""

    def __init__(self, body: bytes, reading: Reading) -> None:
        self.source = SourceText(body, reading)
        self._agent_lines: list[AgentLine] | None = None
        self._lookups = 0
        self._names: dict[str, list[AgentLine]] | None = None
        self._rule_sets: dict[int | tuple[int, ...], RuleSet] | None = None

    def agent_lines(self) -> list[AgentLine]:
        lines = self._agent_lines
        if lines is None:
            lines = find_agents(self.source, None)
            self._agent_lines = lines
        return lines

    def groups(self) -> list[Group]:
        return _groups_of(self.agent_lines())

    def names(self) -> dict[str, list[AgentLine]]:
        """Each token in the file, in lower case, and the lines that name it."""
        names = self._names
        if names is None:
            names = {}
            for line in self.agent_lines():
                name = line.token().lower()
                lines = names.get(name)
                if lines is None:
                    names[name] = [line]
                else:
                    lines.append(line)
            self._names = names
        return names

    def rule_set(self, lines: list[AgentLine]) -> RuleSet:
        """The rules of these lines' groups. Tokens with the same groups share one rule set."""
        rule_sets = self._rule_sets
        if rule_sets is None:
            rule_sets = {}
            self._rule_sets = rule_sets
        groups = _groups_of(lines)
        key: int | tuple[int, ...] = (
            int(groups[0].start) if len(groups) == 1 else tuple([int(g.start) for g in groups])
        )
        rule_set = rule_sets.get(key)
        if rule_set is None:
            rule_set = RuleSet(groups)
            rule_sets[key] = rule_set
        return rule_set

    def lines_naming(self, name: str) -> list[AgentLine] | None:
        """The lines that name a lower-case token, or the wildcard."""
        self._lookups += 1
        if self._names is not None or self._lookups > _LOOKUPS_BEFORE_TABLE:
            return self.names().get(name)
        return _naming(self.agent_lines(), name)

    def first_named(self, names: tuple[str, ...]) -> tuple[str, RuleSet]:
        """The first of these tokens that is named, and its rules. No other group is built."""
        found = find_agents(self.source, names)
        for name in names:
            groups = _groups_of(found, name)
            if groups:
                return name, RuleSet(groups)
        return "", NO_RULES


def _naming(lines: list[AgentLine], name: str) -> list[AgentLine] | None:
    naming: list[AgentLine] | None = None
    for line in lines:
        if line.names(name):
            if naming is None:
                naming = []
            naming.append(line)
    return naming


def _groups_of(lines: list[AgentLine], name: str | None = None) -> list[Group]:
    """The groups of these lines, or of those among them that name a token."""
    groups: list[Group] = []
    for line in lines:
        if (name is None or line.names(name)) and (not groups or groups[-1] is not line.group):
            groups.append(line.group)
    return groups
