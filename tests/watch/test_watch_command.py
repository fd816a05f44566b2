import json
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from queue import SimpleQueue

import feedparser
import pyarrow as pa
import pytest
from servers import ROBOTS, Site, redirect, reply

from botstance.census.store import Store
from botstance.census.writer import Writer, open_writer
from botstance.cli.watch import seconds_in
from botstance.errors import InputError
from botstance.net.settings import POLITE
from botstance.registry import load_registry
from botstance.watch import job
from botstance.watch.job import read_sites
from botstance.watch.journal import Journal

OPEN = b"User-agent: *\nDisallow:\n"
SECRET = "/services/T0/B0/s3cr3t"


@pytest.fixture
def site():
    with Site() as server:
        server.serve = lambda *given: server.routes.update({"/robots.txt": reply(*given)})
        yield server


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def watch(cli, site, store):
    return lambda *more: cli("watch", site.url, "--store", store, "--max-retry-wait", 0, *more)


@pytest.fixture
def hook(watch, monkeypatch):
    """Gives its `replies` in turn and then accepts. `texts` are the messages that it accepted."""

    def receive(request):
        assert request.method == "POST"
        body = request.stream.read(int(request.headers["Content-Length"]))
        if server.replies:
            return server.replies.pop(0)
        server.texts.append(json.loads(body)["text"])
        return reply(b"ok")

    with Site({SECRET: receive}) as server:
        server.replies, server.texts = [], []
        monkeypatch.setenv("BOTSTANCE_WEBHOOK", server.url + SECRET)
        yield server


def told(result):
    return result.status, [record["kind"] for record in result.records]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_baseline_is_quiet_and_an_unchanged_run_writes_nothing(watch, store):
    assert watch() == (0, "", "")
    before = files_in(store)
    assert watch() == (0, "", "")
    assert files_in(store) == before


def test_a_change_is_told_once_with_its_witness(watch, site):
    watch()
    site.serve(ROBOTS + b"Allow: /blog\n")
    result = watch()
    assert result.status == 1
    assert "now open: /blog for GPTBot" in result.prose
    assert watch() == (0, "", "")


def test_order_comments_and_a_passing_outage_are_no_change(watch, site):
    for answer in [
        (b"User-agent: *\nDisallow: /a\nDisallow: /b\n",),
        (b"# new\r\nUser-agent: *\r\nDisallow: /b\r\nDisallow: /a\r\n",),
        (b"", 503),
        (b"", 403),
        (b"User-agent: *\nDisallow: /a\nDisallow: /b\n",),
        (b"", 503),
    ]:
        site.serve(*answer)
        assert watch() == (0, "", "")


@pytest.mark.parametrize("old", [ROBOTS, OPEN])
@pytest.mark.parametrize(("body", "status"), [(b"Gone", 404), (b"<html><p>Hello", 200)])
def test_a_lost_file_is_a_change(watch, site, old, body, status):
    site.serve(old)
    watch()
    site.serve(body, status)
    assert told(watch("--format", "json")) == (1, ["change"])
    site.serve(body + b" again", status)
    assert watch() == (0, "", "")


def test_one_outage_is_one_alert_and_hides_no_change(watch, site):
    watch()
    site.serve(b"", 500)
    runs = [told(watch("--format", "json")) for _ in range(4)]
    assert runs == [(0, []), (0, []), (3, ["outage"]), (3, [])]
    site.serve(b"", 403)
    assert watch() == (3, "", "")
    site.serve(ROBOTS)
    assert told(watch("--format", "json")) == (0, ["recovery"])
    site.serve(b"", 403)
    assert "is denied by the server" in watch("--outage-after", 1).out
    site.serve(OPEN)
    assert told(watch("--format", "json")) == (1, ["recovery", "change"])


def test_a_broken_policy_is_told_when_its_breaches_change(watch, site):
    def run(body):
        site.serve(body)
        return told(watch("--refuse", "training", "--format", "json"))

    assert run(ROBOTS) == (1, ["policy"])
    assert run(b"# moved down a line\n" + ROBOTS) == (1, [])
    assert run(OPEN) == (1, ["change", "policy"])
    assert run(b"User-agent: *\nDisallow: /\n") == (1, ["change"])
    assert run(b"User-agent: *\nDisallow: /\n") == (0, [])
    assert run(OPEN) == (1, ["change", "policy"])


