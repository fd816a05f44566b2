"""The count of what became of each row of a source, and the records that are stored already."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from botstance.census.manifest import MOST_SAMPLES, StoreSource
from botstance.census.writer import Writer
from botstance.net.privacy import public_text

Advance = Callable[[int], object]
# Given a unit, such as "host", and the total if that is known.
Progress = Callable[[str, int | None], AbstractContextManager[Advance]]
# Tells the user what is about to be done.
Say = Callable[[str], object]


def no_progress(unit: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda count: None)


@dataclass(slots=True)
class RowCounts:
    """Counts of a source's rows that gave no capture, by cause."""

    duplicates: int = 0
    bad: int = 0
    other: int = 0
    samples: list[str] = field(default_factory=list)
    gaps: int = 0

    def reject(self, problem: object) -> None:
        self.bad += 1
        if len(self.samples) < MOST_SAMPLES:
            self.samples.append(public_text(str(problem)))

    def add(self, other: "RowCounts") -> None:
        self.duplicates += other.duplicates
        self.bad += other.bad
        self.other += other.other
        self.samples += other.samples[: MOST_SAMPLES - len(self.samples)]

    def applied_to(self, source: StoreSource, waiting: int, *, finished: bool) -> StoreSource:
        """The source with these counts, and with `waiting` rows that are yet to become captures."""
        done = source.captures - source.retried
        return replace(
            source,
            rows=done + waiting + self.duplicates + self.bad + self.other + self.gaps,
            gaps=self.gaps,
            duplicates=self.duplicates,
            bad=self.bad,
            other=self.other,
            samples=tuple(self.samples),
            finished=finished,
        )


class KnownRecords:
    """Which source each dated or saved record came from, by a key that identifies the record."""

    def __init__(self) -> None:
        self._earlier: dict[str, str] = {}
        self._seen: set[str] = set()
        self._names: dict[str, str] = {}

    def remember(self, key: str, source: str) -> None:
        self._earlier[key] = self._names.setdefault(source, source)

    def admit(self, key: str, source: str, counts: RowCounts) -> bool:
        """Whether the record is new. One that this source gave in an earlier run is no repeat."""
        owner = self._earlier.get(key)
        if key in self._seen or owner not in (None, source):
            counts.duplicates += 1
            return False
        self._earlier.pop(key, None)
        self._seen.add(key)
        return owner is None


def stored(
    writer: Writer, kinds: Sequence[str], columns: Sequence[str]
) -> Iterator[tuple[Any, ...]]:
    """The source and `columns` of each capture that such sources gave the latest snapshot."""
    sources = [each for each in writer.current_sources().values() if each.kind in kinds]
    names = {name for each in sources if each.captures for name in (each.name, *each.formerly)}
    snapshot = writer.snapshot
    rows = writer.tuples("captures", ["snapshot", "source", *columns]) if names else ()
    return (row[1:] for row in rows if row[0] == snapshot and row[1] in names)
