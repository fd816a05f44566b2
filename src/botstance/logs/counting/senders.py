"""Who a User-Agent says sent a request: a crawler, another bot, the site itself or a person."""

from collections.abc import Callable, Iterable
from typing import Final
from zlib import crc32

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.other_bots import OtherBots
from botstance.logs.referrals import host_of
from botstance.registry import Registry
from botstance.registry.outsiders import Outsiders

# What stands in the client's place when a proxy drops or replaces the header.
_STAND_INS: Final = frozenset(["", "-", "Amazon CloudFront", "Amazon+CloudFront"])
# These show nothing of whether clients' agents are logged.
_PROBES: Final = ("ELB-HealthChecker/", "kube-probe/", "GoogleHC/", "Amazon-Route53-", "Apache/")
_CACHE_WARMERS: Final = ("WP Rocket/", "lscache_")
_WORDPRESS: Final = regex(r"WordPress/[\w.-]+; (https?://\S+)")
# Another site's WordPress, which may fetch a page or a feed, has no business at these.
_CALLED_BY_WORDPRESS: Final = regex(r"/wp-(?:cron\.php|admin/|json/wp-site-health/)")
_MOST_CHARACTERS_REMEMBERED: Final = 4_000_000
_COST_OF_AN_ENTRY: Final = 200


class Sender:
    """What one User-Agent says of its sender."""

    def __init__(self, agent: str, token: str, name: str) -> None:
        self.agent = agent
        # Python's own hash differs from process to process.
        self.agent_hash: int = crc32(agent.encode(errors="replace"))
        self.token = token
        # That of a bot outside the registry.
        self.name = name
        self.key = name.lower()
        # Whether robots.txt may have a group for that name.
        self.is_judged = False
        self.is_stand_in = agent in _STAND_INS
        self.is_probe = agent.startswith(_PROBES)
        # What the report calls the part of the site that sends this header, if one does.
        self.own_name = "" if token else _own_name(agent)
        self.is_person = not (token or name or self.is_stand_in or self.own_name)

    def is_own(self, host: str, target: str) -> bool:
        """Whether the site made this request of itself. `host` may be unknown."""
        if not self.own_name:
            return False
        caller = _WORDPRESS.fullmatch(self.agent)
        if caller is None or _CALLED_BY_WORDPRESS.search(target):
            return True
        return host_of(caller[1]) == host_of(host)


def _own_name(agent: str) -> str:
    if agent.startswith(_PROBES):
        return "Apache's own connections" if agent.startswith("Apache/") else "Health checks"
    if agent.startswith(_CACHE_WARMERS):
        return "Cache warming"
    return "WordPress calling itself" if _WORDPRESS.fullmatch(agent) else ""


class Senders:
    """`named` are the names in the site's robots.txt. With `judges_all`, any may be in one."""

    def __init__(
        self,
        registry: Registry,
        token_of: Callable[[str], str | None],
        named: Iterable[str],
        judges_all: bool,
    ) -> None:
        self.others = OtherBots(registry)
        self._outsiders = Outsiders(named, registry)
        self._token_of = token_of
        self._judges_all = judges_all
        self.known: dict[str, Sender] = {}
        self._remembered: i64 = 0

    def of(self, agent: str) -> Sender:
        sender = self.known.get(agent)
        return self._learn(agent) if sender is None else sender

    def _learn(self, agent: str) -> Sender:
        if self._remembered > _MOST_CHARACTERS_REMEMBERED:
            self.known.clear()
            self._remembered = 0
        self._remembered += len(agent) + _COST_OF_AN_ENTRY
        token = self._token_of(agent) or ""
        named = None if token else self._outsiders.name_in(agent)
        name = "" if token or agent in _STAND_INS else self.others.name_of(agent) or named or ""
        sender = self.known[agent] = Sender(agent, token, name)
        sender.is_judged = bool(name) and (self._judges_all or named is not None)
        return sender
