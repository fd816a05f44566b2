"""`botstance logs`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from botstance._util.wording import without_credentials
from botstance.cli.bulk_options import verifier_options
from botstance.cli.options import (
    all_option,
    complete_path,
    files_argument,
    format_option,
    out_option,
    with_options,
)
from botstance.cli.output import Status, complain, deliver
from botstance.render.json_lines import json_line

if TYPE_CHECKING:
    from botstance.render.logs.next_steps import Call
    from botstance.verification import Verifier

log_format_option = click.option(
    "--log-format",
    metavar="FORMAT",
    help="A format's name, or an nginx or Apache format string. Default: recognise it.",
)
trusted_proxy_option = click.option(
    "--trusted-proxy",
    "proxies",
    metavar="RANGE",
    multiple=True,
    help="Take the client from X-Forwarded-For behind this address or range, or behind a CDN "
    "(such as cloudflare, cloudfront or fastly) or private. May be repeated.",
)
# The logs, and how to read them.
log_options = with_options(
    files_argument("files", "FILE..."),
    click.option(
        "--host",
        metavar="HOST",
        help="The site that the log is of. Lines that name another host or port are left out.",
    ),
    log_format_option,
    trusted_proxy_option,
)


@click.command("logs")
@log_options
@click.option(
    "--robots",
    metavar="SOURCE",
    shell_complete=complete_path,
    help="Judge requests by a robots.txt: a file, a site, a folder of dated files or a store.",
)
@click.option(
    "--suspects", is_flag=True, help="Also list the networks that crawl under a browser's name."
)
@click.option(
    "--trap",
    "traps",
    metavar="PATH",
    multiple=True,
    help="A blocked path that no reader is shown. Whoever asks for it is a suspect. "
    "May be repeated.",
)
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(min=1),
    help="How many processes read. Default: one a core, up to 8, for large logs. One reads a pipe.",
)
@all_option("Show every table and more evidence.")
@format_option("text", "json", "csv", "markdown", "html", "cidr")
@out_option
@verifier_options
def command(
    files: tuple[str, ...],
    robots: str | None,
    host: str | None,
    log_format: str | None,
    proxies: tuple[str, ...],
    suspects: bool,
    traps: tuple[str, ...],
    workers: int | None,
    everything: bool,
    output_format: str,
    out: str | None,
    verifier: "Verifier",
) -> Status:
    """Show which AI bots came, whether they were real and obeyed.

    A FILE is an access log, plain or compressed, or - for standard input.
    `--format cidr` writes only the suspects, a network a line.

    \b
    Example:
      botstance logs access.log access.log.*.gz --robots public/robots.txt
    """
    from botstance.logs.job import read_logs

    report = read_logs(
        files,
        robots=robots,
        host=host,
        log_format=log_format,
        trusted_proxies=proxies,
        verifier=verifier,
        registry=verifier.registry,
        workers=workers,
        suspects=suspects or output_format == "cidr",
        traps=traps,
    )
    for error in report.errors:
        complain(error)
    if output_format == "json":
        deliver([json_line(report)], out)
    elif output_format == "cidr":
        for each in report.suspects_unchecked:
            complain(each)
        # An empty list would pass for an all-clear, and replace the one in force.
        if report.suspects_hidden_by and not report.suspects:
            return Status.UNKNOWN
        deliver([each.network for each in report.suspects or ()], out)
        return Status.BAD_INPUT if report.errors else Status.FINE
    else:
        from botstance.render.formats import render
        from botstance.render.logs.report import logs_document

        is_whole, draws = everything or output_format != "text", output_format == "html"
        call = _call(is_seen_only=out is None and sys.stdout.isatty())
        deliver(render(logs_document(report, is_whole, draws, call), output_format), out)
    if report.errors:
        return Status.BAD_INPUT
    return Status.UNKNOWN if report.is_unknown else Status.FINE


def _call(is_seen_only: bool) -> "Call":
    """This command's words. A report that may be passed on names no folder of this machine."""
    from botstance.logs.masking import FileNames
    from botstance.render.logs.next_steps import Call

    given = click.get_current_context().params
    lists = [(token, path) for token, paths in given["ranges"].items() for path in paths]
    names = FileNames([*given["files"], given["robots"] or "", *(path for _, path in lists)])

    def name_of(path: str) -> str:
        if path == "-":
            return "YOUR-FILE"
        if is_seen_only:
            return path
        return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else names.of(path)

    robots = given["robots"] and name_of(given["robots"])
    pairs = [
        ("--robots", robots and without_credentials(robots)),
        ("--host", given["host"]),
        ("--log-format", given["log_format"]),
        *(("--trusted-proxy", each) for each in given["proxies"]),
        *(("--ranges", f"{token}={name_of(path)}") for token, path in lists),
    ]
    options = [word for pair in pairs if pair[1] for word in pair]
    traps = [word for trap in given["traps"] for word in ("--trap", trap)]
    return Call(
        [name_of(each) for each in given["files"]],
        options + ["--offline"] * given["offline"],
        traps or ["--suspects"] * given["suspects"],
    )
