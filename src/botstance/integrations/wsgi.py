"""A guard in front of a WSGI application, such as Django or Flask."""

from collections.abc import Iterable
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from botstance.guard.enforcer import Middleware
from botstance.guard.http_request import environ_request


class GuardMiddleware(Middleware[WSGIApplication]):
    """Turns away what the guard denies."""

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
