"""A whole dataset: a file out for each file in, each with a receipt that lets a run resume."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

import msgspec
from msgspec import Struct

from botstance._util.files import atomic_file, remove_abandoned, write_atomically
from botstance._util.stored import lock_folder
from botstance.errors import InputError
from botstance.filtering.job import Job, filter_file
from botstance.filtering.manifests import Digesting, FileDigest, FileRecord, digest_of, spelt
from botstance.filtering.summary import FilterSummary
from botstance.inputs.shards import RECEIPTS, Shard, find_shards, refuse_collisions
from botstance.parallel.engines import IN_PROCESS, Engine

_BYTES_WORTH_WORKERS = 8 << 20
# A run holds the receipts of all its files at once.
_HOSTS_A_RECEIPT = 500
_RUN = "run"


class Receipt(Struct):
    """What became of one file under the recipe that has this key."""

    key: str
    record: FileRecord
    summary: FilterSummary
    is_resumed: bool = False


class _Run(NamedTuple):
    key: str
    # None where only the digests are wanted.
    folder: str | None
    # Tells a worker that the folder it sees is the one that this run has locked.
    token: str
    resumes: bool


# Ray unpickles a job anew for each shard, and its index of the store would be built each time.
_kept_job: dict[str, Job] = {}


def shards_for(
    sources: Sequence[str], folder: str | None, beside: Sequence[str], skipped: list[str]
) -> list[Shard]:
    """The files to mark. Raises InputError if an output would replace an input or its like."""
    shards = find_shards(sources, beside, skipped)
    if shards[0].path == "-":
        raise InputError("standard input has no name to give its output; write to a file")
    if folder is not None:
        out = Path(os.path.realpath(folder))
        # A shell's glob brings an earlier run's output along.
        others = [x for x in shards if not Path(os.path.realpath(x.path)).is_relative_to(out)]
        if not others or (len(others) < len(shards) and not (out / RECEIPTS).is_dir()):
            raise InputError(f"{folder!r} holds input files; write to a folder of its own")
        shards = others if len(others) == len(shards) else find_shards([x.path for x in others])
        inputs = {os.path.realpath(shard.path) for shard in shards}
        for target in (os.path.join(folder, output_name(shard)) for shard in shards):
            if os.path.realpath(target) in inputs:
                raise InputError(f"{target!r} is also an input; write to a folder of its own")
    refuse_collisions(shards, list(map(output_name, shards)))
    return shards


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
    shards: Sequence[Shard],
    folder: str | None,
    job: Job,
    key: str,
    engine: Engine,
    *,
    resumes: bool,
    advance: Callable[[int], object],
) -> list[Receipt]:
    """A receipt for each shard, in the order of their names. `folder` must be `locked`."""
    run = _Run(key, folder and os.path.abspath(folder), os.urandom(8).hex(), resumes)
    if folder is not None:
        write_atomically(Path(folder, RECEIPTS, _RUN), run.token.encode(), ours=True)
    if len(shards) == 1:
        return [_filter_shard(shards[0], job, run, engine)]
    sizes = {
        each: os.path.getsize(each.path) if os.path.isfile(each.path) else 0 for each in shards
    }
    # The largest go first, so that no worker is left alone with one at the end.
    queue = sorted(shards, key=sizes.__getitem__, reverse=True)
    small = sum(sizes.values()) < _BYTES_WORTH_WORKERS
    receipts = []
    for receipt in engine.map(_filter_shard, queue, job, run, small=small, ordered=False):
        receipts.append(receipt)
        advance(1)
    _kept_job.clear()
    return sorted(receipts, key=lambda each: each.record.input.name)


def filter_recorded(
    shard: Shard, found: FileDigest, stream: IO[bytes] | None, name: str, job: Job, engine: Engine
) -> tuple[FileRecord, FilterSummary]:
    """As `filter_file`, with the digests. `found` is the input's, taken just before."""
    before = _edition(shard.path)
    digesting = Digesting(stream)
    summary = filter_file(shard, cast(IO[bytes], digesting), name, job, engine)
    if before != _edition(shard.path) or before[0] != found.bytes:
        raise InputError(f"{shard.path!r} changed while it was read")
    return FileRecord(found, digesting.digest(spelt(name)), summary.codes), summary


def _edition(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _filter_shard(shard: Shard, job: Job, run: _Run, engine: Engine = IN_PROCESS) -> Receipt:
    if run.token not in _kept_job:
        _require_shared(job, run)
        _kept_job.clear()
    job = _kept_job.setdefault(run.token, job)
    name = output_name(shard)
    target = None if run.folder is None else Path(run.folder, name)
    slip = Path(run.folder or "", RECEIPTS, f"{hashlib.sha256(os.fsencode(name)).hexdigest()}.json")
    found = FileDigest(spelt(shard.name), 0, "")
    try:
        found = digest_of(shard.path, shard.name)
        marking = partial(filter_recorded, shard, found, name=name, job=job, engine=engine)
        if target is None:
            return _receipt(run.key, *marking(None))
        if run.resumes and (receipt := _finished(slip, run.key, found, target)):
            return receipt
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(target) as stream:
            receipt = _receipt(run.key, *marking(stream))
        write_atomically(slip, msgspec.json.encode(receipt), ours=True)
        return receipt
    # Whatever one file holds, the others are still to be marked.
    except Exception as error:
        # An earlier run's verdicts must not pass for this run's.
        if target is not None and slip.exists():
            with suppress(OSError):
                target.unlink()
                slip.unlink()
        problem = str(error)
        if not isinstance(error, InputError):
            problem = f"cannot filter {shard.path!r}: {' '.join(problem.split()) or repr(error)}"
        for path, short in ((shard.path, shard.name), (str(target), name)):
            problem = problem.replace(repr(path), repr(short))
        problem = problem.replace(run.folder + os.sep, "") if run.folder else problem
        return Receipt(run.key, FileRecord(found, error=spelt(problem)), FilterSummary())


def _receipt(key: str, record: FileRecord, summary: FilterSummary) -> Receipt:
    return Receipt(key, record, summary.with_fewer_hosts(_HOSTS_A_RECEIPT))


def _finished(slip: Path, key: str, found: FileDigest, target: Path) -> Receipt | None:
    """The receipt, if the output is still what this input and recipe gave."""
    with suppress(OSError, InputError, msgspec.DecodeError):
        receipt = msgspec.json.decode(slip.read_bytes(), type=Receipt)
        output = receipt.record.output
        is_same = receipt.key == key and receipt.record.input == found
        if is_same and output and digest_of(target, output.name) == output:
            receipt.is_resumed = True
            return receipt
    return None


def _require_shared(job: Job, run: _Run) -> None:
    with suppress(OSError):
        is_ours = run.folder is None or Path(run.folder, RECEIPTS, _RUN).read_text() == run.token
        if is_ours and job.url_filter.store.folder.is_dir():
            return
    raise InputError(
        "a worker cannot see the store or the output folder; "
        "every node needs them and the input at the same paths"
    )
