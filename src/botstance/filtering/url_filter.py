"""`UrlFilter`: looks the origins of URLs up in a store, and has an engine judge their paths."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from botstance.census.bodies import Bodies
from botstance.census.store import Store
from botstance.census.timeline import CaptureIndex, Response, distinct_rows, with_scheme
from botstance.errors import InputError
from botstance.filtering.calls import rows_in
from botstance.filtering.codes import Gap, Mark
from botstance.filtering.in_force import Dating, InForce, Lookup
from botstance.filtering.judge import Group, RefusalCache, Shard, judge_shard
from botstance.filtering.marks import (
    EVIDENCE_COLUMNS,
    Marked,
    borrowed,
    marks_batch,
    then_or_now,
    with_evidence,
    yielding,
)
from botstance.inputs.datasets.dates import moment_of, moments_of
from botstance.inputs.datasets.origins import SplitUrls, split_urls
from botstance.inputs.datasets.rows import ADDED_COLUMNS, Rows, as_text
from botstance.parallel.engines import IN_PROCESS, Engine
from botstance.registry import Registry, load_registry
from botstance.signals.preferences import DECLARED_USES
from botstance.stance.outcome import should_ask_again
from botstance.stance.questions import Question, questions_about

if TYPE_CHECKING:
    from botstance.filtering.visits import Visits

_BODY_BYTES_A_SHARD = 8 << 20
_SHARDS_WORTH_WORKERS = 4
# Past this in a dated batch, workers keep more files parsed, and get smaller shards to pay for it.
_MANY_FILES = 1_000


class _Batch(NamedTuple):
    """Rows at one moment each, or at present, and what was in force then."""

    rows: Rows
    split: SplitUrls
    moments: pa.Array | None
    captures: CaptureIndex
    found: InForce


# For each shard under way, if it is its batch's last: the batch, and its rows' order.
_UnderWay = deque[tuple[_Batch, pa.Array] | None]
_State = tuple[Store, RefusalCache, Dating, bool, bool]


class Verdicts(NamedTuple):
    """A verdict and a reason for each URL: lists for a list, Arrow arrays for an Arrow array."""

    verdict: Any
    reason: Any


class EvidencedVerdicts(NamedTuple):
    """Verdicts, with each one's code and the ISO time and SHA-256 of the file that decided."""

    verdict: Any
    reason: Any
    code: Any
    captured_at: Any
    digest: Any


