"""What was read from a file or a server, kept so that it can be judged again offline."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

Headers = tuple[tuple[str, str], ...]
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})


class Failure(StrEnum):
    """Why a request ended without an answer. The values are stored, so they never change."""

    BAD_URL = "bad-url"
    DNS = "dns"
    CONNECTION_REFUSED = "connection-refused"
    CONNECTION = "connection"
    NO_TLS = "no-tls"
    TLS = "tls"
    CERTIFICATE = "certificate"
    PROXY = "proxy"
    TIMEOUT = "timeout"
    BAD_RESPONSE = "bad-response"
    INCOMPLETE_BODY = "incomplete-body"
    BAD_ENCODING = "bad-encoding"
    BAD_REDIRECT = "bad-redirect"
    REDIRECT_LOOP = "redirect-loop"
    TOO_MANY_REDIRECTS = "too-many-redirects"
    PRIVATE_ADDRESS = "private-address"
    NO_RESOURCES = "no-resources"
    NO_NETWORK = "no-network"
    DISALLOWED = "disallowed"
    NOT_ARCHIVED = "not-archived"


OUR_FAILURES = frozenset({Failure.NO_RESOURCES, Failure.NO_NETWORK, Failure.PROXY})


class Redirect(Struct, frozen=True):
    """A URL that answered with a redirect."""

    url: str
    status: int


class Capture(Struct, frozen=True, weakref=True):
    """One reading of a file or a URL. A local file needs only `body`."""

    body: bytes = b""
    """The bytes, with any Content-Encoding undone."""
    url: str | None = None
    """The first URL requested. A robots.txt governs this origin, wherever it was found."""
    final_url: str | None = None
    """The URL that answered, or at which the fetch failed."""
    status: int | None = None
    """None for a file or a failure."""
    headers: Headers = ()
    """Those of the last response, in order, as Latin-1 text, with repeats kept."""
    redirects: tuple[Redirect, ...] = ()
    truncated: bool = False
    """The body went on past the size limit."""
    failure: Failure | None = None
    detail: str = ""
    """The particulars of the failure, in one line."""
    fetched_at: datetime | None = None

    @property
    def is_our_failure(self) -> bool:
        """Whether this machine, its resolver or proxy failed. That says nothing of the site."""
        return self.failure in OUR_FAILURES

    @property
    def ends_at_robots_txt(self) -> bool:
        """Whether this is also the final origin's own file: exactly /robots.txt, with no query."""
        return self.final_url is not None and self.final_url.split("/", 3)[3:] == ["robots.txt"]
