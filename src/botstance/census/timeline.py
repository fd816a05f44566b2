"""The capture in force for an origin at a moment, for many at once.

A capture counts from its `time` on, never before; `recorded_redirects.py` has set that of a
redirect. A moment is microseconds since 1970, and an origin is spelt `https://example.com:8080`.
"""

import tempfile
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterator
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from botstance.census.parquet_files import open_part
from botstance.census.rows import CLOSE_IN_TIME, Entry
from botstance.census.store import Store
from botstance.errors import InputError
from botstance.inputs.datasets.rows import contents
from botstance.robots.paths import ROBOTS_PATH
from botstance.stance.capture import Failure
from botstance.stance.error_pages import CHALLENGE_HEADERS, challenge_in_headers

# The time of an undated entry, which is older than any other.
UNDATED: Final = -(1 << 62)
_CLOSE: Final = CLOSE_IN_TIME // timedelta(microseconds=1)

_REDIRECT_COLUMNS = ("host", "scheme", "url", "final_url", "failure")
_COLUMNS = (*_REDIRECT_COLUMNS, "id", "time", "answered_at", "status", "headers", "digest")
_FAILURES = list(Failure)
_ORIGIN_CAPTURES = pa.schema(
    {
        "origin": pa.string(),
        "is_own": pa.bool_(),
        "id": pa.int64(),
        "time": pa.int64(),
        "answered_at": pa.int64(),
        "digest": pa.binary(),
        "status": pa.int16(),
        # Its position among `_FAILURES`.
        "failure": pa.int8(),
        "is_challenge": pa.bool_(),
        "is_http_only": pa.bool_(),
    }
)
_LATEST_LAST = [(name, "ascending") for name in ("origin", "time", "is_own", "id")]
# Picking a few origins out first saves a third. With more than this, it costs what it saves.
_MOST_ORIGINS_SOUGHT = 2_000
_GROUPS_JOINED = 16
_MOST_BYTES_IN_MEMORY = 32 << 20


class When(NamedTuple):
    """Dated look-ups: `moments[i]` is asked of the name at `positions[i]`."""

    positions: pa.Array
    moments: pa.Array


class Timeline:
    """Entries in the order of their names, and then of their times."""

    def __init__(self, names: pa.Array, times: pa.Array) -> None:
        self._names = names
        self.times = times

    def places(self, names: pa.Array, when: When | None = None) -> pa.Array:
        """The place of each name's latest entry, or of the dated one in force at each moment."""
        latest = positions_in(self._names, names)
        if when is None:
            return latest
        if latest.null_count == len(latest):
            return pa.nulls(len(when.positions), pa.int64())
        first = pc.if_else(latest.is_valid(), pc.search_sorted(self._names, names), 0)
        before, last = pc.subtract(first.cast(pa.int64()), 1), latest.fill_null(0)
        most: int = pc.max(pc.subtract(last, before)).as_py()
        places, last = before.take(when.positions), last.take(when.positions)
        # A binary search among each name's entries, for all moments in step.
        for power in reversed(range(most.bit_length())):
            probes = pc.min_element_wise(pc.add(places, 1 << power), last)
            is_past = pc.less_equal(pc.take(self.times, probes, boundscheck=False), when.moments)
            places = pc.add(places, pc.multiply(pc.subtract(probes, places), is_past.cast("int8")))
        is_found = pc.greater(
            places, pc.if_else(latest.is_valid(), before, None).take(when.positions)
        )
        places = pc.if_else(is_found, places, None)
        return pc.if_else(pc.equal(self.times.take(places), UNDATED), None, places)


def positions_in(ordered: pa.Array, wanted: pa.Array) -> pa.Array:
    """The last place of each wanted value, or null."""
    if not len(ordered):
        return pa.nulls(len(wanted), pa.int64())
    after = pc.search_sorted(ordered, wanted, side="right").cast(pa.int64())
    last = pc.max_element_wise(pc.subtract(after, 1), 0)
    return pc.if_else(pc.equal(ordered.take(last), wanted), last, None)


class CaptureEnding(NamedTuple):
    """How a capture ended: all that a verdict depends on, but for the bytes of its body."""

    body: int
    status: int | None
    failure: Failure | None
    is_challenge: bool


