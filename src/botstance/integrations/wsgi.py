"""A guard in front of a WSGI application, such as Django or Flask."""

from collections.abc import Iterable
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from botstance.guard.enforcer import Enforcer
from botstance.guard.guard import Guard
from botstance.guard.http_request import environ_request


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
        self._enforcer = Enforcer(guard, dry_run, trusted_proxies)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        enforcer, response = self._enforcer, None
        try:
            agent = environ.get("HTTP_USER_AGENT", "")
            if "HTTP_SIGNATURE" in environ or enforcer.guard.names_bot(agent):
                response = enforcer.denial(environ_request(environ))
        except Exception as fault:
            enforcer.guard.log_fault(fault)
        if response is None:
            return self.app(environ, start_response)
        start_response(f"{response.status} {HTTPStatus(response.status).phrase}", response.headers)
        return [] if environ.get("REQUEST_METHOD") == "HEAD" else [response.text.encode()]
