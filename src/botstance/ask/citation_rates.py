"""How often answers cite or name a site: the counts, their intervals, and their changes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import erfc, sqrt
from typing import Literal, NamedTuple

from botstance._util.intervals import wilson
from botstance.ask.assistants import ASSISTANTS
from botstance.ask.compared_sites import LinkedPage, Sites
from botstance.ask.mentions import MentionFinder, ShownText
from botstance.ask.records import (
    Answer,
    AnswerCounts,
    FailureCount,
    Rate,
    RateChange,
    RunChange,
    Voice,
)
from botstance.ask.run_folder import AskRun

Measure = Literal["cited", "retrieved", "mentioned", "first"]
_CHANCE = 0.05


class Hits(NamedTuple):
    """How many answers to one question count for a measure, such as citing, and of how many."""

    hits: int
    of: int


class JudgedAnswer(NamedTuple):
    """An answer, with its pages and their titles, and the domains that each measure counts."""

    answer: Answer
    cited_pages: dict[LinkedPage, str]
    retrieved_pages: dict[LinkedPage, str]
    shown: ShownText
    # A measure is missing where the reply gives no way to tell.
    domains: dict[Measure, set[str]]

    def counts(self, measure: Measure, domain: str) -> bool:
        return domain in self.domains.get(measure, ())


class EarlierAnswers(NamedTuple):
    """An assistant's answers in its last run that shares a question with this one."""

    run: AskRun
    judged: list[JudgedAnswer]


def judge_answer(answer: Answer, sites: Sites, names: MentionFinder) -> JudgedAnswer:
    if answer.failure:
        return JudgedAnswer(answer, {}, {}, ShownText("", []), {})
    cited, found = sites.pages_of(answer.cited), sites.pages_of(answer.retrieved)
    shown = names.read(answer)
    named = [each.domain for each in shown.mentions]
    domains: dict[Measure, set[str]] = {"mentioned": set(named), "first": set(named[:1])}
    if ASSISTANTS[answer.assistant].searches:
        sources = {page.domain for page in cited}
        domains["retrieved"] = {page.domain for page in found} - sources
        if not answer.is_unmarked:
            domains["cited"] = sources
    return JudgedAnswer(answer, cited, found, shown, domains)


def answered(judged: Iterable[JudgedAnswer]) -> list[JudgedAnswer]:
    return [each for each in judged if each.answer.failure is None]


def by_question(judged: Iterable[JudgedAnswer]) -> dict[str, list[JudgedAnswer]]:
    groups: dict[str, list[JudgedAnswer]] = {}
    for each in judged:
        groups.setdefault(each.answer.question, []).append(each)
    return groups


def has_searched(one: JudgedAnswer) -> bool:
    return one.answer.searched or bool(one.cited_pages or one.retrieved_pages)


def count_of(judged: Iterable[JudgedAnswer], measure: Measure, domain: str) -> int:
    return sum(each.counts(measure, domain) for each in judged)


def citations_of(judged: Sequence[JudgedAnswer], domain: str) -> int | None:
    """None if every answer that could have cited it leaves its sources unmarked."""
    is_told = any("cited" in each.domains for each in judged)
    is_unknown = not is_told and any(each.answer.is_unmarked for each in judged)
    return None if is_unknown else count_of(judged, "cited", domain)


def counts_of(assistant: str, judged: Sequence[JudgedAnswer], site: str) -> AnswerCounts:
    answers = answered(judged)
    told = [each for each in answers if not each.answer.is_unmarked]
    return AnswerCounts(
        assistant=assistant,
        answers=len(answers),
        failed=len(judged) - len(answers),
        cited=citations_of(answers, site),
        retrieved=count_of(told or answers, "retrieved", site),
        mentioned=count_of(answers, "mentioned", site),
        unsearched=sum(not has_searched(each) for each in answers),
        unmarked=sum(each.answer.is_unmarked for each in answers),
    )


def rate_in(judged: Iterable[JudgedAnswer], measure: Measure, domain: str) -> Rate | None:
    return rate_of([_tally(each, measure, domain) for each in by_question(judged).values()])


def _tally(judged: Iterable[JudgedAnswer], measure: Measure, domain: str) -> Hits:
    # An answer that found the site and marks no source may have cited it.
    needed = "cited" if measure == "retrieved" else measure
    told = [domain in each.domains[measure] for each in judged if needed in each.domains]
    return Hits(sum(told), len(told))


