"""`botstance ask`: put questions to AI assistants, and report whom they cite."""

import os
import sys
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import click

from botstance._util.wording import counted, listed
from botstance.ask.assistants import ASSISTANTS
from botstance.ask.assistants.common import MOST_SEARCHES
from botstance.ask.compared_sites import Sites
from botstance.ask.questions import read_questions
from botstance.ask.report_builder import report_answers
from botstance.ask.robots_files import keep_robots, open_robots
from botstance.ask.run_folder import MOST_REPEATS
from botstance.ask.run_plan import REPEATS, TIMEOUT, RunPlan, choose_assistants, plan_run
from botstance.cli.brand_options import brand_options
from botstance.cli.bulk_options import progress_bar
from botstance.cli.options import (
    all_option,
    complete_path,
    completing,
    format_option,
    number_option,
    out_option_named,
    registry_option,
)
from botstance.cli.output import Status, ask, complain, deliver, has_terminal, show
from botstance.cli.overwrites import ANSWER_FILES
from botstance.errors import InputError
from botstance.registry import Registry
from botstance.render.ask.headlines import CAUSES
from botstance.render.ask.report import ask_lines
from botstance.render.brand import Brand
from botstance.render.json_lines import json_line
from botstance.render.terminal import safe

MOST_UNCONFIRMED = 50
_REPORT_ENDINGS = (".csv", ".htm", ".html", ".json", ".jsonl", ".md", ".pdf", ".txt")


def _by_assistant(
    _ctx: click.Context, param: click.Parameter, pairs: Sequence[str]
) -> dict[str, object]:
    values: dict[str, object] = {}
    for pair in pairs:
        name, _, value = map(str.strip, pair.partition("="))
        if not value:
            raise click.BadParameter(f"write {pair!r} as {param.metavar}")
        values[name.lower()] = click.FLOAT(value, param) if param.name == "rates" else value
    return values


@click.command("ask")
@click.argument("questions", shell_complete=complete_path)
@click.option("--site", metavar="HOST", help="The site to look for, with its subdomains.")
@click.option(
    "--rival",
    "rivals",
    metavar="HOST=NAME,...",
    multiple=True,
    help="A site to compare, with any names that count as a mention of it, such as "
    "'a.com=Acme,Acme Tools,b.com=Bolt'. May be repeated.",
)
@click.option(
    "--name",
    "names",
    metavar="TEXT",
    multiple=True,
    help="A name of the site that counts as a mention. May be repeated.",
)
@click.option(
    "-o",
    "--out",
    metavar="DIR",
    type=click.Path(),
    help="The folder that keeps the replies. An unfinished run in it is resumed.",
)
@click.option(
    "--assistant",
    "assistants",
    metavar="NAME,...",
    multiple=True,
    shell_complete=completing(lambda: ASSISTANTS),
    help=f"Whom to ask, of {listed(ASSISTANTS)}. Default: each whose key is set.",
)
@number_option("--runs", click.IntRange(1, MOST_REPEATS), REPEATS, "Times to ask each question.")
@click.option("--country", metavar="CODE", help="Search as from this country, such as DE.")
@click.option(
    "--model",
    "models",
    metavar="NAME=MODEL",
    multiple=True,
    callback=_by_assistant,
    help="Another model for an assistant. --dry-run shows the defaults. May be repeated.",
)
@click.option(
    "--rate",
    "rates",
    metavar="NAME=N",
    multiple=True,
    callback=_by_assistant,
    help="The requests a minute that your account may send to an assistant. Default: the vendor's "
    "lowest paid tier; Gemini's free one needs far fewer. May be repeated.",
)
@number_option(
    "--timeout", click.FloatRange(0.001, 86_400), TIMEOUT, "The wait for one reply.", "SECONDS"
)
@click.option("--new", is_flag=True, help="Ask again, even within a day of the last run.")
@click.option("--dry-run", is_flag=True, help="Count the requests, and send none.")
@click.option(
    "-y", "--yes", is_flag=True, help=f"Send over {MOST_UNCONFIRMED} requests without asking first."
)
@click.option(
    "--robots",
    metavar="FILE_OR_STORE",
    type=click.Path(),
    help="The site's robots.txt, or a census store. With it, no robots.txt is fetched.",
)
@click.option(
    "--audit",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False),
    help="A capture from `audit --save`, which adds the server's denials and pages' tags.",
)
@out_option_named("--report")
@format_option("text", "json", "csv", "html", "markdown")
@all_option("Show every question and source.")
@brand_options
@registry_option
def command(
    questions: str,
    site: str | None,
    rivals: Sequence[str],
    names: Sequence[str],
    out: str | None,
    assistants: Sequence[str],
    runs: int,
    country: str | None,
    models: dict[str, str],
    rates: dict[str, float],
    timeout: float,
    new: bool,
    dry_run: bool,
    yes: bool,
    robots: str | None,
    audit: str | None,
    report: str | None,
    output_format: str,
    everything: bool,
    brand: Brand | None,
    registry: Registry,
) -> Status:
    """Ask AI assistants your questions, and see whom they cite.

    QUESTIONS has one on each line, or is a table with the columns question and topic. Repeats and
    lines that start with "# " are skipped. Give a folder of replies in its place for the report
    alone, with no key and no network.

    Keys are read from OPENAI_API_KEY, ANTHROPIC_API_KEY, PERPLEXITY_API_KEY and GEMINI_API_KEY.
    The vendors charge for each request, so within a day the same command only reports. The exit
    status is 3 if any answer failed.

    \b
    Examples:
      botstance ask questions.txt --site example.com --out answers
      botstance ask answers --report answers.html
    """
    folder = questions if os.path.isdir(questions) else out
    if not folder or (folder != questions and not site):
        read_questions(questions)
        raise InputError("give the site with --site HOST, and a folder for replies with --out DIR")
    if Path(folder).suffix.lower() in _REPORT_ENDINGS and not os.path.isdir(folder):
        raise InputError("--out names a folder for replies; name the report's file with --report")
    if report:
        _check_report(Path(report), Path(folder))
    supplied, audited = open_robots(robots), None
    if audit:
        from botstance.audit.report import run_audit

        audited = run_audit(audit, registry=registry)
    if os.path.isdir(questions):
        _refuse_asking_options()
    else:
        Sites(site or "", rivals, names).check_audit(audited)
        plan = plan_run(
            folder,
            read_questions(questions),
            choose_assistants(assistants, models, rates, need_keys=not dry_run),
            repeats=runs,
            site=site,
            rivals=rivals,
            names=names,
            country=country,
            new=new,
        )
        lines = map(safe, _plan_lines(plan))
        if dry_run:
            show([json_line(plan.summary())] if output_format == "json" else lines)
            return Status.FINE
        show(lines, sys.stderr)
        if not (yes or _is_confirmed(len(plan.answer_keys))):
            return Status.NO
        _send(plan, timeout)
        keep_robots(folder, supplied)
    result = report_answers(
        folder,
        site=site,
        rivals=rivals,
        names=names,
        robots=supplied,
        audit=audited,
        registry=registry,
    )
    deliver(ask_lines(result, output_format, everything, brand), report)
    return Status.UNKNOWN if any(each.failed for each in result.assistants) else Status.FINE


