"""The grade: earned from the reach that the owner wants, and from refusals that hold."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from botstance._util.wording import counted, listed
from botstance.audit.grading.assessment import Assessment
from botstance.audit.grading.refusals import refuses_something, undone
from botstance.audit.grading.weights import (
    MOST_FOR_SLIPS,
    POLICY_BROKEN,
    REACH_UNKNOWN,
    REFUSALS_BEARING,
    ScoreId,
    worth,
)
from botstance.audit.reach.losses import hidden_share
from botstance.audit.reach.table import TENTH, Reach, largest_first, reach_of, rows_of
from botstance.site.contents import was_served
from botstance.stance.outcome import classify

FULL_MARKS = 100
LETTERS = {"A": 90, "B": 75, "C": 60, "D": 45, "F": 0}
METHOD_VERSION = 3
METHOD = (
    "The score is the share of the pages that each vendor can use, for all that the owner wants, "
    "with Google counting most. A loss that was meant costs nothing. Refusals that do not hold "
    "cost up to half, and a site that loses a tenth of its pages for any vendor gets no A. "
    f"{listed(f'{letter} is {least} or more' for letter, least in list(LETTERS.items())[:-1])}."
)
SCORE_TITLES: dict[ScoreId, str] = {
    "access": "Crawlers can get in",
    "content": "They can read and use the pages",
    "refusals": "Your refusals hold",
}
POLICY_TITLE = "The site goes against your policy"
_HIDDEN = "linked-pages-blocked"


class Score(Struct, frozen=True):
    """One of the grade's three parts, out of 100."""

    id: ScoreId
    title: str
    # None when it could not be judged, or when the site refuses nothing.
    score: int | None
    why: str


class Deduction(Struct, frozen=True):
    """The points that a rule's findings keep the site from earning. With no grade, that is 0."""

    rule: str
    title: str
    points: int
    why: str
    score_id: ScoreId = "access"


class Grade(Struct, frozen=True):
    """A letter and a score. With too little seen they are `unknown` and None, and `why` says so."""

    letter: str
    score: int | None
    deductions: list[Deduction]
    method: str = METHOD
    method_version: int = METHOD_VERSION
    scores: list[Score] = []
    why: str = ""


class Earnings(NamedTuple):
    """What a site fails to earn, by rule."""

    points: dict[tuple[str, ScoreId], int]
    # As shares of the reach that is wanted, and of the refusals.
    lost: dict[tuple[str, ScoreId], float]
    unseen: float

    @property
    def score(self) -> int:
        return max(0, FULL_MARKS - sum(self.points.values()))

    def share(self, *parts: ScoreId) -> float:
        return max(0, 1 - sum(x for (_, part), x in self.lost.items() if part in parts))


def earnings(state: Assessment, mended: Collection[str] = ()) -> Earnings:
    """With too much unseen for a grade, this is the most that the site may earn."""
    mended = {*mended, *state.ignored}
    lost, unseen, dearest = _reach_lost(state, mended, fills=True)
    if unseen > TENTH:
        lost, unseen, dearest = _reach_lost(state, mended, fills=False)
    points = {key: max(1, round(FULL_MARKS * share)) for key, share in lost.items() if share}
    left = max(0, FULL_MARKS - sum(points.values()))
    for rule, share in undone(state.site, state.leaks, mended).items():
        if share > 1e-6:
            lost[rule, "refusals"] = share
            points[rule, "refusals"] = max(1, round(REFUSALS_BEARING * left * share))
    priced = {rule for rule, _ in points} | {each.rule for each in state.leaks} | mended
    slips = dict.fromkeys(x.rule for x in state.findings if x.severity != "note")
    for rule in [each for each in slips if each not in priced][:MOST_FOR_SLIPS]:
        points[rule, "content"] = 1
    if state.in_file and state.in_file.status == "broken" and POLICY_BROKEN not in mended:
        points.setdefault((POLICY_BROKEN, "refusals"), 0)
    if (bar := dearest or _breach(state, mended)) and (
        lacking := FULL_MARKS - LETTERS["A"] + 1 - sum(points.values())
    ) > 0:
        points[bar] = points.get(bar, 0) + lacking
    return Earnings(points, lost, unseen)


