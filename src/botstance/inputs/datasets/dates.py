"""The moment at which each row is judged, from dates as datasets spell them.

A moment is microseconds since 1970. A day stands for its end, and a time with no zone is in UTC.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from enum import IntEnum
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from botstance._util.patterns import regex
from botstance.errors import InputError
from botstance.inputs.datasets.rows import as_text, contents

SECOND: Final = 1_000_000
DAY: Final = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# From 1990 to 2100, in seconds. Within these a number's size tells its unit.
_FIRST, _LAST = 631_152_000, 4_102_444_800
# The same years as a spreadsheet numbers its days, which is from 1900 or from 1904.
_SERIALS = 31_412, 73_051
# A number with an exponent has been rounded, most likely by a spreadsheet.
_NUMBER = r"^\+?\d{1,30}(\.\d*)?$"
_MISSING = pa.array(["", "-", "null", "none", "nan", "nat", "na", "<na>", "n/a", r"\n"])
_NUMERIC_DAY = regex(r"(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?!\d)[ Tt,]*(.*)")
_NO_DAY = regex(r"\d{4}([-/]\d\d?|-?W\d\d)|CC-MAIN-\d{4}-\d\d|[A-Za-z]{3,9} \d{4}")
_WORDED_DAY = regex(
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? *)?(\d\d?[ -][a-z]+|[a-z]+ \d\d?),?"
    r"[ -](\d{4}|\d\d)(?:,? +(.*))?"
)
_WORDED_DAYS = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
# ISO 8601 would read `10.15` as ten o'clock and a fraction, and `10-15` as 15 hours behind UTC.
_ODD_CLOCK = regex(r"(\d\d?)([-.])(\d\d)(?:\2(\d\d))?")
_TWELVE_HOURS = ("%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p")
_LONGEST = 64


class DateFault(IntEnum):
    """Why a cell has no moment. It stands in the moment's place, since no moment is negative."""

    MISSING = -1
    INVALID = -2
    AMBIGUOUS = -3


DATE_FAULTS: Final[dict[int, str]] = {
    DateFault.MISSING: "no date",
    DateFault.INVALID: "invalid date",
    DateFault.AMBIGUOUS: "ambiguous date",
}


def is_moment(moments: pa.Array) -> pa.Array:
    """Whether each is a moment, and no `DateFault`."""
    return pc.greater(moments, max(DateFault))


def moment_of(value: object) -> int:
    """The moment of one date. Raises InputError if it is missing, invalid or ambiguous."""
    moment: int = moments_of(as_dates([value]))[0].as_py()
    if moment in DATE_FAULTS:
        raise InputError(f"{DATE_FAULTS[moment]} {value!r}; write it as YYYY-MM-DD")
    return moment


def time_of(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment)


def as_dates(values: Iterable[object]) -> pa.Array:
    """An Arrow array as it is, and any other values as text."""
    if isinstance(values, pa.ChunkedArray):
        return values.combine_chunks()
    return values if isinstance(values, pa.Array) else pa.array(map(_spelt, values), pa.string())


