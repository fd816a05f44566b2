"""Counted tables as a document's tables and as JSON, for `census report` and `census diff`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple, TypeVar

import botstance
from botstance._util.intervals import share_fields
from botstance._util.wording import counted
from botstance.census.body_verdicts import Method
from botstance.census.counts import CitableCount, CountedTable, Group
from botstance.census.report import Captured
from botstance.census.tables.model import MEASURES, Column
from botstance.registry import Registry
from botstance.render.cells import Cell, Estimate
from botstance.render.document import Prose, Section, Table

INTERVALS = (
    "An interval allows for chance, as if the sites were a random sample. It does not allow for "
    "how they were chosen."
)
_Counts = TypeVar("_Counts")
_MOST_ROWS = 10
# For a table that `--table` cannot ask for, so that its id is of no use to a reader.
plain_table = partial(Table, shows_id=False, wraps_header=True)
_WHICH_SITES = {
    "@parsed": " with robots.txt rules",
    "@visited": " whose signals were collected",
    "@home": " whose home page was read",
    "@legal": " with a legal page that was read",
}
# By a table's key: what its first column is called, and the rows that people know by other words.
_KEY_TITLES = {
    "token": "Crawler",
    "vendor": "Company",
    "stance": "Company and use",
    "name": "Name, as written",
    "rule": "Mistake",
    "home": "Home page",
    "kind": "Kind of statement",
}
ROW_TITLES = {
    "token": {"*": "Any other (*)"},
    "measure": MEASURES,
    "outcome": {
        "parsed": "A file with rules (parsed)",
        "html": "A web page instead (html)",
        "empty": "A file without rules (empty)",
        "absent": "No file (absent)",
        "refused": "Request denied",
        "unreachable": "Site unreachable",
    },
}
_WIDE = ("access", "fallback", "contested")
# In these tables, a row is worth showing only if this column of it is not zero.
_ONLY_WITH = {
    "fallback": "falls-back",
    "contested": "contested",
    "shape": "named",
    "naming": "named",
    "sharing": "named",
    "lint": "sites",
}


class ShownParts(NamedTuple):
    """The rows and tables that people are shown."""

    # In order.
    tokens: Sequence[str]
    # Those of the tables that go into detail, and their vendors.
    few: Sequence[str] = ()
    vendors: Sequence[str] = ()
    tables: Sequence[str] = ()
    # Also the other rows, the columns of zeros, and every table for each group of a split.
    is_whole: bool = False
    # Rows go by their ids, as a program wants them.
    keeps_ids: bool = False


def major_tokens(registry: Registry) -> list[str]:
    """The tokens by which the major vendors let a site govern training, search and answers."""
    names = (
        registry[control.token].token
        for vendor in registry.vendors
        for use, policy in vendor.uses.items()
        if vendor.major and use != "user"
        for control in policy.controls
    )
    return [*dict.fromkeys(names)]


def figure(count: CitableCount, shows_share: bool = True) -> Estimate:
    return Estimate(count.sites, count.of, count.id, shows_share)


def table_of(table: CountedTable, selection: ShownParts) -> Table:
    query = table.query
    rows = _shown_rows(table, selection)
    columns = [
        column
        for column in query.columns
        if selection.is_whole
        or not column.optional
        or any(table.rows[row][column.id].sites for row in rows)
    ]

    def cell(row: str, column: Column) -> Cell:
        return figure(table.rows[row][column.id], column.shows_share)

    key = query.key or ""
    titles = {} if selection.keeps_ids else ROW_TITLES.get(key, {})
    cells: list[list[Cell]]
    if query.transposed:
        header = ["", *(titles.get(row) or row[:1].upper() + row[1:] or "Count" for row in rows)]
        cells = [[column.title, *(cell(row, column) for row in rows)] for column in columns]
    else:
        header = [_KEY_TITLES.get(key, key.capitalize()), *(column.title for column in columns)]
        cells = [[titles.get(row, row), *(cell(row, column) for column in columns)] for row in rows]
    note = f"{_denominators(table, columns)} {query.note}".strip() if rows else "None."
    return Table(query.id, query.title, header, cells, note, wraps_header=True)


def group_sections(
    groups: dict[Group, dict[str, CountedTable]], name: str, selection: ShownParts
) -> list[Section]:
    chosen = selection.tables
    return [
        Section(
            f"{name}={group}",
            f"{name}: {group}",
            [
                table_of(each, selection)
                for id_, each in tables.items()
                if not chosen or id_ in chosen
            ],
        )
        for group, tables in groups.items()
        if group is not None and (chosen or selection.is_whole)
    ]


def _denominators(table: CountedTable, columns: list[Column]) -> str:
    first = next(iter(table.rows.values()))
    totals = {column.of: first[column.id].of for column in columns if column.of.startswith("@")}
    if len(totals) != 1:
        return ""
    ((name, total),) = totals.items()
    nouns = {"@served": "served file", "@compared": "compared site"}
    return f"Of {counted(total, nouns.get(name, 'site'))}{_WHICH_SITES.get(name, '')}."


def _shown_rows(table: CountedTable, selection: ShownParts) -> list[str]:
    query, rows = table.query, list(table.rows)
    if selection.is_whole:
        return [*dict.fromkeys([*selection.tokens, *rows])] if query.key == "token" else rows
    if query.key == "token":
        tokens = selection.tokens if query.id in _WIDE or not selection.few else selection.few
        rows = [token for token in (*tokens, "*") if token in table.rows]
    elif query.key == "vendor":
        rows = [row for row in rows if row in selection.vendors]
    elif query.key == "stance":
        rows = [row for row in rows if row.rpartition("/")[0] in selection.vendors]
    elif query.most:
        rows = rows[:_MOST_ROWS]
    if column := _ONLY_WITH.get(query.id):
        rows = [row for row in rows if table.rows[row][column].sites]
    if query.key == "rule":
        rows.sort(key=lambda row: -table.rows[row]["sites"].sites)
    return rows


def tables_json(tables: dict[str, CountedTable], chosen: Sequence[str]) -> list[dict[str, object]]:
    return [
        {
            "id": query.id,
            "title": query.title,
            "note": query.note,
            "columns": {column.id: column.title for column in query.columns},
            "figures": [
                {"id": id_, "row": row, "column": column, "count": sites, "of": of}
                | share_fields(sites, of)
                for row, counts in rows.items()
                for column, (id_, sites, of) in counts.items()
            ],
        }
        for query, rows in tables.values()
        if not chosen or query.id in chosen
    ]


def groups_json(
    groups: Mapping[Group, _Counts], counts: Callable[[_Counts], dict[str, object]]
) -> list[dict[str, object]]:
    return [{"group": name, **counts(each)} for name, each in groups.items() if name is not None]


def method_json(method: Method) -> dict[str, object]:
    return {
        "version": botstance.__version__,
        "reading": method.reading,
        "registry_version": method.registry.version,
        "as_of": method.as_of,
    }


def method_section(
    method: Method, captures: dict[str, Captured], prose: str = "", day: date | None = None
) -> Section:
    """How the figures came about. `captures` has each store by the word before its titles."""
    rows: list[list[Cell]] = [
        [f"{side}captures".capitalize(), days_of(each)] for side, each in captures.items()
    ]
    rows += [
        ["Reading", method.reading],
        ["Registry", method.registry.version],
        ["Vendors' rules as of", method.as_of.isoformat()],
        ["Software", f"botstance {botstance.__version__}"],
    ]
    for side, each in captures.items():
        rows.append([f"{side}store".capitalize() + " (SHA-256)", each.store_sha256])
    if day:
        rows.append(["In force on", str(day)])
    table = Table("method", "", ["Setting", "Value"], rows)
    return Section("method", "Method", [Prose(prose), table] if prose else [table])


def days_of(captured: Captured) -> str:
    first, last, undated = captured.first, captured.last, captured.undated
    if first is None:
        return "undated" if undated else "none"
    days = str(first) if first == last else f"{first} to {last}"
    return f"{days}, and {undated:,} undated" if undated else days
