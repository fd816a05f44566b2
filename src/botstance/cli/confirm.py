"""`botstance confirm`."""

from datetime import date

import click

from botstance.cli.options import (
    TargetReader,
    as_of_option,
    complete_path,
    format_option,
    policy_options,
    standard_reader_options,
)
from botstance.cli.output import Status, show
from botstance.jobs.confirm import confirm
from botstance.policy.model import Policy
from botstance.render.edit.last_step import confirmation_text
from botstance.render.json_lines import json_line

_STATUSES = {"done": Status.FINE, "differs": Status.NO, "unknown": Status.UNKNOWN}


@click.command("confirm")
@click.argument("site")
@click.argument("expected", metavar="[FILE]", required=False, shell_complete=complete_path)
@format_option()
@as_of_option
@standard_reader_options
@policy_options
def command(
    site: str,
    expected: str | None,
    output_format: str,
    as_of: date,
    reader: TargetReader,
    policy: Policy | None,
) -> Status:
    """Fetch the live file, and say whether your edit is there.

    It says "Done" if the site's robots.txt has the effect of FILE and meets the policy; give
    either, or both. Otherwise it says what differs and who wrote it, and exits with status 1.

    \b
    Example:
      botstance confirm example.com public/robots.txt --policy botstance.toml
    """
    found = confirm(
        site,
        expected,
        policy=policy,
        as_of=as_of,
        registry=reader.registry,
        settings=reader.settings,
    )
    show([json_line(found)] if output_format == "json" else confirmation_text(found))
    return _STATUSES[found.status]
