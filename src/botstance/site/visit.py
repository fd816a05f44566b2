"""One visit to one site: its robots.txt, its home page and the side files that they name.

An audit adds a sample of pages, the related hosts and the probes.
"""

import asyncio
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import chain

from msgspec.structs import replace

from botstance.errors import InputError
from botstance.net.client import Client, run_blocking
from botstance.net.origin import Origin, split_url
from botstance.net.settings import FetchSettings
from botstance.registry import Registry
from botstance.signals.legal import legal_links
from botstance.signals.page_facts import PageFacts
from botstance.site.broken_pages import flaws_of, states_of
from botstance.site.capture import MIB, USUAL_PAGES, Role, SiteCapture, masked
from botstance.site.chromium import (
    MOST_RENDER_REQUESTS,
    MOST_RENDERED_PAGES,
    RENDER_SECONDS,
    find_chromium,
    render_pages,
)
from botstance.site.fetcher import (
    CensusFetcher,
    Fetcher,
    ObedientFetcher,
    Progress,
    VisitBudget,
    not_fetched,
)
from botstance.site.inventory import inventory_of, read_paths
from botstance.site.parsed_site import Site, facts_of, was_served
from botstance.site.probing import probe_parts, probe_site, url_to_probe
from botstance.site.sampling import sample_pages
from botstance.site.sitemaps import walk_sitemaps
from botstance.site.urls import (
    FIXED_FILES,
    TOKEN,
    Place,
    absolute,
    licence_urls,
    path_on,
    place_of,
    related_origins,
    typed_places,
)
from botstance.stance.capture import Capture, Failure
from botstance.stance.outcome import read_capture
from botstance.stance.parsed import ParsedFile

MOST_PAGES = 500
_MADE_UP_PATH = "/botstance-asks-for-a-page-that-is-not-there"
MOST_OTHER_HOSTS = 8
_MOST_OF_ROLE = {"licence": 5, "legal": 6}


def budget_for(pages: int, timeout: float, render: bool) -> VisitBudget:
    rendering = MOST_RENDERED_PAGES * RENDER_SECONDS if render else 0
    further = max(0, pages - USUAL_PAGES)
    # Some of the minute is kept for judging.
    seconds = max(50, 2 * timeout + 20) + further + rendering
    requests = 500 + 3 * further + MOST_RENDERED_PAGES * MOST_RENDER_REQUESTS * render
    return VisitBudget(seconds, min(80 + pages, 400) * MIB, requests)


def capture_site(
    urls: list[str],
    registry: Registry,
    settings: FetchSettings,
    *,
    pages: int = USUAL_PAGES,
    render: bool = False,
    progress: Progress | None = None,
    as_owner: bool = True,
) -> SiteCapture:
    """The capture of `visit_site`, made with a client of its own from synchronous code."""

    async def visit() -> SiteCapture:
        async with Client(replace(settings, keep_alive=True)) as client:
            return await visit_site(
                client,
                urls,
                registry,
                pages=pages,
                render=render,
                progress=progress,
                as_owner=as_owner,
            )

    return run_blocking(visit())


