"""The census agrees with `check` and with independent answers, and keeps what it judged."""

import csv
import json
import random
import shutil
from collections import Counter
from datetime import date

import pytest
import real_data
from stores import figures, site, store_of

import botstance
from botstance.census import verdict_cache
from botstance.census.body_verdicts import Method
from botstance.census.database import open_census
from botstance.census.store import Store
from botstance.registry import load_registry
from botstance.registry.extra_tokens import with_extra_tokens
from botstance.robots.readings import READINGS

DAY = date(2027, 3, 1)
NAMES = "* * GPTBot Applebot Googlebot ClaudeBot Claude __usage_ai-training msnbot Yandex AI2Bot"
RULES = ["Disallow: /", "Allow: /", "Disallow: /a", "Allow: /a*b$", "Disalow: /$", "Disallow:", ""]
FIELDS = ("token", "access", "root_allowed", "bound_by", "naming_matters", "contested")
TABLES = ("access", "naming", "contested", "stances", "names", "lint")
DOUBTFUL = [
    b"\xef\xbbUser-agent: *\nDisallow: /",
    b"User-agent: * all\nDisallow: /\nUser-agent: GPTBot\nDisallow: /",
    b"User-agent: *\nDisallow /\nUser-agent: Claude\nAllow: /",
    b"User-agent: *\nDisallow: /a\nDisallowed: /",
    b"User-agent: *\nAllow: /\nUser agent: other\nDisallow: /a",
    b"User-agent: *\nDisallow: /\nUser-agent: Googlebot/2.1\nAllow: /",
    b"User-agent: anthropic-ai\nUser-agent: A\nDisallow: /",
]
CLOSED = "User-agent: *\nDisallow: /\n"


def random_files():
    chance = random.Random(0)
    names = [f"User-agent: {name}" for name in NAMES.split()] + ["User-agent: CCBot/2.0"]
    for _ in range(40):
        groups = [chance.sample(names, 2) + chance.sample(RULES, 2) for _ in range(3)]
        yield "\n".join(line for group in groups for line in group).encode()


def assert_agrees_with_check(folder, bodies, reading):
    store = Store(store_of(folder, [site(str(at), body) for at, body in enumerate(bodies)]))
    agents, stances, outcomes = set(), set(), set()
    for at, body in enumerate(bodies):
        report = botstance.check(body, reading=reading, as_of=DAY)
        outcomes.add((str(at), report.outcome))
        if report.outcome == "parsed":
            stances |= {(str(at), each.vendor, each.use, each.access) for each in report.stances}
            agents |= {(str(at), *(getattr(it, x) for x in FIELDS)) for it in report.agents}
    with open_census(store, Method(load_registry(), reading, DAY)) as database:
        database.add_details()

        def rows(query):
            return set(database.sql.execute(query).fetchall())

        assert rows("SELECT host, outcome FROM sites") == outcomes
        assert rows("SELECT host, vendor, use, access FROM stances") == stances
        assert rows(f"SELECT host, {', '.join(FIELDS)} FROM agents") == agents


@pytest.mark.parametrize("reading", READINGS)
def test_every_token_and_stance_is_as_check_says(tmp_path, reading):
    assert_agrees_with_check(tmp_path, [*random_files(), *DOUBTFUL, b"", b"<html>"], reading)


@pytest.mark.sweep
def test_real_files_are_as_check_says(tmp_path):
    bodies = random.Random(0).sample(sorted(set(real_data.robots_files().values())), 250)
    assert_agrees_with_check(tmp_path, bodies, "standard")


