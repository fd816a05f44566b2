"""The pages as the server sends them."""

import re

import pytest
from selectolax.lexbor import LexborHTMLParser

from botstance.registry import load_registry


@pytest.fixture
def server(public_server):
    return public_server


def html(server, path, status=200):
    answer = server.get(path)
    assert answer.status == status
    return LexborHTMLParser(answer.body)


@pytest.mark.parametrize("path", ["/", "/policy", "/audit", "/bots", "/bots/GPTBot"])
def test_a_page_has_no_inline_code_and_its_files_are_served(server, path):
    page = html(server, path)
    assert page.css("style, [style], script:not([src])") == []
    assert len(page.css("h1")) == len(page.css("[aria-current]")) == 1
    for node in page.css("link, script"):
        assert server.get(node.attributes.get("href") or node.attributes["src"]).status == 200


def test_every_token_is_listed_and_has_a_page(server):
    links = {node.attributes["href"] for node in html(server, "/bots").css("tbody a")}
    for token in load_registry().tokens:
        assert f"/bots/{token.token}" in links
        text = html(server, f"/bots/{token.token}").css_first("main").text()
        assert f"User-agent: {token.token}\nDisallow: /" in text or "would also bind" in text
        for fact in (token.source, token.checked, token.user_agent, *token.verification.range_urls):
            assert str(fact or "") in text


@pytest.mark.parametrize(
    ("token", "costs", "training", "suffix"),
    [
        (
            "Googlebot",
            ["Google Search", "Brave Search", "Siri"],
            "Google-Extended",
            "googlebot.com",
        ),
        ("bingbot", ["Bing search", "Copilot"], "__usage_ai-training", "search.msn.com"),
        ("Applebot", ["Siri"], "Applebot-Extended", "applebot.apple.com"),
    ],
)
def test_a_search_crawlers_page_warns_before_it_gives_the_rule(
    server, token, costs, training, suffix
):
    page = html(server, f"/bots/{token}")
    assert page.css_first("h2").text() == "What blocking it costs"
    assert all(each in page.css_first("#cost").text() for each in costs)
    # Other vendors' crawlers follow Googlebot's group, so no snippet blocks it alone.
    names = (training,) if token == "Googlebot" else (training, token)
    assert [each.text().split("\n\n")[1] for each in page.css("pre")] == [
        f"User-agent: {name}\nDisallow: /\n" for name in names
    ]
    steps = [each.text() for each in page.css("#verify li")]
    assert ".json" in steps[1] and suffix in steps[2] and "same address" in steps[3]
    assert page.css_first(f'a[href="/bots/{training}"]').text() == f"About {training}"


def test_every_search_crawler_has_a_cost_and_no_page_has_a_flag(server):
    for token in load_registry().tokens:
        text = server.get(f"/bots/{token.token}").body.decode()
        assert not re.search(r"\s--[a-z]", text), token.token
        if token.purpose == "search" and token.status == "current":
            assert 'id="cost"' in text and 'id="training"' in text, token.token


def test_a_snippet_says_that_it_does_nothing_past_the_size_limit(server):
    assert "first 500 KiB" in html(server, "/bots/GPTBot").css_first("#block").text()


def test_a_token_is_found_in_any_case(server):
    assert html(server, "/bots/gptbot").css_first("h1").text() == "GPTBot"


def test_a_block_that_may_be_ignored_says_so(server):
    assert "Do not count on" in html(server, "/bots/ChatGPT-User").text()
    assert "Do not count on" not in html(server, "/bots/GPTBot").text()


def test_an_unknown_token_is_a_404_that_stays_text(server):
    page = html(server, "/bots/%3Cimg%20src=none%3E", 404)
    assert "<img src=none>" in page.text() and page.css("img") == []


@pytest.mark.parametrize("path", ["/bots", "/bots/EvilBot"])
def test_a_users_registry_stays_text(server, path):
    page = html(server, path)
    assert "<b>Evil</b>" in page.text() and page.css("img, b") == []
