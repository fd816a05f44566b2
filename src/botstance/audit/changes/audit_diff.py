"""The comparison of two audits, and the moves of reach and of the grade between them."""

from collections.abc import Iterator
from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import asdict, replace

from botstance.audit.changes.answers_and_signals import (
    AnswerChange,
    ReservationChange,
    SignalChange,
    site_changes,
)
from botstance.audit.changes.fill_gaps import at_origin, gaps_filled
from botstance.audit.changes.problem_states import (
    ComparedAudit,
    ProblemChange,
    State,
    maskable,
    problem_changes,
)
from botstance.audit.fixes import with_robots_txt
from botstance.audit.grading.checklist import BLIND_NOTES
from botstance.audit.grading.grade import Grade
from botstance.audit.grading.weights import REACH_UNKNOWN
from botstance.audit.old_captures import methods_differ
from botstance.audit.probe_results import probe_table
from botstance.audit.reach.stages import STAGES, Stage
from botstance.audit.reach.table import TENTH, Reach
from botstance.audit.report import AuditReport, audit_report
from botstance.findings.catalog import FindingRule
from botstance.findings.problem import SEVERITIES
from botstance.jobs.diff import Difference, difference
from botstance.policy.model import Policy
from botstance.registry import Registry, Use
from botstance.site.capture import Gap, SiteCapture
from botstance.site.parsed_site import Site
from botstance.site.urls import site_name
from botstance.stance.changes import StanceChange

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
            stage = max(STAGES, key=lambda each: _lost_at(worse, each) - _lost_at(better, each))
            known = {x.detail: x.share for x in better.causes}
            causes = (each for each in worse.causes if each.stage == stage)
            cause = max(causes, key=lambda x: x.share - known.get(x.detail, 0), default=None)
            yield ReachChange(
                *key,
                worse.product,
                was.share,
                now.share,
                stage,
                cause.detail if cause else "",
                bool(cause and cause.meant),
            )


def _lost_at(row: Reach, stage: Stage) -> float:
    return sum(each.share for each in row.lost if each.stage == stage)


class AuditSide(Struct, frozen=True):
    """One of the two audits."""

    origin: str
    captured_at: datetime
    grade: Grade
    reach: list[Reach]
    pages: list[str]
    gaps: list[Gap]
    # The score had it seen what only the other audit saw. None without a grade.
    comparable_score: int | None


class AuditChanges(Difference, frozen=True, kw_only=True):
    """What `diff` answers for two audits. Its stances count page signals too."""

    first: AuditSide
    second: AuditSide
    as_of: date
    same_site: bool
    # The moves of search, answers and all that is wanted, meant or not.
    reach: list[ReachChange]
    # The share of its pages by which the sitemaps have shrunk, if that is a quarter or more.
    delisted: float
    problems: list[ProblemChange]
    answers: list[AnswerChange]
    signals: list[SignalChange]
    reservations: list[ReservationChange]
    # The parts that could not be compared, in words.
    unseen: list[str]

    def count(self, state: State) -> int:
        """How many problems are in this state. Notes are not counted."""
        return sum(each.state == state and each.severity != "note" for each in self.problems)

    @property
    def comparable_points(self) -> int | None:
        """The move of the score on what both audits saw."""
        return points_gained(self.first.comparable_score, self.second.comparable_score)

    @property
    def robots_differ(self) -> bool | None:
        """Whether robots.txt differs in effect. None when that is unknown."""
        # Without the stances, which here count page signals too.
        return super(AuditChanges, replace(self, stances=[])).differs

    @property
    def differs(self) -> bool | None:
        """Whether the site changed. None when none was seen and a part could not be compared."""
        found = self.reach, self.stances, self.answers, self.signals, self.reservations
        if self.robots_differ or self.delisted or any(found):
            return True
        if self.changes is None:
            return None
        moved = [each for each in self.problems if each.trend != "same"]
        doubts = [each for each in moved if (each.why and not each.trend) or _is_unread(each)]
        if len(doubts) < len(moved) or not self.same_site:
            return True
        is_unknown = any(each.severity != "note" or _is_unread(each) for each in doubts)
        return None if self.robots_differ is None or self.unseen or is_unknown else False


def points_gained(before: int | None, after: int | None) -> int | None:
    return None if before is None or after is None else after - before


def _is_unread(problem: ProblemChange) -> bool:
    return problem.rule == REACH_UNKNOWN or (
        problem.severity == "note" and problem.rule in BLIND_NOTES
    )


