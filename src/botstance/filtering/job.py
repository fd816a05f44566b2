"""One file of `filter`: from its rows to marked rows."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import IO, NamedTuple, cast

import pyarrow as pa
import pyarrow.compute as pc

from botstance.errors import InputError
from botstance.filtering.row_marks import by_column, mark_rows
from botstance.filtering.summary import FilterSummary, summary_of
from botstance.filtering.url_filter import UrlFilter
from botstance.inputs.datasets.outputs import Escape, Terminal, packing
from botstance.inputs.datasets.readers import format_in_name, open_dataset
from botstance.inputs.datasets.rows import Rows, Wanted
from botstance.inputs.datasets.writers import RowWriter
from botstance.inputs.shards import Shard
from botstance.parallel.behind import ahead, behind
from botstance.parallel.engines import Engine

# One process reads and writes every row. More workers than it can feed would only take memory.
_MOST_WORKERS = {"local": 3, "ray": 16}

# Adds captures and visits of these origins to the store.
Collect = Callable[[list[str]], object]


class Job(NamedTuple):
    """What is done to each file."""

    url_filter: UrlFilter
    wanted: Wanted
    kept_only: bool
    # Only a report needs them, but a receipt must serve a later one.
    counts_kept_hosts: bool = False


class Fetched(NamedTuple):
    """How many origins were fetched, whether any was new, and whether none answered."""

    hosts: int = 0
    is_any_new: bool = False
    is_unanswered: bool = False


def fetch_lacking(shards: Sequence[Shard], job: Job, engine: Engine, collect: Collect) -> Fetched:
    """Collect what the store lacks in one go, since each opening of the store costs its size."""

    def batches() -> Iterator[Rows]:
        for shard in shards:
            # A bad file is reported when its turn comes to be marked.
            with suppress(InputError), open_dataset(shard, job.wanted, None) as dataset:
                yield from by_column(dataset.rows)

    if not (lacking := job.url_filter.lacking(batches(), engine)):
        return Fetched()
    collect(list(lacking))
    job.url_filter.reopen()
    is_answered = job.url_filter.any_responded(list(lacking))
    return Fetched(len(lacking), any(lacking.values()), not is_answered)


def filter_file(
    shard: Shard, stream: IO[bytes], name: str, job: Job, engine: Engine, escape: Escape = str
) -> FilterSummary:
    """The summary of marking the shard's rows into `stream`, in the format that `name` says."""
    most = _MOST_WORKERS[engine.name]
    if job.wanted.date is not None and engine.name == "local":
        # Dates slow that process, and each worker holds more files.
        most -= 1
    if engine.workers is None and engine.size() > most:
        engine = replace(engine, workers=most)
    # Once it has freed a block this large, glibc reuses smaller ones and does not map each anew.
    bytes(30 << 20)
    summary = FilterSummary()
    named, added = format_in_name(name), job.wanted.added
    with ExitStack() as stack:
        if stream.isatty():
            stream = cast(IO[bytes], Terminal(stream, escape))
            named = "text" if named in (None, "parquet") else named
        elif packed := packing(stream, name):
            stream = stack.enter_context(packed)
        opening = open_dataset(shard, job.wanted, None if named == "text" else named)
        dataset = stack.enter_context(opening)
        writer = stack.enter_context(closing(RowWriter(stream, dataset, named, added)))
        rows = dataset.rows
        # A pipe may never end, and its reader could not be stopped.
        if os.path.isfile(shard.path):
            rows = stack.enter_context(ahead(rows))
        judged = mark_rows(job.url_filter, rows, dataset.url_titles, engine)
        later = stack.enter_context(behind())
        for marked, has_headers in judged:
            columns, codes = marked.rows.columns, marked.codes
            is_kept = pc.equal(marked.marks["verdict"], "keep").take(codes)
            summary += summary_of(marked, is_kept, has_headers, job.counts_kept_hosts)
            if job.kept_only:
                columns, codes = [_kept(each, is_kept) for each in columns], codes.filter(is_kept)
            if len(codes):
                later(writer.write, columns, marked.marks.select(added), codes)
    summary.formulas = writer.formulas
    return summary


def _kept(column: pa.Array, is_kept: pa.Array) -> pa.Array:
    try:
        return column.filter(is_kept)
    except pa.ArrowNotImplementedError:
        # Arrow cannot filter a type that holds string views.
        rows = pc.indices_nonzero(is_kept).to_pylist()
        return pa.concat_arrays([column[:0], *(column[row : row + 1] for row in rows)])
