"""Counts the report's tables in DuckDB, and lists the sites behind any figure."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from botstance._util.wording import listed, shortened
from botstance.census.outcomes import with_outcomes
from botstance.census.sql_text import literal, rows_of, with_settings
from botstance.census.tables.model import Basis, Column, CountQuery, Facts
from botstance.errors import InputError

MOST_GROUPS = 100
UNLABELLED, _OTHERS = "(none)", "(others)"
_BUILT_IN = {
    "rank": "rank",
    "tld": r"regexp_extract(host, '\.([a-z][a-z0-9-]*)(:\d+)?$', 1)",
    "source": "source",
}
# These tell where a capture came from, not what its site is, so a later one does not supersede it.
COLLECTIONS = ("set", "source")
_IDS = 1 << 48
# Up to here, planning a query on one thread is most of its cost, and memory is no concern.
_FEW_SITES = 100_000
_PLANNERS = 3
_BANDED = re.compile(r"(.+):(\d+(?:,\d+)*)")
_RANK_BANDS = [10**power for power in range(2, 8)]

# A value of the split, or None for all sites together.
Group = str | None
# By group and row, the value of each column.
_Found = dict[Group, dict[str, list[int]]]


class SiteSplit(NamedTuple):
    name: str
    # Gives a site's group.
    sql: str
    groups: list[str]
    # The groups are counted from the view `sites_by_group`, where a site may be in several.
    overlaps: bool = False
    # The groups come from a file of labels, with what did not fit the store.
    is_joined: bool = False
    note: str = ""


def latest_captures(name: str, captures: str, key: str, prefix: str = "") -> str:
    """The SQL that makes a view of the latest of the captures for each key, and `NAME_ids`."""
    # Time and id are packed into one number, which an aggregate can keep on disk.
    return f"""CREATE OR REPLACE TABLE {name}_ids AS
        SELECT max(epoch_us(coalesce(time, '0001-01-01'))::HUGEINT * {_IDS} + id) AS latest
        FROM {captures} GROUP BY {key};
        CREATE OR REPLACE TABLE {name}_ids AS FROM {prefix}outcomes
        WHERE id IN (SELECT (latest & {_IDS - 1})::BIGINT FROM {name}_ids);
        CREATE OR REPLACE VIEW {name} AS {with_outcomes(f"{prefix}stored", f"{name}_ids")}"""


def split_by(database: DuckDBPyConnection, sites: str, choice: str) -> SiteSplit:
    """The split for `COLUMN`, or for `COLUMN:100,1000`: bands that end at those values."""
    if sites == "sites" and choice.lower() in COLLECTIONS:
        split = split_by(database, "sites_so_far", choice)
        database.execute(latest_captures("sites_by_group", "sites_so_far", f"host, {split.sql}"))
        return split._replace(overlaps=True)
    query = f"SELECT DISTINCT unnest(map_keys(columns)) FROM {sites} ORDER BY 1"
    own = [name for (name,) in database.execute(query).fetchall()]
    columns = _BUILT_IN | {name: f"trim(columns[{literal(name)}])" for name in own}
    spellings = {name.lower(): name for name in columns} | {name: name for name in columns}
    wanted, ends = choice, []
    if choice.lower() not in spellings and (banded := _BANDED.fullmatch(choice)):
        wanted, ends = banded[1], sorted({int(end) for end in banded[2].split(",")})
    name = spellings.get(wanted) or spellings.get(wanted.lower())
    if name is None:
        known = listed(columns, 12, "or")
        raise InputError(f"no column {shortened(wanted)!r} to split by; choose {known}")
    if ends or name.lower() == "rank":
        return _bands(database, sites, name, columns[name], ends or _RANK_BANDS)
    value = f"coalesce(nullif({columns[name]}, ''), '{UNLABELLED}')"
    groups = _largest(database, sites, value)
    if len(groups) <= MOST_GROUPS:
        return SiteSplit(name, value, groups)
    kept = groups[: MOST_GROUPS - 1]
    among = ", ".join(map(literal, kept))
    sql = f"CASE WHEN {value} IN ({among}) THEN {value} ELSE '{_OTHERS}' END"
    return SiteSplit(name, sql, [*dict.fromkeys([*kept, _OTHERS])])


def _bands(
    database: DuckDBPyConnection, sites: str, name: str, column: str, ends: list[int]
) -> SiteSplit:
    if len(ends) > MOST_GROUPS - 2:
        raise InputError(f"too many bands; give at most {MOST_GROUPS - 2}")
    first = f"1-{ends[0]}" if name.lower() == "rank" else f"up-to-{ends[0]}"
    labels = [first, *(f"{low + 1}-{high}" for low, high in pairwise(ends)), f"over-{ends[-1]}"]
    number = f"try_cast({column} AS DOUBLE)"
    cases = " ".join(
        f"WHEN {number} <= {end} THEN '{label}'" for end, label in zip(ends, labels, strict=False)
    )
    sql = f"CASE WHEN {number} IS NULL THEN '{UNLABELLED}' {cases} ELSE '{labels[-1]}' END"
    present = _largest(database, sites, sql)
    if present == [UNLABELLED]:
        raise InputError(f"no site has a number for {shortened(name)!r} to make bands of")
    return SiteSplit(name, sql, [label for label in (*labels, UNLABELLED) if label in present])


def _largest(database: DuckDBPyConnection, sites: str, value: str) -> list[str]:
    query = f"SELECT {value} FROM {sites} GROUP BY 1 ORDER BY count(*) DESC, 1"
    return [each for (each,) in database.execute(f"{query} LIMIT {MOST_GROUPS + 1}").fetchall()]


class CitableCount(NamedTuple):
    id: str
    sites: int
    of: int


class Counted(NamedTuple):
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
) -> dict[Group, dict[str, Counted]]:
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
    counted: dict[Group, dict[str, Counted]] = {group: {} for group in populations}
    for query in queries:
        for group, population in populations.items():
            rows = found[query.id].get(group, {})
            counted[group][query.id] = _counted(query, group, rows, population)
    return counted


def _all_rows(
    database: DuckDBPyConnection, queries: Sequence[CountQuery], at_once: bool
) -> dict[str, _Found]:
    def ask(facts: Facts, connection: DuckDBPyConnection) -> dict[str, _Found]:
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
) -> Counted:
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
    return Counted(query, rows)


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
