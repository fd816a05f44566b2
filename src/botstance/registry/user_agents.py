"""Find the registry's token that a whole User-Agent header names."""

import re
from functools import lru_cache
from typing import Final

from botstance._util.patterns import regex
from botstance.registry.catalog import Registry

# How far around a name to look, which keeps a long header's cost in line with its length.
_CONTEXT: Final = 200
_WORD: Final = regex(r"[A-Za-z0-9_-]+")
# For `bytes.translate`: lower case, with a space for whatever parts words, hyphens included.
_TO_WORDS: Final = re.sub(rb"\W", b" ", bytes(range(256)).lower())
_SEPARATORS: Final = ' ;(),"'
_ADDRESS_BEFORE: Final = regex(r"://|@|[A-Za-z]\.(?:[A-Za-z]{2}|$)")
_ADDRESS_AFTER: Final = regex(r"\.[A-Za-z]|[\w.]{0,64}@")
_COMPARISONS: Final = ("like ", "Like ", "not ")
# People paste a header with its name, or as an argument of curl.
_LABEL: Final = regex(
    r"""(?:(?:curl\s++)?(?:-[AH]|--header|--user-agent)\s)?[\s"'>]*+"""
    r"""(?:(?:http_)?user[-_ ]?agent\b["']?\s*+[:= ])?""",
    re.IGNORECASE,
)
_FIRST_WORD: Final = regex(r"[^A-Za-z0-9_(]*+([A-Za-z0-9_-]++)(?!://)")
# What crawlers that pose as a browser or a phone start with, and parts of such headers.
BORROWED: Final = regex(
    r"Mozilla|AppleWebKit|KHTML|like|Gecko|(?:Headless)?Chrom(?:e|ium)|CriOS|Safari|Firefox|FxiOS"
    r"|Version|Mobile|Build|Edg(?:e|A|iOS)?|OPR|Opera|Samsung.*|DoCoMo|Nokia.*|MSIE|Trident|Ubuntu"
    r"|compatible",
    re.IGNORECASE,
)

# Only an app on someone's device sends these.
ON_A_DEVICE: Final = r"cfnetwork/|dalvik/|electron/|;\x20wv\)"
_ON_A_DEVICE: Final = regex(ON_A_DEVICE, re.IGNORECASE)

_MOST_CHARACTERS_REMEMBERED: Final = 4_000_000
_COST_OF_AN_ENTRY: Final = 100


def is_borrowed(word: str) -> bool:
    """Whether a word of a header is a browser's, and so no crawler's name."""
    return BORROWED.fullmatch(word) is not None


def without_label(agent: str) -> str:
    """A pasted header without the `User-Agent:` or `curl -A` before it."""
    label = _LABEL.match(agent)
    return agent[label.end() :] if label else agent


def with_spaces(agent: str) -> str:
    """A header in which a log wrote a plus for each space, and so doubled the one before a URL."""
    if " " in agent:
        return agent
    return agent.replace("+", " ").replace("  http", " +http").replace("( http", "(+http")


def own_name(agent: str) -> str:
    """The name that a header starts with, or "" if it starts as a browser's does."""
    first = _FIRST_WORD.match(without_label(agent))
    return first[1] if first and not is_borrowed(first[1]) else ""


