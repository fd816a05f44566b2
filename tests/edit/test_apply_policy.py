"""Edits, byte for byte, and what they must leave alone."""

from datetime import date

import pytest

from botstance.edit import planner
from botstance.edit.apply import apply_policy
from botstance.edit.planner import UnprovenError
from botstance.edit.splice import Edit
from botstance.policy.model import ALLOW, REFUSE, Policy, Wish
from botstance.stance.parsed import parse_file

TODAY = date(2027, 1, 1)
USAGE = "__usage_ai-training"
NO_TRAINING = Policy({"training": REFUSE})
CAPTION = "# Training crawlers: blocked (added by botstance)"
NO_GPTBOT = Policy(tokens={"GPTBot": REFUSE})


def applied(text, policy, as_of=TODAY):
    return apply_policy(parse_file(text), policy, as_of, ["all", "YandexBot"])


def after(text, policy, as_of=TODAY):
    return parse_file(applied(text, policy, as_of).body)


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        pytest.param("", f"{CAPTION}\nUser-agent: GPTBot\nDisallow: /\n", id="new file"),
        pytest.param(
            "\ufeff# hi\r\nUser-agent: *\r\nDisallow: /a",
            "\ufeff# hi\r\nUser-agent: *\r\nDisallow: /a\r\n\r\n"
            f"{CAPTION}\r\nUser-agent: GPTBot\r\nDisallow: /\r\n",
            id="BOM and line ends are kept",
        ),
        pytest.param(
            "User-agent: gptbot\n  Allow: / # why\nSitemap: /s\n",
            "User-agent: gptbot\n  Disallow: / # why\nSitemap: /s\n",
            id="its own group is edited in place",
        ),
        pytest.param(
            "User-agent: GPTBot\nDisallow: /a\n\n# next\nUser-agent: *\nAllow: /\n",
            "User-agent: GPTBot\nDisallow: /a\nDisallow: /\n\n# next\nUser-agent: *\nAllow: /\n",
            id="harmless rules stay",
        ),
        pytest.param(
            "User-agent: GPTBot\nDisallow: /\n\n"
            "User-agent: GPTBot\nAllow: /\nUser-agent: *\nAllow: /\n",
            "User-agent: GPTBot\nDisallow: /\n\n"
            "User-agent: GPTBot\nDisallow: /\nUser-agent: *\nAllow: /\n",
            id="no group loses its last rule",
        ),
        pytest.param(
            "User-agent: GPTBot # AI\nUser-agent: *\nDisallow: /api/\n",
            f"# AI\nUser-agent: *\nDisallow: /api/\n\n{CAPTION}\nUser-agent: GPTBot\nDisallow: /\n",
            id="a shared group is split",
        ),
        pytest.param(
            "User-agent: *\nCrawl-delay: 5",
            "User-agent: *\nCrawl-delay: 5\nDisallow:\n\n"
            f"{CAPTION}\nUser-agent: GPTBot\nDisallow: /\n",
            id="a last group with no rule is closed first",
        ),
        pytest.param("User-agent: *\nDisallow: /", "User-agent: *\nDisallow: /", id="already met"),
    ],
)
def test_refusing_a_token(before, expected):
    assert applied(before, NO_GPTBOT).body.decode() == expected


def test_refusing_training_spares_every_search_crawler_and_states_the_costs():
    result = applied("User-agent: *\nDisallow: /admin\n", NO_TRAINING)
    changed = {change.token for change in result.changes}
    assert changed >= {
        "GPTBot",
        "ClaudeBot",
        "Google-Extended",
        "Applebot-Extended",
        "CCBot",
        "KimiBot",
        USAGE,
    }
    assert changed.isdisjoint({"*", "bingbot", "Applebot", "Googlebot", "OAI-SearchBot"})
    caveats = " ".join(result.caveats)
    assert "Google-Extended also ends Gemini grounding" in caveats
    assert "cannot refuse Microsoft's model training without leaving search" in caveats
    assert "Microsoft" not in " ".join(applied("", NO_TRAINING, date(2027, 2, 1)).caveats)


def test_a_blanket_block_still_gets_the_token_that_it_does_not_bind():
    assert (
        applied("User-agent: *\nDisallow: /\n", NO_TRAINING)
        .body.decode()
        .endswith(f"/\n\n{CAPTION}\nUser-agent: {USAGE}\nDisallow: /\n")
    )


def test_an_opened_token_keeps_every_rule_but_the_blanket_block():
    before = "User-agent: *\nDisallow: /api/\nCrawl-delay: 2\n\n"
    before += "User-agent: OAI-SearchBot\nUser-agent: x\nDisallow: /\nDisallow: /me\n"
    robots = after(before, Policy({"search": ALLOW}))
    assert [robots.allowed(path, "OAI-SearchBot") for path in ("/", "/api/", "/me")] == [
        True,
        False,
        False,
    ]
    assert not robots.allowed("/", "x")


