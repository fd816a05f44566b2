"""The pages that a tag takes out of classic search, though the site appears to want them there."""

from collections.abc import Iterator
from typing import NamedTuple

from botstance._util.wording import listed, shortened
from botstance.audit.grading.weights import CLASSIC_SEARCH
from botstance.audit.page_signals import Reader, outcomes, own_pages, readers
from botstance.findings.problem import Problem, Snippet
from botstance.policy.goals import to_be_closed
from botstance.robots.paths import path_of
from botstance.signals.page_facts import EXPIRY, Directive
from botstance.site.contents import Site
from botstance.site.urls import path_shown, paths_shown, place_of

# Among fewer, a cart and a login page could be most of the pages read.
_FEWEST_FOR_MOST = 4
_STEPS = {
    "meta": "In the pages' HTML, take {} out of the robots meta tag. An SEO plugin or a setting "
    "of the publishing system often writes it.",
    "header": "In the settings of the server or CDN, take {} out of the X-Robots-Tag header.",
}


class _Case(NamedTuple):
    url: str
    reader: Reader
    directive: Directive


def delisted(site: Site, signal: str) -> dict[str, str]:
    """The pages that the signal delists, and for each the sign that it should be listed."""
    marked = list(dict.fromkeys(case.url for case in _cases(site, signal)))
    if not marked:
        return {}
    pages, in_sitemap = own_pages(site), _in_sitemap(site, marked)
    is_every = len(marked) == len(pages)
    is_most = 2 * len(marked) > len(pages) and len(marked) >= _FEWEST_FOR_MOST
    signs = {}
    for url in marked:
        if path_shown(url) == "/" or (url == pages[0].url and _starts_at_home(site)):
            signs[url] = "the home page"
        elif url in in_sitemap:
            signs[url] = "in the sitemap"
        elif is_every or is_most:
            signs[url] = ""
    return signs


def is_wide(site: Site, urls: list[str]) -> bool:
    """Whether these include the first page, or are most of the pages read."""
    pages = own_pages(site)
    return pages[0].url in urls or 2 * len(urls) > len(pages)


def delisting_problem(site: Site, signal: str, cause: str, remedy: str) -> Iterator[Problem]:
    every = list(_cases(site, signal))
    if not every or _breaks_policy(site, every):
        return
    signs = delisted(site, signal)
    # Anywhere else noindex is ordinary, but a date runs out without anyone choosing so that day.
    cases = [case for case in every if case.url in signs or (not signs and signal == EXPIRY)]
    if not cases:
        return
    urls = list(dict.fromkeys(case.url for case in cases))
    where, count = paths_shown(urls), len(own_pages(site))
    if len(urls) == count > 1:
        where = f"all {count:,} pages read"
    elif len(urls) > 1:
        where = f"{len(urls):,} of the {count:,} pages read ({where})"
    products = listed(dict.fromkeys(case.reader.product for case in cases))
    is_listed = set(signs.values()) == {"in the sitemap"} and not is_wide(site, urls)
    steps = [
        step.format(listed((f'"{name}"' for name in names), 2))
        for carrier, step in _STEPS.items()
        if (names := _names(cases, carrier))
    ]
    yield Problem(
        message=f"{cause} keeps {where} out of {products}"
        + (f", though the sitemap lists {'it' if len(urls) == 1 else 'them'}." * is_listed or "."),
        fix=f"{remedy}." + " If a page should stay hidden, take it out of the sitemap." * is_listed,
        urls=urls,
        tokens=list(dict.fromkeys(case.reader.token for case in cases)),
        evidence=list(dict.fromkeys(_quoted(case, signs.get(case.url, "")) for case in cases)),
        snippets=[
            Snippet(
                f"For {paths_shown(urls)}",
                "steps",
                "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1)),
            )
        ],
        severity="note" if not signs else None if is_wide(site, urls) else "warning",
    )


def _cases(site: Site, signal: str) -> Iterator[_Case]:
    searching = [
        reader
        for token in CLASSIC_SEARCH
        for reader in readers(site)
        if (reader.use, reader.vendor.name) == ("search", site.registry[token].vendor)
    ]
    for page in own_pages(site):
        for reader in searching:
            for each in outcomes(site, reader, page):
                is_closed = each.signal.name == signal and each.effect == "closes"
                if is_closed and not _is_meant(site, reader, page.url):
                    yield _Case(page.url, reader, each.directive)


def _is_meant(site: Site, reader: Reader, url: str) -> bool:
    if site.policy is None:
        return False
    wish = site.policy.tokens.get(reader.token) or site.policy.wish(reader.vendor.name, "search")
    return wish is not None and to_be_closed(wish).allows(path_of(url, site.robots.source.reading))


def _breaks_policy(site: Site, cases: list[_Case]) -> bool:
    """Whether page-signal-breaks-policy reports these as an error."""
    if site.policy is None:
        return False
    vendors = {case.reader.vendor.name for case in cases}
    wishes = (site.policy.wish(name, use) for name in vendors for use in ("search", "answers"))
    urls = list(dict.fromkeys(case.url for case in cases))
    return any(wish and wish.choice == "allow" for wish in wishes) and is_wide(site, urls)


def _starts_at_home(site: Site) -> bool:
    return path_shown(site.capture.pages[0].url or "") == "/"


def _in_sitemap(site: Site, urls: list[str]) -> set[str]:
    """Those of the URLs that a sitemap lists, or that a listed URL redirects to."""
    wanted = {
        (place[0].authority, place[1]): page.final_url or ""
        for page in site.capture.pages
        if page.final_url in urls
        for place in map(place_of, (page.url or "", page.final_url or ""))
        if place
    }
    ends = tuple(path for _, path in wanted)
    maps = (each.sitemap for each in site.sitemaps if each.sitemap)
    # Parsing each of half a million URLs would take seconds.
    likely = (url for each in maps for url in each.urls if url.endswith(ends) or not url.isascii())
    places = ((place[0].authority, place[1]) for place in map(place_of, likely) if place)
    return {wanted[place] for place in places if place in wanted}


def _names(cases: list[_Case], carrier: str) -> list[str]:
    carried = (case.directive for case in cases if case.directive.carrier == carrier)
    return list(dict.fromkeys(shortened(each.name.partition(":")[0]) for each in carried))


def _quoted(case: _Case, sign: str) -> str:
    said = case.directive
    place = "an X-Robots-Tag header" if said.carrier == "header" else "a robots meta tag"
    return (
        path_shown(case.url)
        + f" ({sign})" * bool(sign)
        + f' has "{shortened(said.name)}" in {place}'
        + f" for {said.scope}" * bool(said.scope)
    )
