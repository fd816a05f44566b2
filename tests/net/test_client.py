import asyncio
import gzip
import os
import time
import tracemalloc
import zlib

import msgspec
import pytest
from servers import ROBOTS, Site, closed_port, redirect, reply, reset

import botstance
from botstance.errors import InputError
from botstance.net.origin import parse_origin
from botstance.net.settings import FetchSettings
from botstance.stance.capture import Capture, Failure, Redirect
from botstance.stance.outcome import classify

OK = b"HTTP/1.1 200 OK\r\n"


def encoded(body, encoding):
    return reply(body, headers=[("Content-Encoding", encoding)])


def then_close(data):
    return lambda request: request.connection.sendall(data)


def endless(head, piece, pause=0):
    def route(request):
        request.connection.sendall(head)
        while True:
            request.connection.sendall(piece)
            time.sleep(pause)

    return route


def chain(length):
    paths = ["/robots.txt", *(f"/{hop}" for hop in range(1, length + 1))]
    return {path: redirect(f"/{hop + 1}") for hop, path in enumerate(paths)} | {paths[-1]: reply()}


def test_capture_records_the_exchange_and_survives_json(serve, fetch):
    headers = [("X-Robots-Tag", "noai"), ("X-Robots-Tag", "caf\xe9")]
    site = serve(reply(headers=headers))
    capture = fetch(site.url)
    assert (capture.status, capture.body, capture.failure) == (200, ROBOTS, None)
    assert capture.url == capture.final_url == f"{site.url}/robots.txt"
    assert list(capture.headers[1:]) == headers
    assert abs(capture.fetched_at.timestamp() - time.time()) < 60
    assert msgspec.json.decode(msgspec.json.encode(capture), type=Capture) == capture


def test_user_agent_is_honest_and_can_be_set(serve, fetch):
    site = serve(reply())
    fetch(site.url)
    fetch(site.url, user_agent="Mine/1")
    default, chosen = (request.headers["User-Agent"] for request in site.requests)
    assert default.startswith(f"botstance/{botstance.__version__} ")
    assert chosen == "Mine/1"


@pytest.mark.parametrize(
    "option",
    [{"user_agent": "a\r\nX: b"}, {"user_agent": ""}, {"timeout": 0}, {"timeout": float("nan")}],
)
def test_bad_settings_are_input_errors(option):
    with pytest.raises(InputError):
        FetchSettings(**option)


def test_get_takes_any_url_agent_and_limit(start, make_client):
    site = start(Site({"/caf%C3%A9?q=a%20b": reply(b"one\ntwo")}))

    async def run():
        async with make_client() as client:
            page = client.get(f"{site.url}/café?q=a b#top", user_agent="GPTBot", max_bytes=5)
            return await page, await client.get("http://[bad")

    page, bad = asyncio.run(run())
    assert (page.body, page.truncated) == (b"one\nt", True)
    assert site.requests[0].headers["User-Agent"] == "GPTBot"
    assert bad.failure is Failure.BAD_URL


@pytest.mark.parametrize("headers", [[], [("Content-Type", "text/html; charset=nonsense")]])
def test_content_type_and_charset_are_ignored(serve, fetch, headers):
    capture = fetch(serve(reply(headers=headers)).url)
    assert (capture.body, classify(capture, True).outcome) == (ROBOTS, "parsed")


def test_huge_and_many_headers_are_read(serve, fetch):
    headers = [("Content-Security-Policy", "x" * 100_000)] + [("Set-Cookie", "a=b")] * 200
    assert fetch(serve(reply(headers=headers)).url).body == ROBOTS


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_redirects_cross_hosts_and_resolve_against_the_current_url(start, serve, fetch, status):
    other = start(Site({"/a/b": redirect("c"), "/a/c": reply()}, host="127.0.0.2"))
    site = serve(redirect(f"{other.url}/a/b", status))
    capture = fetch(site.url)
    assert capture.body == ROBOTS
    assert (capture.url, capture.final_url) == (f"{site.url}/robots.txt", f"{other.url}/a/c")
    assert capture.redirects == (Redirect(capture.url, status), Redirect(f"{other.url}/a/b", 301))


@pytest.mark.parametrize(("hops", "noted"), [(5, False), (6, True), (10, True)])
def test_more_redirects_than_the_rfc_asks_for_are_noted(start, fetch, hops, noted):
    judgement = classify(fetch(start(Site(chain(hops))).url), True)
    assert judgement.outcome == "parsed"
    assert (f"after {hops} redirects" in judgement.reason) is noted


def test_an_eleventh_redirect_is_too_many(start, fetch):
    assert fetch(start(Site(chain(11))).url).failure is Failure.TOO_MANY_REDIRECTS


def test_a_loop_is_recorded_as_a_loop(start, fetch):
    site = start(Site({"/robots.txt": redirect("/a"), "/a": redirect("/robots.txt#again")}))
    capture = fetch(site.url)
    assert (capture.failure, capture.status, len(site.requests)) == (Failure.REDIRECT_LOOP, None, 2)


