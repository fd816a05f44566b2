"""One look of a deep round at one site: its home page, side files and parts, and the probes."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, get_args

from msgspec.structs import replace

from botstance._util.wording import listed, shortened
from botstance.audit.probes import probed_pages
from botstance.net.origin import Origin, split_url
from botstance.net.privacy import public_text
from botstance.policy.goals import goals_of, to_be_closed
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.robots.paths import path_of
from botstance.robots.readings import STANDARD
from botstance.site.answers import TURNED_AWAY, Reply, answer_to
from botstance.site.capture import PageProbe, Role, SiteCapture, masked
from botstance.site.contents import Site, facts_of, was_served
from botstance.site.fetcher import BROWSER, Fetcher, not_fetched
from botstance.site.probing import PROBE_BYTES, probe_agents, search_agents
from botstance.site.urls import related_origins
from botstance.site.visit import read_side_files
from botstance.stance.capture import Capture
from botstance.stance.outcome import RobotsTxt, classify, read_capture
from botstance.watch.deep.home_page import breaches_of, signals_of, statements_of
from botstance.watch.deep.losses import Reading, is_denied, read_part
from botstance.watch.deep.sights import Look
from botstance.watch.deep.survey import Counted, count_pages, is_due, renewed
from botstance.watch.deep.turns import PAGES_A_LOOK, SPARE_REQUESTS, Plan, Visit, planned
from botstance.watch.journal import Count, SideFile, Sight, Subject, Survey, WatchedPart

# Seconds between crawlers, where our own haste could draw their answers.
SPACING = 1.0
_FILES: tuple[SideFile, ...] = get_args(SideFile)
_GONE = (404, 410)


class Opening(NamedTuple):
    """What every look starts with: the home page and the side files."""

    look: Look
    site: Site
    """Holds robots.txt and the home page alone."""
    requests: int
    """How many of the round's spare ones it took."""


class Start(NamedTuple):
    """A round's first look, with what the later ones and the journal need of it."""

    look: Look
    sight: Sight
    """What was known, with this round's turns taken."""
    counted: Counted | None = None
    """A new count of the parts. It waits, since sitemaps may drop the pages just lost."""


class _Ask(NamedTuple):
    page: Capture
    """As a browser got it."""
    token: str


