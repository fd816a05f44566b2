"""What every lint rule is given to read, with each part worked out once."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from botstance._util.wording import listed, shortened
from botstance.edit.splice import Edit, insert_after, line_end_of
from botstance.findings.problem import Label, Repair
from botstance.lint import misgrouping
from botstance.lint.ignore_comments import IgnoreComment, ignore_comments_in
from botstance.lint.malformed import (
    MalformedAgent,
    MalformedLine,
    glued_markup,
    joined_records,
    malformed_agents,
    malformed_lines,
)
from botstance.lint.token_classes import token_classes_in
from botstance.registry import Token
from botstance.robots.budget import FILE_BUDGET, Budget
from botstance.robots.compare import GENERIC_PATH, Witness, opened_by
from botstance.robots.file import WILDCARD
from botstance.robots.group import Group
from botstance.robots.lines import Line
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet
from botstance.stance.file_format import Format, format_of
from botstance.stance.judge import Judge
from botstance.stance.uses import controls

_NAME_COST = 100

_MOST_NAMES = 4
MOST_LABELS = 3


class Audience(NamedTuple):
    """The crawlers that a group speaks to."""

    # For a sentence: "GPTBot, CCBot and 3 more".
    words: str
    # In lower case, as `Repair.affects` takes them.
    names: frozenset[str]
    # The registry's tokens among them.
    tokens: list[str]
    # All that binds the first of them.
    rules: RuleSet

    def names_with(self, others: set[str], budget: Budget) -> frozenset[str]:
        """Its names and others. There can be thousands, so each copy is paid for."""
        if others <= self.names:
            return self.names
        budget.spend(len(self.names) * _NAME_COST)
        return self.names | others


class Context:
    """A file's lines and groups, what each crawler gets, and which of that the owner meant."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.robots = judge.robots
        self.registry = judge.registry
        self.lines: list[Line] = judge.robots.lines()
        self.format: Format = format_of(judge.robots)
        self.ignore_comments: list[IgnoreComment] = ignore_comments_in(judge.robots)
        # For questions about single lines. The judge's own budget is kept for access.
        self.budget = Budget(FILE_BUDGET // 2)
        self._audiences: dict[Group | None, Audience] = {}
        # The registry's tokens that the file names. Most files have none, and rules stop there.
        self.named = list(filter(None, map(self.registry.token, self.robots.names())))
        self.by_key: dict[str, list[Line]] = {}
        for line in self.lines:
            self.by_key.setdefault(line.key, []).append(line)
        self.joined = joined_records(self.by_key)
        glued = glued_markup(self.by_key)
        self.glued = {line: start for line, start in glued.items() if line not in self.joined}
        self.token_classes = token_classes_in(self.registry)
        self.false_ends = misgrouping.false_ends(self.robots, self.by_key)
        self.fusions = list(misgrouping.fusions(judge, self.false_ends))
        self.cancellations = misgrouping.cancellations(self.robots, self.by_key, self.false_ends)
        # Names whose rules are an accident. It has its own finding, and shows no intent.
        self.misgrouped = {fusion.name for fusion in self.fusions}
        self.misgrouped.update(*(each.names for each in self.cancellations))
        if self.named:
            self.misgrouped |= misgrouping.with_swallowed_rules(self.robots, self.by_key)
        self.deliberate = [
            token for token in self.named if token.token.lower() not in self.misgrouped
        ]
        self.wildcard = self.robots.wildcard().rules
        self._blocked: dict[RuleSet, bool] = {}
        self._wildcard_groups = {agent.group for agent in self.robots.names().get(WILDCARD, ())}

    def line_of(self, rule: Rule) -> Line:
        return self.lines[self.robots.source.line_number(rule.offset) - 1]

    @cached_property
    def malformed_lines(self) -> list[MalformedLine]:
        return [odd for odd in malformed_lines(self.lines) if odd.line not in self.joined]

    @cached_property
    def lost_agent_lines(self) -> list[Line]:
        """Lines that fail to open a group. What goes wrong below one has it for its cause."""
        text = self.robots.source.text
        lost = [odd.line for odd in self.malformed_lines if odd.key == "user-agent" != odd.line.key]
        lost += [
            line for line, starts in self.joined.items() if any(text[at] in "Uu" for at in starts)
        ]
        return sorted(lost, key=lambda line: line.number)

    @cached_property
    def merged_by_mistake(self) -> set[Group | None]:
        """Groups that hold the rules of another, whose User-agent line was lost."""
        return {line.group for line in self.lost_agent_lines}

    @cached_property
    def malformed_agents(self) -> list[MalformedAgent]:
        pairs = zip(self.by_key.get("user-agent", []), self.robots.agent_lines(), strict=True)
        whole = (pair for pair in pairs if pair[0] not in self.joined)
        return malformed_agents(self.registry, whole)

    @cached_property
    def names_by_group(self) -> dict[Group, dict[str, str]]:
        """Each group's tokens: in lower case, and as written."""
        names: dict[Group, dict[str, str]] = {}
        for agent in self.robots.agent_lines():
            token = agent.token()
            names.setdefault(agent.group, {}).setdefault(token.lower(), token)
        return names

    def audience(self, group: Group | None) -> Audience:
        """The crawlers that a group speaks to. Lines outside any are taken to be for all."""
        audience = self._audiences.get(group)
        if audience is None:
            names = {"*": "*"} if group is None else self.names_by_group[group]
            words = [
                "crawlers under *" if name == "*" else shortened(written, 40)
                for name, written in names.items()
                if name
            ]
            audience = self._audiences[group] = Audience(
                listed(words, 2) or "this group",
                frozenset(names),
                [token.token for name in names if (token := self.registry.token(name))],
                self.robots.bind((next(iter(names)),)).rules,
            )
        return audience

    def rules(self, token: Token) -> RuleSet:
        return self.judge.binding(token).rules

    def blocks(self, rules: RuleSet) -> bool:
        """Whether the rules close the site, perhaps with exceptions."""
        if rules not in self._blocked:
            self._blocked[rules] = rules.blocker(GENERIC_PATH) is not None
        return self._blocked[rules]

    def is_blocked(self, token: Token) -> bool:
        return self.blocks(self.rules(token))

    def is_misgrouped(self, token: Token) -> bool:
        return self.judge.binding(token).name in self.misgrouped

    def shares_wildcard_group(self, token: Token) -> bool:
        """Whether a named token stands only in groups that also hold `*`."""
        return self._wildcard_groups.issuperset(self.rules(token).groups)

    def is_singled_out(self, token: Token) -> bool:
        """Whether a named token is blocked by a group that is not everyone's."""
        return self.is_blocked(token) and not self.shares_wildcard_group(token)

    def training_rules(self, token: Token) -> list[RuleSet]:
        """The rule sets that must allow a path for a training token's vendor to train on it."""
        vendor = self.registry.vendor(token.vendor)
        if vendor is None or vendor.usage_token is None:
            return [self.rules(token)]
        return [self.rules(control) for control in controls(self.judge, vendor, "training")]

    def may_train(self, token: Token) -> bool:
        return not any(map(self.blocks, self.training_rules(token)))

    def opened(self, allower: RuleSet, blocker: RuleSet) -> Witness | None:
        return opened_by(allower, blocker, self.judge.comparisons.budget.for_question())

    def difference(self, first: RuleSet, second: RuleSet) -> str | None:
        """A path on which two rule sets disagree, for choice one that the first closes."""
        witness = self.opened(second, first) or self.opened(first, second)
        return None if witness is None else witness.path()

    def spelling(self, name: str) -> str:
        return self.robots.names()[name][0].token()

    def at_token(self, token: Token, text: str = "") -> Label:
        """The first User-agent line that binds the token."""
        return Label(self.judge.binding(token).lines[0].line_number(), text)

    def at_tokens(self, tokens: list[Token], text: str) -> list[Label]:
        return [self.at_token(token, text) for token in tokens[:MOST_LABELS]]

    def at_rule(self, rule: Rule, text: str) -> Label:
        return Label(self.robots.source.line_number(rule.offset), text)

    def at_verdict(self, rules: RuleSet, path: str, text: str) -> list[Label]:
        """The rule that decides a path, if one does."""
        winner = rules.winner(path)
        return [] if winner is None else [self.at_rule(winner, text)]

    def naming_beside(self, newcomer: Token, named: Token) -> Repair:
        """The repair that gives a token the groups of another."""

        def edits() -> list[Edit]:
            line_end, record = line_end_of(self.robots), f"User-agent: {newcomer.token}".encode()
            lines = {each.group: each.line_number() for each in self.judge.binding(named).lines}
            return [insert_after(self.lines[at - 1], [record], line_end) for at in lines.values()]

        return Repair(edits, frozenset([newcomer.token.lower()]))


def names_of(tokens: Iterable[Token]) -> list[str]:
    return [token.token for token in tokens]


def some(names: Iterable[str]) -> str:
    return listed(names, _MOST_NAMES)


def subject(names: list[str], singular: str, plural: str) -> str:
    """`GPTBot is`, or `GPTBot and CCBot are`."""
    return f"{some(names)} {singular if len(names) == 1 else plural}"