class UrlFilter:
    """A callable that marks each URL of a batch `keep`, `drop` or `unknown`, with a reason.

    `census` is a store's folder. The filter sees it as it was when made, also once pickled.
    A URL is judged by the latest capture, or by the one in force at `date`, or at its own date in
    a table's `date_column` or in the call's `dates`. With `also_now` the latest may refuse too.
    A capture older than `max_age` days makes it unknown. With `share_www`, a host that has no
    capture is judged by that of the same host with or without `www`.
    """

    _bodies: Bodies | None
    _index: CaptureIndex | None
    _visits: "Visits | None"

    def __init__(
        self,
        census: str | os.PathLike[str],
        *,
        use: str | Iterable[str] | None = None,
        agent: str | Iterable[str] | None = None,
        registry: Registry | None = None,
        date: object = None,
        date_column: str | None = None,
        also_now: bool = False,
        max_age: int | None = None,
        evidence: bool = False,
        share_www: bool = False,
    ) -> None:
        if date is not None:
            moment_of(date)
            if date_column is not None:
                raise InputError("give either a date or a date column")
        if max_age is not None and (not isinstance(max_age, int) or max_age < 0):
            raise InputError(f"max_age is a number of days from 0 up, not {max_age!r}")
        day = None if date is None else str(date)
        dating = Dating(day, date_column, also_now, max_age, datetime.now(UTC).date())
        registry = registry or load_registry()
        questions = questions_about(use, agent, registry)
        store = Store(census)
        store.folder = store.folder.absolute()
        self.__setstate__((store, RefusalCache(questions, registry), dating, evidence, share_www))

    @property
    def questions(self) -> tuple[Question, ...]:
        """The uses or crawlers that each URL is judged for."""
        return self._cache.questions

    @property
    def store(self) -> Store:
        """The store, as the filter sees it."""
        return self._store

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of what a call returns."""
        return (*ADDED_COLUMNS, *EVIDENCE_COLUMNS) if self.evidence else ADDED_COLUMNS

    def __call__(self, urls: Any, dates: Any = None) -> Any:
        """The verdicts on an iterable or Arrow array of URLs, or on a table's `url` column."""
        if dates is not None and self.dating.date is not None:
            raise TypeError("this filter has one date for all URLs, so it takes no dates")
        batches, is_arrow = rows_in(urls, dates, self.dating.column)
        with self._lock:
            marks = [m.marks.select(self.columns).take(m.codes) for m in self.mark(batches)]
        schema = pa.schema(dict.fromkeys(self.columns, pa.string()))
        columns = pa.Table.from_batches(marks, schema).columns
        kind = EvidencedVerdicts if self.evidence else Verdicts
        return kind(*(one.combine_chunks() if is_arrow else one.to_pylist() for one in columns))

    def mark(self, batches: Iterable[Rows], engine: Engine = IN_PROCESS) -> Iterator[Marked]:
        """Each batch with its verdicts, in order."""
        passes = (x for each in self._batches(batches, engine) for x in _with_newer(each))
        judged = self._judged(passes, engine)

        def at_one_time(batch: _Batch, marked: Marked) -> Marked:
            if batch.found.newer is not None:
                marked = yielding(marked, next(judged)[1])
            if self.share_www and marked.has_twin_only is not None:
                marked = borrowed(marked, marked.has_twin_only)
            return marked

        for first in judged:
            marked = at_one_time(*first)
            yield (
                then_or_now(marked, at_one_time(*next(judged))) if self.dating.also_now else marked
            )

    def lacking(self, batches: Iterable[Rows], engine: Engine = IN_PROCESS) -> dict[str, bool]:
        """The origins worth fetching, and whether each is new, or else too old or failed."""
        lacking: dict[str, bool] = {}
        for batch in self._batches(batches, engine):
            found, (order, heads, sizes) = batch.found, _grouped(batch)
            stale = [_is_worth_asking(each) for each in self._groups(batch, heads, sizes)]
            is_stale = pc.scatter(_repeated(stale, sizes), order)
            is_new = pc.equal(found.gaps, Gap.NOT_STORED).fill_null(False)
            if self._visits is not None:
                is_stale = pc.or_kleene(is_stale, self._visits.may_pass.take(found.visits))
            if self.dating.also_now and found.days_old is not None:
                is_stale = pc.or_kleene(is_stale, pc.greater(found.days_old, 0))
            is_wanted = pc.less_equal(found.gaps, Gap.TOO_OLD).fill_null(True)
            if batch.moments is not None:
                # A capture that is made now says nothing of an earlier moment.
                is_ahead = pc.greater_equal(batch.moments, moment_of(self.dating.today))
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

    def reopen(self) -> None:
        """See what has been added to the store."""
        self.__setstate__((Store(self._store.folder), *self.__getstate__()[1:]))

    def _batches(self, batches: Iterable[Rows], engine: Engine) -> Iterator[_Batch]:
        """Each batch at its rows' dates, followed with `also_now` by the same at present."""
        dating = self.dating
        is_asked = any(each.use in DECLARED_USES for each in self.questions)
        if self._visits is None and is_asked and self._store.count("signals"):
            from botstance.filtering.visits import Visits

            self._visits = Visits(self._store, self._cache.registry, engine, self.evidence)
        for rows in batches:
            if not len(rows.urls):
                continue
            then = None if rows.dates is None else moments_of(rows.dates)
            if dating.date is not None:
                then = pa.repeat(moment_of(dating.date), len(rows.urls))
            if then is None and dating.also_now:
                raise InputError("to judge rows then and also now, give a date or a date column")
            split = split_urls(pc.utf8_trim_whitespace(as_text(rows.urls).fill_null("")))
            index = self._indexed(split.origins)
            lookup = Lookup(index, self._visits, dating, self.share_www)
            for moments in (then, None) if dating.also_now else (then,):
                yield _Batch(rows, split, moments, index, lookup.in_force(rows, split, moments))

    def _indexed(self, origins: pa.Array) -> CaptureIndex:
        """An index that has the origins. Indexing the whole store pays from the second batch."""
        if self._bodies is None:
            self._bodies = Bodies(self._store)
            return CaptureIndex(self._store, self._bodies, with_scheme(origins).drop_null())
        if self._index is None:
            self._index = CaptureIndex(self._store, self._bodies)
            pa.default_memory_pool().release_unused()
        return self._index

    def _judged(self, batches: Iterable[_Batch], engine: Engine) -> Iterator[tuple[_Batch, Marked]]:
        under_way: _UnderWay = deque()
        rest = (shard for batch in batches for shard in self._shards(batch, under_way))
        first = deque(islice(rest, _SHARDS_WORTH_WORKERS))
        small = len(first) < _SHARDS_WORTH_WORKERS
        every = chain((first.popleft() for _ in range(len(first))), rest)
        marks: list[Mark] = []
        codes: list[pa.Array] = []
        common = self._cache, self._bodies if self._bodies and self._bodies.are_few else ()
        for more_marks, more_codes in engine.map(judge_shard, every, *common, small=small):
            codes.append(pc.add(more_codes, len(marks)))
            marks += more_marks
            if finished := under_way.popleft():
                batch, order = finished
                yield batch, self._marked(batch, marks, pc.scatter(pa.concat_arrays(codes), order))
                marks, codes = [], []

    def _marked(self, batch: _Batch, marks: list[Mark], codes: pa.Array) -> Marked:
        rows, split, _, index, found = batch
        origins = pa.DictionaryArray.from_arrays(split.positions, split.origins, safe=False)
        marked = Marked(rows, marks_batch(marks), codes, origins, found.ages, found.has_twin_only)
        if self._visits is not None and found.visits is not None:
            is_read = self._visits.is_home_read.take(found.visits)
            if found.is_visit_old is not None:
                is_read = pc.if_else(found.is_visit_old, None, is_read)
            is_root = pc.is_in(split.paths(pa.arange(0, len(codes))), pa.array(["", "/"]))
            marked = marked._replace(is_home_read=is_read, is_home=pc.and_(is_read, is_root))
        return with_evidence(marked, found.places, index) if self.evidence else marked

    def _shards(self, batch: _Batch, under_way: _UnderWay) -> Iterator[Shard]:
        """A batch's URLs, in groups that are judged alike."""
        assert self._bodies is not None
        order, heads, sizes = _grouped(batch)
        needs_room = batch.moments is not None and len(heads) > _MANY_FILES
        most_bytes = _BODY_BYTES_A_SHARD // (3 if needs_room else 1)
        groups: list[Group] = []
        start = end = size = 0
        for group in self._groups(batch, heads, sizes):
            if not self._bodies.are_few and isinstance(group.response, Response):
                group = group._replace(body=self._bodies[group.response.body])
            groups.append(group)
            end += group.size
            size += len(group.body) + len(group.opt_outs)
            if size >= most_bytes or end == len(order):
                under_way.append((batch, order) if end == len(order) else None)
                yield Shard(groups, batch.split.paths(order[start:end]), needs_room)
                groups, start, size = [], end, 0

    def _groups(self, batch: _Batch, heads: pa.Array, sizes: pa.Array) -> Iterator[Group]:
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
            said = opt_outs[visit or 0] if gap is None or gap <= Gap.TOO_OLD else b""
            judged_by = response if response and gap is None else Gap(gap)
            yield Group(judged_by, b"", bool(is_http_only), said, bool(is_old), size)

    def __getstate__(self) -> _State:
        return self._store, self._cache, self.dating, self.evidence, self.share_www

    def __setstate__(self, state: _State) -> None:
        self._store, self._cache, self.dating, self.evidence, self.share_www = state
        self._lock = threading.Lock()
        self._bodies = self._index = self._visits = None


