"""Each format's lines give the right fields."""

import json
import random
from urllib.parse import quote

import pytest
from logs.samples import (
    BOT,
    CLF,
    EXPECTED,
    HOST,
    IP,
    ISO,
    LOGS,
    TARGET,
    TRUST,
    W3C,
    WHEN,
    caddy,
    cloudfront,
    combined,
    nginx_json,
    values,
)

from botstance.logs.formats.detection import FORMATS
from botstance.logs.hit import NO_TIME


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(("name", "log"), LOGS)
def test_every_format_gives_the_same_hit(read, name, log, is_named):
    hits, summary = read(log, log_format=name if is_named else None)
    assert [values(hit) for hit in hits] == [EXPECTED]
    assert (summary.format, summary.lines, summary.unparsed, summary.problems) == (name, 1, 0, ())


@pytest.mark.parametrize("logger", ["http.log.error.log0", "http.handlers.reverse_proxy"])
def test_caddys_other_loggers_do_not_repeat_a_request(read, logger):
    access = caddy(remote_ip=IP)
    others = [json.dumps(json.loads(access) | {"logger": logger}), f"1\tDEBUG\t{logger}\t{access}"]
    hits, _ = read("\n".join([*others, access]))
    assert [values(hit) for hit in hits] == [EXPECTED]


@pytest.mark.parametrize("when", [{"timestamp": WHEN}, {"timestamp(ms)": WHEN * 1000}])
def test_cloudfront_with_only_the_fields_that_its_owner_picked(read, when):
    fields = when | {"c-ip": IP, "cs-method": "GET", "cs-uri-stem": "/a", "cs-uri-query": "b=1"}
    fields |= {"cs(Host)": HOST, "sc-status": 200, "sc-bytes": 512, "cs(User-Agent)": quote(BOT)}
    w3c = f"#Fields: {' '.join(fields)}\n" + "\t".join(map(str, fields.values()))
    for log in (w3c, json.dumps(fields)):
        assert [values(hit) for hit in read(log)[0]] == [EXPECTED]


@pytest.mark.parametrize("addresses", ["%a %{c}a", "%{c}a %a", "%h %{c}h", "%{c}a %h"])
def test_apaches_client_beats_its_proxy(read, addresses):
    logged = " ".join("10.0.0.1" if "{c}" in each else IP for each in addresses.split())
    hits, _ = read(f'{logged} "{BOT}"', log_format=addresses + ' "%{User-Agent}i"')
    assert [hit.address for hit in hits] == [IP]


def test_every_named_format_has_an_example():
    assert {name for name, _ in LOGS} | {"aws-waf", "bunny"} == set(FORMATS)


def test_formats_may_change_within_a_file(read):
    logs = [log.strip() for name, log in LOGS if name != "w3c"] * 2
    random.Random(1).shuffle(logs)
    hits, _ = read("\n".join(["a title", *logs]))
    assert [values(hit) for hit in hits] == [EXPECTED] * len(logs)


@pytest.mark.parametrize(
    ("log_format", "line"),
    [
        (
            "$time_iso8601|$host|$remote_addr|$request_method|$uri$is_args$args|$status"
            "|$bytes_sent|$http_user_agent",
            f"{ISO}+00:00|{HOST}|{IP}|GET|{TARGET}|200|512|{BOT}",
        ),
        (
            "log_format main escape=default '$remote_addr:$remote_port $time_local '\n"
            "  '$request $status $body_bytes_sent $upstream_addr \"$http_user_agent\" $host';",
            f'{IP}:4000 {CLF} GET {TARGET} HTTP/1.1 200 512 a:1, b:2 "{BOT}" {HOST}',
        ),
        (
            r'LogFormat "%v:%p %h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-agent}i\"" v',
            f"{HOST}:80 {combined()}",
        ),
        (
            r'"%{Host}i\t%a\t%{%d.%m.%Y %T}t.%{msec_frac}t %{%z}t'
            r'\t%m\t%U%q\t%s\t%B\t%{User-Agent}i"',
            f"{HOST}\t{IP}\t04.03.2025 06:06:07.123 +0100\tGET\t{TARGET}\t200\t512\t{BOT}",
        ),
        (
            '"$http_user_agent" $msec $remote_addr $request_method $scheme://$host$request_uri'
            " $status $bytes_sent",
            f'"{BOT}" {WHEN}.001 {IP} GET https://{HOST}{TARGET} 200 512',
        ),
    ],
)
def test_custom_format(read, log_format, line):
    hits, summary = read(line, log_format=log_format)
    assert ([values(hit) for hit in hits], summary.format) == ([EXPECTED], "custom")


