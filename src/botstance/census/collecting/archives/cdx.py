"""The replies of a CDX server: the Wayback Machine's array of rows, or pywb's object a line."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from botstance.errors import InputError
from botstance.net.origin import Origin, split_url


class Listing(NamedTuple):
    """One capture in an archive's index."""

    time: datetime
    origin: Origin
    url: str
    # None for a revisit, which the index lists without one.
    status: int | None
    digest: str


class Page(NamedTuple):
    listings: list[Listing]
    # With those that are left out, such as the rows of a blocked capture.
    rows: int
    resume_key: str | None


def stamp_of(time: datetime) -> str:
    return f"{time:%Y%m%d%H%M%S}"


def read_page(body: bytes) -> Page:
    """Raises ValueError for what is not a whole reply."""
    if not body.lstrip().startswith(b"["):
        rows = [msgspec.json.decode(line, type=dict) for line in body.splitlines() if line.strip()]
        return Page(_listings(rows), len(rows), None)
    header, *cells = msgspec.json.decode(body, type=list[list[str]]) or [[]]
    key = None
    if len(cells) > 1 and not cells[-2]:
        *cells, _, (key,) = cells
    rows = [dict(zip(header, each, strict=True)) for each in cells if each]
    return Page(_listings(rows), len(rows), key)


def _listings(rows: list[dict[str, Any]]) -> list[Listing]:
    listings = []
    for row in rows:
        if "timestamp" not in row:
            raise ValueError("a row has no time")
        try:
            origin, path = split_url(str(row.get("original") or row.get("url")))
            stamp = str(row["timestamp"])[:14]
            time = datetime.fromisoformat(f"{stamp[:8]}T{stamp[8:]:0<6}").replace(tzinfo=UTC)
        except (InputError, ValueError):
            continue
        status = str(row.get("statuscode") or row.get("status"))
        code = int(status) if status.isdecimal() and 200 <= int(status) <= 999 else None
        digest = str(row.get("digest") or "").strip("-").rpartition(":")[2]
        listings.append(Listing(time, origin, origin.url(path), code, digest))
    return listings
