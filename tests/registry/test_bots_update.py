import gzip
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from datetime import date, timedelta

import pytest
from platformdirs import user_cache_dir
from servers import Site, reply

import botstance
from botstance._util.cache_folder import cache_folder as folder_in_use
from botstance.registry.catalog import stated_registry
from botstance.registry.user_agents import Claims

TRAINS = {"function": "Collects pages to train language models."}
LIST = {
    "ZorblaxBot": TRAINS,
    "Quuxfetch": {"function": "Unclear."},
    "gptbot": {"function": "AI Agents"},
}
OPEN = "User-agent: *\nAllow: /\n"
BROWSER = "Mozilla/5.0 (Linux; Android 14) AppleWebKit/537.36 Chrome/130.0 Mobile Safari/537.36"


@pytest.fixture(autouse=True)
def packaged_default():
    """`parse` keeps the first registry that it loads, which must not be one of these tests'."""
    botstance.parse("").allowed("/", "GPTBot")


@pytest.fixture
def update(cli, write):
    def run(entries=LIST, *options):
        body = json.dumps(entries) if isinstance(entries, dict) else entries
        return cli("bots", "update", write(body, "list.json"), "--format", "json", *options)

    return run


def test_new_names_become_unconfirmed_tokens_and_override_nothing(update, cli):
    packaged = botstance.load_registry()
    (result,) = update().records
    registry = botstance.load_registry()
    assert (result["added"], result["known"]) == (["ZorblaxBot", "Quuxfetch"], 1)
    assert result["registry_version"] == registry.version != packaged.version
    assert all(registry[each.token] == each for each in packaged.tokens)
    (entry,) = cli("bots", "zorblaxbot", "--format", "json").records
    assert (entry["purpose"], entry["evidence"]) == ("training", "unconfirmed")


def test_a_refusal_speaks_only_for_a_stated_purpose(update, cli, write, tmp_path):
    robots = write(OPEN)
    cli("apply", robots, "--refuse", "training", "--write")
    assert cli("check", robots, "--refuse", "training").status == 0
    update()
    assert cli("check", robots, "--refuse", "training").status == 1
    cli("apply", robots, "--refuse", "training", "--write")
    assert "ZorblaxBot" in robots.read_text()
    assert "Quuxfetch" not in robots.read_text()


def test_logs_count_an_added_name_and_never_verify_it(update, cli, write):
    update({"ZorblaxBot": TRAINS | {"verification": {"networks": ["192.0.2.0/24"]}}})
    line = '192.0.2.1 - - [01/Jan/2027:00:00:00 +0000] "GET / HTTP/1.1" 200 1 "-" "ZorblaxBot/1"\n'
    (report,) = cli("logs", write(line, "a.log"), "--offline", "--format", "json").records
    assert [(bot["token"], bot["unverified"]) for bot in report["bots"]] == [("ZorblaxBot", 1)]


@pytest.mark.parametrize(
    ("function", "description", "purpose"),
    [
        ("LLM training.", "", "training"),
        ("AI Data Scrapers", "It saves pages for training AI models.", "training"),
        ("AI Data Scrapers", "", "unknown"),
        ("Not used to train models.", "", "unknown"),
        ("Scrapes data.", "It may be used for AI training.", "unknown"),
        ("Builds a search index and trains models.", "", "unknown"),
        ("Reads train timetables.", "", "unknown"),
        ("AI Search Crawlers", "", "search"),
        ("AI Assistants", "", "user"),
        ("Undocumented AI Agents", "", "unknown"),
        (None, 7, "unknown"),
    ],
)
def test_a_purpose_is_taken_only_where_it_is_stated(update, function, description, purpose):
    update({"ZorblaxBot": {"function": function, "description": description}})
    assert botstance.load_registry()["ZorblaxBot"].purpose == purpose


def test_bad_entries_are_counted_and_no_prose_is_kept(update, cache_folder):
    names = ["*", "", "Two Words", "A\nDisallow: /", "Bot\n", "Mozilla", "SAFARI", "bot", "Android"]
    names += ["Instagram", "YaBrowser", "en-US", "-x-", "537", "Googleb", "OpenAI", "x" * 65]
    hostile = dict.fromkeys(["operator", "function", "description"], "\x1b[2J<script>")
    entries = dict.fromkeys(names, TRAINS) | {"NullBot": None, "ZorblaxBot": hostile}
    (result,) = update(entries).records
    assert result["added"] == ["ZorblaxBot"]
    assert result["skipped"] + result["known"] == len(names) + 1
    assert "script" not in (cache_folder / "bots.json").read_text()


