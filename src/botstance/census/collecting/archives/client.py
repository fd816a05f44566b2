"""The client of a web archive, which looks captures up in its CDX index and asks for replays.

Requests go one at a time, at the archive's rate, and stop once it turns them away.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from math import inf
from time import monotonic
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin

import msgspec
from msgspec.structs import replace

from botstance._util.dates import stamp_time
from botstance.census.collecting.archives.archive import Archive
from botstance.census.collecting.downloads import LONGEST_WAIT
from botstance.census.collecting.mementos import archived, original_url
from botstance.census.collecting.warc_responses import is_partial
from botstance.census.visit_records import cause_of
from botstance.errors import InputError
from botstance.net.client import Client
from botstance.net.origin import Origin, split_url
from botstance.net.politeness import retry_wait
from botstance.net.settings import FetchSettings
from botstance.stance.capture import Capture, Failure

BLANK = "blank reply"
# Seconds before each further try, for an archive that takes a request a second.
RETRY_WAITS = (1, 4)
MOST_FAILURES_IN_A_ROW = 5
# The Wayback Machine bans an address that goes on asking in the minute after HTTP 429.
_TOO_MANY_WAIT = 60
_ROWS_A_PAGE = 50_000
_MOST_PAGES = 200
_PAGE_BYTES = 64 << 20
_MOST_DATE_REDIRECTS = 5
# An index may take this long to answer.
_SHORTEST_TIMEOUT = 60


class Listing(NamedTuple):
    """One capture in an archive's index."""

    time: datetime
    origin: Origin
    url: str
    # None for a revisit, which the index lists without one.
    status: int | None
    digest: str


class CdxPage(NamedTuple):
    listings: list[Listing]
    # With those that are left out, such as the rows of a blocked capture.
    rows: int
    resume_key: str | None


def stamp_of(time: datetime) -> str:
    return f"{time:%Y%m%d%H%M%S}"


def read_page(body: bytes) -> CdxPage:
    """The Wayback Machine's array of rows, or pywb's object a line. Raises ValueError."""
    if not body.lstrip().startswith(b"["):
        rows = [msgspec.json.decode(line, type=dict) for line in body.splitlines() if line.strip()]
        return CdxPage(_listings(rows), len(rows), None)
    header, *cells = msgspec.json.decode(body, type=list[list[str]]) or [[]]
    key = None
    if len(cells) > 1 and not cells[-2]:
        *cells, _, (key,) = cells
    rows = [dict(zip(header, each, strict=True)) for each in cells if each]
    return CdxPage(_listings(rows), len(rows), key)


def _listings(rows: list[dict[str, Any]]) -> list[Listing]:
    listings = []
    for row in rows:
        if "timestamp" not in row:
            raise ValueError("a row has no time")
        try:
            origin, path = split_url(str(row.get("original") or row.get("url")))
            time = stamp_time(str(row["timestamp"]))
        except (InputError, ValueError):
            continue
        status = str(row.get("statuscode") or row.get("status"))
        code = int(status) if status.isdecimal() and 200 <= int(status) <= 999 else None
        digest = str(row.get("digest") or "").strip("-").rpartition(":")[2]
        listings.append(Listing(time, origin, origin.url(path), code, digest))
    return listings


class GapError(Exception):
    """Why the archive did not give what was asked for."""


class ArchiveStoppedError(Exception):
    """Why the archive is asked nothing more in this run."""


