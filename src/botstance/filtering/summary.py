"""The counts of a run of `filter`, over one file or many."""

from collections import Counter
from collections.abc import Iterable
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct, structs

from botstance.census.timeline import hosts_of
from botstance.filtering.capture_in_force import CaptureAges
from botstance.filtering.marks import MarkedRows

MOST_HOSTS = 5_000
# The rows of one verdict, cause and code. A cause is the reason without its particulars.
_Tally = tuple[str, str, str, int]


class TopHosts(Struct, frozen=True):
    """Rows by host, for the hosts with most. A count may be short by `slack`."""

    rows: dict[str, int] = {}
    slack: int = 0

    def __add__(self, other: "TopHosts") -> "TopHosts":
        rows = Counter(self.rows)
        rows.update(other.rows)
        return TopHosts(dict(rows), self.slack + other.slack).cut(MOST_HOSTS)

    def cut(self, most: int) -> "TopHosts":
        if len(self.rows) <= most:
            return self
        ranked = self.ranked()
        return TopHosts(dict(ranked[:most]), self.slack + ranked[most][1])

    def ranked(self) -> list[tuple[str, int]]:
        return sorted(self.rows.items(), key=lambda each: (-each[1], each[0]))


class FilterSummary(Struct):
    tallies: list[_Tally] = []
    # The kept rows whose host's side files were read, and those whose home page was read too.
    kept_with_files: int = 0
    kept_with_home: int = 0
    # The kept rows that are that home page, and so had their own headers and tags read.
    kept_home_pages: int = 0
    # The kept rows that carried their own response headers, and the columns that held any.
    kept_with_headers: int = 0
    header_columns: list[str] = []
    formulas: int = 0
    ages: CaptureAges = CaptureAges()
    # The rows whose host has no capture, while the same host with or without `www` has one.
    with_twin_only: int = 0
    unknown_hosts: TopHosts = TopHosts()
    kept_hosts: TopHosts = TopHosts()

    @property
    def counts(self) -> Counter[tuple[str, str]]:
        """The rows by verdict and cause."""
        counts: Counter[tuple[str, str]] = Counter()
        for verdict, cause, _, count in self.tallies:
            counts[verdict, cause] += count
        return counts

    @property
    def codes(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for _, _, code, count in self.tallies:
            counts[code] += count
        return dict(sorted(counts.items()))

    def rows(self, verdict: str) -> int:
        return sum(each[-1] for each in self.tallies if each[0] == verdict)

    def __add__(self, other: "FilterSummary") -> "FilterSummary":
        names = (x for x in self.__struct_fields__ if x not in ("tallies", "header_columns"))
        return FilterSummary(
            _totalled(self.tallies + other.tallies),
            header_columns=sorted({*self.header_columns, *other.header_columns}),
            **{name: getattr(self, name) + getattr(other, name) for name in names},
        )

    def with_fewer_hosts(self, most: int) -> "FilterSummary":
        unknown, kept = self.unknown_hosts.cut(most), self.kept_hosts.cut(most)
        return structs.replace(self, unknown_hosts=unknown, kept_hosts=kept)


def summary_of(marked: MarkedRows, is_kept: pa.Array, counts_kept_hosts: bool) -> FilterSummary:
    """The counts of one batch."""
    indices, counts = pc.value_counts(marked.indices).flatten()
    used = marked.marks.select(["verdict", "cause", "code"]).take(indices).to_pydict().values()
    tallies = _totalled(zip(*used, counts.to_pylist(), strict=True))
    summary = FilterSummary(tallies, ages=marked.ages)
    if marked.is_home_read is not None and marked.is_home is not None:
        is_home_read = marked.is_home_read.filter(is_kept)
        summary.kept_with_files = len(is_home_read) - is_home_read.null_count
        summary.kept_with_home = is_home_read.true_count
        summary.kept_home_pages = pc.and_(marked.is_home, is_kept).true_count
    if has_headers := marked.has_headers:
        has_any = reduce(pc.or_, has_headers.values())
        summary.kept_with_headers = pc.and_(has_any, is_kept).true_count
        summary.header_columns = [title for title, each in has_headers.items() if each.true_count]
    if marked.has_twin_only is not None:
        summary.with_twin_only = marked.has_twin_only.true_count
    if summary.rows("unknown"):
        is_unknown = pc.equal(marked.marks["verdict"], "unknown").take(marked.indices)
        summary.unknown_hosts = _top_hosts(marked.origins, is_unknown)
    if counts_kept_hosts:
        summary.kept_hosts = _top_hosts(marked.origins, is_kept)
    return summary


def _top_hosts(origins: pa.DictionaryArray, rows: pa.Array) -> TopHosts:
    hosts = hosts_of(origins.dictionary).dictionary_encode()
    found, counts = pc.value_counts(hosts.indices.take(origins.indices.filter(rows))).flatten()
    top = pc.array_sort_indices(counts, "descending")[: MOST_HOSTS + 2]
    names = hosts.dictionary.take(found.take(top)).to_pylist()
    pairs = zip(names, counts.take(top).to_pylist(), strict=True)
    return TopHosts({name: count for name, count in pairs if name}).cut(MOST_HOSTS)


def _totalled(tallies: Iterable[_Tally]) -> list[_Tally]:
    counts: Counter[tuple[str, str, str]] = Counter()
    for verdict, cause, code, count in tallies:
        counts[verdict, cause, code] += count
    return [(*key, count) for key, count in counts.items()]