@pytest.mark.sweep
def test_real_access_levels(cli, tmp_path):
    rows, files = real_data.table("access.tsv.xz"), real_data.robots_files()
    store = store_of(tmp_path, [site(name, files[name]) for name in {row["file"] for row in rows}])
    tokens = ",".join({row["agent"] for row in rows})
    found = {
        (record["host"], each["token"].lower()): each
        for record in cli("census", "export", store, "--agent", tokens).records
        for each in record["agents"]
    }
    for row in rows:
        ours = found[row["file"], row["agent"].lower()]
        flags = {name: str(int(ours[name])) for name in ("root_allowed", "named", "naming_matters")}
        assert row == row | flags | {"access": ours["access"]}
    (report,) = cli("census", "report", store, "--format", "json").records
    parsed = {
        each["host"]
        for each in cli("census", "export", store).records
        if each["outcome"] == "parsed"
    }
    counted = {each["token"].lower(): each["access"] for each in report["tokens"]}
    for token in tokens.lower().split(","):
        assert +Counter(counted[token]) == Counter(found[host, token]["access"] for host in parsed)


@pytest.fixture
def judged(monkeypatch):
    """The bodies that were judged in this process."""
    bodies = []
    judge_body = verdict_cache.judge_body
    monkeypatch.setattr(
        verdict_cache, "judge_body", lambda *it: bodies.append(it[0]) or judge_body(*it)
    )
    return bodies


def test_each_body_is_judged_once_for_each_method(cli, tmp_path, write, judged):
    store = store_of(tmp_path / "store", [site("a.com", CLOSED), site("b.com", CLOSED)])

    def judgements(*options):
        judged.clear()
        assert cli("census", "export", store, "--as-of", "2027-01-01", *options).status == 0
        return len(judged)

    assert (judgements(), judgements()) == (1, 0)
    store_of(store, [site("c.com", CLOSED), site("d.com", "User-agent: *")])
    assert judgements() == 1
    assert judgements("--as-of", "2027-01-31") == 0
    assert judgements("--as-of", "2027-02-01") == 2
    assert judgements("--reading", "legacy") == 2
    override = write('name = "OpenAI"\nrank = 0\n', "openai.toml")
    assert judgements("--registry", override) == 2


STRANGERS = [
    "User-agent: QuokkaBot\nDisallow: /\n",
    "User-agent: quokkabot/2.0\nDisallow: /a\nUser-agent: *\nDisallow: /\n",
    "User-agent: Quokka\nDisallow: /\n",
    "User agent: QuokkaBot\nDisallow: /\n",
    "User-agent: QuokkaBot2\nDisallow: /\n",
    "User-agent: QuokkaBotany\nDisallow: /\n",
    CLOSED,
]


@pytest.mark.parametrize("reading", READINGS)
def test_a_token_outside_the_registry_is_as_check_says(cli, tmp_path, reading):
    for part in (slice(0, 2), slice(2, 5), slice(5, None)):
        store = store_of(tmp_path, [site(f"{at}", x) for at, x in [*enumerate(STRANGERS)][part]])
    options = ("--agent", "QuokkaBot", "--reading", reading)
    records = cli("census", "export", store, *options).records
    registry = with_extra_tokens(load_registry(), ["QuokkaBot"])
    for record, body in zip(records, STRANGERS, strict=True):
        report = botstance.check(body.encode(), reading=reading, registry=registry)
        (theirs,) = (each for each in report.agents if each.token == "QuokkaBot")
        assert [record["agents"][0][x] for x in FIELDS] == [getattr(theirs, x) for x in FIELDS]


def test_a_token_outside_the_registry_needs_only_the_bodies_that_name_it(cli, tmp_path, judged):
    store = store_of(tmp_path, [site(f"{at}", body) for at, body in enumerate(STRANGERS)])
    before = cli("census", "export", store)
    kept = sorted(store.rglob("*"))
    judged.clear()
    (report,) = cli("census", "report", store, "--agent", "QuokkaBot", "--format", "json").records
    assert judged == [body.encode() for body in STRANGERS[:5]]
    (counted,) = (each for each in report["tokens"] if each["token"] == "QuokkaBot")
    assert +Counter(counted["access"]) == {"closed": 3, "open-except": 1, "open": 3}
    assert cli("census", "export", store) == before and sorted(store.rglob("*")) == kept


