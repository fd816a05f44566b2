"""The rules that each token needs to meet its goal, and the proof that no other verdict changes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from botstance.edit.layout import BLOCK_ALL, BLOCKED, GroupLayout, Revision
from botstance.edit.splice import (
    Edit,
    edited,
    record_of,
    rule_record,
)
from botstance.policy.goals import grants, leader_of, rule_of, rule_set_of, to_be_open, too_closed
from botstance.policy.model import ALLOW, REFUSE, Wish
from botstance.registry import Registry
from botstance.robots.budget import Budget, BudgetExceededError
from botstance.robots.compare import FRESH, GENERIC_PATH, differ, opened_by
from botstance.robots.globs import intersect
from botstance.robots.readings import SIZE_LIMIT
from botstance.robots.rule import Rule
from botstance.stance.changes import Change, changes, crawler_name
from botstance.stance.parsed import ParsedFile

OVER_THE_LIMIT = f"over {SIZE_LIMIT // 1024} KiB, and crawlers ignore the rest"
ALLOW_ALL = b"Allow: /"


def edits_for(
    robots: ParsedFile,
    goals: dict[str, Wish],
    to_name: Iterable[str] = (),
    urls: Sequence[str] = (),
) -> list[Edit]:
    """The edits that meet the goals, give each of `to_name` a group, and keep `urls` open."""
    goals = {
        token: wish
        for token, wish in goals.items()
        if (wish.opens or wish.paths) and not _follows(robots, token, goals)
    }
    revisions = _revisions(robots, goals, urls)
    for token in to_name:
        if token not in revisions and token.lower() not in robots.names():
            revisions[token] = _as_it_is(robots, token)
    return _with_bystanders_kept(robots, revisions, goals)


def _follows(robots: ParsedFile, name: str, goals: dict[str, Wish]) -> bool:
    """Whether a variant meets its goal by way of its leader's group."""
    registry = robots.fallbacks.registry
    token = registry.token(name)
    leader = leader_of(registry, token) if token and name.lower() not in robots.names() else None
    return leader is not None and goals.get(leader) == goals[name]


def _revisions(
    robots: ParsedFile, goals: dict[str, Wish], urls: Sequence[str]
) -> dict[str, Revision]:
    """The revisions of tokens that miss their goal. Those bound alike are worked out once."""
    budget = Budget()
    known: dict[tuple[object, ...], Revision | None] = {}
    revisions = {}
    for token, wish in goals.items():
        rules = robots.binding(token).rules
        named = (name for name in robots.group_order(token) if name in robots.names())
        case = (wish, rules, *named)
        if case not in known:
            is_met = grants(rules, wish, budget, urls)
            known[case] = None if is_met else revision_for(robots, token, wish, urls)
        if revision := known[case]:
            revisions[token] = revision
    return revisions


def followers(registry: Registry, tokens: Iterable[str]) -> set[str]:
    """Tokens that stand for a part of one of these, as Googlebot-Image does for Googlebot."""
    leaders = {token.token for name in tokens if (token := registry.token(name))}
    return {token.token for token in registry.borrowers if leader_of(registry, token) in leaders}


def _as_it_is(robots: ParsedFile, token: str) -> Revision:
    """A copy of the rules that bind the token now."""
    return copy_of(robots, robots.binding(token).rules.rules())


def _with_bystanders_kept(
    robots: ParsedFile, revisions: dict[str, Revision], goals: dict[str, Wish]
) -> list[Edit]:
    """A token that would follow a revised one gets a group with the rules that it has now."""
    registry = robots.fallbacks.registry
    free = followers(registry, revisions) - set(goals)
    budget = Budget()
    while revisions:
        edits = GroupLayout(robots, revisions).edits()
        after = edited(robots, edits)
        revised = {token.lower() for token in revisions}
        swept = []
        touched = registry.touched_by(revised)
        for token in (each.token for each in registry.tokens if each.token in touched):
            if token.lower() in revised or token in free or token.lower() in robots.names():
                continue
            # A goal must also hold for parsers that take Applebot's group for Applebot-Extended.
            order = robots.group_order(token)
            bindings = (after.bind(order, each) for each in {False, token in goals})
            if any(
                binding.name in revised
                and differ(binding.rules, robots.binding(token).rules, budget.for_question())
                for binding in bindings
            ):
                swept.append(token)
        if not swept:
            return edits
        revisions = revisions | {token: _as_it_is(robots, token) for token in swept}
    return []


class UnprovenError(Exception):
    """An edit could not be proven right, so nothing is written. The message says why."""


@contextmanager
def within_budget() -> Iterator[None]:
    """A comparison that runs out of its budget leaves the edit unproven."""
    try:
        yield
    except BudgetExceededError:
        raise UnprovenError("some patterns hold too many wildcards to compare exactly") from None


def prove_only(
    old: ParsedFile, new: ParsedFile, is_meant: Callable[[Change], bool]
) -> list[Change]:
    """The changes between two files, provided that every one of them is meant."""
    if new.truncated:
        raise UnprovenError(f"the file would be {OVER_THE_LIMIT}")
    found = []
    for change in changes(old, new):
        if change.witness is None:
            raise UnprovenError(
                f"the rules for {change.token} hold too many wildcards to compare exactly"
            )
        if not is_meant(change):
            who = crawler_name(change.token)
            parser = "" if old.reading == "standard" else f" under the {old.reading} reading"
            raise UnprovenError(
                f"it would {'open' if change.after else 'block'} {change.witness} for {who}{parser}"
            )
        found.append(change)
    return found


