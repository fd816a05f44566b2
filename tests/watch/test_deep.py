import json
import shutil
import sys
import time
from itertools import count, cycle
from pathlib import Path

import feedparser
import pytest
from msgspec.structs import replace
from nginx import STATIC_FILES, publish, run_nginx
from servers import Site, redirect, reply
from web_servers import free_port

from botstance.census.writer import open_writer
from botstance.cli import watch_delivery
from botstance.registry import load_registry
from botstance.site.probing import probe_agents
from botstance.watch.deep import round as deep
from botstance.watch.deep import scanner
from botstance.watch.journal import Journal

CRAWLERS = list(probe_agents(load_registry()))
HTML = [("Content-Type", "text/html")]
TDMREP = "/.well-known/tdmrep.json"
RESERVED = b'[{"location": "/", "tdm-reservation": 1}]'
AI_TXT = b"User-Agent: *\nDisallow: /\n"
RSL = (
    b'<rsl xmlns="https://rslstandard.org/rsl"><content url="/"><license>'
    b'<prohibits type="usage">ai-train</prohibits></license></content></rsl>'
)
NOINDEX = '<meta name="robots" content="noindex">'
FORBIDDEN = reply(b"No", 403)
QUIET = (0, "", "")


def page(head="", headers=()):
    html = f"<!doctype html><html><head><title>Home</title>{head}</head><body>Hello</body></html>"
    return reply(html.encode(), 200, [*HTML, *headers])


def agent(request):
    return request.headers["User-Agent"]


def refusing(name, answer=FORBIDDEN):
    return lambda request: answer if name in agent(request) else page()


@pytest.fixture
def site():
    with Site({"/robots.txt": reply(), "/": page()}) as server:
        yield server


@pytest.fixture
def watch(cli, site, tmp_path):
    given = "watch", site.url, "--store", tmp_path / "store", "--max-retry-wait", 0
    return lambda *more, deep=True: cli(*given, *["--deep"] * deep, *more)


@pytest.fixture
def told(watch):
    def run(*more):
        result = watch("--format", "json", *more)
        run.records = result.records
        return result.status, [record["kind"] for record in result.records]

    return run


@pytest.mark.usefixtures("all_crawlers")
def test_an_unchanged_round_costs_four_requests_and_one_a_crawler_and_writes_nothing(
    watch, site, tmp_path
):
    site.routes |= {"/": page(NOINDEX), TDMREP: reply(RESERVED)}
    assert watch() == QUIET
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    site.requests.clear()
    assert watch() == QUIET
    assert len(CRAWLERS) == 25
    assert len(site.requests) == 4 + len(CRAWLERS) - 1
    assert not any("GPTBot" in agent(each) for each in site.requests)
    assert files == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "answer",
    [
        FORBIDDEN,
        None,
        reply(b"", 402),
        reply(b"", 429),
        reply(b"", 503),
        reply(b"", 200, [("cf-mitigated", "challenge")]),
        redirect("/blocked"),
    ],
    ids=["403", "dropped", "402", "429", "503", "challenge", "redirect"],
)
def test_a_refusal_and_its_end_are_each_told_once(told, site, answer):
    assert told() == (0, [])
    site.routes |= {"/": refusing("Claude-SearchBot", answer), "/blocked": page()}
    assert told() == (1, ["refusal"])
    assert [(each["token"], each["before"]) for each in told.records[0]["answers"]] == [
        ("Claude-SearchBot", "served")
    ]
    assert told() == (0, [])
    site.routes["/"] = page()
    assert told() == (0, ["admission"])
    assert told() == (0, [])


def test_the_baseline_tells_of_a_crawler_that_is_already_refused(watch, site):
    site.routes["/"] = refusing("bingbot")
    assert "as bingbot is refused (HTTP 403), though robots.txt allows it" in watch().prose


