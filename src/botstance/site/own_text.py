"""Whether a page has text of its own, beside the other pages of its site.

A consent wall, an app's shell and a soft 404 all give many addresses one text. Pages are compared
whole, since a post keeps its text although the home page and its tags' pages quote all of it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple
from unicodedata import category
from urllib.parse import parse_qsl, quote, unquote

from botstance.signals.page_facts import PageFacts
from botstance.site.urls import folder_of

# `shell`: scripts are to fetch the text. `unsure`: a wall or the site's one real page.
Lack = Literal["shell", "shared", "blank", "error", "unsure"]

# Sizes are in bytes of UTF-8, in which a sentence is about as long in every script.
_WORD = 8
_PHRASE = 40
_DATELINE = 80
_SENTENCE = 120
_NOTICE = 300
_BYLINE = 32
_ENDING = 40
_SHORTEST_NOTICE = 56
_LONGEST_NOTICE = 200
_ARTICLE = 100
# As in "Error 404 Page Not Found".
_STATUS_WORDS = 5
# A line on this share of the other pages is the template's.
_TEMPLATE = 0.8
# Fewer pages may be alike by chance, as the tags of a single post are.
_SEVERAL = 4
# What differs between two copies of a page: a request's id and the time.
_VOLATILE = re.compile(r"\b(?=[a-f-]*+\d)[0-9a-f-]{12,}+\b|\d\d:\d\d:\d\d[\d.]*+", re.IGNORECASE)
_YEAR = re.compile(r"(?<![\d.,])(?:19|20)\d\d(?!\d|[.,]\d\d\b(?![.]))")
_PAGINATED = re.compile(r"\b(?:paged?|p|offset|start)[=/-]\d", re.IGNORECASE)
_TITLE_BREAK = re.compile(r" [-|:\u2013\u2014] ")
_STATUS = re.compile(r"(?:error |http )?(?:40[134]|410|50[0234])\b", re.IGNORECASE)
_MOST_FIGURES = 2
_MOSTLY_BARE = 0.9
_NUMBER = re.compile(r"\d+")
_DAY = re.compile(r"(?:\d\d?\W\W?\w+|\w+ \d\d?)\W\W?(?:19|20)\d\d\b|\b\d{4}-\d\d-\d\d\b")
_DATE = re.compile(r".*(?<![\d.,])(?:19|20)\d\d(?!\d).*")


class _Text(NamedTuple):
    """A page's content, without what only repeats its address."""

    lines: frozenset[str]
    prose: frozenset[str]
    headings: frozenset[str]
    title: str
    images: frozenset[str]


class _Body(NamedTuple):
    """What stands under a page's heading, beside what every page has."""

    prose: frozenset[str]
    # Links or a picture, which may be all that the page is there for.
    has_more: bool


