"""One run of the command: checks its paths, fetches, filters a file or a folder, and records it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from botstance._util.files import atomic_file
from botstance.errors import InputError
from botstance.filtering.manifest import (
    FileRecord,
    FilterManifest,
    digest_of,
    manifest_of,
    manifest_text,
    recipe_of,
)
from botstance.filtering.one_file import filter_file, filter_with_hashes
from botstance.filtering.resumable_folder import (
    Advance,
    FolderRun,
    filter_shards,
    left_over,
    locked,
    output_name,
    shards_for,
)
from botstance.filtering.row_judge import RowJudge
from botstance.filtering.summary import FilterSummary
from botstance.inputs.datasets.readers import format_in_name, open_dataset
from botstance.inputs.datasets.rows import Rows
from botstance.inputs.datasets.writers import open_output
from botstance.inputs.shards import Shard, is_one_file
from botstance.parallel.engines import Engine

Progress = Callable[[str, int | None], AbstractContextManager[Advance]]
# Adds captures and visits of these origins to the store.
Collect = Callable[[list[str]], object]


@dataclass(frozen=True)
class FilterRequest:
    sources: Sequence[str]
    judge: RowJudge
    # None for standard output, or for no output at all if there is an `earlier` run.
    target: str | None
    engine: Engine
    progress: Progress
    collect: Collect | None = None
    manifest: str | None = None
    earlier: FilterManifest | None = None
    # A report needs a manifest, whether or not that is kept.
    is_reported: bool = False


@dataclass
class FilterResult:
    summary: FilterSummary = field(default_factory=FilterSummary)
    # How many origins were fetched, whether any was new to the store, and whether none answered.
    fetched: int = 0
    is_any_new: bool = False
    is_unanswered: bool = False
    is_folder: bool = False
    files: list[FileRecord] = field(default_factory=list)
    # How many files an earlier run had finished, and the names of those taken for no data.
    resumed: int = 0
    skipped: list[str] = field(default_factory=list)
    # Outputs in the folder whose inputs are not in this run.
    left_over: list[str] = field(default_factory=list)
    manifest: FilterManifest | None = None

    @property
    def errors(self) -> list[str]:
        return [each.error for each in self.files if each.error is not None]


def run_filter(request: FilterRequest) -> FilterResult:
    target = request.target or ""
    names_folder = target.endswith(("/", os.sep)) or os.path.isdir(target)
    run = _run_folder if names_folder or not is_one_file(request.sources) else _run_file
    with ExitStack() as stack:
        return run(request, stack)


def _run_file(request: FilterRequest, stack: ExitStack) -> FilterResult:
    [source], earlier, judge = request.sources, request.earlier, request.judge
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
    result = FilterResult()
    _fetch([shard], request, result)
    if stream is not None and not is_recorded:
        result.summary = filter_file(shard, stream, name, judge, request.engine)
        return result
    recipe = recipe_of(judge)
    found = digest_of(shard.path, shard.name)
    record, result.summary = filter_with_hashes(shard, found, stream, name, judge, request.engine)
    result.files = [record]
    result.manifest = manifest_of(recipe, judge, result.summary, result.files, is_folder=False)
    if record_to is not None:
        record_to.write(manifest_text(result.manifest))
    return result


def _run_folder(request: FilterRequest, stack: ExitStack) -> FilterResult:
    folder, judge, result = request.target, request.judge, FilterResult(is_folder=True)
    if folder == "-" or (folder is None and request.earlier is None):
        raise InputError("each file of a dataset gets a file of its own; give -o FOLDER")
    shards = shards_for(request.sources, folder, str(judge.store.folder), result.skipped)
    if request.manifest is not None:
        outputs = (os.path.join(folder or "", output_name(x)) for x in shards)
        taken = map(os.path.realpath, [*outputs, *(x.path for x in shards)])
        if os.path.realpath(request.manifest) in taken:
            raise InputError(
                f"{request.manifest!r} is an input or an output; name another manifest"
            )
    if folder is not None:
        stack.enter_context(locked(folder, shards))
        result.left_over = sorted(left_over(folder, shards))
    record_to = stack.enter_context(atomic_file(request.manifest)) if request.manifest else None
    _fetch(shards, request, result)
    recipe = recipe_of(judge)
    with request.progress("file", len(shards)) as advance:
        run = FolderRun.start(recipe.key, folder, resumes=request.earlier is None)
        receipts = filter_shards(shards, judge, run, request.engine, advance)
    result.summary = sum((each.summary for each in receipts), FilterSummary())
    result.files = [each.record for each in receipts]
    result.resumed = sum(each.is_resumed for each in receipts)
    result.manifest = manifest_of(recipe, judge, result.summary, result.files, is_folder=True)
    if record_to is not None:
        record_to.write(manifest_text(result.manifest))
    return result


def _ending(name: str) -> tuple[str | None, str]:
    return format_in_name(name), Path(name).suffix.lower()


def _fetch(shards: Sequence[Shard], request: FilterRequest, result: FilterResult) -> None:
    """Collect what the store lacks in one go, since each opening of the store costs its size."""
    judge = request.judge

    def batches() -> Iterator[Rows]:
        for shard in shards:
            # A bad file is reported when its turn comes to be marked.
            with suppress(InputError), open_dataset(shard, judge.options.wanted, None) as dataset:
                yield from dataset.rows

    if request.collect and (origins := judge.origins_to_fetch(batches(), request.engine)):
        request.collect(list(origins))
        judge.reopen()
        result.fetched, result.is_any_new = len(origins), any(origins.values())
        result.is_unanswered = not judge.any_responded(list(origins))


def _readable_twice(shard: Shard, stack: ExitStack) -> Shard:
    """The shard, or a copy if it is a pipe."""
    if shard.path != "-" and (os.path.isfile(shard.path) or not os.path.exists(shard.path)):
        return shard
    # In a folder, since Windows would not let a named temporary file be opened again.
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="botstance-")), "input")
    pipe = sys.stdin.buffer if shard.path == "-" else stack.enter_context(open(shard.path, "rb"))  # noqa: SIM115
    with copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return Shard(str(copy), shard.name)
