"""What particular servers and CDNs write, and real logs of HAProxy and Caddy."""

import json
import random
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import quote_plus

import pytest
from logs.samples import (
    AKAMAI,
    AZURE,
    BOT,
    BUNNY,
    FASTLY,
    HOST,
    IP,
    REFERER,
    REGISTRY,
    TARGET,
    TRUST,
    VERCEL,
    W3C,
    WAF,
    WHEN,
    WITH_REFERER,
    cloudfront,
    combined,
    haproxy,
    read_path,
    values,
)
from web_servers import free_port, program, run_caddy, running

from botstance.errors import InputError
from botstance.logs.counts.requests import RequestCounter

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0"


def ndjson(*records):
    return "\n".join(map(json.dumps, records))


def test_bunny(read):
    (hit,), summary = read(BUNNY)
    assert values(hit) == ("GPTBot", BOT, IP, WHEN, HOST, "", TARGET, 200, 512)
    assert summary.format == "bunny"


@pytest.mark.parametrize("log", [BUNNY, *(log for _, log in WITH_REFERER)])
def test_a_persons_referer_and_bytes_are_read(read, log):
    counter = RequestCounter(REGISTRY)
    for agent in (BOT, quote_plus(BOT), BOT.replace(" ", "%20")):
        log = log.replace(agent, BROWSER)
    hits, _ = read(log, counter=counter)
    assert (hits, counter.traffic.size, sum(counter.traffic.visits.values())) == ([], 512, 1)


@pytest.mark.parametrize(
    ("users", "target", "status", "host"),
    [
        ("-  -  ", "//example.com/a", 404, "example.com"),
        ("- - ", "//example.com/a", 200, "example.com"),
        ("- - ", "//localhost:8080/a", 403, "localhost:8080"),
        ("- - ", "//cdn.example.com/a", 301, ""),
        ("- - ", "//index.php/a", 200, ""),
        ("-  -  ", "//wp-admin/a", 200, ""),
    ],
)
def test_jetty_logs_the_host_before_the_path(read, users, target, status, host):
    line = combined(request=f"GET {target} HTTP/1.1").replace("- - ", users)
    (hit,), _ = read(line.replace(" 200 ", f" {status} "))
    assert (hit.host, hit.target) == (host, "/a" if host else target)


def test_vercel_counts_a_request_once(read):
    first, second = VERCEL | {"requestId": "a"}, VERCEL | {"requestId": "b"}
    revalidation = second | {"proxy": VERCEL["proxy"] | {"statusCode": -1}}
    printed = {key: value for key, value in first.items() if key != "proxy"}
    hits, summary = read(ndjson(printed, first, revalidation, second, first))
    assert [(hit.line, hit.status) for hit in hits] == [(2, 200), (4, 200)]
    assert (summary.without_agent, summary.unparsed) == (0, 0)


@pytest.mark.parametrize(
    ("visit", "copy"),
    [
        (FASTLY, {"fastly_is_edge": False}),
        (AZURE, {"category": "FrontDoorWebApplicationFirewallLog"}),
        (AZURE, {"properties": AZURE["properties"] | {"isReceivedFromClient": False}}),
    ],
)
def test_a_cdns_second_record_of_a_visit_is_left_out(read, visit, copy):
    assert [hit.line for hit in read(ndjson(visit | copy, visit))[0]] == [2]


def test_akamais_root_has_no_path(read):
    assert read(ndjson(AKAMAI | {"reqPath": "-", "queryStr": "-"}))[0][0].target == "/"


@pytest.mark.parametrize("captures", ["", f"{{{HOST}|en-GB|text/html}}"])
def test_haproxy_with_no_captured_agent_is_refused(read, captures):
    with pytest.raises(InputError, match="capture request header User-Agent"):
        read(haproxy(captures).replace("  ", " "))


def test_haproxy_captures(read):
    (hit,), _ = read(haproxy(f"{{https|Claude-User|{IP}}}", "10.0.0.1"), **TRUST)
    assert (hit.token, hit.address) == ("Claude-User", IP)


@pytest.mark.parametrize(
    ("line", "client"),
    [
        (combined("10.0.0.1", extra=f' "{IP}:51000"'), IP),
        (combined("10.0.0.1", extra=' "[2001:db8::1]:51000"'), "2001:db8::1"),
        (combined("10.0.0.1", extra=' "[2001:db8::1]"'), "2001:db8::1"),
        (combined("10.0.0.1", extra=f' "{IP}:51000, 10.0.0.2:52000"'), IP),
        (combined("10.0.0.1", extra=' "198.51.100.1:8080"'), "10.0.0.1"),
        (combined(f"10.0.0.1 {IP}"), IP),
        (combined(f"10.0.0.1 {IP}:51000"), IP),
        (combined(f'10.0.0.1 "198.51.100.1, {IP}"'), IP),
        (combined('10.0.0.1 "-"'), "10.0.0.1"),
        (combined("10.0.0.1").replace("- -", f"{IP} -"), IP),
        (combined("10.0.0.1").replace("- -", f"{IP}, 10.0.0.2 -"), IP),
    ],
)
def test_forwarded_for_is_believed_only_from_a_trusted_proxy(read, line, client):
    assert [(hit.address, hit.host) for hit in read(line)[0]] == [("10.0.0.1", "")]
    assert [hit.address for hit in read(line, **TRUST)[0]] == [client]


