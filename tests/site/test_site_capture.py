import asyncio
import gzip
import os
import sys
import threading
import time
from datetime import date

import pytest
from msgspec.structs import replace
from servers import Dns, Site, closed_port, redirect, reply
from web_servers import program

from botstance.audit.probe_results import probe_table
from botstance.errors import InputError
from botstance.net import politeness
from botstance.net.addresses import is_public
from botstance.net.client import Client
from botstance.net.origin import parse_origin
from botstance.net.settings import FetchSettings
from botstance.registry import load_registry
from botstance.site import chromium as rendering
from botstance.site import parsed_site as judged
from botstance.site import sitemaps
from botstance.site.capture import MIB
from botstance.site.fetcher import IN_FLIGHT, VisitBudget
from botstance.site.urls import related_origins
from botstance.site.visit import visit_site
from botstance.stance.capture import Failure

needs_aliases = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only 127.0.0.1")


def page(html="Hello"):
    return reply(f"<html><body>{html}".encode(), headers=[("Content-Type", "text/html")])


def links(*urls):
    return page("".join(f'<a href="{url}">link</a>' for url in urls))


def urlset(*urls, root="urlset", item="url"):
    entries = "".join(f"<{item}><loc>{url}</loc></{item}>" for url in urls)
    return f"<{root}>{entries}</{root}>".encode()


def capture(*urls, settings=None, is_public=is_public, **options):
    async def visit():
        lasting = replace(settings or FetchSettings(), keep_alive=True)
        async with Client(lasting, is_public=is_public) as client:
            return await visit_site(client, list(urls), load_registry(), **options)

    return asyncio.run(visit())


def paths(found):
    return [each.url.removeprefix(found.origin) for each in found.pages]


def gaps(found):
    return "\n".join(f"{gap.part}: {gap.reason}" for gap in found.gaps)


def answers(found):
    site = judged.Site(found, load_registry(), date(2027, 1, 1), None)
    return {row.token: row.answer for row in probe_table(site)}


def silence(request):
    request.connection.recv(1)


@pytest.fixture
def site():
    with Site({"/": page(), "/robots.txt": reply(b"User-agent: *\nDisallow: /private\n")}) as site:
        yield site


def test_the_sample_comes_through_an_index_with_gzip_and_a_loop(site):
    at = site.url
    listed = [f"{at}/news/{number}" for number in range(300)]
    listed += [f"{at}/shop/hat", f"{at}/private/a", f"{at}/a.png", "http://127.0.0.2:1/other"]
    index = urlset(f"{at}/index.xml", f"{at}/a.gz", root="sitemapindex", item="sitemap")
    site.routes |= {
        "/robots.txt": reply(b"User-agent: *\nDisallow: /private\nSitemap: /index.xml\n"),
        "/index.xml": reply(index),
        "/a.gz": reply(gzip.compress(urlset(*listed))),
    }
    found = capture(at, pages=5)
    assert [path.split("/")[1] for path in paths(found)] == ["", "news", "news", "news", "shop"]
    assert paths(capture(at, pages=5)) == paths(found)
    assert gaps(found) == f"sitemap: {at}/index.xml: a loop, which was cut"
    assert site.connections <= 2 * IN_FLIGHT


def test_an_endless_chain_of_indexes_stops(site, monkeypatch):
    monkeypatch.setattr(sitemaps, "MOST_SITEMAPS", 8)
    for number in range(12):
        index = urlset(f"{site.url}/{number + 1}.xml", root="sitemapindex", item="sitemap")
        site.routes[f"/{number or 'sitemap'}.xml"] = reply(index)
    found = capture(site.url)
    assert len(found.files["sitemap"]) == 8 and "left 1 sitemap unread" in gaps(found)


