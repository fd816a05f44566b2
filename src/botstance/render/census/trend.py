"""A census trend as a document, a chart, JSON and CSV."""

from collections.abc import Iterable, Iterator

from botstance._util.wording import counted
from botstance.census.counts import Group
from botstance.census.trend import MEASURES, GroupTrend, Trend, TrendPoint
from botstance.render.cells import Cell, Estimate
from botstance.render.census.tables import (
    days_of,
    groups_json,
    method_json,
    method_section,
    plain_table,
)
from botstance.render.document import Block, Document, Drawing, Items, Prose, Section, Table
from botstance.render.formats import csv_lines, render
from botstance.render.json_lines import json_line

# Each measure's name, and what a file does that meets it.
_WORDS = {
    "named": ("Named", "names the crawler, whatever it then says"),
    "root_disallowed": ("Home page blocked", "blocks the home page, by name or not"),
    "closed": ("Blocked everywhere", "blocks every path, by name or not"),
    "closed_by_name": ("Blocked by name", "names the crawler and blocks it on every path"),
}
_METHOD = (
    "In each period a site counts once, by the capture in force at the end of the period's last "
    "day (UTC), however old that capture is. Shares are of the sites whose file had a group of "
    "rules then. Intervals are Wilson's, at 95%, and hold only as far as the sites are a random "
    "sample. The figures say what the files ask, not what crawlers do."
)


def trend_lines(trend: Trend, measure: str, output_format: str) -> Iterable[str]:
    if output_format == "json":
        return [json_line(trend_json(trend))]
    if output_format == "csv":
        return csv_lines([trend.columns(), *(row.values() for row in trend.rows())])
    if output_format == "svg":
        return _svg(trend, measure, [*trend.timelines][1:] or [None]).split("\n")
    return render(_document(trend, measure, output_format == "html"), output_format)


def trend_json(trend: Trend) -> dict[str, object]:
    def counts(timeline: GroupTrend) -> dict[str, object]:
        return {"periods": timeline.periods, "series": [point.row() for point in timeline.series]}

    return {
        **method_json(trend.method),
        "method": _METHOD,
        "store_sha256": trend.captured.store_sha256,
        "every": trend.every,
        "panel": trend.panel,
        "captured": trend.captured,
        **counts(trend.timelines[None]),
        "by": trend.by,
        "groups": groups_json(trend.timelines, counts),
    }


def cautions(trend: Trend) -> Iterator[str]:
    """What was left out, and why nothing was counted."""
    if undated := trend.captured.undated:
        yield f"Left out, for want of a date: {counted(undated, 'capture')}."
    if trend.note:
        yield trend.note
    if not trend.periods:
        yield "The store has no dated capture, so it has no trend. `census report` counts it."
    elif not any(period.sites for period in trend.periods):
        yield (
            f"No site has a parsed file in every {trend.every}; shorten the span with `--from`."
            if trend.panel
            else f"No {trend.every} ends with a parsed file in force."
        )


def _document(trend: Trend, measure: str, charts: bool) -> Document:
    sections = [Section("answer", "", [*_answer(trend, measure)])]
    if any(period.sites for period in trend.periods):
        sections += _counts(trend, measure, charts)
    sections.append(method_section(trend.method, {"": trend.captured}, _METHOD))
    title = f"What sites told AI crawlers, by {trend.every}"
    return Document(title, f"Captures: {days_of(trend.captured)}.", sections)


def _answer(trend: Trend, measure: str) -> Iterator[Block]:
    points = [each for each in trend.series[:: len(trend.tokens)] if each.sites]
    notes = [*cautions(trend)]
    if not points:
        yield Prose(notes.pop(), "lead")
    else:
        moments = [
            f"{figure.count:,} of {counted(point.sites, 'site')} "
            f"({figure.share}; 95% interval {figure.range}) on {point.date}"
            for point in dict.fromkeys([points[0], points[-1]])
            for figure in [_figure(point, measure)]
        ]
        name = _WORDS[measure][0].lower()
        yield Prose(f"{points[0].token}, {name}: {', and '.join(moments)}.", "lead")
        if trend.panel:
            notes.append(f"A fixed panel: the same sites in every {trend.every}.")
        elif len({point.sites for point in points}) > 1:
            notes.append(
                "The sites counted change over time, which can move a share by itself. "
                "`--panel` holds them fixed."
            )
        if stale := sum(period.sites > 0 and not period.fresh for period in trend.periods):
            notes.append(
                f"No counted site was captured in {stale:,} of "
                f"{counted(len(trend.periods), trend.every)}, so earlier files stand in."
            )
        if trend.captured.last and trend.captured.last < trend.periods[-1].date:
            notes.append(f"The last {trend.every} has captures only up to {trend.captured.last}.")
    if notes:
        yield Items(notes)


