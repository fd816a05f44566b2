"""Scales the pages read up to the whole site, with 95% bounds."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from botstance._util.intervals import wilson
from botstance.audit.old_captures import dropped_share
from botstance.audit.probe_results import probed_pages
from botstance.audit.reach.stages import DENIED, IN_THE_LOG, Fate, Fault, VendorUse
from botstance.policy.goals import to_be_closed
from botstance.robots.ruleset import RuleSet
from botstance.site.capture import LogEvidence
from botstance.site.inventory import Inventory, SitePart, inventory_of
from botstance.site.parsed_site import Site, per_site, remembered

# Fewer pages than this speak only for themselves.
_FEWEST = 5
# Without a sitemap, so few pages that are blocked or unlisted are a basket, a login and the like.
_MOST_INCIDENTAL = 10
_MOST_INCIDENTAL_SHARE = 0.25
_INCIDENTAL = ("sitemap-lists-closed-urls", "page-noindex")
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi)$")
_NOT_READ = "no page of this part could be read"


class PageGroup(NamedTuple):
    """The pages of one part that have the same result."""

    pages: float
    fate: Fate
    part: SitePart
    # A page that shows it.
    path: str
    # They were not read, and the pages that were stand for them.
    is_estimated: bool = False


class ReachEstimate(NamedTuple):
    groups: list[PageGroup]
    # The size of a simple random sample that would tell as much of the estimated pages.
    effective: float
    # The pages of which the server was not asked under the crawler's name, as a share.
    unprobed: float
    is_probed: bool


class _PathClass(NamedTuple):
    """What robots.txt and the policy say of a page."""

    block: Fault | None
    is_refused: bool
    is_view: bool


def estimate(vendor_use: VendorUse) -> ReachEstimate:
    site, inventory = vendor_use.site, inventory_of(vendor_use.site)
    usual = vendor_use.as_audited()
    probed = vendor_use.as_probed(usual)
    groups: list[PageGroup] = []
    spread = unprobed = 0.0
    sampled = 0
    for part in inventory.parts:
        classes = _classes(vendor_use, part)
        known = _path_set(site, part)
        read = [path for path in usual if path in known]
        own = {path: probed[path] for path in read if path in probed}
        fates = {path: _fates(path, usual, own, probed) for path in read}
        is_open = any(each.block is None for each in classes)
        unprobed += part.size * bool(is_open and read and not own)
        if not part.paths:
            fate = _unread(probed, f"{part.name} could not be counted")
            groups.append(PageGroup(part.size, fate, part, ""))
        for kind, paths in classes.items():
            exact = [path for path in read if path in paths]
            scale = part.size / len(part.paths)
            rest = len(paths) * scale - len(exact) if part.size else 0
            for path in exact:
                for fate, chance in fates[path]:
                    groups.append(PageGroup(chance * bool(part.size), _in(kind, fate), part, path))
            if len(exact) == len(paths) and rest < 0.5:
                continue
            example = next(path for path in part.paths if path in paths)
            if not (sample := exact or read):
                groups.append(PageGroup(rest, _in(kind, _unread(probed, _NOT_READ)), part, example))
                continue
            for path in sample:
                for fate, chance in fates[path]:
                    shown = example if kind.block else path
                    pages = rest * chance / len(sample)
                    groups.append(PageGroup(pages, _in(kind, fate), part, shown, not kind.block))
            if not kind.block and rest:
                spread += rest * rest / len(sample) + rest
                sampled += len(sample)
    estimated = sum(each.pages for each in groups if each.is_estimated)
    if sampled < _FEWEST and estimated > len(usual):
        few = "too few pages were read"
        groups = [x._replace(fate=Fate(unseen=few)) if x.is_estimated else x for x in groups]
    groups = [each for each in groups if not each.fate.is_alias]
    if inventory.source == "links":
        groups = _incidental_meant(groups, inventory)
    if logged := site.capture.logged.get(vendor_use.crawler):
        groups = [each for group in groups for each in _as_logged(group, logged)]
    is_probed = vendor_use.crawler in probed_pages(site)
    effective = estimated * estimated / spread if spread else 0
    return ReachEstimate(
        groups, effective, unprobed / inventory.size if inventory.size else 0, is_probed
    )


def first_fault(fate: Fate, mended: Collection[str] = ()) -> Fault | None:
    return next((each for each in fate.faults if each.is_meant or each.rule not in mended), None)


def bounds(site: Site, found: ReachEstimate) -> tuple[float, float]:
    """The 95% bounds of the share that passes, widened by all that was not seen."""
    total = sum(each.pages for each in found.groups) or 1
    sure, maybe, estimated = {False: 0.0, True: 0.0}, 0.0, 0.0
    for pages, fate, _, _, is_estimated in found.groups:
        is_unsure = not fate.faults and bool(fate.unseen or fate.is_assumed)
        estimated += pages * is_estimated
        maybe += pages * is_unsure * (not is_estimated)
        sure[is_estimated] += pages * (not fate.faults and not is_unsure)
    possible = sum(x.pages for x in found.groups if x.is_estimated and not x.fate.faults)
    low, high = sure[False], sure[False] + maybe
    if estimated:
        size = found.effective
        least, most = (
            wilson(min(size, size * x / estimated), size) for x in (sure[True], possible)
        )
        low += estimated * (least.low if least else 0)
        high += estimated * (most.high if most else 1)
    low, high = low / total, high / total
    if found.is_probed or site.capture.as_owner:
        low = max(0, low - found.unprobed)
    beyond = 1 - (1 - inventory_of(site).beyond) * (1 - dropped_share(site))
    return low * (1 - beyond), min(1, high * (1 - beyond) + beyond)


def _fates(
    path: str, usual: dict[str, Fate], own: dict[str, Fate], probed: dict[str, Fate]
) -> list[tuple[Fate, float]]:
    """The page's fate or, if it was not probed, those of the probed pages like it."""
    if path in own:
        return [(own[path], 1)]
    base = usual[path]
    if base.is_alias or not probed:
        return [(base, 1)]
    near = own or probed
    alike = [fate for other, fate in near.items() if usual[other] == base]
    if not alike:
        # What the server did to the crawler there, on top of this page's own faults.
        alike = [
            Fate(
                (*(x for x in fate.faults if x not in usual[other].faults), *base.faults),
                base.unseen or ("" if usual[other].unseen else fate.unseen),
                base.is_assumed,
            )
            for other, fate in near.items()
        ]
    return [(fate, count / len(alike)) for fate, count in Counter(alike).items()]


