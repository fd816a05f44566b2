"""Take off what wraps a log's records: containers' and syslog's prefixes, and JSON arrays."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

import msgspec
from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.errors import InputError
from botstance.logs.formats.format_strings import is_template, read_template, shape_of
from botstance.logs.line_counts import LONGEST_LINE, FileCounts

_ISO: Final = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)"
_BSD: Final = r"[^\W\d]{3} [ \d]?\d (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d+)?"
_COLOUR: Final = r"(?:\x1b\[[0-9;]*m)?"
# A tag has a colon of its own only with a process number: an IPv6 address may end in one too.
_TAG: Final = r"(?:[\w./@()\[\]-]++|[\w./@:-]++\[\d+\]):(?: |$)"
_PREFIXES: Final = (
    # Kubernetes' container runtimes. P marks a part that the stream's next record continues.
    rf"{_ISO} (?P<stream>stdout|stderr) (?P<flag>[PF])(?::\S*)?(?: |$)",
    # RFC 5424.
    r"<\d{1,3}>1 (?:\S++ ){5}(?:-|(?:\[(?:[^\]\\]|\\.)*+\])++)(?: |$)",
    # RFC 3164, rsyslog's files and journalctl. A sender may leave its host out.
    rf"(?:<\d{{1,3}}>)?(?:{_BSD}|{_ISO}) (?:{_TAG}|[\w.:-]++ {_TAG})",
    # The priority alone, as systemd takes it.
    r"<\d>",
    # --timestamps of kubectl and Docker. The time that starts an AWS load balancer's line stays.
    rf"{_ISO}(?: |$)(?!\S++ \S+:\d+ \S++ (?:-1|\d+\.\d+) )",
    # kubectl --prefix.
    r"\[pod/[^\s\]]++\](?: |$)",
    # docker compose logs and docker service logs.
    rf"{_COLOUR}[\w.@-]++ ++\|{_COLOUR}(?: |$){_COLOUR}",
)
_PREFIX: Final = regex("|".join(_PREFIXES))
_DOCKER_KEYS: Final = frozenset(["log", "stream", "time", "attrs"])
_DECODE_OBJECT: Final = msgspec.json.Decoder(dict).decode
_PADDING: Final = "\0\ufeff \t"
_MOST_LAYERS: Final = 8
# Signs of split lines, W3C headers and Vercel's several records for a request.
_STATEFUL: Final = regex(rb'(?i)"log" ?:| std(?:out|err) [PF]\b|#Fields:|"deploymentId"')
# Azure's event hubs and Bunny's API put each batch under a key, and Bunny says more after it.
_ENVELOPE = r'\{\s*+"(?:records|data)"\s*+:\s*+\['
_TRAILER = r'"(?:pagination|query)"\s*+:\s*+\{[^{}]*+\}'
_START = regex(rf'\s*+(?:\[\s*+(?:[{{\]]|\Z)|\{{[ \t]*+[\r\n]\s*+"|{_ENVELOPE})'.encode())
_BETWEEN = regex(rf"(?:[\s,\[\]}}\ufeff]++|{_ENVELOPE}|{_TRAILER})*+")
# An object that is a key's value follows a colon, so this one is most likely a record.
_NEXT_RECORD = regex(r"[,\[\n}][ \t]*+(?=\{)")
_DECODER = json.JSONDecoder(strict=False)


def has_dependent_lines(head: bytes) -> bool:
    """Whether, by its first bytes, a log's lines depend on earlier ones, so it cannot be cut."""
    return holds_records(head) or _STATEFUL.search(head.replace(b"\0", b"")) is not None


