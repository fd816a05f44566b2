"""The site does not describe itself in structured data.

The first page has no JSON-LD, microdata or RDFa that says what the site is.
"""

from collections.abc import Iterator

from botstance.audit.page_signals import html_pages
from botstance.audit.snippets import json_ld_snippet
from botstance.findings.problem import Problem
from botstance.site.broken_pages import flaws_of
from botstance.site.parsed_site import Site
from botstance.site.urls import path_shown

SEVERITY = "note"
WHY = (
    "Structured data tells search engines the site's name and purpose, which they must otherwise "
    "guess."
)


def check(site: Site) -> Iterator[Problem]:
    # A wall is no page of the site's to describe.
    if any(
        each.kind in ("redirect", "no-text") for each in next(iter(flaws_of(site).values()), [])
    ):
        return
    for page in html_pages(site)[:1]:
        # An article or a product is page-not-described's finding.
        if page.lacks_structured_data and (not page.subject or path_shown(page.url) == "/"):
            yield Problem(
                message=f"The first page read, {path_shown(page.url)}, has no structured data. "
                f"It is optional, and controls no crawler.",
                fix="Add this description of the site to the page.",
                urls=[page.url],
                snippets=[json_ld_snippet(page)],
            )
