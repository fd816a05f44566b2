"""Small pieces of English that findings and reports share."""

import os
import re
from collections.abc import Iterable
from datetime import datetime

_CREDENTIALS = re.compile(r"(?<=//)[^/?#]*@|^[^/:]*:[^/]*@")


def listed(items: Iterable[object], most: int | None = None, last: str = "and") -> str:
    """The items as `a, b and c`, or past `most` of them as `a, b and 5 more`."""
    words = [str(item) for item in items]
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 1.5 * size:
            return counted(round(seconds / size), unit)
    return counted(max(1, round(seconds)), "second")


def shortened(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def without_credentials(target: str) -> str:
    """A URL as it was typed, but for its user name and password."""
    return _CREDENTIALS.sub("", target)


def words_in(lists: str | Iterable[str]) -> list[str]:
    """Lower-case names from a text or several, parted by commas or spaces."""
    text = lists if isinstance(lists, str) else " ".join(lists)
    return text.replace(",", " ").lower().split()


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def closest(word: str, names: Iterable[str], most: int = 1, likeness: float = 0.6) -> list[str]:
    """The names that a mistyped word may have meant, best first. Letter case does not count."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in names}
    return [spellings[each] for each in get_close_matches(word.lower(), spellings, most, likeness)]


def printable(text: str) -> str:
    """The text with its control and invisible characters as escapes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def day_text(time: datetime) -> str:
    return f"{time.day} {time:%B %Y}"


def storable(name: str) -> str:
    """A file's name without bytes that are not UTF-8, which Parquet and JSON cannot hold."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
