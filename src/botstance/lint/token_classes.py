"""The classes of token that the intent rules tell apart, worked out once from a registry."""

from functools import lru_cache
from typing import NamedTuple

from botstance.registry import Registry, Token, Use


class Pair(NamedTuple):
    """A vendor that sends one crawler for training and another for search."""

    training: Token
    search: Token


class TokenClasses:
    """A registry's tokens, sorted by what they govern."""

    def __init__(self, registry: Registry) -> None:
        vendors = registry.vendors
        searching = {name for vendor in vendors for name in vendor.controls("search")}
        # Every token that governs some use.
        self.controls = {
            name for vendor in vendors for use in vendor.uses for name in vendor.controls(use)
        }
        # The tokens that refuse training at no cost in search, by name.
        self.training = {
            name: registry[name]
            for vendor in vendors
            for name in vendor.controls("training")
            if name not in searching
        }
        self.pairs = [
            Pair(registry[training], registry[search])
            for vendor in vendors
            for training in vendor.controls("training")
            if training in self.training and registry[training].crawls
            for search in vendor.controls("search")
        ]
        # Search engines' own crawlers, as against those that were made for AI answers.
        self.engines = {
            name
            for vendor in vendors
            for name in vendor.controls("search")
            if "training" in vendor.uses or vendor.controls("answers") != [name]
        }.difference(pair.search.token for pair in self.pairs)
        # The major vendors' tokens for search and for answers.
        self.serving: dict[Use, list[Token]] = {
            use: [
                registry[name]
                for vendor in vendors
                if vendor.major
                for name in vendor.controls(use)
                if name not in self.training
            ]
            for use in ("search", "answers")
        }
        # For a token, the training tokens that its group binds under some other reading.
        self.claimed_by: dict[str, list[Token]] = {}
        for token in self.training.values():
            prefixes = (registry.token(token.token[:size]) for size in range(len(token.token)))
            for name in (*(each.token for each in prefixes if each), *token.unconfirmed_fallbacks):
                self.claimed_by.setdefault(name, []).append(token)
        # The controls that fall back to another vendor's group.
        self.borrowers = [
            token
            for token in registry.tokens
            if token.token in self.controls
            and any(
                lender.vendor != token.vendor
                for lender in filter(None, map(registry.token, token.fallbacks))
            )
        ]


token_classes_in = lru_cache(maxsize=8)(TokenClasses)
