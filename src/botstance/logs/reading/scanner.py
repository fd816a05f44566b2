"""Offer each line to the parsers, and count what came of it."""

from typing import Final

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.masking import masked
from botstance.logs.reading.parser import (
    AGENT_ABSENT,
    AGENT_NOT_LOGGED,
    INTERNAL,
    PARSED,
    UNPARSED,
    Collector,
    Parser,
)
from botstance.logs.reading.w3c import W3cParser

LONGEST_LINE: Final = 256 * 1024
MOST_SAMPLES: Final = 5
_BINARY: Final = regex(r"[\x00-\x08\x0e-\x1a]|\\x[89a-f][0-9a-f]")
# Zeros are what a crash or logrotate's copytruncate leaves before the next line.
_PADDING: Final = "\0\ufeff \t\r"


class Scanner:
    def __init__(self, collector: Collector, exact: list[Parser], loose: list[Parser]) -> None:
        self._collector = collector
        # The one that read the last line is first.
        self._exact = exact
        self._loose = loose
        self._longest: i64 = LONGEST_LINE
        self._reads_headers = any(isinstance(parser, W3cParser) for parser in exact)
        self._retired: dict[str, int] = {}
        self.has_state = False
        self.lines: i64 = 0
        self.with_agent: i64 = 0
        self.agent_absent: i64 = 0
        self.agent_not_logged: i64 = 0
        self.internal: i64 = 0
        self.unparsed: i64 = 0
        self.binary: i64 = 0
        self.overlong: i64 = 0
        self.samples: list[tuple[int, str]] = []

    def scan(self, lines: list[str]) -> None:
        self._collector.to_sample += 1
        for line in lines:
            self._collector.line += 1
            if not line:
                continue
            first: i64 = ord(line[0])
            if first <= 35 or first == 0xFEFF:
                line = self._without_padding(line)
                if not line:
                    continue
            self.lines += 1
            outcome: i64 = UNPARSED
            if len(line) <= self._longest:
                outcome = self._parse(line)
            if outcome == PARSED:
                self.with_agent += 1
                if self._collector.last_bot is not None:
                    self._collector.count_mark(line)
            elif outcome == AGENT_ABSENT:
                self.agent_absent += 1
            elif outcome == INTERNAL:
                self.internal += 1
            else:
                self._reject(line, outcome)

    def lines_by_format(self) -> dict[str, int]:
        counts = dict(self._retired)
        for parser in self._exact + self._loose:
            if parser.lines_read:
                counts[parser.name] = counts.get(parser.name, 0) + parser.lines_read
        return counts

    def _parse(self, line: str) -> i64:
        for parser in self._exact:
            outcome = parser.parse(line)
            if outcome != UNPARSED:
                parser.lines_read += 1
                if parser is not self._exact[0]:
                    self._exact.remove(parser)
                    self._exact.insert(0, parser)
                return outcome
        for parser in self._loose:
            outcome = parser.parse(line)
            if outcome != UNPARSED:
                parser.lines_read += 1
                return outcome
        return UNPARSED

    def _without_padding(self, line: str) -> str:
        """The bare line, or nothing for a blank line, a comment or a header directive."""
        text = line.lstrip(_PADDING)
        if ord(line[0]) == 0:
            self.binary += 1
        if not text.startswith("#") or _BINARY.search(text):
            return text
        if self._reads_headers and text[:8].lower() == "#fields:":
            self._declare(text[8:])
        return ""

    def _declare(self, fields: str) -> None:
        """The named columns replace earlier ones, and the guesses for a file with no header."""
        for parser in self._exact:
            if isinstance(parser, W3cParser) and parser.lines_read:
                self._retired[parser.name] = self._retired.get(parser.name, 0) + parser.lines_read
        self.has_state = True
        others = [parser for parser in self._exact if not isinstance(parser, W3cParser)]
        self._exact = [W3cParser(self._collector, fields), *others]

    def _reject(self, line: str, outcome: i64) -> None:
        self.unparsed += 1
        if outcome == AGENT_NOT_LOGGED:
            self.agent_not_logged += 1
        elif len(line) > self._longest:
            self.overlong += 1
        elif _BINARY.search(line):
            self.binary += 1
        if len(self.samples) < MOST_SAMPLES:
            self.samples.append((self._collector.line, masked(line)))
