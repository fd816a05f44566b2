"""`census collect --archive`, against a real pywb and the Wayback Machine's documented replies."""

import json
import random
import subprocess
import time
from base64 import b32encode
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime
from hashlib import sha1
from urllib.parse import parse_qs, urlsplit

import pytest
import real_data
from collecting_helpers import counts_in, record, rows_in, warc
from histories import START, Answer, as_warc, origins_of
from servers import ROBOTS, Site, redirect, reply
from web_servers import free_port, program, running

from botstance import Archive, Census, Store, UrlFilter, collect
from botstance.census.collecting.archives import client

OPEN = b"User-agent: *\nDisallow:\n"
SPAN = "--from", "2024-01-01", "--to", "2024-06-30"


@contextmanager
def pywb(folder, data):
    """Yields the URL of a collection that holds the WARC."""
    (folder := folder / "pywb").mkdir()
    (folder / "a.warc.gz").write_bytes(data)
    for arguments in (["init", "past"], ["add", "past", "a.warc.gz"]):
        subprocess.run(
            [program("wb-manager"), *arguments], cwd=folder, check=True, capture_output=True
        )
    port = free_port()
    command = [program("wayback"), "-d", folder, "-b", "127.0.0.1", "-p", str(port)]
    with running(command, port, folder) as site:
        yield f"{site.url}/past"


@pytest.mark.sweep
def test_real_history_gives_the_trend_that_its_folders_give(tmp_path, write):
    records, hosts = [], set()
    for name, body in real_data.robots_files().items():
        if name.startswith("history/"):
            _, host, day = name.removesuffix(".txt").split("/")
            hosts.add(host := f"{host}.localhost")
            (tmp_path / "saved" / host).mkdir(parents=True, exist_ok=True)
            (tmp_path / "saved" / host / f"{day}.txt").write_bytes(body)
            records.append(record(f"https://{host}/robots.txt", reply(body), f"{day}T00:00:00Z"))
    collect(tmp_path / "saved", tmp_path / "folders")
    with pywb(tmp_path, warc(*records)) as url:
        archive = Archive(url, date(2015, 1, 1), date(2026, 12, 31), "week")
        done = collect(write("\n".join(hosts), "hosts.txt"), tmp_path / "archived", archive=archive)
    assert (done.gaps.hosts, done.gaps.replays) == ({}, 0)
    for every in ("week", "month"):
        saved, archived = (Census(tmp_path / x).trend(every) for x in ("folders", "archived"))
        assert archived.to_pylist() == saved.to_pylist()
        assert max(saved["sites"].to_pylist()) > 100


def test_redirects_and_errors_come_from_pywb_as_the_sites_sent_them(cli, tmp_path, write, store):
    def on(days, origin, said, seconds=0):
        return Answer(origin, START + timedelta(days, seconds), said)

    www, moved, stale, twin, both, down = (
        origins_of(f"{name}.localhost") for name in ("w", "moved", "stale", "twin", "both", "down")
    )
    answers = [
        *(on(9, www[2], www[3]), on(9, www[3], "closed", 2)),
        *(on(9, moved[2], "https://new.localhost"), on(12, "https://new.localhost", "closed")),
        *(on(9, stale[2], stale[3]), on(60, stale[3], "open")),
        on(9, twin[3], "closed"),
        # pywb gives the first of two captures of one second for both.
        *(on(9, both[0], "open"), on(9, both[2], "closed")),
        *(
            on(9, "https://left.localhost", "open"),
            on(10, "http://left.localhost", "https://new.localhost"),
        ),
        *(on(9, down[2], "open"), on(40, down[2], 503)),
    ]
    names = ["w", "moved", "stale", "twin", "both", "down", "never", "left"]
    hosts = write("host,sector\n" + "".join(f"{x}.localhost,news\n" for x in names), "hosts.csv")
    with pywb(tmp_path, as_warc(answers)) as url:
        result = cli("census", "collect", hosts, "--archive", url, *SPAN, "--out", store)
    assert result.status == 0
    assert "showed nothing of 1 host: 1 blank reply" in result.prose
    assert "lists 2 captures that it did not give" in result.prose
    urls = [f"https://{x}.localhost/a" for x in (*names, "www.w", "www.twin")]
    found = UrlFilter(store, use="training", date="2024-06-30", evidence=True)(urls)
    assert found.code == [
        *("disallowed", "disallowed", "robots-unreachable", "not-stored", "robots-unreachable"),
        *("robots-unreachable", "not-stored", "allowed", "disallowed", "disallowed"),
    ]
    assert UrlFilter(store, use="training")(["http://left.localhost/"]).verdict == ["drop"]
    assert found.captured_at[:2] == ["2024-01-10T00:00:02Z", "2024-01-13T00:00:00Z"]
    report = cli("census", "report", store, "--by", "sector", "--format=json").records[0]
    assert (report["groups"][0]["sites"], report["input"]["gaps"]) == (7, 1)


