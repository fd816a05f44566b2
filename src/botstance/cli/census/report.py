"""`botstance census report`."""

from contextlib import closing
from datetime import date
from itertools import chain, islice
from typing import TYPE_CHECKING

import click

from botstance.cli.census import shared_options as shared
from botstance.cli.options import all_option
from botstance.cli.output import Status, deliver
from botstance.parallel.engines import Engine
from botstance.render.json_lines import json_line

if TYPE_CHECKING:
    from botstance.census.body_verdicts import Method
    from botstance.census.report import CensusReport, ReportRequest
    from botstance.census.splits import Grouping


@click.command("report")
@shared.store_argument
@click.option("--full", "is_full", is_flag=True, help="In text, show every table, not the summary.")
@all_option("Show every table, with every crawler, vendor and group.")
@click.option(
    "--table", "tables", metavar="ID", multiple=True, help="Show only this table. May be repeated."
)
@shared.hosts_option
@shared.by_option
@shared.tokens_option("--agent", "tokens", help="Show these crawlers, and count them together.")
@click.option(
    "--cross",
    "pairs",
    metavar="TOKEN,TOKEN",
    multiple=True,
    callback=shared.note_tokens,
    help="Cross-tabulate two crawlers. May be repeated.",
)
@shared.tokens_option("--training", help="The crawlers that 'no training' blocks.")
@shared.tokens_option("--answers", help="The crawlers that 'yes to answers' leaves open.")
@shared.lint_option
@shared.day_option
@shared.judging_options("text", "json", "csv", "markdown", "html")
def command(
    folder: str,
    is_full: bool,
    everything: bool,
    tables: tuple[str, ...],
    figure: str | None,
    grouping: "Grouping",
    tokens: tuple[str, ...],
    pairs: tuple[str, ...],
    training: tuple[str, ...],
    answers: tuple[str, ...],
    lint: bool,
    day: date | None,
    output_format: str,
    out: str | None,
    method: "Method",
    engine: Engine,
) -> Status:
    """Count what the sites of a store tell AI crawlers.

    Each site counts once, by its latest capture. A figure's id is TABLE/ROW/COLUMN; JSON and CSV
    give them all, each with its 95% interval.

    \b
    Example:
      botstance census report store
      botstance census report store --by sector --format html -o census.html
      botstance census report store --labels tranco.csv --by rank
      botstance census report store --hosts access/GPTBot/closed-by-name
    """
    from botstance.census.report import ReportRequest, hosts_behind, run_report
    from botstance.census.store import Store
    from botstance.render.census.report import brief_tables

    store = Store(folder)
    request = ReportRequest(tables, grouping, day, tokens, pairs, training, answers, lint)
    if figure is None:
        is_brief = output_format == "text" and not (is_full or everything or tables)
        report = run_report(store, method, engine, request, brief_tables(request) * is_brief)
        deliver(_lines(report, request, output_format, is_brief, everything), out)
        return Status.FINE
    with closing(hosts_behind(store, method, engine, request, figure)) as hosts:
        # A wrong id is refused before a header is printed.
        first = list(islice(hosts, 1))
        deliver(shared.host_lines(chain(first, hosts), output_format), out)
    return Status.FINE


def _lines(
    report: "CensusReport",
    request: "ReportRequest",
    output_format: str,
    is_brief: bool,
    everything: bool,
) -> list[str]:
    from msgspec.structs import replace

    from botstance.render.census.report import brief, census_document, census_json, ranked
    from botstance.render.census.tables import ShownParts, major_tokens
    from botstance.render.formats import render

    if output_format == "json":
        return [json_line(census_json(report))]
    registry, tokens = report.method.registry, list(report.questions.tokens)
    if not request.tokens:
        tokens = ranked(report, [*dict.fromkeys([*tokens, *major_tokens(registry)])])
    few = [token for token in tokens if token in report.questions.tokens]
    vendors = [registry[token].vendor for token in few]
    is_csv = output_format == "csv"
    selection = ShownParts(tokens, few, vendors, report.chosen, everything or is_csv, is_csv)
    document = census_document(report, selection, output_format == "html")
    if is_brief:
        document = replace(document, brief=brief(report, request, selection))
    return render(document, output_format)
