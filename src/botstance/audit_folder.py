"""The audit of a list of sites, written to a folder as reports, JSON lines and an index."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from botstance._util.files import atomic_file, write_atomically
from botstance._util.wording import listed
from botstance.audit.checks import AUDIT_RULES
from botstance.audit.legal_record import open_store
from botstance.audit.many.folder import INDEX, INDEX_CSV, AuditFolder, open_run
from botstance.audit.many.index_rows import AuditRun, SiteSummary, summary_of
from botstance.audit.many.job import RunSettings, SiteAudit, audit_each, failed
from botstance.audit.many.site_list import ListedSite, read_site_list
from botstance.audit.report import AuditReport, audit_report
from botstance.errors import InputError
from botstance.funnel.client_list import ClientFunnels
from botstance.funnel.join_to_audit import funnel_of
from botstance.funnel.records import Funnel
from botstance.funnel.site_log import LogSettings
from botstance.funnel.trend import Decline, FunnelPoint, losses_of, trend_of
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry, load_registry
from botstance.render.audit.changes import changes_headline, changes_section
from botstance.render.audit.funnel import (
    first_break,
    funnel_additions,
    funnel_fields,
    trend_addition,
)
from botstance.render.audit.index import index_csv, index_page
from botstance.render.audit.problems import Problems
from botstance.render.audit.report import Addition, audit_document, report_name
from botstance.render.audit.rivals import standing_addition
from botstance.render.brand import Brand
from botstance.render.formats import render
from botstance.render.json_lines import json_line
from botstance.site.capture import USUAL_PAGES, SiteCapture
from botstance.site.chromium import find_chromium
from botstance.site.visit import MOST_PAGES

JSON_LINES = "audits.jsonl"

# From a unit and a total, a context that gives the function to call as units are done.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], object]]]


class _FunnelTrend(NamedTuple):
    """What a client's logs, answers and earlier runs add to its audit."""

    funnel: Funnel
    points: list[FunnelPoint]
    losses: list[Decline]


def audit_sites(
    host_list: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    policy: Policy | None = None,
    pages: int = USUAL_PAGES,
    render: bool = False,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    brand: Brand | None = None,
    everything: bool = False,
    as_of: date | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
    census: str | os.PathLike[str] | None = None,
    log_settings: LogSettings | None = None,
    progress: Progress = lambda unit, total: nullcontext(lambda count: None),
    on_audit: Callable[[SiteAudit], object] = lambda audit: None,
) -> AuditRun:
    """Audit each site of a list into a folder, or finish the run that was stopped there.

    `on_audit` gets each row's whole result. Without `settings`, private addresses are refused.
    Raises `InputError` for a list or folder that cannot be used, never for one site or row.
    """
    how = RunSettings(
        registry or load_registry(),
        settings or FetchSettings(allow_private=False),
        as_of or date.today(),
        policy,
        AUDIT_RULES.selection(select, ignore),
        open_store(census),
    )
    if not 1 <= pages <= MOST_PAGES:
        raise InputError(f"an audit reads from 1 to {MOST_PAGES} pages")
    if render:
        find_chromium()
    if Path(host_list).resolve() == Path(out, INDEX_CSV).resolve():
        raise InputError(f"the run would write over its list, {INDEX_CSV}; copy that elsewhere")
    sites = read_site_list(os.fspath(host_list), how.registry)
    clients = ClientFunnels(sites, log_settings or LogSettings(), how.registry)
    how = how._replace(with_log=clients.with_log)
    with open_run(out, pages, render) as folder, clients:
        own = folder.run.folder
        rows: list[SiteSummary] = []
        names: set[str] = set()
        with (
            progress("site", len(sites)) as advance,
            atomic_file(folder.path / own / JSON_LINES, ours=True) as lines,
        ):
            for site, audit in zip(sites, audit_each(sites, folder, how, advance), strict=True):
                try:
                    joined = _funnel_trend(site, audit, clients, folder, how)
                    page = _report_page(audit, joined, how, everything, brand)
                except Exception as fault:
                    audit, joined = failed(audit, fault), None
                row = summary_of(audit)
                if audit.report:
                    file = f"{own}/{_unique_name(audit.report, names)}"
                    _write(folder, file, page)
                    row = _with_first_step(replace(row, report_file=file), audit.report)
                row = _with_funnel(row, joined) if joined else row
                rows.append(row)
                lines.write(f"{_json(audit, row, joined)}\n".encode())
                on_audit(audit)
        run = AuditRun(
            number=folder.run.number, started_at=folder.run.started_at, folder=own, sites=rows
        )
        for base in (f"{own}/", ""):
            _write(folder, base + INDEX_CSV, index_csv(run))
            _write(folder, base + INDEX, index_page(run, brand, base))
    return run