def _with_newer(batch: _Batch) -> Iterator[_Batch]:
    yield batch
    if batch.found.newer is not None:
        yield batch._replace(found=batch.found.newer)


def _grouped(batch: _Batch) -> tuple[pa.Array, pa.Array, pa.Array]:
    """An order of the rows in which those judged alike stand together; each group's first, size."""
    found = batch.found
    others = found.gaps, found.is_http_only, found.visits, found.is_visit_old
    telling = (each for each in others if each is not None and each.null_count < len(each))
    groups = distinct_rows(batch.captures.kinds.take(found.places), *telling).indices
    order = pc.sort_indices(groups).view(pa.int64())
    # Groups are numbered as they first appear, and are counted in that order.
    sizes = pc.value_counts(groups).field(1)
    return order, order.take(pc.subtract(pc.cumulative_sum(sizes), sizes)), sizes


def _repeated(values: list[bool], times: pa.Array) -> pa.Array:
    runs = pa.RunEndEncodedArray.from_arrays(pc.cumulative_sum(times), pa.array(values))
    return pc.run_end_decode(runs)


def _is_worth_asking(group: Group) -> bool:
    response = group.response
    if isinstance(response, Gap) or group.are_old:
        return True
    is_lacking = group.is_http_only or should_ask_again(response.status, response.failure)
    return is_lacking and not response.is_challenge
