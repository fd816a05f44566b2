"""`guard serve`, asked straight and through the manual's settings in real nginx and Caddy."""

import os
import re
import select
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from ipaddress import ip_address, ip_network
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest
import yaml
from guard_fronts import (
    BOT,
    BROWSER,
    CASES,
    FORGER,
    REAL,
    ask,
    assert_denial,
    assert_signatures_arrive_whole,
    guard_files,
    guard_service,
)
from serving import serving
from web_servers import Site, free_port, program, running

PAGE = (Path(__file__).parents[2] / "docs/reference/guard-fronts.md").read_text("utf-8")
URL_HEADERS = "X-Original-URI", "X-Original-URL", "X-Forwarded-Uri"
BALANCER = "203.0.113.50"
POSIX = pytest.mark.skipif(os.name != "posix", reason="needs an orderly stop on SIGTERM")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with guard_service(tmp_path_factory.mktemp("service")) as server:
        yield server


def counts(server):
    return server.get("/_guard/counts").json


def verified(server):
    return sum(row["hits"] for row in counts(server)["bots"] if row["identity"] == "verified")


@pytest.mark.parametrize(("agent", "address", "target", "allowed"), CASES)
def test_each_proxys_headers_are_read(service, agent, address, target, allowed):
    traefik = {"Method": "GET", "Proto": "https", "Host": "a.test", "Uri": target, "For": address}
    for path, headers in [
        (target, {"X-Forwarded-For": f"203.0.113.1, {address}:4711, 127.0.0.1"}),
        ("/private/", {"X-Original-URI": target, "X-Real-IP": address}),
        ("/private/", {"X-Original-URL": f"https://a.test{target}", "X-Real-IP": address}),
        ("/private/", {f"X-Forwarded-{name}": value for name, value in traefik.items()}),
    ]:
        assert ask(service.port, path, agent, headers).status == (204 if allowed else 403), headers


def test_a_header_that_the_proxy_passes_on_verifies_nobody(service):
    before = verified(service)
    for set_by_proxy in URL_HEADERS:
        headers = dict.fromkeys(URL_HEADERS, "/robots.txt") | {set_by_proxy: "/private/"}
        assert ask(service.port, "/", headers=headers).status == 403
    for one, other in [("X-Real-IP", "X-Forwarded-For"), ("X-Forwarded-For", "X-Real-IP")]:
        assert ask(service.port, "/", headers={one: FORGER, other: REAL}).status == 204
        for claimed in ("127.0.0.1", "10.0.0.1", "nonsense"):
            assert ask(service.port, "/", headers={one: FORGER, other: claimed}).status == 403
        assert ask(service.port, "/", headers={one: "10.0.0.1", other: REAL}).status == 204
    assert ask(service.port, "/", headers={"X-Original-URL": "http://a?/private/"}).status == 403
    assert verified(service) == before


def test_a_forwarded_request_never_reaches_the_services_own_routes(service):
    assert service.get("/_guard/health")[::2] == (200, b"ok\n")
    for path in ("/_guard/health", "/_guard/counts"):
        assert ask(service.port, path, BROWSER, {"X-Forwarded-For": REAL})[::2] == (204, b"")
        assert ask(service.port, "/", BROWSER, {"X-Original-URI": path})[::2] == (204, b"")
        assert ask(service.port, path, BOT, {"X-Original-URI": "/private/"}).status == 403


@POSIX
def test_a_dry_run_counts_and_logs(tmp_path):
    with guard_service(tmp_path, "--dry-run", stderr=subprocess.PIPE) as server:
        for number in range(3):
            headers = {"X-Real-IP": f"198.51.100.{number}"}
            assert ask(server.port, f"/{number}", f"{BOT} {number}", headers).status == 204
        ask(server.port, "/", BROWSER)
        found = counts(server)
        server.process.terminate()
        assert server.process.stderr.read().count("would deny GPTBot") == 3
        assert server.process.wait() == 0
    assert (found["dry_run"], found["requests"], found["denied"]) == (True, 4, 3)
    assert [(row["token"], row["identity"], row["hits"]) for row in found["bots"]] == [
        ("GPTBot", "forged", 3)
    ]


