"""Each host's versions of robots.txt, and which of them were in force at a time."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from botstance.errors import InputError
from botstance.logs.hit import NO_TIME
from botstance.logs.robots_txt import window
from botstance.logs.robots_txt.window import FOR_EVER, Window
from botstance.registry import Registry, Token
from botstance.stance.capture import Failure
from botstance.stance.outcome import RobotsTxt
from botstance.stance.parsed import ParsedFile, parse_file
from botstance.stance.unlisted_bots import named_in

# RFC 9309 lets a crawler keep a copy this long, and it stands in where a vendor is silent.
_USUAL_CACHE_HOURS = 24
# After so long an outage, RFC 9309 lets a crawler take it that there is no file.
_LONGEST_OUTAGE = 30 * 86400
# A crawler may take bad redirects for no file, and what an archive lacks was served all the same.
_NO_OUTAGE = (
    Failure.BAD_REDIRECT,
    Failure.REDIRECT_LOOP,
    Failure.TOO_MANY_REDIRECTS,
    Failure.NOT_ARCHIVED,
)

_MOST_HOSTS_REMEMBERED = 20_000


class Version(NamedTuple):
    """A robots.txt in force from `since` until the next. `robots` is None if it was not seen."""

    since: int
    name: str
    robots: ParsedFile | None
    # A server or network error, in which a crawler must keep to its last copy or stay away.
    is_outage: bool = False
    # In an outage: the first file that was seen after it.
    later: ParsedFile | None = None


def version_of(since: datetime | None, name: str, robots_txt: RobotsTxt) -> Version:
    start = -FOR_EVER if since is None else int(since.timestamp())
    capture = robots_txt.capture
    is_outage = robots_txt.judgement.outcome == "unreachable" and (
        capture.failure not in _NO_OUTAGE if capture.failure else (capture.status or 0) >= 500
    )
    return Version(start, name, robots_txt.robots if robots_txt.is_known else None, is_outage)


class _HostVersions:
    """One host's versions, oldest first, as one kind of crawler meets them."""

    def __init__(self, versions: list[Version]) -> None:
        self._starts = [version.since for version in versions]
        self._versions = [Version(0, "", None), *versions]

    def names(self) -> set[str]:
        files = {version.robots for version in self._versions}
        return {name for file in files if file for name in named_in(file).names}

    def window(self, token: Token | None, time: int) -> Window:
        starts = self._starts
        is_dated = starts != [-FOR_EVER]
        if time == NO_TIME and is_dated:
            return Window("", None, time, time + 1, window.NO_TIME_LOGGED)
        hours = token.cache_hours if token else None
        lag = int(3600 * (_USUAL_CACHE_HOURS if hours is None else hours))
        oldest, newest = bisect_right(starts, time - lag), bisect_right(starts, time)
        start, end = 0 if is_dated else -FOR_EVER, FOR_EVER
        for place, shift in ((oldest, lag), (newest, 0)):
            start = max(start, starts[place - 1] + shift) if place and is_dated else start
            end = min(end, starts[place] + shift) if place < len(starts) else end
        current = self._versions[newest]
        gap = window.NOT_SEEN if newest else window.TOO_EARLY
        found = Window(current.name, current.robots, start, end, gap)
        held = dict.fromkeys(each.robots for each in self._versions[oldest : newest + 1])
        found.cached = [each for each in held if each is not current.robots]
        if current.is_outage:
            found.around_outage = [each for each in (current.robots, current.later) if each]
        found.needs_naming = token is None or token.kind == "service"
        if token and token.has_variants:
            found.stem = f"{token.token.lower()}-"
        if token and token.crawl_delay == "yes":
            delays = (each and each.crawl_delay(token.token) for each in held)
            found.crawl_delay = int(min(*(each or 0 for each in delays), FOR_EVER))
        return found


def _through_outages(versions: list[Version]) -> list[Version]:
    """The versions with the last good copy standing in each outage, for as long as it binds."""
    kept: list[Version] = []
    good: Version | None = None
    lapses = FOR_EVER
    for version in [*versions, Version(FOR_EVER, "", None)]:
        if good and lapses < version.since:
            kept.append(Version(lapses, "", None))
            good = None
        if not version.is_outage:
            good, lapses = version, FOR_EVER
        elif good:
            lapses = min(lapses, version.since + _LONGEST_OUTAGE)
            version = good._replace(since=version.since, is_outage=True)
        kept.append(version)
    later = None
    for place, version in reversed(list(enumerate(kept))):
        if version.is_outage:
            kept[place] = version._replace(later=later)
        else:
            later = version.robots or later
    return kept[:-1]


