"""The requests of a deep round: a site's home page, side files and parts, and the probes."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, get_args

from msgspec.structs import replace

from botstance._util.wording import listed, shortened
from botstance.audit.probe_results import probed_pages
from botstance.net.origin import Origin, split_url
from botstance.net.privacy import public_text
from botstance.policy.goals import goals_of, to_be_closed
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.robots.paths import path_of
from botstance.robots.readings import STANDARD
from botstance.site.capture import PageProbe, Role, SiteCapture, masked
from botstance.site.fetcher import BROWSER, Fetcher, not_fetched
from botstance.site.parsed_site import Site, facts_of, was_served
from botstance.site.probe_answers import TURNED_AWAY, ProbeReply, answer_to
from botstance.site.probing import PROBE_BYTES, probe_agents, search_agents
from botstance.site.urls import related_origins
from botstance.site.visit import read_side_files
from botstance.stance.capture import Capture
from botstance.stance.outcome import RobotsTxt, classify, read_capture
from botstance.watch.deep.home_page import HomeScan, breaches_of, signals_of, statements_of
from botstance.watch.deep.large_parts import CountProgress, count_pages, is_count_due, with_count
from botstance.watch.deep.part_losses import PartFindings, is_denied, judge_part
from botstance.watch.deep.request_plan import (
    PAGES_A_VISIT,
    SPARE_REQUESTS,
    PartVisit,
    RequestPlan,
    plan_requests,
)
from botstance.watch.journal import DeepState, LargeParts, PageCount, SideFile, Subject, WatchedPart

# Seconds between crawlers, where our own haste could draw their answers.
SPACING = 1.0
_FILES: tuple[SideFile, ...] = get_args(SideFile)
_GONE = (404, 410)
_BANNED = "the server began to deny a browser from this address too"


class Scan(NamedTuple):
    """What one pass over a site found."""

    home: HomeScan = HomeScan()
    parts: dict[str, PartFindings] = {}  # noqa: RUF012
    unseen: str = ""
    """The first thing that was asked for and not seen, and why."""


class _HomePage(NamedTuple):
    """The home page and the side files, with which every scan starts."""

    scan: Scan
    site: Site
    """Holds robots.txt and the home page alone."""
    requests: int
    """How many of the round's spare ones it took."""


class _PageAs(NamedTuple):
    """A page as a browser got it, and a crawler to request it as."""

    page: Capture
    token: str


