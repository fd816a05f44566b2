"""Crawlers under a browser's name are listed, and whoever a reader could be is not."""

import json
import random
import re
import subprocess
from ipaddress import ip_network
from pathlib import Path

import pytest
from generated_logs import START, combined
from generated_visitors import BROWSERS, Week
from nginx import run_nginx

from botstance import Verifier, read_logs
from botstance.errors import InputError
from botstance.logs.suspects import activity

ROBOTS = "User-agent: *\nDisallow: /old-archive/\nDisallow: /story/1\n"
PAGE = "https://site.example/story/0"
GOOGLE = "https://www.google.com/"


def get(address, target, time=0, referrer="-", agent=BROWSERS[0]):
    return combined(START + time, address, target, 200, 10, referrer, agent) + "\n"


def readers(count=10, assets=2):
    return "".join(
        get(f"81.0.{reader}.1", target, 60 * page, f"{PAGE}{page}")
        for reader in range(count)
        for page in range(4)
        for target in [f"/story/{page}", *["/a.css"] * assets]
    )


def crawl(*addresses, pages=200, **options):
    return "".join(
        get(addresses[page % len(addresses)], f"/story/{page}", 7 * page, **options)
        for page in range(pages)
    )


def flood(*addresses):
    return "".join(get(each, "//xmlrpc.php") for each in addresses * 120).replace("GET", "POST")


@pytest.fixture
def search(write):
    def search(log, verifier=None, **options):
        verifier = verifier or Verifier(offline=True)
        return read_logs(write(log, "a.log"), verifier=verifier, suspects=True, **options)

    return search


def listed(report):
    return [each.network for each in report.suspects]


@pytest.mark.parametrize("seed", range(2))
def test_generated_scrapers_are_found_and_no_reader_is(search, seed):
    week = Week(seed, has_assets=seed % 3 > 0)
    found, wrong = week.score(search(week.log()).suspects)
    assert not wrong
    assert found >= 8


def test_the_evidence_is_in_plain_words(search, write):
    (suspect,) = search(readers() + crawl("203.0.113.9"), robots=write(ROBOTS)).suspects
    assert (suspect.network, suspect.hits, suspect.bytes) == ("203.0.113.9/32", 200, 2_000)
    assert suspect.evidence == [
        "200 pages",
        "none of their images, styles or scripts, which readers load",
        "no referrers, so it follows no links",
        "a steady pace, pages 7 seconds apart",
        "200 pages in a row with no pause over 90 seconds",
        "111 requests for paths that robots.txt blocks",
    ]


def test_a_trail_of_referrers_under_changing_names_is_one_scraper(search):
    log = readers() + "".join(
        get("203.0.113.9", f"/s/{x + 1}", x * x, f"https://site.example/s/{x}", BROWSERS[x % 9])
        for x in range(200)
    )
    assert listed(search(log)) == ["203.0.113.9/32"]


@pytest.mark.parametrize(
    "referrer", ["https://site.example/s/{}", "https://google.com/search?q={}"]
)
def test_referrers_that_show_no_link_excuse_no_one(search, referrer):
    log = readers() + "".join(
        get("203.0.113.9", f"/s/{x}", x, referrer.format(x), BROWSERS[x % 9]) for x in range(200)
    )
    assert listed(search(log)) == ["203.0.113.9/32"]


def test_a_log_of_edges_gives_a_step_and_no_empty_list(cli, write, tmp_path):
    log = write(readers() + crawl("172.70.1.1"), "a.log")
    assert "--trusted-proxy private,cloudflare" in cli("logs", log, "--offline", "--suspects").out
    assert cli("logs", log, "--offline", "--format", "cidr", "-o", tmp_path / "out").status == 3
    assert not (tmp_path / "out").exists()


def test_a_log_that_hides_scrapers_gives_no_all_clear(cli, write):
    def said(log):
        return " ".join(cli("logs", write(log, "a.log"), "--offline", "--suspects").out.split())

    assert "No network showed" in said(readers())
    for log, why in [
        (readers() + crawl("172.70.1.1"), "Unknown: most requests came through a CDN"),
        (get("203.0.113.9", "/", 0, "-", BROWSERS[0]), "Unknown: the log shows too little"),
    ]:
        assert why in said(log)
        assert "No network showed" not in said(log)


@pytest.mark.parametrize("referrer", ["-", "https://www.google.com/"])
def test_pages_that_differ_only_in_their_query_are_pages(search, referrer):
    log = readers() + crawl("203.0.113.9", referrer=referrer)
    assert listed(search(log.replace("/story/", "/story.php?id="))) == ["203.0.113.9/32"]


def test_one_reader_does_not_shield_a_rotating_network(search):
    log = readers() + crawl(*(f"203.0.113.{each}" for each in range(1, 201)))
    report = search(log + get("203.0.113.100", "/a.css", referrer=PAGE))
    assert sum(each.addresses for each in report.suspects) == 199


