"""The part of `collect` that imports past captures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from botstance.census.collecting.archives.archive import Archive, Gaps
from botstance.census.collecting.archives.histories import import_histories
from botstance.census.collecting.archives.importing import Importer
from botstance.census.collecting.archives.ranges import import_ranges
from botstance.census.collecting.archives.replay_lists import import_replays
from botstance.census.collecting.archives.tables import import_table
from botstance.census.collecting.row_counts import Progress, Say
from botstance.census.collecting.settling import settle
from botstance.census.collecting.sources import Input
from botstance.census.writer import Writer
from botstance.errors import InputError
from botstance.net.client import run_blocking
from botstance.net.privacy import public_text
from botstance.net.settings import FetchSettings


@dataclass(slots=True)
class Imported:
    gaps: Gaps = field(default_factory=Gaps)
    # The captures with no date, by source.
    undated: dict[str, int] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)


def import_all(
    writer: Writer,
    inputs: list[Input],
    archive: Archive | None,
    columns: Sequence[str],
    settings: FetchSettings,
    progress: Progress,
    say: Say,
) -> Imported:
    importer, done = Importer(writer), Imported()

    def read(each: Input) -> list[str]:
        path = each.location
        if each.kind == "index":
            return import_ranges(importer, path, columns, progress)
        if each.kind == "replays":
            return run_blocking(import_replays(importer, path, columns, settings, progress, say))
        if each.kind == "archive" and archive:
            rows, gaps = each.rows(), done.gaps
            run_blocking(import_histories(importer, rows, archive, settings, gaps, progress, say))
            return []
        with progress("row", None) as advance:
            if undated := import_table(importer, path, columns, advance):
                done.undated[each.name] = undated
        return []

    for each in inputs:
        with importer.reading(each.name):
            try:
                done.errors += (f"{each.name}: {public_text(error)}" for error in read(each))
            except InputError as error:
                done.errors.append(str(error))
                importer.counts.reject("it could not be read to its end")
    # What is held for a WARC that is yet to be read must stay so.
    sources = writer.current_sources().values()
    is_waiting = any(
        each.size is None if each.kind == "warc" else each.kind == "index" and each.pending
        for each in sources
    )
    settle(writer, keeps_held=is_waiting)
    return done
