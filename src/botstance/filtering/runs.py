"""One run of `filter`, on a file or a dataset, with its manifest or against an earlier one."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from botstance._util.files import atomic_file
from botstance.errors import InputError
from botstance.filtering.folders import (
    filter_recorded,
    filter_shards,
    locked,
    output_name,
    shards_for,
)
from botstance.filtering.job import (
    Collect,
    Fetched,
    Job,
    fetch_lacking,
    filter_file,
)
from botstance.filtering.manifests import (
    FileRecord,
    Manifest,
    Options,
    digest_of,
    is_manifest,
    job_of,
    manifest_of,
    manifest_text,
    recipe_of,
)
from botstance.filtering.summary import FilterSummary
from botstance.inputs.datasets.outputs import Escape, open_output
from botstance.inputs.datasets.readers import format_in_name
from botstance.inputs.shards import Shard, is_one_file
from botstance.parallel.engines import Engine
from botstance.registry import Registry

Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], object]]]


@dataclass(frozen=True)
class Request:
    sources: Sequence[str]
    census: str
    # None for standard output, or for no output at all if there is an `earlier` run.
    target: str | None
    options: Options
    registry: Registry
    engine: Engine
    escape: Escape
    progress: Progress
    collect: Collect | None = None
    manifest: str | None = None
    earlier: Manifest | None = None
    # A report needs a manifest, whether or not that is kept.
    is_reported: bool = False


@dataclass
class Outcome:
    summary: FilterSummary = field(default_factory=FilterSummary)
    fetched: Fetched = field(default_factory=Fetched)
    is_folder: bool = False
    files: list[FileRecord] = field(default_factory=list)
    # How many files an earlier run had finished, and the names of those taken for no data.
    resumed: int = 0
    skipped: list[str] = field(default_factory=list)
    manifest: Manifest | None = None

    @property
    def errors(self) -> list[str]:
        return [each.error for each in self.files if each.error is not None]


def run_filter(request: Request) -> Outcome:
    job = job_of(request.options, request.census, request.registry)
    target = request.target or ""
    is_folder = not is_one_file(request.sources) or target.endswith("/") or os.path.isdir(target)
    job = job._replace(counts_kept_hosts=is_folder or request.is_reported)
    with ExitStack() as stack:
        if is_folder:
            return _run_folder(request, job, stack)
        return _run_file(request, job, stack)


def _run_file(request: Request, job: Job, stack: ExitStack) -> Outcome:
    [source], earlier = request.sources, request.earlier
    shard, name = Shard(source, os.path.basename(source)), os.path.basename(request.target or "-")
    if earlier is not None:
        if len(earlier.files) > 1:
            raise InputError("the manifest is of several files; give their folder")
        # Names have a say in formats, so the recorded ones hold.
        [record] = earlier.files
        shard, recorded = Shard(source, record.input.name), (record.output or record.input).name
        if name != "-" and _ending(name) != _ending(recorded):
            raise InputError(f"the manifest's output is {recorded!r}; give -o the same ending")
        name = recorded
    is_recorded = earlier is not None or request.manifest is not None or request.is_reported
    record_to = stack.enter_context(atomic_file(request.manifest)) if request.manifest else None
    stream = None
    if earlier is None or request.target:
        stream = stack.enter_context(open_output(request.target or "-"))
        if is_recorded and stream.isatty():
            raise InputError(
                "a manifest or report is of a file or a pipe, not a terminal; give -o FILE"
            )
    if is_recorded or request.collect:
        shard = _readable_twice(shard, stack)
    outcome = Outcome(fetched=_fetched([shard], job, request))
    if stream is not None and not is_recorded:
        outcome.summary = filter_file(shard, stream, name, job, request.engine, request.escape)
        return outcome
    recipe = recipe_of(request.options, job, request.registry)
    found = digest_of(shard.path, shard.name)
    record, outcome.summary = filter_recorded(shard, found, stream, name, job, request.engine)
    outcome.files = [record]
    outcome.manifest = manifest_of(recipe, job, outcome.summary, outcome.files, is_folder=False)
    if record_to is not None:
        record_to.write(manifest_text(outcome.manifest))
    return outcome


def _run_folder(request: Request, job: Job, stack: ExitStack) -> Outcome:
    folder, outcome = request.target, Outcome(is_folder=True)
    if folder is not None or request.earlier is None:
        _require_folder(folder, request.census)
    shards = shards_for(request.sources, folder, [request.census], outcome.skipped)
    # Manifests are often kept beside the data.
    shards = [x for x in shards if not (x.name.endswith(".json") and is_manifest(x.path))]
    if not shards:
        raise InputError("the input holds no data file")
    if request.manifest is not None:
        taken = [x.path for x in shards] + [
            os.path.join(folder or "", output_name(x)) for x in shards
        ]
        if os.path.realpath(request.manifest) in map(os.path.realpath, taken):
            raise InputError(
                f"{request.manifest!r} is an input or an output; name another manifest"
            )
    if folder is not None:
        stack.enter_context(locked(folder, shards))
    record_to = stack.enter_context(atomic_file(request.manifest)) if request.manifest else None
    outcome.fetched = _fetched(shards, job, request)
    recipe = recipe_of(request.options, job, request.registry)
    resumes = request.earlier is None
    with request.progress("file", len(shards)) as advance:
        receipts = filter_shards(
            shards, folder, job, recipe.key, request.engine, resumes=resumes, advance=advance
        )
    outcome.summary = sum((each.summary for each in receipts), FilterSummary())
    outcome.files = [each.record for each in receipts]
    outcome.resumed = sum(each.is_resumed for each in receipts)
    outcome.manifest = manifest_of(recipe, job, outcome.summary, outcome.files, is_folder=True)
    if record_to is not None:
        record_to.write(manifest_text(outcome.manifest))
    return outcome


def _ending(name: str) -> tuple[str | None, str]:
    return format_in_name(name), Path(name).suffix.lower()


def _require_folder(folder: str | None, census: str) -> None:
    if folder in (None, "-"):
        raise InputError("each file of a dataset gets a file of its own; give -o FOLDER")
    assert folder is not None
    if not os.path.isdir(folder) and (os.path.exists(folder) or format_in_name(folder)):
        raise InputError(f"{folder!r} names a file, but each input gets its own; give -o FOLDER/")
    if Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(census)):
        raise InputError(f"{folder!r} is in the store; write to a folder of its own")


def _fetched(shards: Sequence[Shard], job: Job, request: Request) -> Fetched:
    if request.collect is None:
        return Fetched()
    return fetch_lacking(shards, job, request.engine, request.collect)


def _readable_twice(shard: Shard, stack: ExitStack) -> Shard:
    """The shard, or a copy if it is a pipe."""
    if shard.path != "-" and (os.path.isfile(shard.path) or not os.path.exists(shard.path)):
        return shard
    copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="botstance-"))  # noqa: SIM115
    pipe = sys.stdin.buffer if shard.path == "-" else stack.enter_context(open(shard.path, "rb"))  # noqa: SIM115
    shutil.copyfileobj(pipe, copy)
    copy.flush()
    return Shard(copy.name, shard.name)
