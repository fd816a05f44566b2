"""A sitemap cannot be used.

A declared sitemap is absent, invalid, lists nothing or only another host's pages, has entries with
no `<loc>`, or an index leads back to itself. One that timed out or was denied is unknown, and is a
note.
"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from botstance._util.wording import counted, shortened
from botstance.findings.problem import Problem
from botstance.signals.sitemap import Sitemap
from botstance.site.inventory import origin_of
from botstance.site.parsed_site import Site, SitemapFile
from botstance.site.urls import path_on, paths_shown, place_of
from botstance.stance.outcome import classify

SEVERITY = "warning"
WHY = (
    "The sitemap is how search engines learn of your pages. Without it, new ones are found late or "
    "not at all."
)
_MEND = "Publish a valid sitemap there, with each page's full address on this site in a <loc> tag."
_SCHEMES = ("http://", "https://")


def check(site: Site) -> Iterator[Problem]:
    broken: dict[str, str] = {}
    unread: dict[str, str] = {}
    # One of several may be empty for now, as a news sitemap is on a quiet day.
    maps = [each.sitemap for each in site.sitemaps]
    is_empty = all(each and (each.kind == "index" or not each.urls) for each in maps)
    for each in site.sitemaps:
        judgement = classify(each.capture, False)
        if each.sitemap is None:
            if each.is_declared:
                is_broken = judgement.outcome == "absent" or (each.capture.status or 0) >= 500
                (broken if is_broken else unread)[each.url] = judgement.reason
        # Many sites answer any guessed address with a page.
        elif each.is_declared or judgement.outcome != "html":
            partial = (url for url in each.sitemap.urls if not url.lower().startswith(_SCHEMES))
            if each.sitemap.problem:
                broken[each.url] = each.sitemap.problem
            elif blank := each.sitemap.blank_entries:
                broken[each.url] = f"it has {counted(blank, 'item')} with no address in a <loc> tag"
            elif is_empty and not (each.sitemap.urls or each.sitemap.truncated):
                broken[each.url] = "it lists no pages"
            elif bad := next(partial, None):
                broken[each.url] = f"{shortened(bad)} is not a full URL"
            elif host := _other_host(site, each.sitemap):
                broken[each.url] = f"it lists only pages of another host, {shortened(host)}"
    broken |= dict.fromkeys(_loop(site.sitemaps), "it is an index that leads back to itself")
    for faults, verdict, fix in (
        (broken, "Crawlers cannot use", _MEND),
        (
            unread,
            "The audit could not read",
            "Audit again later, or from an address the site admits.",
        ),
    ):
        if faults:
            yield Problem(
                message=f"{verdict} the sitemap at {paths_shown(faults)}: "
                f"{next(iter(faults.values()))}.",
                fix=fix,
                urls=list(faults),
                evidence=[f"{url}: {fault}" for url, fault in faults.items()],
                severity=None if faults is broken else "note",
            )


def _other_host(site: Site, sitemap: Sitemap) -> str | None:
    origin = origin_of(site)
    if sitemap.kind == "index" or any(path_on(origin, url) for url in sitemap.urls):
        return None
    return next((place[0].authority for place in map(place_of, sitemap.urls) if place), None)


def _loop(fetched: list[SitemapFile]) -> list[str]:
    graph = {
        each.url: each.sitemap.urls
        for each in fetched
        if each.sitemap and each.sitemap.kind == "index"
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
