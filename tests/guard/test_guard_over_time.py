import os
import subprocess
import sys
import threading
import time

import pytest
from servers import Dns, reply
from signing import URL, Signer
from vendor_world import usual_list, vendor_world

from botstance import FetchSettings, Guard, load_registry
from botstance.guard import guard as guard_module
from botstance.guard import watched_files

REAL, FAKE = "192.0.2.7", "203.0.113.9"
RULES = "User-agent: GPTBot\nDisallow: /private\n"


def ask(guard, agent="GPTBot", url="/", address=REAL):
    return guard.decide(address, url, {"User-Agent": agent})


def soon(test):
    deadline = time.monotonic() + 10
    while not test():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(guard_module, "RELOAD_SECONDS", 0)
    monkeypatch.setattr(watched_files, "REST", 0)


@pytest.fixture
def world(tmp_path):
    with vendor_world(tmp_path) as running:
        yield running


@pytest.fixture
def online(world, write):
    settings = FetchSettings(nameservers=(world.dns.address,))
    return Guard(write(RULES), registry=load_registry(world.path), settings=settings)


def test_changed_files_take_effect(write):
    listed = write(usual_list("192.0.2.0/25"), "ranges.json")
    policy = write('search = "allow"\n', "policy.toml")
    guard = Guard(write(RULES), policy=policy, ranges={"GPTBot": listed}, offline=True)
    assert not guard.names_bot("QuuxBot/1")
    write("User-agent: QuuxBot\nDisallow: /\n")
    write('training = "refuse"\n', "policy.toml")
    write(usual_list("203.0.113.0/24"), "ranges.json")
    soon(lambda: guard.names_bot("QuuxBot/1"))
    soon(lambda: ask(guard, address=FAKE).code == "refused")


def test_a_changed_key_file_takes_effect_and_a_bad_one_does_not(write, eager, monkeypatch, caplog):
    monkeypatch.setattr(watched_files, "LONG_REST", 0)
    old, new = Signer(), Signer(kid="next")
    guard = Guard(write(RULES), keys={old.origin: write(old.directory, "keys.json")}, offline=True)

    def identities():
        return [guard.decide(FAKE, URL, key.headers("Google-Agent")).identity for key in (old, new)]

    assert identities() == ["verified", "unverified"]
    write(new.directory, "keys.json")
    assert identities() == ["unverified", "verified"]
    write(new.directory[:20], "keys.json")
    assert identities() == ["unverified", "verified"]
    assert "keeps what it last read" in caplog.text


@pytest.mark.parametrize(
    "body", [None, "<html><body>Down</body></html>\n", "{% if live %}\nUser-agent: *\n", b"\0" * 50]
)
def test_a_bad_file_keeps_the_last_good_rules(write, eager, monkeypatch, caplog, body):
    monkeypatch.setattr(watched_files, "LONG_REST", 0)
    path = write(RULES)
    guard = Guard(path, offline=True)
    path.unlink() if body is None else write(body)
    assert {ask(guard, url="/private").code for _ in range(3)} == {"disallowed"}
    assert caplog.text.count("keeps what it last read") == 1
    write("User-agent: GPTBot\nDisallow: /other\n")
    assert ask(guard, url="/private").allowed


@pytest.mark.parametrize("length", [0, 12, 30])
def test_a_half_written_file_counts_only_once_it_stays(write, eager, monkeypatch, length):
    guard = Guard(write(RULES), offline=True)
    write(RULES[:length])
    assert [ask(guard, url=url).allowed for url in ("/", "/private")] == [True, False]
    monkeypatch.setattr(watched_files, "LONG_REST", 0)
    assert ask(guard).allowed == ask(guard, url="/private").allowed


def test_lists_and_dns_arrive_in_the_background(world, online):
    world.name("198.51.100.9", "crawl-9.googlebot.com")
    claims = [
        ("GPTBot", REAL, "verified"),
        ("GPTBot", FAKE, "forged"),
        ("Googlebot", "198.51.100.9", "verified"),
        ("Googlebot", FAKE, "forged"),
    ]
    for agent, address, _ in claims[::2]:
        first = ask(online, agent, address=address)
        assert (first.allowed, first.identity) == (True, "unverified")
    soon(lambda: all(ask(online, a, address=b).identity == c for a, b, c in claims))
    assert world.fetched.count("GPTBot") == 1


def test_a_saved_list_serves_from_the_first_request(world, online):
    world.verifier().verify(REAL, "GPTBot")
    assert ask(online).identity == "verified"


def test_it_answers_at_once_with_dns_and_the_lists_down(world, online, caplog):
    world.dns.default = Dns.SILENCE
    hung = threading.Event()
    world.site.routes["/GPTBot"] = lambda _: hung.wait(10) and reply(b"", 503)
    threads, slowest = threading.active_count(), 0
    for number in range(3000):
        start = time.monotonic()
        agent = ("GPTBot", "Googlebot")[number % 2]
        decided = ask(online, agent, address=f"2001:db8:2::{number:x}")
        slowest = max(slowest, time.monotonic() - start)
        assert (decided.allowed, decided.identity) == (True, "unverified")
    assert slowest < 1
    assert threading.active_count() < threads + 10
    assert not ask(online, url="/private").allowed
    hung.set()
    soon(lambda: "HTTP 503" in caplog.text)
    assert ask(online, address=FAKE).allowed


@pytest.mark.skipif(sys.platform != "linux", reason="forks while threads run")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_process_forked_during_a_fetch_fetches_for_itself(world, online):
    hung = threading.Event()
    world.site.routes["/GPTBot"] = lambda _: hung.wait(20) and reply(b"", 503)
    ask(online)
    soon(lambda: world.fetched)
    world.publish("GPTBot", "192.0.2.0/25")
    if (child := os.fork()) == 0:
        try:
            soon(lambda: ask(online).identity == "verified")
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitpid(child, 0)[1]
    hung.set()
    assert status == 0


def test_pending_work_keeps_no_process_alive(world, write):
    world.dns.default = Dns.SILENCE
    hung = threading.Event()
    world.site.routes["/Googlebot"] = lambda _: hung.wait(20) and None
    program = f"""
import sys, botstance as b
guard = b.Guard({str(write(RULES))!r}, registry=b.load_registry({str(world.path)!r}),
                settings=b.FetchSettings(nameservers=({world.dns.address!r},)))
guard.decide({FAKE!r}, "/", {{"User-Agent": "Googlebot"}})
sys.stdin.read()
"""
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        soon(lambda: world.fetched and world.dns.queries)
        assert (process.communicate(timeout=2.5)[1], process.returncode) == (b"", 0)
    hung.set()


def test_memory_does_not_grow_with_addresses_and_agents(write):
    listed = write(usual_list("192.0.2.0/25"), "ranges.json")
    guard = Guard(write(RULES), ranges={"GPTBot": listed}, offline=True)
    ask(guard)
    start, blocks = sys.getallocatedblocks(), []
    for number in range(70_000):
        ask(
            guard,
            f"GPTBot/{number}.{'0' * 20}",
            address=f"2001:db8::{number >> 8:x}:{number & 255:x}",
        )
        if number % 500 == 0:
            blocks.append(sys.getallocatedblocks() - start)
    assert max(blocks[70:]) < max(blocks[:70]) * 1.3
