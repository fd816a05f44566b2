"""`Writer`, which adds to a store.

A commit writes new files and then replaces the manifest. Whenever the process stops, the manifest
lists only whole files, and the next writer deletes those that it does not list.
"""

import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from botstance._util import files
from botstance._util.stored import lock_folder
from botstance.census.manifest import (
    MANIFEST_NAME,
    Snapshot,
    StoreManifest,
    StorePart,
    StoreSource,
    read_manifest,
)
from botstance.census.migration import Migration
from botstance.census.parquet_files import (
    JUDGED,
    check_part,
    crc32_of,
    footer_of,
    rows_in,
    write_groups,
)
from botstance.census.rows import BODIES, CAPTURES, SIGNALS, Batch, Entry, VisitRow, batch_of
from botstance.census.store import Store, sha256_of
from botstance.errors import InputError

_LOCK_NAME = ".botstance-lock"
_PART_NAME = re.compile(r"\d{8,}\.parquet")
_GROUP_BYTES = 4 * 1024 * 1024
_GROUP_VISITS = 100
_MOST_SMALL_FILES = 16
_Change = Callable[[pa.Table], pa.Table]
# A store that was backed up with hard links can still be written.
write_atomically = partial(files.write_atomically, ours=True)


@contextmanager
def open_writer(folder: str | os.PathLike[str]) -> Iterator["Writer"]:
    """Open or create a store, locking out other writers. Raises InputError."""
    with lock_store(folder) as writer:
        writer.prepare()
        yield writer
        writer.sweep()


@contextmanager
def lock_store(folder: str | os.PathLike[str]) -> Iterator["Writer"]:
    """A writer that has not yet checked or upgraded the store's files, as a repair needs."""
    path = Path(folder)
    _refuse_foreign(path)
    with lock_folder(path, _LOCK_NAME):
        if not (path / MANIFEST_NAME).exists():
            _save(path, StoreManifest(snapshots=(Snapshot(1, datetime.now(UTC)),), is_public=True))
        yield Writer(path)


