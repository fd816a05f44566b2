"""`botstance census collect`."""

from datetime import UTC, date, datetime
from typing import Literal

import click

from botstance.census.manifest import StoreSource
from botstance.cli.bulk_options import engine_options, fetch_options, progress_bar
from botstance.cli.options import date_option, files_argument, format_option
from botstance.cli.output import Status, complain, complain_of_rows, show
from botstance.net.settings import FetchSettings
from botstance.parallel.engines import Engine
from botstance.render.census.collect import collect_text, short_name
from botstance.render.json_lines import json_line

_MOST_COMPLAINTS = 30


@click.command("collect")
@files_argument("sources", "SOURCE...")
@click.option(
    "-o", "--out", metavar="DIR", type=click.Path(), required=True, help="The store to fill."
)
@click.option(
    "--column",
    "columns",
    metavar="NAME",
    multiple=True,
    help="A dataset's URL column, by name or by number from 1. Give it twice for two.",
)
@click.option("--again", is_flag=True, help="Take a new dated snapshot, beside the earlier ones.")
@click.option(
    "--signals",
    is_flag=True,
    help="Also read each listed host's home page, legal pages, tdmrep.json and ai.txt.",
)
@click.option(
    "--archive",
    metavar="wayback|URL",
    help="Take the listed hosts' past files from the Wayback Machine or a pywb collection.",
)
@date_option("--from", "since", help="The first day to take from the archive.")
@date_option("--to", "until", help="The last day. Default: today.")
@click.option(
    "--every",
    type=click.Choice(["week", "month"], case_sensitive=False),
    help="Take each host's last capture of every such period. Default: month.",
)
@click.option(
    "--archive-rate",
    metavar="N",
    type=click.FloatRange(0, min_open=True),
    help="The most requests to the archive in a minute. Default: 60; no limit on this machine.",
)
@fetch_options
@engine_options
@format_option()
def command(
    sources: tuple[str, ...],
    out: str,
    columns: tuple[str, ...],
    again: bool,
    signals: bool,
    archive: str | None,
    since: date | None,
    until: date | None,
    every: Literal["week", "month"] | None,
    archive_rate: float | None,
    settings: FetchSettings,
    engine: Engine,
    output_format: str,
) -> Status:
    """Fill a store from host lists, datasets, archives or saved files.

    A SOURCE is a list of hosts (plain, CSV or TSV; zipped or not; - for standard input), a dataset
    of URLs (Parquet, JSONL or CSV; a file, folder or glob), a table of URL, time and body, a WARC
    (a file or a URL), a list of WARCs or of Wayback URLs, rows of Common Crawl's index, or a folder
    of HOST.txt or HOST/DATE.txt files. If a run is stopped, the same command resumes it, and tries
    failed hosts again.

    \b
    Example:
      botstance census collect top-1m.csv.zip --out store
      botstance census collect crawl/*.warc.gz saved/ --out archive
      botstance census collect shards/ --column url --column page_url --out store
      botstance census collect hosts.csv --out store --signals
      botstance census collect hosts.csv --archive wayback --from 2023-01-01 --out past
    """
    if archive is None and (since or until or every or archive_rate):
        raise click.UsageError("--from, --to, --every and --archive-rate need --archive.")
    if archive is not None and since is None:
        raise click.UsageError("--archive needs --from, the first day to take.")
    from botstance.census.collecting.archives.archive import Archive
    from botstance.census.collecting.job import collect

    past = None
    if archive is not None and since is not None:
        last = min(until or date.max, datetime.now(UTC).date())
        past = Archive(archive, since, last, every or "month", archive_rate)

    result = collect(
        sources,
        out,
        settings,
        engine,
        again=again,
        signals=signals,
        column=columns,
        archive=past,
        progress=progress_bar,
        say=complain,
    )
    problems = [f"{short_name(each)}: {text}" for each in result.sources for text in each.samples]
    complain_of_rows(problems[:_MOST_COMPLAINTS], sum(each.bad for each in result.sources))
    show([json_line(result)] if output_format == "json" else collect_text(result))
    for error in result.unread[:_MOST_COMPLAINTS]:
        complain(error)
    if result.unread:
        complain("not all could be read, so hosts may be missing; the same command tries again")
    elif result.gaps and (result.gaps.stopped or not any(x.captures for x in result.sources)):
        complain(
            f"the archive was asked no more ({result.gaps.stopped}); the same command goes on"
            if result.gaps.stopped
            else "the archive showed no capture of any host; check its URL and the dates"
        )
        return Status.UNKNOWN
    elif unread := sum(each.kind == "warc" and each.size is None for each in result.sources):
        complain(f"{unread:,} of the WARCs could not be read; the same command tries them again")
    elif result.nothing_answered:
        complain("no host answered; the same command tries them again")
        return Status.UNKNOWN
    elif not any(map(_gave_something, result.sources)):
        complain("no host, robots.txt response or HOST.txt file was found")
    else:
        return Status.FINE
    return Status.BAD_INPUT


def _gave_something(source: StoreSource) -> bool:
    return bool(source.captures or source.duplicates or source.pending)
