"""The evidence for a verdict: the groups tried, the rules that competed and the lines to quote."""

from collections.abc import Callable

from msgspec import Struct

from botstance.robots.budget import FILE_BUDGET, Budget
from botstance.robots.file import WILDCARD
from botstance.robots.paths import path_of
from botstance.robots.rule import Rule
from botstance.stance.access import Access
from botstance.stance.parsed import Binding, BoundBy, ParsedFile

MOST_LISTED = 100


class RuleLine(Struct, frozen=True):
    """A rule and where it stands."""

    line: int
    allow: bool
    pattern: str

    @classmethod
    def of(cls, rule: Rule, robots: ParsedFile) -> "RuleLine":
        return cls(robots.source.line_number(rule.offset), rule.allow, rule.pattern)

    def __str__(self) -> str:
        return f"{'Allow' if self.allow else 'Disallow'}: {self.pattern}"


class CandidateGroup(Struct, frozen=True):
    """A token that the crawler looks for, and the User-agent lines that name it."""

    token: str
    lines: list[int]
    binds: bool


class Explanation(Struct, frozen=True, kw_only=True):
    """A verdict and its evidence: the winning rule's `line`, if any, and the binding `group`."""

    url: str
    token: str
    path: str
    allowed: bool
    line: int | None
    bound_by: BoundBy
    group: str | None
    group_lines: list[int]
    group_reason: str
    candidates: list[CandidateGroup]
    rule: RuleLine | None
    beaten: list[RuleLine]
    reason: str

    def __str__(self) -> str:
        verdict = "allowed" if self.allowed else "disallowed"
        return f"{self.path} is {verdict} for {self.token}. {self.group_reason} {self.reason}"


def deciding_line(robots: ParsedFile, token: str, url: str) -> int | None:
    """The line of the rule that wins on a URL or path, if any rule matches."""
    winner = robots.binding(token).rules.winner(path_of(url, robots.source.reading))
    return robots.source.line_number(winner.offset) if winner else None


def explain(robots: ParsedFile, url: str, agent: str) -> Explanation:
    return explainer(robots, agent)(url)


def explainer(robots: ParsedFile, agent: str) -> Callable[[str], Explanation]:
    """A function that explains many URLs. The groups are tried once, and those lists shared."""
    reading = robots.source.reading
    binding = robots.binding(agent)
    token = agent if reading.google_quirks else robots.fallbacks.token_in(agent)
    candidates = _candidates(robots, agent, token, binding)
    group = binding.lines[0].token() if binding.lines else None
    group_lines = [line.line_number() for line in binding.lines]
    group_reason = _group_reason(token, binding, candidates)

    def explain_url(url: str) -> Explanation:
        path = path_of(url, reading)
        matching = binding.rules.matching(path)
        exempt = robots.is_always_allowed(path)
        winner = None if exempt or not matching else matching.pop(0)
        rule = RuleLine.of(winner, robots) if winner else None
        reason = "/robots.txt is always allowed." if exempt else _reason(robots, winner, matching)
        return Explanation(
            url=url,
            token=token,
            path=path,
            allowed=winner is None or winner.allow,
            line=rule.line if rule else None,
            bound_by=binding.bound_by,
            group=group,
            group_lines=group_lines,
            group_reason=group_reason,
            candidates=candidates,
            rule=rule,
            beaten=[RuleLine.of(each, robots) for each in matching],
            reason=reason,
        )

    return explain_url


def _candidates(
    robots: ParsedFile, agent: str, token: str, binding: Binding
) -> list[CandidateGroup]:
    order = list(dict.fromkeys(robots.group_order(agent)))
    if binding.lines and binding.name not in order:
        order.insert(1, binding.name)
    candidates = []
    for name in order:
        lines = robots.names().get(name, [])
        known = robots.fallbacks.registry.token(name)
        shown = token if name == order[0] else known.token if known else name
        binds = bool(lines) and name == binding.name
        candidates.append(CandidateGroup(shown, [line.line_number() for line in lines], binds))
    return candidates


def _group_reason(token: str, binding: Binding, candidates: list[CandidateGroup]) -> str:
    if token == WILDCARD:
        return "The * group applies." if binding.lines else "There is no * group."
    if binding.bound_by == "none":
        if candidates[-1].token != WILDCARD:
            return f"No group names {token}, and the * group never applies to it."
        return f"No group names {token}, and there is no * group."
    written = binding.lines[0].token()
    if binding.bound_by == "wildcard":
        return f"No group names {token}, so the * group applies."
    if binding.bound_by == "fallback":
        return f"No group names {token}, and its vendor says that it then follows {written}."
    if binding.name != token.lower():
        return f"{written} is the longest token in the file that starts {token}."
    count = len(binding.rules.groups)
    if count > 1:
        return f"{count} groups name {token}; their rules merge, and no other group applies."
    return f"A group names {token}, so no other group applies."


def _reason(robots: ParsedFile, winner: Rule | None, beaten: list[Rule]) -> str:
    if winner is None:
        return "No rule matches, so it is allowed."
    rule = RuleLine.of(winner, robots)
    subject = f"Line {rule.line} ({rule})"
    if not beaten:
        return f"{subject} is the only rule that matches."
    if robots.source.reading.rules_of_1994:
        return f"{subject} is the first rule that matches."
    if any(each.rank == winner.rank - 1 and winner.allow for each in beaten):
        return f"{subject} ties with a Disallow rule, and Allow wins a tie."
    return f"{subject} is the longest rule that matches."


class Exceptions(Struct, frozen=True):
    """Where the verdict differs from the generic path's. `count` is None if not all were found."""

    rules: list[RuleLine] = []
    count: int | None = 0
    witness: str | None = None


NO_EXCEPTIONS = Exceptions()


class Citations:
    """Finds the exceptions and the lines that a report quotes for a file, each once."""

    def __init__(self, robots: ParsedFile) -> None:
        self._robots = robots
        # A budget of its own: listing exceptions must never cost a verdict.
        self._budget = Budget(FILE_BUDGET // 4)
        self._exceptions: dict[Access, Exceptions] = {}
        self._group_lines: dict[str, list[int]] = {}

    def exceptions(self, access: Access) -> Exceptions:
        if access not in self._exceptions:
            rules, complete = access.exceptions(self._budget)
            self._exceptions[access] = Exceptions(
                [RuleLine.of(rule, self._robots) for rule in rules[:MOST_LISTED]],
                len(rules) if complete else None,
                access.first_exception.path() if access.first_exception else None,
            )
        return self._exceptions[access]

    def blanket(self, access: Access) -> RuleLine | None:
        return RuleLine.of(access.blanket, self._robots) if access.blanket else None

    def group_lines(self, binding: Binding) -> list[int]:
        if binding.name not in self._group_lines:
            lines = binding.lines[:MOST_LISTED]
            self._group_lines[binding.name] = [line.line_number() for line in lines]
        return self._group_lines[binding.name]
