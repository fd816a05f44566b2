"""The semantic diff: who gets another verdict or preference from a second file, and where."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import shortened
from botstance.registry import Use
from botstance.robots.budget import Budget, BudgetExceededError
from botstance.robots.compare import opened_by
from botstance.robots.file import WILDCARD
from botstance.robots.ruleset import RuleSet, Signature
from botstance.signals.preferences import DECLARED_USES, SYNTAX_OF_KEY, DeclaredUse, Syntax
from botstance.stance.access import Comparisons, Level
from botstance.stance.declared import Declared, Scopes
from botstance.stance.judge import Judge
from botstance.stance.parsed import ParsedFile
from botstance.stance.uses import governed_uses, stance_level

# A path and whether it was allowed before, or two Nones where the budget ran out.
_Difference = tuple[str | None, bool | None]
_DECLARED_LINE_COST = 1_000


class Change(Struct, frozen=True):
    """Whether `witness` is allowed for a token, before and after. All None: that is unknown."""

    token: str
    witness: str | None
    before: bool | None
    after: bool | None


class PreferenceChange(Struct, frozen=True):
    """What is declared to a token for `witness`, before and after. None: nothing is declared.

    With no witness it is unknown whether anything changed.
    """

    token: str
    syntax: Syntax
    use: DeclaredUse
    witness: str | None
    before: bool | None
    after: bool | None


class StanceChange(Struct, frozen=True):
    vendor: str
    use: Use
    before: Level
    after: Level


def crawler_name(token: str) -> str:
    """A token as a sentence gives it."""
    return "unnamed crawlers" if token == WILDCARD else shortened(token)


def tokens_to_compare(*files: ParsedFile) -> list[str]:
    """`*`, the registry's tokens and every token that one of the files names."""
    tokens = {WILDCARD: WILDCARD}
    tokens |= {each.token.lower(): each.token for each in files[0].fallbacks.registry.tokens}
    for file in files:
        for name, lines in file.names().items():
            if name and name not in tokens:
                tokens[name] = lines[0].token()
    return list(tokens.values())


def changes(old: ParsedFile, new: ParsedFile) -> Iterator[Change]:
    """The changes of verdict: for each token, at most one path that closes and one that opens."""
    comparisons = Comparisons()
    known: dict[tuple[Signature, Signature], list[_Difference]] = {}
    for token in tokens_to_compare(old, new):
        before, after = old.binding(token).rules, new.binding(token).rules
        key = before.signature(), after.signature()
        if key not in known:
            known[key] = _differences(before, after, comparisons)
        for witness, was in known[key]:
            yield Change(token, witness, was, None if was is None else not was)


def _differences(before: RuleSet, after: RuleSet, comparisons: Comparisons) -> list[_Difference]:
    differences: list[_Difference] = []
    for allower, blocker, was in ((before, after, True), (after, before, False)):
        try:
            witness = opened_by(allower, blocker, comparisons.budget.for_question())
        except BudgetExceededError:
            differences += [] if (None, None) in differences else [(None, None)]
        else:
            differences += [(witness.path(), was)] if witness else []
    return differences


def preference_changes(old: Declared, new: Declared) -> Iterator[PreferenceChange]:
    """The changes of preference: a path for each token, syntax, use and change of the answer."""
    if not (old.lines or new.lines):
        return
    budget = Budget()
    known: dict[tuple[tuple[int, ...], ...], list[PreferenceChange]] = {}
    for token in tokens_to_compare(old.robots, new.robots):
        key = old.audience(token), new.audience(token)
        if key not in known:
            known[key] = list(_declared_differences(old, new, token, budget))
        for each in known[key]:
            if not _is_shut_out(old.robots, new.robots, token, each):
                yield replace(each, token=token)


def _declared_differences(
    old: Declared, new: Declared, token: str, budget: Budget
) -> Iterator[PreferenceChange]:
    first, second = old.audience(token), new.audience(token)
    heard = [*old.heard_by(first), *new.heard_by(second)]
    for syntax in SYNTAX_OF_KEY.values():
        for use in DECLARED_USES:
            try:
                budget.for_question().spend(len(heard) * _DECLARED_LINE_COST)
                before = old.scopes_in(first, syntax, use)
                after = new.scopes_in(second, syntax, use)
                differences = _where_they_differ(before, after, budget)
            except BudgetExceededError:
                yield PreferenceChange(token, syntax, use, None, None, None)
                return
            for (was, now), path in differences.items():
                yield PreferenceChange(token, syntax, use, path, was, now)


def _where_they_differ(
    before: Scopes, after: Scopes, budget: Budget
) -> dict[tuple[bool | None, bool | None], str]:
    differences: dict[tuple[bool | None, bool | None], str] = {}
    for allowed in (False, True):
        for silent, saying in ((after, before), (before, after)):
            if witness := opened_by(silent.saying(allowed), saying.saying(allowed), budget):
                path = witness.path()
                found = before.at(path), after.at(path)
                was, now = (said.allowed if said else None for said in found)
                differences.setdefault((was, now), path)
    return differences


def _is_shut_out(old: ParsedFile, new: ParsedFile, token: str, change: PreferenceChange) -> bool:
    """A crawler that gets or loses a group which blocks it has no use for the signal under `*`."""
    before, after = old.binding(token), new.binding(token)
    if change.witness is None or before.name == after.name:
        return False
    return any(
        said is None and binding.bound_by != "wildcard" and not binding.rules.allows(change.witness)
        for said, binding in ((change.before, before), (change.after, after))
    )


def stance_changes(old: Judge, new: Judge) -> Iterator[StanceChange]:
    """The changes of stance, which need no change of verdict, as when ClaudeBot is named."""
    for vendor, use in governed_uses(old.registry):
        before, after = stance_level(old, vendor, use), stance_level(new, vendor, use)
        if before != after:
            yield StanceChange(vendor.name, use, before, after)
