"""Finds the sources that are datasets or tables of past captures, and reads a dataset's hosts."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from botstance._util.wording import storable
from botstance.census.collecting.archives.table_columns import kind_of
from botstance.census.collecting.fetch_plan import Backlog, DatasetHosts
from botstance.census.collecting.folders import holds_saved_files
from botstance.census.collecting.host_lists import Listed, lists_pages
from botstance.census.collecting.row_counts import Advance, RowCounts
from botstance.census.collecting.saved_paths import read_start
from botstance.census.collecting.sources import Input, gives_warcs, inputs_in
from botstance.census.manifest import MOST_SAMPLES
from botstance.errors import InputError
from botstance.inputs.files import STANDARD_INPUT
from botstance.inputs.shards import find_shards, is_one_file
from botstance.net.origin import has_scheme, parse_origin

_SAMPLE_BYTES = 256 << 10
# The first shards may be empty.
_SAMPLE_SHARDS = 20
# A comment or a title may stand above the JSON, whose rows must never be read as a list's.
_PARQUET_OR_JSON = re.compile(rb'PAR1|(?:\xef\xbb\xbf)?(?:.*\n){0,3}\s*(?:\[\s*)?\{\s*["}]')


class Datasets:
    """Reads each dataset once, before the store is touched, and keeps its new origins."""

    def __init__(self, columns: Sequence[str], advance: Advance) -> None:
        self._columns = columns
        self._advance = advance
        self._seen: set[str] = set()
        self._read: set[str] = set()

    def inputs_in(self, source: str) -> Iterator[Input]:
        place = STANDARD_INPUT if source == "-" else os.path.abspath(source)
        if has_scheme(source):
            yield from inputs_in(source)
        elif place in self._read:
            return
        elif (is_folder := os.path.isdir(source)) or not is_one_file([source]):
            paths = _shards_in(source) if is_folder else [x.path for x in find_shards([source])]
            if imports := self._imports(paths):
                yield from imports
            elif self._is_one(paths):
                yield from self._dataset(place, paths)
            elif is_folder:
                yield from inputs_in(source)
            else:
                yield from (each for path in paths for each in self.inputs_in(path))
        elif os.path.isfile(source) and (imports := self._imports([place])):
            yield from imports
        elif self._is_one([source]) if os.path.isfile(source) else self._columns:
            yield from self._dataset(place, [source])
        else:
            for each in inputs_in(source):
                is_piped = each.kind == "list" and not os.path.isfile(source)
                yield from self._piped(each) if is_piped else [each]

    def _imports(self, paths: list[str]) -> list[Input]:
        """The files as sources of past captures, if the first that shows its kind is one."""
        for path in islice(paths, _SAMPLE_SHARDS):
            start = _start_of(path)
            if not gives_warcs(start) and (kind := kind_of(path, start, self._columns)):
                return [Input(kind, os.path.abspath(each)) for each in paths]
        return []

    def _is_one(self, paths: list[str]) -> bool:
        return any(self._is_shard(_start_of(path)) for path in islice(paths, _SAMPLE_SHARDS))

    def _is_shard(self, start: bytes) -> bool:
        if gives_warcs(start):
            return False
        return bool(self._columns or _PARQUET_OR_JSON.match(start)) or lists_pages(start)

    def _piped(self, piped: Input) -> Iterator[Input]:
        """A pipe cannot be looked into and then read again, so it was read whole."""
        start = piped.data[:_SAMPLE_BYTES]
        with tempfile.TemporaryDirectory(prefix="botstance-") as folder:
            copy = Path(folder, STANDARD_INPUT)
            copy.write_bytes(piped.data)
            if kind_of(str(copy), start, self._columns):
                raise InputError("past captures are not read from a pipe; name their file")
            is_dataset = self._is_shard(start)
            yield from self._dataset(piped.location, [str(copy)]) if is_dataset else [piped]

    def _dataset(self, place: str, paths: list[str]) -> Iterator[Input]:
        self._read.add(place)
        hosts, counts = Backlog(), RowCounts()
        errors: list[InputError] = []
        for path in paths:
            try:
                self._read_shard(path, hosts, counts)
            except InputError as error:
                errors.append(error)
                # The error may quote a column or a folder, which the store must not hold.
                counts.reject(f"{storable(os.path.basename(path))} could not be read to its end")
        if errors and not (hosts or counts.duplicates):
            raise errors[0]
        yield Input("list", place, dataset=DatasetHosts(hosts, counts, list(map(str, errors))))

    def _read_shard(self, path: str, hosts: Backlog, counts: RowCounts) -> None:
        import pyarrow.compute as pc

        from botstance.inputs.datasets.origins import split_urls
        from botstance.inputs.datasets.readers import url_batches
        from botstance.inputs.datasets.rows import as_text

        name, first = storable(os.path.basename(path)), 1
        for batch in url_batches(path, self._columns):
            for cells in filter(len, batch):
                urls = pc.utf8_trim_whitespace(as_text(cells).fill_null(""))
                split = split_urls(urls)
                is_empty = pc.equal(urls, "")
                is_bad = pc.and_not(split.origins.is_null().take(split.positions), is_empty)
                shown = pc.indices_nonzero(is_bad)[:MOST_SAMPLES].to_pylist()
                samples = [f"row {first + at} of {name} has no valid URL" for at in shown]
                before = len(hosts)
                for origin in split.origins.drop_null().to_pylist():
                    if origin not in self._seen:
                        self._seen.add(origin)
                        hosts.append(Listed(parse_origin(origin), ""))
                bad, empty = is_bad.true_count, is_empty.true_count
                repeats = len(urls) - bad - empty - (len(hosts) - before)
                counts.add(RowCounts(repeats, bad, empty, samples))
                self._advance(len(urls))
            first += len(batch[0])


def _shards_in(folder: str) -> list[str]:
    try:
        return [] if holds_saved_files(folder) else [x.path for x in find_shards([folder])]
    except InputError:
        # It is then read as saved files, which counts what is wrong with it.
        return []


def _start_of(path: str) -> bytes:
    """A file's first bytes. Whoever reads the whole file reports any damage."""
    with suppress(InputError):
        return read_start(path, _SAMPLE_BYTES)
    return b""
