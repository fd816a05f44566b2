"""The `census repair` job: set damaged files aside, and keep every row that can be trusted."""

import os
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct
from msgspec.structs import replace

from botstance.census.manifest import StoreManifest, StorePart, StoreSource, read_manifest
from botstance.census.parquet_files import (
    JUDGED,
    DamagedPartError,
    check_part,
    groups_in,
    open_part,
)
from botstance.census.rows import BODIES, CAPTURES, LOST_BODY, are_sound, digest_of
from botstance.census.writer import Writer, lock_store
from botstance.stance.capture import Failure

SET_ASIDE = "damaged"
_WATCH_STEPS = "watch_steps"
_EMPTY = digest_of(b"")
# A source in a snapshot.
_BySource = Counter[tuple[int, str]]


class Damage(Struct, frozen=True):
    file: str
    rows: int
    lost: int


class Repaired(Struct, frozen=True):
    store: str
    damaged: list[Damage]
    unknown: int
    """The captures whose body was lost. They are unreachable until they are collected again."""


def repair(folder: str | os.PathLike[str]) -> Repaired:
    """Set damage aside in one commit. Collecting the same sources then fetches what was lost."""
    read_manifest(Path(folder))
    with lock_store(folder) as writer:
        manifest, damaged = replace(writer.manifest, tables={}), []
        for name, parts in writer.manifest.tables.items():
            manifest = manifest.with_table(name, ())
            for part in parts:
                path = writer.path_of(name, part)
                groups = _salvaged(path, name, part)
                if groups is None:
                    manifest = manifest.with_part(name, part)
                    continue
                if groups:
                    manifest = writer.write_part(manifest, name, groups[0].schema, groups)
                lost = part.rows - sum(each.num_rows for each in groups)
                damaged.append(Damage(f"{name}/{path.name}", part.rows, lost))
        unknown: _BySource = Counter()
        if damaged:
            tables = {each.file.partition("/")[0] for each in damaged}
            # The steps are changes to the state, and mean nothing without it or each other.
            if tables & {"watch", _WATCH_STEPS}:
                manifest = manifest.with_table(_WATCH_STEPS, ())
            manifest = _without_orphans(writer, manifest, unknown)
            sources = _recount(writer, manifest, unknown, "held" in tables)
            for each in damaged:
                _set_aside(writer.folder, each.file)
            writer.publish(replace(manifest, sources=sources))
        shutil.rmtree(writer.folder / JUDGED, ignore_errors=True)
        writer.prepare()
    return Repaired(os.fspath(folder), damaged, unknown.total())


def _salvaged(path: Path, table: str, part: StorePart) -> list[pa.Table] | None:
    """The sound rows of a damaged file, or None if it is whole."""
    with suppress(DamagedPartError):
        check_part(path, part, thorough=True)
        if all(table != "bodies" or all(are_sound(group)) for group in groups_in(path)):
            return None
    groups = []
    with suppress(DamagedPartError, FileNotFoundError), open_part(path) as file:
        # Another number of rows is that of some other file.
        for number in range(file.num_row_groups if file.metadata.num_rows == part.rows else 0):
            with suppress(pa.ArrowInvalid, OSError):
                groups.append(file.read_row_group(number, use_threads=False))
    if table == "bodies":
        groups = [each for each in groups if each.schema.equals(BODIES)]
        return [each.filter(pa.array(are_sound(each), pa.bool_())) for each in groups]
    return [each for each in groups if table != "captures" or _are_captures(each.schema)]


def _are_captures(schema: pa.Schema) -> bool:
    """Whether it has the columns, of which an outdated file lacks the last."""
    return "digest" in schema.names and list(schema) == list(CAPTURES)[: len(schema)]


def _without_orphans(writer: Writer, manifest: StoreManifest, unknown: _BySource) -> StoreManifest:
    """Captures whose body is lost become failures, so that no older one passes for the latest."""
    known = {
        digest
        for part in manifest.tables.get("bodies", ())
        for group in groups_in(writer.path_of("bodies", part), ["digest"])
        for digest in group["digest"].to_pylist()
    }
    if _EMPTY not in known:
        empty = pa.table([[_EMPTY], [0], [b""]], schema=BODIES)
        manifest = writer.write_part(manifest, "bodies", BODIES, [empty])
        known.add(_EMPTY)
    failure = Failure.INCOMPLETE_BODY.value
    failed = {"status": None, "failure": failure, "detail": LOST_BODY, "digest": _EMPTY}

    def as_failures(rows: pa.Table) -> pa.Table:
        if any(lost := [digest not in known for digest in rows["digest"].to_pylist()]):
            unknown.update(_sources_of(rows.filter(lost)))
            for name, value in failed.items():
                column = pc.if_else(lost, pa.scalar(value, rows[name].type), rows[name])
                rows = rows.set_column(CAPTURES.names.index(name), name, column)
        return rows

    if not manifest.tables.get("captures"):
        return writer.write_part(manifest, "captures", CAPTURES, [])
    return writer.rewritten(manifest, as_failures)


def _recount(
    writer: Writer, manifest: StoreManifest, unknown: _BySource, is_held_lost: bool
) -> tuple[StoreSource, ...]:
    """What was lost becomes pending, and a WARC that gave it is to be read again."""
    left: _BySource = Counter()
    for part in manifest.tables["captures"]:
        for group in groups_in(writer.path_of("captures", part), ["snapshot", "source"]):
            left.update(_sources_of(group))
    sources = []
    for each in manifest.sources:
        keys = {(each.snapshot, name) for name in (each.name, *each.formerly)}
        captures = min(each.captures, sum(left[key] for key in keys))
        # A list's failures are tried again as it is.
        void = sum(unknown[key] for key in keys) if each.kind not in ("list", "api") else 0
        if void or captures < each.captures or (is_held_lost and not each.finished):
            retried = min(each.retried + void, captures)
            each = replace(each, captures=captures, retried=retried, size=None, finished=False)
        sources.append(each)
    return tuple(sources)


def _sources_of(rows: pa.Table) -> list[tuple[int, str]]:
    return list(zip(rows["snapshot"].to_pylist(), rows["source"].to_pylist(), strict=True))


def _set_aside(folder: Path, file: str) -> None:
    (folder / SET_ASIDE).mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        (folder / file).replace(folder / SET_ASIDE / file.replace("/", "-"))