@pytest.mark.parametrize(
    "location",
    ["", "ftp://site.test/", "file:///robots.txt", "mailto:a@site.test", "javascript:1",
     "http://[bad", "http://site.test:99999/", "http://a b.test/", "http://\xff.test/", "https://"],
)  # fmt: skip
def test_a_bad_location_is_an_outcome(serve, fetch, location):
    capture = fetch(serve(redirect(location)).url)
    assert capture.failure is Failure.BAD_REDIRECT
    assert capture.detail.isprintable()


def test_raw_bytes_in_a_location_are_escaped(start, fetch):
    site = start(Site({"/robots.txt": redirect("/caf\xe9 %2F"), "/caf%E9%20%2F": reply()}))
    assert fetch(site.url).body == ROBOTS


def test_cookies_and_credentials_are_never_sent(serve, fetch, dns, tmp_path, monkeypatch):
    (tmp_path / ".netrc").write_text("default login me password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / ".netrc"))
    dns.records["site.test"] = ["127.0.0.1"]
    other = serve(reply())
    location = f"http://you:secret@site.test:{other.port}/robots.txt"
    site = serve(redirect(location, headers=[("Set-Cookie", "a=secret")]))
    capture = fetch(f"http://me:secret@site.test:{site.port}")
    assert capture.body == ROBOTS
    assert "secret" not in repr(capture)
    for request in site.requests + other.requests:
        assert not {"Cookie", "Authorization"} & set(request.headers)


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", gzip.compress(ROBOTS)),
        ("X-Gzip", gzip.compress(ROBOTS[:9]) + gzip.compress(ROBOTS[9:])),
        ("deflate", zlib.compress(ROBOTS)),
        ("deflate", zlib.compress(ROBOTS, wbits=-15)),
        ("UTF-8", ROBOTS),
    ],
    ids=["gzip", "two members", "deflate", "raw deflate", "a charset"],
)
def test_content_encodings_are_undone(serve, fetch, encoding, body):
    capture = fetch(serve(encoded(body, encoding)).url)
    assert (capture.body, capture.truncated) == (ROBOTS, False)


@pytest.mark.parametrize("encoding", ["gzip", "deflate", "br", "gzip, gzip"])
def test_a_false_content_encoding_is_an_outcome(serve, fetch, encoding):
    assert fetch(serve(encoded(ROBOTS, encoding)).url).failure is Failure.BAD_ENCODING


@pytest.mark.parametrize(("encoding", "wbits"), [("gzip", 31), ("deflate", 15)])
def test_a_compression_bomb_is_truncated_in_bounded_memory(serve, fetch, encoding, wbits):
    site = serve(encoded(zlib.compress(ROBOTS + b"\n" * 50_000_000, 1, wbits), encoding))
    tracemalloc.start()
    capture = fetch(site.url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(capture.body), capture.truncated) == (2 * 1024 * 1024, True)
    assert peak < 16_000_000


def test_an_endless_body_is_truncated_at_a_whole_line(serve, fetch):
    site = serve(endless(OK + b"\r\n", b"Disallow: /private\n" * 100))
    capture = fetch(site.url, max_bytes=30)
    assert (capture.body, capture.truncated) == (b"Disallow: /private\n", True)


def test_a_body_of_exactly_the_limit_is_whole(serve, fetch):
    capture = fetch(serve(reply()).url, max_bytes=len(ROBOTS))
    assert (capture.body, capture.truncated) == (ROBOTS, False)


@pytest.mark.parametrize(
    "response",
    [
        reply()[:-3],
        OK + b"Transfer-Encoding: chunked\r\n\r\n5\r\nUser-\r\n",
        OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(ROBOTS)[:-10],
        encoded(zlib.compress(ROBOTS)[:-6], "deflate"),
    ],
    ids=["length", "chunks", "gzip", "deflate"],
)
def test_a_body_cut_short_is_not_a_file(serve, fetch, response):
    capture = fetch(serve(then_close(response)).url)
    assert (capture.failure, capture.status, capture.body) == (Failure.INCOMPLETE_BODY, None, b"")


def test_a_body_of_unstated_length_may_end_by_close_but_not_by_reset(serve, fetch):
    def then_reset(request):
        request.connection.sendall(OK + b"\r\n" + ROBOTS)
        time.sleep(0.1)
        reset(request.connection)

    assert fetch(serve(then_close(OK + b"\r\n" + ROBOTS)).url).body == ROBOTS
    assert fetch(serve(then_reset).url).failure is Failure.INCOMPLETE_BODY


def test_a_long_chunked_body_survives_the_close_that_follows_it(serve, fetch):
    body = ROBOTS * 40_000
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(ROBOTS) * 100, ROBOTS * 100) for _ in range(400))
    site = serve(then_close(OK + b"Transfer-Encoding: chunked\r\n\r\n" + chunks + b"0\r\n\r\n"))
    assert fetch(site.url).body == body


