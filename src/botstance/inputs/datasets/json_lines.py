"""JSON Lines. On the way to JSON Lines, a row's own text is passed on as it is."""

import json
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import msgspec
import pyarrow as pa

from botstance.inputs.columns import URLS, pick_column
from botstance.inputs.datasets.rows import (
    SAMPLE_ROWS,
    Dataset,
    Format,
    Rows,
    Wanted,
    header_columns,
    names_beside_ours,
    pick_columns,
    text_of,
)

# Holds a line that is no JSON object.
_UNREAD_KEY = "input_line"
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_UNREADABLE = (ValueError, RecursionError)

_Record = dict[str, Any]
_Path = tuple[str, ...]


def read_json_lines(
    first: bytes,
    blocks: Iterator[bytes],
    sample: bytes,
    label: str,
    wanted: Wanted,
    output: Format | None,
    stack: ExitStack,
) -> Dataset:
    """The rows as whole lines, or as columns if the `output` is a table."""
    paths, samples = _keys(_lines(sample)[:SAMPLE_ROWS])
    url = pick_column(samples, URLS, label, wanted.url) if samples else wanted.url or "url"
    for name in filter(None, (url, *wanted.urls[1:], wanted.date, *wanted.headers)):
        # Rows leave out a key that has no value, so it may come late.
        if name not in paths and (not samples or _spelt(name) in first):
            paths[name] = tuple(name.split("."))
    path = paths[url]
    picked = pick_columns(url, {**samples, **paths}, wanted, label)

    def filled(read: Callable[[bytes], Rows], block: bytes) -> Rows:
        known, chosen = paths, picked
        if not wanted.headers and (late := _late_headers(block)):
            known = paths | late
            chosen = picked._replace(
                headers=header_columns(dict.fromkeys([*picked.headers, *late]))
            )
        return chosen.fill(read(block), lambda title: _cells(known[title], block))

    blocks = chain([first], blocks)
    if output in (None, "jsonl"):
        schema = pa.schema({"line": pa.binary()})
        read = partial(_as_lines, path, wanted.added)
    else:
        # A table needs its columns first, and any row may bring a new key.
        again = _spooled(blocks, stack)
        schema, blocks = _schema(again(), typed=output == "parquet"), again()
        read = partial(_as_columns, path, schema)
    return Dataset("jsonl", schema, map(partial(filled, read), blocks), picked.urls)


def _spooled(blocks: Iterable[bytes], stack: ExitStack) -> Callable[[], Iterator[bytes]]:
    """A function that gives the blocks again on each call, from a file that `stack` closes."""
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def again() -> Iterator[bytes]:
        spool.seek(0)
        while spool.peek(1):
            yield pickle.load(spool)

    for block in blocks:
        pickle.dump(block, spool)
    return again


def _lines(block: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.strip, block.split(b"\n"))))


def object_in(line: bytes) -> _Record | None:
    """The JSON object that the line is, if it is one."""
    try:
        value = msgspec.json.decode(line)
    except _UNREADABLE:
        try:
            # Python writes NaN and lone surrogates, which only its own reader takes.
            value = json.loads(text_of(line))
        except _UNREADABLE:
            return None
    return value if isinstance(value, dict) else None


def _keys(lines: list[bytes]) -> tuple[dict[str, _Path], dict[str, list[object]]]:
    """The keys that lead to each value, by its title, and the values that are no objects."""
    paths: dict[str, _Path] = {}
    samples: dict[str, list[object]] = {}
    for line in lines:
        pending: list[tuple[_Path, _Record]] = [((), object_in(line) or {})]
        for parent, record in pending:
            for key, value in record.items():
                name = ".".join((*parent, key))
                paths[name] = (*parent, key)
                if isinstance(value, dict):
                    pending.append((paths[name], value))
                else:
                    samples.setdefault(name, []).append(value)
    return paths, samples


def _spelt(title: str) -> bytes:
    return msgspec.json.encode(_encodable(title).rpartition(".")[2]) + b":"


def _late_headers(block: bytes) -> dict[str, _Path]:
    """The keys of headers in a block, which the file's first rows may all lack."""
    if b'eaders"' not in block:
        return {}
    lines = (line for line in block.split(b"\n") if b'eaders"' in line)
    paths, _ = _keys(list(islice(lines, SAMPLE_ROWS)))
    return {name: paths[name] for name in header_columns(paths)}


def _value_in(record: object, path: _Path) -> object:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _url_in(record: object, path: _Path) -> str | None:
    value = _value_in(record, path)
    return _encodable(value) if isinstance(value, str) else None


