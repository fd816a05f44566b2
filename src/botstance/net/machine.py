"""This machine's side of a fetch: its trusted authorities, proxy, open files and resolver."""

import asyncio
import os
import socket
import ssl
import sys
import time
from contextlib import suppress
from functools import lru_cache
from secrets import token_hex
from urllib.request import getproxies, proxy_bypass

from aiodns.error import ARES_ENODATA, ARES_ENOTFOUND, DNSError
from aiohttp import AsyncResolver
from aiohttp.abc import ResolveResult
from yarl import URL

from botstance.net.failures import FetchError
from botstance.net.origin import Origin, has_scheme
from botstance.stance.capture import Failure

# For the resolver, the store, and modules that are imported late.
_SPARE_FILES = 16
_PROBE_SECONDS = 2.0
_PROBE_HOLDS_SECONDS = 10.0
_MOST_NAMES = 50_000


def most_fetches(wanted: int) -> int:
    """How many of the `wanted` fetches at once the process's limit of open files allows."""
    if sys.platform == "win32":
        return wanted
    import resource

    room = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if room == resource.RLIM_INFINITY:
        return wanted
    with suppress(OSError):
        room -= len(os.listdir("/dev/fd"))
    # A host with several addresses may be dialled at more than one.
    return max(1, min(wanted, (room - _SPARE_FILES) * 3 // 4))


def tls_context(ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext:
    """Trust in the authorities of `ca_file` or `SSL_CERT_FILE`, or else in the system's."""
    if ca_file is None:
        return _system_trust(ssl.get_default_verify_paths())
    context = _for_clients(ssl.SSLContext)
    context.load_verify_locations(ca_file)
    return context


@lru_cache(maxsize=1)
def _system_trust(paths: ssl.DefaultVerifyPaths) -> ssl.SSLContext:
    is_chosen = paths.openssl_cafile_env in os.environ or paths.openssl_capath_env in os.environ
    # Where OpenSSL's own files are the trust, truststore would read them at every connection.
    if (paths.cafile or paths.capath) and (is_chosen or sys.platform == "linux"):
        context = _for_clients(ssl.SSLContext)
        context.load_default_certs()
        return context
    import truststore

    return _for_clients(truststore.SSLContext)


def _for_clients(kind: type[ssl.SSLContext]) -> ssl.SSLContext:
    # Not `create_default_context`, which since Python 3.13 rejects authorities that curl accepts.
    context = kind(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])
    return context


class Resolver(AsyncResolver):
    """A resolver that can tell its own silence from that of a site's name servers."""

    def __init__(self, nameservers: tuple[str, ...]) -> None:
        super().__init__(nameservers=nameservers or None)
        self._unanswered: set[str] = set()
        self._probing = asyncio.Lock()
        self._is_down, self._known_until = False, 0.0

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if len(self._unanswered) >= _MOST_NAMES:
            self._unanswered.clear()
        self._unanswered.add(host)
        try:
            answers = await super().resolve(host, port, family)
        except OSError as error:
            if _is_an_answer(error):
                self._unanswered.discard(host)
            raise
        self._unanswered.discard(host)
        return answers

    async def failed_us(self, host: str) -> bool:
        """Whether the host's lookup got no answer, and a lookup of another name gets none."""
        if host not in self._unanswered:
            return False
        async with self._probing:
            if time.monotonic() > self._known_until:
                self._is_down = not await self._answers()
                self._known_until = time.monotonic() + _PROBE_HOLDS_SECONDS
        return self._is_down

    async def _answers(self) -> bool:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                # A new name each time, since a cache still answers when the network is down.
                await super().resolve(f"{token_hex(6)}.example.net.")
        except OSError as error:
            return _is_an_answer(error)
        return True


def _is_an_answer(error: OSError) -> bool:
    """Whether the resolver said that the name has no address."""
    cause = error.__cause__
    return isinstance(cause, DNSError) and cause.args[0] in (ARES_ENOTFOUND, ARES_ENODATA)


class Proxies:
    def __init__(self) -> None:
        self._by_scheme = getproxies()

    def choose(self, origin: Origin) -> URL | None:
        scheme = origin.scheme or "https"
        address = origin.host if origin.port is None else f"{origin.host}:{origin.port}"
        if (setting := self._by_scheme.get(scheme)) is None or proxy_bypass(address):
            return None
        with suppress(ValueError):
            proxy = URL(setting if has_scheme(setting) else f"http://{setting}")
            if proxy.scheme in ("http", "https") and proxy.host:
                return proxy
        raise FetchError(Failure.PROXY, f"{scheme.upper()}_PROXY is not an http or https URL")
