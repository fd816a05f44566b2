"""Address ranges, the table of private and CDN ones, and the spotting of anonymised addresses.

An address is its 4 or 16 bytes, which sort as the addresses do.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from ipaddress import ip_address, summarize_address_range
from socket import AF_INET, AF_INET6, inet_pton

from botstance._util.patterns import regex
from botstance._util.wording import listed, shortened, words_in
from botstance.errors import InputError
from botstance.registry.toml_files import cdn_networks

# The first address and the last.
Range = tuple[bytes, bytes]

# IPv4-mapped, and the well-known prefix of NAT64.
_WRAPPERS = (bytes(10) + b"\xff\xff", b"\0\x64\xff\x9b" + bytes(8))
_RANGE = regex(r"([^/-]+)(?:/([0-9]{1,3})|-([^/-]+))?")

# Where a proxy may stand. `net.addresses` asks something else, what is safe to dial, and so also
# refuses documentation addresses. Here they are public, since people test with them.
_PRIVATE = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
    *("172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
    *("::/127", "64:ff9b:1::/48", "fc00::/7", "fe80::/9", "ff00::/8"),
)

# How many last bits were zeroed, by the size of an address in bytes. Empty for an ordinary log.
HiddenBits = Mapping[int, int]

_FEWEST_BITS = 8


def packed(text: str) -> bytes:
    """An address's bytes, or none. Brackets, a zone and an IPv6 wrapper are dropped."""
    try:
        if ":" not in text:
            return inet_pton(AF_INET, text)
        address = inet_pton(AF_INET6, text.strip("[]").partition("%")[0])
    except (OSError, ValueError):
        return b""
    return address[12:] if address.startswith(_WRAPPERS) else address


def parse_range(text: str) -> Range | None:
    """The range of an address, a CIDR block or `first-last`, or None."""
    match = _RANGE.fullmatch(text)
    if not match or not (first := packed(match[1])):
        return None
    if match[2] is None:
        last = packed(match[3] or match[1])
        return (first, last) if len(first) == len(last) and first <= last else None
    size = len(first)
    free_bits = (128 if ":" in match[1] else 32) - int(match[2])
    if not 0 <= free_bits <= 8 * size:
        return None
    return widened(first, first, free_bits)


def parse_ranges(texts: Iterable[str]) -> list[Range]:
    """The ranges of texts that are known to be valid."""
    return [found for text in texts if (found := parse_range(text))]


def joined(ranges: Iterable[Range]) -> list[Range]:
    """The same addresses in the fewest ranges, in order, IPv4 first."""
    runs: list[Range] = []
    # The sort by size keeps the order within each.
    for first, last in sorted(sorted(ranges), key=lambda each: len(each[0])):
        start, end = runs[-1] if runs else (b"", b"")
        if len(end) == len(first) and int.from_bytes(first) <= int.from_bytes(end) + 1:
            runs[-1] = start, max(end, last)
        else:
            runs.append((first, last))
    return runs


def blocks_in(ranges: Iterable[Range]) -> list[str]:
    """The CIDR blocks of each range."""
    return [
        str(block)
        for first, last in ranges
        for block in summarize_address_range(ip_address(first), ip_address(last))
    ]


def widened(first: bytes, last: bytes, free_bits: int) -> Range:
    """From the start of the first address's block of this size to the end of the last one's."""
    size, mask = len(first), (1 << free_bits) - 1
    start, end = int.from_bytes(first) & ~mask, int.from_bytes(last) | mask
    return start.to_bytes(size), end.to_bytes(size)


class RangeSet:
    def __init__(self, ranges: Iterable[Range]) -> None:
        # By address size: where each run starts, and the least bytes that sort after its end.
        self._edges: dict[int, list[bytes]] = {0: [], 4: [], 16: []}
        for first, last in joined(ranges):
            self._edges[len(first)] += (first, last + b"\0")

    def holds(self, address: bytes) -> bool:
        return bisect_right(self._edges[len(address)], address) & 1 == 1

    def splits(self, block: Range) -> bool:
        """Whether it holds some of the block's addresses, but not all."""
        first, last = block
        edges = self._edges[len(first)]
        return bisect_right(edges, first) != bisect_right(edges, last)


@cache
def named_ranges() -> dict[str, list[Range]]:
    """The ranges that a user may name with a word: each CDN's, and `private`."""
    named = {**cdn_networks(), "private": _PRIVATE}
    return {name: parse_ranges(networks) for name, networks in named.items()}


@cache
def private_addresses() -> RangeSet:
    return RangeSet(named_ranges()["private"])


@cache
def intermediaries() -> RangeSet:
    """The private addresses and the CDNs' edges, behind which any client may be."""
    return RangeSet(each for ranges in named_ranges().values() for each in ranges)


def proxy_predicate(values: str | Iterable[str]) -> Callable[[str], bool]:
    """Whether an address is among these CIDR blocks, addresses, CDNs' names or `private`."""
    ranges: list[Range] = []
    for word in words_in(values):
        if word in named_ranges():
            ranges += named_ranges()[word]
        elif found := parse_range(word):
            ranges.append(found)
        else:
            choices = listed(["an address", "a CIDR block", *named_ranges()], last="or")
            raise InputError(f"{shortened(word)!r} is no proxy; give {choices}")
    holds = RangeSet(ranges).holds
    return lambda address: holds(packed(address))


def hidden_bits(clients: Iterable[str]) -> HiddenBits:
    """What a sample of one log's clients, people included, shows of its anonymising.

    One real address in 256 ends in a zero byte, so it takes all of them, or several and a quarter:
    anonymising may have been switched on partway.
    """
    is_intermediary = intermediaries().holds
    addresses = {each for each in map(packed, set(clients)) if each and not is_intermediary(each)}
    hidden = {}
    for size in (4, 16):
        zeros = [_last_zeros(each) for each in addresses if len(each) == size]
        zeroed = [each for each in zeros if each >= _FEWEST_BITS]
        if zeroed and len(zeroed) >= min(len(zeros), max(3, len(zeros) / 4)):
            # Tools zero whole bytes or half bytes; further zeros are chance.
            hidden[size] = min(zeroed) // 4 * 4
    return hidden


def block_of(address: bytes, hidden: HiddenBits) -> Range | None:
    """The addresses that would have been logged as this one. None if it is whole."""
    bits = hidden.get(len(address))
    if not bits or _last_zeros(address) < bits:
        return None
    return widened(address, address, bits)


def _last_zeros(address: bytes) -> int:
    number = int.from_bytes(address)
    return (number & -number).bit_length() - 1
