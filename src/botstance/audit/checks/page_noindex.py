"""Pages tell search engines not to list them.

`noindex` or `none`, in a meta tag or an `X-Robots-Tag` header, is on the home page or on pages that
the site wants found. On a page that no sitemap lists, such as a cart, it is taken as meant. So it
is under a policy that refuses search.
"""

from collections.abc import Iterator

from botstance.audit.delisting import delisting_problems
from botstance.findings.problem import Problem
from botstance.site.contents import Site

SEVERITY = "error"
WHY = (
    "A page with this tag is dropped from search results, and from the AI answers that draw on "
    "them. It is often left over from building the site."
)


def check(site: Site) -> Iterator[Problem]:
    return delisting_problems(site, "page-noindex", "A noindex tag", "Remove the noindex tag")
