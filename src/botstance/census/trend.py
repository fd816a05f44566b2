"""The `census trend` job: counts over the captures in force at the end of each week or month.

A capture adds to the counts in its own period, and is taken away in that of its site's next one.
So the work grows with the captures, however many periods there are.
"""

from calendar import monthrange
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from botstance._util.intervals import share_fields
from botstance.census.body_verdicts import Method
from botstance.census.counts import Group
from botstance.census.database import KNOWN, Database, open_database
from botstance.census.packed_verdicts import unpacking
from botstance.census.report import Captured
from botstance.census.splits import COLLECTIONS, Grouping, SiteSplit
from botstance.census.sql_text import literal
from botstance.census.store import Store
from botstance.errors import InputError
from botstance.parallel.engines import Engine

Every = Literal["week", "month"]
TREND_TOKENS = ("GPTBot", "ClaudeBot", "Google-Extended", "CCBot", "OAI-SearchBot")
# Over 50 years of weeks, which only a wrong date needs.
MOST_PERIODS = 3_000

# Each measure, as a condition on a verdict's fields.
MEASURES = {
    "named": "{named}",
    "root_disallowed": "NOT {root_allowed}",
    "closed": "{access} = 'closed'",
    "closed_by_name": "{access} = 'closed' AND {named}",
}
# A body's answers are the bits of a few words. A column for each takes a quarter more time.
_BITS_A_WORD = 62
_STATES = _PARSED, _NO_RULES, _UNKNOWN = range(3)

# By group number (None for all) and period: the fresh sites, then how far each count moves.
_Steps = dict[int | None, dict[int, list[int]]]


class TrendPeriod(Struct, frozen=True):
    """The sites with a capture in force on `date`, the period's last day, by its outcome."""

    date: date
    # Parsed: the denominator of every share.
    sites: int
    no_rules: int
    unknown: int
    # Those of `sites` that were captured within the period. The rest are carried forward.
    fresh: int


class TrendPoint(Struct, frozen=True):
    """A token's counts in one period, each of `sites`."""

    date: date
    token: str
    sites: int
    named: int
    root_disallowed: int
    closed: int
    closed_by_name: int

    def row(self) -> dict[str, object]:
        """The fields, and for each measure its share and the bounds of its Wilson interval."""
        row = structs.asdict(self)
        for measure in MEASURES:
            for name, value in share_fields(row[measure], self.sites).items():
                row[f"{measure}_{name}"] = value
        return row


class GroupTrend(NamedTuple):
    """One group's counts. The series runs by date, then by token."""

    periods: list[TrendPeriod]
    series: list[TrendPoint]


class Trend(NamedTuple):
    method: Method
    every: Every
    tokens: Sequence[str]
    panel: bool
    # Of all the store's captures. The undated ones are in no period.
    captured: Captured
    by: str | None
    # For all sites under None, then for each group.
    timelines: dict[Group, GroupTrend]
    # On the labels.
    note: str = ""

    @property
    def periods(self) -> list[TrendPeriod]:
        return self.timelines[None].periods

    @property
    def series(self) -> list[TrendPoint]:
        return self.timelines[None].series

    def columns(self) -> list[str]:
        """The keys of `rows`, which may be empty."""
        return ["group"] * bool(self.by) + [*TrendPoint(date.min, "", 0, 0, 0, 0, 0).row()]

    def rows(self) -> list[dict[str, object]]:
        """One flat table. With a split, `group` leads, and is None for all sites together."""
        return [
            ({"group": group} if self.by else {}) | point.row()
            for group, timeline in self.timelines.items()
            for point in timeline.series
        ]


