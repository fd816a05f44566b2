"""Join a log and a folder of answers to a site's audit, if they are of that site and time."""

import os
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from msgspec.structs import replace

from botstance._util.wording import counted, day_text, listed
from botstance.ask.compared_sites import Sites
from botstance.ask.records import AskReport
from botstance.ask.report_builder import report_answers
from botstance.ask.run_folder import load_runs
from botstance.audit.report import AuditReport, audit_report, load_or_capture
from botstance.errors import InputError
from botstance.funnel.crawled_pages import (
    JoinedLog,
    crawler_in_counts,
    crawler_in_log,
    page_at,
    pages_among,
)
from botstance.funnel.records import Funnel, FunnelSources
from botstance.funnel.site_log import (
    LogSettings,
    SiteLog,
    log_files,
    read_site_log,
    spellings_of,
)
from botstance.funnel.stages import FEWEST_DAYS, funnel_rows
from botstance.net.origin import parse_origin
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry, load_registry
from botstance.site.capture import USUAL_PAGES, SiteCapture
from botstance.site.cdn import CDNS, cdn_of
from botstance.site.inventory import inventory_of, origin_of
from botstance.site.parsed_site import Site
from botstance.verification.verdicts import CDN_EDGE

_Path = str | os.PathLike[str]
# Last month's log and answers belong with an audit that is made in the first half of this one.
_NEAR = timedelta(days=45)
# So many pages served, none of which the site has, are no chance.
_FEWEST_FOREIGN = 3
_CDN_FORMATS = ("akamai", "azure", "bunny", "cloudflare", "cloudfront", "fastly", "vercel")


class FunnelInputs:
    """A site's logs and answers. Raises InputError for a bad one, before the site is visited."""

    def __init__(
        self,
        targets: list[str],
        logs: Iterable[_Path],
        answers: _Path | None,
        how: LogSettings,
        registry: Registry,
    ) -> None:
        self.logs = log_files([os.fspath(each) for each in logs])
        self._answers, self._how, self._registry = answers, how, registry
        self._verifier = how.verifier(registry) if self.logs else None
        self._log: JoinedLog | None = None
        site = load_runs(answers)[-1].site if answers else None
        if site and targets and not any(map(os.path.isfile, targets)):
            sites, origin = Sites(site), parse_origin(targets[0])
            if sites.domain_of(origin) != sites.site:
                name = os.fspath(answers or "")
                raise InputError(
                    f"{name!r} holds answers about {sites.site}, not {origin.authority}"
                )

    def with_log(self, capture: SiteCapture) -> SiteCapture:
        if self._verifier is None:
            return capture
        log = read_site_log(self.logs, parse_origin(capture.origin), self._how, self._verifier)
        self._log = join_log(capture, log, self._registry)
        return with_log(capture, self._log)

    def funnel(self, audit: AuditReport) -> Funnel:
        """`audit` is of the capture that `with_log` gave."""
        answers, why = join_answers(self._answers, audit, self._registry)
        return funnel_of(audit, self._log, answers, why, self._registry)


def funnel_of(
    audit: AuditReport,
    log: JoinedLog | None,
    answers: AskReport | None,
    why_no_answers: str,
    registry: Registry,
) -> Funnel:
    joined = None if why_no_answers else answers
    has_log = bool(log and log.counts)
    said, period = (log.notes, log.period) if log else ([], None)
    notes = said * has_log
    if period and period.days < FEWEST_DAYS:
        notes.append(f"The log covers under {FEWEST_DAYS} days, too few to say who never comes.")
    if joined and joined.made_up:
        notes.append("The answers are made up: no assistant was asked.")
    sources = FunnelSources(
        has_log=has_log,
        log_period=period,
        shows_readers=bool(log and log.shows_readers),
        asked_at=joined.started if joined else None,
        not_joined=[*said * (not has_log), *filter(None, [why_no_answers])],
        notes=notes,
    )
    return Funnel(audit, funnel_rows(audit, log, joined, registry), sources, answers)


