"""`collect --archive`: each listed host's last capture of every week or month."""

from collections.abc import Iterator
from datetime import UTC, datetime, time

from msgspec.structs import replace

from botstance._util.wording import counted, duration
from botstance.census.collecting.archives.archive import Archive, Gaps
from botstance.census.collecting.archives.client import (
    ArchiveClient,
    ArchiveStoppedError,
    GapError,
    Listing,
    archive_client,
    stamp_of,
)
from botstance.census.collecting.archives.importer import Importer
from botstance.census.collecting.fetch_plan import Row
from botstance.census.collecting.held_records import recorded_entry
from botstance.census.collecting.host_lists import Listed
from botstance.census.collecting.row_counts import RowCounts
from botstance.census.recorded_redirects import location_in
from botstance.census.rows import CLOSE_IN_TIME, Entry
from botstance.errors import InputError
from botstance.net.failures import FetchError, next_hop
from botstance.net.origin import twin_of
from botstance.net.settings import FetchSettings
from botstance.stance.capture import REDIRECT_STATUSES, Capture, Failure, Redirect
from botstance.stance.error_pages import challenge_in_headers

NO_CAPTURE = "no capture in the span"
# What these say needs no body.
_GONE = (404, 410)
_SHA1_OF_NOTHING = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"
_DONE, _TRIED = "done", "tried"

# A response, and the digest of its body, which is in the store.
_Stored = tuple[Capture, str]


async def import_histories(
    importer: Importer, rows: Iterator[Row], archive: Archive, gaps: Gaps
) -> None:
    span = archive.replays, archive.since, archive.until, archive.every, importer.writer.snapshot
    prefix, notes = " ".join(map(str, span)), importer.notes
    hosts = []
    for listed in _distinct(rows, importer.counts):
        if (noted := notes.get(f"{prefix} {listed.origin.authority}")) == NO_CAPTURE:
            gaps.add_host(NO_CAPTURE)
            importer.counts.gaps += 1
        elif noted != _DONE:
            hosts.append(listed)
    # Those that failed before must not stand in the way of the rest on every run.
    hosts.sort(key=lambda each: f"{prefix} {each.origin.authority}" in notes)
    importer.pending = len(hosts)
    if hosts and not gaps.stopped:
        importer.say(_forecast(archive, len(hosts)))
    settings = replace(importer.settings, allow_private=True)
    async with archive_client(settings, *archive.rates) as client:
        with importer.progress("host", len(hosts)) as advance:
            for listed in hosts if not gaps.stopped else ():
                key = f"{prefix} {listed.origin.authority}"
                try:
                    importer.note(
                        key, await _History(importer, client, archive).collect(listed, gaps)
                    )
                except GapError as error:
                    gaps.add_host(str(error))
                    importer.counts.gaps += 1
                    importer.note(key, NO_CAPTURE if str(error) == NO_CAPTURE else _TRIED)
                except ArchiveStoppedError as error:
                    gaps.stopped = str(error)
                    importer.note(key, _TRIED)
                    break
                importer.pending -= 1
                importer.end_row()
                advance(1)


def _distinct(rows: Iterator[Row], counts: RowCounts) -> Iterator[Listed]:
    """Each host once, since an archive lists its two schemes together."""
    seen = set()
    for row in rows:
        if isinstance(row, InputError):
            counts.reject(row)
        elif isinstance(row, RowCounts):
            counts.add(row)
        elif row.origin.authority in seen:
            counts.duplicates += 1
        else:
            seen.add(row.origin.authority)
            yield row


def _forecast(archive: Archive, hosts: int) -> str:
    lookups, replays = (60 / rate for rate in archive.rates)
    plan = f"Asking {archive.name} about {counted(hosts, 'host')} over "
    plan += f"{counted(archive.periods, archive.every)}"
    if not replays:
        return f"{plan}, with no limit of rate: that takes seconds for each hundred captures."
    least, most = (duration(hosts * (lookups + n * replays)) for n in (1, archive.periods))
    return (
        f"{plan}. At {60 / lookups:g} lookups and {60 / replays:g} files a minute that takes "
        f"{least} if no file ever changed, and {most} if each did every {archive.every}, plus the "
        "archive's own time. If it is stopped, the same command goes on."
    )


