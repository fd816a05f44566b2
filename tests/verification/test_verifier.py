import asyncio
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import Dns, redirect, reply
from vendor_world import usual_list, vendor_world

from botstance import InputError
from botstance.verification import reverse_dns
from botstance.verification import verdicts as v

DAY = 86_400
INSIDE, OUTSIDE, OUTSIDE_6 = "192.0.2.7", "203.0.113.9", "2001:db8:2::9"
CRAWLER = "crawl-9.googlebot.com"
CLAUDE_CODE = "Claude-User (claude-code/2.1.86; +https://support.anthropic.com/)"


@pytest.fixture
def world(tmp_path):
    with vendor_world(tmp_path) as running:
        yield running


def days_ago(days):
    return int(time.time()) - days * DAY


def age_the_cache(folder, days):
    for path in folder.rglob("*.json"):
        copy = json.loads(path.read_text())
        path.write_text(json.dumps(copy | {"fetched": days_ago(days), "tried": days_ago(days)}))


@pytest.mark.parametrize(
    ("address", "agent", "verdict"),
    [
        (INSIDE, "gptbot", v.IN_LIST),
        (INSIDE, "Mozilla/5.0 (KHTML); compatible; GPTBot/1.4; +https://openai.com", v.IN_LIST),
        ("::ffff:192.0.2.7", "GPTBot", v.IN_LIST),
        ("::FFFF:c000:207", "GPTBot", v.IN_LIST),
        ("64:ff9b::192.0.2.7", "GPTBot", v.IN_LIST),
        ("[2001:DB8:1:0::5%eth0]", "GPTBot", v.IN_LIST),
        ("192.0.2.127", "GPTBot", v.IN_LIST),
        ("192.0.2.128", "GPTBot", v.NOT_IN_LIST),
        (OUTSIDE_6, "GPTBot", v.NOT_IN_LIST),
        (INSIDE, "Webzio-Extended", v.NO_METHOD),
        *((each, "Applebot-Extended", v.CONTROL_TOKEN) for each in (INSIDE, "10.0.0.1", "a.b")),
        (INSIDE, "Bytespider", v.NO_METHOD),
        (INSIDE, "Mozilla/5.0 Firefox/140.0", v.NO_CLAIM),
        *((each, "Googlebot", v.NO_ADDRESS) for each in (CRAWLER, "", "1.2.3", "\0", "\udcff")),
        *((each, "Googlebot", v.PRIVATE) for each in ("127.0.0.1", "::1", "::ffff:10.1.1.1")),
        *((each, "Googlebot", v.PRIVATE) for each in ("100.64.0.1", "fe80::1%2", "240.1.1.1")),
        *((each, "Googlebot", v.CDN_EDGE) for each in ("172.70.1.1", "2a04:4e42::1")),
        (OUTSIDE, CLAUDE_CODE, v.USER_MACHINE),
        (OUTSIDE, "Claude-User", v.USER_MACHINE),
        (OUTSIDE, "Mozilla/5.0 (compatible; Claude-User/1.0)", v.NOT_IN_LIST),
        (INSIDE, "Claude-User", v.IN_LIST),
        ("68.67.112.9", "YouBot", v.IN_LIST),
        (OUTSIDE_6, "CCBot", v.NOT_IN_LIST),
    ],
)
def test_verdicts_that_need_no_dns(world, address, agent, verdict):
    verifier = world.verifier()
    assert [verifier.verify(address, agent) for _ in range(2)] == [verdict, verdict]
    assert world.dns.queries == []


def test_each_bot_has_its_own_list_and_only_those_met_are_fetched(world):
    world.publish("ChatGPT-User", OUTSIDE)
    requests = [(token, OUTSIDE, "", days_ago(0)) for token in ("GPTBot", "ChatGPT-User") * 2]
    assert world.verifier().verify_all(requests) == [v.NOT_IN_LIST, v.IN_LIST] * 2
    assert sorted(world.fetched) == ["ChatGPT-User", "GPTBot"]


def test_a_miss_is_proof_only_near_the_lists_date(world):
    times = [days_ago(29), days_ago(-6), days_ago(31), days_ago(-8), -1]
    verifier = world.verifier()
    assert verifier.verify_all([("GPTBot", OUTSIDE, "", each) for each in times]) == [
        *[v.NOT_IN_LIST] * 2,
        *[v.LIST_FAR] * 2,
        v.NO_DATE,
    ]
    assert verifier.verify(INSIDE, "GPTBot", days_ago(400)) == v.IN_LIST