@pytest.mark.parametrize("most", [1, 2, 9, 12])
def test_a_sample_is_as_large_as_asked(site, most):
    listed = ["/a", "/b/1", "/b/2", "/b/3", "/b/4", "/b/5", "/c/1", "/c/2", "/d/1"]
    site.routes["/sitemap.xml"] = reply(urlset(*(site.url + each for each in listed)))
    assert len(set(paths(capture(site.url, pages=most)))) == min(most, len(listed) + 1)


def test_redirects_and_retries_count_against_the_limit_on_requests(site):
    listed = [f"/{folder}/{number}" for folder in range(25) for number in range(40)]
    site.routes["/sitemap.xml"] = reply(urlset(*(site.url + each for each in listed)))
    for path in listed:
        site.routes |= {path: redirect(f"{path}/"), f"{path}/": redirect(f"{path}/?a")}
        site.routes[f"{path}/?a"] = reply(b"", 500) if path.endswith("1") else page(path * 3)
    found = capture(site.url)
    assert len(site.requests) <= 500 and len(found.pages) > 50 and len(found.probes) == 26


def test_pages_that_only_a_crawler_may_fetch_are_read_under_its_name(site):
    rules = b"User-agent: *\nDisallow: /\n\nUser-agent: Googlebot\nDisallow: /b\n"
    site.routes |= {"/robots.txt": reply(rules), "/": links("/a", "/b"), "/a": page()}
    assert paths(capture(site.url)) == ["/", "/a"]
    first = next(each for each in site.requests if each.path == "/a")
    assert "Googlebot" in first.headers["User-Agent"]
    site.routes["/robots.txt"] = reply(rules + b"\nUser-agent: botstance\nDisallow: /\n")
    assert paths(capture(site.url)) == ["/"]


def test_a_bare_host_without_a_sitemap_is_sampled_from_its_links(site):
    site.routes["/"] = links("/a#top", "/a", "/private/b", "mailto:a@a.test", "/")
    found = capture(f"127.0.0.1:{site.port}")
    assert (found.origin, paths(found)) == (site.url, ["/", "/a"])


def test_typed_pages_are_read_though_closed_and_the_files_are_gathered(site):
    site.routes |= {
        "/": page('<a href="/terms">Terms of use</a>'),
        "/robots.txt": reply(f"License: {site.url}/one.xml".encode()),
        "/private/a": page('<link rel="license" type="application/rsl+xml" href="/two.xml">'),
    }
    found = capture(f"{site.url}/private/a", "/b")
    assert paths(found) == ["/private/a", "/b"]
    assert {
        role: [each.url.removeprefix(site.url) for each in files]
        for role, files in found.files.items()
    } == {
        "sitemap": ["/sitemap.xml"],
        "tdmrep": ["/.well-known/tdmrep.json"],
        "ai.txt": ["/ai.txt"],
        "llms.txt": ["/llms.txt"],
        "licence": ["/one.xml", "/two.xml"],
        "legal": ["/terms"],
        "other-robots": [],
    }


def test_the_first_pages_redirect_moves_the_site(site):
    with Site({"/": redirect(f"{site.url}/")}) as old:
        found = capture(old.url)
    assert found.origin == site.url and b"/private" in found.robots.body


def test_no_secret_is_kept(site):
    site.routes["/"] = reply(b"<html>", headers=[("Set-Cookie", "id=secret")])
    assert "secret" not in repr(capture(site.url.replace("//", "//me:secret@")))


@pytest.mark.parametrize(
    ("urls", "message"),
    [
        (["audit.json"], "no such file"),
        (["http://127.0.0.1:1", "http://127.0.0.2:1"], "one site at a time"),
        (["ftp://127.0.0.1"], "only http"),
    ],
)
def test_wrong_usage(urls, message):
    with pytest.raises(InputError, match=message):
        capture(*urls)


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("www.a.co.uk", ["a.co.uk", "blog.a.co.uk"]),
        ("me.github.io", ["www.me.github.io"]),
        ("localhost", []),
        ("127.0.0.1", []),
    ],
)
def test_related_hosts(host, expected):
    linked = ["https://blog.a.co.uk/x", "https://b.co.uk/", "https://you.github.io/", "tel:1"]
    found = related_origins(parse_origin(f"https://{host}"), linked)
    assert [origin.host for origin in found] == expected


