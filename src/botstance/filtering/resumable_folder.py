"""Filters many files into a folder. Each output has a receipt, so that a stopped run resumes."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from botstance._util.files import atomic_file, remove_abandoned, write_atomically
from botstance._util.stored import lock_folder
from botstance._util.wording import storable
from botstance.errors import InputError
from botstance.filtering.manifest import (
    FileDigest,
    FileRecord,
    digest_of,
    is_manifest,
)
from botstance.filtering.one_file import filter_with_hashes
from botstance.filtering.row_judge import RowJudge
from botstance.filtering.summary import FilterSummary
from botstance.inputs.datasets.readers import format_in_name
from botstance.inputs.shards import RECEIPTS, Shard, find_shards, refuse_collisions
from botstance.parallel.engines import IN_PROCESS, Engine

_BYTES_WORTH_WORKERS = 8 << 20
# A run holds the receipts of all its files at once.
_HOSTS_A_RECEIPT = 500
_RUN = "run"

# Moves a progress bar.
Advance = Callable[[int], object]


class Receipt(Struct):
    """What became of one file under the recipe that has this key."""

    key: str
    record: FileRecord
    summary: FilterSummary
    is_resumed: bool = False


class FolderRun(NamedTuple):
    key: str
    # None where only the digests are wanted.
    folder: str | None
    # Tells a worker that the folder it sees is the one that this run has locked.
    token: str
    resumes: bool

    @classmethod
    def start(cls, key: str, folder: str | None, *, resumes: bool) -> "FolderRun":
        """A new run, whose token is put in the folder. That must be `locked`."""
        token = os.urandom(8).hex()
        if folder is not None:
            write_atomically(Path(folder, RECEIPTS, _RUN), token.encode(), ours=True)
        return cls(key, folder and os.path.abspath(folder), token, resumes)


# Ray unpickles a judge anew for each shard, and its index of the store would be built each time.
_kept_judge: dict[str, RowJudge] = {}


def shards_for(
    sources: Sequence[str], folder: str | None, census: str, skipped: list[str]
) -> list[Shard]:
    """The files to mark. Raises InputError if an output would replace an input or its like."""
    if folder and not os.path.isdir(folder) and (os.path.exists(folder) or format_in_name(folder)):
        raise InputError(f"{folder!r} names a file, but each input gets its own; give -o FOLDER/")
    if folder is not None and _is_within(folder, census):
        raise InputError(f"{folder!r} is in the store; write to a folder of its own")
    shards = find_shards(sources, [census], skipped)
    if shards[0].path == "-":
        raise InputError("standard input has no name to give its output; write to a file")
    if folder is not None:
        # A shell's glob brings an earlier run's output along.
        others = [x for x in shards if not _is_within(x.path, folder)]
        if not others or (len(others) < len(shards) and not Path(folder, RECEIPTS).is_dir()):
            raise InputError(f"{folder!r} holds input files; write to a folder of its own")
        shards = others if len(others) == len(shards) else find_shards([x.path for x in others])
        inputs = {os.path.realpath(shard.path) for shard in shards}
        for target in (os.path.join(folder, output_name(shard)) for shard in shards):
            if os.path.realpath(target) in inputs:
                raise InputError(f"{target!r} is also an input; write to a folder of its own")
    refuse_collisions(shards, list(map(output_name, shards)))
    # Manifests are often kept beside the data.
    if not (
        shards := [x for x in shards if not (x.name.endswith(".json") and is_manifest(x.path))]
    ):
        raise InputError("the input holds no data file")
    return shards


def _is_within(path: str, folder: str) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def output_name(shard: Shard) -> str:
    return re.sub(r"(?i)(?<=[^/])\.zip$", "", shard.name)


@contextmanager
def locked(folder: str, shards: Sequence[Shard]) -> Iterator[None]:
    """The folder, made if need be, for this run alone, and rid of what a killed run left."""
    with lock_folder(folder, f"{RECEIPTS}/lock"):
        for each in {RECEIPTS, *(os.path.dirname(shard.name) for shard in shards)}:
            remove_abandoned(os.path.join(folder, each), 0)
        yield


def filter_shards(
    shards: Sequence[Shard], judge: RowJudge, run: FolderRun, engine: Engine, advance: Advance
) -> list[Receipt]:
    """A receipt for each shard, in the order of their names."""
    if len(shards) == 1:
        return [_filter_shard(shards[0], judge, run, engine)]
    sizes = {
        each: os.path.getsize(each.path) if os.path.isfile(each.path) else 0 for each in shards
    }
    # The largest go first, so that no worker is left alone with one at the end.
    queue = sorted(shards, key=sizes.__getitem__, reverse=True)
    small = sum(sizes.values()) < _BYTES_WORTH_WORKERS
    receipts = []
    for receipt in engine.map(_filter_shard, queue, judge, run, small=small, ordered=False):
        receipts.append(receipt)
        advance(1)
    _kept_judge.clear()
    return sorted(receipts, key=lambda each: each.record.input.name)


def left_over(folder: str, shards: Sequence[Shard]) -> Iterator[str]:
    """The names of the outputs that earlier runs left in the folder, of inputs not among these."""
    ours = {_receipt_path(folder, output_name(shard)) for shard in shards}
    for path in set(Path(folder, RECEIPTS).glob("*.json")) - ours:
        with suppress(OSError, msgspec.DecodeError):
            output = msgspec.json.decode(path.read_bytes(), type=Receipt).record.output
            if output and Path(folder, output.name).exists():
                yield output.name


def _filter_shard(
    shard: Shard, judge: RowJudge, run: FolderRun, engine: Engine = IN_PROCESS
) -> Receipt:
    if run.token not in _kept_judge:
        _require_shared(judge, run)
        _kept_judge.clear()
    judge = _kept_judge.setdefault(run.token, judge)
    name = output_name(shard)
    target = None if run.folder is None else Path(run.folder, name)
    receipt_path = _receipt_path(run.folder or "", name)
    found = FileDigest(storable(shard.name), 0, "")
    try:
        found = digest_of(shard.path, shard.name)
        marking = partial(filter_with_hashes, shard, found, name=name, judge=judge, engine=engine)
        if target is None:
            return _receipt(run.key, *marking(None))
        if run.resumes and (receipt := _finished(receipt_path, run.key, found, target)):
            return receipt
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(target) as stream:
            receipt = _receipt(run.key, *marking(stream))
        write_atomically(receipt_path, msgspec.json.encode(receipt), ours=True)
        return receipt
    # Whatever one file holds, the others are still to be marked.
    except Exception as error:
        # An earlier run's verdicts must not pass for this run's.
        if target is not None and receipt_path.exists():
            with suppress(OSError):
                target.unlink()
                receipt_path.unlink()
        problem = str(error)
        if not isinstance(error, InputError):
            problem = f"cannot filter {shard.path!r}: {' '.join(problem.split()) or repr(error)}"
        for path, short in ((shard.path, shard.name), (str(target), name)):
            problem = problem.replace(repr(path), repr(short))
        problem = problem.replace(run.folder + os.sep, "") if run.folder else problem
        return Receipt(run.key, FileRecord(found, error=storable(problem)), FilterSummary())


def _receipt_path(folder: str, name: str) -> Path:
    return Path(folder, RECEIPTS, f"{hashlib.sha256(os.fsencode(name)).hexdigest()}.json")


def _receipt(key: str, record: FileRecord, summary: FilterSummary) -> Receipt:
    return Receipt(key, record, summary.with_fewer_hosts(_HOSTS_A_RECEIPT))


def _finished(receipt_path: Path, key: str, found: FileDigest, target: Path) -> Receipt | None:
    """The receipt, if the output is still what this input and recipe gave."""
    with suppress(OSError, InputError, msgspec.DecodeError):
        receipt = msgspec.json.decode(receipt_path.read_bytes(), type=Receipt)
        output = receipt.record.output
        is_same = receipt.key == key and receipt.record.input == found
        if is_same and output and digest_of(target, output.name) == output:
            receipt.is_resumed = True
            return receipt
    return None


def _require_shared(judge: RowJudge, run: FolderRun) -> None:
    with suppress(OSError):
        is_ours = run.folder is None or Path(run.folder, RECEIPTS, _RUN).read_text() == run.token
        if is_ours and judge.store.folder.is_dir():
            return
    raise InputError(
        "a worker cannot see the store or the output folder; "
        "every node needs them and the input at the same paths"
    )
