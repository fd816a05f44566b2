"""Dated captures from saved folders and from a web archive's replays."""

import gzip
import sys
from datetime import UTC, datetime

import pytest
from collecting_helpers import counts_in, record, rows_in, warc
from servers import ROBOTS, reply

DAY = datetime(2023, 1, 5, tzinfo=UTC)
NOON = DAY.replace(hour=12)


@pytest.fixture
def saved(cli, tmp_path):
    def collect(files, named=""):
        if sys.platform == "win32" and any(":" in name for name in files):
            pytest.skip("a file's name cannot hold a colon on Windows")
        for name, body in files.items():
            path = tmp_path / "saved" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress(body) if name.endswith(".gz") else body)
        result = cli("census", "collect", tmp_path / "saved" / named, "--out", tmp_path / "store")
        return result, rows_in(tmp_path / "store")

    return collect


LAYOUTS = [
    *("{}/a.test/robots.txt", "a.test/{}/robots.txt", "a.test/{}.txt", "{}/a.test.txt"),
    *("a.test_{}.txt", "{}_a.test.txt", "a.test-{}.txt", "a.test/robots_{}.txt"),
    *("a.test/{}_robots.txt", "a.test/robots.txt.{}", "a.test/robots.txt/{}", "a.test/{}"),
    *("{}/a.test", "a.test_{}", "{}/a.test/robots", "a.test_{}/robots.txt", "a.test/{}.txt.gz"),
    *("a.test_robots_{}.txt", "a.test_{}_robots.txt", "date={}/host=a.test/robots.txt"),
]
SPELLINGS = {
    **dict.fromkeys(["2023-01-05", "20230105", "2023_1_5", "2023.01.05"], DAY),
    **dict.fromkeys(["20230105120000", "20230105120000id_", "2023-01-05T12-00-00Z"], NOON),
    **dict.fromkeys(["2023-01-05T13:00:00.000+01:00", "1672920000", "1672920000000"], NOON),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_with_each_spelling_of_a_date(saved, layout):
    result, rows = saved({f"{at}x/{layout.format(x)}": ROBOTS for at, x in enumerate(SPELLINGS)})
    found = [(row["host"], dict(row["columns"])["set"], row["time"], row["body"]) for row in rows]
    assert found == [("a.test", f"{at}x", x, ROBOTS) for at, x in enumerate(SPELLINGS.values())]
    assert "No date" not in result.out


@pytest.mark.parametrize(
    ("name", "host", "time", "group"),
    [
        ("2023/01/05/a.test.txt", "a.test", DAY, "saved"),
        ("a.test/2023/01/05.txt", "a.test", DAY, "saved"),
        ("year=2023/month=1/day=5/a.test.txt", "a.test", DAY, "saved"),
        ("2023-01-05/120000/a.test.txt", "a.test", NOON, "saved"),
        ("2023/2023-01-05/a.test.txt", "a.test", DAY, "2023"),
        ("2023-01-05/news/a.test.txt", "a.test", DAY, "news"),
        ("crawl-2023-01-05/a.test.txt", "a.test", DAY, "crawl-2023-01-05"),
        ("2026-01-01/a.test/20230105.txt", "a.test", DAY, "2026-01-01"),
        ("a.test_2023-01.txt", "a.test", DAY.replace(day=1), "saved"),
        ("web/20230105120000id_/https:/a.test/robots.txt", "a.test", NOON, "web"),
        ("2023-01-05/192.0.2.1", "192.0.2.1", DAY, "saved"),
        ("CC-MAIN-2024-10/a.test.txt", "a.test", None, "CC-MAIN-2024-10"),
        ("2023/a.test.txt", "a.test", None, "2023"),
        ("20230105.a.test.txt", "20230105.a.test", None, "saved"),
        ("www.20230105-news.test.txt", "www.20230105-news.test", None, "saved"),
        ("10.20.30.40.txt", "10.20.30.40", None, "saved"),
        ("a.1-2-34.b.test.txt", "a.1-2-34.b.test", None, "saved"),
        ("ip-10-20-30-40.test.txt", "ip-10-20-30-40.test", None, "saved"),
    ],
)
def test_a_date_is_found_or_said_to_be_missing(saved, name, host, time, group):
    result, (row,) = saved({name: ROBOTS})
    assert (row["host"], row["time"], dict(row["columns"])["set"]) == (host, time, group)
    assert (f"No date was found for 1 file in {group}." in result.prose) == (time is None)


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("20230105/a.test/robots.txt", "20230105"),
        ("20230105/a.test/robots.txt", "20230105/a.test"),
        ("a.test/20230105/robots.txt", "a.test"),
        ("a.test/20230105/robots.txt", "a.test/20230105"),
        ("2023/01/05/a.test.txt", "2023/01"),
    ],
)
def test_the_named_folder_may_be_part_of_the_layout(saved, name, named):
    _, (row,) = saved({name: ROBOTS}, named)
    assert (row["host"], row["time"]) == ("a.test", DAY)


def test_a_folder_above_the_named_one_dates_nothing(saved):
    _, (row,) = saved({"2023-01-05/files/a.test.txt": ROBOTS}, "2023-01-05/files")
    assert row["time"] is None