class Wayback(Site):
    """Answers as the Wayback Machine's CDX server and replays are documented to."""

    def __init__(self, captures, page=1_000):
        super().__init__()
        # By host: each capture's timestamp, status and body. A revisit has the status "-".
        self.captures, self.page, self.faults, self.times = captures, page, {}, []

    def answer(self, request):
        self.times.append(time.monotonic())
        for part, answers in self.faults.items():
            if part in request.path and answers:
                return answers.pop(0)
        url = urlsplit(request.path)
        return (
            self.listed(parse_qs(url.query)) if url.path == "/web/cdx" else self.replayed(url.path)
        )

    def listed(self, query):
        host, start = query["url"][0].split("/")[0], int(query.get("resumeKey", ["0 !"])[0][:-2])
        rows = [
            [
                "key",
                stamp,
                f"https://{host}:443/robots.txt",
                "text/plain",
                status,
                digest(body),
                "9",
            ]
            for stamp, status, body in self.captures.get(host, [])
            if query["from"][0] <= stamp <= query["to"][0]
        ]
        header = ["urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length"]
        end = start + self.page
        more = [[], [f"{end}+%21"]] * (end < len(rows))
        return reply(json.dumps([header, *rows[start:end], *more] if rows else []).encode())

    def replayed(self, path):
        _, _, asked, _, _, host, _ = path.split("/")
        stamp, status, body = next(x for x in self.captures[host] if f"{x[0]}id_" == asked)
        when = datetime.strptime(stamp, "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        headers = [("Memento-Datetime", format_datetime(when, usegmt=True))]
        return reply(body, 200 if status == "-" else int(status), headers)

    def replays(self):
        return [each.path for each in self.requests if "id_/" in each.path]


def digest(body):
    return b32encode(sha1(body).digest()).decode()


@pytest.fixture
def run(cli, write, store, monkeypatch):
    monkeypatch.setattr(client, "RETRY_WAITS", (0.01,))

    def run(archive, hosts, *options):
        listed = write("\n".join(hosts), "hosts.txt")
        source = "--archive", f"{archive.url}/web"
        return cli("census", "collect", listed, *source, *SPAN, "--out", store, *options)

    return run


@pytest.mark.parametrize("every", ["week", "month"])
def test_each_period_gets_its_last_capture_and_each_body_is_fetched_once(run, store, every):
    chance, captures, expected = random.Random(1), {}, set()
    for host in (f"s{n}.localhost" for n in range(6)):
        times = sorted(START + timedelta(chance.uniform(-30, 220)) for _ in range(40))
        said = [("200", ROBOTS), ("200", OPEN), ("-", OPEN), ("404", b"Gone"), ("403", b"No")]
        captures[host] = [(f"{each:%Y%m%d%H%M%S}", *chance.choice(said)) for each in times]
        period = "%G-%V" if every == "week" else "%Y-%m"
        last = {f"{x:{period}}": x for x in times if "2024-01-01" <= f"{x:%F}" <= "2024-06-30"}
        expected |= {(host, each.replace(microsecond=0)) for each in last.values()}
    with Wayback(captures, page=15) as archive:
        assert run(archive, captures, "--every", every).status == 0
        asked = len(archive.requests)
        assert (run(archive, captures, "--every", every).status, len(archive.requests)) == (
            0,
            asked,
        )
    assert {(row["host"], row["time"]) for row in rows_in(store)} == expected
    assert len(archive.replays()) == 3
    for row in rows_in(store):
        stamp = f"{row['time']:%Y%m%d%H%M%S}"
        _, status, body = next(x for x in captures[row["host"]] if x[0] == stamp)
        assert row["status"] == int(status.replace("-", "200"))
        assert row["body"] == body or status == "404"


def test_a_failed_or_blank_lookup_is_a_gap_that_the_next_run_fills(run, store):
    faults = {
        "blank": [reply(b"")],
        "busy": [reply(b"", 503, [("Retry-After", "0")])] * 2,
        "page": [reply(b"<html>Temporarily offline")],
        "cut": [reply(b'[["urlkey","timestamp"],["a","2024')],
        "missing": [reply(b"", 404)],
    }
    captures = {f"{x}.localhost": [("20240301000000", "200", ROBOTS)] for x in (*faults, "fine")}
    hosts = [*captures, "none.localhost"]
    with Wayback(captures) as archive:
        archive.faults = {f"url={name}.": answers for name, answers in faults.items()}
        (first,) = run(archive, hosts, "--format=json").records
        assert [row["host"] for row in rows_in(store)] == ["fine.localhost"]
        assert Counter(first["gaps"]["hosts"]).total() == first["sources"][0]["gaps"] == 6
        (second,) = run(archive, hosts, "--format=json").records
    assert second["gaps"]["hosts"] == {"no capture in the span": 1}
    assert counts_in(store) == (7, 6, 0, 0, 0)


@pytest.mark.parametrize(
    "fault",
    [
        reply(b"<html>Not archived", 404),
        reply(b""),
        redirect("/web/20240115000000id_/https://a.localhost/robots.txt", 302),
    ],
)
def test_a_capture_that_is_listed_but_not_given_ends_the_one_before(run, store, fault):
    captures = {"a.localhost": [("20240115000000", "200", OPEN), ("20240215000000", "200", ROBOTS)]}
    with Wayback(captures) as archive:
        archive.faults = {"20240215000000id_": [fault]}
        for verdict in ("unknown", "drop"):
            run(archive, captures)
            assert UrlFilter(store, use="training")(["https://a.localhost/"]).verdict == [verdict]


def test_the_rate_is_kept_and_the_time_is_told_beforehand(run):
    captures = {f"s{n}.localhost": [("20240301000000", "200", b"#%d" % n)] for n in range(3)}
    with Wayback(captures) as archive:
        result = run(archive, captures, "--archive-rate", "1200")
    assert "about 3 hosts over 6 months. At 1200 lookups and 1200 files a minute" in result.err
    gaps = [after - before for before, after in zip(archive.times, archive.times[1:], strict=False)]
    assert len(gaps) == 5 and min(gaps) >= 0.05
    assert Archive("wayback", date.min, date.max, rate=600).rates == (24, 600)
    assert Archive("https://arquivo.pt/wayback", date.min, date.max).rates == (60, 60)


def test_an_archive_that_turns_us_away_is_left_alone(run, store):
    captures = {f"s{n}.localhost": [("20240301000000", "200", ROBOTS)] for n in range(9)}
    with Wayback(captures) as archive:
        archive.faults = {"cdx": [reply(b"", 429, [("Retry-After", "0")])] * 10}
        stopped = run(archive, captures)
        assert (stopped.status, len(archive.requests)) == (3, 10)
        assert Store(store).sources[0].pending == 5
        assert run(archive, captures).status == 0
    assert counts_in(store) == (9, 9, 0, 0, 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--archive", "wayback"], "needs --from"),
        (["--from", "2024-01-01"], "need --archive"),
        (["--archive", "waybak", *SPAN], "'wayback', or the URL"),
        (["--archive", "wayback", *SPAN, "--signals"], "no --signals"),
        (["--archive", "wayback", "--from", "2024-02-01", "--to", "2024-01-01"], "is after"),
    ],
)
def test_wrong_usage_is_named(cli, write, store, options, cause):
    result = cli("census", "collect", write("a.localhost", "hosts.txt"), "--out", store, *options)
    assert (result.status, cause in result.err, store.exists()) == (2, True, False)
