"""From a file's name to a dataset: a plain list, a delimited table, JSON Lines or Parquet."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from botstance.errors import InputError
from botstance.inputs.columns import URLS, pick_column
from botstance.inputs.datasets.csv_tsv import read_delimited
from botstance.inputs.datasets.json_lines import read_json_lines
from botstance.inputs.datasets.rows import (
    ROWS_AT_ONCE,
    SAMPLE_ROWS,
    Dataset,
    Format,
    Rows,
    Wanted,
    as_text,
    nested_columns,
    pick_columns,
    split_lines,
    text_of,
)
from botstance.inputs.files import STANDARD_INPUT, Opened, open_input
from botstance.inputs.layout import find_layout
from botstance.inputs.shards import Shard
from botstance.inputs.text import line_blocks

_SAMPLE_BYTES = 256 << 10
_PARQUET_BYTES_AT_ONCE = 16 << 20
_AFTER_BLANKS_AND_COMMENTS = b"$"
_SUFFIXES: dict[Format, str] = {
    "text": "txt",
    "csv": "csv",
    "tsv": "tsv|tab",
    "jsonl": "jsonl|ndjson|json",
    "parquet": "parquet|pq",
}
_JSON_OBJECT = re.compile(rb'\s*\{\s*["}]')
_JSON_DOCUMENT = re.compile(rb'\s*(\[\s*[\[{"]|\{\s*\n)')


def format_in_name(name: str) -> Format | None:
    for kind, suffixes in _SUFFIXES.items():
        if re.search(rf"\.({suffixes})(\.(gz|bz2|xz|zstd?|zip))?$", name.lower()):
            return kind
    return None


@contextmanager
def open_dataset(
    shard: Shard, wanted: Wanted, output: Format | None, *, whole_rows: bool = True
) -> Iterator[Dataset]:
    """A file's rows, to be written as `output`. Its contents tell its format before its name."""
    label = STANDARD_INPUT if shard.name == "-" else None
    with open_input(shard.path, label) as opened, ExitStack() as stack:
        if opened.head.startswith(b"PAR1"):
            file = seekable(opened, stack)
            with naming_damage(opened.label):
                dataset = _read_parquet(file, opened.label, wanted, whole_rows)
        else:
            dataset = _read_text(opened, format_in_name(shard.name), wanted, output, stack)
        yield dataset


def seekable(opened: Opened, stack: ExitStack) -> IO[bytes]:
    """The input, or a copy of it that `stack` closes."""
    if opened.is_plain:
        return opened.stream
    file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.writelines(opened.chunks(1 << 20))
    return file


def url_batches(path: str, columns: Sequence[str] = ()) -> Iterator[list[pa.Array]]:
    """For each batch of rows, the cells of each URL column. One is sought if none is named."""
    with open_dataset(Shard(path, path), Wanted(tuple(columns)), None, whole_rows=False) as dataset:
        yield from ([rows.urls, *rows.more_urls] for rows in dataset.rows)


