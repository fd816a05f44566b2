"""Build the report from a folder's replies and captures: who is cited, who instead, and why."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import asdict, replace

from botstance._util.wording import counted, listed
from botstance.ask.assistants import ASSISTANTS
from botstance.ask.citation_rates import (
    JudgedAnswer,
    answered,
    by_question,
    change_since,
    citations_of,
    count_of,
    counts_of,
    earlier_answers,
    failures_of,
    has_searched,
    judge_answer,
    models_of,
    rate_in,
    voice_of,
)
from botstance.ask.compared_sites import LinkedPage, Sites, has_path
from botstance.ask.mentions import MentionFinder
from botstance.ask.obstacles import USES, ObstacleFinder, Openness
from botstance.ask.records import (
    AnswerText,
    AskReport,
    AssistantResult,
    CitedPage,
    ClosedPage,
    Link,
    Obstacle,
    Passage,
    QuestionResult,
    Source,
    TopicResult,
    Usage,
    Voice,
    Way,
)
from botstance.ask.robots_files import Supplied, captures_for
from botstance.ask.run_folder import AskRun, load_runs
from botstance.errors import InputError
from botstance.jobs.check import Report
from botstance.registry import Registry, load_registry

MOST_JUDGED_DOMAINS = 20

_WAYS: dict[bool | None, Way] = {True: "clear", False: "blocked", None: "unknown"}


def report_answers(
    folder: str | os.PathLike[str],
    *,
    site: str | None = None,
    rivals: str | Iterable[str] | None = None,
    names: str | Iterable[str] | None = None,
    robots: Supplied | None = None,
    audit: Report | None = None,
    registry: Registry | None = None,
) -> AskReport:
    """The report on the last run in a folder of `botstance ask`. May raise `InputError`.

    It uses no network and writes nothing. The site, its rivals and its names are the run's unless
    given. `robots` is the site's robots.txt or a store, and `audit` comes from `run_audit`.
    """
    runs = load_runs(folder)
    run = runs[-1]
    if not (site := site or run.site):
        raise InputError(f"{os.fspath(folder)!r} names no site; give one")
    # The run's names are those of its own site.
    is_same = run.site is None or Sites(site).site == Sites(run.site).site
    sites = Sites(site, rivals or run.rivals, names or (run.names if is_same else ()))
    sites.check_audit(audit)
    registry = registry or load_registry()
    captures = captures_for(folder, run, sites, robots)
    finder = ObstacleFinder(captures, audit, registry, run.started.date())
    return _ReportBuilder(runs, sites, finder, registry).report()


class _ReportBuilder:
    def __init__(
        self, runs: Sequence[AskRun], sites: Sites, finder: ObstacleFinder, registry: Registry
    ) -> None:
        self.run, self.sites, self.finder, self.registry = runs[-1], sites, finder, registry
        self.judged: dict[str, list[JudgedAnswer]] = {name: [] for name in self.run.models}
        self.vendors = {name: self._vendor(name) for name in self.judged}
        # The answers that cite each host of a domain, and the site's pages cited for each question.
        self.hosts: dict[str, Counter[str]] = {}
        self.own_pages: dict[str, dict[LinkedPage, None]] = {}
        names = MentionFinder(sites)
        self.all = [judge_answer(answer, sites, names) for answer in self.run.answers]
        for one in self.all:
            answer = one.answer
            self.judged[answer.assistant].append(one)
            for page in one.cited_pages:
                self.hosts.setdefault(page.domain, Counter())[page.origin.authority] += 1
                if page.role == "site":
                    self.own_pages.setdefault(answer.question, {})[page] = None
        self.host = self._host_of(sites.site)
        self.earlier = {x: earlier_answers(runs, self.judged[x], sites, names) for x in self.judged}

    def report(self) -> AskReport:
        run, sites = self.run, self.sites
        results = {
            name: [self._question(name, group) for group in by_question(judged).values()]
            for name, judged in self.judged.items()
        }
        order = {question.text: at for at, question in enumerate(run.questions)}
        sources = self._sources()
        cited = [(name, *each) for name, judged in self.judged.items() for each in _cited(judged)]
        unchecked = {page for name, page, *_ in cited if self._of_page(page, name).allowed is None}
        report = AskReport(
            site=sites.site,
            rivals=sites.rivals,
            names=sites.names[sites.site],
            run=run.number,
            started=run.started,
            repeats=run.repeats,
            country=run.country,
            made_up=run.made_up,
            registry_version=self.registry.version,
            audited=self.host in self.finder.audited,
            assistants=[self._assistant(name, results[name], sources) for name in self.judged],
            sites=[sources[domain] for domain in sites.origins],
            sources=[each for each in sources.values() if each.cited],
            questions=sorted(
                (each for group in results.values() for each in group),
                key=lambda each: order[each.question],
            ),
            topics=list(self._topics()),
            voices=list(self._voices()),
            transcript=list(map(_text_of, answered(self.all))),
            cited_though_closed=[
                ClosedPage(
                    assistant=name,
                    url=page.url,
                    title=title,
                    domain=page.domain,
                    role=page.role,
                    cited=count,
                    obstacle=obstacle,
                )
                for name, page, title, count in cited
                if (obstacle := self._of_page(page, name).obstacle)
            ],
            unchecked_pages=len(unchecked),
            notes=[],
        )
        return replace(report, notes=list(_notes(report, sites)))

    def _vendor(self, name: str) -> str:
        vendor = self.registry.vendor(ASSISTANTS[name].vendor)
        return vendor.name if vendor else ASSISTANTS[name].vendor

    def _of_page(self, page: LinkedPage, assistant: str) -> Openness:
        return self.finder.of_page(page, self.vendors[assistant])

    def _host_of(self, domain: str) -> str:
        """The host that the user typed, or else the domain's most cited one."""
        if typed := self.sites.origins.get(domain):
            return self.finder.host_for(typed.authority)
        return self.finder.host_for(self.hosts[domain].most_common(1)[0][0])

    def _assistant(
        self, name: str, questions: list[QuestionResult], sources: dict[str, Source]
    ) -> AssistantResult:
        judged, searches = self.judged[name], ASSISTANTS[name].searches
        site, earlier, failures = self.sites.site, self.earlier[name], failures_of(judged)
        counts = counts_of(name, judged, site)
        causes = [each.likely_cause for each in questions if each.likely_cause]
        verdict = self.finder.of_host(self.host, self.vendors[name])
        obstacle = (verdict.obstacle or next(iter(causes), None)) if searches else None
        found = {page for each in judged for page in each.retrieved_pages if page.role == "site"}
        # An open site is no all-clear for found pages whose own rules were not read.
        is_unread = any(self._of_page(x, name).allowed is None for x in found)
        allowed = None if is_unread and not counts.cited else verdict.allowed
        return AssistantResult(
            **asdict(counts),
            **asdict(sum((each.answer.usage for each in judged), Usage())),
            title=ASSISTANTS[name].title,
            vendor=self.vendors[name],
            searches=searches,
            models=models_of(answered(judged)),
            cited_rate=rate_in(judged, "cited", site),
            retrieved_rate=rate_in(judged, "retrieved", site),
            mentioned_rate=rate_in(judged, "mentioned", site),
            failures=failures,
            stopped=any(each.cause in ("key_rejected", "quota") for each in failures),
            rivals={each: sources[each].cited_by.get(name, 0) for each in self.sites.rivals},
            way="blocked" if obstacle else _WAYS[allowed] if searches else "no-search",
            obstacle=obstacle,
            questions_blocked=len(causes),
            change=change_since(earlier, self.run, judged, site) if earlier else None,
        )

    def _question(self, name: str, judged: list[JudgedAnswer]) -> QuestionResult:
        def pages(among: Iterable[JudgedAnswer]) -> Iterator[CitedPage]:
            for page, title, count in _cited(among):
                yield CitedPage(
                    url=page.url,
                    title=title,
                    domain=page.domain,
                    role=page.role,
                    cited=count,
                    allowed=self._of_page(page, name).allowed,
                )

        site = self.sites.site
        return QuestionResult(
            **asdict(counts_of(name, judged, site)),
            question=judged[0].answer.question,
            topic=judged[0].answer.topic,
            pages=[each for each in pages(judged) if each.role == "site"],
            instead=list(pages(each for each in judged if not each.counts("cited", site))),
            likely_cause=self._cause(name, answered(judged)),
        )

    def _cause(self, name: str, judged: list[JudgedAnswer]) -> Obstacle | None:
        searched = ASSISTANTS[name].searches and any(map(has_searched, judged))
        if not searched or citations_of(judged, self.sites.site) != 0:
            return None
        # The pages that answer the question: those that it found, else those that others cited.
        found = [page for each in judged for page in each.retrieved_pages if page.role == "site"]
        pages = found or list(self.own_pages.get(judged[0].answer.question, {}))
        verdicts = [self._of_page(page, name) for page in pages]
        if any(each.allowed for each in verdicts):
            return None
        whole = self.finder.of_host(self.host, self.vendors[name]).obstacle
        return whole or next((each.obstacle for each in verdicts if each.obstacle), None)

    def _topics(self) -> Iterator[TopicResult]:
        groups: dict[str | None, dict[str, list[JudgedAnswer]]] = {
            each.topic: {name: [] for name in self.judged} for each in self.run.questions
        }
        for name, judged in self.judged.items():
            for each in judged:
                groups[each.answer.topic][name].append(each)
        for topic, by_name in groups.items():
            for name, judged in by_name.items():
                if topic:
                    counts = counts_of(name, judged, self.sites.site)
                    yield TopicResult(**asdict(counts), topic=topic)

    def _voices(self) -> Iterator[Voice]:
        topics = dict.fromkeys(each.topic for each in self.run.questions if each.topic)
        for name in (None, *self.judged):
            every = answered(self.judged[name] if name else self.all)
            runs = (run for each, run in self.earlier.items() if run and name in (None, each))
            before = by_question(one for run in runs for one in run.judged)
            for topic in (None, *topics):
                now = [each for each in every if topic in (None, each.answer.topic)]
                then = [one for each in by_question(now) for one in before.get(each, ())]
                for domain in self.sites.origins if now else ():
                    yield voice_of(domain, name, topic, then, now)

    def _sources(self) -> dict[str, Source]:
        """The site, its rivals and every cited domain, the most cited first."""
        cited = {domain: Counter[str]() for domain in (*self.sites.origins, *self.hosts)}
        retrieved: Counter[str] = Counter()
        for name, judged in self.judged.items():
            for one in judged:
                retrieved.update(one.domains.get("retrieved", ()))
                for domain in one.domains.get("cited", ()):
                    cited[domain][name] += 1
        sources = {}
        for rank, domain in enumerate(sorted(cited, key=lambda x: (-cited[x].total(), x))):
            host, role = self._host_of(domain), self.sites.role_of(domain)
            source = Source(
                domain=domain,
                role=role,
                cited=cited[domain].total(),
                retrieved=retrieved[domain],
                cited_by=dict(cited[domain]),
                host=host,
            )
            if role != "other":
                source = replace(
                    source,
                    cited=citations_of(self.all, domain),
                    mentioned=count_of(self.all, "mentioned", domain),
                    first=count_of(self.all, "first", domain),
                    names=self.sites.names[domain],
                )
            is_judged = rank < MOST_JUDGED_DOMAINS or role != "other"
            sources[domain] = self._with_stances(source) if is_judged else source
        return sources

    def _with_stances(self, source: Source) -> Source:
        vendors = dict.fromkeys(self.vendors.values())
        stances = [self.finder.stance(source.host, x, use) for x in vendors for use in USES]
        if (checked := self.finder.report(source.host)) is None:
            return replace(source, stances=stances, reason="its robots.txt was not read")
        return replace(
            source,
            stances=stances,
            outcome=checked.outcome,
            reason=checked.reason,
            fetched_at=checked.fetched_at,
        )


