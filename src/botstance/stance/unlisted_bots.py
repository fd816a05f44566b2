"""Bots outside the registry that a site names in full: their rules, and their requests.

Crawlers read `User-agent: ChatGPT Agent` as `ChatGPT`, but that is no reason to accuse whatever
else starts with the word. Any word may be an app's name, so a name counts only where the header
shows a bot. The regexes have no look-around, so that every server can run them. Ignore case.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from botstance._util.patterns import regex
from botstance.registry.added_names import LONGEST_NAME
from botstance.registry.catalog import Registry
from botstance.registry.user_agents import ON_A_DEVICE, Claims, is_borrowed
from botstance.robots.agent_lines import AgentLine
from botstance.robots.ruleset import RuleSet
from botstance.stance.parsed import ParsedFile

_AFTER_NAME = regex(r"[/(,;*]|\sv?\d")

NAME = regex(rf"(?=.{{,{LONGEST_NAME}}}\Z)[A-Za-z][\w.-]*(?: [\w.-]+)*", re.ASCII)
# Where an app says what it is, or what it runs on.
AN_APP = rf"{ON_A_DEVICE}|\x20app\b|\x20for\x20(?:ios|iphone|ipad|android|mac|windows)"
_SAYS_BOT = regex(
    r"bot(?![a-z])|(?-i:Bot)|crawl|spider|scrap(?:e|ing)|archiver|slurp|harvest|nutch| ai$"
    r"|^(?:wget|curl|httrack|libwww|python|go-http)",
    re.IGNORECASE,
)
_BROWSER = regex(r".*browser.*|konqueror|dillo|netsurf|midori|cubot.*", re.IGNORECASE)
_OWN_PLACE = r"(?:^|compatible;\x20?)"
# A further word would make it another name.
_END = r"(?:$|[/;(),+]|\x20(?:[^a-z]|v\d))"


def says_bot(name: str) -> bool:
    """Whether the name alone shows a bot. Any other needs a header in a crawler's shape."""
    return _SAYS_BOT.search(name) is not None


def escaped(name: str) -> str:
    return name.lower().replace(".", r"\.").replace(" ", r"\x20")


def regexes(either: str, say_bot: bool) -> Iterator[str]:
    """Those that find a bot by any of some names. `either` is a group that holds them."""
    if say_bot:
        yield _OWN_PLACE + either + _END
    else:
        yield rf"^mozilla/5\.0\x20\(compatible;\x20{either}(?:/[\w.]+)?\)$"
    place = r"[;)\d]\x20" if say_bot else _OWN_PLACE
    yield rf"{place}{either}(?:(?:[/;(),]|\x20[^a-z]).*)?\x20?\+https?:"


class UnlistedBots:
    """The names, of those given, that could be a bot's and are no registry token's."""

    def __init__(self, names: Iterable[str], registry: Registry) -> None:
        claims = Claims(registry)
        self.names: dict[str, str] = {}
        for name in filter(NAME.fullmatch, names):
            is_known = registry.token(name) or claims.token_of(name)
            is_common = is_borrowed(name.split()[0]) or registry.is_generic(name)
            if not (is_known or is_common or _BROWSER.fullmatch(name)):
                self.names.setdefault(name.lower(), name)

    def name_in(self, agent: str) -> str | None:
        """The name as it was given, for a header in which the registry finds no token."""
        if self.names:
            for finder in self._finders:
                if found := finder.search(agent):
                    return None if _AN_APP.search(agent) else self.names[found[1].lower()]
        return None

    @cached_property
    def _finders(self) -> list[re.Pattern[str]]:
        finders: list[str] = []
        for say_bot in (True, False):
            names = [key for key, name in self.names.items() if says_bot(name) == say_bot]
            either = "|".join(map(escaped, sorted(names, key=len, reverse=True)))
            finders += regexes(f"({either})", say_bot) if names else ()
        return [re.compile(each, re.IGNORECASE | re.ASCII) for each in finders]


_AN_APP = regex(AN_APP, re.IGNORECASE)


class NamedGroups:
    """A file's groups, by the whole name on each User-agent line."""

    def __init__(self, robots: ParsedFile) -> None:
        self._robots = robots
        self._lines: dict[str, list[AgentLine]] = {}
        self.names: list[str] = []
        source = robots.source
        for line in robots.agent_lines():
            end = source.content_end(line.start, source.line_end(line.start))
            name = " ".join(_AFTER_NAME.split(source.written(line.start, end))[0].split())
            self._lines.setdefault(name.lower(), []).append(line)
            self.names.append(name)

    @cached_property
    def unlisted_bots(self) -> UnlistedBots:
        return UnlistedBots(self.names, self._robots.fallbacks.registry)

    def rules(self, name: str) -> RuleSet | None:
        """The rules of the groups with this name. None if there is no such group."""
        lines = self._lines.get(name.lower())
        return self._robots.rule_set(lines) if lines else None


@lru_cache(maxsize=256)
def named_in(robots: ParsedFile) -> NamedGroups:
    return NamedGroups(robots)
