"""What each address did, in a few numbers and in bounded memory."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.logs.hit import NO_TIME
from botstance.logs.robots_txt.window import FOR_EVER
from botstance.logs.suspects import footprints
from botstance.verification.ranges import packed

MOST_CLIENTS = 200_000
# Whoever sleeps makes a longer pause each day.
LONGEST_PAUSE: Final = 4 * 3600
LONGEST_GLANCE: Final = 90
FEWEST_PAGES: Final = 150
_NETWORK_BITS: Final = 1 << 24


@mypyc_attr(acyclic=True)
class ClientActivity:
    """One address, or several added up. Fields that end in `_bits` have a bit for each text."""

    def __init__(self) -> None:
        self.hits = 0
        self.size = 0
        self.pages = 0
        self.blocked = 0
        self.assets = 0
        self.trapped = 0
        self.is_prefetcher = False
        # Its pages with a Referer, and all its requests with one.
        self.referred_pages = 0
        self.referred = 0
        self.page_bits = 0
        # Of its first `FEWEST_PAGES` pages or so: their number, and a bit each of `PAGE_BITS`.
        self.sampled = 0
        self.sample_bits = 0
        self.first: i64 = FOR_EVER
        self.last: i64 = NO_TIME
        self.agent_bits = 0
        self.referer_bits = 0
        # Pages that were the one before again, and those that had another User-Agent than it.
        self.repeats = 0
        self.agent_changes = 0
        # Those of the last whose Referer was the page before. In an office it is another's page.
        self.disguises = 0
        # Pages whose gap was within half and twice the gap before, and those all but equal to it.
        self.steady = 0
        self.clockwork = 0
        self.steady_seconds = 0
        self.most_in_a_minute = 0
        # In seconds: its longest run of pages with no long pause.
        self.longest_run = 0
        self.most_in_a_run = 0
        self._in_this_run: i64 = 0
        # The most pages in a row that came within `LONGEST_GLANCE` of each other.
        self.longest_sitting = 0
        self._sitting: i64 = 0
        # The path that most of its POSTs went to, with a lower bound of their number.
        self.post_path = ""
        self.posts = 0
        self.referred_posts = 0
        self._other_posts: i64 = 0
        self._page: i64 = -1
        self._agent: i64 = -1
        self._time: i64 = NO_TIME
        self._gap: i64 = 0
        self._in_this_minute: i64 = 0
        self._run: i64 = 0

    @property
    def loads_assets(self) -> bool:
        return 100 * self.assets > self.pages

    def add_page(self, time: i64, page: i64, agent: i64, referer: i64) -> None:
        self.pages += 1
        if self.sampled < FEWEST_PAGES:
            self.sampled += 1
            self.sample_bits |= 1 << int(page)
        page %= footprints.BITS
        self.page_bits |= 1 << int(page)
        if page == self._page:
            self.repeats += 1
        if agent != self._agent and self.pages > 1:
            self.agent_changes += 1
            if referer == self._page:
                self.disguises += 1
        self._page, self._agent = page, agent
        if referer != footprints.NO_REFERER:
            self.referred_pages += 1
            self.referer_bits |= 1 << int(referer)
        if time != NO_TIME:
            self._add_time(time)

    def add_post(self, path: str, is_referred: bool) -> None:
        if path != self.post_path:
            self._other_posts += 1
            if self._other_posts <= self.posts:
                return
            self.post_path, self.posts, self.referred_posts, self._other_posts = path, 0, 0, 0
        self.posts += 1
        if is_referred:
            self.referred_posts += 1

    def absorb(self, other: "ClientActivity") -> None:
        """Adds another address's counts. Its pace says nothing of the pace of both."""
        self.hits += other.hits
        self.size += other.size
        self.pages += other.pages
        self.blocked += other.blocked
        self.assets += other.assets
        self.trapped += other.trapped
        self.referred_pages += other.referred_pages
        self.page_bits |= other.page_bits
        self.agent_bits |= other.agent_bits
        self.referer_bits |= other.referer_bits
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        if self.sampled < FEWEST_PAGES:
            self.sampled += other.sampled
            self.sample_bits |= other.sample_bits

    def _add_time(self, time: i64) -> None:
        self.first, self.last = min(time, self.first), max(time, self.last)
        # A log may run newest first.
        gap: i64 = time - self._time if time > self._time else self._time - time
        self._in_this_minute = self._in_this_minute + 1 if time // 60 == self._time // 60 else 1
        self.most_in_a_minute = max(self.most_in_a_minute, int(self._in_this_minute))
        self._run = self._run + gap if gap <= LONGEST_PAUSE else 0
        self.longest_run = max(self.longest_run, int(self._run))
        self._in_this_run = self._in_this_run + 1 if gap <= LONGEST_PAUSE else 1
        self.most_in_a_run = max(self.most_in_a_run, int(self._in_this_run))
        self._sitting = self._sitting + 1 if gap <= LONGEST_GLANCE else 1
        self.longest_sitting = max(self.longest_sitting, int(self._sitting))
        short, long = min(gap, self._gap), max(gap, self._gap)
        if short > 0 and long <= 2 * short:
            self.steady += 1
            self.steady_seconds += int(gap)
            if short > 1 and 20 * (long - short - 1) <= short:
                self.clockwork += 1
        self._time, self._gap = time, gap


