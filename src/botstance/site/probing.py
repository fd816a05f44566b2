"""Sends the probes: some pages and robots.txt, asked for as a browser and as each crawler."""

import asyncio
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.registry import Registry
from botstance.site.broken_pages import flaws_among, pages_read
from botstance.site.capture import PageProbe, Probe
from botstance.site.fetcher import BROWSER, CHROME, Fetcher, not_fetched
from botstance.site.inventory import Inventory, scattered
from botstance.site.parsed_site import Site, was_served
from botstance.site.probe_answers import TURNED_AWAY, answer_to, is_copy
from botstance.site.urls import paths_shown
from botstance.stance.capture import Capture, Failure

# A probe needs the status and enough of the page to recognise a challenge.
PROBE_BYTES = 128 * 1024
# Requests for the parts, and as many again where the answers differ.
MOST_PART_PROBES = 180
# A large part is probed on a further page for each such share of the site.
_LEAST_WORTH = 0.12
# What a crawler that is not for search counts beside one that is.
_OTHER_CRAWLER = 0.1
_PART = "probes"


async def probe_site(
    fetcher: Fetcher, page_url: str, robots_url: str, registry: Registry
) -> list[Probe]:
    """The first page and robots.txt for each User-Agent, the browser's first."""

    async def probe(token: str | None, agent: str) -> Probe:
        page, robots = await asyncio.gather(
            _page(fetcher, page_url, agent), fetcher.get(_PART, robots_url, agent)
        )
        return Probe(token, page, robots or not_fetched(robots_url))

    browser = await probe(None, BROWSER)
    crawlers = await asyncio.gather(*(probe(*each) for each in probe_agents(registry).items()))
    if any(_fared_worse(each, browser) for each in crawlers):
        again = await probe(None, BROWSER)
        if _fared_worse(again, browser) and not _timed_out(again):
            browser = again
            _note_ban(fetcher)
    probes = [browser, *crawlers]
    _note_late(fetcher, (each.token for each in probes if _timed_out(each)))
    return probes


async def probe_parts(
    fetcher: Fetcher, site: Site, inventory: Inventory, states: Mapping[str, Hashable]
) -> list[PageProbe]:
    """Pages of each part, for the crawlers that robots.txt lets in, and more where they differ.

    With too few requests left, the large parts and the crawlers for search come first.
    """
    agents, searching = probe_agents(site.registry), search_agents(site.registry)
    ranked = _pages_to_probe(site, inventory, states)
    probes: list[PageProbe] = []

    async def probe(url: str, tokens: list[str]) -> None:
        browser = await _page(fetcher, url, BROWSER)
        if not was_served(browser) and browser.status not in (401, 403):
            fetcher.note(_PART, f"a browser did not get {paths_shown([url])}, so it was not probed")
            probes.append(PageProbe(None, browser))
            return
        first, *crawlers = await _probe_beside_browser(
            fetcher, url, browser, {x: agents[x] for x in tokens}
        )
        probes.extend([first, *(_without_copy(each, first.page) for each in crawlers)])

    async def probe_all(wanted: Iterable[tuple[str, str]], most: int) -> None:
        chosen: dict[str, list[str]] = {}
        room = min(most, fetcher.requests_left)
        for url, token in wanted:
            # A page takes a browser's request before the crawlers', and one after a denial.
            cost = 1 if url in chosen else 3
            if site.robots.allowed(url, token) and room >= cost:
                chosen.setdefault(url, []).append(token)
                room -= cost
        # A few pages at a time, so that the deadline cuts off the least important.
        queue = iter(chosen.items())

        async def work() -> None:
            for url, tokens in queue:
                await probe(url, tokens)

        await asyncio.gather(work(), work(), work())

    worths = {
        (page.url, token): page.worth * (1 if token in searching else _OTHER_CRAWLER)
        for page in ranked
        for token in agents
        if page.is_first or (token in searching and page.worth >= _LEAST_WORTH)
    }
    await probe_all(sorted(worths, key=lambda each: -worths[each]), MOST_PART_PROBES)
    probed = {each.page.url for each in probes}
    if doubted := [token for token in _disputed(site, probes) if token in searching]:
        further = (page.url for page in ranked if page.url not in probed)
        await probe_all(((url, token) for url in further for token in doubted), MOST_PART_PROBES)
    order = {page.url: at for at, page in enumerate(ranked)}
    return sorted(probes, key=lambda each: order.get(each.page.url or "", 0))


class _PageToProbe(NamedTuple):
    url: str
    # The share of the site that it would speak for.
    worth: float
    # No page of its part that the audit found in the same state comes before it.
    is_first: bool


