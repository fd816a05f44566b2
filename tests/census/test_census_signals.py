"""`census collect --signals` on loopback sites, and what the other commands make of it."""

import json
import pickle
import sys
from contextlib import ExitStack

import pytest
from servers import Site, closed_port, redirect, reply
from stores import figures, site, store_of

import botstance
from botstance.census.store import Store

TDMREP = "/.well-known/tdmrep.json"
CLAUSE = "You may not use our content to train artificial intelligence models."
QUICK = ("--max-retry-wait", "0")
TABLES = ("funnel", "pages", "homes", "page-signals", "reservations", "prose", "prose-machine")
LINK = '<a href="/terms">Terms of use</a>'


def page(body="", head="", headers=()):
    html = f"<!doctype html><html lang=en><head>{head}</head><body>{body}</body></html>"
    return reply(html.encode(), headers=[("Content-Type", "text/html"), *headers])


def tdmrep(*entries):
    listed = [{"location": where, "tdm-reservation": value} for where, value in entries]
    return reply(json.dumps(listed).encode())


def robots(text):
    return {"/robots.txt": reply(text.encode())}


TERMS = {"/": page(LINK), "/terms": page(f"<p>Welcome.</p><p>{CLAUSE}</p>")}
ROUTES = {
    "prose": TERMS,
    "blocking": TERMS | robots("User-agent: GPTBot\nDisallow: /\n"),
    "both": TERMS
    | robots("User-agent: *\nDisallow: /cart\n")
    | {TDMREP: tdmrep(("/free/", 0), ("/", 1), ("/late", 0))},
    "tagged": robots("User-agent: *\nContent-Signal: search=yes\nAllow: /\n")
    | {
        "/": page(
            LINK,
            '<meta name="robots" content="noai, max-snippet:50">'
            "<meta name=tdm-reservation content=1>",
            [("X-Robots-Tag", "bingbot: noarchive, noai")],
        ),
        "/terms": page("<p>Be kind.</p>"),
    },
    "excepted": {"/": page(headers=[("tdm-reservation", "0")]), TDMREP: tdmrep(("/", 1))},
    "closed": TERMS | robots("User-agent: botstance\nDisallow: /\n"),
    "shy": TERMS | robots("User-agent: botstance\nDisallow: /terms\n"),
    "broken": TERMS | {"/robots.txt": reply(b"", 500)},
    "unsure": TERMS | {TDMREP: reply(b"", 500)},
}


@pytest.fixture
def sites():
    with ExitStack() as stack:
        yield {name: stack.enter_context(Site(dict(routes))) for name, routes in ROUTES.items()}


@pytest.fixture
def collect(cli, sites, store, write):
    def run(*options, urls=None):
        rows = urls or [f"{each.url},{name}" for name, each in sites.items()]
        hosts = write("\n".join(["url,name", *rows]), "hosts.csv")
        result = cli(
            "census", "collect", hosts, "--out", store, "--allow-private", *QUICK, *options
        )
        assert (result.status, result.err) == (0, "")
        return result

    return run


@pytest.fixture
def counts(cli, store):
    def run(*options):
        tables = [f"--table={each}" for each in TABLES] if Store(store).count("signals") else []
        (report,) = cli("census", "report", store, "--format=json", *tables, *options).records
        return figures(report)

    return run


def paths(server):
    return sorted(request.path for request in server.requests)


def host(server):
    return server.url.removeprefix("http://")


def test_the_report_counts_signals(collect, counts):
    assert "9 captures and the signals of 9 hosts" in collect("--signals", "--workers", 2).prose
    expected = {
        "pages/visited": (9, 9),
        "pages/home": (7, 9),
        "pages/legal-linked": (6, 9),
        "pages/legal": (5, 9),
        "pages/tdmrep-known": (6, 9),
        "pages/tdmrep-file": (2, 9),
        "homes/closed/sites": (1, 9),
        "page-signals/noai/sites": (1, 7),
        "page-signals/noai/header": (1, 1),
        "page-signals/noarchive/all-crawlers": (0, 1),
        "page-signals/max-snippet:N/sites": (1, 7),
        "reservations/tdmrep/reserves": (3, 9),
        "reservations/content-signal/sites": (1, 9),
        "reservations/content-signal/reserves": (0, 9),
        "prose/candidates": (4, 5),
        "prose/tdmrep": (1, 4),
        "prose/root-open": (3, 4),
        "prose/open": (2, 4),
        "prose/nothing-else": (1, 4),
        "prose-machine/both": (1, 5),
        "prose-machine/prose-only": (2, 5),
        "prose-machine/machine-only": (1, 5),
        "prose-machine/neither": (0, 5),
        "prose-machine/unknown": (1, 5),
        "funnel/sites": (9, 9),
    }
    found = counts()
    assert {name: found[name] for name in expected} == expected


