"""`filter` keeps a row only if every opt-out in the store was read, and none reserves it."""

import json
import random
from contextlib import ExitStack
from datetime import UTC, datetime
from hashlib import sha256

import pytest
from servers import Site, closed_port, redirect, reply

from botstance import UrlFilter

TDMREP = "/.well-known/tdmrep.json"
FETCHING = ("--allow-private", "--max-retry-wait", "0")
LICENSED = {"/robots.txt": reply(b"License: /rsl.xml\n")}
CHALLENGE = b"<html><title>Just a moment...</title>"


def text(*lines):
    return reply("\n".join(lines).encode())


def tdmrep(*entries):
    return text(json.dumps([{"location": at, "tdm-reservation": value} for at, value in entries]))


def rsl(*terms):
    contents = (f'<content url="{at}"><license>{term}</license></content>' for at, term in terms)
    return text('<rsl xmlns="https://rslstandard.org/rsl">', *contents, "</rsl>")


def usage(verb, word="ai-train"):
    return f'<{verb} type="usage">{word}</{verb}>'


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def collect(cli, store, write):
    def run(*servers, options=()):
        hosts = write("\n".join(each.url for each in servers), "hosts.txt")
        result = cli("census", "collect", hosts, "--out", store, "--signals", *FETCHING, *options)
        assert result.status == 0

    return run


@pytest.fixture
def marks(collect, store):
    def run(routes, paths, **question):
        with Site(routes) as server:
            collect(server)
        url_filter = UrlFilter(store, **question or {"use": "training"})
        return list(zip(*url_filter([server.url + each for each in paths]), strict=True))

    return run


@pytest.fixture
def stored(cli, store):
    query = "FROM reservations"
    return lambda: cli("census", "sql", store, query, "--format", "json").records


MANY = [f"/open/{number}/" for number in range(250)]


@pytest.mark.parametrize(
    ("routes", "reason"),
    [
        ({"/ai.txt": text("User-agent: *", "Disallow: *.jpg")}, "disallowed by ai.txt"),
        ({"/ai.txt": text("User-agent: CCBot", "Disallow: /a/b")}, "disallowed by ai.txt"),
        (
            {"/ai.txt": text("User-agent: *", "Disallow: /", "Allow: /a", "Disallow: /a/b")},
            "disallowed by ai.txt",
        ),
        (LICENSED | {"/rsl.xml": rsl(("/a/b", usage("prohibits")))}, "RSL licence refuses it"),
        (
            LICENSED | {"/rsl.xml": rsl(("/a/b", '<payment type="training"/>'))},
            "RSL licence sets a condition",
        ),
        (
            LICENSED
            | {
                "/rsl.xml": rsl(
                    *((at, usage("permits")) for at in MANY), ("/a/b", usage("prohibits"))
                )
            },
            "RSL licence refuses it",
        ),
        ({TDMREP: tdmrep(*((at, 0) for at in MANY), ("/a/b", 1))}, "TDMRep reserved (tdmrep.json)"),
        (
            {"/robots.txt": text("Content-Signal: /a/b ai-train=no", "User-agent: *", "Allow: /")},
            "Content-Signal ai-train=no (line 1)",
        ),
    ],
)
def test_each_kind_of_reservation_drops_what_it_covers(marks, routes, reason):
    dropped, dotted, kept = marks(routes, ["/a/b.jpg", "/a/x/../b.jpg", "/a/c"])
    assert (dropped, dotted, kept[0]) == (("drop", reason), ("drop", reason), "keep")


def test_a_reservation_counts_for_its_use_and_its_addressees(marks, store):
    routes = {
        "/robots.txt": text("User-agent: CCBot", "License: /rsl.xml", "Allow: /"),
        "/rsl.xml": rsl(("/", usage("prohibits"))),
        "/ai.txt": text("User-agent: *", "Disallow: /", "User-agent: GPTBot", "Allow: /"),
    }
    assert marks(routes, ["/a"], agent="GPTBot") == [("keep", "allowed")]
    assert marks(routes, ["/a"], agent="ClaudeBot") == [("drop", "disallowed by ai.txt")]
    assert marks(routes, ["/a"], use="search") == [("keep", "allowed")]


