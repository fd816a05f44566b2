"""Pages have no text of their own.

The server reports success, and gives the same text as for other addresses, or only the site's
template. A consent wall, a login form and a "not found" page all do. Pages are compared with each
other and with the answer for a made-up address, so the language does not matter.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.reach.lost_pages import lost_to
from botstance.findings.problem import Problem
from botstance.site.broken_pages import flaws_of
from botstance.site.parsed_site import Site

SEVERITY = "warning"
WHY = "Search engines drop such pages as copies or errors, and an assistant has nothing to quote."


def check(site: Site) -> Iterator[Problem]:
    for lost in lost_to(site, "page-without-own-text"):
        who = "crawlers find"
        fix = "Send each page's own text in its HTML, in place of the wall, error or notice."
        if not any(flaws_of(site).get(url.removeprefix(site.capture.origin)) for url in lost.urls):
            who = f"a browser gets the page, but the server gives {listed(lost.tokens, 3)}"
            fix = (
                "Give these crawlers the page or, if you mean to refuse them, say so in robots.txt."
            )
        yield Problem(
            message=f"On {lost.where}, {who} {lost.details[0]}.",
            fix=fix,
            urls=lost.urls,
            tokens=lost.tokens,
        )
