"""Other bots, visits from assistants, shares, forgers' networks and stopped violations."""

import json
import pickle
import random

import pytest

import botstance
from botstance.logs.counts import traffic
from botstance.logs.counts.user_agents import OtherBots
from botstance.registry import load_registry
from botstance.verification import Verifier

REGISTRY = load_registry()
ENGINE = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.0.0"
PERSON = f"Mozilla/5.0 (X11; Linux x86_64) {ENGINE} Safari/537.36"
CHATGPT = "https://chatgpt.com/"


def line(agent=PERSON, target="/a", referer="-", status=200, size=100, client="8.8.4.4", host=""):
    return (
        f'{host} {client} - - [01/Dec/2026:09:00:00 +0000] "GET {target} HTTP/1.1" {status} {size}'
        f' "{referer}" "{agent}"\n'
    ).lstrip()


@pytest.fixture
def read(tmp_path):
    def read(*lines, robots=None, **options):
        (tmp_path / "log").write_text("".join(lines))
        ranges = tmp_path / "ranges.json"
        ranges.write_text(json.dumps({"prefixes": [{"ipv4Prefix": "8.8.4.0/24"}]}))
        if robots:
            options["robots"] = tmp_path / "robots.txt"
            options["robots"].write_text(robots)
        verifier = Verifier(REGISTRY, ranges={"GPTBot": ranges}, offline=True)
        return botstance.read_logs(tmp_path / "log", verifier=verifier, **options)

    return read


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.com/)", "MJ12bot"),
        ("Mozilla/5.0 (compatible; Quill/1.0; +https://example.com/about)", "Quill"),
        (f"{PERSON} LanternBot/2.0", "LanternBot"),
        ("Lantern Web Crawler 1.0", "Lantern Web Crawler"),
        ("python-requests/2.32 lantern-spider", "lantern-spider"),
        ("curl/8.5.0", "curl"),
        ("Lantern/1.0 Googlebot/2.1", "Lantern"),
        (PERSON.replace("Chrome", "HeadlessChrome"), "HeadlessChrome"),
        ("<b>=Lantern\x1bBot</b>", "Bot"),
        (f"{PERSON} newsai/1.0", "newsai"),
        ("Mozilla/5.0 (Java) outbrain", "outbrain"),
        ("Riddler (http://riddler.io/about)", "Riddler"),
        (f"{PERSON} Grammarly/1.2", ""),
        (PERSON, ""),
        (f"Mozilla/5.0 (Linux; Android 10; CUBOT X30) {ENGINE} Mobile Safari/537.36", ""),
        (f"Mozilla/5.0 (Linux; Android 15; Pixel Build/AP3A.240617.008) {ENGINE}", ""),
        (f"Mozilla/5.0 (Linux; Android 14; K; wv) {ENGINE} Safari/537.36 MetaIAB Facebook", ""),
        (f"Mozilla/5.0 (Macintosh) Code/1.99.0 {ENGINE} Electron/39.0 Safari/537.36", ""),
        (f"{PERSON} Viber/20.1", ""),
        (f"{PERSON} SogouMobileBrowser/5.0", ""),
        ("Tweetbot/7 CFNetwork/1498 Darwin/23.6.0", ""),
    ],
)
def test_a_header_is_named_only_if_it_declares_a_bot(agent, name):
    assert OtherBots(REGISTRY).name_of(agent) == name


def test_other_bots_are_judged_only_where_the_file_names_them(read):
    report = read(
        line("QuuxBot/1.0", "/private"),
        line("quuxbot/1.1", "/private", status=403),
        line("QuuxBot/1.0", "/open"),
        line("curl/8.0", "/private", size=600),
        line(),
        line("Lynx/2.9", size=0),
        robots="User-agent: *\nUser-agent: QuuxBot\nUser-agent: Mozilla\nUser-agent: Lynx\n"
        "Disallow: /private\n",
    )
    quux, curl = report.other_bots
    assert (quux.name, quux.hits, quux.bytes, quux.violations) == ("QuuxBot", 3, 300, 2)
    assert (quux.violations_served, quux.violations_stopped) == (1, 1)
    assert (curl.violations, curl.share_of_bytes, quux.share_of_requests) == (None, 0.6, 0.5)
    assert not report.is_unknown


@pytest.mark.parametrize(
    ("request_", "visits"),
    [
        ({"referer": CHATGPT}, 1),
        ({"referer": "https://WWW.perplexity.ai:443/search"}, 1),
        ({"referer": "android-app://ai.perplexity.app.android/"}, 1),
        ({"target": "/a?x=1&utm_source=chatgpt.com"}, 1),
        ({"target": "/a?utm_source=chatgpt.com", "referer": CHATGPT}, 1),
        ({"referer": "https://chatgpt.com.example.com/"}, 0),
        ({"referer": "https://notchatgpt.com/?chatgpt.com"}, 0),
        ({"referer": "https://example.com/a?utm_source=chatgpt.com"}, 0),
        ({"target": "/a?not_utm_source=chatgpt.com"}, 0),
        ({"target": "/logo.png", "referer": CHATGPT}, 0),
        ({"referer": CHATGPT, "status": 301}, 0),
        ({"referer": CHATGPT, "agent": "curl/8.0"}, 0),
        ({"referer": CHATGPT, "agent": "ChatGPT-User/1.0"}, 0),
    ],
)
def test_a_visit_is_one_page_view_by_a_person(read, request_, visits):
    # The first lines of a file take another path, since their addresses are sampled.
    report = read(line(**request_), line() * 600, line(**request_))
    assert sum(each.visits for each in report.referrals) == 2 * visits
    assert (report.requests, report.bytes) == (602, 60_200)


