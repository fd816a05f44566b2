"""`botstance lint`."""

import os
from datetime import date

import click
from msgspec.structs import replace

from botstance.cli.options import (
    TargetReader,
    as_of_option,
    files_argument,
    format_option,
    standard_reader_options,
)
from botstance.cli.output import Status, complain, overall, show
from botstance.cli.rule_options import rule_options
from botstance.errors import InputError
from botstance.findings.catalog import FindingRule
from botstance.lint.rules import LINT_RULES
from botstance.lint.runner import LintReport, lint_report
from botstance.render.findings.github import annotations
from botstance.render.findings.text import LintTotals, report_text
from botstance.render.json_lines import json_line
from botstance.stance.capture import Capture
from botstance.stance.outcome import RobotsTxt, read_capture


@click.command("lint")
@files_argument("targets", "TARGET...", required=False)
@rule_options(LINT_RULES, "TARGET...")
@click.option("--fix", is_flag=True, help="Make the repairs that block and open nothing, in place.")
@click.option("--unsafe", is_flag=True, help="With --fix: also those that block or open something.")
@format_option("text", "json", "sarif", "github")
@as_of_option
@standard_reader_options
def command(
    targets: tuple[str, ...],
    rules: list[FindingRule],
    fix: bool,
    unsafe: bool,
    output_format: str,
    as_of: date,
    reader: TargetReader,
) -> Status:
    """Find where a robots.txt does not do what it appears to.

    A TARGET is a robots.txt file, - for standard input, a host or a URL. Exit status 1 means a
    warning or an error; notes alone give 0.

    \b
    Example:
      botstance lint public/robots.txt
      botstance lint public/robots.txt --fix
    """
    if unsafe and not fix:
        raise click.UsageError("--unsafe needs --fix")
    for target in targets if fix else ():
        if target == "-" or not os.path.isfile(target):
            raise InputError(f"{target!r}: --fix needs a file on this machine")
    statuses, errors, kept, totals = set(), [], [], LintTotals()
    for target, robots_txt in reader.each(list(dict.fromkeys(targets)) if fix else targets):
        try:
            if isinstance(robots_txt, InputError):
                raise robots_txt
            if fix:
                report = _fixed(target, robots_txt, as_of, rules, unsafe)
            else:
                report = lint_report(target, robots_txt, as_of, rules)
        except InputError as error:
            complain(error)
            errors.append(str(error))
            statuses.add(Status.BAD_INPUT)
            continue
        # Only SARIF, being one document, waits for the last report.
        if output_format == "sarif":
            kept.append(report)
        elif output_format == "json":
            show([json_line(report)])
        elif output_format == "github":
            show(annotations(report))
        else:
            show(report_text(report, is_withheld=not robots_txt.is_shown))
        totals.add(report, offers_fix=not fix)
        if not report.is_sound:
            statuses.add(Status.NO)
        elif not (report.is_seen and report.is_finished):
            statuses.add(Status.UNKNOWN)
    if output_format == "sarif":
        from botstance.render.findings.sarif import sarif

        show([sarif(kept, rules, errors)])
    elif output_format == "text":
        show(totals.text())
    return overall(statuses)


def _fixed(
    target: str, robots_txt: RobotsTxt, as_of: date, rules: list[FindingRule], unsafe: bool
) -> LintReport:
    """The report on what remains once the file is repaired in place."""
    from botstance._util.files import write_atomically
    from botstance.jobs.lint import repaired

    result = repaired(target, robots_txt, as_of, rules, unsafe)
    if result.applied:
        write_atomically(target, result.body)
        robots_txt = read_capture(
            Capture(result.body), registry=robots_txt.robots.fallbacks.registry
        )
    return replace(
        lint_report(target, robots_txt, as_of, rules),
        fixed=result.applied,
        held_back=result.unmade,
        effects=result.effects,
    )
