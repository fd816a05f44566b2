"""Count logs shard by shard, in one process or several, and add the counts up.

The same files always give the same partial counts, which are added up in the same order. So the
number of processes changes nothing, even where a count is bounded.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from botstance.errors import InputError
from botstance.logs.counts.crawlers import CrawlerTally, QuickVerifier
from botstance.logs.counts.requests import MOST_SAMPLED, RequestCounter
from botstance.logs.counts.traffic import Traffic
from botstance.logs.hit import Hit, count_host, may_be_zeroed, on_site, verdicts_on
from botstance.logs.line_counts import FileCounts, FileSummary
from botstance.logs.reader import BATCH_CHUNKS, ByteRange, LogReader, ranges_of
from botstance.logs.robots_txt.history import BorrowedHistory, History
from botstance.logs.rotation import RotatedError, is_on_disk, stamp_of
from botstance.logs.suspects.activity import ActivityTable
from botstance.logs.suspects.footprints import Footprints
from botstance.parallel.engines import Ask, Engine, results_in_order
from botstance.registry import Registry
from botstance.verification import Verifier, hidden_bits, proxy_predicate
from botstance.verification.address_checker import AddressChecker
from botstance.verification.ranges import HiddenBits
from botstance.verification.signatures.keys import Keys
from botstance.verification.signatures.signers import Signers

# A shard numbers its lines from a multiple of this, until those before it have been counted.
LINES_A_SHARD = 1 << 36
_MOST_UNSETTLED = 20_000
# So few stay in the processor's cache between being read and being counted.
_BATCH_HITS = 200
# Less than this is read in the time that it takes to start a worker.
_BYTES_A_WORKER = 16 << 20
# Each takes memory, and past these the one process that adds up is what the others wait for.
_MOST_WORKERS = 8
_MOST_CLIENTS = 50_000
_MOST_ZEROED_WAITING = 50_000


class LogShard(NamedTuple):
    # From 1, over all files.
    number: int
    path: str
    name: str
    span: ByteRange


class CountSettings(NamedTuple):
    """What every worker needs to know."""

    registry: Registry
    site: str
    log_format: str | None
    trusted_proxies: Sequence[str]
    # How many hits should wait for each look-up of hosts. None with no robots.txt.
    hits_per_load: int | None
    by_host: bool
    # Those whose keys the user gave.
    signers: Sequence[str] = ()
    # Whether to keep what each verified crawler got at each URL.
    keeps_urls: bool = False
    seeks_suspects: bool = False
    traps: Sequence[str] = ()


@dataclass
class PartialCounts:
    """The counts of some of a shard's lines, as a worker sends them."""

    shard: LogShard
    tally: CrawlerTally
    traffic: Traffic = field(default_factory=Traffic)
    # Hits that only the main process can verify.
    unsettled: list[Hit] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    # A sample of the addresses, people's too.
    clients: set[str] = field(default_factory=set)
    footprints: bytes = b""
    robots_errors: dict[str, str] = field(default_factory=dict)
    # A shard's last counts have one of these two.
    counts: FileCounts | None = None
    error: str = ""