def test_sql_and_diff_count_a_token_outside_the_registry(cli, tmp_path):
    old = store_of(tmp_path / "old", [site("a.com", "User-agent: *\nAllow: /")])
    new = store_of(tmp_path / "new", [site("a.com", STRANGERS[0])])
    query = "SELECT access, named FROM agents WHERE token = 'QuokkaBot'"
    result = cli("census", "sql", new, query, "--agent", "QuokkaBot", "--format", "json")
    assert [(each["access"], each["named"]) for each in result.records] == [("closed", True)]
    figure = ("--hosts", "closed/QuokkaBot/newly")
    assert cli("census", "diff", old, new, "--agent", "QuokkaBot", *figure).out == "a.com\n"


def test_a_trend_counts_a_token_outside_the_registry(cli, tmp_path):
    for day, body in (("2026-01-05", CLOSED), ("2026-02-05", STRANGERS[0])):
        (tmp_path / "saved" / day).mkdir(parents=True)
        (tmp_path / "saved" / day / "a.com.txt").write_text(body)
    cli("census", "collect", tmp_path / "saved", "--out", tmp_path / "store")
    result = cli("census", "trend", tmp_path / "store", "--agent", "QuokkaBot", "--format", "csv")
    rows = csv.DictReader(result.out.splitlines())
    assert [(row["closed"], row["closed_by_name"]) for row in rows] == [("1", "0"), ("1", "1")]


def test_a_near_miss_is_counted_with_a_hint(cli, tmp_path):
    result = cli("census", "export", store_of(tmp_path, [site("a", CLOSED)]), "--agent", "GTPBot")
    assert result.records[0]["agents"][0]["access"] == "closed"
    assert "did you mean GPTBot?" in result.err


def test_a_cut_off_result_is_judged_again(cli, tmp_path):
    store = store_of(tmp_path, [site("a.com", CLOSED)])
    whole = cli("census", "export", store)
    for path in store.glob("judged/*/*"):
        path.write_bytes(path.read_bytes()[:100])
    assert cli("census", "export", store) == whole and whole.records


def test_a_store_that_takes_no_judgements_still_reports(cli, tmp_path):
    store = store_of(tmp_path, [site("a.com", CLOSED)])
    # Unlike permissions, this also stops root.
    (store / "judged").touch()
    before = sorted(store.rglob("*"))
    (record,) = cli("census", "report", store, "--format", "json", "--lint").records
    assert record["wildcard"]["access"]["closed"] == 1 and sorted(store.rglob("*")) == before


@pytest.fixture(scope="module")
def judged_here(tmp_path_factory):
    """A store of several shards, and its figures as one process counts them."""
    store = tmp_path_factory.mktemp("shards")
    for part in range(4):
        bodies = [body + b"\n#%d" % part for body in random_files()]
        store_of(store, [site(f"{part}-{at}", body) for at, body in enumerate(bodies)])
    rows = botstance.Census(store).report(TABLES).to_pylist()
    return store, {row["id"]: (row["count"], row["of"]) for row in rows}


@pytest.fixture
def twins(judged_here, tmp_path):
    """The command that reports on an unjudged copy of that store, and the figures to expect."""
    store, expected = judged_here
    copy = shutil.copytree(store, tmp_path / "copy", ignore=shutil.ignore_patterns("judged"))
    return ("census", "report", copy, "--format=json", *(f"--table={x}" for x in TABLES)), expected


def test_workers_judge_as_one_process_does(cli, twins):
    command, expected = twins
    assert figures(cli(*command, "--workers", 2).records[0]) == expected


def test_ray_judges_as_one_process_does(ray_cluster, twins):
    command, expected = twins
    process = ray_cluster.start(*command)
    ray_cluster.kill_a_busy_worker()
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    assert figures(json.loads(out)) == expected
