"""What one page says to crawlers, and the syntax of robots meta tags and X-Robots-Tag."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Literal

from msgspec import Struct

from botstance._util.dates import http_time
from botstance._util.patterns import regex

Carrier = Literal["header", "meta", "markup"]

EXPIRY = "unavailable_after"

# Before a colon, these are a directive's name. Any other word there is a crawler's.
VALUED = frozenset(
    (
        "ai-grounding",
        "ai-training",
        "max-image-preview",
        "max-snippet",
        "max-video-preview",
        EXPIRY,
    )
)
PLAIN = frozenset(
    (
        "all",
        "archive",
        "follow",
        "index",
        "indexifembedded",
        "noai",
        "noarchive",
        "nocache",
        "nofollow",
        "noimageai",
        "noimageindex",
        "noindex",
        "none",
        "noodp",
        "nopagereadaloud",
        "nositelinkssearchbox",
        "nosnippet",
        "notranslate",
        "noydir",
        "noyaca",
        "snippet",
    )
)

_WORD = regex(r":|[^\s:]+")
_VALUE = regex(r"-?\d+|allow|disallow\w*|standard|large")
_WEEKDAY = regex(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_NUMERIC_DAY = regex(r"(\d{4})[-/]?(\d\d?)[-/]?(\d\d?)(?!\d)")
_LONGEST_DATE = 80
# Other meta tags hold prose, so only a name that sounds like a crawler's counts.
_CRAWLER = regex("bot|spider|crawler|slurp|yandex|-user$|-extended$|-agent$")


class Directive(Struct, frozen=True):
    """One value of a robots meta tag or X-Robots-Tag, or markup with the same job."""

    # Lower case but for `isAccessibleForFree`, with any value: `max-snippet:0`, `data-nosnippet`.
    name: str
    # The lower-case crawler that it addresses, or None for all.
    scope: str | None
    carrier: Carrier

    def has_expired(self, day: date) -> bool:
        """Whether it is `unavailable_after` with a date before this day."""
        key, _, value = self.name.partition(":")
        last_day = _day_in(value) if key == EXPIRY else None
        return last_day is not None and last_day < day


class Subject(Struct, frozen=True):
    """What a page is about, as a schema.org type, and the markup that shows it."""

    type: Literal["Article", "Product"]
    sign: str


class PageLink(Struct, frozen=True):
    url: str
    text: str
    nofollow: bool = False


class PageContent(Struct, frozen=True):
    """A page without its menus, sidebars and footers."""

    # Each run of text, and those of them that are no link's.
    lines: frozenset[str] = frozenset()
    prose: frozenset[str] = frozenset()
    # The runs of its main headings.
    headings: tuple[str, ...] = ()
    images: frozenset[str] = frozenset()
    # An element, all but empty, that a script is to fill.
    has_mount: bool = False
    asks_password: bool = False
    # Of a short page: the lines that stand with links to other pages, as teasers do.
    cards: frozenset[str] = frozenset()


class PageFacts(Struct, frozen=True, kw_only=True):
    """What one page says to crawlers. Its URLs are absolute."""

    url: str
    is_html: bool = False
    # False for HTML that was cut at the size limit: what it lacks may lie past the cut.
    is_whole: bool = True
    title: str = ""
    description: str = ""
    language: str = ""
    # What a reader sees without JavaScript, a block a line.
    text: str = ""
    content: PageContent = PageContent()
    directives: list[Directive] = []
    # From the header and the head; more than one distinct value is a fault.
    canonicals: list[str] = []
    # Where a meta tag sends the visitor at once.
    refresh: str = ""
    # Each block decoded, or None where it is not JSON.
    json_ld: list[object] = []
    # Microdata's itemtype and RDFa's typeof, as written.
    item_types: list[str] = []
    subject: Subject | None = None
    links: list[PageLink] = []
    scripts: list[str] = []
    styles: list[str] = []
    has_inline_script: bool = False
    # tdm-reservation as written, by carrier.
    tdm_reservation: dict[Carrier, str] = {}
    # RSL: linked documents, and those inside the page.
    licence_urls: list[str] = []
    inline_licences: list[str] = []
    # Content-Signal and Content-Usage headers, as (lower-case name, value).
    preference_headers: list[tuple[str, str]] = []

    @property
    def lacks_structured_data(self) -> bool:
        return self.is_whole and not self.json_ld and not self.item_types


def in_header(value: str) -> Iterator[Directive]:
    """A crawler's name holds for the rest of the line, or until the next name."""
    return _directives(value, None, "header")


def in_meta(name: str, content: str) -> Iterator[Directive]:
    """The directives of a meta tag whose `name` is in lower case."""
    if name == "robots":
        yield from _directives(content, None, "meta")
    elif _CRAWLER.search(name.replace("robots", "")):
        found = list(_directives(content, name, "meta"))
        # A chat widget's settings, under a name such as `chatbot-id`, are no directives.
        if name.endswith("bot") or any(is_known(each.name) for each in found):
            yield from found


def is_known(name: str) -> bool:
    key, colon, _ = name.partition(":")
    return key in (VALUED if colon else PLAIN)


def _directives(text: str, scope: str | None, carrier: Carrier) -> Iterator[Directive]:
    parts = [part.strip() for part in re.split("[,;]", text.lower())][::-1]
    while parts:
        part, has_date, day = parts.pop().partition(EXPIRY)
        words = _WORD.findall(part)[::-1]
        while words:
            word = words.pop()
            if word == ":":
                continue
            if words[-1:] == [":"]:
                words.pop()
                value = words[-1] if words else ""
                if word in VALUED or _VALUE.fullmatch(value):
                    word = f"{word}:{words.pop() if words else ''}"
                elif carrier == "header" and word not in PLAIN:
                    scope = None if word in ("*", "robots") else word
                    continue
            yield Directive(word, scope, carrier)
        if has_date:
            fields = [day.lstrip(": ")]
            # A date may hold commas: after its weekday, and before its year or time.
            while parts and (
                parts[-1][:1].isdigit()
                or (_WEEKDAY.fullmatch(fields[-1]) and not is_known(parts[-1]))
            ):
                fields.append(parts.pop())
            yield Directive(f"{EXPIRY}:{', '.join(fields)}", scope, carrier)


def _day_in(text: str) -> date | None:
    """The day of an ISO 8601, RFC 822 or RFC 850 date, with or without its time."""
    text = text[:_LONGEST_DATE].strip("'\" ")
    if numeric := _NUMERIC_DAY.match(text):
        # Sites also write `2027/1/31`, which is no ISO date.
        with suppress(ValueError):
            return date(*map(int, numeric.groups()))
        return None
    first, _, rest = text.replace(",", " ").partition(" ")
    text = rest if _WEEKDAY.fullmatch(first) else f"{first} {rest}"
    # An HTTP date needs a time, and the zone could move the day by one at most.
    day = re.sub(r"\d+:\S+", " ", text).replace("-", " ").split()[:3]
    time = http_time(f"{' '.join(day)} 00:00:00 GMT")
    return time.date() if time else None
