"""Pages give a wrong preferred address.

Its canonical link names another page or host, so the page itself is left out of search. Or it has
several, or one that is plain http or no web address. A link outside the head does not count.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.page_signals import html_pages
from botstance.audit.reach.lost_pages import lost_to
from botstance.audit.snippets import canonical_snippet
from botstance.findings.problem import Problem
from botstance.signals.page_facts import PageFacts
from botstance.site.broken_pages import pages_read
from botstance.site.parsed_site import Site, facts_of
from botstance.site.urls import page_key, path_shown, paths_shown, place_of

SEVERITY = "warning"
WHY = (
    "Search engines use this address to choose which page to show. A wrong one can keep the right "
    "page out of the results."
)


def check(site: Site) -> Iterator[Problem]:
    read = pages_read(site)
    for lost in lost_to(site, "canonical-faulty"):
        paths = (url.removeprefix(site.capture.origin) for url in lost.urls)
        pages = [facts_of(read[path]) for path in paths if path in read]
        yield _problem(f"On {lost.where}, {lost.details[0]}, so they are not listed.", pages)
    faults: dict[str, list[PageFacts]] = {}
    for page in html_pages(site):
        if fault := _fault(page):
            faults.setdefault(fault, []).append(page)
    for fault, pages in faults.items():
        where = paths_shown(page.url for page in pages)
        yield _problem(f"The preferred address (canonical link) of {where} {fault}.", pages)


def _problem(message: str, pages: list[PageFacts]) -> Problem:
    return Problem(
        message=message,
        fix="Give each page one canonical link, to its own address.",
        urls=[page.url for page in pages],
        evidence=[f"{path_shown(page.url)} names {listed(page.canonicals, 3)}" for page in pages],
        snippets=[canonical_snippet(page) for page in pages],
    )


def _fault(page: PageFacts) -> str | None:
    """A fault for which engines ignore the link, or that costs them only a redirect."""
    if len(set(map(page_key, page.canonicals))) > 1:
        return "is given more than once, with different values"
    for target in page.canonicals[:1]:
        if place_of(target) is None:
            return "is not a web address"
        if target.startswith("http:") and page.url.startswith("https:"):
            return "uses http, though the page is served over https"
    return None
