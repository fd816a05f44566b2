import pickle

import corpus
import pyarrow as pa
import pytest
import real_data
from filter_stores import CLOSED, PARTLY, captured, store_of
from hypothesis import given
from hypothesis import strategies as st

from botstance import InputError, UrlFilter
from botstance.inputs.datasets.origins import split_urls
from botstance.net.origin import parse_origin
from botstance.stance.capture import Failure
from botstance.stance.parsed import parse_file

RULES = b"""User-agent: *
Disallow: /a
Allow: /a/*b$
Disallow: /*?x
Disallow: //
Disallow: /*%c3%a9
Allow: /%61%2A
Disallow: /;
Disallow: /rob
"""


@pytest.fixture
def judge(tmp_path):
    """Asks twice, because a first batch takes another route through the store than the rest."""

    def ask(entries, urls):
        url_filter = UrlFilter(store_of(tmp_path / "store", *entries), use="training")
        first = url_filter(urls)
        assert url_filter(urls) == first
        return first

    return ask


def test_a_url_is_judged_by_its_own_host_and_port(judge):
    entries = map(captured, ["https://a.example", "bücher.example", "http://[::1]:81"])
    expected = {
        "HTTP://A.Example./x": "drop",
        "https://user:p;w@a.example:443?x": "drop",
        " http://a.example:80#x ": "drop",
        "a.example/x/y/z": "drop",
        "https://BÜCHER.example/": "drop",
        "https://xn--bcher-kva.example": "drop",
        "https://[0::1]:81/": "drop",
        "https://a.example:8443/": "unknown",
        "https://a.example:80/": "unknown",
        "https://www.a.example/": "unknown",
        "https://a.example@b.example/": "unknown",
        "https://b.example?https://a.example/": "unknown",
    }
    assert dict(zip(expected, judge(entries, list(expected)).verdict, strict=True)) == expected


def test_each_scheme_has_its_own_latest_capture(judge):
    entries = [
        captured("https://a.example", b"", year=2026),
        captured("https://a.example", year=2025),
        captured("https://a.example", year=None),
        captured("http://a.example", year=2020),
    ]
    assert judge(entries, ["https://a.example/", "http://a.example/"]).verdict == ["keep", "drop"]


def test_the_file_on_port_80_refuses_for_https_but_clears_nothing(judge):
    entries = [captured(each, PARTLY) for each in ("http://a.example", "https://b.example")]
    urls = ["https://a.example/no", "https://a.example/", "a.example/", "http://b.example/"]
    assert judge(entries, urls).verdict == ["drop", "unknown", "keep", "keep"]


def test_dot_segments_are_resolved_as_a_server_does(judge):
    paths = ["/a/../no/x", "/a/%2e%2E/no", "/./no", "/no/../yes", "/yes?x=/../no"]
    verdicts = judge([captured("a.example", PARTLY)], [f"a.example{each}" for each in paths])
    assert verdicts.verdict == ["drop", "drop", "drop", "keep", "keep"]


def test_a_redirect_stands_for_its_target_only_at_robots_txt(judge):
    entries = [
        captured("a.example", to="https://www.a.example/robots.txt"),
        captured("b.example", to="https://www.b.example/robots.txt?x"),
        captured("c.example", to="https://www.c.example/c/robots.txt"),
        captured("d.example", to="https://www.d.example/robots.txt"),
        captured("www.d.example", b""),
    ]
    urls = [f"http://{www}{name}.example/" for www in ("", "www.") for name in "abcd"]
    assert judge(entries, urls).verdict == [*["drop"] * 5, "unknown", "unknown", "keep"]


