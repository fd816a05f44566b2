"""A guard in front of an ASGI application, such as Starlette, FastAPI or Django."""

from collections.abc import Iterable

from botstance.guard.enforcer import Application, Enforcer, Receive, Scope, Send
from botstance.guard.guard import Guard
from botstance.guard.http_request import scope_request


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
        self._enforcer = Enforcer(guard, dry_run, trusted_proxies)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        enforcer, response = self._enforcer, None
        try:
            if scope["type"] in ("http", "websocket") and enforcer.is_claimed(scope["headers"]):
                response = enforcer.denial(scope_request(scope))
        except Exception as fault:
            enforcer.guard.log_fault(fault)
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
