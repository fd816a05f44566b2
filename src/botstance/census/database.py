"""A DuckDB database in memory, with a store's captures and judgements as views.

docs/reference/census.md documents the views that users query.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import get_args

import duckdb
from duckdb import DuckDBPyConnection

from botstance._util.files import atomic_file
from botstance.census.body_verdicts import JudgingPlan, Method, stance_key
from botstance.census.packed_verdicts import UNBOUND, unpacked, unpacking
from botstance.census.parquet_files import footer_of
from botstance.census.sql_text import literal, parquet, rows_of, values, with_settings
from botstance.census.store import Store
from botstance.census.verdict_cache import JUDGE, LINT, CachedJob, judged_files
from botstance.errors import InputError
from botstance.parallel.engines import IN_PROCESS, Engine
from botstance.stance.capture import Capture, Failure
from botstance.stance.error_pages import CHALLENGE_HEADERS, challenge_in_headers
from botstance.stance.outcome import Outcome, classify
from botstance.stance.uses import governed_uses

# Past this, DuckDB works on disk. Each thread needs its own share.
_MEMORY = "480MB"
_MEMORY_VARIABLE = "BOTSTANCE_SQL_MEMORY"
_MOST_THREADS = 4
_SERVED = "('parsed', 'empty', 'html')"
KNOWN = "('parsed', 'empty', 'html', 'absent')"
_BODY_KEY = "left(digest, 32)::UUID AS body_key"
# So many judgements can be grouped or joined in memory.
_BODIES_AT_ONCE = 200_000
_OUTCOME = f"ENUM {get_args(Outcome)}"
# More than any capture's id.
_IDS = 1 << 48
_SAVED, _CHALLENGE = "saved file", "bot challenge"


class Database:
    """The views of one store, or of two that are told apart by a prefix."""

    def __init__(self, method: Method, engine: Engine, scratch: Path) -> None:
        self.method = method
        self._engine = engine
        self._scratch = scratch
        self.stores: dict[str, Store] = {}

    @cached_property
    def sql(self) -> duckdb.DuckDBPyConnection:
        """The connection. Its threads start only now, so that judging can fork before that."""
        sql = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "memory_limit": os.environ.get(_MEMORY_VARIABLE) or _MEMORY,
                "preserve_insertion_order": False,
                "threads": min(Engine().size(), _MOST_THREADS),
                "temp_directory": str(self._scratch / "spill"),
            }
        )
        self._add_registry(with_settings(sql))
        return sql

    def close(self) -> None:
        if "sql" in vars(self):
            self.sql.close()

    def add_store(self, store: Store, prefix: str = "", *, merges: bool = False) -> None:
        """Judge what is new in the store, and add the views `judged` and `captures`.

        With `merges`, a capture's `body_key` may be that of another body which was judged alike.
        """
        self.stores[prefix] = store
        judged = judged_files(store, JUDGE, self.method, self._engine, self._new_folder())
        stored = parquet(store.files("captures"))
        self.sql.execute(
            f"""CREATE VIEW {prefix}judged AS SELECT *, {_BODY_KEY} FROM {parquet(judged)};
            CREATE VIEW {prefix}bodies AS FROM {parquet(store.files("bodies"))};
            CREATE VIEW {prefix}stored AS FROM {stored}"""
        )
        _add_outcomes(self.sql, prefix, judged, merges)
        captures = _with_outcomes(stored, f"{prefix}outcomes")
        self.sql.execute(f"CREATE VIEW {prefix}captures AS {captures}")

    def add_sites(self, name: str, day: date | None, prefix: str = "") -> None:
        """A view with each host's latest capture, or the one in force at the end of a day."""
        in_force = "true" if day is None else f"time IS NULL OR time::DATE <= '{day}'"
        self.sql.execute(
            f"CREATE VIEW {name}_so_far AS FROM {prefix}stored WHERE {in_force};"
            + latest_captures(name, f"{name}_so_far", "host", prefix)
        )

    def add_lint(self, store: Store) -> None:
        method = self.method._replace(reading="standard")
        linted = judged_files(store, LINT, method, self._engine, self._new_folder())
        self.sql.execute(f"CREATE VIEW linted AS SELECT rules, {_BODY_KEY} FROM {parquet(linted)}")
        self._add_site_and_capture_views(
            "findings",
            "unnest(map_keys(rules)) AS rule, unnest(map_values(rules)) AS severity",
            f"JOIN linted USING (body_key) WHERE outcome IN {_SERVED}",
        )

    def add_signals(self, store: Store, day: date | None) -> None:
        """Views of each site's latest signals, or those in force. They may be empty."""
        from botstance.census.visit_records import JUDGE_VISITS

        in_force = "true" if day is None else f"time::DATE <= '{day}'"
        self.sql.execute(
            f"""CREATE TABLE visits AS
            SELECT row_number() OVER () AS visit_id, * FROM (
                FROM {self._judged_visits(store, JUDGE_VISITS)}
                WHERE {in_force} AND host IN (SELECT host FROM sites)
                QUALIFY row_number() OVER (PARTITION BY host ORDER BY time DESC) = 1
            );
            CREATE VIEW sites_by_group AS FROM sites;
            CREATE VIEW visited_sites AS {_visited("sites")};
            CREATE VIEW visited_sites_by_group AS {_visited("sites_by_group")};
            CREATE VIEW home_pages AS
            SELECT * EXCLUDE (visit_id, page_signals, reservations) FROM visits;
            CREATE VIEW page_signals AS
            SELECT host, unnest(page_signals, recursive := true) FROM visits;
            CREATE VIEW reservations AS
            SELECT host, unnest(reservations, max_depth := 2) FROM visits"""
        )

    def add_side_files(self, store: Store) -> None:
        """A view of what every visit read."""
        from botstance.census.visit_records import LIST_SIDE_FILES

        files = self._judged_visits(store, LIST_SIDE_FILES)
        self.sql.execute(f"CREATE VIEW side_files AS FROM {files}")

    def _judged_visits(self, store: Store, job: CachedJob) -> str:
        """The SQL for a job's results, which a store without signals has none of."""
        if files := judged_files(store, job, self.method, self._engine, self._new_folder()):
            return parquet(files)
        self.sql.register(name := f"no_{job.name.replace('-', '_')}", job.schema.empty_table())
        return name

    def add_details(self) -> None:
        """Views with several rows a site or a capture, for users' own queries."""
        files = "JOIN judged USING (body_key)"
        parsed = "WHERE outcome = 'parsed'"
        verdict = unpacked("verdict_of(agents, wildcard, token)")
        self._add_site_and_capture_views("agents", f"token, {verdict}", f"{files}, tokens {parsed}")
        access = f"coalesce(stances[stance], {unpacking('wildcard')['access']}) AS access"
        self._add_site_and_capture_views(
            "stances", f"vendor, use, {access}", f"{files}, uses {parsed}"
        )
        self._add_site_and_capture_views("names", "unnest(names) AS name", f"{files} {parsed}")
        self._add_site_and_capture_views(
            "platforms", "unnest(platforms) AS platform", f"{files} {parsed}"
        )
        self._add_site_and_capture_views(
            "preferences",
            "unnest(preferences, max_depth := 2)",
            f"{files} WHERE outcome IN {_SERVED}",
        )

    def _add_site_and_capture_views(self, name: str, columns: str, joins: str) -> None:
        """A view of the sites, and one of every capture."""
        # Not `time`, since a natural join on it would lose the undated captures.
        self.sql.execute(
            f"""CREATE OR REPLACE VIEW {name} AS SELECT host, {columns}, id FROM sites {joins};
            CREATE OR REPLACE VIEW capture_{name} AS
            SELECT host, time AS captured_at, {columns}, id FROM captures {joins}"""
        )

    def save_parquet(self, query: str, path: str) -> None:
        copy = self._new_folder() / "result.parquet"
        self.sql.execute(f"COPY ({query}) TO {literal(str(copy))} (FORMAT parquet)")
        with copy.open("rb") as source, atomic_file(path) as file:
            shutil.copyfileobj(source, file)

    def _new_folder(self) -> Path:
        return Path(mkdtemp(dir=self._scratch))

    def _add_registry(self, sql: duckdb.DuckDBPyConnection) -> None:
        registry, unbound = self.method.registry, JudgingPlan(self.method).unbound
        tokens = values(
            "token, vendor, purpose, status, follows_wildcard",
            [
                (each.token, each.vendor, each.purpose, each.status, each.token not in unbound)
                for each in registry.tokens
            ],
        )
        uses = values(
            "stance, vendor, use",
            [
                (stance_key(vendor, use), vendor.name, use)
                for vendor, use in governed_uses(registry)
            ],
        )
        ignoring = ", ".join(map(literal, sorted(unbound)))
        sql.execute(
            f"""CREATE TABLE tokens AS {tokens};
            CREATE TABLE uses AS {uses};
            CREATE MACRO verdict_of(agents, wildcard, token) AS
                coalesce(agents[token], if(token IN [{ignoring}], {UNBOUND}, wildcard))"""
        )


