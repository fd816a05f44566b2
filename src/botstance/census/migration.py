"""The migration of stores that earlier versions wrote. It has two steps.

1. A store whose manifest lacks `is_public` holds every header and each source's full path. It loses
   what `net.privacy` leaves out, and a WARC's response that was cut short becomes a failure.
2. Captures that lack their last two columns have each WARC's redirect joined to its target, however
   far apart the two were. Those redirects are followed again.

A reader gets upgraded copies of such files, and the first writer makes the change for good.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from botstance._util.dates import http_time
from botstance._util.files import atomic_file
from botstance.census.manifest import StoreManifest, StorePart, StoreSource
from botstance.census.parquet_files import (
    JUDGED,
    footer_of,
    groups_in,
    is_whole,
    open_part,
    part_path,
    takes_files,
    write_groups,
)
from botstance.census.recorded_redirects import Chain, RecordedResponse, RedirectChains, StoredChain
from botstance.census.rows import CAPTURES, CLOSE_IN_TIME, CUT_IN_WARC, to_capture
from botstance.net.privacy import (
    public_capture,
    public_cell,
    public_name,
    public_text,
    public_url,
    source_key,
)
from botstance.robots.readings import SIZE_LIMIT
from botstance.stance.capture import REDIRECT_STATUSES, Capture, Failure

_SCRUBBED_TABLES = ("captures", "signals", "held")
_OF_CAPTURE = ["url", "final_url", "status", "headers", "redirects", "failure", "detail"]
_WritePart = Callable[[StoreManifest, str, pa.Schema, Iterable[pa.Table]], StoreManifest]


class Migration:
    """A store's sources and files as they would be written today."""

    def __init__(self, folder: Path, manifest: StoreManifest) -> None:
        self._folder = folder
        self._manifest = manifest

    @cached_property
    def sources(self) -> tuple[StoreSource, ...]:
        if self._manifest.is_public:
            return self._manifest.sources
        return tuple(
            replace(
                each,
                name=self._names[each.name],
                key=each.key or source_key(each.name),
                formerly=tuple(self._names[old] for old in each.formerly),
                samples=tuple(map(public_text, each.samples)),
            )
            for each in self._manifest.sources
        )

    def is_outdated(self, table: str, part: StorePart) -> bool:
        if not self._manifest.is_public and table in _SCRUBBED_TABLES:
            return True
        path = part_path(self._folder, table, part)
        return table == "captures" and "answered_at" not in footer_of(path).schema.names

    def upgraded_copy(self, table: str, part: StorePart) -> Path:
        """A copy of an outdated file for a reader, kept with the judgements if it can be."""
        name = part_path(self._folder, table, part).name
        captures = self._manifest.tables["captures"] if self._warcs else ()
        key = source_key(repr((self._manifest.snapshots[0], self._names, captures)))
        copy = self._folder / JUDGED / f"upgraded-{key}" / name
        if not is_whole(copy, part.rows) and not takes_files(copy.parent):
            copy = Path(self._scratch.name, name)
        if not is_whole(copy, part.rows):
            with atomic_file(copy, ours=True) as file:
                write_groups(file, table, *self._upgraded(table, part))
        return copy

    def upgraded_manifest(self, write_part: _WritePart) -> StoreManifest:
        """The manifest to publish, once `write_part` has replaced each outdated file."""
        manifest = replace(self._manifest, sources=self.sources, is_public=True)
        for name, parts in self._manifest.tables.items():
            manifest = manifest.with_table(name, ())
            for part in parts:
                if self.is_outdated(name, part):
                    manifest = write_part(manifest, name, *self._upgraded(name, part))
                else:
                    manifest = manifest.with_part(name, part)
        return manifest

    def _upgraded(self, table: str, part: StorePart) -> tuple[pa.Schema, Iterator[pa.Table]]:
        groups = self._public_groups(table, [part])
        if table == "captures":
            return CAPTURES, map(self._chains.amended, groups) if self._warcs else groups
        with open_part(part_path(self._folder, table, part)) as file:
            return file.schema_arrow, groups

    def _public_groups(self, table: str, parts: Iterable[StorePart]) -> Iterator[pa.Table]:
        for part in parts:
            for rows in groups_in(part_path(self._folder, table, part)):
                rows = rows if self._manifest.is_public else self._scrubbed(table, rows)
                yield _with_redirect_times(rows, self._warcs) if table == "captures" else rows

    def _scrubbed(self, table: str, rows: pa.Table) -> pa.Table:
        if table == "signals":
            evidence = list(map(_evidence, rows["evidence"].to_pylist()))
            pages = [[(public_url(u), v) for u, v in row] for row in rows["tdm_pages"].to_pylist()]
            return _with_columns(rows, evidence=evidence, tdm_pages=pages)
        sources = [self._names.get(each, each) for each in rows["source"].to_pylist()]
        if table == "held":
            held = (msgspec.msgpack.decode(x, type=Capture) for x in rows["capture"].to_pylist())
            packed = [msgspec.msgpack.encode(public_capture(each)) for each in held]
            return _with_columns(rows, source=sources, capture=packed)
        cells = [[(k, public_cell(v)) for k, v in row] for row in rows["columns"].to_pylist()]
        rows = _with_columns(rows, source=sources, columns=cells)
        if rows["url"].null_count == rows.num_rows:
            return rows
        fetched = rows.select([*_OF_CAPTURE, "truncated", "digest"]).to_pylist()
        for row, source in zip(fetched, sources, strict=True):
            _scrub(row, row["truncated"] and source in self._warcs and row["digest"] in self._cut)
        return _with_columns(rows, **{name: [row[name] for row in fetched] for name in _OF_CAPTURE})

    def _tuples(self, table: str, *columns: str) -> Iterator[tuple[Any, ...]]:
        for part in self._manifest.tables.get(table, ()):
            for rows in groups_in(part_path(self._folder, table, part), columns):
                yield from zip(*(rows[name].to_pylist() for name in columns), strict=True)

    @cached_property
    def _names(self) -> dict[str, str]:
        """Each source's name without its folders, by its path."""
        taken: set[str] = set()
        places = [each.name for each in self._manifest.sources]
        places += [old for each in self._manifest.sources for old in each.formerly]
        return {place: public_name(place, taken) for place in dict.fromkeys(places)}

    @cached_property
    def _warcs(self) -> set[str]:
        return {each.name for each in self.sources if each.kind == "warc"}

    @cached_property
    def _cut(self) -> set[str]:
        """The digests of the truncated bodies that end before a crawler would stop reading."""
        captures = self._tuples("captures", "digest", "truncated")
        truncated = {digest for digest, is_truncated in captures if is_truncated}
        sizes = self._tuples("bodies", "digest", "size")
        return {digest for digest, size in sizes if digest in truncated and size < SIZE_LIMIT}

    @cached_property
    def _chains(self) -> RedirectChains:
        return _OldChains(
            lambda: self._public_groups("captures", self._manifest.tables["captures"]),
            self._tuples("labels", "url", "time"),
            # Such a store has no labels, and would lose most redirects to a page.
            presumes_close=not self._manifest.is_public,
        )

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="botstance-")


