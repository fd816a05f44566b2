"""Neither cutting a log nor the number of processes changes a report."""

import gzip
import random
import subprocess
import sys
from collections import Counter

import psutil
import pytest
from logs.samples import BOT, combined
from vendor_world import vendor_world

from botstance import Verifier, read_logs
from botstance.errors import InputError
from botstance.logs import reader
from botstance.parallel import local_pool

AGENTS = [BOT, "ClaudeBot/1.0", "Googlebot/2.1", "Firefox/140.0", "AhrefsBot/7.0", "-"]
RULES = "User-agent: *\nUser-agent: AhrefsBot\nCrawl-delay: 5\nDisallow: /1\n"
HEADER = "#Fields: c-ip cs-uri-stem cs(User-Agent)\n"


def log(seed, count=150):
    chance = random.Random(seed)
    lines = []
    for _ in range(count):
        last = 0 if seed % 3 == 1 else chance.randrange(6)
        line = combined(
            f"{chance.choice(['192.0.2', '203.0.113', '198.51.100'])}.{last}",
            f"GET /{chance.randrange(4)}{chance.choice(['', 'é', '?utm_source=chatgpt.com'])}",
            chance.choice(AGENTS),
            chance.choice(["", "", "\r", ' "192.0.2.9"']),
            f"04/Mar/2025:07:0{chance.randrange(2)}:{chance.randrange(60):02} +0000",
        )
        lines.append(chance.choice([line] * 12 + ["\n", "junk " * 200 + "\n"]))
    return "".join(lines)


@pytest.mark.parametrize("seed", range(4))
def test_any_cuts_and_any_workers_give_one_report(seed, write, monkeypatch):
    ranges = write("192.0.2.0/24\n", "ranges.txt")
    files = [
        write(log(seed), "a.log"),
        write(gzip.compress(log(seed + 6).encode()), "b.log.gz"),
        write("not a log\n" * 200, "c.log"),
        write(log(seed + 3, 20) + HEADER + "192.0.2.1 /1 GPTBot\n" * 90, "d.log"),
    ]

    def report(workers):
        verifier = Verifier(offline=True, ranges={"GPTBot": ranges, "ClaudeBot": ranges})
        return read_logs(files, robots=write(RULES), verifier=verifier, workers=workers)

    whole = report(1)
    assert len(whole.errors) == 1
    assert any(bot.crawl_delay_breaches and bot.forged and bot.violations for bot in whole.bots)
    monkeypatch.setattr(reader, "SHARD_BYTES", 331 + 400 * seed)
    assert report(1) == whole
    assert report(2) == whole


def test_each_list_and_address_is_asked_once(write, monkeypatch, tmp_path):
    monkeypatch.setattr(reader, "SHARD_BYTES", 2_000)
    with vendor_world(tmp_path) as world:
        report = read_logs(write(log(0), "a.log"), verifier=world.verifier(), workers=2)
        assert set(Counter(world.fetched).values()) == {1}
        assert set(Counter(world.dns.queries).values()) == {1}
    assert all(bot.verified for bot in report.bots)


def test_a_small_log_starts_no_process(write, monkeypatch):
    monkeypatch.delattr(local_pool, "LocalPool")
    files = [write(combined(), name) for name in ("a.log", "b.log")]
    assert read_logs(files, verifier=Verifier(offline=True)).lines == 2


@pytest.mark.parametrize("first", ["", "threading.Timer(60, print).start();"])
def test_a_script_needs_no_main_guard(first, write):
    files = [str(write(combined(), name)) for name in ("a.log", "b.log")]
    script = (
        f"import os, threading, botstance as b; {first} offline = b.Verifier(offline=True);"
        f"print(b.read_logs({files}, verifier=offline, workers=2).lines, flush=True); os._exit(0)"
    )
    done = subprocess.run([sys.executable, write(script, "job.py")], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2\n", "")


def test_a_killed_worker_is_an_error(write, monkeypatch):
    def kill_workers(self, tokens):
        for worker in set(psutil.Process().children()) - others:
            worker.kill()
        return {}

    others = set(psutil.Process().children())
    monkeypatch.setattr(Verifier, "checkers", kill_workers)
    files = [write(combined(), name) for name in ("a.log", "b.log")]
    with pytest.raises(InputError, match="worker process was killed"):
        read_logs(files, verifier=Verifier(offline=True), workers=2)
    assert set(psutil.Process().children()) == others


@pytest.mark.parametrize("source", ["sites", "store"])
def test_workers_judge_each_host_by_its_own_file(source, cli, write, tmp_path, monkeypatch):
    (tmp_path / "sites").mkdir()
    write(RULES, "sites/a.test.txt")
    write("User-agent: *\nDisallow: /2\n", "sites/b.test.txt")
    if source == "store":
        cli("census", "collect", tmp_path / "sites", "--out", tmp_path / "store")
    lines = enumerate(log(0).splitlines(True))
    path = write("".join(f"{'abc'[number % 3]}.test {line}" for number, line in lines), "a.log")
    options = {"robots": tmp_path / source, "verifier": Verifier(offline=True)}
    whole = read_logs(path, workers=1, **options)
    assert any(bot.violations and bot.unjudged for bot in whole.bots)
    monkeypatch.setattr(reader, "SHARD_BYTES", 1_500)
    assert read_logs(path, workers=2, **options) == whole
