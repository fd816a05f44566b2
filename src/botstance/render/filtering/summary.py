"""What `filter` prints: files, verdicts, the opt-outs checked, the next step, a reproduction."""

import shlex
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from datetime import timedelta
from itertools import accumulate

from botstance._util.wording import counted, listed
from botstance.filtering.capture_in_force import DAYS_OF_NOW
from botstance.filtering.manifest import Reproduction
from botstance.filtering.reason_codes import VERDICTS
from botstance.filtering.row_judge import FilterOptions
from botstance.filtering.run import FilterResult
from botstance.filtering.summary import FilterSummary
from botstance.inputs.datasets.dates import time_of
from botstance.render.document import Table
from botstance.render.formats import text_table
from botstance.render.terminal import paragraph, safe
from botstance.signals.preferences import DECLARED_USES

_MOST_HOSTS = 5
# The codes of unknown rows, by what would settle them.
_LACKING = {"not-stored", "http-only", "not-captured-yet", "capture-undated", "capture-too-old"}
_PASSING = {"robots-unreachable", "tdmrep-unread", "ai-txt-unread", "side-files-too-old"}
_OF_DATES = {"no-date", "ambiguous-date", "invalid-date"}
_OF_ROWS = {"no-url", "invalid-url", "malformed-row"}
_MISMATCHES = {
    "missing": "Not in the input",
    "unlisted": "Not in the manifest",
    "input": "The input differs",
    "failed": "Could not be filtered",
    "output": "The output differs",
}


def summary_text(
    summary: FilterSummary,
    options: FilterOptions,
    uses: Set[str | None],
    sources: Sequence[str],
    census: str,
    has_fetched: bool,
) -> list[str]:
    counts = summary.counts
    totals = ", ".join(f"{summary.rows(verdict):,} {verdict}" for verdict in VERDICTS)
    lines = [f"{counted(counts.total(), 'row')}: {totals}"]
    order = sorted(counts, key=lambda key: (VERDICTS.index(key[0]), -counts[key], key[1]))
    if rows := [(verdict, counts[verdict, cause], cause) for verdict, cause in order]:
        lines += text_table(Table("verdicts", "", ("Verdict", "Rows", "Reason"), rows))
        lines += ["", *(line for each in ages_of(summary) for line in paragraph(each))]
    if summary.rows("keep"):
        lines += ["", *_coverage(summary, uses)]
    if summary.formulas:
        lines.append(f"{counted(summary.formulas, 'formula')} made text with a leading apostrophe.")
    if summary.rows("unknown"):
        collect = _collect_command(options, sources, census)
        lines += ["", *_unknown_hosts(summary), *_step(summary, options, collect, has_fetched)]
    return lines


def _unknown_hosts(summary: FilterSummary) -> Iterator[str]:
    hosts = summary.unknown_hosts
    if ranked := hosts.ranked()[:_MOST_HOSTS]:
        named = (f"{host} ({'at least ' * bool(hosts.slack)}{count:,})" for host, count in ranked)
        yield from paragraph(f"Most unknown rows: {listed(named)}.")


def _collect_command(options: FilterOptions, sources: Sequence[str], census: str) -> str:
    columns = [f"--column={each}" for each in options.column]
    inputs = sources if len(sources) == 1 and sources[0] != "-" else ["INPUT"]
    return shlex.join(["botstance", "census", "collect", *inputs, *columns, "--out", census])


def _step(
    summary: FilterSummary, options: FilterOptions, collect: str, fetched: bool
) -> Iterator[str]:
    """The one step that could settle most of the unknown rows."""
    is_dated = options.date is not None or options.date_column is not None
    steps: Counter[str] = Counter()
    for verdict, cause, code, count in summary.tallies:
        is_past = is_dated and "now: " not in cause
        if verdict != "unknown":
            continue
        if code in _OF_DATES or code in _OF_ROWS:
            steps["dates" if code in _OF_DATES else "rows"] += count
        elif code in _LACKING and is_past:
            steps["archive"] += count
        elif code == "rsl-unread" and not is_past:
            steps["signals"] += count
        elif code in _LACKING | _PASSING and not is_past:
            steps["fetch"] += count
    twins = 0 if options.share_www else summary.with_twin_only
    step, count = max(sorted(steps.items()), key=lambda each: each[1], default=("", 0))
    if twins and 2 * twins >= count:
        yield from paragraph(
            f"Next: add --share-www. For {counted(twins, 'row')} the store has the same host with "
            "or without www, whose file would then count."
        )
    elif step == "archive":
        span = summary.ages.span
        first, last = time_of(span[0]).date() - timedelta(DAYS_OF_NOW), time_of(span[1]).date()
        yield from paragraph(
            f"Next: take past files from an archive, for {counted(count, 'row')}. Only a capture "
            "dated by then speaks for a dated row, and --fetch cannot make one."
        )
        yield safe(f"  {collect} --archive wayback --from {first} --to {last}")
    elif step == "signals":
        yield from paragraph(f"Next: read the licences of the sites of {counted(count, 'row')}.")
        yield safe(f"  {collect} --signals")
    else:
        rows = counted(count, "row")
        fetch = f"Next: add --fetch, which asks again wherever that may help: up to {rows}."
        if fetched:
            fetch = (
                f"The hosts of {rows} gave no usable answer, and each row's reason says why. A "
                "later run asks again after a passing fault. Private hosts need --allow-private."
            )
        yield from paragraph(
            {
                "fetch": fetch,
                "dates": f"Next: mend the dates of {rows}. Write them as YYYY-MM-DD.",
                "rows": f"Next: mend {rows} with no URL, an invalid one or too many cells.",
                "": "No option settles these rows. Leave them out, or have the sites read.",
            }[step]
        )


