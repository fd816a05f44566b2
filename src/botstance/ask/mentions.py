"""Where an answer's words name a site, in any script, and the passage to quote around the name."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from html import unescape
from itertools import takewhile
from typing import NamedTuple
from unicodedata import category, normalize
from unicodedata import name as character_name

from botstance.ask.compared_sites import Sites
from botstance.ask.markdown_links import without_links
from botstance.ask.records import Answer

# Written with no space between words, or up against a Latin name.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_KATAKANA = re.compile("[\u30a1-\u30fa\u30fc]{2}")
# The path is taken with the host, so that a name within another site's URL is no mention.
_ADDRESS = r"(?<!{0})({0}++(?:\.{0}++)++(?::\d++)?)(?:[/?][^\s)\]>\"',|]*+)?"
_SPACED_ADDRESS = re.compile(_ADDRESS.format(f"(?:[^\\W{_UNSPACED}]|-)"))
_ANY_ADDRESS = re.compile(_ADDRESS.format(r"[\w-]"))
_AFTER_THE_HOST = re.compile(r"(\.(?!xn--)[^.-]+)-[^.]*\Z")
# Emphasis, marks that take no room, and trade mark signs, which NFKC would make into letters.
_UNREAD = re.compile("\\*+|[\xad\u200b-\u200f\u2060\ufe0f\u2120\u2122]")
_HYPHENS = "\\-\u2010-\u2013\u2212\u30fb"
_GAP = re.compile(f"[\\s{_HYPHENS}]+")
_JOINT = f"(?:[{_HYPHENS}]|[^\\S\\n]*+\\n?+[^\\S\\n]*+)"
_APOSTROPHE = "['\u2019\u02bc]"
_BULLET = re.compile(r"^([^\S\n]*+)\* ", re.MULTILINE)
# The number of an item, or a short abbreviation such as "Co.", ends no sentence.
_SENTENCE_END = re.compile(
    r"[.!?\u3002\u0964](?:(?<![.!?])\s*|(?<!\d.)(?<!\b[A-Z][a-z].)(?:\[[^\]]{1,20}\])*+\s+)"
)
_ITEM = re.compile(r"\s*(?:[-+\u2022]|\d+[.)])\s")
# Characters quoted on each side of a name, and of any other line, at most.
_AROUND = 240
_MOST_SUB_ITEMS = 3


class Mention(NamedTuple):
    start: int
    end: int
    domain: str


class ShownText(NamedTuple):
    """An answer's words as a reader sees them, and the compared sites in them, in order."""

    text: str
    mentions: list[Mention]

    def passages(self, domain: str) -> list[str]:
        return _passages(self.text, [(x.start, x.end) for x in self.mentions if x.domain == domain])


class MentionFinder:
    """Finds the hosts and names of a site and its rivals."""

    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._patterns = [
            (_pattern(name), name, domain)
            for domain, names in sites.names.items()
            for name in names
        ]

    def read(self, answer: Answer) -> ShownText:
        cited = self._sites.pages_of(answer.cited)

        def shown(words: str, url: str) -> str:
            if self._sites.page_of(url) not in cited:
                return f"{words} {url} "
            # A citation's own address is no mention.
            return "" if _ANY_ADDRESS.fullmatch(words.strip("* ").split("://")[-1]) else words

        text = without_links(_BULLET.sub(r"\1- ", answer.text), shown).replace(" ()", "")
        text = normalize("NFKC", _UNREAD.sub("", unescape(text)))
        mentions: list[Mention] = []
        # Of "Larder" and "Larder Pro", the longer is the one that is named.
        hosts = self._hosts_in(text) if self._may_hold_host(text) else ()
        found = [*hosts, *self._names_in(text)]
        for each in sorted(found, key=lambda x: (x.start, -x.end)):
            if not mentions or each.start >= mentions[-1].end:
                mentions.append(each)
        return ShownText(text, mentions)

    def _hosts_in(self, text: str) -> Iterator[Mention]:
        for pattern in (_SPACED_ADDRESS, _ANY_ADDRESS)[: 2 - text.isascii()]:
            for found in pattern.finditer(text):
                host = _AFTER_THE_HOST.sub(r"\1", found[1].strip("_-").lower())
                page = self._sites.page_of(f"https://{host}/")
                if page and page.role != "other":
                    yield Mention(*found.span(), page.domain)

    def _may_hold_host(self, text: str) -> bool:
        """A quick test before the patterns, which would add two fifths to a report's time."""
        lower = text.lower()
        return any(domain in lower or "xn--" in domain for domain in self._sites.origins)

    def _names_in(self, text: str) -> Iterator[Mention]:
        for pattern, name, domain in self._patterns:
            for found in pattern.finditer(text):
                start, end = found.span()
                # "Notion" is not found in "the notion that".
                is_common = found[0].islower() and not name.islower()
                if "." not in name and (is_common or _is_in_address(text, start)):
                    continue
                if _is_word(text, start, end):
                    yield Mention(start, end, domain)


