"""The requests of an audit of another's site: under our own name, and as its robots.txt asks."""

import asyncio
from collections import defaultdict

from msgspec.structs import replace

from botstance._util.wording import shortened
from botstance.net.client import Client
from botstance.net.failures import FetchError, next_hop
from botstance.net.origin import Origin, split_url
from botstance.net.privacy import public_url
from botstance.net.settings import default_user_agent
from botstance.site.fetcher import Budget, Fetcher, Progress, is_open_to_us
from botstance.site.urls import TOKEN
from botstance.stance.capture import REDIRECT_STATUSES, Capture, Failure, Redirect
from botstance.stance.outcome import RobotsTxt, read_capture

# The seconds that a visit spends on one site's Crawl-delay. What is left by then is not read.
MOST_DELAY = 120


class Guest(Fetcher):
    """Asks each origin's robots.txt before every request, and before every hop of a redirect."""

    def __init__(self, client: Client, budget: Budget, progress: Progress | None) -> None:
        super().__init__(client, budget, progress)
        self._rules: dict[Origin, RobotsTxt] = {}
        self._queues = defaultdict[Origin, asyncio.Lock](asyncio.Lock)
        self._waited = 0.0
        self._forbidden: dict[str, Capture] = {}

    def unread(self, url: str) -> Capture:
        return self._forbidden.get(url) or super().unread(url)

    async def get(
        self, part: str, url: str, agent: str | None = None, max_bytes: int | None = None
    ) -> Capture | None:
        hops: list[Redirect] = []
        at, public_only = url, False
        while True:
            origin, path = split_url(at)
            rules = await self._rules_of(part, origin, public_only)
            if rules is None or (path == "/robots.txt" and not hops):
                return rules and rules.capture
            # A typed host has the scheme that its robots.txt answered to.
            origin = split_url(rules.capture.url or at)[0]
            at = origin.url(path)
            first = hops[0].url if hops else at
            if why := await self._wait_for_leave(origin, rules, at):
                shown = public_url(at) if hops else at
                self.note(part, f"{shortened(shown, 200)}: not asked for, since {why}")
                asked, path = split_url(url)
                self._forbidden[asked.url(path)] = Capture(
                    url=first, final_url=at, failure=Failure.DISALLOWED, detail=why
                )
                return None
            capture = await self._send(
                part, at, default_user_agent(), max_bytes, follow=False, public_only=public_only
            )
            if capture is None:
                return None
            if capture.status is None or capture.status not in REDIRECT_STATUSES:
                return replace(capture, url=first, redirects=tuple(hops))
            hops.append(Redirect(at, capture.status))
            public_only |= origin.host in self._public_hosts
            location = next((v for k, v in capture.headers if k.lower() == "location"), None)
            try:
                at = next_hop(hops, location, self._client.settings.max_redirects)[1]
            except FetchError as error:
                return Capture(
                    b"", first, at, None, (), tuple(hops), False, error.failure, error.detail
                )

    async def _rules_of(self, part: str, origin: Origin, public_only: bool) -> RobotsTxt | None:
        async with self._queues[origin]:
            if origin not in self._rules:
                url = (
                    origin.url("/robots.txt") if origin.scheme else f"{origin.authority}/robots.txt"
                )
                capture = await self._send(part, url, default_user_agent(), public_only=public_only)
                if capture is None:
                    return None
                self._rules[origin] = rules = read_capture(capture)
                self._rules[split_url(capture.url or url)[0]] = rules
            return self._rules[origin]

    async def _wait_for_leave(self, origin: Origin, rules: RobotsTxt, url: str) -> str | None:
        """The reason why the URL may not be asked for, or None once its time has come."""
        if not rules.is_known and not is_open_to_us(rules, url):
            return f"robots.txt could not be read ({rules.judgement.reason})"
        if not is_open_to_us(rules, url):
            return f"robots.txt blocks it for {TOKEN}"
        if delay := rules.robots.crawl_delay(TOKEN):
            async with self._queues[origin]:
                if self._waited + delay > MOST_DELAY:
                    return f"a Crawl-delay of {delay:g} s uses up the {MOST_DELAY} s that we wait"
                self._waited += delay
                self._deadline += delay
                await asyncio.sleep(delay)
        return None
