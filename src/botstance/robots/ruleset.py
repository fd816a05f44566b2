"""The merged rules that bind a crawler."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.robots.budget import Budget
from botstance.robots.group import Group
from botstance.robots.index import RuleIndex, RuleTrie, outranks
from botstance.robots.rule import Rule
from botstance.robots.rule_prefilter import Prefilter

# Building the index costs about as much as sifting the text for this many paths.
_PATHS_BEFORE_INDEX: Final = 3
# A larger group is indexed once for all the rule sets that it is part of.
_MOST_RULES_COPIED: Final = 64

Signature = frozenset[str]


@mypyc_attr(acyclic=True, free_list_len=1)
class _Answer:
    """A verdict that was found without the index, and the one before it."""

    def __init__(self, path: str, allowed: bool, earlier: "_Answer | None") -> None:
        self.path = path
        self.allowed = allowed
        self.earlier = earlier


@mypyc_attr(acyclic=True, free_list_len=1)
class RuleSet:
    """The rules of some groups of one file. Paths given to it are already normalised."""

    def __init__(self, groups: list[Group]) -> None:
        self.groups = groups
        self._sifted: _Answer | None = None
        self._allows: RuleIndex | None = None
        self._disallows: RuleIndex | None = None
        self._signature: Signature | None = None

    def rules(self) -> list[Rule]:
        return [rule for group in self.groups for rule in group.rules()]

    def index(self, allow: bool) -> RuleIndex:
        index = self._allows if allow else self._disallows
        if index is None:
            index = RuleIndex(self._tries(allow))
            if allow:
                self._allows = index
            else:
                self._disallows = index
        return index

    def signature(self) -> Signature:
        """Rule sets with equal signatures give the same verdict on every path."""
        signature = self._signature
        if signature is None:
            signature = frozenset([group.signature() for group in self.groups if group.rules()])
            self._signature = signature
        return signature

    def allows(self, path: str) -> bool:
        if self._disallows is None and self.groups:
            count: i64 = 0
            answer = self._sifted
            while answer is not None:
                if answer.path == path:
                    return answer.allowed
                count += 1
                answer = answer.earlier
            if count < _PATHS_BEFORE_INDEX:
                return self._sift(path)
        return self.blocker(path) is None

    def blocker(self, path: str, budget: Budget | None = None) -> Rule | None:
        """The Disallow rule that wins on a path, if one does."""
        rule = self.index(False).best(path, None, budget)
        if rule is not None and self.index(True).best(path, rule, budget) is rule:
            return rule
        return None

    def winner(self, path: str) -> Rule | None:
        return self.index(True).best(path, self.index(False).best(path))

    def matching(self, path: str) -> list[Rule]:
        """Every rule that matches, the winner first."""
        nearby = self.index(True).overlapping(path) + self.index(False).overlapping(path)
        matching = [rule for rule in nearby if rule.matches(path)]
        return sorted(matching, key=lambda rule: (-rule.rank, rule.offset))

    def _sift(self, path: str) -> bool:
        """The verdict from the lines that pass a prefilter, which needs no index."""
        prefilter = Prefilter(path, self.groups[0].source.reading)
        winner: Rule | None = None
        for group in self.groups:
            for rule in group.read_rules(prefilter):
                if (winner is None or outranks(rule, winner)) and rule.matches(path):
                    winner = rule
        allowed = winner is None or winner.allow
        self._sifted = _Answer(path, allowed, self._sifted)
        return allowed

    def _tries(self, allow: bool) -> list[RuleTrie]:
        """Tries that hold the rules of one kind, in the file's order."""
        tries: list[RuleTrie] = []
        copied: list[Rule] = []
        for group in self.groups:
            rules = group.rules()
            if len(rules) <= _MOST_RULES_COPIED:
                for rule in rules:
                    if rule.allow == allow:
                        copied.append(rule)
                continue
            if copied:
                tries.append(RuleTrie(copied))
                copied = []
            tries.append(group.trie(allow))
        if copied:
            tries.append(RuleTrie(copied))
        return tries


NO_RULES: Final = RuleSet([])
