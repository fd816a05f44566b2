import pytest

import botstance
from botstance.stance.authorship import authors
from botstance.stance.parsed import parse_file


def found(text):
    return [(each.rule, each.severity) for each in botstance.run_lint(text.encode()).findings]


@pytest.mark.parametrize("markup", ["<!-- 0.2 s -->", " <br />", "</p>", "<script src=a.js>"])
def test_swallowed_markup_is_one_error_and_its_repair_restores_the_block(markup):
    text = f"User-agent: CCBot\nDisallow: /a{markup}"
    assert found(text) == [("markup-in-rule", "error")]
    assert not parse_file(botstance.fix(text.encode(), unsafe=True).body).allowed("/a", "CCBot")


@pytest.mark.parametrize("pattern", ["/*<script>", "/user/<id>", "/a # <br>"])
def test_a_pattern_may_hold_angle_brackets(pattern):
    assert found(f"User-agent: *\nDisallow: {pattern}\n") == []


def test_a_held_back_repair_names_every_crawler_with_search_engines_first():
    ((_, why),) = botstance.fix(b"User-agent: Goooglebot\nDisallow: /\n").held_back
    assert why.startswith("it would block / for Googlebot, Applebot, ")
    assert "Googlebot-News" in why
    assert "Goooglebot" not in why


def test_a_flood_of_notes_hides_no_error():
    harmless = "".join(f"Disallow: a/{number}\n" for number in range(2100))
    text = f"User-agent: *\nDisallow: /a/\n{harmless}Disallow: b/\n"
    assert ("dead-pattern", "error") in found(text)


def test_a_misspelt_key_is_found_below_any_amount_of_junk():
    text = "User-agent: *\n" + "junk\n" * 6000 + "Disllow: /a\n"
    assert ("misspelt-key", "error") in found(text)


def test_cloudflares_preference_sync_is_attributed():
    name = "Cloudflare Bot Preference Sync"
    text = f"# BEGIN {name}\nUser-agent: CCBot\nDisallow: /\n# END {name}\nUser-agent: *\n"
    ((author),) = authors(parse_file(text))
    assert (author.platform, author.lines) == ("Cloudflare", {1, 2, 3, 4})
