"""`botstance audit HOST_LIST --out DIR`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from botstance.cli.check import status_of
from botstance.cli.output import Status, complain_of_rows, overall, show
from botstance.errors import InputError
from botstance.inputs.files import open_input

_MOST_COMPLAINTS = 30


def is_host_list(targets: Sequence[str]) -> bool:
    """Whether the one target is a file, or standard input, and no saved capture."""
    from botstance.site.capture import is_capture

    if len(targets) != 1 or not os.path.isfile(targets[0]):
        return list(targets) == ["-"]
    with open_input(targets[0]) as opened:
        return not is_capture(opened.head)


def audit_list(
    host_list: str, out: str | None, output_format: str, save: str | None, **options: Any
) -> Status:
    """Run `audit_sites` with these options, and print its result."""
    from botstance.audit.many.folder import INDEX
    from botstance.audit.many.job import SiteAudit
    from botstance.audit.many.site_list import read_site_list
    from botstance.audit_folder import JSON_LINES, audit_sites
    from botstance.cli.fetch_options import progress_bar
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
