"""`UrlFilter`, the library's `filter`: lists, arrays or tables of URLs in, and verdicts out."""

import datetime
import os
import typing
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    NamedTuple,
    Protocol,
    TypedDict,
    Unpack,
    overload,
)

import pyarrow as pa

from botstance.filtering.row_judge import FilterOptions, Names, RowJudge
from botstance.inputs.datasets.dates import as_dates
from botstance.inputs.datasets.rows import (
    ROWS_AT_ONCE,
    Rows,
    header_columns,
    nested_columns,
    url_cells,
)
from botstance.registry import Registry, load_registry

if TYPE_CHECKING:
    from typing_extensions import TypeVar
else:
    # Python's own takes a default only from 3.13.
    def TypeVar(name, default):
        return typing.TypeVar(name)


Date = str | float | datetime.date
_Column = TypeVar("_Column", default=list[str])
_Evidence = TypeVar("_Evidence", default=list[str | None])


class Verdicts(NamedTuple, Generic[_Column]):
    """A verdict and a reason for each URL: lists for a list, Arrow arrays for an Arrow array."""

    verdict: _Column
    reason: _Column


class EvidencedVerdicts(NamedTuple, Generic[_Column, _Evidence]):
    """Verdicts, with each one's code and the ISO time and SHA-256 of the file that decided."""

    verdict: _Column
    reason: _Column
    code: _Column
    captured_at: _Evidence
    digest: _Evidence


# What a filter returns for lists and for Arrow, which depends on `evidence`.
_Lists = TypeVar("_Lists", default=Verdicts[list[str]])
_Arrays = TypeVar("_Arrays", default=Verdicts[pa.Array])
_EvidencedLists = EvidencedVerdicts[list[str], list[str | None]]
_EvidencedArrays = EvidencedVerdicts[pa.Array, pa.Array]


class _Arrow(Protocol):
    """An Arrow array or table. To a checker with no stubs, pyarrow's own types match anything."""

    def to_pylist(self) -> object: ...


class _Keywords(TypedDict, total=False):
    use: Names
    agent: Names
    registry: Registry | None
    date: Date | None
    date_column: str | None
    also_now: bool
    max_age: int | None
    share_www: bool