class SiteScanner:
    """Scans sites for one round. It knows the crawlers to ask as, and the owner's wishes."""

    def __init__(self, registry: Registry, policy: Policy | None, now: datetime) -> None:
        self.now, self.today = now, now.date()
        self._registry = registry
        self._policy = policy
        self._agents = probe_agents(registry)
        self._ignored = policy.ignored if policy else ()
        self._searching = [x for x in search_agents(registry) if x not in self._ignored]
        self._goals = goals_of(policy, registry, self.today) if policy else {}

    def is_wanted(self, token: str) -> bool:
        """Whether the policy asks that the crawler be let in."""
        goal = self._goals.get(token)
        return goal is not None and goal.choice == "allow" and goal.opens

    async def first_scan(
        self, fetcher: Fetcher, robots_txt: RobotsTxt, known: DeepState
    ) -> tuple[Scan, DeepState, CountProgress | None]:
        """A scan of whatever is due, the state with its rotation moved on, and any new count.

        The count is applied after the confirmation, since sitemaps may drop the pages just lost.
        """
        home = await self._home_page(fetcher, robots_txt)
        if isinstance(home, str):
            return Scan(unseen=home), known, None
        room, large, count = SPARE_REQUESTS - home.requests, known.large or LargeParts(), None
        if is_count_due(large, self.today):
            count = await count_pages(fetcher, home.site, large.count or PageCount())
            room -= count.requests
            if not large.parts:
                large, count = with_count(large, count, self.today), None
        plan, state = plan_requests(known, large, home.scan.home.allowed, self._searching, room)
        pages: dict[str, Capture] = {}
        for at, visit in enumerate(plan.visits):
            await _read(fetcher, home.site, visit.paths, pages)
            part = await _with_live_pages(fetcher, home.site, visit.part, pages)
            # Pages that merely changed places are read in the next round.
            paths = visit.paths if {*visit.paths} <= {*part.paths} else part.paths[:PAGES_A_VISIT]
            plan.visits[at] = visit._replace(part=part, paths=paths)
        large, visited = state.large or large, {x.part.name: x.part for x in plan.visits}
        large = replace(large, parts=[visited.get(part.name, part) for part in large.parts])
        scan = await self._carry_out(fetcher, home, plan, pages, False)
        return scan, replace(state, large=large), count

    async def rescan(
        self, fetcher: Fetcher, robots_txt: RobotsTxt, plan: RequestPlan, slowly: bool
    ) -> Scan:
        """A scan that is to confirm a change."""
        home = await self._home_page(fetcher, robots_txt)
        if isinstance(home, str):
            return Scan(unseen=home)
        return await self._carry_out(fetcher, home, plan, {}, slowly)

    async def _home_page(self, fetcher: Fetcher, robots_txt: RobotsTxt) -> _HomePage | str:
        """The home page, or why the site cannot be scanned."""
        origin = split_url(robots_txt.capture.url or "")[0]
        fetcher.own_hosts.add(origin.host)
        page = await _get(fetcher, origin.url("/"))
        if not was_served(page):
            return f"a browser did not get the home page ({_why(page)})"
        url = page.final_url or origin.url("/")
        at = split_url(url)[0]
        if at.host != origin.host and at not in related_origins(origin, [url]):
            return f"the home page leads to another site, {shortened(at.authority)}"
        fetcher.own_hosts.add(at.host)
        usual, robots_txt = robots_txt, await self._rules_at(fetcher, at, robots_txt)
        if not robots_txt.is_known:
            return f"a browser did not get robots.txt ({_why(robots_txt.capture)})"

        robots, linking = {at: robots_txt.robots}, [facts_of(page)]
        files: dict[Role, list[Capture]] = {
            role: await read_side_files(fetcher, role, robots, linking) for role in _FILES
        }
        allowed = [each for each in self._agents if self._is_allowed(each, url, robots_txt)]
        # Object stores answer 403 for a file that is not there, but so does a ban of our address.
        is_forbidden = any(each.status == 403 for found in files.values() for each in found)
        if is_forbidden and not was_served(await _get(fetcher, url)):
            return _BANNED

        cut = {gap.part: gap.reason for gap in fetcher.gaps}
        subjects: list[Subject] = ["page", *(role for role in _FILES if not cut.get(role))]
        if len(subjects) > len(files) or self._policy is None:
            subjects.append("policy")
        # Wherever it is served, it is the home page.
        root = at.url("/")
        capture = SiteCapture(
            target=root,
            origin=at.url(""),
            started_at=self.now,
            robots=robots_txt.capture,
            pages=[replace(page, url=root, final_url=root)],
            files=files,
            sampling="named",
        )
        site = self._site(capture)
        home = HomeScan(
            url=root,
            subjects=subjects,
            allowed=allowed,
            unasked=[each for each in self._agents if each not in allowed],
            signals=list(signals_of(site)),
            reservations=statements_of(site),
            breaches=breaches_of(site),
        )
        scan = Scan(home, unseen=public_text(next(filter(None, map(cut.get, files)), "")))
        bare = replace(capture, pages=[replace(page, url=root)], files={})
        return _HomePage(scan, self._site(bare), is_forbidden + (robots_txt is not usual))

    async def _carry_out(
        self,
        fetcher: Fetcher,
        start: _HomePage,
        plan: RequestPlan,
        pages: dict[str, Capture],
        slowly: bool,
    ) -> Scan:
        """The scan after the plan's requests. `pages` holds, by path, those already read."""
        scan, site, _ = start
        home, allowed = site.capture.pages[0], scan.home.allowed
        for visit in plan.visits:
            await _read(fetcher, site, visit.paths, pages)
        read = replace(site.capture, pages=[home, *pages.values()])
        probes = {x.part.name: list(self._probes(x, pages, site.robots_txt)) for x in plan.visits}
        at_home = [_PageAs(home, token) for token in plan.home if token in allowed]
        # Last, since a firewall may shut out an address from which crawlers are forged.
        asked = [*(probe for each in probes.values() for probe in each), *at_home]
        answers, is_admitted = await self._answers(fetcher, read, asked, slowly)
        replies = self._replies(read, answers)

        # A rule for the whole site shows on a part's page too, and the home page tells them apart.
        denied = {
            _PageAs(home, probe.token): None
            for visit in plan.visits
            for probe in probes[visit.part.name]
            if probe in replies
            and replies[probe].answer in TURNED_AWAY
            and not is_denied(visit.part, probe.token)
        }
        if further := [x for x in denied if x.token in allowed and x not in at_home]:
            at_home += further
            answers |= (await self._answers(fetcher, site.capture, further, slowly))[0]
            replies = self._replies(read, answers)
        unverified = [x.token for x in at_home if x in replies and replies[x].firewall]
        own = {
            probe.token: reply._replace(detail=public_text(reply.detail))
            for probe in at_home
            if probe in answers and probe.token not in unverified
            if (reply := answer_to(answers[probe], home)).answer != "unknown"
        }
        shut_out = {token for token, reply in own.items() if reply.answer in TURNED_AWAY}

        parts, unseen = {}, [scan.unseen]
        for visit in plan.visits:
            name, served = visit.part.name, [was_served(pages[path]) for path in visit.paths]
            if not is_admitted and not all(served):
                unseen.append(_BANNED)
                continue
            # A denial that is told of the home page is not told of each part as well.
            clear = {
                x: answers[x]
                for x in probes[name]
                if x in replies and replies[x].answer != "unknown" and x.token not in shut_out
            }
            parts[name] = await asyncio.to_thread(self._findings, visit, read, clear)
            if not parts[name].flaws and not any(served):
                unseen.append(f"a browser got no page of {name} ({_why(pages[visit.paths[0]])})")
        silent = {
            probe.token: None
            for probe in (*asked, *further)
            if was_served(probe.page) and _is_silent(replies.get(probe))
        }
        unseen += [f"no clear answer as {listed(silent, 3)}"] * bool(silent)
        answered = scan.home._replace(replies=own, unverified=unverified)
        return Scan(answered, parts, next(filter(None, unseen), ""))

    def _site(self, capture: SiteCapture) -> Site:
        return Site(capture, self._registry, self.today, self._policy)

    def _probes(
        self, visit: PartVisit, pages: dict[str, Capture], robots_txt: RobotsTxt
    ) -> Iterator[_PageAs]:
        """Each crawler on the first pages that it may fetch, those that a browser got first."""
        ranked = sorted((pages[path] for path in visit.paths), key=lambda x: not was_served(x))
        for token in visit.tokens:
            own = [x for x in ranked if self._is_allowed(token, x.url or "", robots_txt)]
            if token in self._agents:
                yield from (_PageAs(page, token) for page in own[: visit.probed])

    def _probed(self, read: SiteCapture, answers: dict[_PageAs, Capture]) -> Site:
        probes = [PageProbe(None, page) for page in read.pages]
        probes += [PageProbe(x.token, replace(got, url=x.page.url)) for x, got in answers.items()]
        return self._site(masked(replace(read, section_probes=probes)))

    def _replies(
        self, read: SiteCapture, answers: dict[_PageAs, Capture]
    ) -> dict[_PageAs, ProbeReply]:
        """What an audit makes of the answers."""
        found = probed_pages(self._probed(read, answers))
        replies = {(token, x.page.url): x.reply for token, each in found.items() for x in each}
        return {x: replies[key] for x in answers if (key := (x.token, x.page.url)) in replies}

    def _findings(
        self, visit: PartVisit, read: SiteCapture, answers: dict[_PageAs, Capture]
    ) -> PartFindings:
        plain = self._probed(read, {})
        blocked = [
            token
            for token in self._agents
            if not any(plain.robots.allowed(path, token) for path in visit.paths)
        ]
        answered = {probe.token for probe in answers}
        return judge_part(visit, plain, self._probed(read, answers), answered, blocked)

    async def _rules_at(self, fetcher: Fetcher, origin: Origin, known: RobotsTxt) -> RobotsTxt:
        """The round's robots.txt if it is this origin's and was seen, or else a browser's."""
        url = origin.url("/robots.txt")
        if known.is_known and url in (known.capture.url, known.capture.final_url):
            return known
        # A server that refuses whatever is called a bot refuses our own name too.
        return read_capture(await _get(fetcher, url), registry=self._registry)

    def _is_allowed(self, token: str, url: str, robots_txt: RobotsTxt) -> bool:
        goal = self._goals.get(token)
        is_refused = goal and to_be_closed(goal).allows(path_of(url, STANDARD))
        return not (token in self._ignored or is_refused) and robots_txt.robots.allowed(url, token)

    async def _answers(
        self, fetcher: Fetcher, read: SiteCapture, probes: Sequence[_PageAs], slowly: bool
    ) -> tuple[dict[_PageAs, Capture], bool]:
        """The answers that no ban or rate limit explains, and whether a browser met neither."""
        home, answers = read.pages[0], dict[_PageAs, Capture]()

        async def get(page: Capture, agent: str) -> Capture:
            url = (page.final_url if page is home else page.url) or ""
            return await fetcher.get("probes", url, agent, PROBE_BYTES) or not_fetched(url)

        async def send(group: Sequence[_PageAs], pages: Sequence[Capture] = ()) -> bool:
            got = await asyncio.gather(*(get(x.page, self._agents[x.token]) for x in group))
            is_plain = all(map(was_served, (*got, *pages)))
            is_admitted = is_plain or was_served(await get(home, BROWSER))
            pairs = zip(group, got, strict=True)
            answers.update(pair for pair in pairs if is_admitted or was_served(pair[1]))
            return is_admitted

        is_admitted = await send(() if slowly else probes, read.pages)
        for each in [x for x in probes if x not in answers]:
            await asyncio.sleep(SPACING)
            # A browser that is refused even now is banned.
            if not await send([each]):
                break
        return answers, is_admitted