@pytest.mark.parametrize("address", [OUTSIDE, OUTSIDE_6])
def test_dns_confirms_an_unlisted_address(world, address):
    world.name(address, CRAWLER)
    assert world.verifier().verify(address, "Googlebot") == v.DNS_CONFIRMED


def test_every_ptr_name_is_tried_and_a_mapped_address_is_asked_as_ipv4(world):
    world.point(OUTSIDE, ["a.example", "gone.googlebot.com", "bad.googlebot.com", CRAWLER.upper()])
    world.dns.records |= {"bad.googlebot.com": Dns.SERVFAIL, CRAWLER: [INSIDE, OUTSIDE]}
    assert world.verifier().verify(f"::ffff:{OUTSIDE}", "Googlebot") == v.DNS_CONFIRMED


@pytest.mark.parametrize(
    ("name", "token", "verdict"),
    [
        ("crawl.notgooglebot.com", "Googlebot", v.DNS_REFUTED),
        ("crawl.googlebot.com.example", "Googlebot", v.DNS_REFUTED),
        ("9.gae.googleusercontent.com", "Google-GeminiNotebook", v.DNS_REFUTED),
        ("google-proxy-9.google.com", "AdsBot-Google", v.DNS_REFUTED),
        ("rate-limited-proxy-9.google.com", "AdsBot-Google", v.DNS_CONFIRMED),
        ("spider.yandex.net", "YandexBot", v.DNS_CONFIRMED),
        ("google-proxy-9.google.com", "APIs-Google", v.DNS_CONFIRMED),
        ("rate-limited-proxy-9.google.com", "APIs-Google", v.DNS_DOUBTFUL),
        ("9.gae.googleusercontent.com", "APIs-Google", v.DNS_DOUBTFUL),
        ("9.bc.googleusercontent.com", "APIs-Google", v.DNS_REFUTED),
        (CRAWLER, "Storebot-Google", v.DNS_DOUBTFUL),
    ],
)
def test_the_name_must_be_that_bots(world, name, token, verdict):
    world.name(OUTSIDE, name)
    assert world.verifier().verify(OUTSIDE, token) == verdict


@pytest.mark.parametrize(
    ("reverse", "forward", "verdict"),
    [
        (None, None, v.DNS_REFUTED),
        ([CRAWLER], None, v.DNS_REFUTED),
        ([CRAWLER], [INSIDE], v.DNS_REFUTED),
        ([CRAWLER], [OUTSIDE_6], v.DNS_REFUTED),
        (Dns.SERVFAIL, None, v.DNS_UNANSWERED),
        (Dns.SILENCE, None, v.DNS_UNANSWERED),
        ([CRAWLER], Dns.SERVFAIL, v.DNS_UNANSWERED),
        ([CRAWLER], Dns.SILENCE, v.DNS_UNANSWERED),
    ],
)
def test_only_a_definite_dns_failure_is_forgery(world, monkeypatch, reverse, forward, verdict):
    if Dns.SILENCE in (reverse, forward):
        monkeypatch.setattr(reverse_dns, "TIMEOUT", 0.1)
    world.point(OUTSIDE, reverse)
    world.dns.records[CRAWLER] = forward
    assert world.verifier().verify(OUTSIDE, "Googlebot") == verdict


def test_todays_dns_cannot_convict_an_old_request_and_is_asked_once(world):
    requests = [
        ("Googlebot", OUTSIDE, "", days_ago(90)),
        ("Googlebot-Image", OUTSIDE, "", days_ago(1)),
    ]
    verifier = world.verifier()
    for _ in range(2):
        assert verifier.verify_all(requests) == [v.DNS_TOO_LATE, v.DNS_REFUTED]
    assert len(world.dns.queries) == 1


def test_ipv4_only_dns_says_nothing_of_ipv6(world):
    del world.site.routes["/CCBot"]
    assert world.verifier().verify(OUTSIDE_6, "CCBot") == v.NO_LIST


def forgeries(count):
    return [("YandexBot", f"2001:db8:3::{each:x}", "", days_ago(0)) for each in range(count)]


def test_dns_is_bounded_in_count_and_the_allowance_is_renewed(world, monkeypatch):
    monkeypatch.setattr(reverse_dns, "MOST_ADDRESSES", 20)
    verifier = world.verifier()
    for _ in range(2):
        assert verifier.verify_all(forgeries(500)) == [v.DNS_REFUTED] * 20 + [v.DNS_LIMIT] * 480
    assert len(set(world.dns.queries)) == 20
    later = time.monotonic() + reverse_dns.PERIOD
    monkeypatch.setattr(reverse_dns, "monotonic", lambda: later)
    assert verifier.verify(OUTSIDE, "YandexBot") == v.DNS_REFUTED


