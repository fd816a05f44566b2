"""The harm of each finding and breach: to which crawlers, over how much of the site."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import fsum
from typing import NamedTuple

from botstance._util.wording import listed
from botstance.audit.cdn import cdn_of
from botstance.audit.coverage import ANY_PATH, known_shares, sample_shares, section_of
from botstance.audit.grading.weights import (
    BEARING,
    CLASSIC_SEARCH,
    OUT_OF_ANSWERS,
    POLICY_BROKEN,
    SOME_PATHS,
    UNCONFIRMED_SHARE,
    WEIGHTS,
    Weight,
)
from botstance.audit.page_signals import NOINDEX, signal_name
from botstance.audit.probes import probe_table, robots_of
from botstance.audit.reach.wishes import importance, is_refused, is_wanted, wishes_of
from botstance.audit.server_stances import is_misled
from botstance.findings.finding import Finding
from botstance.policy.gate import Breach, Compliance, why_no_robots_file
from botstance.robots.file import WILDCARD
from botstance.site.contents import Site
from botstance.stance.parsed import ParsedFile

POLICY_TITLE = "The site goes against your policy"
_OWN_COPY = "robots-differs-by-agent"

# The share of the site that each URL stands for.
Extent = dict[str, float]
_WHOLE: Extent = {"": 1}
_KEPT_OUT = Weight("access", 100, cause="kept-out")
_LET_IN = Weight("refusals", 100, cause="let-in")


class Harm(NamedTuple):
    rule: str
    title: str
    why: str
    # What ends it: the finding's own advice.
    fix: str
    weight: Weight
    # By crawler, with `*` for all of them.
    extents: dict[str, Extent]


def harms_of(site: Site, findings: list[Finding], verdict: Compliance | None) -> list[Harm]:
    """The harm of each warning, error and breach of robots.txt. `findings` hold all their URLs."""
    found = [_harm(site, each) for each in findings if each.severity != "note"]
    found += [x for each in findings if each.rule == _OWN_COPY for x in _misled(site, each)]
    return [*found, *_breaches(site, verdict.breaches if verdict else [])]


def losses(site: Site, harms: Iterable[Harm]) -> Iterator[tuple[Harm, float]]:
    """The points that each harm takes off its score, beyond what graver ones of its cause took."""
    charged: defaultdict[str, dict[str, Extent]] = defaultdict(dict)
    for harm in sorted(harms, key=lambda each: -gravity(site, each)):
        extents = charged[harm.weight.cause or harm.rule]
        before = _reach(site, harm.weight, extents)
        for token, extent in harm.extents.items():
            extents[token] = extent | extents.get(token, {})
        yield harm, harm.weight.points * max(0, _reach(site, harm.weight, extents) - before)


def gravity(site: Site, harm: Harm) -> float:
    """The points that a harm would take off the grade if it were the only one."""
    weight = harm.weight
    return BEARING[weight.score_id] * weight.points * _reach(site, weight, harm.extents)


def _reach(site: Site, weight: Weight, extents: dict[str, Extent]) -> float:
    common = extents.get(WILDCARD, {})
    shares = {token: min(1, fsum((common | each).values())) for token, each in extents.items()}
    return importance(site, shares, weight.score_id == "refusals")


def _harm(site: Site, finding: Finding) -> Harm:
    weight = WEIGHTS.get(finding.rule, Weight("access", 0))
    tokens, why = finding.tokens or _addressees(site, finding), finding.message
    if weight.measure == "either" and _is_kept_out(site, finding.witness, tokens[0]):
        weight = _KEPT_OUT._replace(measure="path")
    elif finding.rule == "page-signal-breaks-policy" and finding.snippets:
        # Tags are offered only for a use that the policy refuses.
        weight = _LET_IN._replace(measure="pages")
    elif finding.rule == "page-signal-breaks-policy" and not _are_delisted(site, finding.urls):
        weight = OUT_OF_ANSWERS
    elif weight.measure in ("listed", "pages") and weight.cause == "kept-out":
        # A rule or a tag that keeps out an AI vendor may well be meant.
        wanted = (each for each in tokens if each == WILDCARD or is_wanted(site, each))
        tokens = list(wanted)
    if weight.measure == "probed":
        extents = _turned_away(site, [each for each in tokens if not is_refused(site, each)])
        if doubted := _unconfirmed(site, extents):
            why += f" So {listed(doubted)} cost only {UNCONFIRMED_SHARE:.0%} of the usual points."
            for token in doubted:
                extents[token] = {"": UNCONFIRMED_SHARE * fsum(extents[token].values())}
    elif weight.measure in ("closed", "listed"):
        extents = {token: closed_to(site, token) for token in tokens}
    else:
        extents = dict.fromkeys(tokens, _extent(site, finding, weight))
    return Harm(finding.rule, finding.title, why, finding.fix, weight, extents)


def _misled(site: Site, finding: Finding) -> Iterator[Harm]:
    """The harm where a wanted crawler's own copy of robots.txt closes what the usual one opens."""
    rows = (row for row in probe_table(site) if not row.allowed and is_misled(site, row))
    tokens = {row.token for row in rows if row.token and is_wanted(site, row.token)}
    extents = {
        probe.token: closed_to(site, probe.token, robots_of(site, probe).robots)
        for probe in site.capture.probes
        if probe.token in finding.tokens and probe.token in tokens
    }
    if extents:
        yield Harm(finding.rule, finding.title, finding.message, finding.fix, _KEPT_OUT, extents)