def run_funnel(
    *targets: _Path,
    logs: _Path | Iterable[_Path] = (),
    answers: _Path | None = None,
    log_settings: LogSettings | None = None,
    policy: Policy | None = None,
    pages: int = USUAL_PAGES,
    render: bool = False,
    as_of: date | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
) -> Funnel:
    """The audit of a site or a saved capture, with its logs and answers. May raise `InputError`."""
    registry, names = registry or load_registry(), [os.fspath(each) for each in targets]
    files = [logs] if isinstance(logs, str | os.PathLike) else logs
    inputs = FunnelInputs(names, files, answers, log_settings or LogSettings(), registry)
    capture = inputs.with_log(
        load_or_capture(names, registry, settings or FetchSettings(), pages, render)
    )
    return inputs.funnel(audit_report(capture, registry, as_of or date.today(), policy))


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
    if log.period and max(log.period.start - audited, audited - log.period.end) > _NEAR:
        return log_not_joined(f"it is of {log.period}, and the audit of {day_text(audited)}")
    if not log.names_site and (why := _why_foreign(site, log)):
        return log_not_joined(why)
    notes, cdn = list(_notes(log)), _cdn_in_front(site, log)
    if cdn:
        notes.append(f"The log lacks what {cdn} answers itself, so it cannot say who never comes.")
    crawlers = {
        bot.token: crawler_in_log(site, bot, log.fetches[bot.token])
        if log.fetches is not None
        else crawler_in_counts(site, bot, counts.robots is not None)
        for bot in counts.bots
        if bot.verified and (token := registry.token(bot.token)) and registry.uses_of(token)
    }
    has_pages = log.fetches is not None
    return JoinedLog(counts, notes, log.period, crawlers, has_pages, log.shows_readers, bool(cdn))


def with_log(capture: SiteCapture, log: JoinedLog) -> SiteCapture:
    logged = {token: each.logged for token, each in log.crawlers.items() if each.logged}
    return replace(capture, logged=logged)


def join_answers(
    folder: _Path | None, audit: AuditReport, registry: Registry
) -> tuple[AskReport | None, str]:
    """The report, and why it is not joined, if it is not. Raises InputError for another site's."""
    if not folder:
        return None, ""
    answers = report_answers(folder, audit=audit, registry=registry)
    asked, audited = map(day_text, (answers.started, audit.captured_at))
    why = f"The answers were not joined: they are of {asked}, and the audit of {audited}."
    return answers, "" if abs(answers.started - audit.captured_at) <= _NEAR else why


def _why_foreign(site: Site, log: SiteLog) -> str:
    """Why a log that names no host seems to be another site's, or nothing."""
    own, name = spellings_of(origin_of(site)), origin_of(site).authority
    for host, linked in (each for sample in log.samples for each in sample.linked.items()):
        # A search engine's Referer may share a path by chance, and a mirror's shares the pages.
        known = sum(page_at(site, each) is not None for each in linked)
        if host not in own and len(linked) - 2 * known >= _FEWEST_FOREIGN:
            return f"it holds pages and links of {host}, which is not {name}"
    served = {target for each in (log.fetches or {}).values() for target in each.served}
    paths, inventory = pages_among(site, served) - {"/"}, inventory_of(site)
    is_whole = inventory.known > 1 and not inventory.beyond and inventory.size <= inventory.known
    seen = paths.union(*(each.paths for each in log.samples))
    # Any two sites may share a page such as /about.
    known = sum(page_at(site, each) is not None for each in seen)
    is_foreign = known < _FEWEST_FOREIGN <= len(paths) - 10 * known
    if is_whole and is_foreign and not any(x in own for each in log.samples for x in each.linked):
        return f"it names no host, and shows next to no page of {name}"
    return ""


def _cdn_in_front(site: Site, log: SiteLog) -> str:
    """The CDN that stands between visitors and the server whose log this is, or nothing."""
    if any(each.format in _CDN_FORMATS for each in log.counts.files):
        return ""
    # One with no headers of its own is a plugin, which the server's log sees.
    if (cdn := cdn_of(site)) and CDNS[cdn]["signs"]:
        return cdn
    reasons = {each.reason for bot in log.counts.bots for each in bot.reasons}
    return "the CDN" if log.trusts_cdn or CDN_EDGE.reason in reasons else ""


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
