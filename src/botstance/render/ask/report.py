"""What `ask` found, as a report and as rows for a spreadsheet."""

import re
from collections.abc import Iterator

from botstance._util.wording import counted, day_text, listed, shortened
from botstance.ask.records import AskReport, AssistantResult, Obstacle
from botstance.render.ask.citations import (
    MOST_ROWS,
    closed_pages,
    closed_section,
    missed_questions,
    questions_section,
    searching,
    sources_table,
    topics_section,
)
from botstance.render.ask.headlines import (
    CAUSES,
    chance_text,
    change_sentences,
    headline,
    in_the_way,
    interval_text,
    part_of,
    rate_text,
    unasked,
)
from botstance.render.ask.share_of_voice import quotes, voice_sentence, voices_section, voices_table
from botstance.render.brand import Brand
from botstance.render.cells import Cell, Share, Verbatim, percent
from botstance.render.document import (
    Block,
    Card,
    Document,
    Fold,
    Heading,
    Items,
    Mood,
    Prose,
    Section,
    Table,
    Tile,
    Tiles,
    Undrawn,
)
from botstance.render.formats import csv_lines, render
from botstance.render.json_lines import json_line

_FEW = 3
_CSV_HEADER = (
    *("site", "date", "question", "topic", "assistant", "answers", "failed", "cited", "retrieved"),
    *("mentioned", "your_pages", "cited_instead", "likely_cause", "made_up"),
)
_REMEDIES = {
    "robots": "change robots.txt so that this rule no longer binds {token}. AI training is "
    "a separate choice.",
    "server": "let {token} through in the bot settings of your server or CDN.",
    "page": "take that tag or header off the pages.",
}


def ask_lines(
    report: AskReport, output_format: str, everything: bool = False, brand: Brand | None = None
) -> list[str]:
    """The report as `text`, `json`, `csv`, `markdown` or `html`. Text is short by default."""
    if output_format == "json":
        return [json_line(report)]
    if output_format == "csv":
        return list(csv_lines([_CSV_HEADER, *_csv_rows(report)]))
    lines = render(ask_document(report, everything, brand), output_format)
    if output_format == "text" and not everything:
        lines += ["", "Add --all for every question, or --report report.html for a report to send."]
        lines += ["Add --name TEXT to count your brand's name as a mention."] * (not report.names)
    return lines


def _csv_rows(report: AskReport) -> Iterator[list[object]]:
    """A row for each question and assistant. What could not be seen is empty, never 0."""
    searches = {each.assistant for each in searching(report)}
    for each in report.questions:
        could_cite = each.answers and each.assistant in searches
        yield [
            *(report.site, report.started.date(), each.question, each.topic, each.assistant),
            *(each.answers, each.failed),
            *(
                (each.cited, each.retrieved)
                if could_cite and each.cited is not None
                else (None, None)
            ),
            each.mentioned if each.answers else None,
            *(" ".join(page.url for page in pages) for pages in (each.pages, each.instead)),
            each.likely_cause and each.likely_cause.message,
            "true" if report.made_up else "false",
        ]


def ask_document(report: AskReport, everything: bool, brand: Brand | None = None) -> Document:
    answer = Items(sentences(report))
    failures = _failures(report)
    sections = [
        Section("grade", "", [Tiles("answers", list(map(_tile, report.assistants)))]),
        Section("summary", "", [Heading("In short"), answer, rates_table(report), *_notes(report)]),
        Section("obstacles", "What is in the way", list(_obstacles(report))),
        voices_section(report),
        Section("words", "What they say of you", list(quotes(report, MOST_ROWS))),
        Section("cited", "Who was cited", list(sources_table(report, MOST_ROWS))),
        Section("change", "Since the last run", list(_change(report))),
        topics_section(report),
        closed_section(report),
        Section("failures", "Requests that gave no answer", [Items(failures)] if failures else []),
        Section("usage", "What the run used", [_usage_table(report)]),
        questions_section(report),
    ]
    brief: list[Block] = [answer, rates_table(report), *voices_table(report), *quotes(report, 2)]
    brief += [*sources_table(report, _FEW, is_brief=True), *missed_questions(report, _FEW)]
    lists = {"Cited although blocked": closed_pages(report, _FEW), "No answer": failures}
    brief += [Items(items, label) for label, items in lists.items() if items]
    by = f" Prepared by {brand.agency}" if brand and brand.agency else ""
    site = re.sub(r"[^a-z0-9.-]+", "_", report.site)
    return Document(
        title=report.site,
        subtitle=what_was_asked(report) + by,
        sections=[each for each in sections if each.blocks],
        name=f"{site}-ai-citations-{report.started:%Y-%m-%d}",
        brand=brand,
        kind="AI citation report",
        brief=()
        if everything
        else [Section("summary", "", [*brief, Items([_used(report), *report.notes], "Notes")])],
    )


def sentences(report: AskReport) -> list[str]:
    headlines = [headline(report, each) for each in report.assistants]
    headlines[:0] = voice_sentence(report)
    if missing := sum(map(unasked, report.assistants)):
        headlines.insert(0, f"The run is unfinished, and lacks {counted(missing, 'answer')}.")
    return [Verbatim(each) for each in (*headlines, *change_sentences(report))]


def what_was_asked(report: AskReport) -> str:
    questions = counted(len({each.question for each in report.questions}), "question")
    times = "once" if report.repeats == 1 else f"{report.repeats:,} times"
    country = f", searching from {report.country}" if report.country else ""
    asked = f"{day_text(report.started)}. {questions}, asked {times} of each assistant{country}."
    return "MADE-UP DATA. " * report.made_up + asked