def ages_of(summary: FilterSummary) -> Iterator[str]:
    ages = summary.ages
    if ages.at_date:
        yield f"At the rows' dates, their captures were {_spread(ages.at_date)}."
    if ages.today:
        whose = "latest captures" if ages.at_date else "captures"
        yield f"Today the rows' {whose} are {_spread(ages.today)}."
    if ages.undated:
        yield f"The age is unknown for {counted(ages.undated, 'row')} whose capture has no date."
    if not (ages.at_date or ages.today or ages.undated):
        yield "No row had a capture in force."


def _spread(rows_by_age: dict[int, int]) -> str:
    days = sorted(rows_by_age)
    if len(days) == 1:
        return f"{counted(days[0], 'day')} old" if days[0] else "less than a day old"
    totals = list(accumulate(rows_by_age[each] for each in days))
    median = days[bisect_left(totals, totals[-1] / 2)]
    return f"{days[0]:,} to {counted(days[-1], 'day')} old, with a median of {median:,}"


def opt_outs_checked(
    summary: FilterSummary, uses: Set[str | None]
) -> tuple[dict[str, int], list[str]]:
    """The kept rows to which each kind of opt-out was applied, and remarks on that."""
    kept = summary.rows("keep")
    if uses.isdisjoint(DECLARED_USES):
        note = "Only the rules of robots.txt were checked: no other opt-out covers this question."
        return {"robots.txt": kept}, [note]
    is_training, notes = "training" in uses, []
    side_files = "TDMRep, ai.txt and RSL licences" if is_training else "RSL licences"
    checked = {
        "robots.txt, with its Content-Signal and Content-Usage": kept,
        side_files: summary.kept_with_files,
    }
    if summary.header_columns:
        checked["the row's own response headers"] = summary.kept_with_headers
        counting = "noai, noimageai, TDMRep, " if is_training else ""
        notes.append(
            f"A row's own {counting}Content-Signal and Content-Usage counted, from the headers in "
            f"{listed(map(repr, summary.header_columns), most=5)}."
        )
    own = f"the page's own {'' if summary.header_columns else 'headers and '}tags"
    checked[own] = summary.kept_home_pages
    if summary.kept_with_home:
        notes.append(
            "Of a site's pages only the home page was read, and it speaks for itself alone."
        )
    if is_training and summary.kept_with_home:
        notes.append(
            "Terms that a home page links were searched where they could be read. A clause that "
            "may reserve training makes a site's rows unknown, for a person to confirm."
        )
    return checked, notes


def _coverage(summary: FilterSummary, uses: Set[str | None]) -> Iterator[str]:
    kept = summary.rows("keep")
    checked, notes = opt_outs_checked(summary, uses)
    if len(checked) > 1:
        header = f"Opt-outs, for the {counted(kept, 'kept row')}", "Checked", "Not checked"
        rows = [(name, count, kept - count) for name, count in checked.items()]
        yield from text_table(Table("checked", "", header, rows))
        if summary.kept_with_files < kept:
            notes.append(
                f"For {counted(kept - summary.kept_with_files, 'kept row')} the store holds only "
                "robots.txt. `botstance census collect --signals` reads the rest for listed hosts."
            )
    yield from (line for each in notes for line in paragraph(each))


def files_text(result: FilterResult) -> Iterator[str]:
    failed = len(result.errors)
    written = len(result.files) - failed - result.resumed
    yield (
        f"{counted(len(result.files), 'file')}: {written:,} filtered, "
        f"{result.resumed:,} already done, {failed:,} failed"
    )
    if result.skipped:
        yield from paragraph(f"Left out as no data: {_names(sorted(set(result.skipped)))}.")
    if result.left_over:
        names = _names(result.left_over)
        yield from paragraph(f"Still in the folder from an earlier run, and in no count: {names}.")


def reproduction_text(result: Reproduction) -> Iterator[str]:
    if result.mismatches:
        yield "Not reproduced."
    else:
        yield f"Reproduced: {counted(result.files, 'file')} as in the manifest, byte for byte."
    for mismatch, names in result.mismatches.items():
        yield from paragraph(f"{_MISMATCHES[mismatch]}: {_names(names)}.")
    if "output" in result.mismatches:
        changed = (
            f"At least {counted(result.rows_changed, 'row')} changed."
            if result.rows_changed
            else "No code's count changed: evidence or spelling did, or rows swapped codes."
        )
        rules = "The rules of `filter` changed after this manifest was written; see the changelog. "
        yield from paragraph(changed if result.is_same_rules else rules + changed)
    if not result.is_same_store:
        yield "The store is not the one that the manifest records."
    if not result.is_same_registry:
        yield "The registry is not the one that the manifest records."
    for name, before, after in result.versions:
        yield safe(f"{name} was {before}, and is {after}.")
    for code, was, has_become in result.codes:
        yield safe(f"Rows with the code {code}: {was:,} in the manifest, {has_become:,} now.")


def _names(names: list[str]) -> str:
    return safe(listed(names, most=5))