async def visit_site(
    client: Client,
    urls: list[str],
    registry: Registry,
    *,
    pages: int = USUAL_PAGES,
    render: bool = False,
    progress: Progress | None = None,
    budget: VisitBudget | None = None,
    as_owner: bool = True,
    is_anothers: Callable[[Origin], bool] = lambda _: False,
) -> SiteCapture:
    """A capture of these pages of one site or, given only its root, of a sample of `pages`.

    Only wrong usage raises InputError. A fault of the site or a limit leaves a gap.
    Visits may share a client: each has its own budget, pace and address guard.
    Unless `as_owner`, it asks only under its own name and for what robots.txt allows it, so it
    neither probes nor renders. The same holds if the first page leads to one that `is_anothers`.
    """
    typed = typed_places(urls)
    if pages < 1 or (most := max(pages, len(typed))) > MOST_PAGES:
        raise InputError(f"an audit reads from 1 to {MOST_PAGES} pages")
    chromium = find_chromium() if render and as_owner else None
    budget = budget or budget_for(most, client.settings.timeout, render)
    fetcher = (Fetcher if as_owner else ObedientFetcher)(client, budget, progress)
    capture = replace(await _first_requests(fetcher, urls[0], typed), as_owner=as_owner)
    first, origin = capture.pages[0], split_url(capture.origin)[0]
    if as_owner and is_anothers(origin):
        return await visit_site(client, urls, registry, pages=pages, as_owner=False)
    if not (capture.robots.status or first.status):
        fetcher.note("site", "it did not answer, so nothing more was asked of it")
    else:
        capture = await _read_site(fetcher, capture, typed, pages, registry)
        if as_owner:
            rendered = await render_pages(fetcher, capture.pages, chromium) if chromium else {}
            # Last, since a firewall may shut out an address from which crawlers are forged.
            capture = await _probed(fetcher, replace(capture, rendered=rendered), registry)
        else:
            fetcher.note("probes", "another's site is never asked under a crawler's name")
    return masked(replace(capture, gaps=fetcher.gaps))


async def _probed(fetcher: Fetcher, capture: SiteCapture, registry: Registry) -> SiteCapture:
    site = Site(capture, registry, capture.started_at.date(), None)
    flaws = next(iter((await asyncio.to_thread(flaws_of, site)).values()))
    url = url_to_probe(capture.pages[0], {each.kind for each in flaws})
    if not site.is_on_origin(url):
        url = capture.origin + read_paths(site)[0]
    probes = await probe_site(fetcher, url, f"{capture.origin}/robots.txt", registry)
    site.capture = capture = replace(capture, probes=probes)
    inventory = inventory_of(site)
    parts = await probe_parts(fetcher, site, inventory, states_of(site, inventory))
    return replace(capture, section_probes=parts)


async def read_side_files(
    fetcher: Fetcher | CensusFetcher,
    role: Role,
    robots: dict[Origin, ParsedFile],
    pages: Sequence[PageFacts] = (),
) -> list[Capture]:
    """The files of one role that these origins have, or that their robots.txt or `pages` name.

    The origin of the pages comes first.
    """
    if role == "legal":
        urls = absolute(url for page in pages for url in legal_links(page))
    elif role == "licence":
        own, *others = (licence_urls(at.url("/"), file, []) for at, file in robots.items())
        urls = absolute(chain(own, *(page.licence_urls for page in pages), *others))
    else:
        urls = [origin.url(FIXED_FILES[role]) for origin in robots]
    return await fetcher.read_all(role, urls, _MOST_OF_ROLE.get(role, len(urls)))


async def _first_requests(fetcher: Fetcher, target: str, typed: list[Place]) -> SiteCapture:
    """The first page, which settles the origin, and that origin's robots.txt."""
    started_at = datetime.now(UTC)
    fetcher.own_hosts.update(origin.host for origin, _ in typed)
    asked, path = typed[0]
    first, robots = await asyncio.gather(
        fetcher.read("pages", _spelt(asked, path)),
        fetcher.get("robots.txt", _spelt(asked, "/robots.txt")),
    )
    first = first or fetcher.unread(asked.url(path))
    robots = robots or not_fetched(asked.url("/robots.txt"))
    # A redirect that led nowhere does not move the site.
    reached = first.final_url if first.status and not _is_walled(first, robots) else robots.url
    origin = split_url(reached or asked.url("/"))[0]
    fetcher.own_hosts.add(origin.host)
    if robots.url != (url := origin.url("/robots.txt")):
        robots = await fetcher.get("robots.txt", url) or not_fetched(url)
    return SiteCapture(
        # Credentials are never sent, and must not be saved.
        target=_spelt(asked, path) if "@" in target else target,
        origin=origin.url(""),
        started_at=started_at,
        robots=robots,
        pages=[first],
    )


