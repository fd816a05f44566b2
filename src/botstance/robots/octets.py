"""Names for the bytes that the syntax gives a meaning, and tests on single bytes."""

import re
from typing import Final

from mypy_extensions import i64

NUL: Final = 0
TAB: Final = 9
LF: Final = 10
CR: Final = 13
SPACE: Final = 32
HASH: Final = 35
DOLLAR: Final = 36
PERCENT: Final = 37
STAR: Final = 42
HYPHEN: Final = 45
DOT: Final = 46
SLASH: Final = 47
COLON: Final = 58
SEMICOLON: Final = 59
QUESTION: Final = 63
UNDERSCORE: Final = 95
LOWER_A: Final = 97
LOWER_D: Final = 100
LOWER_I: Final = 105
LOWER_S: Final = 115
LOWER_U: Final = 117
TILDE: Final = 126
NON_ASCII: Final = 128
CASE_BIT: Final = 32

_ESCAPED_BYTE: Final = re.compile(r"[\udc80-\udcff]")
_NO_ESCAPED_BYTE: Final = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")


def is_space(octet: i64) -> bool:
    return octet == SPACE or TAB <= octet <= CR


def is_letter(octet: i64) -> bool:
    return LOWER_A <= (octet | CASE_BIT) < LOWER_A + 26


def is_digit(octet: i64) -> bool:
    return 48 <= octet <= 57


def is_hex(octet: i64) -> bool:
    return is_digit(octet) or LOWER_A <= (octet | CASE_BIT) < LOWER_A + 6


def is_token_symbol(octet: i64) -> bool:
    """What RFC 9309 admits in a product token, which is no digit."""
    return is_letter(octet) or octet in (HYPHEN, UNDERSCORE)


def is_unreserved(octet: i64) -> bool:
    return is_token_symbol(octet) or is_digit(octet) or octet in (DOT, TILDE)


def is_unsafe(octet: i64) -> bool:
    """ASCII that cannot stand in a URI: controls, a space, a backslash and "<>^`{|}."""
    return NUL < octet <= SPACE or octet in (34, 60, 62, 92, 94, 96, 123, 124, 125, 127)


# A table, because every byte of every path is looked up, and branches there are hard to predict.
_PLAIN: Final = bytes(
    [code > PERCENT and code != STAR and not is_unsafe(code) for code in range(NON_ASCII)]
)


def is_plain(octet: i64) -> bool:
    """Whether the byte stands for itself in a pattern or a path, in every reading."""
    return octet < NON_ASCII and _PLAIN[octet] != 0


def all_plain(text: str, start: i64) -> bool:
    """Whether nothing from `start` on is a wildcard or could change in normalising."""
    plain = _PLAIN
    for index in range(start, i64(len(text))):
        symbol: i64 = ord(text[index])
        if symbol >= NON_ASCII or plain[symbol] == 0:
            return False
    return True


def symbol_bit(octet: i64) -> i64:
    one: i64 = 1
    return one << (octet % 61)


def symbols_in(text: str) -> i64:
    """The text's symbols as bits. A text holds another only if it has all of that one's bits."""
    symbols: i64 = 0
    for index in range(i64(len(text))):
        symbols |= symbol_bit(ord(text[index]))
    return symbols


def to_octets(text: str) -> bytes:
    """UTF-8, with the bytes that `surrogateescape` stands for put back. Never raises."""
    try:
        return text.encode("utf-8")
    except UnicodeEncodeError:
        return _NO_ESCAPED_BYTE.sub("\ufffd", text).encode("utf-8", "surrogateescape")


def escaped_text(octets: bytes) -> str:
    """A byte that is not UTF-8 becomes its percent-escape, which crawlers match in the same way."""
    text = octets.decode("utf-8", "surrogateescape")
    return _ESCAPED_BYTE.sub(lambda stray: f"%{ord(stray[0]) & 0xFF:02X}", text)
