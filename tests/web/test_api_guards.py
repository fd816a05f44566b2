import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from commands import worst_shapes
from servers import Site, redirect, reply
from serving import serving

from botstance.net.client import Client
from botstance.net.origin import parse_origin
from botstance.net.settings import FetchSettings
from botstance.web import limits
from botstance.web.limits import RefusalError
from botstance.web.private_targets import refuse_private
from botstance.web.request_checks import is_own_host

WORST = dict(worst_shapes())["4,000 patterns of 50 wildcards"]
POSIX = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture
def server(public_server):
    return public_server


@pytest.mark.parametrize(
    ("header", "bound", "is_own"),
    [
        ("localhost:80", "127.0.0.1", True),
        ("[::1]:8309", "127.0.0.1", True),
        ("192.0.2.1:8309", "0.0.0.0", True),
        ("192.0.2.1:8309", "127.0.0.1", False),
        ("rebound.test", "0.0.0.0", False),
        ("localhost.rebound.test", "127.0.0.1", False),
        ("127.0.0.1.rebound.test", "127.0.0.1", False),
        ("rebound.test@localhost", "127.0.0.1", False),
        ("localhost/x", "127.0.0.1", False),
        ("", "127.0.0.1", False),
    ],
)
def test_which_hosts_are_the_servers_own(header, bound, is_own):
    assert is_own_host(header, bound, ()) is is_own


def test_host_and_origin_are_checked(server):
    def status(**headers):
        return server.request("POST", "/api/check", '{"robots": ""}', headers).status

    assert status(Origin=server.url) == status(Host="tester.test") == 200
    assert status(Host="rebound.test", Origin="http://rebound.test") == 403
    for origin in ("null", "https://other.test", f"http://127.0.0.1:{server.port + 1}"):
        assert status(Origin=origin) == 403


def test_every_answer_has_the_security_headers(server):
    answers = [server.get(path) for path in ("/", "/openapi.json", "/nothing", "/api/check")]
    answers.append(server.get("/", {"Host": "rebound.test"}))
    assert [answer.status for answer in answers] == [200, 200, 404, 405, 403]
    for answer in answers:
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["X-Content-Type-Options"] == "nosniff"


def test_it_listens_on_loopback_only(server):
    connections = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr.ip for each in connections if each.status == "LISTEN"] == ["127.0.0.1"]


