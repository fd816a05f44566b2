"""Share of voice: how often the site and its rivals are cited and named, and in what words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from botstance._util.wording import counted, listed, shortened
from botstance.ask.records import AnswerText, AskReport, Rate, RateChange, Voice
from botstance.render.ask.headlines import rate_text
from botstance.render.cells import Cell, Hyperlink, Linked, Verbatim
from botstance.render.document import Block, Fold, Items, Prose, Quote, Section, Table, Undrawn

_MEASURES = {"cited": "Cited", "mentioned": "Named", "first": "Named first"}
_NOTE = (
    "Shares of answers, with 95% intervals. Named first: before any other site of this table. "
    "To be named is not to be recommended."
)
_CHANGE_NOTE = " Up and down are in points since the last run; * is beyond chance."


def voice_sentence(report: AskReport) -> Iterator[str]:
    """The site against the rival that is named most, if any is named."""
    own, *rivals = report.sites
    rival = max(rivals, key=lambda each: (each.mentioned, each.first), default=None)
    if rival and rival.mentioned:
        answers = counted(len(report.transcript), "answer")
        yield (
            f"Of {answers}, {rival.mentioned:,} named your rival {rival.domain} and "
            f"{own.mentioned or 0:,} named you. The rival came first in {rival.first or 0:,}, "
            f"and you in {own.first or 0:,}."
        )


def voices_table(report: AskReport, title: str = "") -> Iterator[Table]:
    """The shares of all the answers, if there is a rival to compare."""
    if report.rivals and (voices := _of(report, None, None)):
        note = _NOTE + _CHANGE_NOTE * any(each.changes for each in voices)
        if nameless := [each.domain for each in report.sites if not each.names]:
            note += f" With no name given, only the address counts for {listed(nameless, 5)}."
        rows = [_row(report, each) for each in voices]
        header = ["Site", *_MEASURES.values()]
        yield Table("voices", title, header, rows, Verbatim(note), shows_id=False)


def voices_section(report: AskReport) -> Section:
    blocks: list[Block] = list(voices_table(report))
    titles = {each.assistant: each.title for each in report.assistants}
    topics = list(dict.fromkeys(each.topic for each in report.voices if each.topic))
    if blocks and len(titles) > 1:
        groups = {title: _of(report, name, None) for name, title in titles.items()}
        blocks.append(_split(report, "voices-by-assistant", "By assistant", "Assistant", groups))
    if blocks and topics:
        groups = {topic: _of(report, None, topic) for topic in topics}
        blocks.append(Fold("By topic", [_split(report, "voices-by-topic", "", "Topic", groups)]))
        for name, title in titles.items() if len(titles) > 1 else ():
            groups = {topic: _of(report, name, topic) for topic in topics}
            table = _split(report, f"voices-of-{name}", "", "Topic", groups)
            blocks += [Fold(f"{title}, by topic", [table], prints=False)] * bool(table.rows)
    return Section("voices", "Share of voice", blocks)


def _of(report: AskReport, assistant: str | None, topic: str | None) -> list[Voice]:
    return [each for each in report.voices if (each.assistant, each.topic) == (assistant, topic)]


def _split(
    report: AskReport, name: str, title: str, by: str, groups: dict[str, list[Voice]]
) -> Table:
    rows = [[label, *_row(report, each)] for label, voices in groups.items() for each in voices]
    return Table(name, title, [by, "Site", *_MEASURES.values()], rows, shows_id=False)


def _row(report: AskReport, voice: Voice) -> list[Cell]:
    cells = (_cell(getattr(voice, each), voice.changes.get(each)) for each in _MEASURES)
    return [_whose(report, voice.domain), *cells]


def _whose(report: AskReport, domain: str) -> str:
    return shortened(domain, 40) + " (you)" * (domain == report.site)


def _cell(rate: Rate | None, change: RateChange | None) -> str:
    if rate is None:
        return "unknown"
    if change is None:
        return rate_text(rate)
    points = round(100 * (change.after.share - change.before.share))
    moved = f", {'up' if points > 0 else 'down'} {abs(points)}" * bool(points)
    return rate_text(rate) + moved + "*" * (not change.within_chance)


def quotes(report: AskReport, most: int) -> Iterator[Undrawn]:
    """What is said around the site's name: each assistant's most frequent words, in turn."""
    said: dict[str, Counter[str]] = {each.assistant: Counter() for each in report.assistants}
    questions: dict[str, str] = {}
    for answer in report.transcript:
        for text in dict.fromkeys(x.text for x in answer.passages if x.domain == report.site):
            said[answer.assistant][text] += 1
            questions.setdefault(f"{answer.assistant} {text}", answer.question)
    ranked = (
        [(each, *pair) for pair in said[each.assistant].most_common()] for each in report.assistants
    )
    in_turn = [each for each in chain(*zip_longest(*ranked)) if each]
    distinct = {each[1]: each for each in reversed(in_turn)}
    in_turn.sort(key=lambda each: distinct[each[1]] is not each)
    for assistant, text, count in in_turn[:most]:
        question = shortened(questions[f"{assistant.assistant} {text}"], 120)
        more = f", and in {counted(count - 1, 'more answer')}" * (count > 1)
        yield Quote(shortened(text, 900), Verbatim(f'{assistant.title}, asked "{question}"{more}'))
    if (rest := sum(map(len, said.values())) - most) > 0:
        yield Prose(f"Not shown here: {counted(rest, 'more passage')}.", "note")


def answer_blocks(report: AskReport, answers: Iterable[AnswerText]) -> Iterator[Undrawn]:
    """For each answer, its words around the compared sites, and the whole of it on a click."""
    titles = {each.assistant: each.title for each in report.assistants}
    for answer in answers:
        label = titles[answer.assistant] + f", answer {answer.repeat}" * (report.repeats > 1)
        named: dict[str, list[str]] = {}
        for each in answer.passages:
            named.setdefault(each.text, []).append(_whose(report, each.domain))
        for text, sites in named.items():
            yield Quote(text, Verbatim(f"{label}, on {listed(dict.fromkeys(sites))}"))
        lines = (" ".join(line.split()) for line in answer.text.splitlines())
        whole: list[Undrawn] = [Prose(Verbatim(line)) for line in lines if line]
        for title, links in (("Cited", answer.cited), ("Found by its search", answer.unmarked)):
            if links:
                whole.append(Items([Linked(Hyperlink(x.url, x.url)) for x in links], title))
        yield Fold(f"{label}: the whole answer", whole, prints=False)
