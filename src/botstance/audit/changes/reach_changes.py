"""The changes between two tables of reach that are the site's, and not the samples'."""

from collections.abc import Iterator

from msgspec import Struct

from botstance.audit.reach.faults import STAGES, Stage
from botstance.audit.reach.table import Reach
from botstance.registry import Use

# Pages come and go, and with them a share moves this much on any site.
_LEAST = 0.01


class ReachChange(Struct, frozen=True):
    """A vendor's reach for a use, before and after."""

    vendor: str
    use: Use
    product: str
    before: float
    after: float
    # The stage at which most was lost or won, and what stands or stood in the way there.
    stage: Stage
    detail: str
    meant: bool


def reach_changes(
    old: list[Reach], new: list[Reach], paired: tuple[list[Reach], list[Reach]] | None = None
) -> Iterator[ReachChange]:
    """The moves beyond both tables' bounds, and those that `paired` shows.

    `paired` holds both tables as drawn from the same pages, so that no chance parts them.
    """
    before, could_be, may_be = (
        {(x.vendor, x.use): x for x in each} for each in (old, *(paired or ([], [])))
    )
    for now in new:
        key = now.vendor, now.use
        if (was := before.get(key)) is None or was.share is None or now.share is None:
            continue
        move = now.share - was.share
        is_clear = now.high < was.low or now.low > was.high
        if key in could_be and key in may_be:
            fair = (may_be[key].share or 0) - (could_be[key].share or 0)
            # A gain that no page shows comes from taking lost pages out of the sitemap.
            is_hidden = move > 0 and now.share - (may_be[key].share or 0) > move / 2
            is_clear = (is_clear and not is_hidden) or (abs(fair) >= _LEAST and fair * move > 0)
        if is_clear and abs(move) >= _LEAST:
            worse, better = (now, was) if move < 0 else (was, now)
            stage = max(STAGES, key=lambda each: _lost(worse, each) - _lost(better, each))
            known = {x.detail: x.share for x in better.causes}
            causes = (each for each in worse.causes if each.stage == stage)
            cause = max(causes, key=lambda x: x.share - known.get(x.detail, 0), default=None)
            yield ReachChange(
                *key,
                now.product,
                was.share,
                now.share,
                stage,
                cause.detail if cause else "",
                bool(cause and cause.meant),
            )


def _lost(row: Reach, stage: Stage) -> float:
    return sum(each.share for each in row.lost if each.stage == stage)