@pytest.mark.parametrize("name", ["Zorb", "ZorbMessenger", "ZB-X200"])
def test_a_name_that_an_app_could_have_matches_no_person(update, cli, write, name):
    update({name: TRAINS})
    claims = Claims(botstance.load_registry())
    assert claims.token_of(f"{BROWSER} {name}/8.0") is None
    assert claims.token_of(f"Mozilla/5.0 (compatible; {name}/1.0)") == name
    assert claims.token_of(f"{name}/1.0") == name
    rules = cli("apply", write(OPEN), "--refuse", "training", "--export", "nginx").out
    assert "GPTBot" in rules or "Bytespider" in rules
    assert all(line.startswith("#") for line in rules.splitlines() if name in line)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{}",
        b"[]",
        b"<html>",
        b'{"A": {"func',
        b'{"message": "Not Found"}',
        b"\0\1\2",
        b"[" * 99_999,
        b'{"*": {"function": ""}}',
        gzip.compress(b" " * (5 << 20)),
        json.dumps({f"Zorb{n}Bot": TRAINS for n in range(2_001)}).encode(),
    ],
)
def test_a_failure_keeps_the_last_good_copy(update, cache_folder, body):
    update()
    saved = (cache_folder / "bots.json").read_bytes()
    result = update(body)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert (cache_folder / "bots.json").read_bytes() == saved


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_as_windows_saves_it(update, encoding):
    assert update(json.dumps(LIST).encode(encoding)).records[0]["added"] == [
        "ZorblaxBot",
        "Quuxfetch",
    ]


def test_a_url_is_fetched_and_its_query_is_not_kept(cli):
    with Site({"/r.json?key=secret": reply(json.dumps(LIST).encode())}) as site:
        site.routes["/r.json"] = site.routes["/r.json?key=secret"]
        assert "Added 2 names" in cli("bots", "update", f"{site.url}/r.json?key=secret").out
        assert "HTTP 404" in cli("bots", "update", f"{site.url}/gone.json").err
        assert botstance.load_registry()["ZorblaxBot"].source == f"{site.url}/r.json"


def test_a_second_update_keeps_names_until_a_reset(update, cli):
    version = update().records[0]["registry_version"]
    (again,) = update().records
    assert (again["added"], again["registry_version"]) == ([], version)
    (later,) = update({"quuxfetch": TRAINS}).records
    assert (later["changed"], later["unlisted"]) == (["Quuxfetch"], ["ZorblaxBot"])
    (reset,) = cli("bots", "--format", "json", "update", "--reset").records
    assert reset["removed"] == ["ZorblaxBot", "Quuxfetch"]
    assert botstance.load_registry() is stated_registry()


def test_updates_at_once_keep_every_list(write):
    # Each process pauses between reading the saved names and writing them, so that they overlap.
    script = """
import sys, time
from botstance.cli import main
from botstance.jobs import update_bots as job
read = job._saved
job._saved = lambda: (read(), time.sleep(0.2))[0]
print(flush=True)
sys.stdin.read()
main()
"""
    names = ["ZorblaxBot", "QuuxifyBot"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    lists = [write(json.dumps({name: TRAINS}), f"{name}.json") for name in names]
    with ExitStack() as stack:
        commands = ([sys.executable, "-c", script, "bots", "update", each] for each in lists)
        runs = [stack.enter_context(subprocess.Popen(each, **pipes)) for each in commands]
        for run in runs:
            run.stdout.readline()
        for run in runs:
            run.stdin.close()
        assert [(run.stderr.read(), run.wait()) for run in runs] == [(b"", 0)] * 2
    assert all(map(botstance.load_registry().token, names))


def test_a_users_file_wins_over_an_added_name(update, write):
    update()
    mine = write('name = "Acme"\n[[tokens]]\ntoken = "zorblaxbot"\npurpose = "search"', "mine.toml")
    tokens = botstance.load_registry(mine).tokens
    assert [each.vendor for each in tokens if each.token.lower() == "zorblaxbot"] == ["Acme"]
    assert "Quuxfetch" in [each.token for each in tokens]


@pytest.mark.parametrize("damage", [lambda text: text[:40], lambda text: text.replace("Quux", "*")])
def test_a_damaged_file_costs_one_line_and_an_update_replaces_it(update, cache_folder, damage):
    update()
    saved = cache_folder / "bots.json"
    saved.write_text(damage(saved.read_text()))
    command = [sys.executable, "-m", "botstance", "check", "-"]
    done = subprocess.run(command, input=OPEN, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 0
    assert "is damaged" in line
    assert "bots update" in line
    assert update().records[0]["added"] == ["ZorblaxBot", "Quuxfetch"]


def test_the_default_folder_is_the_platforms(monkeypatch):
    monkeypatch.delenv("BOTSTANCE_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert os.path.normpath(folder_in_use()) == user_cache_dir("botstance")


def test_an_old_registry_says_so_once_unless_a_gate_passes(cli, write, monkeypatch):
    monkeypatch.delenv("BOTSTANCE_REGISTRY_DAYS")

    def err(days, *options):
        day = stated_registry().updated + timedelta(days)
        return cli("check", write(OPEN), "--as-of", day, *options).err

    assert err(90) == err(91, "--allow", "search") == ""
    assert err(91) == err(91, "--refuse", "training") == err(91, "--format", "json")
    assert err(91).count("\n") == 1
    assert "91 days old" in err(91)


def test_an_update_makes_the_registry_recent(update, cli, monkeypatch):
    monkeypatch.delenv("BOTSTANCE_REGISTRY_DAYS")
    monkeypatch.setattr(stated_registry(), "updated", date.today() - timedelta(200))
    assert "200 days old" in cli("bots").err
    update({"GPTBot": TRAINS})
    assert cli("bots").err == ""
