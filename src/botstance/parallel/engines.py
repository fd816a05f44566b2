"""Run a function over shards: in this process, in local workers or on a Ray cluster.

A shard function is a plain top-level function. Its arguments and result are pickled, so workers
need no shared file system unless a shard names a file. Ray runs it again if its worker is lost.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from botstance.errors import InputError

ENGINES = ("local", "ray")

Result = TypeVar("Result")
# Calls the method of that name on a stream's `owner`, which stays in the first process.
Ask = Callable[..., Any]


class Pool(Protocol):
    """Workers that all hold one function and its common arguments."""

    def submit(self, shard: Any) -> Any:
        """Start a shard, and return a handle for it."""

    def wait(self, handles: list[Any]) -> Any:
        """Any one of the handles, once it has finished."""

    def results(self, handle: Any) -> Iterator[Any]: ...


@dataclass(frozen=True)
class Engine:
    """Where the shards of a job run: `local` for this machine's cores, or `ray`."""

    name: str = "local"
    workers: int | None = None
    """None for as many as the machine, or the cluster, has cores."""

    def __post_init__(self) -> None:
        is_count = self.workers is None or (isinstance(self.workers, int) and self.workers > 0)
        if self.name not in ENGINES or not is_count:
            raise InputError(f"{self!r} needs the name 'local' or 'ray', and one worker or more")

    def check(self) -> None:
        """Raise InputError now if this engine cannot run."""
        Engine(self.name).size()

    def size(self) -> int:
        """How many shards run at once."""
        if self.workers is not None:
            return self.workers
        if self.name == "ray":
            from botstance.parallel.ray_pool import cluster_cores

            return cluster_cores()
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1

    def stays_in_process(self, small: bool) -> bool:
        """Whether a job runs with no worker process."""
        return self.name == "local" and (self.size() == 1 or (small and self.workers is None))

    def map(
        self,
        function: Callable[..., Result],
        shards: Iterable[Any],
        *common: Any,
        small: bool = False,
        ordered: bool = True,
        forks: bool = False,
    ) -> Iterator[Result]:
        """Yield `function(shard, *common)` for each shard, at most two a worker in flight.

        `common` is sent to each worker once. Say `small` of a job that takes less time than
        starting workers does, about half a second: by default it then runs in this process.
        With `forks`, local workers start as copies of it where they may, open files and all.
        """
        rest = iter(shards)
        size = self.size()
        # In this process a shard is asked for only once the one before it is done.
        first = list(islice(rest, 1 if self.stays_in_process(small) else max(2, size)))
        rest, size = chain(first, rest), min(size, len(first))
        del first
        # Ray starts all that it is given, so an order-free job is held to `size` exactly.
        ahead = 2 * size - 1 if ordered else size
        if size and self.name == "ray":
            from botstance.parallel.ray_pool import RayPool

            with RayPool(function, common) as cluster:
                yield from _results(cluster, rest, ahead, ordered)
        elif size > 1:
            from botstance.parallel.local_pool import LocalPool

            with LocalPool(partial(_one_result, function, common), size, forks) as pool:
                if pool.workers:
                    yield from _results(pool, rest, ahead, ordered)
        # All the shards, unless workers took them.
        yield from (function(shard, *common) for shard in rest)


IN_PROCESS = Engine(workers=1)


def results_in_order(
    start: Callable[[Ask], Callable[[Any], Iterable[Result]]],
    shards: Iterator[Any],
    owner: object,
    size: int,
) -> Generator[Result, None, None]:
    """All that `start(ask)(shard)` yields for each shard. `start` runs once in each process.

    `start`, shards, results and answers are pickled. With a `size` of 1 no process is started.
    """
    if size > 1:
        from botstance.parallel.local_pool import LocalPool

        with LocalPool(start, size, True, owner) as pool:
            if pool.workers:
                # A whole compressed file is one shard, so the others may have to run far ahead.
                yield from _results(pool, shards, 4 * size, ordered=True)
                return
    work = start(lambda name, *arguments: getattr(owner, name)(*arguments))
    for shard in shards:
        yield from work(shard)


def _one_result(
    function: Callable[..., Result], common: tuple[Any, ...], _ask: Ask
) -> Callable[[Any], list[Result]]:
    return lambda shard: [function(shard, *common)]


def _results(pool: Pool, shards: Iterator[Any], ahead: int, ordered: bool) -> Iterator[Any]:
    running = deque(map(pool.submit, islice(shards, ahead)))
    while running:
        handle = running[0] if ordered else pool.wait(list(running))
        running.remove(handle)
        running.extend(map(pool.submit, islice(shards, 1)))
        yield from pool.results(handle)