def test_a_disallowed_crawler_may_be_refused_until_it_is_allowed(told, site):
    site.routes["/"] = refusing("GPTBot")
    assert told() == (0, [])
    site.routes["/robots.txt"] = reply(b"User-agent: *\nAllow: /\n")
    assert told() == (1, ["change", "refusal"])
    site.routes["/robots.txt"] = reply()
    assert told() == (1, ["change"])


def test_a_rule_against_all_bots_is_seen_though_it_hides_robots_txt_from_us(told, site):
    site.routes[TDMREP] = reply(RESERVED)
    told()
    usual = site.answer
    site.answer = lambda request: FORBIDDEN if "bot" in agent(request).lower() else usual(request)
    assert told() == (1, ["refusal"])
    tokens = {each["token"] for each in told.records[0]["answers"]}
    assert "Googlebot" in tokens
    assert "GPTBot" not in tokens


@pytest.mark.parametrize("pattern", ["10", "110", "100"])
def test_flapping_is_no_change(watch, site, pattern):
    site.routes[TDMREP] = reply(RESERVED)
    watch()
    answers, files = cycle(pattern), cycle(pattern)
    site.routes["/"] = lambda request: (
        FORBIDDEN if "bingbot" in agent(request) and next(answers) == "1" else page()
    )
    site.routes[TDMREP] = lambda _: reply(b"", 404) if next(files) == "1" else reply(RESERVED)
    assert [watch(), watch(), watch()] == [QUIET] * 3


def test_a_flapping_signal_does_not_hide_a_steady_one(told, site):
    told()
    tags = cycle(['<meta name="robots" content="noarchive">', ""])
    site.routes["/"] = lambda request: page(NOINDEX + next(tags))
    assert told() == (1, ["signal"])
    assert [each["signal"] for each in told.records[0]["signals"]] == ["noindex"]


@pytest.mark.parametrize("after", [0, 2, 3, 6])
def test_a_ban_of_our_address_is_no_change(watch, site, after):
    site.routes |= {"/": page(NOINDEX), TDMREP: reply(RESERVED), "/ai.txt": reply(AI_TXT)}
    watch()
    usual, asked = site.answer, count()
    site.answer = lambda request: FORBIDDEN if next(asked) >= after else usual(request)
    assert watch() == QUIET
    site.answer = usual
    assert watch() == QUIET


@pytest.mark.usefixtures("all_crawlers")
def test_a_rate_limit_is_no_refusal_and_hides_none(told, site, monkeypatch):
    async def refill(seconds):
        if seconds:
            left[0] = 8

    def answer(request):
        left[0] -= 1
        return usual(request) if left[0] >= 0 else reply(b"", 503)

    told()
    left, usual, site.answer = [8], site.answer, answer
    monkeypatch.setattr(deep, "PAUSES", (1, 1))
    monkeypatch.setattr(scanner.asyncio, "sleep", refill)
    site.routes["/"] = refusing(CRAWLERS[-1])
    assert told() == (1, ["refusal"])
    assert [each["token"] for each in told.records[0]["answers"]] == CRAWLERS[-1:]


def test_a_crawler_that_gets_no_answer_in_time_keeps_its_state(told, site):
    site.routes["/"] = refusing("bingbot")
    told()
    site.routes["/"] = lambda request: time.sleep(1) if "bingbot" in agent(request) else page()
    assert told("--timeout", 0.2) == (0, [])
    site.routes["/"] = refusing("bingbot")
    assert told() == (0, [])


def test_an_unseen_file_keeps_its_state_and_is_named_in_the_third_round(watch, told, site):
    site.routes[TDMREP] = reply(RESERVED)
    watch()
    site.routes[TDMREP] = reply(b"", 500)
    assert [watch(), watch()] == [QUIET] * 2
    status, out, error = watch()
    assert (status, out) == (3, "")
    assert "tdmrep.json: HTTP 500" in error
    site.routes["/"] = page(NOINDEX)
    assert told() == (1, ["signal"])
    del site.routes[TDMREP]
    assert told() == (1, ["reservation"])


