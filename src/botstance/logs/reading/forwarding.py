"""Find X-Forwarded-For in a line of the combined format, which has no place for it."""

from typing import Final

from botstance._util.patterns import regex
from botstance.logs.hit import is_address, plain_address
from botstance.logs.reading.collector import RequestCounter
from botstance.verification.ranges import packed, private_addresses

# An unquoted list straight after the known fields, or any quoted field.
_EXTRA_FIELD: Final = regex(r'^ ((?:[^\s",]+, ?)*[^\s",=]+)(?= |$)|"([^"]*)"')
# A client's port is a chance one. These are ports that an upstream server listens on.
_SERVERS_PORT: Final = regex(r":(?:\d{1,3}|\d0[08]\d|\d443|8888)$")


def forwarded_in(extra: str) -> str:
    """The first extra field that ends in a bare address, or else in one with a client's port."""
    with_port = ""
    for unquoted, quoted in _EXTRA_FIELD.findall(extra):
        hops: str = unquoted or quoted
        last = hops.rpartition(",")[2].strip()
        if is_address(last.strip("[]")):
            return hops
        if not with_port and is_address(plain_address(last)) and not _SERVERS_PORT.search(last):
            with_port = hops
    return with_port


def peer_and_hops(first: str, second: str, counter: RequestCounter) -> tuple[str, str]:
    """The peer and the header, from a line that starts with an address and one more column.

    Two addresses may also be a Host header and the peer. A client can write either header, so
    unless the first is a proxy or a private address, the peer is unknown.
    """
    hops = second.strip('"()')
    if "," in hops or hops != second or hops in ("-", "unknown"):
        return first, "" if hops == "-" else hops
    if not is_address(plain_address(hops)):
        return second, ""
    is_proxy = counter.trusts(first) or private_addresses().holds(packed(first))
    return (first if is_proxy else ""), hops
