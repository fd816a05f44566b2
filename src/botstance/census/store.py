"""Read a store: Parquet files, and a manifest that lists those that are committed.

A reader needs no lock and sees the store as it was when opened. `writer.py` adds to one.
"""

import os
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from botstance._util.files import atomic_file
from botstance.census.manifest import Part, Source, read_manifest
from botstance.census.rows import CUT_IN_WARC, Entry, to_capture, to_entry
from botstance.errors import InputError
from botstance.net.privacy import (
    public_capture,
    public_cell,
    public_name,
    public_text,
    public_url,
    source_key,
)
from botstance.robots.readings import SIZE_LIMIT
from botstance.stance.capture import Capture, Failure

_GROUP_ROWS = 5_000
SCRUBBED_TABLES = ("captures", "signals", "held")
_OF_CAPTURE = ["url", "final_url", "status", "headers", "redirects", "failure", "detail"]

# Where judgements of each file are cached.
JUDGED = "judged"
_UNDATED = datetime.min.replace(tzinfo=UTC)


class DamagedPartError(InputError):
    """A file that the manifest lists is missing, or is not as it was written."""


def write_groups(file: BinaryIO, table: str, schema: pa.Schema, groups: Iterable[pa.Table]) -> int:
    """Write the groups as one Parquet file, and return the number of rows."""
    # Statistics and dictionaries of bodies would cost much time and serve no query.
    plain = table not in ("bodies", "signals", "watch")
    rows = 0
    with pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        use_dictionary=plain,
        write_statistics=plain,
        write_page_checksum=True,
    ) as parquet:
        for group in groups:
            parquet.write_table(group, _GROUP_ROWS)
            rows += group.num_rows
    return rows


@contextmanager
def open_part(path: str | Path) -> Iterator[pq.ParquetFile]:
    """The file. Read it without threads: one that holds it as Python ends aborts the process."""
    try:
        with open(path, "rb") as stream:
            # Reading ahead would start a thread, after which no worker can be forked.
            yield pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
    except (pa.ArrowInvalid, OSError) as error:
        # Arrow reports bad pages as an OSError with no number.
        if getattr(error, "errno", None):
            raise
        raise damaged(path, "is not valid Parquet") from None


def footer_of(path: str | Path) -> pq.FileMetaData:
    with open_part(path) as file:
        return file.metadata


def groups_in(path: str | Path, columns: Iterable[str] | None = None) -> Iterator[pa.Table]:
    with open_part(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns, use_threads=False)


def check_part(path: Path, part: Part, *, thorough: bool) -> None:
    """Raise DamagedPartError for a damaged file. Unless `thorough`, read only its footer."""
    try:
        stat = path.stat()
    except FileNotFoundError:
        raise damaged(path, "is missing") from None
    _check(str(path), part, thorough, (stat.st_size, stat.st_ctime_ns))


@lru_cache(maxsize=16_384)
def _check(path: str, part: Part, thorough: bool, _version: tuple[int, int]) -> None:
    if thorough and part.crc32 is not None:
        is_whole = crc32_of(path) == part.crc32
    else:
        is_whole = footer_of(path).num_rows == part.rows
    if not is_whole:
        raise damaged(path, "is not as it was written")


def crc32_of(path: str | Path) -> int:
    crc = 0
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
    return crc


def damaged(path: str | Path, how: str) -> DamagedPartError:
    folder = os.path.dirname(os.path.dirname(path)) or "."
    return DamagedPartError(
        f"the store is damaged: {str(path)!r} {how}; "
        f"restore that file, or run 'botstance census repair {folder}'"
    )


def is_whole(path: Path, rows: int | None = None) -> bool:
    """Whether a cached file can be read. A copy of the store may have been cut short."""
    try:
        found = footer_of(path).num_rows
    except (OSError, InputError):
        return False
    return rows in (None, found)


