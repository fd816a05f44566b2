"""`Importer`, which stores past captures once each, however often an import is run."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import pyarrow as pa
from msgspec.structs import replace

from botstance.census.collecting.held_records import HELD, held_table
from botstance.census.collecting.row_counts import KnownRecords, Progress, RowCounts, Say, stored
from botstance.census.rows import (
    COMMIT_ROWS,
    LOST_BODY,
    BatchBuilder,
    Entry,
    digest_of,
)
from botstance.census.writer import Writer
from botstance.net.settings import FetchSettings
from botstance.stance.capture import Capture

# What imports need not ask for again, each under a key of its own making.
NOTES = "imported"
_NOTES = pa.schema({"key": pa.string(), "value": pa.string()})
_RECORDED = ("warc", "table", "index", "replays", "archive")
# A table of all a crawl's responses has too many pages to hold.
MOST_PAGE_BYTES = 256 << 20
_BYTES_A_PAGE = 1_000
# Often at first, and then seldom enough that a long run makes few files.
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 2.0, 120.0


class Importer:
    """Counts each row of the source that `reading` names, and commits as it goes."""

    def __init__(
        self,
        writer: Writer,
        url_titles: Sequence[str],
        settings: FetchSettings,
        progress: Progress,
        say: Say,
    ) -> None:
        self.writer, self.url_titles, self.settings = writer, url_titles, settings
        self.progress, self.say = progress, say
        self.notes: dict[str, str] = dict(writer.tuples(NOTES, _NOTES.names))
        self.counts = RowCounts()
        self.pending = 0
        """The source's rows that are yet to be read."""
        self._known = KnownRecords()
        columns = ["host", "scheme", "time", "redirected_at", "status", "digest", "detail"]
        for source, *cells, detail in stored(writer, _RECORDED, columns):
            if detail != LOST_BODY:
                self._known.remember(_key(*cells), source)
        self._name = ""
        self._builder = BatchBuilder()
        self._fresh_notes: dict[str, str] = {}
        self._pages: list[Capture] = []
        self._page_bytes = 0
        self._began = self._committed = time.monotonic()

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """What has been read is kept, however the block ends."""
        self._name, self.counts, self.pending = name, RowCounts(), 0
        is_whole = False
        try:
            yield
            is_whole = not self.pending
        finally:
            self.commit(finished=is_whole)

    def add(self, entry: Entry, digest: str | None = None) -> None:
        """Store a capture, unless it is there. A `digest` is of a body that has been added."""
        capture, has_body = entry.capture, digest is None
        digest = digest or digest_of(capture.body)
        times = capture.fetched_at, entry.redirected_at
        if self._known.admit(
            _key(entry.host, entry.scheme, *times, capture.status, digest), self._name, self.counts
        ):
            self._builder.add(entry, self._name, digest, has_body=has_body)

    def add_body(self, body: bytes) -> str:
        return self._builder.add_body(body)

    def hold(self, page: Capture) -> None:
        """Keep a response that is no robots.txt, until the redirects have been followed."""
        self._page_bytes += len(page.body) + _BYTES_A_PAGE
        if page.fetched_at and self._page_bytes <= MOST_PAGE_BYTES:
            self._pages.append(page)
        self.counts.other += 1

    def note(self, key: str, value: str = "") -> None:
        if self.notes.get(key) != value:
            self.notes[key] = self._fresh_notes[key] = value

    def end_row(self) -> None:
        """Commit if that is due. All that a row gave is in one commit."""
        now = time.monotonic()
        interval = min(max((now - self._began) / 4, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
        is_full = self._builder.is_full or len(self._pages) >= COMMIT_ROWS
        if is_full or (self._fresh_notes and now - self._committed > interval):
            self.commit()

    def commit(self, finished: bool = False) -> None:
        batch, tables = self._builder.build(), {}
        if notes := self._fresh_notes:
            tables[NOTES] = pa.table([list(notes), list(notes.values())], schema=_NOTES)
        if self._pages:
            tables[HELD] = held_table(self._name, self._pages)
        source = self.writer.current_sources()[self._name]
        waiting = batch.captures.num_rows + self.pending
        source = replace(self.counts.applied_to(source, waiting, finished=finished), unasked=0)
        self._fresh_notes, self._pages = {}, []
        self.writer.commit([batch], sources=[source], tables=tables)
        self._committed = time.monotonic()


def _key(
    host: str,
    scheme: str | None,
    when: datetime | None,
    redirected_at: datetime | None,
    status: int | None,
    digest: str,
) -> str:
    """A record's identity. A redirect keeps it when it is joined to its target."""
    if redirected_at:
        return f"{scheme} {host} {redirected_at.timestamp()}"
    return f"{scheme} {host} {when and when.timestamp()} {status} {digest[:16]}"
