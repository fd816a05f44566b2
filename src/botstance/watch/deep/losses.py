"""Decide, with no I/O, who loses a part of a site. Each page's verdict is the audit's."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from botstance.audit.reach.faults import Fault
from botstance.audit.reach.table import TENTH, Row, rows_of
from botstance.net.privacy import public_text
from botstance.registry import Use
from botstance.site.contents import Site
from botstance.watch.deep.turns import PAGES_A_LOOK, Visit, rotated
from botstance.watch.journal import Alert, Loss, PartChange, Survey, WatchedPart

VendorUse = tuple[str, Use]

_DENIALS = ("server-refuses-allowed-bot", "challenge-page")


class Reading(NamedTuple):
    """What one look found on some pages of a part."""

    crawlers: dict[VendorUse, str]
    """For each use that the owner wants."""
    verdicts: dict[VendorUse, list[Loss]]
    """Empty where most pages pass. Missing where the crawler was not asked as, or pages differ."""
    flaws: list[str]
    """The rules that most pages fail as a browser gets them."""


def read_part(
    visit: Visit, plain: Site, probed: Site, answered: Collection[str], blocked: Collection[str]
) -> Reading:
    """The reading of a capture without and with probes, which hold only the `answered` crawlers."""
    crawlers, verdicts, flaws = {}, {}, set[str]()
    for usual, row in zip(rows_of(plain), rows_of(probed), strict=True):
        if not row.consumer.wish.is_wanted:
            continue
        use, token = (row.consumer.vendor.name, row.consumer.use), row.consumer.crawler
        crawlers[use] = token
        flaws.update(each.rule for each in _notable(_losses(usual, visit.paths) or ()))
        # A crawler may be let past a wall that a browser meets, so it has to be asked as.
        losses = _losses(row, visit.paths) if token in visit.tokens or token in blocked else None
        if losses is not None:
            standing = _of(visit.part, use) if token not in answered else []
            verdicts[use] = losses + [each for each in standing if each.rule in _DENIALS]
    return Reading(crawlers, verdicts, sorted(flaws))


def is_denied(part: WatchedPart, token: str) -> bool:
    return any(each.token == token and each.rule in _DENIALS for each in part.losses)


def confirming(part: WatchedPart, readings: Sequence[Reading]) -> Visit | None:
    """The next visit, if all readings so far differ from what is known. It takes other pages."""
    first, after = readings[0], settled_part(part, readings)
    tokens = [
        token
        for use, token in first.crawlers.items()
        if after.flaws != part.flaws
        or _rules(_notable(_of(part, use))) != _rules(_notable(_of(after, use)))
    ]
    if not tokens:
        return None
    paths = _turned(part.paths) if len(readings) == 1 else part.paths
    return Visit(part, paths[:PAGES_A_LOOK], list(dict.fromkeys(tokens)), 2)


def settled_part(part: WatchedPart, readings: Sequence[Reading]) -> WatchedPart:
    """What is known after the readings: what they agree on, and else what was known."""
    first, losses = readings[0], []
    asked = set(part.asked)
    for use, token in first.crawlers.items():
        known = _of(part, use)
        # A crawler that was not due is asked as only once the pages show a change.
        able = readings if use in first.verdicts else readings[1:]
        if able and all(use in each.verdicts for each in able):
            known = _agreed(known, [each.verdicts[use] for each in able])
            asked.add(token)
        losses += known
    is_steady = all(each.flaws == first.flaws for each in readings)
    flaws = first.flaws if is_steady else part.flaws
    return replace(part, losses=losses, flaws=flaws, asked=sorted(asked))


def kept_part(part: WatchedPart, readings: Sequence[Reading]) -> WatchedPart:
    """The part to remember. Pages that raised a false alarm give way to the others."""
    after = settled_part(part, readings)
    if len(readings) > 1 and confirming(after, readings[:1]):
        return replace(after, paths=_turned(part.paths))
    return after


def breaks_policy(survey: Survey | None) -> bool:
    """Whether a use that the policy allows loses as much of the site as breaks it in an audit."""
    shares = defaultdict[VendorUse, float](float)
    for part in survey.parts if survey else ():
        for use in {(each.vendor, each.use) for each in part.losses if each.against_policy}:
            shares[use] += part.share
    return any(share >= TENTH for share in shares.values())


def loss_news(
    known: Survey | None,
    survey: Survey,
    wanted: Collection[VendorUse],
    home: str,
    alert: Callable[..., Alert],
) -> Iterator[Alert]:
    """The alerts between two surveys. The first is a baseline, but for a broken policy."""
    before = {part.name: part for part in known.parts} if known else {}
    is_breach_new = breaks_policy(survey) and not breaks_policy(known)
    familiar = {(x.vendor, x.use, x.rule) for part in before.values() for x in part.losses}
    began, ended = [], []
    for part in survey.parts:
        old = before.get(part.name, WatchedPart(name=part.name))
        urls = [home + path[1:] for path in part.paths[:PAGES_A_LOOK]]
        change = PartChange(part.name, part.pages, part.share, urls)
        new = [x for x in part.losses if x.rule not in _rules(_of(old, (x.vendor, x.use)))]
        new = _notable(new)
        has_turned = bool(old.asked) and old.flaws != part.flaws
        is_new = has_turned or any(each.token in old.asked for each in new)
        if not is_new:
            # A first look often finds what the site has always done everywhere.
            new = [x for x in new if not x.meant and (x.vendor, x.use, x.rule) not in familiar]
        if known and new:
            began.append(replace(change, losses=new, is_new=is_new))
        elif is_breach_new and (standing := [x for x in part.losses if x.against_policy]):
            began.append(replace(change, losses=standing, is_new=False))
        if over := [x for use in wanted if not _of(part, use) for x in _notable(_of(old, use))]:
            ended.append(replace(change, losses=over))
    if began:
        yield alert(kind="loss", parts=began)
    if ended:
        yield alert(kind="regain", parts=ended)


def _losses(row: Row, paths: Collection[str]) -> list[Loss] | None:
    """Why most of the pages are lost to the row, or None unless most are lost or most pass."""
    consumer, pages = row.consumer, defaultdict[str, float](float)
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
        Loss(
            vendor=consumer.vendor.name,
            use=consumer.use,
            product=consumer.vendor.uses[consumer.use].controls[0].product,
            token=consumer.crawler,
            stage=fault.stage,
            rule=rule,
            detail=public_text(fault.detail),
            meant=fault.is_meant,
            against_policy=consumer.wish.is_stated and not fault.is_meant,
        )
        for rule, fault in faults.items()
        if pages[rule] >= least
    ]


def _agreed(known: list[Loss], verdicts: Sequence[list[Loss]]) -> list[Loss]:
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


def _notable(losses: Sequence[Loss]) -> list[Loss]:
    """All but robots.txt's blocks by name, which the alert on the file has told."""
    return [each for each in losses if not (each.meant and each.stage == "allowed")]


def _of(part: WatchedPart, use: VendorUse) -> list[Loss]:
    return [each for each in part.losses if (each.vendor, each.use) == use]


def _rules(losses: Sequence[Loss]) -> set[str]:
    return {each.rule for each in losses}


def _turned(paths: list[str]) -> list[str]:
    return rotated(paths, len(paths) // 2)
