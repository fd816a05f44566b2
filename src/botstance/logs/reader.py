"""Cut a large log into ranges of bytes, and read a file or one range into batches of hits."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedReader
from typing import NamedTuple, cast

from botstance.errors import InputError
from botstance.inputs.files import DamagedError, Opened, open_input
from botstance.inputs.text import line_chunks, text_chunks
from botstance.logs.counts.requests import RequestCounter
from botstance.logs.formats.detection import FormatDetector
from botstance.logs.formats.wrappers import has_dependent_lines, holds_records, records_in
from botstance.logs.hit import Hit
from botstance.logs.line_counts import LONGEST_LINE, FileCounts
from botstance.logs.rotation import Stamp, unrotated
from botstance.registry import Registry

SHARD_BYTES = 8 << 20
# Long lines fill memory with fewer hits. A chunk is at most 64 KB.
BATCH_CHUNKS = 256
_BATCH_HITS = 20_000
_HEAD_BYTES = 64 << 10
# The clients that are sampled: so many at the head of a file, and then one in each chunk.
_FIRST_CLIENTS = 500
# About what a compressed log grows by.
_PACKING = 10


class ByteRange(NamedTuple):
    """The lines that start from byte `start` and before `end`. A file's last range has no end."""

    start: int = 0
    end: int | None = None
    stamp: Stamp | None = None


_WHOLE = ByteRange()


def ranges_of(path: str, stamp: Stamp | None) -> tuple[list[ByteRange], int]:
    """The file's ranges, which depend on it alone, and about how many bytes of lines it holds."""
    whole = [ByteRange(stamp=stamp)]
    if stamp is None:
        return whole, 0
    # Reading the whole file tells what is wrong with it.
    with suppress(InputError, OSError), open_input(path) as opened:
        size = stamp.size
        if not opened.is_plain:
            return whole, size * _PACKING
        if size <= SHARD_BYTES or not _may_be_cut(opened.stream.read(_HEAD_BYTES)):
            return whole, size
        starts = range(0, size, SHARD_BYTES)
        ends = [*starts[1:], None]
        return [ByteRange(*each, stamp) for each in zip(starts, ends, strict=True)], size
    return whole, 0


class LogReader:
    """Gives the requests of one log, which the report calls `name`, to the counter.

    Hits are numbered on from `lines_before`. `counts` is complete once `batches` has ended.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        registry: Registry,
        log_format: str | None = None,
        *,
        counter: RequestCounter | None = None,
        name: str | None = None,
        span: ByteRange = _WHOLE,
        lines_before: int = 0,
    ) -> None:
        self._path = os.fspath(path)
        self._span = span
        self._lines_before = lines_before
        self.counts = FileCounts(ends_file=True)
        self._counter = counter or RequestCounter(registry)
        self._counter.start_file(name or self._path, self.counts)
        self._counter.line = lines_before
        self._counter.to_sample = _FIRST_CLIENTS if span.start < _HEAD_BYTES else 0
        self._detector = FormatDetector(log_format, self._counter, self.counts)
        self.chunks = 0

    def batches(self, size: int = _BATCH_HITS) -> Iterator[list[Hit]]:
        """The requests that claim a token, in the file's order. It can be called once."""
        counter, counts, before = self._counter, self.counts, self._lines_before
        try:
            for _ in self._scan():
                self.chunks += 1
                if not (self._detector.with_agent or self._span.start) and counts.is_hopeless:
                    break
                if len(counter.hits) >= size or self.chunks % BATCH_CHUNKS == 0:
                    hits, counter.hits = counter.hits, []
                    yield hits
        except DamagedError as error:
            counts.damage.append(
                "the compressed data is cut off; the lines before that are counted"
                if isinstance(error.__cause__, EOFError)
                else "the data is damaged; the lines before the damage are counted"
            )
        self._detector.finish()
        counts.last_line = counter.line - before
        counts.samples = [(line - before, text) for line, text in counts.samples]
        if counter.hits:
            yield counter.hits

    def _scan(self) -> Iterator[None]:
        """Pauses after each chunk."""
        counter, detector, span = self._counter, self._detector, self._span
        with unrotated(self._path, span.stamp) as opened:
            stream = None
            if span.start or span.end is not None:
                stream = _RangeStream(opened, span, detector.has_state)
            elif holds_records(opened.head):
                for number, record in records_in(text_chunks(opened)):
                    counter.line = self._lines_before + number
                    counter.to_sample += 1
                    detector.scan_line(record)
                    yield
                return
            for text in line_chunks(stream.opened if stream else opened, LONGEST_LINE):
                counter.to_sample += 1
                detector.scan(text)
                yield
            self.counts.ends_file = stream is None or stream.ends_file


def _may_be_cut(head: bytes) -> bool:
    """Zeros may be wide text, in which a line feed is not one byte."""
    return b"\n" in head and b"\0" not in head and not has_dependent_lines(head)


class _RangeStream:
    """The bytes of a range, and the rest of the file too if `reads_on` says so at its end."""

    def __init__(self, opened: Opened, span: ByteRange, reads_on: Callable[[], bool]) -> None:
        self._file = file = opened.stream
        self._reads_on = reads_on
        start = self._line_start(span.start, span.end)
        self._end = span.end
        if span.end is not None:
            self._end = start if start >= span.end else self._line_start(span.end, None)
        file.seek(start)
        self.opened = opened._replace(stream=cast(BufferedReader, self))

    @property
    def ends_file(self) -> bool:
        return self._end is None

    def read1(self, size: int) -> bytes:
        if self._end is not None and self._file.tell() >= self._end and self._reads_on():
            self._end = None
        left = size if self._end is None else self._end - self._file.tell()
        return self._file.read1(min(size, left))

    def _line_start(self, offset: int, limit: int | None) -> int:
        """Where the first line from `offset` on starts. It stops looking past `limit`."""
        if not offset:
            return 0
        file = self._file
        file.seek(offset - 1)
        while (text := file.readline(_HEAD_BYTES)) and not text.endswith(b"\n"):
            if limit is not None and file.tell() >= limit:
                break
        return file.tell()
