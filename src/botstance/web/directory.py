"""The crawler directory's pages. The server searches, so an address reproduces a result."""

from collections.abc import Callable
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from botstance.registry import Evidence, Purpose, Registry
from botstance.render.bots import advice as directory_advice
from botstance.render.bots import text as directory_text
from botstance.stance.directory import LONGEST_QUERY, search, suggestions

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


def routes(registry: Registry, render: Callable[..., str]) -> list[BaseRoute]:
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