def test_rotated_files_are_read_oldest_first(search, write):
    lines = (readers() + crawl("203.0.113.9")).splitlines(True)
    names = ["a.log.10", "a.log.2", "a.log.1", "a.log"]
    files = [write("".join(lines[80 * at : 80 * at + 80]), name) for at, name in enumerate(names)]
    split = read_logs(sorted(files), verifier=Verifier(offline=True), suspects=True)
    assert split.suspects == search("".join(lines)).suspects


def test_a_private_reader_with_a_warm_cache_is_not_listed(search):
    times = [day * 86_400 + page**3 % 997 * 7 for day in range(3) for page in range(60)]
    log = "".join(get("203.0.113.9", f"/story/{time}", time) for time in sorted(times))
    assert listed(search(readers() + log)) == []


@pytest.mark.parametrize("assets", [2, 0])
@pytest.mark.parametrize("addresses", [1, 8])
@pytest.mark.parametrize(("hours", "has_favourites"), [(1, True), (12, False), (72, False)])
def test_a_crowd_that_reads_a_page_each_is_not_listed(
    search, assets, addresses, hours, has_favourites
):
    draw = random.Random(0)
    log = readers(assets=assets)
    for time in sorted(draw.randrange(3600 * hours) for _ in range(300)):
        page = int(5_000 ** draw.random()) if has_favourites else draw.randrange(5_000)
        address = f"203.0.113.{draw.randint(1, addresses)}"
        log += get(address, f"/story/{page}", time, agent=draw.choice(BROWSERS))
    report = search(log)
    assert report.suspects == []
    assert any(f"{addresses} of the addresses" in each for each in report.suspects_unchecked)


@pytest.mark.parametrize("addresses", [1, 8])
def test_a_quick_sweep_under_many_browsers_is_no_crowd(search, addresses):
    draw = random.Random(0)
    log = readers() + "".join(
        get(f"203.0.113.{1 + page % addresses}", f"/story/{page}", time, "-", draw.choice(BROWSERS))
        for page, time in enumerate(sorted(draw.randrange(3600) for _ in range(300)))
    )
    assert [each.addresses for each in search(log).suspects] == [addresses]


@pytest.mark.parametrize("assets", [2, 0])
@pytest.mark.parametrize("follows_links", [True, False])
def test_a_long_steady_reader_is_not_listed(search, assets, follows_links):
    draw, log, time = random.Random(0), readers(assets=assets), 0
    for page in range(600):
        time += draw.randint(25, 35)
        referrer = f"https://site.example/comic/{page - 1}" if follows_links else "-"
        log += get("203.0.113.9", f"/comic/{page}", time, referrer)
    assert search(log).suspects == []


def test_a_suspects_visits_from_search_are_not_counted(search):
    pool = [f"203.0.113.{each}" for each in range(1, 50)]
    report = search(readers() + crawl(*pool, referrer=GOOGLE) + get("81.0.0.1", "/", 0, GOOGLE))
    assert [each.search_visits for each in report.referrals] == [1]


def test_a_few_assets_in_a_log_of_pages_convict_no_office(search):
    log = readers(30, assets=0) + readers(2).replace("81.0.", "81.1.")
    log += "".join(get("203.0.113.9", f"/s/{x}", x * x, agent=BROWSERS[x % 9]) for x in range(200))
    assert listed(search(re.sub(f"{PAGE}.", "-", log))) == []


def test_missing_lists_of_search_engines_are_named(search):
    assert any("Googlebot" in each for each in search(readers() + crawl("66.249.66.1")).unchecked)


def test_a_log_with_no_assets_proves_nothing_by_their_absence(search):
    report = search(readers(assets=0) + crawl("203.0.113.9"))
    assert not any("images" in each for each in report.suspects[0].evidence)
    assert any("few assets" in each for each in report.unchecked)


def test_a_block_never_holds_a_reader(search):
    pool = [f"203.0.113.{each}" for each in range(130, 250)]
    log = readers() + crawl(*pool, pages=360)
    assert listed(search(log)) == ["203.0.113.128/25"]
    reader = get("203.0.113.131", "/a.css", referrer=PAGE)
    found = listed(search(log + reader))
    assert found
    assert not any(ip_network(each).overlaps(ip_network("203.0.113.131")) for each in found)


def test_one_ipv6_subscriber_is_one_client(search):
    pool = [f"2001:db8:1:2::{each + 1:x}" for each in range(200)]
    assert listed(search(readers() + crawl(*pool))) == ["2001:db8:1:2::/64"]


@pytest.mark.parametrize("address", ["172.70.1.1", "10.0.0.7", "66.249.66.1", "proxy.example"])
def test_edges_proxies_and_verified_crawlers_are_never_listed(search, write, address):
    verifier = Verifier(offline=True, ranges={"GPTBot": write("66.249.66.0/24", "r.txt")})
    log = readers() + crawl(address) + flood(address) + get(address, "/old-archive/")
    assert listed(search(log, verifier, traps=["/old-archive/"])) == []


