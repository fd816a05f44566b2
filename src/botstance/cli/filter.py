"""`botstance filter`."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from botstance._util.wording import counted
from botstance.cli.bulk_options import engine_options, fetch_options, progress_bar
from botstance.cli.options import (
    complete_token,
    complete_use,
    files_argument,
    registry_option,
)
from botstance.cli.output import Status, complain, deliver, leaving_on_broken_pipe, show
from botstance.net.settings import FetchSettings
from botstance.parallel.engines import Engine
from botstance.registry import USES, Registry

if TYPE_CHECKING:
    from botstance.filtering.run import Collect

_FETCHED = "fetched by filter"
_MOST_ERRORS = 10
_REPORT_FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}


@click.command("filter")
@files_argument("sources", "INPUT...")
@click.option(
    "--census", metavar="DIR", type=click.Path(), required=True, help="The store to judge by."
)
@click.option(
    "--use",
    metavar=f"[{'|'.join(USES)}]",
    multiple=True,
    shell_complete=complete_use,
    help="Drop a URL that the site blocks or reserves for this use. Repeat it, or use commas.",
)
@click.option(
    "--agent",
    metavar="TOKEN",
    multiple=True,
    shell_complete=complete_token,
    help="Drop a URL that is blocked for this crawler. Repeat it, or use commas.",
)
@click.option(
    "-o",
    "--out",
    "output",
    metavar="PATH",
    type=click.Path(allow_dash=True),
    help="A file, whose ending picks the format, or a folder. Default: standard output.",
)
@click.option(
    "--column",
    metavar="NAME",
    multiple=True,
    help="The URL column: a name such as metadata.url, or a number from 1. May be repeated.",
)
@click.option(
    "--headers-column",
    metavar="NAME",
    multiple=True,
    help="A column of response headers. Default: each whose name ends in 'headers'.",
)
@click.option("--kept-only", is_flag=True, help="Write only the rows marked keep, and no unknown.")
@click.option(
    "--date",
    metavar="DATE",
    help="Judge by the captures in force at the end of this day (UTC), not the latest.",
)
@click.option(
    "--date-column",
    metavar="NAME",
    help="Judge each row by the capture in force at the date in this column.",
)
@click.option(
    "--also-now",
    is_flag=True,
    help="With a date, drop a row that was refused then, or is now (in the last 90 days).",
)
@click.option(
    "--max-age",
    metavar="DAYS",
    type=click.IntRange(0, 36_500),
    help="A row is unknown if its capture is older. --fetch collects such a host again.",
)
@click.option(
    "--share-www",
    is_flag=True,
    help="Judge a host that has no capture by the same host with or without www.",
)
@click.option("--evidence", is_flag=True, help="Add the columns code, captured_at and digest.")
@click.option(
    "--manifest",
    metavar="FILE",
    type=click.Path(dir_okay=False),
    help="Record the run as JSON: versions, options, the store, hashes and counts.",
)
@click.option(
    "--report",
    metavar="FILE",
    type=click.Path(dir_okay=False),
    help="Write the facts of the run for a lawyer, as .html or .md.",
)
@click.option(
    "--reproduce",
    metavar="FILE",
    type=click.Path(),
    help="Run again as this manifest records, and compare. Writes no rows without -o.",
)
@click.option(
    "--fetch",
    is_flag=True,
    help="Collect the hosts that the store lacks or could not reach, with their side files.",
)
@fetch_options
@registry_option
@engine_options
def command(
    sources: tuple[str, ...],
    census: str,
    output: str | None,
    manifest: str | None,
    report: str | None,
    reproduce: str | None,
    fetch: bool,
    settings: FetchSettings,
    registry: Registry,
    engine: Engine,
    **given: Any,
) -> Status:
    """Mark each URL of a dataset keep, drop or unknown.

    INPUT is a list of URLs, CSV, TSV, JSONL or Parquet, compressed or not, or - for standard
    input. The output is its rows, in order, plus a verdict and a reason. A host that the store
    lacks is unknown. A summary goes to standard error.

    A folder, a glob or several files give a folder with a file for each. The same command resumes
    a run that was stopped.

    \b
    Example:
      botstance filter pages.parquet --census store --use training -o marked.parquet
      botstance filter urls.txt --census store --agent GPTBot --fetch --kept-only
      botstance filter shards/ --census store --use training -o marked/ --manifest run.json
      botstance filter urls.csv --census store --use training -o marked.csv --report run.html
      botstance filter shards/ --census store --reproduce run.json
    """
    if reproduce is not None:
        named = [name for name, value in given.items() if value is not None and value is not False]
        if clash := [name for name in named if given[name] != ()] + ["fetch"] * fetch:
            flag = clash[0].replace("_", "-")
            raise click.UsageError(
                f"--reproduce takes its options from the manifest; drop --{flag}."
            )
    elif bool(given["use"]) == bool(given["agent"]):
        raise click.UsageError("Give either --use or --agent.")
    if given["also_now"] and given["date"] is None and given["date_column"] is None:
        raise click.UsageError("--also-now needs --date or --date-column.")
    if manifest == "-":
        raise click.UsageError("--manifest needs a file.")
    if report is not None:
        _check_report(report, [*sources, output, manifest, reproduce])
    from botstance.filtering.manifest import compare, read_manifest
    from botstance.filtering.row_judge import FilterOptions, RowJudge
    from botstance.filtering.run import FilterRequest, run_filter
    from botstance.render.filtering.summary import files_text, reproduction_text, summary_text
    from botstance.stance.refusal_questions import questions_about

    earlier = None if reproduce is None else read_manifest(reproduce)
    options = earlier.options if earlier else FilterOptions(**given)
    questions = questions_about(options.use, options.agent, registry)
    collect = _collector(census, settings, engine) if fetch else None
    for name in (each.tokens[0] for each in questions if each.is_one_crawler):
        if registry.token(name) is None:
            complain(f"{name!r} is not in the registry, so only its Allow and Disallow rules count")
    judge, is_reported = RowJudge(census, options, registry), report is not None
    request = FilterRequest(
        sources, judge, output, engine, progress_bar, collect, manifest, earlier, is_reported
    )
    with leaving_on_broken_pipe():
        result = run_filter(request)
    summary, errors = result.summary, result.errors
    if report is not None and result.manifest:
        from botstance.render.filtering.report import report_document
        from botstance.render.formats import render

        is_kept = manifest is not None
        document = report_document(result.manifest, summary, questions, datetime.now(UTC), is_kept)
        deliver(render(document, _REPORT_FORMATS[Path(report).suffix.lower()]), report)
    uses = {each.use for each in questions}
    lines = summary_text(summary, options, uses, sources, census, fetch)
    show([*(files_text(result) if result.is_folder else ()), *lines], sys.stderr)
    for error in errors[:_MOST_ERRORS]:
        complain(error)
    if len(errors) > _MOST_ERRORS:
        complain(f"{len(errors) - _MOST_ERRORS:,} more failed; a manifest lists every file")
    if earlier and result.manifest:
        reproduction = compare(earlier, result.manifest)
        show(reproduction_text(reproduction), sys.stderr if output == "-" else sys.stdout)
        return Status.NO if reproduction.mismatches else Status.FINE
    status = Status.FINE
    if result.is_unanswered:
        complain(f"of {counted(result.fetched, 'host')} fetched, none answered")
        # Hosts that stay dead are asked on every run, and must not fail each.
        if result.is_any_new or summary.rows("unknown") == summary.counts.total():
            status = Status.UNKNOWN
    return Status.BAD_INPUT if errors else status


def _check_report(report: str, others: list[str | None]) -> None:
    """Refuse before the run a report that could not be written after it."""
    path = Path(report)
    if path.suffix.lower() not in _REPORT_FORMATS:
        raise click.UsageError("--report needs a file that ends in .html or .md.")
    if path.resolve() in (Path(each).resolve() for each in others if each):
        raise click.UsageError(f"{report!r} is an input or an output; name another report.")
    # A run makes its own output folder.
    if not path.parent.is_dir() and path.parent not in (Path(each) for each in others if each):
        raise click.UsageError(f"cannot write {report!r}: its folder does not exist.")


def _collector(census: str, settings: FetchSettings, engine: Engine) -> "Collect":
    from botstance.census.collecting.fetch_plan import forget_private_refusals
    from botstance.census.collecting.job import fetch_origins
    from botstance.census.writer import open_writer
    from botstance.net.origin import parse_origin

    # This also makes the store, if there is none.
    with open_writer(census) as writer:
        if settings.allow_private:
            forget_private_refusals(writer, {_FETCHED})

    def collect(origins: list[str]) -> None:
        with open_writer(census) as writer:
            listed = map(parse_origin, origins)
            fetch_origins(writer, listed, _FETCHED, settings, engine, progress_bar)

    return collect
