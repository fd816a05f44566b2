"""The index of a run of audits: a sortable page, a spreadsheet, and the terminal's table."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files

from markupsafe import Markup

from botstance._util.wording import counted, moment, shortened
from botstance.audit.grading.grade import SCORE_TITLES
from botstance.audit.many.summary import AuditRun, Movement, SiteSummary
from botstance.render.brand import Brand
from botstance.render.formats import csv_lines
from botstance.render.html import templates
from botstance.render.terminal import paint, paragraph, table, width

_CSV_HEADER = (
    *("site", "name", "sector", "role", "grade", "score", *SCORE_TITLES, "policy_status"),
    *("previous_date", "previous_score", "change", "fixed", "new", "place", "of"),
    *("first_problem", "first_fix", "note", "report"),
)


def index_page(run: AuditRun, brand: Brand | None, base: str = "") -> str:
    """The page, for a place `base` below the top of the folder."""
    own = {
        name: (files("botstance.render") / "templates" / f"audit_index.{name}").read_text("utf-8")
        for name in ("css", "js")
    }
    return (
        templates()
        .get_template("audit_index.html")
        .render(
            run=run,
            rows=sorted(run.sites, key=_most_urgent_first),
            brand=brand,
            base=base,
            started=moment(run.started_at),
            counts=_counts(run),
            score_titles=SCORE_TITLES,
            next_step=_next_step,
            moved=_moved,
            details=_details,
            own={name: Markup(text) for name, text in own.items()},
            hashes={
                name: b64encode(sha256(text.encode()).digest()).decode()
                for name, text in own.items()
            },
        )
    )


def _most_urgent_first(row: SiteSummary) -> tuple[bool, bool, int]:
    return bool(row.error), row.role != "client", -1 if row.score is None else row.score


def index_csv(run: AuditRun) -> str:
    # Without the byte order mark, Excel misreads names that are not ASCII.
    return "\ufeff" + "".join(
        f"{line}\r\n" for line in csv_lines([_CSV_HEADER, *map(_csv_row, run.sites)])
    )


def _csv_row(row: SiteSummary) -> tuple[object, ...]:
    was = row.movement
    return (
        *(row.target, row.name, ", ".join(row.sectors), row.role if row.target else ""),
        *(row.letter, row.score, *map(row.scores.get, SCORE_TITLES), row.policy_status),
        *((was.since.date(), was.score, was.points, was.fixed, was.new) if was else [None] * 5),
        *(row.place, row.of, row.first_problem, row.first_fix),
        "; ".join(filter(None, [row.error, row.why_no_grade, row.note])),
        row.report_file,
    )


def _counts(run: AuditRun) -> list[str]:
    """The counts of the run, a sentence each. They add up to its rows."""
    audited = [row for row in run.sites if not row.error]
    roles = Counter(row.role for row in audited)
    kinds = [counted(roles[role], role) for role in ("client", "rival") if roles[role]]
    kinds += [f"{roles['unclear']:,} unclear"] * bool(roles["unclear"])
    said = [f"{counted(len(audited), 'site')}: {', '.join(kinds) or 'none could be audited'}."]
    if ungraded := sum(row.score is None for row in audited):
        said.append(f"{counted(ungraded, 'site')} could not be graded.")
    if broken := sum(row.policy_status == "broken" for row in audited):
        said.append(f"The policy is broken on {counted(broken, 'site')}.")
    if bad := len(run.sites) - len(audited):
        said.append(f"{counted(bad, 'row')} of the list could not be used.")
    clients = [row.movement for row in audited if row.movement and row.role == "client"]
    if clients:
        points = [each.comparable_points or 0 for each in clients]
        said.append(
            f"Among clients since their last audit: {sum(each > 0 for each in points):,} up, "
            f"{sum(each < 0 for each in points):,} down, "
            f"{counted(sum(each.fixed for each in clients), 'problem')} fixed and "
            f"{sum(each.new for each in clients):,} new."
        )
    return said


def _next_step(row: SiteSummary) -> str:
    if row.error:
        return f"Not audited: {row.error}"
    if row.score is None:
        return f"No grade: {row.why_no_grade}"
    return row.first_problem or "No problem was found."


def _moved(movement: Movement) -> str:
    if movement.points is None:
        return (
            "no earlier grade"
            if movement.score is None
            else f"was {movement.letter} {movement.score}"
        )
    return f"{movement.points:+}" if movement.points else "same"


def index_text(run: AuditRun, index: str) -> Iterator[str]:
    has_moved = any(row.movement for row in run.sites)
    header = ["Site", "Role", "Grade", *["Since last"] * has_moved]
    rows = [
        [
            shortened(row.target.removesuffix("/"), 40) or f"line {row.line}",
            row.role if row.target else "",
            "-" if row.score is None else f"{row.letter} {row.score}",
            *["" if row.error else _moved_in_full(row.movement)] * has_moved,
        ]
        for row in run.sites
    ]
    taken = sum(max(map(len, column)) + 2 for column in zip(header, *rows, strict=True))
    room = max(30, width() - taken)
    for cells, row in zip(rows, run.sites, strict=True):
        cells.append(shortened(_next_step(row), room))
    yield from table([*header, "First thing to mend"], rows)
    yield ""
    for sentence in _counts(run):
        yield from paragraph(sentence)
    if resumed := sum(row.resumed for row in run.sites):
        yield f"The stopped run had read {resumed:,} of the sites, so they were not asked again."
    yield paint(f"Run {run.number}: {index}", "strong")


def _moved_in_full(movement: Movement | None) -> str:
    if movement is None:
        return "first audit"
    return ", ".join([_moved(movement), *_details(movement)])


def _details(movement: Movement) -> list[str]:
    counts = ((movement.fixed, "fixed"), (movement.new, "new"))
    said = [f"{count:,} {word}" for count, word in counts if count]
    if movement.comparable_points not in (None, movement.points):
        said.append(f"{movement.comparable_points:+} on what both saw")
    return said
