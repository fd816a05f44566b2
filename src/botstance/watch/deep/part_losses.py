"""Alerts on a large part of a site that a vendor loses. Each page's verdict is the audit's."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from botstance.audit.reach.stages import Fault
from botstance.audit.reach.table import TENTH, ReachRow, rows_of
from botstance.net.privacy import public_text
from botstance.registry import Use
from botstance.site.parsed_site import Site
from botstance.watch.deep.request_plan import PAGES_A_VISIT, PartVisit, rotated
from botstance.watch.journal import Alert, LargeParts, PartChange, PartLoss, WatchedPart

VendorUse = tuple[str, Use]

_DENIALS = ("server-refuses-allowed-bot", "challenge-page")


class PartFindings(NamedTuple):
    """What one scan found on some pages of a part."""

    crawlers: dict[VendorUse, str]
    """The crawler of each use that the owner wants."""
    losses: dict[VendorUse, list[PartLoss]]
    """Empty where most pages pass. Missing where the crawler was not asked as, or pages differ."""
    flaws: list[str]
    """The rules that most pages fail as a browser gets them."""


def judge_part(
    visit: PartVisit, plain: Site, probed: Site, answered: Collection[str], blocked: Collection[str]
) -> PartFindings:
    """Who loses the part. `probed` is `plain` with the probes of the `answered` crawlers."""
    crawlers, verdicts, flaws = {}, {}, set[str]()
    for usual, row in zip(rows_of(plain), rows_of(probed), strict=True):
        if not row.vendor_use.wish.is_wanted:
            continue
        use, token = (row.vendor_use.vendor.name, row.vendor_use.use), row.vendor_use.crawler
        crawlers[use] = token
        flaws.update(each.rule for each in _notable(_losses_in(usual, visit.paths) or ()))
        # A crawler may be let past a wall that a browser meets, so it has to be asked as.
        losses = _losses_in(row, visit.paths) if token in visit.tokens or token in blocked else None
        if losses is not None:
            standing = _losses_for(visit.part, use) if token not in answered else []
            verdicts[use] = losses + [each for each in standing if each.rule in _DENIALS]
    return PartFindings(crawlers, verdicts, sorted(flaws))


def is_denied(part: WatchedPart, token: str) -> bool:
    return any(each.token == token and each.rule in _DENIALS for each in part.losses)


def confirming_visit(part: WatchedPart, findings: Sequence[PartFindings]) -> PartVisit | None:
    """The next visit, to other pages, if all findings so far differ from what is known."""
    first, after = findings[0], settled_part(part, findings)
    tokens = [
        token
        for use, token in first.crawlers.items()
        if after.flaws != part.flaws
        or _rules(_notable(_losses_for(part, use))) != _rules(_notable(_losses_for(after, use)))
    ]
    if not tokens:
        return None
    paths = _halves_swapped(part.paths) if len(findings) == 1 else part.paths
    return PartVisit(part, paths[:PAGES_A_VISIT], list(dict.fromkeys(tokens)), 2)


def settled_part(part: WatchedPart, findings: Sequence[PartFindings]) -> WatchedPart:
    """What is known after the findings: what they agree on, and else what was known."""
    first, losses = findings[0], []
    asked = set(part.asked)
    for use, token in first.crawlers.items():
        known = _losses_for(part, use)
        # A crawler that was not due is asked as only once the pages show a change.
        able = findings if use in first.losses else findings[1:]
        if able and all(use in each.losses for each in able):
            known = _agreed(known, [each.losses[use] for each in able])
            asked.add(token)
        losses += known
    is_steady = all(each.flaws == first.flaws for each in findings)
    flaws = first.flaws if is_steady else part.flaws
    return replace(part, losses=losses, flaws=flaws, asked=sorted(asked))


def kept_part(part: WatchedPart, findings: Sequence[PartFindings]) -> WatchedPart:
    """The part to remember. Pages that raised a false alarm give way to the others."""
    after = settled_part(part, findings)
    if len(findings) > 1 and confirming_visit(after, findings[:1]):
        return replace(after, paths=_halves_swapped(part.paths))
    return after


def breaks_policy(large: LargeParts | None) -> bool:
    """Whether a use that the policy allows loses as much of the site as breaks it in an audit."""
    shares = defaultdict[VendorUse, float](float)
    for part in large.parts if large else ():
        for use in {(each.vendor, each.use) for each in part.losses if each.against_policy}:
            shares[use] += part.share
    return any(share >= TENTH for share in shares.values())


def loss_alerts(
    known: LargeParts | None,
    large: LargeParts,
    wanted: Collection[VendorUse],
    home: str,
    alert: Callable[..., Alert],
) -> Iterator[Alert]:
    """The alerts between two rounds. The first is a baseline, but for a broken policy."""
    before = {part.name: part for part in known.parts} if known else {}
    is_breach_new = breaks_policy(large) and not breaks_policy(known)
    familiar = {(x.vendor, x.use, x.rule) for part in before.values() for x in part.losses}
    began, ended = [], []
    for part in large.parts:
        old = before.get(part.name, WatchedPart(name=part.name))
        urls = [home + path[1:] for path in part.paths[:PAGES_A_VISIT]]
        change = PartChange(part.name, part.pages, part.share, urls)
        new = [x for x in part.losses if x.rule not in _rules(_losses_for(old, (x.vendor, x.use)))]
        new = _notable(new)
        has_turned = bool(old.asked) and old.flaws != part.flaws
        is_new = has_turned or any(each.token in old.asked for each in new)
        if not is_new:
            # A first visit often finds what the site has always done everywhere.
            new = [x for x in new if not x.meant and (x.vendor, x.use, x.rule) not in familiar]
        if known and new:
            began.append(replace(change, losses=new, is_new=is_new))
        elif is_breach_new and (standing := [x for x in part.losses if x.against_policy]):
            began.append(replace(change, losses=standing, is_new=False))
        if over := [
            x
            for use in wanted
            if not _losses_for(part, use)
            for x in _notable(_losses_for(old, use))
        ]:
            ended.append(replace(change, losses=over))
    if began:
        yield alert(kind="loss", parts=began)
    if ended:
        yield alert(kind="regain", parts=ended)


def _losses_in(row: ReachRow, paths: Collection[str]) -> list[PartLoss] | None:
    """Why most of the pages are lost to the row, or None unless most are lost or most pass."""
    vendor_use, pages = row.vendor_use, defaultdict[str, float](float)
    faults: dict[str, Fault] = {}
    lost = passed = 0.0
    for weight, fate, _, path, _ in row.estimate.groups:
        if path not in paths:
            continue
        if fate.is_refused or not (fate.faults or fate.unseen or row.doubt):
            passed += weight
        elif fate.faults:
            lost += weight
            for rule, fault in {each.rule: each for each in fate.faults}.items():
                faults.setdefault(rule, fault)
                pages[rule] += weight
    if 2 * lost <= len(paths):
        return [] if 2 * passed > len(paths) else None
    least = min(lost / 2, max(pages.values()))
    return [
        PartLoss(
            vendor=vendor_use.vendor.name,
            use=vendor_use.use,
            product=vendor_use.vendor.uses[vendor_use.use].controls[0].product,
            token=vendor_use.crawler,
            stage=fault.stage,
            rule=rule,
            detail=public_text(fault.detail),
            meant=fault.is_meant,
            against_policy=vendor_use.wish.is_stated and not fault.is_meant,
        )
        for rule, fault in faults.items()
        if pages[rule] >= least
    ]


def _agreed(known: list[PartLoss], verdicts: Sequence[list[PartLoss]]) -> list[PartLoss]:
    """The known causes that any verdict holds, and the new ones that every verdict does."""
    held = {each.rule: each for verdict in reversed(verdicts) for each in verdict}
    losses = [
        each
        for rule, each in held.items()
        if rule in _rules(known) or all(rule in _rules(verdict) for verdict in verdicts)
    ]
    if losses or not held:
        return losses
    return verdicts[0] if all(verdicts) else known


def _notable(losses: Sequence[PartLoss]) -> list[PartLoss]:
    """All but robots.txt's blocks by name, which the alert on the file has told."""
    return [each for each in losses if not (each.meant and each.stage == "allowed")]


def _losses_for(part: WatchedPart, use: VendorUse) -> list[PartLoss]:
    return [each for each in part.losses if (each.vendor, each.use) == use]


def _rules(losses: Sequence[PartLoss]) -> set[str]:
    return {each.rule for each in losses}


def _halves_swapped(paths: list[str]) -> list[str]:
    return rotated(paths, len(paths) // 2)