def test_census_and_logs_read_the_store(watch, cli, site, store, write):
    site.serve(OPEN)
    watch()
    site.serve(ROBOTS)
    watch()
    (report,) = cli("census", "report", store, "--format", "json").records
    assert report["outcomes"]["parsed"] == 1
    assert [each["named"] for each in report["tokens"] if each["token"] == "GPTBot"] == [1]
    line = '192.0.2.1 - - [{:%d/%b/%Y:%H:%M:%S} +0000] "GET /a HTTP/1.1" 200 1 "-" "GPTBot/1.2"\n'
    times = [datetime.now(UTC) + timedelta(days=days) for days in (-3, 3)]
    log = write("".join(map(line.format, times)), "access.log")
    (found,) = cli("logs", log, "--robots", store, "--offline", "--format", "json").records
    assert [(bot["hits"], bot["violations"]) for bot in found["bots"]] == [(2, 1)]


def test_a_restless_file_leaves_few_captures_and_files(cli, site, store):
    plan = job.Watch(read_sites([site.url])[0], POLITE, load_registry(), None, 3, ["output"])
    start = datetime(2027, 1, 1, tzinfo=UTC)
    with open_writer(store) as writer:
        for run in range(40):
            site.serve(b"# served %d\n" % run + ROBOTS)
            job.run_round(plan, Journal(writer), start + timedelta(hours=3 * run))
            if run == 10:
                assert cli("census", "report", store).status == 0
        assert Journal(writer).state.alerts == []
    history = Store(store).history(f"{site.host}:{site.port}")
    assert [entry.capture.body.split()[2] for entry in history] == [
        b"%d" % run for run in range(40) if run % 8 < 4
    ]
    assert len(list(store.glob("captures/*"))) <= 16
    assert list(store.glob("judged/*/*")) == []
    (report,) = cli("census", "report", store, "--format", "json").records
    assert report["outcomes"]["parsed"] == 1


@pytest.mark.parametrize("commits", range(4))
def test_a_stop_at_any_commit_loses_no_alert(watch, site, hook, tmp_path, monkeypatch, commits):
    feed = tmp_path / "feed.xml"
    watch("--feed", feed)
    site.serve(OPEN)
    publish, left = Writer.publish, iter(range(commits))

    def publish_or_stop(writer, manifest):
        if next(left, None) is None:
            raise KeyboardInterrupt
        publish(writer, manifest)

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "publish", publish_or_stop)
        assert watch("--feed", feed).status == 130
    assert told(watch("--feed", feed, "--format", "json")) == (1, ["change"])
    # Only a stop between the webhook's answer and its record repeats a message.
    assert len(hook.texts) == (2 if commits == 2 else 1)
    assert len(feedparser.parse(feed.read_bytes()).entries) == 1


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (reply(b"no_service", 404), "HTTP 404 (no_service)"),
        (reply(b"Cannot POST " + SECRET.encode(), 500), "HTTP 500;"),
        (reply(b"", 429, [("Retry-After", "600")]), "HTTP 429"),
        (redirect("/elsewhere", 307), "not followed"),
        (None, "no answer"),
    ],
)
def test_an_undelivered_alert_is_sent_on_the_next_run(watch, site, hook, store, answer, said):
    watch()
    site.serve(OPEN)
    hook.replies = [answer, answer]
    first, second = watch(), watch()
    assert (first.status, second.status, second.out) == (1, 2, "")
    assert said in first.err
    assert "s3cr3t" not in first.out + first.err
    assert watch() == watch() == (0, "", "")
    assert [request.path for request in hook.requests] == [SECRET] * 3
    assert len(hook.texts) == 1
    assert b"s3cr3t" not in next(Store(store).scan("watch"))["state"][0].as_py()


def test_a_short_rate_limit_is_waited_out(watch, site, hook):
    watch()
    site.serve(OPEN)
    hook.replies = [reply(b"", 429, [("Retry-After", "0")])]
    assert watch().err == ""
    assert len(hook.texts) == 1


@pytest.mark.parametrize(
    "url",
    ["ftp://localhost/s3cr3t", "localhost/s3cr3t", "http://a:s3cr3t@localhost", "http://[s3cr3t"],
)
def test_a_bad_webhook_is_refused_without_being_shown(watch, url):
    result = watch("--webhook", url)
    assert result.status == 2
    assert "webhook" in result.err
    assert "s3cr3t" not in result.err