def moments_of(cells: pa.Array) -> pa.Array:
    """Each cell's moment, or else its `DateFault`."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return moments_of(cells.dictionary).take(cells.indices).fill_null(DateFault.MISSING)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        moments = _of_times(cells)
    elif pa.types.is_integer(kind) or pa.types.is_float64(kind) or pa.types.is_decimal(kind):
        moments = _of_numbers(cells.cast(pa.float64(), safe=False))
    elif re.fullmatch(r"(large_)?(string|binary)(_view)?|null", str(kind)):
        moments = _of_texts(as_text(cells))
    else:
        raise InputError(f"the dates are of type {kind}; give text, integers, dates or timestamps")
    return moments.fill_null(DateFault.MISSING)


def _spelt(value: object) -> str | None:
    if isinstance(value, float):
        value = f"{value:f}"
    elif isinstance(value, bytes):
        value = value.decode("latin-1")
    return None if value is None else str(value).encode(errors="replace").decode()


def _of_times(times: pa.Array) -> pa.Array:
    moments = times.cast(pa.timestamp("us", "UTC"), safe=False).cast(pa.int64())
    return _plausible(pc.add(moments, DAY - 1) if pa.types.is_date(times.type) else moments)


def _plausible(moments: pa.Array) -> pa.Array:
    """The moments, less placeholders such as 1970-01-01 and 9999-12-31."""
    return pc.if_else(_within(moments, _FIRST * SECOND, _LAST * SECOND), moments, DateFault.INVALID)


def _within(numbers: pa.Array, first: float, end: float) -> pa.Array:
    return pc.and_(pc.greater_equal(numbers, first), pc.less(numbers, end))


def _of_numbers(numbers: pa.Array) -> pa.Array:
    """Epochs in any unit, `20220304` and `20220304101500`."""
    moments = pc.if_else(pc.is_nan(numbers), DateFault.MISSING, DateFault.INVALID)
    moments = pc.if_else(_within(numbers, *_SERIALS), DateFault.AMBIGUOUS, moments)
    for unit in (1e6, 1e3, 1.0, 1e-3):
        fits = _within(numbers, _FIRST * SECOND / unit, _LAST * SECOND / unit)
        if fits.true_count:
            scaled = pc.round(pc.multiply(pc.if_else(fits, numbers, 0.0), unit))
            moments = pc.if_else(fits, scaled.cast(pa.int64()), moments)
    # A year, a month, a day, an hour and a second, each written with no punctuation.
    for digits in (0, 2, 4, 6, 10):
        fits = _within(numbers, 1990.0 * 10**digits, 2100.0 * 10**digits)
        if fits.true_count:
            stamps = pc.if_else(fits, numbers, 0.0).cast(pa.int64(), safe=False)
            moments = pc.if_else(fits, _of_stamps(stamps, digits, moments), moments)
    return moments


def _of_stamps(stamps: pa.Array, digits: int, as_epochs: pa.Array) -> pa.Array | int:
    """The moments of numbers that are a year and `digits` more digits, such as `20220304`."""
    if digits < 4:
        return DateFault.AMBIGUOUS
    days, clock = _divided(stamps, 10 ** (digits - 4))
    days = days.dictionary_encode()
    ends = pa.array((_of_text(str(each)) for each in days.dictionary.to_pylist()), pa.int64())
    ends = ends.take(days.indices)
    if digits == 4:
        return ends
    is_day = is_moment(ends)
    if digits == 6:
        return pc.if_else(pc.and_(is_day, pc.less(clock, 24)), DateFault.AMBIGUOUS, as_epochs)
    hours, rest = _divided(clock, 10_000)
    minutes, seconds = _divided(rest, 100)
    is_time = pc.and_(pc.less(hours, 24), pc.less(pc.max_element_wise(minutes, seconds), 60))
    seconds = pc.add(pc.multiply(pc.add(pc.multiply(hours, 60), minutes), 60), seconds)
    moments = pc.add(pc.subtract(ends, DAY - 1), pc.multiply(seconds, SECOND))
    return pc.if_else(pc.and_(is_day, is_time), moments, DateFault.INVALID)


def _divided(numbers: pa.Array, divisor: int) -> tuple[pa.Array, pa.Array]:
    quotients = pc.divide(numbers, divisor)
    return quotients, pc.subtract(numbers, pc.multiply(quotients, divisor))


def _of_texts(texts: pa.Array) -> pa.Array:
    with suppress(pa.ArrowInvalid):
        return _of_uniform(texts)
    texts = pc.utf8_trim_whitespace(texts)
    texts = pc.if_else(pc.is_in(pc.ascii_lower(texts), _MISSING), None, texts)
    with suppress(pa.ArrowInvalid):
        return _of_uniform(texts)
    is_number = pc.match_substring_regex(texts, _NUMBER)
    numbers = _of_numbers(pc.if_else(is_number, texts, None).cast(pa.float64()))
    others = pc.if_else(is_number, None, texts).dictionary_encode()
    moments = pa.array(map(_of_text, others.dictionary.to_pylist()), pa.int64())
    return pc.coalesce(numbers, moments.take(others.indices))


def _of_uniform(texts: pa.Array) -> pa.Array:
    """Texts that are all spelt in one of the ways that Arrow reads. Raises ArrowInvalid if not."""
    # A cast that fails is slow, since it goes on to the end. So a few texts choose the type.
    for kind in (pa.float64(), pa.date32(), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            texts.drop_null()[:16].cast(kind)
            break
    else:
        kind = pa.timestamp("us")
    values = texts.cast(kind)
    if kind == pa.float64():
        # Arrow also reads exponents and words such as `inf`.
        if contents(texts).to_pybytes().translate(None, b"+.0123456789"):
            raise pa.ArrowInvalid("not plain numbers")
        return _of_numbers(values)
    if kind == pa.timestamp("us"):
        is_day = pc.equal(pc.binary_length(texts), len("2022-03-04"))
        return _plausible(pc.add(values.cast(pa.int64()), pc.if_else(is_day, DAY - 1, 0)))
    return _of_times(values)


def _of_text(text: str) -> int:
    if len(text) > _LONGEST:
        return DateFault.INVALID
    if _NO_DAY.fullmatch(text):
        return DateFault.AMBIGUOUS
    if (worded := _WORDED_DAY.fullmatch(text)) and (named := _named_day(*worded.group(1, 2))):
        if len(worded[2]) < 4:
            return DateFault.AMBIGUOUS
        text = f"{named} {worded[3] or ''}"
    if numeric := _NUMERIC_DAY.fullmatch(text):
        year, _, month, day, clock = numeric.groups()
        if len(year) < 4:
            low, high = sorted((int(year), int(month)))
            if len(day) < 4 or low < high <= 12:
                return DateFault.AMBIGUOUS
            year, month, day = day, str(low), str(high)
        if odd := _ODD_CLOCK.fullmatch(clock):
            clock = ":".join(filter(None, odd.group(1, 3, 4)))
        text = f"{year}-{month:0>2}-{day:0>2} {re.sub(r'^(?=[0-9]:)', '0', clock)}".rstrip()
    when = _parsed(text)
    if when is None:
        return DateFault.INVALID
    moment = (when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    return moment if _FIRST * SECOND <= moment < _LAST * SECOND else DateFault.INVALID


def _named_day(day_and_month: str, year: str) -> date | None:
    text = f"{day_and_month.replace('-', ' ')} {'20' * (len(year) < 4)}{year}"
    for spelling in _WORDED_DAYS:
        with suppress(ValueError):
            return datetime.strptime(text, spelling).date()
    return None


def _parsed(text: str) -> datetime | None:
    if len(text) <= len("2022-03-04"):
        with suppress(ValueError):
            return datetime.combine(date.fromisoformat(text), time.max)
    with suppress(ValueError):
        return datetime.fromisoformat(re.sub(r" ?(UTC?|GMT|Z)$", "Z", text.upper()))
    for spelling in _TWELVE_HOURS:
        with suppress(ValueError):
            return datetime.strptime(text, spelling)
    return None