def _counts(trend: Trend, measure: str, charts: bool) -> Iterator[Section]:
    groups = [*trend.timelines][1:]
    about = f"{_WORDS[measure][0]}, {trend.every} by {trend.every}. The figures follow."
    drawn = [Drawing("trend.svg", about, _svg(trend, measure, [None]))] if charts else []
    tables = [_shares(trend, None, measure), _latest(trend), _denominators(trend)]
    yield Section("trend", "", [*drawn, *tables])
    if groups:
        drawn = [Drawing("groups.svg", about, _svg(trend, measure, groups))] if charts else []
        tables = [_shares(trend, group, measure) for group in groups]
        yield Section("groups", f"By {trend.by}", [*drawn, *tables])


def _figure(point: TrendPoint, measure: str) -> Estimate:
    return Estimate(getattr(point, measure), point.sites)


def _shares(trend: Trend, group: Group, measure: str) -> Table:
    periods, series = trend.timelines[group]
    points = iter(series)
    rows: list[list[Cell]] = [
        [str(period.date), period.sites, *(_figure(next(points), measure) for _ in trend.tokens)]
        for period in periods
    ]
    name, meaning = _WORDS[measure]
    return plain_table(
        measure,
        name if group is None else f"{name}: {group}",
        [f"{trend.every.capitalize()} to", "Sites", *trend.tokens],
        rows,
        f"Sites whose file {meaning}." if group is None else "",
    )


def _latest(trend: Trend) -> Table:
    points = trend.series[-len(trend.tokens) :]
    return plain_table(
        "latest",
        f"Four measures on {points[0].date}",
        ["Crawler", *(_WORDS[measure][0] for measure in MEASURES)],
        [[point.token, *(_figure(point, measure) for measure in MEASURES)] for point in points],
        f"Of {counted(points[0].sites, 'site')}. The middle two include the rules for all "
        "crawlers (`*`), which may be older than the crawler. `--measure` follows each over time.",
    )


def _denominators(trend: Trend) -> Table:
    return plain_table(
        "sites",
        "Which sites are counted",
        [f"{trend.every.capitalize()} to", "Sites", "Newly captured", "No rules", "Not readable"],
        [[str(x.date), x.sites, x.fresh, x.no_rules, x.unknown] for x in trend.periods],
        f"Sites not newly captured in the {trend.every} count by an earlier file. Those with no "
        "file or no rules, and those whose file could not be read, are in no share.",
    )


def _svg(trend: Trend, measure: str, groups: list[Group]) -> str:
    from botstance.render.census.chart import Panel, time_chart

    size = len(trend.tokens)
    panels = [
        Panel(
            "" if group is None else f"{trend.by}: {group}",
            [period.sites for period in trend.timelines[group].periods],
            [period.fresh for period in trend.timelines[group].periods],
            {
                token: [getattr(each, measure) for each in trend.timelines[group].series[at::size]]
                for at, token in enumerate(trend.tokens)
            },
        )
        for group in groups
    ]
    name, meaning = _WORDS[measure]
    sizes = sorted({period.sites for period in trend.periods} or {0})
    span = f"{sizes[0]:,} to {sizes[-1]:,}" if len(sizes) > 1 else f"{sizes[0]:,}"
    notes = [
        f"Whiskers are 95% Wilson intervals. A {trend.every} in which no counted site was captured "
        "has no point, and breaks the lines. Bars are the sites whose file had rules after each "
        f"{trend.every} ({'a fixed panel of ' * trend.panel}{span} in all): dark if captured in "
        f"that {trend.every}, pale if counted by an earlier file.",
        *(caution.replace("`", "") for caution in cautions(trend)),
        f"Store: SHA-256 {trend.captured.store_sha256[:16]}...",
    ]
    subtitle = f"Share of sites whose robots.txt {meaning}"
    return time_chart(name, subtitle, [period.date for period in trend.periods], panels, notes)
