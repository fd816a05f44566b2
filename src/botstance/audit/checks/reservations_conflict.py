"""Your rights notices contradict each other.

Two signals disagree about the same use of the same content. No specification ranks one syntax above
another, so each crawler may follow either. Precedence within one syntax, such as a TDMRep header
over the TDMRep file, is no conflict.
"""

from collections.abc import Iterator
from itertools import product

from botstance.audit.reservation_scopes import (
    PURPOSES,
    cited,
    in_force,
    name_of,
    policy_breakers,
    prose_alone,
)
from botstance.findings.problem import Problem
from botstance.signals.tdmrep_and_ai_txt import WHOLE_SITE
from botstance.site.parsed_site import Site
from botstance.site.reservations import Reservation

SEVERITY = "warning"
WHY = "A company can pick the notice that suits it, which weakens your reservation."

_CLOUDFLARE_DEFAULT = "content-signal: ai-train=yes, search=yes, ai-input=yes"


def check(site: Site) -> Iterator[Problem]:
    reported_elsewhere = {*policy_breakers(site), *prose_alone(site)}
    # One permission that is at odds with several refusals is one thing to mend.
    disputes: dict[str, list[tuple[Reservation, Reservation]]] = {}
    for statements in in_force(site).values():
        own = [each for each in statements if each not in reported_elsewhere]
        for yes, no in product(own, own):
            if _disagree(yes, no):
                disputes.setdefault(name_of(yes), []).append((yes, no))
    yield from map(_problem, disputes.values())


def _disagree(yes: Reservation, no: Reservation) -> bool:
    if yes.use != no.use or yes.reserves or no.allowed:
        return False
    # Terms often leave room for a section that is licensed more freely.
    if no.is_candidate:
        return yes.scope in (WHOLE_SITE, "/$")
    # Two lines of robots.txt are signal-conflict's finding.
    return not yes.carrier == no.carrier == "robots.txt"


def _problem(pairs: list[tuple[Reservation, Reservation]]) -> Problem:
    yes, no = min(pairs, key=lambda pair: (pair[1].is_candidate, pair[1].use != "training"))
    involved = list(dict.fromkeys(each for pair in [(yes, no), *pairs] for each in pair))
    if yes.kind == no.kind == "content-usage":
        outcome = "The Content-Usage draft lets the reservation win."
    elif no.is_candidate:
        outcome = "A person should confirm what the clause means."
    else:
        outcome = "No standard says which wins."
    fix = "Change the one that you do not mean."
    if yes.carrier == "header" and yes.quote.lower() == _CLOUDFLARE_DEFAULT:
        fix += " Cloudflare adds this header to Markdown responses unless the origin sends its own."
    return Problem(
        message=f"The notices disagree on {PURPOSES[yes.use]}: {name_of(yes)} allows it, and "
        f"{name_of(no)} reserves it. {outcome}",
        fix=fix,
        urls=list(dict.fromkeys(each.source for each in involved)),
        evidence=list(dict.fromkeys(map(cited, involved)))[:5],
        lines=sorted({each.line for each in involved if each.line}),
    )
