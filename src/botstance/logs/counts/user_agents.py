"""Who a User-Agent says sent a request: a crawler, another bot, the site itself or a person."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import GenericAlias
from typing import Any, Final, NamedTuple
from zlib import crc32

import msgspec
from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.counts.referrers import host_of
from botstance.registry import Registry
from botstance.registry.user_agents import is_borrowed, own_name
from botstance.stance.unlisted_bots import UnlistedBots

# What stands in the client's place when a proxy drops or replaces the header.
_STAND_INS: Final = frozenset(["", "-", "Amazon CloudFront", "Amazon+CloudFront"])
# These show nothing of whether clients' agents are logged.
_PROBES: Final = ("ELB-HealthChecker/", "kube-probe/", "GoogleHC/", "Amazon-Route53-", "Apache/")
_CACHE_WARMERS: Final = ("WP Rocket/", "lscache_")
_WORDPRESS: Final = regex(r"WordPress/[\w.-]+; (https?://\S+)")
# Another site's WordPress, which may fetch a page or a feed, has no business at these.
_CALLED_BY_WORDPRESS: Final = regex(r"/wp-(?:cron\.php|admin/|json/wp-site-health/)")
_MOST_CHARACTERS_REMEMBERED: Final = 4_000_000
_COST_OF_AN_ENTRY: Final = 200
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


class Sender:
    """What one User-Agent says of its sender."""

    def __init__(self, agent: str, token: str, name: str) -> None:
        self.agent = agent
        # Python's own hash differs from process to process.
        self.agent_hash: int = crc32(agent.encode(errors="replace"))
        self.token = token
        # That of a bot outside the registry.
        self.name = name
        self.key = name.lower()
        # Whether robots.txt may have a group for that name.
        self.is_judged = False
        self.is_stand_in = agent in _STAND_INS
        self.is_probe = agent.startswith(_PROBES)
        # What the report calls the part of the site that sends this header, if one does.
        self.own_name = "" if token else _own_name(agent)
        self.is_person = not (token or name or self.is_stand_in or self.own_name)

    def is_own(self, host: str, target: str) -> bool:
        """Whether the site made this request of itself. `host` may be unknown."""
        if not self.own_name:
            return False
        caller = _WORDPRESS.fullmatch(self.agent)
        if caller is None or _CALLED_BY_WORDPRESS.search(target):
            return True
        return host_of(caller[1]) == host_of(host)


def _own_name(agent: str) -> str:
    if agent.startswith(_PROBES):
        return "Apache's own connections" if agent.startswith("Apache/") else "Health checks"
    if agent.startswith(_CACHE_WARMERS):
        return "Cache warming"
    return "WordPress calling itself" if _WORDPRESS.fullmatch(agent) else ""


class Senders:
    """Each User-Agent's `Sender`. robots.txt names those `named`, or with `judges_all` any."""

    def __init__(
        self,
        registry: Registry,
        token_of: Callable[[str], str | None],
        named: Iterable[str],
        judges_all: bool,
    ) -> None:
        self.others = OtherBots(registry)
        self._unlisted_bots = UnlistedBots(named, registry)
        self._token_of = token_of
        self._judges_all = judges_all
        self.known: dict[str, Sender] = {}
        self._remembered: i64 = 0

    def of(self, agent: str) -> Sender:
        sender = self.known.get(agent)
        return self._learn(agent) if sender is None else sender

    def _learn(self, agent: str) -> Sender:
        if self._remembered > _MOST_CHARACTERS_REMEMBERED:
            self.known.clear()
            self._remembered = 0
        self._remembered += len(agent) + _COST_OF_AN_ENTRY
        token = self._token_of(agent) or ""
        named = None if token else self._unlisted_bots.name_in(agent)
        name = "" if token or agent in _STAND_INS else self.others.name_of(agent) or named or ""
        sender = self.known[agent] = Sender(agent, token, name)
        sender.is_judged = bool(name) and (self._judges_all or named is not None)
        return sender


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
