"""Only your legal terms reserve AI training.

The terms reserve AI training or mining, and nothing that a crawler reads says so. Crawlers do not
read legal pages. The clause is found by its wording, so it is a candidate that a person should
confirm. Where some training crawlers are blocked, this is only a note.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.reservation_scopes import (
    REFUSE_TRAINING,
    cited,
    name_of,
    path_in,
    prose_alone,
    tdm_file_is_unknown,
    tdmrep_snippets,
    training_crawlers,
)
from botstance.findings.problem import Problem
from botstance.signals.tdmrep_and_ai_txt import WHOLE_SITE
from botstance.site.parsed_site import Site
from botstance.site.reservations import reservations

SEVERITY = "warning"
WHY = (
    "Crawlers do not read legal terms, so they go on collecting the content that your terms "
    "protect."
)
TRAIT = "refuses-training"


def check(site: Site) -> Iterator[Problem]:
    clauses = prose_alone(site)
    if not clauses:
        return
    crawlers = training_crawlers(site, path_in(WHOLE_SITE))
    let_in = [name for name, is_open in crawlers.items() if is_open]
    is_wide_open = len(let_in) == len(crawlers)
    grants = {
        name_of(each): each
        for each in reservations(site)
        if each.use == "training" and each.allowed and not each.agents
    }
    evidence = [cited(each) for each in (*clauses[:3], *grants.values())]
    if tdm_file_is_unknown(site):
        evidence.append("tdmrep.json could not be read, so what it says is unknown.")
    yield Problem(
        message="Your terms appear to reserve AI training, but the site is open to "
        f"{'every training bot' if is_wide_open else listed(let_in, 3)} and no machine-readable "
        "reservation was found. A person should confirm what the clause means.",
        fix=f"If the clause is meant so, {REFUSE_TRAINING} and add a TDMRep reservation."
        + (f" Withdraw the permission in {listed(grants)}." if grants else ""),
        urls=list(dict.fromkeys(each.source for each in clauses)),
        evidence=evidence,
        tokens=let_in,
        snippets=tdmrep_snippets(site),
        severity=None if is_wide_open else "note",
    )
