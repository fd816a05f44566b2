"""An article or product page has no structured data.

The page shows what it is by its `og:type`, a price or publication date in its meta tags, or a
single `<article>` with the page's heading or a date. It has no JSON-LD, microdata or RDFa types.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.page_signals import public_pages
from botstance.audit.snippets import json_ld_snippet
from botstance.findings.problem import Problem
from botstance.signals.page_facts import PageFacts
from botstance.site.parsed_site import Site
from botstance.site.urls import path_shown, paths_shown

SEVERITY = "note"
WHY = (
    "Structured data gives search engines an article's author and date, or a product's price, "
    "which they can then show beside the link."
)

_DETAILS = {"Article": "an article's author and date", "Product": "a product's price"}


def check(site: Site) -> Iterator[Problem]:
    bare = (page for page in public_pages(site) if page.lacks_structured_data)
    if subjects := [(page, page.subject) for page in bare if page.subject and _is_inner(page)]:
        urls = [page.url for page, _ in subjects]
        details = listed(dict.fromkeys(_DETAILS[subject.type] for _, subject in subjects))
        yield Problem(
            message=f"There is no structured data on {paths_shown(urls)} to give {details}.",
            fix=f"Add this structured data to each page, and fill in {details}.",
            urls=urls,
            evidence=[f"{path_shown(page.url)} has {subject.sign}" for page, subject in subjects],
            snippets=[json_ld_snippet(page) for page, _ in subjects],
        )


def _is_inner(page: PageFacts) -> bool:
    # Themes often give the home page an article's tags, and json-ld-missing speaks for it.
    return path_shown(page.url) != "/"
