"""How much of a site an audit saw, and how much of it some pages stand for."""

from collections.abc import Iterable
from functools import lru_cache

from botstance._util.wording import counted
from botstance.audit.grading.weights import HOME_SHARE
from botstance.audit.page_signals import html_pages, own_pages
from botstance.site.contents import Site, was_served
from botstance.site.urls import path_shown
from botstance.stance.capture import Capture
from botstance.stance.outcome import classify

# It stands for the paths that no rule singles out.
ANY_PATH = "/any-page"


def address_of(capture: Capture) -> str:
    """The URL by which findings name a page."""
    return (was_served(capture) and capture.final_url) or capture.url or ""


def read_whole(site: Site) -> set[str]:
    """The web pages that were read to their end. A tag may stand anywhere in a page."""
    return {page.url for page in html_pages(site) if page.is_whole}


def unseen_pages(site: Site) -> list[Capture]:
    """The pages that may be sound or not: cut short, timed out, or refused to the audit."""
    return [
        page
        for page in site.capture.pages
        if (page.truncated if was_served(page) else not _is_broken(page))
    ]


def why_too_little(site: Site) -> str | None:
    """Why the pages that were read cannot speak for the site."""
    whole, unseen = read_whole(site), unseen_pages(site)
    if whole and not any(page.body.strip() for page in site.capture.pages if was_served(page)):
        return "every page came back blank"
    if whole:
        if len(unseen) <= len(whole):
            return None
        return f"only {counted(len(whole), 'page')} of {len(site.capture.pages)} could be read"
    if any(map(was_served, unseen)):
        return "no page was read to its end, for each is over the size limit"
    if site.pages:
        return "no web page was read, for the address gives another kind of file"
    reasons = (f" ({classify(page, False).reason})" for page in site.capture.pages)
    return f"no page could be read{next(reasons, '')}"


@lru_cache(maxsize=2)
def listed_urls(site: Site) -> list[str]:
    """The site's own URLs in the sitemaps that were read."""
    maps = (each.sitemap for each in site.sitemaps if each.sitemap)
    urls = dict.fromkeys(url for each in maps if each.kind != "index" for url in each.urls)
    return list(filter(site.is_on_origin, urls))


def pages_known(site: Site) -> int | None:
    """How many pages the sitemaps list, if each of them was read whole."""
    is_whole = all(each.sitemap and not each.sitemap.truncated for each in site.sitemaps)
    if not is_whole or any(gap.part == "sitemap" for gap in site.capture.gaps):
        return None
    return len(listed_urls(site)) or None


@lru_cache(maxsize=2)
def known_shares(site: Site) -> dict[str, float]:
    """The share of each page that is listed or read or, with no sitemap, linked from the first."""
    root = site.capture.origin.rstrip("/")
    linked = (link.url for page in site.pages[:1] for link in page.links)
    others = listed_urls(site) or [*filter(site.is_on_origin, linked), root + ANY_PATH]
    return _shares(site, [f"{root}/", *others, *(page.url for page in own_pages(site))])


def sample_shares(site: Site) -> dict[str, float]:
    """The share of each page whose state is known."""
    unseen = {address_of(page) for page in unseen_pages(site) if not was_served(page)}
    return _shares(site, (url for url in map(address_of, site.capture.pages) if url not in unseen))


def section_of(url: str) -> str:
    """The first folder of the path, or nothing for a page at the top."""
    section, slash, _ = path_shown(url).partition("?")[0].lstrip("/").partition("/")
    return section if slash else ""


def _shares(site: Site, urls: Iterable[str]) -> dict[str, float]:
    distinct, home = dict.fromkeys(urls), site.capture.origin.rstrip("/") + "/"
    if home not in distinct or len(distinct) * HOME_SHARE <= 1:
        return {url: 1 / len(distinct) for url in distinct}
    return dict.fromkeys(distinct, (1 - HOME_SHARE) / (len(distinct) - 1)) | {home: HOME_SHARE}


def _is_broken(page: Capture) -> bool:
    outcome = classify(page, False).outcome
    return outcome == "absent" or (outcome == "unreachable" and (page.status or 0) >= 500)
