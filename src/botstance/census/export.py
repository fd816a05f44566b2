"""The `census export` job: a record for each site, streamed in the order of the hosts."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa

from botstance._util.files import atomic_file
from botstance.census.body_verdicts import JudgingPlan
from botstance.census.database import Database
from botstance.census.packed_verdicts import UNBOUND, unpack
from botstance.census.parquet_files import write_groups
from botstance.census.sql_text import rows_of

_SIGNALS = """SELECT host, struct_pack(
    fetched_at := strftime(time, '%Y-%m-%dT%H:%M:%SZ'), home, cause, home_url, legal_linked,
    legal_read, tdmrep_file, page_signals, reservations) AS signals FROM visits"""
_ROWS_A_GROUP = 2_000


class SiteExport:
    """A database's sites as records. With no tokens, `agents` holds those not bound by `*`."""

    def __init__(
        self, database: Database, tokens: Sequence[str], lint: bool, signals: bool
    ) -> None:
        self._sql, self._tokens = database.sql, tokens
        self._unbound = JudgingPlan(database.method).unbound
        rules = ", map_entries(rules) AS findings" if lint else ""
        self._query = f"""SELECT host, outcome, cause, status, url, final_url,
            strftime(time, '%Y-%m-%dT%H:%M:%SZ') AS fetched_at, truncated, sites.digest, source,
            rank, columns, wildcard, agents, stances, names, platforms, preferences {rules}
            {", signals" if signals else ""}
        FROM sites JOIN judged USING (body_key) {"JOIN linted USING (body_key)" if lint else ""}
        {f"LEFT JOIN ({_SIGNALS}) USING (host)" if signals else ""}"""

    def records(self) -> Iterator[dict[str, Any]]:
        rows = rows_of(self._sql, f"{self._query} ORDER BY host")
        names = [column[0] for column in self._sql.description]
        for row in rows:
            yield _record(dict(zip(names, row, strict=True)), self._tokens, self._unbound)

    def csv_rows(self) -> Iterator[list[object]]:
        """A header and the records. Nested values are JSON, and each access has its own column."""
        yield [*self._schema().names, *(f"access:{each}" for each in ("*", *self._tokens))]
        for record in self.records():
            verdicts = [record["wildcard"], *(record["agents"] if self._tokens else ())]
            cells = [
                json.dumps(x, ensure_ascii=False) if isinstance(x, dict | list) else x
                for x in record.values()
            ]
            yield [*cells, *(each["access"] for each in verdicts)]

    def save_parquet(self, path: str) -> None:
        schema, records = self._schema(), self.records()
        groups = iter(lambda: list(islice(records, _ROWS_A_GROUP)), [])
        with atomic_file(path) as file:
            write_groups(file, "sites", schema, (pa.Table.from_pylist(x, schema) for x in groups))

    def _schema(self) -> pa.Schema:
        """The query's, but for the columns that `_record` unpacks."""
        text, flag = pa.string(), pa.bool_()
        verdict = {k: text if isinstance(v, str) else flag for k, v in unpack(UNBOUND).items()}
        unpacked = {
            "wildcard": pa.struct(verdict),
            "agents": pa.list_(pa.struct({"token": text, **verdict})),
            "stances": pa.list_(pa.struct(dict.fromkeys(["vendor", "use", "access"], text))),
            "findings": pa.list_(pa.struct(dict.fromkeys(["rule", "severity"], text))),
        }
        queried = pa.table(self._sql.sql(f"{self._query} LIMIT 0")).schema
        return pa.schema([(each.name, unpacked.get(each.name, each.type)) for each in queried])


def _record(record: dict[str, Any], tokens: Sequence[str], unbound: set[str]) -> dict[str, Any]:
    outcome = record["outcome"]
    if outcome in ("absent", "refused", "unreachable"):
        # The body of an error is not the site's rules, whatever it looks like.
        record |= {"wildcard": UNBOUND, "agents": {}, "stances": {}}
        lists = ("names", "platforms", "preferences", "findings")
        record |= {name: [] for name in lists if name in record}
    is_known = outcome not in ("refused", "unreachable")
    wildcard, agents = record["wildcard"], record["agents"]

    def fields(code: int) -> dict[str, object]:
        return unpack(code if is_known else None)

    record["wildcard"] = fields(wildcard)
    record["agents"] = [
        {"token": token, **fields(agents.get(token, UNBOUND if token in unbound else wildcard))}
        for token in tokens or agents
    ]
    record["stances"] = [
        {"vendor": key.rpartition("/")[0], "use": key.rpartition("/")[2], "access": access}
        for key, access in record["stances"].items()
    ]
    if "findings" in record:
        found = record["findings"]
        record["findings"] = [{"rule": each["key"], "severity": each["value"]} for each in found]
    return record
