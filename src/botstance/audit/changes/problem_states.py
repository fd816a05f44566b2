"""What became of each problem between two audits: fixed, new, still there or unknown."""

from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.audit.grading.weights import POLICY_BROKEN
from botstance.audit.report import AuditReport
from botstance.findings.finding import MOST_LISTED
from botstance.findings.problem import SEVERITIES, Severity
from botstance.lint.runner import TOO_COMPLEX
from botstance.site.urls import path_shown

State = Literal["fixed", "new", "remaining", "unknown"]
Trend = Literal["better", "worse", "changed", "same"]

# A crawler that gets a challenge in place of a refusal is still turned away.
_REFUSALS = ("server-refuses-allowed-bot", "challenge-page")
_LISTED, _UNLISTED = "sitemap-lists-closed-urls", "linked-pages-blocked"


class ProblemChange(Struct, frozen=True, kw_only=True):
    """One rule's findings in two audits. The words are those of the last audit that has any."""

    rule: str
    title: str
    state: State
    severity: Severity
    message: str
    fix: str
    # For one that remains, or may: how it moved, and the pages and crawlers it left and reached.
    trend: Trend | None = None
    cleared: list[str] = []
    spread: list[str] = []
    # Why it is unknown, or why a new one may be older than it seems.
    why: str = ""


class ComparedAudit(NamedTuple):
    """The report on a capture, and on the same capture with its gaps filled from the other."""

    report: AuditReport
    filled: AuditReport
    # The filled capture under the first audit's robots.txt, if the second's may hide a fault.
    unblocked: AuditReport | None = None


class _Problem(NamedTuple):
    title: str
    severity: Severity
    message: str
    fix: str
    # None where the list was cut short.
    urls: list[str] | None
    tokens: list[str]
    findings: int
    points: int
    # robots.txt shows it, so it is there even if the audit knows the pages no more.
    is_hidden: bool = False


def problem_changes(
    old: ComparedAudit, new: ComparedAudit, is_same_site: bool
) -> Iterator[ProblemChange]:
    before, after = _problems(old.report), _problems(new.report)
    could_be, may_be = _problems(old.filled), _problems(new.filled, new.report.is_judged)
    behind = _behind_blocks(new.unblocked)
    # The same blocked pages, under the rule for those that no sitemap lists.
    if _LISTED in before.keys() & may_be.keys() - after.keys() and _UNLISTED not in before:
        after.pop(_UNLISTED, None)
    for rule, twin in permutations(_REFUSALS):
        if rule in before.keys() - after.keys() and twin in after.keys() - before.keys():
            ended, begun = before[rule], after[twin]
            if "note" not in (ended.severity, begun.severity) and {*ended.tokens} & {*begun.tokens}:
                del before[rule], after[twin]
                yield _remaining(twin, begun, could_be.get(rule, ended), may_be.get(twin, begun))
    for rule, problem in (before | after).items():
        was, now = could_be.get(rule), may_be.get(rule)
        is_masked = now is None and rule in behind
        if rule in before and rule in behind:
            now = _joined(now or behind[rule], behind[rule])
        moved = _remaining(rule, problem, was or before.get(rule, problem), now or problem)
        if rule not in after and not is_same_site:
            yield _change(rule, problem, "unknown", why="The second audit is of another site.")
        elif rule not in after:
            why = _unseen(rule, now, new, "second")
            if now and now.is_hidden:
                why = "The pages are still blocked, and were only taken out of the sitemap."
                yield replace(moved, why=why)
            elif is_masked:
                yield replace(moved, why="It is not mended: robots.txt now keeps the crawler away.")
            elif why and moved.trend == "better":
                yield replace(moved, state="unknown", why=why)
            else:
                yield _change(rule, problem, "unknown" if why else "fixed", why=why)
        elif rule not in before:
            # It is new if it reached any part that both saw, whatever the other parts hold.
            why = "" if moved.trend == "worse" else _unseen(rule, was, old, "first")
            yield _change(rule, problem, "new", why=why)
        else:
            yield moved


def maskable(report: AuditReport) -> set[str]:
    """The rules that cost wanted reach, and that a block would hide and not mend."""
    causes = (each for row in report.reach if row.wanted for each in row.causes)
    found = {each.rule for each in causes if each.stage != "allowed" and not each.meant}
    return found - {"render-resource-blocked"}


