"""Take requests to a `Traffic`: name other bots, judge them, and count people's visits."""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.history import History
from botstance.logs.hit import NO_TIME, Hit, is_denial
from botstance.logs.other_bots import OtherBots
from botstance.logs.referrals import Referrers
from botstance.logs.tally import served_target
from botstance.logs.traffic import MOST_NAMES, Traffic
from botstance.logs.window import DISALLOWED, UNJUDGED, Window
from botstance.registry import Registry
from botstance.registry.finder import Claims
from botstance.registry.outsiders import Outsiders
from botstance.robots.paths import ROBOTS_PATH
from botstance.stance.named import named_in
from botstance.verification.signatures.proofs import Proof
from botstance.verification.signatures.signers import Signers

# A field that a guard's rules fill, with or without its name.
_MARK: Final = regex(r"""(?:[\s\["|,]|\s[\w-]+[=:])(forged|disallowed)(?=["\]\s,|]|$)""")
_MOST_WINDOWS: Final = 20_000
# What stands in the client's place when a proxy drops or replaces the header.
_STAND_INS: Final = frozenset(["", "-", "Amazon CloudFront", "Amazon+CloudFront"])
# The site's own machinery, which shows nothing of whether clients' agents are logged.
_PROBES: Final = ("ELB-HealthChecker/", "kube-probe/", "GoogleHC/", "Amazon-Route53-", "Apache/")
_MOST_CHARACTERS_REMEMBERED: Final = 4_000_000
_COST_OF_AN_ENTRY: Final = 200
_SLOTS: Final = 1024
_LONGEST_RECENT: Final = 1024


class Sender:
    """What a User-Agent says of its client: a token, another bot's name, or neither."""

    def __init__(self, agent: str, token: str, name: str) -> None:
        self.agent = agent
        self.token = token
        self.name = name
        self.key = name.lower()
        # Whether it is another bot, which robots.txt may have a group for.
        self.is_judged = False
        self.is_stand_in = agent in _STAND_INS
        self.is_probe = agent.startswith(_PROBES)
        self.is_person = not (token or name or self.is_stand_in or self.is_probe)