def run_trend(
    store: Store,
    method: Method,
    engine: Engine,
    tokens: Sequence[str],
    every: Every = "month",
    *,
    grouping: Grouping,
    panel: bool = False,
    since: date | None = None,
    until: date | None = None,
) -> Trend:
    """The store's trend, from the period of `since` to that of `until`.

    A panel keeps only the sites that have a parsed capture in force in every period.
    """
    if every not in ("week", "month"):
        raise InputError(f"a trend goes by 'week' or 'month', not {every!r}")
    with open_database(method, engine) as database:
        database.add_store(store)
        ((first, last, undated),) = database.sql.execute(
            "SELECT min(time)::DATE, max(time)::DATE, count(*) - count(time) FROM stored"
        ).fetchall()
        captured = Captured(first, last, undated, store.sha256())
        ends = _period_ends(captured, every, since, until)
        split = grouping.split(database.sql, "stored")
        steps = _count(database, tokens, every, ends, split, panel) if ends else {}
    timelines: dict[Group, GroupTrend] = {None: _timeline(steps.get(None, {}), ends, tokens)}
    for number, group in enumerate(split.groups if split else ()):
        if number in steps:
            timelines[group] = _timeline(steps[number], ends, tokens)
    name, note = (split.name, split.note) if split else (None, "")
    return Trend(method, every, tokens, panel, captured, name, timelines, note)


def _period_ends(
    captured: Captured, every: Every, since: date | None, until: date | None
) -> list[date]:
    """Each period's last day. None lies before the first capture's or after the last one's."""
    if since and until and since > until:
        raise InputError(f"the first date, {since}, is after the second, {until}")
    if captured.first is None or captured.last is None:
        return []
    first = _end_of(max(captured.first, since or date.min), every)
    last = _end_of(min(captured.last, until or date.max), every)
    if first > last:
        raise InputError(
            f"no period to count: the captures run from {captured.first} to {captured.last}"
        )
    ends = [first]
    while ends[-1] < last:
        if len(ends) == MOST_PERIODS:
            raise InputError(
                f"{first} to {last} is over {MOST_PERIODS:,} {every}s; "
                "choose a span with --from and --to"
            )
        ends.append(_end_of(ends[-1] + timedelta(1), every))
    return ends


def _end_of(day: date, every: Every) -> date:
    days = 6 - day.weekday() if every == "week" else monthrange(day.year, day.month)[1] - day.day
    return day + min(timedelta(days), date.max - day)


def _add_answers(database: Database, tokens: Sequence[str]) -> list[str]:
    """Add `trend_answers`, with each capture's state, and its answers as the bits of words.

    Returns the SQL for each count's 0 or 1: the three states, then each token's measures.
    """
    tests = [
        test.format_map(unpacking(f"code{number}"))
        for number in range(len(tokens))
        for test in MEASURES.values()
    ]
    counts = [f"(state = {state})::INT" for state in _STATES]
    bits: dict[str, list[str]] = {}
    for index, test in enumerate(tests):
        word, bit = divmod(index, _BITS_A_WORD)
        bits.setdefault(f"word{word}", []).append(f"if({test}, {1 << bit}::BIGINT, 0)")
        counts.append(f"if(state = {_PARSED}, word{word} >> {bit} & 1, 0)")
    words = ", ".join(f"{' + '.join(each)} AS {word}" for word, each in bits.items())
    codes = ", ".join(
        f"verdict_of(agents, wildcard, {literal(token)}) AS code{number}"
        for number, token in enumerate(tokens)
    )
    database.sql.execute(
        f"""CREATE TABLE trend_answers AS
        SELECT body_key, {words} FROM (SELECT body_key, {codes} FROM judged);
        CREATE OR REPLACE TABLE trend_answers AS
        SELECT id, {", ".join(bits)}, CASE WHEN outcome = 'parsed' THEN {_PARSED}
            WHEN outcome IN {KNOWN} THEN {_NO_RULES} ELSE {_UNKNOWN} END::TINYINT AS state
        FROM outcomes JOIN trend_answers USING (body_key)"""
    )
    return counts


