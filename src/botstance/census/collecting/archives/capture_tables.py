"""Imports a table of URL, time, status and body, such as those of HTTP Archive."""

import ast
import base64
import binascii
import json
import zlib
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice

from msgspec.structs import replace

from botstance._util.patterns import regex
from botstance._util.wording import shortened
from botstance.census.collecting.archives import table_columns as columns
from botstance.census.collecting.archives.importer import Importer
from botstance.census.collecting.archives.table_columns import records_in, text_in, title_in
from botstance.census.collecting.held_records import recorded_entry
from botstance.census.collecting.host_lists import as_origin
from botstance.census.collecting.mementos import original_url, stamp_in
from botstance.census.collecting.row_counts import Advance
from botstance.errors import InputError
from botstance.inputs.datasets.dates import DATE_FAULTS, DAY, as_dates, moments_of, time_of
from botstance.inputs.datasets.json_lines import object_in
from botstance.inputs.titled_tables import Record, flattened
from botstance.net.origin import has_scheme, split_url
from botstance.net.targets import MAX_FILE_BYTES
from botstance.robots.paths import ROBOTS_PATH
from botstance.stance.capture import REDIRECT_STATUSES, Capture, Failure
from botstance.stance.file_format import looks_like_html

_ROWS_AT_ONCE = 500
# HTTP Archive has a request's status and exact time in these columns of JSON.
_OF_JSON = ("payload", "summary")
_STATUS = regex(r"(-?\d{1,3})(?:\.0+)?(?: [A-Za-z].*)?")
_MONTH = regex(r"\d{4}-\d\d")
_CLOCK = regex(r"\d\d?:\d\d.*")
_WEB_PATH = regex(r"/(?:\.well-known/)?[^/]*")
_JOINED_LINES = regex(rb"(?i)user-agent *:[^\r\n]*disallow *:")
# A list of lines, or line ends that were escaped for a URL or twice over. No site serves these.
_REWRITTEN = regex(rb"""(?i)\s*\[b?['"]|[^\r\n]*(?:%0a|\\n)(?:dis)?allow *(?::|%3a)[^\r\n]*\Z""")
# A spreadsheet cuts a cell off here.
_SPREADSHEET_CELL = 32_767
# What programs write for a value that they lack, or that a spreadsheet took for a formula.
_MISSING = regex(rb"(?i)null|none|nan|n/?a|<na>|\\n|#(?:n/a|name\?|value!|ref!|error!)")
_PRINTED_BYTES = regex(rb"""(?s)(?:bytearray\()?(b(['"]).*\2)\)?""")
_GZIP = b"\x1f\x8b"
_HEX = regex(rb"(?i)(?:\\x|0x)?((?:[0-9a-f]{2}){8,})")
_BASE64 = regex(rb"(?:[A-Za-z0-9+/]\s?){14,}={0,2}\s?")
_ESCAPED_LINE_END = regex(rb"(?i)\\(?:[nr]|x0[ad]|u000[ad])\s*(?:#|[a-z-]+ *:|$)")
_ESCAPE = regex(rb"\\(?:x|u00)([0-9a-fA-F]{2})|\\([nrt\\])")
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\\": b"\\"}
_RECORD = regex(rb"(?i)user-agent *:|sitemap *:|allow *:|\A\W*#|<html|\A\x1f\x8b")


def import_table(importer: Importer, path: str, advance: Advance) -> int:
    """Store the table's captures, and return how many have no date."""
    rows, undated = enumerate(records_in(path, importer.url_titles), 1), 0
    has_line_ends = False
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        records = [{} if isinstance(each, InputError) else _unnested(each) for _, each in batch]
        moments = moments_of(as_dates(map(_date_in, records))).to_pylist()
        has_line_ends = has_line_ends or any(map(_has_line_ends, records))
        for (number, row), record, moment in zip(batch, records, moments, strict=True):
            try:
                if isinstance(row, InputError):
                    raise row
                undated += _add(importer, record, _time(record, moment), has_line_ends)
            except InputError as error:
                importer.counts.reject(f"row {number:,}: {shortened(str(error), 200)}")
        importer.end_row()
        advance(len(batch))
    return undated


