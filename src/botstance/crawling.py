"""May my crawler fetch this URL? One client that blocks, one to await, and their cache.

Each origin's file is kept as RFC 9309 says (2.3 and 2.4), and fetched once at a time.
"""

import asyncio
import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack
from functools import lru_cache, partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.cache_control import lifetime
from botstance.errors import InputError
from botstance.net.client import Client
from botstance.net.origin import Origin, has_scheme, parse_origin
from botstance.net.politeness import retry_wait
from botstance.net.settings import FetchSettings
from botstance.robots.paths import resolved_path
from botstance.stance.capture import Capture, Failure
from botstance.stance.explain import Explanation, explain
from botstance.stance.outcome import Judgement, Outcome, is_about_the_file, read_capture
from botstance.stance.parsed import ParsedFile

Result = TypeVar("Result")

_DAY = 24 * 3600
_LONGEST_OUTAGE = 30 * _DAY
# Without a floor, `no-cache` would cost the site a second request for every page.
_SHORTEST_LIFE = 60
_LONGEST_RETRY_WAIT = 3600
_ENDLESS_REDIRECTS = (Failure.REDIRECT_LOOP, Failure.TOO_MANY_REDIRECTS)
_AFTER_SCHEME = len("https://")
_log = logging.getLogger("botstance")


class _LoopThread:
    """A thread, its event loop and its client, shared by the jobs that overlap in time."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.client: Client | None = None
        self.resources = AsyncExitStack()
        self.jobs = 0
        self.over = asyncio.Event()
        threading.Thread(target=self._run, name="botstance-fetch", daemon=True).start()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        async with self.resources:
            await self.over.wait()


class _Fetcher:
    """Runs fetches in a thread that lives only while there are any, so nothing needs closing."""

    def __init__(self, settings: FetchSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._thread: _LoopThread | None = None

    def start(self, job: Callable[[Client], Awaitable[Result]]) -> Future[Result]:
        """Start a fetch. It cannot be cancelled, so a waiter who gives up fails no other."""
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            thread = self._thread = self._thread or _LoopThread()
            thread.jobs += 1
        asyncio.run_coroutine_threadsafe(self._work(thread, job, future), thread.loop)
        return future

    async def _work(
        self,
        thread: _LoopThread,
        job: Callable[[Client], Awaitable[Result]],
        future: Future[Result],
    ) -> None:
        try:
            try:
                if thread.client is None:
                    thread.client = await thread.resources.enter_async_context(
                        Client(self._settings)
                    )
                result = await job(thread.client)
            finally:
                # Before the waiters wake, so that one who then forks inherits no thread.
                self._leave(thread)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    def _leave(self, thread: _LoopThread) -> None:
        with self._lock:
            thread.jobs -= 1
            if not thread.jobs:
                self._thread = None
                thread.over.set()


class CachedRobots(Struct, frozen=True):
    """An origin's robots.txt as a crawler must obey it, and until when."""

    robots: ParsedFile | None
    """None when everything is disallowed for want of a file."""
    judgement: Judgement
    """Of the latest fetch."""
    read_at: float
    """When `robots` was fetched."""
    expires: float
    retry_wait: float = 0
    """Above 0 while the file cannot be fetched."""

    @property
    def size(self) -> int:
        return 0 if self.robots is None else len(self.robots.source.body)


def cached_after(capture: Capture, before: CachedRobots | None, now: float) -> CachedRobots:
    robots_txt = read_capture(capture)
    if robots_txt.is_known or _is_unavailable(capture):
        control, age = _header(capture, "cache-control"), _header(capture, "age")
        life = lifetime(control, age, least=_SHORTEST_LIFE, usual=_DAY, most=_DAY)
        return CachedRobots(robots_txt.robots, robots_txt.judgement, now, now + life)

    doubled = 2 * before.retry_wait if before else 0
    wait = min(max(_SHORTEST_LIFE, doubled, retry_wait(capture) or 0), _LONGEST_RETRY_WAIT)
    # A host that has turned private must not pass on the strength of its old file.
    if before and before.robots and capture.failure != Failure.PRIVATE_ADDRESS:
        left = before.read_at + _LONGEST_OUTAGE - now
        if left > 0:
            expires = now + min(wait, left)
            return CachedRobots(before.robots, robots_txt.judgement, before.read_at, expires, wait)
    return CachedRobots(None, robots_txt.judgement, now, now + wait, wait)


def _is_unavailable(capture: Capture) -> bool:
    if capture.status is None:
        return capture.failure in _ENDLESS_REDIRECTS
    return is_about_the_file(capture.status)


def _header(capture: Capture, name: str) -> str:
    return ",".join(value for key, value in capture.headers if key.lower() == name)


def _origin_of(url: str) -> Origin:
    # Without a scheme, a relative link such as "page.html" would pass for a host.
    if not has_scheme(url.lstrip()):
        raise InputError(f"{url!r}: not an absolute http or https URL")
    return parse_origin(url)


class Decision(Struct, frozen=True, kw_only=True):
    """A client's verdict on a URL, with its evidence."""

    url: str
    allowed: bool
    reason: str
    outcome: Outcome
    """Of the latest fetch."""
    stale: bool
    """Whether an earlier copy stands in for a file that cannot be fetched."""
    explanation: Explanation | None
    """The group and the line; None when there is no copy to ask."""

    def __str__(self) -> str:
        return self.reason


