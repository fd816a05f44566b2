"""Count each request that a parser has read, and make a hit of a crawler's."""

from collections.abc import Callable
from functools import lru_cache
from typing import Final

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.counts.referrers import Referrers
from botstance.logs.counts.traffic import MOST_NAMES, Traffic
from botstance.logs.counts.user_agents import Sender, Senders
from botstance.logs.hit import (
    NO_TIME,
    Hit,
    host_and_target,
    is_denial,
    plain_address,
    plain_host,
    served_target,
)
from botstance.logs.line_counts import FileCounts
from botstance.logs.robots_txt.history import History
from botstance.logs.robots_txt.window import DISALLOWED, UNJUDGED, Windows
from botstance.logs.suspects.footprints import Footprints
from botstance.registry import Registry
from botstance.registry.user_agents import Claims
from botstance.robots.paths import ROBOTS_PATH
from botstance.stance.parsed import ParsedFile
from botstance.stance.unlisted_bots import named_in
from botstance.verification.forwarding_headers import client_of
from botstance.verification.signatures.headers import TAG
from botstance.verification.signatures.proofs import Proof
from botstance.verification.signatures.signers import Signers

MOST_SAMPLED: Final = 5_000
_LONGEST_AGENT: Final = 1024
_ABSENT: Final = ("", "-", "(null)")
# A field that a guard's rules fill, with or without its name.
_MARK: Final = regex(r"""(?:[\s\["|,]|\s[\w-]+[=:])(forged|disallowed)(?=["\]\s,|]|$)""")


