"""What the tests of `census collect` share: a look into a store, and WARCs to feed it."""

import gzip
import subprocess
import sys

import pyarrow.parquet as pq

from botstance.census.store import Store


def rows_in(folder):
    """Every capture's row, with its body, after checking that the store adds up."""
    store = Store(folder)
    rows = [row for group in store.scan("captures") for row in group.to_pylist()]
    bodies = [row for group in store.scan("bodies") for row in group.to_pylist()]
    by_digest = {row["digest"]: row["body"] for row in bodies}
    assert len(by_digest) == len(bodies)
    assert len({row["id"] for row in rows}) == len(rows)
    assert sum(each.captures for each in store.sources) == len(rows)
    assert all(each.pending == 0 if each.finished else each.pending >= 0 for each in store.sources)
    return [row | {"body": by_digest[row["digest"]]} for row in rows]


def counts_in(folder):
    """Rows, captures, duplicates, bad and other, over all sources."""
    names = ("rows", "captures", "duplicates", "bad", "other")
    return tuple(sum(getattr(each, name) for each in Store(folder).sources) for name in names)


def everything_in(store):
    tables = [repr(pq.read_table(path).to_pylist()) for path in store.rglob("*.parquet")]
    return "".join([*tables, (store / "manifest.json").read_text()])


def start_collect(*arguments, **options):
    command = [sys.executable, "-m", "botstance", "census", "collect", *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, **options)


def record(url, response, date="2025-12-04T21:00:00Z", extra=""):
    head = (
        f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Date: {date}\r\nWARC-Target-URI: {url}\r\n{extra}"
        f"Content-Type: application/http; msgtype=response\r\n"
        f"Content-Length: {len(response)}\r\n\r\n"
    )
    return head.encode() + response + b"\r\n\r\n"


def warc(*records):
    return b"".join(gzip.compress(each, mtime=0) for each in records)