class _History:
    """One host's captures. Each lookup is made once, and each distinct body is fetched once."""

    def __init__(self, importer: Importer, client: ArchiveClient, archive: Archive) -> None:
        self._importer, self._client, self._archive = importer, client, archive
        self._listings: dict[str, list[Listing]] = {}

    async def collect(self, listed: Listed, gaps: Gaps) -> str:
        """Store the captures, and return what to note of the host."""
        archive, host = self._archive, listed.origin.authority
        within = [
            each
            for each in await self._variants(listed.origin.url("/robots.txt"))
            if archive.since <= each.time.date() <= archive.until
            and each.url == each.origin.url("/robots.txt")
        ]
        own = [each for each in within if each.origin.authority == host]
        twin = twin_of(host)
        picked = self._picked(own or [each for each in within if each.origin.authority == twin])
        if not picked:
            raise GapError(NO_CAPTURE)
        gaps.twins += not own
        periods = {archive.period_of(each.time.date()) for each in picked}
        gaps.periods += archive.periods - len(periods)
        gaps.twin_periods += len({archive.period_of(x.time.date()) for x in within} - periods)
        lacking = gaps.replays
        for listing, is_routine in picked.items():
            try:
                entry, digest = await self._entry(listing)
            except GapError as error:
                gaps.replays += not is_routine
                url, failure = listing.url, Failure.NOT_ARCHIVED
                failed = Capture(url=url, final_url=url, failure=failure, detail=str(error))
                entry, digest = recorded_entry(replace(failed, fetched_at=listing.time)), None
            if not (is_routine and _stays_within(entry.capture, (host, twin))):
                self._importer.add(replace(entry, rank=listed.rank, columns=listed.columns), digest)
        return _DONE if gaps.replays == lacking else _TRIED

    def _picked(self, listings: list[Listing]) -> dict[Listing, bool]:
        """Each period's last under each scheme, and whether it seems only http's way to https."""
        last = {(self._archive.period_of(x.time.date()), x.origin.scheme): x for x in listings}
        picked, has_http_file = {}, False
        for (period, scheme), listing in sorted(last.items(), key=lambda each: each[1].time):
            is_redirect, secure = listing.status in REDIRECT_STATUSES, last.get((period, "https"))
            is_routine = scheme == "http" and is_redirect and not has_http_file and bool(secure)
            if not (is_routine and secure and secure.time >= listing.time):
                picked[listing] = is_routine
            has_http_file = not is_redirect if scheme == "http" else has_http_file
        return picked

    async def _variants(self, url: str) -> list[Listing]:
        key = url.partition("://")[2].removeprefix("www.")
        if key not in self._listings:
            # A redirect at the edge of the span may lead beyond it.
            since = datetime.combine(self._archive.since, time.min, UTC) - CLOSE_IN_TIME
            until = datetime.combine(self._archive.until, time.max, UTC) + CLOSE_IN_TIME
            listings = await self._client.listings(self._archive, url, since, until)
            self._listings[key] = _with_statuses(listings)
        return self._listings[key]

    async def _entry(self, start: Listing) -> tuple[Entry, str]:
        """The capture. A redirect's holds its target's response, if that is close in time."""
        first = capture, digest = await self._response(start, start)
        hops: list[Redirect] = []
        times = [start.time]
        while capture.status in REDIRECT_STATUSES:
            hops.append(Redirect(capture.url or "", capture.status or 0))
            try:
                _, url = next_hop(hops, location_in(capture.headers), FetchSettings().max_redirects)
                target = _nearest([x for x in await self._variants(url) if x.url == url], start)
            except (FetchError, GapError):
                target = None
            if target is None:
                return recorded_entry(first[0]), first[1]
            capture, digest = await self._response(target, start)
            times.append(target.time)
        entry = recorded_entry(first[0])
        if not hops:
            return entry, digest
        joined = replace(capture, url=start.url, redirects=tuple(hops), fetched_at=max(times))
        return replace(entry, capture=joined, answered_at=times[-1]), digest

    async def _response(self, listing: Listing, start: Listing) -> _Stored:
        url, importer = listing.url, self._importer
        bare = Capture(url=url, final_url=url, status=listing.status, fetched_at=listing.time)
        if listing.status in _GONE:
            return bare, importer.add_body(b"")
        if listing.status not in REDIRECT_STATUSES and (known := self._known(listing)):
            return replace(bare, status=listing.status or known[0]), known[1]
        replay = f"{self._archive.replays}/{stamp_of(listing.time)}id_/{url}"
        served = await self._client.replay(replay)
        variants = await self._variants(url)
        # An archive gives the nearest capture that it can, which may be another.
        same = [x for x in variants if (x.url, x.time) == (served.url, served.fetched_at)]
        digest = self._keep(served, same[0]) if len(same) == 1 else None
        if same == [listing] and digest:
            return replace(served, body=b""), digest
        if listing.status in REDIRECT_STATUSES and (
            target := _only_target(variants, listing, start)
        ):
            return replace(bare, headers=(("Location", target.url),)), importer.add_body(b"")
        if listing.status not in REDIRECT_STATUSES and (known := self._known(listing)):
            return replace(bare, status=listing.status or known[0]), known[1]
        raise GapError("it gave another capture")

    def _known(self, listing: Listing) -> tuple[int, str] | None:
        """The status and the stored digest of an earlier response with this body."""
        noted = self._importer.notes.get(f"{self._archive.name} {listing.digest}")
        # A revisit with no body may repeat any status.
        if noted is None or (listing.status is None and listing.digest == _SHA1_OF_NOTHING):
            return None
        status, digest = noted.split()
        return int(status), digest

    def _keep(self, served: Capture, listing: Listing) -> str | None:
        """Store the body and return its digest, unless it cannot be the one that is listed."""
        status = served.status or 0
        is_blank = status < 300 and not served.body and listing.digest not in ("", _SHA1_OF_NOTHING)
        if listing.status not in (None, status) or is_blank:
            return None
        digest = self._importer.add_body(served.body)
        is_told_by_body = not (status in REDIRECT_STATUSES or challenge_in_headers(served.headers))
        if listing.digest and is_told_by_body:
            self._importer.note(f"{self._archive.name} {listing.digest}", f"{status} {digest}")
        return digest


