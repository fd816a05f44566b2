"""A store's bodies by number, for those who need them in any order."""

import tempfile
import weakref
from array import array
from bisect import bisect_right
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from botstance.census.parquet_files import open_part
from botstance.census.store import Store
from botstance.errors import InputError
from botstance.inputs.datasets.rows import contents

_MOST_BYTES_IN_MEMORY = 32 << 20


class Bodies:
    """A store's bodies by number. Parquet gives only whole row groups, so each is unpacked once.

    It pickles as a list.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._groups: list[tuple[str, int]] = []
        self._firsts = [0]
        size = 0
        for path in store.files("bodies"):
            with open_part(path) as file:
                for group in range(file.num_row_groups):
                    self._groups.append((path, group))
                    self._firsts.append(self._firsts[-1] + file.metadata.row_group(group).num_rows)
                    size += file.metadata.row_group(group).total_byte_size
        self.are_few = size <= _MOST_BYTES_IN_MEMORY
        self._bounds: dict[int, array[int]] = {}
        self._unpacked = tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._unpacked.close)

    def numbers(self, digests: pa.ChunkedArray) -> pa.ChunkedArray:
        """The number of the body with each short digest."""
        groups = self._store.scan("bodies", ["digest"])
        chunks = [chunk for group in groups for chunk in short_digests(group["digest"]).chunks]
        numbers = pc.index_in(digests, pa.chunked_array(chunks, pa.binary()))
        if numbers.null_count:
            raise InputError(f"the store {str(self._store.folder)!r} is damaged: a body is missing")
        return numbers.cast(pa.int64())

    @cached_property
    def digests(self) -> pa.Array:
        """Each body's whole digest."""
        groups = self._store.scan("bodies", ["digest"])
        chunks = [chunk for group in groups for chunk in group["digest"].chunks]
        return pa.chunked_array(chunks, pa.string()).combine_chunks()

    def __getitem__(self, number: int) -> bytes:
        group = bisect_right(self._firsts, number) - 1
        bounds = self._bounds.get(group) or self._unpack(group)
        row = number - self._firsts[group]
        self._unpacked.seek(bounds[row])
        return self._unpacked.read(bounds[row + 1] - bounds[row])

    def __reduce__(self) -> tuple[Any, ...]:
        return list, ([self[number] for number in range(self._firsts[-1])],)

    def _unpack(self, group: int) -> "array[int]":
        path, number = self._groups[group]
        with open_part(path) as file:
            bodies = file.read_row_group(number, ["body"], use_threads=False)["body"]
        start = self._unpacked.seek(0, 2)
        self._unpacked.write(contents(bodies.combine_chunks()))
        ends = pc.cumulative_sum(pc.binary_length(bodies).cast(pa.int64()), start=start)
        bounds = self._bounds[group] = array("q", [start, *ends.to_pylist()])
        return bounds


def short_digests(digests: pa.ChunkedArray) -> pa.ChunkedArray:
    """The first 128 bits."""
    return pc.binary_slice(digests.cast(pa.binary()), 0, 32)
