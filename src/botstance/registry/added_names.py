"""The names that `bots update` has saved, and the low-evidence tokens that they become."""

import os
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from botstance._util.cache_folder import cache_folder
from botstance.errors import InputError
from botstance.registry.model import Token, Vendor

MOST_NAMES = 2_000
LONGEST_NAME = 64
VENDOR = "Unknown operator"
_SUMMARY = "A name that 'botstance bots update' took from a block list. Nobody has checked it."

Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_-]*\Z", max_length=LONGEST_NAME)]
StatedPurpose = Literal["training", "search", "user", "agent", "unknown"]


class AddedName(Struct, frozen=True):
    """What is kept of a list's entry: none of its prose, which anyone may have written."""

    token: Name
    purpose: StatedPurpose
    source: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.:/%~+-]+\Z")]
    checked: date


class AddedNames(Struct, frozen=True, kw_only=True):
    """The saved file. A field may be added with a default; none may change its meaning."""

    format: int = 1
    updated: date
    names: Annotated[list[AddedName], Meta(max_length=MOST_NAMES)]


def added_path() -> str:
    return os.path.join(cache_folder(), "bots.json")


def read_added(path: str) -> AddedNames | None:
    """The saved names, or None with no file. Raises InputError for one that cannot be used."""
    from botstance._util.stored import StoredFormat  # Most runs have no such file.

    try:
        with open(path, "rb") as file:
            return StoredFormat("a list of names", 1).read(file.read(), AddedNames, path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror})") from error


def with_added(vendors: Sequence[Vendor], added: AddedNames) -> list[Vendor]:
    """The vendors, plus each added name that none of them has, in any letter case."""
    taken = {each.token.lower() for vendor in vendors for each in vendor.tokens}
    taken |= {vendor.name.lower() for vendor in vendors}
    fresh = {each.token.lower(): each for each in added.names if each.token.lower() not in taken}
    tokens = [_token(fresh[name]) for name in sorted(fresh)]
    if not tokens:
        return list(vendors)
    first = tokens[0]
    new = Vendor(name=VENDOR, source=first.source, evidence=first.evidence, checked=first.checked)
    home = next((each for each in vendors if each.name.lower() == VENDOR.lower()), new)
    joined = (*home.tokens, *(replace(each, vendor=home.name) for each in tokens))
    return [*(each for each in vendors if each is not home), replace(home, tokens=joined)]


def is_added(token: Token) -> bool:
    return token.summary == _SUMMARY


def _token(name: AddedName) -> Token:
    return Token(
        token=name.token,
        vendor=VENDOR,
        purpose=name.purpose,
        summary=_SUMMARY,
        minor=True,
        status="unacknowledged",
        source=name.source,
        evidence="unconfirmed",
        checked=name.checked,
    )
