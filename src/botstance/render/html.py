"""The one HTML look: templates that escape everything, a stylesheet in each page, and charts.

A chart's widths are percentages, so text keeps its size on any screen.
"""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from itertools import accumulate
from math import floor, log10
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from botstance._util.intervals import wilson
from botstance.render.cells import Estimate, Figure, Hyperlink, Linked, cell_text, code_spans
from botstance.render.document import Bar, BarChart, Document, Table, TrendChart
from botstance.render.terminal import safe

_STEPS = (1, 2, 2.5, 5, 10)
_TICKS = 4
# How many characters of a table fit across a phone, and how many a column of words needs.
_PHONE_CHARACTERS = 48
_WRAPPED_CHARACTERS = 24


@cache
def templates() -> Environment:
    """Pages extend `base.html`, and may import the macros of `blocks.html`."""
    style = (files("botstance.render") / "templates" / "style.css").read_text("utf-8")
    environment = Environment(
        loader=PackageLoader("botstance.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        style=Markup(style),
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        charts={"full_share": full_share, "segments": segments, "plot": plot},
        Estimate=Estimate,
        is_wide=is_wide,
    )
    environment.filters.update(
        text=lambda cell: _prose(cell) if isinstance(cell, Linked) else safe(cell_text(cell)),
        prose=_prose,
        base64=lambda text: b64encode(text.encode(errors="replace")).decode(),
        kind=lambda value: type(value).__name__,
    )
    return environment


def as_html(document: Document) -> list[str]:
    """The document as one page that runs no script and makes no request."""
    page = templates().get_template("document.html").render(document=document)
    # All ASCII, so that the page is right whatever the encoding of standard output.
    return page.encode("ascii", "xmlcharrefreplace").decode().split("\n")


def _prose(text: str) -> Markup:
    if isinstance(text, Linked):
        return Markup().join(safe(x) if isinstance(x, str) else _anchor(x) for x in text.parts)
    return Markup().join(
        Markup("<code>{}</code>").format(safe(part)) if index % 2 else safe(part)
        for index, part in enumerate(code_spans(text))
    )


def _anchor(link: Hyperlink) -> str:
    if not (target := link.target):
        return safe(link.text)
    return Markup('<a href="{}" rel="noreferrer nofollow">{}</a>').format(target, safe(link.text))


def is_wide(table: Table) -> bool:
    """Whether a phone has too little room for its columns, and shows each row as a card."""
    needed = 0
    for title, *cells in zip(table.header, *table.rows, strict=True):
        longest = max(map(len, ["", *cell_text(title).split(), *map(cell_text, cells)]))
        needed += min(longest, _WRAPPED_CHARACTERS) + 2
    return needed > _PHONE_CHARACTERS


class Segment(NamedTuple):
    start: float
    width: float
    figure: Figure


class Plot(NamedTuple):
    """A chart's ticks and lines, placed from 0 to 100, left to right and top to bottom."""

    ticks: list[tuple[float, str]]
    lines: dict[str, list[tuple[float, float]]]


def full_share(chart: BarChart) -> float:
    """The share at which the track ends: a round one that holds every bar and interval."""
    ends = [sum(bar.values) / bar.of for bar in chart.bars if bar.of]
    if chart.intervals:
        ends += [each.high for bar in chart.bars if (each := wilson(sum(bar.values), bar.of))]
    return min(1, round_up(max(ends, default=0) or 1))


def segments(bar: Bar, full: float) -> list[Segment]:
    widths = [100 * value / (bar.of * full) if bar.of else 0 for value in bar.values]
    starts = [0, *accumulate(widths)]
    return [
        Segment(round(start, 2), round(width, 2), Figure(value, bar.of))
        for start, width, value in zip(starts, widths, bar.values, strict=False)
    ]


def plot(chart: TrendChart) -> Plot:
    points = [point for series in chart.series.values() for point in series]
    step = round_up((max(points, default=0) or _TICKS) / _TICKS)
    first, last = chart.dates[0], chart.dates[-1]
    across = [100 * ((day - first) / (last - first)) if last > first else 50 for day in chart.dates]
    return Plot(
        [(100 - 100 * tick / _TICKS, f"{step * tick:,.10g}") for tick in range(_TICKS + 1)],
        {
            name: [
                (round(x, 2), round(100 - 100 * point / (step * _TICKS), 2))
                for x, point in zip(across, series, strict=True)
            ]
            for name, series in chart.series.items()
        },
    )


def round_up(value: float) -> float:
    """The least round number, such as 2.5 or 50, that is no less than the value."""
    scale = 10.0 ** floor(log10(value))
    return next((step * scale for step in _STEPS if step * scale >= value), 10 * scale)
