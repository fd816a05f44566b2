"""A judged batch: its marks as Arrow columns, their evidence, and two moments' marks as one."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from botstance.census.timeline import CaptureIndex, distinct_rows, iso_times
from botstance.filtering.codes import GARBLED, Mark, code_of
from botstance.filtering.in_force import CaptureAges
from botstance.inputs.datasets.rows import Rows

EVIDENCE_COLUMNS = ("code", "captured_at", "digest")
_MARKS = pa.schema(dict.fromkeys(("verdict", "reason", "cause", *EVIDENCE_COLUMNS), pa.string()))
_BY_STRICTNESS = pa.array(["keep", "unknown", "drop"])
_UNREAD = pa.array(["robots-unreachable", "robots-refused"])


class Marked(NamedTuple):
    """A judged batch: `marks` has each distinct mark, and `codes` picks one for each URL."""

    rows: Rows
    marks: pa.RecordBatch
    codes: pa.Array
    # Each URL's origin.
    origins: pa.DictionaryArray
    ages: CaptureAges
    # As in `InForce`.
    has_twin_only: pa.Array | None = None
    # For each URL, whether its host's home page was read; null if the host was never visited.
    is_home_read: pa.Array | None = None
    # And whether it is that page.
    is_home: pa.Array | None = None


def marks_batch(marks: list[Mark]) -> pa.RecordBatch:
    verdicts, reasons, causes, times, digests = zip(*marks, strict=True)
    spelt = iso_times(pa.array(times, pa.timestamp("us", "UTC")).cast(pa.int64()))
    codes = list(map(code_of, causes))
    return pa.record_batch([verdicts, reasons, causes, codes, spelt, digests], _MARKS)


def with_columns(marks: pa.RecordBatch, columns: dict[str, pa.Array]) -> pa.RecordBatch:
    return pa.record_batch([columns.get(x, marks[x]) for x in marks.schema.names], marks.schema)


def distinct_pairs(left: pa.Array, right: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The two sides of each distinct pair of cells, and the position of each row's pair."""
    positions = distinct_rows(left, right).indices
    rows = pc.inverse_permutation(positions, max_index=pc.max(positions).as_py())
    return left.take(rows), right.take(rows), positions.cast(pa.int64())


def with_evidence(marked: Marked, places: pa.Array, index: CaptureIndex) -> Marked:
    """The batch, with the capture at each row's place as evidence, unless a side file is."""
    codes, places, pairs = distinct_pairs(marked.codes, places)
    marks = marked.marks.take(codes)
    has_own = marks["captured_at"].is_valid()
    found = zip(EVIDENCE_COLUMNS[1:], index.evidence(places), strict=True)
    columns = {name: pc.if_else(has_own, marks[name], cells) for name, cells in found}
    return marked._replace(marks=with_columns(marks, columns), codes=pairs)


def strictness(marks: pa.RecordBatch) -> pa.Array:
    return pc.index_in(marks["verdict"], _BY_STRICTNESS)


def then_or_now(then: Marked, now: Marked) -> Marked:
    """Each row's mark at its date, unless the present one is stricter."""
    merged = _overruled(then, _reworded(now, "now: ", ""), _is_stricter(now, then))
    # Side files that were read only now have still had their say.
    read = {
        name: pc.coalesce(getattr(then, name), getattr(now, name))
        for name in ("is_home_read", "is_home")
        if now.is_home is not None
    }
    return merged._replace(ages=then.ages + now.ages, **read)


def yielding(own: Marked, newer: Marked) -> Marked:
    """Each row's mark, unless its file was read and a newer one under the other scheme refuses."""
    refuses = pc.or_(
        pc.equal(newer.marks["verdict"], "drop"), pc.equal(newer.marks["cause"], GARBLED)
    )
    is_unread = pc.is_in(own.marks["code"], _UNREAD).take(own.codes)
    yields = pc.and_not(pc.and_(refuses.take(newer.codes), _is_stricter(newer, own)), is_unread)
    return _overruled(own, newer, yields)


def borrowed(marked: Marked, is_borrowed: pa.Array) -> Marked:
    """The batch, with the reasons of these rows saying whose file they are from."""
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


def _is_stricter(one: Marked, other: Marked) -> pa.Array:
    return pc.greater(*(strictness(each.marks).take(each.codes) for each in (one, other)))


def _reworded(marked: Marked, before: str, after: str) -> Marked:
    marks = marked.marks
    told = {
        x: pc.binary_join_element_wise(before, marks[x], after, "") for x in ("reason", "cause")
    }
    return marked._replace(marks=with_columns(marks, told))


def _overruled(marked: Marked, other: Marked, rows: pa.Array) -> Marked:
    """The batch, with the other's marks in these rows."""
    if not rows.true_count:
        return marked
    theirs = pc.add(other.codes, len(marked.marks))
    codes = pc.if_else(rows.fill_null(False), theirs, marked.codes)
    return marked._replace(marks=pa.concat_batches([marked.marks, other.marks]), codes=codes)
