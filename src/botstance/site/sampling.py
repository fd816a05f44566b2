"""Chooses and fetches a sample of pages: each part by its size, and more where pages disagree."""

import asyncio
from collections.abc import Collection, Hashable, Mapping
from heapq import heapify, heappop, heappush
from itertools import pairwise
from math import inf, sqrt

from msgspec.structs import replace

from botstance._util.wording import counted
from botstance.registry import Registry
from botstance.site.broken_pages import pages_read, states_of
from botstance.site.capture import SiteCapture
from botstance.site.fetcher import IN_FLIGHT, Fetcher
from botstance.site.inventory import (
    OUTNUMBERING,
    Inventory,
    inventory_of,
    links_of,
    origin_of,
    page_paths,
    read_paths,
    scattered,
    unlisted_paths,
)
from botstance.site.link_graph import LinkGraph, series_of
from botstance.site.parsed_site import Site, facts_of, was_served
from botstance.site.probing import search_agents
from botstance.site.urls import TOKEN, path_on
from botstance.stance.capture import Capture

# If so many pages agree, a fault on a tenth of the site has hidden once in 500 times.
_FIRST_SHARE = 0.6
_LATER_SHARE = 0.2
# How much less a further page tells of a part whose pages have all agreed.
_AGREED = 0.4
# The rest of the time and the requests is for the probes.
_SHARE_OF_TIME = 0.7
_KEPT_REQUESTS = 110
_FEW = 5
_DENIALS = (401, 403, 406)
_PART = "pages"


async def sample_pages(
    fetcher: Fetcher, capture: SiteCapture, registry: Registry, most: int
) -> SiteCapture:
    """The capture with up to `most` pages, read in rounds."""
    until = fetcher.seconds_left * (1 - _SHARE_OF_TIME)
    site = Site(capture, registry, capture.started_at.date(), None)
    inventory = await asyncio.to_thread(inventory_of, site)
    agents = _AllowedAgents(site)
    asked = set(pages_read(site))

    async def read(path: str) -> Capture | None:
        async with turns:
            if fetcher.seconds_left < until or fetcher.requests_left < _KEPT_REQUESTS:
                fetcher.note(_PART, "a limit of the audit cut the sample short")
                return None
            url = origin_of(site).url(path)
            page = await fetcher.get(_PART, url, agents.agent(path))
        if page is not None:
            fetcher.note_faults(_PART, url, page)
            await asyncio.to_thread(lambda: was_served(page) and facts_of(page))
        return page

    turns = asyncio.Semaphore(IN_FLIGHT)
    while (room := most - len(asked)) > 0:
        states = await asyncio.to_thread(states_of, site, inventory)
        paths: list[str] = []
        if inventory.source == "links":
            room = min(room, 2 * IN_FLIGHT if len(asked) > 1 else 3)
            if 1 < len(asked) < _FIRST_SHARE * most:
                graph = LinkGraph(read_paths(site)[0], links_of(site), read_paths(site))
                leads = graph.leads(asked)
                paths = [x for x in leads if x not in asked and agents.may_read(x)][:room]
        elif inventory.known > most:
            is_first = len(asked) == 1
            if not is_first and len(set(list(states.values())[1:])) <= 1:
                break
            share = _FIRST_SHARE if is_first else _LATER_SHARE
            room = min(room, max(round(share * most) - is_first, 2 * IN_FLIGHT))
        guessed = set(paths).difference(*(part.paths for part in inventory.parts if paths))
        paths = paths or await asyncio.to_thread(
            _next_paths, inventory, states, asked, agents, room
        )
        asked.update(paths)
        pages = list(filter(None, await asyncio.gather(*map(read, paths))))
        is_banned = await _is_banned(fetcher, capture, pages)
        pages = [each for each in pages if not is_banned or each.status not in _DENIALS]
        is_over = is_banned or not pages
        if guessed:
            pages = _without_wrong_guesses(site, pages, guessed)
        capture = replace(capture, pages=[*capture.pages, *pages])
        if is_over:
            break
        site = Site(capture, registry, capture.started_at.date(), None)
        if inventory.source == "links":
            inventory = await asyncio.to_thread(inventory_of, site)
    # A section that turns noindex often drops out of the sitemap, and is still linked.
    unlisted = await asyncio.to_thread(unlisted_paths, site) if len(asked) + _FEW <= most else []
    if len(unlisted) >= max(OUTNUMBERING * inventory.size, _FEW):
        chosen = sorted(filter(agents.may_read, unlisted), key=scattered)[:_FEW]
        pages = list(filter(None, await asyncio.gather(*map(read, chosen))))
        capture = replace(capture, pages=[*capture.pages, *pages])
    if len(capture.pages) == 1 < min(most, inventory.known) and len(asked) == 1:
        found = counted(inventory.known - 1, "other page")
        fetcher.note(_PART, f"robots.txt blocks the {found} for {TOKEN}; name those to read")
    return capture