def test_what_robots_txt_closes_is_not_requested(collect, sites):
    collect("--signals")
    assert paths(sites["closed"]) == paths(sites["broken"]) == ["/robots.txt"]
    assert paths(sites["shy"]) == ["/", TDMREP, "/ai.txt", "/robots.txt"]
    assert paths(sites["prose"]) == ["/", TDMREP, "/ai.txt", "/robots.txt", "/terms"]


def test_hosts_splits_export_and_sql(cli, collect, counts, sites, store):
    collect("--signals")
    listed = cli("census", "report", store, "--hosts", "prose/nothing-else")
    assert listed.out.split() == [host(sites["prose"])]
    assert counts("--by", "name")["prose/tdmrep@both"] == (1, 1)
    assert counts("--date", "2020-01-01")["pages/visited"] == (0, 0)
    assert "of 5 sites whose legal pages were read" in cli("census", "report", store).prose
    full = cli("census", "report", store, "--full").prose
    assert "Of 5 sites with a legal page that was read." in full
    exported = {each["host"]: each["signals"] for each in cli("census", "export", store).records}
    (clause,) = exported[host(sites["prose"])]["reservations"]
    assert (clause["quote"], clause["is_candidate"]) == (CLAUSE, True)
    assert clause["source"] == f"{sites['prose'].url}/terms"
    query = "SELECT quote, count(*) AS n FROM reservations WHERE kind = 'prose' GROUP BY ALL"
    (row,) = cli("census", "sql", store, query, "--format", "json").records
    assert (row["quote"], row["n"]) == (CLAUSE, 4)


def test_a_rerun_adds_signals_once_and_no_captures(collect, counts, sites, store):
    for failing in ("broken", "unsure"):
        sites[failing].routes |= {"/robots.txt": reply(b"", 404), TDMREP: reply(b"", 404)}
    collect()
    assert "pages/visited" not in counts()
    assert "Added the signals of 9 hosts" in collect("--signals").prose
    asked = [paths(each) for each in sites.values()]
    assert "Nothing new" in collect("--signals").prose
    assert [paths(each) for each in sites.values()] == asked
    assert (Store(store).count(), Store(store).count("signals")) == (9, 9)
    assert [(each.rows, each.pending, each.finished) for each in Store(store).sources] == [
        (9, 0, True)
    ]
    assert counts()["prose/candidates"] == (5, 6)


def test_a_store_without_signals_works(cli, store):
    store_of(store, [site("example.com", "User-agent: *\nAllow: /\n")])
    assert "Beyond robots.txt" not in cli("census", "report", store).out
    assert "signals" not in cli("census", "export", store).records[0]
    query = "SELECT count(*) AS n FROM reservations, home_pages, page_signals"
    assert cli("census", "sql", store, query, "--format", "json").records[0]["n"] == 0
    assert botstance.UrlFilter(store, use="training")(["example.com/a"]).verdict == ["keep"]


def test_signals_need_a_host_list(cli, store, tmp_path):
    (saved := tmp_path / "saved").mkdir()
    result = cli("census", "collect", saved, "--out", store, "--signals")
    assert (result.status, store.exists()) == (2, False)
    assert "needs a list of hosts" in result.err


def test_hosts_refused_as_private_are_visited_once_admitted(
    cli, collect, counts, sites, store, write
):
    hosts = write(sites["prose"].url, "private.txt")
    cli("census", "collect", hosts, "--out", store, "--signals")
    assert not sites["prose"].requests
    cli("census", "collect", hosts, "--out", store, "--allow-private")
    cli("census", "collect", hosts, "--out", store, "--allow-private", "--signals")
    assert counts()["prose/candidates"] == (1, 1)


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only 127.0.0.1 on loopback")
def test_a_linked_host_may_not_be_private(collect, counts):
    with Site(dict(TERMS), host="127.0.0.2") as linked:
        link = f'<a href="{linked.url}/terms">Terms of use</a>'
        with Site({"/": page(link)}) as listed:
            collect("--signals", urls=[f"{listed.url},a"])
    assert (counts()["pages/legal-linked"], linked.requests) == ((1, 1), [])


