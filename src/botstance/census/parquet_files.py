"""A store's Parquet files: writing and reading one, and finding that it is damaged."""

import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from botstance.census.manifest import StorePart
from botstance.errors import InputError

# The folder of the files that are made from a store's own, and may be deleted at any time.
JUDGED = "judged"
_GROUP_ROWS = 5_000


def part_path(folder: Path, table: str, part: StorePart) -> Path:
    return folder / table / f"{part.number:08}.parquet"


class DamagedPartError(InputError):
    """A file that the manifest lists is missing, or is not as it was written."""


def write_groups(file: BinaryIO, table: str, schema: pa.Schema, groups: Iterable[pa.Table]) -> int:
    """Write the groups as one Parquet file, and return the number of rows."""
    # Statistics and dictionaries of bodies would cost much time and serve no query.
    plain = table not in ("bodies", "signals", "watch")
    rows = 0
    with pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        use_dictionary=plain,
        write_statistics=plain,
        write_page_checksum=True,
    ) as parquet:
        for group in groups:
            parquet.write_table(group, _GROUP_ROWS)
            rows += group.num_rows
    return rows


@contextmanager
def open_part(path: str | Path) -> Iterator[pq.ParquetFile]:
    """The file. Read it without threads: one that holds it as Python ends aborts the process."""
    try:
        with open(path, "rb") as stream:
            # Reading ahead would start a thread, after which no worker can be forked.
            yield pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
    except (pa.ArrowInvalid, OSError) as error:
        # Arrow reports bad pages as an OSError with no number.
        if getattr(error, "errno", None):
            raise
        raise damaged(path, "is not valid Parquet") from None


def footer_of(path: str | Path) -> pq.FileMetaData:
    with open_part(path) as file:
        return file.metadata


def groups_in(path: str | Path, columns: Iterable[str] | None = None) -> Iterator[pa.Table]:
    with open_part(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns, use_threads=False)


def rows_in(path: str | Path, columns: Sequence[str] | None = None) -> pa.Table:
    with open_part(path) as file:
        return file.read(columns, use_threads=False)


def check_part(path: Path, part: StorePart, *, thorough: bool) -> None:
    """Raise DamagedPartError for a damaged file. Unless `thorough`, read only its footer."""
    try:
        stat = path.stat()
    except FileNotFoundError:
        raise damaged(path, "is missing") from None
    _check(str(path), part, thorough, (stat.st_size, stat.st_ctime_ns))


@lru_cache(maxsize=16_384)
def _check(path: str, part: StorePart, thorough: bool, _version: tuple[int, int]) -> None:
    if thorough and part.crc32 is not None:
        is_whole = crc32_of(path) == part.crc32
    else:
        is_whole = footer_of(path).num_rows == part.rows
    if not is_whole:
        raise damaged(path, "is not as it was written")


def crc32_of(path: str | Path) -> int:
    crc = 0
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
    return crc


def damaged(path: str | Path, how: str) -> DamagedPartError:
    folder = os.path.dirname(os.path.dirname(path)) or "."
    return DamagedPartError(
        f"the store is damaged: {str(path)!r} {how}; "
        f"restore that file, or run 'botstance census repair {folder}'"
    )


def is_whole(path: Path, rows: int | None = None) -> bool:
    """Whether a cached file can be read. A copy of the store may have been cut short."""
    try:
        found = footer_of(path).num_rows
    except (OSError, InputError):
        return False
    return rows in (None, found)


def takes_files(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
