"""Pages that are a notice under a heading, such as a paywall or an advert that has expired.

The heading, a byline and links to other pages differ between them, and the notice may quote the
heading. What marks them is that next to none of the pages with the notice has anything else.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple
from unicodedata import category

from botstance.site.urls import folder_of

# Sizes are in bytes of UTF-8, in which a sentence is about as long in every script.
_BYLINE = 32
_ENDING = 40
_SHORTEST_NOTICE = 56
_LONGEST_NOTICE = 200
_ARTICLE = 100
_MOST_FIGURES = 2
_SEVERAL = 4
_MOST = 0.9
_NUMBER = re.compile(r"\d+")
_DAY = re.compile(r"(?:\d\d?\W\W?\w+|\w+ \d\d?)\W\W?(?:19|20)\d\d\b|\b\d{4}-\d\d-\d\d\b")
_DATE = re.compile(r".*(?<![\d.,])(?:19|20)\d\d(?!\d).*")


class Body(NamedTuple):
    """What stands under a page's heading, beside what every page has."""

    prose: frozenset[str]
    # Links or a picture, which may be all that the page is there for.
    has_more: bool


def notice_pages(bodies: Mapping[str, Body]) -> set[str]:
    """The paths of such pages."""
    keyed = {path: {_key(line): line for line in each.prose} for path, each in bodies.items()}
    times = Counter(key for lines in keyed.values() for key in lines)
    own = {
        path: [line for key, line in lines.items() if times[key] < _SEVERAL]
        for path, lines in keyed.items()
    }
    bare = {path for path, lines in keyed.items() if _is_bare(own[path], list(lines.values()))}
    articles = [path for path, lines in own.items() if _size("".join(lines)) >= _ARTICLE]
    folders = set(map(folder_of, articles)) - {""}
    bare_times = Counter(key for path in bare for key in keyed[path])
    return {
        path
        for path in bare
        # A list or a photograph may have a blurb too, but does not stand among articles.
        if (not bodies[path].has_more or folder_of(path) in folders)
        and any(
            _size(line) >= _SHORTEST_NOTICE and bare_times[key] >= max(_SEVERAL, _MOST * times[key])
            for key, line in keyed[path].items()
        )
    }


def _key(line: str) -> bytes:
    """Sentences that end alike are one, unless they are long or hold figures.

    A date and a reference number or two are no figures.
    """
    plain, figures = _NUMBER.subn("", _DAY.sub("", line))
    is_form = _SHORTEST_NOTICE <= _size(line) <= _LONGEST_NOTICE and figures <= _MOST_FIGURES
    if not is_form:
        return line.encode(errors="replace")
    # With a number, all the words must match, since figures about different things are facts.
    return plain.encode(errors="replace")[0 if figures else -_ENDING :]


def _is_bare(own: list[str], lines: list[str]) -> bool:
    said = "".join(x for x in own if _size(x) > _ENDING or not _DATE.match(x))
    # Many products have one price, and a figure of the page's own is a fact.
    has_price = any(category(x) == "Sc" for line in lines if _size(line) < _BYLINE for x in line)
    return _size(said) <= _BYLINE and not has_price and not re.search(r"\d", said)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
