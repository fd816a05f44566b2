"""Batches of rows, which every reader gives and the writer takes."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Literal, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

Format = Literal["text", "csv", "tsv", "jsonl", "parquet"]
ADDED_COLUMNS = ("verdict", "reason")
ROWS_AT_ONCE = 125_000
SAMPLE_ROWS = 200

_Item = TypeVar("_Item")


class Rows(NamedTuple):
    """Some of the input's rows. Text stays bytes, so that what is not UTF-8 passes unchanged."""

    columns: list[pa.Array]
    urls: pa.Array
    # The positions of rows that could not be read as the others were.
    malformed: Sequence[int] = ()
    # The cells of the date column, as they were saved.
    dates: pa.Array | None = None
    # The cells of each further URL column.
    more_urls: Sequence[pa.Array] = ()
    # Each column of response headers, with its title.
    headers: Sequence[tuple[str, pa.Array]] = ()


class Wanted(NamedTuple):
    """The columns to read, by name or number. URLs and headers that are not named are sought."""

    urls: tuple[str, ...] = ()
    date: str | None = None
    headers: tuple[str, ...] = ()
    # The columns that the output gains.
    added: tuple[str, ...] = ADDED_COLUMNS

    @property
    def url(self) -> str | None:
        return self.urls[0] if self.urls else None


class Picked(NamedTuple):
    """The titles of the columns that are read."""

    urls: list[str]
    date: str | None
    headers: list[str]

    def fill(self, rows: Rows, cells: Callable[[str], pa.Array]) -> Rows:
        """The rows, with the cells of each column but the first of URLs."""
        return rows._replace(
            dates=None if self.date is None else cells(self.date),
            more_urls=[cells(name) for name in self.urls[1:]],
            headers=[(name, cells(name)) for name in self.headers],
        )


class Dataset(NamedTuple):
    """An open input: its batches of rows, and what it takes to write them in the same way."""

    format: Format
    schema: pa.Schema
    rows: Iterator[Rows]
    url_titles: Sequence[str] = ("url",)
    separator: str = ","
    has_header: bool = True
    codec: str = "snappy"
    # Whether its times are all in the old form that Spark writes.
    has_int96: bool = False


def spooled(items: Iterable[_Item], stack: ExitStack) -> Callable[[], Iterator[_Item]]:
    """A function that gives the items again on each call, from a file that `stack` closes."""
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def again() -> Iterator[_Item]:
        spool.seek(0)
        while spool.peek(1):
            yield pickle.load(spool)

    for item in items:
        pickle.dump(item, spool)
    return again


def names_beside_ours(names: Sequence[str], ours: Sequence[str]) -> list[str]:
    """The names, with the input's own `verdict` as `input_verdict`, or the next such free name."""
    taken = set(names)
    renamed = []
    for name in names:
        if name in ours:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        renamed.append(name)
    return renamed


def text_of(data: bytes) -> str:
    """The bytes as text. What is not UTF-8 was most likely saved on Windows."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def as_text(cells: pa.Array) -> pa.Array:
    # Only a cast from bytes checks the encoding.
    data = cells.cast(pa.binary())
    try:
        return data.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([each if each is None else text_of(each) for each in data.to_pylist()])


def split_lines(block: bytes) -> pa.Array:
    """The lines of a block that ends with a line feed."""
    buffers = [None, pa.array([0, len(block)], pa.int32()).buffers()[1], pa.py_buffer(block)]
    return pc.split_pattern(pa.Array.from_buffers(pa.binary(), 1, buffers), "\n").values[:-1]


def contents(cells: pa.Array) -> pa.Buffer:
    """The bytes of all cells, end to end."""
    _, offsets, data = cells.buffers()
    if not len(cells) or data is None:
        return pa.py_buffer(b"")
    bounds = memoryview(offsets).cast("b")[: 4 * (cells.offset + len(cells) + 1)].cast("i")
    return data[bounds[cells.offset] : bounds[-1]]