def _visited(sites: str) -> str:
    return f"""SELECT {sites}.*, visit_id,
        home = 'read' AS is_home_read, legal_read > 0 AS is_legal_read
        FROM {sites} LEFT JOIN visits USING (host)"""


@contextmanager
def open_database(method: Method, engine: Engine = IN_PROCESS) -> Iterator[Database]:
    """DuckDB's errors become one line. They come from a user's query or a damaged store."""
    with TemporaryDirectory(prefix="botstance-") as scratch:
        database = Database(method, engine, Path(scratch))
        try:
            yield database
        except duckdb.OutOfMemoryException as error:
            # DuckDB advises SET statements, which a query here cannot hold.
            limit = os.environ.get(_MEMORY_VARIABLE) or _MEMORY
            raise InputError(
                f"the query needs more than {limit} of memory; "
                f"run it again with more, as in {_MEMORY_VARIABLE}=8GB"
            ) from error
        except duckdb.Error as error:
            message = str(error).partition("\n\nLINE ")[0].partition("\nLINE ")[0]
            raise InputError(" ".join(message.split())) from error
        finally:
            database.close()


@contextmanager
def open_census(
    store: Store,
    method: Method,
    engine: Engine = IN_PROCESS,
    day: date | None = None,
    lint: bool = False,
    signals: bool = False,
) -> Iterator[Database]:
    with open_database(method, engine) as database:
        # Bodies that are judged alike may lint differently.
        database.add_store(store, merges=not lint)
        database.add_sites("sites", day)
        if lint:
            database.add_lint(store)
        if signals:
            database.add_signals(store, day)
        yield database


