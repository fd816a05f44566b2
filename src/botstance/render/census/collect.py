"""What `census collect` and `census repair` did, for a terminal."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from botstance._util.wording import counted, listed
from botstance.census.manifest import StoreSource
from botstance.render.terminal import paragraph, table
from botstance.stance.capture import Failure

if TYPE_CHECKING:
    from botstance.census.collecting.archives.archive import Gaps
    from botstance.census.collecting.job import Collected
    from botstance.census.repair import Repaired

_COUNTS = ("rows", "captures", "duplicates", "bad", "other", "gaps", "pending", "retried")
_MOST_SOURCES = 12


def collect_text(result: "Collected") -> list[str]:
    sources = result.sources
    counts = [name for name in _COUNTS if name in _COUNTS[:4] or _total(sources, name)]
    groups = [(short_name(each), [each]) for each in sources]
    if len(sources) > 1:
        total = (f"all {len(sources):,}", sources)
        groups = [*groups, total] if len(sources) <= _MOST_SOURCES else [total]
    rows = [[title, *(f"{_total(group, name):,}" for name in counts)] for title, group in groups]
    lines = [*table(["Source", *(name.capitalize() for name in counts)], rows), ""]
    if result.failures:
        reasons = listed(f"{count:,} {failure}" for failure, count in result.failures.items())
        hosts = counted(sum(result.failures.values()), "host")
        lines += paragraph(f"No answer from {hosts}: {reasons}.")
    if result.unasked:
        reasons = listed(f"{count:,} {failure}" for failure, count in result.unasked.items())
        hosts = counted(sum(result.unasked.values()), "host")
        lines += paragraph(
            f"This machine could not ask {hosts}: {reasons}. Nothing is stored for them. "
            "Check the network, the proxy and 'ulimit -n', and run this again."
        )
    if private := result.failures.get(Failure.PRIVATE_ADDRESS):
        lines += paragraph(
            f"Private addresses are refused, which stopped {counted(private, 'host')}. "
            "To fetch listed hosts that are private, run this again with --allow-private."
        )
    if result.gaps:
        lines += (line for each in _gaps(result.gaps) for line in paragraph(each))
    if result.datasets:
        lines += paragraph(f"Only the hosts of {listed(result.datasets, 3)} were taken.")
    if result.undated:
        files = counted(sum(result.undated.values()), "file")
        lines += paragraph(
            f"No date was found for {files} in {listed(result.undated, 3)}. To use files over "
            "time, put the day in their path, as in HOST/2026-01-31.txt, or in a column 'time'."
        )
    added = [counted(result.added, "capture")] if result.added else []
    added += [f"the signals of {counted(result.signals, 'host')}"] if result.signals else []
    if added:
        done = f"Added {listed(added)} to {result.store}"
        return [*lines, *paragraph(f"{done}, snapshot {result.snapshot}.")]
    hint = " For a new snapshot, use --again." if _total(sources, "captures") else ""
    return [*lines, *paragraph(f"Nothing new for {result.store}.{hint}")]


def _gaps(gaps: "Gaps") -> Iterator[str]:
    if gaps.hosts:
        reasons = listed(f"{count:,} {reason}" for reason, count in gaps.hosts.items())
        hosts = counted(sum(gaps.hosts.values()), "host")
        yield (
            f"The archive showed nothing of {hosts}: {reasons}. These are gaps, and not sites "
            "without a robots.txt. The same command asks again where a reply failed or was blank."
        )
    if gaps.periods:
        yield (
            f"The hosts that it gave in this run lack a capture in {gaps.periods:,} of their weeks "
            "or months. There a host counts by its earlier capture, if it has one."
        )
    if gaps.twin_periods:
        yield (
            f"In {gaps.twin_periods:,} of those it has the same host with or without www, which "
            "may serve another file, and was not taken. To have that too, list it as well."
        )
    if gaps.replays:
        yield (
            f"It lists {counted(gaps.replays, 'capture')} that it did not give. Each is stored as "
            "unreachable, and the same command asks again."
        )
    if gaps.twins:
        yield (
            f"It has {counted(gaps.twins, 'host')} only with, or only without, www. They are "
            "stored under that name; `filter --share-www` lets it speak for the listed one."
        )


def repair_text(result: "Repaired") -> list[str]:
    if not result.damaged:
        return paragraph(f"No file of {result.store} is damaged.")
    rows = [[each.file, f"{each.rows:,}", f"{each.lost:,}"] for each in result.damaged]
    unknown = f" The body of {counted(result.unknown, 'capture')} was lost, which makes it unknown."
    return [
        *table(["Damaged file", "Rows", "Lost"], rows),
        "",
        *paragraph(
            f"Repaired {result.store}. What was left of these files is in its folder 'damaged'."
            f"{unknown if result.unknown else ''} To get back what was lost, collect the same "
            "sources again. Until then, a site whose capture was lost counts by its previous one."
        ),
    ]


def short_name(source: StoreSource) -> str:
    return source.name.replace("\\", "/").rpartition("/")[2] or source.name


def _total(sources: Sequence[StoreSource], count: str) -> int:
    return sum(getattr(each, count) for each in sources)
