"""Count one shard of a log, in any process."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from botstance.errors import InputError
from botstance.logs.counting.crawlers import CrawlerTally, QuickVerifier
from botstance.logs.counting.footprints import Footprints
from botstance.logs.counting.totals import Traffic
from botstance.logs.history import BorrowedHistory, History
from botstance.logs.hit import Hit, on_site
from botstance.logs.reading.collector import RequestCounter
from botstance.logs.reading.file_counts import FileCounts
from botstance.logs.reading.reader import BATCH_CHUNKS, ByteRange, LogReader
from botstance.logs.reading.rotation import RotatedError
from botstance.parallel.engines import Ask
from botstance.registry import Registry
from botstance.verification import proxy_predicate
from botstance.verification.signatures.signers import Signers

# A shard numbers its lines from a multiple of this, until those before it have been counted.
LINES_A_SHARD = 1 << 36
_MOST_UNSETTLED = 20_000
# So few stay in the processor's cache between being read and being counted.
_BATCH_HITS = 200


class LogShard(NamedTuple):
    # From 1, over all files.
    number: int
    path: str
    name: str
    span: ByteRange


class Settings(NamedTuple):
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

    def __init__(self, settings: Settings, ask: Ask) -> None:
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


def new_tally(history: History | None, settings: Settings) -> CrawlerTally:
    if history is None:
        return CrawlerTally(None, settings.keeps_urls)
    registry = settings.registry
    return CrawlerTally(lambda token, host, time: history.window(host, registry[token], time))
