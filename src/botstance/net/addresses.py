"""Keep a fetch away from private addresses."""

import asyncio
import socket
from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from aiohttp import AddrInfoType
from aiohttp.abc import AbstractResolver
from aiohttp.helpers import is_ip_address

from botstance.net.failures import PrivateAddressError

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# What `is_global` admits in some or all versions of Python.
_NOT_PUBLIC = (
    IPv4Network("168.63.129.16/32"),  # Azure's link to the host machine
    IPv4Network("192.0.0.0/24"),  # protocol assignments
    IPv4Network("224.0.0.0/4"),  # multicast
    IPv6Network("2001::/23"),  # protocol assignments, Teredo among them
    IPv6Network("3fff::/20"),  # documentation
)

_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
# Where only the proxy can reach DNS, a local lookup must not use up the fetch's deadline.
_LOOKUP_SECONDS = 2.0


def is_public(address: str) -> bool:
    """Whether an IP address is public. One that wraps an IPv4 address is judged by that."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif (wrapped := ip.ipv4_mapped or ip.sixtofour) is not None:
            ip = wrapped
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not any(ip in network for network in _NOT_PUBLIC)


class PublicAddresses:
    """Opens sockets only to public addresses, and says whether a host has any."""

    def __init__(self, is_public: Callable[[str], bool], resolver: AbstractResolver) -> None:
        self.is_public = is_public
        self._resolver = resolver

    def open_public_socket(self, addr_info: AddrInfoType) -> socket.socket:
        """A socket factory: it sees the very address to be dialled, so DNS cannot change it."""
        family, kind, protocol, _, address = addr_info
        if not self.is_public(str(address[0])):
            # aiohttp keeps the class of several addresses' errors only if their texts are equal.
            raise PrivateAddressError("private address")
        return socket.socket(family, kind, protocol)

    async def publicness(self, host: str) -> set[bool]:
        """Whether each address of a host is public, as far as can be told behind a proxy."""
        if is_ip_address(host):
            return {self.is_public(host)}
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                answers = await self._resolver.resolve(host, family=socket.AF_UNSPEC)
        except OSError:
            return {"." in host and not host.endswith(_LOCAL_SUFFIXES)}
        return {self.is_public(answer["host"]) for answer in answers}
