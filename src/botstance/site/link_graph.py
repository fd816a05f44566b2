"""The links of a site with no sitemap: which pages list others, and how many those may be."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from math import gcd, sqrt
from statistics import median_low
from typing import NamedTuple
from urllib.parse import unquote

from botstance._util.wording import printable, shortened

_NUMBERED = re.compile(r"(.*[^\d%](?<!%.))([1-9]\d{0,4})(/?|\.\w{3,4})")
_OFFSET = re.compile(r"(?:offset|start|skip|from)[=/]$", re.IGNORECASE)
# A page with fewer links that no other has is an article with a neighbour or two.
_FEWEST_LISTED = 3
_MOST_MENU_PAGES = 24
# No list's page links more of its fellows.
_MOST_PAGE_LINKS = 20
# The pages of lists that are read for their spread, shared out by size.
_SPREAD = 10
# The search for a list's last page takes such strides, and ends once it is so close.
_STRIDE = 4
_CLOSE = 1.25
_HOME = "the home page"


class Series(NamedTuple):
    """The pages of one numbered list, such as `/blog/page/2/`."""

    start: str
    end: str

    # The items on a page, where the address counts those and not the pages.
    step: int = 0

    def path(self, number: int) -> str:
        return f"{self.start}{(number - 1) * self.step if self.step else number}{self.end}"

    def number(self, path: str) -> int:
        written = int(path[len(self.start) : len(path) - len(self.end)])
        return written // self.step + 1 if self.step else written


def series_of(path: str) -> Series | None:
    """The series without its step, which only a list's first page tells."""
    found = _NUMBERED.fullmatch(path)
    return Series(found[1], found[3]) if found else None