def _behind_blocks(unblocked: AuditReport | None) -> dict[str, _Problem]:
    if unblocked is None:
        return {}
    rules = maskable(unblocked)
    return {rule: each for rule, each in _problems(unblocked).items() if rule in rules}


def _joined(one: _Problem, other: _Problem) -> _Problem:
    urls = None if one.urls is None or other.urls is None else [*one.urls, *other.urls]
    return one._replace(
        severity=min(one.severity, other.severity, key=SEVERITIES.index),
        urls=urls and list(dict.fromkeys(urls)),
        tokens=list(dict.fromkeys([*one.tokens, *other.tokens])),
        findings=max(one.findings, other.findings),
        points=max(one.points, other.points),
    )


def _change(rule: str, problem: _Problem, state: State, why: str = "") -> ProblemChange:
    return ProblemChange(
        rule=rule,
        title=problem.title,
        state=state,
        severity=problem.severity,
        message=problem.message,
        fix=problem.fix,
        why=why,
    )


def _remaining(rule: str, shown: _Problem, was: _Problem, now: _Problem) -> ProblemChange:
    before, after = was.tokens, now.tokens
    if was.urls is not None and now.urls is not None:
        before, after = [*before, *was.urls], [*after, *now.urls]
    cleared = [each for each in before if each not in after]
    spread = [each for each in after if each not in before]
    graver = SEVERITIES.index(was.severity) - SEVERITIES.index(now.severity)
    growth = graver or bool(spread) - bool(cleared)
    trend: Trend
    if not growth and cleared:
        trend = "changed"
    else:
        # Lists that are cut short leave only the cost to go by.
        is_cut = was.urls is None or now.urls is None
        cost = now.points - was.points
        # Two samples of one fault put its cost a little apart.
        is_beyond_chance = 10 * abs(cost) > max(now.points, was.points)
        growth = growth or now.findings - was.findings or is_cut * is_beyond_chance * cost
        trend = "worse" if growth > 0 else "better" if growth else "same"
    return replace(_change(rule, shown, "remaining"), trend=trend, cleared=cleared, spread=spread)


def _unseen(rule: str, filled: _Problem | None, audit: ComparedAudit, which: str) -> str:
    """Why an audit's silence on a problem proves nothing. Empty if it does prove it absent."""
    report = audit.report
    if filled is None:
        if rule == POLICY_BROKEN and report.policy and report.policy.status == "unknown":
            return f"The {which} audit could not judge the policy."
        is_complex = any(each.rule == TOO_COMPLEX.name for each in report.findings)
        if is_complex or any(gap.part == rule for gap in report.gaps):
            return f"The {which} audit found robots.txt too complex to check fully."
        return ""
    if not report.pages:
        return f"The {which} audit read no page of the site."
    if not report.is_judged:
        return f"The {which} audit could not read robots.txt."
    read = set(map(path_shown, report.pages))
    missed = [path for path in filled.urls or () if path not in read]
    if missed:
        return f"The {which} audit did not read {listed(missed, 3)}."
    where = f" at {listed(filled.urls, 3)}" if filled.urls else ""
    return f"The {which} audit did not see enough{where} to tell."


def _problems(report: AuditReport, was_judged: bool = False) -> dict[str, _Problem]:
    """A problem for each rule, in the words of its gravest finding."""
    problems = {}
    points = Counter[str]()
    for deduction in report.grade.deductions:
        points[deduction.rule] += deduction.points
    if broken := [each for each in report.grade.deductions if each.rule == POLICY_BROKEN]:
        breaches = report.policy.breaches if report.policy else []
        problems[POLICY_BROKEN] = _Problem(
            broken[0].title,
            "error",
            " ".join(each.why for each in broken),
            "Edit robots.txt to meet the policy, as the audit shows, and publish it.",
            [],
            list(dict.fromkeys(each.token for each in breaches)),
            len(broken),
            points[POLICY_BROKEN],
        )
    for rule in dict.fromkeys(each.rule for each in report.findings):
        found = [each for each in report.findings if each.rule == rule]
        urls = dict.fromkeys(path_shown(url) for each in found for url in each.urls)
        problems[rule] = _Problem(
            found[0].title,
            found[0].severity,
            found[0].message,
            found[0].fix,
            None if any(len(each.urls) >= MOST_LISTED for each in found) else list(urls),
            list(dict.fromkeys(token for each in found for token in each.tokens)),
            len(found),
            points[rule],
            rule == _LISTED and was_judged,
        )
    return problems