def _unnested(record: Record) -> Record:
    for title in (each for each in _OF_JSON if each in record):
        record = flattened(object_in(text_in(record, (title,)).encode()) or {}) | record
    return record


def _date_in(record: Record) -> str:
    """As in a folder's names, a month stands for its first day."""
    text = stamp_in(text_in(record, columns.REPLAY)) or text_in(record, columns.TIME)
    if len(text) == len("2024-01-31") and _CLOCK.fullmatch(clock := text_in(record, ("time",))):
        return f"{text} {clock}"
    return f"{text}-01" if _MONTH.fullmatch(text) else text


def _time(record: Record, moment: int) -> datetime | None:
    if moment not in DATE_FAULTS:
        # And a capture of a day is dated to its start.
        time = time_of(moment + 1 - DAY if (moment + 1) % DAY == 0 else moment)
        if time > datetime.now(UTC) + timedelta(1):
            raise InputError(f"its date, {time:%Y-%m-%d}, is in the future")
        return time
    if title_in(record, columns.TIME):
        said = text_in(record, columns.TIME)
        raise InputError(f"{DATE_FAULTS[moment]}{f' {said!r}' * bool(said)}; write YYYY-MM-DD")
    return None


def _body(record: Record) -> bytes | None:
    title = title_in(record, columns.BODY)
    return _body_in(record.get(title or ""), title in columns.BASE64)


def _has_line_ends(record: Record) -> bool:
    with suppress(InputError):
        return len((_body(record) or b"").strip().splitlines()) > 1
    return False


def _url_in(record: Record) -> str:
    """A host's scheme and path may have columns of their own. A `path` may also be a file's."""
    url = original_url(text_in(record, columns.URL))
    scheme, path = text_in(record, columns.SCHEME).lower(), text_in(record, columns.PATH)
    if "/" not in url.rpartition("://")[2] and _WEB_PATH.fullmatch(path):
        url += path
    return f"{scheme}://{url}" if scheme in ("http", "https") and not has_scheme(url) else url


def _add(importer: Importer, record: Record, time: datetime | None, has_line_ends: bool) -> bool:
    """Store a row. Returns whether it is an undated capture."""
    written = _url_in(record)
    origin, (_, path) = as_origin(written), split_url(written)
    body, status = _body(record), _status(record)
    # A host stands for its robots.txt, but the URL of a home page may stand for that page.
    if path == "/" and not (written.endswith("/") and looks_like_html(body or b"")):
        path = ROBOTS_PATH
    url = origin.url(path)
    capture = Capture(body or b"", url, url, status, fetched_at=time)
    if status in REDIRECT_STATUSES and (location := text_in(record, columns.LOCATION)):
        capture = replace(capture, headers=(("Location", location.encode().decode("latin-1")),))
    elif lack := _lack(body, status, has_line_ends) or _cut(record, body, status):
        capture = replace(capture, body=b"", status=None, failure=Failure.NOT_ARCHIVED, detail=lack)
    elif len(capture.body) > MAX_FILE_BYTES:
        capture = replace(capture, body=capture.body[:MAX_FILE_BYTES], truncated=True)
    if path != ROBOTS_PATH:
        importer.hold(capture)
        return False
    rank = text_in(record, ("rank",))
    place = int(rank) if rank.isdecimal() and len(rank) < 16 else None
    importer.add(replace(recorded_entry(capture), scheme=origin.scheme, rank=place))
    # The file at which a redirect ended is that origin's own too.
    final = original_url(text_in(record, columns.FINAL_URL))
    if has_scheme(final) and final.endswith(ROBOTS_PATH) and status not in REDIRECT_STATUSES:
        with suppress(InputError):
            last, path = split_url(final)
            is_same = last.authority == origin.authority and origin.scheme in (None, last.scheme)
            if not is_same and path == ROBOTS_PATH:
                importer.add(recorded_entry(replace(capture, url=final, final_url=final)))
    return time is None


