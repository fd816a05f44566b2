"""A guard in front of a WSGI application, such as Django or Flask."""

from collections.abc import Iterable
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from botstance.guard.forwarding import environ_request
from botstance.guard.front import Front, denial
from botstance.guard.live import Guard


class GuardMiddleware:
    """Turns away what the guard denies. With `dry_run` it only logs that.

    `trusted_proxies` are the addresses, ranges or CDNs whose forwarding headers are believed.
    """

    def __init__(
        self,
        app: WSGIApplication,
        guard: Guard,
        *,
        dry_run: bool = False,
        trusted_proxies: str | Iterable[str] = (),
    ) -> None:
        self.app = app
        self._front = Front(guard, dry_run, trusted_proxies)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        front, response = self._front, None
        try:
            agent = environ.get("HTTP_USER_AGENT", "")
            if "HTTP_SIGNATURE" in environ or front.guard.names_bot(agent):
                decision = front.decide(environ_request(environ))
                response = None if decision.allowed or front.dry_run else denial(decision)
        except Exception as fault:
            front.guard.log_fault(fault)
        if response is None:
            return self.app(environ, start_response)
        start_response(f"{response.status} {HTTPStatus(response.status).phrase}", response.headers)
        return [] if environ.get("REQUEST_METHOD") == "HEAD" else [response.text.encode()]
