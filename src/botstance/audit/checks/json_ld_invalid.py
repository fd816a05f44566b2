"""A page's structured data cannot be read.

A JSON-LD block is not JSON, or lacks the @context or @type that gives it meaning.
"""

from collections.abc import Iterator

from botstance.audit.page_signals import html_pages
from botstance.audit.snippets import json_ld_snippet
from botstance.findings.problem import Problem
from botstance.signals.page import top_nodes
from botstance.site.parsed_site import Site
from botstance.site.urls import path_shown, paths_shown

SEVERITY = "warning"
WHY = (
    "Search engines drop a description that they cannot read, and with it details such as author, "
    "date or price."
)


def check(site: Site) -> Iterator[Problem]:
    faults = [
        (page, f"{path_shown(page.url)}: block {number} {fault}")
        for page in html_pages(site)
        for number, block in enumerate(page.json_ld, 1)
        # The size limit may have cut the last block short.
        if (fault := _fault(block)) and (page.is_whole or number < len(page.json_ld))
    ]
    if pages := {page.url: page for page, _ in faults}:
        yield Problem(
            message=f"Crawlers cannot read the structured data on {paths_shown(pages)}.",
            fix="Correct the JSON-LD, or replace it with this basic version.",
            urls=list(pages),
            evidence=[fault for _, fault in faults],
            snippets=[json_ld_snippet(page) for page in pages.values()],
        )


def _fault(block: object) -> str | None:
    if not isinstance(block, dict | list):
        return "is not valid JSON-LD"
    nodes = list(top_nodes([block]))
    for keys in (("@context",), ("@type", "@id")):
        if nodes and not any(key in node for node in nodes for key in keys):
            return f"has no {keys[0]}"
    return None
