"""Whether a log and a folder of answers belong with an audit, and what the log adds to it."""

import os
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from botstance._util.wording import counted, day_text, listed
from botstance.ask.judging import report_answers
from botstance.ask.report import AskReport
from botstance.audit.report import AuditReport
from botstance.funnel.crawlers import (
    Crawler,
    crawler_in_counts,
    crawler_in_log,
    page_at,
    pages_among,
)
from botstance.funnel.report import Period
from botstance.funnel.site_log import LogCounts, SiteLog, spellings_of
from botstance.registry import Registry
from botstance.site.capture import SiteCapture
from botstance.site.contents import Site
from botstance.site.inventory import inventory_of, origin_of

# Last month's log and answers belong with an audit that is made in the first half of this one.
NEAR = timedelta(days=45)
# So many pages served, none of which the site has, are no chance.
_FEWEST_STRANGE = 3


class JoinedLog(NamedTuple):
    """`counts` is None if it was not joined, and `notes` then says why."""

    counts: LogCounts | None
    notes: list[str]
    period: Period | None = None
    # Those that were verified, by token.
    crawlers: dict[str, Crawler] = {}  # noqa: RUF012
    # Whether it is the log itself, which shows the pages that were fetched.
    has_pages: bool = False
    shows_readers: bool = False


def log_not_joined(why: str) -> JoinedLog:
    return JoinedLog(None, [f"The log was not joined: {why}."])


def join_log(capture: SiteCapture, log: SiteLog, registry: Registry) -> JoinedLog:
    site = Site(capture, registry, date.today(), None)
    counts, name = log.counts, origin_of(site).authority
    if log.mismatch:
        return log_not_joined(f"the audit is of {name}, and {log.mismatch}")
    if not counts.requests:
        return log_not_joined("it holds no request")
    if counts.with_agent < counts.without_agent + counts.unparsed:
        return log_not_joined("most of its lines cannot be read, or have no User-Agent")
    audited = capture.started_at
    if log.period and max(log.period.start - audited, audited - log.period.end) > NEAR:
        return log_not_joined(f"it is of {log.period}, and the audit of {day_text(audited)}")
    notes = list(_notes(log))
    if not log.names_site and _has_strange_pages(site, log):
        if log.referring_host not in ("", *spellings_of(origin_of(site))):
            return log_not_joined(f"its pages and links are of {log.referring_host}, not {name}")
        notes.insert(0, f"No page in the log is a page of {name}. Check that it is the right log.")
    crawlers = {
        bot.token: crawler_in_log(site, bot, log.fetches[bot.token])
        if log.fetches is not None
        else crawler_in_counts(site, bot, counts.robots is not None)
        for bot in counts.bots
        if bot.verified and (token := registry.token(bot.token)) and registry.uses_of(token)
    }
    return JoinedLog(
        counts, notes, log.period, crawlers, log.fetches is not None, log.shows_readers
    )


def with_log(capture: SiteCapture, log: JoinedLog) -> SiteCapture:
    logged = {token: each.logged for token, each in log.crawlers.items() if each.logged}
    return replace(capture, logged=logged)


def join_answers(
    folder: str | os.PathLike[str], audit: AuditReport, registry: Registry
) -> tuple[AskReport, str]:
    """The report, and why it is not joined, if it is not. Raises InputError for another site's."""
    answers = report_answers(folder, audit=audit, registry=registry)
    asked, audited = map(day_text, (answers.started, audit.captured_at))
    why = f"The answers were not joined: they are of {asked}, and the audit of {audited}."
    return answers, "" if abs(answers.started - audit.captured_at) <= NEAR else why


def _has_strange_pages(site: Site, log: SiteLog) -> bool:
    served = {target for each in (log.fetches or {}).values() for target in each.served}
    paths = pages_among(site, served) - {"/"}
    inventory = inventory_of(site)
    is_whole = inventory.known > 1 and not inventory.beyond and inventory.size <= inventory.known
    is_strange = not any(page_at(site, each) not in (None, "/") for each in paths)
    return is_whole and len(paths) >= _FEWEST_STRANGE and is_strange


def _notes(log: SiteLog) -> Iterator[str]:
    counts = log.counts
    yield from (f"Not read: {each}." for each in counts.errors[:3])
    if counts.unparsed:
        yield f"{counted(counts.unparsed, 'line')} of the log could not be read."
    if log.period is None:
        yield "The log gives no dates, so it may be of another time than the audit."
    elif (missing := int((log.period.end - log.period.start).days - log.period.days)) > 0:
        yield f"The log has next to no lines for {counted(missing, 'day')} of its time."
    searching = (each for each in counts.bots if each.purpose == "search")
    if unsure := [x.token for x in searching if x.is_unsure]:
        yield (
            f"Many requests of {listed(unsure, 3)} could not be verified, and are not counted. "
            "Behind a proxy or CDN, log X-Forwarded-For and name it with --trusted-proxy."
        )
    if not log.shows_readers:
        yield "The log holds no Referers, so visits show only where a link has utm_source."
    if log.fetches is None:
        yield "The share of pages that were fetched needs the log itself, and not its JSON."
        if counts.robots is None:
            yield "`logs` ran without --robots, so only each crawler's top paths were judged."
    elif not all(each.is_whole for each in log.fetches.values()):
        yield "A crawler asked for more URLs than are kept, so its pages are a lower bound."
