"""From a policy about uses to a goal for each token, and whether rules meet it on every path.

The comparisons raise `BudgetExceededError` for rules that are too tangled.
"""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache

from msgspec.structs import replace

from botstance.policy.model import ALLOW, Policy, Wish
from botstance.registry import USAGE_TOKEN, Registry, Token, Use, Vendor
from botstance.robots.budget import Budget
from botstance.robots.compare import FRESH, GENERIC_PATH, Witness, witnesses
from botstance.robots.paths import ROBOTS_PATH, path_of
from botstance.robots.readings import STANDARD
from botstance.robots.rule import Rule
from botstance.robots.ruleset import NO_RULES, RuleSet
from botstance.stance.parsed import parse_file

_NO_RULE_MATCHES = Rule(True, "/")


def rule_set_of(records: Iterable[bytes]) -> RuleSet:
    return parse_file(b"\n".join([b"User-agent: *", *records])).wildcard().rules


@lru_cache(maxsize=1024)
def rule_of(pattern: str) -> Rule:
    """An Allow rule with the pattern."""
    return rule_set_of([b"Allow: " + pattern.encode()]).rules()[0]


@lru_cache(maxsize=64)
def to_be_closed(wish: Wish) -> RuleSet:
    """Rules that allow exactly the paths that the wish wants closed."""
    paths = [path.encode() for path in wish.paths]
    if wish.choice == "refuse":
        return rule_set_of(b"Disallow: " + path for path in paths)
    return rule_set_of([b"Disallow: *", *(b"Allow: " + path for path in paths)])


def allowed_by_all(rule_sets: list[RuleSet], budget: Budget) -> Witness | None:
    for lead in rule_sets:
        if lead.blocker(GENERIC_PATH) is not None:
            others = [each for each in rule_sets if each is not lead]
            return next(witnesses(lead, True, others, budget.for_question()), None)
    return Witness("/*", _NO_RULE_MATCHES, NO_RULES, rule_sets)


def too_open(rule_sets: list[RuleSet], wish: Wish, budget: Budget) -> Witness | None:
    """Paths that all the rule sets allow, though the wish wants them closed."""
    return allowed_by_all([to_be_closed(wish), *rule_sets], budget)


def probes(pattern: str, rules: Iterable[Rule] = ()) -> list[str]:
    """The root of a pattern, and a generic path below it at each depth that `rules` tell apart."""
    glob = rule_of(pattern).glob()
    root = glob.removesuffix("*").replace("*", FRESH)
    root = root if root.startswith("/") else f"/{root}"
    if not glob.endswith("*"):
        return [root]
    depths = {0, 1, 2}
    for rule in rules:
        if rule.parts and not rule.pattern.removeprefix(root).strip("/*$"):
            depth = rule.pattern.count("/") - root.count("/")
            depths |= {max(depth - 1, 0), max(depth, 0), max(depth + 1, 0)}
    return [root + f"{FRESH}/" * depth + end for depth in sorted(depths) for end in ("", FRESH)]


def to_be_open(wish: Wish, rules: list[Rule], urls: Iterable[str] = ()) -> list[str]:
    """The paths that must be open. An ordinary Disallow matches none of them."""
    if not wish.opens:
        return []
    if wish.choice == "refuse":
        return [path for pattern in wish.paths for path in probes(pattern, rules)]
    paths = [*probes("/", rules), *(path_of(url, STANDARD) for url in urls)]
    closed = to_be_closed(wish)
    return [path for path in paths if closed.blocker(path) and not path.startswith(ROBOTS_PATH)]


def too_closed(
    rule_set: RuleSet, wish: Wish, budget: Budget, urls: Iterable[str] = ()
) -> Witness | None:
    """Paths that the rules close, though the wish wants them open."""
    question = budget.for_question()
    for path in to_be_open(wish, rule_set.index(False).rules, urls):
        if blocker := rule_set.blocker(path, question):
            return Witness(path.replace(FRESH, "*"), blocker, rule_set, [])
    return None


def grants(rule_set: RuleSet, wish: Wish, budget: Budget, urls: Iterable[str] = ()) -> bool:
    return not too_closed(rule_set, wish, budget, urls) and not too_open([rule_set], wish, budget)


def goals_of(policy: Policy, registry: Registry, as_of: date) -> dict[str, Wish]:
    goals: dict[str, Wish | None] = {}
    for vendor in registry.vendors:
        goals |= {token.token: _goal(policy, registry, vendor, token) for token in vendor.tokens}
    # The cross-vendor token goes last, beside the vendors' own.
    del goals[USAGE_TOKEN]
    goals[USAGE_TOKEN] = _usage_goal(policy, registry, as_of)
    return {
        token: wish
        for token, wish in (goals | policy.tokens).items()
        if wish is not None and token not in policy.ignored
    }


def leader_of(registry: Registry, token: Token) -> str | None:
    """The token that this one is a variant of, as Googlebot-News is of Googlebot."""
    kind = token.vendor, token.purpose
    leaders = (registry[name] for name in token.fallbacks)
    return next((each.token for each in leaders if (each.vendor, each.purpose) == kind), None)


def uses_of(vendor: Vendor, token: str) -> list[Use]:
    """The uses of the vendor that the token controls."""
    return [use for use in vendor.uses if token in vendor.controls(use)]


def closes_as_much(goal: Wish | None, wish: Wish) -> bool:
    """Whether a token that meets its goal closes all that the wish wants closed."""
    if goal is None:
        return wish.choice == "allow" and not wish.paths
    if wish.choice == "refuse":
        return goal.choice == "refuse" and set(goal.paths) <= set(wish.paths)
    if goal.choice == "refuse":
        return not (goal.paths and wish.paths)
    return set(wish.paths) <= set(goal.paths)


def _goal(policy: Policy, registry: Registry, vendor: Vendor, token: Token) -> Wish | None:
    if not registry.uses_of(token):
        return None
    leader = leader_of(registry, token)
    # A retired name has no crawler to tell, and a variant follows an exception for its leader.
    if token.status == "retired" or leader in policy.ignored:
        return None
    if leader and policy.tokens.get(leader, ALLOW) != ALLOW:
        return None
    wishes = {use: policy.wish(vendor.name, use) for use in registry.uses_of(token)}
    stated = [wish for wish in wishes.values() if wish is not None]
    allowed = [use for use, wish in wishes.items() if wish and wish.choice == "allow"]
    if "search" in wishes:
        goal = wishes["search"] or (ALLOW if allowed else None)
    else:
        goal = _strictest(stated)
    is_major = vendor.major and bool(leader or uses_of(vendor, token.token))
    if goal is None or goal.choice == "refuse" or is_major:
        return goal
    return replace(goal, opens=any(policy.names(vendor.name, use) for use in allowed))


def _usage_goal(policy: Policy, registry: Registry, as_of: date) -> Wish | None:
    """The usage token's wish: the general one, and that of vendors with no other switch."""
    wishes = [policy.uses.get("training")]
    for vendor in registry.vendors:
        usage = vendor.usage_token
        if usage and usage.since and usage.since <= as_of and usage.overridden_by is None:
            wishes.append(policy.wish(vendor.name, "training"))
    return _strictest([wish for wish in wishes if wish is not None])


def _strictest(wishes: list[Wish]) -> Wish | None:
    paths = dict.fromkeys(path for wish in wishes for path in wish.paths)
    refusals = [wish for wish in wishes if wish.choice == "refuse"]
    if refusals:
        spared = tuple(path for path in paths if all(path in each.paths for each in refusals))
        return Wish("refuse", spared)
    return Wish("allow", tuple(paths)) if wishes else None
