"""The capture and the visit by which each row is judged, at its date or now, and their ages."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from botstance.census.timeline import UNDATED, CaptureIndex, Found, When, www_twins
from botstance.filtering.reason_codes import DATE_GAPS, LookupGap
from botstance.inputs.datasets.dates import DAY, is_moment
from botstance.inputs.datasets.origins import SplitUrls
from botstance.inputs.datasets.rows import Rows

if TYPE_CHECKING:
    from botstance.filtering.side_files import VisitIndex

# The oldest capture that speaks for now, unless `max_age` says otherwise.
DAYS_OF_NOW = 90
_GAP = pa.int8()


class CaptureAges(Struct, frozen=True):
    """Counts of URLs by their capture's age in days, at the row's date or else today."""

    at_date: dict[int, int] = {}
    today: dict[int, int] = {}
    # Those whose capture has no date.
    undated: int = 0
    # The first and the last of the rows' moments, if any has one.
    span: tuple[int, ...] = ()

    def __add__(self, other: "CaptureAges") -> "CaptureAges":
        moments = self.span + other.span
        return CaptureAges(
            dict(Counter(self.at_date) + Counter(other.at_date)),
            dict(Counter(self.today) + Counter(other.today)),
            self.undated + other.undated,
            moments and (min(moments), max(moments)),
        )


class CapturesInForce(NamedTuple):
    """For each URL, what it is judged by. A column is None if it would say nothing of any."""

    # The capture's place in the index, also if it is too old; null if there is none.
    places: pa.Array
    # The `LookupGap`, null where there is a capture to judge by.
    gaps: pa.Array
    is_http_only: pa.Array | None = None
    # The visit's place in `VisitIndex.opt_outs`, and whether it is too old; null if there is none.
    visits: pa.Array | None = None
    is_visit_old: pa.Array | None = None
    # Whether the host has no capture, while the same with or without `www` has one.
    has_twin_only: pa.Array | None = None
    # The capture under the other scheme whose refusals count too.
    newer: "CapturesInForce | None" = None
    # The age of each capture in days, where rows are judged now.
    days_old: pa.Array | None = None
    ages: CaptureAges = CaptureAges()


class CaptureLookup(NamedTuple):
    """The indexes in which rows are looked up, and the terms of the look-up."""

    captures: CaptureIndex
    visits: "VisitIndex | None"
    # In days since 1970. Rows with no moment are judged on this day.
    today: int
    # The most days by which a capture may be older than its row, if there is a limit.
    max_age: int | None
    shares_www: bool

    def in_force(self, rows: Rows, split: SplitUrls, moments: pa.Array | None) -> CapturesInForce:
        """What was in force at each row's moment, or with no moments, what is now."""
        origins, positions, limit = split.origins, split.positions, self.max_age
        # With no moments the work is done once for each origin, not for each row.
        when = None if moments is None else When(positions, moments)
        days = self.today if moments is None else pc.divide(moments, DAY)
        found, has_twin_only = self._found(origins, when)
        gaps, ages = self._aged(found.places, days)
        if found.places.null_count:
            gaps = pc.if_else(found.places.is_null(), self._why_uncaptured(origins, when), gaps)
        visits = is_old = newer = None
        if self.visits is not None:
            visits, visited = self.visits.in_force(origins, when, self.shares_www)
            is_old = None if limit is None else pc.greater(_ages(visited, days), limit)

        def by_row(column: pa.Array | None) -> pa.Array:
            return column if column is None or moments is not None else column.take(positions)

        if found.newer is not None:
            too_old, _ = self._aged(found.newer, days)
            its_gaps = pc.if_else(found.newer.is_null(), _gap(LookupGap.NOT_STORED), too_old)
            newer = CapturesInForce(by_row(found.newer), by_row(its_gaps))
        places, gaps, ages = map(by_row, (found.places, gaps, ages))
        if origins.null_count:
            gaps = pc.if_else(split.is_empty(), _gap(LookupGap.NO_URL), gaps)
        if rows.malformed:
            is_bad = pc.is_in(pa.arange(0, len(positions)), pa.array(rows.malformed, pa.int64()))
            gaps = pc.if_else(is_bad, _gap(LookupGap.MALFORMED_ROW), gaps)
            places, ages = (pc.if_else(is_bad, None, each) for each in (places, ages))
        return CapturesInForce(
            places,
            gaps,
            by_row(found.is_http_only),
            by_row(visits),
            by_row(is_old),
            by_row(has_twin_only),
            newer,
            ages if moments is None else None,
            _counted(ages, places, moments),
        )

    def _found(self, origins: pa.Array, when: When | None) -> tuple[Found, pa.Array | None]:
        found = self.captures.in_force(origins, when)
        if not found.places.null_count:
            return found, None
        twins = self.captures.in_force(www_twins(origins), when)
        if twins.places.null_count == len(twins.places):
            return found, None
        has_twin_only = pc.and_(found.places.is_null(), twins.places.is_valid())
        if self.shares_www:
            found = Found(*(either(has_twin_only, *x) for x in zip(twins, found, strict=True)))
        return found, has_twin_only

    def _aged(self, places: pa.Array, days: pa.Array | int) -> tuple[pa.Array, pa.Array]:
        """The gap of each capture that is too old, and each dated one's age."""
        times = self.captures.answered_at.take(places)
        is_undated = pc.equal(times, UNDATED)
        ages = _ages(pc.if_else(is_undated, None, times) if is_undated.true_count else times, days)
        gaps = pa.nulls(len(places), _GAP)
        if self.max_age is not None:
            gaps = pc.if_else(pc.greater(ages, self.max_age), _gap(LookupGap.TOO_OLD), gaps)
            gaps = pc.if_else(is_undated, _gap(LookupGap.UNDATED_CAPTURE), gaps)
        return gaps, ages

    def _why_uncaptured(self, origins: pa.Array, when: When | None) -> pa.Array:
        """Why each origin, or each moment, would have no capture."""
        gaps = pc.if_else(
            origins.is_valid(), _gap(LookupGap.NOT_STORED), _gap(LookupGap.INVALID_URL)
        )
        if when is None:
            return gaps
        latest = self.captures.answered_at.take(self._found(origins, None)[0].places)
        later = _gap(LookupGap.UNDATED_CAPTURE), _gap(LookupGap.NOT_CAPTURED_YET)
        gaps = pc.coalesce(pc.if_else(pc.equal(latest, UNDATED), *later), gaps)
        gaps = gaps.take(when.positions)
        if not is_moment(when.moments).false_count:
            return gaps
        faults = pc.index_in(when.moments, pa.array(DATE_GAPS.keys()))
        of_dates = pc.coalesce(pa.array(DATE_GAPS.values(), _GAP).take(faults), gaps)
        return pc.if_else(pc.equal(gaps, LookupGap.INVALID_URL), gaps, of_dates)


def _gap(gap: LookupGap) -> pa.Scalar:
    return pa.scalar(gap, _GAP)


def either(choice: pa.Array, one: pa.Array | None, other: pa.Array | None) -> pa.Array | None:
    """As `if_else`, for columns that may be None."""
    return None if one is None and other is None else pc.if_else(choice, one, other)


def _ages(times: pa.Array, days: pa.Array | int) -> pa.Array:
    """The calendar days in UTC from each time to its day."""
    return pc.max_element_wise(pc.subtract(days, pc.divide(times, DAY)), 0, skip_nulls=False)


def _counted(ages: pa.Array, places: pa.Array, moments: pa.Array | None) -> CaptureAges:
    counts = dict(zip(*(x.to_pylist() for x in pc.value_counts(ages).flatten()), strict=True))
    counts.pop(None, None)
    if moments is None:
        return CaptureAges({}, counts, ages.null_count - places.null_count)
    span = pc.min_max(moments.filter(is_moment(moments))).as_py()
    return CaptureAges(counts, span=tuple(filter(None, span.values())))
