"""The rows and cells of delimited text. A stray quotation mark spoils only its own line."""

import re
from collections import Counter
from collections.abc import Iterator

from botstance._util.patterns import regex

SEPARATORS = "\t,;|"
# A first cell such as the rank "#1", or a spreadsheet's "#N/A", starts no comment.
COMMENT = regex(rf"\s*#(?!(?:\d+|N/A|[A-Z/0]+[!?])[{SEPARATORS}]|[,;|])")
_URL = regex(r"\s*(https?:/|[\w-]+(\.[\w-]+)+)?/\S*\s*", re.IGNORECASE)


def records(
    text: str, separator: str, width: int = 0, position: int = 0
) -> Iterator[tuple[list[str], int, bool]]:
    """Each row's cells, where it ends, and whether it opens a quotation that is never closed.

    The text ends with a line feed. Quotation marks count only around a whole cell. `width` is
    the number of the table's columns, if it is known.
    """
    mark = re.escape(separator)
    bare = re.compile(rf"([^{mark}\n]*?)({mark}|\r?\n)")
    quoted = re.compile(rf' *"((?:[^"]++|"")*+)" *?({mark}|\r?\n)')
    while end := text.find("\n", position) + 1:
        line = text[position : end - 1].removesuffix("\r")
        is_open = False
        if '"' not in line or (COMMENT.match(line) and f'{separator}"' not in line):
            cells = line.split() if separator == " " else line.split(separator)
        else:
            cells, end, is_last = [], position, False
            while not is_last:
                cell = quoted.match(text, end)
                if cell and not ("\n" in cell[1] and _joins_rows(text, cell, separator, width)):
                    cells.append(cell[1].replace('""', '"'))
                else:
                    cell = bare.match(text, end)
                    assert cell
                    cells.append(cell[1])
                    is_open |= cell[1].lstrip().startswith('"') and cell[1].count('"') == 1
                end, is_last = cell.end(), cell[2] != separator
            # Stray marks in two cells of one line would leave its row short.
            if separator == "\t" and len(cells) < width == line.count("\t") + 1:
                cells, end = line.split("\t"), text.find("\n", position) + 1
        yield cells, end, is_open
        position = end


def _joins_rows(text: str, cell: re.Match[str], separator: str, width: int) -> bool:
    """Whether a quotation over several lines is really two stray marks in different rows.

    Most programs write tab-separated text with no quoting, so a line with every cell is a row.
    Prose holds the other separators, so there several lines, and most, must have a URL in one cell.
    """
    if width == 1 or separator not in cell[1]:
        return width == 1
    lines = text[text.rfind("\n", 0, cell.start()) + 1 : text.find("\n", cell.end(1))]
    first, *others = (line.split(separator) for line in lines.split("\n") if line.strip())
    width = max(width or len(first), 2)
    full = [cells for cells in others if len(cells) >= width <= len(first)]
    if separator == "\t" or not full:
        return bool(full)
    urls = Counter(at for cells in full for at in range(width) if _URL.fullmatch(cells[at]))
    return any(count > 1 and 2 * count > len(others) for count in urls.values())


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip(' "\xa0' + SEPARATORS)
