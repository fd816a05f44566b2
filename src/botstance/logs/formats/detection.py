"""Find the format of each line, among the known ones or the user's own."""

from typing import Final

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance._util.wording import listed, shortened
from botstance.errors import InputError
from botstance.logs.counts.requests import RequestCounter
from botstance.logs.formats.delimited import DelimitedParser
from botstance.logs.formats.format_strings import is_template, read_template
from botstance.logs.formats.haproxy import HaproxyParser
from botstance.logs.formats.json_lines import CaddyParser, JsonParser, fields_lacking
from botstance.logs.formats.parser import (
    AGENT_ABSENT,
    AGENT_NOT_LOGGED,
    INTERNAL,
    PARSED,
    UNPARSED,
    LineParser,
)
from botstance.logs.formats.w3c import CLOUDFRONT_FIELDS, IIS_FIELDS, W3cParser
from botstance.logs.formats.wrappers import Unwrapper, may_be_wrapped
from botstance.logs.line_counts import LONGEST_LINE, MOST_SAMPLES, FileCounts, lacks_agent
from botstance.logs.masking import masked

FORMATS = (
    "combined",
    "vhost",
    "caddy",
    "json",
    "traefik",
    "cloudflare",
    "w3c",
    "cloudfront",
    "alb",
    "elb",
    "s3",
    "haproxy",
    "nginx-proxy-manager",
    "akamai",
    "aws-waf",
    "azure",
    "bunny",
    "fastly",
    "vercel",
)
_JSON_FORMATS = ("traefik", "cloudflare", "akamai", "aws-waf", "azure", "fastly", "vercel")

_COMMON = '$remote_user [$time_local] "$request" $status $body_bytes_sent'
_COMBINED = f'{_COMMON} "$http_referer" "$http_user_agent"'
_BALANCER = (
    "$time_iso8601 $balancer $remote_addr:$remote_port $backend $t1 $t2 $t3 $status"
    ' $backend_status $received $bytes_sent "$request" "$http_user_agent"'
)
_MANAGED = (
    '$status - $request_method $scheme $host "$request_uri" [Client $remote_addr]'
    " [Length $body_bytes_sent] [Gzip $ratio]"
)
_MANAGED_AGENT = '"$http_user_agent" "$http_referer"'
# No line fits two of these: an address or a host never runs past a space.
_TEMPLATES = (
    ("combined", f"$remote_addr - {_COMBINED}"),
    ("vhost", f"$host $remote_addr - {_COMBINED}"),
    # OpenLiteSpeed keeps the quotes round its format, and Jetty pads the user.
    ("combined", f'"$remote_addr - {_COMBINED}"'),
    ("vhost", f'"$host $remote_addr - {_COMBINED}"'),
    ("combined", "$remote_addr -  " + _COMBINED.replace("$remote_user", "$one_word ")),
    ("alb", f"$type {_BALANCER}"),
    ("elb", _BALANCER),
    (
        "s3",
        '$owner $bucket [$time_local] $remote_addr $who $id $operation $key "$request" $status'
        ' $error $bytes_sent $object $t1 $t2 "$http_referer" "$http_user_agent"',
    ),
    ("nginx-proxy-manager", f"[$time_local] {_MANAGED} {_MANAGED_AGENT}"),
    *(
        ("nginx-proxy-manager", f"[$time_local] {tried} {_MANAGED} [Sent-to $to] {_MANAGED_AGENT}")
        for tried in ("$cache $upstream", "$cache $upstream : $redirected")
    ),
)
# These fit more than their own lines, so they are tried only after all others, for each line.
_LOOSE_TEMPLATES = (
    # In the place of the identity, which nobody asks for, many log X-Forwarded-For.
    ("combined", "$remote_addr $xff " + _COMBINED.replace("$remote_user", "$one_word")),
    (
        "bunny",
        "$cache|$status|$msec|$bytes_sent|$zone|$remote_addr|$http_referer|$url|$edge"
        "|$http_user_agent|$id|$country",
    ),
)
_WITHOUT_AGENT = (
    ("common", f"$remote_addr - {_COMMON}"),
    ("common", f"$host $remote_addr - {_COMMON}"),
)
_BINARY: Final = regex(r"[\x00-\x08\x0e-\x1a]|\\x[89a-f][0-9a-f]")
# Zeros are what a crash or logrotate's copytruncate leaves before the next line.
_PADDING: Final = "\0\ufeff \t\r"


def parsers_for(
    log_format: str | None, counter: RequestCounter
) -> tuple[list[LineParser], list[LineParser]]:
    """The parsers that may be tried in any order, and those to try after them."""
    if log_format is not None and is_template(log_format):
        custom = DelimitedParser("custom", counter, read_template(log_format))
        if not custom.has_agent:
            raise InputError(f"the log format {lacks_agent('custom')}")
        return [custom], []

    def delimited(templates: tuple[tuple[str, str], ...]) -> list[LineParser]:
        return [DelimitedParser(name, counter, read_template(text)) for name, text in templates]

    exact = [
        *delimited(_TEMPLATES),
        HaproxyParser(counter),
        CaddyParser(counter),
        JsonParser(counter),
        W3cParser(counter, CLOUDFRONT_FIELDS),
        W3cParser(counter, IIS_FIELDS),
    ]
    loose = delimited(_LOOSE_TEMPLATES)
    if log_format is not None:
        name = _parser_name(log_format)
        names = (name, "json") if name == "bunny" else (name,)
        exact, loose = ([one for one in some if one.name in names] for some in (exact, loose))
    return exact, loose + delimited(_WITHOUT_AGENT)


