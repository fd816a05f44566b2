"""robots.txt blocks pages of the site.

The pages are listed in the sitemap or, where there is none, linked. They are blocked for a search
crawler that the site wants, and that may fetch the rest. A rule for one AI crawler alone is taken
as meant, unless the policy allows that crawler.
"""

from collections import Counter
from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.reach.lost_pages import SharedLoss, lost_to
from botstance.audit.reach.wishes import wishes_of
from botstance.audit.snippets import blocking_rules, quoted_rules
from botstance.findings.finding import MOST_LISTED
from botstance.findings.problem import Problem
from botstance.policy.goals import to_be_closed
from botstance.robots.rule import Rule
from botstance.site.inventory import inventory_of
from botstance.site.parsed_site import Site

SEVERITY = "warning"
WHY = (
    "You ask search engines to list these pages and forbid them to read them, so they appear "
    "without a description or not at all."
)


def check(site: Site) -> Iterator[Problem]:
    for lost in lost_to(site, "sitemap-lists-closed-urls"):
        blocked = [*_blocked(site, lost), *lost.blocked]
        rules = blocking_rules(site, blocked)
        yield Problem(
            message=f"robots.txt blocks {lost.where} for {listed(lost.tokens, 3)}.",
            fix="Unblock those pages in robots.txt or, if they are not meant to be found, say so "
            "in the audit's policy.",
            urls=list(dict.fromkeys(url for url, _ in blocked)),
            tokens=lost.tokens,
            lines=[rule.line for rule in rules],
            evidence=quoted_rules(rules),
        )


def _blocked(site: Site, lost: SharedLoss) -> Iterator[tuple[str, str]]:
    """The first URLs under each rule, since the table has only one for each part."""
    cause = lost.worst[1]
    rules, wish = site.robots.binding(cause.token).rules, wishes_of(site).get(cause.token)
    meant, counts = wish and to_be_closed(wish), Counter[Rule]()
    for part in (each for each in inventory_of(site).parts if each.name in cause.parts):
        for path in part.paths:
            rule = rules.blocker(spelt := site.path(path))
            if rule and counts[rule] < MOST_LISTED and not (meant and meant.allows(spelt)):
                counts[rule] += 1
                yield site.capture.origin + path, cause.token
