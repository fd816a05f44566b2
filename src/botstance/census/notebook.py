"""`Census`: what the census commands count, as Arrow tables."""

import datetime as dt
import os
import warnings
from collections.abc import Iterable

import pyarrow as pa

import botstance
from botstance._util.dates import given_day, in_utc
from botstance._util.intervals import share_fields
from botstance._util.wording import counted
from botstance.census.body_verdicts import Method
from botstance.census.database import KNOWN, open_database
from botstance.census.packed_verdicts import UNBOUND, unpacking
from botstance.census.report import ReportRequest, hosts_behind, run_report, tokens_in
from botstance.census.splits import Grouping
from botstance.census.sql_text import values
from botstance.census.store import Store
from botstance.census.trend import TREND_TOKENS, Every, run_trend
from botstance.census.user_sql import open_for_query, query_table
from botstance.parallel.engines import IN_PROCESS, Engine
from botstance.registry import Registry, load_registry
from botstance.registry.extra_tokens import notices, with_extra_tokens
from botstance.robots.readings import reading_named

Names = str | Iterable[str]
Day = dt.date | str | None
Labels = str | os.PathLike[str] | None

_FIGURES = pa.schema(
    dict.fromkeys(("id", "table", "row", "column", "label", "group"), pa.string())
    | dict.fromkeys(("count", "of"), pa.int64())
    | dict.fromkeys(share_fields(0, 0), pa.float64())
)
_TREND_TYPES = {"group": pa.string(), "token": pa.string(), "date": pa.date32()}