def _check_report(report: Path, folder: Path) -> None:
    """Refuse a bad name while that costs nothing."""
    parent = report.resolve().parent
    if ANSWER_FILES.fullmatch(report.resolve().name):
        raise InputError(f"{str(report)!r} is a name for stored replies; choose another")
    if report.is_dir() or not (parent.is_dir() or parent == folder.resolve()):
        raise InputError(f"cannot write {str(report)!r}: name a file in a folder that exists")


def _refuse_asking_options() -> None:
    ctx = click.get_current_context()
    for param in ctx.command.params:
        if param.name in ("out", "assistants", "runs", "country", "models", "new") and (
            ctx.get_parameter_source(param.name) is click.core.ParameterSource.COMMANDLINE
        ):
            hint = "; name the report's file with --report" if param.name == "out" else ""
            raise InputError(f"{param.opts[-1]} needs a file of questions, not a folder{hint}")


def _plan_lines(plan: RunPlan) -> list[str]:
    header, requests = plan.stored.header, plan.requests
    total = counted(requests.total(), "request")
    if plan.size is None:
        times = "once" if header.repeats == 1 else f"{header.repeats} times"
        lines = [
            f"{total} to send for run {plan.stored.number}: "
            f"{counted(len(header.questions), 'question')}, {times} each."
        ]
    elif not requests:
        lines = [
            f"Nothing to send: run {plan.stored.number} asked this within a day. --new asks again."
        ]
    else:
        lines = [f"{total} to send, for what run {plan.stored.number} lacks. --new starts afresh."]
    for each in plan.assistants:
        if count := requests[each.name]:
            least = timedelta(seconds=round(count * 60 / each.per_minute))
            pace = f", which takes {least} or more" if least >= timedelta(minutes=1) else ""
            lines.append(
                f"  {each.title}: {count:,} to {each.model}, "
                f"at most {each.per_minute:,g} a minute{pace}"
            )
    if plan.leaves_unfinished:
        lines.append("The last run stays unfinished, as it had other questions or settings.")
    if searching := sum(requests[each.name] for each in plan.assistants if each.searches):
        most = f"{MOST_SEARCHES} a request, {MOST_SEARCHES * searching:,} in all"
        lines.append(f"Searches are capped at {most}.")
    if requests:
        lines.append(
            "The vendors charge for tokens and searches. Retries and paused turns add requests."
        )
    return lines


def _is_confirmed(requests: int) -> bool:
    if requests <= MOST_UNCONFIRMED:
        return True
    if not has_terminal():
        raise InputError(f"nothing was sent; add --yes to send over {MOST_UNCONFIRMED} requests")
    return ask(f"Send {requests:,} requests? [y/N]").lower() in ("y", "yes")


def _send(plan: RunPlan, timeout: float) -> None:
    from botstance.ask.api_requests import send_plan

    try:
        with progress_bar("answer", len(plan.answer_keys)) as advance:
            stops = send_plan(plan, timeout, lambda: advance(1))
    except KeyboardInterrupt:
        complain("the replies so far are kept; the same command asks for the rest")
        raise
    for name, failure in stops.items():
        title = ASSISTANTS[name].title
        complain(f"{title} was stopped: {CAUSES[failure.cause]} ({failure.message})")
