"""Exported rules in a real nginx, Caddy and Apache."""

import itertools
import os
import time

import pytest
from agreement import (
    ADDRESSES,
    BROWSERS,
    CHROME,
    SAMPLES,
    STRANGER,
    Request,
    answer,
    differences,
    guard_for,
    running,
)
from export_cases import GPTBOT, HEADERS, LISTED, PATTERNS, PRIVATE, TARGETS

from botstance.guard.export import build
from botstance.registry import load_registry

ALL = pytest.mark.parametrize("server", ["nginx", "caddy", "apache"])
# nginx has its own forms of these, in test_export_nginx.py.
NOT_NGINX = pytest.mark.parametrize("server", ["caddy", "apache"])


def disagreements(server, robots, requests, folder, **options):
    guard = guard_for(robots, folder, **options)
    with running(server, guard, folder) as site:
        return differences(site, guard, requests)


def crossed(*choices):
    return itertools.starmap(Request, itertools.product(*choices))


@pytest.mark.parametrize("half", [0, 1])
@ALL
def test_a_header_names_the_same_bot_for_both(server, tmp_path, half):
    names = [each.token for each in load_registry().tokens][:: 1 if server == "nginx" else 3]
    names += ["Baiduspider-Thing", "Googlebot-Thing", "HomeMadeBot", "Pinterest", "Mozilla", "Edg"]
    robots = "".join(
        f"User-agent: {name}\nDisallow: {'/' * ((number + half) % 2)}\n"
        for number, name in enumerate(names)
    )
    agents = [form.format(name) for name in names for form in HEADERS] + [*SAMPLES, *BROWSERS, ""]
    agents.append("facebookexternalhit/1.1 Facebot Twitterbot/1.0")
    assert disagreements(server, robots, crossed(["/"], agents, ["10.0.0.1"]), tmp_path) == []


@ALL
def test_every_spelling_of_a_path_is_judged_alike(server, tmp_path):
    kinds = ("Disallow: {}", "Disallow: /\nAllow: {}")
    # Caddy reads whole characters, and these two end inside one.
    patterns = [each for each in PATTERNS if server != "caddy" or "C3" not in each]
    groups = [kind.format(pattern) for pattern in patterns for kind in kinds]
    robots = "".join(f"User-agent: N{n}Bot\n{rules}\n" for n, rules in enumerate(groups))
    agents = [f"N{n}Bot" for n in range(len(groups))]
    # To Caddy a `#` is part of the path, and Apache refuses it.
    targets = [
        each for each in TARGETS if server == "nginx" or (len(each) < 40 and "#" not in each)
    ]
    assert disagreements(server, robots, crossed(targets, agents), tmp_path) == []


@NOT_NGINX
def test_a_path_too_deep_to_resolve_is_judged_as_it_was_sent(server, tmp_path):
    with running(server, guard_for(PRIVATE, tmp_path), tmp_path) as site:
        climbing = "/x/.." * 30 + "/private/"
        assert answer(site, Request(climbing, GPTBOT, LISTED)).status != 403
        assert answer(site, Request(f"/private/{climbing}", GPTBOT, LISTED)).status == 403
        assert answer(site, Request("/image" + "%2Fa" * 30, GPTBOT, LISTED)).status != 403


@ALL
def test_forgeries_are_those_of_the_guard(server, tmp_path):
    lists = {"GPTBot": "192.0.2.0/25\n", "Googlebot": "192.0.2.64/26\n", "Claude-User": LISTED}
    agents = (*SAMPLES, "Google-Extended", "Claude-User", "Claude-User (claude-code/2.1)")
    addresses = (
        *ADDRESSES,
        "104.16.0.1",
        "127.0.0.9",
        *["::ffff:192.0.2.70"] * (server == "nginx"),
    )
    requests = [*crossed(["/"], agents, addresses), *crossed(["/robots.txt"], agents)]
    assert disagreements(server, PRIVATE, requests, tmp_path, lists=lists) == []


@ALL
def test_a_signed_request_is_not_called_forged(server, tmp_path):
    guard = guard_for(PRIVATE, tmp_path, {"Google-Agent": LISTED})
    with running(server, guard, tmp_path) as site:
        assert answer(site, Request("/", "Google-Agent/1")).status == 403
        assert answer(site, Request("/", "Google-Agent/1"), "Signature: a=:b:\r\n").status != 403


