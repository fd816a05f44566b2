"""What a watch remembers between runs, and its alerts until they are delivered.

The store's table `watch` has one row: the `format`, and the `State` as JSON. During a run, each
commit adds a `StateChange` to `watch_steps`, and the run's end folds those into the state.
These records are stored. A field may be added with a default; none may change its meaning.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, date, datetime
from typing import Literal, TypeVar
from uuid import uuid4

import msgspec
import pyarrow as pa
from msgspec import Struct, field

from botstance._util.stored import StoredFormat
from botstance.audit.changes.answers_and_signals import (
    AnswerChange,
    ReservationChange,
    SignalChange,
)
from botstance.audit.page_signals import SignalRow
from botstance.audit.reach.stages import Stage
from botstance.census.rows import Entry, batch_of
from botstance.census.writer import Writer
from botstance.jobs.diff import Difference
from botstance.policy.gate import Compliance
from botstance.registry import Use
from botstance.site.probe_answers import Answer
from botstance.site.reservations import Reservation
from botstance.stance.outcome import Outcome

FORMAT = StoredFormat("a watch", 1)
RECENT_ALERTS = 200
_TABLE = "watch"
_CHANGES = "watch_steps"
_CHANGES_A_FOLD = 64
_SCHEMA = pa.schema([("format", pa.int32()), ("state", pa.binary())])
_SOURCE = "watch"

Kind = Literal[
    "change",
    "policy",
    "outage",
    "recovery",
    "refusal",
    "admission",
    "signal",
    "reservation",
    "loss",
    "regain",
]
SideFile = Literal["tdmrep", "ai.txt", "licence"]
# What a deep round may see or miss by itself. The policy's verdict needs all the others.
Subject = Literal["page", SideFile, "policy"]
Channel = Literal["output", "feed", "webhook"]
Record = TypeVar("Record")


def _new_id() -> str:
    return uuid4().urn


class PartLoss(Struct, frozen=True, kw_only=True):
    """One reason why a vendor cannot put most pages of a part to a use."""

    vendor: str
    use: Use
    product: str
    token: str
    stage: Stage
    rule: str
    detail: str
    meant: bool
    against_policy: bool


class PartChange(Struct, frozen=True):
    """The losses of a part that began, or that ended."""

    part: str
    pages: int
    share: float
    urls: list[str]
    losses: list[PartLoss] = []
    is_new: bool = True
    """False if it is not known to have been otherwise."""


class Alert(Struct, frozen=True, kw_only=True):
    """What `watch` reports. `outcome` and `reason` are those of the run's robots.txt."""

    id: str = field(default_factory=_new_id)
    kind: Kind
    site: str
    url: str
    time: datetime
    outcome: Outcome
    reason: str
    since: datetime | None = None
    """When the outage began."""
    runs: int | None = None
    """How many runs in a row had failed when the outage was reported."""
    difference: Difference | None = None
    policy: Compliance | None = None
    new_tokens: list[str] = []
    """Those in the breaches that the registry has gained since the site was last checked."""
    answers: list[AnswerChange] = []
    signals: list[SignalChange] = []
    reservations: list[ReservationChange] = []
    beyond_robots: bool = False
    """Whether the policy is broken by a page signal or a reservation, and not by robots.txt."""
    parts: list[PartChange] = []


class Outage(Struct, frozen=True):
    since: datetime
    runs: int = 0
    """The count stops once the outage is reported, so that a standing one writes nothing."""
    reported: bool = False


