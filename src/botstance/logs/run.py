"""Count logs shard by shard, in one process or several, and add the counts up.

The same files always give the same partial counts, which are added up in the same order. So the
number of processes changes nothing, even where a count is bounded.
"""

from collections import Counter
from contextlib import closing
from functools import partial

from botstance.errors import InputError
from botstance.logs.counting.totals import Traffic
from botstance.logs.history import History
from botstance.logs.hit import Hit, count_host, may_be_zeroed, verdicts_on
from botstance.logs.pieces import (
    LINES_A_SHARD,
    LogShard,
    PartialCounts,
    Settings,
    ShardWorker,
    new_tally,
)
from botstance.logs.reading.collector import MOST_SAMPLED
from botstance.logs.reading.file_counts import FileCounts, FileSummary
from botstance.logs.reading.reader import ranges_of
from botstance.logs.reading.rotation import is_on_disk, stamp_of
from botstance.logs.suspects.clients import ActivityTable
from botstance.parallel.engines import Engine, results_in_order
from botstance.verification import Verifier, hidden_bits
from botstance.verification.checker import Checker
from botstance.verification.ranges import HiddenBits
from botstance.verification.signatures.keys import Keys

# Less than this is read in the time that it takes to start a worker.
_BYTES_A_WORKER = 16 << 20
# Each takes memory, and past these the one process that adds up is what the others wait for.
_MOST_WORKERS = 8
_MOST_CLIENTS = 50_000
_MOST_ZEROED_WAITING = 50_000


class Run:
    """The counts of some logs, in the main process.

    What needs the network, a limit or the whole log is done here, in the files' order. Workers call
    `checkers`, `keys` and `robots` by name.
    """

    def __init__(self, settings: Settings, history: History | None, verifier: Verifier) -> None:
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

    def checkers(self, tokens: set[str]) -> dict[str, Checker]:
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
