"""A census report as a document, as the short summary that plain text shows, and as JSON."""

from collections.abc import Iterator, Sequence
from typing import get_args

from botstance._util.wording import counted, listed, shortened, words_in
from botstance.census.counts import CitableCount, CountedTable
from botstance.census.report import CensusReport, ReportRequest
from botstance.census.splits import SiteSplit
from botstance.render.cells import Cell, Estimate, Figure, percent
from botstance.render.census.tables import (
    INTERVALS,
    ROW_TITLES,
    ShownParts,
    days_of,
    figure,
    group_sections,
    groups_json,
    method_json,
    method_section,
    plain_table,
    table_of,
    tables_json,
)
from botstance.render.document import Bar, BarChart, Block, Document, Items, Prose, Section, Table
from botstance.stance.access import Level

_INTERVAL = "95% interval"
_MOST_TOKENS = 12
_MOST_SPLIT_TOKENS = 3
_MOST_GROUPS = 12
_LONGEST_GROUP = 24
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
        opening: list[Block] = [*_answer(report, tokens)]
        sections.append(Section("answer", "", opening + [_closed_chart(tables, tokens)] * charts))
        if report.split:
            sections.append(_split_summary(report, report.split, tokens, charts))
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
    sections.append(method_section(report.method, {"": report.captured}, _METHOD, report.day))
    subtitle = (
        f"Captures: {days_of(report.captured)}. Reading: {report.method.reading}. "
        f"Registry: {report.method.registry.version}."
    )
    sites = report.inputs.sites
    title = f"What {counted(sites, 'site')} {'tells' if sites == 1 else 'tell'} AI crawlers"
    return Document(title, subtitle, sections)


def _closed_chart(tables: dict[str, CountedTable], tokens: Sequence[str]) -> BarChart:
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


def _outcome_chart(tables: dict[str, CountedTable]) -> BarChart:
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
    def counts(tables: dict[str, CountedTable]) -> dict[str, object]:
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


def _token_json(tables: dict[str, CountedTable], token: str) -> dict[str, object]:
    levels = tables["partial"].rows[token] | tables["access"].rows[token]
    return {
        "token": token,
        "named": levels["named"].sites,
        "root_disallowed": tables["measures"].rows[token]["root"].sites,
        "contested": tables["contested"].rows[token]["contested"].sites,
        "access": {level: levels[level].sites for level in get_args(Level)},
    }


def _answer(report: CensusReport, tokens: Sequence[str]) -> Iterator[Block]:
    """What the sites say to the first of the tokens, and which sites that leaves out."""
    tables = report.counted[None]
    if not tables["funnel"].rows[""]["parsed"].sites:
        yield Prose(_found(report), "lead")
        return
    token = tokens[0]
    row = tables["access"].rows[token]
    closed = row["closed"]
    ways = [
        f"{row[f'closed-by-{way}'].sites:,} {words}"
        for way, words in (
            ("name", "by name"),
            ("wildcard", "by rules for all crawlers"),
            ("fallback", "by rules for another crawler"),
            ("prefix", "by part of its name"),
        )
        if way == "name" or row[f"closed-by-{way}"].sites
    ]
    yield Prose(
        f"{token} is blocked everywhere by {closed.sites:,} of {counted(closed.of, 'site')} with "
        f"robots.txt rules ({figure(closed).share}; 95% interval {figure(closed).range})"
        + (f": {listed(ways)}." if closed.sites else "."),
        "lead",
    )
    nearly = tables["partial"].rows[token]["closed-except"]
    root = tables["measures"].rows[token]["root"]
    in_vain = tables["naming"].rows[token]["changes-nothing"]
    policy = tables["policy"].rows["exact"]["yes-answers"]
    training, answers = report.questions.training, report.questions.answers
    yield Items(
        [
            f"Blocked but for some pages: {nearly.sites:,} more. Blocked from the home page: "
            f"{root.sites:,} in all.",
            f"Named by {_with_share(row['named'])}. On {in_vain.sites:,} of them, naming it "
            "changes nothing.",
            f"No training, yes to AI answers: {_with_share(policy)}, blocking "
            f"{listed(training, 4)} but not {listed(answers, 4, 'or')}.",
            *_contested(tables, token),
            _found(report),
            *_beyond(tables),
        ]
    )


def _contested(tables: dict[str, CountedTable], token: str) -> Iterator[str]:
    if (contested := tables["contested"].rows[token]["contested"]).sites:
        yield f"Contested on {_with_share(contested)}: the file can be read in two ways."


def _beyond(tables: dict[str, CountedTable]) -> Iterator[str]:
    if "prose" in tables and (clauses := tables["prose"].rows[""]["candidates"]).of:
        yield (
            f"Beyond robots.txt: of {counted(clauses.of, 'site')} whose legal pages were read, "
            f"{clauses.sites:,} may restrict AI training or mining there."
        )


def _range(estimate: Estimate) -> str:
    """The interval, aligned under its title as a number is."""
    return estimate.range.rjust(len(_INTERVAL))


def _with_share(count: CitableCount) -> str:
    return f"{counted(count.sites, 'site')} ({percent(count.sites, count.of)})"


