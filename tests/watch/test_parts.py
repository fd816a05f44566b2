import json
import random
from datetime import date
from functools import cache

import pytest
from msgspec.structs import replace
from servers import Site, redirect, reply

from botstance.census.writer import open_writer
from botstance.registry import load_registry
from botstance.site.probing import probe_agents
from botstance.watch.deep.large_parts import ROUNDS_A_COUNT
from botstance.watch.journal import Journal

AGENTS = probe_agents(load_registry())
WORDS = [
    "harbour",
    "lantern",
    "meadow",
    "copper",
    "thistle",
    "granite",
    "willow",
    "ember",
    "orchard",
    "falcon",
    "tide",
]
NOINDEX = '<meta name="robots" content="noindex">'
FORBIDDEN = reply(b"No", 403)
COOKIES = "<p>" + "We and our partners use cookies, so please agree before you read on. " * 3
QUIET = (0, [])


def html(body, head=""):
    text = f"<!doctype html><html><head><title>Paper</title>{head}</head><body>{body}</body></html>"
    return reply(text.encode(), 200, [("Content-Type", "text/html")])


@cache
def words(seed, count):
    return " ".join(random.Random(seed).choices(WORDS, k=count))


def article(path, head="", more=""):
    return html(f"<h1>{words(path * 2, 5)}</h1><p>{words(path, 90)}.</p>{more}", head)


def denying(token, answer=FORBIDDEN):
    return lambda path, agent: answer if agent == AGENTS[token] else None


class Paper(Site):
    """A site with a sitemap for each folder. `faults` maps the start of a path to its answer."""

    def __init__(self, **sizes):
        super().__init__()
        self.paths = {x: [f"/{x}/n{n}" for n in range(size)] for x, size in sizes.items()}
        self.faults, self.has_sitemap = {}, True

    def sitemap(self, root, tag, paths):
        entries = "".join(f"<{tag}><loc>{self.url}{path}</loc></{tag}>" for path in paths)
        space = "http://www.sitemaps.org/schemas/sitemap/0.9"
        return reply(f'<{root} xmlns="{space}">{entries}</{root}>'.encode())

    def answer(self, request):
        path, agent = request.path, request.headers["User-Agent"]
        for start, fault in self.faults.items():
            if path.startswith(start) and (response := fault(path, agent)):
                return response
        pages = [each for paths in self.paths.values() for each in paths]
        if path == "/robots.txt":
            return reply(b"User-agent: *\nAllow: /\n")
        if path == "/sitemap.xml" and self.has_sitemap:
            return self.sitemap("sitemapindex", "sitemap", [f"/map-{x}.xml" for x in self.paths])
        if path.startswith("/map-"):
            return self.sitemap("urlset", "url", self.paths[path[5:-4]])
        if path == "/":
            return article(path, more="".join(f'<a href="{x}">Read</a>' for x in pages[:150]))
        if path.startswith("/consent"):
            return html(COOKIES)
        return article(path) if path in pages else reply(b"", 404)


class Watcher:
    def __init__(self, cli, site, store):
        self.cli, self.site, self.store = cli, site, store

    def run(self, *more):
        self.site.requests.clear()
        given = "--store", self.store, "--deep", "--max-retry-wait", 0
        return self.cli("watch", self.site.url, *given, *more)

    def __call__(self, *more):
        result = self.run("--format", "json", *more)
        self.records = result.records
        return result.status, [each["kind"] for each in result.records]

    def is_quiet(self, *more):
        return self(*more) == QUIET and len(self.site.requests) <= 30

    def first_alerts(self, rounds):
        return next(filter(QUIET.__ne__, (self() for _ in range(rounds))), QUIET)

    def state(self, change=None):
        with open_writer(self.store) as writer:
            journal = Journal(writer)
            ((key, site),) = journal.state.sites.items()
            if change:
                journal.record([], {key: replace(site, deep=change(site.deep))}, [], [])
            return site.deep

    def age(self):
        old = {"day": date(2020, 1, 1), "rounds": ROUNDS_A_COUNT}
        self.state(lambda state: replace(state, large=replace(state.large, **old)))


