"""Pages only lead to another address.

A page of the site redirects to the home page, to one that many share such as a consent wall or a
login, to another page that the site lists, or to another host. A page that has moved to an address
of its own is not lost.
"""

from collections.abc import Iterator

from botstance.audit.reach.lost_pages import lost_to
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site

SEVERITY = "warning"
WHY = (
    "A crawler sees only the page that it is sent to, so yours drops out of search and AI answers. "
    "It accepts no cookies, and logs in nowhere."
)


def check(site: Site) -> Iterator[Problem]:
    for lost in lost_to(site, "page-redirected"):
        yield Problem(
            message=f"Crawlers get {lost.details[0]} in place of {lost.where}.",
            fix="Serve each page, or redirect it to its own new address, with no consent or login.",
            urls=lost.urls,
            tokens=lost.tokens,
        )