def _without_wrong_guesses(site: Site, pages: list[Capture], guessed: set[str]) -> list[Capture]:
    """The pages, less the guessed pages of a list that turn out to list nothing new."""
    origin, known = origin_of(site), set[str]().union(*links_of(site).values())

    def lists_more(page: Capture) -> bool:
        links = facts_of(page).links if was_served(page) and not page.redirects else []
        found = set(page_paths(origin, (each.url for each in links))) - known
        return any(
            series_of(path) != series_of(path_on(origin, page.url or "") or "") for path in found
        )

    return [x for x in pages if path_on(origin, x.url or "") not in guessed or lists_more(x)]


class _AllowedAgents:
    """The names under which robots.txt lets pages be read: ours and, for an owner, crawlers'."""

    def __init__(self, site: Site) -> None:
        self._robots = robots = site.robots
        self._agents: dict[str, str | None] = {TOKEN: None}
        if site.capture.as_owner and robots.binding(TOKEN).bound_by == "wildcard":
            # The least known first, since firewalls deny a forged Googlebot.
            for token, agent in reversed(search_agents(site.registry).items()):
                if robots.binding(token).bound_by in ("own", "fallback"):
                    self._agents[token] = agent

    def may_read(self, path: str) -> bool:
        return any(self._robots.allowed(path, token) for token in self._agents)

    def agent(self, path: str) -> str | None:
        return next(x for token, x in self._agents.items() if self._robots.allowed(path, token))


async def _is_banned(fetcher: Fetcher, capture: SiteCapture, pages: list[Capture]) -> bool:
    """Whether these pages were denied because the server has had enough of us."""
    first = capture.pages[0]
    if not was_served(first) or not any(each.status in _DENIALS for each in pages):
        return False
    again = await fetcher.get(_PART, first.final_url or "")
    if again is None or was_served(again):
        return False
    fetcher.note(_PART, "the server began to deny the audit, so the sample was cut short")
    return True


def _next_paths(
    inventory: Inventory,
    states: Mapping[str, Hashable],
    asked: Collection[str],
    agents: _AllowedAgents,
    room: int,
) -> list[str]:
    """A page of each part that has none yet, and then those that narrow the bounds most."""
    parts = inventory.parts
    readable = [[x for x in part.paths if x in asked or agents.may_read(x)] for part in parts]
    counts = [sum(path in asked for path in paths) for paths in readable]
    weights = []
    for part, paths in zip(parts, readable, strict=True):
        is_disputed = len({states[path] for path in paths if path in states}) > 1
        size = part.size * len(paths) / max(1, len(part.paths))
        weights.append(size * (1 if is_disputed else _AGREED))
    wanted = counts.copy()

    def gain(at: int) -> tuple[float, int]:
        count = wanted[at]
        return -(weights[at] / sqrt(count * (count + 1)) if count else inf), at

    queue = [gain(at) for at, paths in enumerate(readable) if counts[at] < len(paths)]
    heapify(queue)
    for _ in range(room):
        if queue:
            _, at = heappop(queue)
            wanted[at] += 1
            if wanted[at] < len(readable[at]):
                heappush(queue, gain(at))
    return [
        path
        for paths, had, count in zip(readable, counts, wanted, strict=True)
        for path in _spread(paths, asked, count, count - had)
    ]


def _spread(paths: list[str], asked: Collection[str], blocks: int, most: int) -> list[str]:
    """A page from each of `most` even blocks of the paths that have had none."""
    if not most:
        return []
    edges = [at * len(paths) // blocks for at in range(blocks + 1)]
    slices = (paths[start:end] for start, end in pairwise(edges))
    # By chance within a block, since an even step could keep time with a fault.
    picks = [min(each, key=scattered) for each in slices if not any(x in asked for x in each)]
    return sorted(picks, key=lambda path: scattered(path[::-1]))[:most]
