"""Fills the gaps of one capture from another, so that two audits cover the same pages.

A part that is the same on both sides shows no change. So whatever differs between two filled
captures was seen both times, and no check needs to say what it rests on.
"""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from botstance.audit.page_signals import is_noindex
from botstance.audit.probe_results import probe_table
from botstance.registry.model import CLASSIC_SEARCH
from botstance.site.broken_pages import flaws_of, pages_read, states_of
from botstance.site.capture import PageProbe, Probe, Role, SiteCapture, map_captures
from botstance.site.inventory import inventory_of, read_paths
from botstance.site.parsed_site import Site, facts_of, outcome_of, was_served
from botstance.site.probe_answers import answer_to
from botstance.site.urls import absolute, licence_urls, place_of
from botstance.stance.capture import Capture

# How much a capture tells of its page, least first.
_UNKNOWN, _BROKEN, _CUT_SHORT, _WHOLE = range(4)
# So many pages that were read again speak for those like them.
_ENOUGH = 5
# These hide what else is wrong with a page.
_BLIND = ("unseen", "redirect")


def gaps_filled(site: Site, other: Site) -> SiteCapture:
    """The site's capture, with each part that it did not see as the other capture has it."""
    own, others = site.capture, at_origin(other.capture, site.capture.origin)
    takes_robots = _has_robots(other) and not _has_robots(site)
    return replace(
        own,
        robots=others.robots if takes_robots else own.robots,
        pages=_pages(own.pages, _not_outdated(site, other, others.pages)),
        probes=_probes(site, other, others.probes),
        section_probes=_section_probes(own.section_probes, others.section_probes),
        files={
            role: _files(site, other, role, others.files.get(role, []))
            for role in own.files | others.files
        },
        rendered=others.rendered | own.rendered,
        missing_page=own.missing_page or others.missing_page,
        once_listed=_hidden_from_sitemaps(site, other),
        logged=others.logged | own.logged,
    )


def _not_outdated(site: Site, other: Site, pages: list[Capture]) -> list[Capture]:
    """The other's pages, less those of a kind that has changed wherever both audits read it."""
    inventory = inventory_of(other)
    mine, theirs = states_of(site, inventory_of(site)), states_of(other, inventory)
    seen = {
        path for path, flaws in flaws_of(site).items() if all(x.kind not in _BLIND for x in flaws)
    }
    outdated: set[str] = set()
    for part in inventory.parts:
        kinds: dict[object, list[str]] = {}
        for path in theirs.keys() & part.paths:
            kinds.setdefault(theirs[path], []).append(path)
        for state, paths in kinds.items():
            again = [mine[path] for path in paths if path in seen]
            if len(again) >= _ENOUGH and state not in again:
                outdated.update(path for path in paths if path not in mine)
    return [x for path, x in zip(read_paths(other), pages, strict=True) if path not in outdated]


def _hidden_from_sitemaps(site: Site, other: Site) -> list[str]:
    """The lost pages that have left the sitemaps since the other audit, which mends nothing."""
    before, now = inventory_of(other), inventory_of(site)
    is_earlier = other.capture.started_at < site.capture.started_at
    if not is_earlier or before.source != "sitemaps" or now.source != "sitemaps":
        return []
    listed = {path for part in now.parts if part.size for path in part.paths}
    pages, hidden = pages_read(other), []
    for part in (each for each in before.parts if each.size):
        read = [pages[path] for path in part.paths if path in pages]
        # A page that is gone or has moved is rightly taken out.
        is_gone = read and not any(was_served(each) and not each.redirects for each in read)
        is_tagged = any(was_served(each) and is_noindex(facts_of(each)) for each in read)
        for path in (each for each in part.paths if each not in listed and not is_gone):
            if is_tagged or not site.robots.allowed(path, CLASSIC_SEARCH[0]):
                hidden.append(path)
    return hidden


def at_origin(capture: SiteCapture, origin: str) -> SiteCapture:
    """The capture under another origin, as when a site has moved to https or to `www`."""
    if capture.origin == origin:
        return capture

    def moved_url(url: str) -> str:
        is_own = url.startswith(f"{capture.origin}/")
        return origin + url.removeprefix(capture.origin) if is_own else url

    def moved(each: Capture) -> Capture:
        url, final_url = (at and moved_url(at) for at in (each.url, each.final_url))
        return replace(each, url=url, final_url=final_url)

    rendered = {moved_url(url): text for url, text in capture.rendered.items()}
    new = replace(map_captures(capture, moved), origin=origin, rendered=rendered)
    # Another host may redirect to the old origin, and has not moved with it.
    others = {role: files for role, files in capture.files.items() if role == "other-robots"}
    return replace(new, files=new.files | others)


def _has_robots(site: Site) -> bool:
    return site.robots_txt.is_known and _was_seen(site, site.capture.robots)


