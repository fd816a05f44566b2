"""`census export`, `census sql` and `census diff`."""

import csv
import json
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from stores import figures, site, store_of

CLOSED = "User-agent: GPTBot\nDisallow: /\n"
OPEN = "User-agent: *\nDisallow: /cart\n"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    entries = [
        site("closes.com", OPEN, "2026-01-01", columns={"sector": "news"}),
        site("closes.com", CLOSED, "2026-02-01", columns={"sector": "news"}),
        site("opens.com", CLOSED, "2026-01-01"),
        site("opens.com", "", "2026-02-01", status=503),
        site("opens.com", CLOSED, "2026-03-01", status=404),
        site("stays.com", CLOSED, "2026-01-01"),
        site("walled.com", CLOSED, "2026-01-01"),
        site("walled.com", CLOSED, "2026-03-01", status=403),
        site("new.com", CLOSED, "2026-03-01"),
    ]
    return store_of(tmp_path_factory.mktemp("store"), entries)


def test_export_gives_a_line_a_host(cli, store):
    records = cli("census", "export", store, "--agent", "gptbot", "--lint").records
    assert [(each["host"], each["agents"][0]["access"]) for each in records] == [
        ("closes.com", "closed"),
        ("new.com", "closed"),
        ("opens.com", "open"),
        ("stays.com", "closed"),
        ("walled.com", "unknown"),
    ]
    first = records[0]
    assert (first["columns"], first["fetched_at"]) == ({"sector": "news"}, "2026-02-01T00:00:00Z")
    assert first["stances"] == [{"vendor": "OpenAI", "use": "training", "access": "closed"}]
    assert {"rule": "search-unmentioned", "severity": "note"} in first["findings"]
    assert records[-1]["findings"] == records[-1]["names"] == []


def test_export_is_sparse_by_default_and_goes_to_a_file(cli, store, tmp_path):
    printed = cli("census", "export", store, "--date", "2026-01-01")
    assert [len(each["agents"]) for each in printed.records] == [0, 1, 1, 1]
    cli("census", "export", store, "--date", "2026-01-01", "-o", tmp_path / "out")
    assert (tmp_path / "out").read_text() == printed.out


def test_sql_in_each_format(cli, store):
    query = "SELECT '=1' AS text, -2 AS number, max(time) AS last, NULL AS nothing FROM sites"

    def answer(output_format):
        return cli("census", "sql", store, "-", "--format", output_format, stdin=query)

    assert answer("csv").out == "text,number,last,nothing\n'=1,-2,2026-03-01 00:00:00+00,\n"
    assert answer("text").prose == "text number last nothing =1 -2 2026-03-01 00:00:00+00"
    assert answer("markdown").out.startswith("| text | number | last | nothing |\n| --- |")
    assert answer("json").records[0].items() >= {"text": "=1", "number": -2}.items()


def test_sql_keeps_the_order_asked_for(cli, store):
    query = "SELECT range FROM range(300000) ORDER BY -range"
    lines = cli("census", "sql", store, query, "--format", "csv").out.split()
    assert lines[1:] == [str(each) for each in reversed(range(300000))]


def test_sql_can_pivot(cli, store):
    query = "PIVOT (SELECT outcome FROM sites) ON outcome IN ('absent', 'parsed', 'refused')"
    assert cli("census", "sql", store, query).prose == "absent parsed refused 1 3 1"


def test_the_manual_names_each_view_s_columns(cli, store):
    manual = (Path(__file__).parents[2] / "docs/reference/census.md").read_text("utf-8")
    section = manual.partition("## SQL")[2].partition("\n## ")[0].replace("\n  ", " ")
    views = re.findall(r"^- `(\w+)`.*?: (.*)$", section, re.M)
    assert len(views) == 13
    # Only a query that names a costly view has it.
    query = f"FROM duckdb_columns() WHERE table_name IN {tuple(view for view, _ in views)}"
    records = cli("census", "sql", store, query, "--format", "json").records
    for view, columns in views:
        found = {each["column_name"] for each in records if each["table_name"] == view}
        assert set(re.findall(r"`(\w+)`", columns)) <= found


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELEC 1", "syntax error"),
        ("SELECT hots FROM sites", "hots"),
        ("SELECT host::INT FROM sites", "Conversion Error"),
        ("", "one SELECT"),
        ("COPY sites TO '{store}/manifest.json'", "read-only"),
        ("COPY sites TO '{store}/manifest.json'; SELECT 1", "read-only"),
        ("FROM range(10001)", "add a LIMIT"),
    ],
)
def test_a_bad_query_gets_one_line(cli, store, query, words):
    manifest = (store / "manifest.json").read_bytes()
    result = cli("census", "sql", store, query.format(store=store))
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err and (store / "manifest.json").read_bytes() == manifest


def test_duckdb_fetches_no_extension(cli, store):
    query = "SELECT DISTINCT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert cli("census", "sql", store, query).prose == "value false"


