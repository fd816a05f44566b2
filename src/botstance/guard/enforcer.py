"""Enforces a guard's decisions over HTTP, for the middleware and the forward-auth service."""

from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any, Generic, NamedTuple, TypeVar

from botstance._util.background import log
from botstance._util.masking import masked_target
from botstance._util.wording import shortened
from botstance.guard.decision import NO_BOT, Admission
from botstance.guard.guard import Guard
from botstance.guard.http_request import (
    LOOPBACK,
    HttpRequest,
    asked_about,
    behind_proxy,
    is_auth_call,
)
from botstance.verification.ranges import proxy_predicate

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Scope]]
Send = Callable[[Scope], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]
_App = TypeVar("_App")

LONGEST_LOGGED = 300
_CLAIMS = frozenset({b"user-agent", b"signature"})


class TextResponse(NamedTuple):
    """An answer that no cache keeps."""

    status: int
    text: str
    content_type: str = "text/plain; charset=utf-8"
    more_headers: tuple[tuple[str, str], ...] = ()

    @property
    def headers(self) -> list[tuple[str, str]]:
        return [
            ("content-type", self.content_type),
            ("content-length", str(len(self.text.encode()))),
            ("cache-control", "private, no-store"),
            *self.more_headers,
        ]

    async def send(self, send: Send, kind: str = "http") -> None:
        headers = [(name.encode(), value.encode()) for name, value in self.headers]
        await send({"type": f"{kind}.response.start", "status": self.status, "headers": headers})
        await send({"type": f"{kind}.response.body", "body": self.text.encode()})


class Enforcer:
    """Puts a server's requests to a guard, and logs and answers the denials.

    With `forward_auth`, a trusted proxy names the URL as well as the client.
    """

    def __init__(
        self,
        guard: Guard,
        dry_run: bool,
        trusted_proxies: str | Iterable[str],
        forward_auth: bool = False,
    ) -> None:
        self.guard = guard
        self.dry_run = dry_run
        self.trusts = proxy_predicate(trusted_proxies)
        self._has_proxies = bool(trusted_proxies)
        self._forward_auth = forward_auth

    def is_claimed(self, headers: Iterable[tuple[bytes, bytes]]) -> bool:
        """Whether ASGI's headers may name a bot. This is all the work that a browser costs."""
        for name, value in headers:
            if name in _CLAIMS and (
                name != b"user-agent" or self.guard.names_bot(value.decode("latin-1"))
            ):
                return True
        return False

    def denial(self, request: HttpRequest) -> TextResponse | None:
        """The answer to send in place of the page, or None to serve the request."""
        decision = self.decide(request)
        if decision.allowed or self.dry_run:
            return None
        # nginx drops the body of a forward-auth answer, but can pass a header on.
        headers = [(name.lower(), value) for name, value in decision.headers]
        headers.append(("botstance-reason", decision.reason))
        return TextResponse(
            decision.status or 403, f"{decision.reason}\n", more_headers=tuple(headers)
        )

    def decide(self, request: HttpRequest) -> Admission:
        """The strictest decision on what the client may have sent. A denial is logged."""
        requests = [request]
        # The peer of a Unix socket has no address, and is on this machine.
        if self._has_proxies and self.trusts(request.address or LOOPBACK[1]):
            requests = behind_proxy(request, self.trusts)
            if self._forward_auth:
                requests = [each for asking in requests for each in asked_about(asking)]
        elif self._forward_auth and is_auth_call(request):
            # To judge the call's own path would deny the wrong pages, and a caller that lies
            # about the URL fools only itself. Its address is no client's.
            self.guard.untrusted_proxy = request.address
            asking = behind_proxy(request, self.trusts)[0]._replace(address="")
            requests = asked_about(asking)
        chosen = NO_BOT
        for place, each in enumerate(requests):
            url = each.origin + each.path
            decision = self.guard.judge(each.address, url, each.headers, each.method)
            if not decision.allowed:
                self._log_denial(each, decision)
                return self.guard.count(decision)
            # It is verified only if every candidate is.
            if not place or chosen.identity == "verified":
                chosen = decision
        return self.guard.count(chosen)

    def _log_denial(self, request: HttpRequest, decision: Admission) -> None:
        target = masked_target(request.path[: 10 * LONGEST_LOGGED])
        log().warning(
            "botstance: %s %s (%s) from %s: %a",
            "would deny" if self.dry_run else "denied",
            decision.token,
            decision.code,
            request.address or "an unknown address",
            shortened(f"{request.method} {request.origin}{target}", LONGEST_LOGGED),
        )


class Middleware(Generic[_App]):
    """Turns away what the guard denies. With `dry_run` it only logs that.

    `trusted_proxies` are the addresses, ranges or CDNs whose forwarding headers are believed.
    """

    def __init__(
        self,
        app: _App,
        guard: Guard,
        *,
        dry_run: bool = False,
        trusted_proxies: str | Iterable[str] = (),
    ) -> None:
        self.app = app
        self._enforcer = Enforcer(guard, dry_run, trusted_proxies)
