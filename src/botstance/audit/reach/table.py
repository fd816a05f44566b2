"""The reach of each vendor for each use. Every verdict, rank and alert on it quotes this table."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from botstance.audit.reach.estimate import ReachEstimate, bounds, estimate, first_fault
from botstance.audit.reach.stages import STAGES, Fault, Stage, VendorUse
from botstance.registry import Use
from botstance.site.parsed_site import Site, per_site
from botstance.stance.uses import governed_uses, stance_level

# A smaller loss is a finding. This much breaks an `allow`, and rules out an A.
TENTH = 0.1
_MOST_EXAMPLES = 20
_MOST_PARTS = 5
_DIGITS = 4

Key = TypeVar("Key")


class Loss(Struct, frozen=True):
    """The share of the site's pages that fail at a stage, and how much of that share is meant."""

    stage: Stage
    share: float
    meant: float


class Cause(Struct, frozen=True):
    """One reason for a loss, and the check that reports it."""

    stage: Stage
    rule: str
    detail: str
    share: float
    meant: bool
    # The crawler, or the switch that robots.txt blocks.
    token: str
    # Those that lose most first.
    parts: list[str]
    urls: list[str]


class Reach(Struct, frozen=True, kw_only=True):
    """The share of a site's pages that a vendor can put to a use, with its 95% bounds."""

    vendor: str
    use: Use
    product: str
    # The crawler that fetches for it.
    token: str
    # None when too little was seen. `lost` then holds what is known to be.
    share: float | None
    low: float
    high: float
    lost: list[Loss]
    causes: list[Cause]
    # The owner wants it, on some pages at least.
    wanted: bool
    # The share of the pages whose fate was not seen, and why.
    unseen: float
    why: str
    # The share that is counted because the vendor runs JavaScript, which the audit did not.
    assumed: float
    # Whether the server was asked under the crawler's name.
    probed: bool

    @property
    def unmeant(self) -> float:
        return sum(each.share - each.meant for each in self.lost)


class ReachShares(NamedTuple):
    """A row's pages as shares. Where `is_known`, those not seen fare as those seen."""

    passed: float
    lost: dict[Fault, float]
    unseen: float
    is_known: bool
    # Open, though the policy wants them closed.
    unwanted: float

    @property
    def wanted(self) -> float:
        meant = sum(share for fault, share in self.lost.items() if fault.is_meant)
        return max(0, 1 - meant - self.unwanted)


class ReachRow(NamedTuple):
    """A `Reach` before it is rounded, from which the grade and the fixes are worked out."""

    vendor_use: VendorUse
    estimate: ReachEstimate
    # Why robots.txt leaves all of it unknown.
    doubt: str

    def tally(self, mended: Collection[str] = (), *, fills: bool = True) -> ReachShares:
        """The row as it would be without the faults of the rules that are `mended`."""
        total = sum(each.pages for each in self.estimate.groups)
        lost = defaultdict[Fault, float](float)
        passed = unseen = unwanted = 0.0
        if not total:
            return ReachShares(0, lost, 1, False, 0)
        for pages, fate, *_ in self.estimate.groups:
            share = pages / total
            if fault := first_fault(fate, mended):
                lost[fault] += share
                continue
            unwanted += share * fate.is_refused
            if fate.unseen or self.doubt:
                unseen += share
            else:
                passed += share
        later = [fault for fault in lost if fault.stage != "allowed"]
        seen = passed + sum(lost[fault] for fault in later)
        is_known = unseen <= seen or (unseen < TENTH / 2 and not self.doubt)
        # A probe that got no answer tells of no page, so the losses beside it are no sample.
        is_known = is_known and (not unseen or passed > 0 or not self._is_unanswered())
        if is_known and fills and seen:
            passed *= 1 + unseen / seen
            for fault in later:
                lost[fault] *= 1 + unseen / seen
        return ReachShares(passed, lost, unseen, is_known, unwanted)

    def _is_unanswered(self) -> bool:
        groups = [each for each in self.estimate.groups if each.pages]
        return bool(self.doubt) or all(each.fate.unseen for each in groups)


