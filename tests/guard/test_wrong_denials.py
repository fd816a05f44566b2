"""People, services and classic search are served, and `logs` does not accuse them."""

import lzma
import random

import pytest
import real_data
from agreement import STRANGER, guard_for

import botstance
from botstance.registry import load_registry
from botstance.stance.parsed import parse_file
from botstance.stance.unlisted_bots import NamedGroups, UnlistedBots

CLOSED = "User-agent: *\nDisallow: /\n"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
TOOLS = ("Wget/", "Lightpanda/")
SERVICES = (
    "Mozilla/5.0 (Windows NT 5.1; rv:11.0) Gecko Firefox/11.0 (via ggpht.com GoogleImageProxy)",
    "Google-Cloud-Tasks",
    "AppEngine-Google; (+http://code.google.com/appengine)",
    "iTMS",
    "facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)",
    "Twitterbot/1.0",
)


def answers(robots, agent, folder, address=STRANGER, forwarded=""):
    """Whether the guard denies a request for /a, and whether `logs` counts it against anyone."""
    guard = guard_for(robots, folder)
    headers = {"User-Agent": agent} | ({"X-Forwarded-For": forwarded} if forwarded else {})
    line = f'{address} - - [02/Jan/2026:05:00:00 +0000] "GET /a HTTP/1.1" 200 9 "-" "{agent}"'
    (folder / "access.log").write_text(f'{line} "{forwarded or "-"}"\n')
    report = botstance.read_logs(
        folder / "access.log", robots=folder / "robots.txt", verifier=guard.verifier
    )
    charges = [each.violations + each.forged for each in report.bots]
    charges += [each.violations for each in report.other_bots]
    return not guard.decide(address, "/a", headers).allowed, any(charges)


@pytest.fixture(scope="module")
def people():
    with lzma.open(real_data.path("agents/people.tsv.xz"), "rt", encoding="utf-8") as file:
        agents = [line.rstrip("\n").partition("\t")[2] for line in file]
    return [each for each in agents if not each.startswith(TOOLS)]


@pytest.mark.sweep
def test_no_person_is_a_bot_by_any_name_in_any_real_file(people, tmp_path):
    """A name that makes a person a bot in one file does so among all the names too."""
    files = map(parse_file, set(real_data.robots_files().values()))
    names = {name for each in files for name in NamedGroups(each).unlisted_bots.names.values()}
    guard = guard_for(CLOSED, tmp_path)
    assert len(people) > 3000 and len(names) > 1000
    assert list(filter(guard.names_bot, people)) == []
    assert list(filter(UnlistedBots(names, load_registry()).name_in, people)) == []


def denied_people(robots, people, folder):
    guard = guard_for(robots, folder)
    return [x for x in people if not guard.decide(STRANGER, "/", {"User-Agent": x}).allowed]


def test_no_person_is_denied_under_a_block_list(people, tmp_path):
    known = load_registry()
    names = [x.token for x in known.tokens] + [y for x in known.vendors for y in x.other_names]
    listed = "".join(f"User-agent: {name}\n" for name in names) + "Disallow: /\n"
    assert denied_people(listed, people, tmp_path) == []


@pytest.mark.sweep
def test_no_person_is_denied_under_real_files(people, tmp_path):
    bodies = sorted(set(real_data.robots_files().values()), key=lambda x: -x.count(b"gent:"))
    for body in [*bodies[:5], *random.Random(1).sample(bodies[:500], 10)]:
        assert denied_people(body, people, tmp_path) == []


@pytest.mark.parametrize("agent", SERVICES)
def test_a_service_is_bound_only_by_its_own_name(agent, tmp_path):
    assert answers(CLOSED, agent, tmp_path) == (False, False)
    names = (
        "GoogleImageProxy Google-Cloud-Tasks AppEngine-Google iTMS facebookexternalhit Twitterbot"
    )
    robots = "".join(f"User-agent: {name}\n" for name in names.split()) + CLOSED
    assert answers(robots, agent, tmp_path) == (True, True)


