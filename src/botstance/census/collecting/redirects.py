"""WARC records that lead to another record: redirects, and revisits of an earlier response.

Until every WARC is read, redirects, revisits and possible targets wait in the table `held`. Only
their URLs are kept in memory; each response is read again once it is known which chains end in it.
"""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from botstance.census.collecting.row_counts import COMMIT_BYTES, COMMIT_ROWS, stored
from botstance.census.collecting.warc_responses import warc_time
from botstance.census.rows import LOST_BODY, NO_ORIGINAL, BatchBuilder, Entry, to_capture
from botstance.census.store import Store
from botstance.census.writer import Writer
from botstance.net.failures import REDIRECT_STATUSES, FetchError, next_hop
from botstance.net.origin import parse_origin, split_url
from botstance.net.privacy import public_capture, public_cell
from botstance.net.settings import FetchSettings
from botstance.stance.capture import Capture, Redirect

HELD = "held"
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
_MOST_REDIRECTS = FetchSettings().max_redirects

LABELS = "labels"
# What a revisit may call a response: its record's id, or the digest of its payload.
LABELS_SCHEMA = pa.schema(
    [("label", pa.string()), ("url", pa.string()), ("time", pa.timestamp("us", "UTC"))]
)
# A response's URL and time.
_Place = tuple[str, datetime]
_ALGORITHMS = ("md5", "sha1", "sha256", "sha512")


class _Record(NamedTuple):
    url: str
    time: datetime
    status: int | None
    location: str | None
    place: tuple[str, int]
    """A row's position in `held`, or its id in `captures`."""


class _Chain(NamedTuple):
    source: str
    start: _Record
    redirects: tuple[Redirect, ...]


def record_key(url: str, time: datetime) -> str:
    return f"{time.timestamp()} {url}"


def held_table(source: str, captures: list[Capture]) -> pa.Table:
    columns = [
        [source] * len(captures),
        [each.url for each in captures],
        [each.fetched_at for each in captures],
        [each.status for each in captures],
        [_location(each) for each in captures],
        [each.ends_at_robots_txt for each in captures],
        [msgspec.msgpack.encode(public_capture(each)) for each in captures],
    ]
    return pa.table(columns, schema=_SCHEMA)


def settle(writer: Writer) -> None:
    """Turn each held redirect or revisit of a robots.txt into a capture. It can be done again."""
    builder = BatchBuilder()

    def add(source: str, capture: Capture, digest: str | None, is_retry: bool = False) -> None:
        origin = parse_origin(capture.url or "")
        entry = Entry(origin.authority, origin.scheme, capture)
        builder.add(entry, source, digest, has_body=digest is None, is_retry=is_retry)
        if builder.size >= COMMIT_BYTES or len(builder) >= COMMIT_ROWS:
            writer.commit([builder.build()])

    unfinished = (each for each in writer.current_sources().values() if not each.finished)
    revisits = _orphans(writer) if any(each.kind == "warc" for each in unfinished) else []
    earlier = len(revisits)
    for chain, end, digest in _ends(writer) if writer.count(HELD) else ():
        capture = replace(
            end, url=chain.start.url, redirects=chain.redirects, fetched_at=chain.start.time
        )
        if is_revisit(capture):
            revisits.append((chain.source, capture))
        else:
            add(chain.source, capture, digest)
    for at, capture in enumerate(resolved(writer, [each for _, each in revisits])):
        if at >= earlier or not is_revisit(capture):
            add(revisits[at][0], capture, None, is_retry=at < earlier)
    read = [
        replace(each, finished=True)
        for each in writer.current_sources().values()
        if each.kind == "warc" and each.size is not None and not each.finished
    ]
    if read or writer.count(HELD):
        writer.commit([builder.build()], sources=read, clear=[HELD])


def _orphans(writer: Writer) -> list[tuple[str, Capture]]:
    """The stored revisits that still have no original, which a later WARC may bring."""
    rows = writer.find("captures", "detail", [NO_ORIGINAL])
    orphans = {(x["url"], x["time"]): x for x in rows if x["snapshot"] == writer.snapshot}
    for row in writer.find("captures", "url", {url for url, _ in orphans}):
        if row["detail"] != NO_ORIGINAL and row["snapshot"] == writer.snapshot:
            orphans.pop((row["url"], row["time"]), None)
    return [(row["source"], to_capture(row, b"")) for row in orphans.values()]


def _ends(writer: Writer) -> Iterator[tuple[_Chain, Capture, str | None]]:
    """Each chain with its last response, and that one's digest if its body is already stored."""
    records: defaultdict[str, list[_Record]] = defaultdict(list)
    starts: dict[str, tuple[str, _Record]] = {}
    held = writer.tuples(HELD, _SCHEMA.names[:-1])
    for at, (source, url, time, status, location, is_start) in enumerate(held):
        record = _Record(url, time, status, location, (HELD, at))
        records[url].append(record)
        if is_start:
            starts[record_key(url, time)] = source, record
    targets = {_target(each) for same in records.values() for each in same}
    columns = ["id", "url", "final_url", "time", "status", "detail"]
    for _, number, url, final_url, time, status, detail in stored(writer, ["warc"], columns):
        if detail == LOST_BODY or starts.pop(record_key(url, time), None) or url != final_url:
            continue
        if url in targets and status not in REDIRECT_STATUSES:
            records[url].append(_Record(url, time, status, None, ("captures", number)))

    ending: defaultdict[tuple[str, int], list[_Chain]] = defaultdict(list)
    for source, start in starts.values():
        redirects: list[Redirect] = []
        try:
            end = _follow(start, records, redirects)
        except FetchError as error:
            failed = Capture(
                final_url=redirects[-1].url, failure=error.failure, detail=error.detail
            )
            yield _Chain(source, start, tuple(redirects)), failed, None
        else:
            ending[end.place].append(_Chain(source, start, tuple(redirects)))
    for at, (packed,) in enumerate(writer.tuples(HELD, ["capture"])):
        for chain in ending.pop((HELD, at), ()):
            yield chain, msgspec.msgpack.decode(packed, type=Capture), None
    for row in writer.find("captures", "id", [number for _, number in ending]):
        for chain in ending["captures", row["id"]]:
            yield chain, to_capture(row, b""), row["digest"]


def _follow(
    record: _Record, records: dict[str, list[_Record]], redirects: list[Redirect]
) -> _Record:
    """The last record that the chain reaches. Of several for a URL, the nearest in time is it."""
    began = record.time
    while record.status in REDIRECT_STATUSES:
        redirects.append(Redirect(record.url, record.status or 0))
        _, url = next_hop(redirects, record.location, _MOST_REDIRECTS)
        if url not in records:
            redirects.pop()
            break
        record = min(records[url], key=lambda each: (abs(each.time - began), each.time))
    return record


def _target(record: _Record) -> str | None:
    try:
        return next_hop([Redirect(record.url, record.status or 0)], record.location, 1)[1]
    except FetchError:
        return None


def _location(capture: Capture) -> str | None:
    text = next((text for name, text in capture.headers if name.lower() == "location"), None)
    return text and public_cell(text.encode("latin-1").decode(errors="replace"))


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
        return [(origin.url(path), warc_time(references["WARC-Refers-To-Date"]))]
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
