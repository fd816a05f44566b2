"""Fetches the planned hosts into the store: as a stream in this process, or on workers."""

import asyncio
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, takewhile

from msgspec.structs import replace

from botstance.census.collecting.fetch_plan import Backlog, FetchCounts
from botstance.census.collecting.host_lists import Listed
from botstance.census.collecting.row_counts import Advance
from botstance.census.rows import COMMIT_BYTES, Batch, BatchBuilder, Entry, VisitRow
from botstance.census.writer import Writer
from botstance.net.client import Client, run_blocking
from botstance.net.settings import FetchSettings
from botstance.parallel.engines import Engine
from botstance.stance.capture import Capture

# A shard ends with its slowest host, so one process does better until its core is the limit.
_SMALL_LIST = 10_000
_SHARD_HOSTS = 5_000
# Hosts that wait to try again hold a task but no connection.
_TASKS_PER_CONNECTION = 4
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.5, 30.0


def fetch_backlog(
    writer: Writer, backlog: Backlog, settings: FetchSettings, engine: Engine, advance: Advance
) -> FetchCounts:
    # Each worker needs a share of at least one of an address's limit.
    workers = min(engine.size(), settings.per_address or engine.size())
    if engine.stays_in_process(len(backlog) <= _SMALL_LIST) or (
        engine.name == "local" and workers == 1
    ):
        return run_blocking(_stream(writer, backlog, settings, advance))
    fetched, pool = FetchCounts(), Engine(engine.name, workers)
    share = replace(
        settings,
        per_host=settings.per_host and max(1, settings.per_host // workers),
        per_address=settings.per_address and settings.per_address // workers,
    )
    while backlog:
        hosts = iter(backlog)
        size = min(_SHARD_HOSTS, len(backlog) // (2 * workers) + 1)
        backlog = Backlog()
        for batch, left, done in pool.map(fetch_shard, _shards(hosts, size), share, ordered=False):
            writer.commit([batch])
            fetched.add(done)
            advance(done.asked)
            for listed in left:
                backlog.append(listed)
    return fetched


def fetch_shard(
    hosts: list[Listed], settings: FetchSettings
) -> tuple[Batch, list[Listed], FetchCounts]:
    """The captures, the hosts not begun because the batch had grown large, and the counts."""
    builder, fetched = BatchBuilder(), FetchCounts()
    begun = takewhile(lambda _: builder.size < 2 * COMMIT_BYTES, hosts)
    run_blocking(_fetch_each(begun, settings, partial(_keep, fetched, builder)))
    return builder.build(), hosts[fetched.asked :], fetched


def _keep(
    fetched: FetchCounts,
    builder: BatchBuilder,
    listed: Listed,
    robots: Capture,
    visit: VisitRow | None,
) -> None:
    fetched.asked += 1
    fetched.answered += robots.failure is None
    if robots.is_our_failure:
        fetched.ours[str(robots.failure)] += 1
        fetched.unasked[listed.source] += listed.needs_capture and not listed.is_retry
        return
    if listed.needs_capture:
        origin = listed.origin
        entry = Entry(origin.authority, origin.scheme, robots, listed.rank, listed.columns)
        builder.add(entry, listed.source, is_retry=listed.is_retry)
    if visit is not None:
        builder.add_visit(visit)


def _shards(hosts: Iterator[Listed], size: int) -> Iterator[list[Listed]]:
    while shard := list(islice(hosts, size)):
        yield shard


async def _stream(
    writer: Writer, hosts: Backlog, settings: FetchSettings, advance: Advance
) -> FetchCounts:
    builder, fetched = BatchBuilder(), FetchCounts()

    def commit() -> None:
        if builder:
            writer.commit([builder.build()])

    def keep(listed: Listed, robots: Capture, visit: VisitRow | None) -> None:
        _keep(fetched, builder, listed, robots, visit)
        advance(1)
        if builder.is_full:
            commit()

    started = time.monotonic()
    fetching = asyncio.create_task(_fetch_each(iter(hosts), settings, keep))
    try:
        while not fetching.done():
            # Often at first, and then seldom enough that a long run makes few files.
            interval = (time.monotonic() - started) / 4
            await asyncio.wait(
                [fetching], timeout=min(max(interval, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
            )
            commit()
            advance(0)
        fetching.result()
    except asyncio.CancelledError:
        commit()
        raise
    finally:
        fetching.cancel()
    return fetched


async def _fetch_each(
    hosts: Iterator[Listed],
    settings: FetchSettings,
    keep: Callable[[Listed, Capture, VisitRow | None], None],
) -> None:
    async def work(client: Client) -> None:
        for listed in hosts:
            robots = await client.robots(listed.origin)
            visit = None
            if listed.needs_signals and not robots.is_our_failure:
                from botstance.census.collecting.signal_visit import visit_host

                visit = await visit_host(client, listed.origin, robots)
            keep(listed, robots, visit)

    try:
        async with Client(settings) as client, asyncio.TaskGroup() as group:
            for _ in range(settings.concurrency * _TASKS_PER_CONNECTION):
                group.create_task(work(client))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