class Writer(Store):
    """A store open for writing, from `open_writer`. Each change is one atomic commit."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._merged: set[str] = set()

    def prepare(self) -> None:
        """Check the files, upgrade those that are outdated, and clear up after a killed writer."""
        for name in self.manifest.tables:
            for part in self.manifest.tables[name]:
                check_part(self.path_of(name, part), part, thorough=name != "bodies")
        upgraded = self._migration.upgraded_manifest(self.write_part)
        if upgraded != self.manifest:
            shutil.rmtree(self.folder / JUDGED, ignore_errors=True)
            self.publish(upgraded)
        self.sweep()
        if "captures" not in self.manifest.tables:
            self.commit(tables={"captures": CAPTURES.empty_table(), "bodies": BODIES.empty_table()})

    def append(self, entries: Iterable[Entry], source: str) -> None:
        """Add captures to the latest snapshot. Nothing is taken for a duplicate."""
        self.commit([batch_of(entries, source)])

    def start_snapshot(self) -> None:
        """Begin the next snapshot, to which later captures are added."""
        snapshots = (*self.manifest.snapshots, Snapshot(self.snapshot + 1, datetime.now(UTC)))
        self.publish(replace(self.manifest, snapshots=snapshots))

    def current_sources(self) -> dict[str, StoreSource]:
        """The sources of the latest snapshot, by name."""
        return {each.name: each for each in self.sources if each.snapshot == self.snapshot}

    def commit(
        self,
        batches: Sequence[Batch] = (),
        *,
        sources: Iterable[StoreSource] = (),
        tables: Mapping[str, pa.Table] | None = None,
        clear: Sequence[str] = (),
        forget: Sequence[str] = (),
    ) -> None:
        """Add batches, and rows of other `tables`, after emptying the tables in `clear`.

        `sources` replace those of the same names. The batches' rows are then added to their counts.
        Sources in `forget` are dropped, because one of `sources` has taken over their captures.
        """
        manifest = replace(self.manifest, tables=self.manifest.tables | dict.fromkeys(clear, ()))
        added: Counter[str] = Counter()
        fresh = self._fresh_bodies(batches)
        if fresh:
            manifest = self.write_part(manifest, "bodies", BODIES, _body_groups(fresh))
        if rows := [batch.captures for batch in batches if batch.captures.num_rows]:
            captures = pa.concat_tables(rows)
            added.update(captures["source"].to_pylist())
            ids = range(manifest.next_id, manifest.next_id + captures.num_rows)
            columns = [ids, [self.snapshot] * len(ids), *captures.columns]
            numbered = pa.table(columns, schema=CAPTURES)
            manifest = self.write_part(manifest, "captures", CAPTURES, [numbered])
            manifest = replace(manifest, next_id=ids.stop)
        if visits := [visit for batch in batches for visit in batch.visits]:
            groups = _visit_groups(visits, self.snapshot)
            manifest = self.write_part(manifest, "signals", SIGNALS, groups)
        for name, table in (tables or {}).items():
            manifest = self.write_part(manifest, name, table.schema, [table])
        retried = Counter(name for batch in batches for name in batch.retried)
        self.publish(
            replace(manifest, sources=self._sources_after(sources, added, retried, forget))
        )
        if fresh:
            self._known_digests.update(map(_short_digest, fresh))

    def discard(self, unwanted: Callable[[pa.Table], Sequence[bool]]) -> None:
        """Take out the captures that `unwanted` marks in each file. They become pending again."""
        removed: Counter[str] = Counter()

        def kept(rows: pa.Table) -> pa.Table:
            if not any(marks := unwanted(rows)):
                return rows
            removed.update(rows.filter(marks)["source"].to_pylist())
            return rows.filter([not mark for mark in marks])

        manifest = self.rewritten(self.manifest, kept)
        # A list may be back under a name that another has taken over, with the captures.
        current = self.current_sources().values()
        owners = {name: each.name for each in current for name in each.formerly}
        lost = Counter(owners.get(name, name) for name in removed.elements())
        sources = [
            replace(each, captures=each.captures - lost[each.name], finished=False)
            for each in current
            if lost[each.name]
        ]
        self.publish(replace(manifest, sources=self._sources_after(sources, Counter(), Counter())))

    def compact(self) -> None:
        """Merge the small files of captures and of bodies, once a table has many.

        A reader may be using them, so they stay until the next call or the next writer.
        """
        self._merged = set()
        for name, schema in (("captures", CAPTURES), ("bodies", BODIES)):
            parts = self.manifest.tables[name]
            small = [part for part in parts if _is_small(self.path_of(name, part))]
            if len(small) < _MOST_SMALL_FILES:
                continue
            paths = [str(self.path_of(name, part)) for part in small]
            rows = pa.concat_tables([rows_in(path) for path in paths])
            groups: Iterable[pa.Table] = [rows]
            if name == "bodies":
                groups = _body_groups({row["digest"]: row["body"] for row in rows.to_pylist()})
            rest = tuple(part for part in parts if part not in small)
            manifest = self.manifest.with_table(name, rest)
            self.publish(self.write_part(manifest, name, schema, groups))
            self._merged.update(paths)

    def rewritten(self, manifest: StoreManifest, change: _Change) -> StoreManifest:
        """The manifest to publish, with a new file of captures for each that `change` alters."""
        parts, manifest = manifest.tables.get("captures", ()), manifest.with_table("captures", ())
        for part in parts:
            rows = rows_in(self.path_of("captures", part))
            if (changed := change(rows)) is rows:
                manifest = manifest.with_part("captures", part)
            else:
                manifest = self.write_part(manifest, "captures", changed.schema, [changed])
        return manifest

    @cached_property
    def _known_digests(self) -> set[int]:
        return {_short_digest(digest) for (digest,) in self.tuples("bodies", ["digest"])}

    def _fresh_bodies(self, batches: Sequence[Batch]) -> dict[str, bytes]:
        return {
            digest: body
            for batch in batches
            for digest, body in batch.bodies.items()
            if _short_digest(digest) not in self._known_digests
        }

    def _sources_after(
        self,
        updates: Iterable[StoreSource],
        added: Counter[str],
        retried: Counter[str],
        forget: Sequence[str] = (),
    ) -> tuple[StoreSource, ...]:
        current = self.current_sources()
        for name in forget:
            del current[name]
        for source in updates:
            current[source.name] = replace(source, snapshot=self.snapshot)
        for name, count in added.items():
            source = current.get(name) or StoreSource(
                name=name, kind="api", snapshot=self.snapshot, finished=True
            )
            current[name] = replace(
                source,
                rows=source.rows + max(0, count - retried[name] - source.pending),
                captures=source.captures + count,
                retried=source.retried + retried[name],
            )
        earlier = (each for each in self.sources if each.snapshot != self.snapshot)
        return (*earlier, *current.values())

    def write_part(
        self, manifest: StoreManifest, name: str, schema: pa.Schema, groups: Iterable[pa.Table]
    ) -> StoreManifest:
        """A new file of a table, and the manifest that lists it, which is yet to be published."""
        path = self.path_of(name, StorePart(manifest.next_part, 0))
        try:
            path.parent.mkdir(exist_ok=True)
            with open(path, "wb") as file:
                rows = write_groups(file, name, schema, groups)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            path.unlink(missing_ok=True)
            raise InputError(f"cannot write {str(path)!r}: {error.strerror or error}") from error
        part = StorePart(manifest.next_part, rows, crc32_of(path), sha256_of(path))
        return replace(manifest.with_part(name, part), next_part=manifest.next_part + 1)

    def publish(self, manifest: StoreManifest) -> None:
        """Replace the manifest, which commits the files that it lists."""
        _save(self.folder, manifest)
        self.manifest = manifest
        self._migration = Migration(self.folder, manifest)

    def sweep(self) -> None:
        """Delete the files that the manifest does not list."""
        for name in {"captures", "bodies", "signals", *self.manifest.tables}:
            parts = self.manifest.tables.get(name, ())
            listed = {*(str(self.path_of(name, part)) for part in parts), *self._merged}
            for path in (self.folder / name).glob("*.parquet"):
                if _PART_NAME.fullmatch(path.name) and str(path) not in listed:
                    for judged in self.folder.glob(f"{JUDGED}/*/{path.name}"):
                        judged.unlink(missing_ok=True)
                    path.unlink()
        for path in self.folder.glob(".botstance-*.tmp"):
            path.unlink()


def _refuse_foreign(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_dir():
        raise InputError(f"{str(path)!r} is a file; a store needs a folder")
    if (path / MANIFEST_NAME).exists():
        read_manifest(path)
    elif any(not name.startswith(".botstance-") for name in os.listdir(path)):
        raise InputError(f"{str(path)!r} holds other files and is no store; choose a new folder")


def _is_small(path: Path) -> bool:
    footer = footer_of(path)
    groups = map(footer.row_group, range(footer.num_row_groups))
    return bool(sum(group.total_byte_size for group in groups) < _GROUP_BYTES)


def _save(folder: Path, manifest: StoreManifest) -> None:
    write_atomically(folder / MANIFEST_NAME, msgspec.json.encode(manifest) + b"\n")


def _short_digest(digest: str) -> int:
    """A digest's first 128 bits, which take a third of the memory."""
    return int(digest[:32], 16)


def _visit_groups(visits: list[VisitRow], snapshot: int) -> Iterator[pa.Table]:
    for start in range(0, len(visits), _GROUP_VISITS):
        group = visits[start : start + _GROUP_VISITS]
        yield pa.table([[snapshot] * len(group), *zip(*group, strict=True)], schema=SIGNALS)


def _body_groups(bodies: dict[str, bytes]) -> Iterator[pa.Table]:
    group: dict[str, bytes] = {}
    size = 0
    for left, (digest, body) in enumerate(bodies.items(), 1 - len(bodies)):
        group[digest] = body
        size += len(body)
        if size >= _GROUP_BYTES or not left:
            columns = [list(group), list(map(len, group.values())), list(group.values())]
            yield pa.table(columns, schema=BODIES)
            group, size = {}, 0