def _parser_name(log_format: str) -> str:
    name = log_format.strip().lower()
    name = {"iis": "w3c", "vhost_combined": "vhost"}.get(name, name)
    if name not in FORMATS:
        raise InputError(
            f"unknown log format {shortened(log_format)!r}: use {listed(FORMATS, last='or')},"
            " or an nginx or Apache format string"
        )
    return "json" if name in _JSON_FORMATS else name


class FormatDetector:
    """Offers each line to the parsers until one reads it, and counts what came of it.

    `log_format` is a name in `FORMATS` or an nginx or Apache format string. None tries them all.
    """

    def __init__(self, log_format: str | None, counter: RequestCounter, counts: FileCounts) -> None:
        self._counter = counter
        self._counts = counts
        self._unwrapper = Unwrapper(log_format, counts)
        exact, self._loose = parsers_for(log_format, counter)
        # The one that read the last line is first.
        self._exact = exact or [LineParser("", counter)]
        self._reads_headers = any(isinstance(parser, W3cParser) for parser in exact)
        self._has_header = False
        # Nearly every line adds to this count, and a field of `counts` is slow to raise.
        self.with_agent: i64 = 0

    def has_state(self) -> bool:
        """Whether later lines depend on those read so far, so that no other reader can go on."""
        return self._has_header or self._unwrapper.is_within_line

    def scan(self, text: str) -> None:
        """Takes the lines that end in it. A usual one is read where it lies, with no copy."""
        start: i64 = 0
        while True:
            end: i64 = text.find("\n", start)
            if end < 0:
                return
            self._counter.line += 1
            parser = self._exact[0]
            first: i64 = ord(text[start])
            outcome: i64 = UNPARSED
            if (
                35 < first < 0xFEFF
                and end - start <= LONGEST_LINE
                and (parser.reads_objects if first == 123 else not may_be_wrapped(text, start, end))
            ):
                outcome = parser.parse_in(text, start, end)
            if outcome == UNPARSED:
                self.scan_line(text[start:end])
            else:
                self._count(parser, outcome, text, start, end)
            start = end + 1

    def scan_line(self, line: str) -> None:
        """Takes the line, or the record of several, that the counter has the number of."""
        self._scan_bare(self._unwrapper.bare(line, int(self._counter.line)))

    def finish(self) -> None:
        """Reads a line that the file ends within, and completes the counts."""
        last = self._counter.line
        for number, line in self._unwrapper.unfinished():
            self._counter.line = number
            self._scan_bare(line)
        self._counter.line = last
        self._counts.with_agent = self.with_agent
        self._count_formats(self._exact + self._loose)

    def _count_formats(self, parsers: list[LineParser]) -> None:
        counts = self._counts.by_format
        for parser in parsers:
            if parser.lines_read:
                counts[parser.name] = counts.get(parser.name, 0) + parser.lines_read

    def _scan_bare(self, line: str) -> None:
        if line and (ord(line[0]) <= 35 or ord(line[0]) == 0xFEFF):
            line = self._without_padding(line)
        if not line:
            return
        if len(line) <= LONGEST_LINE:
            for parser in self._exact:
                if self._offer(parser, line):
                    if parser is not self._exact[0]:
                        self._exact.remove(parser)
                        self._exact.insert(0, parser)
                    return
            for parser in self._loose:
                if self._offer(parser, line):
                    return
        self._reject(line, UNPARSED)

    def _offer(self, parser: LineParser, line: str) -> bool:
        outcome = parser.parse(line)
        if outcome != UNPARSED:
            self._count(parser, outcome, line, 0, len(line))
        return outcome != UNPARSED

    def _count(self, parser: LineParser, outcome: i64, text: str, start: i64, end: i64) -> None:
        parser.lines_read += 1
        if outcome == PARSED:
            self.with_agent += 1
            hit = self._counter.last_bot
            if hit is not None:
                self._counter.last_bot = None
                if parser.may_be_marked:
                    self._counter.count_mark(hit, text[start:end])
        elif outcome == AGENT_ABSENT:
            self._counts.agent_absent += 1
        elif outcome == INTERNAL:
            self._counts.internal += 1
        else:
            self._reject(text[start:end], outcome)

    def _without_padding(self, line: str) -> str:
        """The bare line, or nothing for a blank line, a comment or a header directive."""
        text = line.lstrip(_PADDING)
        if ord(line[0]) == 0:
            self._counts.binary += 1
        if not text.startswith("#") or _BINARY.search(text):
            return text
        if self._reads_headers and text[:8].lower() == "#fields:":
            self._declare(text[8:])
        return ""

    def _declare(self, fields: str) -> None:
        """The named columns replace earlier ones, and the guesses for a file with no header."""
        self._count_formats([parser for parser in self._exact if isinstance(parser, W3cParser)])
        self._has_header = True
        others = [parser for parser in self._exact if not isinstance(parser, W3cParser)]
        self._exact = [W3cParser(self._counter, fields), *others]

    def _reject(self, line: str, outcome: i64) -> None:
        self._counts.unparsed += 1
        if outcome == AGENT_NOT_LOGGED:
            self._counts.agent_not_logged += 1
        elif len(line) > LONGEST_LINE:
            self._counts.overlong += 1
        elif _BINARY.search(line):
            self._counts.binary += 1
        if len(self._counts.samples) < MOST_SAMPLES:
            self._counts.samples.append((self._counter.line, masked(line)))
            self._counts.lacking = self._counts.lacking or fields_lacking(line)