def _pairs(
    then: Iterable[JudgedAnswer], now: Iterable[JudgedAnswer], measure: Measure, domain: str
) -> dict[tuple[str, str], tuple[Hits, Hits]]:
    """The two tallies of each assistant and question that can be told in both runs."""
    groups: dict[tuple[str, str], tuple[list[JudgedAnswer], list[JudgedAnswer]]] = {}
    for at, judged in enumerate((then, now)):
        for each in judged:
            if measure in each.domains:
                key = each.answer.assistant, each.answer.question
                groups.setdefault(key, ([], []))[at].append(each)
    return {
        key: (_tally(old, measure, domain), _tally(new, measure, domain))
        for key, (old, new) in groups.items()
        if old and new
    }


def _change(
    then: Sequence[JudgedAnswer], now: Sequence[JudgedAnswer], measure: Measure, domain: str
) -> RateChange | None:
    pairs = _pairs(then, now, measure, domain).values()
    return change_of([old for old, _ in pairs], [new for _, new in pairs])


def voice_of(
    domain: str,
    assistant: str | None,
    topic: str | None,
    then: Sequence[JudgedAnswer],
    now: Sequence[JudgedAnswer],
) -> Voice:
    measures: tuple[Measure, ...] = ("cited", "mentioned", "first")
    changes = ((each, _change(then, now, each, domain)) for each in measures if then)
    cited, mentioned, first = (rate_in(now, each, domain) for each in measures)
    return Voice(domain, assistant, topic, cited, mentioned, first, {x: y for x, y in changes if y})


def failures_of(judged: Iterable[JudgedAnswer]) -> list[FailureCount]:
    failures = [each.answer.failure for each in judged if each.answer.failure]
    messages = {each.cause: each.message for each in reversed(failures)}
    causes = Counter(each.cause for each in failures)
    return [FailureCount(cause, count, messages[cause]) for cause, count in causes.most_common()]


def models_of(judged: Iterable[JudgedAnswer]) -> list[str]:
    return sorted({each.answer.model for each in judged})


def earlier_answers(
    runs: Sequence[AskRun], now: Sequence[JudgedAnswer], sites: Sites, names: MentionFinder
) -> EarlierAnswers | None:
    asked = {(each.answer.assistant, each.answer.question) for each in answered(now)}
    for run in reversed(runs[:-1]):
        shared = [x for x in run.answers if not x.failure and (x.assistant, x.question) in asked]
        if shared and run.made_up == runs[-1].made_up:
            return EarlierAnswers(run, [judge_answer(each, sites, names) for each in shared])
    return None


def change_since(
    earlier: EarlierAnswers, run: AskRun, now: Sequence[JudgedAnswer], site: str
) -> RunChange | None:
    then, questions = earlier.judged, by_question(earlier.judged)
    if (mentioned := _change(then, now, "mentioned", site)) is None:
        return None
    cited = _pairs(then, now, "cited", site).items()
    models = models_of(each for each in answered(now) if each.answer.question in questions)
    return RunChange(
        run=earlier.run.number,
        started=earlier.run.started,
        questions=len(questions),
        cited=_change(then, now, "cited", site),
        mentioned=mentioned,
        models_before=models_of(then),
        model_changed=models_of(then) != models,
        country_changed=earlier.run.country != run.country,
        gained=[question for (_, question), (was, got) in cited if got.hits and not was.hits],
        lost=[question for (_, question), (was, got) in cited if was.hits and not got.hits],
    )


def rate_of(tallies: Sequence[Hits]) -> Rate | None:
    """The share, with the interval that holds even if a question's answers always agree."""
    count, of = sum(each.hits for each in tallies), sum(each.of for each in tallies)
    if not of:
        return None
    # Kish's effective size, which is the number of questions when each has as many answers.
    size = of * of / sum(each.of**2 for each in tallies)
    low, high = wilson(count / of * size, size) or (0.0, 1.0)
    return Rate(count, of, sum(each.of > 0 for each in tallies), count / of, low, high)


def change_of(before: Sequence[Hits], after: Sequence[Hits]) -> RateChange | None:
    """The Cochran-Mantel-Haenszel test, with continuity correction and a stratum a question."""
    old_rate, new_rate = rate_of(before), rate_of(after)
    if old_rate is None or new_rate is None:
        return None
    excess = variance = 0.0
    for old, new in zip(before, after, strict=True):
        hits, of = old.hits + new.hits, old.of + new.of
        excess += new.hits - new.of * hits / of
        variance += old.of * new.of * hits * (of - hits) / (of * of * (of - 1))
    p_value = erfc(max(abs(excess) - 0.5, 0) / sqrt(2 * variance)) if variance else 1.0
    return RateChange(old_rate, new_rate, p_value, p_value >= _CHANCE)
