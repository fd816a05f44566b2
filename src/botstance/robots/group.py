"""A run of User-agent lines and the rules under it, which are read only when asked for."""

from mypy_extensions import i64, mypyc_attr

from botstance.robots.index import RuleTrie
from botstance.robots.octets import CR, HASH, LF
from botstance.robots.rule import Rule, RuleKey
from botstance.robots.rule_prefilter import Prefilter
from botstance.robots.source import ALLOW, DISALLOW, SourceText


@mypyc_attr(acyclic=True, free_list_len=1)
class Group:
    """The group at `source.body[start:end]`. Its rules are stored once for all its agents."""

    def __init__(self, source: SourceText, start: i64) -> None:
        self.source = source
        self.start = start
        self.end = source.limit
        # The first Allow or Disallow line, even an empty one. -1 when there is none.
        self.rules_start: i64 = -1
        self._rules: list[Rule] | None = None
        self._allows: RuleTrie | None = None
        self._disallows: RuleTrie | None = None
        self._signature: str | None = None
        self._symbols: set[str] | None = None

    def rules(self) -> list[Rule]:
        """The rules that have a pattern, in the file's order."""
        rules = self._rules
        if rules is None:
            rules = self.read_rules(None)
            self._rules = rules
        return rules

    def trie(self, allow: bool) -> RuleTrie:
        trie = self._allows if allow else self._disallows
        if trie is None:
            trie = RuleTrie([rule for rule in self.rules() if rule.allow == allow])
            if allow:
                self._allows = trie
            else:
                self._disallows = trie
        return trie

    def keys(self) -> frozenset[RuleKey]:
        return frozenset([rule.key() for rule in self.rules()])

    def signature(self) -> str:
        """The keys as one text, which compares far faster than a set does."""
        signature = self._signature
        if signature is None:
            signature = "\n".join(sorted([f"{rank} {glob}" for glob, rank in self.keys()]))
            self._signature = signature
        return signature

    def symbols(self) -> set[str]:
        """Every symbol that a rule here could match other than by a wildcard."""
        symbols = self._symbols
        if symbols is None:
            symbols = set("".join([rule.glob() for rule in self.rules()]))
            self._symbols = symbols
        return symbols

    def read_rules(self, prefilter: Prefilter | None) -> list[Rule]:
        """The rules that have a pattern, but for those that a prefilter rejects."""
        source = self.source
        body = source.body
        rules: list[Rule] = []
        start = self.rules_start
        while 0 <= start < self.end:
            first: i64 = body[start]
            if first in (LF, CR):
                start += 1
                continue
            passed: i64 = 0
            if prefilter is not None:
                passed = prefilter.rejection(body, start, self.end)
            end = source.line_end(start + passed)
            if passed == 0 and first != HASH:
                _read_rule(source, start, source.readable_end(start, end), rules)
            start = end + 1
        return rules


def _read_rule(source: SourceText, start: i64, end: i64, rules: list[Rule]) -> None:
    """Append the rule on a line, if it has one."""
    reading = source.reading
    kind, value = source.directive(start, end)
    if kind != ALLOW and kind != DISALLOW:
        return
    written = source.written(value, source.content_end(value, end))
    if written:
        rules.append(Rule(kind == ALLOW, written, value, reading))
    if kind == ALLOW and reading.google_quirks:
        folder, slash, name = written.rpartition("/")
        if slash and name.startswith("index.htm"):
            rules.append(Rule(True, folder + "/$", value, reading))
