"""The row that `collect --signals` stores for a visit to one host."""

import asyncio
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from botstance.census.rows import VisitRow, digest_of
from botstance.census.visit_records import VisitRecord, cause_of
from botstance.net.client import Client
from botstance.net.origin import Origin, split_url
from botstance.net.privacy import public_capture, public_url
from botstance.signals.legal import legal_links
from botstance.signals.page_facts import PageFacts
from botstance.signals.tdmrep_and_ai_txt import WELL_KNOWN_PATH, page_reservation, read_tdmrep
from botstance.site.capture import Role, SiteCapture
from botstance.site.fetcher import CensusFetcher
from botstance.site.parsed_site import facts_of, was_served
from botstance.site.urls import absolute
from botstance.site.visit import read_side_files
from botstance.stance.capture import Capture
from botstance.stance.error_pages import challenge_in
from botstance.stance.file_format import looks_like_html
from botstance.stance.outcome import RobotsTxt, classify

_ROLES: tuple[Role, ...] = ("tdmrep", "ai.txt", "licence", "legal")


async def visit_host(client: Client, listed: Origin, robots: Capture) -> VisitRow | None:
    """The row of a visit. None if this machine ran out of resources on the way."""
    time = datetime.now(UTC)
    asked = origin = split_url(robots.url or listed.url("/"))[0]
    crawler = CensusFetcher(client, asked, robots)
    page = await crawler.read(asked.url("/"))
    home = None
    if isinstance(page, Capture) and was_served(page):
        home, origin = await asyncio.to_thread(facts_of, page), split_url(page.final_url or "")[0]
    rules, own_rules = await crawler.rules(origin), await crawler.rules(asked)
    origins = {origin: rules.robots}
    if asked.authority != origin.authority:
        # The listed host keeps its own reservations, even if its home page is elsewhere.
        origins[asked] = own_rules.robots
    read = [home] if home else []
    files = {role: await read_side_files(crawler, role, origins, read) for role in _ROLES}
    if crawler.ran_short:
        return None
    legal = [await asyncio.to_thread(facts_of, each) for each in files["legal"] if was_served(each)]
    evidence = VisitRecord(
        SiteCapture(
            target=asked.url("/"),
            origin=origin.url(""),
            started_at=time,
            robots=_kept_rules(rules),
            files={
                role: [_kept(each, _is_file(role, each)) for each in files[role]] for role in files
            },
        ),
        home and _kept_facts(home),
        absolute(legal_links(home)) if home else [],
        [PageFacts(url=public_url(each.url), text=each.text) for each in legal if each.text],
        _kept_rules(own_rules) if len(origins) > 1 else None,
        *((page.fetched_at, digest_of(page.body)) if home and isinstance(page, Capture) else ()),
    )
    own = page_reservation(home) if home else None
    # A redirect from `/` makes it one page with two URLs.
    urls = [asked.url("/"), public_url(home.url)] if home else []
    pages = dict.fromkeys(urls, own[1] if own else None)
    return VisitRow(
        listed.authority,
        listed.scheme,
        time,
        *_outcome(page),
        list(_tdm_files(files["tdmrep"]).items()),
        list(pages.items()),
        msgspec.msgpack.encode(evidence),
    )


def _outcome(page: Capture | RobotsTxt) -> tuple[str, str | None]:
    if isinstance(page, Capture):
        return (
            ("read", None) if was_served(page) else (classify(page, False).outcome, cause_of(page))
        )
    return ("closed", None) if page.is_known else ("robots.txt unreachable", cause_of(page.capture))


def _is_file(role: Role, capture: Capture) -> bool:
    """Whether it is no page, which many sites give for any path. A licence may open like one."""
    is_page = role == "legal" or (role != "licence" and looks_like_html(capture.body))
    return was_served(capture) and not is_page


def _kept_facts(page: PageFacts) -> PageFacts:
    lean = replace(page, text="", links=[], scripts=[], styles=[], json_ld=[], canonicals=[])
    return replace(lean, url=public_url(page.url))


def _kept_rules(rules: RobotsTxt) -> Capture:
    return _kept(rules.capture, rules.judgement.outcome in ("parsed", "empty"))


def _kept(capture: Capture, with_body: bool) -> Capture:
    # A challenge is known by its page, and without it would pass for an empty file.
    keeps = with_body or challenge_in(capture) is not None
    return public_capture(replace(capture, body=capture.body if keeps else b""))


def _tdm_files(captures: list[Capture]) -> dict[str, bytes | None]:
    """The files by origin. One that gave no answer is left out, so that an earlier one stands."""
    files: dict[str, bytes | None] = {}
    for capture in captures:
        if was_served(capture) or classify(capture, False).outcome == "absent":
            is_file = was_served(capture) and read_tdmrep(capture.body) is not None
            for url in (capture.final_url or "", capture.url or ""):
                origin, path = split_url(url)
                if path == WELL_KNOWN_PATH:
                    files[origin.url("")] = capture.body if is_file else None
    return files
