"""`botstance census sql`."""

import json
import sys
from collections.abc import Iterable
from datetime import date
from itertools import chain, islice
from typing import TYPE_CHECKING

import click

from botstance.cli.census import shared_options as shared
from botstance.cli.output import Status, deliver
from botstance.parallel.engines import Engine
from botstance.render.json_lines import json_line

if TYPE_CHECKING:
    from botstance.census.body_verdicts import Method
    from botstance.census.user_sql import QueryResult

# Text has to see every row to align its columns.
_MOST_TEXT_ROWS = 10_000


@click.command("sql")
@shared.store_argument
@click.argument("query")
@shared.tokens_option(
    "--agent", help="Add these tokens, which the registry lacks, to the views.", is_passed=False
)
@shared.day_option
@shared.judging_options("text", "json", "csv", "markdown", "parquet")
def command(
    folder: str,
    query: str,
    day: date | None,
    output_format: str,
    out: str | None,
    method: "Method",
    engine: Engine,
) -> Status:
    """Query a store with DuckDB's SQL. A QUERY of - is read from standard input.

    The views are sites, captures, agents, stances, names, platforms, preferences, findings, tokens,
    bodies, home_pages, page_signals, reservations and side_files. For every capture, of any date,
    there are capture_agents, capture_stances, capture_names, capture_platforms,
    capture_preferences and capture_findings. `DESCRIBE agents` lists a view's columns.

    \b
    Example:
      botstance census sql store "SELECT access, count(*) FROM agents
                                  WHERE token = 'GPTBot' GROUP BY ALL"
    """
    from botstance.census.store import Store
    from botstance.census.user_sql import open_for_query, run_query, save_result

    octets = sys.stdin.buffer.read() if query == "-" else query.encode(errors="replace")
    query = octets.decode("utf-8-sig", "replace")
    with open_for_query(Store(folder), method, engine, day, query) as database:
        if output_format == "parquet":
            save_result(database, query, str(out))
            return Status.FINE
        answer = run_query(database, query, output_format == "json")
        lines: Iterable[str]
        if output_format == "json":
            # JSON has no NaN or Infinity.
            rows = (json.loads(text, parse_constant=lambda _: None) for (text,) in answer.rows)
            lines = map(json_line, rows)
        else:
            lines = _table(answer, output_format)
        deliver(lines, out)
    return Status.FINE


def _table(answer: "QueryResult", output_format: str) -> Iterable[str]:
    from botstance.render.document import Table
    from botstance.render.formats import csv_lines, markdown_table, text_table

    if output_format == "csv":
        return csv_lines(chain([answer.header], answer.rows))
    rows = [
        ["" if cell is None else str(cell) for cell in row]
        for row in islice(answer.rows, _MOST_TEXT_ROWS + 1)
    ]
    if len(rows) > _MOST_TEXT_ROWS:
        raise click.UsageError(
            f"the answer has over {_MOST_TEXT_ROWS:,} rows; add a LIMIT, or --format csv or json"
        )
    table = Table("", "", answer.header, rows)
    return text_table(table) if output_format == "text" else markdown_table(table)
