"""A search for the lines that may be User-agent lines, which looks at under half of the bytes."""

from typing import Final

from mypy_extensions import i64

from botstance.robots.octets import CASE_BIT, COLON, CR, LF, LOWER_U, SPACE, is_space, symbol_bit
from botstance.robots.source import AGENT_KEY, AGENT_TYPOS, SourceText

ANY_INITIAL: Final = -1
# The shortest spelling of the key has nine letters, so one such step lands on three of them.
_STRIDE: Final = 7


def _code_of(first: i64, second: i64, third: i64) -> i64:
    """Three bytes as a number, the same in any letter case."""
    return (first & 31) << 10 | (second & 31) << 5 | third & 31


def _trigram_table() -> bytes:
    table = bytearray(1 << 15)
    for key in (AGENT_KEY, *AGENT_TYPOS):
        for index in range(_STRIDE):
            table[_code_of(key[index], key[index + 1], key[index + 2])] = 1
    return bytes(table)


_IN_KEY: Final = _trigram_table()


def initials_of(names: tuple[str, ...] | None) -> i64:
    if names is None:
        return ANY_INITIAL
    initials: i64 = 0
    for name in names:
        if not name:
            return ANY_INITIAL
        initials |= symbol_bit(i64(ord(name[0])) | CASE_BIT)
    return initials


def skim(source: SourceText, start: i64, initials: i64) -> i64:
    """The first line from the one at `start` that may name a token with one of these initials."""
    body = source.body
    limit = source.limit
    in_key = _IN_KEY
    position = start
    while 0 <= position < limit - 2:
        if in_key[_code_of(body[position], body[position + 1], body[position + 2])] != 0:
            key = position
            while key > start and position - key < _STRIDE and not _is_u(body[key]):
                key -= 1
            if _is_u(body[key]) and not names_another(body, key, limit, initials):
                line = _line_opened_by(body, key, start)
                if line >= 0:
                    return line
        position += _STRIDE
    return limit


def _is_u(octet: i64) -> bool:
    return octet | CASE_BIT == LOWER_U


def _line_opened_by(body: bytes, key: i64, first_line: i64) -> i64:
    """Where the key's line starts, if only spaces stand before the key. Else -1."""
    while key > first_line:
        before: i64 = body[key - 1]
        if before in (LF, CR):
            break
        if not is_space(before):
            return -1
        key -= 1
    return key


def names_another(body: bytes, key: i64, limit: i64, initials: i64) -> bool:
    """Whether a glance shows no rule, and no token with these initials. False proves nothing."""
    colon = key + len("user-agent")
    if colon + 2 >= limit or not _is_u(body[key]):
        return False
    if body[colon] != COLON or body[colon + 1] != SPACE:
        return False
    initial: i64 = body[colon + 2]
    return initial > SPACE and initials & symbol_bit(initial | CASE_BIT) == 0
