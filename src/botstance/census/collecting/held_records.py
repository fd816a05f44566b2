"""Revisits and redirects, which need another record, and so are stored at the end of an import.

Until every WARC is read, they and the pages that they may lead to wait in the table `held`. Only
their URLs are kept in memory.
"""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from botstance._util.dates import iso_time
from botstance.census.collecting.row_counts import stored
from botstance.census.recorded_redirects import (
    ANSWER,
    RecordedResponse,
    RedirectChains,
    location_in,
)
from botstance.census.rows import (
    COMMIT_BYTES,
    LOST_BODY,
    NO_ORIGINAL,
    BatchBuilder,
    Entry,
    batch_of,
    to_capture,
)
from botstance.census.store import Store
from botstance.census.writer import Writer
from botstance.net.origin import parse_origin, split_url
from botstance.net.privacy import public_capture
from botstance.stance.capture import REDIRECT_STATUSES, Capture

# The records that wait for the rest of a run.
HELD = "held"
LABELS = "labels"
# What a revisit may call a response: its record's id, or the digest of its payload.
LABELS_SCHEMA = pa.schema(
    [("label", pa.string()), ("url", pa.string()), ("time", pa.timestamp("us", "UTC"))]
)
_SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "url": pa.string(),
        "time": pa.timestamp("us", "UTC"),
        "status": pa.int16(),
        "location": pa.string(),
        "is_start": pa.bool_(),
        "capture": pa.binary(),
    }
)
# A response's URL and time.
_Place = tuple[str, datetime]
_ALGORITHMS = ("md5", "sha1", "sha256", "sha512")


def is_revisit(capture: Capture) -> bool:
    return capture.detail == NO_ORIGINAL


def resolved(store: Store, revisits: list[Capture]) -> Iterator[Capture]:
    """Each revisit with its original's body, or as a failure if the store has no original."""
    if not revisits:
        return
    references = [dict(each.headers) for each in revisits]
    labels = [[each.get("WARC-Refers-To"), each.get("WARC-Payload-Digest")] for each in references]
    labelled: dict[str | None, list[_Place]] = {}
    for row in store.find(LABELS, "label", {label for pair in labels for label in pair}):
        labelled.setdefault(row["label"], []).append((row["url"], row["time"]))
    places = [
        [*labelled.get(name, ())[:1], *labelled.get(digest, ())[:1], *_dated(each, headers)]
        for each, headers, (name, digest) in zip(revisits, references, labels, strict=True)
    ]
    responses = _responses(store, {place for each in places for place in each})
    originals = [next(filter(None, map(responses.get, each)), None) for each in places]
    sought = {pair[1] for pair, found in zip(labels, originals, strict=True) if not found}
    bodies = _bodies(store, set(filter(None, sought)))
    for revisit, original, (_, digest) in zip(revisits, originals, labels, strict=True):
        if original is None and digest in bodies:
            original = Capture(bodies[digest], status=200)
        yield replace(revisit, status=None) if original is None else _repeating(revisit, original)


def _repeating(revisit: Capture, original: Capture) -> Capture:
    # "Not modified" repeats the whole answer. Any other status is the revisit's own.
    answer = original if revisit.status in (None, 304) or original.failure else revisit
    return replace(
        revisit,
        body=original.body,
        status=answer.status,
        headers=answer.headers,
        truncated=original.truncated,
        failure=original.failure,
        detail=original.detail,
    )


def _dated(revisit: Capture, references: dict[str, str]) -> list[_Place]:
    with suppress(KeyError, ValueError):
        target = references.get("WARC-Refers-To-Target-URI") or revisit.final_url or ""
        origin, path = split_url(target.strip("<>"))
        return [(origin.url(path), iso_time(references["WARC-Refers-To-Date"]))]
    return []


def _responses(store: Store, places: set[_Place]) -> dict[_Place, Capture]:
    rows = [
        row
        for row in store.find("captures", "url", {url for url, _ in places})
        if (row["url"], row["time"]) in places and not row["redirects"]
    ]
    bodies = store.bodies({row["digest"] for row in rows})
    held = (msgspec.msgpack.decode(x, type=Capture) for (x,) in store.tuples(HELD, ["capture"]))
    found = {}
    for captures in (held, (to_capture(row, bodies[row["digest"]]) for row in rows)):
        for each in captures:
            place = each.url or "", each.fetched_at or datetime.min
            if place in places and not is_revisit(each):
                found[place] = each
    return found


def _bodies(store: Store, digests: set[str]) -> dict[str | None, bytes]:
    """The stored bodies with these digests, whichever source gave them."""
    wanted: dict[str, dict[str, str]] = {}
    for digest in digests:
        name, _, value = digest.partition(":")
        if (name := name.lower().replace("-", "")) in _ALGORITHMS:
            wanted.setdefault(name, {})[value.lower().rstrip("=")] = digest
    found: dict[str | None, bytes] = {}
    for (body,) in store.tuples("bodies", ["body"]) if wanted else ():
        for name, values in wanted.items():
            octets = hashlib.new(name, body, usedforsecurity=False).digest()
            for value in (octets.hex(), base64.b32encode(octets).decode().lower().rstrip("=")):
                if value in values:
                    found[values[value]] = body
    return found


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


def store_held_records(writer: Writer, keeps_held: bool = False) -> None:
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
        if builder.is_full:
            writer.commit([builder.build()])

    sources = writer.current_sources().values()
    may_bring_originals = any(
        x.kind == "index" or (x.kind == "warc" and not x.finished) for x in sources
    )
    revisits = _orphans(writer) if may_bring_originals else []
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
            pages.append(RecordedResponse(url, time, status, location, page=at))
    chains = RedirectChains(lambda: writer.scan("captures"), pages, locations=locations)
    answers = _stored_pages(writer, set(chains.pages))
    if chains:
        writer.publish(writer.rewritten(writer.manifest, lambda x: chains.amended(x, answers)))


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
