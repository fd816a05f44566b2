"""A page's structured data has a type that does not exist.

A JSON-LD `@type` or a microdata `itemtype` is given as schema.org's, and schema.org has no such
type. Letter case counts. It is a warning when a real type is close, and otherwise a note, since the
type may be newer than botstance's list. Other vocabularies are not judged.
"""

from collections.abc import Iterator
from itertools import islice

from botstance._util.wording import closest, listed, shortened
from botstance.audit.page_signals import html_pages
from botstance.audit.snippets import steps_snippet
from botstance.findings.problem import Problem
from botstance.signals.schema_types import known_types, types_named
from botstance.site.parsed_site import Site
from botstance.site.urls import paths_shown

SEVERITY = "warning"
WHY = (
    "Search engines skip a description whose type they do not know, and with it details such as "
    "author, date or price."
)

_MOST_NAMES = 50


def check(site: Site) -> Iterator[Problem]:
    places: dict[str, dict[str, None]] = {}
    for page in html_pages(site):
        for name in types_named(page):
            if name not in known_types():
                places.setdefault(shortened(name, 60), {})[page.url] = None
    meant = {name: _meant(name) for name in islice(places, _MOST_NAMES)}
    if misspelt := [name for name in meant if meant[name]]:
        urls = list(dict.fromkeys(url for name in misspelt for url in places[name]))
        swaps = [f'"{name}" to "{meant[name]}"' for name in misspelt]
        steps = steps_snippet("In the pages' structured data", (f"Change {x}." for x in swaps))
        yield Problem(
            message=f"{_said(misspelt, urls)} Did you mean {listed(map(meant.get, misspelt), 3)}?",
            fix=f"Change {listed(swaps, 3)} in the structured data.",
            urls=urls,
            evidence=[f'"{name}" is on {paths_shown(places[name])}' for name in misspelt],
            snippets=[steps] * (len(swaps) > 4),
        )
    if unknown := [name for name in meant if not meant[name]]:
        urls = list(dict.fromkeys(url for name in unknown for url in places[name]))
        yield Problem(
            message=_said(unknown, urls),
            fix="Choose a type from https://schema.org/docs/full.html, unless this one is new.",
            urls=urls,
            evidence=[f'"{name}" is on {paths_shown(places[name])}' for name in unknown],
            severity="note",
        )


def _meant(name: str) -> str | None:
    # Sorted, so that a tie always ends the same way.
    return next(iter(closest(name, sorted(known_types()), likeness=0.8)), None)


def _said(names: list[str], urls: list[str]) -> str:
    quoted = listed((f'"{name}"' for name in names), 3)
    return f"The structured data on {paths_shown(urls)} names {quoted}, which schema.org lacks."