class History:
    """Each site's versions, oldest first. `site_of(host)` is None for a host with no file.

    The host is empty where the log does not say.
    """

    def __init__(
        self,
        name: str,
        note: str,
        site_of: Callable[[str], str | None],
        versions_of: Callable[[str], list[Version]],
        *,
        by_host: bool,
    ) -> None:
        self.name = name
        self.note = note
        self.by_host = by_host
        # What left a host's requests unjudged, with the first such host.
        self.errors: dict[str, str] = {}
        self.site_of = site_of
        self._versions_of = versions_of
        self._versions: dict[str, list[Version]] = {}
        self._timelines: dict[str, tuple[_HostVersions, _HostVersions] | None] = {}

    def load(self, hosts: Iterable[str]) -> None:
        """Call it before `window` for these hosts: a store finds many at the cost of one."""

    @property
    def hits_per_load(self) -> int:
        """How many hits should wait for each `load`, to make it worth its cost."""
        return 0

    def names(self, host: str) -> set[str]:
        """The names that any version of the host's file has a group for."""
        site = None
        try:
            self.load([host])
            site = self.site_of(host)
            if site is not None and (timelines := self._timelines_of(site)):
                return timelines[0].names()
        except InputError:
            # `window` reports it, if a request needs the file.
            self._timelines.pop(site or "", None)
        return set()

    def window(self, host: str, token: Token | None, time: int) -> Window:
        """`token` is None for a bot outside the registry."""
        try:
            site = self.site_of(host)
            timelines = None if site is None else self._timelines_of(site)
        except InputError as error:
            self.errors.setdefault(str(error), host)
            timelines = None
        if timelines is None:
            gap = window.NO_CAPTURE if host else window.NO_HOST
            return Window("", None, -FOR_EVER, FOR_EVER, gap)
        return timelines[bool(token and token.outage_means_absent)].window(token, time)

    def bodies_of(self, site: str) -> list[tuple[Version, bytes | None]]:
        """The versions as another process takes them, with each file's bytes beside it."""
        return [
            (each._replace(robots=None), each.robots.source.body if each.robots else None)
            for each in self._read_once(site)
        ]

    def _read_once(self, site: str) -> list[Version]:
        if site not in self._versions:
            self._versions[site] = _sharing_files(self._versions_of(site))
        return self._versions[site]

    def _timelines_of(self, site: str) -> tuple[_HostVersions, _HostVersions] | None:
        if site not in self._timelines:
            # It stays so if reading fails.
            self._timelines[site] = None
            if versions := self._read_once(site):
                self._timelines[site] = (
                    _HostVersions(_through_outages(versions)),
                    _HostVersions(versions),
                )
        return self._timelines[site]


class BorrowedHistory(History):
    """A worker's view of the main process's history, whose methods `ask` calls by name."""

    def __init__(
        self, ask: Callable[[str, Any], Any], registry: Registry, hits_per_load: int, by_host: bool
    ) -> None:
        site_of = lru_cache(_MOST_HOSTS_REMEMBERED)(partial(ask, "site_of"))
        super().__init__("", "", site_of, self._parsed, by_host=by_host)
        self._ask = ask
        self._registry = registry
        self._hits_per_load = hits_per_load

    @property
    def hits_per_load(self) -> int:
        return self._hits_per_load

    def load(self, hosts: Iterable[str]) -> None:
        if self._hits_per_load:
            self._ask("load", set(hosts))

    def _parsed(self, site: str) -> list[Version]:
        parse = cache(partial(parse_file, registry=self._registry))
        return [
            each if body is None else each._replace(robots=parse(body))
            for each, body in self._ask("bodies_of", site)
        ]


def _sharing_files(versions: list[Version]) -> list[Version]:
    """The versions with one object for equal files, so that each is judged once."""
    files: dict[bytes, ParsedFile] = {}
    return [
        each._replace(robots=each.robots and files.setdefault(each.robots.source.body, each.robots))
        for each in versions
    ]