class Unwrapper:
    def __init__(self, log_format: str | None, counts: FileCounts) -> None:
        self._counts = counts
        # A user's format may start as a prefix does, so nothing comes off a line that fits it.
        self._whole: re.Pattern[str] | None = None
        if log_format is not None and is_template(log_format):
            self._whole = shape_of(read_template(log_format))
        # By layer and stream: the start of a split line, and the number of its latest part.
        self._parts: dict[tuple[int, str], tuple[str, int]] = {}

    @property
    def is_within_line(self) -> bool:
        return bool(self._parts)

    def unfinished(self) -> Iterator[tuple[int, str]]:
        """The lines that the file ends within, with their numbers."""
        while self._parts:
            text, number = self._parts.pop(min(self._parts))
            yield number, self.bare(text, number, _MOST_LAYERS // 2)

    def bare(self, line: str, number: int, first_layer: int = 0) -> str:
        """The line without its wrappers. A split line stands where its last part did."""
        bare, is_error = line, False
        for layer in range(first_layer, _MOST_LAYERS):
            text = bare.lstrip(_PADDING)
            if len(text) > LONGEST_LINE or not may_be_wrapped(text, 0, len(text)):
                break
            if self._whole is not None and self._whole.match(text):
                break
            opened = _opened(text)
            if opened is None:
                break
            bare, stream, is_part = opened
            if stream:
                is_error = stream == "stderr"
                if earlier := self._parts.pop((layer, stream), None):
                    bare = (earlier[0] + bare)[: LONGEST_LINE + 1]
                if is_part:
                    self._parts[layer, stream] = bare, number
                    return ""
        if len(bare) != len(line) and bare.lstrip(_PADDING)[:1] not in ("", "#"):
            self._counts.wrapped += 1
            if is_error:
                self._counts.errors += 1
        return bare


def may_be_wrapped(text: str, start: i64, end: i64) -> bool:
    """A test of a line's first few characters, which is all that most bare lines cost."""
    if end - start < 5:
        return False
    first: i64 = ord(text[start])
    if 48 <= first <= 57 and (
        ord(text[start + 3]) == 46 or ord(text[start + 2]) == 46 or ord(text[start + 1]) == 46
    ):
        return False
    if first == 123:
        return text.find('"log"', start, end) >= 0
    if first <= 32 or first in (60, 91, 0xFEFF):
        return True
    if first <= 57 and ord(text[start + 4]) == 45:
        return True
    space: i64 = text.find(" ", start, end)
    return space == start + 3 or (start < space < end - 1 and ord(text[space + 1]) in (32, 124))


def _opened(line: str) -> tuple[str, str, bool] | None:
    """What the outermost wrapper holds, its stream if it names one, and whether more follows."""
    if not line.startswith("{"):
        prefix = _PREFIX.match(line)
        if prefix is None:
            return None
        return line[prefix.end() :], prefix["stream"] or "", prefix["flag"] == "P"
    try:
        record: dict[str, Any] = _DECODE_OBJECT(line)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    text, stream = record.get("log"), record.get("stream")
    if not isinstance(text, str) or stream not in ("stdout", "stderr"):
        return None
    # Docker ends a line's last part with a line feed. Shippers, which add keys, may drop it.
    is_part = not text.endswith("\n") and _DOCKER_KEYS.issuperset(record)
    return text if is_part else text.rstrip("\r\n"), str(stream), is_part


def holds_records(head: bytes) -> bool:
    """Whether a file starts as an array of objects does, or as an object on several lines."""
    return _START.match(head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")) is not None


def records_in(chunks: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Each record's text, damaged or not, after the number of the line that it starts on."""
    text, position, line = "", 0, 1
    has_more, is_skipping = True, False
    damage: InputError | None = None
    while has_more or position < len(text):
        if has_more and len(text) - position <= LONGEST_LINE:
            try:
                chunk = next(chunks, None)
            except InputError as error:
                chunk, damage = None, error
            has_more = chunk is not None
            text, position = text[position:] + (chunk or ""), 0
            continue
        between = None if is_skipping else _BETWEEN.match(text, position)
        if between and between.end() > position:
            end = between.end()
        elif not is_skipping and (end := _end_of_value(text, position)):
            yield line, text[position:end]
        else:
            following = _NEXT_RECORD.search(text, position)
            end = following.end() if following else len(text)
            if not is_skipping:
                yield line, text[position:end]
            is_skipping = following is None
            if is_skipping and has_more:
                # The next record's start may lie across the end of what has been read.
                end -= 64
        line += text.count("\n", position, end)
        position = end
    if damage:
        raise damage


def _end_of_value(text: str, start: int) -> int:
    try:
        return _DECODER.raw_decode(text, start)[1] if text[start] == "{" else 0
    except (ValueError, RecursionError):
        return 0
