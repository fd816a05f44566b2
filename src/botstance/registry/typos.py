"""Mistyped words: how far one is from another, and the token that a name was meant to be."""

from functools import lru_cache
from typing import Literal, NamedTuple

from botstance._util.patterns import regex
from botstance.registry.catalog import Registry
from botstance.registry.model import Token

# Real crawlers, as skeletons, that no rule can tell from a slip or a shortened name.
_OTHER_BOTS = frozenset(
    [
        *("aibot", "aisearchbot", "amazonadbot", "googlebotmobile", "metabot", "metacrawler"),
        *("metaspider", "yandexadsbot"),
    ]
)
# Vendors that run more crawlers under these prefixes than the registry lists.
_FAMILIES = (
    *("adsbot-google", "amazon-kendra", "amazon-qbusiness", "baiduspider", "bingbot"),
    *("googlebot", "googleother", "msnbot", "yandex"),
)
_BEFORE_DETAILS = regex(r"[^/(,;]*")
_GENERIC_ENDING = regex(r"(?:bot|spider|crawler)$")
_LONGEST_NAME = 48
# Short names lie so close together that a changed letter is more often another crawler.
_SHORTEST_TELLING_NAME = 9

# `slip`: a typing error. `stem`: a product or vendor for its token. `suffix`: an invented variant.
Likeness = Literal["slip", "stem", "suffix"]

_NOT_ALPHANUMERIC = regex(r"[^a-z0-9]+")
# A byte-order mark that an editor took for Latin-1 and saved again.
_MANGLED_BOM = "\xef\xbb\xbf"


class NearName(NamedTuple):
    likeness: Likeness
    # The likeliest first.
    meant: list[Token]


@lru_cache(maxsize=8192)
def near_name(registry: Registry, value: str, wary: bool = False) -> NearName | None:
    """The token that was probably meant. `wary` also suspects a changed letter in a short one."""
    head = _BEFORE_DETAILS.match(value)
    name = head[0].strip().lower() if head else ""
    letters = skeleton(name)
    if len(name) > _LONGEST_NAME or registry.token(name) or letters in _OTHER_BOTS:
        return None
    table = _table(registry)
    if token := table.exact.get(letters):
        return NearName("slip", [token])
    if letters in table.other_names:
        return None
    if tokens := _by_stem(table, letters):
        return NearName("stem", tokens)
    for variant in sorted(deletions(letters) & table.slips.keys()):
        token = table.slips[variant]
        if wary or _is_slip(name, letters, skeleton(token.token)):
            return NearName("slip", [token])
    while "-" in name and not name.startswith(_FAMILIES):
        name = name.rpartition("-")[0]
        if (token := registry.token(name)) and not token.minor:
            return NearName("suffix", [token])
    return None


class _Table(NamedTuple):
    exact: dict[str, Token]
    slips: dict[str, Token]
    stems: dict[str, list[Token]]
    other_names: set[str]


@lru_cache(maxsize=8)
def _table(registry: Registry) -> _Table:
    exact = {skeleton(token.token): token for token in registry.tokens if not token.minor}
    slips = {variant: token for name, token in exact.items() for variant in deletions(name)}
    stems: dict[str, list[Token]] = {}
    for vendor in registry.vendors:
        current = [
            token for token in vendor.tokens if token.status == "current" and not token.minor
        ]
        main = [token for token in current if token.purpose in ("training", "search", "control")]
        for token in current:
            first_word = _stem(skeleton(token.token.partition("-")[0]))
            if token in main or token.purpose == "user":
                stems.setdefault(first_word, []).append(token)
        name = skeleton(vendor.name)
        # `DuckDuckGo` stands for DuckDuckBot sooner than for DuckAssistBot.
        main.sort(key=lambda token: not token.token.lower().startswith(name[:8]))
        stems.setdefault(name, main)
    others = {skeleton(name) for vendor in registry.vendors for name in vendor.other_names}
    others.update(skeleton(token.token) for token in registry.tokens if token.minor)
    return _Table(exact, slips, stems, others)


def _stem(letters: str) -> str:
    return _GENERIC_ENDING.sub("", letters, count=1)


def _by_stem(table: _Table, letters: str) -> list[Token]:
    stem = _stem(letters)
    if len(stem) < 3:
        return []
    tokens = table.stems.get(letters) or table.stems.get(stem, [])
    if not tokens and stem.endswith("ai"):
        tokens = table.stems.get(stem.removesuffix("ai"), [])
        # Whoever writes `Google-AI` does not mean to leave Google Search.
        return [each for each in tokens if each.purpose in ("training", "control")] or tokens
    return tokens


def _is_slip(name: str, letters: str, meant: str) -> bool:
    if len(meant) >= _SHORTEST_TELLING_NAME or not name.isascii():
        return True
    if len(letters) == len(meant):
        return sorted(letters) == sorted(meant)
    return len(letters) < len(meant) or set(letters.removesuffix("s")) == set(meant)


def skeleton(word: str) -> str:
    """A name's ASCII letters and digits, in lower case."""
    return _NOT_ALPHANUMERIC.sub("", word.lower())


def visible(text: str) -> str:
    """The text without characters that an editor hides, or shows as a plain space."""
    return "".join(filter(str.isprintable, text.replace(_MANGLED_BOM, "")))


def deletions(word: str) -> set[str]:
    """The word, and the word less each letter. Words one slip apart have one in common."""
    return {word, *(word[:index] + word[index + 1 :] for index in range(len(word)))}


def is_one_slip(written: str, meant: str) -> bool:
    """Whether one letter was added, dropped, changed or moved."""
    return abs(len(written) - len(meant)) < 2 and not deletions(written).isdisjoint(
        deletions(meant)
    )
