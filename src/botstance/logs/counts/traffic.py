"""Counts of all requests: the totals, the bots outside the registry and people's visits."""

from collections.abc import Iterator
from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.logs.counts.counters import ByNumber, Top, add_up
from botstance.logs.hit import NO_TIME
from botstance.logs.robots_txt.window import FOR_EVER

# Whoever sends a header picks the name, so their number has no natural bound.
MOST_NAMES: Final = 5_000
_MOST_SEARCHERS: Final = 50_000


@mypyc_attr(serializable=True)
class OtherTally:
    """The requests of one bot outside the registry."""

    def __init__(self, name: str = "", is_listed: bool = False) -> None:
        self.name = name
        self.is_listed = is_listed
        self.hits: i64 = 0
        self.size = 0
        self.judged: i64 = 0
        # By status.
        self.violations: dict[int, int] = {}

    def merge(self, other: "OtherTally") -> None:
        self.name = min(self.name, other.name)
        self.hits += other.hits
        self.size += other.size
        self.judged += other.judged
        add_up(self.violations, other.violations)


@mypyc_attr(serializable=True)
class Traffic:
    """The counts of all requests. Neither their order nor that of merges changes one."""

    def __init__(self) -> None:
        self.requests: i64 = 0
        self.size = 0
        # Requests whose line has a place for the Referer.
        self.with_referer: i64 = 0
        # Of one site's requests, if it was named: their times, their number by day, and whether
        # any names its host or has a Referer.
        self.first: i64 = FOR_EVER
        self.last: i64 = NO_TIME
        self.days = ByNumber()
        self.names_site = False
        self.is_referred = False
        # By name in lower case.
        self.others: dict[str, OtherTally] = {}
        # The bots whose names found no room.
        self.rest = OtherTally()
        # By vendor.
        self.visits: dict[str, int] = {}
        self.search_visits: dict[str, int] = {}
        # Search visits by the vendor, address, User-Agent and day, to tell who fakes them.
        self._searchers = Top()
        # The requests that the site made of itself and their bytes, by what made them.
        self.own: dict[str, tuple[int, int]] = {}
        # Signatures that proved nothing, by the reason.
        self.unproven: dict[str, int] = {}
        # By the bot, the guard's mark and whether the request was let in.
        self.marks: dict[tuple[str, str, bool], int] = {}

    def other(self, name: str, is_listed: bool) -> OtherTally:
        key = name.lower()
        tally = self.others.get(key)
        if tally is None:
            if len(self.others) >= 2 * MOST_NAMES:
                self.trim()
            tally = self.others[key] = OtherTally(name, is_listed)
        elif name < tally.name:
            tally.name = name
        return tally

    def add_to_site(self, host: str, time: i64, referer: str | None) -> None:
        self.is_referred = self.is_referred or (referer is not None and len(referer) > 1)
        self.names_site = self.names_site or bool(host)
        if time != NO_TIME:
            self.days.add(time // 86_400)
            self.first, self.last = min(time, self.first), max(time, self.last)

    def add_search_visit(self, vendor: str, address: str, agent_hash: int, time: i64) -> None:
        self.search_visits[vendor] = self.search_visits.get(vendor, 0) + 1
        key = f"{vendor}\t{address[:45]}\t{agent_hash + int(time // 86_400)}"
        self._searchers.add(key.replace("?", ""))

    def searchers(self, more_than: int) -> Iterator[tuple[str, str, int]]:
        """The vendor, the address and the search visits of one browser there in one day."""
        for key, visits in self._searchers.counts().items():
            if visits > more_than:
                parts = key.split("\t")
                yield parts[0], parts[1], visits

    def merge(self, other: "Traffic") -> None:
        self.requests += other.requests
        self.size += other.size
        self.with_referer += other.with_referer
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        self.names_site = self.names_site or other.names_site
        self.is_referred = self.is_referred or other.is_referred
        self.days.merge(other.days)
        for tally in other.others.values():
            self.other(tally.name, tally.is_listed).merge(tally)
        self.rest.merge(other.rest)
        add_up(self.visits, other.visits)
        add_up(self.search_visits, other.search_visits)
        self._searchers.merge(other._searchers)
        if len(self._searchers.counts()) > _MOST_SEARCHERS:
            self._searchers.trim(_MOST_SEARCHERS // 5)
        add_up(self.unproven, other.unproven)
        add_up(self.marks, other.marks)
        for name, (hits, size) in other.own.items():
            before = self.own.get(name, (0, 0))
            self.own[name] = before[0] + hits, before[1] + size

    def trim(self) -> None:
        """Keeps names by a rank that no count affects, so those that stay were never dropped."""
        others = self.others
        ranked = sorted([(not each.is_listed, len(key), key) for key, each in others.items()])
        for _, _, key in ranked[MOST_NAMES:]:
            self.rest.merge(others.pop(key))
