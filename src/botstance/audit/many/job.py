"""Visits the sites of a list, several at a time, and judges each as its visit ends."""

import asyncio
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import shortened
from botstance.audit.changes.audit_diff import AuditChanges, compare_audits
from botstance.audit.many.folder import AuditFolder
from botstance.audit.many.site_list import ListedSite, SiteRole
from botstance.audit.many.standing import (
    PublicGrade,
    Standing,
    public_grade,
    standing_of,
)
from botstance.audit.report import AuditReport, audit_report
from botstance.errors import InputError
from botstance.findings.catalog import FindingRule
from botstance.net.client import Client, run_blocking
from botstance.net.origin import Origin, parse_origin
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.site.capture import SiteCapture, load_capture, save_capture
from botstance.site.fetcher import IN_FLIGHT
from botstance.site.parsed_site import was_served
from botstance.site.urls import site_name
from botstance.site.visit import visit_site
from botstance.stance.capture import Failure

if TYPE_CHECKING:
    from botstance.census.store import Store

SITES_AT_ONCE = 10
# The sites of one shop platform or CDN share an address.
PER_ADDRESS = 32
# Each starts a browser.
_RENDERED_AT_ONCE = 2
# A capture is in memory whole, so fewer large audits run at once.
_PAGES_AT_ONCE = 1000


class ListRow(Struct, frozen=True, kw_only=True):
    """What is known of a row of the list before its site is judged."""

    line: int
    target: str
    name: str
    sectors: list[str]
    role: SiteRole
    note: str = ""
    # Why it was not audited.
    error: str = ""
    # Whether the capture is that of a run which was stopped.
    resumed: bool = False


class SiteAudit(ListRow, frozen=True, kw_only=True):
    """The result for a row of the list. It has a `report`, or else an `error`."""

    report: AuditReport | None = None
    # Since the last finished run in which the site served a page.
    changes: AuditChanges | None = None
    standing: Standing | None = None


class RunSettings(NamedTuple):
    """The settings that hold for every site of a run."""

    registry: Registry
    settings: FetchSettings
    as_of: date
    # For the clients that have none of their own.
    policy: Policy | None
    rules: list[FindingRule]
    store: "Store | None"
    # Adds what a client's access log shows to its capture.
    with_log: Callable[[ListedSite, SiteCapture], SiteCapture] = lambda site, capture: capture


def audit_each(
    sites: list[ListedSite], folder: AuditFolder, how: RunSettings, advance: Callable[[int], object]
) -> Iterator[SiteAudit]:
    """The audit of each row, in order. The first comes once every site has been visited."""
    # A client's place is known only at the end, and until then the reports wait on disk.
    with TemporaryFile(dir=folder.path) as waiting:
        offsets: dict[int, int] = {}
        grades: dict[int, PublicGrade] = {}
        of_clients: set[str] = set()

        def keep(at: int, audit: SiteAudit, grade: PublicGrade | None) -> None:
            offsets[at] = waiting.tell()
            pickle.dump(audit, waiting)
            if audit.report and audit.role == "client":
                of_clients.add(audit.report.origin)
            if grade:
                grades[at] = grade
            advance(1)

        run_blocking(_Visits(sites, folder, how).run(keep))
        # A rival's address may lead to a client, which no other client's report may show.
        rivals = [
            (_sectors(sites[at]), grades[at])
            for at in sorted(grades)
            if sites[at].role == "rival" and grades[at].origin not in of_clients
        ]
        for at, site in enumerate(sites):
            waiting.seek(offsets[at])
            audit: SiteAudit = pickle.load(waiting)
            if audit.role == "client" and at in grades:
                own = _sectors(site)
                peers = (grade for sectors, grade in rivals if sectors & own)
                audit = replace(audit, standing=standing_of(grades[at], site.sectors, peers))
            yield audit


def _sectors(site: ListedSite) -> set[str]:
    """The sectors, so spelt that `Home & Garden` and `home/garden` are one."""
    spelt = (normalize("NFKC", sector).casefold() for sector in site.sectors)
    return {"".join(filter(str.isalnum, sector)) for sector in spelt}


