"""`guard serve`: a proxy asks about each request by forward-auth, and gets 204 or a denial."""

import json
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from botstance._util.wording import printable
from botstance.guard.enforcer import Enforcer, Receive, Scope, Send, TextResponse
from botstance.guard.guard import Guard
from botstance.guard.http_request import FORWARDING_HEADERS, LOOPBACK, scope_request
from botstance.net.asgi_server import run_server
from botstance.verification.ranges import proxy_predicate

HEALTH, COUNTS, METRICS = "/_guard/health", "/_guard/counts", "/_guard/metrics"
_DENIALS = ("forged", "disallowed", "refused")
# Caddy takes 1 MiB of headers, and would hand a refusal of them to the visitor.
MOST_HEADER_BYTES = 2 << 20
# Longer than the proxies keep an idle connection, so that none is closed as they reuse it.
_IDLE_SECONDS = 150
_ALLOWED = {
    "type": "http.response.start",
    "status": 204,
    "headers": ((b"cache-control", b"private, no-store"),),
}
_NO_BODY = {"type": "http.response.body"}
_is_local = proxy_predicate(LOOPBACK)


class ForwardAuthApp:
    """An ASGI application. `ready` is called once requests can be answered."""

    def __init__(self, enforcer: Enforcer, ready: Callable[[], None]) -> None:
        self._enforcer = enforcer
        self._ready = ready
        self._since = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await receive()
            self._ready()
            self._enforcer.guard.lapses()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            await send({"type": "lifespan.shutdown.complete"})
            return
        try:
            response = self._response(scope)
        except Exception as fault:
            self._enforcer.guard.log_fault(fault)
            response = None
        if response:
            await response.send(send)
        else:
            await send(_ALLOWED)
            await send(_NO_BODY)

    def _response(self, scope: Scope) -> TextResponse | None:
        if scope["path"] in (HEALTH, COUNTS, METRICS):
            request = scope_request(scope)
            if FORWARDING_HEADERS.isdisjoint(request.headers):
                return self._monitoring_route(scope["path"], request.address)
        self._requests += 1
        if not self._enforcer.is_claimed(scope["headers"]):
            return None
        request = scope_request(scope)
        is_forwarded = not FORWARDING_HEADERS.isdisjoint(request.headers)
        if is_forwarded and not self._enforcer.trusts(request.address):
            self._enforcer.guard.hint_at_proxy(request.address)
        return self._enforcer.denial(request)

    def _monitoring_route(self, path: str, peer: str) -> TextResponse:
        guard, is_trusted = self._enforcer.guard, _is_local(peer) or self._enforcer.trusts(peer)
        if path == HEALTH:
            lapses = guard.lapses()
            # They name files of this machine.
            lines = ["lapsed", *lapses * is_trusted] if lapses else ["ok"]
            return TextResponse(503 if lapses else 200, "".join(f"{printable(x)}\n" for x in lines))
        if not is_trusted:
            return TextResponse(403, "This is for this machine and trusted proxies.\n")
        if path == METRICS:
            text = generate_latest(guard.metrics()).decode()
            return TextResponse(200, text, CONTENT_TYPE_PLAIN_0_0_4)
        bots = [
            {
                "token": token,
                "identity": who,
                "code": code,
                "allowed": code not in _DENIALS,
                "hits": n,
            }
            for (token, who, code), n in guard.decisions.most_common()
        ]
        counts = {
            "schema_version": 1,
            "since": self._since,
            "dry_run": self._enforcer.dry_run,
            "requests": self._requests,
            "denied": sum(hits for key, hits in guard.decisions.items() if key[-1] in _DENIALS),
            "faults": guard.faults,
            "bots": bots,
        }
        return TextResponse(200, json.dumps(counts) + "\n", "application/json")


def serve(
    guard: Guard,
    host: str,
    port: int,
    dry_run: bool,
    trusted_proxies: Iterable[str],
    ready: Callable[[str], None],
) -> None:
    """Run until a signal comes. `ready` is given the URL once requests can be answered."""
    enforcer = Enforcer(guard, dry_run, trusted_proxies, forward_auth=True)
    run_server(
        lambda url: ForwardAuthApp(enforcer, lambda: ready(url)),
        host,
        port,
        timeout_keep_alive=_IDLE_SECONDS,
        h11_max_incomplete_event_size=MOST_HEADER_BYTES,
    )
