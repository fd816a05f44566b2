"""The manifest of a run of `filter`: what it takes to write the same bytes again.

Users keep these records. A field may be added with a default; none may change its meaning.
"""

import datetime
import hashlib
import os
import platform
import zlib
from contextlib import suppress
from importlib import import_module
from io import RawIOBase
from typing import IO, Any, Literal

import msgspec
import pyarrow as pa
from msgspec import Struct

import botstance
from botstance.census.store import sha256_of
from botstance.errors import InputError
from botstance.filtering.codes import RULES_VERSION
from botstance.filtering.job import Job
from botstance.filtering.summary import FilterSummary
from botstance.filtering.url_filter import UrlFilter
from botstance.inputs.datasets.rows import Wanted
from botstance.inputs.files import ZSTD, open_input
from botstance.inputs.text import decode
from botstance.registry import Registry
from botstance.signals.preferences import DECLARED_USES

KIND = "botstance-filter"
SCHEMA_VERSION = 1
VERDICTS = ("keep", "drop", "unknown")


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every option that bears on the output."""

    use: tuple[str, ...] = ()
    agent: tuple[str, ...] = ()
    column: tuple[str, ...] = ()
    headers_column: tuple[str, ...] = ()
    kept_only: bool = False
    # The day from which ages count.
    today: datetime.date | None = None
    date: str | None = None
    date_column: str | None = None
    also_now: bool = False
    max_age: int | None = None
    evidence: bool = False
    share_www: bool = False


class FileDigest(Struct, frozen=True):
    name: str
    bytes: int
    sha256: str


class StoreIdentity(Struct, frozen=True):
    captures: int
    visits: int
    sha256: str


class RegistryIdentity(Struct, frozen=True):
    version: str
    sha256: str


class Recipe(Struct, frozen=True):
    """All that an output depends on, but for its input."""

    versions: dict[str, str]
    registry: RegistryIdentity
    store: StoreIdentity
    options: Options
    rules: int = RULES_VERSION

    @property
    def key(self) -> str:
        return _sha256(self)


class FileRecord(Struct, frozen=True, omit_defaults=True):
    """One input, with its output and the rows of each code, or else why it has none."""

    input: FileDigest
    output: FileDigest | None = None
    codes: dict[str, int] = {}
    error: str | None = None


class Signal(Struct, frozen=True):
    """An opt-out that counted, and for how many of the kept rows it was read."""

    name: str
    kept_rows_checked: int


class Manifest(Struct, frozen=True, kw_only=True):
    kind: str = KIND
    schema_version: int = SCHEMA_VERSION
    versions: dict[str, str]
    rules: int = 1
    registry: RegistryIdentity
    store: StoreIdentity
    options: Options
    tokens: list[str]
    signals: list[Signal]
    header_columns: list[str]
    rows: int
    verdicts: dict[str, int]
    codes: dict[str, int]
    failed_files: int
    layout: Literal["file", "folder"]
    files: list[FileRecord]


class _Version(Struct):
    kind: str
    schema_version: int = 0


class Digesting(RawIOBase):
    """A stream that hashes what is written, and passes it on if there is somewhere to."""

    def __init__(self, stream: IO[bytes] | None) -> None:
        self._stream = stream
        self._hash = hashlib.sha256()
        self._size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        size = memoryview(data).nbytes
        self._hash.update(data)
        self._size += size
        if self._stream is not None:
            self._stream.write(data)
        return size

    def tell(self) -> int:
        return self._size

    def digest(self, name: str) -> FileDigest:
        return FileDigest(name, self._size, self._hash.hexdigest())


def digest_of(path: str | os.PathLike[str], name: str) -> FileDigest:
    try:
        return FileDigest(spelt(name), os.path.getsize(path), sha256_of(path))
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)!r}: {error.strerror}") from None


def spelt(name: str) -> str:
    """A file's name as JSON can hold it."""
    return os.fsencode(name).decode(errors="backslashreplace")


def job_of(options: Options, census: str, registry: Registry) -> Job:
    url_filter = UrlFilter(
        census,
        use=options.use,
        agent=options.agent,
        registry=registry,
        date=options.date,
        date_column=options.date_column,
        also_now=options.also_now,
        max_age=options.max_age,
        evidence=options.evidence,
        share_www=options.share_www,
    )
    if options.today is not None:
        url_filter.dating = msgspec.structs.replace(url_filter.dating, today=options.today)
    wanted = Wanted(options.column, options.date_column, options.headers_column, url_filter.columns)
    return Job(url_filter, wanted, options.kept_only)


def recipe_of(options: Options, job: Job, registry: Registry) -> Recipe:
    if options.max_age is not None or options.also_now:
        options = msgspec.structs.replace(options, today=job.url_filter.dating.today)
    versions = {
        "botstance": botstance.__version__,
        "python": platform.python_version(),
        "pyarrow": pa.__version__,
        "msgspec": msgspec.__version__,
        "zlib": zlib.ZLIB_RUNTIME_VERSION,
        "zstd": import_module(ZSTD).zstd_version,
    }
    known = RegistryIdentity(registry.version, _sha256(registry.vendors))
    store = job.url_filter.store
    stored = StoreIdentity(store.count(), store.count("signals"), store.sha256(reread=True))
    return Recipe(versions, known, stored, options)


def manifest_of(
    recipe: Recipe, job: Job, summary: FilterSummary, files: list[FileRecord], is_folder: bool
) -> Manifest:
    questions = job.url_filter.questions
    return Manifest(
        **msgspec.structs.asdict(recipe),
        tokens=list(dict.fromkeys(name for each in questions for name in each.audience)),
        signals=_signals({each.use for each in questions}, summary),
        header_columns=summary.header_columns,
        rows=summary.counts.total(),
        verdicts={verdict: summary.rows(verdict) for verdict in VERDICTS},
        codes=summary.codes,
        failed_files=sum(each.error is not None for each in files),
        layout="folder" if is_folder else "file",
        files=files,
    )


def manifest_text(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def read_manifest(path: str) -> Manifest:
    with open_input(path) as opened:
        text = decode(opened.read(), opened.label)
    try:
        version = msgspec.json.decode(text, type=_Version)
        if version.kind != KIND:
            raise msgspec.DecodeError(f"its kind is {version.kind!r}")
        if version.schema_version > SCHEMA_VERSION:
            raise InputError(f"{opened.label} was written by a later botstance; upgrade it")
        manifest = msgspec.json.decode(text, type=Manifest)
        if not manifest.files:
            raise msgspec.DecodeError("it lists no file")
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{opened.label} is not a manifest of `filter`: {error}") from None
    return manifest


def is_manifest(path: str) -> bool:
    """Whether the file starts as a manifest does."""
    with suppress(OSError), open(path, "rb") as file:
        return f'"kind": "{KIND}"'.encode() in file.read(64)
    return False


def _signals(uses: set[Any], summary: FilterSummary) -> list[Signal]:
    kept, rows = summary.rows("keep"), summary.kept_with_headers
    checked = {"robots.txt": kept}
    if not uses.isdisjoint(DECLARED_USES):
        checked |= {
            "Content-Signal and Content-Usage in robots.txt": kept,
            "RSL licences": summary.kept_with_files,
            "the home page's headers and tags": summary.kept_home_pages,
            "Content-Signal and Content-Usage in the row's headers": rows,
        }
    if "training" in uses:
        checked |= dict.fromkeys(("tdmrep.json", "ai.txt"), summary.kept_with_files)
        checked["noai, noimageai and TDMRep in the row's headers"] = rows
    return [Signal(*each) for each in checked.items()]


def _sha256(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()
