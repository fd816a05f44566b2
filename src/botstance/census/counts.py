"""Counts the tables of a report or a diff in DuckDB, and lists the sites behind any figure."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from botstance._util.wording import listed, shortened
from botstance.census.splits import SiteSplit
from botstance.census.sql_text import literal, rows_of, with_settings
from botstance.census.tables.model import Basis, Column, CountQuery, FactQuery
from botstance.errors import InputError

# Up to here, planning a query on one thread is most of its cost, and memory is no concern. So
# several are planned at once: they take half of such a report's time.
_FEW_SITES = 100_000
_PLANNERS = 3
# A value of the split, or None for all sites together.
Group = str | None
# By group and row, the value of each column.
_Found = dict[Group, dict[str, list[int]]]


class CitableCount(NamedTuple):
    id: str
    sites: int
    of: int


class CountedTable(NamedTuple):
    """One table for one group of sites: by row, then by column."""

    query: CountQuery
    rows: dict[str, dict[str, CitableCount]]


def figure_id(query: CountQuery, row: str, column: Column, group: Group) -> str:
    place = f"{query.id}/{row}/{column.id}" if query.key else f"{query.id}/{column.id}"
    return place if group is None else f"{place}@{group}"


def count(
    database: DuckDBPyConnection,
    basis: Basis,
    queries: Sequence[CountQuery],
    split: SiteSplit | None,
) -> dict[Group, dict[str, CountedTable]]:
    """Each table by its id, for all sites and then for each group."""
    groups = f"unnest([NULL, {split.sql}])" if split else "NULL::VARCHAR"
    members = f"SELECT {groups} AS grp, {basis.kept} FROM {basis.sites}"
    if split and split.overlaps:
        members = f"""SELECT NULL::VARCHAR AS grp, {basis.kept} FROM {basis.sites}
            UNION ALL SELECT {split.sql}, {basis.kept} FROM {basis.sites}_by_group"""
    database.execute(
        f"""CREATE TABLE weights AS
        SELECT grp, NULL::VARCHAR AS site, {basis.kept}, count(*) AS n
        FROM ({members}) GROUP BY ALL;
        CREATE TABLE profiles AS {basis.profiles}"""
    )
    populations: dict[Group, dict[str, int]] = {
        group: dict.fromkeys(basis.populations, 0)
        for group in (None, *(split.groups if split else ()))
    }
    sums = ", ".join(f"coalesce(sum(n) FILTER ({test}), 0)" for test in basis.populations.values())
    for group, *sizes in database.execute(
        f"SELECT grp, {sums} FROM weights GROUP BY grp"
    ).fetchall():
        populations[group] = dict(zip(basis.populations, sizes, strict=True))
    found = _all_rows(database, queries, max(populations[None].values()) <= _FEW_SITES)
    counted: dict[Group, dict[str, CountedTable]] = {group: {} for group in populations}
    for query in queries:
        for group, population in populations.items():
            rows = found[query.id].get(group, {})
            counted[group][query.id] = _counted(query, group, rows, population)
    return counted


def _all_rows(
    database: DuckDBPyConnection, queries: Sequence[CountQuery], at_once: bool
) -> dict[str, _Found]:
    def ask(facts: FactQuery, connection: DuckDBPyConnection) -> dict[str, _Found]:
        connection.execute(f"CREATE TEMP TABLE {facts.name} AS {facts.sql}")
        found = {each.id: _rows(connection, each) for each in queries if each.facts == facts}
        connection.execute(f"DROP TABLE {facts.name}")
        return found

    every = dict.fromkeys(query.facts for query in queries)
    with ThreadPoolExecutor(_PLANNERS) as threads:
        if at_once:
            parts = threads.map(ask, every, [with_settings(database.cursor()) for _ in every])
        else:
            parts = (ask(facts, database) for facts in every)
        return {name: rows for part in parts for name, rows in part.items()}


def _rows(database: DuckDBPyConnection, query: CountQuery) -> _Found:
    sums = ", ".join(
        f"coalesce({query.counts} FILTER ({column.where}), 0) AS c{index}"
        for index, column in enumerate(query.columns)
    )
    key = query.key or "''"
    sql = f"SELECT grp, {key} AS label, {sums} FROM {query.facts.name} GROUP BY ALL"
    if query.most:
        sql = f"""FROM ({sql})
            QUALIFY row_number() OVER (PARTITION BY grp ORDER BY c0 DESC, label) <= {query.most}"""
    found: _Found = {}
    for group, row, *values in database.execute(f"{sql} ORDER BY c0 DESC, label").fetchall():
        found.setdefault(group, {})[row] = values
    return found


def _counted(
    query: CountQuery, group: Group, found: dict[str, list[int]], population: dict[str, int]
) -> CountedTable:
    ids = [column.id for column in query.columns]
    rows = {}
    for row in dict.fromkeys([*(query.rows if query.key else [""]), *found]):
        values = population | dict(zip(ids, found.get(row) or [0] * len(ids), strict=True))
        rows[row] = {
            column.id: CitableCount(
                figure_id(query, row, column, group), values[column.id], values[column.of]
            )
            for column in query.columns
        }
    return CountedTable(query, rows)


class Cited(NamedTuple):
    query: CountQuery
    row: str
    column: Column
    group: Group


def query_named(queries: Sequence[CountQuery], name: str) -> CountQuery:
    for query in queries:
        if query.id.lower() == name.lower():
            return query
    known = listed([query.id for query in queries])
    raise InputError(f"no table {shortened(name)!r}; the tables are {known}")


def cited(queries: Sequence[CountQuery], figure: str) -> Cited:
    """The figure that an id names."""
    name, _, rest = figure.partition("/")
    query = query_named(queries, name)
    columns = {column.id: column for column in query.columns}
    row_pattern = "(.+?)/" if query.key else "()"
    match = re.fullmatch(f"{row_pattern}({'|'.join(columns)})(?:@(.*))?", rest, re.DOTALL)
    if match is None:
        raise InputError(
            f"no figure {shortened(figure)!r}; write {query.id}/{'ROW/' if query.key else ''}"
            f"COLUMN, where COLUMN is {listed(columns, last='or')}"
        )
    row = next((each for each in query.rows if each.lower() == match[1].lower()), None)
    if row is None and query.rows:
        rows = listed(query.rows, 6, "or")
        raise InputError(f"{query.id} has no row {shortened(match[1])!r}; choose {rows}")
    return Cited(query, row or match[1], columns[match[2]], match[3])


def sites_of(
    database: DuckDBPyConnection, basis: Basis, figure: Cited, split: SiteSplit | None
) -> Iterator[str]:
    query, row, column, group = figure
    sites, among = basis.sites, "true"
    if group is not None:
        if split is None:
            raise InputError(f"the figure is for the group {shortened(group)!r}; add its --by")
        if group not in split.groups:
            groups = listed(split.groups, 8, "or")
            raise InputError(f"no group {shortened(group)!r}; choose {groups}")
        among = f"{split.sql} = {literal(group)}"
        if split.overlaps:
            sites += "_by_group"
    in_row = f"{query.key} = {literal(row)}" if query.key else "true"
    database.execute(
        f"""CREATE TEMP VIEW weights AS
        SELECT NULL::VARCHAR AS grp, host AS site, {basis.kept}, 1 AS n
        FROM {sites} WHERE {among};
        CREATE TEMP VIEW profiles AS {basis.profiles}"""
    )
    rows = rows_of(
        database,
        f"""SELECT DISTINCT site FROM ({query.facts.sql})
        WHERE {in_row} AND ({column.where}) ORDER BY site""",
    )
    return (site for (site,) in rows)
