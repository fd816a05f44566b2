"""There is no sitemap, or robots.txt does not name it."""

from collections.abc import Iterator
from html import escape

from botstance.audit.page_signals import public_pages
from botstance.findings.problem import Problem, Snippet
from botstance.site.parsed_site import Site, outcome_of
from botstance.site.urls import path_shown

SEVERITY = "note"
WHY = "A sitemap helps search engines find new pages sooner, and those that few links lead to."


def check(site: Site) -> Iterator[Problem]:
    fetched = site.sitemaps
    if not site.robots_txt.is_known or site.robots.sitemaps or not fetched:
        return
    valid = (each for each in fetched if each.sitemap and each.sitemap.kind != "invalid")
    if found := next(valid, None):
        yield Problem(
            message=f"There is a sitemap at {path_shown(found.url)}, "
            f"but robots.txt does not name it.",
            fix="Name the sitemap in robots.txt.",
            urls=[found.url],
            snippets=[Snippet("At the end of robots.txt", "robots", f"Sitemap: {found.url}")],
        )
    elif all(outcome_of(each.capture) in ("absent", "html") for each in fetched):
        lines = [
            '<?xml version="1.0" encoding="UTF-8"?>',
            '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">',
            *(f"  <url><loc>{escape(page.url)}</loc></url>" for page in public_pages(site)),
            "</urlset>",
        ]
        line = f"Sitemap: {site.capture.origin.rstrip('/')}/sitemap.xml"
        yield Problem(
            message="There is no sitemap, so crawlers find pages only by their links.",
            fix="Publish a sitemap, starting from the pages read, and name it in robots.txt.",
            snippets=[
                Snippet("/sitemap.xml", "xml", "\n".join(lines)),
                Snippet("At the end of robots.txt", "robots", line),
            ],
        )
