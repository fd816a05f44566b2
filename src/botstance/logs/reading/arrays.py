"""Split JSON that is not one object a line, such as an array, into its records."""

import json
from collections.abc import Iterator

from botstance._util.patterns import regex
from botstance.errors import InputError
from botstance.logs.reading.file_counts import LONGEST_LINE

# Azure's event hubs and Bunny's API put each batch under a key, and Bunny says more after it.
_ENVELOPE = r'\{\s*+"(?:records|data)"\s*+:\s*+\['
_TRAILER = r'"(?:pagination|query)"\s*+:\s*+\{[^{}]*+\}'
_START = regex(rf'\s*+(?:\[\s*+(?:[{{\]]|\Z)|\{{[ \t]*+[\r\n]\s*+"|{_ENVELOPE})'.encode())
_BETWEEN = regex(rf"(?:[\s,\[\]}}\ufeff]++|{_ENVELOPE}|{_TRAILER})*+")
# An object that is a key's value follows a colon, so this one is most likely a record.
_NEXT_RECORD = regex(r"[,\[\n}][ \t]*+(?=\{)")
_DECODER = json.JSONDecoder(strict=False)


def holds_records(head: bytes) -> bool:
    """Whether a file starts as an array of objects does, or as an object on several lines."""
    return _START.match(head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")) is not None


def records_in(chunks: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Each record's text, damaged or not, after the number of the line that it starts on."""
    text, position, line = "", 0, 1
    has_more, is_skipping = True, False
    damage: InputError | None = None
    while has_more or position < len(text):
        if has_more and len(text) - position <= LONGEST_LINE:
            try:
                chunk = next(chunks, None)
            except InputError as error:
                chunk, damage = None, error
            has_more = chunk is not None
            text, position = text[position:] + (chunk or ""), 0
            continue
        between = None if is_skipping else _BETWEEN.match(text, position)
        if between and between.end() > position:
            end = between.end()
        elif not is_skipping and (end := _end_of_value(text, position)):
            yield line, text[position:end]
        else:
            following = _NEXT_RECORD.search(text, position)
            end = following.end() if following else len(text)
            if not is_skipping:
                yield line, text[position:end]
            is_skipping = following is None
            if is_skipping and has_more:
                # The next record's start may lie across the end of what has been read.
                end -= 64
        line += text.count("\n", position, end)
        position = end
    if damage:
        raise damage


def _end_of_value(text: str, start: int) -> int:
    try:
        return _DECODER.raw_decode(text, start)[1] if text[start] == "{" else 0
    except (ValueError, RecursionError):
        return 0
