"""A client among its rivals, as a section of its report."""

from botstance._util.wording import counted, listed
from botstance.audit.grading.grade import SCORE_TITLES
from botstance.audit.many.standing import PublicGrade, Standing, best_first
from botstance.render.audit_report import Addition
from botstance.render.document import Block, Cell, Prose, Section, Table

_COMPARED = (
    "Every site here is graded on what any crawler can see: robots.txt, page signals and a sample "
    "of pages. Rivals were not requested under crawlers' names and their wishes are not known, so "
    "what your server answers crawlers and your policy are left out of your row too. It can "
    "therefore differ from the grade at the top of this report."
)


def standing_addition(standing: Standing) -> Addition:
    line = _line(standing)
    rows = [
        _row(each, each is standing.own)
        for each in sorted([standing.own, *standing.rivals], key=best_first)
    ]
    header = ["Site", "Grade", *SCORE_TITLES.values(), "Pages read"]
    note = "A dash is a score that could not be given." * any("-" in row for row in rows)
    table = Table("rivals", "", header, rows, note)
    blocks: list[Block] = [Prose(line, "lead"), table, Prose(_COMPARED, "note")]
    return Addition(Section("rivals", "Among your rivals", blocks), line)


def _line(standing: Standing) -> str:
    sector = f" in {listed(standing.sectors)}" if standing.sectors else ""
    rivals = f"{counted(len(standing.rivals), 'rival')}{sector}"
    if standing.place is None:
        who = "it has" if standing.own.score is None else "none of them has"
        lack = "no grade" if standing.own.score is None else "a grade"
        return f"This site cannot be placed beside its {rivals}, since {who} {lack}."
    is_shared = any(each.score == standing.own.score for each in standing.rivals)
    left = len(standing.rivals) + 1 - standing.graded
    return (
        f"On what any crawler can see, this site {'shares' if is_shared else 'takes'} place "
        f"{standing.place} of {standing.graded} beside its {rivals}"
        + (f", of which {left:,} could not be graded." if left else ".")
    )


def _row(grade: PublicGrade, is_own: bool) -> list[Cell]:
    scores = (grade.scores.get(name) for name in SCORE_TITLES)
    return [
        f"{grade.name} (you)" if is_own else grade.name,
        "no grade" if grade.score is None else f"{grade.letter} {grade.score}",
        *("-" if score is None else score for score in scores),
        grade.pages,
    ]
