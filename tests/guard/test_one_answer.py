"""Servers deny no more than `Guard`, and it calls no more forged than `logs` does."""

import os
import random
import shlex
import time
from datetime import UTC, datetime
from typing import NamedTuple

import pytest
import real_data
from agreement import BROWSERS, SAMPLES, Request, answer, export, guard_for
from nginx import run_nginx
from web_servers import run_apache, run_caddy

import botstance
from botstance.guard.enforcer import Enforcer
from botstance.guard.http_request import HttpRequest as Sent
from botstance.net.settings import FetchSettings
from botstance.registry import load_registry
from botstance.verification.downloads import DAY
from botstance.verification.vendor_lists import ListCopy, VendorLists

ROBOTS = (
    "User-agent: *\nDisallow: /private/\n\nUser-agent: CCBot\nUser-agent: QuuxBot\nDisallow: /\n"
)
BOTS = {
    "GPTBot": ("192.0.2.0/25", "2001:db8:1::/48"),
    "Googlebot": ("192.0.2.64/26", "2001:db8:0:2::/64"),
    "CCBot": ("192.0.2.200/31",),
    "bingbot": ("192.0.2.128/26",),
    "ChatGPT-User": ("192.0.2.224/27",),
}
PROXY = "198.51.100.10"
ADDRESSES = (
    *("192.0.2.7", "192.0.2.70", "192.0.2.130", "192.0.2.201", "192.0.2.20", "192.0.2.230"),
    *("2001:db8:1::5", "2001:db8:0:2::1", "2001:db8:9::1", "10.1.2.3", "104.16.0.1"),
    *("203.0.113.9", "203.0.113.77", PROXY, PROXY, PROXY),
)
AGENTS = (
    *(each for each in SAMPLES if any(f"{name}/" in each for name in BOTS)),
    *(*BOTS, "Google-Extended", "QuuxBot/1", "iTMS", "Googlebot-Extended", BROWSERS[3]),
)
EXEMPT = ("/feeds/", "/private/open", "203.0.113.64/26", "2001:db8:9::/48", "ChatGPT-User")
TARGETS = ("/", "/", "/private/a", "/private/open", "/feeds/a", "/feeds/../private/", "/robots.txt")
SERVERS = ("nginx", "apache", "caddy")


class Drawn(NamedTuple):
    request: Request
    header: str
    hops: str

    @property
    def headers(self):
        return {"User-Agent": self.request.agent} | ({self.header: self.hops} if self.hops else {})


def seeds(usual, swept):
    return [pytest.param(n, marks=[pytest.mark.sweep] * (n >= usual)) for n in range(swept)]


def save_list(folder, url, text, days=0):
    then = int(time.time() - days * DAY)
    VendorLists(folder, FetchSettings()).saved.save(
        url, ListCopy(url, text, fetched=then, tried=then)
    )


def drawn_guard(chance, folder):
    """Each bot has a given list, a saved one, both or neither, each of some age."""
    folder.mkdir(exist_ok=True)
    given = {}
    for token, networks in BOTS.items():
        if chance.random() < 0.4:
            given[token] = folder / f"{token}.txt"
            given[token].write_text(networks[0] + "\n")
            os.utime(given[token], (time.time() - chance.choice((0, 5, 8, 80)) * DAY,) * 2)
        if chance.random() < 0.8:
            url = load_registry()[token].verification.range_urls[0]
            save_list(folder, url, "\n".join(networks) + "\n", chance.choice((0, 0, 5, 8, 80)))
    return guard_for(ROBOTS, folder, given, exempt=chance.sample(EXEMPT, chance.randrange(4)))


def drawn(chance, count):
    for _ in range(count):
        hops = chance.choices([*ADDRESSES, "unknown"], k=chance.choice((0, 0, 1, 1, 2, 3)))
        header = chance.choice(["X-Forwarded-For"] * 3 + ["X-Real-IP", "Forwarded"])
        form = chance.choice(("{}", "{}", "{}:4711")) if header != "Forwarded" else 'for="{}"'
        spelt = [form.format(f"[{x}]" if ":" in x and form != "{}" else x) for x in hops]
        request = Request(*map(chance.choice, (TARGETS, AGENTS, ADDRESSES)))
        yield Drawn(request, header, chance.choice((", ", ",")).join(spelt))


def running(server, out, folder):
    """Each takes the address of its peer from a header that no proxy uses."""
    if server == "nginx":
        http = f'set_real_ip_from 127.0.0.1; real_ip_header X-Peer; include "{out}/http.conf";'
        return run_nginx(f'include "{out}/server.conf";', folder, http=http)
    if server == "apache":
        rules = f'RemoteIPHeader X-Peer\nInclude "{out}/site.conf"'
        return run_apache(rules, folder, ("setenvif", "headers", "remoteip", "alias"))
    # Caddy 2.6 has no such setting: X-Forwarded-For gives the peer, and X-Hops stands in for it.
    text = (out / "site.caddy").read_text().replace("not remote_ip ", "not remote_ip forwarded ")
    (out / "site.caddy").write_text(text.replace("header.x-forwarded-for}", "header.x-hops}"))
    return run_caddy(f'import "{out}/site.caddy"', folder)


def status_of(server, site, case):
    request, header, hops = case
    if server == "caddy":
        name = header.replace("X-Forwarded-For", "X-Hops")
        return answer(site, request, f"{name}: {hops}\r\n" * bool(hops)).status
    return answer(site, request, f"{header}: {hops}\r\n" * bool(hops), "X-Peer").status


