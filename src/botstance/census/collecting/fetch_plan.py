"""The plan of a live fetch: which listed hosts are new, worth another try, or done."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Flag
from functools import cache
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from botstance.census.collecting.host_lists import Listed
from botstance.census.collecting.row_counts import RowCounts, stored
from botstance.census.manifest import StoreSource
from botstance.census.writer import Writer
from botstance.errors import InputError
from botstance.stance.capture import Failure
from botstance.stance.outcome import cause_may_pass, should_ask_again

_PACKED_ROWS = 1_000

# A host, a bad row, or many rows that give no new host.
Row = Listed | InputError | RowCounts


class Schemes(Flag):
    NONE = 0
    HTTP = 1
    HTTPS = 2


# A bare host stands for both schemes, so it repeats either, and either repeats it.
_SCHEMES = {"http": Schemes.HTTP, "https": Schemes.HTTPS, None: Schemes.HTTP | Schemes.HTTPS}


class _HostState(NamedTuple):
    owner: str = ""
    """The source that stored the host's first capture."""
    stored: Schemes = Schemes.NONE
    done: Schemes = Schemes.NONE
    """Those stored whose last capture is not worth another try."""
    listed: Schemes = Schemes.NONE
    """Those that this run has come to."""


# A million hosts share a few states.
_shared_state = cache(_HostState)
_NEW_HOST = _HostState()


class Backlog:
    """Hosts waiting to be fetched, packed so that a million take a few megabytes."""

    def __init__(self) -> None:
        self._packed: list[bytes] = []
        self._loose: list[Listed] = []

    def __len__(self) -> int:
        return len(self._packed) * _PACKED_ROWS + len(self._loose)

    def __iter__(self) -> Iterator[Listed]:
        for chunk in self._packed:
            yield from msgspec.msgpack.decode(zlib.decompress(chunk), type=list[Listed])
        yield from self._loose

    def append(self, listed: Listed) -> None:
        self._loose.append(listed)
        if len(self._loose) == _PACKED_ROWS:
            self._packed.append(zlib.compress(msgspec.msgpack.encode(self._loose), 1))
            self._loose = []


class DatasetHosts(Struct, frozen=True):
    """All that is taken from a dataset: each origin once, and a count of the other URLs."""

    hosts: Backlog
    counts: RowCounts
    errors: list[str]
    """Why shards could not be read."""

    def rows(self, source: str) -> Iterator[Row]:
        yield self.counts
        yield from (Listed(each.origin, source) for each in self.hosts)


@dataclass(slots=True)
class FetchCounts:
    """How the hosts of a run fared."""

    asked: int = 0
    answered: int = 0
    ours: Counter[str] = field(default_factory=Counter)
    """The hosts that this machine failed to ask, by the `Failure`. They are not stored."""
    unasked: Counter[str] = field(default_factory=Counter)
    """Those of them that stay pending, by source."""

    def add(self, other: "FetchCounts") -> None:
        self.asked += other.asked
        self.answered += other.answered
        self.ours += other.ours
        self.unasked += other.unasked


class FetchPlan:
    """The hosts to fetch, known by name and not by line, so a list may change between runs."""

    def __init__(self, writer: Writer, visited: dict[str, Schemes] | None = None) -> None:
        """Plan for a store. Given those `visited`, the other hosts' signals are wanted too."""
        self.backlog = Backlog()
        self._visited = visited
        self.uncaptured = 0
        """The queued hosts that have no capture yet."""
        self._writer = writer
        sources = writer.current_sources()
        owners = {old: name for name, each in sources.items() for old in each.formerly}
        self._hosts: dict[str, _HostState] = {}
        columns = ["host", "scheme", "status", "failure"]
        for source, host, scheme, status, failure in stored(writer, ["list", "api"], columns):
            was, schemes = self._hosts.get(host, _NEW_HOST), _SCHEMES[scheme]
            done = was.done & ~schemes if should_ask_again(status, failure) else was.done | schemes
            owner = was.owner or owners.get(source, source)
            self._hosts[host] = _shared_state(owner, was.stored | schemes, done)

    def add_list(self, name: str, rows: Iterable[Row], named: set[str]) -> None:
        """Queue a list's new hosts, and commit its counts. `named` are all the run's sources."""
        queued, before = len(self.backlog), self.uncaptured
        counts, found = self.add(rows)
        waiting = self.uncaptured - before
        sources = self._writer.current_sources()
        earlier = [
            each
            for each in sources.values()
            if each.name not in named and _is_earlier_version(each, found[each.name])
        ]
        source = sources[name]
        for each in earlier:
            formerly = (*source.formerly, each.name, *each.formerly)
            captures, retried = source.captures + each.captures, source.retried + each.retried
            source = replace(source, captures=captures, retried=retried, formerly=formerly)
        source = replace(source, unasked=0)
        own = {name, *source.formerly}
        counts.duplicates += sum(count for owner, count in found.items() if owner not in own)
        self._writer.commit(
            sources=[counts.applied_to(source, waiting, finished=len(self.backlog) == queued)],
            forget=[each.name for each in earlier],
        )

    def add(self, rows: Iterable[Row]) -> tuple[RowCounts, Counter[str]]:
        """Queue the hosts that are new or failed. Also returns how many each source has stored."""
        counts, signals = RowCounts(), self._visited is not None
        found: Counter[str] = Counter()
        for row in rows:
            if isinstance(row, InputError):
                counts.reject(row)
                continue
            if isinstance(row, RowCounts):
                counts.add(row)
                continue
            host, schemes = row.origin.authority, _SCHEMES[row.origin.scheme]
            was = self._hosts.get(host, _NEW_HOST)
            if was.listed & schemes:
                counts.duplicates += 1
                continue
            self._hosts[host] = _shared_state(was.owner, was.stored, was.done, was.listed | schemes)
            if was.stored & schemes:
                found[was.owner] += 1
                if not was.done & schemes:
                    self.backlog.append(replace(row, is_retry=True, needs_signals=signals))
                elif (
                    self._visited is not None
                    and not self._visited.get(host, Schemes.NONE) & schemes
                ):
                    self.backlog.append(replace(row, needs_capture=False, needs_signals=True))
            else:
                self.uncaptured += 1
                self.backlog.append(replace(row, needs_signals=True) if signals else row)
        return counts, found


