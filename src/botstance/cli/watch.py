"""`botstance watch`."""

import re
import signal
import time
from collections.abc import Iterator
from pathlib import Path

import click

from botstance.cli.bulk_options import fetch_options
from botstance.cli.options import (
    files_argument,
    format_option,
    number_option,
    policy_options,
    registry_option,
)
from botstance.cli.output import Status, complain, complain_of_rows
from botstance.cli.registry_age import REGISTRY_GIVEN
from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry, load_registry

_MOST_COMPLAINTS = 10

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = re.compile(
    r"(\d{1,9}(?:\.\d+)?) ?(s(?:ec|econd)?|m(?:in|inute)?|h(?:r|our)?|d(?:ay)?)s? ?"
)
_LONGEST_DAYS = 366


@click.command("watch")
@files_argument("targets", "SITE...")
@click.option(
    "--store",
    metavar="DIR",
    type=click.Path(),
    required=True,
    help="The folder that keeps each copy and alert. The first run makes it.",
)
@click.option(
    "--every",
    metavar="INTERVAL",
    callback=lambda _ctx, _param, text: None if text is None else seconds_in(text),
    help="Keep running, and start a round every 15m, 1h30m or the like. SIGTERM lets the round "
    "finish. Default: run once.",
)
@number_option(
    "--outage-after",
    click.IntRange(min=1),
    3,
    "Report a file once it has been unreachable or denied in this many runs in a row.",
    metavar="RUNS",
)
@click.option(
    "--deep",
    is_flag=True,
    help="Also watch pages of each large part of the site, the server's answers to crawlers, the "
    "home page's signals and the site's reservations. It requests pages under crawlers' names, "
    "up to 30 requests a quiet round, so use it only on sites that you look after.",
)
@click.option("--feed", metavar="FILE", type=click.Path(), help="Keep an Atom feed of alerts here.")
@click.option(
    "--webhook",
    metavar="URL",
    envvar="BOTSTANCE_WEBHOOK",
    help="Post alerts to this Slack-compatible webhook. Safer: set BOTSTANCE_WEBHOOK.",
)
@format_option()
@registry_option
@fetch_options
@policy_options
def command(
    targets: tuple[str, ...],
    store: str,
    every: float | None,
    outage_after: int,
    deep: bool,
    feed: str | None,
    webhook: str | None,
    output_format: str,
    registry: Registry,
    settings: FetchSettings,
    policy: Policy | None,
) -> Status:
    """Report when what a site's robots.txt says changes.

    A SITE is a host, a URL, or a file that lists them (- for standard input). The first run is the
    baseline, and a quiet run raises no alert. Exit status 1 means a change or a broken
    policy, and 3 a file that stays unreachable or could not be checked.

    \b
    Example:
      botstance watch example.com --store history --refuse training
      botstance watch hosts.csv --store history --every 15m --feed alerts.xml
      botstance watch example.com --store history --deep
    """
    from botstance.census.writer import open_writer
    from botstance.cli.watch_delivery import Outlets, watch_once
    from botstance.watch.job import Watch, read_sites
    from botstance.watch.journal import Journal
    from botstance.watch.webhook import Webhook

    hook = Webhook(webhook, settings) if webhook else None
    outlets = Outlets(output_format, Path(feed) if feed else None, hook)
    sites, bad_rows = read_sites(targets)
    watch = Watch(sites, settings, registry, policy, outage_after, outlets.channels, deep)
    with open_writer(store) as writer:
        complain_of_rows(bad_rows[:_MOST_COMPLAINTS], len(bad_rows))
        if every is None:
            return watch_once(watch, writer, outlets)
        # No later round could read a journal that is damaged or too new.
        Journal(writer)
        _, paths = click.get_current_context().meta[REGISTRY_GIVEN]
        for _ in ticks(every):
            try:
                # An update may have added names since the last round.
                watch = watch._replace(registry=load_registry(*paths))
                watch_once(watch, writer, outlets)
                writer.sweep()
            except Exception as error:
                cause = error if isinstance(error, InputError | OSError) else type(error).__name__
                complain(f"this round failed, and the next will try again: {cause}")
    return Status.FINE


def seconds_in(text: str) -> float:
    """The length of an interval such as `15m` or `1h30m`. Raises InputError."""
    spelt = text.strip().lower()
    if not spelt or _AMOUNT.sub("", spelt) or "ms" in spelt:
        raise InputError(f"{text!r} is no interval; write it as 30s, 15m, 6h or 1d")
    seconds = sum(float(count) * _UNITS[unit[0]] for count, unit in _AMOUNT.findall(spelt))
    if not 1 <= seconds <= _LONGEST_DAYS * _UNITS["d"]:
        raise InputError(f"the interval must be from 1s to {_LONGEST_DAYS}d, not {text!r}")
    return seconds


def ticks(seconds: float) -> Iterator[None]:
    """Yield now, and then once each interval, until SIGTERM. That lets the round finish."""
    stops: list[int] = []
    previous = signal.signal(signal.SIGTERM, lambda number, _frame: stops.append(number))
    try:
        while not stops:
            due = time.monotonic() + seconds
            yield
            # Not one wait on a lock, which Ctrl-C does not end on Windows.
            while not stops and (left := due - time.monotonic()) > 0:
                time.sleep(min(left, 0.5))
    finally:
        signal.signal(signal.SIGTERM, previous)
