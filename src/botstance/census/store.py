"""`Store`, which reads a store: Parquet files, and a manifest that lists those that are committed.

A reader needs no lock and sees the store as it was when opened. `writer.py` adds to one.
"""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from botstance.census.manifest import StorePart, StoreSource, read_manifest
from botstance.census.migration import Migration
from botstance.census.parquet_files import check_part, groups_in, open_part, part_path
from botstance.census.rows import Entry, to_entry

_JUDGED_TABLES = ("captures", "bodies", "signals")
_UNDATED = datetime.min.replace(tzinfo=UTC)


class Store:
    """A census store as it was when opened: the robots.txt captures of many hosts."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        """Open the store. Raises InputError for a folder that is none, or of a newer format."""
        self.folder = Path(folder)
        self.manifest = read_manifest(self.folder)

    @property
    def sources(self) -> Sequence[StoreSource]:
        """The lists, WARCs and folders that the captures came from."""
        return self.manifest.sources if self.manifest.is_public else self._migration.sources

    @property
    def snapshot(self) -> int:
        """The number of the latest snapshot, to which captures are added."""
        return self.manifest.snapshots[-1].number

    def files(self, table: str, *, thorough: bool = False) -> list[str]:
        """The committed files of a table. `captures` and `bodies` have at least one, for DuckDB.

        Raises InputError for a damaged one. Unless `thorough`, bodies are checked as they are read.
        """
        files = []
        for part in self.manifest.tables.get(table, ()):
            check_part(
                path := self.path_of(table, part), part, thorough=thorough or table != "bodies"
            )
            is_outdated = self._migration.is_outdated(table, part)
            files.append(str(self._migration.upgraded_copy(table, part) if is_outdated else path))
        return files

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

    def path_of(self, table: str, part: StorePart) -> Path:
        """The path of one of a table's files."""
        return part_path(self.folder, table, part)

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
        self, hosts: Collection[str], redirected: Mapping[int, str] | None = None
    ) -> dict[str, list[Entry]]:
        """Each host's captures, oldest first; undated ones come before dated ones.

        `redirected` adds captures by id, each under the host at which it ended and as of then.
        """
        rows = [(row["host"], row) for row in self.find("captures", "host", hosts)]
        if redirected:
            others = (
                (redirected[row["id"]], row) for row in self.find("captures", "id", redirected)
            )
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

    def __getstate__(self) -> dict[str, object]:
        return {"folder": self.folder, "manifest": self.manifest}

    @cached_property
    def _migration(self) -> Migration:
        return Migration(self.folder.absolute(), self.manifest)


def sha256_of(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
