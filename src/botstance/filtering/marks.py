"""A batch's marks as Arrow columns, and one mark for a row that was judged in several ways.

A row may be judged at two times, under two schemes, for several URLs and by its own headers.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from botstance.census.timeline import CaptureIndex, distinct_rows, iso_times
from botstance.filtering.capture_in_force import CaptureAges, either
from botstance.filtering.reason_codes import GARBLED, Mark, code_of
from botstance.inputs.datasets.rows import Rows

EVIDENCE_COLUMNS = ("code", "captured_at", "digest")
_MARKS = pa.schema(dict.fromkeys(("verdict", "reason", "cause", *EVIDENCE_COLUMNS), pa.string()))
_BY_STRICTNESS = pa.array(["keep", "unknown", "drop"])
_UNREAD = pa.array(["robots-unreachable", "robots-refused"])


class MarkedRows(NamedTuple):
    """A judged batch: `marks` has each distinct mark, and `indices` picks one for each URL."""

    rows: Rows
    marks: pa.RecordBatch
    indices: pa.Array
    # Each URL's origin.
    origins: pa.DictionaryArray
    ages: CaptureAges
    # As in `CapturesInForce`.
    has_twin_only: pa.Array | None = None
    # For each URL, whether its host's home page was read; null if the host was never visited.
    is_home_read: pa.Array | None = None
    # And whether it is that page.
    is_home: pa.Array | None = None
    # By the title of a column of response headers, whether each row has any.
    has_headers: dict[str, pa.Array] | None = None


def marks_batch(marks: list[Mark]) -> pa.RecordBatch:
    verdicts, reasons, causes, times, digests = zip(*marks, strict=True)
    spelt = iso_times(pa.array(times, pa.timestamp("us", "UTC")).cast(pa.int64()))
    return pa.record_batch(
        [verdicts, reasons, causes, [*map(code_of, causes)], spelt, digests], _MARKS
    )


def _with_columns(marks: pa.RecordBatch, columns: dict[str, pa.Array]) -> pa.RecordBatch:
    return pa.record_batch([columns.get(x, marks[x]) for x in marks.schema.names], marks.schema)


def _distinct_pairs(left: pa.Array, right: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The two sides of each distinct pair of cells, and the position of each row's pair."""
    positions = distinct_rows(left, right).indices
    rows = pc.inverse_permutation(positions, max_index=pc.max(positions).as_py())
    return left.take(rows), right.take(rows), positions.cast(pa.int64())


def with_evidence(marked: MarkedRows, places: pa.Array, index: CaptureIndex) -> MarkedRows:
    """The batch, with the capture at each row's place as evidence, unless a side file is."""
    indices, places, pairs = _distinct_pairs(marked.indices, places)
    marks = marked.marks.take(indices)
    has_own = marks["captured_at"].is_valid()
    found = zip(EVIDENCE_COLUMNS[1:], index.evidence(places), strict=True)
    columns = {name: pc.if_else(has_own, marks[name], cells) for name, cells in found}
    return marked._replace(marks=_with_columns(marks, columns), indices=pairs)


def _strictness(marks: pa.RecordBatch) -> pa.Array:
    return pc.index_in(marks["verdict"], _BY_STRICTNESS)


def then_or_now(then: MarkedRows, now: MarkedRows) -> MarkedRows:
    """Each row's mark at its date, unless the present one is stricter."""
    merged = _overruled(then, _reworded(now, "now: ", ""), _is_stricter(now, then))
    # Side files that were read only now have still had their say.
    read = {
        name: pc.coalesce(getattr(then, name), getattr(now, name))
        for name in ("is_home_read", "is_home")
        if now.is_home is not None
    }
    return merged._replace(ages=then.ages + now.ages, **read)


def with_newer_refusals(own: MarkedRows, newer: MarkedRows) -> MarkedRows:
    """Each row's mark, unless its file was read and a newer one under the other scheme refuses."""
    refuses = pc.or_(
        pc.equal(newer.marks["verdict"], "drop"), pc.equal(newer.marks["cause"], GARBLED)
    )
    is_unread = pc.is_in(own.marks["code"], _UNREAD).take(own.indices)
    yields = pc.and_not(pc.and_(refuses.take(newer.indices), _is_stricter(newer, own)), is_unread)
    return _overruled(own, newer, yields)


