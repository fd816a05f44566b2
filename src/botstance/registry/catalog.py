"""The registry, loaded from the packaged vendors with any files of the user's on top."""

import os
import re
from collections.abc import Iterable
from datetime import date
from functools import cache, cached_property, lru_cache
from itertools import accumulate

import msgspec

from botstance._util.patterns import regex
from botstance._util.wording import printable
from botstance.errors import InputError
from botstance.registry.added_names import added_path, is_added, read_added, with_added
from botstance.registry.model import USES, Token, Use, Vendor
from botstance.registry.toml_files import packaged_tables, with_inheritance

_SHORTEST_NAME = 3
_COMMON_WORD = regex(
    "agent|bot|browser|client|code|crawler|fetcher|operator|robot|spider"
    "|chromium|edge?|firefox|opera|opr|cros|ipad|iphone|linux|mac|windows|win64|x11|x64",
    re.IGNORECASE,
)
_SAYS_CRAWLER = regex(r"bot(?![a-z])|crawl|spider|scrap|fetch|.agent$|-user$", re.IGNORECASE)
_PLAIN_WORD = regex(r"(?!.*(?:bot|crawl|spider|scrap))[a-z]{1,10}", re.IGNORECASE)


class Registry:
    """A fixed set of vendors. It hashes by identity, so it is a cheap cache key."""

    def __init__(self, vendors: Iterable[Vendor], updated: date | None = None) -> None:
        self.vendors: tuple[Vendor, ...] = tuple(sorted(vendors, key=_display_order))
        self.tokens: tuple[Token, ...] = tuple(
            token for vendor in self.vendors for token in vendor.tokens
        )
        # The day from which its age counts.
        self.updated: date = updated or max(
            (vendor.checked for vendor in self.vendors), default=date.min
        )
        self._vendors = {vendor.name.lower(): vendor for vendor in self.vendors}
        self._tokens = {token.token.lower(): token for token in self.tokens}

    def token(self, name: str) -> Token | None:
        """The token of this name, in any letter case."""
        return self._tokens.get(name.lower())

    def __getitem__(self, name: str) -> Token:
        """A token that is known to be here, such as one that a vendor's entry refers to."""
        return self._tokens[name.lower()]

    def vendor(self, name: str) -> Vendor | None:
        """The vendor of this name, in any letter case."""
        return self._vendors.get(name.lower())

    def is_major(self, token: Token) -> bool:
        """Whether it is a well-known token of a major vendor."""
        return self._vendors[token.vendor.lower()].major and not token.minor

    def uses_of(self, token: Token) -> tuple[Use, ...]:
        """The uses that a token is tied to: those that it controls, else its purpose."""
        return self._uses[token.token]

    def refusal_tokens(self, use: Use) -> list[Token]:
        """The tokens that a refusal of the use speaks for, retired and undocumented ones too.

        A search crawler is among them only for search.
        """
        tied = ((token, self.uses_of(token)) for token in self.tokens)
        return [
            token
            for token, uses in tied
            if use in uses and (use == "search" or "search" not in uses)
        ]

    @cached_property
    def _uses(self) -> dict[str, tuple[Use, ...]]:
        controlled: dict[str, set[str]] = {}
        for vendor in self.vendors:
            for use in vendor.uses:
                for name in vendor.controls(use):
                    if self[name].vendor == vendor.name:
                        controlled.setdefault(name, set()).add(use)
        uses = {}
        for token in self.tokens:
            tied = controlled.get(token.token, {token.purpose}).union(token.listed_for)
            uses[token.token] = tuple(use for use in USES if use in tied)
        return uses

    def is_generic(self, name: str) -> bool:
        """Whether innocent clients also have this word in their User-Agent."""
        if (token := self.token(name)) and token.user_agent:
            return False
        return (
            len(name) < _SHORTEST_NAME
            or _COMMON_WORD.fullmatch(name) is not None
            or (self.vendor(name) is not None and not (token and token.minor))
            or name.lower() in self._words_on_record
        )

    def is_plain_word(self, name: str) -> bool:
        """Whether an app or a device could have this name too, as with Cursor or LCC."""
        token = self.token(name)
        if token and is_added(token):
            # Nobody has looked at this name, so only its own wording can clear it.
            return _SAYS_CRAWLER.search(name) is None
        return bool(token and token.status == "unacknowledged" and _PLAIN_WORD.fullmatch(name))

    @cached_property
    def borrowers(self) -> tuple[Token, ...]:
        """The tokens that try another's group when none names them."""
        return tuple(token for token in self.tokens if token.fallbacks)

    def touched_by(self, names: Iterable[str]) -> set[str]:
        """The tokens that groups of these lower-case names could bind, under any reading."""
        return {token for name in names for token in self._claims.get(name, ())}

    @cached_property
    def _claims(self) -> dict[str, list[str]]:
        claims: dict[str, list[str]] = {}
        for own, token in self._tokens.items():
            lenders = map(str.lower, token.fallbacks + token.unconfirmed_fallbacks)
            for name in (*accumulate(own), *lenders):
                claims.setdefault(name, []).append(token.token)
        return claims

    @cached_property
    def _words_on_record(self) -> frozenset[str]:
        """The known User-Agents supply the other words that everyone sends, such as Mozilla."""
        headers = " ".join(token.user_agent or "" for token in self.tokens)
        return frozenset(re.findall("[a-z0-9_-]+", headers.lower()))

    @cached_property
    def version(self) -> str:
        """The newest `checked` date and a digest of the content: `2027-01-01+1a2b3c4d`."""
        from zlib import crc32  # A label, not a signature, and hashlib is slow to import.

        records: tuple[Vendor | Token, ...] = (*self.vendors, *self.tokens)
        newest = max(record.checked for record in records)
        content = msgspec.json.encode(self.vendors, order="deterministic")
        return f"{newest}+{crc32(content):08x}"