def _read_text(
    opened: Opened,
    named: Format | None,
    wanted: Wanted,
    output: Format | None,
    stack: ExitStack,
) -> Dataset:
    label, column = opened.label, wanted.url
    if named == "parquet":
        raise InputError(f"{label} is not a Parquet file")
    blocks = line_blocks(opened)
    first = next(blocks, b"")
    sample = first[: first.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    if _JSON_DOCUMENT.match(sample):
        raise InputError(f"{label} is one JSON document; write an object a line (jq -c '.[]')")
    if named == "jsonl" or _JSON_OBJECT.match(sample):
        return read_json_lines(first, blocks, sample, label, wanted, output, stack)
    text = text_of(sample)
    column = column if text.strip() else None
    layout = find_layout(text, URLS, label, column)
    if layout.is_list and named == "csv":
        # The name settles that a comma after a URL is no part of it.
        layout = find_layout(text, URLS._replace(separators=","), label, column)
    blocks = filter(None, chain(first.split(b"\n", text.count("\n", 0, layout.start))[-1:], blocks))
    keys = layout.keys
    # An empty shard lacks no column.
    picked = pick_columns(keys[layout.column], keys, wanted if text.strip() else Wanted(), label)

    def filled(rows: Rows) -> Rows:
        return picked.fill(rows, lambda title: rows.columns[keys.index(title)])

    if layout.is_list and column is None and (named not in ("csv", "tsv") or not text.strip()):
        return Dataset("text", pa.schema({"url": pa.binary()}), map(filled, map(_listed, blocks)))
    is_tabbed = layout.separator == "\t"
    return Dataset(
        "tsv" if is_tabbed and (layout.width > 1 or named == "tsv") else "csv",
        pa.schema([(name, pa.binary()) for name in layout.names]),
        map(filled, read_delimited(blocks, layout)),
        picked.urls,
        "," if is_tabbed else layout.separator,
        bool(layout.titles),
    )


def _listed(block: bytes) -> Rows:
    lines = split_lines(block.replace(b"\r\n", b"\n") if b"\r" in block else block)
    # Blank lines and comments are no rows. A comparison is quicker than the pattern.
    if pc.less(lines, _AFTER_BLANKS_AND_COMMENTS).true_count:
        lines = lines.filter(pc.match_substring_regex(lines, r"^[ \t]*[^ \t#]"))
    return Rows([lines], lines)


def _read_parquet(stream: IO[bytes], label: str, wanted: Wanted, whole_rows: bool) -> Dataset:
    file = open_parquet(stream)
    schema = file.schema_arrow
    sample = next(file.iter_batches(SAMPLE_ROWS), pa.RecordBatch.from_pylist([], schema))
    every = nested_columns(sample)
    leaves = {name: cells for name, cells in every.items() if not pa.types.is_struct(cells.type)}
    texts = {
        name: as_text(cells).to_pylist() for name, cells in leaves.items() if _is_text(cells.type)
    }
    name = pick_column(dict.fromkeys(leaves, ()) | texts, URLS, label, wanted.url)
    picked = pick_columns(name, leaves | every, wanted, label)
    for each in picked.urls:
        if each not in texts:
            raise InputError(f"column {each!r} of {label} holds {every[each].type}, not text")
    if not whole_rows:
        picked = picked._replace(headers=[])
    read = [top for top in schema.names if any(f"{x}.".startswith(f"{top}.") for x in picked.urls)]
    # Dictionary encoding hides how large rows are, so the sample has a say too.
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    sizes = [each.total_byte_size // max(each.num_rows, 1) for each in groups]
    row_bytes = max(1, sample.nbytes // max(sample.num_rows, 1), *sizes)
    at_once = max(1, min(ROWS_AT_ONCE, _PARQUET_BYTES_AT_ONCE // row_bytes))

    def rows() -> Iterator[Rows]:
        with naming_damage(label):
            for batch in file.iter_batches(at_once, None, None if whole_rows else read, False):
                cells = nested_columns(batch)
                yield picked.fill(Rows(batch.columns, cells[name]), cells.__getitem__)

    times = {x.physical_type == "INT96" for x in file.schema if _is_time(x)}
    codec = _codec(file.metadata)
    return Dataset("parquet", schema, rows(), picked.urls, codec=codec, has_int96=times == {True})


def _is_time(column: pq.ColumnSchema) -> bool:
    return bool(column.physical_type == "INT96" or column.logical_type.type == "TIMESTAMP")


def open_parquet(stream: IO[bytes]) -> pq.ParquetFile:
    """The file, with INT96 times in a unit that holds them.

    As nanoseconds, a time after 2262 wraps around. As microseconds, Impala's lose their end.
    """
    opening = partial(pq.ParquetFile, stream, buffer_size=1 << 20, pre_buffer=False)
    fine = opening()
    names = [each.path for each in fine.schema if each.physical_type == "INT96"]
    if not names:
        return fine
    coarse = opening(coerce_int96_timestamp_unit="us")
    has_nanoseconds = False
    batches = (each.iter_batches(columns=names, use_threads=False) for each in (fine, coarse))
    for pair in zip(*batches, strict=True):
        for exact, rough in zip(*(nested_columns(each).values() for each in pair), strict=True):
            if pa.types.is_timestamp(exact.type):
                nanos, micros = exact.cast(pa.int64()), rough.cast(pa.int64())
                if pc.greater(pc.abs(micros), (1 << 63) // 1000).true_count:
                    return coarse
                has_nanoseconds |= bool(pc.not_equal(nanos, pc.multiply(micros, 1000)).true_count)
    return fine if has_nanoseconds else coarse


def _codec(metadata: pq.FileMetaData) -> str:
    """The codec of most of the first row group's bytes, as a writer names it."""
    sizes: Counter[str] = Counter()
    for at in range(metadata.num_columns if metadata.num_row_groups else 0):
        chunk = metadata.row_group(0).column(at)
        sizes[chunk.compression] += chunk.total_uncompressed_size
    codec = max(sizes, key=sizes.__getitem__, default="SNAPPY")
    # Hadoop's framing of LZ4 is read, but no longer written.
    return {"UNCOMPRESSED": "none", "LZ4_HADOOP": "lz4", "UNKNOWN": "lz4"}.get(codec, codec)


@contextmanager
def naming_damage(label: str) -> Iterator[None]:
    """Arrow's faults in reading as input errors, so that none passes for a fault in writing."""
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read {label}: {' '.join(str(error).split())}") from None


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary", "null")
