import json
import subprocess
import sys
import time

import pytest
from servers import ROBOTS, Site, closed_port, redirect, reply

from botstance.census.store import Store
from botstance.census.writer import Writer
from botstance.watch.webhook import slack_path

OPEN = b"User-agent: *\nDisallow:\n"
HOOK = ("--webhook", "http://hook.test/x")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def watch(cli, web, store):
    def run(response, *more, sites=1):
        web.answers["*"] = response
        names = [f"http://s{number}.test" for number in range(sites)]
        return cli("watch", *names, "--store", store, "--format", "json", *more)

    return run


def told(result):
    return result.status, [record["kind"] for record in result.records]


def signal(answer):
    return reply(b"User-agent: *\nContent-Signal: ai-train=%s\nDisallow: /\n" % answer)


def test_a_signal_that_turns_is_a_change(watch, web):
    watch(signal(b"no"))
    assert told(watch(signal(b"NO"))) == (0, [])
    assert told(watch(signal(b"yes"), *HOOK)) == (1, ["change"])
    assert "changed what it declares" in web.texts[0]


def test_a_signal_that_turns_against_the_policy_is_a_breach(watch):
    assert told(watch(signal(b"no"), "--refuse", "training")) == (0, [])
    assert told(watch(signal(b"yes"), "--refuse", "training")) == (1, ["change", "policy"])
    assert told(watch(signal(b"yes"), "--refuse", "training")) == (1, [])


def test_a_contrary_signal_is_told_though_the_rules_already_break_the_policy(watch):
    watch(reply(OPEN), "--refuse", "training")
    result = watch(reply(OPEN + b"Content-Usage: train-ai=y\n"), "--refuse", "training")
    assert told(result) == (1, ["change", "policy"])


@pytest.mark.parametrize("status", [408, 425, 499])
def test_a_passing_client_error_is_no_lost_file(watch, status):
    watch(reply())
    assert told(watch(reply(b"", status))) == (0, [])
    assert told(watch(reply(b"", status), "--outage-after", 2)) == (3, ["outage"])
    assert told(watch(reply())) == (0, ["recovery"])


def test_a_site_that_was_never_seen_is_unknown(watch):
    result = watch(reply(b"", 500))
    assert told(result) == (3, [])
    assert "s0.test could not be checked: HTTP 500" in result.err


def test_our_own_failure_is_neither_stored_nor_alerted(watch, web, store, monkeypatch):
    watch(reply(), sites=9)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed_port()}")
    result = watch(reply(), "--outage-after", 1, sites=9)
    assert (told(result), result.err.count("\n"), Store(store).count()) == ((3, []), 1, 9)
    monkeypatch.setenv("http_proxy", web.url)
    assert watch(reply(), sites=9) == (0, "", "")


@pytest.mark.skipif(sys.platform == "win32", reason="no limit of open files")
def test_many_sites_succeed_with_few_open_files(web, store):
    answer = web.answer
    web.answers["*"] = reply()
    web.answer = lambda request: time.sleep(0.05) or answer(request)
    sites = [f"http://s{number}.test" for number in range(100)]
    command = [sys.executable, "-m", "botstance", "watch", *sites, "--store", store]
    done = subprocess.run(
        ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", *command], capture_output=True, check=False
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert Store(store).count() == 100


def test_what_is_written_grows_with_the_alerts(watch, web, tmp_path, monkeypatch):
    commit, sizes = Writer.commit, []

    def measured(writer, *batches, tables=None, **rest):
        sizes[-1] += sum(table.nbytes for table in (tables or {}).values())
        commit(writer, *batches, tables=tables, **rest)

    monkeypatch.setattr(Writer, "commit", measured)
    for sites in (10, 100):
        sizes.append(0)
        more = ("--store", tmp_path / str(sites), *HOOK)
        watch(reply(), *more, sites=sites)
        web.texts.clear()
        watch(reply(OPEN), *more, sites=sites)
        assert "".join(web.texts).count("robots.txt changed") == sites
    assert sizes[1] < 15 * sizes[0]


def test_a_message_fits_discord_however_it_is_counted(watch, web):
    watch(reply())
    names = "".join(f"Sitemap: http://a.test/{n}{'🙂' * 150}\n" for n in range(10))
    watch(reply(OPEN + names.encode()), *HOOK)
    assert 3_900 < len(web.texts[0].encode("utf-16-le")) <= 4_000


def test_rate_limits_are_waited_out_and_lose_nothing(watch, web):
    def spent(status, seconds):
        limit = [("X-RateLimit-Remaining", 0), ("X-RateLimit-Reset-After", seconds)]
        return reply(b"", status, [*limit, ("Retry-After", 9000)])

    watch(reply(), sites=40)
    web.replies += [spent(429, 0.01), spent(429, 0.01), spent(200, 0.01), spent(200, 600)]
    assert "rate limit" in watch(reply(OPEN), *HOOK, sites=40).err
    assert len(web.texts) == 2
    assert watch(reply(OPEN), *HOOK, sites=40) == (0, "", "")
    assert "".join(web.texts).count("robots.txt changed") == 40


def test_the_url_that_discord_shows_is_given_its_slack_ending():
    path = "/api/webhooks/12/a-B_c"
    assert slack_path("discord.com", f"{path}?thread_id=3") == f"{path}/slack?thread_id=3"
    assert slack_path("discord.com", f"{path}/slack") == f"{path}/slack"
    assert slack_path("chat.test", path) == path


def test_no_secret_or_local_path_is_kept(cli, write, store, tmp_path):
    feed = tmp_path / "feed.xml"
    with Site({"/robots.txt": reply(ROBOTS), "/in?key=s3cr3t": reply(b"<html>")}) as site:
        url = site.url.replace("//", "//me:s3cr3t@")
        hosts = write(f"{url}\nftp://me:s3cr3t@a.test\n", "hosts.txt")
        command = ["watch", hosts, url, "--store", store, "--feed", feed, "--format", "json"]
        cli(*command)
        site.routes["/robots.txt"] = redirect("/in?key=s3cr3t")
        result = cli(*command)
    assert told(result) == (1, ["change"])
    rows = [each.to_pylist() for name in ("watch", "captures") for each in Store(store).scan(name)]
    kept = result.out + feed.read_text() + json.dumps(rows, default=str)
    assert "s3cr3t" not in kept + result.err
    assert str(tmp_path) not in kept
