"""The bytes of a file, and the one place that reads the syntax of a line.

Everything works on offsets and builds no strings, because most lines of a file play no part in
any one question.
"""

from bisect import bisect_right
from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.robots.octets import (
    CASE_BIT,
    COLON,
    CR,
    HASH,
    LF,
    LOWER_A,
    LOWER_D,
    LOWER_U,
    NUL,
    SPACE,
    STAR,
    TAB,
    escaped_text,
    is_digit,
    is_letter,
    is_space,
    is_token_symbol,
)
from botstance.robots.readings import GOOGLE_LINE_LIMIT, SIZE_LIMIT, Reading

OTHER: Final = 0
AGENT: Final = 1
ALLOW: Final = 2
DISALLOW: Final = 3

BOM: Final = b"\xef\xbb\xbf"
AGENT_KEY: Final = b"user-agent"
AGENT_TYPOS: Final = [b"useragent", b"user agent"]
_DISALLOW_TYPOS: Final = [b"dissallow", b"dissalow", b"disalow", b"diasllow", b"disallaw"]


@mypyc_attr(acyclic=True, free_list_len=1)
class SourceText:
    """A file under one reading. Crawlers see `body[start:limit]`."""

    def __init__(self, body: bytes, reading: Reading) -> None:
        self.body = body
        self.reading = reading
        self.start = _after_bom(body, reading)
        self.limit = _size_cut(body, reading)
        self._text: str | None = None
        self._line_starts: list[int] | None = None
        # Whether the file's start, or a key read so far, is one that `strict` would not accept.
        self.has_forgiven = 0 < self.start < len(BOM)

    @property
    def text(self) -> str:
        """What crawlers see, with one character a byte and one kind of line end."""
        text = self._text
        if text is None:
            text = self.written(0, self.limit).replace("\r", "\n")
            self._text = text
        return text

    def written(self, start: i64, end: i64) -> str:
        """A part of the file, with one character a byte."""
        return self.body[start:end].decode("latin-1")

    def line_end(self, position: i64) -> i64:
        body = self.body
        limit = self.limit
        # Four bytes a step, with no branch between them: a wrong guess costs more than the sums.
        while 0 <= position < limit - 3:
            first: i64 = body[position]
            second: i64 = body[position + 1]
            third: i64 = body[position + 2]
            fourth: i64 = body[position + 3]
            # Each is -1 if the bytes so far are all above CR, else 0.
            first = (CR - first) >> 8
            second = (CR - second) >> 8 & first
            third = (CR - third) >> 8 & second
            if (CR - fourth) >> 8 & third:
                position += 4
                continue
            position -= first + second + third
            if _ends_line(body[position]):
                return position
            position += 1
        while position < limit and not _ends_line(body[position]):
            position += 1
        return min(position, limit)

    def next_line(self, end: i64) -> i64:
        """Where the line after the one that ends at `end` starts."""
        body = self.body
        if end + 1 < self.limit and body[end] == CR and body[end + 1] == LF:
            return end + 2
        return end + 1

    def readable_end(self, start: i64, end: i64) -> i64:
        if end - start > GOOGLE_LINE_LIMIT and self.reading.google_quirks:
            return start + GOOGLE_LINE_LIMIT
        return end

    def line_starts(self) -> list[int]:
        starts = self._line_starts
        if starts is None:
            starts = []
            position = self.start
            while position < self.limit:
                starts.append(position)
                position = self.next_line(self.line_end(position))
            self._line_starts = starts
        return starts

    def line_number(self, offset: i64) -> int:
        return bisect_right(self.line_starts(), offset)

    def line_text(self, number: int) -> str:
        start = self.line_starts()[number - 1]
        return self.decode(start, self.line_end(start))

    def decode(self, start: i64, end: i64) -> str:
        """Bytes as people should see them. Those that are not UTF-8 appear as `\\xNN`."""
        return self.body[start:end].decode("utf-8", "backslashreplace")

    def editable_text(self) -> str:
        """The file as text with the same effect."""
        # Crawlers skip the start of a byte order mark, but would not skip its escapes.
        rest = self.body[self.start % len(BOM) :]
        # What they would not skip after it must not become the file's start.
        return escaped_text(self.body if rest.startswith(BOM[:1]) else rest)

    def directive(self, start: i64, end: i64) -> tuple[i64, i64]:
        """The kind of a line and where its value starts, if it is one that RFC 9309 defines."""
        body = self.body
        start = skip_spaces(body, start, end)
        if start == end:
            return OTHER, end
        kind, key_end = _known_key(body, start, end)
        if kind == OTHER:
            kind, key_end = _mistyped_key(body, start, end)
            if kind == OTHER or not self._forgives():
                return OTHER, end
        separator = key_end
        if key_end == end or body[key_end] != COLON:
            separator = self.separator(start, end)
            if separator < key_end:
                return OTHER, end
            is_sound = body[separator] == COLON and skip_spaces(body, key_end, end) == separator
            if not (is_sound or self._forgives()):
                return OTHER, end
        return kind, skip_spaces(body, separator + 1, end)

    def _forgives(self) -> bool:
        self.has_forgiven = self.reading.forgiving
        return self.has_forgiven

    def separator(self, start: i64, end: i64) -> i64:
        """Where the colon is, or the gap in a line of two words that has none. Else -1."""
        body = self.body
        gap: i64 = -1
        gaps: i64 = 0
        for index in range(start, self.content_end(start, end)):
            octet: i64 = body[index]
            if octet == COLON:
                return index
            if _is_blank(octet) and not _is_blank(body[index - 1]):
                gap = index
                gaps += 1
        return gap if gaps == 1 and self.reading.forgiving else -1

    def content_end(self, start: i64, end: i64) -> i64:
        """Where a line ends without its comment and trailing space. A NUL cuts it too."""
        body = self.body
        stop = start
        while stop < end:
            octet: i64 = body[stop]
            if octet <= HASH and octet in (HASH, NUL):
                break
            stop += 1
        while stop > start and is_space(body[stop - 1]):
            stop -= 1
        return stop

    def token_end(self, start: i64, end: i64) -> i64:
        """Where the token in a User-agent value ends. The wildcard is a token too."""
        body = self.body
        reading = self.reading
        if not reading.forgiving:
            return self.content_end(start, end)
        if start < end and body[start] == STAR:
            alone = self.content_end(start, end) == start + 1 or is_space(body[start + 1])
            return start + 1 if alone else start
        digits = not reading.google_quirks
        while start < end:
            octet: i64 = body[start]
            if not (is_token_symbol(octet) or (digits and is_digit(octet))):
                break
            start += 1
        return start


