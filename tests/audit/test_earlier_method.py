"""Audits made by method 2 beside today's: a new method is never shown as a change in the site.

Version 78871f3 wrote the fixtures from `SITES`, through the same proxy: the folder with
`audit sites.txt --out audits --allow-private`, and the single audit with `--save`.
"""

import json
import tarfile
from pathlib import Path

import pytest
from audit_sites import LargeSite, html, is_from, numbered, under, unlisted
from servers import Site, redirect, reply

import botstance

pytestmark = pytest.mark.usefixtures("few_probes")

FOLDER = Path(__file__).with_name("released-78871f3-folder.tar.xz")
SAVED = Path(__file__).with_name("released-78871f3-noindex.audit")
SMALL = [path for number in range(9) for path in numbered(f"part-{number}", 4)]
PATHS = [*numbered("blog", 300), *SMALL]
SITEMAPS = {f"post-{n}": numbered(f"blog/{n}", 10) for n in range(21)}
SITEMAPS |= {f"product-{n}": numbered(f"products/{n}", 200) for n in range(2)}
SITEMAPS |= {f"tag-{n}": numbered(f"tags/{n}", 10) for n in range(7)}
NOT_FOUND = html("<p>Sorry, that page was not found.</p>")


def denied(request):
    return is_from(request, "Googlebot") and request.path in PATHS[:300] and reply(b"No", 403)


SITES = {
    "sound": (PATHS,),
    "noindex": (PATHS, under("/blog/", unlisted)),
    "home": (PATHS, under("/blog/", lambda _: redirect("/"))),
    "soft": (PATHS, under("/blog/", lambda _: NOT_FOUND)),
    "sitemaps": (SITEMAPS, under("/products/", unlisted)),
    "blocked": (PATHS, lambda _: None, "User-agent: *\nDisallow: /blog/\n"),
    "denied": (PATHS, denied),
}


def url_of(name):
    return f"http://{name}.localhost"


class Web(Site):
    """A proxy with the sites behind it, which gives them the same addresses on every run."""

    def __init__(self):
        super().__init__({})
        self.sites = {f"{name}.localhost": LargeSite(*each) for name, each in SITES.items()}
        for each in self.sites.values():
            each.server_close()

    def answer(self, request):
        site = self.sites.get(request.headers["Host"])
        return site.answer(request) if site else reply(b"", 502)


@pytest.fixture
def web(monkeypatch):
    with Web() as proxy:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, proxy.url)
        yield proxy


@pytest.fixture
def continued(cli, web, write, tmp_path):
    """Audits a site into the earlier version's folder, and returns its line."""
    with tarfile.open(FOLDER) as archive:
        archive.extractall(tmp_path, filter="data")

    def run(name, pages=20):
        options = "--out", tmp_path / "audits", "--allow-private", "--format", "json"
        options += "--pages", pages
        return json.loads(cli("audit", write(url_of(name), "sites.txt"), *options).out)

    return run


# The site "noindex" is the saved audit's, below.
@pytest.mark.parametrize("name", [name for name in SITES if name != "noindex"])
def test_an_unchanged_site_has_not_moved_in_a_continued_folder(continued, name):
    line = continued(name)
    moved, since = line["site"]["movement"], line["since"]
    assert (moved["reach"], moved["fixed"], moved["new"], moved["went_dark"]) == ([], 0, 0, False)
    assert moved["comparable_points"] in (0, None)
    assert {each["trend"] for each in since["problems"]} <= {None, "same"}
    assert [since[each] for each in ("stances", "answers", "signals")] == [[], [], []]


@pytest.mark.parametrize(
    ("name", "fault", "rule", "state"),
    [
        ("sound", under("/blog/", unlisted), "page-noindex", ("new", None)),
        ("sound", under("/blog/", lambda _: redirect("/")), "page-redirected", ("new", None)),
        # The two methods read other pages, so those that had the tag were not seen without it.
        ("noindex", lambda _: None, "page-noindex", ("unknown", "better")),
    ],
    ids=["noindex", "redirects", "mended"],
)
def test_a_large_change_shows_in_a_continued_folder(continued, web, name, fault, rule, state):
    web.sites[f"{name}.localhost"].fault = fault
    line = continued(name, pages=60)
    (google,) = (x for x in line["since"]["reach"] if x["product"] == "Google Search")
    assert abs(google["after"] - google["before"]) == pytest.approx(300 / 337, abs=0.05)
    assert {x["rule"]: (x["state"], x["trend"]) for x in line["since"]["problems"]}[rule] == state
    assert abs(line["site"]["movement"]["comparable_points"]) > 50


def test_diff_finds_no_change_since_a_saved_audit(cli, web, tmp_path):
    cli("audit", url_of("noindex"), "--pages", 20, "--save", tmp_path / "now")
    changes = botstance.diff(SAVED, tmp_path / "now")
    assert (changes.reach, changes.count("fixed"), changes.count("new")) == ([], 0, 0)
    assert changes.differs is False
