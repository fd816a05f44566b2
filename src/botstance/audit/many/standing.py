"""A client's rank among the rivals of its sector."""

from collections.abc import Iterable

from msgspec import Struct

from botstance.audit.grading.weights import worth
from botstance.audit.reach.table import TENTH, Reach
from botstance.audit.report import AuditReport

# Samples of two sites that are alike differ by this much.
_TIE = 0.02


class PublicGrade(Struct, frozen=True, kw_only=True):
    """A site as it stands beside others: its own report's grade and reach."""

    name: str
    origin: str
    letter: str
    score: int | None
    # By the id of each of the three scores.
    scores: dict[str, int | None]
    pages: int
    # The reach of search and answers, with each vendor weighed and no loss excused.
    reach: float | None
    # The reach of each vendor's search.
    search: dict[str, float | None]
    # Whether a fault costs some vendor a tenth of the pages.
    has_fault: bool


class Standing(Struct, frozen=True, kw_only=True):
    """A client and its rivals, the widest reach first. It names no other client."""

    sectors: list[str]
    own: PublicGrade
    rivals: list[PublicGrade]
    # Among those whose reach is known, of which equals share a place. None if its own or every
    # rival's is not, and where it would be first despite a fault.
    place: int | None
    graded: int


def overall_reach(rows: Iterable[Reach]) -> float | None:
    """The reach of search and answers with each vendor weighed, unless over a tenth is unknown."""
    shown = [(worth(x.vendor, x.use), x.share) for x in rows if x.use in ("search", "answers")]
    total = sum(weight for weight, _ in shown)
    if sum(weight for weight, share in shown if share is None) >= TENTH * total:
        return None
    return round(sum(weight * (share or 0) for weight, share in shown) / total, 4)


def public_grade(name: str, report: AuditReport) -> PublicGrade:
    grade = report.grade
    return PublicGrade(
        name=name or report.origin.partition("://")[2],
        origin=report.origin,
        letter=grade.letter,
        score=grade.score,
        scores={each.id: each.score for each in grade.scores},
        pages=report.extent.read,
        reach=None if grade.score is None else overall_reach(report.reach),
        search={each.vendor: each.share for each in report.reach if each.use == "search"},
        has_fault=any(each.wanted and each.unmeant >= TENTH for each in report.reach),
    )


def standing_of(
    own: PublicGrade, sectors: Iterable[str], rivals: Iterable[PublicGrade]
) -> Standing | None:
    # Two rows may lead to one site.
    others = {each.origin: each for each in reversed(list(rivals)) if each.origin != own.origin}
    if not others:
        return None
    known = [each.reach for each in others.values() if each.reach is not None]
    mine = own.reach
    place = 1 + sum(each > mine + _TIE for each in known) if mine is not None and known else None
    return Standing(
        sectors=list(filter(None, sectors)),
        own=own,
        rivals=sorted(others.values(), key=best_first),
        place=None if place == 1 and own.has_fault else place,
        graded=len(known) + (mine is not None),
    )


def best_first(grade: PublicGrade) -> tuple[bool, float, str]:
    return grade.reach is None, -(grade.reach or 0), grade.name.casefold()
