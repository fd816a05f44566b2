"""The response headers that a dataset's rows carry, and the uses that they refuse."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, reduce

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from botstance._util.patterns import regex
from botstance.filtering.reason_codes import Mark, mark_of
from botstance.inputs.datasets.rows import HEADER_NAMES, text_of
from botstance.signals.preferences import DECLARED_USES, SYNTAX_OF_KEY, read_declaration
from botstance.stance.refusal_questions import RefusalQuestion
from botstance.stance.refusals import refusal_label

_NO_AI = ("noai", "noimageai")
_NAME = regex(HEADER_NAMES, re.IGNORECASE)
# A name before a colon, or the first of a pair.
_ANY_HEADER = r"""[\w"'] *:|["'] *, *b?["']"""
_FOLD = regex(r"\r?\n[ \t]+(?![ \t]|[\w]+-[\w-]+:)")
_LINE_END = regex(r"\r\n|[\r\n]|(?:\\r)?\\n")
# As in `HTTPHeaderDict({'X-Robots-Tag': …})`. A bare name may be in another header's list.
_BURIED = regex(rf"""(?i)(?<![\w-])({HEADER_NAMES})(["']? *[:=]|["'],)""")
_LONGEST_LITERAL = 256 << 10
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_UNREAD = mark_of("unknown", "the row's headers not read")

_Pair = tuple[str, str]


class HeaderJudge:
    """What a response's headers refuse, for any of the questions."""

    def __init__(self, questions: tuple[RefusalQuestion, ...]) -> None:
        self._uses = [use for use in DECLARED_USES if any(each.use == use for each in questions)]
        training = (each for each in questions if each.use == "training")
        self._audience = {None, *(name.lower() for each in training for name in each.audience)}
        self._judged = lru_cache(maxsize=4096)(self._judge)

    @property
    def has_a_say(self) -> bool:
        """Whether any header speaks of a use that was asked about."""
        return bool(self._uses)

    def _refusal(self, headers: object) -> Mark | None:
        """The mark that a map, list of pairs, JSON or raw text earns, if any."""
        try:
            return self._judged(tuple(_pairs(headers)))
        except _UNREADABLE:
            return _UNREAD

    def refusals(self, title: str, cells: pa.Array | list[object]) -> dict[int, Mark]:
        """The marks that a column earns, by row."""
        name = title.rpartition(".")[2]
        is_one_header = _is_name(name)
        if isinstance(cells, list):
            values = {at: _plain(each) for at, each in enumerate(cells) if each is not None}
        else:
            rows = pc.indices_nonzero(cells.is_valid() if is_one_header else _may_refuse(cells))
            # Arrow cannot `take` from a type that holds string views.
            values = {at: cells[at].as_py() for at in rows.to_pylist()}
        marks = ((at, self._refusal({name: x} if is_one_header else x)) for at, x in values.items())
        return {at: mark for at, mark in marks if mark}

    def _judge(self, pairs: tuple[_Pair, ...]) -> Mark | None:
        from botstance.signals.page import read_page
        from botstance.signals.tdmrep_and_ai_txt import page_reservation

        page = read_page("", pairs, b"")
        if "training" in self._uses:
            for each in page.directives:
                if each.name in _NO_AI and each.scope in self._audience:
                    return mark_of("drop", f"X-Robots-Tag {each.name}", "the row's headers")
            if page_reservation(page) == ("header", True):
                return mark_of("drop", "TDMRep reserved", "the row's headers")
        for key, value in page.preference_headers:
            allowed = read_declaration(SYNTAX_OF_KEY[key], value).allowed
            for use in self._uses:
                if allowed.get(use) is False:
                    return mark_of(
                        "drop", refusal_label(SYNTAX_OF_KEY[key], use), "the row's headers"
                    )
        return None


def has_headers(title: str, cells: pa.Array) -> pa.Array:
    """Whether each row of a column has any header."""
    return cells.is_valid() if _is_name(title.rpartition(".")[2]) else _has_headers(cells)


def _plain(value: object) -> object:
    """The value, or the text that it prints if it is an object of some library."""
    value = _unwrapped(value)
    return value if isinstance(value, str | bytes | float | Mapping | list | tuple) else str(value)


def _unwrapped(value: object) -> object:
    """A NumPy array, which is how a data frame holds a list, as that list."""
    return value.tolist() if hasattr(value, "tolist") else value


def _pairs(value: object) -> Iterator[_Pair]:
    """The headers that may refuse, in whichever way a program saved them."""
    value = _unwrapped(value)
    if isinstance(value, str | bytes):
        yield from _pairs_in_text(_text(value).strip())
    elif isinstance(value, Mapping):
        keys = {_text(key).lower(): each for key, each in value.items()}
        name = keys.get("name", keys.get("key"))
        if isinstance(name, str | bytes) and keys.keys() & {"value", "values"}:
            yield from _named(name, keys.get("value", keys.get("values")))
        elif len(keys) == 2 and _is_name(first := next(iter(keys.values()))):
            # A pair that Spark or Arrow made a struct of.
            yield from _named(first, [*keys.values()][1])
        else:
            for key, each in value.items():
                yield from _named(key, each)
    elif isinstance(value, list | tuple):
        rest = iter(value)
        is_pair = len(value) == 2 and isinstance(value[0], str | bytes)
        if is_pair and not isinstance(value[1], Mapping) and ":" not in _text(value[0]):
            yield from _named(*value)
            return
        for each in rest:
            yield from _named(each, next(rest, None)) if _is_name(each) else _pairs(each)


def _named(name: object, value: object) -> Iterator[_Pair]:
    value = _unwrapped(value)
    if _is_name(name):
        for each in value if isinstance(value, list | tuple) else [value]:
            # A data frame with gaps turns 1 into 1.0.
            text = f"{each:g}" if isinstance(each, int | float) else _text(each)
            if each is not None:
                yield _text(name).strip().lower().replace("_", "-"), text
    elif isinstance(value, Mapping | list | tuple):
        yield from _pairs(value)


def _pairs_in_text(text: str) -> Iterator[_Pair]:
    if not _NAME.search(text):
        return
    if text.startswith(("{", "[", '"', "(", "b'", 'b"')):
        yield from _pairs(_decoded(text))
        return
    for line in _LINE_END.split(_FOLD.sub(" ", text)):
        name, _, value = line.partition(":")
        if not _is_name(name) and _BURIED.search(line):
            raise ValueError("not a header a line")
        yield from _named(name, value)


def _decoded(text: str) -> object:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text)
    if len(text) > _LONGEST_LITERAL:
        raise ValueError("too long")
    # pandas writes a dict to CSV as Python prints it.
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text)


