"""Exemptions, hosts, statuses, health, and the marks of a dry run."""

import os
import time

import pytest
from agreement import STRANGER, Request, answer, export, guard_for
from nginx import run_nginx
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families
from serving import serving
from web_servers import run_apache

import botstance
from botstance.errors import InputError
from botstance.guard import guard as guard_module
from botstance.guard import watched_files
from botstance.guard.enforcer import Enforcer
from botstance.guard.http_request import HttpRequest as Sent

CLOSED = "User-agent: *\nDisallow: /\n"
GPTBOT = {"User-Agent": "GPTBot/1.2"}
LISTED = "192.0.2.7"


def samples(text):
    families = text_string_to_metric_families(text.decode())
    return {(x.name, *x.labels.values()): x.value for each in families for x in each.samples}


@pytest.mark.parametrize(
    ("exempt", "address", "url", "code"),
    [
        ("203.0.113.0/24", STRANGER, "/", "exempt"),
        (" 198.51.100.1, 203.0.113.9 ", STRANGER, "/", "exempt"),
        ("203.0.114.0/24", STRANGER, "/", "forged"),
        ("Private", "10.0.0.1", "/", "exempt"),
        ("gptbot", STRANGER, "/", "exempt"),
        ("/feeds/*", STRANGER, "https://a.test/%66eeds/a?b", "exempt"),
        ("/café", LISTED, "/caf%c3%a9/a", "exempt"),
        ("/feeds/", LISTED, "/feeds/../a", "disallowed"),
        ("/feeds/", LISTED, "/a?/feeds/", "disallowed"),
    ],
)
def test_what_is_exempt_is_served(exempt, address, url, code, tmp_path, write):
    policy = write(f'exempt = ["{exempt}"]\n', "policy.toml")
    for options in ({"exempt": [exempt]}, {"exempt": exempt}, {"policy": policy}):
        assert guard_for(CLOSED, tmp_path, **options).decide(address, url, GPTBOT).code == code


@pytest.mark.parametrize(
    "exempt",
    [
        "",
        "feeds/",
        "localhost",
        "/*.xml",
        "/a, /b",
        "/a /b",
        "OpenAI",
        "10.0.0.0/33",
        "https://a.test/",
        "GTPBot",
        "Apple",
    ],
)
def test_an_unclear_exemption_is_refused(exempt, tmp_path):
    with pytest.raises(InputError, match="cannot exempt"):
        guard_for(CLOSED, tmp_path, exempt=[exempt])


def test_only_a_guard_takes_a_policy_of_exemptions_alone(cli, write):
    policy = write('exempt = ["/feeds/"]\n', "policy.toml")
    line = f'{LISTED} - - [02/Jan/2026:05:00:00 +0000] "GET /feeds/a HTTP/1.1" 200 9 "-" "CCBot"\n'
    options = "--robots", write(CLOSED), "--policy", policy, "--offline", "--format", "json"
    [trial] = cli(
        "guard", "try", write(line + line.replace("/feeds", ""), "a.log"), *options
    ).records
    assert (trial["bot_requests"], trial["denied"]) == (2, 1)
    assert "states no wish" in cli("check", write(CLOSED), "--policy", policy).err


def test_each_host_has_its_own_file(write):
    files = {"https://Staging.Example.com/": write(CLOSED, "a.txt"), "bücher.test": write(CLOSED)}
    files["staging.example.com:8080"] = write("", "b.txt")
    guard = botstance.Guard(files, offline=True)
    for host, allowed in [
        ("staging.example.com", False),
        ("STAGING.example.com.:443", False),
        ("xn--bcher-kva.test", False),
        ("staging.example.com:8080", True),
        ("www.example.com", True),
        ("", True),
    ]:
        assert guard.decide(LISTED, f"https://{host}/a", GPTBOT).allowed == allowed, host
        assert guard.decide(LISTED, "/a", GPTBOT | {"HOST": host}).allowed == allowed, host
    fallback = botstance.Guard({"a.test": write("", "b.txt"), "*": write(CLOSED)}, offline=True)
    assert not fallback.decide(LISTED, "https://b.test/", GPTBOT).allowed


def test_the_service_takes_hosts_a_status_and_exemptions_and_counts(write):
    robots = write(f"License: https://a.test/licence.xml\n{CLOSED}")
    options = "--robots", f"a.test={robots}", "--status", "402", "--exempt", "/feeds/", "--offline"
    with serving(*options, command="guard serve") as server:
        denial = server.get("/", headers=GPTBOT | {"X-Forwarded-Host": "a.test"})
        assert server.get("/feeds/", headers=GPTBOT | {"X-Forwarded-Host": "a.test"}).status == 204
        assert server.get("/", headers=GPTBOT | {"X-Forwarded-Host": "b.test"}).status == 204
        found = samples(server.get("/_guard/metrics").body)
        assert server.get("/_guard/health").status == 200
        robots.unlink()
        deadline = time.monotonic() + 15
        while server.get("/_guard/health").status == 200 and time.monotonic() < deadline:
            time.sleep(0.05)
        health = server.get("/_guard/health")
    assert denial.status == 402
    assert denial.headers["Link"].startswith('<https://a.test/licence.xml>; rel="license"')
    for code in ("disallowed", "exempt", "open"):
        assert found["botstance_decisions_total", "GPTBot", code, "unverified"] == 1
    assert found["botstance_faults_total",] == found["botstance_lapses",] == 0
    assert (health.status, b"is gone" in health.body) == (503, True)


