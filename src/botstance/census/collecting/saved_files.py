"""Find saved robots.txt files, and read them."""

import os
import re
from collections.abc import Callable, Iterator

from botstance.census.manifest import MANIFEST_NAME
from botstance.errors import InputError
from botstance.inputs.files import open_input
from botstance.net.targets import MAX_FILE_BYTES

_ROBOTS_LINE = re.compile(
    rb"^(?:\xef\xbb\xbf)?[ \t]*(?:user-agent|disallow)[ \t]*:", re.IGNORECASE | re.MULTILINE
)
SNIFFED_BYTES = 64 * 1024
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def walk(
    path: str,
    reject: Callable[[str], None],
    parents: tuple[str, ...] = (),
    above: frozenset[str] = frozenset(),
) -> Iterator[tuple[tuple[str, ...], os.DirEntry[str]]]:
    """Each file, in order of name. Hidden ones, stores and links that lead back up are left out."""
    real = os.path.realpath(path)
    try:
        entries = sorted(os.scandir(path), key=lambda each: each.name)
    except OSError as error:
        reject(f"{'/'.join(parents) or '.'}: {error.strerror}")
        return
    if real in above or {MANIFEST_NAME, "captures"} <= {each.name for each in entries}:
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from walk(entry.path, reject, (*parents, storable(entry.name)), above | {real})
        else:
            yield parents, entry


def read_saved(file: os.DirEntry[str], most: int = MAX_FILE_BYTES) -> bytes:
    """The file's content, or one byte more than `most` of it."""
    if not file.is_file():
        raise InputError("it is not a regular file")
    if file.name.endswith(".gz"):
        try:
            return read_start(file.path, most + 1)
        except InputError:
            # Its own message has the whole path, which a store may not hold.
            raise InputError("it cannot be unpacked") from None
    # A file object would double the system calls, and add a fifth to an import.
    descriptor = os.open(file.path, _READING)
    try:
        body = b""
        while more := os.read(descriptor, min(most + 1 - len(body), SNIFFED_BYTES + len(body))):
            body += more
        return body
    finally:
        os.close(descriptor)


def read_start(path: str, size: int) -> bytes:
    """A file's first bytes, unpacked."""
    data = bytearray()
    with open_input(path) as opened:
        for chunk in opened.chunks(SNIFFED_BYTES):
            data += chunk
            if len(data) >= size:
                break
    return bytes(data[:size])


def has_robots_line(data: bytes) -> bool:
    return _ROBOTS_LINE.search(data, 0, SNIFFED_BYTES) is not None


def storable(name: str) -> str:
    """The name without bytes that are not UTF-8, which Parquet and JSON cannot hold."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
