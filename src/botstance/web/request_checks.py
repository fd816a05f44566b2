"""The checks on every request (Host, Origin, rate, load), and the security headers."""

import asyncio
from ipaddress import ip_address

import msgspec
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.net.origin import parse_origin
from botstance.render.html import templates
from botstance.render.terminal import safe
from botstance.web import limits
from botstance.web.api_schema import Error
from botstance.web.limits import RateLimit, RefusalError
from botstance.web.pages import error_page

_LONGEST_REASON = 1000
_STOPPING = RefusalError(503, "the server is stopping")


async def error_response(request: Request, error: Exception) -> Response:
    """The answer to whatever a request raised: a page for a visitor, else JSON."""
    status, reason, headers = 500, limits.OUR_FAULT, None
    if isinstance(error, RefusalError):
        status, reason = error.status, error.reason
        headers = {"Retry-After": str(error.wait)} if error.wait else None
    elif isinstance(error, InputError):
        status, reason = 422, str(error)
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        reason = f"{request.method} {request.url.path}: {error.detail.lower()}"
    if _wants_a_page(request):
        return HTMLResponse(error_page(status), status, headers)
    body = msgspec.json.encode(Error(safe(shortened(reason, _LONGEST_REASON))))
    return Response(body, status, headers, "application/json")


def _wants_a_page(request: Request) -> bool:
    # Some programs ask for HTML by default, and the API's errors are JSON to them too.
    path = request.scope["path"]
    is_page = not path.startswith("/api/") or path.endswith(".html")
    return is_page and "text/html" in request.headers.get("accept", "")


def is_own_host(header: str, bound: str, others: tuple[str, ...]) -> bool:
    """Whether a Host header names this server. A page can rebind a name, but not an address."""
    try:
        host = parse_origin(header).host
        is_named = host in ("localhost", bound.lower(), *others)
        is_own = is_named or ip_address(host).is_loopback or not _is_loopback(bound)
    except ValueError:
        return False
    return is_own and "/" not in header


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _security_headers() -> list[tuple[bytes, bytes]]:
    # The hash admits the stylesheet inside a self-contained report.
    policy = (
        "default-src 'none'; script-src 'self'; "
        f"style-src 'self' 'sha256-{templates().globals['style_hash']}'; "
        "connect-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
    return [
        (b"content-security-policy", policy.encode()),
        (b"x-content-type-options", b"nosniff"),
        (b"referrer-policy", b"same-origin"),
        (b"cross-origin-resource-policy", b"same-origin"),
    ]


class RequestChecks:
    """The outermost middleware: it refuses a foreign or surplus request, and adds the headers."""

    def __init__(self, app: ASGIApp, settings: limits.ServerSettings) -> None:
        self._app = app
        self._settings = settings
        self._rate = RateLimit(settings.rate, 1, "requests a second")
        self._headers = _security_headers()
        self._inside = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        has_begun = False

        async def send_secured(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                message["headers"] = [*message["headers"], *self._headers]
            await send(message)

        self._inside += 1
        try:
            self._admit(scope)
            await self._app(scope, receive, send_secured)
        except (RefusalError, asyncio.CancelledError) as error:
            # Only shutting down cancels a request, and uvicorn would print that as a fault.
            refusal = error if isinstance(error, RefusalError) else _STOPPING
            if not has_begun:
                response = await error_response(Request(scope), refusal)
                await response(scope, receive, send_secured)
        finally:
            self._inside -= 1

    def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not is_own_host(host, self._settings.host, self._settings.other_hosts):
            name = shortened(host)
            raise RefusalError(403, f"the Host {name!r} is not this server's; see --allow-host")
        if origin is not None and origin.lower() not in (
            f"{scheme}://{host.lower()}" for scheme in ("http", "https")
        ):
            raise RefusalError(403, f"the Origin {shortened(origin)!r} is not this server's")
        self._rate.spend(scope)
        if self._inside > limits.REQUESTS_AT_ONCE:
            raise RefusalError(429, f"over {limits.REQUESTS_AT_ONCE} requests are waiting", 1)
