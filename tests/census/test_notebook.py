"""`Census` gives what the commands do, as Arrow tables."""

import pickle
from datetime import UTC, date, datetime, timedelta, timezone

import pyarrow as pa
import pytest
from stores import site, store_of

import botstance
from botstance import Census, InputError

BY_NAME = "User-agent: GPTBot\nDisallow: /\n"
TO_ALL = "User-agent: *\nDisallow: /\n"
STRANGER = "User-agent: AcmeBot\nDisallow: /\n"
ENTRIES = [
    site("a.com", TO_ALL, "2026-01-10", columns={"sector": "news"}),
    site("a.com", BY_NAME, "2026-03-10", columns={"sector": "news"}),
    site("b.com", STRANGER, "2026-01-20", columns={"sector": "shop"}),
    site("c.com", TO_ALL, "2026-02-01", status=404),
    site("d.com", TO_ALL, "2026-02-01", status=403),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return store_of(tmp_path_factory.mktemp("notebook") / "store", ENTRIES)


@pytest.fixture
def census(store):
    return Census(store)


def test_the_report_is_the_commands(cli, store, census):
    options = ("--by", "sector", "--date", "2026-02-28", "--cross", "GPTBot,CCBot")
    (record,) = cli("census", "report", store, "--format", "json", *options).records
    expected = [
        {"table": table["id"], "label": table["columns"][each["column"]], "group": group, **each}
        for group, part in [(None, record), *((x["group"], x) for x in record["groups"])]
        for table in part["tables"]
        for each in table["figures"]
    ]
    report = census.report(by="sector", date="2026-02-28", cross=[("GPTBot", "CCBot")])
    assert report.to_pylist() == expected
    assert report.schema.metadata == {
        name.encode(): record[name].encode()
        for name in ("version", "reading", "registry_version", "as_of", "store_sha256")
    }


def test_one_table_and_the_hosts_behind_a_figure(census):
    assert set(census.report("Contested")["table"].to_pylist()) == {"contested"}
    figure = "access/GPTBot/closed-by-name"
    assert census.hosts(figure).to_pydict() == {"host": ["a.com"]}
    # In UTC it is still the day before the change.
    night = datetime(2026, 3, 10, 1, tzinfo=timezone(timedelta(hours=2)))
    assert census.hosts(figure, date=night).to_pydict() == {"host": []}


def test_the_trend_is_the_commands(cli, store, census):
    (record,) = cli("census", "trend", store, "--agent", "GPTBot", "--format", "json").records
    trend = census.trend(agent="gptbot")
    for row, point in zip(trend.to_pylist(), record["series"], strict=True):
        assert (row | {"date": row["date"].isoformat()}).items() >= point.items()
    assert trend["closed_by_name"].to_pylist() == [0, 0, 1]
    assert trend["date"].to_pylist()[1] == date(2026, 2, 28)
    assert set(census.trend(by="sector")["group"].to_pylist()) == {None, "news", "shop", "(none)"}


def test_every_capture_has_a_verdict_even_if_unread(census):
    rows = census.verdicts(["GPTBot"]).to_pylist()
    assert [(x["host"], x["outcome"], x["access"], x["named"]) for x in rows] == [
        ("a.com", "parsed", "closed", False),
        ("a.com", "parsed", "closed", True),
        ("b.com", "parsed", "open", False),
        ("c.com", "absent", "open", False),
        ("d.com", "refused", "unknown", None),
    ]
    assert rows[0]["captured_at"] == datetime(2026, 1, 10, tzinfo=UTC)
    view = census.sql("FROM capture_agents WHERE token = 'GPTBot' ORDER BY host, captured_at")
    assert view.to_pylist() == [{k: v for k, v in x.items() if k != "outcome"} for x in rows[:3]]


def test_a_crawler_outside_the_registry_is_counted_with_a_warning(census):
    with pytest.warns(UserWarning, match="AcmeBot is not in the registry") as caught:
        verdicts = census.verdicts("AcmeBot")
    assert verdicts["access"].to_pylist() == ["closed", "open", "closed", "open", "unknown"]
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="did you mean GPTBot"):
        census.hosts("access/GTPBot/named", agent="GTPBot")


def test_an_empty_store_gives_the_same_types(census, tmp_path):
    empty = Census(store_of(tmp_path, []))
    for method in (Census.trend, Census.verdicts):
        assert method(empty).num_rows == 0
        assert method(empty).schema == method(census).schema
    assert empty.report("access")["share"].type == pa.float64()


def test_a_trend_says_that_it_leaves_out_undated_captures(tmp_path):
    with pytest.warns(UserWarning, match="leaves out 1 undated capture"):
        assert Census(store_of(tmp_path, [site("a.com", BY_NAME)])).trend().num_rows == 0


def test_it_keeps_the_store_as_it_was_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store_of(tmp_path / "store", ENTRIES)
    census = Census("store", reading="strict")
    with botstance.open_writer("store") as writer:
        writer.append([site("e.com", BY_NAME)], "more")
    monkeypatch.chdir(tmp_path / "store")
    assert "store': 5 captures, strict reading" in repr(census)
    copy = pickle.loads(pickle.dumps(census))
    assert copy.sql("SELECT count(*) AS n FROM captures").to_pylist() == [{"n": 5}]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda census: Census(census.store.folder / "nowhere"), "store"),
        (lambda census: Census(census.store, reading="loose"), "loose"),
        (lambda census: census.report("nope"), "the tables are access"),
        (lambda census: census.report(date="03/04/2026"), "YYYY-MM-DD"),
        (lambda census: census.hosts("access/GPTBot"), "COLUMN is named"),
        (lambda census: census.trend("year"), "'week' or 'month'"),
        (lambda census: census.verdicts("GPTBot/1.2"), "did you mean GPTBot"),
        (lambda census: census.sql("DROP VIEW sites"), "read-only"),
        (lambda census: census.sql("SELECT hots FROM sites"), "hots"),
    ],
)
def test_mistakes_are_input_errors(census, call, words):
    with pytest.raises(InputError, match=words):
        call(census)
