"""The address lists that vendors publish, refreshed daily and kept in the cache folder."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from time import time as clock

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import counted
from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.registry import Token
from botstance.verification.downloads import (
    DAY,
    Download,
    File,
    SavedCopies,
    day_of,
    fetch_all,
    whole_body,
)
from botstance.verification.list_formats import MAX_BYTES, list_text, read_ranges
from botstance.verification.ranges import Range

REFRESH_AFTER = DAY
RETRY_AFTER = 900


class ListCopy(Download, frozen=True):
    """The last good text of a list."""

    url: str
    text: str = ""

    def is_due(self, now: float) -> bool:
        return not 0 <= now - self.tried < (RETRY_AFTER if self.failure else REFRESH_AFTER)

    def ranges(self, token: str) -> list[Range]:
        """The list's ranges, or none if there is no usable copy."""
        try:
            return read_ranges(self.text, token) if self.text else []
        except InputError:
            return []

    def note(self, ranges: int) -> str:
        if not ranges:
            return f"no copy of {self.url}{self.failure_note}"
        day = day_of(self.fetched)
        return f"{counted(ranges, 'range')} from {self.url}, fetched {day}{self.failure_note}"


class ListSummary(Struct, frozen=True):
    """A row of `botstance ranges`."""

    url: str
    tokens: list[str]
    ranges: int
    fetched_at: datetime | None
    stale: bool
    failure: str | None


def tokens_by_url(tokens: Iterable[Token]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for token in tokens:
        for url in token.verification.range_urls:
            found.setdefault(url, []).append(token.token)
    return found


class VendorLists:
    """The newest copy of each list. Threads may not share this."""

    def __init__(self, cache_dir: File | None, settings: FetchSettings) -> None:
        self.saved: SavedCopies[ListCopy] = SavedCopies(cache_dir, "ranges")
        self._settings = settings
        self._copies: dict[str, ListCopy] = {}

    def copy(self, url: str) -> ListCopy:
        known = self._copies.get(url, ListCopy(url))
        if known.is_due(clock()):
            known = self._copies[url] = self.saved.newest(url, known)
        return known

    def refresh(self, tokens: Mapping[str, list[str]], *, force: bool = False) -> None:
        """Fetch the lists that are due, all at once. `tokens` is from `tokens_by_url`."""
        urls = [url for url in tokens if force or self.copy(url).is_due(clock())]
        if not urls:
            return
        for url, capture in zip(urls, fetch_all(urls, self._settings, MAX_BYTES), strict=True):
            now = int(clock())
            try:
                text = list_text(whole_body(capture, "the list"))
                read_ranges(text, tokens[url][0], fetched=True)
                copy = ListCopy(url, text, fetched=now, tried=now)
            except InputError as error:
                copy = replace(self.copy(url), tried=now, failure=str(error))
            self._copies[url] = copy
            self.saved.save(url, copy)

    def summaries(self, tokens: Mapping[str, list[str]]) -> list[ListSummary]:
        return [
            ListSummary(
                url=copy.url,
                tokens=names,
                ranges=len(copy.ranges(names[0])),
                fetched_at=datetime.fromtimestamp(copy.fetched, UTC) if copy.text else None,
                stale=clock() - copy.fetched >= REFRESH_AFTER,
                failure=copy.failure or None,
            )
            for copy, names in zip(map(self.copy, tokens), tokens.values(), strict=True)
        ]
