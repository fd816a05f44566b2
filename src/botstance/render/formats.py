"""A document for a terminal, as Markdown or as HTML, and CSV in which no cell is a formula."""

import csv
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from botstance._util.intervals import share_fields
from botstance.render.cells import (
    Alarm,
    Badge,
    Cell,
    Estimate,
    Figure,
    Hyperlink,
    Linked,
    Share,
    cell_text,
    code_spans,
)
from botstance.render.document import (
    Card,
    Code,
    Document,
    Facts,
    Fold,
    Heading,
    Items,
    Meter,
    Meters,
    Prose,
    Quote,
    Scorecard,
    Steps,
    Table,
    Tiles,
    Undrawn,
)
from botstance.render.terminal import DIFF_TONES, Tone, paint, paragraph, safe, table, width
from botstance.render.words import names_listed

_WIDEST_SHARE = len("(99.9%)")
_TILE_TONES: dict[str, Tone] = {"alarm": "error", "warning": "doubt"}

# Inline markup anywhere, and what would open a list, a rule or a heading at the start.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#]|^[-+=]|(?<=^\d)[.)](?= )")

_CSV_HEADER = ("section", "table", "row", "column", "value", "of", "id")
_CSV_SHARES = tuple(share_fields(0, 0))


def render(document: Document, output_format: str) -> list[str]:
    """The lines of the document as `text`, `markdown`, `csv` or `html`."""
    if output_format == "html":
        from botstance.render.html import as_html

        return as_html(document)
    return {"text": _as_text, "markdown": _as_markdown, "csv": _as_csv}[output_format](document)


def _full_title(document: Document) -> str:
    return f"{document.kind} of {document.title}" if document.kind else document.title


def _as_text(document: Document) -> list[str]:
    text = [paint(_full_title(document), "strong"), *paragraph(document.subtitle)]
    for section in document.brief or document.sections:
        if section.title:
            text += ["", paint(section.title, "strong"), "=" * len(section.title)]
        for block in section.undrawn():
            text += ["", *_text_block(block)]
    return text


def _text_block(block: Undrawn) -> Iterator[str]:
    if isinstance(block, Prose):
        yield from paragraph(
            block.text, block.label and f"{block.label}: ", "strong", 2 * bool(block.label)
        )
    elif isinstance(block, Items):
        if block.label:
            yield paint(f"{block.label}:", "strong")
        for item in block.items:
            yield from paragraph(item, "- ")
    elif isinstance(block, Facts):
        room = max(len(label) for label, _ in block.facts) + 2
        for label, fact in block.facts:
            yield from paragraph(fact, label.ljust(room), "strong")
    elif isinstance(block, Quote):
        yield from paragraph(block.text, "> ")
        yield from paragraph(block.source, "  ") if block.source else ()
    elif isinstance(block, Steps):
        for number, step in enumerate(block.steps, 1):
            yield from paragraph(f"{step.text} ({step.detail})", f"{number}. ")
    elif isinstance(block, Scorecard):
        yield from _text_scorecard(block)
    elif isinstance(block, Meters):
        yield from _text_meters(block)
    elif isinstance(block, Card | Fold):
        tag = f" ({block.tag})" if isinstance(block, Card) and block.tag else ""
        yield from (paint(line, "strong") for line in paragraph(block.title + tag, hang=3))
        for inner in block.blocks:
            yield from _text_block(inner)
        if isinstance(block, Card) and block.reference:
            yield paint(f"Reference: {block.reference}", "dim")
    elif isinstance(block, Heading):
        badge = block.badge and " " + paint(f"({block.badge})", "doubt")
        yield paint(block.text, "strong") + badge
    elif isinstance(block, Code):
        yield paint(f"{block.caption}:", "dim")
        tones = DIFF_TONES if block.language == "diff" else {}
        for line in block.lines():
            yield f"    {paint(line, tones.get(line[:1], 'plain'))}".rstrip()
    elif isinstance(block, Tiles):
        yield from _text_tiles(block)
    else:
        if block.title:
            cited = f" {paint(f'[{block.id}]', 'dim')}" if block.shows_id else ""
            yield paint(block.title, "strong") + cited
        yield from text_table(block)
        if block.note:
            yield from (paint(line, "dim") for line in paragraph(block.note))


def _text_scorecard(block: Scorecard) -> Iterator[str]:
    whole = block.whole
    yield from paragraph(whole.detail, f"{whole.title}. ", _TILE_TONES.get(whole.tone, "strong"), 0)
    for part in block.parts:
        label = f"{part.mark:>5}  "
        text = part.title if part.score is not None else f"{part.title}. {part.detail}"
        yield from paragraph(text, label, _TILE_TONES.get(part.tone, "strong"))


