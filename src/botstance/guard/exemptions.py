"""What an operator wants served whatever else holds: addresses, paths and bots."""

import re
from collections.abc import Iterable

from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.policy.file import token_named
from botstance.registry import Registry
from botstance.robots.paths import path_of
from botstance.robots.readings import STANDARD
from botstance.stance.unlisted_bots import says_bot
from botstance.verification.ranges import Range, RangeSet, named_ranges, packed, parse_range

_FORMS = "give an address or range, a path that starts with /, or a bot's name"


class Exemptions:
    """The values of `--exempt` and of a policy's `exempt`. An unclear one raises `InputError`."""

    def __init__(self, given: Iterable[str], registry: Registry) -> None:
        self.ranges: list[Range] = []
        # Prefixes, in normal form.
        self.paths: tuple[str, ...] = ()
        # In lower case.
        self.tokens: set[str] = set()
        self._doubtful: list[str] = []
        for text in map(str.strip, given):
            for each in [text] if text.startswith("/") else map(str.strip, text.split(",")):
                try:
                    self._add(each, registry)
                except InputError as error:
                    raise InputError(f"cannot exempt {shortened(each)!r}: {error}") from None
        self._holds = RangeSet(self.ranges).holds

    def covers(self, address: str, token: str) -> bool:
        return token.lower() in self.tokens or (bool(self.ranges) and self._holds(packed(address)))

    def require_bots(self, known: Iterable[str]) -> None:
        """Reject a plain word that names no `known` bot: it was meant as a path or a host."""
        if words := sorted(set(self._doubtful).difference(map(str.lower, known))):
            raise InputError(f"cannot exempt {words[0]!r}: it names no bot; {_FORMS}")

    def _add(self, text: str, registry: Registry) -> None:
        if text.startswith("/"):
            prefix = text.rstrip("*")
            if "*" in prefix or "#" in prefix or prefix.endswith("$") or not prefix.isprintable():
                raise InputError("a path is a plain prefix, such as /feeds/")
            if re.search(r"[,;\s]/", prefix):
                raise InputError("give each path apart, or escape the comma or space")
            self.paths += (path_of(prefix, STANDARD),)
        elif text.lower() in named_ranges():
            self.ranges += named_ranges()[text.lower()]
        elif found := parse_range(text):
            self.ranges.append(found)
        elif any(sign in text for sign in "/:.") or text.isdigit() or not text:
            raise InputError(_FORMS)
        elif registry.vendor(text) and (not registry.token(text) or registry.is_generic(text)):
            raise InputError("that is a vendor; `botstance bots` lists its bots")
        else:
            self.tokens.add(token_named(text, registry).lower())
            self._doubtful += [text] * (text.islower() and not says_bot(text))
