"""Parse HAProxy's HTTP log, whose captured headers stand unnamed between braces."""

import re
from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.counts.referrers import is_tagged
from botstance.logs.counts.requests import RequestCounter
from botstance.logs.formats.field_values import Clock, request_in, unescaped
from botstance.logs.formats.parser import (
    AGENT_ABSENT,
    AGENT_NOT_LOGGED,
    PARSED,
    UNPARSED,
    LineParser,
)
from botstance.logs.hit import is_address, plain_address

# The response's headers may follow the request's. A line past syslog's limit has no last quote.
_LINE: Final = regex(
    r"(\S+):\d+ \[(\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d)[.\d]*+( [+-]\d{4})?\] \S++ \S++ [-+\d/]++"
    r" (-1|\d{1,3}) \+?(\d{1,18}) \S++ \S++ \S{4} [+\d/]++ [\d/]++"
    r' (?:\{([^}]*+)\} )?(?:\{[^}]*+\} )?"([^"]*+)'
)
_ESCAPES: Final = regex(r"(?:#[0-9A-F]{2})+")
_URL: Final = regex(r"[a-z][a-z-]*+://")
_HOST: Final = regex(r"(?i)(?:(?:[\w-]++\.)++[a-z][\w-]*+\.?|localhost)(?::\d+)?")
# A name and a version, which a media type is not.
_PRODUCT: Final = regex(r"(?!(?:video|audio|HTTP)/)[A-Za-z][\w .!-]*+(?:/v?\d|\()")


class HaproxyParser(LineParser):
    """Which header a capture is depends on the configuration, so each is known by its shape."""

    def __init__(self, counter: RequestCounter) -> None:
        super().__init__("haproxy", counter)
        self._clock = Clock()

    def parse(self, line: str) -> i64:
        match = _LINE.match(line)
        if match is None:
            return UNPARSED
        if match[6] is None:
            return AGENT_NOT_LOGGED
        captures: list[str] = [_unescaped(each) for each in match[6].split("|")]
        agent = self._agent_among(captures)
        others = [each for each in captures if each != agent]
        host = _first(_HOST.fullmatch, others)
        size: i64 = int(match[5])
        if not agent:
            self.counter.add_anonymous(host, size)
            return AGENT_ABSENT
        # An empty capture may be of any header, so only a URL shows that the Referer is logged.
        referer = _first(_URL.match, others) or None
        request: str = _unescaped(match[7])
        sender = self.counter.senders.of(agent)
        if not self.counter.wants(sender, size, referer, is_tagged(request, 0, len(request))):
            return PARSED
        # Of two lists of addresses, either may be one that the client wrote.
        hops = [each for each in others if _ends_in_address(each)]
        forwarded = hops[0] if len(hops) == 1 else ""
        client = self.counter.client(match[1], forwarded, " ".join(hops))
        when: str = match[2] + (match[3] or " +0000")
        time = self._clock.seconds_in(when, 0, len(when))
        method, target = request_in(request, 0, len(request))
        status: i64 = max(0, int(match[4]))
        self.counter.add(sender, client, time, host, method, target, status, size, referer)
        return PARSED

    def _agent_among(self, captures: list[str]) -> str:
        if agent := _first(_PRODUCT.match, captures):
            return agent
        for each in captures:
            if not (_URL.match(each) or _HOST.fullmatch(each)):
                sender = self.counter.senders.of(each)
                if sender.token or sender.name:
                    return each
        return ""


def _first(test: Callable[[str], object], captures: list[str]) -> str:
    for each in captures:
        if test(each):
            return each
    return ""


def _ends_in_address(capture: str) -> bool:
    return is_address(plain_address(capture.rpartition(",")[2].strip()))


def _unescaped(text: str) -> str:
    """Undoes HAProxy's #HH, which stands for a quote, a brace, a bar or a byte past ASCII."""
    return _ESCAPES.sub(_unescape, text) if text.find("#") >= 0 else text


def _unescape(match: re.Match[str]) -> str:
    return unescaped(match[0].replace("#", "\\x"))
