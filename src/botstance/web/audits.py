"""The audits that clients have started. Each runs in a worker while its client polls."""

import asyncio
import json
import os
import secrets
import signal
import traceback
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Literal

from msgspec import Raw, Struct
from msgspec.structs import asdict

from botstance.audit.report import AuditReport, audit_report
from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.render.audit.report import audit_document
from botstance.render.formats import render
from botstance.render.json_lines import json_bytes
from botstance.site.urls import typed_places
from botstance.site.visit import budget_for, capture_site
from botstance.web import limits
from botstance.web.limits import RefusalError
from botstance.web.private_targets import refuse_private
from botstance.web.workers import Workers

State = Literal["running", "done", "failed"]

_JUDGING_SECONDS = 60


class AuditStarted(Struct, frozen=True):
    id: str


class AuditState(Struct, frozen=True):
    """An audit's progress. `total` is the number of requests known of so far, and grows."""

    state: State
    done: int
    total: int
    step: str
    error: str | None
    report: AuditReport | None
    expires_in: int | None = None
    """The most seconds for which the server still keeps an audit that has ended."""


@dataclass
class KeptAudit:
    """What is known of an audit so far. The report and its page are already encoded."""

    # A worker sends back only its result, so it appends its progress to this file.
    log: Path | None = None
    progress: tuple[int, int, str] = (0, 0, "starting")
    state: State = "running"
    error: str | None = None
    report: bytes = b"null"
    page: bytes = b""
    dropped_at: float | None = None

    def catch_up(self) -> None:
        lines = self.log.read_text().split("\n") if self.log and self.log.exists() else []
        if len(lines) > 1:
            self.progress = json.loads(lines[-2])

    def as_json(self) -> bytes:
        """Its `AuditState`."""
        self.catch_up()
        left = None if self.dropped_at is None else max(0, int(self.dropped_at - monotonic()))
        state = AuditState(self.state, *self.progress, self.error, None, left)
        return json_bytes(asdict(state) | {"report": Raw(self.report)})


class Audits:
    """The running audits, and the last that ended."""

    def __init__(self, workers: Workers, settings: FetchSettings) -> None:
        self._workers = workers
        self._settings = settings
        self._kept: dict[str, KeptAudit] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def start(self, target: str, policy: Policy | None, pages: int) -> str:
        finished = [key for key, audit in self._kept.items() if audit.state != "running"]
        if len(self._kept) - len(finished) >= limits.AUDITS_AT_ONCE:
            reason = f"{limits.AUDITS_AT_ONCE} audits are running; try again when one has ended"
            raise RefusalError(429, reason, 5)
        if len(self._kept) >= limits.AUDITS_KEPT:
            del self._kept[finished[0]]
        key = secrets.token_urlsafe(16)
        self._kept[key] = KeptAudit()
        task = asyncio.create_task(self._run(key, target, policy, pages))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return key

    def __getitem__(self, key: str) -> KeptAudit:
        if key not in self._kept:
            minutes = limits.AUDIT_KEPT_SECONDS // 60
            reason = f"the server no longer has this audit, and keeps none past {minutes} minutes"
            raise RefusalError(404, f"{reason}; start it again")
        return self._kept[key]

    async def _run(self, key: str, target: str, policy: Policy | None, pages: int) -> None:
        audit = self._kept[key]
        seconds = budget_for(pages, self._settings.timeout, False).seconds + _JUDGING_SECONDS
        try:
            with TemporaryDirectory(prefix="botstance-") as folder:
                audit.log = Path(folder, "progress")
                arguments = target, policy, pages, self._settings, audit.log
                audit.report, audit.page = await self._workers.run(
                    _audited, *arguments, seconds=seconds, at_once=True
                )
                audit.catch_up()
        except RefusalError as refusal:
            audit.error = refusal.reason
        except (OSError, RuntimeError):
            traceback.print_exc()
            audit.error = limits.OUR_FAULT
        audit.state = "failed" if audit.error else "done"
        audit.dropped_at = monotonic() + limits.AUDIT_KEPT_SECONDS
        asyncio.get_running_loop().call_later(limits.AUDIT_KEPT_SECONDS, self._kept.pop, key, None)


def _audited(
    registry: Registry,
    target: str,
    policy: Policy | None,
    pages: int,
    settings: FetchSettings,
    log: Path,
) -> tuple[bytes, bytes]:
    """The report and its page. This runs in the worker."""
    server = os.getppid()

    def record(done: int, total: int, step: str) -> None:
        if os.getppid() != server:
            # The server was killed. An ordinary exit would wait for the audit's requests.
            signal.raise_signal(signal.SIGTERM)
        with log.open("a") as file:
            print(json.dumps([done, total, step]), file=file)

    try:
        typed_places([target])
    except InputError:
        # The command line would take this host for a mistyped file's name.
        target = f"https://{target.strip()}"
    capture = capture_site([target], registry, settings, pages=pages, progress=record)
    refuse_private(capture.pages[0])
    report = audit_report(capture, registry, date.today(), policy)
    page = "\n".join(render(audit_document(report, registry, False), "html"))
    return json_bytes(report), page.encode(errors="backslashreplace")