def _is_name(value: object) -> bool:
    return isinstance(value, str | bytes) and bool(_NAME.fullmatch(_text(value).strip()))


def _text(value: object) -> str:
    return text_of(value) if isinstance(value, bytes) else str(value)


def _may_refuse(cells: pa.Array) -> pa.Array:
    """Whether each cell names a header that can refuse. Few do, so only those reach Python."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _may_refuse(cells.dictionary).take(cells.indices).fill_null(False)
    if pa.types.is_struct(kind):
        found = (
            each.is_valid() if _is_name(field.name) else _may_refuse(each)
            for field, each in zip(kind, cells.flatten(), strict=True)
        )
        return reduce(pc.or_, found, pa.repeat(False, len(cells)))
    if pa.types.is_nested(kind):
        lists = _as_lists(cells)
        rows = pc.list_parent_indices(lists).filter(_may_refuse(lists.flatten()))
        return pc.is_in(pa.arange(0, len(cells)), rows)
    return _matches(cells, f"(?i){HEADER_NAMES}")


def _has_headers(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        return _has_headers(cells.dictionary).take(cells.indices).fill_null(False)
    if pa.types.is_struct(cells.type):
        filled = (each.is_valid() for each in cells.flatten())
        return reduce(pc.or_, filled, pa.repeat(False, len(cells)))
    if pa.types.is_nested(cells.type):
        return pc.greater(pc.list_value_length(_as_lists(cells)), 0).fill_null(False)
    return _matches(cells, _ANY_HEADER)


def _as_lists(cells: pa.Array) -> pa.Array:
    if pa.types.is_map(cells.type):
        return cells.cast(pa.list_(pa.struct([cells.type.key_field, cells.type.item_field])))
    return cells


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    if isinstance(cells.type, pa.BaseExtensionType):
        cells = cells.storage
    if not re.search("string|binary", str(cells.type)):
        return pa.repeat(False, len(cells))
    return pc.match_substring_regex(cells.cast(pa.binary()), pattern).fill_null(False)
