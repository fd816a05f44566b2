"""`botstance census diff`."""

from datetime import date
from typing import TYPE_CHECKING

import click

from botstance.cli.census import shared_options as shared
from botstance.cli.options import all_option, date_option
from botstance.cli.output import Status, deliver
from botstance.parallel.engines import Engine
from botstance.render.json_lines import json_line

if TYPE_CHECKING:
    from botstance.census.body_verdicts import Method
    from botstance.census.splits import Grouping


@click.command("diff")
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False), required=False)
@date_option(
    "--from", "since", help="The old side's day. With one store, the default is each site's first."
)
@date_option("--to", "until", help="The new side's day. Default: the latest captures.")
@all_option("Show every crawler.")
@shared.tokens_option("--agent", "tokens", help="Show these crawlers.")
@shared.hosts_option
@shared.by_option
@shared.judging_options("text", "json", "csv", "markdown", "html")
def command(
    old: str,
    new: str | None,
    since: date | None,
    until: date | None,
    everything: bool,
    tokens: tuple[str, ...],
    figure: str | None,
    grouping: "Grouping",
    output_format: str,
    out: str | None,
    method: "Method",
    engine: Engine,
) -> Status:
    """Compare two stores, or two dates of one.

    Exit status 1 means that some site changed what it blocks, and 3 that no site could
    be compared. `census trend` shows the course over time.

    \b
    Example:
      botstance census diff january february
      botstance census diff store --from 2026-01-01 --format html -o changes.html
      botstance census diff store --hosts closed/GPTBot/newly
    """
    from botstance.census.counts import cited, sites_of
    from botstance.census.database import open_database
    from botstance.census.diff import CHANGES, add_pairs, changes, compare
    from botstance.census.report import tokens_in
    from botstance.census.store import Store
    from botstance.census.trend import TREND_TOKENS
    from botstance.render.census.diff import diff_document, diff_json
    from botstance.render.census.tables import ShownParts, major_tokens
    from botstance.render.formats import render

    registry = method.registry
    chosen = tokens_in(registry, tokens)
    drawn = chosen or tokens_in(registry, TREND_TOKENS)
    wanted = None if figure is None else cited(changes(registry).queries, figure)
    stores = Store(old), None if new is None else Store(new)
    with open_database(method, engine) as database:
        add_pairs(database, *stores, since, until)
        split = grouping.split(database.sql, CHANGES.sites)
        if wanted is not None:
            hosts = sites_of(database.sql, CHANGES, wanted, split)
            deliver(shared.host_lines(hosts, output_format), out)
            return Status.FINE
        diff = compare(database, split)
    if output_format == "json":
        lines = [json_line(diff_json(diff))]
    else:
        shown = chosen or [*dict.fromkeys([*drawn, *major_tokens(registry)])]
        is_whole = everything or output_format == "csv"
        selection = ShownParts(shown, tables=list(diff.counted[None]), is_whole=is_whole)
        lines = render(
            diff_document(diff, drawn, selection, output_format == "html"), output_format
        )
    deliver(lines, out)
    if not diff.sites("compared"):
        return Status.UNKNOWN
    return Status.NO if diff.sites("changed") else Status.FINE
