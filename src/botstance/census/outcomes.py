"""The table `outcomes`: what became of each capture, and the key to its body's judgement.

Joins and aggregates keep numbers of a fixed size on disk far better than text or maps, so it holds
nothing else.
"""

from collections.abc import Iterator
from typing import get_args

from duckdb import DuckDBPyConnection

from botstance.census.parquet_files import footer_of
from botstance.census.sql_text import literal, parquet, rows_of
from botstance.stance.capture import Capture, Failure
from botstance.stance.outcome import CHALLENGE_HEADERS, Outcome, challenge_in_headers, classify

BODY_KEY = "left(digest, 32)::UUID AS body_key"
# So many judgements can be grouped or joined in memory.
_BODIES_AT_ONCE = 200_000
_OUTCOME = f"ENUM {get_args(Outcome)}"
# More than any capture's id.
_IDS = 1 << 48
_SAVED, _CHALLENGE = "saved file", "bot challenge"


def add_outcomes(
    database: DuckDBPyConnection, prefix: str, judged: list[str], merges: bool
) -> None:
    """Ask `classify` about each kind of answer. Where it says `parsed`, the body decides."""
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
        SELECT id, {BODY_KEY}, failure NOT NULL AS failed,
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


def with_outcomes(stored: str, outcomes: str) -> str:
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
        bodies = f"(SELECT * EXCLUDE (digest), {BODY_KEY} FROM {parquet(files)})"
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
        CREATE OR REPLACE VIEW {name} AS {with_outcomes(f"{prefix}stored", f"{name}_ids")}"""