@pytest.mark.parametrize(
    ("request_line", "method", "target"),
    [
        ("", "", ""),
        ("-", "", ""),
        (r"\x16\x03\x01 \xff", "", ""),
        ("GET /old", "GET", "/old"),
        ("GET /a b HTTP/2", "GET", "/a b"),
        ("GET http://example.com?q HTTP/1.1", "GET", "/?q"),
        ("OPTIONS * HTTP/1.1", "OPTIONS", ""),
        (r"GET /\"a\x22\\ HTTP/1.1", "GET", '/"a"\\'),
        (r"GET /caf\xC3\xA9\xE9 HTTP/1.1", "GET", "/café%E9"),
    ],
)
def test_odd_request_line_keeps_the_other_fields(read, request_line, method, target):
    (hit,), _ = read(combined(request=request_line))
    assert (hit.method, hit.target, hit.status, hit.address) == (method, target, 200, IP)


def test_escaped_quotes_stay_in_the_agent(read):
    (hit,), _ = read(combined(agent=r"GPTBot \" \"a\x22 \\"))
    assert hit.agent == 'GPTBot " "a" \\'


def test_token_in_path_or_referrer_is_no_claim(read):
    line = combined(request="GET /GPTBot HTTP/1.1", agent="curl").replace('"-"', '"GPTBot"')
    assert read(line)[0] == []


def test_nginx_json_without_json_escaping(read):
    (hit,), _ = read(nginx_json(time=WHEN).replace("5.0", r"\x22\xC3\xA9"))
    assert hit.agent.startswith('Mozilla/"é')


@pytest.mark.parametrize(
    ("address", "extra", "plain", "behind_proxy"),
    [
        ("fe80::1%eth0", "", "fe80::1", "fe80::1"),
        ("[2001:db8::1]:443", "", "2001:db8::1", "2001:db8::1"),
        ("crawl.example.net", "", "crawl.example.net", "crawl.example.net"),
        ("10.0.0.1", f' "198.51.100.1, {IP}, 10.0.0.2"', "10.0.0.1", IP),
        ("10.0.0.1", f" 198.51.100.1, {IP} 0.003", "10.0.0.1", IP),
        ("10.0.0.1", ' "-" "198.51.100.1:80"', "10.0.0.1", "10.0.0.1"),
        ("10.0.0.1", f' "{IP}, unknown, 10.0.0.2"', "10.0.0.1", "10.0.0.2"),
        (IP, ' "198.51.100.1"', IP, IP),
        (f"198.51.100.1, {IP}, 10.0.0.1", "", "10.0.0.1", IP),
    ],
)
def test_client_is_taken_only_past_trusted_proxies(read, address, extra, plain, behind_proxy):
    log = combined(address, extra=extra)
    assert read(log)[0][0].address == plain
    assert read(log, **TRUST)[0][0].address == behind_proxy


def test_w3c_fields_may_change(read):
    hits, summary = read(W3C + '#Fields: cs(User-Agent) cs-uri-stem cs-uri-query\n"CCBot x" /b -\n')
    assert [(hit.token, hit.target, hit.line) for hit in hits] == [
        ("GPTBot", TARGET, 3),
        ("CCBot", "/b", 5),
    ]
    assert (summary.lines, summary.problems) == (2, ("1 bot request with no readable time",))


def test_absent_query_adds_no_question_mark(read):
    assert read(cloudfront("GPTBot", query="-"))[0][0].target == "/a"


def test_impossible_time_keeps_the_hit(read):
    assert read(combined(time="31/Feb/2025:00:00:00 +0000"))[0][0].time == NO_TIME
