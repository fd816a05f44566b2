"""Read a store: Parquet files, and a manifest that lists those that are committed.

A reader needs no lock and sees the store as it was when opened. `writer.py` adds to one.
"""

import hashlib
import os
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from botstance._util.files import atomic_file
from botstance.census.manifest import Part, Source, read_manifest
from botstance.census.rows import CAPTURES, Entry, to_entry, with_redirect_times
from botstance.census.scrubbing import SCRUBBED_TABLES, Scrubber
from botstance.errors import InputError
from botstance.net.privacy import (
    source_key,
)
from botstance.robots.readings import SIZE_LIMIT

if TYPE_CHECKING:
    from botstance.census.redirects import Followed

_GROUP_ROWS = 5_000

# Where judgements of each file are cached.
JUDGED = "judged"
_JUDGED_TABLES = ("captures", "bodies", "signals")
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


def sha256_of(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
        return [
            str(self._upgraded(table, x) if self.is_outdated(table, x) else self.path_of(table, x))
            for x in parts
        ]

    def sha256(self, *, reread: bool = False) -> str:
        """One hash of all that is judged. Every copy of the store has it, whatever it has cached.

        Unless `reread`, a file's own hash is the one that was recorded when it was written.
        """
        files = []
        for table in _JUDGED_TABLES:
            for part in self.manifest.tables.get(table, ()):
                check_part(path := self.path_of(table, part), part, thorough=reread)
                found = sha256_of(path) if reread or part.sha256 is None else part.sha256
                files.append({"name": table, "bytes": path.stat().st_size, "sha256": found})
        return hashlib.sha256(msgspec.json.encode(files)).hexdigest()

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

    def histories(
        self, hosts: Collection[str], lent: Mapping[int, str] | None = None
    ) -> dict[str, list[Entry]]:
        """Each host's captures, oldest first; undated ones come before dated ones.

        `lent` gives further captures by their ids, each to the host that answered, as of then.
        """
        rows = [(row["host"], row) for row in self.find("captures", "host", hosts)]
        if lent:
            others = ((lent[row["id"]], row) for row in self.find("captures", "id", lent))
            rows += [
                (host, row | {"time": row["answered_at"] or row["time"]})
                for host, row in others
                if host != row["host"]
            ]
        rows.sort(key=lambda each: (each[1]["time"] or _UNDATED, each[1]["id"]))
        bodies = self.bodies({row["digest"] for _, row in rows})
        histories: dict[str, list[Entry]] = {host: [] for host in hosts}
        for host, row in rows:
            histories[host].append(to_entry(row, bodies[row["digest"]]))
        return histories

    def history(self, host: str) -> list[Entry]:
        """A host's entries, oldest first."""
        return self.histories([host])[host]

    def is_outdated(self, table: str, part: Part) -> bool:
        """Whether a file would be written otherwise today."""
        if not self.manifest.is_public and table in SCRUBBED_TABLES:
            return True
        path = self.path_of(table, part)
        return table == "captures" and "answered_at" not in footer_of(path).schema.names

    def upgraded_groups(self, table: str, part: Part) -> tuple[pa.Schema, Iterator[pa.Table]]:
        """An outdated file as it would be written today."""
        groups = self._scrubbed_groups(table, part)
        if table == "captures":
            followed = self._followed
            return CAPTURES, map(followed.amended, groups) if followed else groups
        with open_part(self.path_of(table, part)) as file:
            return file.schema_arrow, groups

    def _scrubbed_groups(self, table: str, part: Part) -> Iterator[pa.Table]:
        for rows in groups_in(self.path_of(table, part)):
            if not self.manifest.is_public:
                cut = self._cut_bodies if table == "captures" else set()
                rows = self._scrubber.rows(table, rows, cut)
            yield with_redirect_times(rows, self._warcs) if table == "captures" else rows

    def _upgraded(self, table: str, part: Part) -> Path:
        """A reader leaves such a store as it is, and keeps a copy with the judgements."""
        name = self.path_of(table, part).name
        tables = self.manifest.tables["captures"] if self._warcs else ()
        key = source_key(repr((self.manifest.snapshots[0], self._scrubber.names, tables)))
        copy = self.folder / JUDGED / f"upgraded-{key}" / name
        if not is_whole(copy, part.rows) and not takes_files(copy.parent):
            copy = Path(self._scratch.name, name)
        if not is_whole(copy, part.rows):
            with atomic_file(copy, ours=True) as file:
                write_groups(file, table, *self.upgraded_groups(table, part))
        return copy

    def __getstate__(self) -> dict[str, object]:
        return {"folder": self.folder, "manifest": self.manifest}

    @cached_property
    def _warcs(self) -> set[str]:
        return {each.name for each in self.sources if each.kind == "warc"}

    @cached_property
    def _followed(self) -> "Followed | None":
        """The redirects of outdated files, which took their targets however far apart they were."""
        if not self._warcs:
            return None
        from botstance.census.redirects import Followed

        def captures() -> Iterator[pa.Table]:
            for part in self.manifest.tables["captures"]:
                yield from self._scrubbed_groups("captures", part)

        # A store that is not public has no labels, and would lose most redirects to a page.
        sightings, is_public = self.tuples("labels", ["url", "time"]), self.manifest.is_public
        return Followed(captures, sightings=sightings, presumes_close=not is_public)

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
