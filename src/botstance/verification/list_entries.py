"""The ranges that one entry, row or record of a list means. A doubtful one is an error."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from botstance._util.patterns import regex
from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.verification.ranges import Range, packed, parse_range

Role = Literal["first", "last", "length"]

# By the size of an address. No crawler has a wider block, so one is a typo or a cut line.
_MOST_FREE_BITS = {4: 24, 16: 112}
# A block written from an address inside it is taken for the whole, up to this width.
_MOST_LOOSE_BITS = {4: 8, 16: 96}

_ADDRESS = r"(?:[0-9]{1,3}(?:\.[0-9*]{1,3}){2}[./]|[0-9a-f]{4}:[0-9a-f]{0,4}:|::ffff:)[\w.:*%]*"
_DASH = r"(?:[-\u2010-\u2015\u2212~]+>?|\u2192|\.{2,3}|\bto\b)"
# Whatever starts like an address, so that a damaged entry is met and not passed over.
ENTRY = regex(
    rf"(?<![\w./])(?P<first>{_ADDRESS})"
    rf"(?:/ ?(?P<length>[\w.]*)| / ?(?P<spaced>[0-9.]+)| *{_DASH} *(?P<last>[0-9][\w.:]*|$))?",
    re.IGNORECASE,
)
_INVISIBLE = regex(r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_NETMASKS = {(2**32 - 2 ** (32 - length)).to_bytes(4): length for length in range(1, 33)}
_MASK = regex(r"(?:255|0)(?:\.[0-9]+){3}")
_LENGTH = regex(rf"/?(?:[0-9]{{1,3}}|{_MASK.pattern})")
_NUMBER_NEXT = regex(r"[\s\"',;|]+/?([0-9]{1,3})(?:\.0)?(?![\w.:/-])")
_WHOLE_NUMBER = regex(r"^([0-9]+)[.,]0+$")
_OF_AN_ADDRESS = r"(?:ip(?:v[46])?|addr|address|range|host|usable)*"
_ROLES: dict[Role, re.Pattern[str]] = {
    "first": regex(rf"{_OF_AN_ADDRESS}(?:start|first|from|begin|low|min){_OF_AN_ADDRESS}"),
    "last": regex(rf"{_OF_AN_ADDRESS}(?:end|last|to|stop|high|max){_OF_AN_ADDRESS}"),
    "length": regex(r".*(?:len|length|bits|mask|prefix|prefixsize|cidr|subnet)"),
}


def plain(text: str) -> str:
    """The text without the invisible and wide characters that come with pasting."""
    return text if text.isascii() else _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@lru_cache(maxsize=256)
def role_of(name: str) -> Role | None:
    """Which part of a range a column or a key of this name holds."""
    name = letters(name)[:40]
    return next((role for role, names in _ROLES.items() if names.fullmatch(name)), None)


def range_of(entry: str) -> Range:
    """The range of an address, `address/length`, `address/netmask` or `first-last`."""
    address, slash, length = entry.partition("/")
    if "." in length:
        length = str(_NETMASKS.get(packed(length), length))
    if not (found := parse_range(address + slash + length)):
        raise InputError(f"{shortened(entry)!r} is no address or CIDR block")
    size, free_bits = len(found[0]), (_count(found) - 1).bit_length()
    if free_bits > _MOST_FREE_BITS[size]:
        raise InputError(f"{entry!r} is too wide for a crawler; is it mistyped or cut short?")
    if slash and free_bits > _MOST_LOOSE_BITS[size] and packed(address) != found[0]:
        raise InputError(f"{entry!r} is not the start of a /{length} block; is the length right?")
    return found


def in_row(row: str) -> list[Range]:
    """Every range in a text. Two lone addresses may be the ends of one."""
    entries: list[str] = []
    for match in ENTRY.finditer(row):
        entry = match["first"].replace("...", "-").replace("..", "-")
        if (length := match["spaced"] or match["length"]) is not None:
            entry += f"/{length}"
        elif match["last"] is not None:
            entry += f"-{match['last']}"
        if _MASK.fullmatch(entry) and entries and packed(entries[-1]):
            entry = f"{entries.pop()}/{entry}"
        elif packed(entry) and (number := _NUMBER_NEXT.match(row, match.end())):
            _refuse_split_block(entry, number[1])
        entries.append(entry if entry.count(".") < 4 else entry.removesuffix("."))
    lone = [each for each in entries if packed(each)]
    if len(lone) == 2 and _are_ends(*lone):
        entries = [*(each for each in entries if each not in lone), "-".join(lone)]
    return [range_of(each) for each in entries]


def in_record(fields: Sequence[tuple[str, str]]) -> list[Range]:
    """The ranges in named values, where a range may be spread over two of them."""
    parts: dict[Role, str] = {}
    rest: list[str] = []
    lacks_length = False
    for name, value in fields:
        role, value = role_of(name), _WHOLE_NUMBER.sub(r"\1", value)
        if role and (_LENGTH.fullmatch(value) if role == "length" else packed(value)):
            if role in parts:
                raise InputError(f"{shortened(name)!r} is one of several; give a range a row")
            parts[role] = value
        elif ENTRY.search(value):
            rest.append(value)
        elif role == "length" and letters(name).endswith(("len", "length", "mask", "bits")):
            lacks_length = True
    first, last = parts.get("first"), parts.get("last")
    if first and last:
        return [range_of(f"{first}-{last}"), *in_row(",".join(rest))]
    lone = [first] if first else [each for each in rest if packed(each)]
    if "length" in parts and len(lone) == 1:
        block = range_of(f"{lone[0]}/{parts['length'].lstrip('/')}")
        return [block, *in_row(",".join(each for each in rest if each not in lone))]
    if half := first or last or (lone and (lacks_length or "length" in parts) and lone[0]):
        raise InputError(f"{half!r} is half a range; write it as 192.0.2.0/24")
    return in_row(",".join(rest))


def _count(block: Range) -> int:
    return int.from_bytes(block[1]) - int.from_bytes(block[0]) + 1


def _refuse_split_block(address: str, length: str) -> None:
    """Refuse an address and a number with no header: it may be a block's length or a count."""
    block = parse_range(f"{address}/{length}")
    if block and block[0] == packed(address) != block[1]:
        raise InputError(f"is {address} with {length} a block? Write it as {address}/{length}")


def _are_ends(first: str, last: str) -> bool:
    """Whether two addresses side by side are one range. They are if they span a CIDR block."""
    block = parse_range(f"{first}-{last}")
    if block is None or (count := _count(block)) <= 2:
        return False
    if count >= 8 and count.bit_count() == 1 and int.from_bytes(block[0]) % count == 0:
        return True
    shared = 2 if len(block[0]) == 4 else 4
    if block[0][:shared] == block[1][:shared] or (block[0][-1] <= 1 and block[1][-1] >= 254):
        raise InputError(
            f"are {first} and {last} the ends of a range? Join them with -, or give each a line"
        )
    return False
