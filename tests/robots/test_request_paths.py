from urllib.parse import quote

import pytest

from botstance import parse
from botstance.registry import load_registry
from botstance.registry.user_agents import Claims
from botstance.robotparser import RobotFileParser
from botstance.robots.octets import is_plain, is_unsafe
from botstance.robots.paths import resolved_path

REGISTRY = load_registry()


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://example.com/a/../b/c", "/b/c"),
        ("/a/%2e%2E/b", "/b"),
        ("/../../b", "/b"),
        ("/a/./b/..", "/a/"),
        ("/a//../b", "/a/b"),
        ("/a/..?next=/../b", "/?next=/../b"),
        ("/.well-known/..a/...", "/.well-known/..a/..."),
    ],
)
def test_dot_segments_are_resolved_as_by_a_server(url, path):
    assert resolved_path(url) == resolved_path(path) == path


@pytest.mark.parametrize("symbol", '"<>\\^`{|}')
def test_unsafe_ascii_equals_its_escape_except_to_google(symbol):
    for rule, url in [(symbol, quote(symbol)), (quote(symbol).lower(), symbol)]:
        body = f"User-agent: *\nDisallow: /a{rule}b"
        assert not parse(body).allowed(f"/a{url}b", "Bot")
        assert parse(body, "google").allowed(f"/a{url}b", "Bot")


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("admin/x", "/admin/x"),
        ("admin", "/admin"),
        ("index.php?a", "/index.php?a"),
        ("v1.2/x", "/v1.2/x"),
        ("example.com/x", "/x"),
        ("example.com", "/"),
        ("localhost:8000/x", "/x"),
        ("192.0.2.1/x", "/x"),
        ("//a/x", "//a/x"),
    ],
)
def test_no_part_of_a_path_is_taken_for_a_host(url, path):
    assert parse("").explain(url, "Bot").path == path


def test_can_fetch_reads_two_slashes_as_the_standard_library_does():
    parser = RobotFileParser()
    parser.parse(["User-agent: *", "Disallow: /admin"])
    assert not parser.can_fetch("Bot", "//example.com/admin")


@pytest.mark.parametrize(
    ("header", "token"),
    [
        ("User-Agent: Mozilla/5.0 (KHTML, like Gecko; compatible; CCBot/2.0)", "CCBot"),
        ('-H "user-agent: CCBot/2.0"', "CCBot"),
        ("compatible; CCBot/2.0", "CCBot"),
        ("(X11; Linux) CCBot/2.0", "CCBot"),
        ("CCBot/2.0 (compatible; Googlebot/2.1)", "CCBot"),
        ("User-Agent: Acme/1.0 (compatible; Googlebot/2.1)", "Acme"),
        ("compatible; Acme/1.0", "Acme"),
        *((each.user_agent, each.token) for each in REGISTRY.tokens if each.user_agent),
    ],
)
def test_a_header_names_one_token_to_the_matcher_and_to_logs(header, token):
    assert parse("").explain("/", header).token == token
    assert Claims(REGISTRY).token_of(header) == (token if REGISTRY.token(token) else None)


def test_the_plain_bytes_are_the_safe_ascii_that_has_no_role():
    safe = [code for code in range(1, 128) if not is_unsafe(code) and chr(code) not in "!#$%*"]
    assert [code for code in range(300) if is_plain(code)] == safe


@pytest.mark.parametrize(
    ("path", "resolved"),
    [("/a/..%2fb", "/b"), ("/a\\..\\b", "/b"), ("/a%2Fb..c", "/a%2Fb..c"), ("/a%2Fb/..", "/")],
)
def test_an_escaped_separator_counts_only_beside_a_climb(path, resolved):
    assert resolved_path(path) == resolved