def _display_order(vendor: Vendor) -> tuple[bool, int, str]:
    return not vendor.major, vendor.rank if vendor.major else 0, vendor.name.lower()


def load_registry(*paths: str | os.PathLike[str]) -> Registry:
    """The packaged registry, changed by each TOML file or folder in turn, plus any added names.

    Without paths, every call returns the same instance until `bots update` changes the names.
    A bad file raises `InputError`.
    """
    stated, path = stated_registry(*paths), added_path()
    try:
        saved = os.stat(path)
    except OSError:
        return stated
    return _with_added_names(stated, path, (saved.st_ino, saved.st_mtime_ns, saved.st_size))


@lru_cache(maxsize=4)
def _with_added_names(stated: Registry, path: str, _edition: tuple[int, ...]) -> Registry:
    try:
        added = read_added(path)
    except InputError as error:
        import logging

        # A cache must not stop a crawler or a server. With no handler, this is one line on stderr.
        logging.getLogger("botstance").warning(
            "botstance: %s, so its names are left out; run 'botstance bots update' to replace it, "
            "or add --reset to remove it",
            printable(str(error)),
        )
        return stated
    if added is None:
        return stated
    return Registry(with_added(stated.vendors, added), max(stated.updated, added.updated))


def stated_registry(*paths: str | os.PathLike[str]) -> Registry:
    """The registry without the names that `bots update` added."""
    if not paths:
        return _packaged_registry()
    from botstance.registry.user_files import overridden_vendors  # Most runs never need it.

    # A file that corrects one fact makes the rest no newer.
    vendors = overridden_vendors([os.fspath(path) for path in paths])
    return Registry(vendors, _packaged_registry().updated)


@cache
def _packaged_registry() -> Registry:
    # The tests check the packaged data for consistency, so start-up does not have to.
    tables = [with_inheritance(table) for table in packaged_tables()]
    return Registry(msgspec.convert(tables, list[Vendor]))
