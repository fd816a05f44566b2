"""The options of `filter` that say which capture judges a row, and what evidence is written."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

_OPTIONS = (
    click.option(
        "--date",
        metavar="DATE",
        help="Judge by the captures in force at the end of this day (UTC), not the latest.",
    ),
    click.option(
        "--date-column",
        metavar="NAME",
        help="Judge each row by the capture in force at the date in this column.",
    ),
    click.option(
        "--also-now",
        is_flag=True,
        help="With a date, drop a row that was refused then, or is now (in the last 90 days).",
    ),
    click.option(
        "--max-age",
        metavar="DAYS",
        type=click.IntRange(0, 36_500),
        help="A row is unknown if its capture is older. --fetch collects such a host again.",
    ),
    click.option(
        "--share-www",
        is_flag=True,
        help="Judge a host that has no capture by the same host with or without www.",
    ),
    click.option("--evidence", is_flag=True, help="Add the columns code, captured_at and digest."),
)


def date_options(command: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
