"""One timeline: `filter`, the census and `logs` against a plain model, on untidy histories."""

import gzip
import random
import re
import shutil
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

import pytest
from collecting_helpers import record, rows_in, warc
from histories import (
    START,
    Answer,
    as_table,
    as_warc,
    held,
    in_force,
    latest,
    origins_of,
    random_history,
)
from servers import ROBOTS, Site, redirect, reply

from botstance import Census, UrlFilter, collect

RELEASED = Path(__file__).parent / "released"
HTTP, HTTP_WWW, HTTPS, WWW = origins_of("news.test")


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def histories(seed, sites):
    chance = random.Random(seed)
    return {f"s{n}.test": random_history(chance, f"s{n}.test") for n in range(sites)}


def import_in_any_order(seed, sites, folder):
    chance = random.Random(seed)
    answers = [each for history in sites.values() for each in history]
    chance.shuffle(answers)
    for number in range(4):
        part, path = answers[number::4], folder / f"part{number}"
        if chance.random() < 0.5:
            (path := path.with_suffix(".warc.gz")).write_bytes(as_warc(part))
        else:
            (path := path.with_suffix(".csv")).write_text(as_table(part), newline="")
        collect(path, folder / "store", again=chance.random() < 0.3)
    return folder / "store"


def judged(store, sites):
    """Each origin just before, at and after each answer: what `filter` says, and the model."""
    rows = [
        (site, origin, each.time + timedelta(seconds=shift))
        for site, history in sites.items()
        for origin in origins_of(site)
        for each in history
        for shift in (-1, 0, 20 * 86_400)
    ]
    url_filter = UrlFilter(store, agent="GPTBot", evidence=True)
    found = url_filter([f"{origin}/a" for _, origin, _ in rows], [time for *_, time in rows])
    for (site, origin, time), *mark in zip(rows, *found, strict=True):
        yield (origin, time), mark, *in_force(sites[site], origin, time)


@pytest.mark.parametrize("seed", range(2))
def test_filter_and_the_census_agree_with_the_model(tmp_path, seed):
    sites = histories(seed, 60)
    store = import_in_any_order(seed, sites, tmp_path)
    for row, (verdict, _, _, captured_at, digest), expected, capture in judged(store, sites):
        assert verdict == expected, row
        assert captured_at is None or datetime.fromisoformat(captured_at) <= row[1], row
        if verdict != "unknown":
            evidence = capture.end.time, sha256(capture.end.body).hexdigest()
            assert (datetime.fromisoformat(captured_at), digest) == evidence, row
    for days in (20, 100, 400):
        end = START + timedelta(days + 1, microseconds=-1)
        query = """SELECT url, outcome, access FROM sites
            LEFT JOIN (FROM agents WHERE token = 'GPTBot') USING (id)"""
        counted = Census(store).sql(query, date=end.date()).to_pylist()
        words = {"closed": "drop", "open": "keep", "absent": "keep"}
        said = {x["url"]: words.get(x["access"] or x["outcome"], "unknown") for x in counted}
        assert UrlFilter(store, agent="GPTBot", date=end.date())(
            [url.replace("robots.txt", "a") for url in said]
        ).verdict == list(said.values())
        captures = [
            latest([held(x, history) for x in history if x.origin.endswith(f"//{host}")], end)
            for site, history in sites.items()
            for host in (site, f"www.{site}")
        ]
        assert sorted(said.values()) == sorted(each.verdict for each in captures if each)


def test_a_released_store_gives_the_right_answer_before_and_after_it_is_written_to(tmp_path):
    store, sites = shutil.copytree(RELEASED / "store", tmp_path / "store"), histories(9, 40)
    before = {path: path.read_bytes() for path in store.rglob("*.*")}
    for is_written in (False, True):
        assert len(rows_in(store)) == sum(map(len, sites.values())) + is_written
        for row, (verdict, *_), expected, _ in judged(store, sites):
            assert verdict == expected, row
        assert is_written or before == {path: path.read_bytes() for path in before}
        (more := tmp_path / "more.warc.gz").write_bytes(as_warc([Answer(WWW, START, "open")]))
        collect(more, store)