def _cut(record: Record, body: bytes | None, status: int | None) -> str:
    """What the row's other cells say that its body lacks."""
    size = text_in(record, columns.SIZE).partition(".")[0]
    is_lost = not body and size.isdecimal() and size.strip("0")
    is_cut = not _says_nothing(text_in(record, columns.TRUNCATED))
    return "the table has no whole body" if (is_lost or is_cut) and (status or 200) < 300 else ""


def _lack(body: bytes | None, status: int | None, has_line_ends: bool) -> str:
    """What keeps a row from saying what the site served."""
    text = body or b""
    if _REWRITTEN.match(text) or (not has_line_ends and _JOINED_LINES.search(text)):
        return "the table has lost its line ends"
    if status is None:
        # Scrapers put their own errors where the body would be.
        return "" if _RECORD.search(text) else "the table has neither a status nor a robots.txt"
    if status < 200:
        return "the table records a request that failed"
    if status == 206 or (status < 300 and body is None):
        return "the table has no whole body"
    is_cut = body and len(body.decode(errors="replace")) == _SPREADSHEET_CELL
    return "a spreadsheet has cut the body short" if is_cut else ""


def _status(record: Record) -> int | None:
    text = text_in(record, columns.STATUS)
    if not _says_nothing(text_in(record, columns.ERROR)) and text[:1] in ("", "2"):
        return 0
    if found := _STATUS.fullmatch(text):
        return int(found[1])
    # Any other word, such as `timeout`, stands for a failure.
    return None if _says_nothing(text) else 0


def _says_nothing(text: str) -> bool:
    is_fine = text.lower() in ("", "-", "ok", "success", "0", "false", "no")
    return is_fine or _MISSING.fullmatch(text.encode(errors="replace")) is not None


def _body_in(cell: object, is_base64: bool) -> bytes | None:
    """A file's bytes, however the cell spells them, or None if it has none. Raises InputError."""
    body = _unescaped(cell, is_base64)
    # A table has no Content-Encoding to say that the body was stored as it was sent.
    if body and body.startswith(_GZIP):
        try:
            return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, MAX_FILE_BYTES + 1)
        except zlib.error:
            return None
    return body


def _unescaped(cell: object, is_base64: bool) -> bytes | None:
    body = cell.encode(errors="replace") if isinstance(cell, str) else cell
    if not isinstance(body, bytes) or _MISSING.fullmatch(body):
        return None
    if is_base64:
        try:
            return base64.b64decode(body)
        except binascii.Error:
            raise InputError("the body is not Base64") from None
    # Excel's own files spell a carriage return so.
    body = body.replace(b"_x000D_", b"\r")
    if b":" not in body and _RECORD.search(decoded := _decoded(body)):
        return decoded
    if b"\n" in body.strip():
        return body
    with suppress(ValueError, SyntaxError):
        if printed := _PRINTED_BYTES.fullmatch(body):
            return bytes(ast.literal_eval(printed[1].decode()))
        if body.startswith(b'"'):
            return str(json.loads(body)).encode(errors="replace")
    if _ESCAPED_LINE_END.search(body):
        return _ESCAPE.sub(lambda x: binascii.unhexlify(x[1]) if x[1] else _ESCAPED[x[2]], body)
    return body


def _decoded(cell: bytes) -> bytes:
    """What the cell holds if it is bytes as Postgres or BigQuery export them, or else nothing."""
    if digits := _HEX.fullmatch(cell):
        return binascii.unhexlify(digits[1])
    with suppress(binascii.Error):
        return base64.b64decode(cell) if _BASE64.fullmatch(cell) else b""
    return b""
