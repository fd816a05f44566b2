"""robots.txt blocks scripts or styles that a page needs.

Applebot, Googlebot and bingbot render pages. Only this origin's files count, and only for a crawler
that may fetch the page itself.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.page_signals import html_pages
from botstance.audit.snippets import allow_snippets, blocking_rules, quoted_rules
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site
from botstance.site.urls import paths_shown

SEVERITY = "warning"
WHY = (
    "Search engines see the page without its layout or part of its content, and judge it by what "
    "they see."
)


def check(site: Site) -> Iterator[Problem]:
    renderers = [token.token for token in site.registry.tokens if token.renders]
    closed = dict.fromkeys(
        (url, token)
        for page in html_pages(site)
        for token in renderers
        if site.robots.allowed(page.url, token)
        for url in (*page.styles, *page.scripts)
        # A CDN's own scripts, which it advises sites to close, draw nothing.
        if site.is_on_origin(url) and "/cdn-cgi/" not in url and not site.robots.allowed(url, token)
    )
    if closed:
        urls, tokens = (list(dict.fromkeys(column)) for column in zip(*closed, strict=True))
        rules = blocking_rules(site, closed)
        yield Problem(
            message=f"{listed(tokens)} may fetch pages but not {paths_shown(urls)}, "
            f"which those pages need to display properly.",
            fix="Allow the scripts and styles in robots.txt.",
            urls=urls,
            tokens=tokens,
            lines=[rule.line for rule in rules],
            evidence=quoted_rules(rules),
            snippets=allow_snippets(rules),
        )
