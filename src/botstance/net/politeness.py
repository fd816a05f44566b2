"""Limits on the requests in flight to one host and one address, and when to try again."""

import asyncio
import socket
from collections import Counter
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from datetime import UTC, datetime

from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.helpers import is_ip_address

from botstance._util.dates import http_time
from botstance.net.failures import FetchError
from botstance.net.origin import Origin
from botstance.net.settings import FetchSettings
from botstance.stance.capture import Capture, Failure

_PASSING_STATUSES = frozenset({429, 502, 503, 504})
_PASSING_FAILURES = frozenset({Failure.CONNECTION, Failure.INCOMPLETE_BODY})
_USUAL_WAIT = 1.0
# Once a retry has helped, this server's faults are known to pass.
_FLAKY_RETRIES = 4
# Seconds added between requests each time that a rate limit is met.
SLOWER_BY = 0.05

_looked_up: ContextVar[tuple[str, list[ResolveResult]]] = ContextVar("looked_up", default=("", []))

# What is limited, such as ("host", "example.com").
Key = tuple[str, str]


class HostLimits(AbstractResolver):
    """Caps requests to a host and an address. It also resolves, so those counted are dialled."""

    def __init__(self, settings: FetchSettings, resolver: AbstractResolver) -> None:
        self._settings = settings
        self._resolver = resolver
        self._gates: dict[Key, asyncio.Semaphore] = {}
        self._users: Counter[Key] = Counter()

    async def take(self, at: Origin, held: list[Key], clock: asyncio.Timeout, direct: bool) -> None:
        """Wait for the host and then each of its addresses. The caller must `give_back(held)`."""
        host = at.host
        if self._settings.per_server is not None:
            await self._enter(("server", at.authority), self._settings.per_server, held, clock)
        if self._settings.per_host is not None:
            await self._enter(("host", host), self._settings.per_host, held, clock)
        if direct and self._settings.per_address is not None:
            # One order for all, so that two hosts cannot wait for each other.
            for address in await self._addresses(host):
                await self._enter(("address", address), self._settings.per_address, held, clock)

    def give_back(self, held: list[Key]) -> None:
        for key in held:
            self._gates[key].release()
            self._leave(key)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        name, answers = _looked_up.get()
        if name != host:
            return await self._resolver.resolve(host, port, family)
        return [answer | {"port": port} for answer in answers]

    async def close(self) -> None:
        await self._resolver.close()

    async def _addresses(self, host: str) -> list[str]:
        if is_ip_address(host):
            return [host]
        try:
            answers = await self._resolver.resolve(host, family=socket.AF_UNSPEC)
        except OSError as error:
            raise FetchError(Failure.DNS, f"{host} ({error.strerror})") from None
        _looked_up.set((host, answers))
        return sorted({answer["host"] for answer in answers})

    async def _enter(self, key: Key, limit: int, held: list[Key], clock: asyncio.Timeout) -> None:
        if (gate := self._gates.get(key)) is None:
            gate = self._gates[key] = asyncio.Semaphore(limit)
        self._users[key] += 1
        try:
            if gate.locked():
                await _off_the_clock(gate, clock)
            else:
                await gate.acquire()
        except BaseException:
            self._leave(key)
            raise
        held.append(key)

    def _leave(self, key: Key) -> None:
        self._users[key] -= 1
        if not self._users[key]:
            del self._users[key], self._gates[key]


async def _off_the_clock(gate: asyncio.Semaphore, clock: asyncio.Timeout) -> None:
    """Wait with the deadline paused, since our own queue is no fault of the site's."""
    now = asyncio.get_running_loop().time
    left = (clock.when() or 0) - now()
    clock.reschedule(None)
    await gate.acquire()
    clock.reschedule(now() + left)


class StoppedError(Exception):
    """The reason why a request was not sent."""


class Pace:
    """The one retry of a passing fault. Requests that share a pace wait out its pauses together.

    An eager pace waits only when asked to, and takes HTTP 500 for a passing fault too.
    """

    def __init__(self, longest_wait: float | None, *, eager: bool = False) -> None:
        self._longest_wait = longest_wait
        self._eager = eager
        self._pause = asyncio.Lock()
        self._spacing = 0.0
        self._is_flaky = False
        # Once given a reason, the pace sends nothing more and raises StoppedError.
        self.stopped = ""
        # The requests that servers got, with retries and redirects.
        self.sent = 0

    async def send(self, request: Callable[[], Awaitable[Capture]]) -> Capture:
        async def attempt() -> Capture:
            capture = await request()
            self.sent += 1 + len(capture.redirects)
            return capture

        async with self._pause:
            if self._spacing:
                await asyncio.sleep(self._spacing)
        if self.stopped:
            raise StoppedError(self.stopped)
        capture = await attempt()
        wait = retry_wait(capture)
        if self._eager and not asks_for_pause(capture):
            for _ in range(_FLAKY_RETRIES if self._is_flaky else 1):
                is_passing = retry_wait(capture) is not None or capture.status == 500
                if is_passing and not asks_for_pause(capture):
                    capture = await attempt()
                    self._is_flaky |= capture.status == 200
            return capture
        if wait is None or self._longest_wait is None or wait > self._longest_wait:
            return capture
        async with self._pause:
            if not self.stopped:
                await asyncio.sleep(wait)
            if self.stopped:
                return capture
            capture = await attempt()
            if not asks_for_pause(capture):
                # Waiting helped, so this is a rate limit. Each time, keep further under it.
                self._spacing += SLOWER_BY
            return capture


def asks_for_pause(capture: Capture) -> bool:
    names = (name.lower() for name, _ in capture.headers)
    return capture.status == 429 or (capture.status == 503 and "retry-after" in names)


def retry_wait(capture: Capture) -> float | None:
    """Seconds after which a second try may go better, or None if it would not."""
    if capture.status not in _PASSING_STATUSES and capture.failure not in _PASSING_FAILURES:
        return None
    asked = next((text for name, text in capture.headers if name.lower() == "retry-after"), "")
    if asked.strip().replace(".", "", 1).isdecimal():
        return float(asked)
    when = http_time(asked)
    return max(0.0, (when - datetime.now(UTC)).total_seconds()) if when else _USUAL_WAIT