@POSIX
def test_an_untrusted_peers_headers_are_ignored_with_one_warning(tmp_path):
    with guard_service(tmp_path, "--trusted-proxy", "10.0.0.1", stderr=subprocess.PIPE) as server:
        assert ask(server.port, "/", headers={"X-Forwarded-For": FORGER}).status == 204
        assert ask(server.port, "/private/", headers={"X-Original-URI": "/"}).status == 403
        server.process.terminate()
        assert server.process.stderr.read().count("--trusted-proxy 127.0.0.1") == 1


@POSIX
def test_an_unread_log_stops_nothing(tmp_path):
    with guard_service(tmp_path, stderr=subprocess.PIPE) as server:
        assert {ask(server.port, "/private/" + "a" * 300).status for _ in range(300)} == {403}
        server.process.terminate()
        assert server.process.wait(10) == 0


def test_a_changed_policy_file_is_taken_up(tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('training = "allow"\n')
    with guard_service(tmp_path, "--policy", policy) as server:
        assert ask(server.port, "/").status == 204
        policy.write_text('training = "refuse"\n')
        deadline = time.monotonic() + 10
        while ask(server.port, "/").status != 403:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_bad_usage_is_one_line(cli, tmp_path):
    robots = "--offline", "--robots", guard_files(tmp_path)[0]
    with socket.create_server(("127.0.0.1", 0)) as busy:
        for words, problem in [
            ([*robots, "--port", busy.getsockname()[1]], "cannot listen"),
            ([*robots, "--trusted-proxy", "nobody"], "is no proxy"),
            (["--robots", tmp_path / "missing.txt"], "missing.txt"),
            ([], "nothing to enforce"),
        ]:
            result = cli("guard", "serve", *words)
            assert (result.status, result.err.count("\n"), problem in result.err) == (2, 1, True)


def manual(language, port):
    blocks = re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)
    ports = {"8310": str(port), "8311": str(free_port())}
    return [re.sub("831[01]", lambda found: ports[found[0]], block) for block in blocks]


def nginx(folder, guard_port):
    """Takes the client from a header of the test's own, as it would from a load balancer."""
    http, server = manual("nginx", guard_port)
    port, config = free_port(), folder / "nginx.conf"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "page").write_text("page")
    config.write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off;
            {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            {http}
            server {{
                listen 127.0.0.1:{port};
                set_real_ip_from 127.0.0.1;
                real_ip_header Test-Client;
                {server}
                location / {{ root .; client_max_body_size 9m; try_files /page =404; }}
                location /own {{ deny all; }}
            }}
        }}
    """)
    return running([program("nginx"), "-e", "stderr", "-p", folder, "-c", config], port, folder)


def caddy(folder, guard_port):
    top, site = manual("caddyfile", guard_port)
    port, config = free_port(), folder / "Caddyfile"
    config.write_text(f"""
        {{
            admin off
        }}
        {top}
        http://:{port} {{
            bind 127.0.0.1
            rewrite * /index.php
            {site}
            respond /index.php page
        }}
    """)
    return running([program("caddy"), "run", "--config", config], port, folder)


@pytest.fixture(params=[nginx, caddy])
def proxy(request, tmp_path):
    @contextmanager
    def start(guard_port):
        with request.param(tmp_path, guard_port) as site:
            yield site.port

    return start


def test_the_manuals_settings_deny_and_explain(proxy, service):
    with proxy(service.port) as port:
        for agent, address, target, allowed in CASES:
            if address != FORGER or allowed:
                assert ask(port, target, agent).status == (200 if allowed else 403), target
        assert_denial(ask(port, "/private/secret.html"))
        assert_denial(ask(port, "/private/secret", method="POST", body=b"a" * 100))
        assert ask(port, "/_guard/counts", BROWSER).body == b"page"
        assert Site(port).status("/?q=é", BROWSER) == 200
        assert Site(port).status("/café", BOT) == 403
        assert_signatures_arrive_whole(port)
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
        assert ask(port, "/private/", headers=upgrade).status == 403
        assert ask(port, "/", headers=upgrade).body == b"page"


def test_the_manuals_settings_drop_a_clients_own_headers(proxy, service):
    before = verified(service)
    with proxy(service.port) as port:
        for name in URL_HEADERS:
            assert ask(port, "/private/", headers={name: "/robots.txt"}).status == 403
            assert ask(port, "/", headers={name: "/private/"}).status == 200
        for name in ("X-Real-IP", "X-Forwarded-For"):
            for address in (REAL, FORGER):
                assert ask(port, "/", headers={name: address}).status == 200
    assert verified(service) == before


def test_nginx_passes_on_the_clients_address(service, tmp_path):
    with nginx(tmp_path, service.port) as site:
        assert ask(site.port, "/", headers={"Test-Client": REAL}).status == 200
        assert_denial(ask(site.port, "/", headers={"Test-Client": FORGER, "X-Real-IP": "10.0.0.1"}))
        assert b"nginx" in ask(site.port, "/own", BROWSER).body
        # A file takes no POST, so this one got past the guard.
        assert ask(site.port, "/", BROWSER, method="POST", body=b"a" * 2**21).status == 405


@contextmanager
def seen_from(address, guard_port):
    """A relay to the service, which makes a proxy's client on loopback seem to be at `address`."""

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", guard_port)) as guard:
                other = {self.request: guard, guard: self.request}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data.replace(b"127.0.0.1", address.encode()))

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        Thread(target=relay.serve_forever, args=(0.02,)).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()