def with_twins_named(marked: MarkedRows, is_borrowed: pa.Array) -> MarkedRows:
    """The batch, with these rows' reasons saying that `www` or the bare host lent the file."""
    hosts = marked.origins.dictionary
    is_www = pc.match_substring_regex(hosts, r"^(https?://)?www\.").take(marked.origins.indices)
    said = {
        "the bare host's": pc.and_(is_borrowed, is_www),
        "www's": pc.and_not(is_borrowed, is_www),
    }
    merged = marked
    for whose, rows in said.items():
        merged = _overruled(merged, _reworded(marked, "", f", by {whose} file"), rows)
    return merged


def strictest(columns: Sequence[MarkedRows], titles: Sequence[str]) -> MarkedRows:
    """Each row's strictest mark over its URL columns, with the titles of those that gave it."""
    return columns[0] if len(columns) == 1 else reduce(_stricter, map(_titled, columns, titles))


def with_header_marks(marked: MarkedRows, by_row: dict[int, Mark]) -> MarkedRows:
    """The batch, with these rows' marks where they are stricter. The row is their evidence."""
    if not by_row:
        return marked
    distinct: dict[Mark, int] = {}
    indices = [distinct.setdefault(mark, len(distinct)) for mark in by_row.values()]
    spread = pc.scatter(
        pa.array(indices), pa.array(by_row.keys()), max_index=len(marked.indices) - 1
    )
    other = marked._replace(marks=marks_batch(list(distinct)), indices=spread)
    return _overruled(marked, other, _is_stricter(other, marked))


def _titled(marked: MarkedRows, title: str) -> MarkedRows:
    marks, title = marked.marks, title.strip()
    told = {x: pc.binary_join_element_wise(title, marks[x], ": ") for x in ("reason", "cause")}
    # No one column is the cause of a row that all keep.
    told["cause"] = pc.if_else(pc.equal(marks["verdict"], "keep"), marks["cause"], told["cause"])
    return marked._replace(marks=_with_columns(marks, told))


def _stricter(one: MarkedRows, other: MarkedRows) -> MarkedRows:
    """Where both give the verdict, the reason names both, and the evidence is the first's."""
    firsts, seconds, pairs = _distinct_pairs(one.indices, other.indices)
    left, right = one.marks.take(firsts), other.marks.take(seconds)
    lead = pc.subtract(_strictness(left), _strictness(right))
    chosen = {x: pc.if_else(pc.less(lead, 0), right[x], left[x]) for x in left.schema.names}
    both = pc.binary_join_element_wise(left["reason"], right["reason"], "; ")
    chosen["reason"] = pc.if_else(pc.equal(lead, 0), both, chosen["reason"])
    is_others = pc.less(lead, 0).take(pairs)
    origins = (each.origins.dictionary_decode() for each in (other, one))
    return one._replace(
        marks=_with_columns(left, chosen),
        indices=pairs,
        origins=pc.if_else(is_others, *origins).dictionary_encode(null_encoding="encode"),
        ages=one.ages + other.ages,
        has_twin_only=either(is_others, other.has_twin_only, one.has_twin_only),
        is_home_read=_both(one.is_home_read, other.is_home_read),
        is_home=_both(one.is_home, other.is_home),
    )


def _both(one: pa.Array | None, other: pa.Array | None) -> pa.Array | None:
    return None if one is None or other is None else pc.and_(one, other)


def _is_stricter(one: MarkedRows, other: MarkedRows) -> pa.Array:
    return pc.greater(*(_strictness(each.marks).take(each.indices) for each in (one, other)))


def _reworded(marked: MarkedRows, before: str, after: str) -> MarkedRows:
    marks = marked.marks
    told = {
        x: pc.binary_join_element_wise(before, marks[x], after, "") for x in ("reason", "cause")
    }
    return marked._replace(marks=_with_columns(marks, told))


def _overruled(marked: MarkedRows, other: MarkedRows, rows: pa.Array) -> MarkedRows:
    """The batch, with the other's marks in these rows."""
    if not rows.true_count:
        return marked
    theirs = pc.add(other.indices, len(marked.marks))
    indices = pc.if_else(rows.fill_null(False), theirs, marked.indices)
    return marked._replace(marks=pa.concat_batches([marked.marks, other.marks]), indices=indices)
