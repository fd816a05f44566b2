"""The answer that opens a census report, and the summary that plain text shows by default."""

from collections.abc import Iterator, Sequence

from botstance._util.wording import counted, listed, shortened, words_in
from botstance.census.counting import CitableCount, Counted, SiteSplit
from botstance.census.reporting import CensusReport, Request
from botstance.render.census.tables import ShownParts, figure, table_of
from botstance.render.document import (
    Bar,
    BarChart,
    Block,
    Cell,
    Estimate,
    Items,
    Prose,
    Section,
    Table,
    percent,
)

INTERVALS = (
    "An interval allows for chance, as if the sites were a random sample. It does not allow for "
    "how they were chosen."
)
_INTERVAL = "95% interval"
_MOST_TOKENS = 12
_MOST_SPLIT_TOKENS = 3
_MOST_GROUPS = 12
_LONGEST_GROUP = 24


def answer(report: CensusReport, tokens: Sequence[str]) -> Iterator[Block]:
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


def _contested(tables: dict[str, Counted], token: str) -> Iterator[str]:
    if (contested := tables["contested"].rows[token]["contested"]).sites:
        yield f"Contested on {_with_share(contested)}: the file can be read in two ways."


def _beyond(tables: dict[str, Counted]) -> Iterator[str]:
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


def brief_tables(request: Request) -> list[str]:
    """The tables that `brief` reads, besides those of every report."""
    return ["naming", "policy", "prose", "causes", *_added_by(request)]


def _added_by(request: Request) -> list[str]:
    options = {
        "policy": request.training or request.answers,
        "together": len(words_in(request.tokens)) > 1,
        "cross": request.pairs,
        "lint": request.lint,
    }
    return [kind for kind, is_given in options.items() if is_given]


def brief(report: CensusReport, request: Request, selection: ShownParts) -> list[Section]:
    """Two screens: the answer, one table, and the way to the rest. An option adds its table."""
    tables = report.counted[None]
    blocks = [*answer(report, selection.tokens)]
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


def _overview(tables: dict[str, Counted], selection: ShownParts) -> Table:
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
    return Table("overview", title, header, rows, note, shows_id=False, wraps_header=True)


def split_summary(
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
    return Table("split", title, header, rows, " ".join(notes), shows_id=False, wraps_header=True)