def _as_logged(group: PageGroup, logged: LogEvidence) -> Iterator[PageGroup]:
    """The group, less the share of its part that the log shows the real crawler denied."""
    faults, share = group.fate.faults, logged.lost_in(group.part.name)
    if faults and faults[0].stage in ("allowed", "served"):
        share = 0
    if share:
        denial = Fault("served", DENIED, f"HTTP {logged.status}{IN_THE_LOG}", group.fate.is_refused)
        path = next((each for each in logged.examples if each in group.part.paths), group.path)
        fate = group.fate._replace(faults=(denial, *faults))
        yield group._replace(pages=group.pages * share, fate=fate, path=path)
    if share < 1:
        yield group._replace(pages=group.pages * (1 - share))


def _unread(probed: dict[str, Fate], why: str) -> Fate:
    """The result for unread pages: unseen, and denied if the crawler was wherever it asked."""
    firsts = [first_fault(fate) for fate in probed.values()]
    denials = (DENIED, "challenge-page")
    if firsts and firsts[0] and all(each and each.rule in denials for each in firsts):
        return Fate((firsts[0],), why)
    return Fate(unseen=why)


def _in(kind: _PathClass, fate: Fate) -> Fate:
    """The result, with what robots.txt and the policy say of the page."""
    if kind.is_view and (kind.block or fate.faults or fate.unseen):
        return Fate(is_alias=True)
    if kind.block:
        fate = fate._replace(faults=(kind.block, *fate.faults))
    # What is to be closed costs nothing, whatever closes it, and wins nothing if it is open.
    return _meant(fate)._replace(is_refused=True) if kind.is_refused else fate


def _classes(vendor_use: VendorUse, part: SitePart) -> dict[_PathClass, frozenset[str]]:
    """The part's paths by class. Every known URL is judged, once for each distinct set of rules."""
    site = vendor_use.site
    every = _path_set(site, part)
    blocks: dict[Fault | None, frozenset[str]] = {}
    left = every
    for control in vendor_use.controls:
        if closed := left & _closed(site, control.rules, part):
            common = closed & _closed(site, site.robots.wildcard().rules, part)
            for fault, paths in ((control.with_all, common), (control.apart, closed - common)):
                blocks[fault] = blocks.get(fault, frozenset()) | paths
            left -= closed
    refused = every - every
    for wish in vendor_use.wish.closing:
        refused |= every - _closed(site, to_be_closed(wish), part)
    views = _views(site)
    classes = {}
    for block, paths in (blocks | {None: left}).items():
        for is_refused, some in _split(paths, refused):
            for is_view, each in _split(some, views):
                classes[_PathClass(block, is_refused, is_view)] = each
    return classes


def _path_set(site: Site, part: SitePart) -> frozenset[str]:
    return remembered(site, ("paths", part.name), lambda: frozenset(part.paths))


def _split(paths: frozenset[str], by: frozenset[str]) -> Iterator[tuple[bool, frozenset[str]]]:
    halves = ((True, paths & by), (False, paths - by)) if by else ((False, paths),)
    return (half for half in halves if half[1])


def _closed(site: Site, rules: RuleSet, part: SitePart) -> frozenset[str]:
    def closed() -> frozenset[str]:
        paths = part.paths if rules.index(False).rules else ()
        return frozenset(path for path in paths if not rules.allows(site.path(path)))

    return remembered(site, ("closed", part.name, rules.signature()), closed)


@per_site
def _views(site: Site) -> frozenset[str]:
    """The sorted and filtered views of a linked page, which count only if they are open."""
    inventory = inventory_of(site)
    if inventory.source != "links":
        return frozenset()
    paths = {path for part in inventory.parts for path in part.paths}
    # A script gives a page of its own for each query.
    bare = {path for path in paths if path != "/" and not _SCRIPT.search(path)}
    return frozenset(path for path in paths if "?" in path and path.partition("?")[0] in bare)


def _incidental_meant(groups: list[PageGroup], inventory: Inventory) -> list[PageGroup]:
    def rule_of(group: PageGroup) -> str:
        fault = first_fault(group.fate)
        return fault.rule if fault and group.part is not inventory.parts[0] else ""

    most = min(_MOST_INCIDENTAL, _MOST_INCIDENTAL_SHARE * sum(each.pages for each in groups))
    lost = {rule: sum(x.pages for x in groups if rule_of(x) == rule) for rule in _INCIDENTAL}
    few = {rule for rule, pages in lost.items() if pages <= most}
    if sum(lost[rule] for rule in few) > most:
        return groups
    return [x._replace(fate=_meant(x.fate)) if rule_of(x) in few else x for x in groups]


def _meant(fate: Fate) -> Fate:
    return fate._replace(faults=tuple(each._replace(is_meant=True) for each in fate.faults))