class OwnText:
    """The pages of one site by their paths, and the page that it gives for a made-up address."""

    def __init__(
        self, pages: Mapping[str, PageFacts], home: str, missing: tuple[str, PageFacts] | None
    ) -> None:
        self._pages, self._home = pages, home
        self._texts = texts = {path: _text(path, facts) for path, facts in pages.items()}
        self._missing = _text(*missing) if missing else None
        self._lines = Counter(line for each in texts.values() for line in each.lines)
        self._images = Counter(image for each in texts.values() for image in each.images)
        self._whole = Counter(each.lines for each in texts.values())
        self._gists = {path: self._gist(text) for path, text in texts.items()}
        self._below = Counter(self._gists.values())
        self._titled: dict[tuple[str, frozenset[str]], list[_Text]] = {}
        for text in texts.values():
            self._titled.setdefault((text.title, text.headings), []).append(text)
        self._gated = sum(facts.content.asks_password for facts in pages.values())
        self._words = Counter(each.prose - each.headings for each in texts.values())
        self._prose = Counter((each.title, each.prose) for each in texts.values())
        # The home page's lines are the template's, or else quotes that make nothing a notice.
        frame = texts[home].lines if home in texts else frozenset()
        self._notices = _notice_pages({path: self._body(path, frame) for path in texts})

    def _body(self, path: str, frame: frozenset[str]) -> _Body:
        text = self._texts[path]
        prose = text.prose - self._pages[path].content.cards
        has_more = bool(self.own(path) - prose - text.headings) or self._has_picture(text)
        return _Body(prose - text.headings - frame, has_more)

    def _has_picture(self, text: _Text) -> bool:
        return any(self._images[each] == 1 for each in text.images)

    def lack(self, path: str) -> Lack | None:
        """Why the page has no text of its own, or None if it has."""
        facts, text = self._pages[path], self._texts[path]
        if facts.content.asks_password and self._is_locked(text):
            return "shared"
        if facts.content.has_mount and _has_scripts(facts) and self._is_waiting(facts, text):
            return "shell"
        if text.lines and self._has_picture(text) and path not in self._notices:
            # A photograph or a product needs few words. A wall may turn through its pictures.
            is_copy = self._whole[text.lines] > 1 and _size(text.prose) > _SENTENCE
            if not is_copy and not self._is_missing(text):
                return None
        lack = self._shared(path, text) or self._slight(path, facts, text)
        if lack and self._is_shell(facts, text):
            return "shell"
        return lack

    def own(self, path: str) -> frozenset[str]:
        """The page's lines that are not the template's."""
        others = len(self._texts) - 1
        most = _TEMPLATE * others if others >= _SEVERAL - 1 else len(self._texts)
        return frozenset(x for x in self._texts[path].lines if self._lines[x] - 1 < most)

    def _shared(self, path: str, text: _Text) -> Lack | None:
        copies, is_missing = self._whole[text.lines], self._is_missing(text)
        if path == self._home and text.lines:
            # Many servers give the home page for any address, and then it is the original.
            different = len(self._texts) - copies
            if different >= _SEVERAL - 1 or not (copies > 2 or is_missing):
                return None
            return "shared" if copies > 2 and not different else "unsure"
        home = self._texts.get(self._home)
        if is_missing or copies > (2 if home and home.lines == text.lines else 1):
            return "shared" if text.lines else "blank"
        # A wall may keep the page's heading, or turn through links to other pages.
        gist = self._gists[path]
        if self._below[gist] >= _SEVERAL and _size(gist & text.prose) >= _SENTENCE:
            return "shared"
        if path in self._notices or (not _PAGINATED.search(path) and self._is_one_notice(text)):
            return "shared"
        alike = self._prose[text.title, text.prose]
        is_apart = alike == len(self._texts) or any(self._lines[x] == alike for x in text.prose)
        if alike >= _SEVERAL and is_apart and _size(text.prose) >= _PHRASE:
            return "shared"
        return None

    def _gist(self, text: _Text) -> frozenset[str]:
        """The page without its heading, its date and the likes of a byline, which a wall keeps."""
        return frozenset(
            line
            for line in text.lines - text.headings
            if _size([line]) >= _DATELINE
            or not (_YEAR.search(line) or 1 < self._lines[line] < len(self._texts))
            or (self._lines[line] > 1 and _size([line]) >= _PHRASE)
        )

    def _is_one_notice(self, text: _Text) -> bool:
        """Whether pages of one title and heading say one thing, beside teasers of other pages."""
        group = self._titled[text.title, text.headings]
        if not text.headings or not _SEVERAL <= len(group) < len(self._texts):
            return False
        common = text.prose.intersection(*(each.prose for each in group)) - text.headings
        notice = [line for line in common if self._lines[line] == len(group)]
        has_teasers = any(self._lines[x] < len(group) for x in text.lines - text.prose)
        is_slight = all(_size([line]) < _NOTICE / 2 for line in text.prose - common)
        return _size(notice) >= _PHRASE / 2 and has_teasers and is_slight

    def _is_waiting(self, facts: PageFacts, text: _Text) -> bool:
        """Whether a plea for patience is all that stands under the heading."""
        own = (x for x in text.prose - text.headings - facts.content.cards if self._lines[x] == 1)
        return any(map(_is_plea, text.prose)) and _size(own) < _PHRASE

    def _is_locked(self, text: _Text) -> bool:
        """Whether the most that it says is what other pages say, under its heading and date."""
        # A form on every page is the template's.
        if self._gated == len(self._texts):
            return False
        if _size(x for x in text.prose - text.headings if self._lines[x] == 1) >= _DATELINE:
            return False
        lines = (x for x in text.prose - text.headings if self._lines[x] <= self._gated)
        said = max(lines, key=len, default="")
        return _size([said]) >= _PHRASE and self._lines[said] > 1

    def _is_missing(self, text: _Text) -> bool:
        if (missing := self._missing) is None:
            return False
        is_alike = text.prose == missing.prose and text.title == missing.title
        return text.lines == missing.lines or (is_alike and bool(text.prose))

    def _slight(self, path: str, facts: PageFacts, text: _Text) -> Lack | None:
        own = self.own(path)
        if not text.lines or (not own and path != self._home):
            return "blank"
        # A question about an error has more words in its heading, and answers of its own.
        names = (_TITLE_BREAK.split(x)[0] for x in (text.title, *text.headings) if _STATUS.match(x))
        if _size(own) < _NOTICE and any(len(each.split()) <= _STATUS_WORDS for each in names):
            return "error"
        rest = own - text.headings
        if facts.content.has_mount and _size(rest & text.prose) < _PHRASE > _size(rest) / 10:
            return "shell" if _has_scripts(facts) else None
        # Only a heading, over a word that other pages have too.
        below = text.prose - text.headings
        is_waiting = below and self._below[self._gists[path]] >= _SEVERAL
        has_price = re.search(r"\d", "".join(below & own))
        if is_waiting and not has_price and self._is_shell(facts, text):
            return "shell"
        return None

    def _is_shell(self, facts: PageFacts, text: _Text) -> bool:
        if not _has_scripts(facts):
            return False
        alike = self._words[text.prose - text.headings]
        others = len(self._texts) - alike
        said = frozenset(x for x in text.prose if 2 * (self._lines[x] - alike) < max(1, others))
        # A heading that is the page's own says nothing of what is under it.
        said = frozenset(x for x in said if x not in text.headings or self._lines[x] > 1)
        # A wall or an error has something to say. A shell has nothing, or asks for patience.
        is_bare = _size(said) <= (_NOTICE if any(map(_is_plea, said)) else _WORD)
        return facts.content.has_mount or is_bare


