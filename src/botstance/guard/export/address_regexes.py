"""Regexes for addresses in text, since no server looks up each hop of a forwarding header.

They are exact for IPv4. For IPv6 they may hold more, which only lets a request through.
"""

from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network, IPv6Network, ip_network
from itertools import groupby

from botstance.guard.export.model import ForgeryTest, Model
from botstance.guard.export.path_regexes import LONGEST_REGEX, alternations

# An IPv4 address in IPv6's own digits.
_WRAPPED = r"::ffff:[0-9a-f]+:|64:ff9b:"


def address_regexes(networks: Iterable[str]) -> Iterator[str]:
    """Groups of which one matches from the start of each such address. A sign must follow it."""
    blocks = map(ip_network, networks)
    spelt = sorted({_ipv4(x) if isinstance(x, IPv4Network) else _ipv6(x) for x in blocks})
    # The rest is empty for a block such as 10.0.0.0/8, which its start alone decides.
    branches = (
        f"{start}(?:{either})"
        for start, same in groupby(spelt, lambda each: each[0])
        for either in alternations((rest for _, rest in same), LONGEST_REGEX // 2)
    )
    return (f"(?:{either})" for either in alternations(branches, LONGEST_REGEX - 200))


def holds_bot(forgery: ForgeryTest) -> list[str]:
    """Regexes for the forwarding headers, between spaces, if a hop is on the bot's list."""
    return [rf".*[^\d.]{each}" for each in address_regexes(forgery.networks)]


def hides_client(model: Model) -> list[str]:
    """The same, if the first hop is a CDN's edge or some hop cannot be read."""
    first = (rf"[^.:]*(?:::ffff)?[^\d.]{each}" for each in address_regexes(model.cdn_networks))
    return [*first, f".*(?:{_WRAPPED})"]


def _ipv4(block: IPv4Network) -> tuple[str, str]:
    first, last = block[0].packed, block[-1].packed
    count = max(1, -(-block.prefixlen // 8))
    octets = [_between(*pair) for pair in zip(first[:count], last[:count], strict=True)]
    return rf"{octets[0]}\.", "".join(rf"{each}\D" for each in octets[1:])


def _between(low: int, high: int) -> str:
    if low == high:
        return str(low)
    decades = (list(run) for _, run in groupby(range(low, high + 1), lambda each: each // 10))
    ways = (f"{str(run[0])[:-1]}[{run[0] % 10}-{run[-1] % 10}]" for run in decades)
    return f"(?:{'|'.join(ways)})"


def _ipv6(block: IPv6Network) -> tuple[str, str]:
    """Up to the first group that may be zero, and so left out."""
    digits = block[0].packed.hex()[: min(block.prefixlen // 4, 16)]
    groups = []
    for start in range(0, len(digits), 4):
        known = digits[start : start + 4]
        if not known.strip("0"):
            break
        groups.append(f"0*{known.lstrip('0')}{'[0-9a-f]' * (4 - len(known))}:")
    return (groups[0], "".join(groups[1:])) if groups else ("[0-9a-f]*:", "[0-9a-f]*:")
