"""Worker processes on this machine, each fed by a thread of its own.

The threads do all that could block on a pipe, so a worker that dies is an error and never a hang.
"""

import os
import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from threading import Condition, Lock, Thread
from typing import IO, Any, Self

from botstance.errors import InputError
from botstance.parallel import worker
from botstance.parallel.worker import ForkedWorker, SpawnedWorker, packed

_MOST_BYTES_HELD = 1 << 20
_SECONDS_TO_END = 2


class _Task:
    """A shard and its results, which wait on disk if there are many before its turn comes."""

    def __init__(self, shard: bytes) -> None:
        self.shard = shard
        self.results: deque[bytes | range] = deque()
        self.is_done = False
        self.error: bytes | None = None
        self._held = 0
        self._file: IO[bytes] | None = None

    def add(self, result: bytes) -> None:
        if self._held < _MOST_BYTES_HELD:
            self._held += len(result)
            self.results.append(result)
            return
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        start = self._file.seek(0, os.SEEK_END)
        self.results.append(range(start, start + self._file.write(result)))

    def take(self) -> bytes:
        result = self.results.popleft()
        if isinstance(result, bytes):
            self._held -= len(result)
            return result
        assert self._file
        self._file.seek(result.start)
        return self._file.read(len(result))

    def close(self) -> None:
        if self._file:
            self._file.close()


class LocalPool:
    """As many workers as the system grants, up to `size`. They end when it closes.

    Each calls `start(ask)` once, for the function that yields a shard's results. `ask(name, ...)`
    calls that method of `owner`, in the thread that is waiting for results.
    """

    def __init__(self, start: object, size: int, forks: bool, owner: object = None) -> None:
        self._start, self._size, self._forks, self._owner = packed(start), size, forks, owner
        self.workers: list[ForkedWorker | SpawnedWorker] = []
        self._threads: list[Thread] = []
        self._unsent: SimpleQueue[_Task | None] = SimpleQueue()
        self._tasks: set[_Task] = set()
        self._questions: deque[tuple[bytes, SimpleQueue[bytes]]] = deque()
        self._answers: list[SimpleQueue[bytes]] = []
        self._failure: Exception | None = None
        self._changed = Condition()
        self._killing = Lock()

    def __enter__(self) -> Self:
        forks = self._forks and worker.may_fork()
        with suppress(OSError):
            while len(self.workers) < self._size:
                others = [each.channel for each in self.workers]
                self.workers.append(ForkedWorker(others) if forks else SpawnedWorker())
        # Only now, since a process with threads may not fork.
        for each in self.workers:
            self._answers.append(SimpleQueue())
            self._threads.append(
                Thread(target=self._feed, args=(each, self._answers[-1]), daemon=True)
            )
            self._threads[-1].start()
        return self

    def __exit__(self, error: type[BaseException] | None, *exc_info: object) -> None:
        for answers in self._answers:
            # A thread may be waiting for either.
            self._unsent.put(None)
            answers.put(b"")
        if error is None:
            # Workers that end by themselves remove their temporary files.
            for thread in self._threads:
                thread.join(_SECONDS_TO_END)
        for each in self.workers:
            with self._killing:
                each.kill()
        for thread in self._threads:
            thread.join()
        for task in self._tasks:
            task.close()

    def submit(self, shard: Any) -> _Task:
        task = _Task(packed(shard))
        self._tasks.add(task)
        self._unsent.put(task)
        return task

    def wait(self, handles: list[_Task]) -> _Task:
        self._wait_until(lambda: any(task.is_done for task in handles))
        return next(task for task in handles if task.is_done)

    def results(self, handle: _Task) -> Iterator[Any]:
        while True:
            self._wait_until(lambda: bool(handle.results) or handle.is_done)
            if not handle.results:
                break
            yield pickle.loads(self._take(handle))
        self._tasks.remove(handle)
        handle.close()
        if handle.error:
            raise pickle.loads(handle.error)

    def _take(self, task: _Task) -> bytes:
        with self._changed:
            return task.take()

    def _wait_until(self, is_ready: Callable[[], bool]) -> None:
        """Answer the workers' questions in the meantime. Raises InputError if one is lost."""
        while True:
            with self._changed:
                # In short waits, since on Windows a long one is deaf to Ctrl-C.
                while not (self._questions or self._failure or is_ready()):
                    self._changed.wait(0.5)
            while self._questions:
                question, answers = self._questions.popleft()
                answers.put(packed(self._answer(*pickle.loads(question))))
            if is_ready():
                return
            if self._failure:
                raise self._failure

    def _answer(self, name: str, arguments: tuple[Any, ...]) -> tuple[Any, InputError | None]:
        try:
            return getattr(self._owner, name)(*arguments), None
        except InputError as error:
            return None, error

    def _feed(self, process: ForkedWorker | SpawnedWorker, answers: SimpleQueue[bytes]) -> None:
        channel = process.channel
        try:
            worker.await_start(channel)
            channel.send(worker.INPUT, self._start)
            while task := self._unsent.get():
                channel.send(worker.INPUT, task.shard)
                task.shard = b""
                while not task.is_done:
                    if self._record(task, answers, *channel.receive()) == worker.QUESTION:
                        channel.send(worker.INPUT, answers.get())
            channel.send(worker.INPUT)
            channel.incoming.read()
        except Exception as error:
            if isinstance(error, EOFError):
                with self._killing:
                    error = worker.lost(process.kill())
            with self._changed:
                self._failure = self._failure or error
                self._changed.notify()
        finally:
            channel.close()

    def _record(self, task: _Task, answers: SimpleQueue[bytes], kind: int, data: bytes) -> int:
        with self._changed:
            if kind == worker.RESULT:
                task.add(data)
            elif kind == worker.QUESTION:
                self._questions.append((data, answers))
            else:
                task.error, task.is_done = data, True
            self._changed.notify()
        return kind
