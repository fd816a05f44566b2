"""What every format's parser shares: the outcomes of a line, and the making of a hit."""

import ipaddress
from collections.abc import Callable
from functools import lru_cache
from typing import Final

from mypy_extensions import i64

from botstance.logs.hit import NO_TIME, Hit
from botstance.logs.meter import Meter, Sender
from botstance.logs.reading.fields import host_and_target, plain_address, plain_host
from botstance.logs.referrals import UTM_SOURCE
from botstance.verification.forwarding import client_of
from botstance.verification.signatures.headers import TAG
from botstance.verification.signatures.proofs import Proof

# What a parser makes of a line.
UNPARSED: Final = 0
PARSED: Final = 1
# A request that sent no User-Agent, or a server that logs none: one line cannot tell.
AGENT_ABSENT: Final = 2
# A request in a layout that has no place for the User-Agent.
AGENT_NOT_LOGGED: Final = 3
# A request that a CDN made for itself, while it served a visit that has its own line.
INTERNAL: Final = 4

_MOST_CLIENTS: Final = 5_000
_ABSENT: Final = ("", "-", "(null)")


_NOBODY: Final = Sender("", "", "")


class Collector:
    """Gathers the hits of one file, and adds a sample of its clients' addresses to `clients`."""

    def __init__(
        self,
        trusted: Callable[[str], bool] | None,
        file: str,
        clients: set[str],
        meter: Meter,
    ) -> None:
        self._meter = meter
        # Of the request between `token_of` and `add`.
        self._sender = _NOBODY
        self._referer: str | None = None
        self._headers: dict[str, str] | None = None
        # Of the last line, if a guard could have marked it.
        self.last_bot: Sender | None = None
        self._status: i64 = 0
        self._file = file
        self._clients = clients
        # How many of the next requests to sample.
        self.to_sample: i64 = 0
        self.stand_ins: i64 = 0
        self.probes: i64 = 0
        self._forwarded = ""
        self.hits: list[Hit] = []
        self.line: i64 = 0
        self.undated: i64 = 0
        self.follows_proxies = trusted is not None
        self._trusted = None if trusted is None else lru_cache(maxsize=4096)(trusted)
        self._logged_host = ""
        self._host = ""

    def token_of(self, agent: str, size: i64, referer: str | None, query: str) -> str | None:
        """The claimed token, or empty for none; `add` must follow. None: it is counted already.

        `referer` is None if the layout has no place for it. `query` is any text that holds the
        request's query, such as the target or the whole line.
        """
        sender = self._meter.sender_of(agent)
        if sender.is_person:
            # One character is found much sooner than a word.
            is_wanted = (query.find("=") >= 0 and query.find(UTM_SOURCE) >= 0) or (
                referer is not None and bool(self._meter.referrers.vendor_at(referer))
            )
        else:
            is_wanted = bool(sender.token) or sender.is_judged
            if sender.is_stand_in:
                self.stand_ins += 1
            elif sender.is_probe:
                self.probes += 1
        if is_wanted or self.to_sample > 0 or self._meter.site or self._headers is not None:
            self._sender, self._referer = sender, referer
            return sender.token
        self._count(sender, size, referer)
        return None

    def sign(self, headers: dict[str, str]) -> None:
        """Takes the next request's headers, by lower-case name, if it may be a signed one."""
        if TAG in headers.get("signature-input", ""):
            self._headers = {name: text for name, text in headers.items() if text not in _ABSENT}

    def add(
        self,
        token: str,
        agent: str,
        address: str,
        time: i64,
        host: str,
        method: str,
        target: str,
        status: i64,
        size: i64,
    ) -> None:
        if self.to_sample > 0:
            self.to_sample -= 1
            if len(self._clients) < _MOST_CLIENTS:
                self._clients.add(address[:64])
        if not target.startswith("/"):
            named, target = host_and_target(target)
            host = host if plain_host(host) else named
        if host != self._logged_host:
            self._logged_host, self._host = host, plain_host(host)
        meter, sender = self._meter, self._sender
        proof: Proof | None = None
        if self._headers is not None:
            headers, self._headers = {"user-agent": agent, **self._headers}, None
            proof = meter.proof_of(token, method, self._host, target, headers, time)
            if proof is not None and proof.token:
                token, sender = proof.token, Sender(agent, proof.token, "")
        if not meter.site or not self._host or self._host == meter.site:
            self._count(sender, size, self._referer)
            if meter.site:
                meter.count_on_site(self._host, time, self._referer)
            if sender.is_person and (proof is None or proof.status != "verified"):
                own = self._host or meter.site
                meter.count_visit(self._referer or "", own, method, target, status)
        elif not token:
            return
        if not token and not sender.is_judged:
            return
        self.last_bot, self._status = sender, status
        hit = Hit(
            token or sender.name,
            # Equal headers are then one object.
            sender.agent,
            address,
            time,
            self._host,
            method,
            target,
            status,
            size,
            self._forwarded,
            self._file,
            self.line,
        )
        if not token:
            hit.host = hit.host or meter.site
            meter.judge(hit)
            return
        if time == NO_TIME:
            self.undated += 1
        hit.proof = proof
        self.hits.append(hit)

    def add_anonymous(self, host: str, size: i64) -> None:
        """Counts a request whose line has no User-Agent."""
        if not self._meter.site or plain_host(host) in ("", self._meter.site):
            self._count(_NOBODY, size, None)

    def _count(self, sender: Sender, size: i64, referer: str | None) -> None:
        traffic = self._meter.traffic
        traffic.requests += 1
        traffic.size += int(size)
        if referer is not None:
            traffic.with_referer += 1
        if sender.name:
            self._meter.count_other(sender, size)

    def is_bot(self, agent: str) -> bool:
        sender = self._meter.sender_of(agent)
        return bool(sender.token or sender.name)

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

    def count_mark(self, line: str) -> None:
        """Counts what a guard's rules made of the bot's request that was just read."""
        sender, status, self.last_bot = self.last_bot, self._status, None
        if sender is not None and (line.find("forged") >= 0 or line.find("disallowed") >= 0):
            self._meter.count_mark(sender, line, self._referer or "", status)


class Parser:
    def __init__(self, name: str, collector: Collector) -> None:
        self.name = name
        self.collector = collector
        self.lines_read: i64 = 0

    def parse(self, line: str) -> i64:
        """One of the outcomes above. A crawler's request goes to the collector."""
        raise NotImplementedError


@lru_cache(maxsize=4096)
def is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True