def skip_spaces(body: bytes, start: i64, end: i64) -> i64:
    while start < end and is_space(body[start]):
        start += 1
    return start


def spells(body: bytes, start: i64, end: i64, word: bytes) -> bool:
    """Whether the bytes from `start` begin with the lower-case `word`, in any letter case."""
    size: i64 = len(word)
    if end - start < size:
        return False
    for index in range(size):
        octet: i64 = body[start + index]
        wanted: i64 = word[index]
        if octet != wanted and not ((octet | CASE_BIT) == wanted and is_letter(octet)):
            return False
    return True


def _ends_line(octet: i64) -> bool:
    return octet in (LF, CR)


def _is_blank(octet: i64) -> bool:
    return octet in (SPACE, TAB)


def _known_key(body: bytes, start: i64, end: i64) -> tuple[i64, i64]:
    initial: i64 = body[start]
    initial |= CASE_BIT
    if initial == LOWER_D and spells(body, start, end, b"disallow"):
        return DISALLOW, start + 8
    if initial == LOWER_U and spells(body, start, end, AGENT_KEY):
        return AGENT, start + 10
    if initial == LOWER_A and spells(body, start, end, b"allow"):
        return ALLOW, start + 5
    return OTHER, end


def _mistyped_key(body: bytes, start: i64, end: i64) -> tuple[i64, i64]:
    initial: i64 = body[start]
    initial |= CASE_BIT
    if initial == LOWER_D:
        return _typo(body, start, end, DISALLOW, _DISALLOW_TYPOS)
    if initial == LOWER_U:
        return _typo(body, start, end, AGENT, AGENT_TYPOS)
    return OTHER, end


def _typo(body: bytes, start: i64, end: i64, kind: i64, typos: list[bytes]) -> tuple[i64, i64]:
    for typo in typos:
        if spells(body, start, end, typo):
            return kind, start + len(typo)
    return OTHER, end


def _after_bom(body: bytes, reading: Reading) -> i64:
    matched: i64 = 0
    while matched < 3 and matched < len(body) and body[matched] == BOM[matched]:
        matched += 1
    return matched if matched == 3 or reading.forgiving else 0


def _size_cut(body: bytes, reading: Reading) -> i64:
    """The end of the last whole line within the limit: half a rule would match too much."""
    if len(body) <= SIZE_LIMIT or reading.google_quirks:
        return len(body)
    last_end = max(body.rfind(b"\n", 0, SIZE_LIMIT + 1), body.rfind(b"\r", 0, SIZE_LIMIT + 1))
    return min(last_end + 1, SIZE_LIMIT)
