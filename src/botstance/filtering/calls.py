"""The URLs and dates of a call to `UrlFilter`, as batches of rows."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import pyarrow as pa

from botstance.inputs.datasets.dates import as_dates
from botstance.inputs.datasets.rows import ROWS_AT_ONCE, Rows, text_of
from botstance.robots.octets import to_octets


def rows_in(urls: Any, dates: Any, date_column: str | None) -> tuple[Iterator[Rows], bool]:
    """The batches, and whether the URLs are an Arrow array."""
    names = _column_names(urls)
    if dates is None and date_column is not None:
        dates = _column(urls, names or (), date_column, "dates")
    if names is not None:
        urls = _column(urls, names, "url", "URLs")
    if isinstance(urls, str | bytes):
        raise TypeError("give a list of URLs, not one: [url]")
    is_arrow = isinstance(urls, pa.Array | pa.ChunkedArray)
    batches = (Rows([], each) for each in (_slices(urls) if is_arrow else _arrays(urls)))
    if dates is None:
        return batches, is_arrow
    if isinstance(dates, str | bytes) or not isinstance(dates, Iterable):
        raise TypeError("give a date for each URL; UrlFilter(date=...) takes one for all")
    return _dated(batches, as_dates(dates)), is_arrow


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


def _dated(batches: Iterable[Rows], dates: pa.Array) -> Iterator[Rows]:
    end = 0
    for rows in batches:
        start, end = end, end + len(rows.urls)
        if end <= len(dates):
            yield rows._replace(dates=dates[start:end])
    if end != len(dates):
        raise ValueError(f"give a date for each URL, not {len(dates):,} for {end:,}")


def _slices(urls: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    for start in range(0, len(urls), ROWS_AT_ONCE):
        piece = urls[start : start + ROWS_AT_ONCE]
        piece = piece.combine_chunks() if isinstance(piece, pa.ChunkedArray) else piece
        try:
            yield piece.cast(pa.binary())
        except pa.ArrowNotImplementedError:
            raise TypeError(f"give an array of strings, not of {urls.type}") from None


def _arrays(urls: Iterable[object]) -> Iterator[pa.Array]:
    rest = iter(urls)
    while batch := list(islice(rest, ROWS_AT_ONCE)):
        try:
            yield pa.array(batch, pa.string())
        except (pa.ArrowException, UnicodeError):
            if all(isinstance(each, Mapping | list | tuple) for each in batch):
                raise TypeError("give URLs, not whole rows; pass their column of URLs") from None
            yield pa.array(map(_as_url, batch), pa.string())


def _as_url(value: object) -> str | None:
    """The value as text; None for a missing one, which in a data frame is NaN."""
    if isinstance(value, str):
        value = to_octets(value)
    return text_of(value) if isinstance(value, bytes) else None
