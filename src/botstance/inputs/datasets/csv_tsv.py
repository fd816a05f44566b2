"""The rows of CSV and TSV. Arrow parses them, once each odd row has been written regularly."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from botstance.inputs.datasets.rows import Rows
from botstance.inputs.delimited import records
from botstance.inputs.layout import Layout

# A quotation mark that stays open for longer is a stray one.
_LONGEST_QUOTE = 16 << 20
_UNDOUBLED_QUOTE = re.compile(r'(?<!")"(?:"")*+(?!")')


def read_delimited(blocks: Iterator[bytes], layout: Layout) -> Iterator[Rows]:
    """A batch of rows for each block of lines. A row with no values is left out."""
    rest = b""
    for block in chain(blocks, [b""]):
        data, rest = rest + block, b""
        # Arrow would end a row at a lone carriage return.
        if b'"' not in data and (b"\r" not in data or data.count(b"\r") == data.count(b"\r\n")):
            with suppress(pa.ArrowInvalid):
                yield _parsed(data, layout, [])
                continue
        # In Latin-1 a character is a byte, so every byte survives.
        regular, malformed, end = _regularised(data.decode("latin-1"), layout, is_last=not block)
        if regular:
            yield _parsed(regular.encode("latin-1"), layout, malformed)
        rest = data[end:]


def _regularised(text: str, layout: Layout, is_last: bool) -> tuple[str, list[int], int]:
    """The text as regular rows, those that had too many cells, and where the rows read end."""
    separator, width = layout.separator, layout.width
    mark = re.escape(separator)
    cell = rf'(?:"(?:[^"\n]++|"")*+"|(?! *")[^{mark}\r\n]*+)'
    regular = re.compile(rf"(?:{cell}(?:{mark}{cell}){{{width - 1}}}\r?\n)++")
    settled = len(text) if is_last else _open_quote(text, separator)
    pieces, malformed = [], []
    position = count = 0
    while position < settled:
        if rows := regular.match(text, position):
            pieces.append(rows[0])
            position, count = rows.end(), count + rows[0].count("\n")
            continue
        cells, end, _ = next(records(text, separator, width, position))
        if end > settled:
            break
        position = end
        if any(cells[width:]):
            cells[width - 1 :] = [separator.join(cells[width - 1 :])]
            malformed += [count] if width > 1 else []
        if len(cells) > 1 or cells[0].strip():
            quoted = ['"' + each.replace('"', '""') + '"' for each in cells[:width]]
            pieces.append(separator.join(quoted) + separator * (width - len(quoted)) + "\n")
            count += 1
    return "".join(pieces), malformed, position


def _open_quote(text: str, separator: str) -> int:
    """Where a quoted cell starts that the next block may close; the text's end if none does."""
    last = _UNDOUBLED_QUOTE.search(text[:-_LONGEST_QUOTE:-1])
    start = len(text) - last.end() if last else len(text)
    return start if text[start - 1] in f"{separator} \n" else len(text)


def _parsed(data: bytes, layout: Layout, malformed: list[int]) -> Rows:
    names = [str(number) for number in range(layout.width)]
    quote = b'"' in data and '"'
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=layout.separator, quote_char=quote, newlines_in_values=bool(quote)
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.binary())),
    )
    columns = [each.combine_chunks() for each in table.columns]
    is_filled = pc.greater(reduce(pc.add, map(pc.binary_length, columns)), 0)
    if is_filled.false_count:
        columns = [column.filter(is_filled) for column in columns]
        malformed = pc.index_in(
            pa.array(malformed, pa.uint64()), pc.indices_nonzero(is_filled)
        ).to_pylist()
    return Rows(columns, columns[layout.column], malformed)
