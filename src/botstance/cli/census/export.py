"""`botstance census export`."""

from datetime import date
from typing import TYPE_CHECKING

import click

from botstance.cli.census import shared_options as shared
from botstance.cli.options import all_option
from botstance.cli.output import Status, deliver
from botstance.parallel.engines import Engine
from botstance.render.json_lines import json_line

if TYPE_CHECKING:
    from botstance.census.body_verdicts import Method


@click.command("export")
@shared.store_argument
@shared.tokens_option("--agent", "tokens", help="Give these tokens for every host.")
@all_option("Give every token for every host.")
@shared.lint_option
@shared.day_option
@shared.judging_options("json", "csv", "parquet")
def command(
    folder: str,
    tokens: tuple[str, ...],
    everything: bool,
    lint: bool,
    day: date | None,
    output_format: str,
    out: str | None,
    method: "Method",
    engine: Engine,
) -> Status:
    """Write a record for each host, as JSON, CSV or Parquet.

    By default `agents` holds the tokens that a group of their own or a fallback binds, and those
    that differ from `*` in being contested. `wildcard` answers for the rest.

    \b
    Example:
      botstance census export store --agent GPTBot,ClaudeBot -o hosts.jsonl
    """
    from botstance.census.database import open_census
    from botstance.census.export import SiteExport
    from botstance.census.report import tokens_in
    from botstance.census.store import Store
    from botstance.render.formats import csv_lines

    registry = method.registry
    names = [each.token for each in registry.tokens] if everything else tokens_in(registry, tokens)
    store = Store(folder)
    signals = store.count("signals") > 0
    with open_census(store, method, engine, day, lint, signals) as database:
        export = SiteExport(database, names, lint, signals)
        if output_format == "parquet":
            export.save_parquet(str(out))
        elif output_format == "csv":
            deliver(csv_lines(export.csv_rows()), out)
        else:
            deliver(map(json_line, export.records()), out)
    return Status.FINE