def _is_walled(first: Capture, robots: Capture) -> bool:
    """Whether a site that keeps its own robots.txt sends visitors to another host's inner page."""
    places = place_of(first.final_url or ""), place_of(robots.url or "")
    if not (places[0] and places[1]) or robots.redirects or not was_served(robots):
        return False
    (there, path), (here, _) = places[0], places[1]
    is_twin = there.host.removeprefix("www.") == here.host.removeprefix("www.")
    return "?" in path and "?" not in (first.url or "") and not is_twin


def _spelt(origin: Origin, path: str) -> str:
    """The URL, without a scheme if none was typed, so that the client may try both."""
    return origin.url(path) if origin.scheme else origin.authority + path


async def _read_site(
    fetcher: Fetcher, capture: SiteCapture, typed: list[Place], most: int, registry: Registry
) -> SiteCapture:
    """The capture with its other pages and its files."""
    origin = split_url(capture.origin)[0]
    robots = read_capture(capture.robots, registry=registry).robots
    first = capture.pages[0]
    side_files = partial(read_side_files, fetcher, robots={origin: robots})
    starts_at_home = typed[0][1] == "/"

    async def home_page() -> PageFacts:
        page = first if starts_at_home else await fetcher.read("legal", origin.url("/"))
        return await _facts(fetcher, page) or PageFacts(url=origin.url("/"))

    async def missing_page() -> Capture | None:
        is_open = robots.allowed(_MADE_UP_PATH, TOKEN)
        return await fetcher.get("pages", origin.url(_MADE_UP_PATH)) if is_open else None

    home, sitemaps, fixed, missing = await asyncio.gather(
        home_page(),
        walk_sitemaps(fetcher, origin, robots),
        asyncio.gather(*map(side_files, FIXED_FILES)),
        missing_page(),
    )
    legal = await side_files("legal", pages=[home])
    capture = replace(capture, files={"sitemap": sitemaps}, missing_page=missing, sampling="sized")
    if starts_at_home and len(typed) == 1:
        capture = await sample_pages(fetcher, capture, registry, most)
    else:
        urls = [replace(at, scheme=at.scheme or origin.scheme).url(path) for at, path in typed[1:]]
        urls = [origin.url(split_url(url)[1]) if not path_on(origin, url) else url for url in urls]
        others = await fetcher.read_all("pages", urls, MOST_PAGES)
        capture = replace(capture, pages=[first, *others], sampling="named")
    own = (x for x in capture.pages[starts_at_home:] if path_on(origin, x.final_url or ""))
    read = [home, *filter(None, [await _facts(fetcher, page) for page in own])]
    links = [typed[0][0].url("/"), *(link.url for page in read for link in page.links)]
    licensed, neighbours = await asyncio.gather(
        side_files("licence", pages=read), _other_robots(fetcher, related_origins(origin, links))
    )
    files: dict[Role, list[Capture]] = {"sitemap": sitemaps}
    files.update(zip(FIXED_FILES, fixed, strict=True))
    files |= {"licence": licensed, "legal": legal, "other-robots": neighbours}
    return replace(capture, files=files)


async def _facts(fetcher: Fetcher, page: Capture | None) -> PageFacts | None:
    if page is None or not was_served(page) or not fetcher.has_time("pages"):
        return None
    return await asyncio.to_thread(facts_of, page)


async def _other_robots(fetcher: Fetcher, origins: list[Origin]) -> list[Capture]:
    part, most = "other-robots", MOST_OTHER_HOSTS
    if len(origins) > most:
        fetcher.note(part, f"only the first {most} of {len(origins):,} hosts were asked")
    urls = [origin.url("/robots.txt") for origin in origins[:most]]
    captures = await asyncio.gather(*(fetcher.get(part, url) for url in urls))
    # Many sites have no `www`, or no apex.
    found = [each for each in captures if each and each.failure is not Failure.DNS]
    for capture in found:
        fetcher.note_faults(part, capture.url or "", capture)
    return found
