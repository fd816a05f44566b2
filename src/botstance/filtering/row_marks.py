"""One mark for a row that has several URLs, or its own response headers."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from botstance.filtering.codes import Mark
from botstance.filtering.in_force import either
from botstance.filtering.marks import Marked, distinct_pairs, marks_batch, strictness, with_columns
from botstance.filtering.row_headers import HeaderJudge
from botstance.filtering.url_filter import UrlFilter
from botstance.inputs.datasets.rows import Rows
from botstance.parallel.engines import IN_PROCESS, Engine


def mark_rows(
    url_filter: UrlFilter,
    batches: Iterable[Rows],
    titles: Sequence[str],
    engine: Engine = IN_PROCESS,
) -> Iterator[tuple[Marked, dict[str, pa.Array]]]:
    """Each batch's marks, and by column which rows have headers. `titles` name the URL columns."""
    judge = HeaderJudge(url_filter.questions)
    for marked in _by_row(url_filter.mark(by_column(batches), engine), titles):
        yield _with_headers(marked, judge)


def by_column(batches: Iterable[Rows]) -> Iterator[Rows]:
    """Each batch, once for each of its URL columns."""
    for rows in batches:
        yield from (rows._replace(urls=urls) for urls in (rows.urls, *rows.more_urls))


def _by_row(judged: Iterator[Marked], titles: Sequence[str]) -> Iterator[Marked]:
    """The judged batches of `by_column`, with each row's strictest verdict and who gave it."""
    for first in judged:
        if len(titles) == 1:
            yield first
        else:
            columns = [first, *islice(judged, len(titles) - 1)]
            yield reduce(_stricter, map(_titled, columns, titles))


def _with_headers(marked: Marked, judge: HeaderJudge) -> tuple[Marked, dict[str, pa.Array]]:
    """The batch with what its rows' headers refuse, and by column which rows have headers."""
    has_headers = {}
    for title, cells in marked.rows.headers if judge.has_a_say else ():
        refusals, has_headers[title] = judge.refusals(title, cells)
        if refusals:
            marked = _overruled(marked, refusals)
    return marked, has_headers


def _titled(marked: Marked, title: str) -> Marked:
    marks, title = marked.marks, title.strip()
    told = {x: pc.binary_join_element_wise(title, marks[x], ": ") for x in ("reason", "cause")}
    # No one column is the cause of a row that all keep.
    told["cause"] = pc.if_else(pc.equal(marks["verdict"], "keep"), marks["cause"], told["cause"])
    return marked._replace(marks=with_columns(marks, told))


def _stricter(one: Marked, other: Marked) -> Marked:
    """Where both give the verdict, the reason names both, and the evidence is the first's."""
    firsts, seconds, pairs = distinct_pairs(one.codes, other.codes)
    left, right = one.marks.take(firsts), other.marks.take(seconds)
    lead = pc.subtract(strictness(left), strictness(right))
    chosen = {x: pc.if_else(pc.less(lead, 0), right[x], left[x]) for x in left.schema.names}
    both = pc.binary_join_element_wise(left["reason"], right["reason"], "; ")
    chosen["reason"] = pc.if_else(pc.equal(lead, 0), both, chosen["reason"])
    is_others = pc.less(lead, 0).take(pairs)
    origins = (each.origins.dictionary_decode() for each in (other, one))
    return one._replace(
        marks=with_columns(left, chosen),
        codes=pairs,
        origins=pc.if_else(is_others, *origins).dictionary_encode(null_encoding="encode"),
        ages=one.ages + other.ages,
        has_twin_only=either(is_others, other.has_twin_only, one.has_twin_only),
        is_home_read=_both(one.is_home_read, other.is_home_read),
        is_home=_both(one.is_home, other.is_home),
    )


def _both(one: pa.Array | None, other: pa.Array | None) -> pa.Array | None:
    return None if one is None or other is None else pc.and_(one, other)


def _overruled(marked: Marked, refusals: dict[int, Mark]) -> Marked:
    """The batch, with these rows' marks where they are stricter. The row is their evidence."""
    distinct: dict[Mark, int] = {}
    numbers = [distinct.setdefault(mark, len(distinct)) for mark in refusals.values()]
    rows, theirs = pa.array(list(refusals), pa.int64()), marks_batch(list(distinct)).take(numbers)
    codes = marked.codes.cast(pa.int64())
    is_stricter = pc.greater(strictness(theirs), strictness(marked.marks).take(codes.take(rows)))
    added = theirs.filter(is_stricter)
    is_overruled = pc.is_in(pa.arange(0, len(codes)), rows.filter(is_stricter))
    more = pa.arange(len(marked.marks), len(marked.marks) + len(added))
    return marked._replace(
        marks=pa.concat_batches([marked.marks, added]),
        codes=pc.replace_with_mask(codes, is_overruled, more),
    )