def _is_plea(line: str) -> bool:
    return line.endswith(("...", "…")) and _size([line]) <= 2 * _PHRASE


def _has_scripts(facts: PageFacts) -> bool:
    return bool(facts.scripts or facts.has_inline_script)


def _size(lines: Iterable[str]) -> int:
    return sum(len(each.encode(errors="replace")) for each in lines)


def _text(path: str, facts: PageFacts) -> _Text:
    content = facts.content
    spellings = {path, unquote(path), quote(path, safe="")} if len(path) > 1 else set()
    # The last name in a path counts only when it is spelt as no title is.
    name = unquote(path).rstrip("/").rpartition("/")[2]
    spellings |= {name} if re.search(r"\w[-_]\w", name) else set()
    spellings |= {value for _, value in parse_qsl(path.partition("?")[2]) if len(value) > 3}
    echoes = sorted(spellings, key=len, reverse=True)
    whole = "\0".join(content.lines)
    # Text that is woven round its address was written for it.
    echoes = [each for each in echoes if 0 < whole.count(each) <= 2 or each in facts.title]

    def plain(lines: Iterable[str]) -> frozenset[str]:
        text = "\0".join(lines)
        for each in echoes:
            text = text.replace(each, "")
        return frozenset(_VOLATILE.sub("", text).split("\0")) - {""}

    title = "".join(plain([facts.title]))
    return _Text(
        plain(content.lines), plain(content.prose), plain(content.headings), title, content.images
    )


def _notice_pages(bodies: Mapping[str, _Body]) -> set[str]:
    """The pages that are a notice under a heading, such as a paywall or an expired advert.

    The heading, a byline and links to other pages differ between them, and the notice may quote the
    heading. What marks them is that next to none of the pages with the notice has anything else.
    """
    keyed = {
        path: {_sentence_key(line): line for line in each.prose} for path, each in bodies.items()
    }
    times = Counter(key for lines in keyed.values() for key in lines)
    own = {
        path: [line for key, line in lines.items() if times[key] < _SEVERAL]
        for path, lines in keyed.items()
    }
    bare = {path for path, lines in keyed.items() if _is_bare(own[path], list(lines.values()))}
    articles = [path for path, lines in own.items() if _size(lines) >= _ARTICLE]
    folders = set(map(folder_of, articles)) - {""}
    bare_times = Counter(key for path in bare for key in keyed[path])
    return {
        path
        for path in bare
        # A list or a photograph may have a blurb too, but does not stand among articles.
        if (not bodies[path].has_more or folder_of(path) in folders)
        and any(
            _size([line]) >= _SHORTEST_NOTICE
            and bare_times[key] >= max(_SEVERAL, _MOSTLY_BARE * times[key])
            for key, line in keyed[path].items()
        )
    }


def _sentence_key(line: str) -> bytes:
    """A key that is equal for sentences that end alike, unless they are long or hold figures.

    A date and a reference number or two are no figures.
    """
    plain, figures = _NUMBER.subn("", _DAY.sub("", line))
    is_form = _SHORTEST_NOTICE <= _size([line]) <= _LONGEST_NOTICE and figures <= _MOST_FIGURES
    if not is_form:
        return line.encode(errors="replace")
    # With a number, all the words must match, since figures about different things are facts.
    return plain.encode(errors="replace")[0 if figures else -_ENDING :]


def _is_bare(own: list[str], lines: list[str]) -> bool:
    said = "".join(x for x in own if _size([x]) > _ENDING or not _DATE.match(x))
    # Many products have one price, and a figure of the page's own is a fact.
    has_price = any(category(x) == "Sc" for line in lines if _size([line]) < _BYLINE for x in line)
    return _size([said]) <= _BYLINE and not has_price and not re.search(r"\d", said)
