"""Notice logs that are rotated while they are read, and those that were given twice."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, NamedTuple

from botstance._util.patterns import regex
from botstance.errors import InputError
from botstance.inputs.files import Opened, open_input

_HEAD_BYTES = 4096
_NUMBERED = regex(r"(.*)\.([0-9]{1,3})(?:\.[a-z][a-z0-9]*)?")
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")


class RotatedError(InputError):
    """It ends the run: the names now mean other files, so no count would be right."""

    def __str__(self) -> str:
        name = os.path.basename(self.args[0])
        return f"{name!r} was rotated while the logs were read; run the command again"


class Stamp(NamedTuple):
    """A file as it was when the run began. It may grow."""

    inode: int
    size: int
    head: bytes

    def is_kept_by(self, later: "Stamp") -> bool:
        is_grown = later.size >= self.size and later.head.startswith(self.head)
        return later.inode == self.inode and is_grown


def is_on_disk(path: str) -> bool:
    """Whether another process can open it by the same name, and find it whole."""
    return path != "-" and os.path.isfile(path) and not path.startswith(("/dev/fd", "/dev/std"))


def stamp_of(path: str) -> Stamp | None:
    """None for a pipe, and for a file that cannot be read."""
    if is_on_disk(path):
        with suppress(OSError), open(path, "rb", buffering=0) as file:
            return _stamp(file)
    return None


@contextmanager
def unrotated(path: str, stamp: Stamp | None) -> Iterator[Opened]:
    """The opened input. Raises `RotatedError` if it is another file, or was emptied meanwhile."""
    if stamp is None:
        with open_input(path) as opened:
            yield opened
        return
    with ExitStack() as stack:
        try:
            # It stays the same file if it is renamed from here on, which does no harm.
            file = stack.enter_context(open(path, "rb", buffering=0))
            opened = stack.enter_context(open_input(path))
        except OSError:
            raise RotatedError(path) from None
        finally:
            _require(path, stamp, stamp_of(path))
        yield opened
        _require(path, stamp, _stamp(file))


def each_once(paths: Iterable[str]) -> list[str]:
    """A pattern may match a log and the link to it, or a log and its compressed copy."""
    by_file: dict[object, str] = {}
    for path in paths:
        status = os.stat(path) if path != "-" and os.path.isfile(path) else None
        by_file.setdefault(
            (status.st_dev, status.st_ino) if status and status.st_ino else path, path
        )
    given = set(by_file.values())
    return [path for path in by_file.values() if not _is_copy(path, given)]


def oldest_first(paths: list[str]) -> list[str]:
    """The paths with each log's numbered copies before it, the highest number first."""

    def place(path: str) -> tuple[str, int]:
        numbered = _NUMBERED.fullmatch(path)
        return (numbered[1], -1 - int(numbered[2])) if numbered else (path, 0)

    return sorted(paths, key=place)


def _is_copy(path: str, given: set[str]) -> bool:
    plain, ending = os.path.splitext(path)
    if ending not in _PACKED or plain not in given or not is_on_disk(plain):
        return False
    with suppress(InputError), open_input(path) as packed, open_input(plain) as original:
        # An archive that is still being written is cut off, which its chunks raise.
        with suppress(InputError):
            for chunk in packed.chunks(1 << 20):
                if original.stream.read(len(chunk)) != chunk:
                    return False
        return True
    return False


def _stamp(file: BinaryIO) -> Stamp:
    status = os.fstat(file.fileno())
    file.seek(0)
    return Stamp(status.st_ino, status.st_size, file.read(_HEAD_BYTES))


def _require(path: str, stamp: Stamp, now: Stamp | None) -> None:
    if now is None or not stamp.is_kept_by(now):
        raise RotatedError(path)
