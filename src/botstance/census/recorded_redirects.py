"""Redirects that an archive recorded apart from their targets, each joined to its target.

A redirect is stored as it was sent, which is `unreachable`. It takes the response of its target
that is nearest in time, if that is close, and then counts from the later of the two.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import pyarrow as pa

from botstance.census.rows import CAPTURES, CLOSE_IN_TIME, LOST_BODY, with_rows
from botstance.net.privacy import public_cell, public_text, public_url
from botstance.net.settings import FetchSettings
from botstance.stance.capture import REDIRECT_STATUSES, Redirect

# What a redirect takes from its target's row.
ANSWER = ("final_url", "status", "headers", "failure", "detail", "truncated", "digest")
_MOST_REDIRECTS = FetchSettings().max_redirects
_Row = dict[str, Any]


class RecordedResponse(NamedTuple):
    url: str
    time: datetime
    status: int | None
    location: str | None
    # Its id among the captures, or None for a page.
    id: int | None = None
    # Its position among the pages, which are no robots.txt and so no captures.
    page: int | None = None


class _Broken(NamedTuple):
    """Why a redirect cannot be followed, such as a loop."""

    failure: str
    detail: str


class Chain(NamedTuple):
    """The redirects, and the response that they lead to or else why there is none."""

    hops: list[RecordedResponse]
    end: RecordedResponse | _Broken | None
    # The URL for which no response is close in time.
    lacking: str = ""


class StoredChain(NamedTuple):
    """What a redirect's row holds of its chain: each URL after the first, with its status."""

    urls: list[str]
    statuses: list[int | None]
    answered_at: datetime | None
    # The last response's Date header, where there is no `answered_at`.
    date: str


def location_in(headers: Iterable[tuple[str, str]]) -> str | None:
    text = next((text for name, text in headers if name.lower() == "location"), None)
    return text and public_cell(text.encode("latin-1", "replace").decode(errors="replace"))


class RedirectChains:
    """Each recorded redirect among the captures, followed through them and the `pages`.

    `locations` holds whole the Location headers that a stored row has masked.
    """

    def __init__(
        self,
        captures: Callable[[], Iterable[pa.Table]],
        pages: Sequence[RecordedResponse] = (),
        locations: Mapping[tuple[str, datetime], str | None] | None = None,
    ) -> None:
        self._responses: defaultdict[str, list[RecordedResponse]] = defaultdict(list)
        starts = self._starts = [*_starts(captures(), locations or {})]
        for each in (*pages, *(start for start, _ in starts)):
            self._responses[each.url].append(each)
        targets = {_target([each]) for same in self._responses.values() for each in same}
        for each in _answers(captures(), targets) if starts else ():
            self._responses[each.url].append(each)
        self._chains = {
            start.id: chain for start, was in starts if (chain := self._chain(start, was))
        }
        ends = [
            each.end for each in self._chains.values() if isinstance(each.end, RecordedResponse)
        ]
        self.pages = sorted({each.page for each in ends if each.page is not None})
        """The positions of the pages in which a chain ends."""
        self._answers = _rows_by_id(captures(), {each.id for each in ends}) if ends else {}

    def __bool__(self) -> bool:
        return bool(self._chains)

    def amended(self, rows: pa.Table, pages: Mapping[int, _Row] | None = None) -> pa.Table:
        """The rows with their targets' responses; the same table if that changes none."""
        places = [at for at, each in enumerate(rows["id"].to_pylist()) if each in self._chains]
        before = rows.take(pa.array(places, pa.int64())).to_pylist()
        after = [row | self._cells(self._chains[row["id"]], pages or {}) for row in before]
        return (
            rows
            if after == before
            else with_rows(rows, places, pa.Table.from_pylist(after, CAPTURES))
        )

    def _chain(self, start: RecordedResponse, was: StoredChain) -> Chain | None:
        """Where the redirect leads, or None if its row knows that better than the records do."""
        chain = self._follow(start)
        end, known = chain.end, was.answered_at
        if known and isinstance(end, RecordedResponse) and end.url == was.urls[-1]:
            # An archive's import has a target's response in the redirect's row alone.
            return chain if abs(end.time - start.time) <= abs(known - start.time) else None
        if public_url(chain.lacking) not in was.urls:
            return chain if chain.end or was.urls else None
        return None if known else self._chain_to_lost_page(start, was, chain)

    def _chain_to_lost_page(self, start: RecordedResponse, was: StoredChain, chain: Chain) -> Chain:
        """For a row that ends at a page of unknown time, which only an old store has."""
        return chain

    def _follow(self, response: RecordedResponse) -> Chain:
        began, hops = response.time, []
        while response.status in REDIRECT_STATUSES:
            hops.append(response)
            if isinstance(url := _target(hops), _Broken):
                return Chain(hops, url)
            # Of two at one time, the later was stored to replace the earlier.
            known = reversed(self._responses.get(url, ()))
            found = min(known, key=lambda each: (abs(each.time - began), each.time), default=None)
            if found is None or abs(found.time - began) > CLOSE_IN_TIME:
                return Chain(hops, None, url)
            response = found
        return Chain(hops, response)

    def _cells(self, chain: Chain, pages: Mapping[int, _Row]) -> _Row:
        hops, end, _ = chain
        start = hops[0]
        if end is None:
            location = {"name": "Location", "value": public_url(start.location or "")}
            sent = {"final_url": start.url, "status": start.status, "headers": [location]}
            lacking = {"failure": None, "detail": "", "truncated": False, "answered_at": None}
            return sent | lacking | {"time": start.time, "redirects": []}
        redirects = [{"url": public_url(each.url), "status": each.status} for each in hops]
        if isinstance(end, _Broken):
            failed = {"status": None, "failure": end.failure, "answered_at": None}
            said = {"final_url": redirects[-1]["url"], "detail": public_text(end.detail)}
            return failed | said | {"time": start.time, "redirects": redirects}
        if end.page is None:
            table, at = self._answers[end.id]
            answer = {name: table[name][at].as_py() for name in ANSWER}
        else:
            answer = pages[end.page] | {"final_url": public_url(end.url)}
        time = max(each.time for each in (*hops, end))
        return answer | {"time": time, "answered_at": end.time, "redirects": redirects}


