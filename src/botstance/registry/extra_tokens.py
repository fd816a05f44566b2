"""Tokens outside the registry that a user asks to have counted. Each obeys its groups, or `*`."""

from collections.abc import Iterable, Sequence
from datetime import date

from botstance._util.patterns import regex
from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.registry.added_names import LONGEST_NAME
from botstance.registry.catalog import Registry
from botstance.registry.model import Token, Vendor
from botstance.registry.typos import near_name

NO_VENDOR = "Not in the registry"
_TOKEN = regex(rf"[A-Za-z0-9_-]{{1,{LONGEST_NAME}}}")


def extra_token(name: str) -> Token:
    return Token(
        token=name,
        vendor=NO_VENDOR,
        purpose="unknown",
        status="unacknowledged",
        minor=True,
        source="",
        evidence="unconfirmed",
        checked=date.min,
    )


class _WithExtras(Registry):
    def __init__(self, known: Registry, names: Sequence[str]) -> None:
        tokens = tuple(map(extra_token, names))
        home = Vendor(
            name=NO_VENDOR, tokens=tokens, source="", evidence="unconfirmed", checked=date.min
        )
        super().__init__([*known.vendors, home], known.updated)
        self.version = known.version
        self.known = known
        self.names = names


def with_extra_tokens(registry: Registry, lists: Iterable[str]) -> Registry:
    """The registry, plus the tokens that it lacks of these, which commas or spaces part."""
    known, names = split_extras(registry)
    fresh: dict[str, str] = {}
    for word in " ".join(lists).replace(",", " ").split():
        if registry.token(word) is None:
            if not _TOKEN.fullmatch(word):
                problem = f"a token has up to {LONGEST_NAME} letters, digits, - and _"
                raise InputError(f"{shortened(word)!r} is no token; {hint(known, word) or problem}")
            fresh.setdefault(word.lower(), word)
    return _WithExtras(known, [*names, *fresh.values()]) if fresh else registry


def split_extras(registry: Registry) -> tuple[Registry, Sequence[str]]:
    """The registry without its extra tokens, and their names."""
    if isinstance(registry, _WithExtras):
        return registry.known, registry.names
    return registry, ()


def notices(registry: Registry) -> list[str]:
    """What to tell a user of each extra token, which may be a typing error."""
    known, names = split_extras(registry)
    counted = "is not in the registry, and is counted by its own groups or else by *"
    return ["; ".join(filter(None, [f"{name} {counted}", hint(known, name)])) for name in names]


def hint(registry: Registry, word: str) -> str | None:
    """The question to ask of a near miss, or of a known token with a version after it."""
    near = near_name(registry, word)
    meant = near.meant[0] if near else registry.token(word.partition("/")[0])
    return f"did you mean {meant.token}?" if meant else None
