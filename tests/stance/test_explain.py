"""An explanation names the group, the line and the reason."""

import pytest

from botstance import parse
from botstance.stance.explain import CandidateGroup, RuleLine

BODY = """\
User-agent: *
Disallow: /

User-agent: Googlebot/2.1
Disallow: /shop
Allow: /shop/sale
Disallow: /*.pdf

User-agent: GPTBot
Disallow: /a
Allow: /a
User-agent: gptbot
Disallow: /b
"""


def test_apple_fallback_is_explained_with_every_candidate():
    found = parse(BODY).explain("https://example.com/shop/%73ale/a.pdf#top", "Applebot")
    assert (found.path, found.allowed, found.line) == ("/shop/sale/a.pdf", True, 6)
    assert (found.bound_by, found.group, found.group_lines) == ("fallback", "Googlebot", [4])
    assert found.candidates == [
        CandidateGroup("Applebot", [], False),
        CandidateGroup("Googlebot", [4], True),
        CandidateGroup("*", [1], False),
    ]
    assert found.beaten == [RuleLine(7, False, "/*.pdf"), RuleLine(5, False, "/shop")]
    assert str(found) == (
        "/shop/sale/a.pdf is allowed for Applebot. "
        "No group names Applebot, and its vendor says that it then follows Googlebot. "
        "Line 6 (Allow: /shop/sale) is the longest rule that matches."
    )


@pytest.mark.parametrize(
    ("url", "reading", "line", "reason"),
    [
        ("/a", "standard", 11, "ties with a Disallow rule, and Allow wins a tie."),
        ("/a", "legacy", 10, "is the first rule that matches."),
        ("/b", "standard", 13, "is the only rule that matches."),
        ("/c", "standard", None, "No rule matches, so it is allowed."),
        ("/robots.txt", "standard", None, "/robots.txt is always allowed."),
    ],
)
def test_the_reason_says_why_the_rule_wins(url, reading, line, reason):
    found = parse(BODY, reading).explain(url, "GPTBot")
    assert found.line == line and found.reason.endswith(reason)


@pytest.mark.parametrize(
    ("body", "agent", "reading", "reason"),
    [
        (BODY, "GPTBot", "standard", "2 groups name GPTBot; their rules merge"),
        (BODY, "Googlebot", "standard", "A group names Googlebot, so no other group applies."),
        (BODY, "CCBot/2.0", "standard", "No group names CCBot, so the * group applies."),
        (BODY, "AdsBot-Google", "standard", "the * group never applies to it."),
        (BODY, "GPTBot-Web", "prefix", "GPTBot is the longest token in the file that starts"),
        (BODY, "*", "standard", "The * group applies."),
        ("", "*", "standard", "There is no * group."),
        ("", "CCBot", "standard", "No group names CCBot, and there is no * group."),
    ],
)
def test_the_group_reason_says_why_the_group_binds(body, agent, reading, reason):
    assert reason in parse(body, reading).explain("/", agent).group_reason


@pytest.mark.parametrize("reading", ["standard", "google"])
def test_the_wildcard_as_agent_has_one_candidate(reading):
    assert parse(BODY, reading).explain("/", "*").candidates == [CandidateGroup("*", [1], True)]


def test_of_equal_rules_the_first_is_quoted_whatever_the_line_ends():
    found = parse("\ufeff\r\nUser-agent: *\r\rDisallow: /*b\nDisallow: /ab").explain("/ab", "A")
    assert (found.group_lines, found.line) == ([2], 4)
