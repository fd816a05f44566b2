"""Writes the input's rows with their verdicts, in each format, to a file, pipe or terminal."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import IO, cast

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from botstance._util.files import atomic_file
from botstance._util.wording import printable
from botstance.errors import InputError
from botstance.inputs.datasets.rows import (
    Dataset,
    Format,
    as_text,
    contents,
    names_beside_ours,
    split_lines,
)
from botstance.inputs.files import ZSTD

_UNWRITTEN = (".xls", ".xlsx", ".zip")
_SIGNS = (b"=", b"+", b"-", b"@")
_NUMBER = r"^\s*[+-][\d.,]+([eE][+-]?\d+)?%?\s*$"
_ANY_FORMULA = r"^\s*[=+@-]"
# After another sign than `=`, only a function call or a DDE link can do anything.
_LIVE_FORMULA = r"(?s)^\s*(=|[+@-].*([A-Za-z][\w.]*\s*\(|\|.*!))"

# Columns, and the bytes that stand between them in every row.
_Parts = list[pa.Array | bytes]


@contextmanager
def open_output(target: str) -> Iterator[IO[bytes]]:
    """Standard output for `-`, or else a file that appears only once it is whole."""
    if target.lower().endswith(_UNWRITTEN):
        raise InputError(f"cannot write {target!r}: use .txt, .csv, .tsv, .jsonl, .parquet or .gz")
    with ExitStack() as stack:
        stream = sys.stdout.buffer if target == "-" else stack.enter_context(atomic_file(target))
        stack.callback(stream.flush)
        yield stream


def compressing(stream: IO[bytes], name: str) -> IO[bytes] | None:
    """A stream that compresses as the name says, and records no time or name."""
    # Higher levels take several times as long as all the rest.
    match name.lower().rpartition(".")[2] if "." in name else "":
        case "gz":
            packed = import_module("gzip").GzipFile("", "wb", 1, stream, mtime=0)
        case "zst" | "zstd":
            zstd = import_module(ZSTD)
            packed = zstd.open(stream, "wb", options={zstd.CompressionParameter.checksum_flag: 1})
        case "bz2":
            packed = import_module("bz2").open(stream, "wb")
        case "xz":
            packed = import_module("lzma").open(stream, "wb", preset=1)
        case _:
            return None
    return cast(IO[bytes], packed)


class TerminalStream:
    """A stream of whole lines that escapes control characters, but for tabs and line feeds."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, data: bytes) -> None:
        text = bytes(data).decode(errors="backslashreplace")
        self._stream.write(re.sub(r"[^\t\n]+", lambda run: printable(run[0]), text).encode())


class RowWriter:
    """Rows on their way to a stream, in the format `named`, or else in the dataset's own."""

    def __init__(
        self, stream: IO[bytes], dataset: Dataset, named: Format | None, added: tuple[str, ...]
    ) -> None:
        self._added = added
        self.formulas = 0
        self._stream = stream
        self._dataset = dataset
        self._names = names_beside_ours(dataset.schema.names, added)
        titles = enumerate(dataset.schema.names)
        self._url_columns = {at for at, name in titles if name in dataset.url_titles}
        # Only a plain list becomes plain text. Under such a name, a table keeps a text format.
        self._format = dataset.format if named in (None, "text") else named
        if named == "text" and self._format == "parquet":
            self._format = "tsv"
        self._separator = dataset.separator if self._format == "csv" else "\t"
        # A cell that came from such a file goes back as it was.
        self._escapes = self._format in ("csv", "tsv") and dataset.format not in ("csv", "tsv")
        if self._format == "parquet":
            self._parquet = pq.ParquetWriter(
                stream,
                self._parquet_schema(),
                compression=dataset.codec,
                use_deprecated_int96_timestamps=dataset.has_int96,
            )
        elif self._format in ("csv", "tsv") and dataset.has_header:
            header = [pa.array([name]) for name in (*self._names, *self._added)]
            stream.write(contents(_joined([*self._cells(header, self._escapes)[:-1], b"\n"])))

    def write(self, columns: list[pa.Array], marks: pa.RecordBatch, indices: pa.Array) -> None:
        """`marks` has a row for each distinct verdict and reason, and `indices` picks one a row."""
        if self._format == "parquet":
            every = [*self._typed(columns), *marks.take(indices).columns]
            self._parquet.write_batch(pa.record_batch(every, schema=self._parquet.schema))
            return
        if self._format == "jsonl":
            parts = self._open_object(columns)
            ending = [*_members(marks.schema.names, marks.columns)[:-1], b"}\n"]
        else:
            parts = self._cells(columns, self._escapes)
            ending = [*self._cells(marks.columns, self._format != "text")[:-1], b"\n"]
        # What follows a row's last column is joined once for each mark, not once for each row.
        while isinstance(parts[-1], bytes):
            ending.insert(0, parts.pop())
        self._stream.write(contents(_joined([*parts, _joined(ending).take(indices)])))

    def close(self) -> None:
        if self._format == "parquet":
            self._parquet.close()

    def _cells(self, columns: list[pa.Array], escapes: bool) -> _Parts:
        """Each column, followed by the separator. A plain list's lines stay as they are."""
        parts: _Parts = []
        for position, column in enumerate(columns):
            cells = _plain_cells(column)
            if escapes:
                cells, formulas = _inert_cells(cells, position in self._url_columns)
                self.formulas += formulas
            if self._format != "text":
                cells = _quoted_cells(cells, self._separator)
            parts += [cells, self._separator.encode()]
        return parts

    def _open_object(self, columns: list[pa.Array]) -> _Parts:
        """Each row as a JSON object, up to where another member can follow."""
        if self._dataset.format != "jsonl":
            return [b"{", *_members(self._names, self._typed(columns))]
        [lines] = columns
        return [pc.binary_slice(lines, 0, -1), pc.if_else(pc.equal(lines, b"{}"), b"", b",")]

    def _typed(self, columns: list[pa.Array]) -> list[pa.Array]:
        """The columns, with the bytes of a text file as strings."""
        if self._dataset.format == "parquet":
            return columns
        return [as_text(each) if each.type == pa.binary() else each for each in columns]

    def _parquet_schema(self) -> pa.Schema:
        schema = self._dataset.schema
        empty = self._typed([pa.nulls(0, field.type) for field in schema])
        fields = [
            field.with_name(name).with_type(column.type)
            for field, name, column in zip(schema, _distinct(self._names), empty, strict=True)
        ]
        fields += [pa.field(name, pa.string()) for name in self._added]
        return pa.schema(fields, schema.metadata)