@pytest.mark.parametrize(
    ("capture", "verdict", "reason"),
    [
        ({}, "drop", "disallowed for GPTBot (line 2)"),
        ({"status": None}, "drop", "disallowed for GPTBot (line 2)"),
        ({"body": PARTLY}, "keep", "allowed"),
        ({"status": 404}, "keep", "robots.txt absent"),
        ({"body": b""}, "keep", "robots.txt empty"),
        ({"body": b"<html>"}, "keep", "robots.txt is an HTML page"),
        ({"status": 403}, "unknown", "robots.txt refused (HTTP 403)"),
        ({"status": 429}, "unknown", "robots.txt unreachable (HTTP 429)"),
        ({"status": 301}, "unknown", "robots.txt unreachable (HTTP 301)"),
        ({"failure": Failure.DNS}, "unknown", "robots.txt unreachable (dns)"),
        ({"body": b"<title>Just a moment..."}, "unknown", "robots.txt refused (bot challenge)"),
        (
            {"body": b"", "headers": (("CF-Mitigated", "challenge"),)},
            "unknown",
            "robots.txt refused (bot challenge)",
        ),
    ],
)
def test_outcomes(judge, capture, verdict, reason):
    entries = [captured("other.example"), captured("a.example", **capture)]
    assert judge(entries, ["https://a.example/"]) == ([verdict], [reason])


def test_a_bad_value_spoils_only_itself(judge):
    invalid = ["/x", "word", "42", "ftp://a.example/", "https://a.example:x/", "https://"]
    urls = [None, "", float("nan"), *invalid, "https://a.example/\ud800"]
    reasons = ["no URL"] * 3 + ["invalid URL"] * 6 + ["disallowed for GPTBot (line 2)"]
    assert judge([captured("a.example")], urls).reason == reasons


def test_an_empty_store_and_an_empty_batch(judge):
    assert judge([], ["https://a.example/"]) == (["unknown"], ["host not in the store"])
    assert judge([], []) == ([], [])


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    store = store_of(tmp_path_factory.mktemp("store"), captured("a.example", RULES))
    return UrlFilter(store, agent="GPTBot")


PIECES = ["/", "a", "b", "?", "x", "#", ";", "*", "$", "é", "%C3%A9", "%61", "%", " b", "://"]
TAILS = st.lists(st.sampled_from([*PIECES, "robots.txt"]), max_size=6).map("".join)
STARTS = st.sampled_from(["https://a.example", "HTTP://u@A.example:80", "a.example"])


@given(st.lists(st.tuples(STARTS, st.sampled_from("/?#"), TAILS).map("".join)))
def test_the_verdict_is_that_of_allowed(ruled, urls):
    robots = parse_file(RULES)
    assert ruled(urls).verdict == ["keep" if robots.allowed(u, "GPTBot") else "drop" for u in urls]


@given(st.from_regex(r"https?://([a1_-]{0,2}\.){1,3}(a|1|0x1|A|a1)\.?", fullmatch=True))
def test_the_shortcut_spells_an_origin_as_the_client_does(url):
    try:
        expected = parse_origin(url).url("")
    except InputError:
        expected = None
    assert split_urls(pa.array([url])).origins.to_pylist() == [expected]


@pytest.mark.parametrize("shared_bytes", [1, 1 << 30])
def test_each_url_keeps_its_verdict_across_many_shards(tmp_path, monkeypatch, shared_bytes):
    monkeypatch.setattr("botstance.census.timeline._MOST_BYTES_IN_MEMORY", shared_bytes)
    monkeypatch.setattr("botstance.filtering.row_judge._BODY_BYTES_A_SHARD", 60)
    sites = (captured(f"h{n}.test", b"User-agent: *\nDisallow: /%d" % n) for n in range(10))
    pairs = [(host, path) for path in range(10) for host in range(10)]
    url_filter = UrlFilter(store_of(tmp_path, *sites), agent="bingbot")
    verdicts = url_filter([f"https://h{host}.test/{path}" for host, path in pairs]).verdict
    assert verdicts == ["drop" if host == path else "keep" for host, path in pairs]


@pytest.mark.sweep
def test_real_urls_get_the_verdicts_of_allowed(tmp_path):
    files = real_data.robots_files()
    lists = {name: urls for name, urls in corpus.url_lists().items() if name in files}
    hosts = {name.split("/")[1].removesuffix(".txt"): name for name in list(lists)[::8]}
    store = store_of(tmp_path, *(captured(host, files[name]) for host, name in hosts.items()))
    expected = {
        url: "keep" if robots.allowed(url, "bingbot") else "drop"
        for host, name in hosts.items()
        if (robots := parse_file(files[name])).groups()
        for url in lists[name]
        if url.split("/")[2] == host
    }
    urls = sorted(expected, key=lambda url: url[::-1])
    assert UrlFilter(store, agent="bingbot")(urls).verdict == [expected[url] for url in urls]
    assert set(expected.values()) == {"keep", "drop"}