class LinkGraph:
    """The links of the pages that were read, by path."""

    def __init__(self, home: str, links: Mapping[str, set[str]], read: Collection[str]) -> None:
        tools = _tools(links)
        links = {page: each - tools for page, each in links.items() if page not in tools}
        self._home, self._links, self._read = home, links, set(read) - tools
        self._times = Counter(path for each in links.values() for path in each)
        self._paths = sorted((self._times.keys() | self._read) - {home})
        self._new = {
            page: [x for x in sorted(each) if self._times[x] == 1 and x != home]
            for page, each in links.items()
        }
        # By series: the pages read by their numbers, and the highest number that is known.
        self._lists: dict[Series, dict[int, str]] = {}
        self._last: dict[Series, int] = {}
        self._stepped: dict[Series, Series] = {}
        self._find_lists()

    def labels(self) -> dict[str, str]:
        """Each path, with the list or the folder whose pages led to it."""
        labels = {path: self._sources.get(path, ("", 1))[0] for path in self._paths}
        labels |= {path: "a list" for path in self._paths if series_of(path) in self._lists}
        return labels | dict.fromkeys(self._links.get(self._home, set()) - {self._home}, _HOME)

    def weight(self, path: str) -> float:
        """How many pages this one stands for, with those on the pages like its list."""
        if (series := series_of(path)) in self._lists:
            return max(1, (self._last[series] - 1) / self._members[series])
        return self._sources.get(path, ("", 1))[1]

    @property
    def is_open_ended(self) -> bool:
        is_cut = any(last not in self._lists[series] for series, last in self._last.items())
        return is_cut or bool(self._next_pages())

    def leads(self, asked: Collection[str]) -> Iterator[str]:
        """The pages that tell most of the site's shape, with guesses at those of its lists."""
        menu = list(filter(self._is_in_menu, self._paths))
        menu.sort(key=lambda path: (path.rstrip("/").count("/"), len(path)))
        yield from menu[:_MOST_MENU_PAGES]
        yield from self._next_pages()
        sizes = {series: last * self._length(series) for series, last in self._last.items()}
        total = sum(sizes.values()) or 1
        for series in sorted(sizes, key=lambda each: -sizes[each]):
            share = sizes[series] / total
            yield from map(self._counted(series).path, self._numbers_to_try(series, asked, share))

    def _numbers_to_try(self, series: Series, asked: Collection[str], share: float) -> list[int]:
        last, read = self._last[series], self._lists[series]
        if last not in read and self._counted(series).path(last) not in asked:
            if last - 1 not in read or len(read) == 1:
                return [last]
            # Each page names only the next, so the end is found by guessing.
            tried = (
                self._counted(series).number(path) for path in asked if series_of(path) == series
            )
            past = min((each for each in tried if each > last), default=None)
            if past is None:
                return [min(last * _STRIDE, 99_999 // max(1, self._counted(series).step))]
            if past > _CLOSE * last + 1 and share * past / last > 0.1:
                return [round(sqrt(last * past))]
        # Old pages may differ from new ones.
        count = round(_SPREAD * share)
        evenly = (round((at + 0.5) * last / count) for at in range(count))
        return [x for x in evenly if x > 1 and all(abs(x - y) * 2 * count > last for y in read)]

    def _find_lists(self) -> None:
        numbers: dict[Series, set[int]] = {}
        for path in self._paths:
            if series := series_of(path):
                numbers.setdefault(series, set()).add(series.number(path))
        for series, written in numbers.items():
            if _OFFSET.search(series.start):
                self._stepped[series] = series._replace(step=gcd(*written))
                numbers[series] = {each // gcd(*written) + 1 for each in written}
        linked_whole: set[Series | None] = set()
        for page, links in self._links.items():
            own = Counter(series_of(x) for x in links if not self._is_in_menu(x))
            linked_whole.update(each for each in own if own[each] > _MOST_PAGE_LINKS)
            # A list's first page names the second, and pages of another kind.
            for series in {series_of(path) for path in links if self._number(path) == 2}:
                is_first = series and series_of(page) != series
                if series and is_first and own.total() - own[series] >= _FEWEST_LISTED:
                    self._lists.setdefault(series, {1: page})
        for page in self._read:
            if (series := series_of(page)) in self._lists:
                self._lists[series][self._number(page)] = page
        for series, pages in list(self._lists.items()):
            later = [self._listed_on(page, series) for number, page in pages.items() if number > 1]
            # Articles are numbered too, and then it is they that are listed.
            if series in linked_whole or (len(later) > 1 and max(map(len, later)) < _FEWEST_LISTED):
                del self._lists[series]
            else:
                self._last[series] = max(numbers[series])

    def _counted(self, series: Series) -> Series:
        return self._stepped.get(series, series)

    def _number(self, path: str) -> int:
        return self._counted(series).number(path) if (series := series_of(path)) else 1

    def _next_pages(self) -> list[str]:
        """The unread pages that a list leads to by a query which is no page's number."""
        return [
            path
            for page, new in self._new.items()
            if len(new) > _FEWEST_LISTED
            for path in new
            if path.startswith(page.partition("?")[0] + "?")
            and path not in self._read
            and series_of(path) not in self._lists
            and sum("?" in each for each in new) == 1
        ]

    def _is_in_menu(self, path: str) -> bool:
        return 2 * self._times[path] > len(self._links) > 1

    def _listed_on(self, page: str, series: Series) -> list[str]:
        return [path for path in self._new.get(page, ()) if series_of(path) != series]

    def _length(self, series: Series) -> int:
        return max(len(self._new.get(page, ())) for page in self._lists[series].values())

    @cached_property
    def _members(self) -> Counter[Series | None]:
        return Counter(map(series_of, self._paths))

    @cached_property
    def _sources(self) -> dict[str, tuple[str, float]]:
        """For a path that one page alone links: that page's kind, and the pages it stands for."""
        sources: dict[str, tuple[str, float]] = {}
        in_lists: set[str] = set()
        for series, pages in self._lists.items():
            numbers = sorted(pages)
            # A page stands for those nearer to it than to another that was read.
            edges = [0.5, *((a + b) / 2 for a, b in pairwise(numbers)), self._last[series] + 0.5]
            label = _shown(pages[1])
            for number, (start, end) in zip(numbers, pairwise(edges), strict=True):
                new = self._listed_on(pages[number], series)
                # The last page of a list is seldom full.
                full = max(1, self._length(series) - 2) / len(new) if new else 0
                weight = 1 + (end - start - 1) * (max(1, full) if number == numbers[-1] else 1)
                sources |= dict.fromkeys(new, (label, weight))
            in_lists.update(pages.values())
        folders: dict[str, list[str]] = {}
        for path in self._paths:
            if path not in in_lists and series_of(path) not in self._lists:
                folders.setdefault(path.rstrip("/").rpartition("/")[0], []).append(path)
        for folder, members in folders.items():
            new_links = [self._new[path] for path in members if path in self._new]
            found = [path for each in new_links for path in each]
            if found:
                unread = sum(path not in self._read for path in members)
                weight = 1 + unread * median_low(map(len, new_links)) / len(found)
                # One page that lists many is no sign of what its neighbours do.
                weight = weight if len(new_links) > 1 else 1
                sources |= dict.fromkeys(found, (f"{_shown(folder)}/" * (weight > 1), weight))
        return sources


def _tools(links: Mapping[str, set[str]]) -> set[str]:
    """The links that act on a page, such as those to edit it, and a wiki's pages about itself."""
    times = Counter(path for each in links.values() for path in each)
    names = {unquote(path).rstrip("/").rpartition("/")[2] for path in times if "?" not in path}
    tools: set[str] = set()
    for path in times:
        bare, _, query = unquote(path).partition("?")
        if "&" in query:
            values = [each.partition("=")[2] for each in query.split("&")]
            is_named = any(":" in x or (x in names and not x.isdigit()) for x in values if x)
            if is_named or (path.partition("&")[0] in times and not values[-1].isdigit()):
                tools.add(path)
        elif ":" in bare or query.startswith("title="):
            subject = (query or bare).partition(":")[2]
            if subject and ("/" in subject or 2 * times[path] > len(links) > 1):
                tools.add(path)
    # What only they lead to is of their kind.
    kept = {path for page, each in links.items() if page not in tools for path in each}
    return tools | {path for path in times.keys() - kept if ":" in unquote(path) or "&" in path}


def _shown(path: str) -> str:
    return printable(shortened(unquote(path)))
