"""The `census collect` job. The network's modules load only for a source that needs them."""

import os
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from botstance.census.collecting.archives.archive import Archive, Gaps
from botstance.census.collecting.archives.importer import Importer
from botstance.census.collecting.datasets import Datasets
from botstance.census.collecting.fetch_plan import (
    Backlog,
    FetchCounts,
    FetchPlan,
    count_taken_over,
    endings,
    forget_private_refusals,
    visited_hosts,
)
from botstance.census.collecting.folders import collect_folders
from botstance.census.collecting.held_records import store_held_records
from botstance.census.collecting.host_lists import Listed
from botstance.census.collecting.row_counts import Progress, Say, no_progress
from botstance.census.collecting.sources import Input, find_inputs
from botstance.census.manifest import StoreSource
from botstance.census.writer import Writer, open_writer
from botstance.errors import InputError
from botstance.net.origin import Origin, parse_origin
from botstance.net.privacy import public_name, public_text, source_key
from botstance.net.settings import POLITE, FetchSettings
from botstance.parallel.engines import IN_PROCESS, Engine

_IMPORTED = ("table", "index", "replays", "archive")


class Collected(Struct, frozen=True):
    """What `collect` added to a store."""

    store: str
    snapshot: int
    added: int
    """The captures that this run made."""
    sources: list[StoreSource]
    """Those named, with what earlier runs did for them in this snapshot."""
    failures: dict[str, int]
    """How many listed hosts gave no answer, by the `Failure`."""
    signals: int = 0
    """The hosts whose signals this run stored."""
    unasked: dict[str, int] = {}
    """How many hosts this machine failed to ask, by the `Failure`. They stay pending."""
    nothing_answered: bool = False
    """No listed host has an answer, or this run had new hosts and got none."""
    undated: dict[str, int] = {}
    """How many saved files have no date in their path, by set; and rows with none, by table."""
    datasets: list[str] = []
    """The sources of which only the hosts were taken."""
    unread: list[str] = []
    """Why shards of those, or rows of an import, could not be read."""
    gaps: Gaps | None = None
    """What the archive did not show, if one was asked."""


def collect(
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    store: str | os.PathLike[str],
    settings: FetchSettings = POLITE,
    engine: Engine = IN_PROCESS,
    *,
    again: bool = False,
    signals: bool = False,
    column: str | Sequence[str] = (),
    archive: Archive | None = None,
    progress: Progress = no_progress,
    say: Say = lambda _: None,
) -> Collected:
    """Add what the store's latest snapshot lacks of the sources. Raises InputError.

    With `again`, start a new snapshot first, unless the latest is unfinished for these sources.
    With `signals`, also read the listed hosts' home pages, legal pages and well-known files.
    `column` names a dataset's URL columns. With an `archive`, the listed hosts are looked up there
    and not fetched; `say` is told beforehand how long that will take.
    """
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    columns = [column] if isinstance(column, str) else column
    with progress("URL", None) as advance:
        inputs = find_inputs(
            [os.fspath(each) for each in paths], Datasets(columns, advance).inputs_in
        )
    if archive is not None:
        if signals or not any(each.kind == "list" for each in inputs):
            raise InputError("--archive needs a list of hosts as a source, and reads no --signals")
        for each in (each for each in inputs if each.kind == "list"):
            each.kind, each.archive = "archive", archive.name
    if signals and not any(each.kind == "list" for each in inputs):
        raise InputError("--signals fetches pages, so it needs a list of hosts as a source")
    # An engine that cannot run is refused before the store is touched.
    engine.check()
    with open_writer(store) as writer:
        _name_sources(writer, inputs)
        current = writer.current_sources()
        begun = [current[each.name] for each in inputs if each.name in current]
        if again and current and all(each.finished or each.unasked for each in begun):
            if writer.count("held"):
                _collect_warcs(writer, [], engine, no_progress)
            writer.start_snapshot()
        first_id, visits_before = writer.manifest.next_id, writer.count("signals")
        _record_sources(writer, inputs)
        undated: dict[str, int] = {}
        if folders := [each for each in inputs if each.kind == "folder"]:
            with progress("file", None) as advance:
                found, sets = collect_folders(writer, folders, advance)
            undated |= sets
            inputs = list({each.place: each for each in (*inputs, *found)}.values())
            _name_sources(writer, inputs)
            _record_sources(writer, inputs)
        if warcs := [each for each in inputs if each.kind == "warc"]:
            _collect_warcs(writer, warcs, engine, progress)
        gaps, unread = None, [error for x in inputs if x.dataset for error in x.dataset.errors]
        if past := [each for each in inputs if each.kind in _IMPORTED]:
            gaps = Gaps() if archive else None
            importer = Importer(writer, columns, settings, progress, say)
            errors, tables = _import(importer, past, archive, gaps)
            unread, undated = unread + errors, undated | tables
        fetched, is_new = FetchCounts(), False
        if lists := [each for each in inputs if each.kind == "list"]:
            backlog, is_new = _plan(writer, lists, settings, signals)
            fetched = _fetch(writer, backlog, settings, engine, progress)
            current = writer.current_sources()
            left = [(current[each.name], fetched.unasked[each.name]) for each in lists]
            writer.commit(sources=[replace(x, finished=not n, unasked=n) for x, n in left])
        current = writer.current_sources()
        ended = endings(writer, _all_names(writer, lists))
        # Hosts that are gone for good fail on every rerun, which does not make it a failed one.
        is_silent = is_new or (not ended[None] and bool(ended or fetched.asked))
        return Collected(
            os.fspath(store),
            writer.snapshot,
            writer.manifest.next_id - first_id,
            [current[each.name] for each in inputs],
            {failure: count for failure, count in ended.most_common() if failure},
            writer.count("signals") - visits_before,
            dict(fetched.ours.most_common()),
            is_silent and not fetched.answered,
            undated,
            [each.name for each in inputs if each.dataset],
            unread,
            gaps,
        )


