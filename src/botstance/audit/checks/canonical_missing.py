"""A page does not state its preferred address.

An indexable page has no canonical link, so copies of it may be indexed apart.
"""

from collections.abc import Iterator

from botstance.audit.page_signals import is_noindex, sound_pages
from botstance.audit.snippets import canonical_snippet
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site
from botstance.site.urls import paths_shown

SEVERITY = "note"
WHY = (
    "When a page can be reached at several addresses, search engines must guess which one to show."
)


def check(site: Site) -> Iterator[Problem]:
    whole = (page for page in sound_pages(site) if page.is_whole)
    if pages := [page for page in whole if not page.canonicals and not is_noindex(page)]:
        urls = [page.url for page in pages]
        yield Problem(
            message=f"No preferred address (canonical link) is given on {paths_shown(urls)}.",
            fix="Give each page a canonical link.",
            urls=urls,
            snippets=[canonical_snippet(page) for page in pages],
        )
