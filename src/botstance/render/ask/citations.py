"""The sections that show who was cited, for which question, and what is closed to whom."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from botstance._util.wording import counted, listed, shortened
from botstance.ask.records import (
    AnswerText,
    AskReport,
    AssistantResult,
    CitedPage,
    ClosedPage,
    QuestionResult,
    Source,
)
from botstance.render.ask.headlines import (
    in_the_way,
    marked_answers,
    not_counted,
    part_of,
    stance_for,
)
from botstance.render.ask.share_of_voice import answer_blocks
from botstance.render.cells import Badge, Cell, Figure, Hyperlink, Linked, Verbatim
from botstance.render.document import Block, Card, Facts, Fold, Items, Mood, Prose, Section, Table
from botstance.stance.access import VERDICTS

MOST_ROWS = 30
MOST_LINKS = 5
_ROLES = {"site": " (you)", "rival": " (rival)", "other": ""}
_DECIDERS = {"server": "by the server", "page": "by page tags"}


def searching(report: AskReport) -> list[AssistantResult]:
    """The assistants that could have cited something."""
    return [each for each in report.assistants if each.searches and each.answers]


def sources_table(
    report: AskReport, most: int, title: str = "", *, is_brief: bool = False
) -> Iterator[Table]:
    """The site, its rivals and the `most` cited others, with each vendor's access to them."""
    if not (assistants := searching(report)):
        return
    others = [each for each in report.sources if each.role == "other"]
    shown = [each for each in others[:most] if each.stances]
    rows = [
        [_site_name(source), *(_source_cell(source, each, is_brief) for each in assistants)]
        for source in sorted([*report.sites, *shown], key=lambda each: -(each.cited or 0))
    ]
    checked = "robots.txt, and for your site the audit," if report.audited else "its robots.txt"
    note = f"How many answers cite a site, and whether {checked} lets that vendor's search in."
    if rest := others[len(shown) :]:
        note += f" Not shown: {counted(len(rest), 'more site')}."
    header = ["Site", *(each.title for each in assistants)]
    yield Table("cited", title, header, rows, note, shows_id=False)


def _site_name(source: Source) -> Linked:
    link = Hyperlink(shortened(source.domain, 40), f"https://{source.host}/")
    return Linked(link, _ROLES[source.role])


def _source_cell(source: Source, assistant: AssistantResult, is_brief: bool) -> Cell:
    verdict, remarks = "unknown", {}
    if stance := stance_for(source, assistant):
        verdict = VERDICTS[stance.access]
        remarks = {
            _DECIDERS.get(stance.decided_by, ""): stance.decided_by != "robots",
            f"line {stance.line}": verdict == "blocked" and stance.line is not None,
            "with exceptions": stance.access == "closed-except",
            "in part": verdict == "open" and source.role == "site" and bool(assistant.obstacle),
            "parsers differ": stance.contested,
        }
    said = [words for words, holds in remarks.items() if holds]
    count = source.cited_by.get(assistant.assistant, 0)
    told = marked_answers(assistant)
    if is_brief:
        return f"{count if told else '?':>{len(str(told))}} ({', '.join([verdict, *said[:1]])})"
    said += ["robots.txt not read"] * (source.outcome is None)
    return Badge(verdict, *said, f"cited in {count:,} of {told:,}" if told else "citations unknown")


def topics_section(report: AskReport) -> Section:
    assistants = [each for each in report.assistants if each.answers]
    results = {(each.topic, each.assistant): each for each in report.topics if each.answers}
    rows: list[list[Cell]] = []
    for topic in dict.fromkeys(topic for topic, _ in results):
        rows.append([topic])
        for assistant in assistants:
            if found := results.get((topic, assistant.assistant)):
                count = found.cited if assistant.searches else found.mentioned
                rows[-1].append(
                    "unknown" if count is None else Figure(count, marked_answers(found))
                )
            else:
                rows[-1].append("no answer")
    header = [f"{each.title} {'cited' if each.searches else 'named'} you" for each in assistants]
    note = "A topic has few questions, so small differences are chance."
    table = Table("topics", "", ["Topic", *header], rows, note, wraps_header=True)
    return Section("topics", "By topic", [table] if rows else [])


def _by_question(report: AskReport) -> dict[str, list[QuestionResult]]:
    found = defaultdict(list)
    for each in report.questions:
        found[each.question].append(each)
    return found


def _cited_answers(results: list[QuestionResult]) -> int:
    return sum(each.cited or 0 for each in results)


