"""One worker process: how it is started, the messages on its two pipes, and what it runs.

A worker never imports the caller's main module, so a script needs no `__main__` guard.
"""

import gc
import os
import pickle
import signal
import struct
import subprocess
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from botstance.errors import InputError

# The first byte of a message. A shard ends with DONE or FAILURE.
INPUT, RESULT, QUESTION, DONE, FAILURE = b"IRQDF"
_HEADER = struct.Struct("<BQ")
_READY = b"botstance worker\n"
_COMMAND = "import sys; sys.path[:] = sys.argv[1:]; import botstance.parallel.worker as w; w.main()"


def may_fork() -> bool:
    """A fork starts at once, but would copy any other thread's locks in mid-step."""
    return os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1


def packed(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


class Channel:
    """Messages over two pipes. Once the other end is gone, it raises EOFError."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming, self.outgoing = incoming, outgoing

    def send(self, kind: int, data: bytes = b"") -> None:
        try:
            self.outgoing.write(_HEADER.pack(kind, len(data)))
            self.outgoing.write(data)
            self.outgoing.flush()
        except OSError:
            raise EOFError from None

    def receive(self) -> tuple[int, bytes]:
        kind, size = _HEADER.unpack(self._read(_HEADER.size))
        return kind, self._read(size)

    def _read(self, size: int) -> bytes:
        if len(data := self.incoming.read(size)) < size:
            raise EOFError
        return data

    def close(self) -> None:
        for pipe in (self.incoming, self.outgoing):
            with suppress(OSError):
                pipe.close()


class SpawnedWorker:
    """A new interpreter, which talks over its standard streams."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _COMMAND, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # In a group of its own, it hears no Ctrl-C. Each system ignores the other's option.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin and self._process.stdout
        self.channel = Channel(self._process.stdout, self._process.stdin)

    def kill(self) -> int:
        """End the process. Returns its exit status, which is negative for a signal."""
        self._process.kill()
        return self._process.wait()


class ForkedWorker:
    """A copy of this process, open files and all. Start one only if `may_fork`."""

    def __init__(self, others: Iterable[Channel]) -> None:
        assert sys.platform != "win32"
        (from_parent, to_child), (from_child, to_parent) = os.pipe(), os.pipe()
        self.channel, self._status = _channel(from_child, to_child), 0
        far_end = _channel(from_parent, to_parent)
        # The child keeps the mask, and so hears no Ctrl-C.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._pid = os.fork()
            if not self._pid:
                try:
                    for channel in (self.channel, *others):
                        channel.close()
                    signal.signal(signal.SIGTERM, signal.SIG_DFL)
                    _serve(far_end)
                finally:
                    os._exit(1)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            far_end.close()

    def kill(self) -> int:
        assert sys.platform != "win32"
        # Once it is waited for, its number may become another process's.
        if pid := self._pid:
            self._pid = 0
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                self._status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return self._status


def await_start(channel: Channel) -> None:
    """Read past whatever the interpreter's start-up hooks printed."""
    if not any(line.endswith(_READY) for line in channel.incoming):
        raise EOFError


def lost(status: int) -> InputError:
    """The error for a worker that ended by itself."""
    if status >= 0:
        return InputError(f"a worker process ended with status {status}; run the command again")
    cause = "perhaps for want of memory" if status == -9 else f"by signal {-status}"
    return InputError(f"a worker process was killed, {cause}; run the command again")


def _channel(incoming: int, outgoing: int) -> Channel:
    return Channel(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"))


def main() -> None:
    channel = _channel(os.dup(0), os.dup(1))
    # What a library prints must not land among the messages.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    _serve(channel)


def _serve(channel: Channel) -> None:
    """Receive a start function, and then run each shard that is sent, until an empty one."""
    inputs: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        # The pipe closes however the parent ends, even by SIGKILL and in the middle of a shard.
        try:
            while True:
                inputs.put(channel.receive()[1])
        finally:
            os._exit(1)

    def ask(name: str, *arguments: object) -> Any:
        channel.send(QUESTION, packed((name, arguments)))
        answer, error = pickle.loads(inputs.get())
        if error:
            raise error
        return answer

    # A collection would copy a forking parent's pages, and finalise its objects.
    gc.freeze()
    Thread(target=listen, daemon=True).start()
    with suppress(EOFError, OSError):
        channel.outgoing.write(_READY)
        channel.outgoing.flush()
        start, work = inputs.get(), None
        while shard := inputs.get():
            try:
                work = work or pickle.loads(start)(ask)
                start, shard = b"", pickle.loads(shard)
                for result in work(shard):
                    channel.send(RESULT, packed(result))
                channel.send(DONE)
            except Exception as error:
                channel.send(FAILURE, _packed_error(error))


def _packed_error(error: Exception) -> bytes:
    # A traceback does not survive pickling, and neither does every class of error.
    error.add_note(trace := traceback.format_exc())
    try:
        pickle.loads(data := packed(error))
    except Exception:
        return packed(RuntimeError(trace))
    return data