class ActivityTable:
    """Each address's activity, from footprints in the order of the logs."""

    def __init__(self) -> None:
        self.by_address: dict[str, ClientActivity] = {}
        self.open_traps = 0
        # Whether the quietest addresses have been forgotten.
        self.is_trimmed = False
        # A bit for each /24 or /48 in which a reader was forgotten. Some networks share a bit.
        self._readers = bytearray(_NETWORK_BITS // 8)

    def add(self, data: bytes) -> None:
        for address, time, size, kind, page, agent, referer, path in footprints.footprints_in(data):
            client = self.by_address.get(address)
            if client is None:
                client = self.by_address[address] = ClientActivity()
            client.hits += 1
            client.size += size
            client.agent_bits |= 1 << agent
            if referer != footprints.NO_REFERER:
                client.referred += 1
            if kind in (footprints.PAGE, footprints.BLOCKED_PAGE):
                client.add_page(time, page, agent, referer)
                if kind == footprints.BLOCKED_PAGE:
                    client.blocked += 1
            elif kind == footprints.ASSET:
                client.assets += 1
            elif kind == footprints.POST:
                client.add_post(path, referer != footprints.NO_REFERER)
            elif kind == footprints.TRAP:
                client.trapped += 1
            elif kind == footprints.OPEN_TRAP:
                self.open_traps += 1
            elif kind == footprints.PREFETCHER:
                client.is_prefetcher = True
        if len(self.by_address) > MOST_CLIENTS:
            self._trim()

    def forgot_a_reader_in(self, network: int) -> bool:
        """`network` is the number of a /24 or /48."""
        place = network % (_NETWORK_BITS - 3)
        return bool(self._readers[place >> 3] >> (place & 7) & 1)

    def _trim(self) -> None:
        """Forgets half or more: the quietest, and of those first the readers."""
        self.is_trimmed = True
        clients = self.by_address
        weights = [_weight(client) for client in clients.values()]
        most = sorted(weights)[len(weights) - MOST_CLIENTS // 2]
        self.by_address = {}
        for weight, (address, client) in zip(weights, clients.items(), strict=True):
            if weight > most:
                self.by_address[address] = client
            elif client.loads_assets or client.referred:
                number = packed(address)
                place = int.from_bytes(number[: 3 if len(number) == 4 else 6]) % (_NETWORK_BITS - 3)
                self._readers[place >> 3] |= 1 << (place & 7)


def _weight(client: ClientActivity) -> int:
    is_bare = not (client.assets or client.referred)
    return client.hits + (20 if is_bare else 0) + 1_000 * client.trapped
