"""How a fetch fails: its exceptions as enumerated failures, and redirects that lead nowhere."""

import errno
import os
import re
import ssl
from collections.abc import Sequence
from urllib.parse import urljoin

import aiohttp
from aiohttp.http import HttpProcessingError

from botstance.net.origin import Origin, has_scheme, split_url
from botstance.stance.capture import Failure, Redirect


class FetchError(Exception):
    """A failure that the client finds itself."""

    def __init__(self, failure: Failure, detail: str) -> None:
        self.failure = failure
        self.detail = detail


class PrivateAddressError(OSError):
    """Raised in place of a socket. As an OSError it lets a host's other addresses be tried."""


FETCH_ERRORS = (FetchError, aiohttp.ClientError, HttpProcessingError, OSError, MemoryError)

_SHORTAGES = frozenset({errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.EADDRINUSE})
# No route, no local address or port to call from, or this machine's own firewall.
_NO_WAY_OUT = frozenset(
    {
        errno.ENETDOWN,
        errno.ENETUNREACH,
        errno.EADDRNOTAVAIL,
        errno.EAFNOSUPPORT,
        errno.EPERM,
        errno.EACCES,
    }
)

# What OpenSSL, by version, says of a peer that answers a handshake in plain text.
_NOT_TLS = frozenset(
    {"WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG", "UNKNOWN_PROTOCOL"}
)


def explain(error: Exception) -> tuple[Failure, str]:
    """The failure and its detail. aiohttp's own messages can hold a proxy's password."""
    if isinstance(error, OSError) and (ours := _our_failure(error)):
        return ours
    match error:
        case FetchError():
            return error.failure, error.detail
        case MemoryError():
            return Failure.NO_RESOURCES, os.strerror(errno.ENOMEM)
        case aiohttp.ClientHttpProxyError(status=502 | 503 | 504):
            return Failure.CONNECTION, f"the proxy could not reach the site (HTTP {error.status})"
        case aiohttp.ClientHttpProxyError():
            return Failure.PROXY, f"it answered HTTP {error.status}"
        case aiohttp.ClientProxyConnectionError():
            return Failure.PROXY, f"cannot connect to {error.host}:{error.port}"
        case aiohttp.ClientConnectorCertificateError():
            return Failure.CERTIFICATE, getattr(error.certificate_error, "verify_message", "")
        case aiohttp.ClientConnectorDNSError():
            return Failure.DNS, f"{error.host} ({error.strerror})"
        case aiohttp.ClientConnectorError():
            return _explain_connecting(error.os_error, error.host)
        case aiohttp.ClientPayloadError():
            return Failure.INCOMPLETE_BODY, ""
        case aiohttp.ClientResponseError() | HttpProcessingError():
            return Failure.BAD_RESPONSE, _breach_in(error.message)
        case aiohttp.InvalidURL():
            return Failure.BAD_URL, ""
        case OSError():
            return Failure.CONNECTION, _describe(error)
        case _:
            return Failure.CONNECTION, "the server closed it without an answer"


def _breach_in(message: str) -> str:
    """What aiohttp's parser found wrong, less the reply's own bytes, which it quotes after."""
    words = re.split(r"b?['\"](?<!can')", " ".join(message.split()), maxsplit=1)[0]
    return words.rstrip(": ")


def _our_failure(error: OSError) -> tuple[Failure, str] | None:
    if isinstance(error, aiohttp.ClientSSLError):
        return None
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    codes = _codes(cause)
    if short := codes & _SHORTAGES:
        return Failure.NO_RESOURCES, os.strerror(min(short))
    # A site's IPv6 address may be out of reach while its IPv4 address fails by itself.
    if codes and codes <= _NO_WAY_OUT:
        return Failure.NO_NETWORK, os.strerror(min(codes))
    return None


def _codes(error: OSError) -> set[int]:
    """When a host's addresses fail in different ways, only the joined message tells how."""
    # OpenSSL numbers its errors in its own way.
    if isinstance(error, ssl.SSLError) or isinstance(error.__cause__, ssl.SSLError):
        return set()
    if error.errno:
        return {error.errno}
    return set(map(int, re.findall(r"\[Errno (\d+)]", str(error))))


def _explain_connecting(cause: OSError, host: str) -> tuple[Failure, str]:
    if isinstance(cause, PrivateAddressError):
        return Failure.PRIVATE_ADDRESS, host
    if isinstance(cause, ssl.SSLError):
        if cause.reason in _NOT_TLS:
            return Failure.NO_TLS, host
        return Failure.TLS, _describe(cause)
    # A connection can be reset before the request only during the TLS handshake.
    if isinstance(cause, ConnectionResetError):
        return Failure.NO_TLS, host
    if isinstance(cause, ConnectionRefusedError) or errno.ECONNREFUSED in _codes(cause):
        return Failure.CONNECTION_REFUSED, host
    return Failure.CONNECTION, _describe(cause)


def _describe(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return (error.reason or "").lower().replace("_", " ")
    return os.strerror(error.errno) if error.errno else str(error)


def next_hop(redirects: Sequence[Redirect], location: str | None, most: int) -> tuple[Origin, str]:
    """The origin and URL that the last of `redirects` points to. Raises FetchError."""
    last = redirects[-1]
    if not location:
        raise FetchError(Failure.BAD_REDIRECT, f"HTTP {last.status} with no Location")
    try:
        target = urljoin(last.url, location)
        if not has_scheme(target):
            raise ValueError(target)
        origin, path = split_url(target)
    except ValueError:
        raise FetchError(Failure.BAD_REDIRECT, f"to {location[:200]!a}") from None
    url = origin.url(path)
    if any(url == earlier.url for earlier in redirects):
        raise FetchError(Failure.REDIRECT_LOOP, f"back to {url}")
    if len(redirects) > most:
        raise FetchError(Failure.TOO_MANY_REDIRECTS, f"more than {len(redirects) - 1}")
    return origin, url