@pytest.mark.parametrize("order", [1, -1])
def test_each_android_app_is_told_from_the_others(read, order):
    apps = ["ai.perplexity.app.android", "com.google.android.gm", "com.linkedin.android"]
    report = read(*(line(referer=f"android-app://{app}/") for app in apps[::order]))
    assert [(each.vendor, each.visits) for each in report.referrals] == [("Perplexity", 1)]


def test_forged_requests_are_no_crawls_and_are_grouped_by_network(read):
    forgers = ["9.9.9.1", "9.9.9.2", "9.9.9.2"]
    report = read(
        *(line("GPTBot/1.2", status=status) for status in (200, 403, 403, 404)),
        *(line("GPTBot/1.2", client=client) for client in forgers),
        line(referer=CHATGPT) * 2,
        robots="User-agent: GPTBot\nDisallow: /\n",
    )
    (referral,), (network,), (bot,) = report.referrals, report.forger_networks, report.bots
    assert (referral.visits, referral.crawls, referral.crawls_per_visit) == (2, 4, 2)
    assert (network.network, network.hits, network.addresses) == ("9.9.9.0/24", 3, 2)
    assert (bot.violations_served, bot.violations_stopped, bot.violations_other) == (1, 2, 1)


def test_host_applies_to_every_count(read):
    lines = [
        line(host=host, **request)
        for host in ("a.example", "b.example")
        for request in ({"referer": CHATGPT}, {"agent": "curl/8.0"}, {})
    ]
    report = read(*lines, host="a.example")
    assert (report.requests, report.other_bots[0].hits, report.referrals[0].visits) == (3, 1, 1)


def test_a_log_with_no_referer_claims_no_zero(read):
    report = read("/a GPTBot/1.2\n", log_format="$request_uri $http_user_agent")
    assert report.referrals == []
    assert any("no Referer field" in each for each in report.unchecked)


def test_too_many_names_give_one_result_in_any_order():
    names = [f"n{number}bot" for number in range(3 * traffic.MOST_NAMES)] * 2
    results = []
    for parts in (1, 3):
        random.Random(parts).shuffle(names)
        whole = traffic.Traffic()
        for start in range(parts):
            part = traffic.Traffic()
            for name in names[start::parts]:
                part.other(name, False).hits += 1
            whole.merge(pickle.loads(pickle.dumps(part)))
        whole.trim()
        results.append(({key: each.hits for key, each in whole.others.items()}, whole.rest.hits))
    assert results[0] == results[1]
    assert set(results[0][0].values()) == {2}


@pytest.mark.parametrize(
    ("referer", "target", "visits"),
    [
        ("https://www.google.com/", "/a", (0, 1)),
        ("https://www.google.co.uk/", "/a?b=1", (0, 1)),
        ("android-app://com.google.android.googlequicksearchbox/", "/a", (0, 1)),
        ("https://gemini.google.com/", "/a", (1, 0)),
        ("https://www.google.com/", "/a?utm_source=gemini", (1, 0)),
        ("https://www.google.com/", "/a?gclid=1", (0, 0)),
        ("https://www.google.com/", "/a.png", (0, 0)),
        ("https://mail.google.com/", "/a", (0, 0)),
        ("https://google.example/", "/a", (0, 0)),
    ],
)
def test_search_crawls_stand_against_search_visits(read, referer, target, visits):
    (google,) = read(line("Googlebot/2.1"), line(target=target, referer=referer)).referrals
    assert (google.visits, google.search_visits, google.search_crawls) == (*visits, 1)


@pytest.mark.parametrize(
    ("client", "sent", "counted"),
    [("9.9.9.9", 100, 100), ("9.9.9.9", 101, 0), ("10.0.0.1", 101, 101)],
)
def test_one_browser_does_not_come_from_search_all_day(read, client, sent, counted):
    referer = "https://www.google.com/"
    report = read(line(referer=referer, client=client) * sent, line(referer=referer))
    assert report.referrals[0].search_visits == counted + 1
    assert any("101 visits from search" in each for each in report.notes) == (not counted)


def test_the_sites_own_traffic_stands_apart(read):
    wordpress = "WordPress/6.7.1; https://site.example"
    report = read(
        line(wordpress, "/wp-cron.php?doing_wp_cron=1"),
        line(wordpress, "/", host="www.site.example"),
        line(wordpress, "/feed/", host="other.example"),
        line("kube-probe/1.30"),
    )
    assert [(each.name, each.hits) for each in report.own_traffic] == [
        ("WordPress calling itself", 2),
        ("Health checks", 1),
    ]
    assert [(each.name, each.hits) for each in report.other_bots] == [("WordPress", 1)]