def test_site_text_stays_text(watch, site, hook, tmp_path):
    feed = tmp_path / "feed.xml"
    watch("--feed", feed)
    rules = b"Disallow: /<!channel>@here\nSitemap: https://evil.example/<b>\x1b\xff[a](b)\n"
    many = b"".join(b"User-agent: b%d\nDisallow: /%d%s\n" % (n, n, b"&" * 99) for n in range(30))
    for body in (b"User-agent: *\n" + rules, many):
        site.serve(body)
        assert "\x1b" not in watch("--feed", feed).out
    assert "evil" in hook.texts[0]
    for live in ("<", "@here", "evil.example", "https://", "]("):
        assert live not in hook.texts[0]
    assert len(hook.texts[1]) <= 2000
    assert hook.texts[1].endswith("[cut short]")
    parsed = feedparser.parse(feed.read_bytes())
    assert not parsed.bozo
    assert "&lt;b&gt;" in parsed.entries[1].content[0].value


def test_the_feed_is_atom_with_stable_ids_and_a_bound(watch, site, tmp_path, monkeypatch):
    monkeypatch.setattr("botstance.watch.journal.RECENT_ALERTS", 2)
    feed = tmp_path / "feed.xml"
    feeds = []
    for body in (ROBOTS, OPEN, ROBOTS, OPEN):
        site.serve(body)
        watch("--feed", feed)
        feeds.append(feedparser.parse(feed.read_bytes()))
    assert {(each.bozo, each.version, each.feed.id) for each in feeds} == {
        (False, "atom10", feeds[0].feed.id)
    }
    assert [len(each.entries) for each in feeds] == [0, 1, 2, 2]
    assert feeds[3].entries[1].id == feeds[2].entries[0].id != feeds[3].entries[0].id
    assert feeds[3].feed.author == "botstance"
    assert feeds[3].feed.updated_parsed == feeds[3].entries[0].updated_parsed


def test_a_feed_replaces_no_other_file(watch, write):
    notes = write("mine", "notes.txt")
    assert watch("--feed", notes).status == 2
    assert notes.read_text() == "mine"


def test_a_list_needs_leave_for_private_hosts_and_survives_a_bad_row(cli, site, store, write):
    hosts = write(f"Site;Team\n{site.url};web\nnot a host;web\n", "hosts.csv")
    result = cli("watch", hosts, "--store", store, "--outage-after", 1)
    assert (result.status, site.requests) == (3, [])
    assert "private address" in result.prose
    assert "line 3" in result.err
    assert cli("watch", hosts, "--store", store, "--allow-private").status == 0
    assert Store(store).history(f"{site.host}:{site.port}")[-1].columns == {"Team": "web"}


def test_a_second_run_is_locked_out(watch, site, store):
    with open_writer(store):
        result = watch()
    assert (result.status, result.err.count("\n"), site.requests) == (2, 1, [])


def test_a_newer_journal_is_refused(watch, store):
    with open_writer(store) as writer:
        writer.commit(tables={"watch": pa.table({"format": [2], "state": [b"?"]})})
    assert "upgrade" in watch().err


def test_the_loop_survives_a_failed_round(watch, site, monkeypatch):
    fetch = job.fetch_robots

    def fail_first(*given):
        monkeypatch.setattr(job, "fetch_robots", fetch)
        raise OSError("no space")

    monkeypatch.setattr(job, "fetch_robots", fail_first)
    monkeypatch.setattr("botstance.cli.watch.ticks", lambda _: range(2))
    result = watch("--every", "15m")
    assert (result.status, len(site.requests)) == (0, 1)
    assert "no space" in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be handled there")
def test_sigterm_lets_the_round_finish(site, store):
    started = SimpleQueue()

    def stop_the_asker(request):
        os.kill(started.get(), signal.SIGTERM)
        return reply()

    site.routes["/robots.txt"] = stop_the_asker
    command = [sys.executable, "-m", "botstance", "watch", site.url, "--store", store, "--every=1h"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        started.put(process.pid)
        assert process.communicate(timeout=60) == (b"", b"")
    assert (process.returncode, Store(store).count()) == (0, 1)


def test_intervals():
    assert [*map(seconds_in, ["15m", "1h30m", "2 Hours", "30s"])] == [900, 5400, 7200, 30]
    for text in ("15", "", "0s", "-1m", "5ms", "1 month", "999d"):
        with pytest.raises(InputError):
            seconds_in(text)
