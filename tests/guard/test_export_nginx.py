"""Exported rules in a real nginx."""

import itertools
import os
import re
import time

import pytest
from agreement import (
    ADDRESSES,
    BROWSERS,
    CHROME,
    SAMPLES,
    Request,
    answer,
    differences,
    drawn_requests,
    export,
    guard_for,
    real_guards,
    serving,
)
from export_cases import GPTBOT, HEADERS, LISTED, PATTERNS, PRIVATE, TARGETS
from nginx import FRONT_CONTROLLER, run_nginx

from botstance.guard.export.agent_regexes import common_browser
from botstance.guard.export.build import model_of
from botstance.registry import load_registry

REAL_ADDRESS = "set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For;"


def run(out, folder, site=FRONT_CONTROLLER, http=""):
    http = f"{REAL_ADDRESS} include {out}/http.conf; {http}"
    return run_nginx(f"include {out}/server.conf;", folder, site, http)


def disagreements(robots, requests, folder, **options):
    guard = guard_for(robots, folder, **options)
    with serving("nginx", run, guard, folder) as site:
        return differences(site, guard, requests)


def test_the_rules_agree_with_the_guard_on_real_files(tmp_path):
    for seed, (guard, folder) in enumerate(real_guards(tmp_path)):
        with serving("nginx", run, guard, folder) as site:
            assert differences(site, guard, drawn_requests(guard, seed=seed)) == [], folder
        assert (folder / "output.log").read_text() == ""


@pytest.mark.parametrize("half", [0, 1])
def test_a_header_names_the_same_bot_for_both(tmp_path, half):
    names = [each.token for each in load_registry().tokens]
    names += ["Baiduspider-Thing", "Googlebot-Thing", "HomeMadeBot", "Pinterest", "Mozilla", "Edg"]
    robots = "".join(
        f"User-agent: {name}\nDisallow: {'/' * ((number + half) % 2)}\n"
        for number, name in enumerate(names)
    )
    agents = [form.format(name) for name in names for form in HEADERS]
    agents += [*SAMPLES, *BROWSERS, "", "facebookexternalhit/1.1 Facebot Twitterbot/1.0"]
    assert (
        disagreements(robots, [Request("/", each, "10.0.0.1") for each in agents], tmp_path) == []
    )


def test_every_spelling_of_a_path_is_judged_alike(tmp_path):
    kinds = ("Disallow: {}", "Disallow: /\nAllow: {}")
    groups = [kind.format(pattern) for pattern in PATTERNS for kind in kinds]
    robots = "".join(f"User-agent: N{n}Bot\n{rules}\n" for n, rules in enumerate(groups))
    agents = [f"N{n}Bot" for n in range(len(groups))]
    requests = itertools.starmap(Request, itertools.product(TARGETS, agents))
    assert disagreements(robots, requests, tmp_path) == []


def test_forgeries_are_those_of_the_guard(tmp_path):
    lists = {"GPTBot": "192.0.2.0/25\n", "Googlebot": "192.0.2.64/26\n", "Claude-User": LISTED}
    agents = (*SAMPLES, "Google-Extended", "Claude-User", "Claude-User (claude-code/2.1)")
    addresses = (*ADDRESSES, "104.16.0.1", "127.0.0.9", "::ffff:192.0.2.70")
    requests = itertools.starmap(
        Request, itertools.product(("/", "/robots.txt"), agents, addresses)
    )
    assert disagreements(PRIVATE, requests, tmp_path, lists=lists) == []