class Looker:
    """A round's way to look at sites: the crawlers to ask as, and the owner's wishes for them."""

    def __init__(self, registry: Registry, policy: Policy | None, now: datetime) -> None:
        self.now = now
        self._registry = registry
        self._policy = policy
        self._agents = probe_agents(registry)
        ignored = policy.ignored if policy else ()
        self._searching = [x for x in search_agents(registry) if x not in ignored]
        self._goals = goals_of(policy, registry, now.date()) if policy else {}

    def is_wanted(self, token: str) -> bool:
        """Whether the policy asks that the crawler be let in."""
        goal = self._goals.get(token)
        return goal is not None and goal.choice == "allow" and goal.opens

    async def start(self, fetcher: Fetcher, robots_txt: RobotsTxt, known: Sight) -> Start:
        """The look at whatever has its turn."""
        opening = await self._open(fetcher, robots_txt)
        if isinstance(opening, Look):
            return Start(opening, known)
        room, survey, counted = SPARE_REQUESTS - opening.requests, known.survey or Survey(), None
        if is_due(survey, self.now.date()):
            counted = await count_pages(fetcher, opening.site, survey.count or Count())
            room -= counted.requests
            if not survey.parts:
                survey, counted = renewed(survey, counted, self.now.date()), None
        plan, sight = planned(
            replace(known, survey=survey), opening.look.allowed, self._searching, room
        )
        pages: dict[str, Capture] = {}
        for at, visit in enumerate(plan.visits):
            await _read(fetcher, opening.site, visit.paths, pages)
            part = await _with_live_pages(fetcher, opening.site, visit.part, pages)
            # Pages that merely changed places are read in the next round.
            paths = visit.paths if {*visit.paths} <= {*part.paths} else part.paths[:PAGES_A_LOOK]
            plan.visits[at] = visit._replace(part=part, paths=paths)
        survey, visited = sight.survey or survey, {x.part.name: x.part for x in plan.visits}
        survey = replace(survey, parts=[visited.get(part.name, part) for part in survey.parts])
        look = await self._carry_out(fetcher, opening, plan, pages, False)
        return Start(look, replace(sight, survey=survey), counted)

    async def look(self, fetcher: Fetcher, robots_txt: RobotsTxt, plan: Plan, slowly: bool) -> Look:
        """A look that confirms."""
        opening = await self._open(fetcher, robots_txt)
        if isinstance(opening, Look):
            return opening
        return await self._carry_out(fetcher, opening, plan, {}, slowly)

    async def _open(self, fetcher: Fetcher, robots_txt: RobotsTxt) -> Opening | Look:
        """The opening, or a look that says why there is none."""
        origin = split_url(robots_txt.capture.url or "")[0]
        fetcher.own_hosts.add(origin.host)
        page = await _get(fetcher, origin.url("/"))
        if not was_served(page):
            return Look(unseen=f"a browser did not get the home page ({_why(page)})")
        url = page.final_url or origin.url("/")
        at = split_url(url)[0]
        if at.host != origin.host and at not in related_origins(origin, [url]):
            return Look(unseen=f"the home page leads to another site, {shortened(at.authority)}")
        fetcher.own_hosts.add(at.host)
        usual, robots_txt = robots_txt, await self._rules_at(fetcher, at, robots_txt)
        if not robots_txt.is_known:
            return Look(unseen=f"a browser did not get robots.txt ({_why(robots_txt.capture)})")

        robots, linking = {at: robots_txt.robots}, [facts_of(page)]
        files: dict[Role, list[Capture]] = {
            role: await read_side_files(fetcher, role, robots, linking) for role in _FILES
        }
        allowed = [each for each in self._agents if self._is_allowed(each, url, robots_txt)]
        # Object stores answer 403 for a file that is not there, but so does a ban of our address.
        is_forbidden = any(each.status == 403 for found in files.values() for each in found)
        if is_forbidden and not was_served(await _get(fetcher, url)):
            return Look(unseen="the server began to deny a browser from this address too")

        cut = {gap.part: gap.reason for gap in fetcher.gaps}
        unseen = {role: cut.get(role) for role in files}
        subjects: list[Subject] = ["page", *(role for role in _FILES if not unseen[role])]
        if len(subjects) > len(files) or self._policy is None:
            subjects.append("policy")
        # Wherever it is served, it is the home page.
        home = at.url("/")
        capture = SiteCapture(
            target=home,
            origin=at.url(""),
            started_at=self.now,
            robots=robots_txt.capture,
            pages=[replace(page, url=home, final_url=home)],
            files=files,
            sampling="named",
        )
        site = self._site(capture)
        look = Look(
            url=home,
            subjects=subjects,
            allowed=allowed,
            unasked=[each for each in self._agents if each not in allowed],
            signals=list(signals_of(site)),
            reservations=statements_of(site),
            breaches=breaches_of(site),
            unseen=public_text(next(filter(None, unseen.values()), "")),
        )
        bare = replace(capture, pages=[replace(page, url=home)], files={})
        return Opening(look, self._site(bare), is_forbidden + (robots_txt is not usual))

    async def _carry_out(
        self,
        fetcher: Fetcher,
        opening: Opening,
        plan: Plan,
        pages: dict[str, Capture],
        slowly: bool,
    ) -> Look:
        look, site, _ = opening
        home = site.capture.pages[0]
        for visit in plan.visits:
            await _read(fetcher, site, visit.paths, pages)
        read = replace(site.capture, pages=[home, *pages.values()])
        asks = {x.part.name: list(self._asks(x, pages, site.robots_txt)) for x in plan.visits}
        at_home = [_Ask(home, token) for token in plan.home if token in look.allowed]
        # Last, since a firewall may shut out an address from which crawlers are forged.
        asked = [*(ask for each in asks.values() for ask in each), *at_home]
        answers, is_admitted = await self._answers(fetcher, read, asked, slowly)
        replies = self._replies(read, answers)
        # A rule for the whole site shows on a part's page too, and the home page tells them apart.
        denied = {
            _Ask(home, ask.token): None
            for visit in plan.visits
            for ask in asks[visit.part.name]
            if ask in replies
            and replies[ask].answer in TURNED_AWAY
            and not is_denied(visit.part, ask.token)
        }
        if further := [x for x in denied if x.token in look.allowed and x not in at_home]:
            at_home += further
            answers |= (await self._answers(fetcher, site.capture, further, slowly))[0]
            replies = self._replies(read, answers)

        unverified = [x.token for x in at_home if x in replies and replies[x].firewall]
        own = {
            ask.token: reply._replace(detail=public_text(reply.detail))
            for ask in at_home
            if ask in answers and ask.token not in unverified
            if (reply := answer_to(answers[ask], home)).answer != "unknown"
        }
        shut_out = {token for token, reply in own.items() if reply.answer in TURNED_AWAY}
        readings, unseen = {}, [look.unseen]
        for visit in plan.visits:
            if not is_admitted and not all(was_served(pages[path]) for path in visit.paths):
                unseen.append("the server began to deny a browser from this address too")
                continue
            # A denial that is told of the home page is not told of each part as well.
            clear = {
                ask: answers[ask]
                for ask in asks[visit.part.name]
                if ask in replies and replies[ask].answer != "unknown" and ask.token not in shut_out
            }
            reading = await asyncio.to_thread(self._reading, visit, read, clear)
            readings[visit.part.name] = reading
            if not reading.flaws and not any(was_served(pages[path]) for path in visit.paths):
                why = _why(pages[visit.paths[0]])
                unseen.append(f"a browser got no page of {visit.part.name} ({why})")
        silent = {
            ask.token: None
            for ask in (*asked, *further)
            if was_served(ask.page) and _is_silent(replies.get(ask))
        }
        unseen += [f"no clear answer as {listed(silent, 3)}"] * bool(silent)
        return look._replace(
            replies=own,
            unverified=unverified,
            readings=readings,
            unseen=next(filter(None, unseen), ""),
        )

    def _site(self, capture: SiteCapture) -> Site:
        return Site(capture, self._registry, self.now.date(), self._policy)

    def _asks(
        self, visit: Visit, pages: dict[str, Capture], robots_txt: RobotsTxt
    ) -> Iterator[_Ask]:
        """Each crawler on the first pages that it may fetch, those that a browser got first."""
        ranked = sorted((pages[path] for path in visit.paths), key=lambda x: not was_served(x))
        for token in visit.tokens:
            own = [x for x in ranked if self._is_allowed(token, x.url or "", robots_txt)]
            if token in self._agents:
                yield from (_Ask(page, token) for page in own[: visit.probed])

    def _probed(self, read: SiteCapture, answers: dict[_Ask, Capture]) -> Site:
        probes = [PageProbe(None, page) for page in read.pages]
        probes += [PageProbe(x.token, replace(got, url=x.page.url)) for x, got in answers.items()]
        return self._site(masked(replace(read, section_probes=probes)))

    def _replies(self, read: SiteCapture, answers: dict[_Ask, Capture]) -> dict[_Ask, Reply]:
        """What an audit makes of the answers."""
        found = probed_pages(self._probed(read, answers))
        replies = {(token, x.page.url): x.reply for token, each in found.items() for x in each}
        return {x: replies[key] for x in answers if (key := (x.token, x.page.url)) in replies}

    def _reading(self, visit: Visit, read: SiteCapture, answers: dict[_Ask, Capture]) -> Reading:
        plain = self._probed(read, {})
        blocked = [
            token
            for token in self._agents
            if not any(plain.robots.allowed(path, token) for path in visit.paths)
        ]
        answered = {ask.token for ask in answers}
        return read_part(visit, plain, self._probed(read, answers), answered, blocked)

    async def _rules_at(self, fetcher: Fetcher, origin: Origin, known: RobotsTxt) -> RobotsTxt:
        """The round's robots.txt if it is this origin's and was seen, or else a browser's."""
        url = origin.url("/robots.txt")
        if known.is_known and url in (known.capture.url, known.capture.final_url):
            return known
        # A server that refuses whatever is called a bot refuses our own name too.
        return read_capture(await _get(fetcher, url), registry=self._registry)

    def _is_allowed(self, token: str, url: str, robots_txt: RobotsTxt) -> bool:
        if self._policy and token in self._policy.ignored:
            return False
        goal = self._goals.get(token)
        is_refused = goal and to_be_closed(goal).allows(path_of(url, STANDARD))
        return not is_refused and robots_txt.robots.allowed(url, token)

    async def _answers(
        self, fetcher: Fetcher, read: SiteCapture, asks: Sequence[_Ask], slowly: bool
    ) -> tuple[dict[_Ask, Capture], bool]:
        """The answers that no ban or rate limit explains, and whether a browser met neither."""
        home, answers = read.pages[0], dict[_Ask, Capture]()

        async def probe(page: Capture, agent: str) -> Capture:
            url = (page.final_url if page is home else page.url) or ""
            return await fetcher.get("probes", url, agent, PROBE_BYTES) or not_fetched(url)

        async def ask(group: Sequence[_Ask], pages: Sequence[Capture] = ()) -> bool:
            got = await asyncio.gather(*(probe(x.page, self._agents[x.token]) for x in group))
            is_plain = all(map(was_served, (*got, *pages)))
            is_admitted = is_plain or was_served(await probe(home, BROWSER))
            pairs = zip(group, got, strict=True)
            answers.update(pair for pair in pairs if is_admitted or was_served(pair[1]))
            return is_admitted

        is_admitted = await ask(() if slowly else asks, read.pages)
        for each in [x for x in asks if x not in answers]:
            await asyncio.sleep(SPACING)
            # A browser that is refused even now is banned.
            if not await ask([each]):
                break
        return answers, is_admitted


def _is_silent(reply: Reply | None) -> bool:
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
    watched = part.paths[:PAGES_A_LOOK]
    gone = [path for path in watched if pages[path].status in _GONE]
    if 2 * len(gone) <= len(watched):
        return replace(part, paths=sorted(part.paths, key=lambda path: path in gone))
    if "page-unreachable" in part.flaws:
        return part
    count = (await count_pages(fetcher, site, Count())).found
    paths = next((x.paths for x in count.parts if x.name == part.name and x.paths[1:]), part.paths)
    return replace(part, paths=paths)


async def _get(fetcher: Fetcher, url: str) -> Capture:
    return await fetcher.get("pages", url, BROWSER) or not_fetched(url)


def _why(capture: Capture) -> str:
    return public_text(classify(capture, False).reason)
