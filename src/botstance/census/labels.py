"""A table of sites and their labels, which is joined to a store at the moment of counting."""

import os
from typing import NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from botstance._util.wording import counted, listed, shortened
from botstance.census.counting import UNLABELLED, SiteSplit, split_by
from botstance.census.rows import CAPTURES
from botstance.errors import InputError
from botstance.inputs.files import open_input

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
