"""A robots.txt with the repairs that its findings offer, each made only once it is proven."""

from datetime import date

from msgspec import Struct

from botstance._util.wording import listed
from botstance.edit.planner import UnprovenError, followers, prove_only, within_budget
from botstance.edit.splice import edited
from botstance.findings.catalog import FindingRule
from botstance.findings.problem import Repair
from botstance.lint.runner import HeldBack, problems
from botstance.lint.token_classes import token_classes_in
from botstance.registry import Registry
from botstance.robots.file import WILDCARD
from botstance.robots.readings import GOOGLE, PREFIX, STANDARD, STRICT
from botstance.stance.changes import Change, crawler_name
from botstance.stance.judge import Judge
from botstance.stance.parsed import ParsedFile

# A safe repair changes no verdict for any parser of today. `Disalow:` means nothing to some.
_READINGS_OF_TODAY = (STANDARD, STRICT, PREFIX, GOOGLE)
# One repair can uncover another, but repairs that undo each other must not run for ever.
_MOST_ROUNDS = 200
_NAMED_BESIDE_WILDCARD = 8


class _UnsafeError(UnprovenError):
    """The repair changes a verdict, or may."""


class Fixed(Struct, frozen=True):
    """A repaired file, the rule of each repair that was made, and the repairs that were not."""

    body: bytes
    applied: list[str]
    unmade: list[HeldBack]
    # What unsafe repairs do to crawlers, such as `block / for GPTBot`.
    effects: str = ""

    @property
    def held_back(self) -> list[tuple[str, str]]:
        """The rule of each repair that was not made, with the reason."""
        return [(each.rule, each.why) for each in self.unmade]


def fix(robots: ParsedFile, as_of: date, rules: list[FindingRule], unsafe: bool) -> Fixed:
    original = robots
    applied: list[str] = []
    seen = {robots.source.body}
    held_back: dict[tuple[str, str], HeldBack] = {}
    may_retry = False
    for _ in range(_MOST_ROUNDS):
        found = [(rule.name, each) for rule, each in problems(Judge(robots, as_of), rules)]
        for name, problem in found:
            if problem.repair is None or (name, problem.message) in held_back:
                continue
            try:
                repaired = _proven(robots, problem.repair, unsafe)
            except UnprovenError as error:
                needs_unsafe = isinstance(error, _UnsafeError)
                why = f"{error}{', so it needs --unsafe' * needs_unsafe}"
                held_back[name, problem.message] = HeldBack(name, why, str(error), needs_unsafe)
                continue
            if repaired.source.body not in seen:
                seen.add(repaired.source.body)
                applied.append(name)
                robots = repaired
                may_retry = bool(held_back)
                break
        else:
            if not may_retry:
                break
            # A later repair may have made safe one that was held back.
            held_back, may_retry = {}, False
    remaining = {(name, problem.message) for name, problem in found}
    unmade = [each for key, each in held_back.items() if key in remaining]
    try:
        effects = _first_effects(original, robots) if unsafe and applied else ""
    except UnprovenError as error:
        effects = f"may block or open paths, for {error}"
    return Fixed(robots.source.body, applied, unmade, effects)


def fix_one(robots: ParsedFile, repair: Repair) -> tuple[ParsedFile, str]:
    """The file with one repair made, and why that is unsafe if it is. `UnprovenError` if wrong."""
    try:
        return _proven(robots, repair, unsafe=False), ""
    except _UnsafeError as error:
        return _proven(robots, repair, unsafe=True), str(error)


def _proven(robots: ParsedFile, repair: Repair, unsafe: bool) -> ParsedFile:
    with within_budget():
        edits = repair.edits()
    repaired = edited(robots, edits)
    registry = robots.fallbacks.registry
    affected = repair.affects | {token.lower() for token in followers(registry, repair.affects)}

    def is_meant(change: Change) -> bool:
        bound_to = {file.binding(change.token).name for file in (robots, repaired)}
        return not affected.isdisjoint({change.token.lower(), *bound_to})

    prove_only(robots, repaired, is_meant)
    if unsafe:
        return repaired
    try:
        effects = _first_effects(robots, repaired)
    except UnprovenError as error:
        raise _UnsafeError(error) from None
    if effects:
        raise _UnsafeError(f"it would {effects}")
    return repaired


def _first_effects(before: ParsedFile, after: ParsedFile) -> str:
    """What an edit blocks and opens, under the first reading for which it does either."""
    registry = before.fallbacks.registry
    for reading in _READINGS_OF_TODAY:
        old, new = before, after
        if reading is not before.source.reading:
            old, new = old.reread(reading), new.reread(reading)
        if turned := prove_only(old, new, lambda _: True):
            # A misspelt name that the repair removes was never a crawler's.
            names = {WILDCARD, *new.names()}
            of_crawlers = [
                each for each in turned if registry.token(each.token) or each.token.lower() in names
            ]
            parser = "" if reading is STANDARD else f" under the {reading.name} reading"
            return _effects(of_crawlers or turned, registry) + parser
    return ""


def _effects(turned: list[Change], registry: Registry) -> str:
    """Each crawler whose verdict turns, search engines first."""
    engines = token_classes_in(registry).engines

    def weight(change: Change) -> tuple[bool, bool, bool, bool]:
        token = registry.token(change.token)
        is_search = token is not None and token.purpose == "search"
        vendor = registry.vendor(token.vendor) if token else None
        is_major_engine = change.token in engines and vendor is not None and vendor.major
        # Most to lose first: an engine with a group of its own, then those that follow it.
        follows = token is not None and bool(token.fallbacks)
        return not is_major_engine, change.token != WILDCARD, not is_search, follows

    by_effect: dict[str, list[str]] = {}
    for change in sorted(turned, key=weight):
        effect = f"{'open' if change.after else 'block'} {change.witness}"
        by_effect.setdefault(effect, []).append(crawler_name(change.token))
    # Where `*` changes, so does nearly every crawler, and the list would say no more.
    most = _NAMED_BESIDE_WILDCARD if any(each.token == WILDCARD for each in turned) else None
    return "; and ".join(f"{effect} for {listed(who, most)}" for effect, who in by_effect.items())