@pytest.mark.parametrize(("proxy", "health"), [("cloudflare", 200), ("10.0.0.1", 503)])
def test_the_local_proxy_keeps_its_say_on_the_url_when_another_is_named(proxy, health, write):
    options = "--robots", write(f"{CLOSED}Allow: /blog/\n"), "--trusted-proxy", proxy, "--offline"
    with serving(*options, command="guard serve") as server:
        for target, status in (("/blog/a", 204), ("/a", 403)):
            assert server.get("/", GPTBOT | {"X-Original-URI": target}).status == status
        assert server.get("/_guard/health", {"User-Agent": "Scrapy/2"}).status == health


def test_a_lapse_shows_in_health_metrics_and_the_log_until_it_is_mended(
    tmp_path, write, caplog, monkeypatch
):
    for module, name in (
        (watched_files, "LONG_REST"),
        (watched_files, "REST"),
        (guard_module, "RELOAD_SECONDS"),
    ):
        monkeypatch.setattr(module, name, 0)
    old = write("192.0.2.0/24\n", "old.txt")
    os.utime(old, (time.time() - 8 * 86_400,) * 2)
    guard = guard_for(CLOSED, tmp_path / "site", {"GPTBot": old})
    assert guard.decide(STRANGER, "/", GPTBOT).identity == "unverified"
    assert "over 7 days old, so forgers of GPTBot get in" in caplog.text
    (tmp_path / "site" / "robots.txt").unlink()
    found = samples(generate_latest(guard.metrics()))
    assert (found["botstance_lapses",], caplog.text.count("is gone")) == (2, 1)
    age = found["botstance_list_age_seconds", "GPTBot", "--ranges GPTBot"]
    assert age == pytest.approx(8 * 86_400, abs=60)
    write(CLOSED, "site/robots.txt")
    old.touch()
    assert guard.lapses() == []
    assert guard.loaded_at > found["botstance_last_reload_timestamp_seconds",]


def test_a_logged_denial_keeps_no_secret(tmp_path, caplog):
    front = Enforcer(guard_for(CLOSED, tmp_path), False, ())
    front.decide(Sent(LISTED, "https", "/reset?token=SECRET", {"user-agent": "GPTBot"}, "GET"))
    assert "/reset?token=[masked]" in caplog.text


COMBINED = (
    '$remote_addr - - [$time_local] "$request" $status $body_bytes_sent "$http_referer" '
    '"$http_user_agent"'
)


@pytest.mark.parametrize(
    "mark", ["$botstance_denial", '"$botstance_denial"', "guard=$botstance_denial t=$msec", None]
)
def test_logs_sums_up_the_marks_of_a_dry_run(mark, cli, tmp_path):
    guard = guard_for("User-agent: *\nDisallow: /a\nUser-agent: QuuxBot\nDisallow: /", tmp_path)
    out = export("nginx" if mark else "apache", guard, tmp_path / "rules", dry_run=True)
    if mark:
        http = f"include {out}/http.conf; log_format m '{COMBINED} {mark}'; access_log m.log m;"
        server = run_nginx(f"include {out}/server.conf;", tmp_path, http=http)
    else:
        layout = r"%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-Agent}i\" %{botstance}e"
        rules = f'Include {out}/site.conf\nCustomLog {tmp_path}/m.log "{layout}"'
        server = run_apache(rules, tmp_path, ("setenvif",))
    with server as site:
        for request in [("/a", "GPTBot")] * 2 + [("/", "Google-Extended"), ("/", "QuuxBot/1")]:
            answer(site, Request(*request))
        answer(site, Request("/b?is=forged", "CCBot/2 forged disallowed"))
        answer(site, Request("/", "Lynx"))
    options = tmp_path / "m.log", "--robots", tmp_path / "robots.txt", "--offline"
    [report] = cli("logs", *options, "--format", "json").records
    assert [tuple(each.values()) for each in report["marks"]] == [
        ("GPTBot", "disallowed", 2, 2),
        ("Google-Extended", "forged", 1, 1),
        ("QuuxBot", "disallowed", 1, 1),
    ]
    assert "marked 4 requests: 1 as forged and 3 as disallowed" in cli("logs", *options).prose


def test_a_trial_names_the_hosts_that_no_file_judged(cli, write):
    line = f' {LISTED} - - [02/Jan/2026:05:00:00 +0000] "GET /a HTTP/1.1" 200 9 "-" "CCBot"\n'
    log = write("".join(f"{host}:443{line}" for host in ("a.test", "b.test")), "a.log")
    options = "--robots", f"a.test={write(CLOSED)}", "--offline", "--format", "json"
    [trial] = cli("guard", "try", log, *options).records
    assert trial["denied"] == 1
    assert trial["unchecked"] == ["No robots.txt was given for 1 host (b.test)."]
