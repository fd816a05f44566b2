"""A guard in front of an ASGI application, such as Starlette, FastAPI or Django."""

from collections.abc import Iterable

from botstance.guard.forwarding import scope_request
from botstance.guard.front import Application, Front, Receive, Scope, Send, denial
from botstance.guard.live import Guard


class GuardMiddleware:
    """Turns away what the guard denies. With `dry_run` it only logs that.

    `trusted_proxies` are the addresses, ranges or CDNs whose forwarding headers are believed.
    """

    def __init__(
        self,
        app: Application,
        guard: Guard,
        *,
        dry_run: bool = False,
        trusted_proxies: str | Iterable[str] = (),
    ) -> None:
        self.app = app
        self._front = Front(guard, dry_run, trusted_proxies)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        front, response = self._front, None
        try:
            if scope["type"] in ("http", "websocket") and front.is_claimed(scope["headers"]):
                decision = front.decide(scope_request(scope))
                response = None if decision.allowed or front.dry_run else denial(decision)
        except Exception as fault:
            front.guard.log_fault(fault)
        if response is None:
            await self.app(scope, receive, send)
        elif scope["type"] == "http":
            await response.send(send)
        elif (await receive())["type"] == "websocket.connect":
            if "websocket.http.response" in (scope.get("extensions") or ()):
                await response.send(send, "websocket.http")
            else:
                # Before the handshake, the server turns this into a 403.
                await send({"type": "websocket.close", "code": 1008})
