"""Reads the records of one WARC, past any damage. It runs in a worker, without the store."""

import io
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO, NamedTuple

import pyarrow as pa
from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from botstance._util.wording import shortened
from botstance.census.collecting.downloads import READ_ERRORS, TurnedAwayError, download, why_unread
from botstance.census.collecting.held_records import LABELS_SCHEMA, is_revisit
from botstance.census.collecting.mementos import archived, is_replay
from botstance.census.collecting.row_counts import RowCounts
from botstance.census.collecting.sources import Input
from botstance.census.collecting.warc_responses import all_headers, recorded, unless_framed
from botstance.census.manifest import MOST_SAMPLES
from botstance.census.rows import Batch, BatchBuilder, Entry
from botstance.errors import InputError
from botstance.net.origin import Origin, has_scheme, split_url
from botstance.net.privacy import public_text
from botstance.net.targets import MAX_FILE_BYTES
from botstance.stance.capture import REDIRECT_STATUSES, Capture

CUT_OFF = "the WARC is cut off"
DAMAGED = "the WARC's compression is damaged"
_GZIP = 16 + zlib.MAX_WBITS
_MEMBER_START = b"\x1f\x8b\x08"
_CHUNK_BYTES = 16 * 1024
_WARC = b"WARC/"

# A robots.txt WARC has few other pages. Any other WARC has too many to hold.
_MOST_PAGE_BYTES = 32 * 1024 * 1024
_LABELLING = ("WARC-Record-ID", "WARC-Payload-Digest")
_Label = tuple[str, str | None, datetime | None]


class Unzipped:
    """An unpacked gzip stream that notes damage, since FastWARC takes a cut file for whole."""

    def __init__(self, file: IO[bytes], start: int = 0) -> None:
        self.damage: str | None = None
        # Whether the member being read has given bytes, which its checksum may yet condemn.
        self.is_within_member = False
        self._file = file
        self._member = zlib.decompressobj(_GZIP)
        self._member_start = file.seek(start)
        self._rest = b""
        self._position = 0

    def read(self, size: int = -1) -> bytes:
        data = b""
        while size and not data and not self.damage:
            packed = self._rest or self._file.read(_CHUNK_BYTES)
            if self._member.eof:
                # Tapes and some uploads pad with zeros.
                self._rest = packed.lstrip(b"\0")
                if not packed:
                    break
                if not self._rest:
                    continue
                packed, self._member = self._rest, zlib.decompressobj(_GZIP)
                self._member_start = self._file.tell() - len(packed)
                self.is_within_member = False
            try:
                data = self._member.decompress(packed, max(size, 0))
            except zlib.error:
                self.damage = DAMAGED
                break
            member = self._member
            self._rest = member.unused_data if member.eof else member.unconsumed_tail
            self.is_within_member |= bool(data)
            if not (packed or data or member.eof):
                self.damage = CUT_OFF
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def resumed(self) -> "Unzipped | None":
        """The stream from the next member that starts a record, if there is one."""
        start = self._member_start + 1
        while True:
            self._file.seek(start)
            chunk = self._file.read(2 * _CHUNK_BYTES)
            if not chunk:
                return None
            at = chunk.find(_MEMBER_START)
            while 0 <= at < _CHUNK_BYTES:
                if _starts_a_record(chunk[at:]):
                    return Unzipped(self._file, start + at)
                at = chunk.find(_MEMBER_START, at + 1)
            start += _CHUNK_BYTES


def _starts_a_record(packed: bytes) -> bool:
    try:
        return zlib.decompressobj(_GZIP).decompress(packed, len(_WARC)) == _WARC
    except zlib.error:
        return False


class WarcResult(NamedTuple):
    name: str
    direct: Batch
    """The robots.txt responses that are not redirects."""
    held: list[Capture]
    """Redirects, and the other pages to which they may lead."""
    counts: RowCounts
    size: int | None
    """None if the WARC could not be opened, which is then the one sample in `counts`."""
    labels: pa.Table | None = None
    is_turned_away: bool = False


