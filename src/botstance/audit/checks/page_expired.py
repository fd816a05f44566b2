"""Pages have passed their expiry date for Google Search.

`unavailable_after`, in a meta tag or an `X-Robots-Tag` header, gives a day that is over. Dates are
read in the forms of RFC 822, RFC 850 and ISO 8601.
"""

from collections.abc import Iterator

from botstance.audit.checks.page_noindex import delisting_problems
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site

SEVERITY = "error"
WHY = "Google drops a page once this date has passed, although visitors can still open it."


def check(site: Site) -> Iterator[Problem]:
    cause = "An unavailable_after date that has passed"
    return delisting_problems(site, "page-expired", cause, "Remove the date or move it forward")
