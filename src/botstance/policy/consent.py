"""Blocks that name a token: an edit lifts them only with consent, and a new policy records them."""

from collections.abc import Collection, Iterator
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from botstance.errors import InputError
from botstance.policy.file import checked_path
from botstance.policy.gate import breaches, is_named, shut_out
from botstance.policy.goals import goals_of, leader_of, too_closed
from botstance.policy.model import ALLOW, EVERY_BLOCK, REFUSE, Policy, Wish
from botstance.registry import USAGE_TOKEN, USES, Registry
from botstance.robots.budget import Budget
from botstance.robots.ruleset import RuleSet
from botstance.stance.judge import Judge
from botstance.stance.parsed import Binding, ParsedFile

# A file with more rules than this for one token is no list of exceptions.
_MOST_PATHS = 20


class NamedBlock(Struct, frozen=True):
    """A `line` that closes `witness` to `token`, in a group that names `group`."""

    token: str
    group: str
    witness: str
    line: int


def is_consented(policy: Policy, unblock: Collection[str], registry: Registry, name: str) -> bool:
    """Whether the owner names the token, or its vendor for one of its uses."""
    named = {each.lower() for each in (*policy.tokens, *unblock)}
    if name.lower() in named or EVERY_BLOCK in unblock:
        return True
    token = registry.token(name)
    return token is not None and any(
        policy.names(token.vendor, use) and policy.vendors[token.vendor][use].choice == "allow"
        for use in registry.uses_of(token)
    )


def consented_goals(
    robots: ParsedFile, policy: Policy, wished: dict[str, Wish], unblock: Collection[str]
) -> tuple[dict[str, Wish], list[NamedBlock]]:
    """The goals that an edit may meet, and the blocks that it must leave."""
    registry = robots.fallbacks.registry
    budget = Budget()
    goals, kept = dict(wished), []
    for token, goal in wished.items():
        if goal.choice == "refuse":
            continue
        opening = replace(goal, opens=True)
        if token in unblock:
            goals[token] = opening
            continue
        outranked = _outranked(robots, token)
        if not (outranked or is_named(robots, token)):
            continue
        block = _named_block(robots, token, outranked, opening, budget)
        if block is None and not outranked:
            continue
        # Lifting Googlebot's block also frees Applebot, which only followed it.
        group = block.group if block else token
        frees = group in unblock or (group in wished and wished[group].choice == "allow")
        names = (token, group) if frees else (token,)
        if goal.opens and any(is_consented(policy, unblock, registry, name) for name in names):
            continue
        if USAGE_TOKEN in (each.name for each in outranked):
            # The cross-vendor token closes the paths for it, as long as it has no group.
            goals[token] = Wish("allow", opens=False)
        elif block:
            goals[token] = replace(goal, opens=False)
        kept += [block] if block else []
    return goals, kept


def _named_block(
    robots: ParsedFile, token: str, outranked: list[Binding], wish: Wish, budget: Budget
) -> NamedBlock | None:
    own = robots.binding(token)
    blockers = [own, *(each for each in outranked if each.name == USAGE_TOKEN)]
    witnesses = (too_closed(each.rules, wish, budget) for each in blockers)
    witness = next(filter(None, witnesses), None)
    if witness is None:
        return None
    named = own if is_named(robots, token) else outranked[0]
    rule = witness.rule if witness.lead is named.rules else named.rules.index(False).rules[0]
    known = robots.fallbacks.registry.token(named.name)
    group = known.token if known else named.lines[0].token()
    return NamedBlock(token, group, witness.path(), robots.source.line_number(rule.offset))


def _outranked(robots: ParsedFile, name: str) -> list[Binding]:
    """Blocks that a group of the token's own would set aside, as one of its former name."""
    registry = robots.fallbacks.registry
    token = registry.token(name)
    if token is None or is_named(robots, name):
        return []
    vendor = registry.vendor(token.vendor)
    usage = vendor.usage_token if vendor else None
    names = [USAGE_TOKEN] if usage and usage.since and usage.overridden_by == token.token else []
    names += [each.token for each in registry.tokens if each.successor == token.token]
    bindings = (robots.bind((each.lower(),)) for each in names)
    return [each for each in bindings if each.rules.index(False).rules]


def recorded(
    robots: ParsedFile, wishes: Policy | None, as_of: date, keep: Collection[str] = ()
) -> Policy:
    """The wishes, with an exception for each known token that the file blocks by name.

    A block that breaks one of the wishes is no exception, unless `keep` has its token or `all`.
    Without wishes, they too are read from the file. Raises `BudgetExceededError`.
    """
    judge = Judge(robots, as_of)
    policy = wishes or _as_it_stands(judge)
    goals = goals_of(policy, judge.registry, as_of)
    blocked = [
        token.token
        for token in judge.registry.tokens
        if judge.is_named(token)
        and judge.level(token) == "closed"
        and goals.get(token.token, ALLOW).choice == "allow"
    ]
    blocked += [each.token for each in consented_goals(robots, policy, goals, ())[1]]
    if wishes is None:
        blocked += [each.token for each in breaches(judge, policy) if not each.declared]
    elif EVERY_BLOCK not in keep:
        against = shut_out(list(breaches(judge, wishes)))
        kept = {x for x in against if x in keep or robots.binding(x).name in map(str.lower, keep)}
        blocked = [token for token in blocked if token in kept or token not in against]
    tokens, ignored = {}, []
    for token in dict.fromkeys(blocked):
        entry = judge.registry[token]
        if not judge.is_named(entry) and leader_of(judge.registry, entry) in blocked:
            continue
        candidates = _candidates(robots.binding(token).rules)
        holding = (each for each in candidates if _holds(judge, Policy(tokens={token: each})))
        wish = next(holding, None)
        if wish and (wishes is None or is_named(robots, token)):
            tokens[token] = wish
        else:
            ignored.append(token)
    return replace(policy, tokens=tokens | policy.tokens, ignored=(*policy.ignored, *ignored))


def _as_it_stands(judge: Judge) -> Policy:
    """A public site wants search, unless it has shut that out."""
    uses = {use: REFUSE for use in USES if _holds(judge, Policy({use: REFUSE}))}
    if "search" not in uses and not any(
        each.declared for each in breaches(judge, Policy({"search": ALLOW}))
    ):
        uses["search"] = ALLOW
    return Policy(uses)


def _holds(judge: Judge, policy: Policy) -> bool:
    return next(breaches(judge, policy), None) is None


def _candidates(rules: RuleSet) -> Iterator[Wish]:
    yield REFUSE
    yield Wish("refuse", _patterns(rules, True))
    if closed := _patterns(rules, False):
        yield Wish("allow", closed)


def _patterns(rules: RuleSet, allow: bool) -> tuple[str, ...]:
    patterns = dict.fromkeys(rule.pattern for rule in rules.index(allow).rules)
    try:
        return tuple(map(checked_path, patterns)) if len(patterns) <= _MOST_PATHS else ()
    except InputError:
        return ()
