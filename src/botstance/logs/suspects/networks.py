"""The networks to suspect, each as narrow as its evidence, and the floods of POSTs."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from ipaddress import ip_network
from typing import Literal, NamedTuple

from msgspec import Struct

from botstance._util.wording import counted
from botstance.logs.suspects import signs
from botstance.logs.suspects.activity import (
    FEWEST_PAGES,
    MOST_CLIENTS,
    ActivityTable,
    ClientActivity,
)
from botstance.verification.ranges import (
    HiddenBits,
    Range,
    RangeSet,
    intermediaries,
    packed,
    parse_ranges,
)

# By the size of an address in bytes: the prefix lengths of one client, of a site and of a provider.
_CLIENT = {4: 32, 16: 64}
_SITE = {4: 24, 16: 48}
_WIDEST = {4: 16, 16: 32}
_FEWEST_IN_TURN = 6
# With more readers than one in so many addresses, a block is people's.
_ROWS_A_READER = 30
# So many readers in a trap were led there.
_FEWEST_MISLED = 3


# What keeps a search from seeing most scrapers: a proxy's addresses, or no habits to compare with.
Hindrance = Literal["proxy", "no-habits"]


class Suspect(Struct, frozen=True):
    """A network that behaves as a crawler under a browser's name. Only `trapped` is proof."""

    network: str
    hits: int
    bytes: int
    evidence: list[str]
    addresses: int
    # Its requests for a trap.
    trapped: int


class Flood(Struct, frozen=True):
    """POSTs to one path that came from no page, whether or not their senders can be named."""

    path: str
    hits: int
    addresses: int
    # Those of `hits` whose address is a CDN's or a private one.
    through_proxies: int


class Suspicions(NamedTuple):
    suspects: list[Suspect]
    floods: list[Flood]
    # What the search could not see, a sentence each.
    unchecked: list[str]
    hindrance: Hindrance | None


Row = tuple[bytes, ClientActivity]