def test_a_crawler_behind_an_unnamed_balancer_is_served_with_one_hint(proxy, tmp_path):
    with guard_service(tmp_path, stderr=subprocess.PIPE) as server:
        with seen_from(BALANCER, server.port) as relay, proxy(relay) as port:
            assert_denial(ask(port, "/"))
            for name in ("X-Forwarded-For", "X-Real-IP", "X-Original-Forwarded-For"):
                assert ask(port, "/", headers={name: REAL}).body == b"page", name
                assert_denial(ask(port, "/private/", headers={name: REAL}))
                assert_denial(ask(port, "/", headers={name: FORGER}))
        assert verified(server) == 0
        server.process.terminate()
        assert server.process.stderr.read().count(f"--trusted-proxy {BALANCER}") == 1


LICENCE = '<https://a.localhost/licence.xml>; rel="license"; type="application/rsl+xml"'


@pytest.fixture(
    scope="module", params=[(402, LICENCE, None), (403, None, None), (429, None, "3600")], ids=str
)
def two_sites(request, tmp_path_factory):
    """A service, and the status, Link and Retry-After of its denials. Each host closes one path."""
    folder = tmp_path_factory.mktemp("sites")
    options = ["--status", request.param[0], "--exempt", "/a/feed", "--offline"]
    for name in "ab":
        text = f"License: https://a.localhost/licence.xml\nUser-agent: *\nDisallow: /{name}\n"
        (folder / name).write_text(text)
        options += ["--robots", f"{name}.localhost={folder / name}"]
    with serving(*options, command="guard serve") as server:
        yield server.port, request.param


def assert_hosts_and_status(send, expected):
    for host, closed, other in [("a.localhost", "/a", "/b"), ("B.localhost:8080", "/b", "/a")]:
        headers = {"Host": host, "X-Forwarded-Host": "c.localhost"}
        status, found, body = send(closed, headers)
        assert (status, found["Link"], found["Retry-After"]) == expected
        assert body == b"robots.txt blocks this URL for GPTBot, on line 3.\n"
        assert found["Content-Type"].startswith("text/plain")
        assert "no-store" in found["Cache-Control"]
        assert send(other, headers).status in (200, 204)
    assert send("/a/feed", {"Host": "a.localhost"}).status in (200, 204)
    assert send("/a", {"Host": "c.localhost"}).status in (200, 204)


def test_the_manuals_settings_pass_on_hosts_and_statuses(proxy, two_sites):
    guard_port, expected = two_sites
    with proxy(guard_port) as port:
        assert_hosts_and_status(lambda path, headers: ask(port, path, BOT, headers), expected)
        posted = ask(port, "/a.html", BOT, {"Host": "a.localhost"}, "POST", b"a" * 100)
        assert (posted.status, posted.headers.get_content_type()) == (expected[0], "text/plain")