def collect_origins(
    origins: Iterable[Origin | str],
    store: str | os.PathLike[str],
    settings: FetchSettings = POLITE,
    engine: Engine = IN_PROCESS,
    *,
    source: str = "fetched on demand",
    progress: Progress = no_progress,
) -> int:
    """Fetch those that the latest snapshot lacks or failed to get, and return how many that was.

    The store is created if need be. Text that is no host or URL is passed over.
    """
    with open_writer(store) as writer:
        plan = FetchPlan(writer)
        plan.add(_listed(each, source) for each in origins)
        _fetch(writer, plan.backlog, settings, engine, progress)
        return len(plan.backlog)


def fetch_origins(
    writer: Writer,
    origins: Iterable[Origin],
    source: str,
    settings: FetchSettings = POLITE,
    engine: Engine = IN_PROCESS,
    progress: Progress = no_progress,
) -> None:
    """Add a capture and a visit of each, whatever the store holds. No stored capture is read."""
    backlog = Backlog()
    for origin in origins:
        backlog.append(Listed(origin, source, needs_signals=True))
    _fetch(writer, backlog, settings, engine, progress)


def _listed(origin: Origin | str, source: str) -> Listed | InputError:
    try:
        return Listed(parse_origin(origin) if isinstance(origin, str) else origin, source)
    except InputError as error:
        return error


def _name_sources(writer: Writer, inputs: list[Input]) -> None:
    """Give each the name that the store has for it, or a new one that holds no folder."""
    known = {each.key: each.name for each in writer.sources}
    taken = {name for each in writer.sources for name in (each.name, *each.formerly)}
    for each in inputs:
        each.name = known.get(source_key(each.place)) or public_name(each.place, taken)


def _record_sources(writer: Writer, inputs: list[Input]) -> None:
    """Record new sources at once, so that a stopped run is known to be unfinished."""
    known = writer.current_sources()
    if new := [each for each in inputs if each.name not in known]:
        writer.commit(
            sources=[StoreSource(name=x.name, kind=x.kind, key=source_key(x.place)) for x in new]
        )


def _all_names(writer: Writer, inputs: list[Input]) -> set[str]:
    current = writer.current_sources()
    return {name for each in inputs for name in (each.name, *current[each.name].formerly)}


def _plan(
    writer: Writer, lists: list[Input], settings: FetchSettings, signals: bool
) -> tuple[Backlog, bool]:
    """The hosts to fetch, and whether any has no capture yet."""
    before = writer.current_sources()
    if settings.allow_private:
        rows = (row for each in lists for row in each.rows())
        forget_private_refusals(writer, _all_names(writer, lists), rows)
    plan = FetchPlan(writer, visited_hosts(writer, settings.allow_private) if signals else None)
    named = {each.name for each in lists}
    for each in lists:
        plan.add_list(each.name, each.rows(), named)
        each.data = b""
    count_taken_over(writer, before, named)
    return plan.backlog, plan.uncaptured > 0


def _fetch(
    writer: Writer, backlog: Backlog, settings: FetchSettings, engine: Engine, progress: Progress
) -> FetchCounts:
    if not backlog:
        return FetchCounts()
    from botstance.census.collecting.live_fetch import fetch_backlog

    with progress("host", len(backlog)) as advance:
        return fetch_backlog(writer, backlog, settings, engine, advance)


def _collect_warcs(writer: Writer, warcs: list[Input], engine: Engine, progress: Progress) -> None:
    from botstance.census.collecting.warcs import collect_warcs

    with progress("WARC", len(warcs)) as advance:
        collect_warcs(writer, warcs, engine, advance)


def _import(
    importer: Importer, inputs: list[Input], archive: Archive | None, gaps: Gaps | None
) -> tuple[list[str], dict[str, int]]:
    """Import past captures. Returns why any could not be read, and each table's undated rows."""
    from botstance.census.collecting.archives.capture_tables import import_table
    from botstance.census.collecting.archives.host_histories import import_histories
    from botstance.census.collecting.archives.index_rows import import_ranges
    from botstance.census.collecting.archives.replay_urls import import_replays
    from botstance.net.client import run_blocking

    writer, undated = importer.writer, {}
    errors: list[str] = []

    def read(each: Input) -> list[str]:
        if each.kind == "index":
            return import_ranges(importer, each.location)
        if each.kind == "replays":
            return run_blocking(import_replays(importer, each.location))
        if each.kind == "archive" and archive and gaps:
            run_blocking(import_histories(importer, each.rows(), archive, gaps))
            return []
        with importer.progress("row", None) as advance:
            if count := import_table(importer, each.location, advance):
                undated[each.name] = count
        return []

    for each in inputs:
        with importer.reading(each.name):
            try:
                errors += (f"{each.name}: {public_text(error)}" for error in read(each))
            except InputError as error:
                errors.append(str(error))
                importer.counts.reject("it could not be read to its end")
    # What is held for a WARC that is yet to be read must stay so.
    is_waiting = any(
        each.size is None if each.kind == "warc" else each.kind == "index" and each.pending
        for each in writer.current_sources().values()
    )
    store_held_records(writer, keeps_held=is_waiting)
    return errors, undated