@needs_aliases
def test_a_public_site_leads_to_nothing_private(site):
    with Site(host="127.0.0.2") as inside, Dns() as dns:
        dns.records = {"a.test": ["127.0.0.1"], "in.a.test": ["127.0.0.2"]}
        site.routes |= {
            "/": page(f'<a href="http://in.a.test:{inside.port}/terms">Terms of use</a>'),
            "/robots.txt": reply(f"Sitemap: {inside.url}/s\nLicense: {inside.url}/l".encode()),
        }
        url, settings = f"http://a.test:{site.port}", FetchSettings(nameservers=(dns.address,))
        found = capture(url, settings=settings, is_public="127.0.0.1".__eq__)
        assert inside.connections == 0
        for role in ("sitemap", "licence", "other-robots"):
            assert [each.failure for each in found.files[role]] == [Failure.PRIVATE_ADDRESS]
        # A private site may name its private neighbours.
        capture(url, settings=settings)
        assert {"/s", "/l", "/robots.txt"} <= {request.path for request in inside.requests}


def test_a_private_site_is_not_asked_unless_allowed(site):
    found = capture(site.url, settings=FetchSettings(allow_private=False))
    assert site.connections == 0 and found.robots.failure is Failure.PRIVATE_ADDRESS


def test_a_dead_site_is_asked_no_more():
    found = capture(f"http://127.0.0.1:{closed_port()}")
    assert "did not answer" in gaps(found) and found.probes == []


def test_endless_bodies_bombs_and_silence_leave_the_rest(site):
    def endless(request):
        request.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            request.connection.sendall(b"a" * 65536)

    bomb = reply(gzip.compress(b" " * 2_000_000), headers=[("Content-Encoding", "gzip")])
    site.routes |= {"/": links("/a", "/b", "/c"), "/a": endless, "/b": bomb, "/c": silence}
    found = capture(site.url, settings=FetchSettings(timeout=0.5, max_bytes=100_000))
    assert gaps(found).count("size limit") == 2 and "/c: timed out" in gaps(found)
    assert set(answers(found).values()) == {"served"}


def test_the_deadline_and_the_byte_total(site):
    site.routes["/ai.txt"] = silence
    found = capture(site.url, budget=VisitBudget(0.5, 10**6))
    assert "ai.txt: the audit reached its limit of 0.5 s" in gaps(found)
    assert found.pages[0].status == 200 and "refused" not in answers(found).values()
    site.routes["/"] = page("a" * MIB)
    assert "limit of 1 MiB" in gaps(capture(site.url, budget=VisitBudget(30, MIB)))


def test_a_probe_that_times_out_is_unknown(site):
    site.routes["/"] = lambda it: silence(it) if "GPTBot" in it.headers["User-Agent"] else page()
    found = capture(site.url, settings=FetchSettings(timeout=0.5))
    assert answers(found)["GPTBot"] == "unknown" and "in time for GPTBot" in gaps(found)


@pytest.mark.parametrize("refusal", [reply(b"", 403), reply(b"", 429, [("Retry-After", "600")])])
def test_a_ban_of_our_address_is_no_refusal_of_a_crawler(site, refusal):
    banned = threading.Event()

    def home(request):
        if "Googlebot" in request.headers["User-Agent"]:
            banned.set()
        return refusal if banned.is_set() else page()

    site.routes["/"] = home
    found = capture(site.url)
    assert "refused" not in answers(found).values() and "probes: " in gaps(found)


def test_429_stops_the_requests(site):
    many = [f"/{number}" for number in range(19)]
    site.routes |= dict.fromkeys(many, reply(b"", 429, [("Retry-After", "600")]))
    site.routes["/"] = links(*many)
    assert "slow down" in gaps(capture(site.url))
    assert sum(request.path in many for request in site.requests) <= IN_FLIGHT
    assert site.requests[-1].path in many


