"""robots.txt shuts out crawlers that the site wants.

All of the site, or all but some paths, is blocked for Googlebot, bingbot or Applebot, or for an AI
search crawler that the file does not name or the policy allows. A public site is taken to want
these. If yours does not, say so with a policy that refuses search.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.reach.lost_pages import lost_to
from botstance.audit.snippets import blocking_rules
from botstance.findings.problem import Label, Problem
from botstance.site.parsed_site import Site
from botstance.site.urls import path_shown

SEVERITY = "error"
WHY = (
    "A search engine that may not crawl the site cannot list its pages or cite them in AI answers. "
    "The rule is often left over from building the site."
)


def check(site: Site) -> Iterator[Problem]:
    for lost in lost_to(site, "search-blocked"):
        rules = blocking_rules(site, lost.blocked)
        yield Problem(
            message=f"robots.txt blocks {lost.where} for {listed(lost.tokens, 5)}, so "
            "search cannot read what is there.",
            fix="Let them in or, if the site is not meant to be found there, say so in the audit's "
            "policy.",
            labels=[Label(rule.line, "this blocks them") for rule in rules],
            witness=next(map(path_shown, lost.urls), None),
            tokens=lost.tokens,
        )