@pytest.mark.parametrize(("limit", "value"), [("MOST_UNANSWERED", 5), ("MOST_SECONDS", 0.05)])
def test_a_dead_resolver_is_given_up(world, monkeypatch, limit, value):
    monkeypatch.setattr(reverse_dns, "TIMEOUT", 0.1)
    monkeypatch.setattr(reverse_dns, limit, value)
    world.dns.default = Dns.SILENCE
    verifier = world.verifier()
    found = verifier.verify_all(forgeries(5000))
    assert found.count(v.DNS_LIMIT) == 5000 - found.count(v.DNS_UNANSWERED) > 4800
    assert verifier.verify(OUTSIDE, "YandexBot") == v.DNS_LIMIT


def test_offline_uses_saved_lists_and_asks_nothing(world, cache_folder):
    assert world.verifier(offline=True).verify(INSIDE, "GPTBot") == v.NO_LIST_OFFLINE
    world.verifier().verify_all([(token, INSIDE, "", -1) for token in ("GPTBot", "Googlebot")])
    age_the_cache(cache_folder, 2)
    verifier = world.verifier(offline=True)
    assert verifier.verify(OUTSIDE, "GPTBot") == v.NOT_IN_LIST
    assert verifier.verify(INSIDE, "Googlebot") == v.IN_LIST
    # Google keeps its list complete, and Microsoft does not.
    assert verifier.verify(OUTSIDE, "Googlebot") == v.NOT_IN_LIST
    assert verifier.verify(OUTSIDE, "bingbot") == v.DNS_OFFLINE
    age_the_cache(cache_folder, 8)
    assert world.verifier(offline=True).verify(OUTSIDE, "Googlebot") == v.LIST_FAR
    assert world.verifier(offline=True).verify(OUTSIDE, "GPTBot") == v.LIST_FAR
    assert (len(world.fetched), world.dns.queries) == (2, [])


def test_a_list_is_refreshed_only_when_stale_and_may_have_moved(world, cache_folder):
    world.verifier().verify(INSIDE, "GPTBot")
    world.site.routes |= {"/GPTBot": redirect("/moved"), "/moved": reply(usual_list(OUTSIDE))}
    assert world.verifier().verify(OUTSIDE, "GPTBot") == v.NOT_IN_LIST
    age_the_cache(cache_folder, 2)
    assert world.verifier().verify(OUTSIDE, "GPTBot") == v.IN_LIST


def test_a_long_lived_verifier_refreshes(world, monkeypatch):
    verifier = world.verifier()
    assert verifier.verify(OUTSIDE, "GPTBot") == v.NOT_IN_LIST
    world.publish("GPTBot", OUTSIDE)
    later = time.time() + 2 * DAY
    for module in ("verifier", "vendor_lists"):
        monkeypatch.setattr(f"botstance.verification.{module}.clock", lambda: later)
    assert verifier.verify(OUTSIDE, "GPTBot") == v.IN_LIST


@pytest.mark.parametrize(
    "answer",
    [
        reply(usual_list(OUTSIDE), 503),
        reply(b""),
        reply(usual_list()),
        reply(usual_list(OUTSIDE, OUTSIDE)[:-20]),
        reply(usual_list(OUTSIDE, "junk")),
        reply(b"<html>Your address is <b>203.0.113.9</b></html>"),
        reply(b'{"error": "blocked", "ip": "203.0.113.9"}'),
        reply(b"Access denied for 203.0.113.9"),
        reply(b"203.0.113.9 is blocked"),
        reply(usual_list(OUTSIDE, "0.0.0.0/0")),
        reply(b"<pre>" + usual_list(OUTSIDE, OUTSIDE)[:-20]),
    ],
)
def test_a_bad_refresh_keeps_the_last_good_copy_and_is_not_repeated(world, cache_folder, answer):
    world.verifier().verify(INSIDE, "GPTBot")
    age_the_cache(cache_folder, 2)
    world.site.routes["/GPTBot"] = answer
    for verifier in (world.verifier(), world.verifier()):
        assert verifier.verify(INSIDE, "GPTBot") == v.IN_LIST
        assert "2 ranges" in verifier.notes[0] and "failed" in verifier.notes[0]
    assert len(world.fetched) == 2


