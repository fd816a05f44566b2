"""Whether robots.txt blocked a request, by every copy that the crawler could have held then."""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from botstance.robots.paths import ROBOTS_PATH, path_of
from botstance.robots.readings import STANDARD
from botstance.robots.ruleset import NO_RULES, RuleSet
from botstance.stance.parsed import ParsedFile
from botstance.stance.unlisted_bots import named_in

ALLOWED: Final = 0
DISALLOWED: Final = 1
# Disallowed by the file in force, but the crawler may still have held an earlier one.
WITHIN_LAG: Final = 2
UNJUDGED: Final = 3

FOR_EVER: Final = 1 << 60
_MOST_HOSTS_REMEMBERED: Final = 20_000

# Why a request is not judged.
NO_PATH: Final = "no-path"
NO_TIME_LOGGED: Final = "no-time"
NO_HOST: Final = "no-host"
NO_CAPTURE: Final = "no-capture"
TOO_EARLY: Final = "before-first-capture"
NOT_SEEN: Final = "file-not-seen"


class Window:
    """The copies of robots.txt that one token may hold of one host, from `start` until `end`.

    None is a file that was not seen.
    In an outage, `current` is the last good copy, and `around_outage` holds it and the next one.
    """

    def __init__(
        self, name: str, current: ParsedFile | None, start: i64, end: i64, gap: str = NOT_SEEN
    ) -> None:
        self.name = name
        self.current = current
        self.start = start
        self.end = end
        # Why a request with a path may go unjudged.
        self.gap = gap
        self.cached: list[ParsedFile | None] = []
        self.around_outage: list[ParsedFile] = []
        # In whole seconds, as the log's times are.
        self.crawl_delay: i64 = 0
        # How the token's variants start, in lower case. Empty if it has none.
        self.stem = ""
        # Whether only a group that names the bot in full binds it.
        self.needs_naming = False
        self._last_agent = ""
        self._was_variant = False
        self._token = ""
        self._rules = NO_RULES

    def is_variant(self, agent: str) -> bool:
        """Whether a header adds a suffix to the token, and so may have a group of its own."""
        if self.stem and agent is not self._last_agent:
            self._last_agent, self._was_variant = agent, agent.lower().find(self.stem) >= 0
        return self._was_variant

    def judge(self, path: str, token: str) -> i64:
        current = self.current
        if current is None or not path:
            return UNJUDGED
        for copy in self.around_outage:
            if self._allows(copy, path, token):
                return UNJUDGED
        if self._allows(current, path, token):
            return ALLOWED
        for earlier in self.cached:
            if earlier is None or self._allows(earlier, path, token):
                return WITHIN_LAG
        return DISALLOWED

    def _allows(self, robots: ParsedFile, path: str, token: str) -> bool:
        if robots is not self.current:
            rules = self._rules_in(robots, token)
        else:
            if token != self._token:
                self._token, self._rules = token, self._rules_in(robots, token)
            rules = self._rules
        path = path_of(path, STANDARD)
        return rules.allows(path) or path == ROBOTS_PATH

    def _rules_in(self, robots: ParsedFile, token: str) -> RuleSet:
        if self.needs_naming:
            return named_in(robots).rules(token) or NO_RULES
        return robots.rules_for(token)


class Windows:
    """Each host's latest window, kept while it holds. `find` gives one by the host and time."""

    def __init__(self, find: Callable[[str, int], Window]) -> None:
        self._find = find
        self._by_host: dict[str, Window] = {}
        self._host = ""
        self._window: Window | None = None

    def at(self, host: str, time: i64) -> Window:
        window = self._window if host == self._host else self._by_host.get(host)
        if window is None or not window.start <= time < window.end:
            if len(self._by_host) >= _MOST_HOSTS_REMEMBERED:
                self._by_host.clear()
            window = self._by_host[host] = self._find(host, int(time))
        self._host, self._window = host, window
        return window
