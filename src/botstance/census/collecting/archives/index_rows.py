"""Imports rows of Common Crawl's index, each the file, offset and length of a WARC record."""

import io
import time

from botstance._util.patterns import regex
from botstance.census.collecting.archives import table_columns as columns
from botstance.census.collecting.archives.importer import Importer
from botstance.census.collecting.archives.table_columns import records_in, text_in
from botstance.census.collecting.downloads import (
    READ_ERRORS,
    TurnedAwayError,
    read_range,
    why_unread,
)
from botstance.census.collecting.held_records import is_revisit, recorded_entry, resolved
from botstance.census.collecting.row_counts import RowCounts
from botstance.census.collecting.sources import warc_location
from botstance.census.collecting.warc_records import responses_in
from botstance.errors import InputError
from botstance.inputs.titled_tables import Record
from botstance.net.privacy import source_key
from botstance.stance.capture import Capture

# Common Crawl names no rate, but answers HTTP 503 to those who go fast.
REQUESTS_A_SECOND = 10
MOST_RECORD_BYTES = 64 << 20
_NUMBER = regex(r"(\d{1,18})(?:\.0+)?")
_CRAWLED_PAGES = regex(r"segments/[^/]+/(?:warc|crawldiagnostics)/")


def import_ranges(importer: Importer, path: str) -> list[str]:
    """Store the records that the rows name. Returns why any stay pending."""
    total = importer.pending = sum(1 for _ in records_in(path, importer.url_titles))
    errors: list[str] = []
    revisits: dict[str, Capture] = {}
    due, unreadable = 0.0, set()
    with importer.progress("record", total) as advance:
        for number, row in enumerate(records_in(path, importer.url_titles), 1):
            advance(1)
            try:
                place = _place(row, path)
            except InputError as error:
                importer.counts.reject(f"row {number:,}: {error}")
                importer.pending -= 1
                continue
            key = f"{importer.writer.snapshot} range {source_key(repr(place))}"
            if place is None or importer.notes.get(key) == "other":
                importer.counts.other += 1
            elif key not in importer.notes:
                if place[0] in unreadable:
                    continue
                if "commoncrawl" in place[0].partition("://")[2].partition("/")[0]:
                    time.sleep(max(0.0, due - time.monotonic()))
                    due = time.monotonic() + 1 / REQUESTS_A_SECOND
                try:
                    revisits |= _add(importer, read_range(*place), number, key)
                except READ_ERRORS as error:
                    errors.append(f"row {number:,}: its WARC cannot be read: {why_unread(error)}")
                    unreadable.add(place[0])
                    if isinstance(error, TurnedAwayError):
                        break
                    continue
            importer.pending -= 1
            importer.end_row()
    # Their originals may be among the rows just read.
    importer.commit()
    for key, capture in zip(revisits, resolved(importer.writer, [*revisits.values()]), strict=True):
        importer.add(recorded_entry(capture))
        importer.note(key)
    return errors


def _place(row: Record | InputError, path: str) -> tuple[str, int, int] | None:
    """The WARC, offset and length; None for a page that no robots.txt has led to."""
    if isinstance(row, InputError):
        raise row
    file, url = text_in(row, columns.FILE), text_in(row, columns.URL)
    offset, length = (_NUMBER.fullmatch(text_in(row, x)) for x in (columns.OFFSET, columns.LENGTH))
    if not (file and offset and length and 0 < int(length[1]) <= MOST_RECORD_BYTES):
        raise InputError("it has no file, offset and length of a record")
    if url and not url.endswith("/robots.txt") and _CRAWLED_PAGES.search(file):
        return None
    return warc_location(file, path), int(offset[1]), int(length[1])


def _add(importer: Importer, data: bytes, number: int, key: str) -> dict[str, Capture]:
    """Store the record, or return it by its key if it is a revisit."""
    counts = RowCounts()
    found = [capture for _, capture in responses_in(io.BytesIO(data), counts, [])]
    if counts.bad or len(found) != 1:
        problem = counts.samples[0] if counts.samples else "they are no single response"
        importer.counts.reject(f"row {number:,}: in the bytes that it names, {problem}")
    elif not found[0].ends_at_robots_txt:
        importer.hold(found[0])
        importer.note(key, "other")
    elif is_revisit(found[0]):
        return {key: found[0]}
    else:
        importer.add(recorded_entry(found[0]))
        importer.note(key)
    return {}