@per_site
def rows_of(site: Site) -> list[ReachRow]:
    """A row for each use of the major vendors, and of those that the policy names."""
    named = site.policy.vendors if site.policy else {}
    rows = []
    for vendor, use in governed_uses(site.registry):
        if vendor.major or vendor.name in named:
            vendor_use, doubt = VendorUse(site, vendor, use), ""
            if not site.robots_txt.is_known:
                doubt = f"robots.txt could not be read ({site.robots_txt.judgement.reason})"
            elif vendor.uses[use].unknown_if_closed:
                is_silent = stance_level(site.judge, vendor, use) == "unknown"
                doubt = f"{vendor.name} does not say what blocking its crawler means" * is_silent
            rows.append(ReachRow(vendor_use, estimate(vendor_use), doubt))
    return rows


@per_site
def reach_of(site: Site) -> list[Reach]:
    return [_reach(site, row) for row in rows_of(site)]


def _reach(site: Site, row: ReachRow) -> Reach:
    vendor_use, groups, tally = row.vendor_use, row.estimate.groups, row.tally()
    total = sum(each.pages for each in groups) or 1
    parts: dict[Fault, dict[str, float]] = {}
    paths: dict[Fault, dict[str, None]] = {}
    reasons = defaultdict[str, float](float)
    for pages, fate, part, path, _ in sorted(groups, key=lambda each: -each.pages):
        if fault := first_fault(fate):
            parts.setdefault(fault, defaultdict(float))[part.name] += pages
            paths.setdefault(fault, {})[path] = None
        elif fate.unseen and pages:
            reasons[fate.unseen] += pages
    causes = [
        Cause(
            *fault[:3],
            _rounded(tally.lost[fault]),
            fault.is_meant,
            fault.token or vendor_use.crawler,
            largest_first(parts[fault])[:_MOST_PARTS],
            [site.capture.origin + path for path in paths[fault] if path][:_MOST_EXAMPLES],
        )
        for fault in largest_first(tally.lost)
    ]
    lost = [
        Loss(
            stage,
            _rounded(sum(x for fault, x in tally.lost.items() if fault.stage == stage)),
            _rounded(sum(x for f, x in tally.lost.items() if f.stage == stage and f.is_meant)),
        )
        for stage in STAGES
    ]
    low, high = bounds(site, row.estimate)
    share = _rounded(tally.passed) if tally.is_known else None
    assumed = sum(x.pages for x in groups if x.fate.is_assumed and not x.fate.faults) / total
    why = row.doubt or next(iter(largest_first(reasons)), "")
    main, *switches = vendor_use.vendor.uses[vendor_use.use].controls
    # A switch governs a product of its own: Google-Extended does not touch AI Overviews.
    lost_product = next((x for x in switches if causes and x.token == causes[0].token), main)
    tags = [(x.pages, y) for x in groups for y in x.fate.faults[1:] if y.stage == "usable"]
    if lost_product is not main and tags:
        tagged = sum(pages for pages, fault in tags if fault == tags[0][1]) / total
        also = f", and {tags[0][1].detail} keeps {max(tagged, 0.01):.0%} out of {main.product}"
        causes[0] = replace(causes[0], detail=causes[0].detail + also)
    return Reach(
        vendor=vendor_use.vendor.name,
        use=vendor_use.use,
        product=lost_product.product,
        token=vendor_use.crawler,
        share=share,
        low=0 if row.doubt else min(_rounded(low), 1 if share is None else share),
        high=max(_rounded(high), share or 0) if groups else 1,
        lost=[each for each in lost if each.share],
        causes=causes,
        wanted=vendor_use.wish.is_wanted and tally.wanted > 10**-_DIGITS,
        unseen=_rounded(tally.unseen),
        why=(why or "no page could be read") if tally.unseen else "",
        assumed=_rounded(assumed),
        probed=row.estimate.is_probed,
    )


def largest_first(sizes: Mapping[Key, float]) -> list[Key]:
    return sorted(sizes, key=lambda each: -sizes[each])


def _rounded(share: float) -> float:
    """A share that is some, or nearly all, never becomes none or all."""
    least = 10.0**-_DIGITS
    if least * least < share < 1 - least * least:
        return min(max(round(share, _DIGITS), least), 1 - least)
    return float(round(share))
