"""Read a list of address ranges, in the shapes that vendors publish and people save."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest

import msgspec
import tomli

from botstance._util.dates import iso_time
from botstance._util.patterns import regex
from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.inputs.delimited import SEPARATORS, records
from botstance.inputs.text import decode
from botstance.verification.list_entries import (
    ENTRY,
    in_record,
    in_row,
    letters,
    plain,
    range_of,
    role_of,
)
from botstance.verification.ranges import Range, packed

MAX_BYTES = 16 * 1024 * 1024

_JSON = regex(r'\{|\[[\s\[]*["{\]]')
# Comment lines and the fences of a Markdown block.
_ASIDE = regex(r"^[ \t]*(?:#|//|```).*", re.MULTILINE)
_NOT_SPACE = regex(r"\S")
_TOML = regex(r"^[ \t]*\[\[[ \t]*(prefix_sets|services)\b", re.MULTILINE)
_PREFIX_KEY = regex(r"ip(?:v[46])?_?prefix", re.IGNORECASE)
_PREFIX_IN_PAGE = regex(rf'{_PREFIX_KEY.pattern}\\?"\s*:\s*\\?"([^"\\]+)', re.IGNORECASE)
_CREATED = regex(
    r"\b(?:creation_?time|createDate|^modified(?= *=))\\?\"?\s*[:=]\s*\\?\"?([^\"\\\n}]{0,40})",
    re.IGNORECASE | re.MULTILINE,
)
# A first cell such as the rank "#1" starts no comment.
_COMMENT = regex(rf"(?<![^\s\"])(?:#(?![0-9]+[{SEPARATORS}])|//).*")
_COUNTS = ("hits", "requests", "visits", "count", "total")
_CELL_END = regex(f"[{SEPARATORS}]")
_KEY = regex(r"(?:^[\s-]*|\")(\w[\w ]{0,40})\"?[:=][\s\"']*/?([0-9][\w.:]*)(?![\w.:/])")
_FRAGMENT = regex(r"[0-9]{1,3}(?:\.[0-9]{0,3}){1,2}(?:/[0-9]*)?|[0-9a-f]{4}:[0-9a-f]{0,4}")
_WORD = regex(r"\b(?!(?:allow|deny|from|require|not|ip)\b)[^\W\d]\w+", re.IGNORECASE)
_RULE = regex(r"^[ \t]*(allow|deny|!)[ \t]*(?:from )?[0-9]", re.IGNORECASE | re.MULTILINE)


class _Service(msgspec.Struct):
    name: str
    prefix_sets: list[str] = []


class _PrefixSet(msgspec.Struct):
    name: str
    ipv4_prefixes: list[str] = []
    ipv6_prefixes: list[str] = []


class _Services(msgspec.Struct):
    services: list[_Service] = []
    prefix_sets: list[_PrefixSet] = []


def list_text(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise InputError(f"the list is larger than {MAX_BYTES >> 20} MiB")
    return decode(data, "the list").rstrip("\0")


def created(text: str) -> int | None:
    """The day on which the list says that it was made, in seconds since 1970."""
    dates = _CREATED.findall(_without_markup(text))
    return max((_seconds(each) for each in dates if re.search("[0-9]{4}", each)), default=None)


def _seconds(date: str) -> int:
    if re.match("[0-9]{10}", date):
        return int(date[:10])
    try:
        return int(iso_time(date[:10]).timestamp())
    except ValueError:
        raise InputError(f"write the list's date {date!r} as YYYY-MM-DD") from None


def read_ranges(text: str, token: str, *, fetched: bool = False) -> list[Range]:
    """The bot's ranges. A damaged entry spoils the list: what it hides would be called forged.

    A `fetched` text may be a server's refusal that holds the caller's own address.
    """
    text = plain(text)
    start = _ASIDE.sub("", text)
    try:
        if _JSON.match(start.lstrip()):
            ranges = list(_in_document(_decoded(start), token))
        elif start.lstrip().startswith("<"):
            ranges = _in_page(_without_markup(text))
        elif _TOML.search(text):
            ranges = _in_services(msgspec.convert(tomli.loads(text), _Services), token)
        else:
            ranges = _in_lines(text)
            is_prose = _WORD.search(ENTRY.sub("", _COMMENT.sub("", text))) if fetched else None
            if is_prose and len(set(ranges)) <= 2 and all(first == last for first, last in ranges):
                raise InputError("the answer is a message, not a list")
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from error
    except (tomli.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"not a valid TOML list: {error}") from error
    except InputError:
        raise
    except ValueError as error:
        raise InputError("the list holds a number that is too long to read") from error
    if not ranges:
        raise InputError("the list holds no address range")
    return ranges


def _decoded(text: str) -> object:
    """One JSON value, or an array of those that follow one another."""
    decoder, place = json.JSONDecoder(), 0
    values = []
    while start := _NOT_SPACE.search(text, place):
        value, place = decoder.raw_decode(text, start.start())
        values.append(value)
    return values[0] if len(values) == 1 else values


def _in_document(value: object, token: str) -> Iterator[Range]:
    if isinstance(value, dict):
        if value.get("error") or value.get("errors"):
            raise InputError("the list is a server's error message")
        # One file for several bots.
        name = letters(token)
        if any(letters(key) == name and isinstance(value[key], list | dict) for key in value):
            value = {key: item for key, item in value.items() if name in letters(key)}
    return _in_json(value, "", in_array=False)


def _in_json(value: object, key: str, *, in_array: bool) -> Iterator[Range]:
    """The ranges in JSON. Outside arrays a lone address may be the caller's own, echoed."""
    if isinstance(value, dict):
        fields = []
        for name, item in value.items():
            if ENTRY.match(name):
                yield from in_row(name)
            if isinstance(item, list | dict):
                yield from _in_json(item, name, in_array=in_array)
            else:
                fields.append((name, _field(name, item)))
        found = in_record(fields)
        yield from found if in_array else [each for each in found if each[0] != each[1]]
    elif isinstance(value, list):
        is_row = (in_array and not key) or letters(key) == "range"
        row = [field for item in value if type(item) is not dict and (field := _field(key, item))]
        if is_row and len(row) == 2:
            yield from in_row(",".join(row))
        else:
            yield from (each for field in row for each in in_row(field))
        for item in value:
            if isinstance(item, dict) and len(item) == 1 and (block := _vendors_block(item)):
                yield block
            else:
                yield from _in_json(item, "", in_array=True)


