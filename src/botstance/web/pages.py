"""The pages of the web tester. Their scripts get every verdict from the API."""

import mimetypes
from collections.abc import Callable
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

import msgspec
from jinja2 import ChoiceLoader, Environment, FileSystemLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from botstance.edit.last_step import platforms
from botstance.registry import Evidence, Purpose, Registry
from botstance.render import words
from botstance.render.bots import advice as directory_advice
from botstance.render.bots import text as directory_text
from botstance.render.html import templates
from botstance.stance.access import VERDICTS
from botstance.stance.token_lookup import LONGEST_QUERY, search, suggestions
from botstance.web import limits
from botstance.web.tester_view import cell_labels

_HERE = Path(__file__).parent
_ERRORS = {
    403: (
        "Not served at this address",
        "This server was not set up to answer here. Ask whoever runs it for its address.",
    ),
    404: (
        "No such page",
        "The address may be mistyped. If it was an audit's report, that is no longer kept.",
    ),
    409: ("No report yet", "The audit is still running, or it failed."),
    429: ("Too many requests", "Wait a moment, then load the page again."),
}
_OTHER_ERROR = ("This page cannot be shown", "Try again in a moment, or start from a page below.")
_PURPOSES: dict[Purpose, str] = {
    "training": "Training",
    "search": "Search",
    "user": "Fetches for a user",
    "agent": "Browses for a user",
    "ads": "Advertising",
    "control": "Opt-out name",
    "other": "Other",
    "unknown": "Unknown",
}
_EVIDENCE: dict[Evidence, str] = {
    "primary": "read at the source",
    "secondary": "as others report it",
    "unconfirmed": "unconfirmed",
}
_SENTENCES_SHOWN = 4


@cache
def _environment() -> Environment:
    shared = templates()
    assert shared.loader
    return shared.overlay(
        loader=ChoiceLoader([FileSystemLoader(_HERE / "templates"), shared.loader])
    )


def error_page(status: int) -> str:
    title, advice = _ERRORS.get(status, _OTHER_ERROR)
    return (
        _environment().get_template("error.html").render(status=status, title=title, advice=advice)
    )


def routes(registry: Registry) -> list[BaseRoute]:
    def render(template: str, **values: object) -> str:
        page = _environment().get_template(template)
        return page.render(registry=registry, use_titles=words.USE_TITLES, **values)

    # Windows may have .js registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    return [
        fixed("/", render("tester.html")),
        fixed("/policy", render("policy.html", platforms=platforms())),
        fixed("/audit", render("audit.html", limits=limits)),
        *_directory_routes(registry, render),
        fixed("/static/style.css", str(templates().globals["style"]), "text/css"),
        fixed("/static/vocabulary.js", _vocabulary(registry), "text/javascript"),
        Mount("/static", StaticFiles(directory=_HERE / "static")),
    ]


def _directory_routes(registry: Registry, render: Callable[..., str]) -> list[BaseRoute]:
    """The crawler directory. The server searches, so a page's address reproduces its result."""
    shared = {"purposes": _PURPOSES, "advice": directory_advice, "wording": directory_text}

    # These are no coroutines, so a search runs in a thread and the server goes on answering.
    def bots(request: Request) -> Response:
        query = request.query_params.get("q", "")[:LONGEST_QUERY]
        purpose = request.query_params.get("purpose", "").lower()
        purpose = purpose if purpose in _PURPOSES else ""
        found = search(query, registry)
        matches = [each for each in found if purpose in ("", each.token.purpose)]
        governing = [each for each in matches if each.products]
        page = render(
            "bots.html",
            query=query,
            purpose=purpose,
            matches=matches,
            found=len(found),
            governing=governing if len(governing) <= _SENTENCES_SHOWN else [],
            close=[] if found else suggestions(query, registry),
            longest=LONGEST_QUERY,
            **shared,
        )
        return HTMLResponse(page)

    def bot(request: Request) -> Response:
        name = request.path_params["token"].rstrip("/")[:LONGEST_QUERY]
        if token := registry.token(name):
            return HTMLResponse(render("bot.html", token=token, evidence=_EVIDENCE, **shared))
        if search(name, registry):
            return RedirectResponse(f"/bots?{urlencode({'q': name})}")
        close = suggestions(name, registry)
        return HTMLResponse(render("no_bot.html", name=name, close=close, **shared), 404)

    return [Route("/bots", bots), Route("/bots/{token:path}", bot)]


def fixed(path: str, body: str | bytes, media_type: str = "text/html") -> Route:
    """A route whose answer never changes."""

    async def endpoint(request: Request) -> Response:
        return Response(body, media_type=media_type)

    return Route(path, endpoint)


def _vocabulary(registry: Registry) -> str:
    """A module that gives the scripts the command line's words, and the registry's vendors."""
    exports = {
        "USE_TITLES": words.USE_TITLES,
        "VERDICTS": VERDICTS,
        "LEVELS": words.LEVELS,
        "LABELS": cell_labels(),
        "QUALIFIERS": words.QUALIFIERS,
        "OBEDIENCE": words.OBEDIENCE,
        "VENDORS": [
            {"name": vendor.name, "uses": list(vendor.uses)}
            for vendor in registry.vendors
            if vendor.uses
        ],
    }
    return "".join(
        f"export const {name} = {msgspec.json.encode(value).decode()};\n"
        for name, value in exports.items()
    )
