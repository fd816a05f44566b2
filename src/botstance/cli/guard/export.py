"""`botstance guard export`."""

import os
import sys
from typing import TYPE_CHECKING

import click

from botstance._util.files import write_atomically
from botstance.cli.guard.options import guard_options
from botstance.cli.options import complete_path, format_option
from botstance.cli.output import Status, show
from botstance.errors import InputError
from botstance.guard.export import SERVERS, dialect_of
from botstance.render.json_lines import json_line

if TYPE_CHECKING:
    from botstance.guard.guard import Guard

_ARGUMENTS = "botstance.export.arguments"


class _Repeatable(click.Command):
    """Keeps its arguments as they were typed, for the cron line."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_ARGUMENTS] = list(args)
        return super().parse_args(ctx, args)


@click.command("export", cls=_Repeatable)
@click.argument("server", type=click.Choice(SERVERS, case_sensitive=False))
@click.option(
    "-o",
    "--out",
    metavar="DIR",
    required=True,
    shell_complete=complete_path,
    help="The folder for the rules.",
)
@click.option(
    "--prefix",
    metavar="NAME",
    default="botstance",
    show_default=True,
    help="Starts the name of the variable that a log can show.",
)
@click.option("--dry-run", is_flag=True, help="Write rules that deny nothing, and can be logged.")
@format_option("text", "json")
@guard_options
def command(
    server: str, out: str, prefix: str, dry_run: bool, output_format: str, guard: "Guard"
) -> Status:
    """Write rules with which a web server denies bots by itself.

    \b
    Example:
      botstance guard export nginx --robots public/robots.txt --out /etc/nginx/botstance
    """
    from botstance.guard.export.build import expiry_of, model_of
    from botstance.guard.export.install import ExportReport, cron_line, install_steps
    from botstance.render.guard.export import export_lines

    context, dialect, folder = click.get_current_context(), dialect_of(server), os.path.abspath(out)
    if len(robots := context.params["robots"]) > 1:
        raise InputError("an export is one site's rules; give each site its own run and --out")
    site = ascii([folder, *map(os.path.abspath, robots.values())])
    model = model_of(guard.rules, guard.verifier, prefix, dry_run, site)
    files, left_out = dialect.export(model)
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {out!r} as a folder: {error.strerror}") from error
    paths = {name: os.path.join(folder, name) for name in files}
    for name, text in files.items():
        write_atomically(paths[name], text.encode())
    again = [*_program(), "guard", "export", *context.meta[_ARGUMENTS]]
    report = ExportReport(
        server=server,
        files=list(paths.values()),
        dry_run=dry_run,
        limited=[token for bots in model.bots if bots.paths for token in bots.tokens],
        checked=[token for bots in model.bots if bots.forgery for token in bots.tokens],
        expires=expiry_of(model),
        left_out=[*model.left_out, *left_out],
        install=install_steps(dialect, prefix, paths),
        cron=cron_line(dialect, again, folder, list(files)),
        notes=sorted(guard.verifier.notes),
    )
    show([json_line(report)] if output_format == "json" else export_lines(report))
    return Status.FINE


def _program() -> list[str]:
    if os.path.basename(sys.argv[0]) == "botstance":
        return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-m", "botstance"]
