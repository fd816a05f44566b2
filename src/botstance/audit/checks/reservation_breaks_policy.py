"""A rights notice goes against your policy.

A signal allows a use that the policy refuses, or reserves one that it allows. The paths that the
policy makes exceptions of may go either way. A clause in the terms is only a note, because a person
must confirm what it means.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.reservation_scopes import (
    PURPOSES,
    cited,
    name_of,
    policy_breakers,
    tdmrep_snippets,
)
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site
from botstance.site.reservations import Reservation

SEVERITY = "warning"
WHY = (
    "The site publicly says the opposite of what you decided, and a company can point to that "
    "notice."
)
TRAIT = "breaks-policy"


def check(site: Site) -> Iterator[Problem]:
    by_signal: dict[tuple[str, bool], list[Reservation]] = {}
    for each in dict.fromkeys(policy_breakers(site)):
        by_signal.setdefault((name_of(each), each.allowed), []).append(each)
    for (name, allowed), statements in by_signal.items():
        first = statements[0]
        purposes = listed(dict.fromkeys(PURPOSES[each.use] for each in statements))
        wanted, said = ("refuses", "allows") if allowed else ("allows", "reserves")
        is_open_file = allowed and (first.kind, first.carrier) == ("tdmrep", "file")
        yield Problem(
            message=f"The policy {wanted} {purposes}, which {name} {said}.",
            fix=f"Change {name} to match the policy, or change the policy.",
            urls=list(dict.fromkeys(each.source for each in statements)),
            evidence=list(dict.fromkeys(map(cited, statements)))[:5],
            snippets=tdmrep_snippets(site)[:1] if is_open_file else [],
            lines=sorted({each.line for each in statements if each.line}),
            severity="note" if first.is_candidate else None,
        )
