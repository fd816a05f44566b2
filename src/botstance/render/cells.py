"""The values in a document's tables and prose, such as counts, shares and links, and their text."""

import re
from math import ceil, log10
from urllib.parse import quote

from msgspec import Struct

from botstance._util.intervals import Interval, wilson

_CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
# With no user name, which could pass for the host, and no backslash, which browsers read as `/`.
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\?#@]+([/?#].*)?", re.IGNORECASE | re.ASCII)


class Figure(Struct, frozen=True):
    """A count with its denominator, and an id by which it can be cited."""

    count: int
    of: int
    id: str = ""
    shows_share: bool = True

    @property
    def share(self) -> str:
        return percent(self.count, self.of)


class Share(Figure, frozen=True):
    """A figure of which people see only the share."""


class Estimate(Figure, frozen=True):
    """A share of sites, which has a 95% interval. A share of requests, which cluster, has none."""

    @property
    def interval(self) -> Interval | None:
        return wilson(self.count, self.of)

    @property
    def range(self) -> str:
        """The interval for people, such as `32.3-47.9%`."""
        if self.interval is None:
            return "n/a"
        low, high = (100 * bound for bound in self.interval)
        # Enough digits that the bounds of a large census differ.
        digits = max(1, ceil(-log10(high - low)))
        return f"{low:.{digits}f}-{high:.{digits}f}%"


class Badge(str):
    """A cell such as `blocked, may not obey`: a word that is set off, and remarks under it."""

    word: str
    remarks: tuple[str, ...]

    def __new__(cls, word: str, *remarks: str) -> "Badge":
        badge = super().__new__(cls, ", ".join(filter(None, [word, *remarks])))
        badge.word, badge.remarks = word, remarks
        return badge


class Size(int):
    """Bytes, which people read as `1.2 MB` and CSV holds whole."""


class Alarm(int):
    """A count that is shown in the alarming colour, unless it is 0."""


class Move(int):
    """A difference, which people read with its sign."""


class Percent(float):
    """A share in whole percent. Rounding never makes some into none, or nearly all into all."""

    def __str__(self) -> str:
        if 0 < self < 0.01:
            return "<1%"
        return f"{min(self, 0.99) if self < 1 else self:.0%}"


class Verbatim(str):
    """Prose that quotes a log, so that its backticks mark nothing."""


class Hyperlink(Struct, frozen=True):
    text: str
    url: str

    @property
    def target(self) -> str | None:
        """The address, escaped for any markup. None unless it is plainly http or https."""
        if self.url.isprintable() and _WEB_ADDRESS.fullmatch(self.url):
            return quote(self.url, safe="%/:?#[]@!$&*+,;=")
        return None


class Linked(Verbatim):
    """Prose or a cell with links in it. Plain text and CSV show their words alone."""

    parts: tuple[str | Hyperlink, ...]

    def __new__(cls, *parts: str | Hyperlink) -> "Linked":
        linked = super().__new__(cls, "".join(x if isinstance(x, str) else x.text for x in parts))
        linked.parts = parts
        return linked


Cell = str | int | float | Figure | None


def percent(count: int, of: int) -> str:
    """Rounding never makes some into none, or nearly all into all."""
    if of == 0:
        return "n/a"
    text = f"{count / of:.1%}"
    if text == "0.0%" and count:
        return "<0.1%"
    return ">99.9%" if text == "100.0%" and count < of else text


def code_spans(prose: str) -> list[str]:
    """The prose in parts, of which every second one is code."""
    return [prose] if isinstance(prose, Verbatim) else _CODE_SPAN.split(prose)


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.95:
            return f"{size:.{unit != 'B':d}f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Share):
        return cell.share
    if isinstance(cell, Move) and cell:
        return f"{cell:+,}"
    if isinstance(cell, Percent):
        return str(cell)
    if isinstance(cell, Size):
        return size_text(cell)
    if isinstance(cell, Figure):
        return f"{cell.count:,} ({cell.share})" if cell.shows_share else f"{cell.count:,}"
    return f"{cell:,}" if isinstance(cell, int | float) else cell or ""
