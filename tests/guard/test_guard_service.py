"""`guard serve`, asked straight and through the manual's settings in real nginx and Caddy."""

import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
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
from web_servers import Site, free_port, program, running

PAGE = (Path(__file__).parents[2] / "docs/reference/guard-fronts.md").read_text("utf-8")
URL_HEADERS = "X-Original-URI", "X-Original-URL", "X-Forwarded-Uri"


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


def test_an_untrusted_peers_headers_are_ignored_with_one_warning(tmp_path):
    with guard_service(tmp_path, "--trusted-proxy", "10.0.0.1", stderr=subprocess.PIPE) as server:
        assert ask(server.port, "/", headers={"X-Forwarded-For": FORGER}).status == 204
        assert ask(server.port, "/private/", headers={"X-Original-URI": "/"}).status == 403
        server.process.terminate()
        assert server.process.stderr.read().count("--trusted-proxy 127.0.0.1") == 1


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
        assert_denial(ask(site.port, "/", headers={"Test-Client": FORGER, "X-Real-IP": REAL}))
        assert b"nginx" in ask(site.port, "/own", BROWSER).body
        # A file takes no POST, so this one got past the guard.
        assert ask(site.port, "/", BROWSER, method="POST", body=b"a" * 2**21).status == 405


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
