"""A request as its client sent it, rebuilt from ASGI or WSGI and from a trusted proxy's headers."""

import re
from collections.abc import Callable, Mapping
from string import punctuation
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from botstance.verification.forwarding_headers import clients_behind, header_texts

LOOPBACK = ("127.0.0.0/8", "::1")
# nginx has the first two by custom. Caddy and Traefik send the third.
TARGET_HEADERS = ("x-original-uri", "x-original-url", "x-forwarded-uri")
FORWARDING_HEADERS = frozenset(
    {
        *TARGET_HEADERS,
        *("x-real-ip", "x-original-method", "forwarded"),
        *("x-forwarded-for", "x-forwarded-host", "x-forwarded-method", "x-forwarded-proto"),
    }
)

_ORIGIN = re.compile(r"\Ahttps?://[^/?#]*", re.I)
# A proxy pastes the Host header into this, and only a slash cannot stand there.
_PASTED_URL = re.compile(r"(https?)://([^/]*)(.*)", re.I)
# Anything more could carry a path, which would be judged in place of the real one.
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?", re.I | re.A)


class HttpRequest(NamedTuple):
    """`target` is the raw path and query. Text holds a byte a character, as in WSGI."""

    address: str
    scheme: str
    target: str
    headers: dict[str, str]
    """By lower-case name."""
    method: str

    @property
    def origin(self) -> str:
        host = self.headers.get("host", "")
        return f"{self.scheme}://{host if _HOST.fullmatch(host) else 'invalid'}"

    @property
    def path(self) -> str:
        """With its query."""
        return "/" + quote(_ORIGIN.sub("", self.target), punctuation, "latin-1").removeprefix("/")


def scope_request(scope: Mapping[str, Any]) -> HttpRequest:
    """The request of an ASGI scope."""
    raw_path, root = scope.get("raw_path"), scope.get("root_path", "").rstrip("/")
    path = raw_path.decode("latin-1").partition("?")[0] if raw_path else _escaped(scope["path"])
    # Servers differ in whether the path holds the prefix that a proxy took off.
    if root and not f"{scope['path']}/".startswith(f"{root}/"):
        path = _escaped(root) + path
    return HttpRequest(
        (scope.get("client") or ("",))[0],
        scope.get("scheme", "http").replace("ws", "http"),
        _target(path, scope.get("query_string", b"").decode("latin-1")),
        header_texts(scope["headers"]),
        scope.get("method", "GET"),
    )


def environ_request(environ: Mapping[str, Any]) -> HttpRequest:
    """The request of a WSGI environment, with the raw path where the server has kept it."""
    headers = {
        name.removeprefix("HTTP_").replace("_", "-").lower(): value
        for name, value in environ.items()
        if name.startswith("HTTP_") or (name in ("CONTENT_TYPE", "CONTENT_LENGTH") and value)
    }
    script, rest = environ.get("SCRIPT_NAME", ""), environ.get("PATH_INFO", "")
    path = (environ.get("RAW_URI") or environ.get("REQUEST_URI") or "").partition("?")[0]
    if not path:
        path = _escaped(script + rest, "latin-1")
    elif script and unquote(path, "latin-1") == rest:
        path = _escaped(script.rstrip("/"), "latin-1") + path
    return HttpRequest(
        environ.get("REMOTE_ADDR", ""),
        environ.get("wsgi.url_scheme", "http"),
        _target(path, environ.get("QUERY_STRING", "")),
        headers,
        environ.get("REQUEST_METHOD", "GET"),
    )


def behind_proxy(request: HttpRequest, trusts: Callable[[str], bool]) -> list[HttpRequest]:
    """What the client of a trusted proxy sent: one request for each address that it may have."""
    headers = request.headers
    if host := _last(headers, "x-forwarded-host"):
        request = request._replace(headers=headers | {"host": host})
    if (scheme := _last(headers, "x-forwarded-proto").lower()) in ("http", "https", "ws", "wss"):
        request = request._replace(scheme=scheme.replace("ws", "http"))
    return [request._replace(address=each) for each in clients_behind(headers, trusts)] or [request]


def is_auth_call(request: HttpRequest) -> bool:
    """Whether it is a proxy's forward-auth call about another request."""
    return request.target in ("/", "/?") and not request.headers.keys().isdisjoint(TARGET_HEADERS)


def asked_about(request: HttpRequest) -> list[HttpRequest]:
    """The requests that a forward-auth call names: several, if a client added a header."""
    headers = request.headers
    method = _last(headers, "x-forwarded-method") or _last(headers, "x-original-method")
    request = request._replace(method=method or request.method)
    found = []
    for target in dict.fromkeys(filter(None, map(headers.get, TARGET_HEADERS))):
        if url := _PASTED_URL.match(target):
            origin = request._replace(scheme=url[1].lower(), headers=headers | {"host": url[2]})
            found.append(origin._replace(target=url[3]))
        else:
            found.append(request._replace(target=target))
    return found or [request]


def _escaped(path: str, encoding: str = "utf-8") -> str:
    return quote(path, "/:@!$&'()*+,;=", encoding, "replace")


def _target(path: str, query: str) -> str:
    # A server that leaves a # in the path hands the application all that follows it.
    return (f"{path}?{query}" if query else path).replace("#", "%23")


def _last(headers: dict[str, str], name: str) -> str:
    return headers.get(name, "").rpartition(",")[2].strip()