def test_diff_between_dates(cli, store):
    result = cli("census", "diff", store, "--format", "json", "--by", "sector")
    (record,) = result.records
    assert result.status == 1
    sites = {"both": 4, "gained": 1, "lost": 0, "compared": 3, "edited": 2, "changed": 2}
    assert record["sites"] == sites
    found = figures(record)
    columns = ("before", "after", "newly", "no-longer")
    assert [found[f"closed/GPTBot/{each}"] for each in columns] == [(2, 3), (2, 3), (1, 3), (1, 3)]
    assert found["closed/GPTBot/newly@news"] == (1, 1)
    assert record["not_recaptured"] == 1
    assert 'class="bars"' in cli("census", "diff", store, "--format", "html").out


def test_diff_takes_each_site_s_own_first_day(cli, tmp_path):
    entries = [site("once.com", OPEN, "2023-01-01"), site("late.com", CLOSED, "2024-01-01")]
    for day, host in enumerate(["b.com", "c.com", "d.com"], 2):
        entries += [site(host, OPEN, f"2023-01-0{day}"), site(host, CLOSED, f"2024-01-0{day - 1}")]
    store = store_of(tmp_path / "staggered", entries)
    result = cli("census", "diff", store)
    assert result.status == 1 and "3 of 4 sites (75.0%) changed" in result.prose
    assert "Gained: 1." in result.prose and "could be seen at 1 site," in result.prose
    assert "0 of 2 sites" in cli("census", "diff", store, "--to", "2023-01-02").prose
    assert "0 of 1 site " in cli("census", "diff", store, "--from", "2023-01-01").prose
    one_round = store_of(tmp_path / "one-round", entries[:2])
    assert "no two dates" in cli("census", "diff", one_round).err


@pytest.mark.parametrize(
    ("figure", "hosts"),
    [
        ("closed/GPTBot/no-longer", "opens.com"),
        ("sites/changed", "closes.com opens.com"),
        ("sites/gained", "new.com"),
        ("transitions/parsed to refused/sites", "walled.com"),
    ],
)
def test_diff_lists_hosts(cli, store, figure, hosts):
    assert cli("census", "diff", store, "--hosts", figure).prose == hosts


def test_diff_between_stores(cli, store, tmp_path):
    other = store_of(tmp_path / "other", [site("stays.com", f"{CLOSED}# edited", "2026-04-01")])
    result = cli("census", "diff", store, other, "--format", "json")
    sites = {"both": 1, "gained": 0, "lost": 4, "compared": 1, "edited": 1, "changed": 0}
    assert (result.status, result.records[0]["sites"]) == (0, sites)
    stranger = store_of(tmp_path / "stranger", [site("stranger.com")])
    assert cli("census", "diff", store, stranger, "--format", "html").status == 3
    assert "no two dates" in cli("census", "diff", other).err
    assert (
        "is after" in cli("census", "diff", store, "--from", "2026-02-01", "--to", "2026-01-01").err
    )


def test_the_ending_names_the_format(cli, tmp_path):
    store = tmp_path / "store"
    store_of(store, [site("a.test", CLOSED, columns={"kind": "=1"}), site("b.test", status=503)])
    for command in (
        ["export", store, "--agent", "GPTBot"],
        ["sql", store, "FROM sites ORDER BY host"],
    ):
        for ending in ("csv", "parquet", "ndjson"):
            cli("census", *command, "-o", tmp_path / f"{command[0]}.{ending}")
        out = tmp_path / command[0]
        tables = [
            list(csv.DictReader(out.with_suffix(".csv").read_text().splitlines())),
            pq.read_table(out.with_suffix(".parquet")).to_pylist(),
            list(map(json.loads, out.with_suffix(".ndjson").read_text().splitlines())),
        ]
        for rows in tables:
            assert [row["outcome"] for row in rows] == ["parsed", "unreachable"]
    assert (tmp_path / "export.csv").read_text().splitlines()[1].endswith(",open,closed")


@pytest.mark.parametrize(
    "command",
    [
        "report -o x.parquet",
        "diff -o x.xlsx",
        "export -o x.html",
        "export -o x.jsonl.gz",
        "export --format parquet",
    ],
)
def test_an_ending_that_cannot_be_kept_is_refused(cli, store, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    result = cli("census", *command.split(), store)
    assert (result.status, list(tmp_path.glob("x.*"))) == (2, [])


def test_saved_error_pages_and_preferences_are_read_as_check_reads_them(cli, tmp_path, write):
    store = tmp_path / "store"
    page = "<html><head><title>403 Forbidden</title></head><body><h1>403 Forbidden</h1></body>"
    bodies = {"a.test": page, "b.test": "Content-Signal: ai-train=no\n"}
    store_of(store, [site(host, body) for host, body in bodies.items()])
    checked = [cli("check", write(body), "--format", "json").records[0] for body in bodies.values()]
    assert [each["outcome"] for each in cli("census", "export", store).records] == [
        each["outcome"] for each in checked
    ]
    (row,) = cli("census", "sql", store, "FROM preferences", "--format", "json").records
    assert (row["host"], row["allowed"], row["agents"]) == ("b.test", False, [])
