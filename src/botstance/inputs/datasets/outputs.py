"""The stream that a dataset is written to: a file, compressed as its name says, or a terminal."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import IO, cast

from botstance._util.files import atomic_file
from botstance.errors import InputError
from botstance.inputs.files import ZSTD

_UNWRITTEN = (".xls", ".xlsx", ".zip")

# Makes a line's text safe to show.
Escape = Callable[[str], str]


@contextmanager
def open_output(target: str) -> Iterator[IO[bytes]]:
    """Standard output for `-`, or else a file that appears only once it is whole."""
    if target.lower().endswith(_UNWRITTEN):
        raise InputError(f"cannot write {target!r}: use .txt, .csv, .tsv, .jsonl, .parquet or .gz")
    with ExitStack() as stack:
        stream = sys.stdout.buffer if target == "-" else stack.enter_context(atomic_file(target))
        stack.callback(stream.flush)
        yield stream


def packing(stream: IO[bytes], name: str) -> IO[bytes] | None:
    """A stream that compresses as the name says, and records no time or name."""
    # Higher levels take several times as long as all the rest.
    match name.lower().rpartition(".")[2] if "." in name else "":
        case "gz":
            packed = import_module("gzip").GzipFile("", "wb", 1, stream, mtime=0)
        case "zst" | "zstd":
            zstd = import_module(ZSTD)
            packed = zstd.open(stream, "wb", options={zstd.CompressionParameter.checksum_flag: 1})
        case "bz2":
            packed = import_module("bz2").open(stream, "wb")
        case "xz":
            packed = import_module("lzma").open(stream, "wb", preset=1)
        case _:
            return None
    return cast(IO[bytes], packed)


class Terminal:
    """A stream of whole lines that escapes control characters, but for tabs and line feeds."""

    def __init__(self, stream: IO[bytes], escape: Escape) -> None:
        self._stream = stream
        self._escape = escape

    def write(self, data: bytes) -> None:
        text = bytes(data).decode(errors="backslashreplace")
        self._stream.write(re.sub(r"[^\t\n]+", lambda run: self._escape(run[0]), text).encode())
