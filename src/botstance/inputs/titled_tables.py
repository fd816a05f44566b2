"""A table with known titles as one record a row: CSV, TSV, JSON Lines or Parquet.

Its cells may be whole files, so quotation marks count strictly, as RFC 4180 has them.
"""

import csv
import re
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from io import StringIO
from itertools import chain, islice

from botstance.errors import InputError
from botstance.inputs.delimited import SEPARATORS, is_blank
from botstance.inputs.files import Opened, open_input
from botstance.inputs.text import LONGEST_LINE, line_blocks

# Cells by their titles in lower case, with only letters and digits. A nested one has its own.
Record = dict[str, object]
Records = Generator[Record | InputError, None, None]
_MOST_TITLE_ROWS = 20
_PARQUET_ROWS = 200
# Common Crawl's and pywb's index files put a key and a time before each object.
_JSON_LINE = re.compile(rb"(?:\S+ (\d{14}) )?\s*(?=\{)")


def read_table(path: str, is_header: Callable[[Collection[str]], object]) -> Records:
    """Each row, or why it cannot be read. Delimited text with no such header has no rows."""
    with open_input(path) as opened, ExitStack() as stack:
        if opened.head.startswith(b"PAR1"):
            yield from _parquet_records(opened, stack)
            return
        lines = (line for block in line_blocks(opened) for line in _lines(block))
        for line in islice(lines, _MOST_TITLE_ROWS):
            if _JSON_LINE.match(line.encode("latin-1")):
                yield from _json_records(chain([line], lines))
                return
            for separator in SEPARATORS:
                titles = [plain_title(each) for each in line.split(separator)]
                if len(titles) > 1 and is_header(titles):
                    yield from _delimited_records(lines, separator, titles)
                    return


@lru_cache(maxsize=1024)
def plain_title(title: str) -> str:
    return re.sub(r"[^a-z0-9]", "", title.lower())


def _lines(block: bytes) -> Iterator[str]:
    # In Latin-1 a character is a byte, so every byte survives.
    return iter(StringIO(block.decode("latin-1"), newline="\n"))


def _delimited_records(
    lines: Iterator[str], separator: str, titles: list[str]
) -> Iterator[Record | InputError]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    rows = csv.reader(lines, delimiter=separator, strict=True)
    while True:
        try:
            cells = next(rows, None)
        except csv.Error:
            yield InputError("its quotation marks or line ends are broken")
            continue
        if cells is None:
            return
        if is_blank(cells):
            continue
        if len(cells) < len(titles) or any(cells[len(titles) :]):
            yield InputError(f"it has {len(cells)} cells under {len(titles)} titles")
        else:
            yield {
                title: cell.encode("latin-1") for title, cell in zip(titles, cells, strict=False)
            }


def _json_records(lines: Iterable[str]) -> Iterator[Record | InputError]:
    from botstance.inputs.datasets.json_lines import object_in

    for line in (each.encode("latin-1") for each in lines if each.strip()):
        start = _JSON_LINE.match(line)
        if start and (found := object_in(line[start.end() :])) is not None:
            yield ({"timestamp": start[1]} if start[1] else {}) | flattened(found)
        else:
            yield InputError("it is no JSON object")


def _parquet_records(opened: Opened, stack: ExitStack) -> Iterator[Record]:
    import pyarrow as pa

    from botstance.inputs.datasets.readers import naming_damage, open_parquet, seekable

    with naming_damage(opened.label):
        file = open_parquet(seekable(opened, stack))
        for batch in file.iter_batches(_PARQUET_ROWS, use_threads=False):
            # Python's own times cannot hold nanoseconds.
            columns = [x.cast(pa.string()) if pa.types.is_timestamp(x.type) else x for x in batch]
            yield from map(flattened, pa.record_batch(columns, batch.schema.names).to_pylist())


def flattened(cells: dict[str, object]) -> Record:
    """The cells by their plain titles. An outer one hides a nested one of the same title."""
    nested = (x for each in cells.values() if isinstance(each, dict) for x in each.items())
    outer = (x for x in cells.items() if not isinstance(x[1], dict))
    return {plain_title(str(title)): cell for title, cell in chain(nested, outer)}
