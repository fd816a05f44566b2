"""The folder of an agency's audits: its runs, their captures, and its lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from botstance._util.files import write_atomically
from botstance._util.stored import StoredFormat, lock_folder
from botstance.errors import InputError
from botstance.net.origin import Origin

FORMAT = StoredFormat("the list of an audit folder's runs", 1, "use a new folder")
MANIFEST = "audits.json"
INDEX = "index.html"
INDEX_CSV = "index.csv"
# The captures of a run that stopped longer ago would be passed off as new.
RESUMED_WITHIN = timedelta(days=3)
_RUNS = "runs"
_LONGEST_NAME = 200


class RunEntry(Struct, frozen=True, kw_only=True):
    """A run as `audits.json` lists it. It is stored: a new field has a default."""

    number: int
    started_at: datetime
    pages: int
    render: bool
    is_finished: bool = False

    @property
    def folder(self) -> str:
        return f"{_RUNS}/{self.number:03}-{self.started_at:%Y-%m-%d}"

    def capture_of(self, origin: Origin) -> str:
        """Where a site's capture is kept, whichever scheme its row gives."""
        name = origin.authority.replace(":", "+")
        if len(name) > _LONGEST_NAME:
            name = sha256(name.encode()).hexdigest()
        return f"{self.folder}/captures/{name}.audit"


class _RunList(Struct):
    format: int
    runs: list[RunEntry]


class AuditFolder(NamedTuple):
    """A locked folder, with the run that is under way."""

    path: Path
    run: RunEntry
    earlier: list[RunEntry]

    def earlier_captures(self, origin: Origin) -> Iterator[Path]:
        """The site's captures in finished runs, the latest first."""
        finished = (run for run in reversed(self.earlier) if run.is_finished)
        return filter(Path.exists, (self.path / run.capture_of(origin) for run in finished))


@contextmanager
def open_run(out: str | os.PathLike[str], pages: int, render: bool) -> Iterator[AuditFolder]:
    """The run that was stopped, or else a new one. It is finished if the block ends well."""
    path = Path(out)
    label = repr(os.fspath(out))
    if path.exists() and not path.is_dir():
        raise InputError(f"{label} is a file; the audits of a list need a folder")
    if not (path / MANIFEST).exists():
        for name in (INDEX, INDEX_CSV, _RUNS):
            if (path / name).exists():
                raise InputError(f"{label} has its own {name} and no {MANIFEST}; use a new folder")
    with lock_folder(out, ".audits.lock"):
        runs, now = _read_runs(path / MANIFEST), datetime.now(UTC)
        run = RunEntry(number=len(runs) + 1, started_at=now, pages=pages, render=render)
        if runs and _can_resume(runs[-1], run):
            run = runs.pop()
        _write_runs(path, [*runs, run])
        (path / run.folder / "captures").mkdir(parents=True, exist_ok=True)
        yield AuditFolder(path, run, runs)
        _write_runs(path, [*runs, replace(run, is_finished=True)])


def _can_resume(last: RunEntry, new: RunEntry) -> bool:
    is_recent = new.started_at - last.started_at < RESUMED_WITHIN
    return (
        is_recent and not last.is_finished and (last.pages, last.render) == (new.pages, new.render)
    )


def _read_runs(manifest: Path) -> list[RunEntry]:
    if not manifest.exists():
        return []
    return FORMAT.read(manifest.read_bytes(), _RunList, repr(str(manifest))).runs


def _write_runs(path: Path, runs: list[RunEntry]) -> None:
    data = msgspec.json.format(msgspec.json.encode(_RunList(FORMAT.version, runs)))
    write_atomically(path / MANIFEST, data + b"\n", ours=True)
