"""From the columns that a user asks for to the titles that a file has."""

from collections.abc import Iterable

from botstance._util.patterns import regex
from botstance.inputs.columns import URLS, pick_column
from botstance.inputs.datasets.rows import Picked, Wanted

# The response headers that can refuse a use.
HEADER_NAMES = "x[-_]robots[-_]tag|tdm[-_]reservation|content[-_]signal|content[-_]usage"
_TITLE = regex(rf"(?i)(headers|(http|response)[ _-]?header|(^|\.)\s*({HEADER_NAMES}))\s*$")
_OF_REQUEST = regex(r"(?i)request|(^|[._])req[._]")


def header_columns(names: Iterable[str]) -> list[str]:
    """The columns whose titles say that they hold a response's headers, or one such header."""
    titled = [name for name in names if _TITLE.search(name) and not _OF_REQUEST.search(name)]
    return [name for name in titled if not any(name.startswith(f"{each}.") for each in titled)]


def pick_columns(url: str, titles: Iterable[str], wanted: Wanted, label: str) -> Picked:
    """The columns to read beside `url`, the first column of URLs."""
    samples = dict.fromkeys(titles, ())

    def title(name: str) -> str:
        return pick_column(samples, URLS, label, name)

    return Picked(
        list(dict.fromkeys([url, *map(title, wanted.urls[1:])])),
        None if wanted.date is None else title(wanted.date),
        list(map(title, wanted.headers)) or header_columns(samples),
    )
