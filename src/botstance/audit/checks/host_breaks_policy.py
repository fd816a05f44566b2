"""Another address of your site is open to what your policy refuses.

Each host's robots.txt governs only that host, so a refusal holds only where it is written. The fix
is that host's own file with the policy's refusals, proven as `apply` proves it. It opens nothing: a
host may be blocked on purpose, so what the policy allows is not asked of it.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.other_hosts import closing_snippets, leaks, other_hosts
from botstance.audit.reservation_scopes import PURPOSES
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site

SEVERITY = "error"
WHY = (
    "Crawlers read a separate robots.txt at each address. Content that you refuse on the main site "
    "can still be taken from this one."
)
TRAIT = "breaks-policy"


def check(site: Site) -> Iterator[Problem]:
    if site.policy is None:
        return
    for host in other_hosts(site):
        if found := leaks(site, host):
            tokens = list(dict.fromkeys(each.token for each in found))
            uses = listed(dict.fromkeys(PURPOSES[each.use] for each in found if each.use))
            snippets = closing_snippets(site, host, site.policy)
            yield Problem(
                message=f"The policy refuses {uses or 'some crawlers'}, but {host.name} has "
                f"rules of its own, which let in {listed(tokens, 3)}.",
                fix=f"Add the blocks to the robots.txt of {host.name}"
                + (". This file keeps its other rules." if snippets else " by hand."),
                urls=[host.url],
                tokens=tokens,
                evidence=list(
                    dict.fromkeys(
                        f"{each.token} may fetch {each.witness} on {host.name}" for each in found
                    )
                ),
                snippets=snippets,
            )
