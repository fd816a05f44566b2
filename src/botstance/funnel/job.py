"""The funnel of one site: its audit, with its log and its answers."""

import os
from collections.abc import Iterable
from datetime import date

from botstance.ask.folder import load_runs
from botstance.ask.report import AskReport
from botstance.ask.sites import Sites
from botstance.audit.report import AuditReport, audit_report, obtain
from botstance.errors import InputError
from botstance.funnel.joining import JoinedLog, join_answers, join_log, with_log
from botstance.funnel.report import Funnel, Sources
from botstance.funnel.site_log import LogSettings, log_files, read_site_log
from botstance.funnel.stages import FEWEST_DAYS, funnel_rows
from botstance.net.origin import parse_origin
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry, load_registry
from botstance.site.capture import USUAL_PAGES, SiteCapture

_Path = str | os.PathLike[str]


class Inputs:
    """A site's logs and answers. What is wrong with them shows here, before the site is visited."""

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
        answers, why = None, ""
        if self._answers:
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
    sources = Sources(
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
    inputs = Inputs(names, files, answers, log_settings or LogSettings(), registry)
    capture = inputs.with_log(obtain(names, registry, settings or FetchSettings(), pages, render))
    return inputs.funnel(audit_report(capture, registry, as_of or date.today(), policy))
