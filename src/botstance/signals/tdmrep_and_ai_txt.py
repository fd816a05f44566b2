"""Reservations of text and data mining: TDMRep, in a file, a header or a tag, and ai.txt.

Both borrow the path patterns of robots.txt, and so its matcher.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from botstance._util.wording import shortened
from botstance.robots.compare import GENERIC_PATH
from botstance.robots.file import WILDCARD, RobotsFile
from botstance.robots.octets import to_octets
from botstance.robots.readings import STANDARD
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet
from botstance.signals.page_facts import PageFacts

WHOLE_SITE = "/"

WELL_KNOWN_PATH = "/.well-known/tdmrep.json"

_RESERVED = {"1": True, "0": False}


def rule_from_text(pattern: str) -> Rule:
    return Rule(True, to_octets(pattern).decode("latin-1"))


def scope_of(pattern: str | None) -> str:
    """One spelling for all the patterns that cover every path."""
    return pattern if pattern and rule_from_text(pattern).glob() not in ("*", "/*") else WHOLE_SITE


class TdmRule(Struct, frozen=True):
    location: str
    rule: Rule
    # None where the value is neither 0 nor 1.
    reserved: bool | None


class TdmFile(Struct, frozen=True):
    """A tdmrep.json file. `problems` names what in it has no effect."""

    entries: list[TdmRule] = []
    problems: list[str] = []

    @property
    def is_invalid(self) -> bool:
        return bool(self.problems) and not self.entries


def read_tdmrep(body: bytes) -> TdmFile | None:
    """The file, or None if the body is no attempt at one, such as an error page."""
    is_utf16 = body.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = body.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").strip()
    if text.startswith("<") or not (text.startswith("[") or "reservation" in text.lower()):
        return None
    try:
        items = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return TdmFile(problems=["it is not valid JSON"])
    if not isinstance(items, list):
        return TdmFile(problems=["it must be an array of entries, in [ ]"])
    entries, problems = [], []
    for number, item in enumerate(items, 1):
        location = item.get("location") if isinstance(item, dict) else None
        if not isinstance(location, str) or not location.startswith(("/", "*")):
            problems.append(f'entry {number} has no "location" that starts with /')
            continue
        value = item.get("tdm-reservation")
        reserved = reserved_by(str(value))
        if reserved is None:
            written = shortened(msgspec.json.encode(value).decode(), 40)
            problems.append(f'entry {number} needs a "tdm-reservation" of 0 or 1, not {written}')
        entries.append(TdmRule(location, rule_from_text(location), reserved))
    return TdmFile(entries, problems)


def reserved_by(value: str) -> bool | None:
    """Whether the value reserves, or None if it is unset. A repeated header may be joined."""
    values = {each.strip() for each in value.split(",")}
    return _RESERVED.get(values.pop()) if len(values) == 1 else None


def page_reservation(page: PageFacts) -> tuple[Literal["header", "meta"], bool] | None:
    """The carrier that holds for a page, and whether it reserves. None if neither is set."""
    for carrier in ("meta", "header"):
        if (reserved := reserved_by(page.tdm_reservation.get(carrier, ""))) is not None:
            return carrier, reserved
    return None


class Permission(NamedTuple):
    scope: str
    allowed: bool
    quote: str
    # The lower-case tokens of its group. None are listed if it is for everyone.
    agents: tuple[str, ...]


def read_ai_txt(body: bytes, is_token: Callable[[str], object] = bool) -> list[Permission]:
    """What it says to everyone, and to each name that `is_token` accepts."""
    file = RobotsFile(body, STANDARD)
    audiences: dict[RuleSet, list[str]] = {}
    for name, lines in file.names().items():
        if name == WILDCARD or is_token(name):
            audiences.setdefault(file.rule_set(lines), []).append(name)
    return [
        Permission(
            scope_of(rule.pattern),
            rule.allow,
            f"{'Allow' if rule.allow else 'Disallow'}: {rule.pattern}",
            () if WILDCARD in names else tuple(sorted(names)),
        )
        for rules, names in audiences.items()
        for rule in _decisive_rules(rules)
    ]


def _decisive_rules(rules: RuleSet) -> Iterator[Rule]:
    """The rule for the whole site, those that depart from it, and those that may undo these."""
    blanket = rules.winner(GENERIC_PATH)
    scoped = [rule for rule in rules.rules() if scope_of(rule.pattern) != WHOLE_SITE]
    if blanket is None:
        yield from scoped
        return
    yield blanket
    weakest = min((rule.rank for rule in scoped if rule.allow != blanket.allow), default=None)
    yield from (rule for rule in scoped if weakest is not None and rule.rank >= weakest)
