"""Reads a list of hosts: bare, ranked, or a column of a spreadsheet."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from msgspec import Struct

from botstance._util.patterns import regex
from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.inputs.columns import URLS, Kind
from botstance.inputs.delimited import SEPARATORS
from botstance.inputs.layout import Layout, find_layout
from botstance.inputs.text import decode
from botstance.net.origin import Origin, parse_origin
from botstance.net.privacy import public_text

_HOST_TITLES = (URLS.titles - {"path", "page"}) | {
    *("domain", "domains", "domain name", "domain_name", "root domain", "fqdn", "origin"),
    *("host", "hosts", "hostname", "host name", "host_name"),
    *("site", "sites", "website", "websites", "homepage"),
}
_RANK_TITLE = regex(r"(?:#|global|tranco|alexa|)[ _-]?(?:rank|ranking|position)|#")
# R writes 100000 as 1e+05.
_EXPONENT = regex(r"\d(?:\.\d+)?e\+0?\d", re.IGNORECASE)
_RANK = regex(r"#?(?:(\d{1,15})(?:[.,]0{1,2}|\.)?|(\d{1,3}(?:[,.' \xa0\u202f]\d{3}){1,4}))")
# A word, a number or a price is also a valid host, but is never meant as one.
_LIKE_A_HOST = regex(
    r"[a-z][a-z0-9+.-]*://.*"
    r"|(?:[^\s/:@,;|]+[.\u3002][^\W\d_][^\s/:@.,;|]+\.?|localhost|\d+(?:\.\d+){3}|\[.+\]"
    r"|[a-z][\w-]*(?=:\d))(?::[^\s/,;|]*)?(?:[/?#].*)?"
    r"|[0-9a-f:]*::[0-9a-f:]*|(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}",
    re.IGNORECASE,
)
_COMMENT = regex(r"\s+#.*")
_BETWEEN_HOSTS = regex(rf"[\s{SEPARATORS}]+")
_SEVERAL_SITES = regex(rf"\s*\w+://[^/\s]+/[\s{SEPARATORS}]+(?:https?://|www\.)")
_PAGE = regex(r"\s*(?:\w+://)?[^/?\s]+(?:/(?!robots\.txt)|\?)[^/\s]")
_SAMPLE_ROWS = 200
_PADDING = " \t\xa0\u200b'"


class Listed(Struct, frozen=True, array_like=True):
    """A host to fetch, and what its list says of it."""

    origin: Origin
    source: str
    rank: int | None = None
    columns: dict[str, str] = {}
    needs_capture: bool = True
    needs_signals: bool = False
    is_retry: bool = False


def as_origin(text: str) -> Origin:
    """The origin in a cell or a file name. Raises InputError."""
    text = text.strip(_PADDING)
    if not _LIKE_A_HOST.fullmatch(text):
        shown = shortened(public_text(text))
        raise InputError(f"{shown!r} is no host or URL" if text else "it has no host")
    try:
        return parse_origin(text)
    except InputError as error:
        raise InputError(str(error).replace(repr(text), repr(public_text(text)))) from None


def _is_host(cell: str) -> bool:
    return _LIKE_A_HOST.fullmatch(_COMMENT.sub("", cell).strip(_PADDING)) is not None


HOSTS = Kind("hosts", _HOST_TITLES, _is_host, has_option=False, separators=f"{SEPARATORS} ")


def read_hosts(data: bytes, name: str) -> Iterator[Listed | InputError]:
    """Each row's host, or an error for a row that has none."""
    text = decode(data, name) + "\n"
    layout = find_layout(text, HOSTS, name)
    host, titles = layout.column, [title.strip() for title in layout.titles]
    rank = _rank_column(layout, text)
    for _, origin, cells in host_rows(layout, text):
        if isinstance(origin, InputError):
            yield origin
            continue
        place = _as_rank(cells[rank]) if rank is not None and rank < len(cells) else None
        columns: dict[str, str] = {}
        for at, cell in enumerate(cells):
            if at != host and (at != rank or place is None) and (value := cell.strip()):
                title = titles[at] if at < len(titles) else ""
                columns[title if title and title not in columns else f"column{at + 1}"] = value
        yield Listed(origin, name, place, columns)


