"""The policy gate: does a file allow too much or too little?"""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from botstance._util.wording import listed
from botstance.policy.caveats import caveats, contradictions, doubts, unrefusable
from botstance.policy.goals import closes_as_much, goals_of, too_closed, too_open, uses_of
from botstance.policy.model import ALLOW, Policy, Wish
from botstance.registry import USAGE_TOKEN, Use, Vendor
from botstance.robots.budget import Budget, BudgetExceededError
from botstance.stance.explain import deciding_line
from botstance.stance.file_format import format_of
from botstance.stance.judge import Judge
from botstance.stance.outcome import RobotsTxt
from botstance.stance.parsed import ParsedFile
from botstance.stance.uses import controls, governed_uses

Status = Literal["met", "broken", "unknown"]


class Breach(Struct, frozen=True):
    """A path, `witness`, on which `token` gets the wrong answer, and the line that gives it."""

    vendor: str | None
    use: Use | None
    token: str
    witness: str
    allowed: bool
    line: int | None
    # Content-Signal or Content-Usage, if the line is a declared preference and not a rule.
    declared: str | None = None


class Compliance(Struct, frozen=True):
    """Whether a site meets a policy, and where it breaks it."""

    status: Status
    reason: str = ""
    breaches: list[Breach] = []
    # What the policy costs, and what robots.txt cannot do. Neither fails the gate.
    caveats: list[str] = []
    # Where the policy is met: how many tokens it speaks for, and what it refuses in vain.
    crawlers: int = 0
    out_of_reach: list[str] = []
    # The major vendors' search crawlers that are blocked and no breach, each with its product.
    out_of_search: dict[str, str] = {}
    # The tokens whose blocks by name break the policy.
    blocked_by_name: list[str] = []


def gate(robots_txt: RobotsTxt, judge: Judge, policy: Policy) -> Compliance:
    if not robots_txt.is_known:
        return Compliance("unknown", "the file was not seen")
    fault = why_no_robots_file(robots_txt)
    if robots_txt.judgement.outcome == "absent":
        fault = "there is no robots.txt" if robots_txt.is_shown else "the site withholds its file"
    try:
        found = list(breaches(judge, policy))
    except BudgetExceededError:
        return Compliance("unknown", "some patterns hold too many wildcards to compare exactly")
    notes = caveats(judge, policy)
    if fault or found:
        return Compliance(
            "broken",
            fault or "",
            found,
            notes,
            out_of_search=out_of_search(judge, policy, found),
            blocked_by_name=_blocked_by_name(judge.robots, shut_out(found)),
        )
    if doubt := next(doubts(judge, policy), None):
        notes.remove(doubt)
        return Compliance("unknown", doubt.removesuffix("."), [], notes)
    goals = goals_of(policy, judge.registry, judge.as_of)
    crawlers = sum(bool(wish.opens or wish.paths) for wish in goals.values())
    left = [each for products, _ in unrefusable(judge, policy, goals) for each in products]
    return Compliance("met", "", [], notes, crawlers, left, out_of_search(judge, policy, []))


def is_named(robots: ParsedFile, token: str) -> bool:
    """Whether the group that binds the token names it, or a token that it follows."""
    return robots.binding(token).bound_by in ("own", "fallback")


def _blocked_by_name(robots: ParsedFile, tokens: list[str]) -> list[str]:
    """A token that only follows another of them is lifted or kept with that one."""
    names = {token.lower() for token in tokens}
    bindings = {token: robots.binding(token) for token in tokens if is_named(robots, token)}
    return [x for x, each in bindings.items() if each.bound_by == "own" or each.name not in names]


def shut_out(found: list[Breach]) -> list[str]:
    """The tokens that rules keep out, against the policy."""
    return list(dict.fromkeys(x.token for x in found if not (x.allowed or x.declared)))


def out_of_search(judge: Judge, policy: Policy, found: list[Breach]) -> dict[str, str]:
    """The search crawlers that an exception, or the policy's silence, lets the file block."""
    checks, broken = _Checks(judge.robots, ()), shut_out(found)
    wish = policy.uses.get("search", ALLOW)
    return {
        control.token: control.product
        for vendor, use in governed_uses(judge.registry)
        if use == "search" and vendor.major and wish.choice == "allow"
        for control in vendor.uses[use].controls
        if control.token not in broken and checks.closed(control.token, wish, None, None)
    }


def search_warning(products: dict[str, str]) -> str:
    """`products` are by the token that is blocked."""
    return f"The site is out of {listed(products.values())}: it blocks {listed(products)}."