class Found(NamedTuple):
    """Places in a `CaptureIndex`, null where there is none. A column of nulls may be None."""

    places: pa.Array
    # Whether the file of http://HOST is all there is for https://HOST.
    is_http_only: pa.Array | None = None
    # The capture under the other scheme, where it is so much newer that its refusals count too.
    newer: pa.Array | None = None


class Bodies:
    """A store's bodies by number. Parquet gives only whole row groups, so each is unpacked once.

    It pickles as a list.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._groups: list[tuple[str, int]] = []
        self._firsts = [0]
        size = 0
        for path in store.files("bodies"):
            with open_part(path) as file:
                for group in range(file.num_row_groups):
                    self._groups.append((path, group))
                    self._firsts.append(self._firsts[-1] + file.metadata.row_group(group).num_rows)
                    size += file.metadata.row_group(group).total_byte_size
        self.are_few = size <= _MOST_BYTES_IN_MEMORY
        self._bounds: dict[int, array[int]] = {}
        self._unpacked = tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._unpacked.close)

    def numbers(self, digests: pa.ChunkedArray) -> pa.ChunkedArray:
        """The number of the body with each short digest."""
        groups = self._store.scan("bodies", ["digest"])
        chunks = [chunk for group in groups for chunk in _short_digests(group["digest"]).chunks]
        numbers = pc.index_in(digests, pa.chunked_array(chunks, pa.binary()))
        if numbers.null_count:
            raise InputError(f"the store {str(self._store.folder)!r} is damaged: a body is missing")
        return numbers.cast(pa.int64())

    @cached_property
    def digests(self) -> pa.Array:
        """Each body's whole digest."""
        groups = self._store.scan("bodies", ["digest"])
        chunks = [chunk for group in groups for chunk in group["digest"].chunks]
        return pa.chunked_array(chunks, pa.string()).combine_chunks()

    def __getitem__(self, number: int) -> bytes:
        group = bisect_right(self._firsts, number) - 1
        bounds = self._bounds.get(group) or self._unpack(group)
        row = number - self._firsts[group]
        self._unpacked.seek(bounds[row])
        return self._unpacked.read(bounds[row + 1] - bounds[row])

    def __reduce__(self) -> tuple[Any, ...]:
        return list, ([self[number] for number in range(self._firsts[-1])],)

    def _unpack(self, group: int) -> "array[int]":
        path, number = self._groups[group]
        with open_part(path) as file:
            bodies = file.read_row_group(number, ["body"], use_threads=False)["body"]
        start = self._unpacked.seek(0, 2)
        self._unpacked.write(contents(bodies.combine_chunks()))
        ends = pc.cumulative_sum(pc.binary_length(bodies).cast(pa.int64()), start=start)
        bounds = self._bounds[group] = array("q", [start, *ends.to_pylist()])
        return bounds