def test_a_licence_counts_under_the_other_scheme(collect, store):
    with Site(dict(LICENSED)) as server:
        twin = server.url.replace("http:", "https:")
        server.routes["/rsl.xml"] = rsl((f"{twin}/", usage("prohibits")))
        collect(server)
    assert UrlFilter(store, use="training")([f"{server.url}/a"]).verdict == ["drop"]


@pytest.mark.parametrize(
    ("routes", "reason"),
    [
        ({TDMREP: reply(b"", 503)}, "tdmrep.json not read (HTTP 503)"),
        ({TDMREP: reply(CHALLENGE)}, "tdmrep.json not read (bot challenge)"),
        ({TDMREP: reply(CHALLENGE, 404)}, "tdmrep.json not read (bot challenge)"),
        ({TDMREP: text('{"tdm-reservation": 1}')}, "tdmrep.json not read (invalid)"),
        ({"/ai.txt": reply(b"", 403)}, "ai.txt not read (HTTP 403)"),
        ({"/ai.txt": reply(b"# note\n" * 500_000)}, "ai.txt not read (too large)"),
        (LICENSED | {"/rsl.xml": reply(b"", 500)}, "RSL licence not read (HTTP 500)"),
        (LICENSED | {"/rsl.xml": text("<rsl><content")}, "RSL licence not read (invalid)"),
        (
            {"/robots.txt": text("User-agent: *", "Disallow: /*.json")},
            "tdmrep.json not read (closed by robots.txt)",
        ),
    ],
)
def test_an_unread_side_file_leaves_a_row_unknown(marks, routes, reason):
    assert marks(routes, ["/a"]) == [("unknown", reason)]


def test_an_unread_file_matters_only_to_the_uses_that_it_covers(marks):
    assert marks({TDMREP: reply(b"", 503)}, ["/a"], use="search") == [("keep", "robots.txt absent")]


def test_an_unread_home_page_leaves_only_itself_unknown(marks):
    assert marks({"/": reply(b"", 403)}, ["/", "/a"]) == [
        ("unknown", "home page not read (HTTP 403)"),
        ("keep", "robots.txt absent"),
    ]


def test_a_host_keeps_its_own_files_when_its_home_page_is_elsewhere(collect, store, stored):
    with Site({"/": text("<html>")}) as other:
        routes = LICENSED | {
            "/": redirect(f"{other.url}/"),
            "/rsl.xml": rsl(("/c", usage("prohibits"))),
            "/ai.txt": text("User-agent: *", "Disallow: /b"),
            TDMREP: tdmrep(("/a", 1)),
        }
        with Site(routes) as listed:
            collect(listed, other)
    urls = [f"{each.url}/{path}" for each in (listed, other) for path in "abcd"]
    assert UrlFilter(store, use="training")(urls).verdict == [*["drop"] * 3, *["keep"] * 5]
    assert sorted(each["kind"] for each in stored()) == ["ai.txt", "rsl", "tdmrep"]


def test_a_side_file_counts_for_the_host_that_a_redirect_found_it_on(collect, store):
    with Site({TDMREP: tdmrep(("/", 1))}) as www:
        moved = {path: redirect(www.url + path) for path in ("/robots.txt", TDMREP)}
        with Site(moved) as apex:
            collect(apex)
    urls = [f"{apex.url}/a", f"{www.url}/a"]
    assert UrlFilter(store, use="training")(urls).verdict == ["drop", "drop"]


@pytest.mark.parametrize("failing", ["/robots.txt", TDMREP])
@pytest.mark.parametrize("is_piped", [False, True])
def test_fetch_reads_side_files_and_asks_again_after_a_passing_failure(
    cli, store, write, failing, is_piped
):
    def verdict():
        source = "-" if is_piped else write(url, "urls.txt")
        options = ("--census", store, "--use=training", "--fetch", *FETCHING)
        return cli("filter", source, *options, stdin=url).out.split("\t")[1]

    with Site({failing: reply(b"", 503)}) as server:
        url = f"{server.url}/a"
        assert verdict() == "unknown"
        server.routes |= {"/robots.txt": reply(b"", 404), TDMREP: tdmrep(("/", 1))}
        assert verdict() == "drop"
        asked = len(server.requests)
        assert (verdict(), len(server.requests)) == ("drop", asked)


def test_a_fetch_that_nothing_answered_does_not_succeed(cli, store):
    url = f"http://127.0.0.1:{closed_port()}/"
    for _ in range(2):
        result = cli(
            "filter", "-", "--census", store, "--use=user", "--fetch", *FETCHING, stdin=url
        )
        assert (result.status, result.out.split("\t")[1]) == (3, "unknown")
        assert "none answered" in result.err


