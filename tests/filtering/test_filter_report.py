"""`filter --report`, and datasets that must come out as they went in."""

import re
from base64 import b64decode
from datetime import datetime
from hashlib import sha256

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from filter_stores import captured, store_of

from botstance import Store, UrlFilter
from botstance.filtering import summary

SIGNAL = b"User-agent: *\nContent-Signal: ai-train=no\n"
URLS = [
    *(f"https://{host}/{n}" for host in ("a.shop.co.uk", "b.shop.co.uk") for n in range(3)),
    *(f"https://{host}.test/" for host in ("open", "closed", "closed", "signal", "new")),
]


@pytest.fixture
def store(tmp_path):
    opened = [captured(each, b"") for each in ("a.shop.co.uk", "b.shop.co.uk", "open.test")]
    refusing = captured("closed.test"), captured("signal.test", SIGNAL)
    return store_of(tmp_path / "store", *opened, *refusing)


@pytest.fixture
def run(cli, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli("filter", *arguments, "--census", store, "--use=training")


@pytest.mark.parametrize("source", ["shards/a.txt", "shards"])
def test_the_report_states_the_facts_of_the_run(run, store, tmp_path, source):
    (tmp_path / "shards").mkdir()
    (tmp_path / "shards/a.txt").write_text("\n".join(URLS))
    options = "-o", "out", "--date=2026-02-15", "--manifest=run.json", "--report=run.md"
    assert run(source, *options).status == 0
    text = (tmp_path / "run.md").read_text().replace("\\", "")
    for fact in (
        "**Keep: 7.**",
        "The file that was in force on 2026-02-15.",
        "This run removed none",
        "| TDMRep, ai.txt and RSL licences | 0 (0.0%) | 7 |",
        "| robots.txt: a Disallow rule | 2 (18.2%) |\n| Content-Signal | 1 (9.1%) |",
        "| GPTBot | 2 (18.2%) |",
        "| new.test | 1 (9.1%) |",
        "| 31 to 90 days | 10 (100.0%) |",
        "| shop.co.uk | 6 (85.7%) |\n| open.test | 1 (14.3%) |",
        Store(store).sha256(),
        sha256((tmp_path / "run.json").read_bytes()).hexdigest(),
    ):
        assert fact in text
    assert str(tmp_path) not in text
    assert re.findall(r"\w+ \w+ \w+ compli\w+", text) == ["no claim of compliance"]


def test_a_page_holds_the_manifest_that_was_not_kept(run, write, tmp_path):
    run(write("\n".join(URLS), "<b>.txt"), "-o", "out.txt", "--report", "run.html")
    page = (tmp_path / "run.html").read_text()
    manifest = b64decode(re.search(r'href="data:[^"]*base64,([^"]+)"', page)[1])
    assert sha256(manifest).hexdigest() in page
    assert "<b>.txt" not in page


@pytest.mark.parametrize("report", ["run.pdf", "none/run.md", "out.md"])
def test_a_report_that_cannot_be_written_is_refused_first(run, write, tmp_path, report):
    assert run(write(URLS[0], "urls.txt"), "-o", "out.md", "--report", report).status == 2
    assert not (tmp_path / "out.md").exists()


def test_counts_of_hosts_that_may_be_short_say_so(run, write, monkeypatch):
    monkeypatch.setattr(summary, "MOST_HOSTS", 2)
    urls = [f"https://h{n}.test/" for n in range(1, 5) for _ in range(n)]
    assert "h4.test (at least 4) and h3.test (at least 3)." in run(write("\n".join(urls), "u")).err


@pytest.mark.parametrize(
    "times",
    [
        pa.array([datetime(9999, 12, 31), datetime(1, 1, 1), None], pa.timestamp("us")),
        pa.array([1_700_000_000_123_456_789, 0, None], pa.timestamp("ns")),
    ],
    ids=["Spark", "Impala"],
)
def test_int96_times_pass_unchanged(run, times):
    table = pa.table({"url": URLS[:3], "at": times})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert run("in.parquet", "-o", "out.parquet").status == 0
    written = pq.ParquetFile("out.parquet", coerce_int96_timestamp_unit=times.type.unit)
    assert written.schema.column(1).physical_type == "INT96"
    assert written.read()["at"].chunk(0) == times


def test_a_url_that_leaves_out_its_scheme_is_judged(store):
    found = UrlFilter(store, use="training")(["//closed.test/a.jpg", "//open.test", "///a", "//"])
    assert found.verdict == ["drop", "keep", "unknown", "unknown"]