@pytest.mark.parametrize(
    "name",
    [
        *("01-02-2023/a.test/robots.txt", "a.test/5-Jan-2023/robots.txt", "a.test_01-02-2023"),
        *("crawl_01.02.2023/news/a.test.txt", "a.test/2023-02-30.txt", "a.test/2023.txt"),
    ],
)
def test_a_date_that_is_unclear_is_a_bad_row(saved, name):
    result, rows = saved({name: ROBOTS})
    assert (rows, name in result.err, "YYYY-MM-DD" in result.err) == ([], True, True)


def test_hosts_with_no_extension_are_told_from_other_files(saved, tmp_path):
    hosts = {"example.com": b"", "b.test": b"Not found", "onet.pl": ROBOTS, "c.sh": b"<html>"}
    others = {"notes.md": b"# Notes", "get.py": b"import os", "x.png": b"\x89PNG", "Makefile": b""}
    result, rows = saved(hosts | others | {"README.md": ROBOTS, "d.test.bak": ROBOTS})
    assert {row["host"]: row["body"] for row in rows} == hosts
    assert (counts_in(tmp_path / "store"), "d.test.bak" in result.err) == ((10, 4, 0, 1, 5), True)


ARCHIVE = "https://web.archive.org/web"
FILE = "https://a.test/robots.txt"
MEMENTO = ("Memento-Datetime", "Thu, 05 Jan 2023 12:00:00 GMT")


@pytest.fixture
def replayed(cli, write, tmp_path):
    def collect(*records):
        path = write(warc(*(record(*each) for each in records)), "x.warc.gz")
        result = cli("census", "collect", path, "--out", tmp_path / "store")
        return result, rows_in(tmp_path / "store")

    return collect


@pytest.mark.parametrize(
    ("url", "headers"),
    [
        (f"{ARCHIVE}/20230105120000id_/{FILE}", []),
        (f"{ARCHIVE}/20230105120000/{FILE}", []),
        (f"{ARCHIVE}/20230105120000if_/https:/a.test:443/robots.txt", []),
        (f"{ARCHIVE}/20240101000000id_/{FILE}", [MEMENTO]),
        (f"{ARCHIVE}/2023id_/a.test/robots.txt", [MEMENTO, ("Link", f'<{FILE}>; rel="original"')]),
        (f"https://wayback.archive-it.org/12345/20230105120000id_/{FILE}", []),
        (f"http://localhost:8080/mine/20230105120000id_/{FILE}", []),
    ],
)
def test_a_replay_is_the_sites_capture_at_the_archives_date(replayed, url, headers):
    _, (row,) = replayed((url, reply(headers=headers)))
    assert (row["host"], row["url"], row["time"], row["body"]) == ("a.test", FILE, NOON, ROBOTS)


def test_the_sites_redirects_count_and_the_archives_do_not(replayed, tmp_path):
    def moved(to, *headers):
        return reply(b"", status=302, headers=[("Location", f"/web/{to}"), *headers])

    old = "http://old.test/robots.txt"
    _, rows = replayed(
        (f"{ARCHIVE}/2023id_/{old}", moved(f"20230105120000id_/{old}")),
        (f"{ARCHIVE}/20230105120000id_/{old}", moved(f"20230105120000id_/{FILE}", MEMENTO)),
        (f"{ARCHIVE}/20230105120000id_/{FILE}", moved(f"20230105000000id_/{FILE}")),
        (f"{ARCHIVE}/20230105000000id_/{FILE}", reply()),
    )
    found = [(row["host"], row["time"], row["final_url"], row["body"]) for row in rows]
    assert found == [("a.test", DAY, FILE, ROBOTS), ("old.test", NOON, FILE, ROBOTS)]
    assert counts_in(tmp_path / "store") == (4, 2, 0, 0, 2)


def test_an_archived_answer_has_the_sites_status_and_headers(replayed):
    headers = [MEMENTO, ("Server", "archive"), ("X-Archive-Orig-Server", "site")]
    _, (row,) = replayed((f"{ARCHIVE}/2023id_/{FILE}", reply(b"", status=404, headers=headers)))
    assert (row["status"], "site" in str(row["headers"])) == (404, True)
    assert "archive" not in str(row["headers"])


@pytest.mark.parametrize(
    ("url", "response", "cause"),
    [
        (f"{ARCHIVE}/20230105120000id_/{FILE}", reply(b"", status=404), "its own HTTP 404"),
        (f"{ARCHIVE}/20230105120000id_/{FILE}", reply(b"", status=429), "its own HTTP 429"),
        (f"{ARCHIVE}/2023id_/{FILE}", reply(), "does not say when"),
        (f"https://b.test/web/20230105120000id_/{FILE}", reply(), "no known web archive"),
        (
            f"{ARCHIVE}/20230105120000/{FILE}",
            reply(b"<html>", headers=[MEMENTO, ("Content-Type", "text/html")]),
            "put id_",
        ),
    ],
)
def test_what_the_site_never_said_is_a_bad_row(replayed, url, response, cause):
    result, rows = replayed((url, response))
    assert (rows, cause in " ".join(result.err.split())) == ([], True)


@pytest.mark.parametrize("folder", ["x", "x/2023-01-05", "2023/01/05/x", "x/http", "x/robots"])
def test_a_plain_name_has_the_place_of_any_other(saved, folder):
    _, rows = saved({f"{folder}/{name}.txt": ROBOTS for name in ("a.test", "B.test", "c99.test")})
    assert sorted(row["host"] for row in rows) == ["a.test", "b.test", "c99.test"]
    assert len({(row["scheme"], row["time"], *row["columns"]) for row in rows}) == 1