def test_a_damaged_or_unwritable_cache_still_verifies(world, cache_folder, write):
    world.verifier().verify(INSIDE, "GPTBot")
    next(cache_folder.rglob("*.json")).write_bytes(b"\xff{")
    assert world.verifier().verify(INSIDE, "GPTBot") == v.IN_LIST
    verifier = world.verifier(cache_dir=write("", "a-file"))
    assert verifier.verify(INSIDE, "GPTBot") == v.IN_LIST
    assert "cannot save" in verifier.notes[-1]


def test_a_given_list_with_no_date_is_right_whatever_the_date(world, write):
    files = [write(json.dumps([OUTSIDE]), "a.json"), write("10.0.0.0/24", "b.txt")]
    verifier = world.verifier(ranges={"googlebot": files})
    expected = {
        OUTSIDE: v.IN_GIVEN_LIST,
        "10.0.0.1": v.IN_GIVEN_LIST,
        INSIDE: v.NOT_IN_GIVEN_LIST,
        "10.0.1.1": v.PRIVATE,
        "172.70.1.1": v.CDN_EDGE,
    }
    for when in (-1, days_ago(4000)):
        requests = [("Googlebot", address, "", when) for address in expected]
        assert verifier.verify_all(requests) == list(expected.values())
    assert (world.fetched, world.dns.queries) == ([], [])


@pytest.mark.parametrize(
    ("saved", "day", "verdict"),
    [
        (0, -31, v.LIST_FAR),
        (0, -29, v.NOT_IN_GIVEN_LIST),
        (0, 6, v.NOT_IN_GIVEN_LIST),
        (0, 8, v.LIST_FAR),
        (600, 606, v.NOT_IN_GIVEN_LIST),
        (600, 608, v.LIST_FAR),
    ],
)
def test_a_dated_given_list_convicts_only_in_its_own_time(world, write, saved, day, verdict):
    made = 1_704_240_000  # The day that `usual_list` states.
    path = write(usual_list(INSIDE), "a.json")
    os.utime(path, (made + saved * DAY,) * 2)
    verifier = world.verifier(ranges={"GPTBot": path}, offline=True)
    assert verifier.verify(OUTSIDE, "GPTBot", made + day * DAY) == verdict
    assert verifier.verify(INSIDE, "GPTBot", made + day * DAY) == v.IN_GIVEN_LIST
    assert verifier.verify(OUTSIDE, "GPTBot", -1) == v.NO_DATE
    assert verifier.notes[0].endswith("too old to prove a forgery today.")


@pytest.mark.parametrize("is_dated", [True, False])
def test_an_old_given_list_yields_to_the_vendors(world, write, is_dated):
    path = write(usual_list("198.51.100.1") if is_dated else "198.51.100.1\n", "old.json")
    os.utime(path, (time.time() - 80 * DAY,) * 2)
    ranges = {"Googlebot": path}
    assert world.verifier(ranges=ranges, offline=True).verify(INSIDE, "Googlebot") == v.LIST_FAR
    for offline in (False, True):
        verifier = world.verifier(ranges=ranges, offline=offline)
        found = [verifier.verify(each, "Googlebot") for each in (INSIDE, "198.51.100.1", OUTSIDE)]
        assert found == [v.IN_LIST, v.IN_LIST, v.NOT_IN_LIST]


def test_bad_given_lists_are_refused(world, write, tmp_path):
    for ranges, message in [
        ({"NoSuchBot": write(OUTSIDE, "a")}, "no known token"),
        ({"GPTBot": tmp_path / "absent"}, "absent: No such file"),
        ({"GPTBot": write("nothing", "b")}, "holds no address range"),
    ]:
        with pytest.raises(InputError, match=message):
            world.verifier(ranges=ranges)


def test_threads_share_one_fetch(world):
    verifier = world.verifier()
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda n: verifier.verify(f"192.0.2.{n}", "GPTBot"), range(256)))
    assert found == [v.IN_LIST] * 128 + [v.NOT_IN_LIST] * 128
    assert world.fetched == ["GPTBot"]


def test_the_loop_goes_on_while_dns_is_silent(world):
    world.name(OUTSIDE, "spider.yandex.ru")
    world.dns.records["spider.yandex.ru"] = Dns.SILENCE
    verifier = world.verifier()

    async def serve():
        waiting = asyncio.create_task(verifier.verify_async(OUTSIDE, "YandexBot"))
        while "spider.yandex.ru" not in world.dns.queries and not waiting.done():
            await asyncio.sleep(0.001)
        # Only a loop that still runs can mend the record before the retry.
        world.dns.records["spider.yandex.ru"] = [OUTSIDE]
        return await waiting, await verifier.verify_async(INSIDE, "GPTBot")

    assert asyncio.run(serve()) == (v.DNS_CONFIRMED, v.IN_LIST)