def read_warc(warc: Input) -> WarcResult:
    """Read `warc.data` if it is there, and otherwise its location."""
    counts = RowCounts()
    labels: list[_Label] = []
    try:
        with _open(warc) as file:
            captures = responses_in(file, counts, labels)
            size = file.seek(0, io.SEEK_END)
    except READ_ERRORS as error:
        counts = RowCounts(samples=[public_text(f"it cannot be read: {why_unread(error)}")])
        is_turned_away = isinstance(error, TurnedAwayError)
        return WarcResult(warc.name, BatchBuilder().build(), [], counts, None, None, is_turned_away)
    direct, held = BatchBuilder(), []
    for origin, capture in captures:
        is_whole = capture.status not in REDIRECT_STATUSES and not is_revisit(capture)
        if capture.ends_at_robots_txt and is_whole:
            direct.add(Entry(origin.authority, origin.scheme, capture), warc.name)
        else:
            held.append(capture)
            counts.other += not capture.ends_at_robots_txt
    table = pa.table(list(zip(*labels, strict=True)), schema=LABELS_SCHEMA) if labels else None
    return WarcResult(warc.name, direct.build(), held, counts, size, table)


@contextmanager
def _open(warc: Input) -> Iterator[IO[bytes]]:
    if warc.data:
        yield io.BytesIO(warc.data)
    elif not has_scheme(warc.location):
        with open(warc.location, "rb") as file:
            yield file
    else:
        # Downloaded whole, so that a broken connection is never taken for a WARC that is cut off.
        with tempfile.TemporaryDirectory(prefix="botstance-") as folder:
            download(warc.location, copy := f"{folder}/warc")
            with open(copy, "rb") as file:
                yield file


def responses_in(
    file: IO[bytes], counts: RowCounts, labels: list[_Label]
) -> list[tuple[Origin, Capture]]:
    is_zipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    captures: list[tuple[Origin, Capture]] = []
    number = page_bytes = 0
    stream: IO[bytes] | Unzipped | None = Unzipped(file) if is_zipped else file
    while stream is not None:
        damage, is_latest = None, False
        try:
            for record in ArchiveIterator(stream, parse_http=False):  # type: ignore[arg-type]
                block = record.reader.read(MAX_FILE_BYTES)
                length = len(block) + record.reader.consume()
                is_latest = False
                if length < record.content_length or not record.headers.get("Content-Length"):
                    damage = CUT_OFF
                    break
                number += 1
                if not (found := _capture_in(record, number, block, length, counts)):
                    continue
                if not found[1].ends_at_robots_txt:
                    page_bytes += length
                    if page_bytes > _MOST_PAGE_BYTES:
                        counts.other += 1
                        continue
                captures.append(found)
                is_latest = True
                labels += _labels(record, found[1])
        except (ValueError, OSError):
            damage = "what follows is no WARC record" if number else "it is no WARC"
            # The record's length may be what is wrong, and the rest of its body what follows.
            if is_latest:
                captures[-1] = captures[-1][0], unless_framed(captures[-1][1])
        if isinstance(stream, Unzipped):
            damage = stream.damage or damage
            # A gzip checksum comes after the record that it condemns.
            if is_latest and damage == DAMAGED and stream.is_within_member:
                captures.pop()
        stream = stream.resumed() if damage and isinstance(stream, Unzipped) else None
        if damage:
            problem = f"after record {number}: {damage}" if number else damage
            counts.samples.insert(0, problem + ("; later records are read" if stream else ""))
            del counts.samples[MOST_SAMPLES:]
            counts.bad += 1
    return captures


def _labels(record: WarcRecord, capture: Capture) -> list[_Label]:
    """The record's labels. A URL with a query is not named, since it may hold a secret."""
    if capture.failure or "?" in (capture.url or ""):
        return []
    found = filter(None, map(record.headers.get, _LABELLING))
    return [(label, capture.url, capture.fetched_at) for label in found]


def _capture_in(
    record: WarcRecord, number: int, block: bytes, length: int, counts: RowCounts
) -> tuple[Origin, Capture] | None:
    if record.record_type not in (WarcRecordType.response, WarcRecordType.revisit):
        return None
    target = (record.headers.get("WARC-Target-URI") or "").strip("<>")
    if target.startswith("dns:"):
        counts.other += 1
        return None
    try:
        if not has_scheme(target):
            raise InputError(f"{target!r} is no URL")
        origin, path = split_url(target)
        capture = recorded(record, url := origin.url(path), block, length > len(block))
        if path == "/robots.txt" or not is_replay(origin, url):
            return origin, capture
        found = archived(capture, all_headers(block))
        counts.other += found is None
        return found
    except (ValueError, OSError) as error:
        counts.reject(f"record {number}: {shortened(public_text(str(error)), 200)}")
        return None