def missed_questions(report: AskReport, most: int) -> Iterator[Block]:
    """The questions for which only others were cited, those that rivals won first."""
    missed: list[tuple[int, str]] = []
    for question, results in _by_question(report).items():
        pages = [page for each in results for page in each.instead]
        if pages and not _cited_answers(results):
            domains: Counter[str] = Counter()
            for page in pages:
                domains[page.domain] += page.cited
            who = listed((domain for domain, _ in domains.most_common()), 2)
            to_rivals = sum(page.cited for page in pages if page.role == "rival")
            missed.append((to_rivals, Verbatim(f'"{shortened(question, 120)}" went to {who}.')))
    if missed:
        missed.sort(key=lambda each: -each[0])
        label = f"Only others were cited for {counted(len(missed), 'question')}"
        yield Items([text for _, text in missed[:most]], label + ", such as" * (len(missed) > most))


def questions_section(report: AskReport) -> Section:
    assistants = {each.assistant: each for each in report.assistants}
    ordered = sorted(_by_question(report).values(), key=_cited_answers)
    texts = defaultdict(list)
    for each in report.transcript:
        texts[each.question].append(each)
    cards = [
        _card(report, assistants, results, texts[results[0].question], number)
        for number, results in enumerate(ordered, 1)
    ]
    blocks: list[Block] = [Prose("The questions for which you were cited least come first.")]
    blocks += cards[:MOST_ROWS]
    if rest := cards[MOST_ROWS:]:
        blocks.append(Fold(counted(len(rest), "more question"), rest, prints=False))
    return Section("questions", "Question by question", blocks)


def _card(
    report: AskReport,
    assistants: dict[str, AssistantResult],
    results: list[QuestionResult],
    texts: list[AnswerText],
    number: int,
) -> Card:
    facts = []
    for each in results:
        assistant = assistants[each.assistant]
        facts.append((assistant.title, Linked(*_result(report, assistant, each))))
    tone: Mood = "warning" if any(each.instead for each in results) else "plain"
    return Card(
        f"question-{number}",
        Verbatim(results[0].question),
        shortened(results[0].topic or "", 30),
        "good" if _cited_answers(results) else tone,
        [Facts(facts), *answer_blocks(report, texts)],
    )


def _result(
    report: AskReport, assistant: AssistantResult, result: QuestionResult
) -> Iterator[str | Hyperlink]:
    if not result.answers:
        yield "No answer."
        return
    answers = counted(marked_answers(result), "answer")
    if not assistant.searches:
        yield f"Named you in {part_of(result.mentioned, result.answers)}."
    elif result.cited is None:
        yield "Whom it cited is unknown."
    elif result.cited:
        yield f"Cited you in {part_of(result.cited, marked_answers(result))}: "
        yield from _links(result.pages)
    else:
        yield f"Did not cite you in {answers}."
    asides = {
        "Found you in"
        if result.cited is None
        else "Found you and did not cite you in": result.retrieved,
        "Marked no sources in": result.unmarked,
        "Named you in": result.mentioned * (assistant.searches and not result.cited),
        "Made no search for": result.unsearched * assistant.searches,
    }
    yield from (f" {words} {count:,}." for words, count in asides.items() if count)
    yield not_counted(result.failed)
    if result.instead:
        yield " Cited in your place: "
        yield from _links(result.instead)
    if result.likely_cause:
        yield f" Likely cause: {in_the_way(report, result.likely_cause)}."


def _link(page: CitedPage | ClosedPage) -> Hyperlink:
    # The address and not the title, which could pass for another site's.
    return Hyperlink(
        shortened(unquote(page.url.partition("://")[2]).removesuffix("/"), 70), page.url
    )


def _links(pages: Sequence[CitedPage]) -> Iterator[str | Hyperlink]:
    for index, page in enumerate(pages[:MOST_LINKS]):
        yield from (", " * bool(index), _link(page))
    yield f" and {len(pages) - MOST_LINKS:,} more." if len(pages) > MOST_LINKS else "."


def closed_pages(report: AskReport, most: int) -> list[str]:
    """A sentence for each page that was cited although it is closed, the site's own first."""
    titles = {each.assistant: each.title for each in report.assistants}
    pages = sorted(report.cited_though_closed, key=lambda each: each.role != "site")
    sentences: list[str] = [
        Linked(
            f"{titles[each.assistant]} cited ",
            _link(each),
            f"{_ROLES[each.role]}, though {each.obstacle.message}.",
        )
        for each in pages[:most]
    ]
    return sentences + [f"And {len(pages) - most:,} more."] * (len(pages) > most)


def closed_section(report: AskReport) -> Section:
    blocks: list[Block] = []
    if sentences := closed_pages(report, MOST_ROWS):
        note = (
            "This does not prove that a crawler disobeyed: the page may have been read before "
            "the rule was written, or be known from another search index."
        )
        blocks += [Items(sentences), Prose(note, "note")]
    elif not report.sources:
        return Section("closed", "", [])
    else:
        blocks.append(Prose("None, among the pages whose robots.txt was read."))
    if report.unchecked_pages:
        pages = counted(report.unchecked_pages, "cited page")
        blocks.append(Prose(f"For {pages}, robots.txt was not read.", "note"))
    return Section("closed", "Pages cited although blocked", blocks)
