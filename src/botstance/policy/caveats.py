"""Where a file's declared preferences contradict a policy, and what else a policy cannot do."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from botstance._util.wording import listed
from botstance.policy.goals import (
    closes_as_much,
    goals_of,
    probes,
    rule_of,
    to_be_closed,
    to_be_open,
    uses_of,
)
from botstance.policy.model import Policy, Wish
from botstance.registry import USAGE_TOKEN, USES, Registry, Token, Use
from botstance.registry.model import USE_NAMES
from botstance.robots.compare import FRESH
from botstance.robots.file import WILDCARD
from botstance.robots.lines import Line
from botstance.stance.authorship import Authorship, authors
from botstance.stance.changes import Change
from botstance.stance.declared import Declared, Preference
from botstance.stance.judge import Judge
from botstance.stance.parsed import ParsedFile
from botstance.stance.uses import controls, governed_uses, reads_usage_token, stance_level

# How many of the tokens that one line addresses are reported for each wish.
_MOST_TOKENS = 20


class Contradiction(NamedTuple):
    """A line gives `tokens` the wrong answer for `witness`. `author` is a platform that owns it."""

    preference: Preference
    line: Line
    tokens: list[str]
    witness: str
    author: Authorship | None


def contradictions(robots: ParsedFile, policy: Policy) -> Iterator[Contradiction]:
    """The lines that contradict the policy. Where a line's tokens differ, the refusal decides."""
    declared = Declared(robots)
    written = authors(robots) if declared.lines else []
    # Lines under one run of User-agent lines share its tuple of tokens.
    audiences: dict[tuple[int, Use], dict[Wish, list[str]]] = {}
    for addressed in declared.lines:
        for said in filter(None, map(addressed.preference, addressed.declaration.allowed)):
            key = id(addressed.agents), said.use
            if key not in audiences:
                audiences[key] = _tokens_by_wish(policy, robots.fallbacks.registry, said)
            tokens = audiences[key]
            scope = probes(said.path or "/")[:2][-1]
            wrong = [wish for wish in tokens if to_be_closed(wish).blocker(scope) is None]
            if not said.allowed:
                wrong = [] if wrong else [wish for wish in tokens if _allows(wish, said)]
            if wrong:
                author = next((each for each in written if said.line in each.lines), None)
                witness = scope.removesuffix(FRESH).replace(FRESH, "x")
                names = [token for wish in wrong for token in tokens[wish][:_MOST_TOKENS]]
                yield Contradiction(said, addressed.line, names, witness, author)


def _tokens_by_wish(policy: Policy, registry: Registry, said: Preference) -> dict[Wish, list[str]]:
    tokens: dict[Wish, list[str]] = {}
    for name in said.agents or (WILDCARD,):
        token = registry.token(name)
        if wish := _wish(policy, registry, name, said.use):
            tokens.setdefault(wish, []).append(token.token if token else name)
    return tokens


def _wish(policy: Policy, registry: Registry, name: str, use: Use) -> Wish | None:
    general = policy.uses.get(use)
    if name == WILDCARD:
        return general
    token = registry.token(name)
    if token is None:
        is_named = name.lower() in {each.lower() for each in (*policy.tokens, *policy.ignored)}
        return general if general and general.choice == "refuse" and not is_named else None
    if token.token in policy.ignored:
        return None
    if token.token in policy.tokens and use in registry.uses_of(token):
        return policy.tokens[token.token]
    wish, vendor = policy.wish(token.vendor, use), registry.vendor(token.vendor)
    if wish is None or wish.choice == "refuse":
        return wish
    is_covered = vendor is not None and policy.speaks_for(vendor, use)
    # A `no` to GPTBot about search keeps the site out of no search.
    return wish if is_covered and use in registry.uses_of(token) else None


def _allows(wish: Wish, said: Preference) -> bool:
    """Whether the wish allows what a `no` refuses. One part of an open site does not count."""
    scope = rule_of(said.path or "/")
    if wish.choice == "refuse":
        return any(scope.glob() == rule_of(path).glob() for path in wish.paths)
    return any(map(scope.matches, to_be_open(wish, [scope])))


def caveats(judge: Judge, policy: Policy, changes: Sequence[Change] | None = None) -> list[str]:
    """Warnings about what the policy cannot achieve. `changes` are an edit's, if one was made."""
    goals = goals_of(policy, judge.registry, judge.as_of)
    # An edit answers only for what it closes, and a block that the policy names is no side effect.
    closed = goals.keys() - policy.tokens if changes is None else {x.token for x in changes}
    found = [
        *_costs(judge, policy, {token: goals[token] for token in goals if token in closed}),
        *_out_of_reach(judge, policy, goals),
        *doubts(judge, policy),
        *_unpromised(judge, goals),
        *_also_opened(judge, policy, changes or ()),
        *_closed_exceptions(judge, policy, goals),
        *_unexcepted_preferences(judge, goals),
        *_platform_preferences(judge, policy),
    ]
    return list(dict.fromkeys(found))


def doubts(judge: Judge, policy: Policy) -> Iterator[str]:
    """Allowed uses that the file may have ended, for all that their vendors say."""
    for vendor, use in governed_uses(judge.registry):
        wish, crawler = policy.wish(vendor.name, use), vendor.uses[use].unknown_if_closed
        is_allowed = wish and wish.choice == "allow" and policy.speaks_for(vendor, use)
        if crawler and is_allowed and stance_level(judge, vendor, use) == "unknown":
            yield f"{vendor.name} does not say whether a blocked {crawler} ends {USE_NAMES[use]}."


