"""Sends the requests of one visit: to an owner's site, to a rival's, or for the census."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import shortened
from botstance.net.client import Client
from botstance.net.failures import FetchError, next_hop
from botstance.net.origin import Origin, split_url
from botstance.net.politeness import Pace, StoppedError, asks_for_pause
from botstance.net.privacy import KEPT_HEADERS, public_text, public_url
from botstance.net.settings import default_user_agent
from botstance.site.capture import MIB, Gap
from botstance.site.cdn import SIGN_HEADERS
from botstance.site.parsed_site import was_served
from botstance.site.urls import TOKEN, place_of
from botstance.stance.capture import REDIRECT_STATUSES, Capture, Failure, Redirect
from botstance.stance.error_pages import challenge_in
from botstance.stance.outcome import RobotsTxt, classify, read_capture

# Requests done, requests known of so far, and the part of the audit that the last one served.
Progress = Callable[[int, int, str], None]

IN_FLIGHT = 6
# A longer Retry-After ends the requests to that host.
LONGEST_WAIT = 5.0
# The seconds that a visit spends on one site's Crawl-delay. What is left by then is not read.
MOST_DELAY = 120
CHROME = "143.0.0.0"
BROWSER = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    f"Chrome/{CHROME} Safari/537.36"
)


class VisitBudget(Struct, frozen=True):
    """The limits on a whole audit."""

    seconds: float
    total_bytes: int
    requests: int = 500


class Fetcher:
    """An audit's requests. One that a limit forbids gives None and leaves a gap."""

    def __init__(self, client: Client, budget: VisitBudget, progress: Progress | None) -> None:
        # The typed hosts, and the one to which the first page led.
        self.own_hosts: set[str] = set()
        self._public_hosts: set[str] = set()
        self._client = client
        self._budget = budget
        self._progress = progress
        self._slots = asyncio.Semaphore(min(IN_FLIGHT, client.settings.concurrency))
        # Eager, since one fault may be chance and must not pass for a refusal.
        self._paces = defaultdict[str, Pace](lambda: Pace(LONGEST_WAIT, eager=True))
        self._gaps: set[tuple[str, str]] = set()
        self._bytes = self._asked = self._done = 0
        # The most requests that one fetch has taken, with its redirects.
        self._longest_chain = 1
        self._deadline = asyncio.get_running_loop().time() + budget.seconds

    @property
    def gaps(self) -> list[Gap]:
        return [Gap(part, reason) for part, reason in sorted(self._gaps)]

    @property
    def requests_left(self) -> int:
        """Less those that the fetches in flight may yet take, with a retry each."""
        sent = sum(pace.sent for pace in self._paces.values())
        return self._budget.requests - sent - 2 * IN_FLIGHT * self._longest_chain

    @property
    def seconds_left(self) -> float:
        return self._deadline - asyncio.get_running_loop().time()

    def note(self, part: str, reason: str) -> None:
        self._gaps.add((part, reason))

    def unread(self, url: str) -> Capture:
        """The capture that a record holds for a URL that gave None."""
        return not_fetched(url)

    def has_time(self, part: str) -> bool:
        """Whether the deadline is still ahead. If not, it leaves a gap."""
        if self.seconds_left > 0:
            return True
        self._note_deadline(part)
        return False

    def _note_deadline(self, part: str) -> None:
        self.note(part, f"the audit reached its limit of {self._budget.seconds:g} s")

    async def read_all(self, part: str, urls: list[str], most: int) -> list[Capture]:
        if len(urls) > most:
            self.note(part, f"only the first {most} of {len(urls):,} were read")
        captures = await asyncio.gather(*(self.read(part, url) for url in urls[:most]))
        return [capture for capture in captures if capture is not None]

    async def read(self, part: str, url: str, max_bytes: int | None = None) -> Capture | None:
        """The answer, which leaves a gap unless it is whole. To be absent is a whole answer."""
        capture = await self.get(part, url, max_bytes=max_bytes)
        if capture is not None:
            self.note_faults(part, url, capture)
        return capture

    def note_faults(self, part: str, url: str, capture: Capture) -> None:
        judgement = classify(capture, False)
        # Object stores answer 403 for a file that is not there.
        is_missing = (
            capture.status == 403 and part not in ("pages", "legal") and not challenge_in(capture)
        )
        if judgement.outcome in ("refused", "unreachable") and not is_missing:
            self.note(part, f"{shortened(url, 200)}: {public_text(judgement.reason)}")
        elif capture.truncated and judgement.outcome != "absent":
            size = f"{len(capture.body):,} bytes"
            self.note(part, f"{shortened(url, 200)}: cut at the size limit, after {size}")

    async def get(
        self, part: str, url: str, agent: str | None = None, max_bytes: int | None = None
    ) -> Capture | None:
        return await self._send(part, url, agent, max_bytes)

    async def _send(
        self,
        part: str,
        url: str,
        agent: str | None,
        max_bytes: int | None = None,
        *,
        follow: bool = True,
        public_only: bool = False,
    ) -> Capture | None:
        self._asked += 1
        try:
            async with asyncio.timeout_at(self._deadline), self._slots:
                capture = await self._get_politely(url, agent, max_bytes, follow, public_only)
                # A browser needs every header, and what it is given is never saved.
                return capture if part == "rendering" else _with_kept_headers(capture)
        except TimeoutError:
            self._note_deadline(part)
        except StoppedError as stop:
            self.note(part, str(stop))
        finally:
            self._done += 1
            if self._progress:
                self._progress(self._done, self._asked, part)
        return None

    async def _get_politely(
        self, url: str, agent: str | None, max_bytes: int | None, follow: bool, public_only: bool
    ) -> Capture:
        # A typed host may have no scheme.
        place = place_of(url) or place_of(f"https://{url}")
        origin = place[0] if place else Origin(None, "")
        pace = self._paces[origin.authority]

        async def send(agent: str | None, pace: Pace) -> Capture:
            self._check_budget()
            capture = await self._client.get(
                url,
                user_agent=agent,
                max_bytes=max_bytes,
                public_only=public_only or self._must_be_public(origin.host),
                pace=pace,
                on_public=self._public_hosts.add,
                follow=follow,
            )
            self._bytes += len(capture.body) + sum(len(k) + len(v) for k, v in capture.headers)
            self._longest_chain = max(self._longest_chain, 1 + len(capture.redirects))
            headers = tuple(each for each in capture.headers if each[0].lower() != "set-cookie")
            return replace(capture, headers=headers)

        capture = await send(agent, pace)
        if not asks_for_pause(capture):
            return capture
        is_crawler = agent not in (None, BROWSER, default_user_agent())
        if is_crawler and not pace.stopped:
            pace.sent += 1
            if not asks_for_pause(await send(BROWSER, Pace(None))):
                # The answer is meant for this crawler, and not for us.
                return capture
        stop = f"{origin.authority} asked us to slow down (HTTP {capture.status}), so we stopped"
        pace.stopped = stop
        if is_crawler:
            raise StoppedError(stop)
        return capture

    def _check_budget(self) -> None:
        if self.seconds_left <= 0:
            raise TimeoutError
        if self.requests_left <= 0:
            raise StoppedError(f"the audit reached its limit of {self._budget.requests} requests")
        if self._bytes >= self._budget.total_bytes:
            total = self._budget.total_bytes / MIB
            raise StoppedError(f"the audit reached its limit of {total:g} MiB")

    def _must_be_public(self, host: str) -> bool:
        """True once a public host has answered, except for a private site's own hosts."""
        is_site_public = not self._public_hosts.isdisjoint(self.own_hosts)
        return is_site_public or (bool(self._public_hosts) and host not in self.own_hosts)