@pytest.fixture
def site():
    with Paper(blog=80, shop=15, docs=8, legal=2) as server:
        yield server


@pytest.fixture
def watch(cli, site, tmp_path):
    return Watcher(cli, site, tmp_path / "store")


def noindex(path, agent):
    return article(path, NOINDEX)


FAULTS = {
    "noindex": (noindex, "page-noindex", "Google"),
    "Googlebot": (denying("Googlebot"), "server-refuses-allowed-bot", "Google"),
    "OAI-SearchBot": (denying("OAI-SearchBot"), "server-refuses-allowed-bot", "OpenAI"),
    "wall": (lambda *_: html(COOKIES), "page-without-own-text", "OpenAI"),
    "wall with a heading": (
        lambda path, _: html(f"<h1>{words(path, 5)}</h1>{COOKIES}"),
        "page-without-own-text",
        "OpenAI",
    ),
    "redirect": (lambda *_: redirect("/consent?token=SECRET123456"), "page-redirected", "Google"),
    "crawler's redirect": (
        denying("Googlebot", redirect("/consent?token=SECRET123456")),
        "server-refuses-allowed-bot",
        "Google",
    ),
    "shell": (
        lambda *_: html('<div id="root"></div><script src="/app.js"></script>'),
        "empty-without-javascript",
        "OpenAI",
    ),
    "staging": (
        lambda path, _: article(path, f'<link rel=canonical href="http://stage.localhost{path}">'),
        "canonical-faulty",
        "Google",
    ),
    "deleted": (lambda *_: reply(b"", 404), "page-unreachable", "Google"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_largest_part_is_told_in_the_next_round_once_and_so_is_its_return(watch, site, name):
    fault, rule, vendor = FAULTS[name]
    assert watch.is_quiet()
    site.faults["/blog/"] = fault
    assert watch() == (1, ["loss"])
    (part,) = watch.records[0]["parts"]
    assert (part["part"], part["pages"], part["is_new"]) == ("/blog/", 80, True)
    assert part["share"] == pytest.approx(80 / 105, abs=0.01)
    assert (vendor, rule) in {(each["vendor"], each["rule"]) for each in part["losses"]}
    assert "SECRET" not in json.dumps(watch.records) + repr(watch.state())
    assert watch() == QUIET
    assert len(site.requests) <= 30 or "redirect" in name
    site.faults.clear()
    assert watch() == (0, ["regain"])


@pytest.mark.parametrize("has_sitemap", [True, False])
def test_the_alert_names_the_part_its_share_who_loses_it_and_why(watch, site, has_sitemap):
    site.has_sitemap = has_sitemap
    assert watch.is_quiet()
    site.faults["/blog/"] = lambda *given: denying("Googlebot")(*given) or noindex(*given)
    result = watch.run()
    assert result.status == 1
    for said in ("In /blog/", "% of the site", "denies Googlebot (HTTP 403)", "noindex", "Google"):
        assert said in result.prose


@pytest.mark.usefixtures("all_crawlers")
def test_quiet_rounds_keep_to_the_budget_and_come_to_every_part_and_crawler(watch, site):
    asked = set()
    for _ in range(10):
        assert watch.is_quiet()
        asked |= {(each.path[:5], each.headers["User-Agent"]) for each in site.requests}
    assert {("/", agent) for agent in AGENTS.values()} <= asked
    assert {(part, AGENTS["Googlebot"]) for part in ("/blog", "/shop", "/docs")} <= asked
    watch.age()
    assert watch.is_quiet()
    assert "/sitemap.xml" in {each.path for each in site.requests}


def test_a_block_by_name_is_left_to_the_alert_on_the_file(watch, site):
    site.faults["/robots.txt"] = lambda *_: reply(b"User-agent: PerplexityBot\nDisallow: /\n")
    assert all(watch.is_quiet() for _ in range(3))
    site.faults["/robots.txt"] = lambda *_: reply(b"User-agent: *\nDisallow: /blog/\n")
    assert watch() == (1, ["change", "loss"])
    assert {each["stage"] for each in watch.records[1]["parts"][0]["losses"]} == {"allowed"}


def test_a_smaller_part_is_told_in_its_turn(watch, site):
    watch()
    site.faults["/docs/"] = noindex
    assert watch.first_alerts(2) == (1, ["loss"])
    (part,) = watch.records[0]["parts"]
    assert part["part"] == "/docs/"
    assert {"Google", "Microsoft"} <= {each["vendor"] for each in part["losses"]}


@pytest.mark.parametrize("name", ["deleted", "noindex", "Googlebot"])
def test_one_page_is_not_its_part(watch, site, name):
    watch()
    path = watch.state().large.parts[0].paths[0]
    site.faults[path] = lambda at, agent: at == path and FAULTS[name][0](at, agent)
    assert watch() == QUIET
    assert watch.is_quiet()


def test_pages_that_expire_give_way_to_those_now_listed(watch, site):
    watch()
    site.paths["blog"] = [f"/blog/new{n}" for n in range(80)]
    assert watch() == QUIET
    assert watch.is_quiet()


@pytest.mark.parametrize(("token", "rounds"), [("Googlebot", 1), ("ClaudeBot", 4)])
@pytest.mark.usefixtures("all_crawlers")
def test_a_denial_of_the_whole_site_is_one_refusal(watch, site, token, rounds):
    watch()
    site.faults["/"] = denying(token)
    assert watch.first_alerts(rounds) == (1, ["refusal"])
    assert watch.is_quiet()
    site.faults.clear()
    assert watch.first_alerts(9) == (0, ["admission"])


def test_a_cdn_that_denies_an_impostor_is_no_alert_and_hides_no_other(watch, site):
    site.faults["/"] = denying("Googlebot", reply(b"No", 403, [("cf-ray", "1")]))
    assert all(watch.is_quiet("--allow", "search") for _ in range(4))
    # As an earlier version recorded it.
    watch.state(lambda state: replace(state, refused={"Googlebot": "refused"}))
    assert watch.is_quiet("--allow", "search")
    site.faults["/blog/"] = noindex
    assert watch() == (1, ["loss"])
    assert "Google" in {each["vendor"] for each in watch.records[0]["parts"][0]["losses"]}


@pytest.mark.usefixtures("all_crawlers")
def test_a_wall_that_lets_crawlers_past_is_no_loss(watch, site):
    watch()
    site.faults["/blog/"] = lambda _, agent: agent not in AGENTS.values() and html(COOKIES)
    assert watch() == QUIET
    assert watch.is_quiet()


def test_the_first_round_after_an_upgrade_is_a_baseline(watch, site):
    watch()
    watch.state(lambda state: replace(state, large=None, next_crawler=0, unasked=[]))
    site.faults["/blog/"] = noindex
    assert [watch(), watch()] == [QUIET] * 2


def test_a_loss_against_the_policy_is_told_at_once_and_keeps_the_status(watch, site):
    site.faults["/blog/"] = noindex
    assert watch("--allow", "search") == (1, ["loss"])
    assert not watch.records[0]["parts"][0]["is_new"]
    assert watch("--allow", "search") == (1, [])
    site.faults.clear()
    assert watch("--allow", "search") == (0, ["regain"])


def test_a_part_that_leaves_the_sitemap_as_it_is_lost_stays_watched(watch, site):
    watch()
    watch.age()
    site.faults = {"/blog/": noindex, "/map-blog": lambda *_: site.sitemap("urlset", "url", [])}
    assert watch() == (1, ["loss"])
    site.faults.clear()
    assert watch.first_alerts(4) == (0, ["regain"])


@pytest.mark.usefixtures("all_crawlers")
def test_many_sitemaps_are_counted_over_several_rounds(watch, site):
    site.paths |= {x * 3: [f"/{x * 3}/a", f"/{x * 3}/b"] for x in "abcdefghijklmnopqrst"}
    assert all(watch.is_quiet() for _ in range(3))
    large = watch.state().large
    assert large.count is None
    assert (large.parts[0].name, large.parts[0].share) == ("/blog/", round(80 / 145, 4))