def compare_audits(
    old: SiteCapture,
    new: SiteCapture,
    registry: Registry,
    as_of: date,
    policy: Policy | None,
    rules: list[FindingRule] | None = None,
) -> AuditChanges:
    """The changes from one capture to another.

    Both are judged on one date by one method, policy and set of rules, so a change is the site's.
    """

    def audit(site: Site, other: Site) -> ComparedAudit:
        report = audit_report(site.capture, registry, as_of, policy, rules)
        filled = gaps_filled(site, other)
        if filled == site.capture:
            return ComparedAudit(report, report)
        return ComparedAudit(report, audit_report(filled, registry, as_of, policy, rules))

    is_same_site = site_name(old.origin) == site_name(new.origin)
    if new.logged and is_same_site:
        # What a first log shows may have been so all along, and so may what a finer one does.
        alike = {x: y for x, y in old.logged.items() if y.is_rough == new.logged.get(x, y).is_rough}
        old = replace(old, logged=new.logged | alike)
    before, after = (Site(each, registry, as_of, policy) for each in (old, new))
    first, second = audit(before, after), audit(after, before)
    were_read = before.robots_txt.is_known and after.robots_txt.is_known
    body = before.robots.source.body
    if were_read and body != after.robots.source.body and maskable(first.report):
        unblocked = with_robots_txt(gaps_filled(after, before), body)
        second = second._replace(unblocked=audit_report(unblocked, registry, as_of, policy, rules))
    problems = list(problem_changes(first, second, is_same_site))
    robots = difference((old.target, new.target), before.robots_txt, after.robots_txt, as_of)
    reports = first.report, second.report, first.filled, second.filled
    shown = {(x.vendor, x.use) for each in reports for x in each.reach if x.wanted}
    tables = [
        [x for x in each.reach if x.use in ("search", "answers") or (x.vendor, x.use) in shown]
        for each in reports
    ]
    paired = (tables[2], tables[3]) if is_same_site else None
    moves = list(reach_changes(tables[0], tables[1], paired))
    growth = _growth(moves, first.report, second.report) if is_same_site else {}
    problems = [_with_growth(each, growth.get(each.rule, 0)) for each in problems]
    if methods_differ(old, new):
        problems = [_across_methods(each) for each in problems if each.rule != REACH_UNKNOWN]
    # Samples that share few pages hide a change from the filled captures, and not from the bounds.
    fair = [abs(x.after - x.before) for x in reach_changes(tables[2], tables[3], paired)]
    is_beyond_chance = any(abs(x) >= max([TENTH, *(2 * y for y in fair)]) for x in growth.values())
    answers, signals, statements = site_changes(before, after)
    return AuditChanges(
        **asdict(replace(robots, stances=_stance_changes(first, second))),
        answers=answers,
        signals=signals,
        reservations=statements,
        first=_side(first, is_beyond_chance),
        second=_side(second, is_beyond_chance),
        as_of=as_of,
        same_site=is_same_site,
        reach=moves,
        delisted=_delisted(first.report, second.report) if is_same_site else 0,
        problems=sorted(problems, key=lambda each: SEVERITIES.index(each.severity)),
        unseen=_unseen(before, after),
    )


def _delisted(old: AuditReport, new: AuditReport) -> float:
    """The share of the pages that left the sitemaps, if large. Reach cannot show it."""
    if not old.pages_known or not new.pages_known:
        return 0
    share = 1 - new.pages_known / old.pages_known
    return round(share, 4) if share >= 0.25 and old.pages_known - new.pages_known > 2 else 0


def _growth(moves: list[ReachChange], old: AuditReport, new: AuditReport) -> dict[str, float]:
    """For the rule behind each move of reach, how much more it costs that use than it did."""
    moved = {(each.vendor, each.use): each for each in moves}
    growth: dict[str, float] = {}
    for sign, report in ((-1, old), (1, new)):
        for row in report.reach:
            move = moved.get((row.vendor, row.use))
            if move and sign * (move.before - move.after) > 0:
                causes = (x for x in row.causes if x.detail == move.detail and not x.meant)
                growth |= {each.rule: move.before - move.after for each in causes}
    return growth


def _with_growth(problem: ProblemChange, growth: float) -> ProblemChange:
    """The problem, better or worse as its cost in reach is, which the shared pages may not show."""
    if growth > 0 and problem.state == "new":
        return replace(problem, why="")
    if growth and problem.state in ("remaining", "unknown") and problem.trend in (None, "same"):
        return replace(problem, trend="worse" if growth > 0 else "better")
    return problem


def _across_methods(problem: ProblemChange) -> ProblemChange:
    """The problem as `unknown` if it is new only because the newer method sees more."""
    return replace(problem, state="unknown") if problem.state == "new" and problem.why else problem


def _side(audit: ComparedAudit, is_own_score_fair: bool) -> AuditSide:
    report = audit.report
    comparable = report.grade.score
    if comparable is not None and not is_own_score_fair:
        comparable = audit.filled.grade.score
    return AuditSide(
        report.origin,
        report.captured_at,
        report.grade,
        report.reach,
        report.pages,
        report.gaps,
        comparable,
    )


def _stance_changes(old: ComparedAudit, new: ComparedAudit) -> list[StanceChange]:
    """The changes between the two reports, but for those that their samples alone explain."""
    before, after, could_be, may_be = (
        {(each.vendor, each.use): each.access for each in report.stances}
        for report in (old.report, new.report, old.filled, new.filled)
    )
    return [
        StanceChange(*key, before[key], after[key])
        for key in after
        if before[key] != after[key]
        and could_be[key] != may_be[key]
        and "unknown" not in (before[key], after[key])
    ]


def _unseen(old: Site, new: Site) -> list[str]:
    unseen = [] if old.robots_txt.is_known and new.robots_txt.is_known else ["robots.txt"]
    earlier = {page.final_url for page in at_origin(old.capture, new.capture.origin).pages}
    if not (old.pages and any(page.url in earlier for page in new.pages)):
        unseen.append("the pages")
    answered = [
        {row.token for row in probe_table(site) if row.answer != "unknown"} for site in (old, new)
    ]
    asked = [{each.token for each in site.capture.probes} for site in (old, new)]
    if bool(asked[0]) != bool(asked[1]) or (asked[0] & asked[1]) - (answered[0] & answered[1]):
        unseen.append("the server's answers to some crawlers")
    return unseen