@pytest.mark.parametrize(
    "as_arrow",
    [
        pa.array,
        lambda urls: pa.array(["x", *urls], pa.large_string())[1:],
        lambda urls: pa.array(urls, pa.string_view()),
        lambda urls: pa.array(urls).dictionary_encode(),
        lambda urls: pa.chunked_array([urls[:1], urls[1:]]),
    ],
)
def test_arrow_in_is_arrow_out(ruled, as_arrow):
    verdicts = ruled(as_arrow(["https://a.example/a", None, "https://a.example/b"])).verdict
    assert verdicts == pa.array(["drop", "unknown", "keep"])


URLS = ["https://a.example/a", "https://a.example/b"]


class Frame:
    """As a data frame, it has `columns` and iterates over their names."""

    def __init__(self, data):
        self.data, self.columns = data, list(data)

    def __iter__(self):
        return iter(self.columns)

    def __getitem__(self, name):
        return self.data[name]


@pytest.mark.parametrize("as_table", [dict, Frame, pa.table, pa.record_batch])
def test_a_table_is_judged_by_its_url_column(ruled, as_table):
    verdicts = ruled(as_table({"id": [1, 2], "URL": URLS})).verdict
    assert list(map(str, verdicts)) == ["drop", "keep"]
    with pytest.raises(TypeError, match="named 'url'"):
        ruled(as_table({"id": [1, 2], "link": URLS}))


@pytest.mark.parametrize("as_table", [dict, Frame, pa.table, lambda x: pa.table(x).to_pandas()])
@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("headers", [{"Age": "1"}, None, {"X-Robots-Tag": "noai"}]),
        ("http_headers", ["Age: 1", None, "TDM-Reservation: 1"]),
        ("x_robots_tag", [["noindex"], None, ["noindex", "noai"]]),
        ("tdm_reservation", [0, None, 1]),
    ],
)
def test_a_tables_own_headers_may_refuse(ruled, monkeypatch, as_table, title, cells):
    monkeypatch.setattr("botstance.filtering.url_filter.ROWS_AT_ONCE", 2)
    verdicts = ruled(as_table({"url": [URLS[1]] * 3, title: cells})).verdict
    assert list(map(str, verdicts)) == ["keep", "keep", "drop"]


def test_headers_count_in_a_nested_column(ruled):
    table = pa.table({"url": URLS[1:], "meta": [{"headers": "X-Robots-Tag: noai"}]})
    assert ruled(table).verdict.to_pylist() == ["drop"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (URLS[0], "not one"),
        ({"url": URLS[0]}, "not one"),
        ([{"url": URLS[0]}], "not whole rows"),
        (pa.array([{"url": URLS[0]}]), "array of strings"),
    ],
)
def test_what_is_no_list_of_urls_is_a_type_error(ruled, given, cause):
    with pytest.raises(TypeError, match=cause):
        ruled(given)


@pytest.mark.parametrize("agent", [["CCBot", "GPTBot"], "CCBot,GPTBot"])
def test_any_of_several_agents_may_refuse(tmp_path, agent):
    url_filter = UrlFilter(store_of(tmp_path, captured("a.example")), agent=agent)
    assert url_filter(URLS).verdict == ["drop", "drop"]


def test_a_pickled_filter_sees_the_same_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url_filter = UrlFilter(store_of("store", captured("a.example", CLOSED)), use="training")
    url_filter(["https://a.example/"])
    store_of("store", captured("b.example"))
    monkeypatch.chdir("/")
    copy = pickle.loads(pickle.dumps(url_filter))
    assert copy(["https://a.example/", "https://b.example/"]).verdict == ["drop", "unknown"]


@pytest.mark.parametrize(
    "choice", [{}, {"use": "search", "agent": "x"}, {"use": "x"}, {"agent": ""}]
)
def test_one_use_or_one_agent_is_needed(tmp_path, choice):
    with pytest.raises(InputError):
        UrlFilter(store_of(tmp_path), **choice)
