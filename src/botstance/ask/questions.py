"""The questions to ask: a line each, or a table with a column of questions and one of topics."""

import re
from collections.abc import Iterable, Iterator

from botstance._util.wording import shortened
from botstance.ask.records import AskedQuestion
from botstance.errors import InputError
from botstance.inputs.delimited import SEPARATORS, is_blank, records
from botstance.inputs.files import open_input
from botstance.inputs.text import decode

MOST_QUESTIONS = 10_000
LONGEST_QUESTION = 10_000
_MOST_TITLE_ROWS = 20
_QUESTION_TITLE = re.compile(r"\s*(questions?|prompts?|query|queries)([ _]text)?\s*", re.IGNORECASE)
_TOPIC_TITLE = re.compile(r"\s*(topics?|category|theme)\s*", re.IGNORECASE)
# "#1 in its class?" and "#hashtags" are questions. A list copied from a chat has fences.
_COMMENT = re.compile(r"\s*(#+(\s|$)|```\w*\s*$)")
# Each of their lines would be sent and paid for.
_OTHER_FILES = {
    "JSON": re.compile(r'\s*(\{\s*"|\[\s*["{])'),
    "HTML or XML": re.compile(r"\s*<(!doctype|html|\?xml)", re.IGNORECASE),
    "rich text": re.compile(r"\{\\rtf"),
    "a robots.txt": re.compile(r"(\s*+#.*+)*+\s*+(user-agent|sitemap) *:", re.IGNORECASE),
}


def read_questions(name: str) -> tuple[AskedQuestion, ...]:
    """The questions in a file or `-`."""
    with open_input(name) as opened:
        text = decode(opened.read(), opened.label).replace("\xa0", " ").replace("\0", "") + "\n"
    for kind, start in _OTHER_FILES.items():
        if start.match(text):
            raise InputError(
                f"{opened.label} is {kind}; give a question on each line, or a folder of replies"
            )
    table = _table(text, opened.label)
    return checked(_lines(text, name, opened.label) if table is None else table, opened.label)


def checked(questions: Iterable[AskedQuestion], label: str) -> tuple[AskedQuestion, ...]:
    """The questions without blank ones. One that is repeated is asked, and paid for, once."""
    distinct: dict[str, AskedQuestion] = {}
    # Each topic as it was first spelt.
    topics: dict[str, str] = {}
    for question in questions:
        if len(text := question.text.strip()) > LONGEST_QUESTION:
            raise InputError(
                f"{label} has a question of over {LONGEST_QUESTION:,} characters: "
                f"{shortened(text, 40)!r}"
            )
        if text:
            topic = (question.topic or "").strip()
            distinct.setdefault(
                text, AskedQuestion(text, topics.setdefault(topic.lower(), topic) or None)
            )
        if len(distinct) > MOST_QUESTIONS:
            raise InputError(f"{label} has over {MOST_QUESTIONS:,} questions; split it")
    if not distinct:
        raise InputError(f"{label} has no questions; write one on each line")
    return tuple(distinct.values())


def _rows(text: str, separator: str, start: int = 0) -> Iterator[tuple[list[str], int, bool]]:
    for cells, end, is_open in records(text, separator, position=start):
        if not is_blank(cells) and not (len(cells) == 1 and _COMMENT.match(cells[0])):
            yield cells, end, is_open


def _column(titles: list[str], title: re.Pattern[str]) -> int | None:
    return next((at for at, cell in enumerate(titles) if title.fullmatch(cell)), None)


def _table(text: str, label: str) -> list[AskedQuestion] | None:
    """The rows below a header, if there is one. Without it a comma is part of a question."""
    headers = [
        (titles, separator, end)
        for separator in SEPARATORS
        for _, (titles, end, _) in zip(
            range(_MOST_TITLE_ROWS), _rows(text, separator), strict=False
        )
        if _column(titles, _QUESTION_TITLE) is not None
    ]
    if not headers:
        return None
    titles, separator, start = max(headers, key=lambda header: len(header[0]))
    if len(titles) == 1:
        return _one_column(text[start:])
    at, topic = _column(titles, _QUESTION_TITLE) or 0, _column(titles, _TOPIC_TITLE)
    questions = []
    for cells, end, is_open in _rows(text, separator, start):
        if (extra := len(cells) - len(titles)) > 0 and not is_blank(cells[len(titles) :]):
            # A question typed without quotation marks: a space follows each of its commas.
            pieces = cells[at : at + extra + 1]
            is_open |= at + 1 < len(titles) and not all(each[:1] == " " for each in pieces[1:])
            cells[at : at + extra + 1] = [separator.join(pieces)]
        if is_open:
            line = text.count("\n", 0, end)
            raise InputError(
                f"{label}, line {line}: the cells do not fit the header; "
                "put the question between quotation marks"
            )
        cells += [""] * len(titles)
        questions.append(AskedQuestion(cells[at], None if topic is None else cells[topic]))
    return questions


def _one_column(text: str) -> list[AskedQuestion]:
    """As a spreadsheet saves it, with quotation marks around a cell that holds a comma."""
    return [AskedQuestion("\t".join(cells)) for cells, _, _ in _rows(text, "\t")]


def _lines(text: str, name: str, label: str) -> list[AskedQuestion]:
    lines = [line for line in text.split("\n") if not is_blank([line]) and not _COMMENT.match(line)]
    if lines and _TOPIC_TITLE.fullmatch(re.split(f"[{SEPARATORS}]", lines[0])[0]):
        raise InputError(f"{label} has a column of topics, and none titled 'question'")
    is_sheet = name.lower().endswith((".csv", ".tsv"))
    # In prose a space follows a comma, or else a digit does.
    between_cells = re.compile(r'\t|[,;|](?![\s\d])|\?"?[,;|]' if is_sheet else r"\t")
    if lines and all(between_cells.search(line.strip()) for line in lines):
        raise InputError(f"{label} has several columns; title them 'question' and 'topic'")
    return _one_column(text) if is_sheet else list(map(AskedQuestion, lines))