def test_a_home_page_that_was_never_seen_is_no_all_clear(watch, site):
    del site.routes["/"]
    status, _, error = watch()
    assert status == 3
    assert "a browser did not get the home page (HTTP 404)" in error


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a second loopback address")
def test_a_home_page_that_leads_to_another_site_is_not_probed(watch, site):
    with Site({"/": page()}, host="127.0.0.2") as other:
        site.routes["/"] = redirect(other.url + "/")
        assert "leads to another site" in watch()[2]
        assert len(other.requests) == 1


@pytest.mark.parametrize(
    ("routes", "kind"),
    [
        ({"/": page(NOINDEX)}, "signal"),
        ({"/": page('<meta name="robots" content="noai">')}, "signal"),
        ({"/": page(headers=[("X-Robots-Tag", "googlebot: nosnippet")])}, "signal"),
        ({"/": page('<meta name="tdm-reservation" content="1">')}, "reservation"),
        ({"/": page(headers=[("Content-Usage", "train-ai=n")])}, "reservation"),
        ({TDMREP: reply(RESERVED)}, "reservation"),
        ({"/ai.txt": reply(AI_TXT)}, "reservation"),
        (
            {
                "/": page('<link rel="license" type="application/rsl+xml" href="/rsl.xml">'),
                "/rsl.xml": reply(RSL),
            },
            "reservation",
        ),
    ],
)
def test_what_goes_or_comes_is_told_once(told, site, routes, kind):
    plain = dict(site.routes)
    site.routes = plain | routes
    assert told() == (0, [])
    for site.routes, present in ((plain, False), (plain | routes, True)):
        assert told() == (1, [kind])
        assert {each["present"] for each in told.records[0][f"{kind}s"]} == {present}
        assert told() == (0, [])


def test_a_reservation_that_turns_is_told(watch, site):
    site.routes[TDMREP] = reply(RESERVED)
    watch()
    site.routes[TDMREP] = reply(RESERVED.replace(b"1", b"0"))
    prose = watch().prose
    assert "no longer reserves" in prose
    assert "now allows" in prose


def test_a_move_a_default_and_a_new_address_are_no_change(watch, site):
    tdm = '<meta name="tdm-reservation" content="1">'
    site.routes["/"] = page(NOINDEX + tdm)
    watch()
    site.routes["/"] = redirect("/en/?visit=1")
    site.routes["/en/?visit=1"] = page(tdm, [("X-Robots-Tag", "NoIndex, follow")])
    assert watch() == QUIET


def test_adding_and_dropping_deep_is_quiet_and_forgets_nothing(watch, told, site):
    site.routes |= {"/": page(NOINDEX), TDMREP: reply(RESERVED)}
    assert [watch(deep=False), watch(), watch(deep=False), watch()] == [QUIET] * 4
    site.routes["/"] = page()
    site.requests.clear()
    assert watch(deep=False) == QUIET
    assert len(site.requests) == 1
    assert told() == (1, ["signal"])


def test_a_journal_of_the_first_release_takes_a_deep_round(watch, tmp_path):
    shutil.copytree(Path(__file__).parent / "first_release", tmp_path / "store")
    with open_writer(tmp_path / "store") as writer:
        before = Journal(writer).state.sites
    watch()
    with open_writer(tmp_path / "store") as writer:
        after = Journal(writer).state.sites
    assert [site.deep is None for site in after.values()] == [True] * len(before) + [False]
    assert before.items() <= after.items()


def test_the_policy_chooses_the_crawlers_and_keeps_the_status(told, site):
    site.routes["/"] = refusing("ClaudeBot")
    assert told("--refuse", "training") == (1, ["policy"])
    site.routes["/"] = refusing("bingbot")
    assert told("--allow", "search") == (1, ["refusal"])
    assert told("--allow", "search") == (1, [])
    site.routes["/"] = page()
    assert told("--allow", "search") == (0, ["admission"])