def _add_outcomes(
    database: DuckDBPyConnection, prefix: str, judged: list[str], merges: bool
) -> None:
    """Add the table `outcomes`: what became of each capture, and the key to its body's judgement.

    Joins and aggregates keep numbers of a fixed size on disk far better than text or maps, so it
    holds nothing else. `classify` judges each kind of answer. If it says `parsed`, the body does.
    """
    stored = f"{prefix}stored"
    statuses = database.execute(f"SELECT DISTINCT status FROM {stored} WHERE status NOT NULL")
    kinds = {f"HTTP {status}": Capture(status=status) for (status,) in statuses.fetchall()}
    kinds |= {_SAVED: Capture(), **{each.value: Capture(failure=each) for each in Failure}}
    answers = [classify(capture, True).outcome for capture in kinds.values()]
    signs = rows_of(
        database,
        f"""SELECT id, name, value
        FROM (SELECT id, unnest(headers, recursive := true) FROM {stored})
        WHERE lower(name) IN {CHALLENGE_HEADERS}""",
    )
    challenged = [id_ for id_, name, value in signs if challenge_in_headers(((name, value),))]
    cause = f"ENUM {(*kinds, _CHALLENGE)}"
    _add_bodies(database, judged, merges)
    # A large join has a statement to itself, and no text, so that it can work on disk.
    database.execute(
        f"""CREATE TABLE {prefix}outcomes AS
        SELECT id, {_BODY_KEY}, failure NOT NULL AS failed,
            coalesce(failure, CASE
                WHEN id IN (SELECT unnest({literal(str(challenged))}::BIGINT[]))
                THEN '{_CHALLENGE}' END, 'HTTP ' || status, '{_SAVED}')::{cause} AS kind
        FROM {stored};
        CREATE OR REPLACE TABLE {prefix}outcomes AS
        SELECT id, alike AS body_key,
            CASE WHEN challenged THEN 'refused' WHEN kind = '{_SAVED}' THEN saved
                WHEN answer = 'parsed' THEN served ELSE answer END::{_OUTCOME} AS outcome,
            if(challenged, '{_CHALLENGE}', kind)::{cause} AS cause
        FROM (
            SELECT *, ({answers}::{_OUTCOME}[])[enum_code(kind) + 1] AS answer,
                kind = '{_CHALLENGE}' OR (NOT failed AND served = 'refused') AS challenged
            FROM {prefix}outcomes JOIN body_outcomes USING (body_key)
        );
        DROP TABLE body_outcomes"""
    )