def test_opening_googlebot_lets_in_google_images_and_nobody_else_who_follows_it():
    robots = after("User-agent: *\nDisallow: /\nCrawl-delay: 3\n", Policy({"search": ALLOW}))
    tokens = ["Googlebot-Image", "Google-CloudVertexBot", "ImagesiftBot", "GPTBot", "other"]
    assert [robots.allowed("/", token) for token in tokens] == [True, False, False, False, False]
    assert robots.crawl_delay("bingbot") == 3


def test_refusing_one_vendors_search_leaves_siri_alone():
    robots = after("User-agent: *\nDisallow: /a\n", Policy(vendors={"Google": {"search": REFUSE}}))
    verdicts = [
        robots.allowed(path, token) for token in ("Googlebot", "Applebot") for path in ("/", "/a")
    ]
    assert verdicts == [False, False, True, False]


def test_the_refusal_also_holds_for_prefix_matching_parsers():
    body = applied(
        "User-agent: *\nDisallow: /\n", Policy({"training": REFUSE, "search": ALLOW})
    ).body
    assert not parse_file(body, "prefix").allowed("/", "Applebot-Extended")


def test_a_vendor_that_may_train_is_named_so_that_the_usage_token_does_not_stop_it():
    policy = Policy({"training": REFUSE}, {"Anthropic": {"training": ALLOW}})
    assert (
        "User-agent: ClaudeBot\nDisallow: /a\n"
        in applied("User-agent: *\nDisallow: /a\n", policy).body.decode()
    )


def test_spared_paths_keep_the_verdicts_that_they_had():
    before = "User-agent: *\nDisallow: /*.pdf$\nDisallow: /press/drafts\nAllow: /about\n"
    robots = after(before, Policy({"training": Wish("refuse", ("/press/",))}))
    paths = ["/press/a", "/press/a.pdf", "/press/drafts/1", "/about", "/"]
    assert [robots.allowed(path, "GPTBot") for path in paths] == [True, False, False, False, False]


def test_an_allow_closes_its_listed_paths():
    before = "User-agent: *\nDisallow: /files/\nAllow: /*/public.html\nAllow: /members/faq\n"
    robots = after(before, Policy(tokens={"GPTBot": Wish("allow", ("/members/",))}))
    paths = ["/members/faq", "/members/a/public.html", "/files/a", "/files/public.html", "/"]
    assert [robots.allowed(path, "GPTBot") for path in paths] == [False, False, False, True, True]


def test_a_listed_path_is_closed_even_where_an_allow_rule_is_as_long():
    before = "User-agent: *\nDisallow: /\nAllow: /*\n"
    robots = after(before, Policy(tokens={"GPTBot": Wish("allow", ("/x",))}))
    assert [robots.allowed(path, "GPTBot") for path in ("/", "/x")] == [True, False]


def test_a_file_that_would_outgrow_the_size_limit_is_refused():
    text = "User-agent: *\nDisallow: /a\n".ljust(511_990, "#")
    with pytest.raises(UnprovenError, match="over 500 KiB"):
        applied(text, NO_GPTBOT)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (b"Disallow: /x\n", "block /x for unnamed crawlers"),
        (b"# nothing\n", "still be open to GPTBot"),
    ],
)
def test_the_proof_stops_a_wrong_edit(monkeypatch, text, why):
    monkeypatch.setattr(planner.GroupLayout, "edits", lambda _: [Edit(14, 14, text)])
    with pytest.raises(UnprovenError, match=why):
        applied("User-agent: *\nDisallow: /a\n", NO_GPTBOT)


@pytest.mark.parametrize(
    ("blocked", "follower"), [("Googlebot", "Applebot"), ("Yandex", "YandexBot")]
)
def test_a_token_that_followed_a_blocked_one_gets_the_rules_for_everyone(blocked, follower):
    before = f"User-agent: *\nDisallow: /api/\n\nUser-agent: {blocked}\nDisallow: /\n"
    robots = after(before, Policy({"search": ALLOW}))
    assert [robots.allowed(path, follower) for path in ("/", "/api/")] == [True, False]


def test_an_edited_tokens_last_group_does_not_take_in_new_ones():
    before = "User-agent: GPTBot\nDisallow: /a\nDisallow: /\nUser-agent: GPTBot"
    robots = after(before, Policy(tokens={"GPTBot": ALLOW, "CCBot": REFUSE}))
    assert [robots.allowed("/", token) for token in ("GPTBot", "CCBot")] == [True, False]


def test_a_comment_is_left_out_where_it_would_not_fit():
    group = "\nUser-agent: GPTBot\nDisallow: /\n"
    text = "User-agent: *\nDisallow: /a\n" + ("#" * 25_596 + "\n") * 20
    assert len(text + group) < 500 * 1024 < len(text + group + CAPTION)
    assert applied(text, NO_GPTBOT).body.decode() == text + group


def test_a_comment_follows_its_group_unless_the_owner_reworded_it():
    blocked = applied("", NO_GPTBOT).body.decode()
    allow = Policy(tokens={"GPTBot": ALLOW})
    opened = blocked.replace("blocked", "open").replace("Disallow", "Allow")
    assert applied(blocked, allow).body.decode() == opened
    assert applied(blocked.replace("added", "put"), allow).body.startswith(
        b"# Training crawlers: b"
    )
