"""`RowJudge`: looks batches of rows up in a store, and has an engine's workers judge them."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from datetime import date as Day
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from botstance.census.store import Store
from botstance.census.timeline import (
    Bodies,
    CaptureEnding,
    CaptureIndex,
    distinct_rows,
    with_scheme,
)
from botstance.errors import InputError
from botstance.filtering import marks
from botstance.filtering.capture_in_force import DAYS_OF_NOW, CaptureLookup, CapturesInForce
from botstance.filtering.marks import MarkedRows
from botstance.filtering.path_judge import PathShard, RefusalCache, UrlGroup, judge_shard
from botstance.filtering.reason_codes import FIRST_ROW_FAULT, LookupGap, Mark
from botstance.filtering.row_headers import HeaderJudge, has_headers
from botstance.inputs.datasets.dates import DAY, moment_of, moments_of
from botstance.inputs.datasets.origins import SplitUrls, split_urls
from botstance.inputs.datasets.rows import ADDED_COLUMNS, Rows, Wanted, as_text
from botstance.parallel.engines import IN_PROCESS, Engine
from botstance.registry import Registry
from botstance.signals.preferences import DECLARED_USES
from botstance.stance.outcome import should_ask_again
from botstance.stance.refusal_questions import questions_about

if TYPE_CHECKING:
    from botstance.filtering.side_files import VisitIndex

_BODY_BYTES_A_SHARD = 8 << 20
_SHARDS_WORTH_WORKERS = 4
# Past this in a dated batch, workers keep more files parsed, and get smaller shards to pay for it.
_MANY_FILES = 1_000

# One name, several, or several parted by commas.
Names = str | Iterable[str] | None


class FilterOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every option that bears on the output."""

    use: tuple[str, ...] = ()
    agent: tuple[str, ...] = ()
    column: tuple[str, ...] = ()
    headers_column: tuple[str, ...] = ()
    kept_only: bool = False
    # The day from which ages count.
    today: Day | None = None
    date: str | None = None
    date_column: str | None = None
    also_now: bool = False
    max_age: int | None = None
    evidence: bool = False
    share_www: bool = False

    @classmethod
    def given(cls, use: Names, agent: Names, date: object, **others: Any) -> "FilterOptions":
        """The options of a Python call, in which a name may stand alone and a date be an object."""
        use, agent = ((x,) if isinstance(x, str) else tuple(x or ()) for x in (use, agent))
        return cls(use=use, agent=agent, date=None if date is None else str(date), **others)

    @property
    def added(self) -> tuple[str, ...]:
        """The names of the columns that a row gains."""
        return (*ADDED_COLUMNS, *marks.EVIDENCE_COLUMNS) if self.evidence else ADDED_COLUMNS

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.column, self.date_column, self.headers_column, self.added)


class _Batch(NamedTuple):
    """Rows at one moment each, or at present, and what was in force then."""

    rows: Rows
    split: SplitUrls
    moments: pa.Array | None
    captures: CaptureIndex
    found: CapturesInForce


# For each shard under way, if it is its batch's last: the batch, and its rows' order.
_UnderWay = deque[tuple[_Batch, pa.Array] | None]


