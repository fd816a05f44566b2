"""Work that nobody waits for, and the log of what goes wrong in it."""

import os
from collections.abc import Callable, Hashable
from threading import Lock, Thread
from time import monotonic
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from logging import Logger

Job = TypeVar("Job", bound=Hashable)
Owner = TypeVar("Owner")

MOST_WAITING = 1000
QUIET_SECONDS = 60
_MOST_KINDS = 256

_resets: WeakKeyDictionary[object, Callable[[Any], None]] = WeakKeyDictionary()


def log() -> "Logger":
    import logging

    return logging.getLogger("botstance.guard")


def now_and_after_fork(owner: Owner, reset: Callable[[Owner], None]) -> None:
    """Call what makes the owner's locks and threads, which a forked process must make anew."""
    reset(owner)
    _resets[owner] = reset


def _after_fork() -> None:
    for owner, reset in _resets.items():
        reset(owner)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Complaints:
    """Warnings, each kind at most once a minute."""

    def __init__(self) -> None:
        self._quiet_until: dict[tuple[str, type], float] = {}

    def warn(self, message: str, fault: Exception | None = None) -> None:
        kind, now = (message, type(fault)), monotonic()
        if now >= self._quiet_until.get(kind, 0):
            if len(self._quiet_until) >= _MOST_KINDS:
                self._quiet_until.clear()
            self._quiet_until[kind] = now + QUIET_SECONDS
            log().warning("botstance: %s", message, exc_info=fault)


class Background(Generic[Job]):
    """Does jobs in batches, in a thread that lives only while there are any.

    The thread never keeps the process alive. A job past `MOST_WAITING` is dropped.
    """

    def __init__(self, work: Callable[[set[Job]], object]) -> None:
        self._work = work
        self._complaints = Complaints()
        now_and_after_fork(self, Background._reset)

    def _reset(self) -> None:
        self._lock = Lock()
        self._waiting: set[Job] = set()
        self._running: set[Job] = set()
        self._is_awake = False

    def add(self, job: Job) -> None:
        with self._lock:
            if job in self._running or len(self._waiting) >= MOST_WAITING:
                return
            self._waiting.add(job)
            if not self._is_awake:
                try:
                    Thread(target=self._run, name="botstance-background", daemon=True).start()
                    self._is_awake = True
                except RuntimeError as fault:
                    self._complaints.warn("no thread could be started for look-ups", fault)

    def _run(self) -> None:
        while True:
            with self._lock:
                self._running, self._waiting = self._waiting, set()
                if not self._running:
                    self._is_awake = False
                    return
            try:
                self._work(self._running)
            except Exception as fault:
                self._complaints.warn("a look-up in the background failed", fault)
