"""Your refusal of AI training has no machine-readable rights notice.

The policy refuses AI training, and the site has no TDMRep reservation. robots.txt speaks to the
crawlers that it names. TDMRep states the reservation of Article 4 of Directive (EU) 2019/790 to
every miner, in a form that a machine can read.
"""

from collections.abc import Iterator

from botstance.audit.reservation_scopes import (
    prose_alone,
    tdm_file_is_unknown,
    tdmrep_snippets,
    training_wish,
)
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site
from botstance.site.reservations import reservations, tdm_file

SEVERITY = "note"
WHY = (
    "In the EU, online content may be mined unless its owner reserves the right in a suitable way, "
    "such as a notice that machines can read."
)


def check(site: Site) -> Iterator[Problem]:
    wish = training_wish(site)
    if wish is None or wish.choice != "refuse" or tdm_file_is_unknown(site):
        return
    _, file = tdm_file(site)
    was_tried = (file and file.problems) or any(page.tdm_reservation for page in site.pages)
    if was_tried or prose_alone(site) or any(each.kind == "tdmrep" for each in reservations(site)):
        return
    yield Problem(
        message="The policy refuses AI training, but no standard rights notice (TDMRep) says so "
        "to companies that robots.txt does not name.",
        fix="Publish this notice, tdmrep.json.",
        snippets=tdmrep_snippets(site),
    )
