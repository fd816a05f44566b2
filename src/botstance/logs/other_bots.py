"""Name the bot that a header declares, where the registry has no token for it."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import GenericAlias
from typing import Any, Final, NamedTuple

import msgspec

from botstance._util.patterns import regex
from botstance.registry import Registry
from botstance.registry.finder import is_borrowed, own_name

_LONGEST_HEADER: Final = 600
_LONGEST_NAME: Final = 48
_MOST_WORDS_REMEMBERED: Final = 50_000
_KEY: Final = 3

_WORD: Final = regex(r"[a-z0-9]+")
# What may stand before a pattern's first word, and a letter in either case.
_NO_LETTERS: Final = regex(r"\(\^\| \)|[\^\\]|\[(?=\w\w\])|\w\]")
_SYNTAX: Final = regex(r"[\[($*+?]|\)|(?<=/)d")
_ADDRESS: Final = regex(r"(?:https?://|www\.)[^\s;)]*|(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+")
_COMPARISON: Final = regex(r"\b(?:[Ll]ike|not) [\w-]+")
# A phone's model or build can be any word.
_DEVICE: Final = regex(r"\((?![^)]*compatible)[^)]*(?:Android|dpi)[^)]*\)|\[FB[^\]]*\]")
_BROWSER: Final = regex(r"(?:Mozilla|Opera|Lynx|E?Links|w3m|Dillo|NetSurf|UCWEB)\b|.*\bSafari/")
_PHONE_APP: Final = regex(r"CFNetwork/|^Dalvik/")
_APP: Final = regex(r"Electron/|; wv\)|IAB|Mobile/\w+ (?!Safari)")
_COMPATIBLE: Final = regex(r"compatible[;,] ?(?!MSIE|Konqueror)([A-Za-z][\w.-]*)")
_CALLS_ITSELF: Final = regex(
    r"(?<![\w.-])(?:[A-Za-z][\w.-]* ){0,2}?[\w.-]*?"
    r"(?i:(?<!cu)bot|crawler|spider|scraper)(?![a-z])[\w-]*",
    re.ASCII,
)
_BARE: Final = regex(r"(?:web ?)?(?:(?:ro)?bot|crawler|spider|scraper)", re.IGNORECASE)
_REST_OF_WORD: Final = regex(r"[A-Za-z0-9_-]*")
_UNFIT: Final = regex(r"[^A-Za-z0-9 ._!'-]")
_VERSION: Final = regex(r"[-_]v?[0-9][0-9.]*$")
_TOOLS: Final = frozenset(["browser-automation", "http-library"])
# A short name in a browser's header, such as Viber, is a person's app unless it is of these kinds.
_LONGEST_BRAND: Final = 9
_DRIVERS: Final = frozenset(
    ["advertising", "ai-crawler", "browser-automation", "monitoring", "scanner"]
)


class _Pattern(NamedTuple):
    # What every match starts with, in lower case.
    literal: str
    source: str
    tags: list[str]


def _packaged_entries() -> Any:
    """The package's JSON file. Importing the package would read it in the locale's encoding."""
    spec = find_spec("crawleruseragents")
    assert spec is not None and spec.origin is not None
    data = Path(spec.origin).with_name("crawler-user-agents.json").read_bytes()
    entry: Any = msgspec.defstruct("Entry", [("pattern", str), ("tags", list, [])])
    return msgspec.json.decode(data, type=GenericAlias(list, entry))


class _Index:
    """The patterns of crawler-user-agents, by the start of their first word."""

    def __init__(self) -> None:
        self._branches: dict[str, list[tuple[str, str, Any]]] = {}
        self.names: set[str] = set()
        entries = _packaged_entries()
        plain: str = _NO_LETTERS.sub("", "\n".join([entry.pattern for entry in entries])).lower()
        for entry, line in zip(entries, plain.split("\n"), strict=True):
            for branch in line.split("|"):
                self.names.add(branch.strip("/ "))
                if first := _WORD.search(branch):
                    word: str = first[0]
                    self._branches.setdefault(word[:_KEY], []).append((word, branch, entry))

    def patterns_started_by(self, word: str) -> list[_Pattern]:
        return [
            _Pattern(_SYNTAX.split(branch.lstrip("("))[0], entry.pattern, entry.tags)
            for first, branch, entry in self._branches.get(word[:_KEY], [])
            if word.startswith(first)
        ]


@cache
def _index() -> _Index:
    return _Index()


class OtherBots:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._index = _index()
        # The patterns that each word may start.
        self._starting: dict[str, list[_Pattern]] = {}

    def is_listed(self, name: str) -> bool:
        """Whether the package has the name, and not only the header."""
        return name.lower() in self._index.names

    def name_of(self, agent: str) -> str:
        """A short name of plain characters, or "" for a header that declares no bot."""
        agent = agent[:_LONGEST_HEADER]
        lower = agent.lower()
        patterns = self._patterns_for(lower)
        is_usual = agent.startswith("Mozilla/") and "compatible" not in lower
        if is_usual and not (patterns or "+http" in lower or _says_bot(lower)):
            return ""
        name = _VERSION.sub("", _UNFIT.sub("", self._declared(agent, patterns)))
        return name[:_LONGEST_NAME].strip(" ._!'-")

    def _patterns_for(self, lower: str) -> list[_Pattern]:
        found: list[_Pattern] = []
        if len(self._starting) > _MOST_WORDS_REMEMBERED:
            self._starting.clear()
        words: list[str] = _WORD.findall(lower)
        for word in words:
            starting = self._starting.get(word)
            if starting is None:
                starting = self._starting[word] = self._index.patterns_started_by(word)
            for pattern in starting:
                if pattern.literal in lower:
                    found.append(pattern)
        return found

    def _declared(self, agent: str, patterns: list[_Pattern]) -> str:
        addresses = " ".join(_ADDRESS.findall(agent))
        text = _COMPARISON.sub(";", _ADDRESS.sub(";", agent))
        if not addresses:
            if _PHONE_APP.search(agent):
                return ""
            text = _DEVICE.sub(";", text)
        is_browser = _BROWSER.match(agent) is not None
        compatible = _COMPATIBLE.search(text)
        own = compatible[1] if compatible else "" if is_browser else own_name(text)
        own = "" if is_borrowed(own) else own
        may_be_a_person = is_browser and not addresses and not compatible
        if may_be_a_person and _APP.search(agent):
            return _called(text, needs_version=True)
        called = _called(text, needs_version=False)
        listed, tool = _listed(text, patterns, may_be_a_person)
        # Innocent clients have such a word too, as VSCode has Code.
        if tool and self._registry.token(tool) and self._registry.is_generic(tool):
            tool = ""
        if len(own) > 2 and _BARE.fullmatch(called):
            called = own
        name = called if called.startswith(listed) else listed
        # The header was not counted for that token, so another of its names says more.
        if name and self._registry.token(name):
            others = [each for each in (own, called) if each and not self._registry.token(each)]
            name = others[0] if others else name
        if name or not addresses:
            return name or tool
        # A pattern may hold a name and its address together.
        searched = addresses if is_browser else agent
        is_known = any(re.search(each.source, searched) for each in patterns)
        if is_known or _says_bot(addresses.lower()) or (own and "+http" in agent):
            return own or tool or addresses.split("//")[-1].split("@")[-1].partition("/")[0]
        return tool


def _listed(text: str, patterns: list[_Pattern], may_be_a_person: bool) -> tuple[str, str]:
    """The first name that the package knows as a bot's, and as that of a tool to build one."""
    tool = ""
    for pattern in patterns:
        match = re.search(pattern.source, text)
        if match is None:
            continue
        rest = _REST_OF_WORD.match(text, match.end())
        tail = rest[0] if rest and match[0][-1].isalnum() else ""
        name = (match[0] + tail).partition("/")[0].partition("(")[0]
        is_brand = len(name) <= _LONGEST_BRAND and _DRIVERS.isdisjoint(pattern.tags)
        if may_be_a_person and (tail or is_brand):
            continue
        if _TOOLS.isdisjoint(pattern.tags):
            return name, tool
        tool = tool or name
    return "", tool


def _says_bot(lower: str) -> bool:
    return "bot" in lower or "crawl" in lower or "spider" in lower or "scraper" in lower


def _called(text: str, needs_version: bool) -> str:
    """The word that says bot, with those before it if it says nothing else."""
    if _says_bot(text.lower()):
        for match in _CALLS_ITSELF.finditer(text):
            words: list[str] = [each for each in match[0].split() if not is_borrowed(each)]
            if words and (not needs_version or text[match.end() : match.end() + 1] == "/"):
                return " ".join(words) if _BARE.fullmatch(words[-1]) else words[-1]
    return ""
