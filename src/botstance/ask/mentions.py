"""Where an answer's words name a site, in any script."""

import re
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple
from unicodedata import category, normalize
from unicodedata import name as character_name

from botstance.ask.answers import Answer
from botstance.ask.links import without_links
from botstance.ask.passages import passages
from botstance.ask.sites import Sites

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


class Mention(NamedTuple):
    start: int
    end: int
    domain: str


class Reading(NamedTuple):
    """An answer's words as a reader sees them, and the compared sites in them, in order."""

    text: str
    mentions: list[Mention]

    def passages(self, domain: str) -> list[str]:
        return passages(self.text, [(x.start, x.end) for x in self.mentions if x.domain == domain])


class Names:
    """Finds the hosts and names of a site and its rivals."""

    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._patterns = [
            (_pattern(name), name, domain)
            for domain, names in sites.names.items()
            for name in names
        ]

    def read(self, answer: Answer) -> Reading:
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
        found = [*self._hosts_in(text), *self._names_in(text)]
        for each in sorted(found, key=lambda x: (x.start, -x.end)):
            if not mentions or each.start >= mentions[-1].end:
                mentions.append(each)
        return Reading(text, mentions)

    def _hosts_in(self, text: str) -> Iterator[Mention]:
        lower = text.lower()
        if any(domain in lower or "xn--" in domain for domain in self._sites.origins):
            for pattern in (_SPACED_ADDRESS, _ANY_ADDRESS)[: 2 - text.isascii()]:
                for found in pattern.finditer(text):
                    host = _AFTER_THE_HOST.sub(r"\1", found[1].strip("_-").lower())
                    page = self._sites.page_of(f"https://{host}/")
                    if page and page.role != "other":
                        yield Mention(*found.span(), page.domain)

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