def copy_of(robots: ParsedFile, rules: list[Rule]) -> Revision:
    return tuple(dict.fromkeys(record_of(robots, rule) for rule in rules)) or (ALLOW_ALL,)


def revision_for(robots: ParsedFile, token: str, wish: Wish, urls: Sequence[str] = ()) -> Revision:
    """The revision that meets a goal. `urls` are paths that an allow must leave open."""
    if wish == REFUSE:
        return BLOCKED
    if wish.choice == "refuse":
        spared = {
            rule_of(path): _opened(robots, token, Wish(wish.choice, (path,), wish.opens))
            for path in wish.paths
        }
        return _refusal(robots, _opened(robots, token, wish), spared)
    revision = _closing(robots, _opened(robots, token, wish), list(map(rule_of, wish.paths)))
    return _admitting(revision, to_be_open(wish, [], urls))


def _opened(robots: ParsedFile, token: str, wish: Wish) -> list[Rule]:
    """The token's rules without those that close what the wish opens, and with what those hid."""
    bound = robots.binding(token).rules
    rules = bound.rules()
    inherited = _inherited(robots, token)
    paths = to_be_open(wish, rules + inherited)
    if not any(map(bound.blocker, paths)):
        return rules
    if bound.blocker(GENERIC_PATH) is None:
        # Paths that were open stay so.
        inherited = [
            rule
            for rule in inherited
            if not rule.allow and bound.blocker(rule.glob().replace("*", FRESH))
        ]
    # A pattern that matches any depth mostly matches the deepest.
    paths.reverse()
    rules = [rule for rule in rules + inherited if rule.allow or not any(map(rule.matches, paths))]
    return [] if all(rule.allow for rule in rules) else rules


def _admitting(revision: Revision, paths: list[str]) -> Revision:
    """The rules, with an Allow for just each of the paths that they close."""
    rules = rule_set_of(revision)
    added = []
    for path in paths:
        if FRESH not in path and (blocker := rules.blocker(path)):
            added.append(rule_record(True, _outranking(path, blocker) or _pattern(path)))
    return (*revision, *added)


def _inherited(robots: ParsedFile, token: str) -> list[Rule]:
    """What a blanket block hid: the rules later in the group order, past any other block."""
    order = robots.group_order(token)
    bound = robots.binding(token).name
    rules: list[Rule] = []
    for place in range(order.index(bound) + 1 if bound in order else len(order), len(order)):
        inherited = robots.bind(order[place:]).rules
        rules += inherited.rules()
        if not too_closed(inherited, ALLOW, Budget()):
            break
    return rules


def _refusal(robots: ParsedFile, opened: list[Rule], spared: dict[Rule, list[Rule]]) -> Revision:
    """Block everything but the spared paths. Within each, the rules given for it apply."""
    budget = Budget()
    # The verdict on each part of the spared paths, from the strongest rule that covers it.
    parts: dict[str, bool] = {}
    for spare, rules in spared.items():
        for rule in sorted(rules, key=lambda each: each.rank):
            parts |= dict.fromkeys(_overlap(spare, rule, budget), rule.allow)
    asked = {rule.glob(): True for rule in spared}
    parts = asked | parts | asked
    exact = _blocking_all_but(parts)
    bound = rule_set_of(copy_of(robots, opened))
    if opened_by(rule_set_of(exact), bound, budget) is None:
        return exact
    # A narrowed pattern is longer, and so can outrank a rule that it lost to. Closing more is safe.
    return _blocking_all_but(
        {glob: allow for glob, allow in parts.items() if not allow or glob in asked}
    )


def _blocking_all_but(parts: dict[str, bool]) -> Revision:
    records = (rule_record(allow, _pattern(glob)) for glob, allow in parts.items())
    return tuple(dict.fromkeys([BLOCK_ALL, *records]))


def _closing(robots: ParsedFile, rules: list[Rule], closed: list[Rule]) -> Revision:
    """The rules, with some paths closed whichever of them opens those now."""
    budget = Budget()
    kept = []
    added = [rule_record(False, rule.pattern.encode()) for rule in closed]
    for rule in rules:
        rivals = [each for each in closed if rule.allow and rule.rank >= each.rank]
        overlaps = [glob for rival in rivals for glob in _overlap(rival, rule, budget)]
        closers = [_outranking(glob, rule) for glob in overlaps]
        if rule.glob() not in overlaps and None not in closers:
            kept.append(record_of(robots, rule))
            added += [rule_record(False, pattern) for pattern in closers if pattern]
    return tuple(dict.fromkeys(kept + added)) or (ALLOW_ALL,)


def _outranking(glob: str, rule: Rule) -> bytes | None:
    """The glob as a pattern longer than the rule's. Spare stars lengthen it and match no more."""
    pattern = _pattern(glob)
    spare = b"*" * (len(rule.pattern) + 1 - len(pattern))
    if glob.endswith("*"):
        return pattern + spare
    return pattern.replace(b"*", b"*" + spare, 1) if b"*" in pattern or not spare else None


def _overlap(first: Rule, second: Rule, budget: Budget) -> Iterator[str]:
    return (glob for glob in intersect(first.glob(), second.glob(), budget) if glob[0] in "/*")


def _pattern(glob: str) -> bytes:
    return (glob[:-1] or "/" if glob.endswith("*") else glob + "$").encode()
