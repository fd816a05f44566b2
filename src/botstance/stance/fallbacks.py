"""The groups that a crawler tries, in order."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from botstance._util.patterns import regex

if TYPE_CHECKING:
    from botstance.registry import Registry, Token
    from botstance.registry.user_agents import TokenFinder

# Lower-case tokens: the crawler's own, its vendor's fallbacks, then `*` if it follows that.
GroupOrder = tuple[str, ...]

_WORD = regex(r"[A-Za-z0-9_-]+")
_ADDRESS = regex(r"https?://[^\s;)]*")
_COMPATIBLE = regex(r"compatible[;)] *([A-Za-z0-9_-]+)")
_COMMENT = regex(r"\([^()]*\)")
_PRODUCT = regex(r"(?<![^\s;,])([A-Za-z][A-Za-z0-9_-]*)(?![^\s;,/])")
_VERSIONED = regex(r"(?<![^\s;,(])([A-Za-z][A-Za-z0-9_-]*)/")
_BOT_WORD = regex(r"bot|crawl|spider|scrap", re.IGNORECASE)
_MOST_AGENTS_REMEMBERED = 4096


class Fallbacks:
    """Group orders by the name that a caller gives. The packaged registry loads on first use."""

    def __init__(self, registry: Registry | None = None) -> None:
        self._registry = registry
        self._finder: TokenFinder | None = None
        self.known: dict[str, GroupOrder] = {}

    @property
    def registry(self) -> Registry:
        if self._registry is None:
            from botstance.registry import load_registry

            self._registry = load_registry()
        return self._registry

    def learn(self, agent: str) -> GroupOrder:
        name = self.token_in(agent)
        token = self.registry.token(name)
        if token is not None:
            order = group_order_of(token, token.fallbacks)
            # Baiduspider-image counts for Baiduspider, but heeds a group of its own first.
            if token.has_variants and (variant := re.search(rf"(?i)\b{name}-[\w-]+", agent)):
                order = (variant[0].lower(), *order)
        else:
            order = (name.lower(), "*") if name != "*" else ("*",)
        if len(self.known) >= _MOST_AGENTS_REMEMBERED:
            self.known.clear()
        self.known[agent] = order
        return order

    def token_in(self, agent: str) -> str:
        """The token of a name or of a whole User-Agent header; `*` if it has none."""
        from botstance.registry.user_agents import TokenFinder, own_name, without_label

        if _WORD.fullmatch(agent):
            return agent
        if self._finder is None:
            self._finder = TokenFinder(self.registry)
        header = _ADDRESS.sub("", without_label(agent))
        first = _WORD.search(header)
        if first is None:
            return "*"
        return self._finder.find(agent) or own_name(header) or _added_name_in(header) or first[0]


def _added_name_in(header: str) -> str | None:
    """The name that an unknown crawler has added to a browser's header."""
    added = _not_browsers(_PRODUCT.findall(_COMMENT.sub(" ", header)))
    versioned = _not_browsers(_VERSIONED.findall(header))
    has_version = set(versioned)
    names = [
        *_not_browsers(_COMPATIBLE.findall(header)),
        *(name for name in versioned + added if _BOT_WORD.search(name)),
        *(name for name in reversed(added) if name in has_version),
        *reversed(added),
        *reversed(versioned),
    ]
    return names[0] if names else None


def _not_browsers(names: list[str]) -> list[str]:
    from botstance.registry.user_agents import is_borrowed

    return [name for name in names if not is_borrowed(name)]


@lru_cache(maxsize=8)
def fallbacks_for(registry: Registry) -> Fallbacks:
    return Fallbacks(registry)


def group_order_of(token: Token, fallbacks: tuple[str, ...]) -> GroupOrder:
    names = tuple(name.lower() for name in (token.token, *fallbacks))
    return (*names, "*") if token.follows_wildcard else names