def test_a_signal_that_breaks_the_policy_is_told_once_and_keeps_the_status(watch, told, site):
    site.routes["/"] = page(NOINDEX)
    assert told("--allow", "search") == (1, ["policy"])
    assert "noindex" in told.records[0]["policy"]["reason"]
    assert told("--allow", "search") == (1, [])
    assert watch("--allow", "search", deep=False) == QUIET
    site.routes["/"] = page()
    assert told("--allow", "search") == (1, ["signal"])
    assert told("--allow", "search") == (0, [])


def test_a_standing_breach_is_not_told_again_in_an_upgrades_words(told, site, tmp_path):
    site.routes["/"] = page(NOINDEX)
    told("--allow", "search")
    with open_writer(tmp_path / "store") as writer:
        journal = Journal(writer)
        ((key, known),) = journal.state.sites.items()
        state = replace(known.deep, breaches=["Other words."], edition=1, large=None)
        journal.record([], {key: replace(known, deep=state)}, [], [])
    assert told("--allow", "search") == (1, [])


def test_alerts_outlive_a_death_before_delivery_and_reach_every_outlet(
    watch, told, site, tmp_path, monkeypatch
):
    def receive(request):
        texts.append(json.loads(request.stream.read(int(request.headers["Content-Length"]))))
        return reply(b"ok")

    def die(*_):
        raise KeyboardInterrupt

    texts = []
    site.routes |= {TDMREP: reply(RESERVED), "/hook": receive}
    outlets = "--feed", tmp_path / "feed.xml", "--webhook", site.url + "/hook"
    watch(*outlets)
    site.routes["/"] = lambda request: FORBIDDEN if "bingbot" in agent(request) else page(NOINDEX)
    del site.routes[TDMREP]
    with monkeypatch.context() as patch:
        patch.setattr(watch_delivery, "_write_feed", die)
        assert watch(*outlets)[1] == ""
    kinds = ["refusal", "signal", "reservation"]
    assert told(*outlets) == (1, kinds)
    assert told(*outlets) == (0, [])
    entries = feedparser.parse(tmp_path / "feed.xml").entries
    assert [each.tags[0].term for each in reversed(entries)] == kinds
    assert all(each.title in "".join(text["text"] for text in texts) for each in entries)


def test_many_sites_are_looked_at_together_and_politely(cli, web, tmp_path, monkeypatch):
    monkeypatch.setattr(deep, "SITES_AT_ONCE", 4)
    flying, peaks = [], []

    def answer(request):
        host = request.path.split("/")[2]
        if not request.path.endswith(".test/"):
            return reply() if request.path.endswith("/robots.txt") else reply(b"", 404)
        flying.append(host)
        peaks.append((flying.count(host), len(set(flying))))
        time.sleep(0.01)
        flying.remove(host)
        return FORBIDDEN if host == "s7.test" and "bingbot" in agent(request) else page()

    web.answer = answer
    sites = [f"http://s{number}.test" for number in range(deep.SITES_AT_ONCE + 5)]
    result = cli("watch", *sites, "--store", tmp_path / "store", "--deep", "--format", "json")
    assert [each["site"] for each in result.records] == ["http://s7.test"]
    assert max(own for own, _ in peaks) <= 2
    assert 1 < max(hosts for _, hosts in peaks) <= deep.SITES_AT_ONCE


def test_nginx_whose_config_changes_between_rounds(cli, tmp_path):
    files = {"robots.txt": "User-agent: *\nAllow: /\n", "index.html": "<html><body>Hello</body>"}
    publish(tmp_path, "", files | {TDMREP: RESERVED})
    port = free_port()

    def after(config):
        with run_nginx(config, tmp_path, STATIC_FILES, port=port) as site:
            result = cli("watch", site.url, "--store", tmp_path / "s", "--deep", "--format", "json")
        return [each["kind"] for each in result.records]

    assert after("") == []
    assert after("if ($http_user_agent ~* oai-searchbot) { return 444; }") == ["refusal"]
    assert after("deny all;") == []
    assert after("add_header X-Robots-Tag noindex;") == ["admission", "signal"]
    assert after(r"location ~ /\. { deny all; }") == ["signal", "reservation"]
