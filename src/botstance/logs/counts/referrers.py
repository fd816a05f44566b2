"""Tell which vendor's assistant or search engine sent a person to a page."""

from typing import Final
from urllib.parse import unquote

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.hit import is_asset
from botstance.registry import Registry

_UTM_SOURCE: Final = "utm_source="
_SOURCE: Final = regex(r"[?&](?:amp;)?utm_source=([^&#]*)")
# What Google's and Microsoft's advertisements add. Such a visit was bought, and no crawl earned it.
_PAID: Final = regex(r"[?&](?:gclid|gbraid|wbraid|msclkid)=")
_HOST: Final = regex(r"(?:[A-Za-z][A-Za-z-]*://(?:[^/?#@]*@)?)?([^/?#:]*)")
_COUNTRY: Final = regex(r"\.(?:com|(?:com?\.)?[a-z]{2})$")
_MOST_REMEMBERED: Final = 10_000
_LONGEST_ORIGIN: Final = 300
# Past the slashes of the longest scheme that names a vendor, `android-app://`.
_AFTER_SCHEME: Final = 14


class Referrer:
    def __init__(self, vendor: str, is_search: bool) -> None:
        self.vendor = vendor
        self.is_search = is_search


_NOBODY: Final = Referrer("", False)


class Referrers:
    """Vendors by their hosts and apps, and by the `utm_source` values that their assistants add."""

    def __init__(self, registry: Registry) -> None:
        self._assistants: dict[str, Referrer] = {}
        self._engines: dict[str, Referrer] = {}
        self._sources: dict[str, Referrer] = {}
        for vendor in registry.vendors:
            if vendor.assistant:
                for host in vendor.assistant.hosts:
                    self._assistants[host_of(host)] = Referrer(vendor.name, False)
                for source in vendor.assistant.utm_sources:
                    self._sources[source] = Referrer(vendor.name, False)
            for host in vendor.search_engine.hosts if vendor.search_engine else ():
                self._engines[host] = Referrer(vendor.name, True)
        self._known: dict[str, Referrer] = {}
        # Most Referers are the site's own pages.
        self._last_unrelated = "/"

    def at(self, referer: str) -> Referrer | None:
        """The assistant or search engine that a Referer names."""
        if len(referer) < 4 or referer.startswith(self._last_unrelated):
            return None
        end: i64 = referer.find("/", _AFTER_SCHEME) + 1
        origin = referer[: end if 0 < end < _LONGEST_ORIGIN else _LONGEST_ORIGIN]
        found = self._known.get(origin)
        if found is None:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            found = self._known[origin] = self._look_up(origin)
        if found is not _NOBODY:
            return found
        if 0 < end < _LONGEST_ORIGIN:
            self._last_unrelated = origin
        return None

    def source_of_visit(
        self, referer: str, host: str, method: str, target: str, status: i64
    ) -> Referrer | None:
        """Who sent this page view. None if no vendor did, or if it is no page view."""
        source = self.at(referer)
        if (source is None or source.is_search) and target.find("?") >= 0:
            source = self._tagged(referer, host, target) or source
            if source is not None and source.is_search and _PAID.search(target):
                return None
        # The request after a redirect has the same signs, and one document comes in many ranges.
        if source is None or (300 <= status < 400 and status != 304) or status == 206:
            return None
        return source if target and method in ("GET", "") and not is_asset(target) else None

    def _tagged(self, referer: str, host: str, target: str) -> Referrer | None:
        tag = _SOURCE.search(target) if _UTM_SOURCE in target else None
        # A site may hand the parameter on to its own links and scripts.
        if tag is None or _UTM_SOURCE in referer or (host and host_of(referer) == host_of(host)):
            return None
        value = unquote(tag[1]).lower()
        source = self._sources.get(value) or self.at(value)
        return None if source is None or source.is_search else source

    def _look_up(self, origin: str) -> Referrer:
        host = host_of(origin)
        # A search engine's subdomains are its mail, its documents and so on.
        if engine := self._engines.get(host) or self._engines.get(_COUNTRY.sub(".*", host)):
            return engine
        while host and host not in self._assistants:
            host = "" if origin.startswith("android-app:") else host.partition(".")[2]
        return self._assistants.get(host, _NOBODY)


def is_tagged(text: str, start: i64, end: i64) -> bool:
    """Whether that part of a text holds `utm_source`. One character is found sooner than a word."""
    return text.find("=", start, end) >= 0 and text.find(_UTM_SOURCE, start, end) >= 0


def host_of(url: str) -> str:
    match = _HOST.match(url)
    return match[1].lower().removesuffix(".").removeprefix("www.") if match else ""