class CaptureIndex:
    """The captures of every origin, or of `only` some. A million take some tens of megabytes."""

    def __init__(self, store: Store, bodies: Bodies, only: pa.Array | None = None) -> None:
        captures = store.scan("captures", _COLUMNS)
        if only is not None:
            only = pa.concat_arrays([only, www_twins(only)])
            if len(only) <= 2 * _MOST_ORIGINS_SOUGHT:
                captures = _captures_of(captures, only)
        parts = _by_origin(captures)
        if only is not None:
            wanted = pa.concat_arrays([only, _other_scheme(only)])
            wanted = wanted.take(pc.sort_indices(wanted))
            parts = (part.filter(positions_in(wanted, part["origin"]).is_valid()) for part in parts)
        table = pa.concat_tables([_ORIGIN_CAPTURES.empty_table(), *parts])
        order = pc.sort_indices(table, _LATEST_LAST)

        def column(name: str) -> pa.Array:
            return table[name].take(order).combine_chunks()

        self._bodies = bodies
        self._timeline = Timeline(column("origin"), column("time"))
        self._is_http_only = column("is_http_only")
        numbers = bodies.numbers(table["digest"]).take(order).combine_chunks()
        self._responses = [numbers, *map(column, CaptureEnding._fields[1:])]
        self.answered_at = column("answered_at")
        """When each capture's body was sent, from which its age counts."""
        self.kinds = distinct_rows(*self._responses).indices
        """For each capture, a number that it shares with those of the same `CaptureEnding`."""

    def in_force(self, origins: pa.Array, when: When | None = None) -> Found:
        """Each origin's latest capture, or each moment's: under its own scheme, else the other."""
        spelt, times = with_scheme(origins), self._timeline.times
        own = self._timeline.places(spelt, when)
        others = self._timeline.places(_other_scheme(spelt), when)
        if others.null_count == len(others):
            return Found(own)
        has_scheme = pc.equal(origins, spelt)
        has_scheme = has_scheme if when is None else has_scheme.take(when.positions)
        is_http_only = pc.and_(pc.and_(self._is_http_only.take(others), has_scheme), own.is_null())
        is_newer = pc.greater(pc.subtract(times.take(others), times.take(own)), _CLOSE)
        newer = pc.if_else(is_newer, others, None) if is_newer.true_count else None
        return Found(pc.coalesce(own, others), is_http_only.fill_null(False), newer)

    def responses(self, places: pa.Array) -> list[CaptureEnding | None]:
        columns = (each.take(places).to_pylist() for each in self._responses)
        return [
            None if body is None else CaptureEnding(body, status, _failure(failure), is_challenge)
            for body, status, failure, is_challenge in zip(*columns, strict=True)
        ]

    def evidence(self, places: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The ISO time and the digest of the body at each place."""
        times = self.answered_at.take(places)
        times = iso_times(pc.if_else(pc.equal(times, UNDATED), None, times))
        return times, self._bodies.digests.take(self._responses[0].take(places))


def histories(store: Store, hosts: Collection[str]) -> dict[str, list[Entry]]:
    """As `Store.histories`, with the captures of other hosts that ended at a host's own file."""
    files = [f"{scheme}://{host}{ROBOTS_PATH}" for host in hosts for scheme in ("http", "https")]
    wanted = pa.array(files, pa.string())
    redirected: dict[int, str] = {}
    for rows in store.scan("captures", [*_REDIRECT_COLUMNS, "id"]):
        if (kept := rows.filter(_target_origins(rows).is_valid())).num_rows:
            kept = kept.filter(pc.is_in(kept["final_url"], wanted))
            ends = (url.split("/")[2] for url in kept["final_url"].to_pylist())
            redirected |= dict(zip(kept["id"].to_pylist(), ends, strict=True))
    return store.histories(hosts, redirected)


def hosts_in(store: Store) -> tuple[pa.Array, pa.Array]:
    """The hosts that have captures, and those together with the hosts that redirects ended at."""
    own, ends = [], []
    for rows in store.scan("captures", _REDIRECT_COLUMNS):
        own += rows["host"].chunks
        ends += hosts_of(_target_origins(rows).drop_null()).chunks
    return tuple(pa.chunked_array(each, pa.string()).unique() for each in (own, own + ends))


def distinct_rows(*columns: pa.Array) -> pa.DictionaryArray:
    """Rows numbered so that equal ones are alike. Cells are null, or else 0 and up."""
    key = None
    for column in columns:
        digit = pc.add(column.cast(pa.int64()), 1).fill_null(0)
        if key is not None:
            base = (pc.max(digit).as_py() or 0) + 1
            digit = pc.add_checked(pc.multiply_checked(key, base), digit)
        key = digit
    assert key is not None
    return key.dictionary_encode()


def iso_times(moments: pa.Array) -> pa.Array:
    spelt = pc.replace_substring(moments.cast(pa.timestamp("us")).cast(pa.string()), ".000000", "")
    return pc.binary_join_element_wise(pc.binary_replace_slice(spelt, 10, 11, "T"), "Z", "")


def www_twins(origins: pa.Array) -> pa.Array:
    """Each origin with `www.` before its host, or without it if it has that."""
    bare = pc.replace_substring_regex(origins, r"^((?:https?://)?)www\.", r"\1")
    with_www = pc.replace_substring_regex(origins, r"^((?:https?://)?)(.+)$", r"\1www.\2")
    return pc.if_else(pc.equal(bare, origins), with_www, bare)


def with_scheme(origins: pa.Array) -> pa.Array:
    secure = pc.binary_join_element_wise("https://", origins, "")
    return pc.if_else(pc.match_substring(origins, "://"), origins, secure)


def hosts_of(origins: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(origins, "^https?://", "")


def _other_scheme(origins: pa.Array) -> pa.Array:
    plain = pc.binary_replace_slice(origins, 4, 5, "")
    return pc.if_else(
        pc.starts_with(origins, "https"), plain, pc.binary_replace_slice(origins, 4, 4, "s")
    )


def _captures_of(captures: Iterator[pa.Table], origins: pa.Array) -> Iterator[pa.Table]:
    """The captures of these origins' hosts or that ended at their files, in few tables."""
    hosts = hosts_of(origins)
    both = pa.concat_arrays([origins, _other_scheme(origins)])
    files = pc.binary_join_element_wise(both, ROBOTS_PATH, "")
    kept = (
        rows.filter(pc.or_(pc.is_in(rows["host"], hosts), pc.is_in(rows["final_url"], files)))
        for rows in captures
    )
    while joined := list(islice(kept, _GROUPS_JOINED)):
        yield pa.concat_tables(joined).combine_chunks()


def _origins(rows: pa.Table) -> pa.ChunkedArray:
    requested = pc.if_else(pc.starts_with(rows["url"], "http:"), "http", "https")
    scheme = pc.coalesce(rows["scheme"], requested, "https")
    return pc.binary_join_element_wise(scheme, rows["host"], "://")


def _target_origins(rows: pa.Table) -> pa.ChunkedArray:
    """For each capture that a redirect took to another origin's own file, that origin."""
    final = rows["final_url"]
    is_file = pc.match_substring_regex(final, r"^https?://[^/?#]+/robots\.txt$")
    targets = pc.utf8_slice_codeunits(final, 0, -len(ROBOTS_PATH))
    is_redirected = pc.and_(
        pc.and_(is_file, rows["failure"].is_null()), pc.not_equal(targets, _origins(rows))
    )
    return pc.if_else(is_redirected, targets, None)


def _by_origin(captures: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Each capture for its own origin, and for the one at whose file it ended.

    There it counts from when that origin answered, so it never replaces a later capture.
    """
    failures = pa.array([each.value for each in _FAILURES])
    for rows in filter(len, captures):
        times = rows["time"].cast(pa.int64()).fill_null(UNDATED)
        is_challenge = _challenged(rows["headers"].combine_chunks())
        # Port 80 may be another server than 443. A bare host is asked over https first.
        is_http_only = pc.and_not(
            pc.equal(rows["scheme"], "http").fill_null(False),
            pc.match_substring_regex(rows["host"], r":\d+$"),
        )
        columns = [
            *(_origins(rows), pa.repeat(True, len(rows)), rows["id"]),
            *(times, pc.coalesce(rows["answered_at"].cast(pa.int64()), times)),
            *(_short_digests(rows["digest"]), rows["status"]),
            *(pc.index_in(rows["failure"], failures).cast(pa.int8()), is_challenge, is_http_only),
        ]
        own = pa.table(columns, schema=_ORIGIN_CAPTURES)
        yield own
        targets = _target_origins(rows)
        redirected = own.set_column(0, "origin", targets).set_column(1, "is_own", pc.invert(own[1]))
        yield redirected.set_column(3, "time", own["answered_at"]).filter(targets.is_valid())


def _failure(position: int | None) -> Failure | None:
    return None if position is None else _FAILURES[position]


def _challenged(headers: pa.Array) -> pa.Array:
    names = pc.ascii_lower(headers.flatten().field("name"))
    suspects = pc.list_parent_indices(headers).filter(pc.is_in(names, pa.array(CHALLENGE_HEADERS)))
    challenged = [False] * len(headers)
    for row in suspects.to_pylist():
        pairs = tuple((each["name"], each["value"]) for each in headers[row].as_py())
        challenged[row] = challenge_in_headers(pairs) is not None
    return pa.array(challenged)


def _short_digests(digests: pa.ChunkedArray) -> pa.ChunkedArray:
    """The first 128 bits."""
    return pc.binary_slice(digests.cast(pa.binary()), 0, 32)
