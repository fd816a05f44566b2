"""The `census report` job: the counted tables, and how they came about."""

from collections.abc import Generator, Iterable, Sequence
from datetime import date
from typing import NamedTuple

from msgspec import Struct

from botstance._util.wording import shortened, words_in
from botstance.census.body_verdicts import Method
from botstance.census.counts import CountedTable, Group, cited, count, query_named, sites_of
from botstance.census.database import Database, open_census
from botstance.census.splits import Grouping, SiteSplit
from botstance.census.store import Store
from botstance.census.tables import topics
from botstance.census.tables.model import REPORT, Questions, ReportTopic, basis_for
from botstance.errors import InputError
from botstance.parallel.engines import Engine
from botstance.registry import Registry
from botstance.registry.extra_tokens import hint

# The defaults are the sets that published censuses count, so that figures can be compared.
_TRAINING = ("GPTBot", "Google-Extended", "Applebot-Extended", "CCBot")
_ANSWERS = ("OAI-SearchBot", "PerplexityBot")
_TOKENS = (*_TRAINING, "ClaudeBot", "anthropic-ai", "Bytespider", *_ANSWERS)
_PAIRS = ("GPTBot,Applebot-Extended", "GPTBot,OAI-SearchBot")
# What ranks the tokens, and the JSON's own fields.
_ALWAYS_COUNTED = ("access", "partial", "measures", "contested", "outcomes", "funnel")


class InputRows(Struct, frozen=True):
    """What became of the sources' rows. `rows` is the sum of all the rest."""

    rows: int
    bad: int
    duplicates: int
    other: int
    pending: int
    # Captures that are not the one in force for their host.
    not_in_force: int
    sites: int
    # Listed hosts of which an archive showed nothing.
    gaps: int = 0


class Captured(Struct, frozen=True):
    """The days of the first and last of the captures counted, and the hash of their store."""

    first: date | None
    last: date | None
    undated: int
    store_sha256: str


class CensusReport(NamedTuple):
    method: Method
    day: date | None
    captured: Captured
    inputs: InputRows
    questions: Questions
    topics: Sequence[ReportTopic]
    split: SiteSplit | None
    counted: dict[Group, dict[str, CountedTable]]
    # The ids of the tables that were asked for. Without any, all were.
    chosen: Sequence[str]


class ReportRequest(NamedTuple):
    """What a user asks of a report. Each text holds tokens in any letter case, with commas."""

    tables: Sequence[str] = ()
    grouping: Grouping = Grouping()
    day: date | None = None
    tokens: Sequence[str] = ()
    pairs: Sequence[str] = ()
    training: Sequence[str] = ()
    answers: Sequence[str] = ()
    lint: bool = False


def run_report(
    store: Store, method: Method, engine: Engine, request: ReportRequest, only: Sequence[str] = ()
) -> CensusReport:
    """The report. Given the request's tables, or `only`, the others go uncounted if they may."""
    questions = _questions(store, method.registry, request)
    sections = topics(questions)
    queries = [query for topic in sections for query in topic.queries]
    chosen = [query_named(queries, name).id for name in request.tables]
    if chosen or only:
        # A kind, such as `cross`, stands for each of its tables.
        wanted = {*_ALWAYS_COUNTED, *chosen, *only}
        queries = [each for each in queries if wanted & {each.id, each.id.partition(":")[0]}]
        sections = [x._replace(queries=[y for y in x.queries if y in queries]) for x in sections]
    with open_census(
        store, method, engine, request.day, questions.lint, questions.signals
    ) as database:
        split = request.grouping.split(database.sql, REPORT.sites)
        counted = count(database.sql, basis_for(questions), queries, split)
        sites, captured = captures_in(database, "sites")
    sources = store.sources
    inputs = InputRows(
        rows=sum(each.rows + each.retried for each in sources),
        bad=sum(each.bad for each in sources),
        duplicates=sum(each.duplicates for each in sources),
        other=sum(each.other for each in sources),
        pending=sum(each.pending for each in sources),
        not_in_force=store.count() - sites,
        sites=sites,
        gaps=sum(each.gaps for each in sources),
    )
    return CensusReport(
        method, request.day, captured, inputs, questions, sections, split, counted, chosen
    )


def hosts_behind(
    store: Store, method: Method, engine: Engine, request: ReportRequest, figure: str
) -> Generator[str, None, None]:
    """The hosts that the figure with this id counts, in order."""
    request = request._replace(tables=[figure.partition("/")[0]])
    questions = _questions(store, method.registry, request)
    wanted = cited([query for topic in topics(questions) for query in topic.queries], figure)
    with open_census(
        store, method, engine, request.day, questions.lint, questions.signals
    ) as database:
        split = request.grouping.split(database.sql, REPORT.sites)
        yield from sites_of(database.sql, basis_for(questions), wanted, split)


def captures_in(database: Database, sites: str, prefix: str = "") -> tuple[int, Captured]:
    ((size, first, last, dated),) = database.sql.execute(
        f"""SELECT count(*), min(time)::DATE, max(time)::DATE, count(time)
        FROM {prefix}stored WHERE id IN (SELECT id FROM {sites}_ids)"""
    ).fetchall()
    return size, Captured(first, last, size - dated, database.stores[prefix].sha256())


def _questions(store: Store, registry: Registry, request: ReportRequest) -> Questions:
    # An id is enough to ask for its table.
    asked = [name.lower() for name in request.tables]
    crossed = [name[6:].replace(":", ",") for name in asked if name.startswith("cross:")]
    return Questions(
        registry,
        tokens_in(registry, request.tokens) or tokens_in(registry, _TOKENS),
        [*dict.fromkeys(_pair(registry, pair) for pair in [*request.pairs, *crossed] or _PAIRS)],
        tokens_in(registry, request.training) or tokens_in(registry, _TRAINING),
        tokens_in(registry, request.answers) or tokens_in(registry, _ANSWERS),
        request.lint or "lint" in asked,
        store.count("signals") > 0,
    )


def tokens_in(registry: Registry, texts: Iterable[str]) -> list[str]:
    return [*dict.fromkeys(_spelt(registry, word) for word in words_in(texts))]


def _pair(registry: Registry, text: str) -> tuple[str, str]:
    tokens = tokens_in(registry, [text])
    if len(tokens) != 2:
        raise InputError(
            f"a cross-tab takes two tokens, as in GPTBot,CCBot; not {shortened(text)!r}"
        )
    return tokens[0], tokens[1]


def _spelt(registry: Registry, word: str) -> str:
    token = registry.token(word)
    if token is not None:
        return token.token
    advice = hint(registry, word) or "add it with --agent"
    raise InputError(f"{shortened(word)!r} is not in the registry; {advice}")