class Census:
    """A census store as it was when opened, for a notebook. Each method returns an Arrow table.

    `store` is a folder that `collect` has filled. `reading`, `registry`, `as_of` and `engine` are
    the commands' options, and each table's schema holds the first three as metadata. Crawlers are
    given as a list, or as a text with commas; days as dates, or as YYYY-MM-DD. What a command
    would refuse raises `InputError`. Nothing stays open between calls.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | Store,
        *,
        reading: str = "standard",
        registry: Registry | None = None,
        as_of: Day = None,
        engine: Engine = IN_PROCESS,
    ) -> None:
        reading_named(reading)
        self.store = store if isinstance(store, Store) else Store(os.path.expanduser(store))
        # A notebook may change its folder.
        self.store.folder = self.store.folder.absolute()
        self._method = Method(registry or load_registry(), reading, _day(as_of) or dt.date.today())
        self._engine = engine

    def __repr__(self) -> str:
        return (
            f"<Census of {str(self.store.folder)!r}: {counted(self.store.count(), 'capture')}, "
            f"{self._method.reading} reading, registry {self._method.registry.version}>"
        )

    def report(
        self,
        table: Names = (),
        *,
        by: str | None = None,
        labels: Labels = None,
        date: Day = None,
        agent: Names = (),
        cross: Names = (),
        training: Names = (),
        answers: Names = (),
        lint: bool = False,
    ) -> pa.Table:
        """The figures of `census report`, a row each: all, or those of a `table` such as "access".

        The columns are `id`, `table`, `row`, `column`, `label`, `group` (null for all sites),
        `count`, `of`, `share`, and `low` and `high`, its 95% Wilson interval. Each site counts
        once, by its latest capture or the one in force on `date`. As with `--agent`, `agent`
        chooses the crawlers of the table "together" and adds unknown ones; every crawler keeps its
        rows. `cross` takes pairs, each as "GPTBot,CCBot". With a file of `labels`, `by` is one of
        its columns.
        """
        tokens = _texts(agent), _texts(cross), _texts(training), _texts(answers)
        method = self._method_for(*tokens)
        request = ReportRequest(_texts(table), Grouping(by, labels), _day(date), *tokens, lint)
        report = run_report(self.store, method, self._engine, request)
        rows = [
            {"id": id_, "table": query.id, "row": row, "column": column.id, "label": column.title}
            | {"group": group, "count": sites, "of": of}
            | share_fields(sites, of)
            for group, tables in report.counted.items()
            for query, counts in tables.values()
            if not report.chosen or query.id in report.chosen
            for row, cells in counts.items()
            for column in query.columns
            for id_, sites, of in [cells[column.id]]
        ]
        return self._with_metadata(pa.Table.from_pylist(rows, _FIGURES))

    def hosts(
        self,
        figure: str,
        *,
        by: str | None = None,
        labels: Labels = None,
        date: Day = None,
        agent: Names = (),
        training: Names = (),
        answers: Names = (),
    ) -> pa.Table:
        """The `host` of each site behind a figure's `id`. Give the options that `report` had."""
        tokens = _texts(agent), _texts(()), _texts(training), _texts(answers)
        method = self._method_for(*tokens)
        request = ReportRequest((), Grouping(by, labels), _day(date), *tokens)
        hosts = hosts_behind(self.store, method, self._engine, request, figure)
        return self._with_metadata(pa.table({"host": pa.array(hosts, pa.string())}))

    def trend(
        self,
        every: Every = "month",
        *,
        agent: Names = (),
        by: str | None = None,
        labels: Labels = None,
        panel: bool = False,
        since: Day = None,
        until: Day = None,
    ) -> pa.Table:
        """The series of `census trend`: a row for each "week" or "month", and crawler.

        `date` is the period's last day, and `sites` counts the parsed captures in force then. Of
        those are `named`, `root_disallowed`, `closed` and `closed_by_name`, each with a `_share`,
        `_low` and `_high`. With `by`, `group` leads, and is null for all sites. A `panel` keeps the
        sites that have a parsed capture in every period. Undated captures are in none.
        """
        method, tokens = self._method_and_tokens(_texts(agent))
        trend = run_trend(
            self.store,
            method,
            self._engine,
            tokens,
            every,
            grouping=Grouping(by, labels),
            panel=panel,
            since=_day(since),
            until=_day(until),
        )
        if trend.captured.undated:
            left_out = counted(trend.captured.undated, "undated capture")
            warnings.warn(f"the trend leaves out {left_out}", stacklevel=2)
        schema = pa.schema({name: _trend_type(name) for name in trend.columns()})
        return self._with_metadata(pa.Table.from_pylist(trend.rows(), schema))

    def verdicts(self, agent: Names = ()) -> pa.Table:
        """A row for each capture, of any date, and crawler: by default, those of `trend`.

        The columns are `host`, `captured_at`, `outcome`, `token`, those of the view `agents` from
        `access` on, and the capture's `id`. A capture with no rules is `open`. One that was refused
        or unreachable is `unknown`, with nulls for the rest. The rows run by host, then by time.
        """
        method, tokens = self._method_and_tokens(_texts(agent))
        fields = unpacking("code")
        fields["access"] = f"coalesce({fields['access']}, 'unknown')"
        columns = ", ".join(f"{sql} AS {name}" for name, sql in fields.items())
        chosen = values("place, token", [(f"{at:06}", each) for at, each in enumerate(tokens)])
        query = f"""SELECT host, time AS captured_at, outcome, token, {columns}, id FROM (
            SELECT host, time, outcome, token, place, id,
                CASE WHEN outcome = 'parsed' THEN verdict_of(agents, wildcard, token)
                    WHEN outcome IN {KNOWN} THEN {UNBOUND} END AS code
            FROM captures JOIN (SELECT body_key, agents, wildcard FROM judged) USING (body_key),
                ({chosen})
        ) ORDER BY host, time NULLS FIRST, id, place"""
        with open_database(method, self._engine) as database:
            database.add_store(self.store)
            database.sql.execute("SET preserve_insertion_order = true")
            return self._with_metadata(database.sql.sql(query).to_arrow_table())

    def sql(self, query: str, *, date: Day = None, agent: Names = ()) -> pa.Table:
        """The answer to one SELECT query on the views of `census sql`.

        `sites`, `agents`, `stances` and the like describe each site's latest capture, or the one in
        force on `date`; `captures` and `capture_agents` hold every date. "DESCRIBE agents" lists a
        view's columns. `agent` adds crawlers that the registry lacks.
        """
        method = self._method_for(_texts(agent))
        with open_for_query(self.store, method, self._engine, _day(date), query) as database:
            return self._with_metadata(query_table(database, query))

    def _method_for(self, *lists: list[str], depth: int = 3) -> Method:
        registry = with_extra_tokens(self._method.registry, [x for each in lists for x in each])
        for notice in notices(registry):
            warnings.warn(notice, stacklevel=depth)
        return self._method._replace(registry=registry)

    def _method_and_tokens(self, texts: list[str]) -> tuple[Method, list[str]]:
        method = self._method_for(texts, depth=4)
        return method, tokens_in(method.registry, texts) or list(TREND_TOKENS)

    def _with_metadata(self, table: pa.Table) -> pa.Table:
        registry, reading, as_of = self._method
        return table.replace_schema_metadata(
            {
                "version": botstance.__version__,
                "reading": reading,
                "registry_version": registry.version,
                "as_of": as_of.isoformat(),
                "store_sha256": self.store.sha256(),
            }
        )


def _texts(names: Names) -> list[str]:
    """The texts, of which a pair may have come as a tuple."""
    given = [names] if isinstance(names, str) else names
    return [each if isinstance(each, str) else ",".join(each) for each in given]


def _day(day: Day) -> dt.date | None:
    if isinstance(day, dt.datetime):
        return in_utc(day).date()
    return day if day is None or isinstance(day, dt.date) else given_day(str(day))


def _trend_type(column: str) -> pa.DataType:
    is_share = column.rpartition("_")[2] in share_fields(0, 0)
    return _TREND_TYPES.get(column, pa.float64() if is_share else pa.int64())
