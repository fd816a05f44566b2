"""The records of the funnel. A count is None where it was not seen."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from botstance._util.wording import day_text
from botstance.ask.records import AskReport
from botstance.audit.report import AuditReport

FunnelStage = Literal["allowed", "served", "readable", "usable", "crawled", "cited", "visited"]


class VendorCounts(Struct, frozen=True, kw_only=True):
    """One vendor's way from the site's pages to its readers."""

    vendor: str
    # The share of the pages that its search can use.
    reach: float | None
    # The requests of all its bots that are not forged, as `logs` counts them.
    crawls: int | None = None
    # Its search crawler's verified requests, and those turned away on allowed URLs.
    search_crawls: int | None = None
    denied: int | None = None
    # The share of the known pages which that crawler got. It needs the log itself.
    pages_crawled: float | None = None
    # The answers that cite the site, of those that say whom they cite.
    cited: int | None = None
    answers: int | None = None
    visits: int | None = None


class FunnelRow(VendorCounts, frozen=True, kw_only=True):
    product: str
    token: str
    # Many of its requests could not be verified, so the verified counts are lower bounds.
    is_partial: bool
    # The first stage that fails, with the evidence and what to do, in sentences.
    fails_at: FunnelStage | None
    cause: str
    fix: str
    # The stages of which nothing is known.
    unseen: list[FunnelStage]


class LogPeriod(Struct, frozen=True):
    start: datetime
    end: datetime
    # For a log: the days for which it has lines, without its gaps.
    days: float = 0

    def __str__(self) -> str:
        return " to ".join(dict.fromkeys(map(day_text, (self.start, self.end))))


class FunnelSources(Struct, frozen=True, kw_only=True):
    """What was joined to the audit."""

    has_log: bool = False
    # None for a log without dates.
    log_period: LogPeriod | None = None
    # Whether it would show an assistant's readers. If not, `visits` are lower bounds.
    shows_readers: bool = False
    asked_at: datetime | None = None
    # What was given and not joined, and why, a sentence each.
    not_joined: list[str] = []
    # What limits the reading of the rest.
    notes: list[str] = []


class Funnel(Struct, frozen=True):
    """What `run_funnel` answers. `answers` count in the rows if `sources` has their date."""

    audit: AuditReport
    rows: list[FunnelRow]
    sources: FunnelSources
    answers: AskReport | None
