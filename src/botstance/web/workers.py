"""The server's worker processes. Unlike those of `parallel`, one can be killed at a deadline."""

import asyncio
import faulthandler
import gc
import os
import pickle
import signal
import traceback
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from time import monotonic
from typing import TypeVar

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process

from botstance.errors import InputError
from botstance.registry import Registry
from botstance.web import api_answers, limits
from botstance.web.api_schema import CheckRequest
from botstance.web.limits import RefusalError

Result = TypeVar("Result")

# One process reads and writes every request, and could not feed more.
_COUNT = min(os.cpu_count() or 1, 4) + limits.LARGE_AT_ONCE
_WARM_UP = CheckRequest(robots="User-agent: GPTBott\nDisallow: /\n\nUser-agent: *\nDisallow: /a")


class Workers:
    """The pool of anyio's worker processes, each with the server's registry."""

    def __init__(self, registry: Registry) -> None:
        # A worker of anyio's takes no initial state, so each job carries the registry.
        self._packed = zlib.compress(pickle.dumps(registry))
        self._turns = CapacityLimiter(_COUNT)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # A worker starts as `python -m`, which would import from the working folder.
        os.environ["PYTHONSAFEPATH"] = "1"
        await self._warm_up()
        keeping = asyncio.create_task(self._keep_warm())
        yield
        keeping.cancel()

    async def run(
        self, job: Callable[..., Result], *arguments: object, seconds: float, at_once: bool = False
    ) -> Result:
        """The result of `job(registry, *arguments)`, or `RefusalError`. `at_once` takes no turn."""
        turns, start = CapacityLimiter(1) if at_once else self._turns, monotonic()
        work = partial(_work, self._packed, seconds, job, *arguments)
        try:
            return await to_process.run_sync(work, cancellable=True, limiter=turns)
        except BrokenWorkerProcess:
            if monotonic() - start < seconds:
                raise RefusalError(503, "the worker process ended; try again", 1) from None
            reason = f"this takes more than the limit of {seconds:g} s; use the command line"
            raise RefusalError(422, reason) from None

    async def _warm_up(self) -> None:
        checks = (
            self.run(api_answers.answer_check, _WARM_UP, None, seconds=60) for _ in range(_COUNT)
        )
        await asyncio.gather(*checks)

    async def _keep_warm(self) -> None:
        # anyio ends a worker that has been idle for five minutes, and a new one is slow to start.
        while True:
            await asyncio.sleep(60)
            with suppress(RefusalError, OSError):
                await self._warm_up()


@cache
def _registry_in(packed: bytes) -> Registry:
    # Ctrl-C is for the server, which then ends its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    registry: Registry = pickle.loads(zlib.decompress(packed))
    api_answers.answer_check(registry, _WARM_UP, None)
    gc.freeze()
    return registry


def _work(packed: bytes, seconds: float, job: Callable[..., Result], *arguments: object) -> Result:
    registry = _registry_in(packed)
    # This watchdog needs no GIL, counts no start-up, and ends a worker whose server was killed.
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        return job(registry, *arguments)
    except InputError as error:
        raise RefusalError(422, str(error)) from None
    except RefusalError:
        raise
    except Exception:
        # A traceback does not survive pickling, and a worker's output is thrown away.
        raise RuntimeError(traceback.format_exc()) from None
    finally:
        faulthandler.cancel_dump_traceback_later()