def test_a_short_retry_after_is_waited_for(site, monkeypatch):
    monkeypatch.setattr(politeness, "SLOWER_BY", 0.001)
    replies = iter([reply(b"", 503, [("Retry-After", "0.1")]), reply(b"# Guide")])
    site.routes["/llms.txt"] = lambda _: next(replies)
    found = capture(site.url)
    assert found.files["llms.txt"][0].body == b"# Guide" and found.gaps == []


@pytest.mark.parametrize("status", [500, 502, 503, 504])
def test_one_server_error_is_tried_again(site, status):
    replies = iter([reply(b"", status), reply(b"# Guide")])
    site.routes["/llms.txt"] = lambda _: next(replies)
    found = capture(site.url)
    assert found.files["llms.txt"][0].body == b"# Guide" and found.gaps == []


@needs_aliases
def test_visits_that_share_a_client_keep_their_own_guard_and_gaps(site):
    async def visit(*urls):
        async with Client(is_public="127.0.0.1".__eq__) as client:
            return await asyncio.gather(*(visit_site(client, [u], load_registry()) for u in urls))

    with Site(host="127.0.0.2") as private, Site(host="127.0.0.3") as inside:
        robots = reply(f"License: {inside.url}/l".encode())
        site.routes["/robots.txt"] = robots
        private.routes |= {"/": page(), "/robots.txt": robots}
        outer, inner = asyncio.run(visit(site.url, private.url))
    assert outer.files["licence"][0].failure is Failure.PRIVATE_ADDRESS
    assert inner.files["licence"][0].status == 404 and inner.gaps == []


def test_few_requests_are_in_flight(site):
    active, counts = set(), []

    def slow(request):
        active.add(request.connection)
        counts.append(len(active))
        time.sleep(0.01)
        active.discard(request.connection)
        return page()

    site.routes |= {"/": slow, "/robots.txt": slow}
    capture(site.url)
    assert max(counts) <= IN_FLIGHT


@pytest.fixture
def chromium(tmp_path, monkeypatch):
    """Containers often forbid Chromium's sandbox."""
    if os.name != "posix":
        pytest.skip("the wrapper is a shell script")
    wrapper = tmp_path / "chromium"
    wrapper.write_text(f'#!/bin/sh\nexec {program("chromium")} --no-sandbox "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("BOTSTANCE_CHROMIUM", os.fspath(wrapper))


@needs_aliases
def test_chromium_runs_scripts_behind_the_guard(site, chromium):
    with Site(host="127.0.0.2") as inside:
        script = f"""
            fetch("{inside.url}/a"); new Image().src = "{inside.url}/b";
            new WebSocket("{inside.url.replace("http", "ws")}/c");
            fetch("/words").then(r => r.text()).then(text => document.body.innerText = text);
        """
        site.routes |= {
            "/": page(f'<link rel=preconnect href="{inside.url}"><script src="/a.js"></script>'),
            "/a.js": reply(script.encode()),
            "/words": reply(b"Only with JavaScript"),
        }
        found = capture(site.url, render=True, is_public="127.0.0.1".__eq__)
        assert found.rendered == {f"{site.url}/": "Only with JavaScript"}
        assert inside.connections == 0


def test_a_script_that_never_ends_is_a_gap(site, chromium, monkeypatch):
    monkeypatch.setattr(rendering, "RENDER_SECONDS", 1)
    site.routes["/"] = page("<script>for (;;);</script>")
    found = capture(site.url, render=True)
    assert found.rendered == {} and "not drawn in 1 s" in gaps(found)


def test_a_missing_extra_names_the_install_line(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    with pytest.raises(InputError, match=r'pip install "\.\[render\]"'):
        capture(site.url, render=True)
    assert site.requests == []