class RowJudge:
    """Marks rows by the store as it was when the judge was made, also once it is pickled."""

    def __init__(
        self, census: str | os.PathLike[str], options: FilterOptions, registry: Registry
    ) -> None:
        if options.date is not None:
            moment_of(options.date)
            if options.date_column is not None:
                raise InputError("give either a date or a date column")
        if (age := options.max_age) is not None and (not isinstance(age, int) or age < 0):
            raise InputError(f"max_age is a number of days from 0 up, not {age!r}")
        self.options, self.registry = options, registry
        self.today = options.today or datetime.now(UTC).date()
        self.questions = questions_about(options.use, options.agent, registry)
        self.store = Store(census)
        self.store.folder = self.store.folder.absolute()
        self._cache = RefusalCache(self.questions, registry)
        self._forget_indexes()

    def _forget_indexes(self) -> None:
        self._lock = threading.Lock()
        self._bodies: Bodies | None = None
        self._index: CaptureIndex | None = None
        self._visits: VisitIndex | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | dict.fromkeys(("_lock", "_bodies", "_index", "_visits"))

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._forget_indexes()

    def reopen(self) -> None:
        """See what has been added to the store."""
        self.store = Store(self.store.folder)
        self._forget_indexes()

    def added_columns(self, batches: Iterable[Rows], titles: Sequence[str] = ("url",)) -> pa.Table:
        """The columns that the rows gain, worked out in this process. Threads may share it."""
        names = self.options.added
        with self._lock:
            parts = [x.marks.select(names).take(x.indices) for x in self.mark(batches, titles)]
        return pa.Table.from_batches(parts, pa.schema(dict.fromkeys(names, pa.string())))

    def mark(
        self, batches: Iterable[Rows], titles: Sequence[str], engine: Engine = IN_PROCESS
    ) -> Iterator[MarkedRows]:
        """Each batch with its marks, in order. `titles` name the URL columns."""
        header_judge = HeaderJudge(self.questions)
        columns = self._marked_columns(batches, engine)
        for first in columns:
            marked = marks.strictest([first, *islice(columns, len(titles) - 1)], titles)
            headers = marked.rows.headers if header_judge.has_a_say else ()
            for title, cells in headers:
                marked = marks.with_header_marks(marked, header_judge.refusals(title, cells))
            filled = {x: has_headers(x, cells) for x, cells in headers if type(cells) is not list}
            yield marked._replace(has_headers=filled)

    def _marked_columns(self, batches: Iterable[Rows], engine: Engine) -> Iterator[MarkedRows]:
        """The marks of each URL column of each batch."""
        # All passes over the rows go through one pool, and come back in the order that they went.
        passes = (x for each in self._batches(batches, engine) for x in _with_newer(each))
        judged = self._judged(passes, engine)

        def at_one_time(batch: _Batch, marked: MarkedRows) -> MarkedRows:
            if batch.found.newer is not None:
                marked = marks.with_newer_refusals(marked, next(judged)[1])
            if self.options.share_www and marked.has_twin_only is not None:
                marked = marks.with_twins_named(marked, marked.has_twin_only)
            return marked

        for first in judged:
            marked = at_one_time(*first)
            if self.options.also_now:
                marked = marks.then_or_now(marked, at_one_time(*next(judged)))
            yield marked

    def origins_to_fetch(self, batches: Iterable[Rows], engine: Engine) -> dict[str, bool]:
        """The origins worth fetching, and whether each is new, or else too old or failed."""
        lacking: dict[str, bool] = {}
        for batch in self._batches(batches, engine):
            found, groups = batch.found, _group_numbers(batch)
            _, heads, sizes = _grouped(groups)
            stale = map(_is_worth_asking, self._groups(batch, heads, sizes))
            is_stale = pa.array(stale, pa.bool_()).take(groups)
            is_new = pc.equal(found.gaps, LookupGap.NOT_STORED).fill_null(False)
            if self._visits is not None:
                is_stale = pc.or_kleene(is_stale, self._visits.may_pass.take(found.visits))
            if self.options.also_now and found.days_old is not None:
                is_stale = pc.or_kleene(is_stale, pc.greater(found.days_old, 0))
            is_wanted = pc.less(found.gaps, FIRST_ROW_FAULT).fill_null(True)
            if batch.moments is not None:
                # A capture that is made now says nothing of an earlier moment.
                is_ahead = pc.greater_equal(batch.moments, moment_of(self.today))
                is_wanted = pc.and_(is_wanted, is_ahead)
            for are_new, chosen in ((False, is_stale), (True, is_new)):
                positions = pc.unique(batch.split.positions.filter(pc.and_(chosen, is_wanted)))
                lacking |= dict.fromkeys(batch.split.origins.take(positions).to_pylist(), are_new)
        return lacking

    def any_responded(self, origins: list[str]) -> bool:
        """Whether the server of any of these stored origins sent a response for robots.txt."""
        asked = pa.array(origins)
        index = self._indexed(asked)
        return any(x and not x.failure for x in index.responses(index.in_force(asked).places))

    def _batches(self, batches: Iterable[Rows], engine: Engine) -> Iterator[_Batch]:
        """Each URL column at its rows' dates, followed with `also_now` by the same at present."""
        options, today = self.options, moment_of(self.today) // DAY
        is_asked = any(each.use in DECLARED_USES for each in self.questions)
        if self._visits is None and is_asked and self.store.count("signals"):
            from botstance.filtering.side_files import VisitIndex

            self._visits = VisitIndex(self.store, self.registry, engine, options.evidence)
        for rows in (each for each in batches if len(each.urls)):
            then = None if rows.dates is None else moments_of(rows.dates)
            if options.date is not None:
                then = pa.repeat(moment_of(options.date), len(rows.urls))
            times = [(then, options.max_age)]
            if options.also_now:
                if then is None:
                    raise InputError(
                        "to judge rows then and also now, give a date or a date column"
                    )
                times.append((None, DAYS_OF_NOW if options.max_age is None else options.max_age))
            for urls in (rows.urls, *rows.more_urls):
                split = split_urls(pc.utf8_trim_whitespace(as_text(urls).fill_null("")))
                index = self._indexed(split.origins)
                for moments, max_age in times:
                    lookup = CaptureLookup(index, self._visits, today, max_age, options.share_www)
                    yield _Batch(rows, split, moments, index, lookup.in_force(rows, split, moments))

    def _indexed(self, origins: pa.Array) -> CaptureIndex:
        """An index that has the origins. Indexing the whole store pays from the second batch."""
        if self._bodies is None:
            self._bodies = Bodies(self.store)
            return CaptureIndex(self.store, self._bodies, with_scheme(origins).drop_null())
        if self._index is None:
            self._index = CaptureIndex(self.store, self._bodies)
            pa.default_memory_pool().release_unused()
        return self._index

    def _judged(
        self, batches: Iterable[_Batch], engine: Engine
    ) -> Iterator[tuple[_Batch, MarkedRows]]:
        under_way: _UnderWay = deque()
        rest = (shard for batch in batches for shard in self._shards(batch, under_way))
        first = deque(islice(rest, _SHARDS_WORTH_WORKERS))
        small = len(first) < _SHARDS_WORTH_WORKERS
        every = chain((first.popleft() for _ in range(len(first))), rest)
        distinct: list[Mark] = []
        indices: list[pa.Array] = []
        common = self._cache, self._bodies if self._bodies and self._bodies.are_few else ()
        for more_marks, more_indices in engine.map(judge_shard, every, *common, small=small):
            indices.append(pc.add(more_indices, len(distinct)))
            distinct += more_marks
            if finished := under_way.popleft():
                batch, order = finished
                yield (
                    batch,
                    self._marked(batch, distinct, pc.scatter(pa.concat_arrays(indices), order)),
                )
                distinct, indices = [], []

    def _marked(self, batch: _Batch, distinct: list[Mark], indices: pa.Array) -> MarkedRows:
        rows, split, _, index, found = batch
        origins = pa.DictionaryArray.from_arrays(split.positions, split.origins, safe=False)
        marked = MarkedRows(
            rows, marks.marks_batch(distinct), indices, origins, found.ages, found.has_twin_only
        )
        if self._visits is not None and found.visits is not None:
            is_read = self._visits.is_home_read.take(found.visits)
            if found.is_visit_old is not None:
                is_read = pc.if_else(found.is_visit_old, None, is_read)
            is_root = pc.is_in(split.paths(pa.arange(0, len(indices))), pa.array(["", "/"]))
            marked = marked._replace(is_home_read=is_read, is_home=pc.and_(is_read, is_root))
        return marks.with_evidence(marked, found.places, index) if self.options.evidence else marked

    def _shards(self, batch: _Batch, under_way: _UnderWay) -> Iterator[PathShard]:
        """A batch's URLs, in groups that are judged alike."""
        assert self._bodies is not None
        order, heads, sizes = _grouped(_group_numbers(batch))
        needs_room = batch.moments is not None and len(heads) > _MANY_FILES
        most_bytes = _BODY_BYTES_A_SHARD // (3 if needs_room else 1)
        groups: list[UrlGroup] = []
        start = end = size = 0
        for group in self._groups(batch, heads, sizes):
            if not self._bodies.are_few and isinstance(group.response, CaptureEnding):
                group = group._replace(body=self._bodies[group.response.body])
            groups.append(group)
            end += group.size
            size += len(group.body) + len(group.opt_outs)
            if size >= most_bytes or end == len(order):
                under_way.append((batch, order) if end == len(order) else None)
                yield PathShard(groups, batch.split.paths(order[start:end]), needs_room)
                groups, start, size = [], end, 0

    def _groups(self, batch: _Batch, heads: pa.Array, sizes: pa.Array) -> Iterator[UrlGroup]:
        """The group that each of these rows stands for, without its body."""
        found = batch.found
        opt_outs = self._visits.opt_outs if self._visits else [b""]
        columns = (
            repeat(None) if each is None else each.take(heads).to_pylist()
            for each in (found.gaps, found.is_http_only, found.visits, found.is_visit_old)
        )
        responses = batch.captures.responses(found.places.take(heads))
        for response, size, gap, is_http_only, visit, is_old in zip(
            responses, sizes.to_pylist(), *columns, strict=False
        ):
            said = opt_outs[visit or 0] if gap is None or gap < FIRST_ROW_FAULT else b""
            judged_by = response if response and gap is None else LookupGap(gap)
            yield UrlGroup(judged_by, b"", bool(is_http_only), said, bool(is_old), size)


def _with_newer(batch: _Batch) -> Iterator[_Batch]:
    yield batch
    if batch.found.newer is not None:
        yield batch._replace(found=batch.found.newer)


def _group_numbers(batch: _Batch) -> pa.Array:
    """For each row a number that it shares with those judged alike, counted as they appear."""
    found = batch.found
    others = found.gaps, found.is_http_only, found.visits, found.is_visit_old
    telling = (each for each in others if each is not None and each.null_count < len(each))
    return distinct_rows(batch.captures.kinds.take(found.places), *telling).indices


def _grouped(groups: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """An order of the rows by group, and each group's first row and size."""
    order, sizes = pc.sort_indices(groups).view(pa.int64()), pc.value_counts(groups).field(1)
    return order, order.take(pc.subtract(pc.cumulative_sum(sizes), sizes)), sizes


def _is_worth_asking(group: UrlGroup) -> bool:
    response = group.response
    if isinstance(response, LookupGap) or group.are_old:
        return True
    is_lacking = group.is_http_only or should_ask_again(response.status, response.failure)
    return is_lacking and not response.is_challenge
