"""A table of URL, time, status and body, as HTTP Archive and researchers publish them."""

import ast
import base64
import binascii
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from itertools import islice

from msgspec.structs import replace

from botstance._util.patterns import regex
from botstance._util.wording import shortened
from botstance.census.collecting.archives import columns
from botstance.census.collecting.archives.columns import records_in, text_in, title_in
from botstance.census.collecting.archives.importing import Importer
from botstance.census.collecting.host_lists import as_origin
from botstance.census.collecting.replays import original_url
from botstance.census.collecting.row_counts import Advance
from botstance.census.collecting.settling import recorded_entry
from botstance.errors import InputError
from botstance.inputs.datasets.dates import DATE_FAULTS, DAY, as_dates, moments_of, time_of
from botstance.inputs.datasets.json_lines import object_in
from botstance.inputs.tables import Record, flattened
from botstance.net.origin import split_url
from botstance.net.targets import MAX_FILE_BYTES
from botstance.stance.capture import REDIRECT_STATUSES, Capture, Failure

_ROWS_AT_ONCE = 500
# HTTP Archive has a request's status and exact time in these columns of JSON.
_OF_JSON = ("payload", "summary")
_MISSING = {b"null", b"none", b"nan", b"na", b"n/a", b"<na>", rb"\n"}
_STATUS = regex(r"(-?\d{1,3})(?:\.0+)?(?: [A-Za-z].*)?")
_PRINTED_BYTES = regex(rb"""(?s)b(['"]).*\1""")
_ESCAPED_LINE = regex(rb"(?i)\\n\s*(?:user-agent|disallow|allow|sitemap) *:")
# A spreadsheet cuts a cell off here.
_SPREADSHEET_CELL = 32_767


def import_table(
    importer: Importer, path: str, url_titles: Collection[str], advance: Advance
) -> int:
    """Store the table's captures, and return how many have no date."""
    rows, undated = enumerate(records_in(path, url_titles), 1), 0
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        records = [{} if isinstance(each, InputError) else _unnested(each) for _, each in batch]
        moments = moments_of(as_dates(text_in(each, columns.TIME) for each in records)).to_pylist()
        for (number, row), record, moment in zip(batch, records, moments, strict=True):
            try:
                if isinstance(row, InputError):
                    raise row
                undated += _add(importer, record, _time(record, moment))
            except InputError as error:
                importer.counts.reject(f"row {number:,}: {shortened(str(error), 200)}")
        importer.end_row()
        advance(len(batch))
    return undated


def _unnested(record: Record) -> Record:
    for title in (each for each in _OF_JSON if each in record):
        record = flattened(object_in(text_in(record, (title,)).encode()) or {}) | record
    return record


def _time(record: Record, moment: int) -> datetime | None:
    if moment not in DATE_FAULTS:
        # As in a folder's names, a capture of a day is dated to its start.
        return time_of(moment + 1 - DAY if (moment + 1) % DAY == 0 else moment)
    if title_in(record, columns.TIME):
        said = text_in(record, columns.TIME)
        raise InputError(f"{DATE_FAULTS[moment]}{f' {said!r}' * bool(said)}; write YYYY-MM-DD")
    return None


def _add(importer: Importer, record: Record, time: datetime | None) -> bool:
    """Store a row. Returns whether it is an undated capture."""
    written = original_url(text_in(record, columns.URL))
    origin, (_, path) = as_origin(written), split_url(written)
    body, status = _body(record), _status(record)
    if path.partition("?")[0].lower() not in ("/", "/robots.txt") or (
        path == "/"
        and (body or b"").lstrip()[:1] == b"<"
        and "://" in written
        and written[-1] == "/"
    ):
        importer.counts.other += 1
        return False
    url = origin.url("/robots.txt")
    capture = Capture(body or b"", url, url, status, fetched_at=time)
    if status in REDIRECT_STATUSES and (location := text_in(record, columns.LOCATION)):
        capture = replace(capture, headers=(("Location", location.encode().decode("latin-1")),))
    elif lack := _lack(body, status):
        capture = Capture(b"", url, url, None, (), (), False, Failure.NOT_ARCHIVED, lack, time)
    elif len(capture.body) > MAX_FILE_BYTES:
        capture = replace(capture, body=capture.body[:MAX_FILE_BYTES], truncated=True)
    rank = text_in(record, ("rank",))
    place = int(rank) if rank.isdecimal() and len(rank) < 16 else None
    importer.add(replace(recorded_entry(capture), scheme=origin.scheme, rank=place))
    return time is None


def _lack(body: bytes | None, status: int | None) -> str:
    """What keeps a row from saying what the site served."""
    if status is None:
        return "" if body else "the table has neither a status nor a body"
    if status < 200:
        return "the table records a request that failed"
    if status < 300 and body is None:
        return "the table has no body"
    is_cut = body and len(body.decode(errors="replace")) == _SPREADSHEET_CELL
    return "a spreadsheet has cut the body short" if is_cut else ""


def _status(record: Record) -> int | None:
    text = text_in(record, columns.STATUS)
    if found := _STATUS.fullmatch(text):
        return int(found[1])
    is_silent = not text or text.lower().encode() in {*_MISSING, b"-", b"ok", b"success"}
    # Any other word, such as `timeout`, stands for a failure.
    return None if is_silent else 0


def _body(record: Record) -> bytes | None:
    """The bytes, in whichever way a program has written them to a cell."""
    title = title_in(record, columns.BODY)
    cell = record.get(title or "")
    body = cell.encode(errors="replace") if isinstance(cell, str) else cell
    if not isinstance(body, bytes) or body.lower() in _MISSING:
        return None
    if title in columns.BASE64:
        try:
            return base64.b64decode(body)
        except binascii.Error:
            raise InputError("the body is not Base64") from None
    if b"\n" in body.strip():
        return body
    if _PRINTED_BYTES.fullmatch(body):
        with suppress(ValueError, SyntaxError):
            return bytes(ast.literal_eval(body.decode()))
    if _ESCAPED_LINE.search(body):
        return body.replace(rb"\r", b"\r").replace(rb"\n", b"\n").replace(rb"\t", b"\t")
    return body
