import logging
from email.message import Message

import pytest
from vendor_world import usual_list

from botstance import Guard, InputError, load_policy, load_registry

REAL, FAKE = "192.0.2.7", "203.0.113.9"
CHROME = "Mozilla/5.0 (Windows NT 10.0) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36"  # noqa: E501
BROWSERS = [
    CHROME,
    f"{CHROME} Brave/1 Vivaldi/7.1 Edg/140.0",
    "Mozilla/5.0 (iPhone) AppleWebKit/605.1.15 Mobile/15E148 [Pinterest/iOS] Instagram 312.0",
    "Mozilla/5.0 (Linux; Android 10; CUBOT X30) Chrome/99.0 Mobile DuckDuckGo/5 Safari/537.36",
    "Mozilla/5.0 (compatible; Konqueror/4.5; Linux) KHTML/4.5.5 (like Gecko)",
    "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0)",
    "Opera/9.80 (Android; Opera Mini/36.2) Presto/2.12",
    "Lynx/2.9.0 libwww-FM/2.14",
    "Mozilla",
    "",
]


@pytest.fixture
def guard_of(write):
    listed = write(usual_list("192.0.2.0/25"), "ranges.json")

    def make(robots=None, policy=None):
        return Guard(
            robots if robots is None else write(robots),
            policy=write(policy, "policy.toml") if isinstance(policy, str) else policy,
            ranges=dict.fromkeys(["GPTBot", "Googlebot", "Applebot", "Claude-User"], listed),
            offline=True,
        )

    return make


def code(guard, agent, url="/page", address=REAL):
    return guard.decide(address, url, {"User-Agent": agent}).code


@pytest.mark.parametrize(
    ("address", "url", "expected"),
    [
        (REAL, "/open", (True, "open", "verified", None)),
        (REAL, "https://example.com/private/a?b", (False, "disallowed", "verified", 2)),
        (FAKE, "/open", (False, "forged", "forged", None)),
        (FAKE, "/robots.txt?v=2", (True, "robots-txt", "forged", None)),
        (FAKE, "/robots.txt/../open", (False, "forged", "forged", None)),
        ("10.0.0.1", "/private", (False, "disallowed", "unverified", 2)),
        *(
            (each, "/open", (True, "open", "unverified", None))
            for each in ("10.0.0.1", "::1", "104.16.0.1", "", "a.test", "1.2.3", "\0\ud800", None)
        ),
    ],
)
def test_identity_and_rules_decide_together(guard_of, address, url, expected):
    guard = guard_of("User-agent: *\nDisallow: /private\n")
    decided = guard.decide(address, url, {"user-agent": "Mozilla/5.0 (compatible; GPTBot/1.2)"})
    assert (decided.allowed, decided.code, decided.identity, decided.line) == expected
    assert decided.token == "GPTBot"


@pytest.mark.parametrize(
    "url",
    [
        *("//private/a", "/x/../private/a", "/x/%2e%2E/private/a", "/%70rivate/a", "/private%2fa"),
        *("/x//../private/a", "/x/..%5Cprivate/a", "/private/../open", "/private/../robots.txt"),
        *("/caf%c3%a9", "/café", b"/caf\xc3\xa9", "/./private/a", "http://[bad/private/a"),
        *("/a.pdf", "/a.pdf#page=2", "//?print"),
    ],
)
def test_no_spelling_reaches_a_closed_path(guard_of, url):
    rules = "Disallow: /private/\nDisallow: /café\nDisallow: /*.pdf$\nDisallow: /?print\n"
    assert code(guard_of(f"User-agent: *\n{rules}"), "GPTBot", url) == "disallowed"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        *((url, "open") for url in ("/a%2Fb", "/a%2fb/c", "/web/1/http://x.test/", "/c//d?e=//")),
        *((url, "disallowed") for url in ("/a/b", "/a//b", "/a%2Fb/../c", "/a%2Fb/secret")),
    ],
)
def test_an_allow_with_odd_slashes_opens_only_what_it_names(guard_of, url, expected):
    allows = "Allow: /a%2Fb\nAllow: /web/*/http://\nAllow: /c//d?e=//$\n"
    guard = guard_of(f"User-agent: *\nDisallow: /\nDisallow: /a/b/secret\n{allows}")
    assert code(guard, "GPTBot", url) == expected


@pytest.mark.parametrize(
    "url", ["/Private/a", "/a?next=/../private/", "/a//b", "/.well-known/a", "", "*", "/%", "/%zz"]
)
def test_an_odd_url_on_an_open_path_is_served(guard_of, url):
    assert code(guard_of("User-agent: *\nDisallow: /private/\n"), "GPTBot", url) == "open"


@pytest.mark.parametrize("agent", BROWSERS)
def test_a_browser_is_served_whatever_the_file_names(guard_of, agent):
    words = "".join(each if each.isalnum() else " " for each in " ".join(BROWSERS)).split()
    guard = guard_of("".join(f"User-agent: {word}\n" for word in ["*", *words]) + "Disallow: /\n")
    decided = guard.decide(FAKE, "/", {"User-Agent": agent})
    assert (decided.allowed, decided.token, decided.identity) == (True, None, None)