def _with_kept_headers(capture: Capture) -> Capture:
    """The capture with only the headers that are judged, since a saved audit is passed on."""
    kept = KEPT_HEADERS | SIGN_HEADERS
    if capture.status not in REDIRECT_STATUSES:
        kept -= {"location"}
    return replace(capture, headers=tuple(x for x in capture.headers if x[0].lower() in kept))


class ObedientFetcher(Fetcher):
    """The requests to a rival's site: under our own name, and each hop as its robots.txt allows."""

    def __init__(self, client: Client, budget: VisitBudget, progress: Progress | None) -> None:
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
            if why := await self._wait_until_allowed(origin, rules, at):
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

    async def _wait_until_allowed(self, origin: Origin, rules: RobotsTxt, url: str) -> str | None:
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


class CensusFetcher:
    """A census's requests: one at a time, and only where the origin's robots.txt allows them."""

    def __init__(self, client: Client, origin: Origin, robots: Capture) -> None:
        self._client = client
        self._listed = origin.host
        self._rules = {origin: read_capture(robots)}
        if robots.ends_at_robots_txt:
            self._rules[split_url(robots.final_url or "")[0]] = self._rules[origin]
        self._overloaded: set[Origin] = set()
        # Whether this machine ran out of sockets, so that the answers say nothing of the site.
        self.ran_short = False

    async def rules(self, origin: Origin) -> RobotsTxt:
        if origin not in self._rules:
            self._rules[origin] = read_capture(await self._get(origin.url("/robots.txt")))
        return self._rules[origin]

    async def read(self, url: str) -> Capture | RobotsTxt:
        """The answer, or else the robots.txt that forbids the URL or the end of its redirects."""
        if forbidding := await self._forbidding(url):
            return forbidding
        capture = await self._get(url)
        if capture.redirects and was_served(capture):
            return await self._forbidding(capture.final_url or url) or capture
        return capture

    async def read_all(self, part: str, urls: list[str], most: int) -> list[Capture]:
        answers = [
            await self.read(url) for url in urls[:most] if split_url(url)[0] not in self._overloaded
        ]
        return [each for each in answers if isinstance(each, Capture)]

    async def _forbidding(self, url: str) -> RobotsTxt | None:
        rules = await self.rules(split_url(url)[0])
        return None if is_open_to_us(rules, url) else rules

    async def _get(self, url: str) -> Capture:
        origin = split_url(url)[0]
        # --allow-private admits the hosts of the list, and not those that a site names.
        capture = await self._client.get(url, public_only=origin.host != self._listed)
        self.ran_short |= capture.failure is Failure.NO_RESOURCES
        if capture.status == 429 or capture.failure is Failure.TIMEOUT:
            self._overloaded.add(origin)
        return capture


def is_open_to_us(rules: RobotsTxt, url: str) -> bool:
    # RFC 9309 tells a crawler to take an unreachable file as closing everything.
    return rules.judgement.outcome != "unreachable" and rules.robots.allowed(url, TOKEN)


def not_fetched(url: str) -> Capture:
    """The capture that a record holds for a request that a limit forbade."""
    return Capture(
        url=url,
        final_url=url,
        failure=Failure.TIMEOUT,
        detail="a limit of the audit came first",
        fetched_at=datetime.now(UTC),
    )
