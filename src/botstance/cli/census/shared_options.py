"""The options that the `census` commands share, and the output of `--hosts`."""

from collections.abc import Iterable
from datetime import date

import click

from botstance.cli.bulk_options import engine_options
from botstance.cli.options import (
    Decorator,
    as_of_option,
    complete_token,
    date_option,
    format_option,
    option_group,
    out_option,
    reading_option,
    registry_option,
    with_options,
)
from botstance.cli.output import complain
from botstance.registry import Registry
from botstance.render.json_lines import json_line
from botstance.render.terminal import safe

_TOKENS = "botstance.tokens"

store_argument = click.argument("folder", metavar="DIR", type=click.Path(readable=False))
day_option = date_option(
    "--date",
    "day",
    help="Count the captures in force at the end of this day (UTC), not the latest.",
)
lint_option = click.option("--lint", is_flag=True, help="Also run the lint rules, which is slower.")


def _grouping(by: str | None, labels: str | None) -> object:
    from botstance.census.splits import Grouping

    return Grouping(by, labels)


by_option = option_group(
    "grouping",
    _grouping,
    click.option(
        "--by",
        metavar="COLUMN",
        help="Split by a column of the host list or of --labels, or by rank, tld or source. "
        "COLUMN:100,1000 makes bands that end at those numbers.",
    ),
    click.option(
        "--labels",
        metavar="FILE",
        type=click.Path(readable=False, allow_dash=True),
        help="A table of sites with their rank, sector or other columns. Nothing is fetched.",
    ),
)
hosts_option = click.option(
    "--hosts", "figure", metavar="ID", help="List the hosts behind the figure with this id."
)


def tokens_option(*names: str, help: str, is_passed: bool = True) -> Decorator:
    """The registry of the command's `method` gains those of the tokens that it lacks."""
    return click.option(
        *names,
        metavar="TOKEN,...",
        multiple=True,
        shell_complete=complete_token,
        callback=note_tokens,
        expose_value=is_passed,
        help=help,
    )


def note_tokens(
    ctx: click.Context, _param: click.Parameter, lists: tuple[str, ...]
) -> tuple[str, ...]:
    ctx.meta.setdefault(_TOKENS, []).extend(lists)
    return lists


def _method(registry: Registry, reading: str, as_of: date) -> object:
    from botstance.census.body_verdicts import Method
    from botstance.registry.extra_tokens import notices, with_extra_tokens

    widened = with_extra_tokens(registry, click.get_current_context().meta.get(_TOKENS, ()))
    for notice in notices(widened):
        complain(notice)
    return Method(widened, reading, as_of)


def judging_options(*formats: str) -> Decorator:
    """Give a command its `output_format`, `out`, `engine` and `method`."""
    method_options = option_group("method", _method, reading_option, registry_option, as_of_option)
    return with_options(format_option(*formats), out_option, engine_options, method_options)


def host_lines(hosts: Iterable[str], output_format: str) -> Iterable[str]:
    from botstance.render.formats import csv_lines

    if output_format == "json":
        return (json_line({"host": host}) for host in hosts)
    if output_format == "csv":
        return csv_lines([host] for group in (["host"], hosts) for host in group)
    if output_format != "text":
        raise click.UsageError("--hosts prints text, json or csv")
    return map(safe, hosts)
