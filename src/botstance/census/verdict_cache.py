"""Judgements kept in the store: a Parquet file beside each file of bodies, under `judged/KEY/`.

A file of bodies never changes, so its judgements hold for as long as their key does. They are no
part of the manifest and need no lock: two processes that judge at once write the same bytes.
"""

import os
from collections.abc import Callable, Iterator
from functools import cache
from hashlib import sha256
from itertools import accumulate, islice
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from botstance._util.files import atomic_file
from botstance.census.body_verdicts import JudgingPlan, Method, judge_body
from botstance.census.parquet_files import (
    JUDGED,
    damaged,
    footer_of,
    groups_in,
    is_whole,
    open_part,
    rows_in,
    takes_files,
)
from botstance.census.rows import are_sound, with_rows
from botstance.census.store import Store
from botstance.parallel.engines import Engine
from botstance.parallel.worker import may_fork
from botstance.registry.extra_tokens import split_extras

_TEXT = pa.string()
_PREFERENCE = pa.struct(
    {
        "syntax": _TEXT,
        "use": _TEXT,
        "allowed": pa.bool_(),
        "path": _TEXT,
        "agents": pa.list_(_TEXT),
    }
)
_VERDICTS = pa.schema(
    {
        "digest": _TEXT,
        "body_outcome": _TEXT,
        "saved_outcome": _TEXT,
        "wildcard": pa.int32(),
        "agents": pa.map_(_TEXT, pa.int32()),
        "stances": pa.map_(_TEXT, _TEXT),
        "names": pa.list_(_TEXT),
        "platforms": pa.list_(_TEXT),
        "preferences": pa.list_(_PREFERENCE),
    }
)
_FINDINGS = pa.schema([("digest", _TEXT), ("rules", pa.map_(_TEXT, _TEXT))])


def judge_shard(bodies: pa.Table, method: Method) -> pa.Table:
    plan = JudgingPlan(method)
    rows = [judge_body(body, plan) for body in bodies["body"].to_pylist()]
    if not rows:
        return _VERDICTS.empty_table()
    return pa.table([bodies["digest"], *zip(*rows, strict=True)], schema=_VERDICTS)


def lint_shard(bodies: pa.Table, method: Method) -> pa.Table:
    from botstance.findings.problem import SEVERITIES
    from botstance.lint.runner import problems

    plan = JudgingPlan(method)
    rows = []
    for body in bodies["body"].to_pylist():
        gravest: dict[str, str] = {}
        found = [
            (each.severity or rule.severity, rule.name)
            for rule, each in problems(plan.judge_of(body))
        ]
        for severity, name in sorted(found, key=lambda pair: SEVERITIES.index(pair[0])):
            gravest.setdefault(name, severity)
        rows.append(sorted(gravest.items()))
    return pa.table([bodies["digest"], rows], schema=_FINDINGS)


class CachedJob(NamedTuple):
    """A function of the rows of one of the store's tables, whose results are cached."""

    name: str
    shard: Callable[[pa.Table, Method], pa.Table]
    schema: pa.Schema
    # Fewer bodies than this are done before workers could start.
    few: int
    table: str = "bodies"
    columns: tuple[str, ...] = ("digest", "body")


# So many workers are forked in the time that one takes to start afresh.
_FORKS_A_START = 15
JUDGE = CachedJob("verdicts", judge_shard, _VERDICTS, 15_000)
LINT = CachedJob("lint", lint_shard, _FINDINGS, 1_500)


def judged_files(
    store: Store, job: CachedJob, method: Method, engine: Engine, scratch: Path
) -> list[str]:
    """The job's results for every row. New ones go to `scratch` if the store cannot take them."""
    known, extras = split_extras(method.registry)
    plain = method._replace(registry=known)
    files = _cached_files(store, job, plain, engine, scratch)
    if job is not JUDGE or not extras:
        return files
    # `strict` passes over lines that name a token for other parsers, and so make it contested.
    namers = plain._replace(reading="standard") if method.reading == "strict" else plain
    naming = _cached_files(store, job, namers, engine, Path(mkdtemp(dir=scratch)))
    return [*_amended_files(store, files, naming, method, engine, scratch)]


