"""Small counters that can be added up, and whose results do not depend on the hits' order."""

from collections import Counter
from heapq import nlargest
from operator import itemgetter
from typing import Any, Final

from mypy_extensions import i64, mypyc_attr

from botstance.logs.hit import Hit

MOST_EVIDENCE: Final = 5
_JOINED_AT_ONCE: Final = 64


@mypyc_attr(acyclic=True, serializable=True)
class CitedHit:
    """A hit that is kept as evidence. `is_judged` says whether to cite robots.txt with it."""

    def __init__(self, hit: Hit, identity: i64, is_judged: bool) -> None:
        self.hit = hit
        self.identity = identity
        self.is_judged = is_judged


def order_of(hit: Hit) -> tuple[int, str, int]:
    return int(hit.time), hit.file, int(hit.line)


def _is_before(hit: Hit, other: Hit) -> bool:
    if hit.time != other.time:
        return hit.time < other.time
    return hit.line < other.line if hit.file == other.file else hit.file < other.file


@mypyc_attr(serializable=True)
class Occurrences:
    """How often something happened, by the status, with the earliest few cases."""

    def __init__(self) -> None:
        self.statuses = ByNumber()
        self.examples: list[CitedHit] = []

    @property
    def count(self) -> int:
        return sum(self.statuses.counts().values())

    def add(self, hit: Hit, identity: i64, is_judged: bool) -> None:
        self.statuses.add(hit.status)
        self._cite(hit, identity, is_judged)

    def merge(self, other: "Occurrences") -> None:
        self.statuses.merge(other.statuses)
        for example in other.examples:
            self._cite(example.hit, example.identity, example.is_judged)

    def _cite(self, hit: Hit, identity: i64, is_judged: bool) -> None:
        place = len(self.examples)
        while place and _is_before(hit, self.examples[place - 1].hit):
            place -= 1
        if place < MOST_EVIDENCE:
            self.examples.insert(place, CitedHit(hit, identity, is_judged))
            del self.examples[MOST_EVIDENCE:]


@mypyc_attr(serializable=True)
class ByNumber:
    """Counts by a status, an hour or a day. A run of equal keys costs one look-up."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}
        self._key: i64 = 0
        self._run: i64 = 0

    def add(self, key: i64) -> None:
        if key != self._key:
            self._end_run()
            self._key = key
        self._run += 1

    def merge(self, other: "ByNumber") -> None:
        add_up(self._counts, other.counts())

    def counts(self) -> dict[int, int]:
        self._end_run()
        return dict(sorted(self._counts.items()))

    def _end_run(self) -> None:
        if self._run:
            self._counts[self._key] = self._counts.get(self._key, 0) + int(self._run)
            self._run = 0


@mypyc_attr(serializable=True)
class Top:
    """The commonest of many paths or addresses. Once it is trimmed, its counts are lower bounds.

    Most come once in a shard, so a worker only writes them down, joined by `?`, which none may
    hold. The process that adds up counts them many at a time.
    """

    def __init__(self) -> None:
        self._latest: list[str] = []
        self._joined: list[str] = []
        self._counts: Any = Counter()
        self.is_exact = True

    def add(self, text: str) -> None:
        self._latest.append(text)
        if len(self._latest) >= _JOINED_AT_ONCE:
            self._join()

    def merge(self, other: "Top") -> None:
        other._join()
        self._joined += other._joined
        self._counts.update(other._counts)

    def counts(self) -> dict[str, int]:
        self._join()
        for texts in self._joined:
            self._counts.update(texts.split("?"))
        self._joined = []
        counts: dict[str, int] = self._counts
        return counts

    def most(self, count: int) -> list[tuple[str, int]]:
        counts = self.counts()
        least = min(nlargest(count, counts.values()), default=0)
        return ranked({key: hits for key, hits in counts.items() if hits >= least})[:count]

    def trim(self, count: int) -> None:
        if len(counts := self.counts()) > count:
            self._counts = Counter(dict(sorted(counts.items(), key=itemgetter(1))[-count:]))
            self.is_exact = False

    def _join(self) -> None:
        if self._latest:
            self._joined.append("?".join(self._latest))
            self._latest = []


def ranked(counts: dict[str, int]) -> list[tuple[str, int]]:
    """The commonest first, and equal ones by name."""
    return sorted(counts.items(), key=lambda each: (-each[1], each[0]))


def add_up(counts: dict[Any, int], more: dict[Any, int]) -> None:
    for key, count in more.items():
        counts[key] = counts.get(key, 0) + count
