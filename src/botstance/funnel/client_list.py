"""The funnels of a list's clients. Their logs are read in other processes, during the visits."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Self

from botstance.audit.many.site_list import ListedSite
from botstance.audit.report import AuditReport
from botstance.errors import InputError
from botstance.funnel.crawled_pages import JoinedLog
from botstance.funnel.join_to_audit import (
    funnel_of,
    join_answers,
    join_log,
    log_not_joined,
    with_log,
)
from botstance.funnel.records import Funnel
from botstance.funnel.site_log import LogSettings, SiteLog, log_files, read_site_log, spellings_of
from botstance.net.origin import Origin, parse_origin
from botstance.parallel.engines import Engine, results_in_order
from botstance.registry import Registry
from botstance.site.capture import SiteCapture

_MOST_WORKERS = 4
# Each log that has been read waits in memory for its site's visit.
_AHEAD = 24


class _LogReader:
    def __init__(self, how: LogSettings, registry: Registry, _ask: object = None) -> None:
        self._how, self._verifier = how, how.verifier(registry)

    def __call__(self, log: tuple[str, Origin]) -> Iterator[SiteLog | str]:
        """The log, or why it cannot be read."""
        try:
            yield read_site_log(log_files([log[0]]), log[1], self._how, self._verifier, 1)
        except InputError as error:
            yield _without_folders(error, log[0])


class ClientFunnels:
    """Makes each client's funnel. A bad log or folder is named in it, and stops no other."""

    def __init__(self, sites: list[ListedSite], how: LogSettings, registry: Registry) -> None:
        self._registry = registry
        logs = {
            each.line: (each.logs, each.origin)
            for each in sites
            if each.logs and each.origin and each.role == "client" and not each.error
        }
        self._places = {line: at for at, line in enumerate(logs)}
        self._read = _LogReader(how, registry) if logs else None
        size = min(Engine().size(), len(logs), _MOST_WORKERS)
        start = partial(_LogReader, how, registry)
        self._results = results_in_order(start, iter(logs.values()), None, size)
        self._thread = ThreadPoolExecutor(1)
        self._due: list[Future[SiteLog | str] | None] = []
        self._joined: dict[int, JoinedLog] = {}

    def __enter__(self) -> Self:
        self._read_until(_AHEAD)
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._results.close()

    def _read_until(self, count: int) -> None:
        while len(self._due) < min(count, len(self._places)):
            self._due.append(self._thread.submit(next, self._results, "its reader was lost"))

    def with_log(self, site: ListedSite, capture: SiteCapture) -> SiteCapture:
        if not (capture.as_owner and self._read and site.origin and site.line in self._places):
            return capture
        at, origin = self._places[site.line], parse_origin(capture.origin)
        self._read_until(at + _AHEAD)
        due, self._due[at] = self._due[at], None
        is_listed = origin.authority in spellings_of(site.origin)
        log = due.result() if due and is_listed else next(self._read((site.logs, origin)))
        joined = self._joined[site.line] = (
            log_not_joined(log) if isinstance(log, str) else join_log(capture, log, self._registry)
        )
        return with_log(capture, joined)

    def funnel(self, site: ListedSite, audit: AuditReport) -> Funnel:
        try:
            answers, why = join_answers(site.answers, audit, self._registry)
        except InputError as error:
            answers = None
            why = f"The answers were not joined: {_without_folders(error, site.answers)}."
        return funnel_of(audit, self._joined.pop(site.line, None), answers, why, self._registry)


def _without_folders(error: InputError, path: str) -> str:
    """The message for a client, who need not see where the agency keeps its files."""
    folder = os.path.dirname(path.rstrip(os.sep))
    return str(error).replace(folder + os.sep, "") if folder else str(error)
