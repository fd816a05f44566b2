"""Stores many WARCs, each read as one shard and committed wholly or not at all."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

import pyarrow as pa
from msgspec.structs import replace

from botstance.census.collecting.held_records import (
    HELD,
    LABELS,
    held_table,
    record_key,
    store_held_records,
)
from botstance.census.collecting.row_counts import Advance, KnownRecords, stored
from botstance.census.collecting.sources import Input
from botstance.census.collecting.warc_records import WarcResult, read_warc
from botstance.census.manifest import StoreSource
from botstance.census.rows import COMMIT_BYTES, COMMIT_ROWS, LOST_BODY, Batch
from botstance.census.writer import Writer
from botstance.net.origin import has_scheme
from botstance.parallel.engines import Engine

_SMALL_BYTES = 16 * 1024 * 1024
# A larger file is not sent to a cluster's worker, which must then find it at the same path.
_MOST_SENT_BYTES = 256 * 1024 * 1024
_COMMIT_SECONDS = 10


def collect_warcs(writer: Writer, inputs: list[Input], engine: Engine, advance: Advance) -> None:
    sources = writer.current_sources()
    unread = [each for each in inputs if not _is_read(each, sources[each.name])]
    advance(len(inputs) - len(unread))
    # One that a host refuses must not stand in the way of the rest on every run.
    unread.sort(
        key=lambda each: sources[each.name].size is None and bool(sources[each.name].samples)
    )
    is_whole = True
    if unread:
        sizes = [_size(each) for each in unread]
        small = None not in sizes and sum(filter(None, sizes)) < _SMALL_BYTES
        commits = _Commits(writer, {each.name: _modified(each) for each in unread})
        hosts = {each.name: _host(each) for each in unread}
        closed: set[str] = set()
        # One download alone shows whether its host will have us.
        alone = int(has_scheme(unread[0].location))
        for group in (unread[:alone], unread[alone:]):
            wanted = (each for each in group if hosts[each.name] not in closed)
            for result in engine.map(read_warc, _shards(wanted, engine), small=small):
                commits.add(result)
                is_whole = is_whole and result.size is not None
                if result.is_turned_away:
                    closed.add(hosts[result.name])
                advance(1)
        commits.flush()
    # A redirect's target may be in the WARC that failed, so it waits for a run that has them all.
    if is_whole:
        store_held_records(writer)


def _size(warc: Input) -> int | None:
    is_here = not has_scheme(warc.location) and os.path.isfile(warc.location)
    return os.path.getsize(warc.location) if is_here else None


def _modified(warc: Input) -> int | None:
    return None if _size(warc) is None else os.stat(warc.location).st_mtime_ns


def _host(warc: Input) -> str:
    return "/".join(warc.place.split("/")[:3])


def _is_read(warc: Input, source: StoreSource) -> bool:
    """Whether the store has all of this WARC. A local one that has changed is read again."""
    if source.size is None or (size := _size(warc)) is None:
        return source.size is not None
    return (size, _modified(warc)) == (source.size, source.modified)


def _shards(warcs: Iterable[Input], engine: Engine) -> Iterator[Input]:
    for warc in warcs:
        is_sent = engine.name == "ray" and 0 < (_size(warc) or 0) <= _MOST_SENT_BYTES
        data = Path(warc.location).read_bytes() if is_sent else b""
        yield Input("warc", warc.location, data, warc.name)


class _Commits:
    """Commits WARCs several at a time, each wholly or not at all."""

    def __init__(self, writer: Writer, modified: dict[str, int | None]) -> None:
        self._writer = writer
        self._modified = modified
        self._firsts: dict[str, str] = {}
        self._before = writer.current_sources()
        self._known_records = KnownRecords()
        # Each robots.txt whose redirect is still to be followed.
        held = writer.tuples(HELD, ["source", "url", "time", "is_start"])
        starts = {record_key(url, when): source for source, url, when, is_start in held if is_start}
        columns = ["url", "time", "redirected_at", "failure", "digest", "detail"]
        for source, url, when, sent, failure, digest, detail in stored(writer, ["warc"], columns):
            if detail != LOST_BODY:
                key = record_key(url, sent) if sent else self._key(url, when, failure, digest)
                self._known_records.remember(key, source)
                starts.pop(record_key(url, sent or when), None)
        for key, source in starts.items():
            self._known_records.remember(key, source)
        self._waiting = Counter(starts.values())
        self._reset()

    def add(self, result: WarcResult) -> None:
        name, direct, held, counts, size, labels, _ = result
        captures, bodies = direct.captures, direct.bodies
        if size is None:
            unread = replace(self._before[name], samples=(*counts.samples,), size=None)
            self._sources.append(replace(unread, finished=False))
            return
        columns = ("url", "time", "failure", "digest")
        keys = map(self._key, *(captures[each].to_pylist() for each in columns))
        is_new = [self._known_records.admit(key, name, counts) for key in keys]
        if not all(is_new):
            captures = captures.filter(is_new)
            bodies = {digest: bodies[digest] for digest in captures["digest"].to_pylist()}
        table = held_table(name, held)
        rows = table.select(["url", "time", "is_start"]).to_pylist()
        is_kept = [
            not row["is_start"]
            or self._known_records.admit(record_key(row["url"], row["time"]), name, counts)
            for row in rows
        ]
        table = table.filter(pa.array(is_kept, pa.bool_()))
        waiting = captures.num_rows + sum(table["is_start"].to_pylist()) + self._waiting[name]
        source = counts.applied_to(self._before[name], waiting, finished=False)
        self._sources.append(replace(source, size=size, modified=self._modified[name]))
        self._labels += [] if labels is None else [labels]
        self._batches.append(Batch(captures, bodies))
        self._held.append(table)
        self._rows += captures.num_rows
        self._bytes += sum(map(len, bodies.values())) + table.nbytes
        is_due = time.monotonic() > self._due
        if is_due or self._rows >= COMMIT_ROWS or self._bytes >= COMMIT_BYTES:
            self.flush()

    def flush(self) -> None:
        waiting = {HELD: self._held, LABELS: self._labels}
        tables = {name: pa.concat_tables(parts) for name, parts in waiting.items() if parts}
        if self._sources:
            self._writer.commit(self._batches, sources=self._sources, tables=tables)
        self._reset()

    def _key(self, url: str, when: datetime, failure: str | None, digest: str) -> str:
        """A record's identity. Two answers within a second are two records, if they differ."""
        key, content = record_key(url, when), failure or digest[:16]
        return key if self._firsts.setdefault(key, content) == content else f"{key} {content}"

    def _reset(self) -> None:
        self._labels: list[pa.Table] = []
        self._batches: list[Batch] = []
        self._held: list[pa.Table] = []
        self._sources: list[StoreSource] = []
        self._rows = self._bytes = 0
        self._due = time.monotonic() + _COMMIT_SECONDS
