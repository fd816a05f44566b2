"""The values of logged fields: escaped text, numbers, request lines and times."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Final

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.hit import NO_TIME

NOT_A_NUMBER: Final = -1
_ESCAPE: Final = regex(r'(?:\\x[0-9A-Fa-f]{2})+|\\u[0-9A-Fa-f]{4}|\\["\\/bfnrtv]')
_CONTROLS: Final = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_STRAY_BYTE: Final = regex(r"[\udc80-\udcff]")

_YEAR_3000: Final = 32_503_680_000
_MONTH_NAMES: Final = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS: Final = {f"/{name}/": f"{place:02}" for place, name in enumerate(_MONTH_NAMES.split(), 1)}
_PATTERNS: Final = (
    "%d/%b/%Y:%H:%M:%S %z",
    "%d/%b/%Y:%H:%M:%S.%f %z",
    "%d/%b/%Y:%H:%M:%S",
    "%Y/%m/%d %H:%M:%S.%f",
    "%Y/%m/%d %H:%M:%S",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%a %b %d %H:%M:%S %Y",
)
# strptime reads six digits of a fraction, and Caddy's wall_nano has nine.
_PAST_MICROSECONDS: Final = regex(r"(?<=:[0-9]{2}\.[0-9]{6})[0-9]+")
_EPOCH: Final = regex(r"[0-9]{9,19}(?:\.[0-9]+)?|[0-9]\.[0-9]+e\+?[0-9]{1,2}")


def unescaped(text: str) -> str:
    """Undoes Apache's, nginx's and JSON's escapes. A byte that is not UTF-8 becomes %HH."""
    return _ESCAPE.sub(_unescape, text) if text.find("\\") >= 0 else text


def _unescape(match: re.Match[str]) -> str:
    escape = match[0]
    if escape[1] == "x":
        text = bytes.fromhex(escape.replace("\\x", "")).decode(errors="surrogateescape")
        return _STRAY_BYTE.sub(lambda stray: f"%{ord(stray[0]) & 255:02X}", text)
    if escape[1] == "u":
        return chr(int(escape[2:], 16)).encode(errors="replace").decode()
    return _CONTROLS.get(escape[1], escape[1])


def number_in(line: str, start: i64, end: i64) -> i64:
    """A whole number; 0 for `-` or nothing."""
    if end - start > 18:
        return NOT_A_NUMBER
    number: i64 = 0
    for index in range(start, end):
        digit: i64 = i64(ord(line[index])) - 48
        if not 0 <= digit <= 9:
            return 0 if end - start == 1 and line[index] == "-" else NOT_A_NUMBER
        number = number * 10 + digit
    return number


def request_in(line: str, start: i64, end: i64) -> tuple[str, str]:
    """The method and target of a request line; both empty if it is junk."""
    space = start
    while space < end and 65 <= ord(line[space]) <= 90:
        space += 1
    if space == start or space >= end or ord(line[space]) != 32:
        return "", ""
    version: i64 = end - 1
    while version > space and end - version < 9 and ord(line[version]) != 32:
        version -= 1
    if version > space and line[version : version + 6] == " HTTP/":
        end = version
    return line[start:space], line[space + 1 : end]


def with_query(path: str, query: str) -> str:
    if not query or query == "-" or "?" in path:
        return path
    return path + query if query.startswith("?") else f"{path}?{query}"


class Clock:
    """Reads logged times as seconds since 1970. A time with no zone is taken as UTC."""

    def __init__(self, pattern: str = "") -> None:
        self._patterns = [pattern, *_PATTERNS] if pattern else list(_PATTERNS)
        self._has_pattern = bool(pattern)
        # A time of the last day that `seconds_in` read, and when that day began.
        self._day_text = " " * 26
        self._day_start: i64 = NO_TIME
        self._last_text = ""
        self._last: i64 = NO_TIME

    def seconds_in(self, line: str, start: i64, end: i64) -> i64:
        """Reads `10/Oct/2025:13:55:36 -0700` in place, and passes anything else on."""
        if end - start == 26 and ord(line[start + 11]) == 58 and ord(line[start + 20]) == 32:
            hour, minute = _pair(line, start + 12), _pair(line, start + 15)
            second = _pair(line, start + 18)
            if hour < 24 and minute < 60 and second < 61:
                midnight = self._midnight(line, start)
                if midnight != NO_TIME:
                    return midnight + hour * 3600 + minute * 60 + second
        return self.seconds(line[start:end])

    def seconds(self, text: str) -> i64:
        if text != self._last_text:
            self._last_text, self._last = text, self._parse(text.strip("[] "))
        return self._last

    def _midnight(self, line: str, start: i64) -> i64:
        # Comparing in place spares a string for each line.
        last = self._day_text
        if not (_agree(line, start, last, 0, 11) and _agree(line, start, last, 21, 26)):
            self._day_text = text = line[start : start + 26]
            self._day_start = _start_of_day(text[:11], text[21:])
        return self._day_start

    def _parse(self, text: str) -> i64:
        if not self._has_pattern:
            if len(text) > 4 and text[4] == "-":
                seconds = _by_iso(text)
                if seconds != NO_TIME:
                    return seconds
            elif _EPOCH.fullmatch(text):
                return from_epoch(float(text))
        text = _PAST_MICROSECONDS.sub("", text)
        for pattern in self._patterns:
            seconds = _by_pattern(text, pattern)
            if seconds != NO_TIME:
                return seconds
        return NO_TIME


@lru_cache(maxsize=4096)
def _start_of_day(day: str, zone: str) -> int:
    """Of `10/Oct/2025` at `-0700`. strptime takes longer to load than a small log takes to read."""
    month = _MONTHS.get(day[2:7].lower())
    return _by_iso(f"{day[7:]}-{month}-{day[:2]}T00:00:00{zone}") if zone[0] in "+-" else NO_TIME


def from_epoch(number: float) -> i64:
    """Seconds, or their thousandths, millionths or billionths, told apart by size."""
    if not 0 < number < 1e20:
        return NO_TIME
    while number >= _YEAR_3000:
        number /= 1000
    return int(number)


def _agree(line: str, start: i64, text: str, first: i64, end: i64) -> bool:
    """Whether the line from `start` on has the text's characters from `first` to `end`."""
    while first < end and ord(line[start + first]) == ord(text[first]):
        first += 1
    return first == end


def _pair(line: str, index: i64) -> i64:
    """Two digits, or 127 for anything else."""
    tens: i64 = i64(ord(line[index])) - 48
    units: i64 = i64(ord(line[index + 1])) - 48
    return tens * 10 + units if 0 <= tens <= 9 and 0 <= units <= 9 else 127


def _by_iso(text: str) -> i64:
    try:
        return _since_1970(datetime.fromisoformat(text))
    except ValueError:
        return NO_TIME


def _by_pattern(text: str, pattern: str) -> i64:
    try:
        return _since_1970(datetime.strptime(text, pattern))
    except (ValueError, re.error):
        return NO_TIME


def _since_1970(moment: datetime) -> i64:
    # `_util.dates` is not compiled, and a quiet log would call it for every line.
    seconds = int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    return seconds if 0 <= seconds < _YEAR_3000 else NO_TIME
