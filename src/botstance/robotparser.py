"""The interface of `urllib.robotparser`, with the answers of RFC 9309.

Unlike the standard library, before or after its rewrite in Python 3.13.14 and 3.14.5:

- A group binds whole tokens and vendors' fallbacks, not substrings. Groups for one token merge.
- The longest pattern wins, as at Google: `Allow: /docs/` beats `Disallow: *.gz`.
- A reserved character differs from its escape, but for `*` and `$`. A stray `%` and an inner `$`
  are literal, and a URL's fragment is dropped.
- A byte order mark, `Disalow`, a missing colon, `Crawl-delay: 0.5` and `Request-rate: 1/2m` are
  read. `Crawl-delay` between User-agent lines ends no group.
- Reading again replaces the rules. A bot challenge or a 202 counts as nothing read.
- It reads 500 KiB of rules, and waits 15 seconds or the socket's default.
- `str()` gives the records in order, as written. The undocumented `entries`, `default_entry`,
  `groups`, `Entry` and `RuleLine` are absent.
"""

import re
import socket
import time
import urllib.request
from collections.abc import Iterable
from http.client import IncompleteRead
from itertools import groupby
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.robotparser import RequestRate

from botstance.net.settings import FetchSettings
from botstance.robots.octets import to_octets
from botstance.robots.records import records_after
from botstance.stance.binding import file_of, parse
from botstance.stance.capture import Capture
from botstance.stance.outcome import read_capture

__all__ = ["RequestRate", "RobotFileParser"]

_RATE = re.compile(r"([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*([smhd]?)", re.IGNORECASE | re.ASCII)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_KEYS_SHOWN = ("user-agent", "crawl-delay", "request-rate", "allow", "disallow")


class RobotFileParser:
    """A reader of one robots.txt file. `robots` is its `Robots`, which can also `explain`."""

    def __init__(self, url: str = "") -> None:
        self.robots = parse(b"")
        self.allow_all = False
        self.disallow_all = False
        self.last_checked: float = 0
        self._flagged_by_status = False
        self.set_url(url)

    def set_url(self, url: str) -> None:
        self.url = url
        self.host, self.path = urlsplit(url)[1:3]

    def mtime(self) -> float:
        """When the file was last read, or 0."""
        return self.last_checked

    def modified(self) -> None:
        self.last_checked = time.time()

    def read(self) -> None:
        """Fetch and parse.

        As in the standard library, 401 and 403 disallow all, other 4xx allow all, and 5xx changes
        nothing. Nor does a bot challenge that is served in the file's place.
        """
        try:
            capture = _download(self.url)
        except HTTPError as error:
            error.close()
            if 400 <= error.code < 500:
                self.disallow_all = error.code in (401, 403)
                self.allow_all = not self.disallow_all
                self._flagged_by_status = True
            return
        if read_capture(capture).is_known:
            # Through `parse`, as text, for subclasses that override it.
            lines = capture.body.splitlines()
            self.parse([line.decode("utf-8", "surrogateescape") for line in lines])

    def parse(self, lines: Iterable[str] | Iterable[bytes] | bytes) -> None:
        """Take these lines, with or without their ends, in place of any earlier ones."""
        octets = (
            to_octets(line) if isinstance(line, str) else line
            for line in ([lines] if isinstance(lines, str | bytes) else lines)
        )
        self.robots = parse(b"\n".join(line.rstrip(b"\r\n") for line in octets))
        if self._flagged_by_status:
            self.allow_all = self.disallow_all = self._flagged_by_status = False
        self.modified()

    def can_fetch(self, useragent: str, url: str) -> bool:
        """Whether a token or a whole header may fetch the URL. False until a file is read."""
        if self.disallow_all:
            return False
        if self.allow_all:
            return True
        if url.startswith("//"):
            url = f"http:{url}"
        return bool(self.last_checked) and self.robots.allowed(url, useragent)

    def crawl_delay(self, useragent: str) -> int | float | None:
        delay = self.robots.crawl_delay(useragent)
        return int(delay) if delay is not None and delay.is_integer() else delay

    def request_rate(self, useragent: str) -> RequestRate | None:
        file = file_of(self.robots)
        for line in records_after("request-rate", file.binding(useragent).lines, file.lines()):
            if rate := _RATE.fullmatch(line.value()):
                return RequestRate(int(rate[1]), int(rate[2]) * _SECONDS[rate[3].lower()])
        return None

    @property
    def sitemaps(self) -> list[str]:
        return self.robots.sitemaps

    def site_maps(self) -> list[str] | None:
        return self.sitemaps or None

    def __str__(self) -> str:
        written = file_of(self.robots).lines()
        records = (line for line in written if line.group and line.key in _KEYS_SHOWN)
        return "\n\n".join(
            "\n".join(f"{line.key.capitalize()}: {line.value()}".rstrip() for line in lines)
            for _, lines in groupby(records, lambda line: line.group)
        )


def _download(url: str) -> Capture:
    """The capture, by urllib: callers rely on its installed opener, `file:` URLs and errors."""
    limits = FetchSettings()
    timeout = socket.getdefaulttimeout() or limits.timeout
    with urllib.request.urlopen(url, timeout=timeout) as response:
        body: bytes = response.read(limits.max_bytes)
        # A read with a limit does not report a body that ends early.
        if len(body) < limits.max_bytes and (missing := getattr(response, "length", None)):
            raise IncompleteRead(body, missing)
        # An installed opener may answer with any file object.
        headers = tuple(getattr(response, "headers", {}).items())
        return Capture(body, status=getattr(response, "status", None), headers=headers)
