"""One look of a deep round at one site: its home page, its side files, and the probes."""

import asyncio
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import get_args

from msgspec.structs import replace

from botstance._util.wording import listed, shortened
from botstance.audit.checks import AUDIT_RULES
from botstance.audit.page_signals import SignalRow, signal_rows
from botstance.findings.runner import run
from botstance.net.origin import Origin, split_url
from botstance.net.privacy import public_text, public_url
from botstance.policy.goals import goals_of, to_be_closed
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.robots.paths import path_of
from botstance.robots.readings import STANDARD
from botstance.site.answers import Reply, answer_to
from botstance.site.capture import Role, SiteCapture
from botstance.site.contents import Site, facts_of, was_served
from botstance.site.fetcher import BROWSER, Fetcher, not_fetched
from botstance.site.probing import probe_agents, probe_page
from botstance.site.reservations import Reservation, reservations
from botstance.site.urls import related_origins
from botstance.site.visit import read_side_files
from botstance.stance.capture import Capture
from botstance.stance.outcome import RobotsTxt, classify, read_capture
from botstance.watch.journal import Part, SideFile
from botstance.watch.sights import Look

# Seconds between crawlers, where our own haste could draw their answers.
SPACING = 1.0
_FILES: tuple[SideFile, ...] = get_args(SideFile)
# These say what holds without them.
_DEFAULTS = frozenset({"all", "index", "follow"})


class Looker:
    """A round's way to look at sites: the crawlers to ask as, and the owner's wishes for them."""

    def __init__(self, registry: Registry, policy: Policy | None, now: datetime) -> None:
        self.now = now
        self._registry = registry
        self._policy = policy
        self._agents = probe_agents(registry)
        self._goals = goals_of(policy, registry, now.date()) if policy else {}

    def is_wanted(self, token: str) -> bool:
        """Whether the policy asks that the crawler be let in."""
        goal = self._goals.get(token)
        return goal is not None and goal.choice == "allow" and goal.opens

    async def look(
        self,
        fetcher: Fetcher,
        robots_txt: RobotsTxt,
        tokens: Collection[str] | None = None,
        slowly: bool = False,
    ) -> Look:
        """A look that probes as these crawlers, or else as all that are allowed."""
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
        robots_txt = await self._rules_at(fetcher, at, robots_txt)
        if not robots_txt.is_known:
            return Look(unseen=f"a browser did not get robots.txt ({_why(robots_txt.capture)})")

        robots, linking = {at: robots_txt.robots}, [facts_of(page)]
        files: dict[Role, list[Capture]] = {
            role: await read_side_files(fetcher, role, robots, linking) for role in _FILES
        }
        allowed = [each for each in self._agents if self._is_allowed(each, url, robots_txt)]
        asked = [each for each in allowed if tokens is None or each in tokens]
        # Object stores answer 403 for a file that is not there, but so does a ban of our address.
        is_forbidden = any(each.status == 403 for found in files.values() for each in found)
        if is_forbidden and not was_served(await _get(fetcher, url)):
            return Look(unseen="the server began to deny a browser from this address too")
        # Last, since a firewall may shut out an address from which crawlers are forged.
        replies = await self._replies(fetcher, url, asked, slowly)

        cut = {gap.part: gap.reason for gap in fetcher.gaps}
        unseen = {role: cut.get(role) for role in files}
        parts: list[Part] = ["page", *(role for role in _FILES if not unseen[role])]
        if len(parts) > len(files) or self._policy is None:
            parts.append("policy")
        # Wherever it is served, it is the home page.
        home = at.url("/")
        capture = SiteCapture(
            target=home,
            origin=at.url(""),
            started_at=self.now,
            robots=robots_txt.capture,
            pages=[replace(page, url=home, final_url=home)],
            files=files,
        )
        site = Site(capture, self._registry, self.now.date(), self._policy)
        silent = [each for each in asked if each not in replies]
        why = next(
            filter(None, unseen.values()), silent and f"no clear answer as {listed(silent, 3)}"
        )
        return Look(
            url=home,
            parts=parts,
            allowed=allowed,
            unasked=[each for each in self._agents if each not in allowed],
            replies=replies,
            signals=list(_signals(site)),
            reservations=_statements(site),
            breaches=_breaches(site),
            unseen=public_text(why or ""),
        )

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

    async def _replies(
        self, fetcher: Fetcher, url: str, tokens: list[str], slowly: bool
    ) -> dict[str, Reply]:
        """The known answers. Those that a rate limit may have hidden are asked for one by one."""
        replies: dict[str, Reply] = {}

        async def ask(group: list[str]) -> bool:
            agents = {token: self._agents[token] for token in group}
            browser, *crawlers = await probe_page(fetcher, url, agents)
            for token, probe in zip(group, crawlers, strict=True):
                reply = answer_to(probe.page, browser.page)
                if reply.answer != "unknown":
                    replies[token] = reply._replace(detail=public_text(reply.detail))
            return was_served(browser.page)

        if tokens and (slowly or not await ask(tokens)):
            for token in [each for each in tokens if each not in replies]:
                await asyncio.sleep(SPACING)
                # A browser that is refused even now is banned.
                if not await ask([token]):
                    break
        return replies


async def _get(fetcher: Fetcher, url: str) -> Capture:
    return await fetcher.get("pages", url, BROWSER) or not_fetched(url)


def _why(capture: Capture) -> str:
    return public_text(classify(capture, False).reason)


def _signals(site: Site) -> Iterator[SignalRow]:
    for row in signal_rows(site):
        if row.signal.startswith("unavailable_after"):
            # Its date is often counted from the request.
            yield replace(row, signal="unavailable_after")
        elif row.signal not in _DEFAULTS:
            yield row


def _statements(site: Site) -> list[Reservation]:
    """The reservations outside robots.txt, whose own changes every round tells."""
    return [
        replace(each, source=public_url(each.source))
        for each in reservations(site)
        if each.carrier != "robots.txt"
    ]


def _breaches(site: Site) -> list[str]:
    if site.policy is None:
        return []
    found, _ = run(
        [rule for rule in AUDIT_RULES.selection() if rule.trait == "breaks-policy"], site, {}
    )
    # One with lines is in robots.txt, and is the gate's to tell.
    return [
        problem.message
        for rule, problem in found
        if (problem.severity or rule.severity) != "note" and not problem.lines
    ]
