"""`botstance guard try`."""

from typing import TYPE_CHECKING

import click

from botstance.cli.guard.options import guard_options
from botstance.cli.logs import log_options
from botstance.cli.options import all_option, format_option, out_option
from botstance.cli.output import Status, complain, deliver
from botstance.render.json_lines import json_line

if TYPE_CHECKING:
    from botstance.guard.guard import Guard


@click.command("try")
@log_options
@all_option("Show every row and example, and the lists that were used.")
@format_option("text", "json")
@out_option
@guard_options
def command(
    files: tuple[str, ...],
    host: str | None,
    log_format: str | None,
    proxies: tuple[str, ...],
    everything: bool,
    output_format: str,
    out: str | None,
    guard: "Guard",
) -> Status:
    """Show what the guard would have denied in access logs.

    A FILE is an access log, plain or compressed, or - for standard input. Exit status: 0 whatever
    would be denied, 2 if a log cannot be read, 3 if no request has a User-Agent.

    \b
    Example:
      botstance guard try access.log --robots public/robots.txt
    """
    from botstance.guard.site_rules import SiteRules
    from botstance.guard.trial import trial_of
    from botstance.logs.replay import Replay
    from botstance.render.formats import render
    from botstance.render.guard.trial import trial_document

    replay = Replay(guard.verifier, guard.token_of, host, log_format, proxies)

    def rules_of(name: str) -> SiteRules:
        return guard.rules_of(name) if name else guard.rules

    trial = trial_of(rules_of, replay.requests(files))
    for error in replay.errors:
        complain(error)
    requests = sum(each.with_agent for each in replay.files)
    unchecked = replay.unchecked((lambda x: not rules_of(x).robots) if guard.hosts else None)
    notes = sorted(guard.verifier.notes)
    if output_format == "json":
        record = json_line(
            trial,
            lines=sum(each.lines for each in replay.files),
            unparsed=sum(each.unparsed for each in replay.files),
            requests=requests,
            errors=replay.errors,
            unchecked=unchecked,
            notes=notes,
        )
        deliver([record], out)
    else:
        deliver(render(trial_document(trial, requests, unchecked, notes, everything), "text"), out)
    if replay.errors:
        return Status.BAD_INPUT
    return Status.FINE if requests else Status.UNKNOWN
