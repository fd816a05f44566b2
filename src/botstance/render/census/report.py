"""A census report as a document, which leads with the answer, and as JSON."""

from collections.abc import Sequence
from typing import get_args

from botstance._util.wording import counted
from botstance.census.counting import Counted
from botstance.census.reporting import CensusReport
from botstance.render.census.answer import INTERVALS, answer, split_summary
from botstance.render.census.tables import (
    ROW_TITLES,
    ShownParts,
    days_of,
    group_sections,
    groups_json,
    method_json,
    method_rows,
    table_of,
    tables_json,
)
from botstance.render.document import (
    Bar,
    BarChart,
    Block,
    Cell,
    Document,
    Figure,
    Prose,
    Section,
    Table,
)
from botstance.stance.access import Level

_MOST_BARS = 12
_METHOD = (
    "Each site counts once, by its latest capture or the one in force on the chosen day. Crawlers "
    "are counted over the sites with robots.txt rules (parsed files). Blocked everywhere "
    "means that no path is open, which is decided exactly and not from sample paths. The "
    "figures say what the files ask, not what crawlers do or what servers deny. A figure's id is "
    "TABLE/ROW/COLUMN, and the option --hosts lists the sites behind it. "
    f"Intervals are Wilson's. {INTERVALS}"
)


def ranked(report: CensusReport, tokens: Sequence[str]) -> list[str]:
    """The most often closed first."""
    rows = report.counted[None]["access"].rows
    return sorted(tokens, key=lambda token: -rows[token]["closed"].sites)


def census_document(report: CensusReport, selection: ShownParts, charts: bool) -> Document:
    tables = report.counted[None]
    tokens = selection.tokens
    sections = []
    if not selection.tables:
        opening: list[Block] = [*answer(report, tokens)]
        sections.append(Section("answer", "", opening + [_closed_chart(tables, tokens)] * charts))
        if report.split:
            sections.append(split_summary(report, report.split, tokens, charts))
    for topic in report.topics:
        blocks: list[Block] = []
        for query in topic.queries:
            if not selection.tables or query.id in selection.tables:
                blocks += [_outcome_chart(tables)] * (charts and query.id == "outcomes")
                blocks.append(table_of(tables[query.id], selection))
        if topic.id == "funnel" and not selection.tables:
            blocks.append(_inputs(report))
        if blocks:
            sections.append(Section(topic.id, topic.title, [Prose(topic.intro), *blocks]))
    if report.split:
        sections += group_sections(report.counted, report.split.name, selection)
    rows: list[list[Cell]] = [["Captures", days_of(report.captured)], *method_rows(report.method)]
    rows.append(["Store (SHA-256)", report.captured.store_sha256])
    rows += [["In force on", str(report.day)]] * bool(report.day)
    method = Table("method", "", ["Setting", "Value"], rows)
    sections.append(Section("method", "Method", [Prose(_METHOD), method]))
    subtitle = (
        f"Captures: {days_of(report.captured)}. Reading: {report.method.reading}. "
        f"Registry: {report.method.registry.version}."
    )
    sites = report.inputs.sites
    title = f"What {counted(sites, 'site')} {'tells' if sites == 1 else 'tell'} AI crawlers"
    return Document(title, subtitle, sections)


def _closed_chart(tables: dict[str, Counted], tokens: Sequence[str]) -> BarChart:
    bars = []
    for token in tokens[:_MOST_BARS]:
        row = tables["access"].rows[token]
        closed, by_name, wildcard = (
            row[f"closed{how}"] for how in ("", "-by-name", "-by-wildcard")
        )
        rest = closed.sites - by_name.sites - wildcard.sites
        bars.append(Bar(token, [by_name.sites, wildcard.sites, rest], closed.of))
    series = ["By name", "By rules for all crawlers", "By rules for another name"]
    if not any(bar.values[2] for bar in bars):
        series, bars = series[:2], [Bar(bar.label, bar.values[:2], bar.of) for bar in bars]
    note = (
        f"Of {counted(bars[0].of, 'site')} with robots.txt rules. The line under a bar, and the "
        f"range beside it, are its 95% interval. {INTERVALS}"
    )
    title = "Sites that block a crawler everywhere"
    return BarChart("closed", title, series, bars, note, intervals=True)


def _outcome_chart(tables: dict[str, Counted]) -> BarChart:
    rows = tables["outcomes"].rows
    sites = {ROW_TITLES["outcome"][name]: row["sites"] for name, row in rows.items()}
    bars = [Bar(title, [each.sites], each.of) for title, each in sites.items()]
    return BarChart("outcomes", "Sites by outcome", ["Sites"], bars, intervals=True)


def _inputs(report: CensusReport) -> Table:
    inputs = report.inputs
    steps = [
        ("rows", "Rows, records and files read", inputs.rows),
        ("bad", "... unreadable", inputs.bad),
        ("duplicates", "... duplicates", inputs.duplicates),
        ("other", "... not a robots.txt", inputs.other),
        ("pending", "... not yet collected", inputs.pending),
        *[("gaps", "... hosts that an archive did not show", inputs.gaps)] * bool(inputs.gaps),
        ("not-in-force", "... a site's other captures", inputs.not_in_force),
        ("sites", "... counted as sites", inputs.sites),
    ]
    rows: list[list[Cell]] = [
        [title, Figure(size, inputs.rows, f"input/{name}")] for name, title, size in steps
    ]
    return Table("input", "From the input to sites", ["", "Count"], rows)


def census_json(report: CensusReport) -> dict[str, object]:
    def counts(tables: dict[str, Counted]) -> dict[str, object]:
        return {
            "sites": tables["funnel"].rows[""]["sites"].sites,
            "outcomes": {name: row["sites"].sites for name, row in tables["outcomes"].rows.items()},
            "tokens": [_token_json(tables, token.token) for token in report.method.registry.tokens],
            "wildcard": _token_json(tables, "*"),
            "tables": tables_json(tables, report.chosen),
        }

    return {
        **method_json(report.method),
        "method": _METHOD,
        "store_sha256": report.captured.store_sha256,
        "date": report.day,
        "captured": report.captured,
        "input": report.inputs,
        **counts(report.counted[None]),
        "by": report.split and report.split.name,
        "by_note": report.split and report.split.note,
        "groups": groups_json(report.counted, counts),
    }


def _token_json(tables: dict[str, Counted], token: str) -> dict[str, object]:
    levels = tables["partial"].rows[token] | tables["access"].rows[token]
    return {
        "token": token,
        "named": levels["named"].sites,
        "root_disallowed": tables["measures"].rows[token]["root"].sites,
        "contested": tables["contested"].rows[token]["contested"].sites,
        "access": {level: levels[level].sites for level in get_args(Level)},
    }
