"""The `census diff` job: what changed for the sites that two censuses share."""

from datetime import date
from typing import NamedTuple

from botstance.census.body_verdicts import Method
from botstance.census.counts import CountedTable, Group, count
from botstance.census.database import KNOWN, Database, latest_captures
from botstance.census.packed_verdicts import UNBOUND, unpacking
from botstance.census.report import Captured, captures_in
from botstance.census.splits import SiteSplit
from botstance.census.store import Store
from botstance.census.tables.model import (
    SITES,
    Basis,
    Column,
    CountQuery,
    FactQuery,
    ReportTopic,
    steps,
)
from botstance.errors import InputError
from botstance.registry import Registry

_BOTH, _COMPARED = "@both", "@compared"
_IN_BOTH = "old_outcome NOT NULL AND new_outcome NOT NULL"
CHANGES = Basis(
    "pairs",
    "old_outcome, new_outcome, old_body, new_body, compared",
    f"""SELECT grp, site, sum(n) AS n, a.agents AS old_agents, b.agents AS new_agents,
        coalesce(a.wildcard, {UNBOUND}) AS old_wildcard,
        coalesce(b.wildcard, {UNBOUND}) AS new_wildcard
    FROM weights LEFT JOIN old_judged AS a ON a.body_key = old_body
        LEFT JOIN new_judged AS b ON b.body_key = new_body
    WHERE compared GROUP BY ALL""",
    {SITES: "true", _BOTH: _IN_BOTH, _COMPARED: "compared"},
)
_OLD, _NEW = unpacking("old_code"), unpacking("new_code")
_OLD_CODE = "verdict_of(old_agents, old_wildcard, token)"
_NEW_CODE = "verdict_of(new_agents, new_wildcard, token)"
_SHIFTS = FactQuery(
    "shifts",
    f"""SELECT grp, site, token, n,
        nullif({_OLD["access"]}, 'unknown') AS before, nullif({_NEW["access"]}, 'unknown') AS after,
        before = 'closed' AS was_closed, after = 'closed' AS is_closed,
        {_OLD["named"]} AS was_named, {_NEW["named"]} AS is_named,
        NOT {_OLD["root_allowed"]} AS was_barred, NOT {_NEW["root_allowed"]} AS is_barred
    FROM (
        SELECT grp, site, token, sum(n) AS n, {_OLD_CODE} AS old_code, {_NEW_CODE} AS new_code
        FROM profiles, tokens GROUP BY ALL
    )""",
)
_MOVES = FactQuery(
    "moves",
    f"""SELECT grp, site, sum(n) AS n, old_outcome, new_outcome, compared,
        old_body IS DISTINCT FROM new_body AS edited, false AS changed
    FROM weights GROUP BY ALL
    UNION ALL BY NAME
    SELECT grp, site, n, true AS changed FROM profiles
    WHERE list_bool_or(list_transform(
        ['*'] || coalesce(map_keys(old_agents), []) || coalesce(map_keys(new_agents), []),
        lambda token: nullif({unpacking(_OLD_CODE)["access"]}, 'unknown')
            <> nullif({unpacking(_NEW_CODE)["access"]}, 'unknown')
    ))""",
)
_TRANSITIONS = FactQuery(
    "transitions",
    """SELECT grp, site, old_outcome || ' to ' || new_outcome AS transition, sum(n) AS n
    FROM weights WHERE old_outcome <> new_outcome GROUP BY ALL""",
)

_SIDE = "host, rank, columns, source, outcome, body_key"


def _flips(state: str, word: str = "blocked") -> list[Column]:
    return [
        Column("before", f"{word.title()} before", f"was_{state}", _COMPARED, shows_share=True),
        Column("after", f"{word.title()} after", f"is_{state}", _COMPARED, shows_share=True),
        Column("newly", f"Newly {word}", f"is_{state} AND NOT was_{state}", _COMPARED),
        Column("no-longer", f"No longer {word}", f"was_{state} AND NOT is_{state}", _COMPARED),
    ]