@pytest.mark.parametrize(
    ("home", "expected"),
    [
        (reply(b"<html>", headers=[("X-Robots-Tag", "noai")]), ("drop", "noai (the page)")),
        (text('<html><meta name="robots" content="NoImageAI">'), ("drop", "noimageai (the page)")),
        (text('<html><meta name="CCBot" content="noai">'), ("drop", "noai (the page)")),
        (text('<html><meta name="Slurp" content="noai">'), ("keep", "robots.txt absent")),
    ],
)
def test_a_home_page_speaks_for_itself(marks, home, expected):
    kept = ("keep", "robots.txt absent")
    assert marks({"/": redirect("/en/"), "/en/": home}, ["/", "/en/", "/a"]) == [
        *[expected] * 2,
        kept,
    ]


def test_an_ai_txt_in_a_broken_encoding_is_not_read(marks):
    routes = {"/ai.txt": reply("User-agent: *\nDisallow: /".encode("utf-16"))}
    assert marks(routes, ["/a"]) == [("unknown", "ai.txt not read (broken encoding)")]


def test_the_evidence_is_the_file_that_decided(cli, collect, store):
    files = {
        "/robots.txt": b"User-agent: *\nDisallow: /no\nLicense: /rsl.xml",
        TDMREP: b'[{"location": "/tdm", "tdm-reservation": 1}]',
        "/ai.txt": b"User-agent: *\nDisallow: /ai",
        "/rsl.xml": rsl(("/paid", usage("prohibits"))).partition(b"\r\n\r\n")[2],
        "/": b'<html><meta name="robots" content="noai">',
    }
    with Site({path: reply(body) for path, body in files.items()}) as server:
        collect(server)
        between = datetime.now(UTC)
        # A request that fails lifts nothing, so the earlier file still decides.
        server.routes[TDMREP] = reply(b"", 503)
        collect(server, options=["--again"])
    urls = [server.url + path for path in ("/no", "/tdm", "/ai", "/paid", "/")]
    url_filter = UrlFilter(store, use="training", evidence=True)
    for found, is_new in (
        (url_filter(urls), [True, False, True, True, True]),
        (url_filter(urls, [between] * 5), [False] * 5),
    ):
        assert found.digest == [sha256(body).hexdigest() for body in files.values()]
        assert [datetime.fromisoformat(each) > between for each in found.captured_at] == is_new
    query = f"SELECT file, decode(body) AS body FROM side_files WHERE digest = '{found.digest[1]}'"
    (row,) = cli("census", "sql", store, query, "--format=json").records
    assert (row["file"], row["body"].encode()) == ("tdmrep", files[TDMREP])


def test_the_summary_counts_what_was_checked(cli, collect, store, write):
    with Site({}) as read, Site({"/": reply(b"", 403)}) as shy, Site({}) as plain:
        collect(read, shy)
        cli("census", "collect", write(plain.url, "more.txt"), "--out", store, *FETCHING)
    urls = [f"{read.url}/a", read.url, f"{shy.url}/a", *[f"{plain.url}/"] * 4]
    result = cli("filter", "-", "--census", store, "--use=training", stdin="\n".join(urls))
    summary = " ".join(result.err.split())
    assert "Content-Usage 7 0 TDMRep, ai.txt and RSL licences 3 4" in summary
    assert "page's own headers and tags 1 6" in summary


# Each is a prefix of those after it, so that the narrowest is plain to see.
SCOPES = ["/", "/a", "/a/b", "/a/b/c"]
PATHS = [*SCOPES, "/x", "/a/x", "/a/b/x"]
LABELS = {
    "training": ("ai-train", "train-ai", "ai-train"),
    "answers": ("ai-input", "ai-use", "ai-input"),
}


