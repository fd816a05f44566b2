"""You reserve AI training, but robots.txt lets training crawlers in.

TDMRep, RSL, ai.txt and preference headers state a wish; vendors document that they obey robots.txt.
This is reported when most training crawlers are let in. A paid licence or a reservation of part of
the site is only a note, since the crawlers may be let in on purpose.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.reservation_scopes import (
    REFUSE_TRAINING,
    cited,
    in_force,
    name_of,
    training_crawlers,
    training_wish,
)
from botstance.findings.problem import Problem
from botstance.signals.tdmrep_and_ai_txt import WHOLE_SITE
from botstance.site.parsed_site import Site
from botstance.site.reservations import Reservation

SEVERITY = "warning"
WHY = (
    "AI companies say that they obey robots.txt. Few say so of rights notices, so they may go on "
    "collecting your content."
)
TRAIT = "refuses-training"


def check(site: Site) -> Iterator[Problem]:
    # With a policy, the gate judges robots.txt and reservation-breaks-policy the signals.
    if not site.robots_txt.is_known or training_wish(site):
        return
    unbacked: dict[Reservation, list[str]] = {}
    for path, statements in in_force(site).items():
        refusals = [
            each
            for each in statements
            if each.use == "training" and each.reserves and not each.is_candidate
        ]
        # A line in robots.txt is signal-conflict's finding.
        if refusals and all(each.carrier != "robots.txt" for each in refusals):
            crawlers = training_crawlers(site, path)
            let_in = [name for name, is_open in crawlers.items() if is_open]
            # Where most are blocked, the gaps are training-partly-refused's finding.
            if len(let_in) * 2 > len(crawlers):
                unbacked |= {each: let_in for each in refusals if each not in unbacked}
    if unbacked:
        yield _problem(list(unbacked), next(iter(unbacked.values())))


def _problem(refusals: list[Reservation], let_in: list[str]) -> Problem:
    # A header on the home page is usually sent with every page.
    whole = [each for each in refusals if each.scope in (WHOLE_SITE, "/$")]
    is_mild = all(each.condition for each in whole)
    return Problem(
        message=f"AI training is reserved by {listed(dict.fromkeys(map(name_of, refusals)))}, "
        f"but robots.txt lets {listed(let_in, 3)} in.",
        fix=f"To refuse them too, {REFUSE_TRAINING}."
        if whole
        else f"Disallow the reserved paths for the training crawlers, or {REFUSE_TRAINING}.",
        urls=list(dict.fromkeys(each.source for each in refusals)),
        evidence=[cited(each) for each in refusals[:5]],
        tokens=let_in,
        severity="note" if is_mild else None,
    )