def changes(registry: Registry) -> ReportTopic:
    sites = [
        ("both", "In both", _IN_BOTH, SITES),
        (
            "gained",
            "Gained: only in the new",
            "old_outcome IS NULL AND new_outcome NOT NULL",
            SITES,
        ),
        ("lost", "Lost: only in the old", "new_outcome IS NULL AND old_outcome NOT NULL", SITES),
        ("compared", "Compared: in both, and known in both", "compared", _BOTH),
        ("edited", "... with another file", "compared AND edited", _COMPARED),
        ("changed", "... with another answer for some crawler", "changed", _COMPARED),
    ]
    closed = [*_flips("closed"), Column("changed", "Any change", "before <> after", _COMPARED)]
    tokens = [token.token for token in registry.tokens]
    note = "Any change: a move between open, mostly open, mostly blocked and blocked."
    return ReportTopic(
        "changes",
        "What changed",
        "Only sites in both are compared. One that was denied or unreachable on either side is "
        "left out, and one with no file is open.",
        [
            CountQuery("closed", "Blocked everywhere", _SHIFTS, "token", closed, note, tokens),
            CountQuery(
                "root", "Home page blocked", _SHIFTS, "token", _flips("barred"), rows=tokens
            ),
            CountQuery("named", "Named", _SHIFTS, "token", _flips("named", "named"), rows=tokens),
            steps("sites", "Sites", _MOVES, sites),
            CountQuery(
                "transitions",
                "Changes of outcome",
                _TRANSITIONS,
                "transition",
                [Column("sites", "Sites", "true", _BOTH, shows_share=True)],
            ),
        ],
    )


class CensusDiff(NamedTuple):
    method: Method
    old: Captured
    new: Captured
    topic: ReportTopic
    split: SiteSplit | None
    counted: dict[Group, dict[str, CountedTable]]
    # The compared sites whose old capture is also their new one.
    not_recaptured: int

    def sites(self, which: str) -> int:
        return self.counted[None]["sites"].rows[""][which].sites


def add_pairs(
    database: Database, old: Store, new: Store | None, since: date | None, until: date | None
) -> None:
    """Add the table `pairs`, with a row for each site of either side.

    The views of the old store start with `a_`, and those of a second one with `b_`.
    """
    if new is None and since and until and since > until:
        raise InputError(f"the first date, {since}, is after the second, {until}")
    database.add_store(old, "a_")
    if new is not None:
        database.add_store(new, "b_")
    if new is None and since is None:
        _add_first_captures(database, until)
    else:
        database.add_sites("old_sites", since, "a_")
    prefix = max(database.stores)
    database.add_sites("new_sites", until, prefix)
    database.sql.execute(
        f"""CREATE VIEW old_judged AS FROM a_judged;
        CREATE VIEW new_judged AS FROM {prefix}judged;
        CREATE TABLE old_side AS SELECT {_SIDE} FROM old_sites;
        CREATE TABLE new_side AS SELECT {_SIDE} FROM new_sites;
        CREATE TABLE pairs AS SELECT host, coalesce(b.rank, a.rank) AS rank,
            coalesce(b.columns, a.columns) AS columns, coalesce(b.source, a.source) AS source,
            a.outcome AS old_outcome, b.outcome AS new_outcome,
            CASE WHEN a.outcome = 'parsed' THEN a.body_key END AS old_body,
            CASE WHEN b.outcome = 'parsed' THEN b.body_key END AS new_body,
            coalesce(a.outcome IN {KNOWN} AND b.outcome IN {KNOWN}, false) AS compared
        FROM old_side AS a FULL JOIN new_side AS b USING (host);
        DROP TABLE old_side; DROP TABLE new_side"""
    )


def _add_first_captures(database: Database, until: date | None) -> None:
    """Make `old_sites` of each site's own first day, since a round of captures may take many.

    A site seen on one day only is gained, not old, if another had been captured again by then.
    """
    database.sql.execute(
        """CREATE VIEW site_days AS SELECT id, time, md5_number(host) AS site,
            coalesce(time, (SELECT min(time) FROM a_stored))::DATE AS day FROM a_stored;
        CREATE TABLE first_days AS
        SELECT site, min(day) AS first_day, max(day) AS last_day FROM site_days GROUP BY site"""
    )
    ((first, again),) = database.sql.execute(
        """SELECT min(day), min(day) FILTER (day > first_day)
        FROM site_days JOIN first_days USING (site)"""
    ).fetchall()
    if again is None:
        raise InputError("the store has no two dates of any site to compare; give a second store")
    if until and first > until:
        raise InputError(f"the first date, {first}, is after the second, {until}")
    firsts = f"""site_days JOIN first_days USING (site)
        WHERE day = first_day AND day <= '{until or "infinity"}'
            AND (day < last_day OR day < '{again}')"""
    database.sql.execute(
        f"{latest_captures('old_sites', firsts, 'site', 'a_')}; DROP TABLE first_days"
    )


def compare(database: Database, split: SiteSplit | None) -> CensusDiff:
    topic = changes(database.method.registry)
    counted = count(database.sql, CHANGES, topic.queries, split)
    _, old = captures_in(database, "old_sites", "a_")
    _, new = captures_in(database, "new_sites", max(database.stores))
    ((not_recaptured,),) = database.sql.execute(
        f"""SELECT count(*) FROM old_sites_ids SEMI JOIN new_sites_ids USING (id)
        WHERE {len(database.stores) == 1} AND outcome IN {KNOWN}"""
    ).fetchall()
    return CensusDiff(database.method, old, new, topic, split, counted, not_recaptured)
