"""A site's URLs: its pages, side files and related hosts, as they are compared and shown."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from urllib.parse import unquote, urljoin

from msgspec.structs import replace
from publicsuffixlist import PublicSuffixList

from botstance._util.wording import listed, shortened
from botstance.errors import InputError
from botstance.net.host_names import guess_origin
from botstance.net.origin import Origin, has_scheme, split_url
from botstance.signals.tdmrep_and_ai_txt import WELL_KNOWN_PATH
from botstance.site.capture import Role
from botstance.stance.parsed import ParsedFile

# An origin, and a path with its query.
Place = tuple[Origin, str]

FIXED_FILES: dict[Role, str] = {
    "tdmrep": WELL_KNOWN_PATH,
    "ai.txt": "/ai.txt",
    "llms.txt": "/llms.txt",
}
# The name by which robots.txt addresses a visit.
TOKEN = "botstance"
_LONGEST_URL = 8192
_INDEX = re.compile(r"/(?:index\.(?:html?|php))?$")


def place_of(url: str) -> Place | None:
    """The origin and path, equal for two spellings of one URL. None unless it is http or https."""
    try:
        return split_url(url) if has_scheme(url) and len(url) <= _LONGEST_URL else None
    except InputError:
        return None


def absolute(urls: Iterable[str]) -> list[str]:
    """The URLs that can be fetched, once each and in one spelling."""
    places = map(place_of, dict.fromkeys(urls))
    return list(dict.fromkeys(origin.url(path) for origin, path in filter(None, places)))


def path_on(origin: Origin, url: str) -> str | None:
    """The path, if the URL is on this host and port. Old sitemaps often keep `http`."""
    place = place_of(url)
    return place[1] if place and place[0].authority == origin.authority else None


def site_name(url: str) -> str:
    """The host and port without `www`, which are one site under either scheme."""
    place = place_of(url)
    return place[0].authority.removeprefix("www.") if place else url


def page_key(url: str) -> str:
    """Equal for the spellings of one page: its scheme, `www`, last slash and index file aside."""
    if (place := place_of(url)) is None:
        return url
    path, mark, query = unquote(place[1]).partition("?")
    return place[0].authority.removeprefix("www.") + _INDEX.sub("", path) + mark + query


def typed_places(urls: list[str]) -> list[Place]:
    """The places of URLs, or of paths after the first. Raises InputError unless on one site."""
    if not urls:
        raise InputError("name a site or a page to audit")
    if not has_scheme(urls[0].strip()):
        guess_origin(urls[0].strip())
    first = split_url(urls[0])
    places = [first]
    for url in urls[1:]:
        place = split_url(first[0].url(url) if url.startswith("/") else url)
        if place[0].authority.removeprefix("www.") != first[0].authority.removeprefix("www."):
            raise InputError(f"{url!r} is not on {first[0].authority}; audit one site at a time")
        places.append(place)
    return list(dict.fromkeys(places))


def related_origins(origin: Origin, links: Iterable[str]) -> list[Origin]:
    """The apex, `www` and the linked subdomains of the site's domain, without the site itself."""
    if origin.is_address:
        return []
    is_local = f".{origin.host}".endswith(".localhost")
    domain = None if is_local else registered_domain(origin.host)
    found = [replace(origin, host=host) for host in (domain, f"www.{domain}") if domain and host]
    suffix = f".{domain or origin.host}"
    linked = {place[0] for place in map(place_of, set(links)) if place}
    subdomains = (each for each in linked if each.host.endswith(suffix))
    found += sorted(subdomains, key=lambda each: (each.authority, each.scheme != "https"))
    by_host: dict[str, Origin] = {}
    for other in found:
        if other.host != origin.host:
            by_host.setdefault(other.authority, other)
    return list(by_host.values())


def registered_domain(host: str) -> str | None:
    """The name that one owner holds, or None for a public suffix such as `github.io`."""
    domain: str | None = _suffixes().privatesuffix(host)
    return domain


@cache
def _suffixes() -> PublicSuffixList:
    # With the private section, so that two customers of one platform are not one site.
    return PublicSuffixList()


def joined(base: str, references: Iterable[str]) -> list[str]:
    """The URLs that can be fetched. Lint reports a relative one; here it is read as meant."""
    urls = []
    for reference in references:
        with suppress(ValueError):
            urls.append(urljoin(base, reference))
    return absolute(urls)


def licence_urls(base: str, robots: ParsedFile, linked: Iterable[str]) -> list[str]:
    """The URLs of robots.txt's License lines, and then those that pages link."""
    stated = joined(base, (each.value() for each in robots.lines() if each.key == "license"))
    return absolute([*stated, *linked])


def folder_of(address: str) -> str:
    """The address up to the slash before its last name."""
    return address.partition("?")[0].rstrip("/").rpartition("/")[0]


def path_shown(url: str) -> str:
    place = place_of(url)
    return shortened(place[1] if place else url)


def paths_shown(urls: Iterable[str]) -> str:
    return listed(map(path_shown, dict.fromkeys(urls)), 3)