def test_bad_chunking_midway_fails_without_waiting(serve, fetch):
    def route(request):
        request.connection.sendall(OK + b"Transfer-Encoding: chunked\r\n\r\n")
        time.sleep(0.1)
        endless(b"", b"1\r\nab", pause=0.02)(request)

    site = serve(route)
    assert fetch(site.url).failure in (Failure.INCOMPLETE_BODY, Failure.BAD_RESPONSE)


def test_an_error_status_stands_when_its_page_is_broken(serve, fetch):
    capture = fetch(serve(then_close(reply(b"Not found", 404)[:-3])).url)
    assert (capture.status, capture.failure) == (404, None)


@pytest.mark.parametrize(
    ("data", "failure"), [(b"", Failure.CONNECTION), (b"SSH-2.0\r\n\r\n", Failure.BAD_RESPONSE)]
)
def test_an_answer_that_is_not_http(serve, fetch, data, failure):
    assert fetch(serve(then_close(data)).url).failure is failure


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (b"Content-Length: 1", "Duplicate Content-Length"),
        (b"Transfer-Encoding: chunked", "Transfer-Encoding can't be present with Content-Length"),
        (b"Served By: a", "Invalid header token"),
    ],
)
def test_a_reply_that_breaks_http_is_told_what_it_breaks(serve, fetch, header, cause):
    capture = fetch(serve(then_close(OK + b"Content-Length: 1\r\n" + header + b"\r\n\r\n#")).url)
    assert (capture.failure, capture.detail) == (Failure.BAD_RESPONSE, cause)


def test_the_deadline_ends_a_trickle(serve, fetch):
    site = serve(endless(OK + b"\r\n", b"#", pause=0.02))
    assert fetch(site.url, timeout=0.2).failure is Failure.TIMEOUT


def test_the_deadline_spans_redirects(start, fetch):
    routes = chain(5)
    site = start(Site(dict.fromkeys(routes, lambda r: time.sleep(0.1) or routes[r.path])))
    assert fetch(site.url, timeout=0.3).failure is Failure.TIMEOUT


def test_waiting_for_a_turn_does_not_use_up_the_deadline(serve, make_client):
    origin = parse_origin(serve(lambda request: time.sleep(0.05) or reply()).url)

    async def run():
        async with make_client(concurrency=1, timeout=0.5) as client:
            return await asyncio.gather(*(client.robots(origin) for _ in range(12)))

    assert {capture.status for capture in asyncio.run(run())} == {200}


def test_an_unknown_name_is_a_dns_failure(fetch):
    assert fetch("nowhere.test").failure is Failure.DNS


def test_a_bare_host_is_tried_with_https_first(serve, fetch, tls, ca_file):
    site = serve(reply(), tls=tls)
    capture = fetch(f"127.0.0.1:{site.port}", ca_file=ca_file)
    assert (capture.url, capture.body) == (f"{site.url}/robots.txt", ROBOTS)


def test_a_tls_peer_that_lingers_holds_no_descriptor(serve, make_client, tls, ca_file):
    site = serve(lambda request: request.connection.sendall(reply()) or time.sleep(1), tls=tls)

    async def descriptors_opened():
        async with make_client(ca_file=ca_file) as client:
            before = len(os.listdir("/dev/fd"))
            for _ in range(10):
                assert (await client.get(f"{site.url}/robots.txt")).body == ROBOTS
            await asyncio.sleep(0.02)
            return len(os.listdir("/dev/fd")) - before

    # The server is in this process and keeps its own ten.
    assert asyncio.run(descriptors_opened()) <= 10


def test_only_a_bare_host_falls_back_to_http(serve, fetch):
    site = serve(reply())
    assert fetch(f"127.0.0.1:{site.port}").url == f"{site.url}/robots.txt"
    assert fetch(f"https://127.0.0.1:{site.port}").failure is Failure.NO_TLS


def test_a_refusal_at_every_address_falls_back_to_http(fetch, dns):
    dns.records["site.test"] = ["127.0.0.1", "127.0.0.2"]
    capture = fetch(f"site.test:{closed_port()}")
    assert capture.failure is Failure.CONNECTION_REFUSED
    assert capture.url.startswith("http://")


def test_a_bad_certificate_never_falls_back_to_http(serve, fetch, tls):
    site = serve(reply(), tls=tls)
    capture = fetch(f"127.0.0.1:{site.port}")
    assert (capture.failure, site.connections) == (Failure.CERTIFICATE, 1)
    assert "issuer" in capture.detail


def test_a_refusal_after_a_redirect_does_not_fall_back(serve, fetch, tls, ca_file):
    site = serve(redirect(f"https://127.0.0.1:{closed_port()}/"), tls=tls)
    capture = fetch(f"127.0.0.1:{site.port}", ca_file=ca_file)
    assert (capture.failure, site.connections) == (Failure.CONNECTION_REFUSED, 1)
