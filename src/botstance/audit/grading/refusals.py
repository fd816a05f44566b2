"""How far a site's refusals hold: which crawlers get in that it means to keep out."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from botstance.audit.grading import weights
from botstance.audit.grading.weights import LEAKS, LEAKS_ON_PATHS, POLICY_BROKEN, SOME_PATHS
from botstance.audit.reach.wishes import wishes_of
from botstance.findings.finding import Finding
from botstance.lint.token_classes import token_classes_in
from botstance.policy.gate import Compliance, why_no_robots_file
from botstance.robots.compare import GENERIC_PATH
from botstance.robots.file import WILDCARD
from botstance.site.parsed_site import Site
from botstance.site.reservations import reservations


class Leak(NamedTuple):
    rule: str
    token: str
    # How much of the refusal is undone.
    share: float


def leaks_of(site: Site, findings: list[Finding], verdict: Compliance | None) -> list[Leak]:
    found = [leak for each in findings if each.severity != "note" for leak in _leaks(site, each)]
    for breach in verdict.breaches if verdict else ():
        if breach.allowed:
            wish = wishes_of(site).get(breach.token)
            is_open = site.robots.binding(breach.token).rules.allows(GENERIC_PATH)
            is_whole = is_open and not breach.declared and (not wish or wish.choice == "refuse")
            found.append(Leak(POLICY_BROKEN, breach.token, 1 if is_whole else SOME_PATHS))
    return found


def undone(site: Site, leaks: list[Leak], mended: Collection[str]) -> dict[str, float]:
    """The share of the refusals that each rule undoes, beyond what graver ones do."""
    by_rule: dict[str, dict[str, float]] = {}
    for rule, token, share in leaks:
        if rule not in mended:
            own = by_rule.setdefault(rule, {})
            own[token] = max(share, own.get(token, 0))
    shares: dict[str, float] = {}
    costs = {}
    for rule in sorted(by_rule, key=lambda each: -_importance(site, by_rule[each])):
        before = _importance(site, shares)
        shares |= {x: max(share, shares.get(x, 0)) for x, share in by_rule[rule].items()}
        costs[rule] = _importance(site, shares) - before
    return costs


def refuses_something(site: Site) -> bool:
    """Whether it does more than close a few paths to everyone."""
    judge = site.judge
    for name in token_classes_in(site.registry).controls:
        token, wish = site.registry[name], wishes_of(site).get(name)
        level = judge.level(token)
        is_singled_out = level == "open-except" and judge.is_named(token)
        if (level.startswith("closed") or is_singled_out) and (not wish or wish.choice == "refuse"):
            return True
    signals = {
        signal.name
        for vendor in site.registry.vendors
        for policy in vendor.uses.values()
        for signal in policy.page_signals
        if signal.name != "noindex" and not (signal.opens or signal.partial)
    }
    is_tagged = any(each.name in signals for page in site.pages for each in page.directives)
    return is_tagged or any(each.reserves for each in reservations(site))


def _leaks(site: Site, finding: Finding) -> Iterator[Leak]:
    tokens, witness = finding.tokens or _addressees(site, finding), finding.witness
    if finding.rule in LEAKS_ON_PATHS:
        # A slip that closes a path is reach's to count.
        if witness is None or site.robots.allowed(witness, tokens[0]):
            is_whole = witness == "/" or why_no_robots_file(site.robots_txt)
            yield from (Leak(finding.rule, x, 1 if is_whole else SOME_PATHS) for x in tokens)
    # Of the tags' findings, only one for a use that the policy refuses offers tags.
    elif finding.rule in LEAKS and (
        finding.snippets or finding.rule != "page-signal-breaks-policy"
    ):
        yield from (Leak(finding.rule, token, LEAKS[finding.rule]) for token in tokens)


def _addressees(site: Site, finding: Finding) -> list[str]:
    """The crawlers of the groups that hold the finding's lines, or else everyone."""
    lines = site.robots.lines() if finding.labels else []
    groups = {lines[each.line - 1].group for each in finding.labels if each.line <= len(lines)}
    agents = site.robots.agent_lines() if groups else []
    return [agent.token() for agent in agents if agent.group in groups] or [WILDCARD]


def _importance(site: Site, shares: Mapping[str, float]) -> float:
    """From 0 to 1: what these crawlers count together, each for its share."""
    controls = token_classes_in(site.registry).controls
    taken = dict.fromkeys([weights.MAJOR_LET_IN, weights.MINOR_LET_IN, (1.0, 1.0)], 0.0)
    total = 0.0
    # The widest first, so that a ceiling cuts the least.
    for name in sorted(shares, key=lambda each: -shares[each]):
        token = site.registry.token(name)
        vendor = site.registry.vendor(token.vendor) if token else None
        is_major = token and vendor and vendor.major and token.token in controls
        kind = weights.MAJOR_LET_IN if is_major else weights.MINOR_LET_IN
        each, most = kind = (1.0, 1.0) if name == WILDCARD else kind
        if is_major and token and "search" in site.registry.uses_of(token):
            # To be found in a search that was refused weighs as that search does.
            each = weights.VENDORS.get(token.vendor, weights.OTHER_VENDOR) / 100
        step = max(0, min(each, most - taken[kind], 1 - sum(taken.values())))
        taken[kind] += step
        total += step * shares[name]
    return total