def _with_outcomes(stored: str, outcomes: str) -> str:
    """A query of the captures in `outcomes`, whose outcome and cause are text again."""
    return f"""SELECT * REPLACE (outcome::VARCHAR AS outcome, cause::VARCHAR AS cause)
        FROM {stored} JOIN {outcomes} USING (id)"""


def _add_bodies(database: DuckDBPyConnection, judged: list[str], merges: bool) -> None:
    """Many bodies differ only in a line such as Sitemap, and one can be counted for them all."""
    database.execute(
        f"""CREATE TABLE body_outcomes
        (body_key UUID, alike UUID, served {_OUTCOME}, saved {_OUTCOME})"""
    )
    slices = list(_slices(judged)) if merges else [judged]
    for files in slices:
        bodies = f"(SELECT * EXCLUDE (digest), {_BODY_KEY} FROM {parquet(files)})"
        rows = f"SELECT body_key, body_key, body_outcome, saved_outcome FROM {bodies}"
        if len(slices) > 1:
            rows = f"""SELECT unnest(keys), keys[1], body_outcome, saved_outcome FROM (
                SELECT * EXCLUDE (body_key), list(body_key) AS keys FROM {bodies} GROUP BY ALL)"""
        database.execute(f"INSERT INTO body_outcomes {rows}")


def _slices(files: list[str]) -> Iterator[list[str]]:
    start = rows = 0
    for end, path in enumerate(files, 1):
        rows += footer_of(path).num_rows
        if rows >= _BODIES_AT_ONCE or end == len(files):
            yield files[start:end]
            start, rows = end, 0


def latest_captures(name: str, captures: str, key: str, prefix: str = "") -> str:
    """The SQL that makes a view of the latest of the captures for each key, and `NAME_ids`."""
    # Time and id are packed into one number, which an aggregate can keep on disk.
    return f"""CREATE OR REPLACE TABLE {name}_ids AS
        SELECT max(epoch_us(coalesce(time, '0001-01-01'))::HUGEINT * {_IDS} + id) AS latest
        FROM {captures} GROUP BY {key};
        CREATE OR REPLACE TABLE {name}_ids AS FROM {prefix}outcomes
        WHERE id IN (SELECT (latest & {_IDS - 1})::BIGINT FROM {name}_ids);
        CREATE OR REPLACE VIEW {name} AS {_with_outcomes(f"{prefix}stored", f"{name}_ids")}"""