class _CachingClient:
    """What the two clients share: the cache, and the answers drawn from it."""

    def __init__(
        self,
        user_agent: str,
        *,
        token: str | None = None,
        allow_private: bool = False,
        settings: FetchSettings | None = None,
        max_origins: int = 10_000,
        max_cache_bytes: int = 64 * 1024 * 1024,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Make a client that sends `user_agent`, and obeys as its token or else as `token`.

        `user_agent` and `allow_private` replace those of `settings`. Past `max_origins` files or
        `max_cache_bytes`, the least recently used is forgotten. `clock` gives the time, for tests.
        """
        if min(max_origins, max_cache_bytes) < 1:
            raise InputError("max_origins and max_cache_bytes must be positive numbers")
        settings = replace(
            settings or FetchSettings(), user_agent=user_agent, allow_private=allow_private
        )
        self._agent = token or user_agent
        self._fetcher = _Fetcher(settings)
        self._max_origins, self._max_bytes = max_origins, max_cache_bytes
        self._clock = clock
        self._origin_of = lru_cache(max_origins)(_origin_of)
        self._lock = threading.Lock()
        self._entries: OrderedDict[Origin, CachedRobots] = OrderedDict()
        self._bytes = 0
        self._fetches: dict[Origin, Future[CachedRobots]] = {}

    def _look_up(self, url: str) -> CachedRobots | Future[CachedRobots]:
        """The cached file of a URL's origin, or the fetch that will give it."""
        if not isinstance(url, str):
            raise InputError(f"a URL must be a str, not {type(url).__name__}")
        slash = url.find("/", _AFTER_SCHEME)
        try:
            origin = self._origin_of(url[:slash] if slash > 0 else url)
        except InputError:
            # The whole URL may be valid after all, and if not the message should quote it.
            origin = _origin_of(url)
        with self._lock:
            cached = self._entries.get(origin)
            if cached is not None and self._clock() < cached.expires:
                self._entries.move_to_end(origin)
                return cached
            fetch = self._fetches.get(origin)
            if fetch is None or fetch.done():
                fetch = self._fetcher.start(partial(self._refresh, origin, cached))
                self._fetches[origin] = fetch
            return fetch

    async def _refresh(
        self, origin: Origin, before: CachedRobots | None, client: Client
    ) -> CachedRobots:
        capture = await client.robots(origin)
        if capture.failure == Failure.PRIVATE_ADDRESS:
            _log.warning(
                "%s is disallowed: it leads to a private address. "
                "To crawl your own network, pass allow_private=True.",
                origin.url(""),
            )
        cached = cached_after(capture, before, self._clock())
        with self._lock:
            del self._fetches[origin]
            self._keep(origin, cached)
        return cached

    def _keep(self, origin: Origin, cached: CachedRobots) -> None:
        entries = self._entries
        replaced = entries.pop(origin, None)
        entries[origin] = cached
        self._bytes += cached.size - (replaced.size if replaced else 0)
        while len(entries) > self._max_origins or (
            self._bytes > self._max_bytes and len(entries) > 1
        ):
            self._bytes -= entries.popitem(last=False)[1].size

    def _allowed(self, cached: CachedRobots, url: str) -> bool:
        robots = cached.robots
        return robots is not None and robots.allowed(resolved_path(url.strip()), self._agent)

    def _crawl_delay(self, cached: CachedRobots) -> float | None:
        return None if cached.robots is None else cached.robots.crawl_delay(self._agent)

    def _explain(self, cached: CachedRobots, url: str) -> Decision:
        robots, judgement = cached.robots, cached.judgement
        explanation = None
        if robots is not None:
            url_as_given, path = url.strip(), resolved_path(url.strip())
            explanation = replace(explain(robots, path, self._agent), url=url_as_given)
        stale = robots is not None and cached.retry_wait > 0
        unread = f"robots.txt could not be read ({judgement.reason}), so"
        if robots is None:
            reason = f"{unread} everything is disallowed."
        elif stale:
            reason = f"{unread} the last copy stands in. {explanation}"
        elif judgement.outcome == "parsed":
            reason = str(explanation)
        else:
            reason = f"There are no rules to obey ({judgement.reason}), so everything is allowed."
        return Decision(
            url=url,
            allowed=self._allowed(cached, url),
            reason=reason,
            outcome=judgement.outcome,
            stale=stale,
            explanation=explanation,
        )


class RobotsClient(_CachingClient):
    """Fetches and caches robots.txt for a crawler. Threads may share one. Nothing to close."""

    def allowed(self, url: str) -> bool:
        """Whether the crawler may fetch an absolute URL. Any other text raises `InputError`."""
        return self._allowed(self._cached(url), url)

    def crawl_delay(self, url: str) -> float | None:
        """The seconds between requests that the URL's site asks of the crawler."""
        return self._crawl_delay(self._cached(url))

    def explain(self, url: str) -> Decision:
        """The verdict on the URL, with its evidence."""
        return self._explain(self._cached(url), url)

    def _cached(self, url: str) -> CachedRobots:
        found = self._look_up(url)
        return found if isinstance(found, CachedRobots) else found.result()


class AsyncRobotsClient(_CachingClient):
    """The `RobotsClient` for asyncio. Tasks and event loops may share one."""

    async def allowed(self, url: str) -> bool:
        """Whether the crawler may fetch the URL."""
        return self._allowed(await self._cached(url), url)

    async def crawl_delay(self, url: str) -> float | None:
        """The Crawl-delay, in seconds, that the URL's origin asks of the crawler."""
        return self._crawl_delay(await self._cached(url))

    async def explain(self, url: str) -> Decision:
        """The verdict on the URL, with its evidence."""
        return self._explain(await self._cached(url), url)

    async def _cached(self, url: str) -> CachedRobots:
        found = self._look_up(url)
        return found if isinstance(found, CachedRobots) else await asyncio.wrap_future(found)
