"""Text for a terminal. Whatever came from a site or a user passes through `safe`."""

import shutil
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Literal

import click

from botstance._util.wording import printable

Tone = Literal["plain", "strong", "dim", "open", "closed", "doubt", "error"]
Cell = str | tuple[str, Tone]

# Blocking is neither good nor bad, so open and closed are not green and red.
_COLOURS: dict[Tone, str] = {"open": "cyan", "closed": "magenta", "doubt": "yellow", "error": "red"}
# By the first character of a diff's line.
DIFF_TONES: dict[str, Tone] = {"+": "open", "-": "closed", "@": "dim"}
_WIDEST = 100


def safe(text: str) -> str:
    """Control and invisible characters as escapes, so that a terminal cannot act on them."""
    return text if text.isprintable() else printable(text)


def paint(text: str, tone: Tone = "plain") -> str:
    return _style(tone) % safe(text)


@cache
def _style(tone: Tone) -> str:
    if tone in _COLOURS:
        return click.style("%s", fg=_COLOURS[tone])
    if tone == "plain":
        return "%s"
    return click.style("%s", bold=True) if tone == "strong" else click.style("%s", dim=True)


@cache
def width() -> int:
    return max(40, min(shutil.get_terminal_size((_WIDEST, 24)).columns, _WIDEST))


def paragraph(
    text: str, label: str = "", tone: Tone = "plain", hang: int | None = None
) -> list[str]:
    """Wrapped text after a label. Further lines hang by `hang`, or else by the label's width."""
    text = safe(text)
    if len(safe(label)) + len(text) <= width():
        return [paint(label, tone) + text.rstrip()]
    lines = textwrap.wrap(
        text,
        width(),
        initial_indent=" " * len(safe(label)),
        subsequent_indent=" " * (len(label) if hang is None else hang),
        break_long_words=False,
        break_on_hyphens=False,
    ) or [""]
    return [paint(label, tone) + lines[0][len(safe(label)) :], *lines[1:]]


def table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[str]:
    cells: list[list[tuple[str, Tone]]] = [[(title, "strong") for title in header]]
    cells += [
        [
            (safe(each), "plain") if isinstance(each, str) else (safe(each[0]), each[1])
            for each in row
        ]
        for row in rows
    ]
    widths = [max(len(text) for text, _ in column) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            (paint(text, tone) if text.strip() else text) + " " * (room - len(text))
            for (text, tone), room in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    ]
