"""The application, put together, and the server that runs it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp

from botstance.errors import InputError
from botstance.net.asgi_server import run_server
from botstance.registry import Registry
from botstance.web import pages
from botstance.web.api import ApiRoutes
from botstance.web.api_schema import description
from botstance.web.limits import RefusalError, ServerSettings
from botstance.web.request_checks import RequestChecks, error_response


def serve(
    registry: Registry, settings: ServerSettings, port: int, ready: Callable[[str], None]
) -> None:
    """Run until a signal comes. `ready` is given the URL once requests can be answered."""
    run_server(
        lambda url: application(registry, settings, lambda: ready(url)),
        settings.host,
        port,
        loop="asyncio",
        http="h11",
    )


def application(registry: Registry, settings: ServerSettings, ready: Callable[[], None]) -> ASGIApp:
    api = ApiRoutes(registry, settings)
    operations = api.operations()

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        async with api.running():
            ready()
            yield

    app = Starlette(
        routes=[
            *(Route(each.path, each.handler, methods=[each.method]) for each in operations),
            pages.fixed("/openapi.json", description(operations), "application/json"),
            *pages.routes(registry),
        ],
        exception_handlers=dict.fromkeys(
            (RefusalError, InputError, HTTPException, 500), error_response
        ),
        lifespan=lifespan,
    )
    return RequestChecks(app, settings)