class WatchedPart(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    pages: int = 0
    share: float = 0
    paths: list[str] = []
    """The watched pages, and then those that confirm."""
    losses: list[PartLoss] = []
    flaws: list[str] = []
    """The rules that its pages fail as a browser gets them."""
    asked: list[str] = []
    """The crawlers that have a baseline here."""
    next_crawler: int = field(default=0, name="turn")


class PageCount(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A site's pages by part, as far as its sitemaps have been read."""

    kinds: list[str] = []
    """The series of sitemaps that are counted."""
    pages: int = 0
    parts: list[WatchedPart] = []


class LargeParts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A site's large parts, the largest first."""

    day: date | None = None
    rounds: int = 0
    """Those since the parts were counted."""
    parts: list[WatchedPart] = []
    next_part: int = field(default=0, name="turn")
    count: PageCount | None = None
    """One that the next round goes on with."""


class DeepState(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What deep rounds have confirmed of a site. What is not seen keeps its last state."""

    subjects: list[Subject] = field(default_factory=list, name="parts")
    """Those that have a baseline."""
    refused: dict[str, Answer] = {}
    """The crawlers that are allowed the home page, and are refused or sent elsewhere."""
    unasked: list[str] = []
    """Those that robots.txt or the policy left out, or whose first turn is yet to come."""
    signals: list[SignalRow] = []
    reservations: list[Reservation] = []
    breaches: list[str] = []
    edition: int = 1
    """The edition of the breaches' wording."""
    missed: int = 0
    """The rounds in a row that left something unseen, counted until that is told."""
    next_crawler: int = field(default=0, name="turn")
    large: LargeParts | None = field(default=None, name="survey")


class WatchedSite(Struct, frozen=True, kw_only=True):
    seen: int | None = None
    """The id of the last stored capture that showed the file, or showed that there is none."""
    latest: str = ""
    """The fingerprint of the last stored capture, seen or not."""
    day: date | None = None
    stored_that_day: int = 0
    outage: Outage | None = None
    breaches: str = ""
    """A digest of who breaks the policy, and how. Empty while it is met."""
    witnesses: str = ""
    """A digest of the paths that show it."""
    gate: int = 1
    """The edition of the gate that gave those digests."""
    tokens: str = ""
    """The key in `State.tokens` of the names that the gate then knew."""
    deep: DeepState | None = field(default=None, name="sight")

    @property
    def is_down(self) -> bool:
        return self.outage is not None and self.outage.reported


class State(Struct, frozen=True, kw_only=True):
    id: str = field(default_factory=_new_id)
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    sites: dict[str, WatchedSite] = {}
    alerts: list[Alert] = []
    """Oldest first."""
    waiting: dict[str, list[Channel]] = {}
    """For the id of an alert, where it has yet to be delivered."""
    tokens: dict[str, list[str]] = {}
    """Each registry's names in lower case, by their digest."""


class StateChange(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One change to the state, which costs its own size to commit and not the state's."""

    sites: dict[str, WatchedSite] = {}
    alerts: list[Alert] = []
    waiting: dict[str, list[Channel]] = {}
    """An empty list: the alert is delivered everywhere."""
    tokens: dict[str, list[str]] = {}


class Journal:
    """A watch's state and alerts in its store. Each change is one atomic commit."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        stored = next(_read(writer, _TABLE, State), None)
        self.state = stored or State()
        self._is_stored = stored is not None
        for change in _read(writer, _CHANGES, StateChange):
            self._apply(change)

    def record(
        self,
        entries: Sequence[Entry],
        sites: dict[str, WatchedSite],
        alerts: Sequence[Alert],
        channels: Sequence[Channel],
        tokens: dict[str, list[str]] | None = None,
    ) -> None:
        changed = {key: site for key, site in sites.items() if site != self.state.sites.get(key)}
        waiting = {alert.id: list(channels) for alert in alerts}
        new = {key: names for key, names in (tokens or {}).items() if key not in self.state.tokens}
        used = {key: new[key] for key in new.keys() & {site.tokens for site in changed.values()}}
        self._commit(
            StateChange(sites=changed, alerts=list(alerts), waiting=waiting, tokens=used), entries
        )

    def waiting_for(self, channel: Channel) -> list[Alert]:
        waiting = self.state.waiting
        return [alert for alert in self.state.alerts if channel in waiting.get(alert.id, ())]

    def for_feed(self) -> list[Alert]:
        shown = {each.id for each in (*_recent(self.state.alerts), *self.waiting_for("feed"))}
        return [alert for alert in self.state.alerts if alert.id in shown]

    def delivered(self, alerts: Collection[Alert], channel: Channel) -> None:
        waiting = {
            alert.id: [each for each in self.state.waiting[alert.id] if each != channel]
            for alert in alerts
        }
        self._commit(StateChange(waiting=waiting))

    def fold(self) -> None:
        """Write the changes into the state, and drop the old alerts that are delivered."""
        if self.writer.count(_CHANGES):
            kept = {alert.id for alert in _recent(self.state.alerts)} | set(self.state.waiting)
            self.state.alerts[:] = [each for each in self.state.alerts if each.id in kept]
            self.writer.commit(tables={_TABLE: _table(self.state)}, clear=[_TABLE, _CHANGES])

    def _commit(self, change: StateChange, entries: Sequence[Entry] = ()) -> None:
        if change == StateChange() and not entries:
            return
        # Each change is a file, which every commit lists.
        if self.writer.count(_CHANGES) >= max(_CHANGES_A_FOLD, len(self.state.alerts) // 16):
            self.fold()
        tables = {_CHANGES: _table(change)} | (
            {} if self._is_stored else {_TABLE: _table(self.state)}
        )
        self.writer.commit([batch_of(entries, _SOURCE)] if entries else [], tables=tables)
        self._is_stored = True
        self._apply(change)

    def _apply(self, change: StateChange) -> None:
        self.state.sites.update(change.sites)
        self.state.tokens.update(change.tokens)
        self.state.alerts.extend(change.alerts)
        for alert, channels in change.waiting.items():
            self.state.waiting[alert] = channels
            if not channels:
                del self.state.waiting[alert]


def _recent(alerts: list[Alert]) -> list[Alert]:
    """The newest, and all of the last run that raised any, however many those are."""
    first = len(alerts) - RECENT_ALERTS
    return [each for at, each in enumerate(alerts) if at >= first or each.time == alerts[-1].time]


def _table(record: State | StateChange) -> pa.Table:
    # Not msgspec's encoder: a site's bytes that are not UTF-8 are lone surrogates here.
    data = json.dumps(msgspec.to_builtins(record), separators=(",", ":")).encode()
    return pa.table([[FORMAT.version], [data]], schema=_SCHEMA)


def _read(writer: Writer, name: str, kind: type[Record]) -> Iterator[Record]:
    store = repr(str(writer.folder))
    for table in writer.scan(name):
        (row,) = table.to_pylist()
        FORMAT.check_version(row["format"], store)
        try:
            yield msgspec.convert(json.loads(row["state"]), kind)
        except ValueError as error:
            raise FORMAT.damaged(store, error) from None
