"""The grade: earned from the reach that the owner wants, and from refusals that hold."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from botstance._util.wording import counted, listed
from botstance.audit.grading.assessment import Assessment, why_unread
from botstance.audit.grading.refusals import refuses_something, undone
from botstance.audit.grading.weights import (
    MOST_FOR_SLIPS,
    POLICY_BROKEN,
    REACH_UNKNOWN,
    REFUSALS_BEARING,
    ScoreId,
    worth,
)
from botstance.audit.old_captures import missed_most_sitemaps
from botstance.audit.reach.lost_pages import hidden_share
from botstance.audit.reach.table import TENTH, Reach, ReachShares, largest_first, reach_of, rows_of
from botstance.site.parsed_site import Site, was_served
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
_BREACH: tuple[str, ScoreId] = POLICY_BROKEN, "refusals"
# A smaller share is an error of rounding.
_NOTHING = 1e-7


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


# A rule, and the score that it bears on.
_Key = tuple[str, ScoreId]


class Earnings(NamedTuple):
    """The points and the shares that a site loses, by rule."""

    points: dict[_Key, int]
    # As shares of the reach that is wanted, and of the refusals.
    lost: dict[_Key, float]
    unseen: float

    @property
    def score(self) -> int:
        return _left(self.points)

    @property
    def reach(self) -> float:
        return self.share("access", "content")

    def share(self, *parts: ScoreId) -> float:
        return max(0, 1 - sum(x for (_, part), x in self.lost.items() if part in parts))


class _Shortfall(NamedTuple):
    """The wanted reach that is lost and that is unseen, with each vendor weighed."""

    lost: dict[_Key, float]
    unseen: float
    # The dearest cause in the rows that lose a tenth, which rules out an A.
    bar: _Key | None


def earnings(state: Assessment, mended: Collection[str] = ()) -> Earnings:
    """The score without the `mended` rules' faults. With too much unseen, the most it can be."""
    mended = {*mended, *state.ignored}
    lost, unseen, bar = _shortfall(state.site, mended, fills=True)
    if unseen > TENTH:
        lost, unseen, bar = _shortfall(state.site, mended, fills=False)
    points = {key: round(FULL_MARKS * share) for key, share in lost.items()}
    left = _left(points)
    for rule, share in undone(state.site, state.leaks, mended).items():
        if share > _NOTHING:
            lost[rule, "refusals"] = share
            points[rule, "refusals"] = round(REFUSALS_BEARING * left * share)
    priced = {rule for rule, _ in points} | {each.rule for each in state.leaks}
    free = {*priced, *mended, POLICY_BROKEN, REACH_UNKNOWN}
    slips = [key for key, cost in points.items() if not cost]
    slips += [(rule, "content") for rule in state.faults if rule not in free]
    points |= dict.fromkeys(slips[:MOST_FOR_SLIPS], 1)
    is_broken = state.file_breaks_policy and POLICY_BROKEN not in mended
    if is_broken:
        points.setdefault(_BREACH, 0)
    # A policy is not met by leaving a rule out.
    if is_broken or any(x.rule not in mended or x.rule in state.ignored for x in state.breaking):
        bar = bar or _BREACH
    if bar:
        points[bar] = points.get(bar, 0) + max(0, _left(points) - (LETTERS["A"] - 1))
    return Earnings(points, lost, unseen)


def _left(points: dict[_Key, int]) -> int:
    return max(0, FULL_MARKS - sum(points.values()))


def _shortfall(site: Site, mended: Collection[str], fills: bool) -> _Shortfall:
    lost, barring = defaultdict[_Key, float](float), defaultdict[_Key, float](float)
    wanted = unseen = 0.0
    hidden = 0 if _HIDDEN in mended else hidden_share(site)
    for row in (each for each in rows_of(site) if each.vendor_use.wish.is_wanted):
        tally = row.tally(mended, fills=fills)
        weight = worth(row.vendor_use.vendor.name, row.vendor_use.use)
        doubtful = min(tally.unseen, tally.wanted)
        wanted += weight * tally.wanted
        unseen += weight * doubtful
        own = _unmeant(tally, hidden)
        if fills and not tally.is_known:
            # Only what was seen to work is earned.
            own[REACH_UNKNOWN, "access"] = doubtful
        for key, share in own.items():
            lost[key] += weight * share
            if share and sum(own.values()) >= TENTH - _NOTHING:
                barring[key] += weight * share
    if wanted < _NOTHING:
        return _Shortfall({}, 0, None)
    shares = {key: each / wanted for key, each in lost.items() if each > _NOTHING}
    return _Shortfall(shares, unseen / wanted, next(iter(largest_first(barring)), None))


def _unmeant(tally: ReachShares, hidden: float) -> dict[_Key, float]:
    """A row's losses, of a site that also has the `hidden` share of blocked, unlisted pages."""
    lost = defaultdict[_Key, float](float, {(_HIDDEN, "access"): hidden * tally.wanted})
    for fault, share in tally.lost.items():
        if not fault.is_meant:
            part: ScoreId = "access" if fault.stage in ("allowed", "served") else "content"
            lost[fault.rule, part] += share * (1 - hidden)
    return lost


def grade_of(state: Assessment) -> Grade:
    earned, site = earnings(state), state.site
    letter = next(letter for letter, least in LETTERS.items() if earned.score >= least)
    doubt = why_unread(site)
    is_up = bool(site.pages) or any(was_served(each.page) for each in site.capture.probes)
    if not is_up:
        doubt += next((f" ({classify(each, False).reason})" for each in site.capture.pages), "")
    elif earned.unseen > TENTH:
        doubt = _doubt([each for each in reach_of(site) if each.wanted])
    elif missed_most_sitemaps(site):
        doubt = doubt or "most sitemaps were not read"
    # What was not seen could only make an F worse. A site that is down is no failure, though.
    is_graded = not doubt or (letter == "F" and is_up)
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
        pages = "are wanted are allowed and served"
        pages = pages if name == "access" else "crawlers get are readable and usable"
        return Score(name, title, FULL_MARKS, f"The pages that {pages}.")
    if own or not refuses_something(state.site):
        why = own[0].title if own else "The site blocks no crawler and reserves no use of its pages"
        return Score(name, title, None, f"{why}.")
    return Score(
        name, title, FULL_MARKS, "Nothing was found to undo what the site blocks or reserves."
    )