def _vendors_block(record: dict[str, object]) -> Range | None:
    """A shortcut for the shape that vendors publish, which reads their lists 3 times as fast."""
    entry = record.get("ipv4Prefix") or record.get("ipv6Prefix")
    return range_of(entry.strip()) if isinstance(entry, str) else None


def _field(key: str, value: object) -> str:
    """A value that is an entry or a part of one; empty for a note."""
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    if ENTRY.match(text):
        return text
    if text and _PREFIX_KEY.fullmatch(key):
        range_of(text)
    return text if text.lstrip("/").removesuffix(".0").isdigit() else ""


def _without_markup(text: str) -> str:
    text = re.sub(r"<[^<>]*>", "", text)
    if "&" not in text:
        return text
    import html

    return html.unescape(text)


def _in_page(text: str) -> list[Range]:
    found = list(_PREFIX_IN_PAGE.finditer(text))
    if not found:
        raise InputError("this is a web page that holds no address range")
    if "]" not in text[found[-1].end() :]:
        raise InputError("the page is cut short in the middle of its list")
    return [range_of(each[1].strip()) for each in found]


def _in_services(document: _Services, token: str) -> list[Range]:
    """The ranges of the bot's own service: the vendor's other addresses prove nothing."""
    sets = {each.name: each for each in document.prefix_sets}
    names = list(sets)
    if services := document.services:
        own = [each for each in services if letters(each.name) == letters(token)]
        if not own and len(services) > 1:
            raise InputError(f"the list has several services, and none is named {token}")
        names = [name for each in own or services for name in each.prefix_sets]
    if missing := set(names) - sets.keys():
        raise InputError(f"the list lacks the prefix set {shortened(min(missing))!r}")
    entries = (
        each for name in names for each in sets[name].ipv4_prefixes + sets[name].ipv6_prefixes
    )
    return [range_of(each.strip()) for each in entries]


def _in_lines(text: str) -> list[Range]:
    """Ranges in any column. Titles, headers, comments and other columns are passed over."""
    rules = {each.lower() for each in _RULE.findall(text)}
    if "!" in rules or len(rules) > 1:
        raise InputError("the list both admits and excludes addresses; keep only the bot's")
    ranges: list[Range] = []
    header: list[str] = []
    separator = ","
    lines = [_COMMENT.sub("", line).strip(" ") for line in text.split("\n")]
    for number, line in enumerate(lines, 1):
        try:
            if _is_second_half(line):
                raise InputError("put each range on one line, as 192.0.2.0/24")
            if not ENTRY.search(line):
                if _FRAGMENT.fullmatch(line):
                    range_of(line)
                if (end := _CELL_END.search(line)) and _is_header(cells := _cells(line, end[0])):
                    header, separator = cells, end[0]
            elif header:
                cells = _cells(line, separator)
                ranges += in_record(list(zip_longest(header, cells, fillvalue="")))
            else:
                ranges += _in_line(line)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from error
    if _is_cut(lines[-1], ranges, text):
        raise InputError(f"line {len(lines)}: the list seems cut short; if not, end the line")
    return ranges


def _is_header(cells: list[str]) -> bool:
    """Whether the cells tell what a second address, or a number, in a row is."""
    return any(role_of(cell) in ("last", "length") or letters(cell) in _COUNTS for cell in cells)


def _is_second_half(line: str) -> bool:
    """Whether the line is such as `end: 192.0.2.31` or `netmask = 28`."""
    return any(
        role_of(key) == "last" if packed(value) else role_of(key) == "length" and value.isdigit()
        for key, value in _KEY.findall(line)
    )


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip(" '\"=") for cell in next(records(f"{line}\n", separator))[0]]


def _in_line(line: str) -> list[Range]:
    found = in_row(line)
    if any(first == last for first, last in found):
        for cell in _CELL_END.split(line):
            entry = ENTRY.search(cell)
            if entry and packed(entry[0]) and len(_WORD.findall(cell[: entry.start()])) > 2:
                raise InputError(f"{entry[0]} stands in a sentence; give it a line, or put # first")
    return found


def _is_cut(last_line: str, ranges: list[Range], text: str) -> bool:
    """Whether a last line with no end is a stump, or the only lone address after CIDR blocks."""
    if last_line.isdigit():
        return bool(ranges)
    address, before = packed(last_line), len(ranges) - 1
    is_enough = before >= (1 if address.endswith(b"\0") else 3)
    return bool(address) and is_enough and len(re.findall(r"/[0-9]", text)) >= before
