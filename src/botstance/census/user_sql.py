"""The `census sql` job: checks a user's query, and runs it on the views of a store."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection, DuckDBPyRelation, StatementType

from botstance.census.body_verdicts import Method
from botstance.census.database import Database, open_census
from botstance.census.sql_text import literal, rows_of
from botstance.census.store import Store
from botstance.errors import InputError
from botstance.parallel.engines import Engine

_NUMBER = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")
# Each is of a site's counted capture, and has a twin `capture_NAME` of every capture.
_OF_SITES = ("agents", "stances", "names", "platforms", "preferences", "findings")


@contextmanager
def open_for_query(
    store: Store, method: Method, engine: Engine, day: date | None, query: str
) -> Iterator[Database]:
    """The store's database, with the costly views only if the query names them."""

    def names(views: str) -> bool:
        return bool(re.search(rf"\b({views})\b", query, re.IGNORECASE))

    if names("bodies"):
        # DuckDB reads no checksums.
        store.files("bodies", thorough=True)
    lint, signals = (
        names("findings|capture_findings"),
        names("home_pages|page_signals|reservations"),
    )
    with open_census(store, method, engine, day, lint, signals) as database:
        if names("side_files"):
            database.add_side_files(store)
        yield database


class QueryResult(NamedTuple):
    header: list[str]
    rows: Iterator[tuple[Any, ...]]


def _prepared(database: Database, query: str) -> DuckDBPyRelation:
    """The query's result, which is also the view `query_result`."""
    statements = database.sql.extract_statements(query)
    if [each.type for each in statements] != [StatementType.SELECT]:
        hint = (
            "a PIVOT needs ON column IN (values)"
            if "pivot" in query.lower()
            else "the store is read-only"
        )
        raise InputError(f"give one SELECT query; {hint}")
    _check_joins(database.sql, query)
    database.add_details()
    # The query's own ORDER BY has to outlast the view.
    database.sql.execute("SET preserve_insertion_order = true")
    relation = database.sql.sql(statements[0])
    relation.create_view("query_result")
    return relation


def query_table(database: Database, query: str) -> pa.Table:
    return _prepared(database, query).to_arrow_table()


def save_result(database: Database, query: str, path: str) -> None:
    _prepared(database, query)
    database.save_parquet("FROM query_result", path)


def run_query(database: Database, query: str, as_json: bool) -> QueryResult:
    """The query's rows: each one JSON text, or else numbers and DuckDB's spelling of the rest."""
    relation = _prepared(database, query)
    if as_json:
        return QueryResult(
            ["json"], rows_of(database.sql, "SELECT to_json(query_result) FROM query_result")
        )
    columns = ", ".join(
        f"#{index}" if _NUMBER.fullmatch(kind.id) else f"#{index}::VARCHAR"
        for index, kind in enumerate(relation.types, 1)
    )
    return QueryResult(
        relation.columns, rows_of(database.sql, f"SELECT {columns} FROM query_result")
    )


def _check_joins(database: DuckDBPyConnection, query: str) -> None:
    """Raise InputError for a join to `captures` without `id`, which would mix up the dates."""
    ((tree,),) = database.execute(f"SELECT json_serialize_sql({literal(query)})").fetchall()
    nodes = list(_nodes(json.loads(tree)))
    own = {each["key"].lower() for node in nodes for each in node.get("cte_map", {}).get("map", ())}
    for select in (node for node in nodes if node.get("type") == "SELECT_NODE"):
        joined = list(_joined(select["from_table"]))
        views = {each.get("table_name", "").lower() for each in joined} - own
        if "captures" not in views or _uses_id(joined, select["where_clause"]):
            continue
        for name in _OF_SITES:
            if views & {name, f"capture_{name}"}:
                raise InputError(
                    "a host has several captures, so this join would put a verdict under another "
                    f"capture's date; write: capture_{name} JOIN captures USING (id, host)"
                )


def _uses_id(joined: list[dict[str, Any]], where: object) -> bool:
    names = [name for each in joined for name in each.get("using_columns", ())]
    tests = _nodes([where, *(each.get("condition") for each in joined)])
    names += [each["column_names"][-1] for each in tests if each.get("type") == "COLUMN_REF"]
    is_natural = any(each.get("ref_type") == "NATURAL" for each in joined)
    return is_natural or "id" in map(str.lower, names)


def _joined(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The joins and tables of a FROM clause, but not those of its subqueries."""
    yield table
    if table["type"] == "JOIN":
        yield from _joined(table["left"])
        yield from _joined(table["right"])


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node