def _funnel_trend(
    site: ListedSite,
    audit: SiteAudit,
    clients: ClientFunnels,
    folder: AuditFolder,
    how: RunSettings,
) -> _FunnelTrend | None:
    if not (
        audit.report and site.origin and audit.role == "client" and (site.logs or site.answers)
    ):
        return None

    def judge(capture: SiteCapture) -> Funnel:
        report = audit_report(capture, how.registry, how.as_of, site.policy or how.policy)
        return funnel_of(report, None, None, "", how.registry)

    funnel = clients.funnel(site, audit.report)
    points = trend_of(funnel, folder, site.origin, judge)
    return _FunnelTrend(funnel, points, losses_of(funnel, points))


def _with_funnel(row: SiteSummary, joined: _FunnelTrend) -> SiteSummary:
    funnel, _, losses = joined
    unverified = [each.token for each in funnel.rows if each.is_partial]
    doubt = f"The log does not verify {listed(unverified, 3)}." * bool(unverified)
    return replace(
        row,
        note=" ".join(filter(None, [row.note, *funnel.sources.not_joined, doubt])),
        fails_at={each.vendor: each.fails_at for each in funnel.rows if each.fails_at},
        movement=row.movement and replace(row.movement, lost_readers=bool(losses)),
        first_break=first_break(funnel.rows, losses),
        lost_later=round(sum(each.share for each in losses), 4),
        losses=" ".join(each.words for each in losses),
    )


def _with_first_step(row: SiteSummary, report: AuditReport) -> SiteSummary:
    problems = Problems(report)
    if not (steps := problems.steps()):
        return row
    titles = (t.title for fix in report.fixes for t in problems.serious if fix in t.fixes)
    fix = steps[0].text
    # A step may mend only notes.
    return replace(row, first_fix=fix, first_problem=next(titles, fix))


def _write(folder: AuditFolder, name: str, text: str) -> None:
    write_atomically(folder.path / name, text.encode(errors="backslashreplace"), ours=True)


def _unique_name(report: AuditReport, taken: set[str]) -> str:
    """The report's file name, numbered if an earlier row led to the same site."""
    name = stem = report_name(report)
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name)
    return f"{name}.html"


def _report_page(
    audit: SiteAudit,
    joined: _FunnelTrend | None,
    how: RunSettings,
    everything: bool,
    brand: Brand | None,
) -> str:
    if (report := audit.report) is None:
        return ""
    additions = funnel_additions(joined.funnel) if joined else []
    if joined and (len(joined.points) > 1 or joined.losses):
        additions.append(trend_addition(joined.points, joined.losses, joined.funnel.rows))
    if changes := audit.changes:
        additions.append(Addition(changes_section(changes), [changes_headline(changes)]))
    if audit.standing:
        additions.append(standing_addition(audit.standing))
    document = audit_document(
        report,
        how.registry,
        everything,
        brand=brand,
        additions=additions,
        with_record=how.store is not None,
    )
    return "\n".join([*render(document, "html"), ""])


def _json(audit: SiteAudit, row: SiteSummary, joined: _FunnelTrend | None) -> str:
    if audit.report is None:
        return json_line({"target": audit.target, "error": audit.error}, site=row)
    fields = {**funnel_fields(joined.funnel), "trend": joined.points} if joined else {}
    return json_line(audit.report, site=row, since=audit.changes, standing=audit.standing, **fields)