class UrlFilter(Generic[_Lists, _Arrays]):
    """A callable that marks each URL of a batch `keep`, `drop` or `unknown`, with a reason.

    `census` is a store's folder. The filter sees it as it was when made, also once pickled.
    A URL is judged by the latest capture, or by the one in force at `date`, or at its own date in
    a table's `date_column` or in the call's `dates`. With `also_now` the latest may refuse too.
    A capture older than `max_age` days makes it unknown. With `share_www`, a host that has no
    capture is judged by that of the same host with or without `www`.
    """

    @overload
    def __init__(
        self: "UrlFilter[Verdicts[list[str]], Verdicts[pa.Array]]",
        census: str | os.PathLike[str],
        *,
        evidence: Literal[False] = False,
        **keywords: Unpack[_Keywords],
    ) -> None: ...
    @overload
    def __init__(
        self: "UrlFilter[_EvidencedLists, _EvidencedArrays]",
        census: str | os.PathLike[str],
        *,
        evidence: Literal[True],
        **keywords: Unpack[_Keywords],
    ) -> None: ...
    @overload
    def __init__(
        self: "UrlFilter[Verdicts | _EvidencedLists, Verdicts[pa.Array] | _EvidencedArrays]",
        census: str | os.PathLike[str],
        *,
        evidence: bool,
        **keywords: Unpack[_Keywords],
    ) -> None: ...
    def __init__(
        self,
        census: str | os.PathLike[str],
        *,
        use: Names = None,
        agent: Names = None,
        registry: Registry | None = None,
        date: Date | None = None,
        date_column: str | None = None,
        also_now: bool = False,
        max_age: int | None = None,
        evidence: bool = False,
        share_www: bool = False,
    ) -> None:
        options = FilterOptions.given(
            use,
            agent,
            date,
            date_column=date_column,
            also_now=also_now,
            max_age=max_age,
            evidence=evidence,
            share_www=share_www,
        )
        self._judge = RowJudge(census, options, registry or load_registry())

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of what a call returns."""
        return self._judge.options.added

    @overload
    def __call__(
        self, urls: _Arrow | Mapping[str, _Arrow], dates: Iterable[object] | None = None
    ) -> _Arrays: ...
    @overload
    def __call__(self, urls: Iterable[object], dates: Iterable[object] | None = None) -> _Lists: ...
    def __call__(self, urls: Any, dates: Any = None) -> object:
        """The verdicts on an iterable or Arrow array of URLs, or on a table's `url` column.

        A table's columns of response headers count too. `dates` has a date for each URL.
        """
        options, table = self._judge.options, urls
        if dates is not None and options.date is not None:
            raise TypeError("this filter has one date for all URLs, so it takes no dates")
        names = _column_names(table)
        if dates is None and options.date_column is not None:
            dates = _column(table, names or (), options.date_column, "dates")
        if names is not None:
            urls = _column(table, names, "url", "URLs")
        batches = _batches(urls, dates, {} if names is None else _headers(table, names))
        columns = self._judge.added_columns(batches).columns
        cells = (each.combine_chunks() if _is_arrow(urls) else each.to_pylist() for each in columns)
        return EvidencedVerdicts(*cells) if options.evidence else Verdicts(*cells)


def _column_names(table: Any) -> Iterable[Any] | None:
    """Those of a table, data frame or dict; None for anything else."""
    if isinstance(table, Mapping):
        # Its keys are column names, unless they are the URLs.
        return None if any("://" in str(key) for key in table) else table.keys()
    return getattr(table, "column_names", getattr(table, "columns", None))


def _column(table: Any, names: Iterable[Any], wanted: str, what: str) -> Any:
    found = [name for name in names if str(name).strip().lower() == wanted.lower()]
    if len(found) != 1:
        lack = f"this {type(table).__name__} has no single column named {wanted!r}"
        raise TypeError(f"{lack}; pass its column of {what}")
    return table[found[0]]


def _headers(table: Any, names: Iterable[Any]) -> dict[str, pa.Array | list[object]]:
    """The table's columns of response headers, by their titles."""
    if isinstance(table, pa.Table | pa.RecordBatch):
        names = table = nested_columns(table)
    titles = header_columns(name for name in names if isinstance(name, str))
    return {x: table[x] if _is_arrow(table[x]) else list(table[x]) for x in titles}


def _batches(urls: Any, dates: Any, headers: dict[str, Any]) -> Iterator[Rows]:
    if isinstance(urls, str | bytes):
        raise TypeError("give a list of URLs, not one: [url]")
    if dates is not None:
        if isinstance(dates, str | bytes) or not isinstance(dates, Iterable):
            raise TypeError("give a date for each URL; UrlFilter(date=...) takes one for all")
        dates = as_dates(dates)
    end = 0
    for cells in _arrow_batches(urls) if _is_arrow(urls) else _list_batches(urls):
        start, end = end, end + len(cells)
        if dates is None or end <= len(dates):
            own = [(title, _part(each, start)) for title, each in headers.items()]
            yield Rows([], cells, dates=None if dates is None else dates[start:end], headers=own)
    if dates is not None and end != len(dates):
        raise ValueError(f"give a date for each URL, not {len(dates):,} for {end:,}")


def _is_arrow(column: object) -> bool:
    return isinstance(column, pa.Array | pa.ChunkedArray)


def _part(column: Any, start: int) -> Any:
    """The batch of a list or an Arrow array that begins at `start`."""
    cells = column[start : start + ROWS_AT_ONCE]
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _arrow_batches(urls: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    try:
        for start in range(0, len(urls), ROWS_AT_ONCE):
            yield _part(urls, start).cast(pa.binary())
    except pa.ArrowNotImplementedError:
        raise TypeError(f"give an array of strings, not of {urls.type}") from None


def _list_batches(urls: Iterable[object]) -> Iterator[pa.Array]:
    rest = iter(urls)
    while batch := list(islice(rest, ROWS_AT_ONCE)):
        if all(isinstance(each, Mapping | list | tuple) for each in batch):
            raise TypeError("give URLs, not whole rows; pass their column of URLs")
        yield url_cells(batch)
