"""Workers on a Ray cluster: the one that RAY_ADDRESS names, or else one running here."""

import logging
import os
from collections.abc import Callable, Iterator
from typing import Any, Self

from botstance._util.extras import explaining_extras
from botstance.errors import InputError

# Ray would print its cluster's messages on standard output, in the middle of a result.
os.environ.setdefault("RAY_DEDUP_LOGS_SKIP_REGEX", "^")
with explaining_extras():
    import ray
    from ray.exceptions import RaySystemError

_RETRIES = 5
_NOT_IMPORTED = "failed to import on the worker"


def cluster_cores() -> int:
    _connect()
    return max(1, int(ray.cluster_resources().get("CPU", 1)))


def _call(shard: Any, function: Callable[..., Any], *common: Any) -> Any:
    """Ray refuses to make a task of a compiled function, but passes one as an argument."""
    return function(shard, *common)


class RayPool:
    def __init__(self, function: Callable[..., Any], common: tuple[Any, ...]) -> None:
        _connect()
        self._task = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_call)
        self._common = [ray.put(each) for each in (function, *common)]
        self._running: set[Any] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        for handle in self._running:
            ray.cancel(handle, force=True)

    def submit(self, shard: Any) -> Any:
        handle = self._task.remote(shard, *self._common)
        self._running.add(handle)
        return handle

    def wait(self, handles: list[Any]) -> Any:
        return ray.wait(handles)[0][0]

    def results(self, handle: Any) -> Iterator[Any]:
        try:
            result = ray.get(handle)
        except ray.exceptions.RayTaskError as error:
            # Ray gives a function that it cannot import a RuntimeError, and an argument its own.
            if _NOT_IMPORTED in str(error.cause) or isinstance(error.cause, RaySystemError):
                problem = "a Ray worker cannot load the job: install this botstance on every node"
                raise InputError(problem) from error
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise InputError(f"the Ray cluster lost a shard ({type(error).__name__})") from error
        self._running.remove(handle)
        yield result


def _connect() -> None:
    if ray.is_initialized():
        return
    # Never start a cluster: a head node asks the cloud's metadata service, whatever it is told.
    address = os.environ.get("RAY_ADDRESS") or "auto"
    missing = "--engine ray needs a cluster: set RAY_ADDRESS, or run 'ray start --head'"
    if address == "local":
        raise InputError(missing)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        problem = missing if address == "auto" else f"cannot reach Ray at {address!r}: {error}"
        raise InputError(problem) from error