def _add_spans(database: Database, every: Every, ends: list[date], site: str, group: str) -> None:
    """Add `trend_spans`: each capture that is in force from `period` until `next_period`."""
    start = f"date_trunc('{every}', DATE '{ends[0]}')"
    weeks = f"date_diff('day', {start}, day) // 7"
    period = weeks if every == "week" else f"date_diff('month', {start}, day)"
    database.sql.execute(
        f"""CREATE OR REPLACE TABLE trend_spans AS
        SELECT * EXCLUDE (day), day >= {start} AS is_fresh FROM (
            SELECT md5_number({site}) AS site, time, id, ({group})::TINYINT AS grp,
                time::DATE AS day, greatest({period}, 0)::SMALLINT AS period
            FROM stored WHERE day <= DATE '{ends[-1]}'
        ) JOIN trend_answers USING (id);
        CREATE OR REPLACE TABLE trend_spans AS
        SELECT * EXCLUDE (time, id), lead(period, 1, {len(ends)})
            OVER (PARTITION BY site ORDER BY time, id) AS next_period
        FROM trend_spans QUALIFY next_period > period"""
    )


def _steps(database: Database, counts: list[str], panel: bool) -> _Steps:
    spans = "trend_spans"
    if panel:
        # A site stays in its first group, so that each group is a fixed panel too.
        spans = f"""(SELECT * EXCLUDE (grp), first_grp AS grp FROM trend_spans JOIN (
            SELECT site, arg_min(grp, period) AS first_grp FROM trend_spans GROUP BY site
            HAVING min(period) = 0 AND bool_and(state = {_PARSED})) USING (site))"""
    kept = "grp, state, is_fresh, COLUMNS('^word')"
    rows = database.sql.execute(
        f"""SELECT grp, period, sum(if(is_fresh AND step > 0 AND state = {_PARSED}, step, 0)),
            {", ".join(f"sum(step * {count})" for count in counts)}
        FROM (
            SELECT {kept}, unnest([period, next_period]) AS period, unnest([n, -n]) AS step
            FROM (SELECT {kept}, period, next_period, count(*) AS n FROM {spans} GROUP BY ALL)
        ) GROUP BY period, ROLLUP (grp)"""
    ).fetchall()
    steps: _Steps = {}
    for number, index, *values in rows:
        steps.setdefault(number, {})[index] = values
    return steps


def _count(
    database: Database,
    tokens: Sequence[str],
    every: Every,
    ends: list[date],
    split: SiteSplit | None,
    panel: bool,
) -> _Steps:
    counts = _add_answers(database, tokens)

    def steps_by(site: str, group: str) -> _Steps:
        _add_spans(database, every, ends, site, group)
        return _steps(database, counts, panel)

    group = "0"
    if split:
        group = f"list_position([{', '.join(map(literal, split.groups))}], {split.sql}) - 1"
    steps = steps_by("host", group)
    if split and not split.is_joined and split.name.lower() in COLLECTIONS:
        # As in a report, a site counts in each set that holds it, and once among all sites.
        steps = steps_by(f"host || ' ' || ({group})", group) | {None: steps.get(None, {})}
    return steps


def _timeline(steps: dict[int, list[int]], ends: list[date], tokens: Sequence[str]) -> GroupTrend:
    totals = [0] * (len(_STATES) + len(MEASURES) * len(tokens))
    timeline = GroupTrend([], [])
    for index, day in enumerate(ends):
        fresh, *moves = steps.get(index, [0])
        if moves:
            totals = [total + move for total, move in zip(totals, moves, strict=True)]
        sites, no_rules, unknown, *counts = totals
        timeline.periods.append(TrendPeriod(day, sites, no_rules, unknown, fresh))
        timeline.series.extend(
            TrendPoint(day, token, sites, *counts[start : start + len(MEASURES)])
            for start, token in zip(range(0, len(counts), len(MEASURES)), tokens, strict=True)
        )
    return timeline