def _pattern(name: str) -> re.Pattern[str]:
    """The name, whatever hyphen or space parts its words, if any does."""
    name = normalize("NFKC", _UNREAD.sub("", name))
    return re.compile(_JOINT.join(map(_word, filter(None, _GAP.split(name)))), re.IGNORECASE)


def _word(word: str) -> str:
    if word.lower() in ("&", "and"):
        return "(?:&|and)"
    pattern = ""
    for before, letter in zip(f" {word}", word, strict=False):
        # "AnyList" is also "Any List", but not "Any list".
        if before.islower() and letter.isupper():
            pattern += f"(?:[{_HYPHENS}]| (?=(?-i:{letter})))?"
        if not letter.isascii() and (plain := normalize("NFD", letter)[0]).isascii():
            # Writers drop accents.
            pattern += f"[{letter}{re.escape(plain)}]"
        else:
            pattern += _APOSTROPHE if re.match(_APOSTROPHE, letter) else re.escape(letter)
    return pattern


def _is_word(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    # A vowel sign or an accent belongs to the letter before it.
    if after and category(after)[0] == "M":
        return False
    return not (_are_joined(before, text[start]) or _are_joined(text[end - 1], after))


def _are_joined(first: str, second: str) -> bool:
    """Whether two characters are parts of one word."""
    pair = first + second
    if len(pair) < 2 or any(category(each)[0] not in "LMN" for each in pair):
        return False
    if _IS_UNSPACED.search(pair):
        return bool(_KATAKANA.match(pair))
    scripts = {character_name(each, "").partition(" ")[0] for each in pair}
    return len(scripts - {"DIGIT", "COMBINING"}) < 2


def _is_in_address(text: str, at: int) -> bool:
    start = max(text.rfind(" ", max(at - 2000, 0), at) + 1, at - 2000)
    around = _SPACED_ADDRESS.finditer(text, start, at + 200)
    return at < next((x.end() for x in around if x.end() > at >= x.start()), 0)


def _passages(text: str, spans: list[tuple[int, int]]) -> list[str]:
    """For each line that holds some of the spans: its sentences around them, under its heading."""
    lines = list(re.finditer(r"[^\n]*\S[^\n]*", text)) if spans else []
    starts, texts = [each.start() for each in lines], [each[0] for each in lines]
    places: dict[int, list[tuple[int, int]]] = {}
    for start, end in spans:
        at = bisect_right(starts, start) - 1
        places.setdefault(at, []).append((start - starts[at], end - starts[at]))
    found = []
    for at, own in places.items():
        before, after = _above(texts, at), _below(texts, at)
        quoted = [*map(_cut, before), _sentences(texts[at], own), *map(_cut, after)]
        plain = (" ".join(each.split()).lstrip("|#-+ ").rstrip("| ") for each in quoted)
        found.append(" / ".join(filter(None, plain)))
    return list(dict.fromkeys(found))


def _sentences(line: str, spans: list[tuple[int, int]]) -> str:
    """From the sentence before each span to the one after. A table's row is one sentence."""
    ends = () if _is_row(line) else (each.end() for each in _SENTENCE_END.finditer(line))
    bounds, kept = [0, *ends, len(line)], list[tuple[int, int]]()
    for start, end in spans:
        first = max(bounds[max(bisect_right(bounds, start) - 2, 0)], start - _AROUND)
        last = min(bounds[min(bisect_right(bounds, end - 1) + 1, len(bounds) - 1)], end + _AROUND)
        kept.append((kept.pop()[0] if kept and first <= kept[-1][1] else first, last))
    text = " … ".join(line[first:last] for first, last in kept)
    return "…" * (kept[0][0] not in bounds) + text + "…" * (kept[-1][1] not in bounds)


def _above(lines: list[str], at: int) -> list[str]:
    """A table's header, what opens a list, or the heading of a paragraph."""
    line, earlier = lines[at], lines[max(at - 200, 0) : at][::-1]
    if _is_row(line):
        return list(takewhile(_is_row, earlier))[-1:]
    if not _ITEM.match(line):
        return [each for each in earlier[:1] if _is_heading(each) and not _is_heading(line)]
    found, depth = list[str](), _depth(line)
    for each in earlier:
        if not (_ITEM.match(each) or _depth(each)):
            return [_SENTENCE_END.split(each.strip())[-1], *found]
        if _ITEM.match(each) and _depth(each) < depth:
            found, depth = [each, *found], _depth(each)
    return found


def _below(lines: list[str], at: int) -> list[str]:
    """What an item holds, or the first line under a heading."""
    line, later = lines[at], lines[at + 1 : at + 1 + _MOST_SUB_ITEMS]
    if _ITEM.match(line):
        return list(takewhile(lambda each: _depth(each) > _depth(line), later))
    return [each for each in later[:1] if _is_heading(line) and not _is_heading(each)]


def _is_row(line: str) -> bool:
    return line.lstrip().startswith("|")


def _is_heading(line: str) -> bool:
    is_bare = len(line) < 60 and line.rstrip()[-1].isalnum() and not _ITEM.match(line)
    return is_bare or line.startswith("#") or line.rstrip().endswith(":")


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _cut(line: str) -> str:
    return line[:_AROUND] + "…" * (len(line) > _AROUND)