@ALL
def test_a_policy_and_a_file_both_hold(server, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('training = { choice = "refuse", except = ["/p"] }\n')
    requests = crossed(("/", "/p", "/private/"), SAMPLES, [LISTED])
    assert disagreements(server, PRIVATE, requests, tmp_path, policy=policy) == []


@NOT_NGINX
def test_a_denial_is_short_uncached_and_comes_before_the_sites_own_handlers(server, tmp_path):
    with running(server, guard_for(f"{PRIVATE}Disallow: /old", tmp_path), tmp_path) as site:
        closed = answer(site, Request("/private/new", GPTBOT, LISTED))
        rewritten = answer(site, Request("/old", GPTBOT, LISTED))
        forged = answer(site, Request("/private/new", GPTBOT))
        served = answer(site, Request("/private/new", CHROME))
    for denial, word in ((closed, b"blocks"), (rewritten, b"blocks"), (forged, b"does not come")):
        assert (denial.status, denial.getheader("Cache-Control")) == (403, "private, no-store")
        assert word in denial.body
    assert served.status != 403
    assert not served.getheader("Vary") and not served.getheader("Cache-Control")


@NOT_NGINX
def test_a_dry_run_serves_and_tells(server, tmp_path):
    requests = [Request("/private/", GPTBOT, each) for each in (STRANGER, LISTED)]
    requests.append(Request("/", CHROME))
    with running(server, guard_for(PRIVATE, tmp_path), tmp_path, dry_run=True) as site:
        answers = [answer(site, each) for each in requests]
    assert 403 not in [each.status for each in answers]
    told = [each.getheader("Botstance-Would-Deny") for each in answers]
    assert told == ["forged", "disallowed", None]


@ALL
def test_a_list_stops_accusing_when_it_grows_old_with_no_reload(server, tmp_path, monkeypatch):
    # Apache reads local time, and gives up latest in the zone that is furthest west.
    monkeypatch.setenv("TZ", "WEST+12")
    now, lists = time.time(), {}
    for token, seconds_left in (("GPTBot", -2), ("ClaudeBot", 60)):
        lists[token] = tmp_path / token
        lists[token].write_text("192.0.2.0/24\n")
        os.utime(lists[token], (now + seconds_left - 7 * 86_400,) * 2)
    # The export is of an hour ago, when both lists were fresh.
    monkeypatch.setattr(build, "clock", lambda: now - 3600)
    with running(server, guard_for(PRIVATE, tmp_path, lists), tmp_path) as site:
        assert answer(site, Request("/", "ClaudeBot/1.0")).status == 403
        assert answer(site, Request("/", GPTBOT)).status != 403
        assert answer(site, Request("/private/", GPTBOT)).status == 403


@ALL
def test_a_forwarded_address_in_a_wide_block_is_no_forgery(server, tmp_path):
    with running(
        server, guard_for(PRIVATE, tmp_path, {"GPTBot": "17.0.0.0/8\n"}), tmp_path
    ) as site:
        for hop, is_denied in (("17.1.2.3", False), ("117.1.2.3", True)):
            status = answer(site, Request("/", GPTBOT), f"X-Real-IP: {hop}\r\n").status
            assert (status == 403) == is_denied, hop


@ALL
def test_text_of_a_file_or_a_request_stays_text(server, tmp_path):
    patterns = (
        "/{$HOME}",
        "/{env.HOME}",
        "/${HOME}",
        "/b?%{TIME}",
        "/c`}",
        "/d\"'>",
        "/e\\",
        "/$1",
        '/a";}',
        "/b';return%20200;",
        "/${host}$uri",
        "/(?<x>",
    )
    robots = "User-agent: *\n" + "".join(f"Disallow: {each}\n" for each in patterns)
    robots += "Disallow: /f\x00g\nDisallow: /h\x0b</If>\nDisallow: /i\u2028respond 200\n"
    robots += 'User-agent: EvilBot`" {$HOME} } respond 200 {\nDisallow: /\n'
    robots += 'User-agent: EvilBot"; } return 200; {\nDisallow: /\n'
    targets = (*patterns, "/", str(tmp_path), "/{http.request.host}", "/localhost", "/e%5C")
    guard = guard_for(robots + "User-agent: *\nDisallow: /localhost", tmp_path)
    with running(server, guard, tmp_path) as site:
        assert differences(site, guard, crossed(targets, (GPTBOT, "EvilBot"), [LISTED])) == []
        posing = "botstance_sent: /robots.txt\r\nbotstance_bots: 99\r\n"
        assert answer(site, Request("/localhost", GPTBOT, LISTED), posing).status == 403


@ALL
def test_a_file_that_closes_nothing_loads(server, tmp_path):
    requests = crossed(["/"], (CHROME, GPTBOT, "Google-Extended"))
    assert disagreements(server, "", requests, tmp_path, lists={}) == []


@ALL
def test_a_big_file_and_long_patterns_load_and_cost_no_backtracking(server, tmp_path):
    rules = [f"{'Allow' if n % 3 else 'Disallow'}: /section{n}/*/page{n % 7}" for n in range(1500)]
    rules += ["Disallow: /" + "*a" * 40 + "*z$", "Disallow: /?" + "b" * 2000]
    rules += ["Allow: /?" + "c" * 2000]
    names = "".join(f"User-agent: Numbered{n}Bot\n" for n in range(400))
    targets = ("/section1497/x/page6", "/section1/x/page1", "/?" + "b" * 2000, "/?" + "c" * 2000)
    targets += ("/?" + "a" * 7000 + "z", "/?" + "a" * 7000 + "zy")
    agents = ("Numbered399Bot", "Mozilla/5.0 (" + "1.1" * 2000 + "; Numbered7Bot)")
    assert disagreements(server, names + "\n".join(rules), crossed(targets, agents), tmp_path) == []
    assert server != "nginx" or (tmp_path / "output.log").read_text() == ""