def _refused(goals: dict[str, Wish], token: str) -> bool:
    return token in goals and goals[token].choice == "refuse"


def _costs(judge: Judge, policy: Policy, goals: dict[str, Wish]) -> Iterator[str]:
    """Products that the policy does not refuse, but that share a token with one that it does."""
    lost: dict[str, list[str]] = {}
    for vendor, use in governed_uses(judge.registry):
        wish = policy.wish(vendor.name, use)
        if wish is not None and wish.choice == "refuse":
            continue
        for control in vendor.uses[use].controls:
            if _refused(goals, control.token):
                lost.setdefault(control.token, []).append(control.product)
        usage = vendor.usage_token
        only_switch = usage and usage.overridden_by is None
        if only_switch and reads_usage_token(judge, vendor, use) and _refused(goals, USAGE_TOKEN):
            lost.setdefault(USAGE_TOKEN, []).append(vendor.uses[use].controls[0].product)
    if len(lost) == 1:
        ((token, products),) = lost.items()
        yield f"Refusing {token} also ends {listed(products)}; one token governs both."
    elif lost:
        ended = dict.fromkeys(product for products in lost.values() for product in products)
        yield f"This also ends {listed(ended, 8)}, which share their tokens with what is refused."


def _out_of_reach(judge: Judge, policy: Policy, goals: dict[str, Wish]) -> Iterator[str]:
    for products, dates in unrefusable(judge, policy, goals):
        yield f"robots.txt cannot refuse {listed(products, 6)} without leaving search."
        yield from dates


def unrefusable(
    judge: Judge, policy: Policy, goals: dict[str, Wish]
) -> Iterator[tuple[list[str], list[str]]]:
    """For each use, the refused products that stay open for search's sake, and when that ends."""
    for use in USES:
        products = []
        dates: list[str] = []
        for vendor in judge.registry.vendors:
            wish = policy.wish(vendor.name, use)
            if wish is None or use not in vendor.uses:
                continue
            tokens = [token.token for token in controls(judge, vendor, use)]
            reachable = any(closes_as_much(goals.get(token), wish) for token in tokens)
            own, usage = vendor.uses[use].controls, vendor.usage_token
            for control in own:
                is_closed = closes_as_much(goals.get(control.token), wish)
                if not _stays_for_search(judge, policy, judge.registry[control.token]) or is_closed:
                    continue
                others = {each.product for each in own if each is not control}
                if not reachable or (others and control.product not in others):
                    products.append(control.product)
                    if usage and usage.since and usage.since > judge.as_of and use in usage.uses:
                        dates.append(f"{vendor.name} reads {USAGE_TOKEN} only from {usage.since}.")
        if products:
            yield products, dates


def _stays_for_search(judge: Judge, policy: Policy, token: Token) -> bool:
    vendor = judge.registry.vendor(token.vendor)
    searches = vendor is not None and "search" in uses_of(vendor, token.token)
    return searches and token.token not in policy.tokens and judge.level(token) != "closed"


def _unpromised(judge: Judge, goals: dict[str, Wish]) -> Iterator[str]:
    tokens = [
        token.token
        for token in judge.registry.tokens
        if _refused(goals, token.token) and token.crawls and token.obeys != "yes"
    ]
    if tokens:
        yield f"Only a server rule stops {listed(tokens, 8)}, with no promise to obey robots.txt."


def _also_opened(judge: Judge, policy: Policy, changes: Iterable[Change]) -> Iterator[str]:
    """Training that the policy does not allow, but that shares a token with a use that it does."""
    opened = {change.token for change in changes if change.after}
    for vendor, use in governed_uses(judge.registry):
        if use == "training" and policy.wish(vendor.name, use) is None:
            for control in vendor.uses[use].controls:
                if control.token in opened and control.token not in policy.tokens:
                    yield (
                        f"Opening {control.token} also opens {control.product}; "
                        "one token governs both."
                    )


def _closed_exceptions(judge: Judge, policy: Policy, goals: dict[str, Wish]) -> Iterator[str]:
    """Warnings for exceptions that cannot open a token which another use's refusal closes."""
    for vendor, use in governed_uses(judge.registry):
        wish = policy.wish(vendor.name, use)
        for path in wish.paths if wish and wish.choice == "refuse" else ():
            for token in vendor.controls(use):
                closed = _refused(goals, token) and path not in goals[token].paths
                if closed and token not in policy.tokens:
                    yield f"The exception {path} stays blocked for {token}, for another use's sake."


def _unexcepted_preferences(judge: Judge, goals: dict[str, Wish]) -> Iterator[str]:
    """A line that gives the policy's general answer is no breach, but it knows no exceptions."""
    declared = Declared(judge.robots)
    for name, goal in goals.items() if declared.lines else ():
        token = judge.registry.token(name)
        for use in judge.registry.uses_of(token) if token else ():
            for pattern in goal.paths:
                path = probes(pattern)[0].replace(FRESH, "x")
                said = declared.preference(name, use, path)
                if said and said.allowed == to_be_closed(goal).allows(path):
                    answer = "yes" if said.allowed else "no"
                    yield (
                        f"{said.syntax} says {answer} to {USE_NAMES[use]} for the exception "
                        f"{pattern} too; add a line that starts with that path."
                    )


def _platform_preferences(judge: Judge, policy: Policy) -> Iterator[str]:
    for each in contradictions(judge.robots, policy):
        if each.author:
            said = each.preference
            yield (
                f"The {said.syntax} on line {said.line} is {each.author.platform}'s, so it is "
                f"not edited. {each.author.where}"
            )