def test_of_two_public_addresses_neither_is_believed(read):
    assert read(combined(f"198.51.100.1 {IP}"))[0][0].address == ""


@contextmanager
def haproxy_logging(style, folder):
    port = free_port()
    config = folder / "haproxy.cfg"
    config.write_text(
        f"""
        global
            # A line can be dropped when two threads write at once.
            nbthread 1
            log stdout format {style} local0
        frontend www
            mode http
            timeout client 5s
            log global
            option httplog
            bind 127.0.0.1:{port}
            http-request capture req.hdr(Host) len 64
            http-request capture req.fhdr(User-Agent) len 256
            http-request capture req.fhdr(Referer) len 256
            http-request return status 200
    """.rstrip()
        + "\n"
    )
    with running([program("haproxy"), "-db", "-f", config], port, folder) as site:
        yield site


def caddy_logging(style, folder):
    return run_caddy(f"log {{\n format {style}\n }}", folder)


@pytest.mark.parametrize(
    ("server", "style"),
    [
        *((haproxy_logging, style) for style in ("raw", "short", "rfc3164", "rfc5424")),
        *((caddy_logging, style) for style in ("json", "console")),
    ],
)
def test_a_real_servers_log(tmp_path, monkeypatch, server, style):
    monkeypatch.setenv("TZ", "UTC")
    agent, log = f'{BOT} "a|b" {{#}}', tmp_path / "output.log"
    with server(style, tmp_path) as site:
        for headers in ({"User-Agent": BROWSER, "Referer": REFERER}, {"User-Agent": agent}):
            connection = HTTPConnection("127.0.0.1", site.port, timeout=10)
            connection.request("GET", TARGET, headers=headers | {"Host": HOST})
            connection.getresponse().read()
            connection.close()
        deadline = time.monotonic() + 10
        while log.read_text().count(TARGET) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
    counter = RequestCounter(REGISTRY)
    (hit,), _ = read_path(log, counter=counter)
    assert (hit.agent, hit.address, hit.host) == (agent, "127.0.0.1", HOST)
    assert (hit.method, hit.target, hit.status) == ("GET", TARGET, 200)
    assert abs(hit.time - time.time()) < 60
    assert sum(counter.traffic.visits.values()) == 1


@pytest.mark.parametrize(
    ("query", "target"), [("X-ARR-LOG-ID=0-1", "/a"), ("b=1&X-ARR-LOG-ID=0-1", TARGET)]
)
def test_azures_own_parameter_is_not_the_bots(read, query, target):
    assert read(W3C.replace("b=1", query))[0][0].target == target


def test_cloudfronts_escapes_are_undone_once(read):
    log = cloudfront(quote_plus(BOT), "-").replace("/a\t", "/caf%25C3%25A9/100%2525\t")
    assert read(log)[0][0].target == "/caf%C3%A9/100%25"


def test_bunnys_pages_are_read_without_their_trailers(read):
    entry = {"pullZoneId": 7, "remoteIp": IP, "path": "/a", "url": f"https://{HOST}{TARGET}"}
    entry |= {"userAgent": BOT, "statusCode": 200}
    page = {"data": [entry] * 2, "pagination": {"hasMore": False}, "query": {"order": "asc"}}
    hits, summary = read(json.dumps(page) + "\n" + json.dumps(page, indent=2))
    assert [(hit.host, hit.target) for hit in hits] == [(HOST, TARGET)] * 4
    assert (summary.format, summary.unparsed) == ("bunny", 0)


@pytest.mark.parametrize(("action", "status"), [("ALLOW", 0), ("BLOCK", 403), ("CHALLENGE", 403)])
def test_a_firewall_knows_only_its_own_answers(read, action, status):
    assert read(json.dumps(WAF | {"action": action}))[0][0].status == status


def test_unknown_json_is_told_which_fields_were_not_found(read):
    with pytest.raises(InputError, match=r"no known key for the path .* or the status") as error:
        read(json.dumps({"ua": BOT, "ip": IP, "ts": 1, "where": "/a"}))
    assert "nginx" not in str(error.value)


def test_a_json_record_reads_the_same_whatever_came_before_it(read):
    chance = random.Random(0)
    optional = {"referer": "x", "xff": "192.0.2.8", "x_real_ip": "192.0.2.9", "path": "/b"}
    optional |= {"request_uri": TARGET, "status": 404, "ua": BOT, "WorkerSubrequest": True}
    optional |= {"url": {"query": "c=1"}, "log": "x", "spare": {}}
    records = [
        {"ip": IP, "user_agent": "CCBot/2.0", "uri": "/c"}
        | dict(chance.sample(list(optional.items()), chance.randrange(4)))
        for _ in range(150)
    ]
    alone = [hit for record in records for hit in read(ndjson(record))[0]]
    together = read(ndjson(*records))[0]
    assert [(values(x), x.forwarded) for x in together] == [(values(x), x.forwarded) for x in alone]
