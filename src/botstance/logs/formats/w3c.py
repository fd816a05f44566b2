"""Parse logs whose `#Fields` line names the columns: IIS, CloudFront and other W3C logs."""

from functools import lru_cache
from typing import Final
from urllib.parse import unquote

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.counts.referrers import is_tagged
from botstance.logs.counts.requests import RequestCounter
from botstance.logs.counts.user_agents import Sender
from botstance.logs.formats import field_names
from botstance.logs.formats.field_values import (
    NOT_A_NUMBER,
    Clock,
    number_in,
    unescaped,
    with_query,
)
from botstance.logs.formats.parser import AGENT_NOT_LOGGED, PARSED, UNPARSED, LineParser
from botstance.registry.user_agents import with_spaces

# For lines that were parted from their header, as by grep or tail.
IIS_FIELDS: Final = (
    "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent)"
    " cs(Referer) sc-status sc-substatus sc-win32-status time-taken"
)
CLOUDFRONT_FIELDS: Final = (
    "date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer)"
    " cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header"
    " cs-protocol cs-bytes time-taken x-forwarded-for"
)
# A distribution logs the fields that its owner picks, so any one of these may be the only sign.
_CLOUDFRONT_ONLY: Final = ("x-edge-", "x-host-header", "timestamp(ms)", "DistributionId")
_VALUE: Final = regex(r'"((?:[^"]|"")*+)"(?= |$)|([^ ]+)')
# CloudFront escapes the percent sign of each escape that the client sent.
_ESCAPED_TWICE: Final = regex("%25(?=[0-9A-Fa-f]{2})")
# What Azure's front ends add to the logged query.
_AZURES_OWN: Final = regex(
    r"(?:^|&)(?:X-ARR-[\w-]+|X-AzureApplicationGateway-[\w-]+|SERVER-(?:ROUTED|STATUS))=[^&]*"
)


class W3cParser(LineParser):
    def __init__(self, counter: RequestCounter, fields: str) -> None:
        names = fields.split()
        self._is_cloudfront = any(name.startswith(_CLOUDFRONT_ONLY) for name in names)
        super().__init__("cloudfront" if self._is_cloudfront else "w3c", counter)
        self._columns = len(names)
        self._places = field_names.places_of(names)
        self._has_host_in_target = "cs-uri" in names
        self._clock = Clock()

    def parse(self, line: str) -> i64:
        values = self._values(line)
        # CloudFront adds columns at the end from time to time.
        if len(values) < self._columns or (len(values) > self._columns and "\t" not in line):
            return UNPARSED
        status = self._number(values, field_names.STATUS)
        date = self._value(values, field_names.DATE)
        if status == NOT_A_NUMBER or status > 999 or (date and date.count("-") != 2):
            return UNPARSED
        if self._places[field_names.AGENT] < 0:
            return AGENT_NOT_LOGGED
        agent = self._value(values, field_names.AGENT)
        # CloudFront's spelling also comes in logs with none of the fields that give it away.
        if self._is_cloudfront or (" " not in agent and "%20" in agent):
            agent = cloudfront_agent(agent)
        else:
            agent = with_spaces(agent)
        has_referer = self._places[field_names.REFERER] >= 0
        referer = self._value(values, field_names.REFERER) if has_referer else None
        size = max(0, int(self._number(values, field_names.SIZE)))
        sender = self.counter.senders.of(agent)
        if self.counter.wants(sender, size, referer, is_tagged(line, 0, len(line))):
            self._collect(values, sender, status, size, referer)
        return PARSED

    def _collect(
        self, values: list[str], sender: Sender, status: i64, size: i64, referer: str | None
    ) -> None:
        query = without_azures_own(self._value(values, field_names.QUERY))
        target = with_query(self._value(values, field_names.TARGET), query)
        forwarded = self._value(values, field_names.FORWARDED)
        if self._is_cloudfront:
            target, forwarded = cloudfront_target(target), cloudfront_hops(forwarded)
        elif self._has_host_in_target and target and not target.startswith(("/", "http")):
            target = "http://" + target
        when = self._value(values, field_names.TIME)
        # CloudFront's `timestamp` is whole without the date.
        if not when.isdigit():
            when = f"{self._value(values, field_names.DATE)} {when}"
        self.counter.add(
            sender,
            self.counter.client(self._value(values, field_names.ADDRESS), forwarded),
            self._clock.seconds(when),
            self._value(values, field_names.HOST),
            self._value(values, field_names.METHOD),
            target,
            status,
            size,
            referer,
        )

    def _values(self, line: str) -> list[str]:
        if self._is_cloudfront or "\t" in line:
            return line.split("\t")
        if '"' not in line:
            return line.split()
        return [bare or quoted.replace('""', '"') for quoted, bare in _VALUE.findall(line)]

    def _value(self, values: list[str], role: int) -> str:
        place = self._places[role]
        return values[place] if place >= 0 and values[place] != "-" else ""

    def _number(self, values: list[str], role: int) -> i64:
        text = self._value(values, role)
        return number_in(text, 0, len(text))


def without_azures_own(query: str) -> str:
    return _AZURES_OWN.sub("", query).removeprefix("&") if "X-A" in query else query


def cloudfront_agent(agent: str) -> str:
    return _decoded_twice(agent) if len(agent) < 1000 else unquote(unquote(agent))


def cloudfront_target(target: str) -> str:
    return _ESCAPED_TWICE.sub("%", target)


def cloudfront_hops(forwarded: str) -> str:
    return unquote(unescaped(forwarded))


@lru_cache(maxsize=4096)
def _decoded_twice(agent: str) -> str:
    return unquote(unquote(agent))