def _members(names: list[str], columns: list[pa.Array]) -> _Parts:
    """Each column as a member of a JSON object, followed by a comma."""
    parts: _Parts = []
    for name, column in zip(_distinct(names), columns, strict=True):
        parts += [msgspec.json.encode(name) + b":", _json_cells(column), b","]
    return parts


def _distinct(names: list[str]) -> list[str]:
    """The names, with `_` after a repeated one, which would cost a reader of JSON a column."""
    distinct: dict[str, None] = {}
    for name in names:
        unused = name
        while unused in distinct or (unused != name and unused in names):
            unused += "_"
        distinct[unused] = None
    return list(distinct)


def _joined(parts: _Parts) -> pa.Array:
    """Each row's parts, end to end."""
    return pc.binary_join_element_wise(*parts, b"")


def _plain_cells(column: pa.Array) -> pa.Array:
    """Any column as bytes. Nested values become JSON, and nulls become empty."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type not in (pa.binary(), pa.string()):
        try:
            column = column.cast(pa.string())
        except pa.ArrowException:
            column = pc.if_else(column.is_valid(), _json_cells(column), None)
    return column.cast(pa.binary()).fill_null(b"")


def _inert_cells(cells: pa.Array, strictly: bool) -> tuple[pa.Array, int]:
    """The cells with an apostrophe before each formula, and how many those are."""
    initials = contents(pc.binary_slice(cells, 0, 1)).to_pybytes()
    if not any(each in initials for each in (*_SIGNS, b" ", b"\t", b"\r", b"\n")):
        return cells, 0
    is_formula = pc.match_substring_regex(cells, _ANY_FORMULA if strictly else _LIVE_FORMULA)
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(is_formula, _joined([b"'", cells]), cells), is_formula.true_count


def _quoted_cells(cells: pa.Array, separator: str) -> pa.Array:
    text = contents(cells).to_pybytes()
    marks = [each for each in (separator, '"', "\n", "\r") if each.encode() in text]
    if not marks:
        return cells
    needs_quotes = pc.match_substring_regex(cells, f"[{''.join(marks)}]")
    inside = pc.replace_substring(cells.filter(needs_quotes), '"', '""')
    return pc.replace_with_mask(cells, needs_quotes, _joined([b'"', inside, b'"']))


def _json_cells(column: pa.Array) -> pa.Array:
    """Each value as JSON text."""
    if pa.types.is_dictionary(column.type):
        return _json_cells(column.dictionary).take(column.indices).fill_null(b"null")
    values = column.cast(_with_times_as_text(column.type)).to_pylist()
    return split_lines(msgspec.json.Encoder(enc_hook=str).encode_lines(values))


def _with_times_as_text(kind: pa.DataType) -> pa.DataType:
    """The type with its times as strings, since Python's own cannot hold nanoseconds."""
    if pa.types.is_struct(kind):
        return pa.struct([each.with_type(_with_times_as_text(each.type)) for each in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_with_times_as_text(kind.value_type))
    is_time = pa.types.is_temporal(kind) and not pa.types.is_interval(kind)
    return pa.string() if is_time else kind
