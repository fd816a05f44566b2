"""The index of a run of audits: a sortable page, a spreadsheet, and the terminal's table."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files

from markupsafe import Markup

from botstance._util.wording import counted, moment, shortened
from botstance.audit.grading.grade import SCORE_TITLES
from botstance.audit.grading.weights import VENDORS
from botstance.audit.many.index_rows import AuditRun, Movement, SiteSummary
from botstance.render.audit.changes import reach_moved
from botstance.render.brand import Brand
from botstance.render.cells import Percent
from botstance.render.formats import csv_lines
from botstance.render.html import templates
from botstance.render.terminal import paint, paragraph, table, width

_CSV_HEADER = (
    *("site", "name", "sector", "role", "grade", "score", *SCORE_TITLES, "policy_status"),
    *("previous_date", "previous_score", "change", "fixed", "new", "place", "of"),
    *("first_problem", "first_fix", "note", "report"),
    *("reach", *(f"search_{each.lower()}" for each in VENDORS), "trend", "reach_change"),
    *("first_break", "losses"),
)
# The vendors whose search has a column on the page.
_SHOWN = list(VENDORS)[:3]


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
            vendors=_SHOWN,
            share=_share,
            trend=_trend,
            lost=_lost,
            changes=_changes_in_words,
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


def _most_urgent_first(row: SiteSummary) -> tuple[bool, bool, float, int]:
    return (
        bool(row.error),
        row.role != "client",
        -_lost(row),
        -1 if row.score is None else row.score,
    )


def _lost(row: SiteSummary) -> float:
    """Of its reach, and of its citations and visits."""
    reach = row.movement.lost if row.movement and row.role == "client" else 0
    return reach + row.lost_later


def _share(share: float | None) -> str:
    return "-" if share is None else str(Percent(share))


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
        *(row.reach, *map(row.search.get, VENDORS)),
        *((_trend(was), reach_moved(was.reach, was.delisted)) if was else [None] * 2),
        *(row.first_break, row.losses),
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
        trends = Counter(map(_trend, clients))
        said.append(
            f"Among clients since their last audit: {trends['up']:,} up, "
            f"{trends['down']:,} down, "
            f"{counted(sum(each.fixed for each in clients), 'problem')} fixed and "
            f"{sum(each.new for each in clients):,} new."
        )
    return said


def _next_step(row: SiteSummary) -> str:
    if row.error:
        return f"Not audited: {row.error}"
    if row.score is None:
        return f"No grade: {row.why_no_grade}"
    if row.first_problem:
        return row.first_problem
    if row.first_break or row.lost_later:
        return row.first_break or "See why it is cited or visited less."
    if _lost(row):
        return "Check that the loss of reach was meant."
    if row.reach is None or None in row.search.values():
        return "Part of the reach is unknown."
    return "No problem was found." if row.reach == 1 else "Check that the pages lost are meant."


def _trend(movement: Movement) -> str:
    """Any loss of reach is down. Points count only where the audits saw the same parts."""
    points = movement.comparable_points or 0
    if movement.lost or movement.lost_readers or points < 0:
        return "down"
    if points or movement.reach:
        return "up"
    return "unknown" if movement.points is None else "same"


def _moved(movement: Movement) -> str:
    if movement.went_dark:
        return "went dark"
    if movement.lost:
        return "lost reach"
    if movement.lost_readers:
        return "cited or visited less"
    if movement.points is None:
        return "no earlier grade"
    trend = _trend(movement)
    is_plain = movement.points and movement.points * (movement.comparable_points or 0) > 0
    return f"{movement.points:+}" if is_plain else trend


def _changes_in_words(row: SiteSummary) -> str:
    moved = reach_moved(row.movement.reach, row.movement.delisted) if row.movement else ""
    return f"{moved} {row.losses}".strip()


def index_text(run: AuditRun, index: str) -> Iterator[str]:
    has_moved = any(row.movement for row in run.sites)
    header = ["Site", "Role", "Grade", "Reach", *["Since last"] * has_moved]
    sites = sorted(run.sites, key=lambda row: -_lost(row))
    rows = [
        [
            shortened(row.target.removesuffix("/"), 40) or f"line {row.line}",
            row.role if row.target else "",
            "-" if row.score is None else f"{row.letter} {row.score}",
            _share(row.reach),
            *["" if row.error else _moved_in_full(row.movement)] * has_moved,
        ]
        for row in sites
    ]
    taken = sum(max(map(len, column)) + 2 for column in zip(header, *rows, strict=True))
    room = max(30, width() - taken)
    for cells, row in zip(rows, sites, strict=True):
        cells.append(shortened(_next_step(row), room))
    yield from table([*header, "First thing to mend"], rows)
    yield ""
    for row in sites:
        if _lost(row) and (said := _changes_in_words(row)):
            yield from paragraph(f"{row.name or row.target}: {said}", hang=2)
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
    if movement.score is not None and movement.points != 0 and _moved(movement)[0] not in "+-":
        said.insert(0, f"was {movement.letter} {movement.score}")
    return said
