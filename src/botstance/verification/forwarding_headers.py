"""The one reader of X-Forwarded-For and its kin: which address in them is the client's."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import islice

from botstance._util.patterns import regex
from botstance.verification.ranges import intermediaries, packed, private_addresses

# Where proxies name the client. The last keeps the first where a proxy overwrites that.
ADDRESS_HEADERS = (
    *("x-forwarded-for", "x-real-ip", "forwarded", "cf-connecting-ip", "true-client-ip"),
    *("fastly-client-ip", "x-original-forwarded-for"),
)

_MOST_HOPS = 8
_HOP = regex(r'[^\s,+;|"]+')
_ADDRESS = regex(
    r"(?<![0-9])(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![0-9])|[0-9a-f]{0,4}:[0-9a-f]{0,4}:[0-9a-f:.]*",
    re.IGNORECASE,
)


def header_texts(headers: Iterable[tuple[object, object]]) -> dict[str, str]:
    """A request's headers by lower-case name, with repeated ones joined, as HTTP says."""
    texts: dict[str, str] = {}
    for name, value in headers:
        key, text = _text(name).lower(), _text(value).strip(" \t")
        texts[key] = f"{texts[key]}, {text}" if key in texts else text
    return texts


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return ", ".join(map(_text, value)) if isinstance(value, list) else str(value or "")


def forwarded_text(headers: Mapping[str, str]) -> str:
    """All that proxies say of the client, from headers by lower-case name."""
    return ", ".join(headers[name] for name in ADDRESS_HEADERS if name in headers)


def hops_in(header: str) -> list[str]:
    """Each hop's address without its port, first the client's. Empty for a hop that has none."""
    found = map(_ADDRESS.search, _HOP.findall(header))
    return [each[0] if each and packed(each[0]) else "" for each in found]


def client_of(peer: str, header: str, trusts: Callable[[str], bool]) -> str:
    """The last hop that is no trusted proxy. Only the hops after it vouch for anything."""
    for hop in reversed(hops_in(header)):
        if not (hop and trusts(peer)):
            break
        peer = hop
    return peer


def clients_behind(headers: Mapping[str, str], trusts: Callable[[str], bool]) -> list[str]:
    """The client's address by the headers of a trusted proxy: two, if the headers disagree.

    A proxy sets either X-Forwarded-For or X-Real-IP, and may pass on the other as the client wrote
    it. Nothing says which, so both must be judged.
    """
    by_hops, by_real_ip = (
        client_of("", headers.get(name, ""), lambda hop: not hop or trusts(hop))
        for name in ("x-forwarded-for", "x-real-ip")
    )
    if by_hops and trusts(by_real_ip):
        return [by_hops]
    return [each for each in dict.fromkeys([by_hops, by_real_ip]) if each]


@lru_cache(maxsize=1024)
def possible_clients(header: str) -> tuple[str, ...]:
    """The public hops. A CDN's edge counts only as the first, where it hides the client."""
    clients = (
        hop
        for place, hop in enumerate(filter(None, hops_in(header)))
        if not (intermediaries() if place else private_addresses()).holds(packed(hop))
    )
    return tuple(islice(clients, _MOST_HOPS))
