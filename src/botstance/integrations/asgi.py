"""A guard in front of an ASGI application, such as Starlette, FastAPI or Django."""

from botstance.guard.enforcer import Application, Middleware, Receive, Scope, Send
from botstance.guard.http_request import scope_request


class GuardMiddleware(Middleware[Application]):
    """Turns away what the guard denies."""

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
