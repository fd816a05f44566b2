"""Dates and times in the spellings that standards fix. A time with no zone is in UTC.

The looser spellings of users' tables are read by `inputs.datasets.dates`.
"""

from datetime import UTC, date, datetime

from botstance._util.wording import shortened
from botstance.errors import InputError


def in_utc(time: datetime) -> datetime:
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


def iso_time(text: str) -> datetime:
    """An ISO 8601 time, with or without punctuation. Raises ValueError."""
    return in_utc(datetime.fromisoformat(text))


def stamp_time(stamp: str) -> datetime:
    """A web archive's timestamp, `YYYYMMDD` and up to six more digits. Raises ValueError."""
    return iso_time(f"{stamp[:8]}T{stamp[8:14]:0<6}")


def http_time(text: str) -> datetime | None:
    """The time in a header such as Date or Retry-After, or None if it holds none."""
    # Importing `email` takes longer than checking a file.
    from email.utils import parsedate_to_datetime

    try:
        return in_utc(parsedate_to_datetime(text))
    except (ValueError, OverflowError):
        return None


def given_day(text: str) -> date:
    """The day that an option or argument names. Raises InputError."""
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise InputError(f"{shortened(text)!r} is no date; write it as YYYY-MM-DD") from None
