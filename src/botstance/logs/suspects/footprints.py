"""The little that is kept of each request that names no crawler, to tell scrapers from readers."""

import marshal
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from socket import AF_INET, AF_INET6, inet_ntop
from typing import Any, Final
from zlib import crc32

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.hit import is_asset, served_target
from botstance.logs.robots_txt.history import History
from botstance.logs.robots_txt.window import DISALLOWED, Window, Windows
from botstance.robots.paths import path_of
from botstance.robots.readings import STANDARD
from botstance.verification.ranges import packed

# The kinds of request.
OTHER: Final = 0
PAGE: Final = 1
BLOCKED_PAGE: Final = 2
# Anything that shows a page at work in a browser, or an app on someone's device.
ASSET: Final = 3
POST: Final = 4
TRAP: Final = 5
# For a trap that robots.txt did not block then.
OPEN_TRAP: Final = 6
# Chrome fetches search results for people through Google's proxy, which asks for this file.
PREFETCHER: Final = 7

# A text is known by one of so many bits, so the bits that are set say "at least so many texts".
BITS: Final = 61
# A page's own bit is one of more, to tell whether pages come again. Modulo `BITS`, it is as above.
PAGE_BITS: Final = 8 * BITS
NO_REFERER: Final = -1

# The address, time, size and kind; the bits of the page, the User-Agent and the Referer; and the
# path of a POST.
Footprint = tuple[str, int, int, int, int, int, int, str]
_FIELDS: Final = 8

_NO_PAGE: Final = regex(r"\.(?:ico|txt|xml|rss|atom)$|/(?:feed|rss)/?$|^/apple-touch-icon")
# What a page that polls adds, to make each request a new one.
_POLLING: Final = regex(r"[?&](?:_|since|after|cursor|ts|timestamp|nonce|rand)=|[0-9]{10}")
_BY_A_SCRIPT: Final = ("/api/", "/graphql", "/ajax", "/wp-json/", "/wp-admin/")
_LONGEST_PATH: Final = 300


class Footprints:
    """A worker's notes on requests that name no bot. `traps` start paths that no one is shown."""

    def __init__(self, history: History | None, traps: Sequence[str]) -> None:
        self._windows = Windows(partial(_wildcard_window, history)) if history else None
        self._traps = [path_of(each, STANDARD) for each in traps]
        self._taken: list[object] = []

    def add(
        self,
        browser: str,
        agent_hash: int,
        address: str,
        time: i64,
        host: str,
        method: str,
        target: str,
        size: i64,
        referer: str | None,
    ) -> None:
        """`browser` is a person's User-Agent, or empty. `referer` is None if it is not logged."""
        query: i64 = target.find("?")
        path = target if query < 0 else target[:query]
        referring_bit = (
            _hash(_linking_page(referer, target)) % BITS
            if referer and len(referer) > 1
            else NO_REFERER
        )
        may_be_referred = referer is None or referring_bit != NO_REFERER
        kind: i64
        if self._is_trap(target):
            kind = TRAP if self._windows is None or self._blocks(host, time, target) else OPEN_TRAP
        elif path == "/.well-known/traffic-advice":
            kind = PREFETCHER
        elif not browser:
            return
        elif not browser.startswith("Moz") and not browser.startswith("Opera"):
            kind = ASSET
        elif method == "POST":
            kind = POST
        elif not path or method not in ("GET", "") or _is_no_page(path):
            kind = OTHER
        elif is_asset(path):
            kind = ASSET
        elif may_be_referred and _is_by_a_script(target):
            kind = OTHER if referer is None else ASSET
        else:
            kind = BLOCKED_PAGE if self._blocks(host, time, target) else PAGE
        footprint: Iterable[object] = (
            _client_at(address),
            int(time),
            int(size),
            int(kind),
            _hash(path if query >= 0 and _POLLING.search(target, query) else target) % PAGE_BITS,
            agent_hash % BITS,
            referring_bit,
            "/" + path.lstrip("/")[:_LONGEST_PATH] if kind == POST else "",
        )
        self._taken.extend(footprint)

    def take(self) -> bytes:
        """Those since the last call, as `footprints_in` reads them."""
        taken, self._taken = self._taken, []
        return marshal.dumps(taken, 2)

    def _is_trap(self, target: str) -> bool:
        if self._traps and target:
            path = path_of(served_target(target), STANDARD)
            for trap in self._traps:
                if _is_under(path, trap):
                    return True
        return False

    def _blocks(self, host: str, time: i64, target: str) -> bool:
        """Whether robots.txt, and any older copy, told a crawler with no name to stay away."""
        windows = self._windows
        if windows is None:
            return False
        return windows.at(host, time).judge(served_target(target), "*") == DISALLOWED


def _wildcard_window(history: History, host: str, time: int) -> Window:
    history.load([host])
    window = history.window(host, None, time)
    window.needs_naming = False
    return window


def footprints_in(data: bytes) -> Iterator[Footprint]:
    """They travel as one flat list, since so many tuples would keep the garbage collector busy."""
    values = iter(marshal.loads(data))
    footprints: Iterator[Any] = zip(*[values] * _FIELDS, strict=True)
    return footprints


def _is_under(path: str, trap: str) -> bool:
    """`/trap` is not the start of `/trapeze`."""
    if not path.startswith(trap):
        return False
    return trap.endswith("/") or path[len(trap) : len(trap) + 1] in ("", "/", "?", "&")


def _is_no_page(path: str) -> bool:
    may_be = path.find(".") >= 0 or path.find("feed") >= 0 or path.find("rss") >= 0
    return may_be and _NO_PAGE.search(path) is not None


def _is_by_a_script(target: str) -> bool:
    for start in _BY_A_SCRIPT:
        if target.startswith(start):
            return True
    return target.find("?") >= 0 and "_rsc=" in target


def _linking_page(referer: str, target: str) -> str:
    """The page in a Referer, or `/` for a bare host, a search or the requested page itself."""
    start: i64 = referer.find("/", 8)
    page = referer[start:] if start >= 0 else target
    return "/" if page == target or page.startswith("/search?") else page


def _hash(text: str) -> int:
    """Python's own hash differs from process to process."""
    return crc32(text.encode())


def _client_at(address: str) -> str:
    """One IPv6 subscriber has a whole /64, and a device changes its address within it."""
    if address.find(":") < 0:
        return address[:15]
    number = packed(address)
    if len(number) == 16:
        return inet_ntop(AF_INET6, number[:8] + bytes(8))
    return inet_ntop(AF_INET, number) if number else ""
