"""Whole processes: the report and the trend of ten million captures, beside those of a million.

It needs about 6 GB in the temporary folder.
"""

import random
import tempfile
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import pyarrow as pa
from commands import BOTSTANCE, measure_tree
from corpus import robots_files
from timing import Limit

from botstance.census.rows import CAPTURES, COMMIT_BYTES, COMMIT_ROWS, Batch, digest_of
from botstance.census.writer import open_writer
from botstance.registry import load_registry

CAPTURES_IN_ALL = 10**7
_START = int(datetime(2025, 1, 1, tzinfo=UTC).timestamp()) * 10**6
_YEAR = 365 * 86_400 * 10**6
_ERROR_PAGE = b"<html>Error</html>"


def synthetic_rows(captures):
    """A year's captures, as (site, time, status, digest, body). One in four is of an earlier site.

    Half are a real file with a line that makes it unique, and one in sixteen of those has new
    groups too. A quarter are a real file as it is, and the rest are errors and failures.
    """
    chance = random.Random(0)
    files = [(digest_of(body), body) for body in robots_files().values()]
    tokens = [token.token for token in load_registry().tokens]
    error, nothing = ((digest_of(body), body) for body in (_ERROR_PAGE, b""))
    for number in range(captures):
        site = number if number % 4 else int(chance.random() * number)
        luck, status = chance.random(), 200
        digest, body = files[int(chance.random() * len(files))]
        if luck < 0.1:
            status, (digest, body) = None, nothing
        elif luck < 0.25:
            status, (digest, body) = chance.choice([403, 404, 503]), error
        elif number % 3:
            body += b"\nSitemap: https://www.site-%d.example/sitemap-%d.xml\n" % (site, number)
            if chance.random() < 1 / 16:
                names = [*chance.sample(tokens, 3), f"bot-{number}"]
                body += "".join(f"User-agent: {name}\nDisallow: /\n" for name in names).encode()
            digest = digest_of(body)
        yield site, _START + _YEAR * number // captures, status, digest, body


def batch_of(rows):
    sites, times, statuses, digests, bodies = zip(*rows, strict=True)
    hosts = [f"www.site-{site}.example" for site in sites]
    urls = pa.array([f"https://{host}/robots.txt" for host in hosts])
    usual = [("Content-Type", "text/plain"), ("Server", "nginx"), ("Cache-Control", "max-age=3600")]
    varied = {
        "host": hosts,
        "time": times,
        "rank": [site + 1 for site in sites],
        "columns": [[("sector", f"sector-{site % 8}")] for site in sites],
        "url": urls,
        "final_url": urls,
        "status": statuses,
        "headers": [[*usual, ("ETag", digest[:16])] for digest in digests],
        "failure": [None if status else "dns" for status in statuses],
        "digest": digests,
    }
    same = {"scheme": "https", "source": "-", "redirects": [], "detail": "", "truncated": False}
    same |= {"redirected_at": None, "answered_at": None}
    schema = pa.schema([each for each in CAPTURES if each.name in varied | same])
    columns = varied | {name: [value] * len(rows) for name, value in same.items()}
    return Batch(pa.table(columns, schema=schema), dict(zip(digests, bodies, strict=True)))


def synthesise(folder, captures):
    """Commits are as large as those of `census collect`."""
    with open_writer(folder) as writer:
        rows, size = [], 0
        for left, row in enumerate(synthetic_rows(captures), 1 - captures):
            rows.append(row)
            size += len(row[-1])
            if size >= COMMIT_BYTES or len(rows) >= COMMIT_ROWS or not left:
                writer.commit([batch_of(rows)])
                rows, size = [], 0


def jobs():
    @cache
    def measured(captures):
        with tempfile.TemporaryDirectory() as scratch:
            store = Path(scratch, "store")
            synthesise(store, captures)
            report = (BOTSTANCE, "census", "report", store, "--workers", "2")
            trend = (BOTSTANCE, "census", "trend", store, "--every", "month")
            figures = {
                "first report, which judges": measure_tree(*report),
                "report": measure_tree(*report),
                "trend": measure_tree(*trend),
            }
        for name, each in figures.items():
            shown = ", ".join(f"{figure:,.1f} {unit}" for unit, figure in each.items())
            print(f"   {captures:,} captures, {name}: {shown}", flush=True)
        return figures

    def growth(name):
        small, large = (measured(each)[name] for each in (CAPTURES_IN_ALL // 10, CAPTURES_IN_ALL))
        return {"MB": large["MB"], "times as long as a tenth": large["s"] / small["s"]}

    for name in ("first report, which judges", "report", "trend"):
        yield Limit(
            f"census of {CAPTURES_IN_ALL:,} captures, {name}",
            {"MB": 1024, "times as long as a tenth": 12},
            lambda name=name: growth(name),
        )
