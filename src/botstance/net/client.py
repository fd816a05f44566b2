"""The HTTP client. A network fault is never raised: it comes back as a capture."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self, TypeVar, cast

import aiohttp
from msgspec.structs import replace
from yarl import URL

from botstance.errors import InputError
from botstance.net import addresses
from botstance.net.addresses import PublicAddresses
from botstance.net.decoding import ACCEPT_ENCODING, Response, whole_lines
from botstance.net.failures import FETCH_ERRORS, FetchError, explain, next_hop
from botstance.net.machine import Proxies, Resolver, most_fetches, tls_context
from botstance.net.origin import Origin, split_url
from botstance.net.politeness import HostLimits, Key, Pace
from botstance.net.settings import FetchSettings, default_user_agent
from botstance.stance.capture import REDIRECT_STATUSES, Capture, Failure, Headers, Redirect

Result = TypeVar("Result")

# A bad certificate is not among these: it is no reason to accept an unprotected answer.
_TRY_HTTP_AFTER = frozenset({Failure.CONNECTION_REFUSED, Failure.NO_TLS})
# Real Content-Security-Policy and Link headers pass aiohttp's default of 8 KB.
_MAX_HEADER_BYTES = 128 * 1024
_MAX_HEADERS = 256
_MAX_REPLY_BYTES = 4096
_SHORTAGE_WAIT = 0.1


@dataclass(slots=True)
class _Request:
    """What holds for every hop of one fetch."""

    headers: dict[str, str] | None
    max_bytes: int
    public_only: bool
    deadline: float = 0
    on_public: Callable[[str], None] | None = None
    body: bytes | None = None
    """With a body it is a POST."""
    follow: bool = True


@dataclass(slots=True)
class _Trail:
    """How far a fetch has come, so that a failure at any point can be recorded."""

    url: str
    redirects: list[Redirect] = field(default_factory=list)
    status: int | None = None
    headers: Headers = ()
    proxy: bool = False
    dialled: str = ""
    """The host of the last hop, or its proxy."""


class Client:
    """Use as `async with Client(settings) as client`, from any number of tasks.

    An origin that `is_anothers` is only ever asked under our own name, even through a redirect.
    """

    def __init__(
        self,
        settings: FetchSettings | None = None,
        *,
        is_public: Callable[[str], bool] = addresses.is_public,
        is_anothers: Callable[[Origin], bool] = lambda _: False,
    ) -> None:
        self.settings = settings or FetchSettings()
        self._is_public = is_public
        self._is_anothers = is_anothers
        self._proxies = Proxies()
        self._slots = asyncio.Semaphore(most_fetches(self.settings.concurrency))
        self._in_flight = 0

    async def __aenter__(self) -> Self:
        self._tls = tls_context(self.settings.ca_file)
        self._resolver = Resolver(self.settings.nameservers)
        self._addresses = PublicAddresses(self._is_public, self._resolver)
        self._limits = HostLimits(self.settings, self._resolver)
        # Two pools, so that a guarded request never reuses a connection to a private address.
        self._any_address = self._open_session(None)
        self._public_only = self._open_session(self._addresses.open_public_socket)
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._any_address.close()
        await self._public_only.close()
        await self._resolver.close()

    async def robots(self, origin: Origin, *, user_agent: str | None = None) -> Capture:
        """Fetch the origin's /robots.txt."""
        return await self._fetch(origin, "/robots.txt", self._request(user_agent))

    async def get(
        self,
        url: str,
        *,
        user_agent: str | None = None,
        max_bytes: int | None = None,
        public_only: bool = False,
        pace: Pace | None = None,
        on_public: Callable[[str], None] | None = None,
        follow: bool = True,
    ) -> Capture:
        """Fetch any URL. Pass `public_only` for one that a public site supplied.

        `on_public` is told of each host that answers from a public address. Without `follow`, a
        redirect is the answer.
        """
        try:
            origin, path = split_url(url)
        except InputError as error:
            return Capture(failure=Failure.BAD_URL, detail=str(error), fetched_at=datetime.now(UTC))
        request = self._request(user_agent, max_bytes)
        request.public_only |= public_only
        request.on_public, request.follow = on_public, follow
        return await self._fetch(origin, path, request, pace)

    async def post_json(self, origin: Origin, path: str, body: bytes) -> Capture:
        """Post JSON, once and following no redirect, and return the reply."""
        headers = {"Content-Type": "application/json"}
        request = _Request(headers, _MAX_REPLY_BYTES, not self.settings.allow_private, body=body)
        request.follow = False
        return await self._attempt(origin, path, request)

    def _request(self, user_agent: str | None, max_bytes: int | None = None) -> _Request:
        headers = None if user_agent is None else {"User-Agent": user_agent}
        most = max_bytes or self.settings.max_bytes
        return _Request(headers, most, not self.settings.allow_private)

    def _open_session(
        self, socket_factory: aiohttp.SocketFactoryType | None
    ) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                force_close=not self.settings.keep_alive,
                resolver=self._limits,
                use_dns_cache=self.settings.per_address is None,
                socket_factory=socket_factory,
                ssl=self._tls,
            ),
            headers={"User-Agent": self.settings.user_agent, "Accept-Encoding": ACCEPT_ENCODING},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            response_class=Response,
            auto_decompress=False,
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            max_headers=_MAX_HEADERS,
        )

    async def _fetch(
        self, origin: Origin, path: str, request: _Request, pace: Pace | None = None
    ) -> Capture:
        pace = pace or Pace(self.settings.max_retry_wait)
        capture = await pace.send(lambda: self._attempt(origin, path, request))
        if capture.truncated and path == "/robots.txt":
            return replace(capture, body=whole_lines(capture.body))
        return capture

    async def _attempt(self, origin: Origin, path: str, request: _Request) -> Capture:
        async with self._slots:
            capture = await self._try(origin, path, request)
            # The other fetches give back their sockets as they end.
            for _ in range(int(self.settings.timeout / _SHORTAGE_WAIT)):
                if capture.failure is not Failure.NO_RESOURCES or not self._in_flight:
                    break
                await asyncio.sleep(_SHORTAGE_WAIT)
                capture = await self._try(origin, path, request)
            return capture

    async def _try(self, origin: Origin, path: str, request: _Request) -> Capture:
        self._in_flight += 1
        try:
            request.deadline = asyncio.get_running_loop().time() + self.settings.timeout
            capture = await self._capture(origin, path, request)
            if origin.scheme or capture.redirects or capture.failure not in _TRY_HTTP_AFTER:
                return capture
            return await self._capture(replace(origin, scheme="http"), path, request)
        finally:
            self._in_flight -= 1

    async def _capture(self, origin: Origin, path: str, request: _Request) -> Capture:
        url = origin.url(path)
        trail = _Trail(url)
        fetched_at = datetime.now(UTC)
        body, truncated, failure, detail = b"", False, None, ""
        clock = asyncio.timeout_at(request.deadline)
        try:
            async with clock:
                body, truncated = await self._follow(origin, request, trail, clock)
        except TimeoutError:
            failure, detail = Failure.TIMEOUT, f"no full answer in {self.settings.timeout:g} s"
        except FETCH_ERRORS as error:
            failure, detail = explain(error)
        request.deadline = clock.when() or request.deadline
        if failure in (Failure.DNS, Failure.TIMEOUT):
            if trail.proxy and failure is Failure.DNS:
                failure, detail = Failure.PROXY, f"cannot look up {detail}"
            elif await self._resolver.failed_us(trail.dialled):
                failure, detail = Failure.NO_NETWORK, "its DNS resolver does not answer"
        if trail.status is not None and trail.status >= 400:
            # An error status is the whole answer, even if its page could not be read.
            failure, detail = None, ""
        return Capture(
            body=body,
            url=url,
            final_url=trail.url,
            status=trail.status if failure is None else None,
            headers=trail.headers,
            redirects=tuple(trail.redirects),
            truncated=truncated,
            failure=failure,
            detail=detail,
            fetched_at=fetched_at,
        )

    async def _follow(
        self, origin: Origin, request: _Request, trail: _Trail, clock: asyncio.Timeout
    ) -> tuple[bytes, bool]:
        public_only = request.public_only
        while True:
            proxy = self._proxies.choose(origin)
            trail.proxy, trail.dialled = bool(proxy), (proxy and proxy.raw_host) or origin.host
            # The proxy is the user's own and may be private; the host behind it is what counts.
            if proxy and public_only and not all(await self._addresses.publicness(origin.host)):
                raise FetchError(Failure.PRIVATE_ADDRESS, origin.host)
            session = self._public_only if public_only and not proxy else self._any_address
            headers = request.headers
            if self._is_anothers(origin):
                headers = (headers or {}) | {"User-Agent": default_user_agent()}
            held: list[Key] = []
            try:
                await self._limits.take(origin, held, clock, direct=not proxy)
                async with session.request(
                    "GET" if request.body is None else "POST",
                    URL(trail.url, encoded=True),
                    data=request.body,
                    headers=headers,
                    proxy=proxy,
                    allow_redirects=False,
                ) as answer:
                    response = cast(Response, answer)
                    if proxy and response.status == 407:
                        raise FetchError(Failure.PROXY, "it answered HTTP 407")
                    if request.on_public and await self._came_from_public(response, origin, proxy):
                        request.on_public(origin.host)
                    if response.status not in REDIRECT_STATUSES or not request.follow:
                        trail.status, trail.headers = response.status, response.header_pairs()
                        return await response.read_capped(request.max_bytes)
            finally:
                self._limits.give_back(held)

            # Once a public host has had a say, every later hop must be public.
            public_only = public_only or await self._came_from_public(response, origin, proxy)
            trail.redirects.append(Redirect(trail.url, response.status))
            location = response.headers.get("Location")
            origin, trail.url = next_hop(trail.redirects, location, self.settings.max_redirects)

    async def _came_from_public(
        self, response: Response, origin: Origin, proxy: URL | None
    ) -> bool:
        if proxy:
            return any(await self._addresses.publicness(origin.host))
        return not response.peer or self._is_public(response.peer)


def fetch_robots(
    origins: Iterable[Origin], settings: FetchSettings | None = None
) -> dict[Origin, Capture]:
    """Fetch each distinct origin's robots.txt concurrently, from synchronous code."""
    distinct = list(dict.fromkeys(origins))

    async def fetch_all() -> list[Capture]:
        async with Client(settings) as client:
            return await asyncio.gather(*map(client.robots, distinct))

    return dict(zip(distinct, run_blocking(fetch_all()), strict=True))


def run_blocking(job: Coroutine[Any, Any, Result]) -> Result:
    if not _loop_is_running():
        return asyncio.run(job)
    # As in a notebook. A thread can run only one loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, job).result()


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