def _found(report: CensusReport) -> str:
    tables = report.counted[None]
    steps = tables["funnel"].rows[""]
    sites, parsed, unknown = (steps[name].sites for name in ("sites", "parsed", "unknown"))
    rest = [
        f"{size:,} {words}"
        for size, words in (
            (sites - parsed - unknown, "with no file or no rules (open to all)"),
            (unknown, "that could not be read (unknown)"),
        )
        if size
    ]
    if not sites:
        found = "There is no site to count."
    elif not parsed:
        found = f"No site is known to have robots.txt rules: {listed(rest)}."
    elif rest:
        found = f"Left out of these shares, of {counted(sites, 'site')}: {listed(rest)}."
    else:
        found = "Every site has robots.txt rules, so none is left out of these shares."
    if report.inputs.gaps:
        found += f" An archive showed nothing of {counted(report.inputs.gaps, 'listed host')}."
    if report.inputs.pending:
        found += f" The collection is unfinished: {report.inputs.pending:,} more are pending."
    return found


def brief_tables(request: ReportRequest) -> list[str]:
    """The tables that `brief` reads, besides those of every report."""
    return ["naming", "policy", "prose", "causes", *_added_by(request)]


def _added_by(request: ReportRequest) -> list[str]:
    options = {
        "policy": request.training or request.answers,
        "together": len(words_in(request.tokens)) > 1,
        "cross": request.pairs,
        "lint": request.lint,
    }
    return [kind for kind, is_given in options.items() if is_given]


def brief(report: CensusReport, request: ReportRequest, selection: ShownParts) -> list[Section]:
    """Two screens: the answer, one table, and the way to the rest. An option adds its table."""
    tables = report.counted[None]
    blocks = [*_answer(report, selection.tokens)]
    if report.split:
        blocks.append(_split_table(report, report.split, selection.tokens, is_brief=True))
    elif tables["funnel"].rows[""]["parsed"].sites:
        blocks.append(_overview(tables, selection))
    elif report.inputs.sites:
        blocks.append(table_of(tables["causes"], selection))
    added = _added_by(request)
    blocks += [table_of(x, selection) for id_, x in tables.items() if id_.split(":")[0] in added]
    blocks.append(
        Prose(
            "The figures say what sites ask, not what crawlers do. --full shows every table; "
            f"-o report.html adds charts. Store: SHA-256 {report.captured.store_sha256[:16]}..."
        )
    )
    return [Section("answer", "", blocks)]


def _overview(tables: dict[str, CountedTable], selection: ShownParts) -> Table:
    others = [token for token in selection.tokens if token not in selection.few]
    shown = {*selection.few, *others[: max(0, _MOST_TOKENS - len(selection.few))]}
    rows: list[list[Cell]] = []
    for token in filter(shown.__contains__, selection.tokens):
        row = tables["access"].rows[token]
        closed = figure(row["closed"])
        counts = row["closed-by-name"], row["named"], tables["contested"].rows[token]["contested"]
        rows.append([token, closed, _range(closed), *(figure(each, False) for each in counts)])
    header = [
        "Crawler",
        "Blocked everywhere",
        _INTERVAL,
        "Blocked by name",
        "Sites that name it",
        "Contested",
    ]
    note = f"Contested: the answer depends on how the crawler reads the file. {INTERVALS}"
    title = "How many sites block each crawler"
    return plain_table("overview", title, header, rows, note)


def _split_summary(
    report: CensusReport, split: SiteSplit, tokens: Sequence[str], charts: bool
) -> Section:
    blocks: list[Block] = [_split_table(report, split, tokens)]
    if charts:
        closed = {x: report.counted[x]["access"].rows[tokens[0]]["closed"] for x in split.groups}
        bars = [Bar(f"{name} ({x.of:,})", [x.sites], x.of) for name, x in closed.items()]
        title = f"Sites that block {tokens[0]} everywhere"
        note = "Of the sites with rules, whose number is in brackets. With 95% intervals."
        blocks.insert(0, BarChart("split", title, ["Blocked"], bars, note, intervals=True))
    return Section("split", f"By {split.name}", blocks)


def _split_table(
    report: CensusReport, split: SiteSplit, tokens: Sequence[str], is_brief: bool = False
) -> Table:
    shown = tokens[: 1 if is_brief else _MOST_SPLIT_TOKENS]
    groups = split.groups[:_MOST_GROUPS] if is_brief else split.groups
    rows: list[list[Cell]] = []
    for group in groups:
        tables = report.counted[group]
        sizes = [figure(tables["funnel"].rows[""][name], False) for name in ("sites", "parsed")]
        closed = [figure(tables["access"].rows[token]["closed"]) for token in shown]
        if is_brief:
            rows.append([shortened(group, _LONGEST_GROUP), *sizes, closed[0], _range(closed[0])])
        else:
            rows.append([group, *sizes, *closed])
    header = [split.name, "Sites", "Sites with rules", *(f"Block {token}" for token in shown)]
    notes = ["Shares are of each group's sites with rules.", *filter(None, [split.note])]
    if split.overlaps:
        notes.append("A site counts in every group that has a capture of it.")
    if len(groups) < len(split.groups):
        notes.append(f"--full shows all {len(split.groups)} groups.")
    if is_brief:
        header.append(_INTERVAL)
        notes.append(INTERVALS)
    notes.append("With --table or --all, the other tables are split too.")
    title = "Blocked everywhere, by group"
    return plain_table("split", title, header, rows, " ".join(notes))
