"""The shape of a list or table: its separator, its header and the wanted column."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from botstance._util.patterns import regex
from botstance.errors import InputError
from botstance.inputs.columns import Kind, pick_column
from botstance.inputs.delimited import COMMENT, is_blank, records

_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 20
_NUMBER = regex(r"\s*#?[-+]?\d[\d.,]*\s*")
# A value, though not of the wanted kind: `data:…`, `ftp://…`, `admin/x`, `N/A`.
_OTHER_VALUE = regex(r"\s*((?i:#?N/?A|NaN|null|none|-)$|[a-z][a-z0-9+.-]*:\S|[a-z\d]\S*/\S*$|$)")
_FILE_NAME = regex(r"(\.[a-z]{2,5}|/)$")
_MORE_PATH = regex(rf"_|\w+=|\w+_\w+/|(?!https?:).*{_FILE_NAME.pattern}")
_WITH_PARAMETERS = regex(r"(?i:https?://)?[^/;\s]+/[^/;\s][^;\s]*(;[^;\s]+)+")


class Layout(NamedTuple):
    separator: str
    # The header's cells; none if there is no header.
    titles: list[str]
    # Where in the text the rows start.
    start: int
    width: int
    column: int

    @property
    def is_list(self) -> bool:
        """Whether the text is bare values, one a line."""
        return self.width == 1 and not self.titles

    @property
    def names(self) -> list[str]:
        return self.titles or [f"column{at + 1}" for at in range(self.width)]

    @property
    def keys(self) -> list[str]:
        """The names, with its number after a repeated one, which must not hide a column."""
        names = self.names
        return [
            name if name not in names[:at] else f"{name} {at + 1}" for at, name in enumerate(names)
        ]

    def rows(self, text: str) -> Iterator[tuple[int, list[str] | InputError]]:
        """Each row that is not blank or a comment, with the number of its first line."""
        number, position = text.count("\n", 0, self.start) + 1, self.start
        is_quoted = self.separator != "\t" or self.width == 1
        for cells, end, is_open in records(text, self.separator, self.width, position):
            if is_open and is_quoted:
                yield number, InputError("a quotation mark is never closed")
            elif not is_blank(cells) and not (
                "#" in cells[0] and COMMENT.match(text, position, end)
            ):
                yield number, cells
            number, position = number + text.count("\n", position, end), end


class _SampleRow(NamedTuple):
    cells: list[str]
    end: int
    is_comment: bool
    # The columns in which it holds a wanted value.
    values: list[int]


def find_layout(text: str, kind: Kind, label: str, wanted: str | None = None) -> Layout:
    """The layout of a text, from its first rows. It must end with a line feed."""
    trials = (_trial(text, separator, kind, wanted) for separator in kind.separators)
    _, layout, rows = max(trials, key=lambda trial: trial[0])
    if layout.is_list and wanted is None:
        return layout
    keys = layout.keys
    samples = {key: [row[at] for row in rows if at < len(row)] for at, key in enumerate(keys)}
    return layout._replace(column=keys.index(pick_column(samples, kind, label, wanted)))


def _trial(
    text: str, separator: str, kind: Kind, wanted: str | None
) -> tuple[tuple[int, ...], Layout, list[list[str]]]:
    """How well a separator fits, the layout that it gives, and the rows below the header."""
    rows = list(islice(_rows(text, separator, kind), _SAMPLE_ROWS))
    filled = [row for row in rows if row.values]
    counts = Counter(at for row in filled for at in row.values)
    column, count = counts.most_common(1)[0] if counts else (0, 0)
    widths = Counter(len(row.cells) for row in filled or rows if not row.is_comment)
    width = max(widths, key=lambda each: (each > column, widths[each], each), default=1)
    above = rows[: rows.index(filled[0]) if filled else None][:_MOST_TITLE_ROWS]
    above = above if separator != " " else []
    header, is_titled = _header(above, kind, wanted, column, width, bool(filled))
    titles, start = (header.cells, header.end) if header else ([], 0)
    below = [row.cells for row in rows if row.end > start and not row.is_comment]
    is_table = width > 1 and separator != " " and len(titles) != 1
    if is_table and not header and separator != "\t":
        # A URL may hold a separator, but no space. Else it must part every row alike.
        has_words = any(" " in "".join(row.cells[column + 1 :]).rstrip() for row in filled)
        is_table = (
            bool(filled) and (has_words or len(widths) == 1) and not all(map(_is_one_url, filled))
        )
        # One row shows no pattern, and a semicolon is how a path takes parameters.
        if separator == ";" and len(filled) == 1 and filled[0].values == [0] and wanted is None:
            is_table &= not _WITH_PARAMETERS.fullmatch(";".join(filled[0].cells).strip())
    fit = (
        count > 0,
        len(titles) if is_titled else 0,
        count,
        is_table,
        separator == "\t",
        -sum(len(row.cells[column]) for row in filled if column in row.values),
    )
    return fit, Layout(separator, titles, start, len(titles) or width, 0), below


def _rows(text: str, separator: str, kind: Kind) -> Iterator[_SampleRow]:
    position = 0
    for cells, end, _ in records(text, separator):
        if not is_blank(cells):
            is_comment = bool(COMMENT.match(text, position, end))
            values = [at for at, cell in enumerate(cells) if not is_comment and kind.matches(cell)]
            yield _SampleRow(cells, end, is_comment, values)
        position = end


def _is_one_url(row: _SampleRow) -> bool:
    """Whether the cells are the pieces of a URL such as `https://a.test/7,12,story.html`."""
    first, rest = row.cells[0], ",".join(row.cells[1:])
    if row.values[0] or not rest or " " in rest:
        return False
    return "?" in first or (bool(_MORE_PATH.match(rest)) and not _FILE_NAME.search(first))


def _header(
    above: list[_SampleRow],
    kind: Kind,
    wanted: str | None,
    column: int,
    width: int,
    has_values: bool,
) -> tuple[_SampleRow | None, bool]:
    """The row with a known title, else the first that is all names. Also, which it was."""

    def has_title(cells: list[str]) -> bool:
        return any(kind.is_title(cell, wanted) for cell in cells)

    if titled := [row for row in above if has_title(row.cells)]:
        return max(titled, key=lambda row: has_title(row.cells[column : column + 1])), True
    for row in above if has_values or kind.has_option else ():
        is_wide = len(row.cells) >= width > 1 and not row.is_comment
        if is_wide and not _OTHER_VALUE.match(row.cells[column]):
            has_names = sum(map(bool, row.cells)) > 1 or row is above[-1]
            if has_names and not any(map(_NUMBER.fullmatch, row.cells)):
                return row, False
    return None, False
