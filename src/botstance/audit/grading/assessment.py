"""The findings of lint and of the audit's checks on one site, and what they mean for a policy."""

from typing import NamedTuple

from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.audit.checks import AUDIT_RULES
from botstance.audit.grading.refusals import Leak, leaks_of
from botstance.audit.grading.weights import POLICY_BROKEN
from botstance.audit.other_hosts import unread_hosts
from botstance.audit.reach.table import TENTH, Reach, reach_of, rows_of
from botstance.audit.reach.wishes import is_refused, policy_for_file, wishes_of
from botstance.audit.reservation_scopes import has_uncompared
from botstance.audit.server_stances import with_own_copies
from botstance.findings.catalog import FindingRule, run
from botstance.findings.finding import Finding, gravest_first, published
from botstance.lint.runner import lint
from botstance.policy.gate import Compliance, gate
from botstance.site.parsed_site import Site


class Assessment(NamedTuple):
    site: Site
    # Gravest first.
    findings: list[Finding]
    # The checks that could not finish, and those that were left out.
    unfinished: list[str]
    ignored: list[str]
    leaks: list[Leak]
    # The policy's verdict on robots.txt alone, and on the site.
    in_file: Compliance | None
    verdict: Compliance | None
    # What breaks the policy beyond robots.txt, also under a rule that is left out.
    breaking: list[Finding]

    @property
    def file_breaks_policy(self) -> bool:
        return self.in_file is not None and self.in_file.status == "broken"

    @property
    def faults(self) -> list[str]:
        """The rules with a warning or an error, after a breach of the policy in robots.txt."""
        serious = dict.fromkeys(each.rule for each in self.findings if each.severity != "note")
        return [*[POLICY_BROKEN] * self.file_breaks_policy, *serious]


def why_unread(site: Site) -> str:
    """Why the pages support no all-clear. Empty if they do."""
    if any(page.is_html and page.is_whole for page in site.pages):
        return ""
    return "no web page was read to its end" if site.pages else "no page could be read"


def assess(site: Site, rules: list[FindingRule]) -> Assessment:
    policy = policy_for_file(site)
    in_file = gate(site.robots_txt, site.judge, policy) if policy else None
    every, chosen = AUDIT_RULES.selection(), {rule.name for rule in rules}
    # All of them, since a policy is not met by looking away.
    found, unfinished = run([rule for rule in every if rule.kind == "site"], site, {})
    beyond = published(found, site.robots)
    linted = lint(site.judge, [rule for rule in rules if rule.kind != "site"])
    findings = gravest_first([*linted, *(each for each in beyond if each.rule in chosen)])
    gates = {rule.name for rule in every if rule.trait == "breaks-policy"}
    breaking = [each for each in beyond if each.rule in gates and each.severity != "note"]
    stated = [
        reach
        for row, reach in zip(rows_of(site), reach_of(site), strict=True)
        if row.vendor_use.wish.is_stated
    ]
    verdict = in_file and with_own_copies(site, _verdict(site, in_file, breaking, stated))
    lost = {x.rule for row in stated if row.unmeant >= TENTH for x in row.causes if not x.meant}
    return Assessment(
        site,
        findings,
        [name for name in unfinished if name in chosen],
        [rule.name for rule in every if rule.name not in chosen],
        leaks_of(site, findings, in_file),
        in_file,
        verdict,
        [*breaking, *(each for each in beyond if each.rule in lost)],
    )


def _verdict(
    site: Site, in_file: Compliance, breaking: list[Finding], stated: list[Reach]
) -> Compliance:
    if in_file.status == "broken":
        return in_file
    if short := [row for row in stated if row.unmeant >= TENTH]:
        return replace(in_file, status="broken", reason=_shortfall(short))
    if breaking:
        return replace(in_file, status="broken", reason=breaking[0].message.removesuffix("."))
    doubt = why_unread(site)
    if unseen := [row for row in stated if row.unmeant + row.unseen >= TENTH]:
        who = listed(dict.fromkeys(row.token for row in unseen), 3)
        doubt = doubt or f"the reach of {who} is unknown ({unseen[0].why})"
    hosts = unread_hosts(site)
    if not doubt and hosts and any(is_refused(site, token) for token in wishes_of(site)):
        doubt = f"the robots.txt of {listed(hosts, 3)} could not be read"
    if not doubt and site.policy and site.policy.uses and has_uncompared(site):
        doubt = "there are too many rights notices to compare all"
    if in_file.status == "met" and doubt:
        return replace(in_file, status="unknown", reason=f"robots.txt meets it, but {doubt}")
    return in_file


def _shortfall(rows: list[Reach]) -> str:
    worst = max(rows, key=lambda row: (round(row.unmeant, 2), row.vendor == "Google"))
    cause = next(each for each in worst.causes if not each.meant)
    others = dict.fromkeys(row.vendor for row in rows if row.vendor != worst.vendor)
    also = f", and {listed(others, 3)} a tenth or more" if others else ""
    return f"{worst.product} loses {worst.unmeant:.0%} of the pages ({cause.detail}){also}"