class RequestCounter:
    """Counts every request in `traffic`, and leaves the crawlers' in `hits` to be verified.

    `site` is the only host to count, if there is one. `trusted` says whether an address, which may
    be any text, is a proxy to be believed. `token_of` says whose requests are hits, if not those
    of the registry's tokens.
    """

    def __init__(
        self,
        registry: Registry,
        site: str = "",
        trusted: Callable[[str], bool] | None = None,
        history: History | None = None,
        signers: Signers | None = None,
        token_of: Callable[[str], str | None] | None = None,
        footprints: Footprints | None = None,
    ) -> None:
        self._site = site
        self._trusted = None if trusted is None else lru_cache(maxsize=4096)(trusted)
        self.follows_proxies = trusted is not None
        self._history = history
        self._signers = signers
        self._footprints = footprints
        # Whether a reader's request is needed whole, and not only its size.
        self._needs_all = bool(site) or footprints is not None
        self.senders = Senders(
            registry,
            token_of or Claims(registry).token_of,
            history.names(site) if history else (),
            history is not None and history.by_host,
        )
        self._referrers = Referrers(registry)
        self.traffic = Traffic()
        self._logged_host = ""
        self._host = ""
        # Other bots' hits wait to be judged, since a store finds many hosts at the cost of one.
        self._waiting: list[Hit] = []
        self._most_waiting: i64 = 1_000 + (history.hits_per_load if history else 0)
        self._name_in = lru_cache(maxsize=4096)(_name_in)
        # Of the file being read.
        self._file = ""
        self._counts = FileCounts()
        self.line: i64 = 0
        self.hits: list[Hit] = []
        # A sample of its addresses, people's too, and how many of the next requests to add to it.
        self.clients: set[str] = set()
        self.to_sample: i64 = 0
        # Of the next request.
        self._headers: dict[str, str] | None = None
        self._forwarded = ""
        # Of the last request, if it was a bot's.
        self.last_bot: Hit | None = None
        self._referer = ""

    def start_file(self, name: str, counts: FileCounts) -> None:
        self._file, self._counts = name, counts
        self.hits, self.clients = [], set()

    def wants(self, sender: Sender, size: i64, referer: str | None, is_tagged: bool) -> bool:
        """Whether `add` must follow. Most readers' requests are counted here, from these alone.

        `referer` is None if the layout has no place for it. `is_tagged`: it may have `utm_source`.
        """
        if sender.is_person:
            if is_tagged or (referer is not None and self._referrers.at(referer) is not None):
                return True
        elif sender.is_stand_in:
            self._counts.stand_ins += 1
        elif sender.token or sender.is_judged or sender.own_name:
            if sender.is_probe:
                self._counts.probes += 1
            return True
        if self.to_sample > 0 or self._needs_all or self._headers is not None:
            return True
        self._count(size, referer is not None)
        if not sender.is_person and sender.name:
            self._count_other(sender, size)
        return False

    def sign(self, headers: dict[str, str]) -> None:
        """Takes the next request's headers, by lower-case name, if it may be a signed one."""
        if TAG in headers.get("signature-input", ""):
            self._headers = {name: text for name, text in headers.items() if text not in _ABSENT}

    def add(
        self,
        sender: Sender,
        address: str,
        time: i64,
        host: str,
        method: str,
        target: str,
        status: i64,
        size: i64,
        referer: str | None,
    ) -> None:
        if self.to_sample > 0:
            self.to_sample -= 1
            if len(self.clients) < MOST_SAMPLED:
                self.clients.add(address[:64])
        if not target.startswith("/"):
            named, target = host_and_target(target)
            host = host if plain_host(host) else named
        if host != self._logged_host:
            self._logged_host, self._host = host, plain_host(host)
        host, site, traffic = self._host, self._site, self.traffic
        is_on_site = not site or not host or host == site
        proof: Proof | None = None
        if self._headers is not None:
            headers, self._headers = {"user-agent": sender.agent, **self._headers}, None
            if is_on_site:
                proof = self._proof(sender, method, f"http://{host or site}{target}", headers, time)
            if proof is not None and proof.token:
                sender = Sender(sender.agent, proof.token, "")
        if is_on_site:
            self._count(size, referer is not None)
            if site:
                traffic.add_to_site(host, time, referer)
        if not sender.token:
            host = host or site
            if not is_on_site:
                return
            if sender.is_own(host, target):
                hits, before = traffic.own.get(sender.own_name, (0, 0))
                traffic.own[sender.own_name] = hits + 1, before + int(size)
                return
            is_signed = proof is not None and proof.status == "verified"
            if sender.is_person and not is_signed:
                source = self._referrers.source_of_visit(
                    referer or "", host, method, target, status
                )
                if source is not None and source.is_search:
                    traffic.add_search_visit(source.vendor, address, sender.agent_hash, time)
                elif source is not None:
                    traffic.visits[source.vendor] = traffic.visits.get(source.vendor, 0) + 1
            if self._footprints is not None and not is_signed:
                browser = sender.agent if sender.is_person else ""
                self._footprints.add(
                    browser, sender.agent_hash, address, time, host, method, target, size, referer
                )
            if sender.name:
                self._count_other(sender, size)
            if not sender.is_judged:
                return
        hit = Hit(
            sender.token or sender.name,
            sender.agent,
            address,
            time,
            host,
            method,
            target,
            status,
            size,
            self._forwarded,
            self._file,
            self.line,
        )
        self.last_bot, self._referer = hit, referer or ""
        if sender.token:
            if time == NO_TIME:
                self._counts.undated += 1
            hit.proof = proof
            self.hits.append(hit)
        else:
            self._waiting.append(hit)
            if len(self._waiting) > self._most_waiting:
                self._judge_other_bots()

    def add_anonymous(self, host: str, size: i64) -> None:
        """Counts a request whose line has no User-Agent."""
        if not self._site or plain_host(host) in ("", self._site):
            self._count(size, False)

    def trusts(self, address: str) -> bool:
        return self._trusted is not None and self._trusted(address)

    def client(self, peer: str, forwarded: str, extra: str = "") -> str:
        """The last hop that no trusted proxy is. `peer` may itself be a list of hops.

        The header, or else the `extra` fields that may hold it, goes with the next hit.
        """
        if peer.find(",") >= 0:
            forwarded, _, peer = peer.rpartition(",")
            peer = peer.strip(" +")
        self._forwarded = forwarded or extra
        client = plain_address(peer)
        if forwarded and self._trusted is not None and self._trusted(client):
            return client_of(client, forwarded, self._trusted)
        return client

    def count_mark(self, hit: Hit, line: str) -> None:
        """Counts what a guard's rules made of the bot's request that was just read."""
        if line.find("forged") < 0 and line.find("disallowed") < 0:
            return
        found: list[str] = _MARK.findall(line)
        # The client's own words are no marks.
        if len(found) > len(_MARK.findall(f'"{hit.agent}" "{self._referer}"')):
            key, marks = (hit.token, found[-1], not is_denial(hit.status)), self.traffic.marks
            if key in marks or len(marks) < MOST_NAMES:
                marks[key] = marks.get(key, 0) + 1

    def take(self) -> Traffic:
        """The counts since the last call."""
        self._judge_other_bots()
        traffic, self.traffic = self.traffic, Traffic()
        return traffic

    def _count(self, size: i64, has_referer: bool) -> None:
        traffic = self.traffic
        traffic.requests += 1
        traffic.size += int(size)
        if has_referer:
            traffic.with_referer += 1

    def _count_other(self, sender: Sender, size: i64) -> None:
        name, tally = sender.name, self.traffic.others.get(sender.key)
        if tally is None or (name != tally.name and name < tally.name):
            tally = self.traffic.other(name, self.senders.others.is_listed(name))
        tally.hits += 1
        tally.size += int(size)

    def _proof(
        self, sender: Sender, method: str, url: str, headers: dict[str, str], time: i64
    ) -> Proof | None:
        if self._signers is None:
            return None
        proof = self._signers.check(sender.token or None, method, url, headers, int(time))
        if proof is not None and proof.status != "verified":
            self.traffic.unproven[proof.reason] = self.traffic.unproven.get(proof.reason, 0) + 1
        return proof

    def _judge_other_bots(self) -> None:
        """Judges the waiting hits, each of which has its bot's name for a token."""
        history = self._history
        hits, self._waiting = self._waiting, []
        if history is None:
            return
        history.load({hit.host for hit in hits})
        windows = Windows(lambda host, time: history.window(host, None, time))
        for hit in hits:
            window = windows.at(hit.host, hit.time)
            name = self._name_in(window.current, hit.agent[:_LONGEST_AGENT])
            target = served_target(hit.target)
            verdict = UNJUDGED if name is None else window.judge(target, name)
            if verdict != UNJUDGED:
                tally = self.traffic.other(hit.token, self.senders.others.is_listed(hit.token))
                tally.judged += 1
                if verdict == DISALLOWED and target.partition("?")[0] != ROBOTS_PATH:
                    tally.violations[hit.status] = tally.violations.get(hit.status, 0) + 1


def _name_in(robots: ParsedFile | None, agent: str) -> str | None:
    """The name that the file has for a bot outside the registry."""
    return named_in(robots).unlisted_bots.name_in(agent) if robots else None
