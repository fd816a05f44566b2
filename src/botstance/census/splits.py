"""The groups by which `--by` splits the sites, from the store's columns or a file of `--labels`."""

import os
import re
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from botstance._util.wording import counted, listed, shortened
from botstance.census.database import latest_captures
from botstance.census.rows import CAPTURES
from botstance.census.sql_text import literal
from botstance.errors import InputError
from botstance.inputs.files import open_input

MOST_GROUPS = 100
UNLABELLED, _OTHERS = "(none)", "(others)"
_BUILT_IN = {
    "rank": "rank",
    "tld": r"regexp_extract(host, '\.([a-z][a-z0-9-]*)(:\d+)?$', 1)",
    "source": "source",
}
# These tell where a capture came from, not what its site is, so a later one does not supersede it.
COLLECTIONS = ("set", "source")
_BANDED = re.compile(r"(.+):(\d+(?:,\d+)*)")
_RANK_BANDS = [10**power for power in range(2, 8)]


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


_SCHEMA = pa.schema([CAPTURES.field(name) for name in ("host", "rank", "columns")])
_ROWS_AT_ONCE = 50_000


class Grouping(NamedTuple):
    """A column to split sites by: the store's own, or one of a file of `labels`."""

    by: str | None = None
    labels: str | os.PathLike[str] | None = None

    def split(self, database: DuckDBPyConnection, sites: str) -> SiteSplit | None:
        """The split of the hosts in the view `sites`, if one is asked for."""
        if self.labels is None:
            return None if self.by is None else split_by(database, sites, self.by)
        rows, titles, bad = _read(path := os.fspath(self.labels))
        wanted = self.by or (titles[0] if len(titles) == 1 else "")
        if not {wanted.lower(), wanted.lower().rpartition(":")[0]} & {x.lower() for x in titles}:
            lack = f"has no column {shortened(wanted)!r}" if wanted else "needs --by"
            choice = f"choose {listed(titles, 12, 'or')}" if titles else "it holds only hosts"
            raise InputError(f"{path!r} {lack}; {choice}")
        database.register("label_rows", rows)
        # A host's own first row counts, or else that of the same host with or without `www`.
        database.execute(
            f"""CREATE TABLE labels AS FROM label_rows
            QUALIFY row_number() OVER (PARTITION BY host ORDER BY place) = 1;
            CREATE TABLE labelled AS
            SELECT site.host, NULL AS source, coalesce(own.host, twin.host) AS listed,
                if(own.host IS NULL, twin.rank, own.rank) AS rank,
                if(own.host IS NULL, twin.columns, own.columns) AS columns
            FROM (SELECT DISTINCT host FROM {sites}) AS site LEFT JOIN labels AS own USING (host)
            LEFT JOIN labels AS twin ON twin.host = if(
                site.host LIKE 'www.%', site.host[5:], 'www.' || site.host)"""
        )
        ((size, found),) = database.execute(
            "SELECT count(*), count(listed) FROM labelled"
        ).fetchall()
        if not found:
            raise InputError(f"no site of the store is in {path!r}")
        split = split_by(database, "labelled", wanted)
        ((torn,),) = database.execute(
            f"""SELECT count(*) FROM (SELECT host FROM label_rows GROUP BY host
                HAVING count(DISTINCT {split.sql}) > 1)
            WHERE host IN (SELECT listed FROM labelled)"""
        ).fetchall()
        database.execute(
            f"CREATE TABLE site_groups AS SELECT host AS site, {split.sql} AS grp FROM labelled"
        )
        notes = [
            f"The labels lack {counted(size - found, 'site')}, which count under {UNLABELLED}."
            * (found < size),
            f"They give {counted(torn, 'site')} more than one label; the first counts."
            * bool(torn),
            f"They have {counted(bad, 'row')} with no host." * bool(bad),
        ]
        group = "(SELECT any_value(site_groups.grp) FROM site_groups WHERE site_groups.site = host)"
        return split._replace(sql=group, is_joined=True, note=" ".join(filter(None, notes)))


def _read(path: str) -> tuple[pa.Table, list[str], int]:
    """The rows, the titles that can be split by, and how many rows have no host."""
    from botstance.census.collecting.host_lists import read_hosts

    with open_input(path) as opened:
        data = opened.read()
    titles: dict[str, None] = {}
    tables, rows, bad = [_SCHEMA.empty_table()], [], 0
    for each in read_hosts(data, opened.label):
        if isinstance(each, InputError):
            bad += 1
            continue
        titles |= dict.fromkeys([*["rank"] * (each.rank is not None), *each.columns])
        rows.append((each.origin.authority, each.rank, list(each.columns.items())))
        if len(rows) == _ROWS_AT_ONCE:
            tables.append(pa.table(list(zip(*rows, strict=True)), schema=_SCHEMA))
            rows = []
    tables += [pa.table(list(zip(*rows, strict=True)), schema=_SCHEMA)] if rows else []
    table = pa.concat_tables(tables)
    return table.append_column("place", pa.arange(0, table.num_rows)), list(titles), bad
