"""A client among its rivals, as a section of its report."""

from botstance._util.wording import counted, listed
from botstance.audit.grading.weights import VENDORS
from botstance.audit.many.standing import PublicGrade, Standing, best_first
from botstance.render.audit.report import Addition
from botstance.render.cells import Cell, Percent
from botstance.render.document import Block, Prose, Section, Table

_COMPARED = (
    "Your row is your own grade and reach. Rivals were not asked under crawlers' names, so a "
    "server that turns crawlers away would not show in theirs, and their wishes are not known."
)
_COLUMNS = (
    "Reach is the share of the pages that search and AI answers can use, with Google counting "
    "most and no loss excused. A vendor's column is for its search."
)


def standing_addition(standing: Standing) -> Addition:
    line = _line(standing)
    rows = [
        _row(each, each is standing.own)
        for each in sorted([standing.own, *standing.rivals], key=best_first)
    ]
    header = ["Site", "Grade", "Reach", *VENDORS, "Pages read"]
    note = _COLUMNS + " A dash is unknown." * any("-" in row for row in rows)
    table = Table("rivals", "", header, rows, note)
    blocks: list[Block] = [Prose(line, "lead"), table, Prose(_COMPARED, "note")]
    return Addition(Section("rivals", "Among your rivals", blocks), [line])


def _line(standing: Standing) -> str:
    sector = f" in {listed(standing.sectors)}" if standing.sectors else ""
    rivals = f"{counted(len(standing.rivals), 'rival')}{sector}"
    own = standing.own.reach
    known = [each.reach for each in standing.rivals if each.reach is not None]
    if own is None or not known:
        whose = "its own" if own is None else "their"
        return f"This site cannot be placed beside its {rivals}, since {whose} reach is unknown."
    if standing.place is None:
        return (
            f"Its reach of {Percent(own)} is near or above that of its {rivals}, but it gets no "
            "place while a fault costs a vendor a tenth of its pages or more."
        )
    # A rival that is only a little ahead has the same place.
    is_shared = sum(round(each, 2) >= round(own, 2) for each in known) >= standing.place
    left = len(standing.rivals) - len(known)
    return (
        f"With a reach of {Percent(own)}, this site {'shares' if is_shared else 'takes'} place "
        f"{standing.place} of {standing.graded} beside its {rivals}"
        + (f", of which {left:,} could not be measured." if left else ".")
    )


def _row(grade: PublicGrade, is_own: bool) -> list[Cell]:
    shares = (grade.reach, *map(grade.search.get, VENDORS))
    return [
        f"{grade.name} (you)" if is_own else grade.name,
        "no grade" if grade.score is None else f"{grade.letter} {grade.score}",
        *("-" if share is None else Percent(share) for share in shares),
        grade.pages,
    ]