@pytest.mark.parametrize(
    ("agent", "token"),
    [
        ("Mozilla/5.0 (compatible; QuuxBot/7.0; +http://quux.test/)", "QuuxBot"),
        (f"{CHROME} quuxbot/7", None),
        (f"{CHROME} quuxbot/7 (+http://quux.test/)", "QuuxBot"),
        ("QuuxBot/7 CFNetwork/1490 Darwin/23.2.0", None),
        ("Frobnik/2", None),
        ("Wget/1.21", "Wget"),
        ("Mozilla/5.0 (compatible; Frobnik/2)", "Frobnik"),
        ("Feeder/1 (like QuuxBot)", None),
        ("QuuxBotany/1", None),
        ("Mozilla/5.0 (compatible; UnnamedBot/1)", None),
    ],
)
def test_a_name_outside_the_registry_counts_where_the_owner_wrote_it(guard_of, agent, token):
    robots = "User-agent: QuuxBot\nUser-agent: Wget\nUser-agent: *\nDisallow: /\n"
    guard = guard_of(robots, '[tokens]\nFrobnik = "refuse"')
    decided = guard.decide(FAKE, "/", {"User-Agent": agent})
    assert (decided.allowed, decided.token) == (token is None, token)


def test_variants_and_fallbacks_take_their_groups(guard_of):
    guard = guard_of(
        "User-agent: Baiduspider\nUser-agent: GoogleOther\nDisallow: /a\n"
        "User-agent: Baiduspider-image\nDisallow: /b\nUser-agent: *\nDisallow: /\n"
    )
    closed = {
        agent: [url for url in ("/a", "/b") if code(guard, agent, url) != "open"]
        for agent in ("Baiduspider-news", "GoogleOther", "Baiduspider-image", "AdsBot-Google")
    }
    assert list(closed.values()) == [["/a"], ["/a"], ["/b"], []]
    assert code(guard, "Googlebot-Mobile/2.1", address=FAKE) == "forged"


def test_refusing_training_never_denies_a_search_crawler(guard_of):
    names = ("Google-Extended", "Applebot-Extended", "__usage_ai-training")
    robots = "".join(f"User-agent: {name}\n" for name in names) + "Disallow: /\n"
    guard = guard_of(robots, load_policy(refuse="training,answers,user"))
    for name in ("Googlebot", "Applebot", "bingbot", "OAI-SearchBot"):
        assert code(guard, load_registry()[name].user_agent) == "open"
    refused = ("GPTBot", "ClaudeBot", "anthropic-ai", "ChatGPT-User")
    assert {code(guard, name) for name in refused} == {"refused"}
    assert code(guard, "Google-Extended") == "forged"
    assert code(guard_of(robots), "ClaudeBot") == "open"


def test_a_policy_alone_decides_with_its_exceptions(guard_of):
    guard = guard_of(
        policy='training = { choice = "refuse", except = ["/press/"] }\n[tokens]\n'
        'CCBot = "ignore"\nGooglebot = { choice = "allow", except = ["/page"] }\n'
    )
    assert code(guard, "GPTBot", "/press/kit") == "open"
    assert code(guard, "GPTBot", "/robots.txt") == "robots-txt"
    assert [code(guard, each) for each in ("GPTBot", "Googlebot-Image/1.0")] == ["refused"] * 2
    assert [code(guard, each) for each in ("CCBot", "Applebot")] == ["open"] * 2


def test_a_policy_that_allows_lifts_no_block(guard_of):
    guard = guard_of("User-agent: GPTBot\nDisallow: /\n", 'training = "allow"')
    assert code(guard, "GPTBot") == "disallowed"


def test_a_fetcher_on_a_persons_machine_is_not_forged(guard_of):
    guard = guard_of("User-agent: *\nDisallow: /private\n")
    assert code(guard, "Claude-User (claude-code/2.1)", address=FAKE) == "open"
    assert code(guard, "Claude-User (claude-code/2.1)", "/private", FAKE) == "disallowed"
    assert code(guard, f"{CHROME} facebookexternalhit/1.1 Twitterbot/1.0", "/private") == "no-bot"


def test_headers_come_in_any_case_and_mapping(guard_of):
    guard = guard_of("User-agent: *\nDisallow: /\n")
    message = Message()
    message["user-AGENT"] = "GPTBot"
    for headers in (message, {b"user-agent": b"GPTBot"}, {"Accept": "", "USER-AGENT": "GPTBot"}):
        assert guard.decide(REAL, "/", headers).code == "disallowed"
    assert {guard.decide(REAL, "/", each).code for each in ({}, {"User-Agent": None})} == {"no-bot"}


def test_a_fault_lets_requests_through_and_is_logged_once(guard_of, caplog):
    guard = guard_of("User-agent: *\nDisallow: /\n")
    with caplog.at_level(logging.WARNING, "botstance.guard"):
        decided = [guard.decide(REAL, "/", None) for _ in range(50)]
    assert {(each.allowed, each.code) for each in decided} == {(True, "fault")}
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    "body", ["<html><body>Hello</body></html>", "User-agent: *\nDisallow: {{ path }}\n", None]
)
def test_a_file_that_cannot_be_used_stops_the_start(write, tmp_path, body):
    with pytest.raises(InputError, match=r"robots\.txt"):
        Guard(write(body) if body else tmp_path / "robots.txt", offline=True)


def test_there_must_be_something_to_enforce():
    with pytest.raises(InputError, match="a policy or both"):
        Guard()