class _OldChains(RedirectChains):
    """An old store's redirect chains. It dates even those whose last page was not captured.

    The page's time is that of its record in `labels`, or else its Date header. With neither, the
    two stay joined only if `presumes_close`.
    """

    def __init__(
        self,
        captures: Callable[[], Iterable[pa.Table]],
        labels: Iterable[tuple[Any, ...]],
        presumes_close: bool,
    ) -> None:
        self._labels, self._presumes_close = labels, presumes_close
        super().__init__(captures)

    @cached_property
    def _page_times(self) -> defaultdict[str, list[datetime]]:
        undated = {url for _, was in self._starts if not was.answered_at for url in was.urls}
        times = defaultdict(list)
        for url, time in self._labels:
            if url in undated:
                times[url].append(time)
        return times

    def _chain_to_lost_page(self, start: RecordedResponse, was: StoredChain, chain: Chain) -> Chain:
        if chain.lacking in self._responses:
            return chain
        said = http_time(was.date) or (start.time if self._presumes_close else None)
        hops = [start]
        for url, status in zip(was.urls, was.statuses, strict=True):
            time = min(self._page_times[url], key=lambda x: (abs(x - start.time), x), default=said)
            if time is None or abs(time - start.time) > CLOSE_IN_TIME:
                return chain
            hops.append(RecordedResponse(url, time, status, None, start.id))
        return Chain(hops[:-1], hops[-1])


def _with_redirect_times(rows: pa.Table, warcs: set[str]) -> pa.Table:
    """Captures that may lack the last two columns. A WARC's redirect then has its own time."""
    if "answered_at" in rows.schema.names:
        return rows
    sent = none = pa.nulls(rows.num_rows, rows["time"].type)
    if warcs:
        cells = (rows[name].to_pylist() for name in ("source", "status", "redirects", "time"))
        times = [
            time if source in warcs and (hops or status in REDIRECT_STATUSES) else None
            for source, status, hops, time in zip(*cells, strict=True)
        ]
        sent = pa.array(times, none.type)
    return pa.table([*rows.columns, sent, none], schema=CAPTURES)


def _with_columns(rows: pa.Table, **columns: Any) -> pa.Table:
    """The rows with other cells in these columns."""
    for name, cells in columns.items():
        field = rows.schema.field(name)
        rows = rows.set_column(rows.schema.names.index(name), field, pa.array(cells, field.type))
    return rows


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