def test_a_host_that_asks_us_to_slow_down_is_asked_nothing_more(collect, sites):
    sites["prose"].routes[TDMREP] = reply(b"", 429, [("Retry-After", "3600")])
    collect("--signals", urls=[f"{sites['prose'].url},a"])
    assert paths(sites["prose"]) == ["/", TDMREP, "/robots.txt"]


def test_a_licence_and_ai_txt_are_counted(collect, counts):
    licence = (
        '<rsl xmlns="https://rslstandard.org/rsl"><content url="/"><license>'
        '<prohibits type="usage">ai-train</prohibits></license></content></rsl>'
    )
    routes = robots("License: /licence.xml\n") | {
        "/licence.xml": reply(licence.encode()),
        "/ai.txt": reply(b"User-Agent: *\nDisallow: /\n"),
    }
    with Site(routes) as server:
        collect("--signals", urls=[f"{server.url},a"])
    found = counts()
    assert found["reservations/rsl/reserves"] == found["reservations/ai.txt/reserves"] == (1, 1)
    assert found["homes/absent: HTTP 404/sites"] == (1, 1)


def test_filter_honours_tdmrep(collect, sites, store):
    collect("--signals")
    both, tagged, excepted = (sites[name].url for name in ("both", "tagged", "excepted"))
    by_file, by_page = "TDMRep reserved (tdmrep.json)", "TDMRep reserved (the page)"
    expected = {
        f"{both}/news": by_file,
        f"{both}/late": by_file,
        f"{both}/%66ree/a": "the terms may reserve it",
        f"{both}/cart": "disallowed for * (line 2)",
        f"{host(sites['both'])}/news": by_file,
        tagged: by_page,
        f"{tagged}/#top": by_page,
        f"{tagged}/news": "allowed",
        f"{tagged}/?page=2": "allowed",
        f"{excepted}/": "robots.txt absent",
        f"{excepted}/news": by_file,
        f"{sites['prose'].url}/": "the terms may reserve it",
        "https://example.com/": "host not in the store",
        "": "no URL",
        "not a url": "invalid URL",
    }
    verdicts, reasons = pickle.loads(pickle.dumps(botstance.UrlFilter(store, use="training")))(
        expected
    )
    assert dict(zip(expected, reasons, strict=True)) == expected
    assert verdicts[:3] == ["drop", "drop", "unknown"]
    url = [f"{both}/news"]
    assert botstance.UrlFilter(store, agent="GPTBot")(url).verdict == ["drop"]
    assert botstance.UrlFilter(store, agent="OAI-SearchBot")(url).verdict == ["keep"]
    assert botstance.UrlFilter(store, use="search")(url).verdict == ["keep"]


def test_a_reservation_stands_until_the_site_withdraws_it(cli, collect, sites, store):
    def verdict_after(answer):
        sites["both"].routes |= {TDMREP: answer, "/terms": page("<p>Be kind.</p>")}
        collect("--signals", "--again", urls=[f"{sites['both'].url},both"])
        options = ("--census", store, "--use", "training")
        return cli("filter", "-", *options, stdin=f"{sites['both'].url}/a").out.split("\t")[1]

    answers = [tdmrep(("/", 1)), reply(b"", 500), reply(b"", 404)]
    assert list(map(verdict_after, answers)) == ["drop", "drop", "keep"]


def test_a_home_page_on_another_origin_is_under_that_origins_rules(collect, counts, sites, store):
    moved = {"/": redirect(f"{sites['both'].url}/")}
    with Site(moved) as apex, Site({"/": redirect(f"{sites['closed'].url}/")}) as other:
        dead = f"http://127.0.0.1:{closed_port()}"
        collect("--signals", urls=[f"{each},a" for each in (apex.url, other.url, dead)])
    found = counts()
    assert (found["pages/home"], found["prose/tdmrep"]) == ((1, 3), (1, 1))
    assert "/terms" not in paths(sites["closed"])
    urls = [f"{sites['both'].url}/a", f"{apex.url}/a"]
    assert botstance.UrlFilter(store, use="training")(urls).verdict == ["drop", "drop"]
