"""Shares over time as one SVG file, with Wilson intervals and the denominators under them.

Lines differ in dashes and marks as well as colour, so that they can be told apart in black and
white. Styles are attributes, which every editor and converter reads.
"""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from math import ceil
from textwrap import wrap
from typing import NamedTuple

from botstance._util.intervals import wilson
from botstance._util.wording import shortened
from botstance.render.html import round_up, templates

MOST_LINES = 6
MOST_PANELS = 12
_WIDTH = 720
# A panel's margins, and the height of the bars that show its denominators.
_LEFT, _RIGHT, _STRIP = 60, 32, 26
_INSET = 14
_MOST_MARKS = 14
_WHISKER_PITCH = 4.0
_LABEL_WIDTH = 66
_LETTER_WIDTH = 7.2
_NOTE_LETTERS = 118

_Spot = tuple[float, float]


class Panel(NamedTuple):
    """One chart's counts and denominators by date. Lines break where no capture is new."""

    title: str
    sites: Sequence[int]
    # Those of the sites that were captured since the date before.
    fresh: Sequence[int]
    counts: dict[str, Sequence[int]]


class _Line(NamedTuple):
    path: str
    whiskers: str
    marks: list[_Spot]


class _Plot(NamedTuple):
    """A panel in its own pixels, from the top left corner of its axes."""

    title: str
    origin: _Spot
    lines: list[_Line]
    # Where each bar stands, and its height: for all sites, then for the fresh ones.
    bars: list[list[_Spot]]
    most_sites: int


def time_chart(
    title: str, subtitle: str, dates: Sequence[date], panels: Sequence[Panel], notes: Sequence[str]
) -> str:
    """The panels share both axes, and have the same lines."""
    names = [*panels[0].counts]
    if len(names) > MOST_LINES:
        notes = [*notes, f"The first {MOST_LINES} of {len(names)} crawlers are drawn."]
    if len(panels) > MOST_PANELS:
        notes = [*notes, f"The first {MOST_PANELS} of {len(panels)} groups are drawn."]
    names, panels = names[:MOST_LINES], panels[:MOST_PANELS]
    columns = min(len(panels), 2)
    width, height = _WIDTH // columns - _LEFT - _RIGHT, 260 if columns == 1 else 150
    legend = [*_legend(names)]
    top = legend[-1][1][1] + (42 if panels[0].title else 22)
    pitch = height + _STRIP + 76

    highest = max(
        (
            interval.high
            for panel in panels
            for name in names
            for interval in map(wilson, panel.counts[name], panel.sites)
            if interval
        ),
        default=1,
    )
    step = round_up(highest / 5)
    steps = ceil(round(highest / step, 6))
    bar_width = min(18.0, 0.8 * width / (len(dates) or 1))

    def x_of(day: date) -> float:
        along = (day - dates[0]) / (dates[-1] - dates[0]) if len(dates) > 1 else 0.5
        return round(_INSET + along * (width - 2 * _INSET), 1)

    across = [*map(x_of, dates)]
    # Each line stands a little aside, so that whiskers which overlap can be told apart.
    aside = min(_WHISKER_PITCH, 0.7 * width / min(len(dates) or 1, _MOST_MARKS) / len(names))
    shifts = [round(aside * (number - (len(names) - 1) / 2), 1) for number in range(len(names))]
    plots = []
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        most = max(panel.sites, default=0)
        plots.append(
            _Plot(
                shortened(panel.title, 40),
                (_LEFT + column * _WIDTH // 2, top + row * pitch),
                [
                    _line([x + shift for x in across], panel, name, height, step * steps)
                    for name, shift in zip(names, shifts, strict=True)
                ],
                [
                    [(x, _STRIP * n / most) for x, n in zip(across, sizes, strict=True) if n]
                    for sizes in (panel.sites, panel.fresh)
                ],
                most,
            )
        )
    page = templates().get_template("time_chart.svg")
    text = page.render(
        title=title,
        subtitle=subtitle,
        legend=legend,
        plots=plots,
        page_width=_WIDTH,
        width=width,
        height=height,
        strip=_STRIP,
        bar_width=bar_width,
        levels=[(height - height * n / steps, f"{100 * step * n:g}%") for n in range(steps + 1)],
        ticks=[(x_of(day), label) for day, label in _ticks(dates, width // _LABEL_WIDTH)],
        notes=wrap(" ".join(notes), _NOTE_LETTERS),
        notes_top=top + ceil(len(panels) / columns) * pitch - 14,
    )
    return text.encode("ascii", "xmlcharrefreplace").decode()


def _legend(names: Sequence[str]) -> Iterator[tuple[str, _Spot]]:
    x, y = 16.0, 70
    for name in map(shortened, names):
        room = 54 + _LETTER_WIDTH * len(name)
        if x + room > _WIDTH:
            x, y = 16, y + 20
        yield name, (round(x), y)
        x += room


def _line(across: Sequence[float], panel: Panel, name: str, height: int, full: float) -> _Line:
    def y_of(share: float) -> float:
        return round(height - height * share / full, 1)

    counts, sites = panel.counts[name], panel.sites
    line, whiskers, marks = [], [], []
    gap = ceil(len(across) / _MOST_MARKS)
    for is_captured, indexes in groupby(range(len(across)), lambda index: panel.fresh[index] > 0):
        if not is_captured:
            continue
        run = [*indexes]
        spots = {index: (across[index], y_of(counts[index] / sites[index])) for index in run}
        line.append(_path([*spots.values()]))
        for index in run[::-gap]:
            marks.append(spots[index])
            bounds = wilson(counts[index], sites[index]) or ()
            whiskers.append(_path([(across[index], y_of(each)) for each in bounds]))
    return _Line("".join(line), "".join(whiskers), marks)


def _path(spots: Sequence[_Spot]) -> str:
    return "M" + "L".join(f"{x:g} {y:g}" for x, y in spots)


def _ticks(dates: Sequence[date], most: int) -> list[tuple[date, str]]:
    """Every so many of the dates: a month's last by that month's name, and any other in full."""
    are_months = all((day + timedelta(1)).day == 1 for day in dates)
    step = ceil((1 if are_months else 1.2) * len(dates) / most) or 1
    if are_months:
        step = next((each for each in (1, 2, 3, 6) if each >= step), 12 * ceil(step / 12))
    return [(day, f"{'' if are_months else day.day} {day:%b %Y}".strip()) for day in dates[::-step]]
