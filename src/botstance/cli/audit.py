"""`botstance audit`, of one site or of a list."""

import os
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from botstance.audit.checks import AUDIT_RULES
from botstance.cli.brand_options import brand_options
from botstance.cli.bulk_options import nameserver_option, ranges_option
from botstance.cli.check import status_of
from botstance.cli.logs import log_format_option, trusted_proxy_option
from botstance.cli.options import (
    TargetReader,
    all_option,
    allow_private_option,
    as_of_option,
    files_argument,
    format_option,
    number_option,
    out_option,
    policy_options,
    standard_reader_options,
)
from botstance.cli.output import Status, complain, complain_of_rows, deliver, overall, show
from botstance.cli.rule_options import rule_options
from botstance.errors import InputError
from botstance.findings.catalog import FindingRule
from botstance.inputs.files import open_input
from botstance.policy.model import Policy
from botstance.render.brand import Brand
from botstance.render.terminal import safe

if TYPE_CHECKING:
    from botstance.funnel.site_log import LogSettings

_DEFAULT = click.core.ParameterSource.DEFAULT
_MOST_COMPLAINTS = 30


@click.command("audit")
@files_argument("targets", "URL...", required=False)
@number_option(
    "--pages", click.IntRange(1, 500), 100, "The most pages to sample when only the site is given."
)
@click.option(
    "--render",
    "renders",
    is_flag=True,
    help="Also see what Chromium shows of three pages. Needs the extra `render`.",
)
@click.option(
    "--save",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Save the capture, to audit it again offline.",
)
@click.option(
    "--census",
    metavar="DIR",
    type=click.Path(),
    help="A store of earlier captures. Adds the record for lawyers, with "
    "since when robots.txt has been in force.",
)
@click.option(
    "--logs",
    metavar="FILE",
    multiple=True,
    type=click.Path(),
    help="The site's access log, a folder or pattern of them, or the JSON that `logs` printed. "
    "Adds who came, was turned away and sent readers. May be repeated.",
)
@click.option(
    "--answers",
    metavar="DIR",
    type=click.Path(),
    help="A folder that `ask` filled for this site, to show whether assistants cite it.",
)
@log_format_option
@trusted_proxy_option
@ranges_option
@nameserver_option
@click.option("--offline", is_flag=True, help="Verify the log's crawlers by saved lists alone.")
@rule_options(AUDIT_RULES, "URL...")
@all_option("Show every vendor, the record for lawyers and, in text, the whole report.")
@format_option("text", "json", "markdown", "html")
@out_option
@brand_options
@allow_private_option
@as_of_option
@standard_reader_options
@policy_options
def command(
    targets: tuple[str, ...],
    pages: int,
    renders: bool,
    save: str | None,
    census: str | None,
    logs: tuple[str, ...],
    answers: str | None,
    log_format: str | None,
    proxies: tuple[str, ...],
    ranges: dict[str, list[str]],
    nameservers: tuple[str, ...],
    offline: bool,
    rules: list[FindingRule],
    everything: bool,
    output_format: str,
    out: str | None,
    brand: Brand | None,
    allow_private: bool,
    as_of: date,
    reader: TargetReader,
    policy: Policy | None,
) -> Status:
    """Audit a site beyond robots.txt, with a grade and fixes.

    Give a site, some of its pages, or a capture that --save wrote. Audit only a site that you look
    after: it is also requested under crawlers' names. Exit status 1 means a broken policy.
    With a folder for --out, the report is a page named after the site and the day.

    Or give a file that lists many sites, and a folder with --out. The same command resumes a
    stopped run, and after a finished one shows what has changed. Rows marked as rivals are only
    read as any crawler would read them. Only a list needs --allow-private. Its columns logs and
    answers stand for --logs and --answers.

    \b
    Example:
      botstance audit sites.csv --out audits
      botstance audit example.com --refuse training --format html -o audit.html
    """
    from botstance.audit.legal_record import open_store
    from botstance.audit.report import audit_report, load_or_capture
    from botstance.render.audit.report import audit_document, report_name
    from botstance.render.formats import render
    from botstance.render.json_lines import json_line
    from botstance.site.capture import save_capture

    def log_settings() -> "LogSettings":
        from botstance.funnel.site_log import LogSettings

        return LogSettings(
            log_format=log_format,
            trusted_proxies=proxies,
            ranges=ranges,
            offline=offline,
            nameservers=nameservers,
        )

    if _is_host_list(targets):
        if logs or answers:
            raise InputError(
                "--logs and --answers are for one site; a list has the columns logs and answers"
            )
        return _audit_list(
            targets[0],
            out,
            output_format,
            save,
            policy=policy,
            pages=pages,
            render=renders,
            ignore=[rule.name for rule in AUDIT_RULES.selection() if rule not in rules],
            brand=brand,
            census=census,
            log_settings=log_settings(),
            everything=everything,
            as_of=as_of,
            registry=reader.registry,
            settings=replace(reader.settings, allow_private=allow_private),
        )
    store = open_store(census)
    inputs = None
    if logs or answers:
        from botstance.funnel.join_to_audit import FunnelInputs

        inputs = FunnelInputs(list(targets), logs, answers, log_settings(), reader.registry)
        written = {os.path.realpath(each) for each in (out, save) if each}
        if log := next((each for each in inputs.logs if os.path.realpath(each) in written), None):
            raise InputError(f"{log!r} is read as a log, so it cannot be written")
    is_folder = out is not None and _is_folder(out)
    capture = load_or_capture(targets, reader.registry, reader.settings, pages, renders)
    if save:
        save_capture(capture, save)
    capture = inputs.with_log(capture) if inputs else capture
    report = audit_report(capture, reader.registry, as_of, policy, rules, store)
    if out and is_folder:
        if click.get_current_context().get_parameter_source("output_format") is _DEFAULT:
            output_format = "html"
        out = os.path.join(out, report_name(report, output_format))
    extra, additions = {}, []
    if inputs:
        from botstance.render.audit.funnel import funnel_additions, funnel_fields

        funnel = inputs.funnel(report)
        extra, additions = funnel_fields(funnel), funnel_additions(funnel)
        for sentence in funnel.sources.not_joined if out or output_format == "json" else ():
            complain(sentence)
    if output_format == "json":
        deliver([json_line(report, **extra)], out)
    else:
        document = audit_document(
            report,
            reader.registry,
            everything,
            brand=brand,
            additions=additions,
            with_record=bool(census),
        )
        lines = render(document, output_format)
        if output_format == "text" and not everything:
            lines += ["", "Add --all for the evidence, or -o report.html for a report to send."]
            if any(each.assumed for each in report.reach):
                lines.append("Add --render to confirm the reach that is assumed.")
        deliver(lines, out)
    if is_folder:
        show([safe(f"Wrote {out}.")], sys.stderr)
    return status_of(report)