class Meter:
    """`site` is the only host to count, if there is one. `take` gives the counts.

    `token_of` says whose requests are hits, if not those of the registry's tokens.
    """

    def __init__(
        self,
        registry: Registry,
        site: str = "",
        history: History | None = None,
        signers: Signers | None = None,
        token_of: Callable[[str], str | None] | None = None,
    ) -> None:
        self.site = site
        self._signers = signers
        self._token_of = token_of or Claims(registry).token_of
        self._senders: dict[str, Sender] = {}
        self._recent = [Sender("", "", "")] * _SLOTS
        self._remembered: i64 = 0
        self.traffic = Traffic()
        self.others = OtherBots(registry)
        self._outsiders = Outsiders(history.names(site) if history else (), registry)
        self.referrers = Referrers(registry)
        self._history = history
        self._patience: i64 = history.hits_per_load if history else 0
        self._waiting: list[Hit] = []
        # By host and User-Agent, with the name that the file in force has for the bot.
        self._windows: dict[tuple[str, str], tuple[Window, str | None]] = {}

    def sender_of(self, agent: str) -> Sender:
        """A few characters pick a recent sender to try, which spares hashing the whole header."""
        size: i64 = len(agent)
        slot = size
        index = size - 3
        while index >= 0 and index > size - 40:
            slot = (slot * 33 + i64(ord(agent[index]))) & (_SLOTS - 1)
            index -= 4
        sender = self._recent[slot]
        if sender.agent != agent:
            known = self._senders.get(agent)
            sender = self._learn(agent) if known is None else known
            if size <= _LONGEST_RECENT:
                self._recent[slot] = sender
        return sender

    def _learn(self, agent: str) -> Sender:
        if self._remembered > _MOST_CHARACTERS_REMEMBERED:
            self._senders.clear()
            self._remembered = 0
        self._remembered += len(agent) + _COST_OF_AN_ENTRY
        token = self._token_of(agent) or ""
        named = None if token else self._outsiders.name_in(agent)
        name = "" if token or agent in _STAND_INS else self.others.name_of(agent) or named or ""
        sender = self._senders[agent] = Sender(agent, token, name)
        history = self._history
        if name and history is not None:
            sender.is_judged = history.by_host or named is not None
        return sender

    def count_other(self, sender: Sender, size: i64) -> None:
        name, tally = sender.name, self.traffic.others.get(sender.key)
        if tally is None or (name != tally.name and name < tally.name):
            tally = self.traffic.other(name, self.others.is_listed(name))
        tally.hits += 1
        tally.size += int(size)

    def count_on_site(self, host: str, time: i64, referer: str | None) -> None:
        traffic = self.traffic
        traffic.is_referred = traffic.is_referred or (referer is not None and len(referer) > 1)
        traffic.names_site = traffic.names_site or bool(host)
        if time != NO_TIME:
            traffic.days.add(time // 86_400)
            traffic.first, traffic.last = min(time, traffic.first), max(time, traffic.last)

    def count_mark(self, sender: Sender, line: str, referer: str, status: i64) -> None:
        marks: list[str] = _MARK.findall(line)
        # The client's own words are no marks.
        if len(marks) > len(_MARK.findall(f'"{sender.agent}" "{referer}"')):
            key = sender.token or sender.name, marks[-1], not is_denial(status)
            if key in self.traffic.marks or len(self.traffic.marks) < MOST_NAMES:
                self.traffic.marks[key] = self.traffic.marks.get(key, 0) + 1

    def count_visit(self, referer: str, host: str, method: str, target: str, status: i64) -> None:
        vendor = self.referrers.sender(referer, host, method, target, status)
        if vendor:
            self.traffic.visits[vendor] = self.traffic.visits.get(vendor, 0) + 1

    def proof_of(
        self, token: str, method: str, host: str, target: str, headers: dict[str, str], time: i64
    ) -> Proof | None:
        if self._signers is None or (self.site and host and host != self.site):
            return None
        url = f"http://{host or self.site}{target}"
        proof = self._signers.check(token or None, method, url, headers, int(time))
        if proof is not None and proof.status != "verified":
            self.traffic.unproven[proof.reason] = self.traffic.unproven.get(proof.reason, 0) + 1
        return proof

    def judge(self, hit: Hit) -> None:
        """Judges another bot's request. Its `token` is the bot's name."""
        self._waiting.append(hit)
        if len(self._waiting) > self._patience + 1_000:
            self._judge_waiting()

    def take(self) -> Traffic:
        """The counts since the last call."""
        self._judge_waiting()
        traffic, self.traffic = self.traffic, Traffic()
        return traffic

    def _judge_waiting(self) -> None:
        history = self._history
        hits, self._waiting = self._waiting, []
        if history is None:
            return
        history.load({hit.host for hit in hits})
        for hit in hits:
            window, name = self._window(history, hit)
            if name is None:
                continue
            target = served_target(hit.target)
            verdict = window.judge(target, name)
            if verdict != UNJUDGED:
                tally = self.traffic.other(hit.token, self.others.is_listed(hit.token))
                tally.judged += 1
                if verdict == DISALLOWED and target.partition("?")[0] != ROBOTS_PATH:
                    tally.violations[hit.status] = tally.violations.get(hit.status, 0) + 1

    def _window(self, history: History, hit: Hit) -> tuple[Window, str | None]:
        key = hit.host, hit.agent[:_LONGEST_RECENT]
        found = self._windows.get(key)
        if found is None or not found[0].start <= hit.time < found[0].end:
            if len(self._windows) >= _MOST_WINDOWS:
                self._windows.clear()
            window = history.window(hit.host, None, hit.time)
            robots = window.current
            found = window, named_in(robots).outsiders.name_in(hit.agent) if robots else None
            self._windows[key] = found
        return found
