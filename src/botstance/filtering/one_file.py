"""Reads one file's rows, has them marked, and writes them with their verdicts."""

import os
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import IO, cast

import pyarrow as pa
import pyarrow.compute as pc

from botstance._util.wording import storable
from botstance.errors import InputError
from botstance.filtering.manifest import FileDigest, FileRecord, HashingStream
from botstance.filtering.row_judge import RowJudge
from botstance.filtering.summary import FilterSummary, summary_of
from botstance.inputs.datasets.readers import format_in_name, open_dataset
from botstance.inputs.datasets.writers import RowWriter, TerminalStream, compressing
from botstance.inputs.shards import Shard
from botstance.parallel.engines import Engine
from botstance.parallel.threads import ahead, behind

# One process reads and writes every row. More workers than it can feed would only take memory.
_MOST_WORKERS = {"local": 3, "ray": 16}


def filter_file(
    shard: Shard,
    stream: IO[bytes],
    name: str,
    judge: RowJudge,
    engine: Engine,
    *,
    counts_kept_hosts: bool = False,
) -> FilterSummary:
    """The summary of marking the shard's rows into `stream`, in the format that `name` says."""
    options, summary = judge.options, FilterSummary()
    named = format_in_name(name)
    with ExitStack() as stack:
        if stream.isatty():
            stream = cast(IO[bytes], TerminalStream(stream))
            named = "text" if named in (None, "parquet") else named
        elif compressed := compressing(stream, name):
            stream = stack.enter_context(compressed)
        opening = open_dataset(shard, options.wanted, None if named == "text" else named)
        dataset = stack.enter_context(opening)
        writer = stack.enter_context(closing(RowWriter(stream, dataset, named, options.added)))
        rows = dataset.rows
        # A pipe may never end, and its reader could not be stopped.
        if os.path.isfile(shard.path):
            rows = stack.enter_context(ahead(rows))
        later = stack.enter_context(behind())
        for marked in judge.mark(rows, dataset.url_titles, _fed_engine(engine, judge)):
            columns, indices = marked.rows.columns, marked.indices
            is_kept = pc.equal(marked.marks["verdict"], "keep").take(indices)
            summary += summary_of(marked, is_kept, counts_kept_hosts)
            if options.kept_only:
                columns, indices = [_kept(x, is_kept) for x in columns], indices.filter(is_kept)
            if len(indices):
                later(writer.write, columns, marked.marks.select(options.added), indices)
    summary.formulas = writer.formulas
    return summary


def filter_with_hashes(
    shard: Shard,
    found: FileDigest,
    stream: IO[bytes] | None,
    name: str,
    judge: RowJudge,
    engine: Engine,
) -> tuple[FileRecord, FilterSummary]:
    """As `filter_file`, with the manifest's record. `found` is the input's, taken just before."""
    before, hashing = _size_and_time(shard.path), HashingStream(stream)
    # Only a report needs the kept hosts, but a receipt must serve a later one.
    output = cast(IO[bytes], hashing)
    summary = filter_file(shard, output, name, judge, engine, counts_kept_hosts=True)
    if before != _size_and_time(shard.path) or before[0] != found.bytes:
        raise InputError(f"{shard.path!r} changed while it was read")
    return FileRecord(found, hashing.digest(storable(name)), summary.codes), summary


def _size_and_time(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _fed_engine(engine: Engine, judge: RowJudge) -> Engine:
    """The engine, by default with no more workers than this process can feed."""
    most = _MOST_WORKERS[engine.name]
    if judge.options.date_column is not None and engine.name == "local":
        # Dates slow this process, and each worker holds more files.
        most -= 1
    is_too_large = engine.workers is None and engine.size() > most
    return replace(engine, workers=most) if is_too_large else engine


def _kept(column: pa.Array, is_kept: pa.Array) -> pa.Array:
    try:
        return column.filter(is_kept)
    except pa.ArrowNotImplementedError:
        # Arrow cannot filter a type that holds string views.
        rows = pc.indices_nonzero(is_kept).to_pylist()
        return pa.concat_arrays([column[:0], *(column[row : row + 1] for row in rows)])