def _is_folder(out: str) -> bool:
    """Whether the output is a folder. One that is named with a closing slash is made."""
    if out.endswith(("/", os.sep)):
        try:
            os.makedirs(out, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {out!r}: {error.strerror}") from error
    return os.path.isdir(out)


def _is_host_list(targets: Sequence[str]) -> bool:
    """Whether the one target is a file, or standard input, and no saved capture."""
    from botstance.site.capture import is_capture

    if len(targets) != 1 or not os.path.isfile(targets[0]):
        return list(targets) == ["-"]
    with open_input(targets[0]) as opened:
        return not is_capture(opened.head)


def _audit_list(
    host_list: str, out: str | None, output_format: str, save: str | None, **options: Any
) -> Status:
    """Run `audit_sites` with these options, and print its result."""
    from botstance.audit.many.folder import INDEX
    from botstance.audit.many.job import SiteAudit
    from botstance.audit.many.site_list import read_site_list
    from botstance.audit_folder import JSON_LINES, audit_sites
    from botstance.cli.bulk_options import progress_bar
    from botstance.render.audit.index import index_text

    if out is None or out == "-":
        # First, since it may be no list at all.
        read_site_list(host_list, options["registry"])
        raise InputError(f"{host_list!r} is a list of sites; name their folder with --out DIR")
    if save:
        raise InputError("--save is for one site; the folder keeps the captures of a list")
    if output_format == "markdown" or out.lower().endswith((".html", ".htm", ".json", ".jsonl")):
        raise InputError("a list is written as HTML to the folder --out, and shown as text or json")
    statuses: list[Status] = []

    def note_status(audit: SiteAudit) -> None:
        statuses.append(status_of(audit.report) if audit.report else Status.BAD_INPUT)

    run = audit_sites(host_list, out, progress=progress_bar, on_audit=note_status, **options)
    problems = [
        ": ".join(filter(None, [row.target, text]))
        for row in run.sites
        if (text := row.error or row.note)
    ]
    complain_of_rows(problems[:_MOST_COMPLAINTS], len(problems))
    if output_format == "json":
        with Path(out, run.folder, JSON_LINES).open(encoding="ascii") as lines:
            for line in lines:
                show([line.rstrip("\n")])
    else:
        show(index_text(run, os.path.join(out, INDEX)))
    return overall(statuses)