def _tile(assistant: AssistantResult) -> Tile:
    label = f"{assistant.title} {'cited' if assistant.searches else 'named'} you"
    rate = assistant.cited_rate if assistant.searches else assistant.mentioned_rate
    if rate is None:
        why = "It marked no sources." if assistant.answers else "It gave no answer."
        return Tile(label, None, why)
    detail = f"In {part_of(rate.count, rate.of)}. 95% interval: {interval_text(rate)}."
    tone: Mood = "warning" if assistant.obstacle else "plain"
    return Tile(label, Share(rate.count, rate.of), detail, tone)


def rates_table(report: AskReport) -> Table:
    rows: list[list[Cell]] = [
        [
            *(each.title, each.answers, each.failed),
            "unknown" if each.cited is None else rate_text(each.cited_rate),
            "unknown" if each.cited is None else rate_text(each.retrieved_rate),
            rate_text(each.mentioned_rate),
        ]
        for each in report.assistants
    ]
    header = ["Assistant", "Answers", "Failed", "Cited you", "Only found you", "Named you"]
    names = listed([report.site, *report.names], last="or")
    note = (
        "Shares of answers, with 95% intervals. Only found: its search returned a page of yours, "
        f"which it did not cite. Named: the text has {names}."
    )
    return Table("rates", "", header, rows, Verbatim(note))


def _usage_table(report: AskReport) -> Table:
    rows: list[list[Cell]] = [
        [each.title, *("unknown" if count is None else count for count in _usage(each))]
        for each in report.assistants
    ]
    note = "As the replies state it. A request that timed out may be billed too."
    return Table("usage", "", ["Assistant", "Tokens in", "Tokens out", "Searches"], rows, note)


def _usage(assistant: AssistantResult) -> tuple[int | None, ...]:
    return assistant.input_tokens, assistant.output_tokens, assistant.search_calls


def _used(report: AskReport) -> str:
    totals = []
    for counts in zip(*map(_usage, report.assistants), strict=True):
        known = [each for each in counts if each is not None]
        least = "at least " * (len(known) < len(counts))
        totals.append(f"{least}{sum(known):,}" if known else "unknown")
    return "Used by the run. Tokens in: {}; tokens out: {}; searches: {}.".format(*totals)


def _notes(report: AskReport) -> Iterator[Block]:
    models = [f"{x.title}: {listed(x.models, _FEW)}" for x in report.assistants if x.models]
    notes = [*report.notes, *[f"Models. {'; '.join(models)}."] * bool(models)]
    yield Heading("How to read this")
    yield from (Prose(Verbatim(each), "note") for each in notes)


def _obstacles(report: AskReport) -> Iterator[Card]:
    for each in report.assistants:
        if each.obstacle:
            title = Verbatim(f"For {each.title}, {in_the_way(report, each.obstacle)}")
            blocks = list(_obstacle(each, each.obstacle))
            yield Card(f"obstacle-{each.assistant}", title, "", "warning", blocks)


def _obstacle(assistant: AssistantResult, obstacle: Obstacle) -> Iterator[Undrawn]:
    evidence = f"On {obstacle.host}, {obstacle.message}."
    yield Items([Verbatim(each) for each in (evidence, *obstacle.urls[:_FEW])], "Evidence")
    if assistant.questions_blocked:
        questions = counted(assistant.questions_blocked, "question")
        effect = f"It is a likely cause for {questions} where {assistant.title} left you out."
        yield Prose(effect, label="Effect")
    remedy = _REMEDIES[obstacle.kind].format(token=obstacle.token)
    choice = f"Blocking is your choice. If you want {assistant.title} to cite you, {remedy}"
    yield Prose(Verbatim(f"{choice} Being open is no promise of a citation."), label="What to do")


def _change(report: AskReport) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    remarks: list[Block] = []
    for each in report.assistants:
        if not (change := each.change):
            continue
        for verb, move in (("cited", change.cited), ("named", change.mentioned)):
            if move:
                shares = [percent(x.count, x.of) for x in (move.before, move.after)]
                label, day = f"{each.title} {verb} you", change.started.date().isoformat()
                rows.append([label, day, move.after.questions, *shares, chance_text(move)])
        if change.model_changed:
            models = f"{listed(change.models_before, _FEW)} to {listed(each.models, _FEW)}"
            remarks.append(Prose(Verbatim(f"{each.title} changed from {models}."), "note"))
        for words, questions in (("now cites", change.gained), ("no longer cites", change.lost)):
            if questions:
                title = f"{each.title} {words} you for {counted(len(questions), 'question')}"
                items = Items([Verbatim(question) for question in questions])
                remarks.append(Fold(title, [items], prints=len(questions) <= MOST_ROWS))
    if rows:
        header = ["What", "Since", "Questions", "Then", "Now", "The change is"]
        note = (
            "Only questions that were answered in both runs count. Within chance: asking twice "
            "on one day could differ as much."
        )
        yield from (Table("change", "", header, rows, note), *remarks)


def _failures(report: AskReport) -> list[str]:
    return [
        Verbatim(
            f"{assistant.title}, {counted(each.count, 'request')}: {CAUSES[each.cause]}"
            + f" ({shortened(each.message, 160)})"
            * bool(each.message and each.cause != "not_asked")
            + "."
        )
        for assistant in report.assistants
        for each in assistant.failures
    ]