class _Visits:
    def __init__(self, sites: list[ListedSite], folder: AuditFolder, how: RunSettings) -> None:
        self._sites, self._folder, self._how = sites, folder, how
        others = (site.origin for site in sites if site.origin and site.role != "client")
        self._not_clients = {site_name(origin.url("")) for origin in others}
        self._rivals_sectors = {x for site in sites if site.role == "rival" for x in _sectors(site)}

    async def run(self, keep: Callable[[int, SiteAudit, PublicGrade | None], None]) -> None:
        run, given = self._folder.run, self._how.settings
        settings = replace(
            given,
            keep_alive=True,
            per_server=given.per_server or IN_FLIGHT,
            per_address=given.per_address or PER_ADDRESS,
        )
        at_once = min(
            _RENDERED_AT_ONCE if run.render else SITES_AT_ONCE, _PAGES_AT_ONCE // run.pages
        )
        rows = enumerate(self._sites)

        async def work() -> None:
            for at, site in rows:
                keep(at, *await self._audit(client, site))

        # One thread, since judging holds the GIL.
        with ThreadPoolExecutor(1) as self._judge:
            async with Client(settings, is_anothers=self._is_anothers) as client:
                try:
                    # A group stops the other visits before the client closes under them, which
                    # would leave captures of faults that were ours.
                    async with asyncio.TaskGroup() as group:
                        for _ in range(at_once):
                            group.create_task(work())
                except ExceptionGroup as faults:
                    raise faults.exceptions[0] from None

    def _is_anothers(self, origin: Origin) -> bool:
        return site_name(origin.url("")) in self._not_clients

    async def _audit(
        self, client: Client, site: ListedSite
    ) -> tuple[SiteAudit, PublicGrade | None]:
        audit = SiteAudit(
            line=site.line,
            target=site.target,
            name=site.name,
            sectors=list(filter(None, site.sectors)),
            role=site.role,
            note=site.note,
            error=site.error,
        )
        if site.error or site.origin is None:
            return audit, None
        in_turn, run = asyncio.get_running_loop().run_in_executor, self._folder.run
        path = self._folder.path / run.capture_of(site.origin)
        as_owner = site.role == "client" and not self._is_anothers(site.origin)
        saved = await in_turn(self._judge, self._saved, path, as_owner)
        audit = replace(audit, resumed=saved is not None)
        try:
            capture = saved or await visit_site(
                client,
                [site.origin.url("/") if site.origin.scheme else site.target],
                self._how.registry,
                pages=run.pages,
                render=run.render,
                as_owner=as_owner,
                is_anothers=self._is_anothers,
            )
            if site.logs:
                capture = await in_turn(self._judge, self._how.with_log, site, capture)
        except Exception as fault:
            return failed(audit, fault), None
        if capture is not saved:
            # A full disk is no fault of one site's, and ends the run.
            await asyncio.to_thread(save_capture, capture, path)
        try:
            return await in_turn(self._judge, self._judged, audit, site, site.origin, capture)
        except Exception as fault:
            return failed(audit, fault), None

    def _saved(self, path: Path, as_owner: bool) -> SiteCapture | None:
        """The capture of a stopped run, unless the site did not answer or has another role now."""
        with suppress(InputError):
            capture = load_capture(path)
            as_owner = as_owner and not self._is_anothers(parse_origin(capture.origin))
            has_answered = any(each.status for each in (capture.robots, *capture.pages))
            if has_answered and capture.as_owner == as_owner:
                return capture
        return None

    def _judged(
        self, audit: SiteAudit, site: ListedSite, origin: Origin, capture: SiteCapture
    ) -> tuple[SiteAudit, PublicGrade | None]:
        registry, _, as_of, policy, rules, store, _ = self._how
        if site.role == "client" and not capture.as_owner:
            note = f"it leads to {capture.origin}, which is not a client, so it was not probed"
            audit = replace(audit, role="unclear", note=f"line {site.line}: {note}")
        if capture.robots.failure is Failure.PRIVATE_ADDRESS and not capture.robots.redirects:
            audit = replace(audit, note="its address is private; --allow-private admits it")
        policy = (site.policy or policy) if capture.as_owner else None
        report = audit_report(capture, registry, as_of, policy, rules, store)
        audit = replace(audit, report=report)
        for path in self._folder.earlier_captures(origin):
            try:
                before = load_capture(path)
            except InputError:
                name = path.relative_to(self._folder.path).as_posix()
                audit = replace(audit, note=audit.note or f"{name} cannot be read, so is left out")
                continue
            has_pages = any(map(was_served, before.pages))
            if has_pages or audit.changes is None:
                changes = compare_audits(before, capture, registry, as_of, policy, rules)
                audit = replace(audit, changes=changes)
            if has_pages:
                break
        if not _sectors(site) & self._rivals_sectors:
            return audit, None
        return audit, public_grade(site.name, report)


def failed(audit: SiteAudit, fault: Exception) -> SiteAudit:
    """The row with the fault in place of its results."""
    cause = str(fault) if isinstance(fault, InputError) else f"a fault in botstance: {fault!r}"
    error = f"line {audit.line}: {shortened(cause, 300)}"
    return replace(audit, error=error, report=None, changes=None, standing=None)