def _cited(judged: Iterable[JudgedAnswer]) -> list[tuple[LinkedPage, str, int]]:
    """The pages with their titles and the answers that cite them, the most cited first."""
    counts: Counter[LinkedPage] = Counter()
    titles: dict[LinkedPage, str] = {}
    for one in judged:
        for page, title in one.cited_pages.items():
            counts[page] += 1
            titles[page] = titles.get(page) or title
    return [(page, titles[page], count) for page, count in counts.most_common()]


def _text_of(one: JudgedAnswer) -> AnswerText:
    answer, shown = one.answer, one.shown
    named = dict.fromkeys(each.domain for each in shown.mentions)
    unmarked = one.retrieved_pages if answer.is_unmarked else {}
    return AnswerText(
        question=answer.question,
        assistant=answer.assistant,
        repeat=answer.repeat,
        text=answer.text,
        passages=[Passage(domain, text) for domain in named for text in shown.passages(domain)],
        cited=[Link(page.url, title) for page, title in one.cited_pages.items()],
        unmarked=[Link(page.url, title) for page, title in unmarked.items()],
    )


def _notes(report: AskReport, sites: Sites) -> Iterator[str]:
    if report.made_up:
        yield "These replies are made up: no assistant was asked."
    yield "The answers come from the vendors' APIs. Their apps may answer otherwise."
    if report.repeats > 1:
        yield (
            "Answers to one question tend to agree, so each 95% interval counts questions, "
            "not answers. More questions narrow it, and more runs do not."
        )
    if unsearching := [each.title for each in report.assistants if not each.searches]:
        yield (
            f"{listed(unsearching)} is asked without search, for mentions only, because its terms "
            "forbid analysing grounded results."
        )
    if unmarked := sum(each.unmarked for each in report.assistants):
        yield (
            f"In {counted(unmarked, 'answer')}, nothing marks which sources were cited, "
            "so they count only in the rates of naming."
        )
    if not report.audited and any(each.way == "clear" for each in report.assistants):
        yield "Only robots.txt was judged. An audit shows whether the server denies a crawler."
    if report.unchecked_pages:
        yield (
            f"For {counted(report.unchecked_pages, 'cited page')}, robots.txt was not read, "
            "so whether the vendor is let in is unknown."
        )
    if any(map(has_path, sites.typed)):
        yield "Sites are matched by host: every page of the host counts, whatever path was given."