class ShardWorker:
    """`ask` reaches the main process, which alone reads robots.txt, lists and keys."""

    def __init__(self, settings: CountSettings, ask: Ask) -> None:
        self._settings = settings
        registry, proxies = settings.registry, settings.trusted_proxies
        self._verifier = QuickVerifier(partial(ask, "checkers"))
        history = None
        if settings.hits_per_load is not None:
            history = BorrowedHistory(
                partial(ask, "robots"), registry, settings.hits_per_load, settings.by_host
            )
        self._history = history
        self._footprints = Footprints(history, settings.traps) if settings.seeks_suspects else None
        keys_of = cache(partial(ask, "keys"))
        self._counter = RequestCounter(
            registry,
            settings.site,
            proxy_predicate(proxies) if proxies else None,
            history,
            Signers(registry, settings.signers, lambda signer, _: keys_of(signer)),
            footprints=self._footprints,
        )

    def __call__(self, shard: LogShard) -> Iterator[PartialCounts]:
        settings = self._settings
        part = PartialCounts(shard, new_tally(self._history, settings))
        try:
            reader = LogReader(
                shard.path,
                settings.registry,
                settings.log_format,
                counter=self._counter,
                name=shard.name,
                span=shard.span,
                lines_before=shard.number * LINES_A_SHARD,
            )
            last_chunk = BATCH_CHUNKS
            for hits in reader.batches(settings.hits_per_load or _BATCH_HITS):
                self._count(hits, part)
                if reader.chunks >= last_chunk or len(part.unsettled) >= _MOST_UNSETTLED:
                    yield self._finished(part)
                    part = PartialCounts(shard, new_tally(self._history, settings))
                    last_chunk = reader.chunks + BATCH_CHUNKS
            part.counts = reader.counts
        except RotatedError:
            raise
        except InputError as error:
            part.error = str(error)
        yield self._finished(part)

    def _count(self, hits: list[Hit], part: PartialCounts) -> None:
        if self._settings.site:
            hits = on_site(hits, self._settings.site, part.left_out)
        if self._history:
            self._history.load(hit.host for hit in hits)
        part.unsettled += self._verifier.count(hits, part.tally)

    def _finished(self, part: PartialCounts) -> PartialCounts:
        part.tally.close()
        part.traffic = self._counter.take()
        part.clients = self._counter.clients.copy()
        if self._footprints:
            part.footprints = self._footprints.take()
        if self._history:
            part.robots_errors, self._history.errors = self._history.errors, {}
        return part


def new_tally(history: History | None, settings: CountSettings) -> CrawlerTally:
    if history is None:
        return CrawlerTally(None, settings.keeps_urls)
    registry = settings.registry
    return CrawlerTally(lambda token, host, time: history.window(host, registry[token], time))