def _starts(
    captures: Iterable[pa.Table], locations: Mapping[tuple[str, datetime], str | None]
) -> Iterator[tuple[RecordedResponse, StoredChain]]:
    names = ["id", "url", "redirects", "redirected_at", "answered_at", *ANSWER[:-2]]
    for rows in captures:
        if rows["redirected_at"].null_count == rows.num_rows:
            continue
        for row in rows.select(names).filter(rows["redirected_at"].is_valid()).to_pylist():
            if row["detail"] == LOST_BODY:
                continue
            url, time, hops = row["url"], row["redirected_at"], row["redirects"]
            statuses = [*(each["status"] for each in hops), row["status"]]
            urls = [*(each["url"] for each in hops), row["final_url"]][1:]
            if row["failure"] and not row["answered_at"] and urls[-1:] == [hops[-1]["url"]]:
                # It failed at its last redirect, whose target is not kept.
                continue
            headers = [(each["name"], each["value"]) for each in row["headers"]]
            location = urls[0] if urls else location_in(headers)
            location = locations.get((url, time)) or location
            start = RecordedResponse(url, time, statuses[0], location, row["id"])
            is_joined = row["status"] not in REDIRECT_STATUSES
            answered_at = row["answered_at"] if is_joined else None
            dates = (text for name, text in headers if name.lower() == "date")
            yield (
                start,
                StoredChain(
                    urls, statuses[1:], answered_at, "" if answered_at else next(dates, "")
                ),
            )


def _answers(captures: Iterable[pa.Table], urls: set[str | _Broken]) -> Iterator[RecordedResponse]:
    """The dated captures in which one of these URLs itself answered."""
    names = ["id", "url", "final_url", "time", "status", "redirected_at"]
    for rows in captures:
        places = [at for at, url in enumerate(rows["url"].to_pylist()) if url and url in urls]
        for row in rows.select(names).take(pa.array(places, pa.int64())).to_pylist():
            if row["time"] and row["url"] == row["final_url"] and not row["redirected_at"]:
                yield RecordedResponse(row["url"], row["time"], row["status"], None, row["id"])


def _rows_by_id(
    captures: Iterable[pa.Table], ids: set[int | None]
) -> dict[int | None, tuple[pa.Table, int]]:
    """Each row as a table and its position there, which takes far less memory than a dict."""
    found: dict[int | None, tuple[pa.Table, int]] = {}
    for rows in captures:
        kept = rows.filter(pa.array([each in ids for each in rows["id"].to_pylist()], pa.bool_()))
        answers = kept.select(ANSWER)
        found |= {each: (answers, at) for at, each in enumerate(kept["id"].to_pylist())}
    return found


def _target(hops: list[RecordedResponse]) -> str | _Broken:
    """The URL to which the last of these redirects leads."""
    # It imports aiohttp, which a reader of a store seldom needs.
    from botstance.net.failures import FetchError, next_hop

    redirects = [Redirect(each.url, each.status or 0) for each in hops]
    try:
        return next_hop(redirects, hops[-1].location, _MOST_REDIRECTS)[1]
    except FetchError as error:
        return _Broken(error.failure.value, error.detail)
