"""Pages that the site links are blocked, and in no sitemap.

Reach counts the pages that the sitemaps list, so these stand beside it. A few, such as a basket,
are usual and are a note. When they outnumber the listed pages they are most of the site, and count
in the grade: to take blocked pages out of the sitemap mends nothing.
"""

from collections.abc import Iterator

from botstance._util.wording import counted
from botstance.audit.reach.lost_pages import blocked_unlisted, hidden_share
from botstance.audit.snippets import blocking_rules, quoted_rules
from botstance.findings.problem import Problem
from botstance.registry.model import CLASSIC_SEARCH
from botstance.site.parsed_site import Site
from botstance.site.urls import paths_shown

SEVERITY = "warning"
WHY = "Visitors can open these pages, and no search engine or assistant can."

# Every site has a basket, a login and the like.
_USUAL = 5


def check(site: Site) -> Iterator[Problem]:
    if len(paths := blocked_unlisted(site)) > _USUAL:
        urls = [site.capture.origin + path for path in paths]
        rules = blocking_rules(site, ((url, CLASSIC_SEARCH[0]) for url in urls))
        yield Problem(
            message=f"robots.txt blocks {counted(len(urls), 'linked page')} that no sitemap "
            f"lists: {paths_shown(urls)}.",
            fix="Unblock those pages or, if they are not meant to be found, say so in the audit's "
            "policy.",
            urls=urls,
            lines=[rule.line for rule in rules],
            evidence=quoted_rules(rules),
            severity=None if hidden_share(site) else "note",
        )
