"""The compared sites, and whose page a link is. Hosts are compared label by label."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from botstance.ask.records import Link, Role
from botstance.errors import InputError
from botstance.jobs.check import Report
from botstance.net.host_names import has_known_suffix
from botstance.net.origin import Origin, parse_origin, split_url
from botstance.site.urls import place_of, registered_domain

_TRACKING = re.compile(
    r"(?:utm_[^=]*|[gd]clid|[gw]braid|gad_source|srsltid|_ga|_gl|fbclid|igshid|msclkid|twclid"
    r"|ttclid|yclid|mc_[ce]id|_hsenc|_hsmi|mkt_tok)(?:=|\Z)",
    re.IGNORECASE,
)
_LEGAL_FORM = re.compile(r"(?:inc|ltd|llc|llp|plc|corp|co|gmbh)\.?", re.IGNORECASE)


class LinkedPage(NamedTuple):
    """A link in one spelling, and the domain that it is counted for."""

    url: str
    origin: Origin
    domain: str
    role: Role


class Sites:
    """A site and its rivals, with their names. Raises InputError for a bad one."""

    def __init__(
        self, site: str, rivals: str | Iterable[str] = (), names: str | Iterable[str] = ()
    ) -> None:
        own = [names] if isinstance(names, str) else list(names)
        others = [rivals] if isinstance(rivals, str) else rivals
        typed = [(site, own), *(each for text in others for each in _rivals_in(text))]
        self.typed = [host for host, _ in typed]
        self.origins: dict[str, Origin] = {}
        self.names: dict[str, list[str]] = {}
        owners: dict[str, str] = {}
        for host, spelt in typed:
            domain = _domain_name(origin := _typed_origin(host))
            self.origins.setdefault(domain, origin)
            known = self.names.setdefault(domain, [])
            for name in (" ".join(each.split()) for each in spelt):
                if not any(map(str.isalnum, name)):
                    raise InputError(f"a name of {domain} needs a letter or a digit")
                if (owner := owners.setdefault(name.casefold(), domain)) != domain:
                    raise InputError(f"{name!r} is given as a name of both {owner} and {domain}")
                known += [name] * (name not in known)
        self.site, *self.rivals = self.origins
        self._pages: dict[str, LinkedPage | None] = {}

    def role_of(self, domain: str) -> Role:
        return "site" if domain == self.site else "rival" if domain in self.origins else "other"

    def domain_of(self, origin: Origin) -> str:
        """The nearest of the site and its rivals that the host is under, else its owner's name."""
        name = _domain_name(origin)
        if _is_local(origin):
            bare = Origin(None, origin.host).authority
            return bare if name not in self.origins and bare in self.origins else name
        # The walk ends at the owner's name: `github.io` does not hold `alice.github.io`.
        owner = registered_domain(name) or name
        while name not in self.origins and name != owner:
            name = name.partition(".")[2]
        return name

    def page_of(self, url: str) -> LinkedPage | None:
        """None for a link that is not to an http or https page."""
        if url not in self._pages:
            self._pages[url] = None
            if place := place_of(url.strip()):
                origin, domain = place[0], self.domain_of(place[0])
                clean = origin.url(_without_tracking(place[1]))
                self._pages[url] = LinkedPage(clean, origin, domain, self.role_of(domain))
        return self._pages[url]

    def pages_of(self, links: Iterable[Link]) -> dict[LinkedPage, str]:
        """The distinct pages, each with the first title that it was given."""
        pages: dict[LinkedPage, str] = {}
        for link in links:
            if (page := self.page_of(link.url)) and not pages.get(page):
                pages[page] = link.title
        return pages

    def check_audit(self, audit: Report | None) -> None:
        """Raise InputError if the audit is of another site."""
        if audit is None:
            return
        origin = parse_origin(audit.url or audit.target)
        if self.domain_of(origin) != self.site:
            raise InputError(f"the audit is of {origin.authority}, and the site is {self.site}")


def _domain_name(origin: Origin) -> str:
    """The host without `www`. A port tells sites apart only where there is no public name."""
    return origin.authority if _is_local(origin) else origin.host.removeprefix("www.")


def has_path(typed: str) -> bool:
    return split_url(typed)[1] != "/"


def _is_local(origin: Origin) -> bool:
    return origin.is_address or origin.host == "localhost"


def _typed_origin(typed: str) -> Origin:
    origin = parse_origin(typed.strip().removeprefix("*."))
    if "." not in origin.host and not _is_local(origin):
        raise InputError(f"{typed!r}: give a site by its host, such as example.com")
    return origin


def _without_tracking(path: str) -> str:
    path, _, query = path.partition("?")
    kept = [pair for pair in query.split("&") if pair and not _TRACKING.match(pair)]
    return f"{path}?{'&'.join(kept)}" if kept else path


def _is_host(text: str) -> bool:
    try:
        origin = _typed_origin(text)
    except InputError:
        return False
    return _is_local(origin) or has_known_suffix(origin.host)


def _rivals_in(text: str) -> list[tuple[str, list[str]]]:
    """Reads `a.com, b.com=B, c.com=C,Cee`. After a name, what is no host is one more name."""
    rivals: list[tuple[str, list[str]]] = []
    for item in filter(None, map(str.strip, re.split("[,;\n]", text))):
        hosts, is_named, name = (
            (item, "", "") if "?" in item.partition("=")[0] else item.partition("=")
        )
        if rivals and rivals[-1][1] and not is_named and not _is_host(item):
            rivals[-1][1].extend([item] * (not _LEGAL_FORM.fullmatch(item)))
            continue
        *unnamed, last = hosts.split() or [""]
        rivals += [*((each, []) for each in unnamed), (last, [name] if is_named else [])]
    return rivals
