"""The grade: points follow harm. Blocking an AI vendor costs nothing."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import counted, listed
from botstance.audit.coverage import read_whole, why_too_little
from botstance.audit.grading.checklist import Check
from botstance.audit.grading.weights import (
    BEARING,
    CLASSIC_SEARCH,
    LEAST_FOR_POLICY,
    POLICY_BROKEN,
    WEIGHTS,
    ScoreId,
)
from botstance.audit.harm import POLICY_TITLE, Harm, losses
from botstance.audit.probes import browser_probe, probe_table, tokens_of
from botstance.audit.reach.wishes import is_wanted
from botstance.audit.server_stances import is_unseen
from botstance.lint.token_classes import token_classes_in
from botstance.policy.gate import Compliance
from botstance.site.contents import Site, was_served
from botstance.site.reservations import reservations

FULL_MARKS = 100
LETTERS = {"A": 90, "B": 75, "C": 60, "D": 45, "F": 0}
METHOD_VERSION = 2
METHOD = (
    f"The score starts at {FULL_MARKS}, and points follow harm: how much of the site, for how "
    "important a crawler, against what the owner wants. Google, Bing and Apple count most. A "
    "refusal that does not hold costs up to half of the points that are left. One cause is "
    "charged once. Notes, and blocking an AI vendor, cost nothing. "
    f"{listed(f'{letter} is {least} or more' for letter, least in list(LETTERS.items())[:-1])}."
)
SCORE_TITLES: dict[ScoreId, str] = {
    "access": "Crawlers can get in",
    "content": "They can read and use the pages",
    "refusals": "Your refusals hold",
}


class Score(Struct, frozen=True):
    """One of the grade's three parts, out of 100."""

    id: ScoreId
    title: str
    # None when it could not be judged, or when the site refuses nothing.
    score: int | None
    why: str


class Deduction(Struct, frozen=True):
    """What a rule's findings cost the grade. With no grade, that is 0."""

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


def deductions_for(site: Site, harms: list[Harm], verdict: Compliance | None) -> list[Deduction]:
    """What each rule costs the grade, the dearest first."""
    leaks = [each for each in harms if each.weight.score_id == "refusals"]
    deductions = _deductions(site, [x for x in harms if x.weight.score_id != "refusals"], BEARING)
    # Refusals take their part of what is left, so that 0 means a site that search cannot use.
    bearing = BEARING["refusals"] * left_by(deductions) / FULL_MARKS
    deductions += _deductions(site, leaks, {"refusals": bearing})
    lacking = LEAST_FOR_POLICY - sum(each.points for each in deductions)
    if verdict and verdict.status == "broken" and lacking > 0:
        why = "A site that breaks its policy gets no A."
        own = [each for each in deductions if each.rule == POLICY_BROKEN][:1]
        if own:
            deductions.remove(own[0])
            lacking, why = lacking + own[0].points, f"{own[0].why} {why}"
        elif verdict.reason:
            why = f"The policy fails: {verdict.reason}. {why}"
        score_id = own[0].score_id if own else "refusals"
        deductions.append(Deduction(POLICY_BROKEN, POLICY_TITLE, lacking, why, score_id))
    return sorted(deductions, key=lambda each: -each.points)


def left_by(deductions: Iterable[Deduction]) -> int:
    return max(0, FULL_MARKS - sum(each.points for each in deductions))


def grade_of(
    site: Site, harms: list[Harm], verdict: Compliance | None, checks: list[Check]
) -> Grade:
    deductions = deductions_for(site, harms, verdict)
    score = left_by(deductions)
    letter = next(letter for letter, least in LETTERS.items() if score >= least)
    unseen = f"robots.txt could not be read ({site.robots_txt.judgement.reason})"
    no_robots, no_pages = None if site.robots_txt.is_known else unseen, why_too_little(site)
    doubt = no_pages or no_robots
    no_access = doubt or _why_no_answer(site)
    browser = browser_probe(site)
    # What was not seen could only make it worse.
    is_lost = letter == "F" and bool(read_whole(site) or (browser and was_served(browser.page)))
    doubts = {"access": no_access, "content": no_pages, "refusals": doubt}
    scores = [
        _score(site, name, harms, deductions, checks, doubts[name], is_lost)
        for name in SCORE_TITLES
    ]
    if no_access and not is_lost:
        unpriced = [replace(each, points=0) for each in deductions]
        why = f"Too little was seen: {no_access}."
        return Grade("unknown", None, unpriced, scores=scores, why=why)
    return Grade(letter, score, deductions, scores=scores)


