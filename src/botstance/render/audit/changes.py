"""Two audits compared, as a section of a report or a document of its own."""

from collections.abc import Iterable, Iterator

from click import unstyle

from botstance._util.wording import counted, listed, moment, shortened
from botstance.audit.changes.audit_diff import AuditChanges, AuditSide, ReachChange, points_gained
from botstance.audit.changes.problem_states import ProblemChange, State
from botstance.audit.grading.weights import worth
from botstance.jobs.diff import Difference
from botstance.render.audit.change_words import robots_lines, site_change_lines, stance_lines
from botstance.render.brand import Brand, prepared_by
from botstance.render.cells import Cell, Move, Percent, Verbatim
from botstance.render.document import Block, Code, Document, Heading, Items, Prose, Section, Table
from botstance.render.edit.changes import difference_text
from botstance.render.words import names_listed

_MOST_LINES = 15
_STATES: dict[State, str] = {
    "fixed": "Fixed",
    "new": "New",
    "remaining": "Still there",
    "unknown": "Could not be checked again",
}
_FOUND = "Seen for the first time"
_BETWEEN_SITES: dict[State, str] = {
    "unknown": "Only on the first site",
    "new": "Only on the second site",
    "remaining": "On both sites",
}


def changes_document(changes: Difference, brand: Brand | None = None) -> Document:
    if not isinstance(changes, AuditChanges):
        text = Code("In effect", "text", unstyle("\n".join(difference_text(changes))))
        sides = f"From {changes.old.target} to {changes.new.target}{prepared_by(brand)}"
        sections = [Section("changes", "", [text])]
        return Document("What changed in robots.txt", sides, sections, brand=brand)
    first, second = changes.first, changes.second
    title = (
        f"What changed on {second.origin}"
        if changes.same_site
        else f"{first.origin} compared with {second.origin}"
    )
    subtitle = f"Audits of {moment(first.captured_at)} and {moment(second.captured_at)}"
    sections = [Section("changes", "", list(_blocks(changes, True)))]
    return Document(title, subtitle + prepared_by(brand), sections, brand=brand)


def changes_section(changes: AuditChanges) -> Section:
    """For the second audit's own report, which describes the problems that it found."""
    title = f"Since the audit of {changes.first.captured_at:%Y-%m-%d}"
    return Section("changes", title, list(_blocks(changes, False)))


def changes_headline(changes: AuditChanges) -> str:
    """The reach that moved most, then the grade and the count of problems in each state."""
    moved = reach_moved(changes.reach, changes.delisted) if changes.same_site else ""
    return f"{moved} {_grade_moved(changes)}".lstrip()


def reach_moved(moves: Iterable[ReachChange], delisted: float) -> str:
    """A sentence on the falls of reach, if any, and one on the rises."""
    said = [f"The sitemaps list {Percent(delisted)} fewer pages than they did."] * bool(delisted)
    groups = _alike(moves)
    for verb, is_fall in (("fell", True), ("rose", False)):
        if found := [each for each in groups if (each[0].after < each[0].before) == is_fall]:
            move, others = found[0][0], sum(map(len, found[1:]))
            said.append(
                f"Reach {verb} from {Percent(move.before)} to {Percent(move.after)} of the pages "
                f"for {names_listed((each.product for each in found[0]), 3)}"
                + (f". It also {verb} for {counted(others, 'other product')}." if others else ".")
            )
    return " ".join(said)


def _alike(moves: Iterable[ReachChange]) -> list[list[ReachChange]]:
    """The moves that read the same, falls first and then by what they weigh."""
    groups: dict[tuple[object, ...], list[ReachChange]] = {}
    for each in sorted(
        moves, key=lambda each: (each.use != "search", -worth(each.vendor, each.use))
    ):
        key = str(Percent(each.before)), str(Percent(each.after)), each.stage, each.meant
        groups.setdefault(key, []).append(each)

    def rank(group: list[ReachChange]) -> tuple[bool, float]:
        gain = sum(worth(x.vendor, x.use) * (x.after - x.before) for x in group)
        return gain > 0, -abs(gain)

    return sorted(groups.values(), key=rank)


def _reach_line(group: list[ReachChange]) -> str:
    move = group[0]
    details = listed(dict.fromkeys(each.detail for each in group if each.detail), 3)
    cause = "Main cause" if move.after < move.before else "The main cause was"
    return Verbatim(
        f"{names_listed((each.product for each in group), 6)}: from {Percent(move.before)} to "
        f"{Percent(move.after)} of the pages."
        + f" {cause}: {details}." * bool(details)
        + " That is taken as meant, and does not move the grade." * move.meant
    )


def _grade_moved(changes: AuditChanges) -> str:
    was, now = changes.first.grade, changes.second.grade
    before, after = _grade(changes.first), _grade(changes.second)
    if not changes.same_site:
        return f"These are two different sites. The first has {before}, the second {after}."
    if now.score is None:
        move = f"The second audit has no grade; the first had {before}."
    elif was.score is None:
        move = f"The grade is {after}; the first audit had none."
    elif was.score == now.score:
        move = f"The grade stays at {after}."
    else:
        move = f"The grade {'rose' if now.score > was.score else 'fell'} from {before} to {after}."
    fair, seen = changes.comparable_points, points_gained(was.score, now.score)
    # Any two samples differ a little.
    if fair is not None and seen is not None and 4 * abs(fair - seen) > abs(seen):
        move += " The audits did not read the same parts of the site or its log, which " + (
            "explains the move." if fair == 0 else "may account for some of it."
        )
    counts = [
        f"{count:,} {title.lower()}"
        for title, problems in _groups(changes).items()
        if (count := sum(each.severity != "note" for each in problems))
    ]
    return f"{move} Problems: {', '.join(counts)}." if counts else move