def test_nginx_keeps_its_own_403_and_needs_no_host_header(two_sites, tmp_path):
    guard_port, (status, *_) = two_sites
    with nginx(tmp_path, guard_port) as site:
        own = ask(site.port, "/own", BROWSER)
        assert (own.status, own.headers["Link"], own.headers["Retry-After"]) == (403, None, None)
        with socket.create_connection(("127.0.0.1", site.port), timeout=10) as client:
            client.sendall(b"GET http://a.localhost/a HTTP/1.0\r\nUser-Agent: GPTBot\r\n\r\n")
            assert client.recv(12) == b"HTTP/1.1 %d" % status


def as_traefik(guard_port, peer, target, sent, insecure=False):
    """The service's answer to a model of Traefik with the manual's settings.

    It follows `forwardedheaders`, `headers` and `auth` in Traefik's `pkg/middlewares`.
    """
    dynamic, static = map(yaml.safe_load, manual("yaml", guard_port))
    middlewares = dynamic["http"]["middlewares"]
    clean, auth = (middlewares[name] for name in middlewares["botstance"]["chain"]["middlewares"])
    assert auth["forwardAuth"] == {
        "address": f"http://127.0.0.1:{guard_port}/",
        "trustForwardHeader": True,
    }
    trusted = static["entryPoints"]["websecure"]["forwardedHeaders"]["trustedIPs"]
    headers = {name.lower(): value for name, value in sent.items()}
    host = headers.pop("host", "a.localhost")
    if not (insecure or any(ip_address(peer) in ip_network(each) for each in trusted)):
        headers = {k: v for k, v in headers.items() if not re.match("x-forwarded-|x-real-ip", k)}
    headers = {"x-real-ip": peer, "x-forwarded-proto": "https", "x-forwarded-host": host} | headers
    for name, value in clean["headers"]["customRequestHeaders"].items():
        assert value == ""
        headers.pop(name.lower(), None)
    headers["x-forwarded-for"] = ", ".join(filter(None, [headers.get("x-forwarded-for"), peer]))
    own = {"x-forwarded-method": "GET", "x-forwarded-host": host, "x-forwarded-uri": target}
    return ask(guard_port, "/", BOT, own | headers)


def test_traefik_behind_a_named_balancer_sees_the_client_and_its_real_url(tmp_path):
    options = "--trusted-proxy", "127.0.0.1", "--trusted-proxy", BALANCER, "--exempt", "192.0.2.99"
    with guard_service(tmp_path, *options) as server:

        def status(target, client, more=(), peer=BALANCER):
            headers = {"X-Forwarded-For": client, **dict(more)}
            return as_traefik(server.port, peer, target, headers).status

        assert (status("/", REAL), verified(server)) == (204, 1)
        assert status("/", FORGER) == status("/", REAL, peer=FORGER) == 403
        for name in URL_HEADERS:
            assert status("/private/", REAL, {name: "/robots.txt"}) == 403
            assert status("/", REAL, {name: "/private/"}) == 204
        before = verified(server)
        for claimed in (REAL, "192.0.2.99", "127.0.0.1"):
            assert status("/private/", f"{claimed}, {FORGER}", {"X-Real-IP": claimed}) == 403
        assert verified(server) == before


@pytest.mark.parametrize("name", ["X-Forwarded-For", "X-Real-IP"])
def test_traefik_must_trust_a_balancer_but_the_service_need_not(service, name):
    unlisted = "198.51.100.50"
    for peer, insecure, status in [
        (BALANCER, False, 204),
        (unlisted, True, 204),
        (unlisted, False, 403),
    ]:
        assert as_traefik(service.port, peer, "/", {name: REAL}, insecure).status == status
        assert_denial(as_traefik(service.port, peer, "/", {name: FORGER}, insecure))


def test_traefik_passes_on_hosts_and_statuses(two_sites):
    port, expected = two_sites
    assert_hosts_and_status(partial(as_traefik, port, BALANCER), expected)


def test_the_site_is_served_while_the_service_is_stalled_or_down(proxy, tmp_path):
    with guard_service(tmp_path) as server:
        with proxy(server.port) as port:
            assert ask(port, "/private/").status == 403
            server.process.send_signal(signal.SIGSTOP)
            try:
                assert ask(port, "/private/", BROWSER).body == b"page"
            finally:
                server.process.kill()
        with proxy(server.port) as port:
            assert ask(port, "/private/").body == b"page"