def random_routes(chance):
    def some():
        scopes = chance.sample(SCOPES, chance.choice([0, 0, 1, 2, 3]))
        return [(scope, chance.random() < 0.5) for scope in scopes]

    signal, label, word = LABELS[chance.choice(list(LABELS))]
    lines = [f"Content-Signal: {at} {signal}={'no' if no else 'yes'}" for at, no in some()]
    lines += [f"Content-Usage: {at} {label}={'n' if no else 'y'}" for at, no in some()]
    above = chance.choice([[], ["User-agent: *"], ["User-agent: GPTBot", "User-agent: Googlebot"]])
    headers = chance.sample([("tdm-reservation", "1"), ("Content-Signal", f"{signal}=no")], 1)
    return {
        "/robots.txt": text("License: /rsl.xml", *above, *lines, "Allow: /"),
        "/": reply(b"<html>", headers=headers[: chance.randrange(2)]),
        TDMREP: tdmrep(*((at, int(no)) for at, no in some())),
        "/ai.txt": text("User-agent: *", *(f"{'Dis' * no}allow: {at}" for at, no in some())),
        "/rsl.xml": rsl(
            ("/none", usage("permits", "all")),
            *(
                (at, usage("prohibits", word) if no else usage("permits", "all"))
                for at, no in some()
            ),
        ),
    }


def is_reserved(statements, use, path):
    """By the documented precedence within each syntax."""
    heard = {}
    for each in statements:
        scope = each["scope"]
        if each["use"] == use and (scope == f"{path}$" or path.startswith(scope)):
            heard.setdefault((each["kind"], each["carrier"] == "robots.txt"), []).append(each)
    return any(
        min(said, key=lambda each: each["carrier"] == "file")["reserves"]
        if kind == "tdmrep"
        else max(said, key=lambda each: (len(each["scope"]), each["reserves"]))["reserves"]
        for (kind, _), said in heard.items()
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_a_row_is_kept_exactly_when_the_stores_reservations_spare_it(cli, collect, store, seed):
    chance = random.Random(seed)
    with ExitStack() as stack:
        collect(*(stack.enter_context(Site(random_routes(chance))) for _ in range(20)))
    sites = cli("census", "export", store).records
    for use in LABELS:
        expected = {
            f"http://{site['host']}{path}": "drop"
            if is_reserved(site["signals"]["reservations"], use, path)
            else "keep"
            for site in sites
            for path in PATHS
        }
        verdicts = UrlFilter(store, use=use)(list(expected)).verdict
        assert dict(zip(expected, verdicts, strict=True)) == expected
        assert min(map(verdicts.count, ("keep", "drop"))) > 10


def test_check_filter_the_census_and_the_audit_agree(cli, collect, store, stored):
    routes = {
        "/robots.txt": text(
            "Content-Signal: /a ai-train=no",
            "License: /rsl.xml",
            "User-agent: GPTBot",
            "Content-Usage: /b train-ai=n",
            "Disallow: /c",
        ),
        "/": reply(b"<html>", headers=[("Content-Usage", "train-ai=n")]),
        "/rsl.xml": rsl(("/d", usage("prohibits"))),
        "/ai.txt": text("User-agent: *", "Disallow: /e"),
        TDMREP: tdmrep(("/f", 1)),
    }
    with Site(routes) as server:
        collect(server)
        [checked] = cli("check", server.url, "--format", "json").records
        [audited] = cli("audit", server.url, "--format", "json").records
    [site] = cli("census", "export", store).records
    assert checked["outcome"] == audited["outcome"] == site["outcome"] == "parsed"

    def said(statements):
        return sorted((each["scope"], each["kind"], each["agents"]) for each in statements)

    expected = [
        ("/$", "content-usage", []),
        ("/a", "content-signal", []),
        ("/b", "content-usage", ["gptbot"]),
        ("/d", "rsl", []),
        ("/e", "ai.txt", []),
        ("/f", "tdmrep", []),
    ]
    assert said(audited["reservations"]) == said(stored()) == expected
    declared = [(each["path"], each["agents"], each["allowed"]) for each in checked["preferences"]]
    assert declared == [("/a", [], False), ("/b", ["GPTBot"], False)]
    urls = [f"{server.url}/{path}" for path in ("", *"abcdefg")]
    assert UrlFilter(store, use="training")(urls).verdict == [*["drop"] * 7, "keep"]


def test_a_licence_is_unknown_until_it_is_read(cli, store, write, collect):
    with Site(LICENSED | {"/rsl.xml": rsl(("/", usage("permits")))}) as server:
        cli("census", "collect", write(server.url, "hosts.txt"), "--out", store, *FETCHING)
        before = UrlFilter(store, use="training")([f"{server.url}/a"])
        collect(server)
    assert list(before[0]) == ["unknown"]
    assert list(UrlFilter(store, use="training")([f"{server.url}/a"])[0]) == ["keep"]
