"""What each answer did with the compared sites, and the counts and changes that follow."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from botstance.ask.answers import Answer, Run
from botstance.ask.assistants import ASSISTANTS
from botstance.ask.mentions import Names, Reading
from botstance.ask.rates import Tally, change_of, rate_of
from botstance.ask.report import Counts, FailureCount, Rate, RateChange, RunChange, Voice
from botstance.ask.sites import Page, Sites

Measure = Literal["cited", "retrieved", "mentioned", "first"]


class Marked(NamedTuple):
    """An answer, with its pages and their titles, and the domains that each measure counts."""

    answer: Answer
    cited_pages: dict[Page, str]
    retrieved_pages: dict[Page, str]
    reading: Reading
    # A measure is missing where the reply gives no way to tell.
    domains: dict[Measure, set[str]]

    def counts(self, measure: Measure, domain: str) -> bool:
        return domain in self.domains.get(measure, ())


class Earlier(NamedTuple):
    """An assistant's answers in its last run that shares a question with this one."""

    run: Run
    marks: list[Marked]


def marked(answer: Answer, sites: Sites, names: Names) -> Marked:
    if answer.failure:
        return Marked(answer, {}, {}, Reading("", []), {})
    cited, found = sites.pages_of(answer.cited), sites.pages_of(answer.retrieved)
    reading = names.read(answer)
    named = [each.domain for each in reading.mentions]
    domains: dict[Measure, set[str]] = {"mentioned": set(named), "first": set(named[:1])}
    if ASSISTANTS[answer.assistant].searches:
        sources = {page.domain for page in cited}
        domains["retrieved"] = {page.domain for page in found} - sources
        if not answer.is_unmarked:
            domains["cited"] = sources
    return Marked(answer, cited, found, reading, domains)


def answered(marks: Iterable[Marked]) -> list[Marked]:
    return [each for each in marks if each.answer.failure is None]


def by_question(marks: Iterable[Marked]) -> dict[str, list[Marked]]:
    groups: dict[str, list[Marked]] = {}
    for each in marks:
        groups.setdefault(each.answer.question, []).append(each)
    return groups


def has_searched(mark: Marked) -> bool:
    return mark.answer.searched or bool(mark.cited_pages or mark.retrieved_pages)


def count_of(marks: Iterable[Marked], measure: Measure, domain: str) -> int:
    return sum(each.counts(measure, domain) for each in marks)


def citations_of(marks: Sequence[Marked], domain: str) -> int | None:
    """None if every answer that could have cited it leaves its sources unmarked."""
    is_told = any("cited" in each.domains for each in marks)
    is_unknown = not is_told and any(each.answer.is_unmarked for each in marks)
    return None if is_unknown else count_of(marks, "cited", domain)


def counts_of(assistant: str, marks: Sequence[Marked], site: str) -> Counts:
    answers = answered(marks)
    told = [each for each in answers if not each.answer.is_unmarked]
    return Counts(
        assistant=assistant,
        answers=len(answers),
        failed=len(marks) - len(answers),
        cited=citations_of(answers, site),
        retrieved=count_of(told or answers, "retrieved", site),
        mentioned=count_of(answers, "mentioned", site),
        unsearched=sum(not has_searched(each) for each in answers),
        unmarked=sum(each.answer.is_unmarked for each in answers),
    )


def rate_in(marks: Iterable[Marked], measure: Measure, domain: str) -> Rate | None:
    return rate_of([_tally(each, measure, domain) for each in by_question(marks).values()])


def _tally(marks: Iterable[Marked], measure: Measure, domain: str) -> Tally:
    # An answer that found the site and marks no source may have cited it.
    needed = "cited" if measure == "retrieved" else measure
    told = [domain in each.domains[measure] for each in marks if needed in each.domains]
    return Tally(sum(told), len(told))


def _pairs(
    then: Iterable[Marked], now: Iterable[Marked], measure: Measure, domain: str
) -> dict[tuple[str, str], tuple[Tally, Tally]]:
    """The two tallies of each assistant and question that can be told in both runs."""
    groups: dict[tuple[str, str], tuple[list[Marked], list[Marked]]] = {}
    for at, marks in enumerate((then, now)):
        for each in marks:
            if measure in each.domains:
                key = each.answer.assistant, each.answer.question
                groups.setdefault(key, ([], []))[at].append(each)
    return {
        key: (_tally(old, measure, domain), _tally(new, measure, domain))
        for key, (old, new) in groups.items()
        if old and new
    }


def _change(
    then: Sequence[Marked], now: Sequence[Marked], measure: Measure, domain: str
) -> RateChange | None:
    pairs = _pairs(then, now, measure, domain).values()
    return change_of([old for old, _ in pairs], [new for _, new in pairs])


def voice_of(
    domain: str,
    assistant: str | None,
    topic: str | None,
    then: Sequence[Marked],
    now: Sequence[Marked],
) -> Voice:
    measures: tuple[Measure, ...] = ("cited", "mentioned", "first")
    changes = ((each, _change(then, now, each, domain)) for each in measures if then)
    cited, mentioned, first = (rate_in(now, each, domain) for each in measures)
    return Voice(domain, assistant, topic, cited, mentioned, first, {x: y for x, y in changes if y})


def failures_of(marks: Iterable[Marked]) -> list[FailureCount]:
    failures = [each.answer.failure for each in marks if each.answer.failure]
    messages = {each.cause: each.message for each in reversed(failures)}
    causes = Counter(each.cause for each in failures)
    return [FailureCount(cause, count, messages[cause]) for cause, count in causes.most_common()]


def models_of(marks: Iterable[Marked]) -> list[str]:
    return sorted({each.answer.model for each in marks})


def earlier_answers(
    runs: Sequence[Run], now: Sequence[Marked], sites: Sites, names: Names
) -> Earlier | None:
    asked = {(each.answer.assistant, each.answer.question) for each in answered(now)}
    for run in reversed(runs[:-1]):
        shared = [x for x in run.answers if not x.failure and (x.assistant, x.question) in asked]
        if shared and run.made_up == runs[-1].made_up:
            return Earlier(run, [marked(each, sites, names) for each in shared])
    return None


def change_since(earlier: Earlier, run: Run, now: Sequence[Marked], site: str) -> RunChange | None:
    then, questions = earlier.marks, by_question(earlier.marks)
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
