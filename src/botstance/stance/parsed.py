"""`ParsedFile`: a parsed file that knows which group binds which crawler."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, Literal

from mypy_extensions import mypyc_attr

from botstance.robots.agent_lines import AgentLine
from botstance.robots.file import WILDCARD, RobotsFile
from botstance.robots.lines import Line, read_lines
from botstance.robots.octets import to_octets
from botstance.robots.paths import ROBOTS_PATH, path_of
from botstance.robots.readings import Reading, reading_named
from botstance.robots.records import crawl_delay_after, sitemaps_in
from botstance.robots.ruleset import NO_RULES, RuleSet
from botstance.stance.fallbacks import Fallbacks, GroupOrder, fallbacks_for

if TYPE_CHECKING:
    from botstance.registry import Registry

BoundBy = Literal["own", "fallback", "wildcard", "none"]

_PACKAGED_FALLBACKS: Final = Fallbacks()
_PACKAGED_KNOWN: Final = _PACKAGED_FALLBACKS.known
_MOST_AGENTS_REMEMBERED: Final = 4096
_MOST_PATHS_REMEMBERED: Final = 16


@mypyc_attr(acyclic=True, free_list_len=1)
class Binding:
    """The groups that bind a crawler: how it came to them, and the lines that say so."""

    def __init__(
        self, bound_by: BoundBy, name: str, lines: list[AgentLine], rules: RuleSet
    ) -> None:
        self.bound_by: BoundBy = bound_by
        self.name = name
        self.lines = lines
        self.rules = rules


UNBOUND: Final = Binding("none", "", [], NO_RULES)


@mypyc_attr(acyclic=True, free_list_len=1)
class _FirstAsked:
    """The first crawler that was asked about, the name that binds it, and its rules."""

    def __init__(self, agent: str, name: str, rules: RuleSet) -> None:
        self.agent = agent
        self.name = name
        self.rules = rules


@mypyc_attr(acyclic=True, free_list_len=1)
class ParsedFile(RobotsFile):
    """A robots.txt file with all that the jobs ask of it. `Robots` shows users a part."""

    def __init__(self, body: bytes, reading: Reading, registry: Registry | None) -> None:
        super().__init__(body, reading)
        self.fallbacks = _PACKAGED_FALLBACKS if registry is None else fallbacks_for(registry)
        self._registry = registry
        self._first: _FirstAsked | None = None
        self._paths: dict[str, str] | None = None
        self._other_rules: dict[str, RuleSet] | None = None
        self._wildcard: Binding | None = None
        self._lines: list[Line] | None = None

    def allowed(self, url: str, agent: str) -> bool:
        """Whether a crawler may fetch a URL or a path. `agent` is a token or a User-Agent."""
        first = self._first
        if first is None:
            first = self._first = self._first_asked(agent)
        if agent == first.agent:
            path, rules = path_of(url, self.source.reading), first.rules
        else:
            path, rules = self._shared_path(url), self._rules_for(agent, first)
        return rules.allows(path) or self.is_always_allowed(path)

    def rules_for(self, agent: str) -> RuleSet:
        """The rules by which `allowed` answers, for those who ask about many paths."""
        first = self._first
        if first is None:
            first = self._first = self._first_asked(agent)
        return self._rules_for(agent, first)

    def crawl_delay(self, agent: str) -> float | None:
        """The Crawl-delay, in seconds, that the file asks of a crawler."""
        delay = crawl_delay_after(self.binding(agent).lines, self.lines())
        if delay is None and not self.source.reading.google_quirks:
            token = self.fallbacks.registry.token(self.group_order(agent)[0])
            if token is not None and token.inherits_crawl_delay:
                return crawl_delay_after(self.wildcard().lines, self.lines())
        return delay

    @property
    def sitemaps(self) -> list[str]:
        return sitemaps_in(self.lines())

    @property
    def reading(self) -> str:
        return self.source.reading.name

    @property
    def truncated(self) -> bool:
        """Whether the size limit hides the end of the file from crawlers."""
        return self.source.limit < len(self.source.body)

    def to_bytes(self) -> bytes:
        """The file again, put together from its lines."""
        source = self.source
        lines = b"".join([line.raw() for line in self.lines()])
        return source.body[: source.start] + lines + source.body[max(source.start, source.limit) :]

    def lines(self) -> list[Line]:
        lines = self._lines
        if lines is None:
            lines = read_lines(self)
            self._lines = lines
        return lines

    def is_always_allowed(self, path: str) -> bool:
        return path == ROBOTS_PATH and not self.source.reading.google_quirks

    def group_order(self, agent: str) -> GroupOrder:
        if self.source.reading.google_quirks:
            return (agent.lower(), WILDCARD)
        known = _PACKAGED_KNOWN if self._registry is None else self.fallbacks.known
        order = known.get(agent)
        return self.fallbacks.learn(agent) if order is None else order

    def binding(self, agent: str) -> Binding:
        return self.bind(self.group_order(agent), self.source.reading.prefix_tokens)

    def bind(self, order: GroupOrder, by_prefix: bool = False) -> Binding:
        """The binding by the first name in the order that the file has a group for."""
        own = True
        for name in order:
            if name == WILDCARD:
                return self.wildcard()
            if own and by_prefix:
                name = self._longest_prefix(name)
            lines = self.lines_naming(name)
            if lines is not None:
                return Binding("own" if own else "fallback", name, lines, self.rule_set(lines))
            own = False
        return UNBOUND

    def wildcard(self) -> Binding:
        binding = self._wildcard
        if binding is None:
            lines = self.lines_naming(WILDCARD)
            binding = (
                UNBOUND
                if lines is None
                else Binding("wildcard", WILDCARD, lines, self.rule_set(lines))
            )
            self._wildcard = binding
        return binding

    def reread(self, reading: Reading) -> ParsedFile:
        return ParsedFile(self.source.body, reading, self._registry)

    def _first_asked(self, agent: str) -> _FirstAsked:
        """Most callers ask about one crawler, so at first only its groups are read."""
        if self.source.reading.prefix_tokens:
            binding = self.binding(agent)
            return _FirstAsked(agent, binding.name, binding.rules)
        name, rules = self.first_named(self.group_order(agent))
        return _FirstAsked(agent, name, rules)

    def _shared_path(self, url: str) -> str:
        """The path of a URL. Those who ask about several crawlers ask each about the same URLs."""
        paths = self._paths
        if paths is None or len(paths) > _MOST_PATHS_REMEMBERED:
            paths = {}
            self._paths = paths
        path = paths.get(url)
        if path is None:
            path = path_of(url, self.source.reading)
            paths[url] = path
        return path

    def _rules_for(self, agent: str, first: _FirstAsked) -> RuleSet:
        known = self._other_rules
        if known is None or len(known) > _MOST_AGENTS_REMEMBERED:
            known = {}
            self._other_rules = known
        rules = known.get(agent)
        if rules is None:
            binding = self.binding(agent)
            # The first crawler's rule set may already hold the answer.
            rules = first.rules if first.name and binding.name == first.name else binding.rules
            known[agent] = rules
        return rules

    def _longest_prefix(self, name: str) -> str:
        names = self.names()
        for size in range(len(name), 0, -1):
            if name[:size] in names:
                return name[:size]
        return name

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_file, (self.source.body, self.reading, self._registry)


def parse_file(
    body: bytes | bytearray | memoryview | str,
    reading: str = "standard",
    registry: Registry | None = None,
) -> ParsedFile:
    """Parse a robots.txt file. No content makes it raise; an unknown reading does."""
    if isinstance(body, str):
        octets = to_octets(body)
    else:
        octets = body if type(body) is bytes else bytes(memoryview(body))
    return ParsedFile(octets, reading_named(reading), registry)