class LogCounter:
    """The counts of some logs, in the main process.

    What needs the network, a limit or the whole log is done here, in the files' order. Workers call
    `checkers`, `keys` and `robots` by name.
    """

    def __init__(
        self, settings: CountSettings, history: History | None, verifier: Verifier
    ) -> None:
        self.settings = settings
        self.history = history
        self.verifier = verifier
        self._keys: dict[str, Keys] = {}
        self.tally = new_tally(history, settings)
        self.left_out = Counter[str]()
        self.summaries: list[FileSummary] = []
        # Why each file that could not be read could not.
        self.unread: dict[str, str] = {}
        self.is_anonymised = False
        self.clients = ActivityTable() if settings.seeks_suspects else None
        # The addresses that DNS showed to be a crawler's, which no list may hold.
        self.confirmed: set[str] = set()
        self._finished: set[str] = set()
        self.traffic = Traffic()
        # Of the file being read, which may yet turn out to be unreadable.
        self._counts, self._traffic = FileCounts(), Traffic()
        self._lines_before: dict[int, int] = {}
        # Samples of the clients, people included: of all files, and of the one being read.
        self._clients: set[str] = set()
        self._sample: set[str] = set()
        self._hidden: dict[int, int] = {}
        # Only the other lines, in whichever file, can tell whether these were anonymised.
        self._zeroed: list[Hit] = []

    def read(self, names: dict[str, str], workers: int | None) -> None:
        """Reads the logs, which `names` gives by their paths."""
        shards: list[LogShard] = []
        size = 0
        stamps = {path: stamp_of(path) for path in names}
        for path, name in names.items():
            spans, more = ranges_of(path, stamps[path])
            size += more
            for span in spans:
                shards.append(LogShard(len(shards) + 1, path, name, span))
        workers = workers or min(Engine().size(), size // _BYTES_A_WORKER, _MOST_WORKERS)
        workers = min(workers, len(shards)) if all(map(is_on_disk, names)) else 1
        start = partial(ShardWorker, self.settings)
        due = (shard for shard in shards if shard.path not in self._finished)
        with closing(results_in_order(start, due, self, workers)) as parts:
            for part in parts:
                if part.shard.path not in self._finished:
                    self._add(part)
        self._count_zeroed()
        self._renumber_examples()

    def checkers(self, tokens: set[str]) -> dict[str, AddressChecker]:
        return self.verifier.checkers(tokens)

    def keys(self, signer: str) -> Keys:
        """One copy for the whole run, so that every process judges alike."""
        if signer not in self._keys:
            self._keys[signer] = self.verifier.keys.waiting(signer, "")
        return self._keys[signer]

    def robots(self, question: str, about: object) -> object:
        return getattr(self.history, question)(about)

    def hidden_bits(self) -> HiddenBits:
        """How the clients' addresses were anonymised, as far as the logs have been read."""
        return {**self._hidden, **hidden_bits(self._clients)}

    def _add(self, part: PartialCounts) -> None:
        self._lines_before[part.shard.number] = self._counts.last_line
        self.tally.merge(part.tally)
        self._traffic.merge(part.traffic)
        if self.clients:
            self.clients.add(part.footprints)
        for host, hits in part.left_out.items():
            count_host(self.left_out, host, hits)
        if len(self._sample) < MOST_SAMPLED:
            self._sample |= part.clients
        if self.history:
            for problem, host in part.robots_errors.items():
                self.history.errors.setdefault(problem, host)
        self._zeroed += [hit for hit in part.unsettled if may_be_zeroed(hit.address)]
        self._count([hit for hit in part.unsettled if not may_be_zeroed(hit.address)], {})
        if len(self._zeroed) > max(self.settings.hits_per_load or 0, _MOST_ZEROED_WAITING):
            self._count_zeroed()
        if part.counts:
            self._counts.extend(part.counts)
        if part.error or self._counts.ends_file or self._counts.is_hopeless:
            self._finish_file(part)

    def _finish_file(self, part: PartialCounts) -> None:
        path = part.shard.path
        if part.error:
            self.unread[path] = part.error
        else:
            try:
                summary = self._counts.summary(part.shard.name, self.settings.log_format)
                self.summaries.append(summary)
                self.traffic.merge(self._traffic)
            except InputError as error:
                self.unread[path] = str(error)
        self._finished.add(path)
        self._take_sample()
        self._counts, self._traffic, self._sample = FileCounts(), Traffic(), set()

    def _take_sample(self) -> None:
        # One server, or one month, may be anonymised among others. One address is no sign of it.
        if len(self._sample) > 1:
            for size, bits in hidden_bits(self._sample).items():
                self._hidden[size] = max(bits, self._hidden.get(size, 0))
        if len(self._clients) < _MOST_CLIENTS:
            self._clients |= self._sample

    def _count_zeroed(self) -> None:
        if self._zeroed:
            self._take_sample()
            hidden = self.hidden_bits()
            self.is_anonymised |= bool(hidden)
            self._count(self._zeroed, hidden)
            self._zeroed = []

    def _count(self, hits: list[Hit], hidden: HiddenBits) -> None:
        if not hits:
            return
        if self.history:
            self.history.load(hit.host for hit in hits)
        verdicts = verdicts_on(hits, self.verifier, hidden)
        self.tally.add(hits, verdicts)
        if self.clients and len(self.confirmed) < _MOST_CLIENTS:
            pairs = zip(hits, verdicts, strict=True)
            self.confirmed.update(hit.address for hit, each in pairs if each.status == "verified")

    def _renumber_examples(self) -> None:
        """Gives the evidence its line in the whole file."""
        for example in self.tally.examples():
            hit = example.hit
            shard, line = divmod(hit.line, LINES_A_SHARD)
            # One hit may be several examples, and then it is met again as of shard 0.
            hit.line = self._lines_before.get(shard, 0) + line
