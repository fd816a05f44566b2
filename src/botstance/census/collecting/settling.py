"""The last step of an import: records that lead to another record get its response.

Until every WARC is read, redirects, revisits and the pages that they may lead to wait in the table
`held`. Only their URLs are kept in memory.
"""

from datetime import datetime
from typing import Any

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from botstance.census.collecting.revisits import HELD, is_revisit, resolved
from botstance.census.collecting.row_counts import COMMIT_BYTES, COMMIT_ROWS, stored
from botstance.census.redirects import ANSWER, Followed, Response, location_in
from botstance.census.rows import LOST_BODY, NO_ORIGINAL, BatchBuilder, Entry, batch_of, to_capture
from botstance.census.writer import Writer
from botstance.net.origin import parse_origin
from botstance.net.privacy import public_capture
from botstance.stance.capture import REDIRECT_STATUSES, Capture

_SCHEMA = pa.schema(
    [
        ("source", pa.string()),
        ("url", pa.string()),
        ("time", pa.timestamp("us", "UTC")),
        ("status", pa.int16()),
        ("location", pa.string()),
        ("is_start", pa.bool_()),
        ("capture", pa.binary()),
    ]
)


def record_key(url: str, time: datetime) -> str:
    return f"{time.timestamp()} {url}"


def recorded_entry(capture: Capture) -> Entry:
    """The entry for one response that an archive recorded."""
    origin = parse_origin(capture.url or "")
    sent = capture.fetched_at if capture.status in REDIRECT_STATUSES else None
    return Entry(origin.authority, origin.scheme, capture, redirected_at=sent)


def held_table(source: str, captures: list[Capture]) -> pa.Table:
    columns = [
        [source] * len(captures),
        [each.url for each in captures],
        [each.fetched_at for each in captures],
        [each.status for each in captures],
        [location_in(each.headers) for each in captures],
        [each.ends_at_robots_txt for each in captures],
        [msgspec.msgpack.encode(public_capture(each)) for each in captures],
    ]
    return pa.table(columns, schema=_SCHEMA)


def settle(writer: Writer, keeps_held: bool = False) -> None:
    """Store what is held, and follow every recorded redirect anew. It can be done again."""
    if not keeps_held:
        _store_held(writer)
    _follow(writer)
    if keeps_held:
        return
    read = [
        replace(each, finished=True)
        for each in writer.current_sources().values()
        if each.kind == "warc" and each.size is not None and not each.finished
    ]
    if read or writer.count(HELD):
        writer.commit(sources=read, clear=[HELD])


def _store_held(writer: Writer) -> None:
    """Make a capture of each held robots.txt, a revisit with its original's body."""
    builder = BatchBuilder()

    def add(source: str, capture: Capture, is_retry: bool = False) -> None:
        builder.add(recorded_entry(capture), source, is_retry=is_retry)
        if builder.size >= COMMIT_BYTES or len(builder) >= COMMIT_ROWS:
            writer.commit([builder.build()])

    sources = writer.current_sources().values()
    has_news = any(x.kind == "index" or (x.kind == "warc" and not x.finished) for x in sources)
    revisits = _orphans(writer) if has_news else []
    earlier = len(revisits)
    starts = writer.tuples(HELD, ["url", "time", "is_start"])
    waiting = {record_key(url, time) for url, time, is_start in starts if is_start}
    columns = ["url", "time", "redirected_at", "detail"]
    for _, url, time, sent, detail in stored(writer, ["warc"], columns) if waiting else ():
        if detail != LOST_BODY:
            waiting.discard(record_key(url, sent or time))
    for source, url, time, packed in writer.tuples(HELD, ["source", "url", "time", "capture"]):
        if (key := record_key(url, time)) in waiting:
            waiting.remove(key)
            if is_revisit(capture := _unpacked(packed)):
                revisits.append((source, capture))
            else:
                add(source, capture)
    for at, capture in enumerate(resolved(writer, [each for _, each in revisits])):
        if at >= earlier or not is_revisit(capture):
            add(revisits[at][0], capture, is_retry=at < earlier)
    if builder:
        writer.commit([builder.build()])


def _orphans(writer: Writer) -> list[tuple[str, Capture]]:
    """The stored revisits that still have no original, which a later WARC may bring."""
    rows = writer.find("captures", "detail", [NO_ORIGINAL])
    orphans = {
        (row["url"], row["time"]): row
        for row in rows
        if row["snapshot"] == writer.snapshot and not row["redirected_at"]
    }
    for row in writer.find("captures", "url", {url for url, _ in orphans}):
        if row["detail"] != NO_ORIGINAL and row["snapshot"] == writer.snapshot:
            orphans.pop((row["url"], row["time"]), None)
    return [(row["source"], to_capture(row, b"")) for row in orphans.values()]


def _follow(writer: Writer) -> None:
    sent = writer.scan("captures", ["redirected_at"])
    if all(rows["redirected_at"].null_count == rows.num_rows for rows in sent):
        return
    pages, locations = [], {}
    held = writer.tuples(HELD, _SCHEMA.names[1:-1])
    for at, (url, time, status, location, is_start) in enumerate(held):
        if is_start:
            locations[url, time] = location
        else:
            pages.append(Response(url, time, status, location, page=at))
    followed = Followed(lambda: writer.scan("captures"), pages, locations=locations)
    answers = _stored_pages(writer, set(followed.pages))
    if followed:
        writer.amend(lambda rows: followed.amended(rows, answers))


def _stored_pages(writer: Writer, wanted: set[int]) -> dict[int, dict[str, Any]]:
    """The cells of these held pages, whose bodies are stored by then."""
    answers: dict[int, dict[str, Any]] = {}
    waiting: dict[int, Capture] = {}

    def commit() -> None:
        originals = resolved(writer, list(filter(is_revisit, waiting.values())))
        pages = [next(originals) if is_revisit(each) else each for each in waiting.values()]
        batch = batch_of((Entry("", None, each) for each in pages), "")
        answers.update(zip(waiting, batch.captures.select(ANSWER).to_pylist(), strict=True))
        writer.commit([batch._replace(captures=batch.captures.slice(0, 0))])
        waiting.clear()

    size = 0
    for at, (packed,) in enumerate(writer.tuples(HELD, ["capture"]) if wanted else ()):
        if at in wanted:
            waiting[at], size = _unpacked(packed), size + len(packed)
            if size >= COMMIT_BYTES:
                commit()
                size = 0
    if waiting:
        commit()
    return answers


def _unpacked(packed: bytes) -> Capture:
    return msgspec.msgpack.decode(packed, type=Capture)
