"""The manifest of a run of `filter`: what it takes to repeat it, and how a repeat differs.

Users keep these records. A field may be added with a default; none may change its meaning.
"""

import hashlib
import os
import platform
import zlib
from collections import Counter
from contextlib import suppress
from importlib import import_module
from io import RawIOBase
from typing import IO, Any, Literal, NamedTuple

import msgspec
import pyarrow as pa
from msgspec import Struct

import botstance
from botstance._util.stored import StoredFormat
from botstance._util.wording import storable
from botstance.census.store import sha256_of
from botstance.errors import InputError
from botstance.filtering.reason_codes import RULES_VERSION, VERDICTS
from botstance.filtering.row_judge import FilterOptions, RowJudge
from botstance.filtering.summary import FilterSummary
from botstance.inputs.files import ZSTD, open_input
from botstance.inputs.text import decode
from botstance.signals.preferences import DECLARED_USES

KIND = "botstance-filter"
_FORMAT = StoredFormat("a manifest of `filter`", 1, kind=KIND, version_field="schema_version")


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
    options: FilterOptions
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


class CheckedSignal(Struct, frozen=True):
    """An opt-out that counted, and for how many of the kept rows it was read."""

    name: str
    kept_rows_checked: int


class FilterManifest(Struct, frozen=True, kw_only=True):
    kind: str = KIND
    schema_version: int = _FORMAT.version
    versions: dict[str, str]
    # The first manifests had no such field.
    rules: int = 1
    registry: RegistryIdentity
    store: StoreIdentity
    options: FilterOptions
    # Every token that a site could address to be heard.
    tokens: list[str]
    signals: list[CheckedSignal]
    header_columns: list[str]
    # These count all rows read, also under `kept_only`.
    rows: int
    verdicts: dict[str, int]
    codes: dict[str, int]
    failed_files: int
    layout: Literal["file", "folder"]
    files: list[FileRecord]


class HashingStream(RawIOBase):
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
        return FileDigest(storable(name), os.path.getsize(path), sha256_of(path))
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)!r}: {error.strerror}") from None


def recipe_of(judge: RowJudge) -> Recipe:
    options, store, registry = judge.options, judge.store, judge.registry
    if options.max_age is not None or options.also_now:
        options = msgspec.structs.replace(options, today=judge.today)
    versions = {
        "botstance": botstance.__version__,
        "python": platform.python_version(),
        "pyarrow": pa.__version__,
        "msgspec": msgspec.__version__,
        "zlib": zlib.ZLIB_RUNTIME_VERSION,
        "zstd": import_module(ZSTD).zstd_version,
    }
    known = RegistryIdentity(registry.version, _sha256(registry.vendors))
    stored = StoreIdentity(store.count(), store.count("signals"), store.sha256(reread=True))
    return Recipe(versions, known, stored, options)


def manifest_of(
    recipe: Recipe,
    judge: RowJudge,
    summary: FilterSummary,
    files: list[FileRecord],
    is_folder: bool,
) -> FilterManifest:
    questions = judge.questions
    return FilterManifest(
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


def manifest_text(manifest: FilterManifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def read_manifest(path: str) -> FilterManifest:
    with open_input(path) as opened:
        text = decode(opened.read(), opened.label)
    manifest = _FORMAT.read(text, FilterManifest, opened.label)
    if not manifest.files:
        raise _FORMAT.damaged(opened.label, "it lists no file")
    return manifest


def is_manifest(path: str) -> bool:
    """Whether the file starts as a manifest does."""
    with suppress(OSError), open(path, "rb") as file:
        return f'"kind": "{KIND}"'.encode() in file.read(64)
    return False


def _signals(uses: set[Any], summary: FilterSummary) -> list[CheckedSignal]:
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
    return [CheckedSignal(*each) for each in checked.items()]


def _sha256(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()


Mismatch = Literal["missing", "unlisted", "input", "failed", "output"]


class Reproduction(NamedTuple):
    """How a run differs from the one that a manifest records."""

    files: int
    # The files that do not match, by the first thing that is wrong with them.
    mismatches: dict[Mismatch, list[str]]
    is_same_store: bool
    is_same_registry: bool
    is_same_rules: bool
    # The fewest rows that must have another code, since a manifest holds counts and no rows.
    rows_changed: int
    # Each library that has another version, with the recorded one and the present one.
    versions: list[tuple[str, str, str]]
    # Each code whose count changed, with the recorded count and the present one.
    codes: list[tuple[str, int, int]]


def compare(earlier: FilterManifest, now: FilterManifest) -> Reproduction:
    before, after = ({each.input.name: each for each in run.files} for run in (earlier, now))
    mismatches: dict[Mismatch, list[str]] = {}
    for name in before | after:
        if mismatch := _mismatch(before.get(name), after.get(name)):
            mismatches.setdefault(mismatch, []).append(name)
    versions = [(x, was, now.versions.get(x, "none")) for x, was in earlier.versions.items()]
    codes = [(x, earlier.codes.get(x, 0), now.codes.get(x, 0)) for x in earlier.codes | now.codes]
    return Reproduction(
        len(before),
        mismatches,
        earlier.store == now.store,
        earlier.registry.sha256 == now.registry.sha256,
        earlier.rules == now.rules,
        sum(_rows_changed(before[name], after[name]) for name in mismatches.get("output", ())),
        [each for each in versions if each[1] != each[2]],
        [each for each in codes if each[1] != each[2]],
    )


def _mismatch(before: FileRecord | None, after: FileRecord | None) -> Mismatch | None:
    if before is None or after is None:
        return "unlisted" if before is None else "missing"
    if before.input != after.input:
        return "input"
    if (before.output and before.output.sha256) == (after.output and after.output.sha256):
        return None
    return "failed" if after.output is None else "output"


def _rows_changed(before: FileRecord, after: FileRecord) -> int:
    return (Counter(after.codes) - Counter(before.codes)).total()
