"""What a robots.txt says to a bot that it names in full.

Crawlers read `User-agent: ChatGPT Agent` as `ChatGPT`. That binds a crawler of that name, but it
is no reason to accuse or deny whatever else starts with the word.
"""

from functools import cached_property, lru_cache

from botstance._util.patterns import regex
from botstance.registry.outsiders import Outsiders
from botstance.robots.ruleset import RuleSet
from botstance.robots.scan import AgentLine
from botstance.stance.parsed import ParsedFile

_AFTER_NAME = regex(r"[/(,;*]|\sv?\d")


class Named:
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
    def outsiders(self) -> Outsiders:
        return Outsiders(self.names, self._robots.fallbacks.registry)

    def rules(self, name: str) -> RuleSet | None:
        """The rules of the groups with this name. None if there is no such group."""
        lines = self._lines.get(name.lower())
        return self._robots.rule_set(lines) if lines else None


@lru_cache(maxsize=256)
def named_in(robots: ParsedFile) -> Named:
    return Named(robots)