def _pages_to_probe(
    site: Site, inventory: Inventory, states: Mapping[str, Hashable]
) -> list[_PageToProbe]:
    pages, flaws, found = pages_read(site), flaws_among(site, inventory, pages_read(site)), []
    for part in inventory.parts[1:]:
        read = sorted((path for path in part.paths if path in pages), key=scattered)
        alike: dict[Hashable, list[str]] = {}
        for path in read:
            kinds = {each.kind for each in flaws[path]}
            if pages[path].status not in (None, 404, 410) and "alias" not in kinds:
                alike.setdefault(states[path], []).append(url_to_probe(pages[path], kinds))
        for urls in alike.values():
            share = part.size / inventory.size * len(urls) / len(read)
            found += [_PageToProbe(url, share / at, at == 1) for at, url in enumerate(urls, 1)]
    ranked: dict[str, _PageToProbe] = {}
    for each in sorted(found, key=lambda each: -each.worth):
        ranked.setdefault(each.url, each)
    return list(ranked.values())


def url_to_probe(page: Capture, kinds: Collection[str]) -> str:
    """Where the page was found, unless that is a wall, which a crawler may be let past."""
    is_plain = was_served(page) and "redirect" not in kinds and "?" not in (page.final_url or "")
    return (is_plain and page.final_url) or page.url or ""


def _disputed(site: Site, probes: list[PageProbe]) -> list[str]:
    """The crawlers that are treated apart on some pages only, or are given pages of their own."""
    first = [PageProbe(each.token, each.page) for each in site.capture.probes]
    browser = {each.page.url: each.page for each in (*first, *probes) if each.token is None}
    answers: dict[str, set[str]] = {}
    for each in (*first, *probes):
        if each.token and (usual := browser.get(each.page.url)):
            answer: str = answer_to(each.page, usual).answer
            if answer in ("served", "redirected") and not is_copy(each.page, usual):
                answer = "its own"
            answers.setdefault(each.token, set()).add(answer)
    return [token for token, each in answers.items() if len(each) > 1 or "its own" in each]


async def _page(fetcher: Fetcher, url: str, agent: str) -> Capture:
    return await fetcher.get(_PART, url, agent, PROBE_BYTES) or not_fetched(url)


async def _probe_beside_browser(
    fetcher: Fetcher, url: str, browser: Capture, agents: dict[str, str]
) -> list[PageProbe]:
    pages = await asyncio.gather(*(_page(fetcher, url, agent) for agent in agents.values()))
    if any(_is_worse(page, browser) for page in pages):
        again = await _page(fetcher, url, BROWSER)
        if _is_worse(again, browser):
            browser = again
            _note_ban(fetcher)
    probes = [PageProbe(None, browser), *map(PageProbe, agents, pages)]
    _note_late(fetcher, (each.token for each in probes if each.page.failure is Failure.TIMEOUT))
    return probes


def _without_copy(probe: PageProbe, browser: Capture) -> PageProbe:
    """The probe without a body that is only one more copy of the page."""
    if not (was_served(probe.page) and is_copy(probe.page, browser)):
        return probe
    return replace(probe, page=replace(probe.page, body=b"", truncated=True))


def _note_ban(fetcher: Fetcher) -> None:
    # A firewall that has banned this address by now says nothing about any crawler.
    fetcher.note(_PART, "the server began to deny a browser from this address too")


def _note_late(fetcher: Fetcher, tokens: Iterable[str | None]) -> None:
    if late := [token or "a browser" for token in tokens]:
        fetcher.note(_PART, f"no answer in time for {listed(late, 5)}")


def _timed_out(probe: Probe) -> bool:
    return Failure.TIMEOUT in (probe.page.failure, probe.robots.failure)


def _is_worse(page: Capture, other: Capture) -> bool:
    return answer_to(page, other).answer in TURNED_AWAY


def _fared_worse(probe: Probe, other: Probe) -> bool:
    lost_robots = was_served(other.robots) and not was_served(probe.robots)
    return lost_robots or _is_worse(probe.page, other.page)


def probe_agents(registry: Registry) -> dict[str, str]:
    """The User-Agents, by token, of the major vendors' crawlers that control a use."""
    tokens = (
        registry[control.token]
        for vendor in registry.vendors
        if vendor.major
        for use in vendor.uses.values()
        for control in use.controls
    )
    return {
        token.token: _filled(token.user_agent or f"... {token.token} ...")
        for token in tokens
        if token.crawls
    }


def search_agents(registry: Registry) -> dict[str, str]:
    """Those of them that are for search or answers."""
    return {
        token: agent
        for token, agent in probe_agents(registry).items()
        if {"search", "answers"} & {*registry.uses_of(registry[token])}
    }


def _filled(template: str) -> str:
    if "..." in template:
        stated = " ".join(template.replace("...", " ").split()).removeprefix("compatible;")
        return f"Mozilla/5.0 (compatible; {stated.strip('; ')})"
    return template.replace("W.X.Y.Z", CHROME)