@pytest.mark.parametrize("path", ["/api/check", "/api/audits"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_private_target_is_never_dialled(server, path, host):
    with Site() as site:
        answer = server.post(path, target=f"http://{host}:{site.port}")
    assert (answer.status, site.connections) == (403, 0)
    assert "--allow-private" in answer.json["error"]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no 127.0.0.2")
def test_a_redirect_to_a_private_address_is_refused():
    async def fetch(url):
        settings = FetchSettings(allow_private=False)
        async with Client(settings, is_public=lambda address: address == "127.0.0.2") as client:
            return await client.robots(parse_origin(url))

    with (
        Site() as private,
        Site({"/robots.txt": redirect(private.url)}, "127.0.0.2") as public,
        pytest.raises(RefusalError) as refusal,
    ):
        refuse_private(asyncio.run(fetch(public.url)))
    assert (refusal.value.status, private.connections) == (403, 0)
    assert f"redirects to {private.url}" in refusal.value.reason


def test_a_whole_file_fits_however_it_is_escaped(server):
    assert server.post("/api/check", robots="\x01" * 512_000).status == 200


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_large_body_is_refused(server, is_chunked):
    body = json.dumps({"robots": "#" * 2 * limits.BODY_BYTES}).encode()
    answer = server.request("POST", "/api/check", iter([body]) if is_chunked else body)
    assert answer.status == 413 and "limit" in answer.json["error"]


def test_small_files_pass_a_queue_of_large_ones(server):
    large = WORST[: len(WORST) // 4]
    assert len(large) > limits.LARGE_BYTES
    with ThreadPoolExecutor(4) as threads:
        slow = [threads.submit(server.post, "/api/check", robots=large) for _ in range(4)]
        assert {server.post("/api/check", robots="").status for _ in range(5)} == {200}
        assert not all(each.done() for each in slow)
        assert {each.result().status for each in slow} == {200}


def test_work_and_rates_are_limited():
    options = ("--max-work", 0.0001, "--rate", 20, "--fetch-rate", 1)
    with serving(*options) as server, Site() as site:
        answer = server.post("/api/check", robots=WORST)
        assert answer.status == 422 and "0.0001 s" in answer.json["error"]
        first, second = (server.post("/api/check", target=site.url) for _ in range(2))
        assert (first.status, second.status) == (403, 429)
        assert 0 < int(second.headers["Retry-After"]) <= 60
        spoofed = ({"X-Forwarded-For": f"192.0.2.{number}"} for number in range(250))
        assert 429 in (server.get("/nothing", headers).status for headers in spoofed)


def test_a_rate_refills_and_is_kept_for_each_client(monkeypatch):
    rate, client = limits.RateLimit(1, 60, "a minute"), {"client": ("192.0.2.1", 1)}
    monkeypatch.setattr(limits, "monotonic", lambda: 0)
    rate.spend(client)
    rate.spend({"client": ("192.0.2.2", 1)})
    monkeypatch.setattr(limits, "monotonic", lambda: 45)
    with pytest.raises(RefusalError, match="in 15 s"):
        rate.spend(client)
    monkeypatch.setattr(limits, "monotonic", lambda: 61)
    rate.spend(client)


@POSIX
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_behind(stop):
    asked, released = threading.Event(), threading.Event()

    def slowly(_request):
        asked.set()
        released.wait(60)
        return reply()

    with serving("--allow-private", stderr=subprocess.PIPE) as server, Site({"/": slowly}) as site:
        *started, refused = [server.post("/api/audits", target=site.url) for _ in range(3)]
        assert [each.status for each in (*started, refused)] == [202, 202, 429]
        assert asked.wait(60)
        assert server.get(f"/api/audits/{started[0].json['id']}/report.html").status == 409
        children = psutil.Process(server.process.pid).children()
        server.process.send_signal(stop)
        assert server.process.communicate(timeout=30)[1] == ""
        released.set()
    assert children and not any(child.is_running() for child in children)


def test_a_slow_start_does_not_count_as_work():
    with serving("--max-work", 0.2) as server:
        for worker in psutil.Process(server.process.pid).children():
            worker.kill()
        # Whichever worker answers has had to start, which takes longer than the limit.
        statuses = (server.post("/api/check", robots="").status for _ in range(10))
        assert next(each for each in statuses if each != 503) == 200
        assert server.post("/api/check", robots=WORST * 4).status == 422


@POSIX
def test_ctrl_c_in_a_terminal_is_quiet():
    with serving(stderr=subprocess.PIPE, start_new_session=True) as server:
        children = psutil.Process(server.process.pid).children()
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.communicate(timeout=30)[1] == ""
    assert children and not any(child.is_running() for child in children)


def test_workers_ignore_the_working_folder_are_replaced_and_end_with_the_server(tmp_path):
    (tmp_path / "anyio.py").write_text("raise SystemExit")
    with serving(cwd=tmp_path) as server:
        assert server.post("/api/check", robots="").status == 200
        workers = psutil.Process(server.process.pid).children()
        for worker in workers:
            worker.kill()
        psutil.wait_procs(workers, 10)
        assert 200 in (server.post("/api/check", robots="").status for _ in range(2))
        children = psutil.Process(server.process.pid).children()
        server.process.kill()
    deadline = time.monotonic() + 10
    while not all(map(has_ended, children)):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert children


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_port_in_use_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert result.status == 2
    assert result.err.count("\n") == 1 and "in use" in result.err
