"""`botstance check`."""

from datetime import date

import click

from botstance.cli.options import (
    TargetReader,
    all_option,
    as_of_option,
    files_argument,
    format_option,
    policy_options,
    reader_options,
)
from botstance.cli.output import Status, complain, overall, show
from botstance.errors import InputError
from botstance.jobs.check import Report, report_on
from botstance.policy.model import Policy
from botstance.render.check.text import check_text, passed_line
from botstance.stance.authorship import has_only_a_switch


@click.command("check")
@files_argument("targets", "TARGET...")
@all_option("Show every vendor and crawler, and the report of a policy that is met.")
@format_option()
@as_of_option
@reader_options
@policy_options
def command(
    targets: tuple[str, ...],
    everything: bool,
    output_format: str,
    as_of: date,
    reader: TargetReader,
    policy: Policy | None,
) -> Status:
    """Show which AI companies a site blocks, and for what.

    A TARGET is a robots.txt file, - for standard input, a host or a URL. A policy that is met
    prints one line; exit status 1 means that the file blocks too much or too little.

    \b
    Example:
      botstance check example.com public/robots.txt
      botstance check public/robots.txt --refuse training --allow search
    """
    statuses: list[Status] = []
    for target, robots_txt in reader.each(targets):
        if isinstance(robots_txt, InputError):
            complain(robots_txt)
            statuses.append(Status.BAD_INPUT)
            continue
        report = report_on(target, robots_txt, as_of, policy)
        if output_format == "json":
            from botstance.render.json_lines import json_line

            show([json_line(report)])
        elif policy and report.policy and report.policy.status == "met" and not everything:
            show([passed_line(report, report.policy, policy)])
        else:
            gap = [""] if statuses else []
            is_fixed = has_only_a_switch(robots_txt.robots)
            show([*gap, *check_text(report, reader.registry, everything, is_fixed)])
        statuses.append(status_of(report))
    return overall(statuses)


def status_of(report: Report) -> Status:
    if report.policy is None:
        return Status.FINE if report.is_conclusive else Status.UNKNOWN
    return {"met": Status.FINE, "broken": Status.NO, "unknown": Status.UNKNOWN}[
        report.policy.status
    ]