@pytest.mark.parametrize("seed", seeds(2, 6))
@pytest.mark.parametrize("server", SERVERS)
def test_a_server_never_denies_what_the_guard_serves(server, seed, tmp_path):
    chance = random.Random(seed)
    guard, denied, missed = drawn_guard(chance, tmp_path), 0, 0
    with running(server, export(server, guard, tmp_path / "rules"), tmp_path) as site:
        for case in drawn(chance, 400):
            target, _, address = case.request
            status, decided = (
                status_of(server, site, case),
                guard.decide(address, target, case.headers),
            )
            assert status < 500 and not (status == 403 and decided.allowed), case
            denied += status == 403
            missed += status != 403 and not decided.allowed
    assert denied > 10 * missed and denied > 20


@pytest.mark.parametrize("seed", seeds(4, 12))
def test_the_guard_says_forged_only_where_logs_does(seed, tmp_path):
    chance = random.Random(seed)
    guard, proxies = drawn_guard(chance, tmp_path), chance.choice(([], [PROXY], ["private"]))
    front, now, forged = Enforcer(guard, False, proxies), datetime.now(UTC), 0
    for (target, agent, address), _, hops in drawn(chance, 150):
        line = f'{address} - - [{now:%d/%b/%Y:%H:%M:%S %z}] "GET {target} HTTP/1.1" 200 9 "-"'
        hops = hops.replace('"', "")
        (tmp_path / "access.log").write_text(f'{line} "{agent}" "{hops or "-"}"\n')
        headers = {"user-agent": agent, "x-forwarded-for": hops}
        if front.decide(Sent(address, "http", target, headers, "GET")).identity == "forged":
            forged += 1
            report = botstance.read_logs(
                tmp_path / "access.log", verifier=guard.verifier, trusted_proxies=proxies
            )
            assert [bot.forged for bot in report.bots] == [1], (address, agent, hops)
    assert forged


REAL_LISTS = {
    "Amazonbot": "amazonbot",
    "Amzn-SearchBot": "amzn-searchbot",
    "Amzn-User": "amzn-user",
    "ClaudeBot": "anthropic",
    "Applebot": "applebot",
    "bingbot": "bingbot",
    "CCBot": "ccbot",
    "ChatGPT-User": "chatgpt-user",
    "Googlebot": "common-crawlers",
    "DuckAssistBot": "duckassistbot",
    "DuckDuckBot": "duckduckbot",
    "Google-Agent": "google-user-triggered-agents",
    "Google-GeminiNotebook": "google-user-triggered-fetchers",
    "GPTBot": "gptbot",
    "MistralAI-Index": "mistral-ai-index",
    "MistralAI-User": "mistral-ai-user",
    "OAI-AdsBot": "oai-adsbot",
    "OAI-SearchBot": "oai-searchbot",
    "ShapBot": "parallel-shapbot",
    "Perplexity-User": "perplexity-user",
    "PerplexityBot": "perplexitybot",
    "AdsBot-Google": "special-crawlers",
}


@pytest.mark.parametrize("server", SERVERS)
def test_an_export_with_every_real_list_starts_and_stops_a_forged_googlebot(
    server, cli, write, tmp_path, cache_folder
):
    for token, name in REAL_LISTS.items():
        url = load_registry()[token].verification.range_urls[0]
        save_list(cache_folder, url, real_data.path(f"ipranges/{name}.json").read_text())
    out = tmp_path / "my rules"
    options = "--robots", write(ROBOTS), "--offline", "--out", out, "--format", "json"
    [report] = cli("guard", "export", server, *options).records
    steps = (each.rpartition(":")[2].rstrip(";") for each in report["install"] if str(out) in each)
    assert [shlex.split(each)[1] for each in steps] == report["files"]
    cases = [
        Drawn(Request("/", "Googlebot/2.1", "66.249.66.1"), "", ""),
        Drawn(Request("/", "Googlebot/2.1", PROXY), "X-Forwarded-For", "66.249.66.1"),
        Drawn(Request("/", "bingbot/2.0", PROXY), "", ""),
        Drawn(Request("/", "Googlebot/2.1", PROXY), "", ""),
        Drawn(Request("/", "Amazonbot/0.1", PROXY), "X-Forwarded-For", "66.249.66.1"),
    ]
    with running(server, out, tmp_path) as site:
        denied = [status_of(server, site, each) == 403 for each in cases]
    assert denied == [False, False, False, True, True]


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize(
    ("status", "name", "value"),
    [
        (429, "Retry-After", "3600"),
        (
            402,
            "Link",
            '<https://a.test/l%20%24%7Bx%7D%27.xml>; rel="license"; type="application/rsl+xml"',
        ),
    ],
)
def test_a_server_answers_with_the_chosen_status(server, status, name, value, tmp_path):
    guard = guard_for("License: https://a.test/l%20${x}'.xml\n" + ROBOTS, tmp_path, status=status)
    with running(server, export(server, guard, tmp_path / "rules"), tmp_path) as site:
        denial = answer(site, Request("/", "CCBot"))
        assert answer(site, Request("/", BROWSERS[0])).getheader(name) is None
    assert (denial.status, denial.getheader(name)) == (status, value)
    assert b"blocks this URL" in denial.body


def test_two_sites_in_one_nginx_keep_their_own_rules_with_no_flag(cli, write, tmp_path):
    for name, robots in (("www", ROBOTS), ("staging", "User-agent: *\nDisallow: /\n")):
        options = "--robots", write(robots, f"{name}.txt"), "--offline", "--out", tmp_path / name
        assert cli("guard", "export", "nginx", *options).status == 0
    http = "include www/http.conf; include staging/http.conf;"
    for name, status in (("www", 200), ("staging", 403)):
        with run_nginx(f"include {name}/server.conf;", tmp_path, http=http) as site:
            assert answer(site, Request("/", "GPTBot")).status == status
