"""What a run's index says of each site. It is small, so that a long list takes little memory."""

from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from botstance.audit.changes.audit_diff import ReachChange, points_gained
from botstance.audit.grading.weights import worth
from botstance.audit.many.job import ListRow, SiteAudit
from botstance.audit.many.standing import public_grade


class Movement(Struct, frozen=True, kw_only=True):
    """How a site has changed since its last audit."""

    since: datetime
    letter: str
    score: int | None
    # None unless both audits have a grade.
    points: int | None
    # The same on what both audits saw. It differs where one of them saw more.
    comparable_points: int | None
    fixed: int
    new: int
    # Each move of reach, meant or not.
    reach: list[ReachChange] = []
    # It had a grade, and now too little can be seen for one.
    went_dark: bool = False
    # The share of its pages that have left the sitemaps.
    delisted: float = 0
    # Its citations or visits fell beyond chance.
    lost_readers: bool = False

    @property
    def lost(self) -> float:
        """The reach that it lost, with each vendor weighed. All of it, if it went dark."""
        drops = (worth(x.vendor, x.use) * max(0, x.before - x.after) for x in self.reach)
        return 1 if self.went_dark else max(sum(drops) / 100, self.delisted)


class SiteSummary(ListRow, frozen=True, kw_only=True):
    """A row of the index."""

    # Its report, from the top of the folder.
    report_file: str | None = None
    letter: str = "unknown"
    score: int | None = None
    scores: dict[str, int | None] = field(default_factory=dict)
    # That of search and answers, with each vendor weighed, and of each vendor's search.
    reach: float | None = None
    search: dict[str, float | None] = field(default_factory=dict)
    # The vendors whose share rests on scripts that the audit did not run.
    assumed: list[str] = field(default_factory=list)
    why_no_grade: str = ""
    policy_status: str | None = None
    # The first step of its report, and the problem that the step mends.
    first_fix: str = ""
    first_problem: str = ""
    movement: Movement | None = None
    place: int | None = None
    of: int | None = None
    # With logs or answers: the first stage that fails for each vendor, and the gravest in words.
    fails_at: dict[str, str] = field(default_factory=dict)
    first_break: str = ""
    # The citations and visits that it lost, weighed as `Movement.lost` is, and in words.
    lost_later: float = 0
    losses: str = ""


class AuditRun(Struct, frozen=True, kw_only=True):
    """One audit of a list. Its paths start at the top of the folder."""

    number: int
    started_at: datetime
    folder: str
    sites: list[SiteSummary]


def summary_of(audit: SiteAudit) -> SiteSummary:
    row = SiteSummary(**{name: getattr(audit, name) for name in ListRow.__struct_fields__})
    if (report := audit.report) is None:
        return row
    grade, standing = public_grade(audit.name, report), audit.standing
    return replace(
        row,
        letter=grade.letter,
        score=grade.score,
        scores=grade.scores,
        reach=grade.reach,
        search=grade.search,
        assumed=[x.vendor for x in report.reach if x.use == "search" and x.assumed >= 0.1],
        why_no_grade=report.grade.why.removeprefix("Too little was seen: ").removesuffix("."),
        policy_status=report.policy.status if report.policy else None,
        movement=_movement(audit),
        place=standing.place if standing else None,
        of=standing.graded if standing and standing.place else None,
    )


def _movement(audit: SiteAudit) -> Movement | None:
    if (changes := audit.changes) is None:
        return None
    was, now = changes.first.grade, changes.second.grade
    return Movement(
        since=changes.first.captured_at,
        letter=was.letter,
        score=was.score,
        points=points_gained(was.score, now.score),
        comparable_points=changes.comparable_points,
        fixed=changes.count("fixed"),
        new=changes.count("new"),
        reach=changes.reach,
        delisted=changes.delisted,
        went_dark=was.score is not None and now.score is None,
    )
