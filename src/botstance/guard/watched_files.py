"""Reads the guard's robots.txt, policy, lists and keys again when their files change."""

import os
from collections.abc import Callable
from stat import S_ISREG
from time import monotonic
from time import time as clock
from typing import Generic, TypeVar

from botstance.errors import InputError
from botstance.net.targets import MAX_FILE_BYTES
from botstance.policy.gate import why_no_robots_file
from botstance.registry import Registry
from botstance.registry.toml_files import blaming
from botstance.stance.outcome import read_capture
from botstance.stance.parsed import ParsedFile
from botstance.stance.wrong_files import local_capture

Content = TypeVar("Content")

# Seconds that a changed file must rest before it is read, and if it looks half-written.
REST = 0.2
LONG_REST = 5.0


def read_robots(path: str, registry: Registry) -> ParsedFile:
    """The rules of a local file. `InputError` if it is a page, a template or other data."""
    with blaming(path), open(path, "rb") as file:
        body = file.read(MAX_FILE_BYTES)
    robots_txt = read_capture(local_capture(body, path), registry=registry)
    fault = why_no_robots_file(robots_txt)
    if robots_txt.judgement.outcome in ("absent", "refused", "unreachable"):
        fault = "it is a server's error page, not a robots.txt file"
    if fault:
        raise InputError(f"cannot guard with {path!r}: {fault}")
    return robots_txt.robots


class WatchedFiles(Generic[Content]):
    """The last good result of `read`, which reads some files. Only its first failure raises."""

    def __init__(self, paths: list[str], read: Callable[[], Content]) -> None:
        self._paths = paths
        self._read = read
        self._taken = self._seen = self._stamps()
        self._since = 0.0
        self._was_whole = self._looks_whole()
        self.content = read()
        # Why the content is not that of the files as they stand. Empty if it is.
        self.fault = ""

    def update(self) -> bool:
        """Whether there is new content. A change that cannot be read sets `fault`."""
        stamps, now = self._stamps(), monotonic()
        if stamps == self._taken:
            return False
        if stamps != self._seen:
            self._seen = stamps
            # A file's own time tells how long it has rested, unless the clocks disagree.
            newest = max((stamp[0] / 1e9 for stamp in stamps if stamp), default=0)
            self._since = now - max(0, clock() - newest)
        is_whole = self._looks_whole()
        # Some people's files never end in a newline.
        is_suspect = is_whole is None or (self._was_whole and not is_whole)
        if now - self._since < (LONG_REST if is_suspect else REST):
            return False
        self._taken = stamps
        try:
            if () in stamps:
                raise InputError(f"{self._paths[stamps.index(())]!r} is gone")
            content = self._read()
        except InputError as error:
            self.fault = f"{error}; the guard keeps what it last read"
            return False
        if self._stamps() != stamps:
            return False
        self.content, self._was_whole, self.fault = content, is_whole, ""
        return True

    def _stamps(self) -> list[tuple[int, ...]]:
        return [_stamp(path) for path in self._paths]

    def _looks_whole(self) -> bool | None:
        """Whether each file ends with the end of a line. None if one is empty or absent."""
        if () in self._seen:
            return None
        try:
            return set(map(_last_byte, self._paths)) <= {b"\r", b"\n"}
        except (OSError, ValueError):
            return None


def _stamp(path: str) -> tuple[int, ...]:
    """A file's times, size and inode. Empty for none, and for a pipe, which is read only once."""
    try:
        stat = os.stat(path)
    except (OSError, ValueError):
        return ()
    stamp = stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino
    return stamp if S_ISREG(stat.st_mode) else ()


def _last_byte(path: str) -> bytes:
    with open(path, "rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read(1)