def _stays_within(capture: Capture, hosts: tuple[str, ...]) -> bool:
    """Whether a redirect leads to no other host, as far as can be seen."""
    location = location_in(capture.headers) or ""
    last = location if "//" in location else capture.final_url or "//"
    return last.partition("//")[2].partition("/")[0] in hosts


def _with_statuses(listings: list[Listing]) -> list[Listing]:
    """The listings, a revisit with the one status that the others give its body."""
    statuses: dict[str, set[int]] = {}
    for each in listings:
        if each.status and each.digest not in ("", _SHA1_OF_NOTHING):
            statuses.setdefault(each.digest, set()).add(each.status)
    only = {digest: each.pop() for digest, each in statuses.items() if len(each) == 1}
    return [*dict.fromkeys(x._replace(status=x.status or only.get(x.digest)) for x in listings)]


def _nearest(listings: list[Listing], to: Listing) -> Listing | None:
    close = (each for each in listings if abs(each.time - to.time) <= CLOSE_IN_TIME)
    return min(close, key=lambda each: abs(each.time - to.time), default=None)


def _only_target(variants: list[Listing], redirect: Listing, start: Listing) -> Listing | None:
    """Where a redirect that the archive will not replay leads, if only one file can be meant.

    Archives pass over a redirect between a URL's schemes or to its `www`, lest it lead to itself.
    """
    others = [
        each
        for each in variants
        if each.url != redirect.url
        and each.status not in REDIRECT_STATUSES
        and (redirect.origin.scheme, each.origin.scheme) != ("https", "http")
    ]
    urls = {each.url for each in others}
    nearest = [x for url in urls if (x := _nearest([y for y in others if y.url == url], start))]
    is_one_file = len({(each.status, each.digest) for each in nearest}) == 1
    return _nearest(sorted(nearest, key=lambda each: each.url), start) if is_one_file else None
