"""How much of the site some crawlers can use is unknown.

Pages or probes got no clear answer. A CDN or firewall denies anyone who only claims to be
Googlebot, bingbot or Applebot, so there the audit cannot see what the real crawler gets. It is a
note when less than a tenth of the pages is in doubt.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.probe_results import probe_table
from botstance.audit.reach.table import TENTH, Reach, reach_of
from botstance.audit.snippets import steps_snippet
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site

SEVERITY = "warning"
WHY = "What was not seen may be sound or lost, so the audit counts it as neither."

_SETTLE = [
    "Run `botstance logs` on the site's access log, which shows what the verified crawlers got.",
    "Or fetch a page with URL Inspection in Google Search Console and Bing Webmaster Tools.",
    "Or exempt your own address in {}, and audit again.",
]


def check(site: Site) -> Iterator[Problem]:
    firewalls = {row.token: row.firewall for row in probe_table(site)}
    groups: dict[tuple[str | None, bool], list[Reach]] = {}
    # Without robots.txt, that is the finding.
    for row in reach_of(site) if site.robots_txt.is_known else ():
        if row.wanted and row.unseen:
            groups.setdefault((firewalls.get(row.token), row.unseen > TENTH), []).append(row)
    for (firewall, is_wide), rows in groups.items():
        worst = max(rows, key=lambda each: each.unseen)
        tokens = list(dict.fromkeys(each.token for each in rows))
        pages = "" if worst.unseen > 1 - TENTH else f"{max(worst.unseen, 0.01):.0%} of "
        fix, snippets = "Audit again later, or from an address that the site admits.", []
        if firewall:
            fix = "See in your access log, or in Search Console, whether the real crawlers get in."
            snippets = [steps_snippet("To settle it", [each.format(firewall) for each in _SETTLE])]
        yield Problem(
            message=f"It is unknown whether {listed(tokens, 3)} can use {pages}the pages: "
            f"{worst.why}.",
            fix=fix,
            tokens=tokens,
            snippets=snippets,
            severity=None if is_wide else "note",
        )
