"""`botstance census trend`."""

from datetime import date
from typing import TYPE_CHECKING

import click

from botstance.cli.census import shared_options as shared
from botstance.cli.options import date_option
from botstance.cli.output import Status, complain, deliver
from botstance.parallel.engines import Engine

if TYPE_CHECKING:
    from botstance.census.body_verdicts import Method
    from botstance.census.splits import Grouping
    from botstance.census.trend import Every


@click.command("trend")
@shared.store_argument
@click.option(
    "--every",
    type=click.Choice(["week", "month"], case_sensitive=False),
    default="month",
    help="The period. A week ends on Sunday. Default: month.",
)
@shared.tokens_option("--agent", "tokens", help="Count these crawlers.")
@click.option(
    "--measure",
    type=click.Choice(["closed-by-name", "closed", "root-disallowed", "named"], False),
    default="closed-by-name",
    help="What the chart and the tables show. JSON and CSV hold all four. Default: closed-by-name.",
)
@date_option("--from", "since", help="Start with the period of this day, not the first capture's.")
@date_option("--to", "until", help="End with the period of this day, not the last capture's.")
@click.option(
    "--panel", is_flag=True, help="Count only the sites that have a parsed file in every period."
)
@shared.by_option
@shared.judging_options("text", "json", "csv", "markdown", "html", "svg")
def command(
    folder: str,
    every: "Every",
    tokens: tuple[str, ...],
    measure: str,
    since: date | None,
    until: date | None,
    panel: bool,
    grouping: "Grouping",
    output_format: str,
    out: str | None,
    method: "Method",
    engine: Engine,
) -> Status:
    """Count week by week, or month by month, what sites tell AI crawlers.

    In each period a site counts once, by the capture in force at its end. Exit status 3 means
    that no period has a parsed file.

    \b
    Example:
      botstance census trend store
      botstance census trend store --every week --agent GPTBot,CCBot -o trend.csv
      botstance census trend store --from 2024-01-01 --panel -o trend.svg
    """
    from botstance.census.report import tokens_in
    from botstance.census.store import Store
    from botstance.census.trend import TREND_TOKENS, run_trend
    from botstance.render.census.trend import cautions, trend_lines

    chosen = tokens_in(method.registry, tokens) or tokens_in(method.registry, TREND_TOKENS)
    trend = run_trend(
        Store(folder),
        method,
        engine,
        chosen,
        every,
        grouping=grouping,
        panel=panel,
        since=since,
        until=until,
    )
    deliver(trend_lines(trend, measure.replace("-", "_"), output_format), out)
    if output_format in ("json", "csv", "svg"):
        for caution in cautions(trend):
            complain(caution)
    return Status.FINE if any(period.sites for period in trend.periods) else Status.UNKNOWN
