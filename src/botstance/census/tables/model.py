"""How a table of the report is declared. The same SQL counts a figure and lists its hosts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from botstance.registry import Registry

# Denominators: every site, those that served a body, and those whose body has a group.
SITES, SERVED, PARSED = "@sites", "@served", "@parsed"
# Those whose signals were collected, whose home page was read, and of which a legal page was.
VISITED, HOME, LEGAL = "@visited", "@home", "@legal"

# The measures of blocking, each with its title.
MEASURES = {
    "exact": "Blocked everywhere",
    "root": "Home page blocked",
    "deep": "Home page and a deep page blocked",
}


class Basis(NamedTuple):
    """What a set of tables counts."""

    # A view with a row a site, with `host`, `rank`, `columns` and those that `weights` keeps.
    sites: str
    kept: str
    profiles: str
    # Each denominator, as a condition on `weights`.
    populations: dict[str, str]


class FactQuery(NamedTuple):
    """A query with the columns `grp`, `site` and `n`, and whatever its tables test.

    It reads `weights` (a row for each body and outcome) or `profiles` (a row for each distinct
    judgement of a parsed body), and passes `grp` and `site` on. `n` counts sites; `site` is NULL
    unless hosts are being listed.
    """

    name: str
    sql: str


class Column(NamedTuple):
    id: str
    title: str
    where: str
    # A denominator above, or the id of another column.
    of: str = PARSED
    shows_share: bool = False
    # Left out of the formats for people while it holds only zeros.
    optional: bool = False


class CountQuery(NamedTuple):
    id: str
    title: str
    facts: FactQuery
    # The column of the facts that names a row. Without one, the table has a single row.
    key: str | None
    columns: Sequence[Column]
    note: str = ""
    # Rows that are there even when they hold nothing. Others follow, largest first.
    rows: Sequence[str] = ()
    # How many of those others to keep.
    most: int | None = None
    counts: str = "sum(n)"
    # Show the columns down the page.
    transposed: bool = False


def steps(
    name: str,
    title: str,
    facts: FactQuery,
    rows: Iterable[tuple[str, str, str, str]],
    note: str = "",
) -> CountQuery:
    """A table of shares down the page. Each row is a column's id, title, test and denominator."""
    columns = [Column(*row, shows_share=True) for row in rows]
    return CountQuery(name, title, facts, None, columns, note, transposed=True)


class ReportTopic(NamedTuple):
    id: str
    title: str
    intro: str
    queries: Sequence[CountQuery]


class Questions(NamedTuple):
    """What the user chose to have counted. Tokens are spelt as in the registry."""

    registry: Registry
    tokens: Sequence[str]
    pairs: Sequence[tuple[str, str]]
    training: Sequence[str]
    answers: Sequence[str]
    lint: bool
    signals: bool = False


REPORT = Basis(
    "sites",
    "outcome, cause, status, body_key",
    """SELECT grp, site, wildcard, agents, stances, sum(n) AS n
    FROM weights JOIN judged USING (body_key) WHERE outcome = 'parsed' GROUP BY ALL""",
    {SITES: "true", SERVED: "outcome IN ('parsed', 'empty', 'html')", PARSED: "outcome = 'parsed'"},
)
_WITH_SIGNALS = Basis(
    "visited_sites",
    f"{REPORT.kept}, visit_id, is_home_read, is_legal_read",
    REPORT.profiles,
    REPORT.populations
    | {VISITED: "visit_id IS NOT NULL", HOME: "is_home_read", LEGAL: "is_legal_read"},
)


def basis_for(questions: Questions) -> Basis:
    return _WITH_SIGNALS if questions.signals else REPORT
