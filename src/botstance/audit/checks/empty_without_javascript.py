"""Crawlers that run no JavaScript miss a page's text.

A page has scripts and no text of its own. With Chromium's text (`--render`), it is also a warning
when most of a page needs scripts, and a note when some does.
"""

from collections.abc import Iterator

from botstance._util.wording import listed, shortened
from botstance.audit.page_signals import html_pages
from botstance.audit.reach.lost_pages import lost_to
from botstance.audit.snippets import steps_snippet
from botstance.findings.problem import Problem
from botstance.site.chromium import SLIGHT_TEXT, only_rendered
from botstance.site.parsed_site import Site
from botstance.site.urls import path_shown, paths_shown

SEVERITY = "warning"
WHY = (
    "Many AI crawlers run no JavaScript. They cannot quote or cite text that only appears in a "
    "browser."
)

_QUOTED_LINES = 3
_STEPS = [
    "Turn on server-side rendering or static generation in the site's framework.",
    "Fetch the page with curl, and look for its main text in the answer.",
]
_BUILD = steps_snippet("In the site's build", _STEPS)
_FIX = "Send the main text in the HTML itself."


def check(site: Site) -> Iterator[Problem]:
    mostly: dict[str, list[str]] = {}
    partly: dict[str, list[str]] = {}
    for page in html_pages(site):
        added = only_rendered(page.text, site.capture.rendered.get(page.url, ""))
        if (size := sum(map(len, added))) >= SLIGHT_TEXT:
            (mostly if size > len(page.text) else partly)[page.url] = [
                f"Only a browser sees, on {path_shown(page.url)}: {shortened(line, 200)}"
                for line in added[:_QUOTED_LINES]
            ]
    for lost in lost_to(site, "empty-without-javascript"):
        quotes = [quote for each in (mostly | partly).values() for quote in each]
        yield Problem(
            message=f"Without JavaScript there is no text on {lost.where}, which is lost to "
            f"{listed(lost.products, 3)}.",
            fix=_FIX,
            urls=lost.urls,
            tokens=lost.tokens,
            evidence=quotes,
            snippets=[_BUILD],
        )
        return
    for pages, amount in ((mostly, "little"), (partly, "only part")):
        if pages:
            yield Problem(
                message=f"A crawler that runs no JavaScript sees {amount} "
                f"of the text of {paths_shown(pages)}.",
                fix=_FIX,
                urls=list(pages),
                evidence=[quote for quotes in pages.values() for quote in quotes],
                snippets=[_BUILD] if pages is mostly else [],
                severity=None if pages is mostly else "note",
            )
