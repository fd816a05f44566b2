"""The manifest: which files make up a store, and what became of each row of input.

These records are stored. A field may be added with a default; none may change its meaning.
"""

from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from botstance._util.stored import StoredFormat
from botstance.errors import InputError

FORMAT = 1
KIND = "botstance-census"
MANIFEST_NAME = "manifest.json"
MOST_SAMPLES = 10
_STORED = StoredFormat("a census store", FORMAT, f"restore its {MANIFEST_NAME}", KIND)


class StorePart(Struct, frozen=True):
    """One Parquet file of a table. Its content never changes."""

    number: int
    rows: int
    crc32: int | None = None
    sha256: str | None = None


class StoreSource(Struct, frozen=True, kw_only=True):
    """One input in one snapshot: `rows` is the sum of the counts below, less `retried`."""

    name: str
    kind: str
    """`list`, `warc`, `folder`, `table`, `index`, `replays`, `archive`, or a program's `api`."""
    key: str | None = None
    """A digest of its path or URL, by which a later run knows it."""
    snapshot: int = 1
    rows: int = 0
    """Rows of a list, responses of a WARC or files of a folder."""
    captures: int = 0
    retried: int = 0
    """Captures beyond the first of their row, which had failed."""
    duplicates: int = 0
    bad: int = 0
    other: int = 0
    """Sound, but no robots.txt: a page that a redirect led to, or another kind of file."""
    gaps: int = 0
    """Listed hosts of which an archive showed nothing."""
    samples: tuple[str, ...] = ()
    """What was wrong with the first bad rows."""
    formerly: tuple[str, ...] = ()
    """Earlier names of the same list, which its captures may carry."""
    size: int | None = None
    """The bytes in a WARC that need not be read again."""
    modified: int | None = None
    """When a local WARC of that size was last written, in nanoseconds."""
    unasked: int = 0
    """Pending hosts that a run came to, but that this machine failed to ask."""
    finished: bool = False

    @property
    def pending(self) -> int:
        """Rows that an interrupted run had yet to collect."""
        passed_over = self.duplicates + self.bad + self.other + self.gaps
        return self.rows - self.captures + self.retried - passed_over


class Snapshot(Struct, frozen=True):
    """One pass over the sources, in which each listed host is fetched once."""

    number: int
    started: datetime


class StoreManifest(Struct, frozen=True, kw_only=True):
    """The content of `manifest.json`. `tables` lists the committed files of each table."""

    kind: str = KIND
    format: int = FORMAT
    snapshots: tuple[Snapshot, ...]
    sources: tuple[StoreSource, ...] = ()
    tables: dict[str, tuple[StorePart, ...]] = {}
    next_part: int = 1
    next_id: int = 1
    is_public: bool = False
    """Whether the files hold no cookies, credentials or paths. See `migration.py`."""

    def with_table(self, table: str, parts: tuple[StorePart, ...]) -> "StoreManifest":
        return msgspec.structs.replace(self, tables=self.tables | {table: parts})

    def with_part(self, table: str, part: StorePart) -> "StoreManifest":
        return self.with_table(table, (*self.tables.get(table, ()), part))


def read_manifest(folder: Path) -> StoreManifest:
    """Raises InputError for a folder that is no store, or is one of a newer format."""
    name = repr(str(folder))
    try:
        data = (folder / MANIFEST_NAME).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        data = b""
    if KIND.encode() not in data:
        raise InputError(f"{name} is not a census store; make one with 'botstance census collect'")
    return _STORED.read(data, StoreManifest, name)