def test_a_released_manifest_says_that_the_rules_changed(cli, tmp_path):
    store = shutil.copytree(RELEASED / "store", tmp_path / "store")
    earlier = RELEASED / "manifest.json"
    result = cli("filter", RELEASED / "rows.csv", "--census", store, "--reproduce", earlier)
    assert result.status == 1
    assert "The rules of `filter` changed" in result.prose
    changed = int(re.search(r"At least (\d+) rows changed", result.prose)[1])
    moves = re.findall(r"(\d+) in the manifest, (\d+) now", result.prose)
    assert changed == sum(max(0, int(now) - int(was)) for was, now in moves) > 10
    assert "The store is not" not in result.prose


@pytest.fixture
def stored(write, tmp_path):
    def run(*answers):
        data = as_warc([Answer(origin, day(time), said) for origin, time, said in answers])
        collect(write(data, "a.warc.gz"), tmp_path / "store")
        return tmp_path / "store"

    return run


def test_an_old_file_over_http_yields_to_a_newer_refusal(stored):
    today = datetime.now(UTC).date().isoformat()
    store = stored((HTTP, "2019-03-01", "open"), (HTTPS, today, "closed"))
    for options in ({}, {"date": "2020-01-01", "also_now": True}, {"max_age": 30}):
        assert UrlFilter(store, use="training", **options)([f"{HTTP}/a"]).verdict == ["drop"]
    assert UrlFilter(store, use="training", date="2020-01-01")([f"{HTTP}/a"]).verdict == ["keep"]


def test_logs_judges_by_the_same_captures(cli, stored, write):
    store = stored((HTTPS, "2020-01-01", WWW), (WWW, "2025-06-01", "closed"))
    line = '192.0.2.1 - - [01/Jan/{}:00:00:00 +0000] "GET /a HTTP/1.1" 200 1 "-" "GPTBot/1.2"\n'
    log = write(line.format(2021) + line.format(2026), "access.log")
    for host, violations in (("news.test", 0), ("www.news.test", 1)):
        result = cli("logs", log, "--robots", store, "--host", host, "--offline", "--format=json")
        assert result.records[0]["bots"][0]["violations"] == violations


def test_a_redirect_takes_a_page_only_if_it_is_close(write, tmp_path):
    records = [
        record(
            f"https://{host}/robots.txt", redirect(f"/rules-{host}?id=7"), "2024-01-01T00:00:00Z"
        )
        + record(f"https://{host}/rules-{host}?id=7", reply(), f"{later}T00:00:00Z")
        for host, later in (("near.test", "2024-01-15"), ("far.test", "2024-01-16"))
    ]
    collect(write(warc(*records), "a.warc.gz"), store := tmp_path / "store")
    urls = ["https://near.test/", "https://near.test/", "https://far.test/"]
    found = UrlFilter(store, use="training")(urls, ["2024-01-14", "2024-01-15", "2024-02-01"])
    assert found.verdict == ["unknown", "drop", "unknown"]


def test_now_is_recent_and_fetch_makes_it_today(cli, write, tmp_path):
    with Site() as live:
        collect(write(as_warc([Answer(live.url, START, "open")]), "a.warc.gz"), tmp_path / "store")
        options = (
            "--census",
            tmp_path / "store",
            "--use=training",
            "--date=2024-06-01",
            "--also-now",
        )
        stale = cli("filter", "-", *options, stdin=f"{live.url}/a")
        assert stale.out.split("\t")[1:] == ["unknown", "now: the capture is too old\n"]
        assert "Next: add --fetch" in stale.err
        for _ in range(2):
            fresh = cli(
                "filter", "-", *options, "--fetch", "--allow-private", stdin=f"{live.url}/a"
            )
            assert fresh.out.split("\t")[1] == "drop"
        assert [each.path for each in live.requests].count("/robots.txt") == 1


