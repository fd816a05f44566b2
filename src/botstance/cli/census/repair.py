"""`botstance census repair`."""

import click

from botstance.cli.census import shared_options as shared
from botstance.cli.options import format_option
from botstance.cli.output import Status, show
from botstance.render.census.collect import repair_text
from botstance.render.json_lines import json_line


@click.command("repair")
@shared.store_argument
@format_option()
def command(folder: str, output_format: str) -> Status:
    """Check a store, and set its damaged files aside.

    Every row that can still be trusted is kept. To get the rest back, run the same
    `census collect` commands again.

    \b
    Example:
      botstance census repair store
    """
    from botstance.census.repair import repair

    result = repair(folder)
    show([json_line(result)] if output_format == "json" else repair_text(result))
    return Status.FINE
