"""Your site's addresses give crawlers different rules.

Each host's file governs only that host. It is a warning between www and the bare name, or when a
subdomain leaves open a use that this host blocks. Other differences are notes. The fix adds this
host's blocks to the other's own file, and opens nothing.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.other_hosts import OtherHost, closing_snippets, leaks, other_hosts
from botstance.audit.reservation_scopes import PURPOSES
from botstance.audit.snippets import robots_snippet
from botstance.findings.problem import Problem
from botstance.policy.model import REFUSE, Policy
from botstance.site.parsed_site import Site
from botstance.stance.changes import Change, StanceChange, changes, stance_changes
from botstance.stance.judge import Judge

SEVERITY = "warning"
WHY = (
    "Each address of your site has its own rules, so what you block at one can be taken from "
    "another."
)


def check(site: Site) -> Iterator[Problem]:
    harmless: list[tuple[OtherHost, str]] = []
    for host in other_hosts(site) if site.robots_txt.is_known else ():
        other = host.robots_txt.robots
        found = [each for each in changes(site.robots, other) if each.witness]
        # A breach of the policy is host-breaks-policy's finding.
        if not found or leaks(site, host):
            continue
        opened = [
            each
            for each in stance_changes(site.judge, Judge(other, site.judge.as_of))
            if each.before.startswith("closed") and each.after.startswith("open")
        ]
        if opened or host.is_twin:
            yield _unmeant(site, host, found, opened)
        else:
            harmless.append((host, _example(host, found[0])))
    if harmless:
        yield Problem(
            message=f"The rules differ on {listed((host.name for host, _ in harmless), 3)}: "
            f"{harmless[0][1]}.",
            fix="Nothing is needed if the difference is meant.",
            urls=[host.url for host, _ in harmless],
            evidence=[example for _, example in harmless],
            severity="note",
        )


def _unmeant(
    site: Site, host: OtherHost, found: list[Change], opened: list[StanceChange]
) -> Problem:
    majors = {vendor.name for vendor in site.registry.vendors if vendor.major}
    examples = [
        f"{PURPOSES[each.use]} by {each.vendor} is blocked here and open on {host.name}"
        for each in sorted(opened, key=lambda each: each.vendor not in majors)
    ] or [_example(host, found[0])]
    fix, snippets = f"Give {host.name} the same rules as this site.", []
    if host.is_twin and all(each.after for each in found):
        snippets = [robots_snippet(host.url, site.robots)]
    elif opened:
        policy = Policy()
        for each in opened:
            policy.vendors.setdefault(each.vendor, {})[each.use] = REFUSE
        fix = f"Add the same blocks to the robots.txt of {host.name}, and keep its other rules."
        snippets = closing_snippets(site, host, policy)
    return Problem(
        message=f"The rules differ on {host.name}: {examples[0]}.",
        fix=fix,
        urls=[host.url],
        evidence=examples,
        snippets=snippets,
    )


def _example(host: OtherHost, change: Change) -> str:
    who = "unnamed crawlers" if change.token == "*" else change.token
    verdict = "open" if change.after else "closed"
    return f"{change.witness} is {verdict} to {who} on {host.name}, and not here"