def lists_pages(start: bytes) -> bool:
    """Whether a text that starts so has mostly pages' URLs, as a dataset has, and not sites'."""
    # Only URLs are looked at, so wide text is read by leaving its zeros out.
    text = start.replace(b"\0", b"").decode("ascii", "ignore").replace("\r", "\n") + "\n"
    layout = find_layout(text, HOSTS, "")
    rows = list(islice(host_rows(layout, text), _SAMPLE_ROWS))
    urls = [cells[layout.column] for _, _, cells in rows if cells]
    is_one_a_row = len({number for number, _, _ in rows}) == len(rows)
    return is_one_a_row and 2 * sum(bool(_PAGE.match(url)) for url in urls) > len(urls)


def host_rows(layout: Layout, text: str) -> Iterator[tuple[int, Origin | InputError, list[str]]]:
    """Each row's line number, its host or why it has none, and its cells."""
    host, titles = layout.column, [title.strip() for title in layout.titles]
    is_bare = len(titles) < 2 and _rank_column(layout, text) is None
    for number, row in layout.rows(text):
        for cells in [row] if isinstance(row, InputError) else _one_host_each(row, layout, is_bare):
            try:
                if isinstance(cells, InputError):
                    raise cells
                if titles and [cell.strip() for cell in cells] == titles:
                    raise InputError("the header is repeated")
                cell = cells[host] if host < len(cells) else ""
                if _SEVERAL_SITES.match(cell):
                    raise InputError("it has several hosts in one cell")
                origin = as_origin(_COMMENT.sub("", cell) if "#" in cell else cell)
            except InputError as error:
                yield number, InputError(f"line {number}: {shortened(str(error), 200)}"), []
            else:
                yield number, origin, cells


def _one_host_each(cells: list[str], layout: Layout, is_bare: bool) -> list[list[str]]:
    """The row, or a row for each host if it has several where one belongs: `a.test, b.test`."""
    host = layout.column
    if is_bare and _BETWEEN_HOSTS.search(line := ",".join(cells)):
        words = [word for word in _BETWEEN_HOSTS.split(_COMMENT.sub("", line)) if word]
        # After a path, `b.html` is more of that path.
        has_path = bool(words) and "/" in words[0].split("://")[-1].rstrip("/")
        are_hosts = [_is_host(word) and (not has_path or "://" in word) for word in words]
        if are_hosts[:2] == [True, True] and 2 * sum(are_hosts) > len(words):
            return [[""] * host + [word] for word in words]
    # In a table, they push the other cells beyond the last column.
    is_wide = len(cells) > layout.width
    if len(cells) > host + 1 and (is_wide or not layout.titles):
        hosts = list(takewhile(_is_site, cells[host:]))
        if len(hosts) > (1 if is_wide else 2):
            return [[*cells[:host], each, *cells[host + len(hosts) :]] for each in hosts]
    return [cells]


def _is_site(cell: str) -> bool:
    return _is_host(cell) and "/" not in cell.split("://")[-1].strip().rstrip("/")


def _rank_column(layout: Layout, text: str) -> int | None:
    if layout.titles:
        titles = [title.strip().lower() for title in layout.titles]
        return next((at for at, title in enumerate(titles) if _RANK_TITLE.fullmatch(title)), None)
    rows = [row for _, row in islice(layout.rows(text), _SAMPLE_ROWS) if isinstance(row, list)]
    firsts = [_as_rank(cells[0]) for cells in rows if any(map(_is_host, cells))]
    return 0 if layout.column == 1 and 2 * firsts.count(None) < len(firsts) else None


def _as_rank(cell: str) -> int | None:
    if match := _RANK.fullmatch(cell := cell.strip()):
        return int(match[1] or re.sub(r"\D", "", match[2]))
    return int(float(cell)) if _EXPONENT.fullmatch(cell) and float(cell).is_integer() else None
