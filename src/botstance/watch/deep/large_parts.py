"""Find the large parts of a site and some pages of each, from its sitemaps or links."""

import asyncio
from collections.abc import Collection, Iterator
from datetime import date
from heapq import nsmallest
from typing import NamedTuple

from msgspec.structs import replace

from botstance.site.broken_pages import flaws_of
from botstance.site.capture import MIB, masked
from botstance.site.fetcher import Fetcher
from botstance.site.inventory import inventory_of, kind_of, origin_of, scattered
from botstance.site.parsed_site import Site, sitemap_in, was_served
from botstance.site.probing import search_agents
from botstance.site.sampling import sample_pages
from botstance.site.sitemaps import MOST_SITEMAPS, SITEMAP_BYTES
from botstance.site.urls import joined
from botstance.stance.capture import Capture
from botstance.stance.outcome import classify
from botstance.watch.deep.request_plan import COUNT_REQUESTS, PAGES_A_VISIT
from botstance.watch.journal import LargeParts, PageCount, WatchedPart

# So that a watch that runs seldom still has rounds for the smaller parts.
ROUNDS_A_COUNT = 12
_LEAST_SHARE = 0.05
_MOST_PARTS = 8
_MOST_COUNTED_PARTS = 60
# The second half confirms what the first shows.
_KEPT_PATHS = 2 * PAGES_A_VISIT
_MOST_BYTES = 32 * MIB


class CountProgress(NamedTuple):
    """How far one round has come with counting the pages."""

    found: PageCount
    requests: int
    is_done: bool
    has_failed: bool


def is_count_due(known: LargeParts, today: date) -> bool:
    is_stale = known.day != today and (known.rounds >= ROUNDS_A_COUNT or not known.parts)
    return is_stale or known.count is not None


async def count_pages(fetcher: Fetcher, home: Site, so_far: PageCount) -> CountProgress:
    """Go on counting, in further sitemaps or, if they list nothing, in the linked pages."""
    sitemaps, kinds, is_done = await _read_sitemaps(fetcher, home, so_far.kinds)
    capture = replace(home.capture, files={"sitemap": sitemaps}, sampling="sized")
    site = Site(capture, home.registry, home.judge.as_of, None)
    requests, count = len(sitemaps), replace(so_far, kinds=[*so_far.kinds, *kinds])
    if (await asyncio.to_thread(inventory_of, site)).source != "sitemaps":
        if so_far.parts or not is_done:
            return CountProgress(count, requests, is_done, False)
        capture = await sample_pages(fetcher, capture, home.registry, COUNT_REQUESTS - requests)
        site = Site(masked(capture), home.registry, home.judge.as_of, None)
        # After a denial, the sample asks for the home page again.
        requests += len(capture.pages) - all(map(was_served, capture.pages))
    count = await asyncio.to_thread(_added, count, site)
    has_failed = any(classify(each, False).outcome == "unreachable" for each in sitemaps)
    return CountProgress(count, requests, is_done, has_failed)


def with_count(known: LargeParts, counted: CountProgress, today: date) -> LargeParts:
    """The parts after a count. An unfinished or failed count removes none."""
    count = counted.found
    old = {part.name: part for part in known.parts}
    large = [
        replace(old.get(x.name, x), pages=x.pages, share=round(x.pages / count.pages, 4), paths=to)
        for x in count.parts
        if len(to := x.paths or old.get(x.name, x).paths) > 1
    ]
    large = large[:1] + [each for each in large[1:_MOST_PARTS] if each.share >= _LEAST_SHARE]
    is_whole = bool(large) and counted.is_done and not counted.has_failed
    if old and not is_whole:
        large = known.parts
    names = {part.name for part in large}
    # Sitemaps often drop the pages that turn noindex, and their return still deserves an alert.
    lost = [
        part
        for part in known.parts
        if part.name not in names and any(each.rule != "page-unreachable" for each in part.losses)
    ]
    return replace(
        known,
        day=today,
        rounds=0,
        parts=[*large, *lost[:_MOST_PARTS]],
        count=None if counted.is_done else count,
    )


async def _read_sitemaps(
    fetcher: Fetcher, site: Site, counted: Collection[str]
) -> tuple[list[Capture], list[str], bool]:
    """Sitemaps of series that are not yet counted, those series, and whether none is left."""
    root = origin_of(site).url("/")
    queue = joined(root, site.robots.sitemaps) or joined(root, ["/sitemap.xml"])
    read: dict[str, Capture] = {}
    times: dict[str, int] = {}
    indexes = set()
    while True:
        queue = [url for url in queue if url not in read and kind_of(url) not in counted]
        is_full = sum(len(each.body) for each in read.values()) >= _MOST_BYTES
        if not queue or is_full or len(read) >= COUNT_REQUESTS:
            break
        # One of each series first. The inventory scales a series by those that were not read.
        url = min(queue, key=lambda each: (times.get(kind_of(each), 0), scattered(each)))
        if (capture := await fetcher.get("sitemap", url, max_bytes=SITEMAP_BYTES)) is None:
            break
        read[url] = capture
        times[kind_of(url)] = times.get(kind_of(url), 0) + 1
        sitemap = await asyncio.to_thread(sitemap_in, capture) if was_served(capture) else None
        if sitemap and sitemap.kind == "index":
            indexes.add(kind_of(url))
            queue += await asyncio.to_thread(joined, url, sitemap.urls)
    kinds = [kind for kind in times if kind not in indexes]
    is_done = all(kind_of(url) in times for url in queue)
    return list(read.values()), kinds, is_done or not kinds or len(counted) >= MOST_SITEMAPS


def _added(count: PageCount, site: Site) -> PageCount:
    home, *others = inventory_of(site).parts
    parts = {part.name: part for part in count.parts}
    pages = count.pages + round(home.size)
    for name, paths, size in others:
        if paths and size:
            part = parts.get(name, WatchedPart(name=name))
            drawn = list(_watchable(site, nsmallest(200, {*paths, *part.paths}, key=scattered)))
            parts[name] = replace(part, pages=part.pages + round(size), paths=drawn[:_KEPT_PATHS])
            pages += round(size)
    largest = sorted(parts.values(), key=lambda part: -part.pages)
    return replace(count, pages=pages, parts=largest[:_MOST_COUNTED_PARTS])


def _watchable(site: Site, paths: list[str]) -> Iterator[str]:
    """Those that are pages in their own right, and that some search may fetch."""
    tokens, flaws = search_agents(site.registry), flaws_of(site)
    for path in paths:
        is_alias = any(flaw.kind == "alias" for flaw in flaws.get(path, ()))
        if not is_alias and any(site.robots.allowed(path, token) for token in tokens):
            yield path
