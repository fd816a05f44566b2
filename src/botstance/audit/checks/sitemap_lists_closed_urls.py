"""robots.txt blocks some of the site's pages.

The pages are listed in the sitemap or, where there is none, linked. They are blocked for a search
crawler that the site wants, and that may fetch the rest. A rule for one AI crawler alone is taken
as meant, unless the policy allows that crawler.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.reach.losses import lost_to
from botstance.audit.snippets import blocking_rules, quoted_rules
from botstance.findings.problem import Problem
from botstance.site.contents import Site

SEVERITY = "warning"
WHY = (
    "You ask search engines to list these pages and forbid them to read them, so they appear "
    "without a description or not at all."
)


def check(site: Site) -> Iterator[Problem]:
    for lost in lost_to(site, "sitemap-lists-closed-urls"):
        rules = blocking_rules(site, lost.blocked)
        yield Problem(
            message=f"robots.txt blocks {lost.where} for {listed(lost.tokens, 3)}.",
            fix="Unblock those pages in robots.txt or, if they are not meant to be found, say so "
            "in the audit's policy.",
            urls=lost.urls,
            tokens=lost.tokens,
            lines=[rule.line for rule in rules],
            evidence=quoted_rules(rules),
        )
