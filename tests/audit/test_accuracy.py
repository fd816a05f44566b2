"""The quick part of the accuracy benchmark, and proof that its sites are what it says."""

import gzip
import re
from html import unescape
from http.client import HTTPConnection
from urllib.parse import quote, unquote, urljoin, urlsplit

import accuracy
import pytest
import real_data
from generated_server import Theme, serve
from generated_sites import ROWS, Site

import botstance

# Between them they have each kind of fault, listing and script, and five are sound or nearly so.
SEEDS = [1, 3, 4]
SEEDS += [
    pytest.param(seed, marks=pytest.mark.sweep)
    for seed in (7, 10, 11, 12, 16, 18, 29, 33, 45, 47, 60, 75, 81)
]
# An audit reads nearly all of so small a site, which leaves little to chance.
SMALL = 100


@pytest.mark.parametrize("seed", SEEDS)
def test_reach_and_grade_follow_the_truth(seed):
    result = accuracy.judge(seed, SMALL)
    assert not result.missed, str(result)
    assert result.requests <= accuracy.MOST_REQUESTS
    assert result.pages <= accuracy.MOST_PAGES


@pytest.mark.sweep
def test_real_articles_are_readable():
    real_data.path("pages.tar.xz")
    pages = accuracy.article_sites()[0]
    assert accuracy.readable_articles(pages) >= 0.95 * len(pages)


@pytest.mark.parametrize("seed", range(2))
def test_honest_short_pages_are_readable(seed):
    assert not accuracy.short_miss(seed)


@pytest.mark.sweep
@pytest.mark.parametrize("place", range(2))
def test_one_real_body_at_every_url_reaches_no_one(place):
    real_data.path("robots")
    assert not accuracy.body_miss(accuracy.real_bodies()[place])


@pytest.mark.sweep
def test_no_link_of_a_real_page_leads_off_loopback():
    real_data.path("pages.tar.xz")
    real_data.path("robots")
    bodies = [body for site in accuracy.article_sites() for body in site.values()]
    bodies += [body for _, body in accuracy.real_bodies()[: accuracy.BODIES]]
    origin, links = "http://127.0.0.1:1", set()
    for body in bodies:
        text = accuracy.on_loopback(body, origin).decode("latin-1")
        links.update(re.findall(r"""[\s;](?:href|src|action|url)=["']?\s*([^\s"'<>\\]+)""", text))
    urls = [urlsplit(urljoin(origin, unescape(link))) for link in links]
    assert {url.netloc for url in urls if url.scheme in ("http", "https")} == {"127.0.0.1:1"}


def fetch(connection, path, agent="Mozilla/5.0"):
    connection.request("GET", quote(path), headers={"User-Agent": agent})
    response = connection.getresponse()
    body = response.read()
    return response, (gzip.decompress(body) if path.endswith(".gz") else body).decode()


def discover(connection, start, pattern):
    """The paths that a pattern leads to from a start. Sitemaps are followed, and left out."""
    paths = [start]
    for path in paths:
        if path.endswith((".xml", ".gz")) == (start != "/"):
            found = (urlsplit(url).path for url in re.findall(pattern, fetch(connection, path)[1]))
            paths += [each for each in dict.fromkeys(map(unquote, found)) if each not in paths]
    return {path for path in paths if not path.endswith((".xml", ".gz"))}


def usable(connection, origin, path, vendor, use):
    """A page's fate from its response alone, knowing that only real content has a heading."""
    response, text = fetch(connection, path, ROWS[vendor, use])
    canonical = re.search('rel="canonical" href="(.*?)"', text)
    noindex = "noindex" in text or response.getheader("X-Robots-Tag")
    return (
        response.status == 200
        and ("<h1>" in text or ('id="root"' in text and vendor in ("Apple", "Google")))
        and not (noindex and vendor in ("Apple", "Google"))
        and not ("nosnippet" in text and (vendor, use) == ("Apple", "answers"))
        and (not canonical or unquote(urljoin(origin, canonical[1])) == origin + path)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_site_serves_what_its_truth_says(seed):
    site = Site(seed, SMALL)
    truth = site.truth()
    with serve(Theme(site)) as server:
        connection = HTTPConnection(urlsplit(server.url).netloc)
        start = ("/sitemap.xml", "<loc>(.*?)<") if site.sitemaps else ("/", '<a href="(.*?)"')
        paths = discover(connection, *start)
        assert sorted(paths) == sorted(page.path for page in site.pages)
        robots = botstance.parse(fetch(connection, "/robots.txt")[1])
        for row in ("Google", "search"), ("Apple", "answers"), ("OpenAI", "search"):
            allowed = [path for path in paths if robots.allowed(path, ROWS[row])]
            reached = sum(usable(connection, server.url, path, *row) for path in allowed)
            assert reached / len(paths) == truth[row].share
        connection.close()
