"""A recorded HTTP response as the capture that fetching it would have given."""

import re
from typing import Literal

from fastwarc.warc import WarcRecord, WarcRecordType
from msgspec.structs import replace

from botstance._util.dates import iso_time
from botstance.census.rows import CUT_IN_WARC, NO_ORIGINAL
from botstance.errors import InputError
from botstance.net.decoding import decode, whole_lines
from botstance.net.failures import FetchError
from botstance.net.privacy import KEPT_HEADERS
from botstance.net.settings import FetchSettings
from botstance.robots.readings import SIZE_LIMIT
from botstance.stance.capture import REDIRECT_STATUSES, Capture, Failure, Headers

_MAX_BYTES = FetchSettings().max_bytes
_MAX_HEADER_BYTES = 1024 * 1024
_HEAD_END = re.compile(rb"\n\r?\n")
# Such as 100 Continue and 103 Early Hints, when the final response follows.
_INTERIM = re.compile(rb"HTTP/\S+ 1\d\d\b[^\n]*\n(?:[^\r\n][^\n]*\n)*+\r?\n(?=HTTP/)")
_CHUNK_START = re.compile(rb"([0-9a-fA-F]+)[ \t]*(?:;[^\r\n]*)?(?:\r\n|\r?\Z)")
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_KEPT = frozenset(name.encode() for name in (*KEPT_HEADERS, "transfer-encoding"))
_REFERENCES = (
    *("WARC-Payload-Digest", "WARC-Refers-To"),
    *("WARC-Refers-To-Target-URI", "WARC-Refers-To-Date"),
)


def recorded(record: WarcRecord, url: str, block: bytes, is_cut: bool) -> Capture:
    """The capture in a record. A revisit is a failure until its original is found."""
    when = iso_time(record.headers.get("WARC-Date") or "")
    while interim := _INTERIM.match(block):
        block = block[interim.end() :]
    http = _parsed(block, "none")
    head = http.http_headers
    status = head.status_code
    pairs = head.items_bytes()
    # Most headers are not stored, and need not be decoded.
    kept = [pair for pair in pairs if pair[0].lower() in _KEPT]
    headers = tuple([(name.decode("latin-1"), text.decode("latin-1")) for name, text in kept])
    capture = Capture(url=url, final_url=url, status=status, headers=headers, fetched_at=when)
    if record.record_type == WarcRecordType.revisit and status not in REDIRECT_STATUSES:
        return _revisit(record, capture)
    is_cut = is_cut or "WARC-Truncated" in record.headers or "WARC-Segment-Number" in record.headers
    is_cut = is_cut or is_partial(status, head.get("Content-Range") if status == 206 else None)
    if status is None and is_cut:
        return replace(capture, failure=Failure.INCOMPLETE_BODY, detail=CUT_IN_WARC)
    if status is None or not 100 <= status <= 999:
        raise InputError(f"the response for {url.partition('?')[0]} has no HTTP status")
    try:
        body, is_cut = _body(http, block, headers, is_cut or not _HEAD_END.search(block))
        # Crawlers read no further than this, so a later cut hides no rule.
        if is_cut and len(body) < SIZE_LIMIT and status < 300:
            raise FetchError(Failure.INCOMPLETE_BODY, CUT_IN_WARC)
    except FetchError as error:
        if status >= 300:
            return capture
        return replace(capture, status=None, failure=error.failure, detail=error.detail)
    if is_cut or len(body) > _MAX_BYTES:
        return replace(capture, body=whole_lines(body[:_MAX_BYTES]), truncated=True)
    return replace(capture, body=body)


def is_partial(status: int | None, content_range: str | None) -> bool:
    """Whether a response holds only a range of its file."""
    whole = re.fullmatch(r"bytes 0-(\d{1,18})/(\d{1,18})", (content_range or "").strip())
    return status == 206 and not (whole and int(whole[1]) + 1 == int(whole[2]))


def unless_framed(capture: Capture) -> Capture:
    """The capture as cut short, unless its own Content-Length or chunks have shown it whole."""
    names = {name.lower() for name, _ in capture.headers}
    if names & {"content-length", "transfer-encoding"} or not 200 <= (capture.status or 0) < 300:
        return capture
    failure = Failure.INCOMPLETE_BODY
    return replace(capture, body=b"", status=None, failure=failure, detail=CUT_IN_WARC)


def all_headers(block: bytes) -> dict[str, str]:
    """A response's headers, by their names in lower case."""
    pairs = _parsed(block, "none").http_headers.items_bytes()
    return {name.decode("latin-1").lower(): text.decode("latin-1") for name, text in pairs}


def _revisit(record: WarcRecord, capture: Capture) -> Capture:
    references = [(name, text) for name in _REFERENCES if (text := record.headers.get(name))]
    has_status = capture.status is not None and 100 <= capture.status <= 999
    return replace(
        capture,
        status=capture.status if has_status else None,
        headers=(*capture.headers, *references),
        failure=Failure.INCOMPLETE_BODY,
        detail=NO_ORIGINAL,
    )


def _parsed(block: bytes, undo: Literal["none", "all"]) -> WarcRecord:
    record = WarcRecord()
    record.set_bytes_content(block)
    record.is_http = True
    record.parse_http(undo, _MAX_HEADER_BYTES, strict_mode=False)
    return record


def _body(http: WarcRecord, block: bytes, headers: Headers, is_cut: bool) -> tuple[bytes, bool]:
    """The body, and whether it is cut short.

    Common Crawl stores decoded bodies. It renames these headers now, but once left them.
    """
    data = http.reader.read()
    said = {name.lower(): text.strip().lower() for name, text in headers}
    encoding, transfer = said.get("content-encoding", ""), said.get("transfer-encoding", "")
    length = said.get("content-length", "")
    if "chunked" in transfer and (not data or _CHUNK_START.match(data)):
        # Decoded, an empty body has no last chunk.
        data, has_ended = _unchunked(data) if data else (data, True)
        is_cut = is_cut or not has_ended
    is_plain = not encoding or (not _BINARY.search(data) and _is_utf8(data))
    if length.isdecimal() and "chunked" not in transfer and int(length) != len(data):
        # The length is that of the encoded body.
        renamed = (
            name.lower().endswith("-content-encoding") for name, _ in http.http_headers.items()
        )
        if not (any(renamed) or (is_plain and data and encoding not in ("", "identity"))):
            if data[int(length) :].strip():
                raise FetchError(Failure.BAD_RESPONSE, "the body is longer than its Content-Length")
            is_cut = is_cut or len(data) < int(length)
    if is_plain:
        return data, is_cut
    if encoding not in ("br", "zstd"):
        return decode(data, encoding, _MAX_BYTES + 1, whole=not is_cut), is_cut
    try:
        return _parsed(block, "all").reader.read(_MAX_BYTES + 1), is_cut
    except OSError:
        raise FetchError(Failure.BAD_ENCODING, f"it is not valid {encoding}") from None


def _unchunked(data: bytes) -> tuple[bytes, bool]:
    """The chunks, and whether the last was reached. FastWARC does not say."""
    chunks: list[bytes] = []
    at = 0
    while start := _CHUNK_START.match(data, at):
        if not (size := int(start[1], 16)):
            return b"".join(chunks), start[0].endswith(b"\n")
        at = min(start.end() + size, len(data))
        chunks.append(data[start.end() : at])
        if not data.startswith(b"\r\n", at):
            break
        at += 2
    return b"".join(chunks), False


def _is_utf8(data: bytes) -> bool:
    return len(data.decode(errors="ignore").encode()) == len(data)
