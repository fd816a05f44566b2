"""`botstance diff`."""

from collections.abc import Iterable
from datetime import date

import click

from botstance.audit.changes.job import diff
from botstance.cli.brand_options import brand_options
from botstance.cli.options import (
    TargetReader,
    as_of_option,
    complete_path,
    format_option,
    out_option,
    policy_options,
    reader_options,
)
from botstance.cli.output import Status, deliver
from botstance.jobs.diff import Difference
from botstance.policy.model import Policy
from botstance.render.brand import Brand
from botstance.render.edit.changes import difference_text
from botstance.render.json_lines import json_line


@click.command("diff")
@click.argument("old", shell_complete=complete_path)
@click.argument("new", shell_complete=complete_path)
@click.option(
    "--select", metavar="RULE,...", multiple=True, help="For audits: run only these rules."
)
@click.option(
    "--ignore", metavar="RULE,...", multiple=True, help="For audits: leave these rules out."
)
@format_option("text", "json", "markdown", "html")
@out_option
@brand_options
@as_of_option
@reader_options
@policy_options
def command(
    old: str,
    new: str,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    output_format: str,
    out: str | None,
    brand: Brand | None,
    as_of: date,
    reader: TargetReader,
    policy: Policy | None,
) -> Status:
    """Compare two robots.txt files, or two saved audits.

    Either may be a file, - for standard input, a host or a URL. Order and comments are no change.
    Exit status 1 means that some crawler gets another verdict or declared preference on some
    path, or that a License line came or went.

    For two audits that `audit --save` wrote, it also shows how reach and the grade moved, what was
    fixed and what is new, under your policy. Exit status 1 then means any change of the site.

    \b
    Examples:
      botstance diff public/robots.txt example.com
      botstance diff january.audit february.audit -o changes.html
    """
    found = diff(
        old,
        new,
        reading=reader.reading,
        policy=policy,
        select=select,
        ignore=ignore,
        as_of=as_of,
        registry=reader.registry,
        settings=reader.settings,
    )
    deliver(_lines(found, output_format, brand), out)
    return {True: Status.NO, False: Status.FINE, None: Status.UNKNOWN}[found.differs]


def _lines(found: Difference, output_format: str, brand: Brand | None) -> Iterable[str]:
    if output_format == "json":
        return [json_line(found)]
    if output_format == "text" and type(found) is Difference:
        return difference_text(found)
    from botstance.render.audit.changes import changes_document
    from botstance.render.formats import render

    return render(changes_document(found, brand), output_format)