def _is_silent(reply: ProbeReply | None) -> bool:
    return reply is None or (reply.answer == "unknown" and not reply.firewall)


async def _read(
    fetcher: Fetcher, site: Site, paths: Sequence[str], pages: dict[str, Capture]
) -> None:
    """Add those that `pages` lacks."""
    new = [path for path in paths if path not in pages]
    got = await asyncio.gather(*(_get(fetcher, site.capture.origin + path) for path in new))
    pages.update(zip(new, got, strict=True))


async def _with_live_pages(
    fetcher: Fetcher, site: Site, part: WatchedPart, pages: dict[str, Capture]
) -> WatchedPart:
    """The part with its deleted pages last or, if most are, with those that the site lists now."""
    watched = part.paths[:PAGES_A_VISIT]
    gone = [path for path in watched if pages[path].status in _GONE]
    if 2 * len(gone) <= len(watched):
        return replace(part, paths=sorted(part.paths, key=lambda path: path in gone))
    if "page-unreachable" in part.flaws:
        return part
    count = (await count_pages(fetcher, site, PageCount())).found
    paths = next((x.paths for x in count.parts if x.name == part.name and x.paths[1:]), part.paths)
    return replace(part, paths=paths)


async def _get(fetcher: Fetcher, url: str) -> Capture:
    return await fetcher.get("pages", url, BROWSER) or not_fetched(url)


def _why(capture: Capture) -> str:
    return public_text(classify(capture, False).reason)