def _cells(path: _Path, block: bytes) -> pa.Array:
    """Each line's value: a string as it is, and any other as JSON."""
    lines = _lines(block)
    values = _values(lines, path, Any, (), lambda at: _value_in(object_in(lines[at]), path))
    try:
        cells = [x if x is None or type(x) is str else msgspec.json.encode(x) for x in values]
        return pa.array(cells, pa.string())
    except _UNREADABLE:
        return pa.array([each if each is None else _as_cell(each) for each in values], pa.string())


def _values(
    lines: list[bytes], path: _Path, kind: Any, added: tuple[str, ...], slowly: Callable[[int], Any]
) -> list[Any]:
    """Each line's value at `path`. That of a line which `_decoder` rejects is `slowly(index)`."""
    decoder, value_of = _decoder(path, kind, added), attrgetter(".".join(["part"] * len(path)))
    values: list[Any] = []
    rest = iter(lines)
    while len(values) < len(lines):
        if decoder is not None:
            with suppress(*_UNREADABLE):
                values.extend(map(value_of, map(decoder.decode, rest)))
        if len(values) < len(lines):
            values.append(slowly(len(values)))
    return values


def _encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


@lru_cache(maxsize=64)
def _decoder(path: _Path, kind: Any, added: tuple[str, ...]) -> msgspec.json.Decoder[Any] | None:
    """A quick decoder of the usual row, which has a value of this kind and no key of ours."""
    if path[0] in added or not all(re.fullmatch(r"[\w .-]*", key) for key in path):
        return None
    for depth, key in reversed(list(enumerate(path))):
        ours = [] if depth else [(name, msgspec.UnsetType, msgspec.UNSET) for name in added]
        kind = msgspec.defstruct("Row", [("part", kind), *ours], rename={"part": key}, gc=False)
    return msgspec.json.Decoder(kind)


def _as_lines(path: _Path, added: tuple[str, ...], block: bytes) -> Rows:
    lines = _lines(block)
    malformed = []

    def mended_url(at: int) -> str | None:
        """The URL of an odd line, which is rewritten so that the added keys can follow."""
        record = object_in(lines[at])
        if record is None:
            malformed.append(at)
            lines[at] = msgspec.json.encode({_UNREAD_KEY: text_of(lines[at])})
        elif not record:
            lines[at] = b"{}"
        elif any(name in record for name in added):
            lines[at] = _renamed(lines[at], record, added)
        return _url_in(record, path)

    urls = _values(lines, path, str, added, mended_url)
    return Rows([pa.array(lines, pa.binary())], pa.array(urls, pa.string()), malformed)


def _renamed(line: bytes, record: _Record, added: tuple[str, ...]) -> bytes:
    """The line, with other names for the keys that are ours."""
    names = names_beside_ours(list(record), added)
    try:
        values = msgspec.json.decode(line, type=dict[str, msgspec.Raw]).values()
        return msgspec.json.encode(dict(zip(names, values, strict=True)))
    except _UNREADABLE:
        return json.dumps(dict(zip(names, record.values(), strict=True))).encode()


def _records(block: bytes) -> tuple[list[_Record], list[int]]:
    """Each line's object, and the positions of the lines that hold none."""
    lines = _lines(block)
    records: list[Any] = list(map(object_in, lines))
    malformed = [at for at, each in enumerate(records) if each is None]
    for at in malformed:
        records[at] = {_UNREAD_KEY: text_of(lines[at])}
    return records, malformed


def _schema(blocks: Iterator[bytes], typed: bool) -> pa.Schema:
    """A column for each key. One whose values share no type is text."""
    kinds: dict[str, pa.DataType | None] = {}
    for block in blocks:
        records, _ = _records(block)
        for key in dict.fromkeys(key for record in records for key in record):
            known = kinds.get(key, pa.null()) if typed else None
            kinds[key] = known and _widened(known, [record.get(key) for record in records])
    # Parquet cannot hold a struct with no fields.
    return pa.schema(
        (_encodable(key), pa.string() if kind is None or "struct<>" in str(kind) else kind)
        for key, kind in kinds.items()
    )


def _widened(known: pa.DataType, values: list[Any]) -> pa.DataType | None:
    try:
        schemas = [pa.schema({"": known}), pa.schema({"": pa.array(values).type})]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pa.ArrowException, OverflowError, *_UNREADABLE):
        return None


def _as_columns(path: _Path, schema: pa.Schema, block: bytes) -> Rows:
    records, malformed = _records(block)
    columns = []
    for name, kind in zip(schema.names, schema.types, strict=True):
        values = [record.get(name) for record in records]
        if kind == pa.string():
            values = [each if each is None else _as_cell(each) for each in values]
        columns.append(pa.array(values, kind))
    urls = pa.array([_url_in(record, path) for record in records], pa.string())
    return Rows(columns, urls, malformed)


def _as_cell(value: object) -> str:
    return _encodable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