class _Ending(Struct):
    status: int | None = None
    failure: str | None = None


class _VisitEndings(Struct):
    """How each request of a visit ended, which is all that is read here of its evidence."""

    robots: _Ending
    files: dict[str, list[_Ending]] = {}


class _Evidence(Struct):
    capture: _VisitEndings


def visited_hosts(writer: Writer, allow_private: bool) -> dict[str, Schemes]:
    """The schemes of each host whose last visit in this snapshot met no passing failure."""
    visited: dict[str, Schemes] = {}
    decode = msgspec.msgpack.Decoder(_Evidence).decode
    columns = ["snapshot", "host", "scheme", "cause", "evidence"]
    for snapshot, host, scheme, cause, packed in writer.tuples("signals", columns):
        if snapshot != writer.snapshot:
            continue
        answers = decode(packed).capture
        endings = [answers.robots, *(each for role in answers.files.values() for each in role)]
        may_pass = any(should_ask_again(each.status, each.failure) for each in endings)
        is_now_admitted = allow_private and cause == Failure.PRIVATE_ADDRESS
        visited[host] = visited.get(host, Schemes.NONE) | _SCHEMES[scheme]
        if is_now_admitted or may_pass or cause_may_pass(cause):
            visited[host] ^= _SCHEMES[scheme]
    return visited


def _is_earlier_version(source: StoreSource, found: int) -> bool:
    """A list that was sorted or extended under a new name is still one input."""
    is_covered = found == source.captures - source.retried and (found > 0 or not source.finished)
    return source.kind == "list" and is_covered


def forget_private_refusals(writer: Writer, names: set[str], rows: Iterable[Row] = ()) -> None:
    """Drop the refusals of private hosts, which --allow-private must not find done.

    That goes for all that the sources `names` gave, and for those of others that `rows` list.
    """
    refusal = Failure.PRIVATE_ADDRESS.value
    captures = stored(writer, ["list", "api"], ["host", "scheme", "failure"])
    refused = {each[:3] for each in captures if each[3] == refusal}
    listed = {host: Schemes.NONE for source, host, _ in refused if source not in names}
    for row in rows if listed else ():
        if isinstance(row, Listed) and row.origin.authority in listed:
            listed[row.origin.authority] |= _SCHEMES[row.origin.scheme]
    wanted = {
        (writer.snapshot, source, host, scheme, refusal)
        for source, host, scheme in refused
        if source in names or listed[host] & _SCHEMES[scheme]
    }
    columns = ["snapshot", "source", "host", "scheme", "failure"]
    if wanted:
        writer.discard(
            lambda table: [
                tuple(row.values()) in wanted for row in table.select(columns).to_pylist()
            ]
        )


def count_taken_over(writer: Writer, before: dict[str, StoreSource], named: set[str]) -> None:
    """Another list's hosts that this run fetches in its place are its duplicates, not pending."""
    others = [
        replace(each, duplicates=each.duplicates + lost, finished=before[name].finished)
        for name, each in writer.current_sources().items()
        if name not in named and (lost := before[name].captures - each.captures)
    ]
    if others:
        writer.commit(sources=others)


def endings(writer: Writer, names: set[str]) -> Counter[str | None]:
    """The failure of the last try at each host of these lists, or None for an answer."""
    rows = stored(writer, ["list"], ["host", "scheme", "failure"])
    last = {f"{scheme} {host}": failure for name, host, scheme, failure in rows if name in names}
    return Counter(last.values())