def takes_files(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


class Scrubber:
    def __init__(self, sources: tuple[Source, ...]) -> None:
        taken: set[str] = set()
        places = [each.name for each in sources]
        places += [old for each in sources for old in each.formerly]
        self.names = {place: public_name(place, taken) for place in dict.fromkeys(places)}
        self.warcs = {each.name for each in sources if each.kind == "warc"}
        self.sources = tuple(
            replace(
                each,
                name=self.names[each.name],
                key=each.key or source_key(each.name),
                formerly=tuple(self.names[old] for old in each.formerly),
                samples=tuple(map(public_text, each.samples)),
            )
            for each in sources
        )

    def rows(self, table: str, rows: pa.Table, cut: set[str]) -> pa.Table:
        """The scrubbed rows. `cut` are digests of bodies that end before a crawler would stop."""
        if table == "signals":
            evidence = list(map(_evidence, rows["evidence"].to_pylist()))
            pages = [[(public_url(u), v) for u, v in row] for row in rows["tdm_pages"].to_pylist()]
            return _with(rows, evidence=evidence, tdm_pages=pages)
        sources = rows["source"].to_pylist()
        rows = _with(rows, source=[self.names.get(each, each) for each in sources])
        if table == "held":
            held = (msgspec.msgpack.decode(x, type=Capture) for x in rows["capture"].to_pylist())
            return _with(rows, capture=[msgspec.msgpack.encode(public_capture(x)) for x in held])
        # It takes as long to import as the rest of Arrow does.
        import pyarrow.compute as pc

        if pc.any(pc.match_substring(rows["columns"].combine_chunks().items, "@")).as_py():
            cells = [[(k, public_cell(v)) for k, v in row] for row in rows["columns"].to_pylist()]
            rows = _with(rows, columns=cells)
        if rows["url"].null_count == rows.num_rows:
            return rows
        fetched = rows.select([*_OF_CAPTURE, "truncated", "digest"]).to_pylist()
        for row, source in zip(fetched, sources, strict=True):
            _scrub(row, row["truncated"] and source in self.warcs and row["digest"] in cut)
        return _with(rows, **{name: [row[name] for row in fetched] for name in _OF_CAPTURE})


def _scrub(row: dict[str, Any], is_cut: bool) -> None:
    capture = public_capture(to_capture(row | {"time": None}, b""), is_stored=True)
    row["final_url"], row["detail"] = capture.final_url, capture.detail
    row["headers"] = capture.headers
    row["redirects"] = [(hop.url, hop.status) for hop in capture.redirects]
    if is_cut and (row["status"] or 0) < 300:
        row |= {"status": None, "failure": Failure.INCOMPLETE_BODY.value, "detail": CUT_IN_WARC}


def _evidence(packed: bytes) -> bytes:
    evidence = msgspec.msgpack.decode(packed)
    site = evidence["capture"]
    site["robots"] = _public(site["robots"])
    site["files"] = {role: list(map(_public, files)) for role, files in site["files"].items()}
    for page in filter(None, [evidence.get("home"), *evidence.get("legal", ())]):
        page["url"] = public_url(page["url"])
    return msgspec.msgpack.encode(evidence)


def _public(capture: dict[str, Any]) -> Capture:
    return public_capture(msgspec.convert(capture, Capture), is_stored=True)


def _with(rows: pa.Table, **columns: list[Any]) -> pa.Table:
    for name, cells in columns.items():
        field = rows.schema.field(name)
        rows = rows.set_column(rows.schema.names.index(name), field, pa.array(cells, field.type))
    return rows


class Store:
    """A census store as it was when opened: the robots.txt captures of many hosts."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        """Open the store. Raises InputError for a folder that is none, or of a newer format."""
        self.folder = Path(folder)
        self.manifest = read_manifest(self.folder)

    @property
    def sources(self) -> Sequence[Source]:
        """The lists, WARCs and folders that the captures came from."""
        return self.manifest.sources if self.manifest.is_public else self._scrubber.sources

    @property
    def snapshot(self) -> int:
        """The number of the latest snapshot, to which captures are added."""
        return self.manifest.snapshots[-1].number

    def files(self, table: str, *, thorough: bool = False) -> list[str]:
        """The committed files of a table. `captures` and `bodies` have at least one, for DuckDB.

        Raises InputError for a damaged one. Unless `thorough`, bodies are checked as they are read.
        """
        parts = self.manifest.tables.get(table, ())
        for part in parts:
            check_part(self.path_of(table, part), part, thorough=thorough or table != "bodies")
        if self.manifest.is_public or table not in SCRUBBED_TABLES:
            return [str(self.path_of(table, part)) for part in parts]
        return [str(self._scrubbed(table, part)) for part in parts]

    def count(self, table: str = "captures") -> int:
        """The number of rows in a table."""
        return sum(part.rows for part in self.manifest.tables.get(table, ()))

    def path_of(self, table: str, part: Part) -> Path:
        """The path of one of a table's files."""
        return self.folder / table / f"{part.number:08}.parquet"

    def scan(self, table: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """A table, a row group at a time. One of `bodies` holds a few megabytes."""
        for path in self.files(table):
            yield from groups_in(path, columns)

    def tuples(self, table: str, columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """These columns of each row of a table."""
        for group in self.scan(table, columns):
            yield from zip(*(group[name].to_pylist() for name in columns), strict=True)

    def find(self, table: str, column: str, values: Collection[object]) -> Iterator[dict[str, Any]]:
        """The rows whose `column` holds one of `values`. Each call reads that whole column."""
        wanted = set(values)
        for path in self.files(table) if wanted else ():
            with open_part(path) as file:
                for group in range(file.num_row_groups):
                    keys = file.read_row_group(group, [column], use_threads=False)[column]
                    if found := [at for at, key in enumerate(keys.to_pylist()) if key in wanted]:
                        rows = file.read_row_group(group, use_threads=False)
                        yield from rows.take(found).to_pylist()

    def bodies(self, digests: Collection[str]) -> dict[str, bytes]:
        """The stored bodies that have these digests, by digest."""
        return {row["digest"]: row["body"] for row in self.find("bodies", "digest", digests)}

    def histories(self, hosts: Collection[str]) -> dict[str, list[Entry]]:
        """Each host's captures, oldest first; undated ones come before dated ones."""
        rows = list(self.find("captures", "host", hosts))
        rows.sort(key=lambda row: (row["time"] or _UNDATED, row["id"]))
        bodies = self.bodies({row["digest"] for row in rows})
        histories: dict[str, list[Entry]] = {host: [] for host in hosts}
        for row in rows:
            histories[row["host"]].append(to_entry(row, bodies[row["digest"]]))
        return histories

    def history(self, host: str) -> list[Entry]:
        """A host's entries, oldest first."""
        return self.histories([host])[host]

    def scrubbed_groups(self, table: str, part: Part) -> tuple[pa.Schema, Iterator[pa.Table]]:
        """A file of a store that is not public, as it would be written today."""
        path = self.path_of(table, part)
        with open_part(path) as file:
            schema = file.schema_arrow
        cut = self._cut_bodies if table == "captures" else set()
        return schema, (self._scrubber.rows(table, rows, cut) for rows in groups_in(path))

    def _scrubbed(self, table: str, part: Part) -> Path:
        """A reader leaves such a store as it is, and keeps a scrubbed copy with the judgements."""
        name = self.path_of(table, part).name
        key = source_key(repr((self.manifest.snapshots[0], self._scrubber.names)))
        copy = self.folder / JUDGED / f"scrubbed-{key}" / name
        if not is_whole(copy, part.rows) and not takes_files(copy.parent):
            copy = Path(self._scratch.name, name)
        if not is_whole(copy, part.rows):
            with atomic_file(copy, ours=True) as file:
                write_groups(file, table, *self.scrubbed_groups(table, part))
        return copy

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber(self.manifest.sources)

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="botstance-")

    @cached_property
    def _cut_bodies(self) -> set[str]:
        truncated = {
            digest
            for part in (self.manifest.tables["captures"] if self._scrubber.warcs else ())
            for rows in groups_in(self.path_of("captures", part), ["truncated", "digest"])
            for digest in rows.filter(rows["truncated"])["digest"].to_pylist()
        }
        sizes = self.tuples("bodies", ["digest", "size"]) if truncated else ()
        return {digest for digest, size in sizes if digest in truncated and size < SIZE_LIMIT}