class SuspectSearch:
    """Finds a log's suspect networks and floods, sparing verified `crawlers` and proxies."""

    def __init__(
        self,
        clients: ActivityTable,
        crawlers: list[Range],
        is_proxy: Callable[[str], bool] | None,
        hidden: HiddenBits,
    ) -> None:
        self._clients = clients
        self._hidden = hidden
        self._crawlers = RangeSet(crawlers)
        self._direct: dict[bytes, ClientActivity] = {}
        self._proxies: dict[bytes, ClientActivity] = {}
        self._nameless = 0
        # Those that lack what readers show, but did nothing that people could not.
        self._doubtful: set[bytes] = set()
        is_intermediary = intermediaries().holds
        for address, client in clients.by_address.items():
            if not (number := packed(address)):
                self._nameless += client.hits
            elif is_intermediary(number) or (is_proxy and is_proxy(address)):
                self._proxies[number] = client
            elif not self._crawlers.holds(number):
                self._direct[number] = client
        self._baseline = signs.baseline_of(self._direct | self._proxies)
        self._spared = self._spared_in_traps()
        self._may_take_turns = {
            client
            for client in self._direct.values()
            if not client.loads_assets
            and (self._baseline.has_assets or not signs.follows_links(client, self._baseline))
        }

    def run(self) -> Suspicions:
        suspects: list[Suspect] = []
        for size in _CLIENT:
            providers: dict[bytes, list[Row]] = {}
            for address in sorted(each for each in self._direct if len(each) == size):
                row = address, self._direct[address]
                providers.setdefault(address[: _WIDEST[size] // 8], []).append(row)
            for rows in providers.values():
                suspects += self._among(rows)
        suspects.sort(key=lambda each: (not each.trapped, -each.hits, each.network))
        hidden = self._nameless + sum(each.hits for each in self._proxies.values())
        is_proxied = hidden > sum(each.hits for each in self._direct.values())
        has_habits = self._baseline.has_assets or self._baseline.has_referrers
        hindrance: Hindrance | None = "proxy" if is_proxied else None if has_habits else "no-habits"
        unchecked = list(self._unchecked(suspects, is_proxied))
        return Suspicions(suspects, self._floods(), unchecked, hindrance)

    def _among(self, rows: list[Row]) -> list[Suspect]:
        """The rows are in order, and halved until they hold no reader."""
        pages = sum([client.pages for _, client in rows if client in self._may_take_turns])
        if len(rows) < _FEWEST_IN_TURN or pages < FEWEST_PAGES:
            busy = (row for row in rows if row[1].hits >= signs.FEWEST_POSTS or row[1].trapped)
            return [found for row in busy if (found := self._alone(*row))]
        length, lower, upper = _halves(rows)
        whole = self._in_turn(rows, length)
        if whole and length >= _SITE[len(rows[0][0])]:
            return whole
        halves = self._among(lower) + self._among(upper)
        is_split = sum(x.hits for x in halves) >= 0.9 * sum(x.hits for x in whole)
        return halves if is_split else whole

    def _alone(self, address: bytes, client: ClientActivity) -> Suspect | None:
        evidence = _trap_evidence(client) if address not in self._spared else []
        trapped = client.trapped if evidence else 0
        evidence += signs.flooding_of(client, self._baseline)
        if not client.is_prefetcher:
            evidence += signs.crawling_of(client, self._baseline)
        if not evidence:
            if not client.is_prefetcher and signs.is_doubtful(client, self._baseline):
                self._doubtful.add(address)
            return None
        network = self._network(address, _CLIENT[len(address)])
        return Suspect(network, client.hits, client.size, evidence, 1, trapped)

    def _in_turn(self, rows: list[Row], length: int) -> list[Suspect]:
        """The block without its few readers, if its other addresses share one crawl among them."""
        # People's browsers differ, so where a /24 has one, the links that it follows mean little.
        is_narrow = len(rows[0][0]) == 4 and length >= _SITE[4]
        ignores_links = (
            is_narrow and self._baseline.has_assets and _sum_of(rows).agent_bits.bit_count() <= 2
        )
        readers: set[bytes] = set()
        for address, client in rows:
            has_links = not ignores_links and signs.follows_links(client, self._baseline)
            if client.loads_assets or client.is_prefetcher or has_links:
                readers.add(address)
                if _ROWS_A_READER * len(readers) > len(rows):
                    return []
        team = [row for row in rows if row[0] not in readers]
        total = _sum_of(team)
        # A busy address and its quiet neighbours are no team.
        if total.pages**2 < _FEWEST_IN_TURN * sum(client.pages**2 for _, client in team):
            return []
        evidence = signs.crawling_of(total, self._baseline, len(team))
        if not evidence and signs.is_doubtful(total, self._baseline):
            self._doubtful.update(address for address, _ in team)
        if evidence and readers:
            evidence[0] = f"part of a crawl of {evidence[0]}"
        return list(self._around(rows, readers, evidence)) if evidence else []

    def _around(
        self, rows: list[Row], readers: set[bytes], evidence: list[str]
    ) -> Iterator[Suspect]:
        """The widest blocks of the rows that hold neither a reader, a CDN nor a crawler."""
        length, lower, upper = _halves(rows)
        network = self._network(rows[0][0], length)
        if readers.isdisjoint(address for address, _ in rows) and not self._holds_others(network):
            total = _sum_of(rows)
            signs_of = _trap_evidence(total) + evidence
            yield Suspect(network, total.hits, total.size, signs_of, len(rows), total.trapped)
        elif len(rows) > 1:
            yield from self._around(lower, readers, evidence)
            yield from self._around(upper, readers, evidence)

    def _network(self, address: bytes, length: int) -> str:
        """An anonymised address stands for its block."""
        length = min(length, 8 * len(address) - self._hidden.get(len(address), 0))
        return str(ip_network((address, length), strict=False))

    def _holds_others(self, network: str) -> bool:
        block = ip_network(network)
        first, last = block[0].packed, block[-1].packed
        if intermediaries().splits((first, last)) or self._crawlers.splits((first, last)):
            return True
        size = _SITE[len(first)] // 8
        sites = range(int.from_bytes(first[:size]), int.from_bytes(last[:size]) + 1)
        return self._clients.is_trimmed and any(map(self._clients.forgot_a_reader_in, sites))

    def _spared_in_traps(self) -> set[bytes]:
        """Those that fell into a trap, but that readers share, or that a page led there."""
        readers = {
            address: client
            for address, client in self._direct.items()
            if client.trapped and (client.loads_assets or client.referer_bits.bit_count() > 1)
        }
        if sum(each.pages < FEWEST_PAGES for each in readers.values()) >= _FEWEST_MISLED:
            return set(readers)
        return {address for address, each in readers.items() if each.agent_bits.bit_count() > 1}

    def _floods(self) -> list[Flood]:
        hits, addresses, proxied = Counter[str](), Counter[str](), Counter[str]()
        for clients, is_proxy in ((self._direct, False), (self._proxies, True)):
            for client in clients.values():
                if client.posts and signs.floods(client, self._baseline, is_proxy):
                    hits[client.post_path] += client.posts
                    proxied[client.post_path] += client.posts * is_proxy
                    addresses[client.post_path] += 1
        return [
            Flood(signs.shown(path), count, addresses[path], proxied[path])
            for path, count in hits.most_common(10)
            if count >= signs.FEWEST_POSTS and count >= 3 * addresses[path]
        ]

    def _unchecked(self, suspects: list[Suspect], is_proxied: bool) -> Iterator[str]:
        if is_proxied:
            yield (
                "Suspects: most requests came through a CDN or proxy, which hides who sent them. "
                "Name it with --trusted-proxy; the log must hold X-Forwarded-For."
            )
        if not self._baseline.has_assets:
            yield "Suspects: the log shows few assets, so their absence proves nothing."
        if not self._baseline.has_referrers:
            yield "Suspects: the log shows few referrers, so their absence proves nothing."
        is_listed = RangeSet(parse_ranges([each.network for each in suspects])).holds
        if count := sum(not is_listed(address) for address in self._doubtful):
            yield (
                f"Suspects: {count:,} of the addresses took many pages without a reader's habits, "
                "but as a crowd or a keen reader might, so they are not listed. A trap would tell."
            )
        if self._clients.is_trimmed:
            yield f"Suspects: past {MOST_CLIENTS:,} addresses, the quietest were forgotten."
        if count := self._clients.open_traps:
            requests = counted(count, "request")
            yield f"The trap: {requests} for it proved nothing, as robots.txt did not block it."
        if self._spared:
            yield (
                f"The trap: readers use {len(self._spared):,} of the addresses that asked for it, "
                "so those are not listed. Check that no page shows the trap or prefetches it."
            )
        if count := sum(each.trapped for each in self._proxies.values()):
            yield f"The trap: {counted(count, 'request')} for it came through a CDN or proxy."


def _halves(rows: list[Row]) -> tuple[int, list[Row], list[Row]]:
    """The prefix length of the narrowest block that holds the rows, and the rows in each half."""
    first, last, size = int.from_bytes(rows[0][0]), int.from_bytes(rows[-1][0]), len(rows[0][0])
    if first == last:
        return _CLIENT[size], rows, []
    free = (first ^ last).bit_length()
    middle = (last >> free - 1 << free - 1).to_bytes(size)
    place = bisect_left(rows, middle, key=lambda row: row[0])
    return 8 * size - free, rows[:place], rows[place:]


def _sum_of(rows: list[Row]) -> ClientActivity:
    total = ClientActivity()
    for _, client in rows:
        total.absorb(client)
    return total


def _trap_evidence(client: ClientActivity) -> list[str]:
    if not client.trapped:
        return []
    return [f"proof: {counted(client.trapped, 'request')} for the trap, which no reader is shown"]
