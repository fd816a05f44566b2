"""A web archive to collect from, and the span that is wanted of it."""

import datetime as dt
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from msgspec import Struct

from botstance.errors import InputError
from botstance.net.origin import has_scheme, split_url

WAYBACK = "https://web.archive.org"
# Requests a minute. The Wayback Machine's search allows 24. Arquivo.pt bans for good at 250.
WAYBACK_LOOKUPS = 24
USUAL_RATE = 60


class Archive(Struct, frozen=True):
    """A web archive, from which each host gets its last capture of every week or month.

    `url` is "wayback", or that of a pywb collection. `rate` is the most requests a minute: by
    default 60, and no limit for an archive on this machine.
    """

    url: str
    since: dt.date
    until: dt.date
    every: Literal["week", "month"] = "month"
    rate: float | None = None

    def __post_init__(self) -> None:
        if not self._is_wayback and not has_scheme(self.url):
            raise InputError("the archive is 'wayback', or the URL of a pywb collection")
        if not self._is_wayback and ("?" in split_url(self.url)[1] or "@" in self.url):
            raise InputError("give the archive's URL without a query, user or password")
        if self.since > self.until:
            raise InputError(f"the first date, {self.since}, is after the second, {self.until}")
        if self.every not in ("week", "month"):
            raise InputError(f"captures go by 'week' or 'month', not {self.every!r}")
        if self.rate is not None and not self.rate > 0:
            raise InputError(f"the rate must be a positive number, not {self.rate}")

    @property
    def name(self) -> str:
        """Its host."""
        return split_url(self.replays)[0].authority

    @property
    def replays(self) -> str:
        """The URL before a replay's time."""
        return f"{WAYBACK}/web" if self._is_wayback else self.url.rstrip("/").removesuffix("/cdx")

    @property
    def index(self) -> str:
        """The URL of its CDX server."""
        return f"{WAYBACK}/cdx/search/cdx" if self._is_wayback else f"{self.replays}/cdx"

    @property
    def rates(self) -> tuple[float, float]:
        """The most lookups, and the most replays, a minute."""
        rate = self.rate or usual_rate(self.replays)
        return min(rate, WAYBACK_LOOKUPS) if self._is_wayback else rate, rate

    def period_of(self, day: dt.date) -> int:
        """The number of a day's month, or of its week from Monday to Sunday."""
        return (day.toordinal() - 1) // 7 if self.every == "week" else 12 * day.year + day.month

    @property
    def periods(self) -> int:
        """How many weeks or months the span touches."""
        return self.period_of(self.until) - self.period_of(self.since) + 1

    @property
    def _is_wayback(self) -> bool:
        host = self.url.lower().partition("://")[2].partition("/")[0]
        return self.url.lower() == "wayback" or host in ("web.archive.org", "archive.org")


@dataclass(slots=True)
class Gaps:
    """What an archive did not show."""

    hosts: dict[str, int] = field(default_factory=dict)
    """The hosts that got no capture, by the reason."""
    periods: int = 0
    """The weeks or months in which one of the other hosts that this run asked about has none."""
    twin_periods: int = 0
    """Those of them in which it has the same host with or without `www`."""
    replays: int = 0
    """The captures that it lists but did not give. They are stored as unreachable."""
    twins: int = 0
    """The hosts that it has only with, or only without, `www`. They are stored under that name."""
    stopped: str = ""
    """Why it was asked no more."""

    def add_host(self, reason: str) -> None:
        """Count a host that got no capture."""
        self.hosts[reason] = self.hosts.get(reason, 0) + 1


def usual_rate(url: str) -> float:
    origin = split_url(url)[0]
    is_loopback = origin.is_address and (origin.host == "::1" or origin.host.startswith("127."))
    return inf if is_loopback or f".{origin.host}".endswith(".localhost") else USUAL_RATE
