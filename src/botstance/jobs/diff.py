"""What differs in effect between two captures of robots.txt."""

from collections.abc import Iterator
from datetime import date

from msgspec import Struct

from botstance._util.wording import without_credentials
from botstance.robots.file import WILDCARD
from botstance.stance.changes import (
    Change,
    PreferenceChange,
    StanceChange,
    changes,
    preference_changes,
    stance_changes,
)
from botstance.stance.declared import Declared, addressed_lines
from botstance.stance.judge import Judge
from botstance.stance.outcome import Outcome, RobotsTxt
from botstance.stance.parsed import ParsedFile

_MOST_ADDRESSEES = 100


class Side(Struct, frozen=True):
    """How one of the two files was read."""

    target: str
    outcome: Outcome
    reason: str
    truncated: bool = False
    # The file is the one in a saved audit.
    from_audit: bool = False


class Difference(Struct, frozen=True):
    """What `diff` answers. `changes` is None when a side was not seen."""

    old: Side
    new: Side
    changes: list[Change] | None = None
    stances: list[StanceChange] = []
    # Records that decide no verdict, such as Sitemap and Content-Signal.
    added: list[str] = []
    removed: list[str] = []
    preferences: list[PreferenceChange] = []
    # Whether those records hold a License line or a Content-Signal's `use`.
    terms_differ: bool = False

    @property
    def differs(self) -> bool | None:
        """Whether the effect or the declared terms differ. None when that is unknown."""
        if self.changes is None:
            return None
        witnesses = [each.witness for each in self.changes]
        witnesses += [each.witness for each in self.preferences]
        if self.terms_differ or any(witnesses):
            return True
        return None if witnesses else bool(self.stances)


def difference(targets: tuple[str, str], old: RobotsTxt, new: RobotsTxt, as_of: date) -> Difference:
    old_side, new_side = (
        Side(
            without_credentials(target),
            robots_txt.judgement.outcome,
            robots_txt.judgement.reason,
            robots_txt.is_truncated,
        )
        for target, robots_txt in zip(targets, (old, new), strict=True)
    )
    if not (old.is_known and new.is_known):
        return Difference(old_side, new_side)
    declared = Declared(old.robots), Declared(new.robots)
    preferences = list(preference_changes(*declared))
    terms = [_terms(each) for each in declared]
    before, after = (
        dict.fromkeys([*(_stated(each) if preferences else ()), *said, *_records(each.robots)])
        for each, said in zip(declared, terms, strict=True)
    )
    return Difference(
        old_side,
        new_side,
        list(changes(old.robots, new.robots)),
        list(stance_changes(Judge(old.robots, as_of), Judge(new.robots, as_of))),
        added=[record for record in after if record not in before],
        removed=[record for record in before if record not in after],
        preferences=preferences,
        terms_differ=set(terms[0]) != set(terms[1]),
    )


def _stated(declared: Declared) -> Iterator[str]:
    for each in declared.preferences:
        said = f"{each.syntax}: {'yes' if each.allowed else 'no'} to {each.use}"
        yield from _addressed(said, each.path, each.agents, declared)


def _terms(declared: Declared) -> list[str]:
    """Licences and levels of reuse. A licence often ends a file, so its group does not count."""
    licences = addressed_lines(declared.robots, {"license"})
    terms = [f"License: {line.value()}" for _, lines in licences for line in lines if line.value()]
    for agents, _, said in declared.lines:
        if said.reuse:
            terms += _addressed(f"{said.syntax}: use={said.reuse}", said.path, agents, declared)
    return terms


def _addressed(
    record: str, path: str | None, agents: tuple[str, ...], declared: Declared
) -> Iterator[str]:
    """A record for each addressee, so that their order and grouping are no difference."""
    record += "" if path in (None, "/") else f" for {path}"
    for agent in agents[:_MOST_ADDRESSEES] or [WILDCARD]:
        known = declared.robots.fallbacks.registry.token(agent)
        name = known.token if known else agent.lower()
        yield record if agent == WILDCARD else f"{record}, addressed to {name}"


def _records(robots: ParsedFile) -> list[str]:
    records = [f"Sitemap: {url}" for url in robots.sitemaps]
    if any(line.key == "crawl-delay" for line in robots.lines()):
        tokens = robots.fallbacks.registry.tokens
        for token in ["*", *(each.token for each in tokens if each.crawl_delay == "yes")]:
            delay = robots.crawl_delay(token)
            if delay is not None and (token == "*" or delay != robots.crawl_delay("*")):
                records.append(f"Crawl-delay: {delay:g} for {token}")
    return records
