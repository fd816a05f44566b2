"""One spelling for each origin and URL, whether typed, listed or sent in a redirect."""

import re
import socket
from ipaddress import IPv6Address
from urllib.parse import quote, urlsplit

from msgspec import Struct

from botstance._util.patterns import regex
from botstance._util.wording import without_credentials
from botstance.errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_SCHEMES_BY_PORT = {port: scheme for scheme, port in _DEFAULT_PORTS.items()}
_SCHEME = regex(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_BARE_IPV6 = regex(r"[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*", re.IGNORECASE)
# Underscores are not valid in host names, but real hosts have them.
_HOST_NAME = regex(r"(?=.{1,253}\Z)(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
# Most of a long list is already spelt right.
_PLAIN_HOST = regex(r"(?=.{1,253}\Z)(?:[a-z0-9_-]{1,63}\.)+[a-z]{2,63}")
_NUMBER = regex(r"[0-9]+|0x[0-9a-f]*")
_KEPT_IN_PATHS = "%/?:@!$&'()*+,;=[]"


class Origin(Struct, frozen=True):
    """The scheme, host and port that one robots.txt governs. Equal origins compare equal."""

    scheme: str | None
    """None for a bare host, which is tried with https first."""
    host: str
    """Lower-case ASCII; an IPv6 address has no brackets."""
    port: int | None = None
    """None for the scheme's default."""

    @property
    def authority(self) -> str:
        """The host as a URL spells it, with the port unless that is the default."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"

    @property
    def is_address(self) -> bool:
        """Whether the host is an IP address."""
        return ":" in self.host or self.host.replace(".", "").isdigit()

    def url(self, path: str) -> str:
        """The URL of a path here, by HTTPS unless the origin has a scheme."""
        return f"{self.scheme or 'https'}://{self.authority}{path}"


def has_scheme(text: str) -> bool:
    return _SCHEME.match(text) is not None


def parse_origin(text: str) -> Origin:
    """The origin of a host, `host:port` or URL, without credentials. Raises InputError."""
    return Origin(None, text) if _PLAIN_HOST.fullmatch(text) else split_url(text)[0]


def split_url(text: str) -> tuple[Origin, str]:
    """The origin, and the path and query as they are sent. Raises InputError."""
    url = text.strip()
    if not has_scheme(url):
        url = f"//[{url}]" if _BARE_IPV6.fullmatch(url) else f"//{url}"
    try:
        parts = urlsplit(url)
        host = _normalise_host(parts.hostname or "")
    except (ValueError, OSError):
        host = None
    if has_scheme(url) and url.partition(":")[0].lower() not in _DEFAULT_PORTS:
        raise InputError(f"{without_credentials(text)!r}: only http and https URLs can be fetched")
    # Without a scheme, "mailto:a@b.example" would read as credentials and a host.
    if host is None or "\\" in parts.netloc or (not parts.scheme and "@" in parts.netloc):
        raise InputError(f"{without_credentials(text)!r}: not a valid host")
    try:
        port = parts.port
    except ValueError:
        port = 0
    if port == 0:
        raise InputError(
            f"{without_credentials(text)!r}: the port must be a number from 1 to 65535"
        )

    scheme = parts.scheme or _SCHEMES_BY_PORT.get(port or 0)
    if scheme is not None and port == _DEFAULT_PORTS[scheme]:
        port = None
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        return Origin(scheme, host, port), quote(path, _KEPT_IN_PATHS, errors="surrogateescape")
    except UnicodeEncodeError:
        raise InputError(f"{without_credentials(text)!r}: not a valid URL") from None


def _normalise_host(host: str) -> str | None:
    if ":" in host:
        address = IPv6Address(host)
        return None if address.scope_id else str(address)
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    host = host.removesuffix(".")
    if not _HOST_NAME.fullmatch(host):
        return None
    if _NUMBER.fullmatch(host.rpartition(".")[2]):
        # Browsers and proxies read 127.1, 0x7f.0.0.1 and 2130706433 as addresses, so we must too.
        return socket.inet_ntoa(socket.inet_aton(host))
    return host


def twin_of(host: str) -> str:
    """The same host with or without `www`."""
    return host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"