class TokenFinder:
    """The search for a registry's tokens in a header."""

    def __init__(self, registry: Registry) -> None:
        self.whole_headers: dict[str, str] = {}
        self.names: dict[str, str] = {}
        self.plain_words = {
            token.token for token in registry.tokens if registry.is_plain_word(token.token)
        }
        self._minor = {token.token for token in registry.tokens if token.minor}
        self.stems = {token.token for token in registry.tokens if token.has_variants}
        for token in registry.tokens:
            name = token.token
            if token.kind == "app":
                continue
            if token.user_agent == name or registry.is_generic(name):
                self.whole_headers[name.lower()] = name
                continue
            self.names[name.lower()] = name
            # A suffix that the token's own sample header has.
            if token.user_agent and f"{name}-" in token.user_agent:
                for variant in re.findall(rf"{name}-[\w-]+", token.user_agent):
                    self.names.setdefault(variant.lower(), name)
        # The longest word of each name: Chrome-Lighthouse is sought only where "lighthouse" is.
        self._keywords = {max(name.split("-"), key=len).encode() for name in self.names}
        self._longest = max([len(token.token) for token in registry.tokens], default=0)

    def find(self, agent: str) -> str | None:
        """The token that a header starts with, or in a browser's header the longest one."""
        if len(agent) <= self._longest and agent.lower() in self.whole_headers:
            return self.whole_headers[agent.lower()]
        longest = self._longest_in(agent)
        if not longest:
            return None
        own = "" if agent.startswith("Mozilla/") else own_name(agent).lower()
        if not own or longest.lower().startswith(f"{own}-"):
            return longest
        return self._token_of(own) or None

    def _token_of(self, word: str) -> str:
        """The token that a lower-case word is, or is a variant of."""
        name = self.names.get(word, "")
        # By convention `-Extended` names a control of its own, never the crawler.
        if name or word.endswith("-extended"):
            return name
        while not name and "-" in word:
            word = word.rpartition("-")[0]
            name = self.names.get(word, "")
        return name if name in self.stems else ""

    def weight(self, name: str) -> int:
        """A minor token yields: App Engine adds its name to whatever header an app sends."""
        return len(name) + (_CONTEXT if name and name not in self._minor else 0)

    def _longest_in(self, agent: str) -> str:
        """The longest token that is a whole word, outside addresses and comparisons."""
        # Most headers are people's, and this rejects them several times as fast as the loop.
        if self._keywords.isdisjoint(agent.encode(errors="replace").translate(_TO_WORDS).split()):
            return ""
        best = ""
        for word in _WORD.finditer(agent):
            lower: str = word[0][:_CONTEXT].lower()
            name, start = self._token_of(lower), word.start()
            if not name or (start and name in self.plain_words and not _is_declared(agent, start)):
                continue
            is_better = self.weight(name) > self.weight(best)
            if is_better and not _is_mention(agent, start, start + len(lower)):
                best = name
        return best


def _is_declared(agent: str, start: int) -> bool:
    """Whether the word stands where a crawler names itself, or before a link about one."""
    before = agent[max(0, start - 12) : start]
    return before.rstrip().endswith("compatible;") or "+http" in agent[start : start + _CONTEXT]


def _is_mention(agent: str, start: int, end: int) -> bool:
    """Whether the name is only mentioned: in an address, or as in `Feedly (like Googlebot)`."""
    if end < len(agent) and agent[end] not in "/; )" and _ADDRESS_AFTER.match(agent, end):
        return True
    run = start
    while run and start - run < _CONTEXT and agent[run - 1] not in _SEPARATORS:
        run -= 1
    if run < start:
        return _ADDRESS_BEFORE.search(agent, run, start) is not None
    return agent[max(0, start - 5) : start].endswith(_COMPARISONS)


@lru_cache(maxsize=4)
def _finder_of(registry: Registry) -> TokenFinder:
    return TokenFinder(registry)


class Claims:
    """The bot that each request claims to be. It remembers the headers that it has seen."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._finder = _finder_of(registry)
        self._known: dict[str, str] = {}
        self._remembered = 0

    def token_of(self, user_agent: str) -> str | None:
        """The token as the registry spells it, or None for people and unknown bots."""
        token = self._known.get(user_agent)
        if token is None:
            token = self._learn(user_agent)
        return token or None

    def token_named(self, agent: str) -> str | None:
        """The token as `token_of` finds it, or a bare one that is too generic to seek in a log."""
        token = self.token_of(agent)
        if token is None and (bare := self._registry.token(agent.strip())):
            return bare.token
        return token

    def _learn(self, user_agent: str) -> str:
        token = self._finder.find(user_agent) or ""
        # iMessage names both to get a link's preview, from the sender's own phone.
        if token == "facebookexternalhit" and "twitterbot" in user_agent.lower():
            token = ""
        # A name that only block lists know may be an app's too.
        elif token and self._registry[token].status == "unacknowledged":
            token = "" if _ON_A_DEVICE.search(user_agent) else token
        if self._remembered > _MOST_CHARACTERS_REMEMBERED:
            self._known.clear()
            self._remembered = 0
        self._known[user_agent] = token
        self._remembered += len(user_agent) + _COST_OF_AN_ENTRY
        return token
