"""Fetches a site's sitemaps, through their indexes."""

import asyncio
from itertools import zip_longest

from botstance._util.wording import counted, shortened
from botstance.net.origin import Origin
from botstance.site.capture import MIB
from botstance.site.fetcher import IN_FLIGHT, Fetcher
from botstance.site.inventory import kind_of, scattered
from botstance.site.parsed_site import sitemap_in, was_served
from botstance.site.urls import joined
from botstance.stance.capture import Capture
from botstance.stance.parsed import ParsedFile

SITEMAP_BYTES = 16 * MIB
MOST_SITEMAPS = 220
MOST_LISTED_URLS = 500_000
# The rest of the time and the bytes is for the pages and the probes.
_SHARE_OF_TIME = 0.35
_MOST_BYTES = 64 * MIB
_PART = "sitemap"


async def walk_sitemaps(fetcher: Fetcher, origin: Origin, robots: ParsedFile) -> list[Capture]:
    """Every sitemap or, past a limit, some of each kind."""
    declared = joined(origin.url("/"), robots.sitemaps) or [origin.url("/sitemap.xml")]
    # Each sitemap that is still to be read, with the indexes that led to it.
    waiting: dict[str, tuple[str, ...]] = dict.fromkeys(declared, ())
    queue, seen = _kinds_in_turn(waiting, set()), set[str]()
    captures: list[Capture] = []
    urls, until = 0, fetcher.seconds_left * (1 - _SHARE_OF_TIME)
    while queue:
        is_full = urls >= MOST_LISTED_URLS or sum(len(x.body) for x in captures) >= _MOST_BYTES
        if is_full or len(seen) >= MOST_SITEMAPS or (seen and fetcher.seconds_left < until):
            unread = counted(len(queue), "sitemap")
            fetcher.note(_PART, f"a limit of the audit left {unread} unread")
            break
        size = min(IN_FLIGHT, MOST_SITEMAPS - len(seen))
        batch, queue = queue[:size], queue[size:]
        seen.update(batch)
        fetched = await asyncio.gather(*(fetcher.read(_PART, url, SITEMAP_BYTES) for url in batch))
        known = len(waiting)
        for url, capture in zip(batch, fetched, strict=True):
            captures += [capture] if capture else []
            if not (capture and was_served(capture) and fetcher.has_time(_PART)):
                continue
            # In a thread, or a large one would use up the time of the requests in flight.
            sitemap = await asyncio.to_thread(sitemap_in, capture)
            if sitemap.truncated and not capture.truncated:
                fetcher.note(_PART, f"{shortened(url, 200)}: read only up to the size limit")
            urls += len(sitemap.urls)
            trail = (*waiting[url], url)
            for child in joined(url, sitemap.urls) if sitemap.kind == "index" else ():
                if child in trail:
                    fetcher.note(_PART, f"{shortened(url, 200)}: a loop, which was cut")
                waiting.setdefault(child, trail)
        if len(waiting) > known:
            queue = _kinds_in_turn(waiting, seen)
    return captures


def _kinds_in_turn(urls: dict[str, tuple[str, ...]], seen: set[str]) -> list[str]:
    kinds: dict[str, list[str]] = {}
    for url in sorted(urls.keys() - seen, key=scattered):
        kinds.setdefault(kind_of(url), []).append(url)
    return [url for turn in zip_longest(*kinds.values()) for url in turn if url]