def _why_no_answer(site: Site) -> str | None:
    """Why it is not known whether a wanted search engine gets the page that a browser got."""
    rows = probe_table(site)
    if not any(row.token is None and row.served_urls for row in rows):
        return None
    engines = [token for token in CLASSIC_SEARCH if is_wanted(site, token)]
    unseen = [row for row in rows if row.token in engines and is_unseen(row)]
    if not unseen:
        return None
    who = listed(tokens_of(unseen))
    return f"a browser was served, but {who} got no clear answer ({unseen[0].detail})"


def _deductions(site: Site, harms: list[Harm], bearing: dict[ScoreId, float]) -> list[Deduction]:
    by_rule: dict[tuple[str, ScoreId], list[tuple[Harm, float]]] = {}
    for harm, loss in losses(site, harms):
        # Less than this is the rounding of shares.
        if loss > 1e-6:
            by_rule.setdefault((harm.rule, harm.weight.score_id), []).append((harm, loss))
    deductions = []
    for (rule, score_id), found in by_rule.items():
        points = max(1, round(bearing[score_id] * sum(loss for _, loss in found)))
        deductions.append(Deduction(rule, found[0][0].title, points, found[0][0].why, score_id))
    return deductions


def _score(
    site: Site,
    name: ScoreId,
    harms: list[Harm],
    charged: list[Deduction],
    checks: list[Check],
    doubt: str | None,
    is_lost: bool,
) -> Score:
    title = SCORE_TITLES[name]
    own = _deductions(site, [each for each in harms if each.weight.score_id == name], {name: 1})
    own = own or [each for each in charged if each.score_id == name]
    if own and (is_lost or not doubt):
        dearest = max(own, key=lambda each: each.points)
        more = f", and {counted(len(own) - 1, 'other problem')}" * (len(own) > 1)
        return Score(name, title, left_by(own), f"{dearest.title}{more}.")
    if doubt:
        return Score(name, title, None, f"Not judged: {doubt}.")
    ran = {each.rule for each in checks if each.status != "not-run"}
    if not any(WEIGHTS[rule].score_id == name for rule in ran & WEIGHTS.keys()):
        return Score(name, title, None, "Not judged: its checks were left out.")
    if name == "content":
        why = f"No fault that costs points on the {counted(len(read_whole(site)), 'page')} read."
    elif name == "access":
        why = "Nothing was found to keep out a crawler that the site wants."
        why += " The server was not probed." * ("server-refuses-allowed-bot" not in ran)
    elif not _refuses_something(site):
        return Score(
            name, title, None, "The site blocks no crawler and reserves no use of its pages."
        )
    else:
        why = "Nothing was found to undo what the site blocks or reserves."
    return Score(name, title, FULL_MARKS, why)


def _refuses_something(site: Site) -> bool:
    """Whether it does more than close a few paths to everyone."""
    judge = site.judge
    for name in token_classes_in(site.registry).controls:
        token = site.registry[name]
        level = judge.level(token)
        is_singled_out = level == "open-except" and judge.is_named(token)
        if (level.startswith("closed") or is_singled_out) and not is_wanted(site, name):
            return True
    signals = {
        signal.name
        for vendor in site.registry.vendors
        for policy in vendor.uses.values()
        for signal in policy.page_signals
        if signal.name != "noindex" and not (signal.opens or signal.partial)
    }
    is_tagged = any(each.name in signals for page in site.pages for each in page.directives)
    return is_tagged or any(each.reserves for each in reservations(site))