def _amended_files(
    store: Store, files: list[str], naming: list[str], method: Method, engine: Engine, scratch: Path
) -> Iterator[str]:
    """The files, with the bodies judged anew whose names could bind a token outside the registry.

    To the other bodies it is one more crawler that `*` binds. The copies last for one run.
    """
    import pyarrow.compute as pc

    starts = {
        start for name in split_extras(method.registry)[1] for start in accumulate(name.lower())
    }
    pattern = f"^({'|'.join(starts)})([^a-z_-]|$)"

    def naming_rows(path: str) -> pa.Array:
        names = rows_in(path, ["names"])["names"].combine_chunks()
        matches = pc.match_substring_regex(pc.list_flatten(names), pattern)
        return pc.list_parent_indices(names).filter(matches).unique()

    def bodies_in(source: str, rows: pa.Array) -> pa.Table:
        parts, start = [], 0
        for group in groups_in(source, JUDGE.columns):
            end = start + group.num_rows
            inside = rows.filter(pc.and_(pc.greater_equal(rows, start), pc.less(rows, end)))
            parts.append(group.take(pc.subtract(inside, start)))
            start = end
        return _checked(source, pa.concat_tables(parts))

    wanted = [naming_rows(path) for path in naming]
    pairs = zip(store.files(JUDGE.table), wanted, strict=True)
    shards = (bodies_in(source, rows) for source, rows in pairs if len(rows))
    tables = engine.map(JUDGE.shard, shards, method, small=sum(map(len, wanted)) < JUDGE.few)
    for path, rows in zip(files, wanted, strict=True):
        if len(rows):
            amended = with_rows(rows_in(path).cast(JUDGE.schema), rows.to_pylist(), next(tables))
            path = str(scratch / f"amended-{Path(path).name}")
            pq.write_table(amended, path, compression="zstd")
        yield path
    next(tables, None)


def _cached_files(
    store: Store, job: CachedJob, method: Method, engine: Engine, scratch: Path
) -> list[str]:
    kept = store.folder / JUDGED / f"{job.name}-{_key(store, method)}"
    sources = store.files(job.table)
    results = {source: kept / Path(source).name for source in sources}
    missing = [source for source in sources if not is_whole(results[source])]
    if missing and not takes_files(kept):
        results |= {source: scratch / f"{job.name}-{Path(source).name}" for source in missing}
    footers = [footer_of(source) for source in missing]
    few = job.few // (_FORKS_A_START if may_fork() else 1)
    small = sum(footer.num_rows for footer in footers) < few
    if engine.name == "local":
        # These workers read for themselves. Those of a cluster may not see the store.
        places = zip(missing, footers, strict=True)
        groups = [(path, at) for path, footer in places for at in range(footer.num_row_groups)]
        tables = engine.map(_judge_group, groups, job, method, small=small, forks=True)
    else:
        shards = (_checked(path, rows) for path in missing for rows in groups_in(path, job.columns))
        tables = engine.map(job.shard, shards, method)
    for source, footer in zip(missing, footers, strict=True):
        with (
            atomic_file(results[source], ours=True) as file,
            pq.ParquetWriter(file, job.schema, compression="zstd") as writer,
        ):
            # One row group, since DuckDB holds the metadata of each in memory.
            parts = [job.schema.empty_table(), *islice(tables, footer.num_row_groups)]
            writer.write_table(pa.concat_tables(parts))
    # Running the map to its end stops the workers.
    next(tables, None)
    return [str(path) for path in results.values()]


def _judge_group(place: tuple[str, int], job: CachedJob, method: Method) -> pa.Table:
    source, group = place
    with open_part(source) as file:
        rows = file.read_row_group(group, job.columns, use_threads=False)
    return job.shard(_checked(source, rows), method)


def _checked(source: str, rows: pa.Table) -> pa.Table:
    if "body" in rows.schema.names and not all(are_sound(rows)):
        raise damaged(source, "holds a body that is not as it was written")
    return rows


def _key(store: Store, method: Method) -> str:
    # The store's birth, in case another is copied over it.
    born = store.manifest.snapshots[0].started
    settings = born, method.registry.version, method.reading, JudgingPlan(method).usage_readers
    digest = sha256(repr(settings).encode() + _code_digest())
    return f"{method.reading}-{digest.hexdigest()[:16]}"


@cache
def _code_digest() -> bytes:
    """A digest of the whole package, since a list of what judging can reach would go stale."""
    digest = sha256()
    for folder, _, names in sorted(os.walk(Path(__file__).parents[1])):
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(os.path.join(folder, name), "rb", buffering=0) as file:
                digest.update(file.read())
    return digest.digest()