def why_no_robots_file(robots_txt: RobotsTxt) -> str | None:
    """Why a body that crawlers find no group in cannot be what its owner meant to publish."""
    if robots_txt.judgement.outcome == "html":
        return "it is a web page, not a robots.txt file"
    if format_of(robots_txt.robots) == "RTF":
        return "crawlers misread the codes of this Rich Text file; save it as plain text"
    if (encoding := format_of(robots_txt.robots)).startswith("UTF"):
        return f"crawlers cannot read it: it is {encoding}; save it as UTF-8"
    if robots_txt.judgement.outcome == "empty":
        lines = robots_txt.robots.lines()
        if b"\0" in robots_txt.capture.body or any(not line.key and line.value() for line in lines):
            return "crawlers cannot read it: it is not plain UTF-8 text with a User-agent line"
    return None


def breaches(judge: Judge, policy: Policy) -> Iterator[Breach]:
    registry = judge.registry
    goals = goals_of(policy, registry, judge.as_of)
    checks = _Checks(judge.robots, policy.must_stay_open)
    for vendor, use in governed_uses(registry):
        wish = policy.wish(vendor.name, use)
        if wish is None:
            continue
        tokens = [token.token for token in controls(judge, vendor, use)]
        is_covered = wish.choice == "refuse" or policy.speaks_for(vendor, use)
        for token in tokens:
            goal = _goal_under(vendor, token, goals)
            # A token that serves two uses may have the other one's answer.
            if goal and goal.choice == wish.choice and is_covered and token not in policy.tokens:
                yield from checks.closed(token, goal, vendor.name, use)
        closers = [each for each in tokens if closes_as_much(goals.get(each), wish)]
        # Any control may do the closing, but a breach names one that the policy can use.
        closers += [each for each in tokens if closers and each not in closers]
        yield from checks.open(closers, wish, vendor.name, use)
    for vendor in registry.vendors:
        for entry in vendor.tokens:
            goal, uses = goals.get(entry.token), registry.uses_of(entry)
            is_done = uses_of(vendor, entry.token) or entry.token in policy.tokens
            if goal and uses and not is_done:
                yield from checks.closed(entry.token, goal, vendor.name, uses[0])
                yield from checks.open([entry.token], goal, vendor.name, uses[0])
    for token, wish in policy.tokens.items():
        yield from checks.closed(token, wish, None, None)
        yield from checks.open([token], wish, None, None)
    for said, _, tokens, witness, _ in contradictions(judge.robots, policy):
        for token in tokens:
            known = registry.token(token)
            name = known.vendor if known else None
            yield Breach(name, said.use, token, witness, said.allowed, said.line, said.syntax)


def _goal_under(vendor: Vendor, token: str, goals: dict[str, Wish]) -> Wish | None:
    """Where a vendor's own token can set the cross-vendor one aside, its goal holds for both."""
    if token == USAGE_TOKEN and vendor.usage_token and vendor.usage_token.overridden_by:
        return goals.get(vendor.usage_token.overridden_by)
    return goals.get(token)


class _Checks:
    """The two ways to break a wish. Tokens that are bound alike are worked out once."""

    def __init__(self, robots: ParsedFile, urls: tuple[str, ...]) -> None:
        self._robots = robots
        self._urls = urls
        self._budget = Budget()
        self._paths: dict[tuple[object, ...], str | None] = {}

    def closed(self, token: str, wish: Wish, vendor: str | None, use: Use | None) -> list[Breach]:
        """The breaches where the token is kept out, though the wish opens the site."""
        rules = self._robots.binding(token).rules
        key = False, wish, rules.signature()
        if key not in self._paths:
            witness = too_closed(rules, wish, self._budget, self._urls)
            self._paths[key] = witness.path() if witness else None
        return self._breach(self._paths[key], False, token, vendor, use)

    def open(
        self, tokens: list[str], wish: Wish, vendor: str | None, use: Use | None
    ) -> list[Breach]:
        """The breaches where the tokens together leave open what the wish closes."""
        if not tokens:
            return []
        rule_sets = [self._robots.binding(token).rules for token in tokens]
        key = True, wish, *(rules.signature() for rules in rule_sets)
        if key not in self._paths:
            witness = too_open(rule_sets, wish, self._budget)
            self._paths[key] = witness.path() if witness else None
        return self._breach(self._paths[key], True, tokens[0], vendor, use)

    def _breach(
        self, path: str | None, allowed: bool, token: str, vendor: str | None, use: Use | None
    ) -> list[Breach]:
        if path is None:
            return []
        return [Breach(vendor, use, token, path, allowed, deciding_line(self._robots, token, path))]
