"""A client's counts in each run that a folder keeps, and what it has lost since the last."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from math import sqrt
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from botstance._util.files import write_atomically
from botstance.audit.grading.weights import worth
from botstance.audit.many.folder import AuditFolder
from botstance.audit.many.standing import overall_reach
from botstance.errors import InputError
from botstance.funnel.records import Funnel, LogPeriod, VendorCounts
from botstance.funnel.stages import FEWEST_DAYS
from botstance.net.origin import Origin
from botstance.site.capture import SiteCapture, load_capture

MOST_RUNS = 24
# Visits come in bursts, so a fall counts only if it is large as well as beyond chance.
_LEAST_FALL = 0.25
_SIGMAS = 3
_FEWEST_VISITS = 20


class FunnelPoint(Struct, frozen=True, kw_only=True):
    """One run's funnel. It is stored beside the capture: a new field has a default."""

    audited_at: datetime
    reach: float | None
    log_period: LogPeriod | None
    shows_readers: bool
    asked_at: datetime | None
    vendors: list[VendorCounts]


class Decline(NamedTuple):
    # Of what the vendor gave, weighed by the vendor.
    share: float
    words: str
    vendor: str


def trend_of(
    funnel: Funnel, folder: AuditFolder, origin: Origin, judge: Callable[[SiteCapture], Funnel]
) -> list[FunnelPoint]:
    """The points up to this run's, which is stored. `judge` gives those of runs without one."""
    points = [_stored(funnel, folder.path / folder.run.capture_of(origin))]
    for capture in islice(folder.earlier_captures(origin), MOST_RUNS - 1):
        try:
            points.append(msgspec.json.decode(_beside(capture).read_bytes(), type=FunnelPoint))
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            with suppress(InputError):
                points.append(_stored(judge(load_capture(capture)), capture))
    return points[::-1]


def _beside(capture: Path) -> Path:
    return capture.with_suffix(".json")


def _stored(funnel: Funnel, capture: Path) -> FunnelPoint:
    audit = funnel.audit
    point = FunnelPoint(
        audited_at=audit.captured_at,
        reach=None if audit.grade.score is None else overall_reach(audit.reach),
        log_period=funnel.sources.log_period,
        shows_readers=funnel.sources.shows_readers,
        asked_at=funnel.sources.asked_at,
        vendors=msgspec.convert(msgspec.to_builtins(funnel.rows), list[VendorCounts]),
    )
    write_atomically(_beside(capture), msgspec.json.encode(point) + b"\n", ours=True)
    return point


def losses_of(funnel: Funnel, points: list[FunnelPoint]) -> list[Decline]:
    """The falls in citations and in visits that are beyond chance, the largest for each vendor."""
    *earlier, now = points
    found: dict[str, Decline] = {}
    for vendor, fall, words in (*_citations(funnel, earlier), *_visits(earlier, now)):
        share, said, _ = found.get(vendor, Decline(0, "", vendor))
        weighed = fall * (worth(vendor, "search") + worth(vendor, "answers")) / 100
        found[vendor] = Decline(max(share, weighed), f"{said} {words}".lstrip(), vendor)
    return sorted(found.values(), reverse=True)


def _citations(funnel: Funnel, earlier: list[FunnelPoint]) -> Iterator[tuple[str, float, str]]:
    asked = funnel.sources.asked_at
    # A fall that the last report told of is not told again.
    if funnel.answers and asked and not (earlier and earlier[-1].asked_at == asked):
        for each in funnel.answers.assistants:
            change = each.change and each.change.cited
            if change and not change.within_chance and change.after.share < change.before.share:
                before, after = change.before.share, change.after.share
                words = f"{each.title} cites it in {after:.0%} of answers, down from {before:.0%}."
                yield each.vendor, 1 - after / before, words


def _visits(earlier: list[FunnelPoint], now: FunnelPoint) -> Iterator[tuple[str, float, str]]:
    then = next((each for each in reversed(earlier) if each.shows_readers), None)
    if not (then and then.log_period and now.log_period and now.shows_readers):
        return
    days, days_before = now.log_period.days, then.log_period.days
    if min(days, days_before) < FEWEST_DAYS:
        return
    before = {each.vendor: each.visits for each in then.vendors}
    for each in now.vendors:
        if each.visits is not None and (was := before.get(each.vendor) or 0) >= _FEWEST_VISITS:
            total, chance = was + each.visits, days / (days + days_before)
            is_real = total * chance - each.visits > _SIGMAS * sqrt(total * chance * (1 - chance))
            if is_real and (fall := 1 - each.visits / days / (was / days_before)) >= _LEAST_FALL:
                counts = f"{each.visits:,} in this log, against {was:,}"
                yield (
                    each.vendor,
                    fall,
                    f"Visits a day from {each.vendor} fell by {fall:.0%}: {counts}.",
                )