def test_a_trusted_proxy_gives_the_client(search):
    log = readers() + crawl("172.70.1.1").replace("\n", ' "203.0.113.9"\n')
    assert any("came through a CDN" in each for each in search(log).unchecked)
    assert listed(search(log, trusted_proxies=["cloudflare"])) == ["203.0.113.9/32"]


def test_monitors_open_tabs_apps_and_chromes_prefetches_are_not_listed(search):
    log = readers() + crawl("203.0.113.1", agent="Larder/3.1 CFNetwork/1490 Darwin/23")
    for tick in range(1_500):
        log += get("203.0.113.2", "/", 60 * tick)
        log += get("203.0.113.3", f"/news?_={tick}", 60 * tick, PAGE)
        log += get("203.0.113.4", "/beat", 15 * tick, PAGE).replace("GET", "POST")
    log += crawl("203.0.113.5") + get("203.0.113.5", "/.well-known/traffic-advice")
    report = search(log)
    assert (report.suspects, report.floods) == ([], [])


def test_a_flood_through_a_cdn_is_shown_without_its_edges(search):
    report = search(readers() + flood("172.70.1.1", "162.158.0.9"))
    (found,) = report.floods
    assert (found.path, found.hits, found.through_proxies) == ("/xmlrpc.php", 240, 240)
    assert report.suspects == []


def test_a_trap_is_proof_only_where_robots_txt_blocks_it(search, write):
    log = readers() + get("203.0.113.9", "/old-archive/a") + get("203.0.113.8", "/old-archives")
    (suspect,) = search(log, traps=["/old-archive"], robots=write(ROBOTS)).suspects
    assert (suspect.network, suspect.trapped) == ("203.0.113.9/32", 1)
    report = search(log, traps=["/old-archive"], robots=write("User-agent: *\nAllow: /\n"))
    assert report.suspects == []
    assert any("did not block it" in each for each in report.unchecked)
    with pytest.raises(InputError, match="no trap"):
        search(log, traps=["/"])


def test_a_trap_spares_an_office_and_readers_who_were_led_there(search):
    office = get("81.0.0.1", "/trap/", agent=BROWSERS[1])
    prefetches = "".join(get(f"81.0.{each}.1", "/trap/", referrer=PAGE) for each in range(5))
    for hits in (office, prefetches):
        report = search(readers() + hits, traps=["/trap/"])
        assert report.suspects == []
        assert any("prefetches" in each for each in report.unchecked)


def test_cuts_and_workers_change_nothing(search, monkeypatch):
    pool = [f"203.0.113.{each}" for each in range(1, 50)]
    log = readers() + crawl(*pool) + flood("81.9.0.1") + crawl("198.51.100.9", referrer=GOOGLE)
    whole = search(log, workers=1)
    assert len(whole.suspects) == 3
    monkeypatch.setattr("botstance.logs.reader.SHARD_BYTES", 9_000)
    assert search(log, workers=2) == whole


def test_past_the_limit_of_addresses_a_scraper_is_still_found(search, monkeypatch):
    monkeypatch.setattr(activity, "MOST_CLIENTS", 1_000)
    many = range(activity.MOST_CLIENTS + 1)
    log = "".join(get(f"20.{x >> 8}.{x & 255}.1", "/a.css") for x in many)
    report = search(readers() * 3 + crawl("203.0.113.9") + log)
    assert listed(report) == ["203.0.113.9/32"]
    assert any("forgotten" in each for each in report.unchecked)


def test_the_command_writes_cidrs_and_says_that_it_only_suspects(cli, write):
    log = write(readers() + crawl("203.0.113.9"), "a.log")
    result = cli("logs", log, "--offline", "--format", "cidr")
    assert result.out == "203.0.113.9/32\n"
    assert "Googlebot" in result.err
    text = " ".join(cli("logs", log, "--offline", "--suspects").out.split())
    assert "This is a suspicion" in text
    assert "--format cidr" in text
    assert json.loads(cli("logs", log, "--offline", "--format", "json").out)["suspects"] is None


@pytest.mark.parametrize(("network", "status"), [("127.0.0.0/24", 403), ("203.0.113.9/32", 200)])
def test_the_guides_recipe_denies_in_nginx(tmp_path, network, status):
    guide = Path(__file__).parents[2] / "docs/guides/catch-scrapers-that-pose-as-browsers.md"
    script = re.search(r"sed '(.*)' cidrs", guide.read_text())[1]
    rules = subprocess.check_output(["sed", script], input=f"{network}\n", text=True)
    (tmp_path / "index.html").write_text("a page")
    with run_nginx(rules, tmp_path, site=f"root {tmp_path};") as site:
        assert site.status("/", BROWSERS[0]) == status