def test_a_policy_and_a_file_both_hold(tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('training = { choice = "refuse", except = ["/p"] }\n')
    requests = [Request(to, by, LISTED) for to in ("/", "/p", "/private/") for by in SAMPLES]
    assert disagreements(PRIVATE, requests, tmp_path, policy=policy) == []


def test_a_denial_is_short_uncached_and_leaves_the_site_as_it_was(tmp_path):
    site = """
        error_page 403 404 /private/error;
        rewrite ^/moved /private/new last;
        location ~ . { return 404; }
        location = /private/new { return 200; }
        location = /private/error { return 200 "missing"; }
    """
    out = export("nginx", guard_for(PRIVATE, tmp_path), tmp_path / "rules")
    with run(out, tmp_path, site, "add_header X-Site kept always; expires 1d;") as nginx:
        closed = answer(nginx, Request("/private/new", GPTBOT, LISTED))
        forged = answer(nginx, Request("/", GPTBOT))
        moved = answer(nginx, Request("/moved", GPTBOT, LISTED))
        missing = answer(nginx, Request("/robots.txt", GPTBOT))
        inside = answer(nginx, Request("/botstance-denied/forged", CHROME))
    for denial, word in ((closed, b"blocks this URL"), (forged, b"does not come")):
        assert (denial.status, denial.getheader("Cache-Control")) == (403, "private, no-store")
        assert word in denial.body
    assert (moved.status, moved.getheader("X-Site")) == (200, "kept")
    assert (missing.status, missing.body, inside.status) == (404, b"missing", 404)


def test_a_dry_run_serves_and_logs(tmp_path):
    out = export("nginx", guard_for(PRIVATE, tmp_path), tmp_path / "rules", dry_run=True)
    log = "log_format why [$botstance_denial]; access_log why.log why;"
    requests = [Request("/", GPTBOT), Request("/private/", GPTBOT, LISTED), Request("/", CHROME)]
    with run(out, tmp_path, http=log) as site:
        assert {answer(site, each).status for each in requests} == {200}
    assert (tmp_path / "why.log").read_text().split() == ["[forged]", "[disallowed]", "[]"]


def test_several_sites_share_one_nginx_with_no_tuning(tmp_path):
    sites = ""
    for n in range(4):
        guard = guard_for(f"User-agent: *\nDisallow: /{n}\n", tmp_path / str(n))
        out = export("nginx", guard, tmp_path / str(n) / "rules", site=str(n))
        sites += f"include {out}/http.conf;"
    with run(tmp_path / "0" / "rules", tmp_path, http=sites.partition(";")[2]) as site:
        statuses = [answer(site, Request(f"/{n}", GPTBOT, LISTED)).status for n in range(4)]
    assert statuses == [403, 200, 200, 200]
    assert (tmp_path / "output.log").read_text() == ""


def test_a_list_stops_accusing_when_it_grows_old_with_no_reload(tmp_path):
    dated = '{"creationTime": "2020-01-01T00:00:00", "prefixes": [{"ipv4Prefix": "192.0.2.0/24"}]}'
    (tmp_path / "list.json").write_text(dated)
    end = int(time.time()) + 3
    os.utime(tmp_path / "list.json", (end - 7 * 86_400,) * 2)
    guard = guard_for(PRIVATE, tmp_path, {"GPTBot": tmp_path / "list.json"})
    with serving("nginx", run, guard, tmp_path) as site:
        assert answer(site, Request("/", GPTBOT)).status == 403
        time.sleep(end + 1.1 - time.time())
        assert answer(site, Request("/", GPTBOT)).status == 200
        assert answer(site, Request("/private/", GPTBOT)).status == 403


def test_text_of_a_file_stays_text(tmp_path):
    patterns = ('/a";}', "/b';return 200;", "/${host}$uri", "/c\\", "/(?<x>", "/d\x00e", "/f\x0bg")
    robots = "User-agent: *\n" + "".join(f"Disallow: {each}\n" for each in patterns)
    robots += 'User-agent: EvilBot"; } return 200; {\nDisallow: /\n'
    targets = ("/", '/a";}', "/b';return%20200;", "/${host}$uri", "/localhost", "/c%5C", "/(?<x>")
    requests = [Request(to, by, LISTED) for to in targets for by in (GPTBOT, "EvilBot")]
    assert disagreements(robots, requests, tmp_path) == []


def test_a_big_file_and_long_patterns_load_and_cost_no_backtracking(tmp_path):
    rules = [f"{'Allow' if n % 3 else 'Disallow'}: /section{n}/*/page{n % 7}" for n in range(9000)]
    rules += [
        "Disallow: /" + "*a" * 40 + "*z$",
        "Disallow: /" + "b" * 2000,
        "Allow: /" + "c" * 2000,
    ]
    names = "".join(f"User-agent: Numbered{n}Bot\n" for n in range(2000))
    targets = ("/section8997/x/page2", "/section1/x/page1", "/" + "b" * 2000, "/" + "c" * 2000)
    targets += ("/" + "a" * 7000 + "z", "/" + "a" * 7000 + "zy")
    agents = ("Numbered1999Bot", "Mozilla/5.0 (" + "1.1" * 2000 + "; Numbered7Bot)")
    requests = itertools.starmap(Request, itertools.product(targets, agents))
    assert disagreements(names + "\n".join(rules), requests, tmp_path) == []
    assert (tmp_path / "output.log").read_text() == ""


def test_the_quick_test_takes_common_browsers_and_no_bot_among_their_words(tmp_path):
    guard = guard_for(PRIVATE, tmp_path)
    quick = re.compile(common_browser(model_of(guard.rules, guard.verifier)))
    assert all(map(quick.match, BROWSERS[:3]))
    for browser, token in itertools.product(BROWSERS[:3], load_registry().tokens):
        for word in re.finditer(r"[A-Za-z]\w+|$", browser):
            agent = browser[: word.start()] + token.token + browser[word.end() :]
            assert not (quick.match(agent) and guard.names_bot(agent)), agent
