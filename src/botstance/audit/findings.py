"""The findings of lint and of the audit's checks on one site, and what they mean for a policy."""

from typing import NamedTuple

from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.audit.checks import AUDIT_RULES
from botstance.audit.coverage import unseen_pages, why_too_little
from botstance.audit.harm import Harm, harms_of
from botstance.audit.other_hosts import unread_hosts
from botstance.audit.reach.wishes import is_refused, policy_for_file, wishes_of
from botstance.audit.server_stances import with_server
from botstance.findings.catalog import FindingRule
from botstance.findings.finding import Finding, gravest_first, published
from botstance.findings.runner import run
from botstance.lint.runner import lint
from botstance.policy.gate import Compliance, gate
from botstance.site.contents import Site

_REFUSALS = ("challenge-page", "robots-differs-by-agent", "server-refuses-allowed-bot")


class Assessment(NamedTuple):
    site: Site
    # Gravest first.
    findings: list[Finding]
    # The checks that could not finish.
    unfinished: list[str]
    harms: list[Harm]
    # The policy's verdict on robots.txt alone, and on the site.
    in_file: Compliance | None
    verdict: Compliance | None
    # What breaks the policy beyond robots.txt, also under a rule that is left out.
    breaking: list[Finding]


def assess(site: Site, rules: list[FindingRule]) -> Assessment:
    policy = policy_for_file(site)
    in_file = gate(site.robots_txt, site.judge, policy) if policy else None
    # These run even when they are ignored, since a policy is not met by looking away.
    gates = {rule.name: rule for rule in AUDIT_RULES.selection() if rule.trait == "breaks-policy"}
    chosen = {rule.name: rule for rule in rules}
    checks = [rule for _, rule in sorted((chosen | gates).items()) if rule.kind == "site"]
    found, unfinished = run(checks, site, {})
    linted = lint(site.judge, [rule for rule in rules if rule.kind != "site"])
    beyond = published(found, site.robots)
    breaking = [each for each in beyond if each.rule in gates and each.severity != "note"]
    verdict = with_server(site, _verdict(site, in_file, breaking))
    by_server = with_server(site, Compliance("met"))
    if by_server and by_server.status == "broken":
        breaking += [each for each in beyond if each.rule in _REFUSALS]
    # A finding lists only some of its URLs, and the share of the site needs them all.
    whole = [
        replace(each, urls=problem.urls) for each, (_, problem) in zip(beyond, found, strict=True)
    ]
    return Assessment(
        site,
        gravest_first([*linted, *(each for each in beyond if each.rule in chosen)]),
        unfinished,
        harms_of(site, [*linted, *(each for each in whole if each.rule in chosen)], in_file),
        in_file,
        verdict,
        breaking,
    )


def _verdict(site: Site, in_file: Compliance | None, breaking: list[Finding]) -> Compliance | None:
    if in_file is None or in_file.status == "broken":
        return in_file
    if breaking:
        return replace(in_file, status="broken", reason=breaking[0].message.removesuffix("."))
    doubt = why_too_little(site)
    if not doubt and site.capture.pages[0] in unseen_pages(site):
        doubt = "the first page was not read whole"
    hosts = unread_hosts(site)
    if not doubt and hosts and any(is_refused(site, token) for token in wishes_of(site)):
        doubt = f"the robots.txt of {listed(hosts, 3)} could not be read"
    if in_file.status == "met" and doubt:
        return replace(in_file, status="unknown", reason=f"robots.txt meets it, but {doubt}")
    return in_file
