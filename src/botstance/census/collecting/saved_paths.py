"""Finds and reads saved robots.txt files, and tells each one's site, date and set by its path."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from botstance._util.dates import iso_time
from botstance._util.patterns import regex
from botstance._util.wording import storable
from botstance.census.collecting.host_lists import as_origin
from botstance.census.manifest import MANIFEST_NAME
from botstance.errors import InputError
from botstance.inputs.files import open_input
from botstance.net.host_names import has_known_suffix
from botstance.net.origin import Origin
from botstance.net.targets import MAX_FILE_BYTES

_YEAR = r"(?:19|20)\d\d"
_TIME = (
    r"(?:[T_ .-]?(?P<hour>\d\d)(?:[-:._h]?(?P<minute>\d\d)(?:[-:._m]?(?P<second>\d\d)"
    r"(?:[.,]\d{1,9}|\d{3})?)?)?(?P<zone>Z|[+-]\d\d:?\d\d)?)?"
)
_DAY = (
    rf"(?P<year>{_YEAR})(?P<gap>[-_. ])?(?P<month>\d\d|(?(gap)\d|(?!)))"
    r"(?(gap)[-_. ])(?P<day>\d\d|(?(gap)\d|(?!)))"
)
# The Wayback Machine writes a flag such as `id_` after its timestamps.
_DATE = regex(rf"{_DAY}{_TIME}(?:[a-z]{{2}}_)?")
_MONTH = regex(rf"({_YEAR})(?:[-_.](\d\d?)|(\d\d))")
# Seconds or milliseconds, from 2001 to 2030.
_EPOCH = regex(r"(1[0-8]\d{8})(?:\d{3}|\.\d+)?")
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_UNCLEAR = (
    rf"\d\d?[-_.]\d\d?[-_.](?:{_YEAR}|\d\d)"
    rf"|(?i:\d\d?[-_. ]?{_MONTH_NAME}[-_. ]?{_YEAR}|{_MONTH_NAME}[-_. ]\d\d?[-_., ]+{_YEAR}"
    rf"|{_YEAR}[-_. ]{_MONTH_NAME}[-_. ]\d\d?)"
)
_ANY_DAY = re.sub(r"\(\?P<(?!gap)\w+>", "(?:", rf"{_DATE.pattern}|1[0-8]\d{{8}}(?:\d{{3}})?")
_WITHIN = regex(rf"(?<![^\W_])(?:{_ANY_DAY}|{_UNCLEAR})(?![^\W_])")
_MONTH_AT_END = regex(rf"(?<=[_ -]){_YEAR}[-_.]\d\d?$")
_STARTS_A_DATE = regex(rf"{_YEAR}(?:[-_.]?\d\d?){{0,2}}")
_HAS_YEAR = regex(rf"(?<!\d){_YEAR}(?!\d)")
_MAY_BE_DATED = regex(r"[\d=]")
_PARTITION = regex(r"^\w+=")
_GAPS = "_ .@-"

# The fast path for most names, a host with no room for a date. It saves a sixth of an import.
_PLAIN_NAME = regex(r"(?!.*(?:\d\d|robots))((?:[a-z0-9-]{1,60}\.){1,3}[a-z]{2,60})\.txt")
# A colon cannot be in a file name everywhere.
_PORT = regex(r"_(\d{1,5})$")
# Scripts put these around a host. "robots.net" and "robots-txt.com" are hosts themselves.
_WRAPPED = regex(
    r"(?:robots(?:[._]?txt)?_+)?(?:(https?):?_+)?(.+?)(?:[._-]+robots(?:[._]?txt)?)?", re.IGNORECASE
)
_ROBOTS = regex(r"robots(?:[._]?txt)?", re.IGNORECASE)
_SCHEME = regex(r"(https?)(?::|%3A|_)?", re.IGNORECASE)
# No top-level domain has these, so they are the remains of something else.
_NOT_A_DOMAIN = regex(r"\.(?!xn--)[^.]*[_-][^.]*$")
# Top-level domains that are common endings of files too.
_ALSO_ENDINGS = regex(
    "ac|ai|am|cab|cc|data|java|md|ml|mk|mov|pl|pm|properties|ps|pt|pub|py|rs|sh|so|tf|zip"
)
_ABOUT = regex(r"readme|licen[cs]e|changelog", re.IGNORECASE)
_ROBOTS_LINE = re.compile(
    rb"^(?:\xef\xbb\xbf)?[ \t]*(?:user-agent|disallow)[ \t]*:", re.IGNORECASE | re.MULTILINE
)
SNIFFED_BYTES = 64 * 1024
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class Place(NamedTuple):
    origin: Origin
    time: datetime | None
    group: str
    is_certain: bool
    """False for a name such as `notes.md`, which only the content can show to be a host."""


def place_of(above: tuple[str, ...], parents: tuple[str, ...], name: str) -> Place:
    """The place of a file below `parents` in the folder whose path is `above`. Raises InputError.

    The date is the one nearest to the file. The set is the other folders, or else the one named.
    """
    if plain := _PLAIN_NAME.fullmatch(name):
        origin, time, group, _ = _place_in_folder(above, parents)
        return Place(Origin(origin.scheme, plain[1]), time, group, True)
    return _place_of_any_name(above, parents, name)


@lru_cache(maxsize=16)
def _place_in_folder(above: tuple[str, ...], parents: tuple[str, ...]) -> Place:
    return _place_of_any_name(above, parents, "example.com.txt")


def _place_of_any_name(above: tuple[str, ...], parents: tuple[str, ...], name: str) -> Place:
    is_text = has_txt_ending(name)
    name = name.removesuffix(".gz")
    name = name[:-4] if is_text else name
    time = None
    # Nothing but dates and `robots` may stand between the file and its host.
    path = (*above, *parents, name)
    while True:
        path, part, found = split_last(path)
        time = time or found
        if not path or (part and not _ROBOTS.fullmatch(part)):
            break
    is_own_name = len(path) == len(above) + len(parents)
    origin = as_site(part)
    ending = origin.host.rpartition(".")[2]
    if is_own_name and not is_text and not (origin.is_address or has_known_suffix(origin.host)):
        raise InputError(f"{name!r} is no host; name the file HOST.txt")
    if path and not origin.scheme and (scheme := _SCHEME.fullmatch(path[-1])):
        path, origin = path[:-1], as_origin(f"{scheme[1]}://{origin.authority}")
    time, group = (time, path[len(above) :]) if time else _date_and_set(path, len(above))
    is_plain = is_text or not is_own_name or not _ALSO_ENDINGS.fullmatch(ending)
    return Place(origin, time, "/".join(group) or above[-1], is_plain)


def has_txt_ending(name: str) -> bool:
    return name.lower().endswith((".txt", ".txt.gz"))


def is_about_the_folder(name: str) -> bool:
    """Whether it is a read-me or the like, which may quote a robots.txt."""
    return _ABOUT.fullmatch(name.rpartition(".")[0] or name) is not None


def as_site(name: str) -> Origin:
    scheme, host = wrapped.groups() if (wrapped := _WRAPPED.fullmatch(name)) else (None, name)
    if host.isdigit():
        raise InputError(f"{name!r} is no host or whole date; write a date as YYYY-MM-DD")
    origin = as_origin(_PORT.sub(r":\1", host))
    if _NOT_A_DOMAIN.search(origin.host):
        raise InputError(f"{name!r} is no host; name the file HOST.txt")
    return as_origin(f"{scheme}://{origin.authority}") if scheme else origin


def _as_date(text: str) -> datetime | None:
    """The time that the whole text is, or None. Raises InputError for one that is unclear."""
    if match := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(match[1]), UTC)
    if re.fullmatch(_UNCLEAR, text):
        raise InputError(f"the date {text!r} could be misread; write it as YYYY-MM-DD")
    try:
        if match := _MONTH.fullmatch(text):
            return datetime(int(match[1]), int(match[2] or match[3]), 1, tzinfo=UTC)
        if not (match := _DATE.fullmatch(text)):
            return None
        *fields, zone = match.group("year", "month", "day", "hour", "minute", "second", "zone")
        spelt = "{}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*(int(each or 0) for each in fields))
        return iso_time(spelt + (zone or ""))
    except ValueError:
        raise InputError(f"{text!r} is no date; write it as YYYY-MM-DD") from None


def split_last(path: tuple[str, ...]) -> tuple[tuple[str, ...], str, datetime | None]:
    """The path without its last name, that name without its date, and the date."""
    name = path[-1]
    if not _MAY_BE_DATED.search(name):
        return path[:-1], name, None
    # A date may be spread over folders: 2026/01/31/120000.
    names = [_PARTITION.sub("", each) for each in path[-5:]]
    for count in range(len(names), 0, -1):
        first, *rest = names[-count:]
        is_spread = _STARTS_A_DATE.fullmatch(first) and not any(map(_HAS_YEAR.match, rest))
        if count == 1 or (is_spread and all(each[:1].isdigit() for each in rest)):
            text = "-".join((first, *rest))
            if time := _as_date(text):
                return path[:-count], "", time
    name = names[-1]
    for match in _WITHIN.finditer(name):
        before, after = name[: match.start()], name[match.end() :]
        around = [each.strip(_GAPS) for each in (before, after)]
        others = [each for each in around if each and not _ROBOTS.fullmatch(each)]
        # In `20260131.example.com` and `ip-10-20-30-40.example.com` it is part of the host.
        if not (after.startswith(".") or (len(others) == 2 and "." in after)) or _ROBOTS.fullmatch(
            around[1]
        ):
            return path[:-1], "_".join(others), _as_date(match[0])
    # Not in `CC-MAIN-2024-10`, which is a week.
    if (month := _MONTH_AT_END.search(name)) and "." in name[: month.start()]:
        return path[:-1], name[: month.start() - 1], _as_date(month[0])
    return path[:-1], name, None


@lru_cache(maxsize=1024)
def _date_and_set(path: tuple[str, ...], top: int) -> tuple[datetime | None, tuple[str, ...]]:
    """The innermost date of these folders, and the others below the `top` first.

    Of those above the folder that was named, only the one next to the host's own is looked at.
    """
    for end in range(len(path), max(min(top, len(path)) - 1, 0), -1):
        outer, name, time = split_last(path[:end])
        if time and (end >= top or not name):
            return time, path[top:] if name else (*outer[top:], *path[max(end, top) :])
    return None, path[top:]


def walk(
    path: str,
    reject: Callable[[str], None],
    parents: tuple[str, ...] = (),
    above: frozenset[str] = frozenset(),
) -> Iterator[tuple[tuple[str, ...], os.DirEntry[str]]]:
    """Each file, in order of name. Hidden ones, stores and links that lead back up are left out."""
    real = os.path.realpath(path)
    try:
        entries = sorted(os.scandir(path), key=lambda each: each.name)
    except OSError as error:
        reject(f"{'/'.join(parents) or '.'}: {error.strerror}")
        return
    if real in above or {MANIFEST_NAME, "captures"} <= {each.name for each in entries}:
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from walk(entry.path, reject, (*parents, storable(entry.name)), above | {real})
        else:
            yield parents, entry


def read_saved(file: os.DirEntry[str], most: int = MAX_FILE_BYTES) -> bytes:
    """The file's content, or one byte more than `most` of it."""
    if not file.is_file():
        raise InputError("it is not a regular file")
    if file.name.endswith(".gz"):
        try:
            return read_start(file.path, most + 1)
        except InputError:
            # Its own message has the whole path, which a store may not hold.
            raise InputError("it cannot be unpacked") from None
    # A file object would double the system calls, and add a fifth to an import.
    descriptor = os.open(file.path, _READING)
    try:
        body = b""
        while more := os.read(descriptor, min(most + 1 - len(body), SNIFFED_BYTES + len(body))):
            body += more
        return body
    finally:
        os.close(descriptor)


def read_start(path: str, size: int) -> bytes:
    """A file's first bytes, unpacked."""
    data = bytearray()
    with open_input(path) as opened:
        for chunk in opened.chunks(SNIFFED_BYTES):
            data += chunk
            if len(data) >= size:
                break
    return bytes(data[:size])


def has_robots_line(data: bytes) -> bool:
    return _ROBOTS_LINE.search(data, 0, SNIFFED_BYTES) is not None
