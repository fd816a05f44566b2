"""The `audit` job: from a site's capture to its stances, grade and fixes."""

import os
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from botstance.audit.checks import AUDIT_RULES
from botstance.audit.fixes import Fix, fixes_for
from botstance.audit.grading.assessment import assess
from botstance.audit.grading.checklist import Check, checks_of
from botstance.audit.grading.grade import Grade, grade_of
from botstance.audit.legal_record import AuditRecord, open_store, record_of
from botstance.audit.page_signals import SignalRow, signal_rows, stances_with_pages
from botstance.audit.probe_results import ProbeResult, probe_table
from botstance.audit.reach.lost_pages import Extent, LostPart, extent_of, lost_parts
from botstance.audit.reach.table import Reach, reach_of
from botstance.audit.server_stances import stances_with_server
from botstance.errors import InputError
from botstance.findings.catalog import FindingRule
from botstance.jobs.check import Report, report_on
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry, load_registry
from botstance.site.capture import USUAL_PAGES, Gap, SiteCapture, load_capture
from botstance.site.cdn import cdn_of
from botstance.site.parsed_site import Site
from botstance.site.reservations import Reservation, reservations

if TYPE_CHECKING:
    from botstance.census.store import Store


class AuditReport(Report, frozen=True, kw_only=True):
    """What `audit` answers: the report of `check` with page signals, reach, grade and fixes."""

    origin: str
    captured_at: datetime
    pages: list[str]
    # How many pages the sitemaps list. None unless they were all read whole.
    pages_known: int | None
    reach: list[Reach]
    extent: Extent
    lost_parts: list[LostPart]
    cdn: str | None
    probes: list[ProbeResult]
    signals: list[SignalRow]
    reservations: list[Reservation]
    gaps: list[Gap]
    # The rules that were left out.
    ignored: list[str]
    checks: list[Check]
    grade: Grade
    fixes: list[Fix]
    record: AuditRecord

    @property
    def is_conclusive(self) -> bool:
        """Whether robots.txt was judged, and enough pages were read for a grade."""
        return self.is_judged and self.grade.score is not None


def audit_report(
    capture: SiteCapture,
    registry: Registry,
    as_of: date,
    policy: Policy | None,
    rules: list[FindingRule] | None = None,
    store: "Store | None" = None,
) -> AuditReport:
    every = AUDIT_RULES.selection()
    rules = every if rules is None else rules
    site = Site(capture, registry, as_of, policy)
    checked = report_on(capture.target, site.robots_txt, as_of, None, lints=False)
    now = assess(site, rules)
    checks = checks_of(site, every, now.findings, now.ignored, now.unfinished)
    grade = grade_of(now)
    extent = extent_of(site)
    stances = stances_with_server(site, stances_with_pages(site, checked.stances))
    return AuditReport(
        **asdict(replace(checked, stances=stances, findings=now.findings, policy=now.verdict)),
        origin=capture.origin,
        captured_at=capture.started_at,
        pages=[page.url for page in site.pages],
        pages_known=extent.pages if extent.source == "sitemaps" and extent.is_exact else None,
        reach=reach_of(site),
        extent=extent,
        lost_parts=lost_parts(site),
        cdn=cdn_of(site),
        probes=probe_table(site),
        signals=signal_rows(site),
        reservations=reservations(site),
        gaps=[
            *capture.gaps,
            *(Gap(name, "robots.txt is too complex to compare") for name in now.unfinished),
        ],
        ignored=now.ignored,
        record=record_of(site, checked.agents, store),
        checks=checks,
        grade=grade,
        fixes=fixes_for(now, rules, grade.score is not None),
    )


def load_or_capture(
    targets: Sequence[str], registry: Registry, settings: FetchSettings, pages: int, render: bool
) -> SiteCapture:
    """A saved capture, or a new one of the site that the URLs are on."""
    if not any(os.path.isfile(target) for target in targets):
        from botstance.site.visit import capture_site

        return capture_site(list(targets), registry, settings, pages=pages, render=render)
    if len(targets) > 1:
        raise InputError("give one saved capture, or URLs of one site")
    return load_capture(targets[0])


def run_audit(
    *targets: str | os.PathLike[str],
    policy: Policy | None = None,
    pages: int = USUAL_PAGES,
    render: bool = False,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    as_of: date | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
    census: str | os.PathLike[str] | None = None,
) -> AuditReport:
    """The audit of a site, some of its pages, or a saved capture. May raise `InputError`."""
    rules = AUDIT_RULES.selection(select, ignore)
    registry = registry or load_registry()
    store = open_store(census)
    names = [os.fspath(target) for target in targets]
    capture = load_or_capture(names, registry, settings or FetchSettings(), pages, render)
    return audit_report(capture, registry, as_of or date.today(), policy, rules, store)