class ArchiveClient:
    def __init__(self, client: Client, lookups: float, replays: float) -> None:
        """The rates are in requests a minute. Lookups count among the replays too."""
        self._client = client
        self._lookup_interval, self._interval = 60 / lookups, 60 / replays
        self._lookup_due = self._due = -inf
        self._failures = 0

    async def listings(
        self, archive: Archive, url: str, since: datetime, until: datetime
    ) -> list[Listing]:
        """The captures of a URL under either scheme, with and without `www`, oldest first."""
        listings: dict[Listing, None] = {}
        resuming = ""
        # Without its scheme, pywb takes a host that has a port for one.
        sought = url if split_url(url)[0].port else url.partition("://")[2]
        for _ in range(_MOST_PAGES):
            reply = await self._get(
                f"{archive.index}?url={quote(sought, '/:')}&output=json"
                f"&from={stamp_of(since)}&to={stamp_of(until)}"
                f"&limit={_ROWS_A_PAGE}&showResumeKey=true{resuming}",
                is_lookup=True,
            )
            if reply.status != 200:
                raise GapError(cause_of(reply))
            if not reply.body.strip():
                raise GapError(BLANK)
            try:
                page = read_page(b"[" if reply.truncated else reply.body)
            except ValueError:
                raise GapError("unreadable reply") from None
            listings |= dict.fromkeys(page.listings)
            if page.resume_key:
                # It comes escaped.
                resuming = f"&resumeKey={quote(page.resume_key, '%+')}"
            elif page.rows >= _ROWS_A_PAGE and page.listings and not resuming:
                # pywb has no such key.
                since = page.listings[-1].time
            else:
                return sorted(listings, key=lambda each: each.time)
        raise GapError("endless reply")

    async def replay(self, url: str) -> Capture:
        """The site's response that a replay's URL gives, which may be of another date."""
        for _ in range(_MOST_DATE_REDIRECTS):
            reply = await self._get(url)
            headers = {name.lower(): text for name, text in reply.headers}
            if reply.failure or is_partial(reply.status, headers.get("content-range")):
                raise GapError(cause_of(reply))
            try:
                if found := archived(reply, headers):
                    return found[1]
                later = urljoin(url, headers.get("location", ""))
                if split_url(later)[0] != split_url(url)[0] or original_url(later) == later:
                    break
            except ValueError:
                break
            url = later
        raise GapError(cause_of(reply))

    async def _get(self, url: str, is_lookup: bool = False) -> Capture:
        for wait in (*RETRY_WAITS, 0):
            due = max(self._due, self._lookup_due) if is_lookup else self._due
            await asyncio.sleep(max(0, due - monotonic()))
            reply = await self._client.get(url, max_bytes=is_lookup * _PAGE_BYTES, follow=is_lookup)
            self._due = monotonic() + self._interval
            if is_lookup:
                self._lookup_due = monotonic() + self._lookup_interval
            # An error that the site once sent is an answer.
            is_replayed = any(name.lower() == "memento-datetime" for name, _ in reply.headers)
            asked = None if is_replayed else retry_wait(reply)
            if asked is None:
                break
            if asked > LONGEST_WAIT:
                raise ArchiveStoppedError(f"{cause_of(reply)}, with a wait of {asked:,.0f} s")
            wait = max(wait, _TOO_MANY_WAIT * (reply.status == 429 and self._interval > 0))
            self._due = monotonic() + max(asked, wait * max(1, self._lookup_interval))
        is_down = reply.failure not in (None, Failure.INCOMPLETE_BODY, Failure.BAD_ENCODING)
        is_busy = reply.status in (429, 503) or (is_lookup and (reply.status or 0) >= 500)
        self._failures = self._failures + 1 if (is_down or is_busy) and not is_replayed else 0
        if self._failures >= MOST_FAILURES_IN_A_ROW or reply.failure is Failure.PRIVATE_ADDRESS:
            raise ArchiveStoppedError(cause_of(reply))
        return reply


@asynccontextmanager
async def archive_client(
    settings: FetchSettings, lookups: float, replays: float
) -> AsyncIterator[ArchiveClient]:
    timeout = max(settings.timeout, _SHORTEST_TIMEOUT)
    # A kept connection spares an archive. On loopback, pywb is quicker without.
    settings = replace(settings, timeout=timeout, max_retry_wait=None, keep_alive=replays < inf)
    async with Client(settings) as client:
        yield ArchiveClient(client, lookups, replays)