def short(response):
    whole = record("https://a.test/robots.txt", response)
    return whole.replace(b"Length: %d" % len(response), b"Length: %d" % (len(response) - 12))


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (short(b"HTTP/1.1 200 OK\r\n\r\n" + ROBOTS), "robots-unreachable"),
        (warc(short(b"HTTP/1.1 200 OK\r\n\r\n" + ROBOTS)), "robots-unreachable"),
        (record("https://a.test/robots.txt", reply()) + b"junk", "disallowed"),
        *(
            (record("https://a.test/robots.txt", reply(ROBOTS, 206, [("Content-Range", x)])), code)
            for x, code in (
                ("bytes 0-30/99", "robots-unreachable"),
                ("bytes 0-30/31", "disallowed"),
            )
        ),
        (
            record("https://a.test/robots.txt", reply("License: /a".encode("utf-16"))),
            "robots-garbled",
        ),
        *(
            (record("https://a.test/robots.txt", interim + reply()), "disallowed")
            for interim in (
                b"HTTP/1.1 100 Continue\r\n\r\n",
                b"HTTP/1.1 103\r\nLink: <a>\r\n\r\n" * 2,
            )
        ),
    ],
)
def test_a_record_counts_by_its_whole_final_response(write, tmp_path, data, code):
    collect(write(data, "a.warc"), tmp_path / "store")
    found = UrlFilter(tmp_path / "store", use="training", evidence=True)(["https://a.test/"])
    assert found.code == [code]


RULES = "User-agent: *\r\nDisallow: /café"


@pytest.mark.parametrize(
    "body",
    [
        "\ufeff".encode().decode("latin-1").encode() + RULES.encode(),
        ("\ufeff\ufeff" + RULES).encode(),
        ("User-agent: a\nDisallow:\n\n\ufeff" + RULES).encode(),
        ("???" + RULES).encode(),
        RULES.replace(": /", ":\xa0/").encode(),
        *(RULES.encode(each) for each in ("utf-16", "utf-16-be", "utf-32", "cp1252")),
        gzip.compress(RULES.encode(), mtime=0),
        rb"{\rtf1\ansi{\fonttbl\f0 Arial;}\f0\fs24 User-agent: *\par Disallow: /caf}",
    ],
)
def test_a_refusal_behind_a_broken_encoding_is_unknown(write, tmp_path, body):
    collect(write(body, "a.test.txt").parent, tmp_path / "store")
    url_filter = UrlFilter(tmp_path / "store", use="training", evidence=True)
    found = url_filter(["https://a.test/café/1", "https://a.test/other"])
    assert (found.verdict, found.code[0]) == (["unknown", "keep"], "robots-garbled")


def test_www_and_the_bare_host_speak_for_each_other_only_if_asked(cli, stored):
    other = "https://www.other.test"
    store = stored((HTTPS, "2024-01-01", "closed"), (other, "2024-01-01", "open"))
    urls = [f"{WWW}/a", f"{WWW}/b", "https://other.test/", f"{HTTPS}/a", "https://new.test/"]
    command = "filter", "-", "--census", store, "--use=training"
    alone = " ".join(cli(*command, stdin="\n".join(urls)).err.split())
    assert "Most unknown rows: www.news.test (2), new.test (1) and other.test (1)." in alone
    assert "Next: add --share-www. For 3 rows" in alone
    shared = cli(*command, "--share-www", stdin="\n".join(urls))
    assert [line.split("\t")[2] for line in shared.out.splitlines()][1:] == [
        "disallowed for GPTBot (line 3), by the bare host's file",
        "allowed, by www's file",
        "disallowed for GPTBot (line 3)",
        "host not in the store",
    ]
    assert "Next: add --fetch, which asks again wherever that may help: up to 1 row" in shared.err
    early = cli(*command, "--share-www", "--date=2023-05-01", stdin=urls[0])
    assert early.out.endswith("no capture by that date\n")
    assert "--archive wayback --from 2023-01-31 --to 2023-05-01" in early.err