def _reach_lost(
    state: Assessment, mended: Collection[str], fills: bool
) -> tuple[dict[tuple[str, ScoreId], float], float, tuple[str, ScoreId] | None]:
    """The wanted reach that is lost by rule, that which is unseen, and what rules out an A."""
    lost = defaultdict[tuple[str, ScoreId], float](float)
    barring = defaultdict[tuple[str, ScoreId], float](float)
    wanted = unseen = 0.0
    hidden = 0 if _HIDDEN in mended else hidden_share(state.site)
    for row in rows_of(state.site):
        if not row.consumer.wish.is_wanted:
            continue
        tally = row.tally(mended, fills=fills)
        weight = worth(row.consumer.vendor.name, row.consumer.use)
        own = defaultdict[tuple[str, ScoreId], float](float)
        for fault, share in tally.lost.items():
            if not fault.is_meant:
                part: ScoreId = "access" if fault.stage in ("allowed", "served") else "content"
                own[fault.rule, part] += share * (1 - hidden)
        own[_HIDDEN, "access"] = hidden * tally.wanted
        doubtful = min(tally.unseen, tally.wanted)
        # Only what was seen to work is earned.
        own[REACH_UNKNOWN, "access"] = doubtful * (fills and not tally.is_known)
        wanted += weight * tally.wanted
        unseen += weight * doubtful
        for key, share in own.items():
            lost[key] += weight * share
            barring[key] += weight * share * (sum(own.values()) >= TENTH - 1e-9)
    dearest = next((key for key in largest_first(barring) if barring[key]), None)
    if wanted < 1e-6:
        return {}, 0, None
    return {key: x / wanted for key, x in lost.items() if x > 1e-9}, unseen / wanted, dearest


def _breach(state: Assessment, mended: Collection[str]) -> tuple[str, ScoreId] | None:
    is_broken = state.in_file and state.in_file.status == "broken" and POLICY_BROKEN not in mended
    stands = any(each.rule not in mended or each.rule in state.ignored for each in state.breaking)
    return (POLICY_BROKEN, "refusals") if is_broken or stands else None


def grade_of(state: Assessment) -> Grade:
    earned, site = earnings(state), state.site
    letter = next(letter for letter, least in LETTERS.items() if earned.score >= least)
    wanted = [each for each in reach_of(site) if each.wanted]
    doubt = _doubt(wanted) if earned.unseen > TENTH else ""
    answered = site.pages or any(was_served(each.page) for each in site.capture.probes)
    if not answered:
        reasons = (f" ({classify(each, False).reason})" for each in site.capture.pages)
        doubt = f"no page could be read{next(reasons, '')}"
    # What was not seen could only make an F worse. A site that is down is no failure, though.
    is_graded = not doubt or (letter == "F" and bool(answered))
    deductions = []
    for rule, part in largest_first(earned.points):
        title, why = _words(state, rule)
        deductions.append(Deduction(rule, title, earned.points[rule, part] * is_graded, why, part))
    scores = [_score(state, earned, name, deductions, doubt, is_graded) for name in SCORE_TITLES]
    if is_graded:
        return Grade(letter, earned.score, deductions, scores=scores)
    return Grade("unknown", None, deductions, scores=scores, why=f"Too little was seen: {doubt}.")


def _doubt(rows: list[Reach]) -> str:
    worst = max(rows, key=lambda each: worth(each.vendor, each.use) * each.unseen)
    alike = [each for each in rows if each.why == worst.why and each.unseen > TENTH]
    if len(alike) == len(rows) or not alike:
        return worst.why
    return f"for {listed(dict.fromkeys(each.token for each in alike), 3)}, {worst.why}"


def _words(state: Assessment, rule: str) -> tuple[str, str]:
    """A deduction's title and reason."""
    if finding := next((each for each in state.findings if each.rule == rule), None):
        return finding.title, finding.message
    verdict = state.verdict
    uses: dict[str, dict[str, None]] = {}
    for breach in verdict.breaches if verdict else ():
        uses.setdefault(breach.use or "single tokens", {})[breach.token] = None
    said = [
        f"On {x}, robots.txt breaks the policy for {listed(who, 5)}." for x, who in uses.items()
    ]
    if verdict and verdict.reason and not said:
        said = [f"The policy fails: {verdict.reason}."]
    return POLICY_TITLE, " ".join(said)


def _score(
    state: Assessment,
    earned: Earnings,
    name: ScoreId,
    deductions: list[Deduction],
    doubt: str,
    is_graded: bool,
) -> Score:
    title = SCORE_TITLES[name]
    own = [each for each in deductions if (each.rule, name) in earned.lost]
    if own and is_graded:
        more = f", and {counted(len(own) - 1, 'other problem')}" * (len(own) > 1)
        score = min(FULL_MARKS - 1, round(FULL_MARKS * earned.share(name)))
        return Score(name, title, score, f"{own[0].title}{more}.")
    if doubt and (name != "refusals" or not (state.site.robots_txt.is_known and state.site.pages)):
        return Score(name, title, None, f"Not judged: {doubt}.")
    if name != "refusals":
        stages = "allowed and served" if name == "access" else "readable and usable"
        return Score(name, title, FULL_MARKS, f"The pages that are wanted are {stages}.")
    if own or not refuses_something(state.site):
        why = own[0].title if own else "The site blocks no crawler and reserves no use of its pages"
        return Score(name, title, None, f"{why}.")
    return Score(
        name, title, FULL_MARKS, "Nothing was found to undo what the site blocks or reserves."
    )
