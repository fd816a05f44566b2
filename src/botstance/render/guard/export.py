"""What `guard export` says when it has written a server's rules."""

import textwrap

from botstance._util.wording import counted, listed
from botstance.guard.export.install import ExportReport
from botstance.render.terminal import safe

_WIDTH = 100


def export_lines(report: ExportReport) -> list[str]:
    """Plain lines. Those that are to be copied are never wrapped."""
    verb = "would deny" if report.dry_run else "deny"
    denied = []
    if report.limited:
        denied.append(f"{counted(len(report.limited), 'bot')} the URLs that are blocked for them")
    if report.expires:
        denied.append(f"forgeries of {counted(len(report.checked), 'bot')}")
    elif report.checked:
        denied.append(f"{counted(len(report.checked), 'name')} that no crawler sends")
    effect = f"The rules {verb} {', and '.join(denied)}." if denied else "The rules deny nothing."
    lines = [f"Wrote {listed(report.files)}.", effect]
    if report.dry_run:
        lines.append("This is a dry run: every request is served.")
    if report.left_out:
        lines += ["", "Left out"]
        for note in report.left_out:
            lines += textwrap.wrap(
                note, _WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
            )
    lines += ["", "To install", *(f"  {step}" for step in report.install)]
    if report.expires or report.cron:
        lines += ["", "To keep it fresh"]
    if report.expires:
        lines.append(f"  From {report.expires}, some lists are too old to prove a forgery.")
    if report.cron:
        lines += ["  Add this line to root's crontab:", "", report.cron]
    return [safe(line) for line in lines]