def _pages(own: list[Capture], others: list[Capture]) -> list[Capture]:
    """The own pages, and the others' where those were not seen or now redirect, as to a login."""
    held = {page.final_url: _certainty(page) for page in own}
    asked = {page.url: _certainty(page) for page in own}
    taken = [
        page
        for page in others
        if page.url not in asked
        or (
            _certainty(page) > held.get(page.final_url, -1)
            and (was_served(page) or _certainty(page) > asked[page.url])
        )
    ]
    replaced = {page.url for page in taken}
    # Of two captures of one address, reach reads the first and the tags' checks both.
    kept = [
        x for x in own if x.url not in replaced or _certainty(x) in (_BROKEN, _WHOLE) or x.redirects
    ]
    # A check of the first page must still find it first.
    if taken and taken[0] is others[0] and not (own and kept[:1] == own[:1]):
        return [taken[0], *kept, *taken[1:]]
    return [*kept, *taken]


def _certainty(page: Capture) -> int:
    if was_served(page):
        return _CUT_SHORT if page.truncated else _WHOLE
    is_broken = outcome_of(page) == "absent" or (page.status or 0) >= 500
    return _BROKEN if is_broken else _UNKNOWN


def _probes(site: Site, other: Site, others: list[Probe]) -> list[Probe]:
    own = site.capture.probes
    rows = {row.token: row for row in probe_table(site)}
    if not _served_a_browser(others):
        return own or others
    if not _served_a_browser(own):
        return others
    probes = {each.token: each for each in own}
    if probes[None].page.url != next(each.page.url for each in others if each.token is None):
        # Answers for another page say nothing of this one.
        return others if other.capture.started_at < site.capture.started_at else own
    for each in others:
        probe, row = probes.setdefault(each.token, each), rows.get(each.token)
        if answer_to(probe.page, probes[None].page).answer == "unknown":
            probe = replace(probe, page=each.page)
        if row and row.robots_answer == "unknown":
            probe = replace(probe, robots=each.robots)
        probes[each.token] = probe
    return list(probes.values())


def _served_a_browser(probes: list[Probe]) -> bool:
    return any(each.token is None and was_served(each.page) for each in probes)


def known_section_probes(probes: list[PageProbe]) -> dict[tuple[str | None, str | None], PageProbe]:
    """Those that got a clear answer, by token and URL."""
    browser = {each.page.url: each.page for each in probes if each.token is None}
    return {
        (each.token, each.page.url): each
        for each in probes
        if each.page.url in browser
        and answer_to(each.page, browser[each.page.url]).answer != "unknown"
    }


def _section_probes(own: list[PageProbe], others: list[PageProbe]) -> list[PageProbe]:
    asked = {(each.token, each.page.url): each for each in own}
    mine, theirs = known_section_probes(own), known_section_probes(others)
    again = Counter((at[0], theirs[at].page.status) for at in mine.keys() & theirs)
    alike = {(at[0], each.page.status) for at, each in mine.items()}
    # An answer that a crawler got on pages that both asked for, and here on none, is a change.
    changed = {answer for answer, count in again.items() if count > 1} - alike
    taken = {at: each for at, each in theirs.items() if (at[0], each.page.status) not in changed}
    return list((asked | taken | mine).values())


def _files(site: Site, other: Site, role: Role, others: list[Capture]) -> list[Capture]:
    files = {each.url: each for each in site.capture.files.get(role, [])}
    named = _named(site, role)
    for each in others:
        if each.url not in files:
            if named is None or place_of(each.url or "") in named:
                files[each.url] = each
        elif _was_seen(other, each) and not _was_seen(site, files[each.url]):
            files[each.url] = each
    return list(files.values())


def _was_seen(site: Site, file: Capture) -> bool:
    """Whether the answer tells what the file says. On a parked domain, a 404 does not."""
    outcome = outcome_of(file)
    if outcome in ("absent", "html"):
        return bool(site.pages) or not site.capture.pages
    return outcome not in ("refused", "unreachable")


def _named(site: Site, role: Role) -> set[object] | None:
    """The files that the site names. None unless any other is known to be withdrawn."""
    if not (site.robots_txt.is_known and site.pages):
        return None
    if role == "licence":
        linked = (url for page in site.pages for url in page.licence_urls)
        return set(map(place_of, licence_urls(f"{site.capture.origin}/", site.robots, linked)))
    if role == "sitemap" and all(_was_seen(site, each.capture) for each in site.sitemaps):
        return set(map(place_of, absolute(_sitemap_urls(site))))
    return None


def _sitemap_urls(site: Site) -> Iterator[str]:
    yield from site.robots.sitemaps
    for each in site.sitemaps:
        if each.sitemap and each.sitemap.kind == "index":
            yield from each.sitemap.urls
