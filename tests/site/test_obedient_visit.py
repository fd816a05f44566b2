import time

import pytest
from servers import Site, redirect, reply

from botstance.net.settings import FetchSettings, default_user_agent
from botstance.registry import load_registry
from botstance.site import fetcher
from botstance.site.visit import capture_site
from botstance.stance.capture import Failure


def links(*urls):
    html = "<html><body>" + "".join(f'<a href="{url}">link</a>' for url in urls)
    return reply(html.encode(), headers=[("Content-Type", "text/html")])


def visit(target):
    settings = FetchSettings(user_agent="Mozilla/5.0 (compatible; Googlebot/2.1)")
    return capture_site([target], load_registry(), settings, as_owner=False)


def asked(site):
    return [request.path for request in site.requests]


def test_it_asks_under_its_own_name_and_only_for_what_is_open():
    routes = {
        "/robots.txt": reply(b"User-agent: *\nDisallow: /private\nDisallow: /llms.txt\n"),
        "/": links("/a", "/b", "/private/c"),
        "/a": redirect("/new"),
        "/new": links(),
        "/b": redirect("/private/b"),
    }
    with Site(routes) as site:
        found = visit(f"127.0.0.1:{site.port}")
    assert {each.headers["User-Agent"] for each in site.requests} == {default_user_agent()}
    assert asked(site)[0] == "/robots.txt" and asked(site).count("/robots.txt") == 1
    assert not [path for path in asked(site) if path.startswith(("/private", "/llms"))]
    assert [(each.url, each.final_url) for each in found.pages] == [
        (f"{site.url}/", f"{site.url}/"),
        (f"{site.url}/a", f"{site.url}/new"),
    ]
    assert (found.as_owner, found.probes) == (False, [])
    assert {gap.part for gap in found.gaps} == {"pages", "llms.txt", "probes"}


@pytest.mark.parametrize(
    "robots",
    [
        reply(b"User-agent: *\nDisallow: /\n"),
        reply(b"User-agent: botstance\nDisallow: /\n"),
        reply(b"User-agent: *\nCrawl-delay: 86400\n"),
        reply(status=500),
    ],
)
def test_a_closed_site_is_asked_for_robots_txt_alone(robots):
    with Site({"/robots.txt": robots, "/": links()}) as site:
        found = visit(site.url)
    assert set(asked(site)) == {"/robots.txt"}
    assert found.pages[0].failure is Failure.DISALLOWED


def test_a_redirect_to_another_origin_obeys_that_origin():
    closed = {"/robots.txt": reply(b"User-agent: *\nDisallow: /\n")}
    with Site(closed) as other, Site({"/": redirect(f"{other.url}/")}) as site:
        visit(site.url)
    assert asked(other) == ["/robots.txt"]


def test_a_loop_of_redirects_is_a_failure():
    with Site({"/": redirect("/a"), "/a": redirect("/")}) as site:
        assert visit(site.url).pages[0].failure is Failure.REDIRECT_LOOP


def test_the_crawl_delay_is_kept_until_the_wait_is_used_up(monkeypatch):
    monkeypatch.setattr(fetcher, "MOST_DELAY", 0.35)
    robots = reply(b"User-agent: *\nCrawl-delay: 0.1\n")
    with Site({"/robots.txt": robots, "/": links()}) as site:
        start = time.monotonic()
        found = visit(site.url)
        assert time.monotonic() - start >= 0.3
    assert len(site.requests) == 4
    assert any("Crawl-delay" in gap.reason for gap in found.gaps)
