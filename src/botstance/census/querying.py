"""A store opened for a user's query, with the costly views only if the query names them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from botstance.census.database import Database, open_census
from botstance.census.judging import Method
from botstance.census.store import Store
from botstance.parallel.engines import Engine


@contextmanager
def open_for_query(
    store: Store, method: Method, engine: Engine, day: date | None, query: str
) -> Iterator[Database]:
    def names(views: str) -> bool:
        return bool(re.search(rf"\b({views})\b", query, re.IGNORECASE))

    if names("bodies"):
        # DuckDB reads no checksums.
        store.files("bodies", thorough=True)
    lint, signals = (
        names("findings|capture_findings"),
        names("home_pages|page_signals|reservations"),
    )
    with open_census(store, method, engine, day, lint, signals) as database:
        if names("side_files"):
            database.add_side_files(store)
        yield database
