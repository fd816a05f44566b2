"""A census diff as a document and as JSON."""

from collections.abc import Sequence

from botstance._util.wording import counted
from botstance.census.counts import CountedTable
from botstance.census.diff import CensusDiff
from botstance.census.splits import SiteSplit
from botstance.render.cells import Cell, percent
from botstance.render.census.tables import (
    INTERVALS,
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
from botstance.render.document import Bar, BarChart, Block, Document, Items, Prose, Section

_BASE = (
    "Every share here is of the compared sites: those known on both sides, with or without rules. "
    "`census report` and `census trend` count only sites with rules, so their shares are higher."
)


def diff_document(
    diff: CensusDiff, tokens: Sequence[str], selection: ShownParts, charts: bool
) -> Document:
    """The diff as a document, which leads with whichever of `tokens` moved most."""
    tables = diff.counted[None]
    rows = tables["closed"].rows
    compared, changed = diff.sites("compared"), diff.sites("changed")
    mover = max(
        tokens, key=lambda token: abs(rows[token]["after"].sites - rows[token]["before"].sites)
    )
    closed, root = rows[mover], tables["root"].rows[mover]
    opening: list[Block] = [
        Prose(
            f"{changed:,} of {counted(compared, 'site')} ({percent(changed, compared)}) changed "
            "what they block for some crawler."
            if compared
            else "No site is known on both sides, so nothing can be compared.",
            "lead",
        ),
        Items(
            [
                f"{mover} blocked everywhere: {closed['before'].sites:,} before, "
                f"{closed['after'].sites:,} after. Home page blocked: {root['before'].sites:,} "
                f"and {root['after'].sites:,}.",
                f"In both: {diff.sites('both'):,}. Gained: {diff.sites('gained'):,}. "
                f"Lost: {diff.sites('lost'):,}.",
            ]
        ),
    ]
    if compared:
        opening.append(Prose(_BASE, "note"))
    if diff.not_recaptured:
        same = counted(diff.not_recaptured, "site")
        note = f"No change could be seen at {same}, where one capture stands for both sides."
        opening.append(Prose(note, "note"))
    if charts and compared:
        bars = [
            Bar(f"{token}, {side}", [rows[token][side].sites], compared)
            for token in tokens
            for side in ("before", "after")
        ]
        title = "Sites that block the crawler everywhere"
        opening.append(BarChart("sides", title, ["Blocked"], bars, intervals=True))
    blocks = [table_of(table, selection) for table in tables.values()]
    sections = [
        Section("answer", "", opening),
        Section(diff.topic.id, diff.topic.title, [Prose(diff.topic.intro), *blocks]),
    ]
    if diff.split:
        sections.insert(1, _split_summary(diff, diff.split, mover, charts))
        sections += group_sections(diff.counted, diff.split.name, selection)
    sections.append(method_section(diff.method, {"old ": diff.old, "new ": diff.new}))
    subtitle = f"Old captures: {days_of(diff.old)}. New captures: {days_of(diff.new)}."
    return Document("What changed for AI crawlers", subtitle, sections)


def _split_summary(diff: CensusDiff, split: SiteSplit, token: str, charts: bool) -> Section:
    closed = {group: diff.counted[group]["closed"].rows[token] for group in split.groups}
    rows: list[list[Cell]] = []
    for group, row in closed.items():
        before, after = figure(row["before"]), figure(row["after"])
        moves = figure(row["newly"], False), figure(row["no-longer"], False)
        rows.append([group, before.of, before, before.range, after, after.range, *moves])
    header = [split.name, "Compared sites", "Before", "95% interval", "After", "95% interval"]
    title = f"Sites that block {token} everywhere, by group"
    note = f"{split.note} {INTERVALS}".strip()
    blocks: list[Block] = [plain_table("split", title, [*header, "Newly", "No longer"], rows, note)]
    bars = [
        Bar(f"{group}, {side}", [row[side].sites], row[side].of)
        for group, row in closed.items()
        for side in ("before", "after")
        if row[side].of
    ]
    if charts and bars:
        blocks.insert(0, BarChart("split", title, ["Blocked"], bars, intervals=True))
    return Section("split", f"By {split.name}", blocks)


def diff_json(diff: CensusDiff) -> dict[str, object]:
    def counts(tables: dict[str, CountedTable]) -> dict[str, object]:
        return {
            "sites": {name: each.sites for name, each in tables["sites"].rows[""].items()},
            "tokens": [
                {
                    "token": token.token,
                    **{
                        table: {
                            name: each.sites
                            for name, each in tables[table].rows[token.token].items()
                        }
                        for table in ("closed", "root", "named")
                    },
                }
                for token in diff.method.registry.tokens
            ],
            "tables": tables_json(tables, ()),
        }

    return {
        **method_json(diff.method),
        "old": diff.old,
        "new": diff.new,
        **counts(diff.counted[None]),
        "not_recaptured": diff.not_recaptured,
        "by": diff.split and diff.split.name,
        "by_note": diff.split and diff.split.note,
        "groups": groups_json(diff.counted, counts),
    }
