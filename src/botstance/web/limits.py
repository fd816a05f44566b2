"""The server's options and limits, and the error with which it refuses a request."""

from math import ceil
from time import monotonic

from msgspec import Struct
from starlette.types import Scope

from botstance.net.settings import FetchSettings
from botstance.site.capture import USUAL_PAGES

# JSON may spend six bytes on each of a file's 500 KiB.
BODY_BYTES = 4 * 1024 * 1024
BODY_SECONDS = 10.0
REQUESTS_AT_ONCE = 256
# A file past this size may take long, so it never gets the workers that are kept for small ones.
LARGE_BYTES = 32 * 1024
LARGE_AT_ONCE = 2
AUDITS_AT_ONCE = 2
AUDIT_PAGES = USUAL_PAGES
MOST_AUDIT_PAGES = 100
AUDITS_KEPT = 20
AUDIT_KEPT_SECONDS = 15 * 60
_MOST_CLIENTS = 10_000
OUR_FAULT = "botstance failed on this request; the server's output says why"


class ServerSettings(Struct, frozen=True, kw_only=True):
    """The options of `serve`."""

    fetch: FetchSettings
    host: str
    other_hosts: tuple[str, ...]
    """Further names by which clients may reach the server."""
    rate: int
    """Requests a second from one address."""
    fetch_rate: int
    """Fetches and audits a minute from one address."""
    work_seconds: float


class RefusalError(Exception):
    """A request that gets no answer: its status, a line on why, and the seconds to wait."""

    def __init__(self, status: int, reason: str, wait: int | None = None) -> None:
        super().__init__(status, reason, wait)
        self.status = status
        self.reason = reason
        self.wait = wait


class RateLimit:
    """A token bucket for each address: `count` at once, and as many again in every `seconds`."""

    def __init__(self, count: int, seconds: float, name: str) -> None:
        self._count = count
        self._per_second = count / seconds
        self._name = name
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, scope: Scope) -> None:
        client, now = scope["client"][0], monotonic()
        left, since = self._buckets.pop(client, (self._count, now))
        left = min(self._count, left + (now - since) * self._per_second)
        if len(self._buckets) >= _MOST_CLIENTS:
            del self._buckets[next(iter(self._buckets))]
        self._buckets[client] = (left - 1 if left >= 1 else left, now)
        if left < 1:
            wait = ceil((1 - left) / self._per_second)
            reason = f"over the limit of {self._count:,} {self._name}; try again in {wait} s"
            raise RefusalError(429, reason, wait)
