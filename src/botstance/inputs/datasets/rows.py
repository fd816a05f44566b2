"""Batches of rows, which every reader gives and the writer takes, and the columns to read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from botstance._util.patterns import regex
from botstance.inputs.columns import URLS, pick_column
from botstance.robots.octets import to_octets

Format = Literal["text", "csv", "tsv", "jsonl", "parquet"]
ADDED_COLUMNS = ("verdict", "reason")
ROWS_AT_ONCE = 125_000
SAMPLE_ROWS = 200
# The response headers that can refuse a use.
HEADER_NAMES = "x[-_]robots[-_]tag|tdm[-_]reservation|content[-_]signal|content[-_]usage"
_TITLE = regex(rf"(?i)(headers|(http|response)[ _-]?header|(^|\.)\s*({HEADER_NAMES}))\s*$")
_OF_REQUEST = regex(r"(?i)request|(^|[._])req[._]")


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
    headers: Sequence[tuple[str, pa.Array | list[object]]] = ()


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


def header_columns(names: Iterable[str]) -> list[str]:
    """The columns whose titles say that they hold a response's headers, or one such header."""
    titled = [name for name in names if _TITLE.search(name) and not _OF_REQUEST.search(name)]
    return [name for name in titled if not any(name.startswith(f"{each}.") for each in titled)]


def pick_columns(url: str, titles: Iterable[str], wanted: Wanted, label: str) -> Picked:
    """The columns to read beside `url`, the first column of URLs."""
    samples = dict.fromkeys(titles, ())

    def title(name: str) -> str:
        return pick_column(samples, URLS, label, name)

    return Picked(
        list(dict.fromkeys([url, *map(title, wanted.urls[1:])])),
        None if wanted.date is None else title(wanted.date),
        list(map(title, wanted.headers)) or header_columns(samples),
    )


def nested_columns(batch: pa.RecordBatch | pa.Table) -> dict[str, pa.Array]:
    """The columns, each struct followed by its fields as `metadata.url`."""
    found = {}
    pending = [*zip(batch.schema.names, batch.columns, strict=True)][::-1]
    while pending:
        name, cells = pending.pop()
        found[name] = cells
        if pa.types.is_struct(cells.type):
            titles = (f"{name}.{each.name}" for each in cells.type)
            pending += [*zip(titles, cells.flatten(), strict=True)][::-1]
    return found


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


def url_cells(values: Sequence[object]) -> pa.Array:
    """The values that are text, and null for the others, such as a data frame's NaN."""
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError):
        octets = (to_octets(each) if isinstance(each, str) else each for each in values)
        return pa.array((text_of(x) if isinstance(x, bytes) else None for x in octets), pa.string())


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