@pytest.mark.parametrize(
    ("name", "agent", "is_named"),
    [
        ("ChatGPT Agent", "ChatGPT/1.2026.200 (Windows_NT 10.0; x86_64) Electron/39.2.7", False),
        ("ChatGPT Agent", "ChatGPT/1.2026.200 (Android 15; Pixel 9)", False),
        ("The Knowledge AI", "The Bat! 4.0.0.22", False),
        ("The Knowledge AI", "The Knowledge AI", True),
        ("Mail.ru", "Mail/3654.120 CFNetwork/1240 Darwin/20.6.0", False),
        ("Mail.RU_Bot", "Mozilla/5.0 (compatible; Mail.RU_Bot/2.0; +http://mail.test/)", True),
        ("Seekr", "Seekr/1.0 (Android 14)", False),
        ("Code", "vs-code-gitlab-workflow/6.90.1 VSCode/1.125.0 Node.js/24.16.0", False),
        ("Spider", "Sogou web spider/4.0(+http://www.sogou.test/docs)", False),
        ("Sogou inst spider", "Sogou web spider/4.0(+http://www.sogou.test/docs)", False),
        ("sogou web spider", "Sogou web spider/4.0(+http://www.sogou.test/docs)", True),
        ("MJ12bot/1.4 # links", "Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj.test/)", True),
        ("Tweetbot", "Tweetbot for iOS", False),
        ("GrokAppAndroid", "Mozilla/5.0 (Linux; Android 14) Chrome/128 GrokAppAndroid/1.0", False),
        ("QuillBot", "QuillBot/3.1 CFNetwork/1490 Darwin/23.2.0", False),
    ],
)
def test_a_bot_must_be_named_in_full(name, agent, is_named, tmp_path):
    assert answers(f"User-agent: {name}\n{CLOSED}", agent, tmp_path) == (is_named, is_named)


@pytest.mark.parametrize("agent", [GOOGLEBOT, "Googlebot-Image/1.0", "bingbot/2.0", "Applebot/0.1"])
def test_a_slip_in_the_file_never_denies_classic_search(agent, tmp_path):
    robots = f"User-agent: Googlebot\nUser-agent: bingbot\n{CLOSED}"
    request = "192.0.2.70", "/", {"User-Agent": agent}
    assert guard_for(robots, tmp_path).decide(*request).allowed
    refusing = guard_for(robots, tmp_path, policy=botstance.load_policy(refuse="search"))
    assert refusing.decide(*request).code == "refused"


@pytest.mark.parametrize(
    ("forwarded", "is_forged"),
    [("192.0.2.70", False), ("10.0.0.1, [::ffff:192.0.2.70]:80", False), ("203.0.113.1", True)],
)
def test_an_unnamed_proxy_forges_nothing(forwarded, is_forged, tmp_path, caplog):
    assert answers("", GOOGLEBOT, tmp_path, STRANGER, forwarded) == (is_forged, is_forged)
    guard = guard_for("", tmp_path)
    caplog.clear()
    for name in ("X-Forwarded-For", "x-real-ip", "Forwarded"):
        decided = guard.decide(STRANGER, "/", {"User-Agent": GOOGLEBOT, name: forwarded})
        assert decided.identity == ("forged" if is_forged else "unverified")
    assert caplog.text.count(f"--trusted-proxy {STRANGER}") == (not is_forged)


def test_logs_lists_services_apart_from_crawlers(cli, tmp_path, write):
    line = '203.0.113.9 - - [02/Jan/2026:05:00:00 +0000] "GET /a HTTP/1.1" 200 9 "-" "iTMS"\n'
    out = cli("logs", write(line, "access.log"), "--robots", write(CLOSED), "--offline").prose
    assert "AI and search crawlers alone: 0.0%" in out
    assert "Services" in out
    assert "blocked URLs" not in out


def test_an_editor_is_no_bot_in_a_log(cli, write):
    agent = "vs-code-gitlab-workflow/6.90.1 VSCode/1.125.0 Node.js/24.16.0 (darwin; arm64)"
    line = f'203.0.113.9 - - [02/Jan/2026:05:00:00 +0000] "GET /a HTTP/1.1" 200 9 "-" "{agent}"\n'
    [report] = cli("logs", write(line, "access.log"), "--offline", "--format", "json").records
    assert report["bots"] == report["other_bots"] == []
