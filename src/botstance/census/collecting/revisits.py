"""A WARC's revisit records, which stand for the body of an earlier response."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from botstance.census.collecting.warc_responses import warc_time
from botstance.census.rows import NO_ORIGINAL, to_capture
from botstance.census.store import Store
from botstance.net.origin import split_url
from botstance.stance.capture import Capture

# The records that wait for the rest of a run.
HELD = "held"
LABELS = "labels"
# What a revisit may call a response: its record's id, or the digest of its payload.
LABELS_SCHEMA = pa.schema(
    [("label", pa.string()), ("url", pa.string()), ("time", pa.timestamp("us", "UTC"))]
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
