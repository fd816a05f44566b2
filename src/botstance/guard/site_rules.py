"""One site's rules for each bot, from its robots.txt and policy. No I/O."""

import re
from datetime import date
from typing import Literal, NamedTuple
from urllib.parse import quote

from botstance.guard.agent_and_paths import merged
from botstance.guard.exemptions import Exemptions
from botstance.policy.goals import goals_of, leader_of, rule_set_of
from botstance.policy.model import Policy, Wish
from botstance.registry import Registry, Token
from botstance.registry.model import CLASSIC_SEARCH
from botstance.registry.user_agents import Claims
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet
from botstance.stance.fallbacks import group_order_of
from botstance.stance.parsed import ParsedFile
from botstance.stance.unlisted_bots import UnlistedBots, named_in

STATUSES = (402, 403, 429)
RETRY_AFTER = 3600
_ONE_WORD = re.compile(r"[\w-]{1,64}", re.ASCII)
_LONGEST_URL = 1000


class Restriction(NamedTuple):
    """Rules that close some paths: robots.txt's are `disallowed`, and the policy's `refused`."""

    code: Literal["disallowed", "refused"]
    rules: RuleSet

    def blocker(self, path: str, is_resolved: bool) -> Rule | None:
        """The rule that closes a path. If that was resolved, so are the Allow patterns."""
        rule = self.rules.blocker(path)
        if rule and is_resolved:
            for allow in self.rules.index(True).rules:
                if allow.rank < rule.rank or (pattern := merged(allow.pattern)) == allow.pattern:
                    continue
                if Rule(True, pattern).matches(path):
                    return None
        return rule


class BotRules(NamedTuple):
    """A bot, to which a URL is closed when any of its restrictions closes it.

    `entry` is None outside the registry, where nothing can be verified.
    """

    token: str
    entry: Token | None
    restrictions: tuple[Restriction, ...]


class SiteRules:
    """Which bot a User-Agent names, what is closed to each, and how a denial is answered."""

    def __init__(
        self,
        robots: ParsedFile | None,
        policy: Policy | None,
        registry: Registry,
        exempt: Exemptions | None = None,
        status: int = 403,
    ) -> None:
        self.robots = robots
        self.registry = registry
        self.exempt = exempt or Exemptions(policy.exempt if policy else (), registry)
        self.status = status
        self.denial_headers = _denial_headers(status, robots)
        self._claims = Claims(registry)
        self._policy_rules: dict[Wish, RuleSet] = {}
        self._wishes = _wishes_of(policy, registry) if policy else {}
        names = [*(policy.tokens if policy else ()), *(named_in(robots).names if robots else ())]
        self.unlisted_bots = UnlistedBots(names, registry)
        # By token: the registry's bots, then those that only the file or the policy names.
        self.bots = {each.token: self._bot(each.token, each) for each in registry.tokens}
        self.bots |= {name: self._bot(name, None) for name in self.unlisted_bots.names.values()}
        # By lower-case name: those like Baiduspider-image, which have rules of their own.
        self.variants = {
            name.lower(): self._bot(name, registry[stem])
            for name in filter(_ONE_WORD.fullmatch, names)
            if not registry.token(name) and (stem := self._claims.token_of(name))
        }

    def bot_of(self, user_agent: str) -> BotRules | None:
        """The bot that a whole User-Agent names. None for people and for unknown names."""
        if token := self._claims.token_of(user_agent):
            variant = self.variants and re.search(rf"(?i)\b{token}-[\w-]+", user_agent)
            return (variant and self.variants.get(variant[0].lower())) or self.bots[token]
        name = self.unlisted_bots.name_in(user_agent)
        return self.bots[name] if name else None

    def _bot(self, name: str, entry: Token | None) -> BotRules:
        # A variant follows its leader, but Applebot has no part in a wish for Googlebot.
        kin = [name, *([entry.token, leader_of(self.registry, entry) or ""] if entry else [])]
        restrictions = []
        # Classic search obeys by itself, and a denial for a slip in the file would delist the site.
        if self.robots and set(kin).isdisjoint(CLASSIC_SEARCH):
            if entry and entry.kind == "ai":
                order = group_order_of(entry, entry.fallbacks)
                rules: RuleSet | None = self.robots.bind((name.lower(), *order)).rules
            else:
                groups = map(named_in(self.robots).rules, kin[:2])
                rules = next((each for each in groups if each is not None), None)
            restrictions += [] if rules is None else [Restriction("disallowed", rules)]
        wishes = (self._wishes[each] for each in map(str.lower, kin) if each in self._wishes)
        if wish := next(wishes, None):
            restrictions.append(Restriction("refused", self._rules_of(wish)))
        closing = tuple(each for each in restrictions if each.rules.index(False).rules)
        return BotRules(entry.token if entry else name, entry, closing)

    def _rules_of(self, wish: Wish) -> RuleSet:
        if wish not in self._policy_rules:
            refuses = wish.choice == "refuse"
            key = b"Allow: " if refuses else b"Disallow: "
            records = [key + path.encode() for path in wish.paths]
            self._policy_rules[wish] = rule_set_of([b"Disallow: /"] * refuses + records)
        return self._policy_rules[wish]


def _wishes_of(policy: Policy, registry: Registry) -> dict[str, Wish | None]:
    """The wish for each lower-case token. None where the policy says to ignore it."""
    wishes: dict[str, Wish | None] = {}
    # An edit has no need of a retired name, but requests still come under it.
    for token in registry.tokens:
        uses = registry.uses_of(token)
        if token.status == "retired" and len(uses) == 1:
            wishes[token.token] = policy.wish(token.vendor, uses[0])
    wishes |= goals_of(policy, registry, date.today())
    wishes |= dict.fromkeys(policy.ignored)
    return {token.lower(): wish for token, wish in wishes.items()}


def _denial_headers(status: int, robots: ParsedFile | None) -> tuple[tuple[str, str], ...]:
    if status == 429:
        return (("Retry-After", str(RETRY_AFTER)),)
    lines = robots.lines() if robots and status == 402 else ()
    for url in (each.value() for each in lines if each.key == "license"):
        if url.lower().startswith(("https://", "http://", "/")) and len(url) <= _LONGEST_URL:
            # What is left means nothing in a header, nor to a server that reads the rules.
            link = quote(url, "%/:?=&@+,;#", errors="replace")
            return (("Link", f'<{link}>; rel="license"; type="application/rsl+xml"'),)
    return ()