def _groups(changes: AuditChanges) -> dict[str, list[ProblemChange]]:
    """The problems under their headings."""
    titles = _STATES if changes.same_site else _BETWEEN_SITES
    groups: dict[str, list[ProblemChange]] = {}
    for state, title in titles.items():
        for each in changes.problems:
            if each.state == state:
                is_found = changes.same_site and state == "new" and each.why
                groups.setdefault(_FOUND if is_found else title, []).append(each)
    return groups


def _grade(side: AuditSide) -> str:
    grade = side.grade
    return "no grade" if grade.score is None else f"{grade.letter} ({grade.score})"


def _blocks(changes: AuditChanges, stands_alone: bool) -> Iterator[Block]:
    yield Prose(changes_headline(changes), "lead")
    yield from map(Prose, _cautions(changes))
    if changes.reach:
        yield from (Heading("Reach"), Items([_reach_line(each) for each in _alike(changes.reach)]))
    yield _scores(changes)
    for title, problems in _groups(changes).items():
        notes = [each.title for each in problems if each.severity == "note"]
        graver = [each for each in problems if each.severity != "note"]
        yield Heading(title)
        if graver:
            yield Items([_problem(each, changes.same_site, stands_alone) for each in graver])
        if notes:
            went = " went away" * (title == _STATES["fixed"])
            yield Prose(f"{counted(len(notes), 'minor note')}{went}: {'; '.join(notes)}.", "note")
    for title, lines in (
        ("What the site says to each vendor", list(stance_lines(changes.stances))),
        ("robots.txt", list(robots_lines(changes))),
        ("The server", list(site_change_lines(changes.answers))),
        ("Page signals", list(site_change_lines(changes.signals))),
        ("Reservations", list(site_change_lines(changes.reservations))),
    ):
        if lines:
            more = len(lines) - _MOST_LINES
            yield Heading(title)
            yield Items(lines[:_MOST_LINES] + [f"{more:,} more are in the JSON."] * (more > 0))
    yield Prose(
        f"Both audits are judged as of {changes.as_of}, by one method and policy, so the first "
        "grade may differ from the report of its day. A problem counts as fixed only where the "
        "second audit saw what it rested on.",
        "note",
    )


def _cautions(changes: AuditChanges) -> Iterator[str]:
    first, second = changes.first, changes.second
    if changes.same_site and first.captured_at > second.captured_at:
        yield (
            "The first audit is the later one, so this reads backwards in time: what is called "
            "fixed came later. Swap the two to see progress."
        )
    if changes.same_site and first.origin != second.origin:
        yield f"The site moved from {first.origin} to {second.origin}."
    if changes.differs is False:
        yield "Nothing changed in what both audits saw."
    for which, side in (("first", changes.old), ("second", changes.new)):
        if side.outcome in ("refused", "unreachable"):
            yield f"The {which} audit could not read robots.txt: {side.reason}."
    if changes.unseen:
        yield f"Not compared, because not seen both times: {listed(changes.unseen)}."
    if not changes.same_site:
        yield "Each change below reads from the first site to the second."


def _scores(changes: AuditChanges) -> Table:
    first, second = changes.first, changes.second
    pairs = [("Overall", first.grade.score, second.grade.score)] + [
        (was.title, was.score, now.score)
        for was, now in zip(first.grade.scores, second.grade.scores, strict=True)
    ]
    rows: list[list[Cell]] = []
    for title, *scores in pairs:
        gain = points_gained(*scores)
        rows.append([title, *("-" if x is None else x for x in (*scores, gain and Move(gain)))])
    rows.append(["Pages read", len(first.pages), len(second.pages), ""])
    days = [f"{each.captured_at:%Y-%m-%d}" for each in (first, second)]
    if not changes.same_site or days[0] == days[1]:
        days = ["First", "Second"]
    return Table("moves", "", ["", *days, "Change"], rows)


def _problem(problem: ProblemChange, is_same_site: bool, stands_alone: bool) -> str:
    if problem.state == "fixed":
        # Its own words are in the present, so they are only quoted.
        return f'What was reported as "{problem.title}" has gone.'
    moved = problem.trend if is_same_site and problem.trend != "same" else None
    words = [f"{problem.title} ({moved})." if moved else f"{problem.title}."]
    if problem.state == "unknown" and is_same_site:
        words += [f"Before: {shortened(problem.message, 300)}"] * stands_alone
    elif stands_alone:
        words.append(f"Now: {problem.message}" if is_same_site else problem.message)
    if is_same_site:
        words += [f"Cleared: {listed(problem.cleared, 5)}."] * bool(problem.cleared)
        words += [f"Now also: {listed(problem.spread, 5)}."] * bool(problem.spread)
        words += [problem.why] * bool(problem.why)
    return " ".join(words)