def _addressees(site: Site, finding: Finding) -> list[str]:
    """The crawlers of the groups that hold the finding's lines, or else everyone."""
    lines = site.robots.lines() if finding.labels else []
    groups = {lines[each.line - 1].group for each in finding.labels if each.line <= len(lines)}
    agents = site.robots.agent_lines() if groups else []
    return [agent.token() for agent in agents if agent.group in groups] or [WILDCARD]


def _are_delisted(site: Site, urls: list[str]) -> bool:
    named = set(urls)
    pages = (page for page in site.pages if page.url in named)
    day = site.judge.as_of
    return all(
        any(signal_name(each) == NOINDEX or each.has_expired(day) for each in page.directives)
        for page in pages
    )


def _is_kept_out(site: Site, path: str | None, token: str) -> bool:
    return path is not None and not site.robots.allowed(path, token)


def _extent(site: Site, finding: Finding, weight: Weight) -> Extent:
    if weight.measure == "pages":
        shares = sample_shares(site)
        return {url: shares[url] for url in finding.urls if url in shares}
    if weight.measure == "site" or finding.witness == "/" or why_no_robots_file(site.robots_txt):
        return _WHOLE
    return {finding.witness or finding.rule: SOME_PATHS}


def closed_to(site: Site, token: str, copy: ParsedFile | None = None) -> Extent:
    """The known pages that robots.txt closes to a crawler."""
    shares, robots = known_shares(site), copy or site.robots
    return {url: shares[url] for url in shares if not robots.allowed(url, token)}


def _turned_away(site: Site, tokens: list[str]) -> dict[str, Extent]:
    """A crawler that got no page is refused everywhere. Else each probe speaks for its section."""
    shares, extents = known_shares(site), {}
    for row in probe_table(site):
        if row.token is None or row.token not in tokens:
            continue
        sections = set(map(section_of, row.refused_urls))
        extents[row.token] = {
            url: share
            for url, share in shares.items()
            if not row.served_urls or (url not in row.served_urls and section_of(url) in sections)
        }
    return extents


def _unconfirmed(site: Site, extents: dict[str, Extent]) -> list[str]:
    """The search engines that a CDN refused everywhere, while it served some other crawler."""
    rows = [row for row in probe_table(site) if row.token]
    if not (cdn_of(site) and any(row.served_urls for row in rows)):
        return []
    refused = {row.token for row in rows if not (row.served_urls or row.charged)}
    return [token for token in extents if token in CLASSIC_SEARCH and token in refused]


def _breaches(site: Site, breaches: list[Breach]) -> Iterator[Harm]:
    kinds: dict[tuple[str, bool], dict[str, Extent]] = {}
    for breach in breaches:
        kind = kinds.setdefault((breach.use or "single tokens", breach.allowed), {})
        kind[breach.token] = _breach_extent(site, breach) | kind.get(breach.token, {})
    for (use, allowed), extents in kinds.items():
        why = f"On {use}, robots.txt breaks the policy for {listed(extents, 5)}."
        yield Harm(POLICY_BROKEN, POLICY_TITLE, why, "", _LET_IN if allowed else _KEPT_OUT, extents)


def _breach_extent(site: Site, breach: Breach) -> Extent:
    some = {breach.witness: SOME_PATHS}
    if breach.declared:
        return some
    if not breach.allowed:
        return closed_to(site, breach.token) or some
    wish = wishes_of(site).get(breach.token)
    is_whole = wish is None or wish.choice == "refuse"
    return _WHOLE if is_whole and site.robots.allowed(ANY_PATH, breach.token) else some
