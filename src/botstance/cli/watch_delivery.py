"""Run a round of `botstance watch`, and deliver its alerts: on screen, in the feed, by webhook."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from botstance._util.files import write_atomically
from botstance._util.wording import counted, listed, shortened
from botstance.census.writer import Writer
from botstance.cli.output import Status, complain, overall, show
from botstance.cli.registry_age import tell_age
from botstance.errors import InputError
from botstance.render.json_lines import json_line
from botstance.render.watch.alerts import FEED_TITLE, alert_text, atom_feed, slack_messages
from botstance.watch.job import RoundResult, Watch, run_round
from botstance.watch.journal import Alert, Channel, Journal
from botstance.watch.robots_alerts import is_file_gone
from botstance.watch.webhook import Webhook

_NO_ALERT = "No alert. A site's first run is its baseline, and an outage counts only once it lasts."
_MOST_REASONS = 5


class Outlets(NamedTuple):
    output_format: str
    feed: Path | None
    webhook: Webhook | None

    @property
    def channels(self) -> list[Channel]:
        used: dict[Channel, object] = {"output": True, "feed": self.feed, "webhook": self.webhook}
        return [channel for channel, outlet in used.items() if outlet]


def watch_once(watch: Watch, writer: Writer, outlets: Outlets) -> Status:
    journal = Journal(writer)
    result = run_round(watch, journal, datetime.now(UTC))
    # These go first, since a closed standard output ends the command.
    problems = [
        outlets.feed and _write_feed(journal, outlets.feed),
        outlets.webhook and _post(journal, outlets.webhook),
    ]
    alerts = journal.waiting_for("output")
    for at, alert in enumerate(alerts):
        if outlets.output_format == "json":
            show([json_line(alert)])
        else:
            show([*([""] if at else []), *alert_text(alert)])
    journal.delivered(alerts, "output")
    journal.fold()
    # A quiet run stays quiet, since cron mails whatever is printed.
    if alerts:
        tell_age(watch.registry)
    elif sys.stderr.isatty():
        show([_NO_ALERT], sys.stderr)
    for problem in filter(None, [*_unchecked(result), *problems]):
        complain(problem)
    statuses = [
        *map(_status_of, alerts),
        Status.NO if result.is_broken else Status.FINE,
        Status.UNKNOWN if result.is_unknown else Status.FINE,
    ]
    return overall(statuses) or (Status.BAD_INPUT if any(problems) else Status.FINE)


def _unchecked(result: RoundResult) -> Iterator[str]:
    for reason, sites in islice(result.unchecked.items(), _MOST_REASONS):
        yield f"{listed(sites, 3)} could not be checked: {shortened(reason, 300)}"
    if rest := sum(map(len, islice(result.unchecked.values(), _MOST_REASONS, None))):
        yield f"{counted(rest, 'other site')} could not be checked"


def _status_of(alert: Alert) -> Status:
    if change := alert.difference:
        return Status.NO if change.differs or is_file_gone(change) else Status.UNKNOWN
    is_fine = alert.kind in ("outage", "recovery", "admission", "regain")
    return Status.FINE if is_fine else Status.NO


def _write_feed(journal: Journal, path: Path) -> str | None:
    feed = atom_feed(journal.state, journal.for_feed())
    try:
        old = path.read_bytes() if path.is_file() else b""
        if old.strip() and f"<title>{FEED_TITLE}<".encode() not in old:
            return f"{str(path)!r} is not a feed of botstance's, so it is not replaced"
        if old != feed:
            write_atomically(path, feed)
    except (InputError, OSError) as error:
        return f"the feed is not up to date: {error}"
    journal.delivered(journal.waiting_for("feed"), "feed")
    return None


def _post(journal: Journal, webhook: Webhook) -> str | None:
    messages = slack_messages(journal.waiting_for("webhook"))
    if problem := webhook.send(messages, lambda alerts: journal.delivered(alerts, "webhook")):
        left = counted(len(journal.waiting_for("webhook")), "alert")
        return f"the webhook failed: {problem}; {left} will be sent on the next run"
    return None