def _text_meters(block: Meters) -> Iterator[str]:
    """Meters that look the same share a line."""
    yield paint(block.title, "strong")
    room = max(len(_reading(each)) for column in block.columns.values() for each in column)
    for title, meters in block.columns.items():
        alike: dict[str, list[str]] = {}
        for each in meters:
            alike.setdefault(f"  {each.marks()} {_reading(each):{room}}  ", []).append(each.label)
        yield paint(title)
        for bar, labels in alike.items():
            yield from paragraph(names_listed(labels, 2), bar)
    below = f"{_meters_key(block).replace('`', '')} {block.note}"
    yield from (paint(line, "dim") for line in paragraph(below))


def _reading(meter: Meter) -> str:
    return meter.value + f" ({meter.bounds})" * bool(meter.bounds)


def _meters_key(block: Meters) -> str:
    return ", ".join(f"`{each.mark}` {each.name}" for each in block.key) + "."


def _text_tiles(block: Tiles) -> Iterator[str]:
    room = max(len(tile.label) + len(tile.headline) for tile in block.tiles) + 2
    for tile in block.tiles:
        label = tile.label + tile.headline.rjust(room - len(tile.label))
        yield from paragraph(tile.detail, f"{label}  ", _TILE_TONES.get(tile.tone, "strong"))


def text_table(block: Table) -> list[str]:
    # A badge's remarks go under it, where they make the table no wider.
    cells = [line for row in block.rows for line in zip_longest(*map(_stacked, row))]
    texts = [[_aligned(row[index]) for row in cells] for index in range(len(block.header))]
    titles = _wrapped(block.header, texts) if block.wraps_header else [[x] for x in block.header]
    header, *rows = zip(*map(_text_column, titles, texts, block.numeric()), strict=True)
    above = len(rows) - len(cells)
    toned: list[list[tuple[str, Tone]]] = [[(x, "strong") for x in row] for row in rows[:above]]
    toned += [list(map(_toned, *each)) for each in zip(rows[above:], cells, strict=True)]
    return table(header, toned)


def _wrapped(header: Sequence[str], columns: list[list[str]]) -> list[list[str]]:
    """The lines of each title, as few as let the table fit the screen, and as many for each."""
    least = [max(map(len, [" ", *x.split(), *y])) for x, y in zip(header, columns, strict=True)]
    for room in range(max(map(len, [" ", *header])), 0, -1):
        titles = [
            textwrap.wrap(title, max(room, needed), break_on_hyphens=False) or [""]
            for title, needed in zip(header, least, strict=True)
        ]
        used = (max(needed, *map(len, x)) + 2 for needed, x in zip(least, titles, strict=True))
        if sum(used) - 2 <= width():
            break
    height = max(map(len, titles))
    return [[""] * (height - len(lines)) + lines for lines in titles]


def _stacked(cell: Cell) -> list[Cell]:
    if not (isinstance(cell, Badge) and cell.word):
        return [cell]
    return [cell.word, *(f" {each}" for each in cell.remarks)]


def _toned(text: str, cell: Cell) -> tuple[str, Tone]:
    return text, "error" if isinstance(cell, Alarm) and cell else "plain"


def _text_column(title: list[str], cells: list[str], is_numeric: bool) -> list[str]:
    texts = [*title, *cells]
    room = max(map(len, texts)) if is_numeric else 0
    return [text.rjust(room) for text in texts]


def _aligned(cell: Cell) -> str:
    if isinstance(cell, Figure) and cell.shows_share and not isinstance(cell, Share):
        return f"{cell.count:,} " + f"({cell.share})".rjust(_WIDEST_SHARE)
    return cell_text(cell)


def _as_markdown(document: Document) -> list[str]:
    text = [f"# {escaped(_full_title(document))}", "", escaped(document.subtitle)]
    for section in document.sections:
        if section.title:
            text += ["", f"## {escaped(section.title)}"]
        text += _markdown_blocks(section.undrawn())
    return text


def _markdown_blocks(blocks: Iterable[Undrawn]) -> Iterator[str]:
    for block in blocks:
        yield from ("", *_markdown_block(block))


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", safe(text))


def _markdown_link(link: Hyperlink) -> str:
    target = link.target
    return f"[{escaped(link.text)}](<{target}>)" if target else escaped(link.text)


def _markdown_prose(text: str) -> str:
    if isinstance(text, Linked):
        return "".join(escaped(x) if isinstance(x, str) else _markdown_link(x) for x in text.parts)
    parts = enumerate(code_spans(text))
    return "".join(f"`{safe(part)}`" if index % 2 else escaped(part) for index, part in parts)


def _markdown_block(block: Undrawn) -> Iterator[str]:
    if isinstance(block, Prose):
        yield (block.label and f"**{escaped(block.label)}:** ") + _markdown_prose(block.text)
    elif isinstance(block, Items):
        if block.label:
            yield from (f"**{escaped(block.label)}:**", "")
        yield from (f"- {_markdown_prose(item)}" for item in block.items)
    elif isinstance(block, Facts):
        for label, fact in block.facts:
            yield f"- **{escaped(label)}:** {_markdown_prose(fact)}"
    elif isinstance(block, Quote):
        yield f"> {escaped(block.text)}"
        yield from ("", escaped(block.source)) if block.source else ()
    elif isinstance(block, Steps):
        for number, step in enumerate(block.steps, 1):
            yield f"{number}. {_markdown_prose(step.text)} *{escaped(step.detail)}*"
    elif isinstance(block, Scorecard):
        yield from (f"**{escaped(block.whole.title)}.** {_markdown_prose(block.whole.detail)}", "")
        for part in block.parts:
            answer = escaped(f"{part.title}: {'no score' if part.score is None else part.score}")
            yield f"- **{answer}.** {_markdown_prose(part.detail)}"
    elif isinstance(block, Meters):
        yield from _markdown_meters(block)
    elif isinstance(block, Card):
        yield from _markdown_block(Heading(block.title, block.tag))
        yield from _markdown_blocks(block.blocks)
        if block.reference:
            yield from ("", f"*Reference: {escaped(block.reference)}*")
    elif isinstance(block, Fold):
        from html import escape

        yield f"<details><summary>{escape(safe(block.title))}</summary>"
        yield from (*_markdown_blocks(block.blocks), "", "</details>")
    elif isinstance(block, Tiles):
        for tile in block.tiles:
            answer = escaped(f"{tile.label}: {tile.headline}")
            yield f"- **{answer}.** {_markdown_prose(tile.detail)}"
    elif isinstance(block, Heading):
        yield f"### {escaped(block.text)}" + (f" ({escaped(block.badge)})" if block.badge else "")
    elif isinstance(block, Code):
        # Longer than any run of backticks inside, so that the text cannot close it.
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        yield from (f"{escaped(block.caption)}:", "", fence + block.language)
        yield from (*map(safe, block.lines()), fence)
    else:
        if block.title:
            yield from (f"### {escaped(block.title)}", "")
        yield from markdown_table(block)
        if block.note:
            yield from ("", _markdown_prose(block.note))


def _markdown_meters(block: Meters) -> Iterator[str]:
    yield f"### {escaped(block.title)}"
    for title, meters in block.columns.items():
        yield from ("", _markdown_row([escaped(title), "Pages", "Share"]), "| --- | --- | --: |")
        for each in meters:
            yield _markdown_row([escaped(each.label), f"`{each.marks()}`", escaped(_reading(each))])
    yield from ("", _markdown_prose(f"{_meters_key(block)} {block.note}".rstrip()))


def markdown_table(block: Table) -> Iterator[str]:
    yield _markdown_row(map(escaped, block.header))
    yield _markdown_row("--:" if is_numeric else "---" for is_numeric in block.numeric())
    for row in block.rows:
        yield _markdown_row(
            _markdown_prose(cell) if isinstance(cell, Linked) else escaped(cell_text(cell))
            for cell in row
        )


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _as_csv(document: Document) -> list[str]:
    cells = list(_placed_cells(document))
    shares = _CSV_SHARES if any(isinstance(cell, Estimate) for _, cell in cells) else ()
    header = (*_CSV_HEADER, *shares)
    rows = ((*place, *_csv_values(cell))[: len(header)] for place, cell in cells)
    return list(csv_lines([header, *rows]))


def _csv_values(cell: Cell) -> tuple[object, ...]:
    if isinstance(cell, Estimate):
        return cell.count, cell.of, cell.id, *share_fields(cell.count, cell.of).values()
    if isinstance(cell, Figure):
        return cell.count, cell.of, cell.id, None, None, None
    return cell, None, None, None, None, None


def _placed_cells(document: Document) -> Iterator[tuple[tuple[Cell, ...], Cell]]:
    for section in document.sections:
        for each in section.undrawn():
            block = each.as_table() if isinstance(each, Tiles) else each
            if not isinstance(block, Table):
                continue
            for label, *cells in block.rows:
                for title, cell in zip(block.header[1:], cells, strict=True):
                    yield (section.id, block.id, label, title), cell


class _Echo:
    """A file that hands back each line, since `writerow` returns what `write` does."""

    def write(self, line: str) -> str:
        return line


def inert(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """A line for each row. Control characters appear as escapes, and numbers stay numbers."""
    writer = csv.writer(_Echo(), lineterminator="")
    for row in rows:
        yield writer.writerow(
            [inert(safe(each)) if isinstance(each, str) else each for each in row]
        )
