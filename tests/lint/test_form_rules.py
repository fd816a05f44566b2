import gzip

import pytest
from lint_helpers import findings, only, repaired

from botstance import load_registry, run_lint

ALL = "User-agent: *\n"
BLOCK = "\nDisallow: /\n"


def seen(body):
    return [(each.rule, each.severity, each.witness) for each in findings(body, "form")]


@pytest.mark.parametrize(
    ("value", "token", "severity"),
    [
        ("CCBo", "CCBot", "error"),
        ("GTPBot", "GPTBot", "error"),
        ("GPT-Bot", "GPTBot", "error"),
        ('"GPTBot"', "GPTBot", "error"),
        ("G\u0420TBot", "GPTBot", "error"),
        ("Perplexity\u2011User", "Perplexity-User", "error"),
        ("ChatGPT User/1.0", "ChatGPT-User", "error"),
        ("Applebot Extended", "Applebot-Extended", "error"),
        ("Google-Extented", "Google-Extended", "error"),
        ("_usage_ai_training", "__usage_ai-training", "error"),
        ("Claude", "ClaudeBot", "warning"),
        ("Google-AI", "Google-Extended", "warning"),
        ("GPTBot-Web", "GPTBot", "warning"),
        ("Bytespider-Image", "Bytespider", "warning"),
        ("ByteSpider Desktop", "Bytespider", "warning"),
    ],
)
def test_near_misses(value, token, severity):
    (finding,) = findings(f"User-agent: {value}{BLOCK}", "form")
    assert (finding.rule, finding.tokens) == ("near-miss-token", [token])
    assert (finding.severity, finding.witness) == (severity, "/")


@pytest.mark.parametrize(
    "name",
    [
        *("AhrefsBot", "MJ12bot", "Snapbot", "Pingbot", "Openbot", "aibot", "AmazonAdBot"),
        *("Googlebot-Mobile", "Baiduspider-image", "msnbot-media", "YandexImages", "MetaURI"),
        *("AppleNewsBot", "AdsBot-Google-Mobile-Apps", "008", "gptbot"),
        *(token.token for token in load_registry().tokens if token.token != "OpenAI"),
    ],
)
def test_real_crawlers_are_no_typos(name):
    assert seen(f"User-agent: {name}{BLOCK}") == []


def test_a_near_miss_that_costs_nothing_is_at_most_a_note():
    assert seen(f"User-agent: CCBo\nUser-agent: CCBot{BLOCK}") == [
        ("near-miss-token", "note", None)
    ]
    assert seen(f"User-agent: CCBo\nUser-agent: *{BLOCK}") == [("near-miss-token", "note", None)]
    assert seen(f"User-agent: Claude\nUser-agent: ClaudeBot{BLOCK}") == []


def test_a_spare_near_miss_is_never_parted_from_its_rules():
    right = "User-agent: CCBot\nDisallow: /a\n"
    assert only(f"User-agent: CCBo\n{right}", "near-miss-token").fix == "Remove the line."
    alone = only(f"{right}User-agent: CCBo\nDisallow: /\n", "near-miss-token")
    assert alone.fix == "Remove the line and the rules below it."


def test_a_guess_never_blocks_a_search_engine():
    assert not only(f"User-agent: Google{BLOCK}", "near-miss-token").fixable


@pytest.mark.parametrize(
    ("body", "rule", "severity", "witness"),
    [
        (f"User-agent: GPTBot, CCBot{BLOCK}", "invalid-token", "error", "/"),
        (f"User-agent: Mozilla/5.0 (compatible; GPTBot/1.2){BLOCK}", "invalid-token", "error", "/"),
        (f"User-agent: *\xa0{BLOCK}", "invalid-token", "error", "/"),
        (f"User-agent: *bot{BLOCK}", "invalid-token", "warning", None),
        (f"User-agent:{BLOCK}", "invalid-token", "warning", None),
        (f"User-agent: GPTBot/1.2{BLOCK}", "invalid-token", "note", None),
        (f"User-agent: ChatGPT Agent{BLOCK}", "invalid-token", "note", None),
        (f"User-agent: Mediapartners (Googlebot){BLOCK}", "invalid-token", "note", None),
        (f"Disallow: /a\n{ALL}", "rule-outside-group", "error", "/a"),
        (f"Disallow: /a\n{ALL}Disallow: /a", "rule-outside-group", "note", None),
        (f"{ALL}Disallow: /a\n\nDisallow: /b", "blank-line-in-group", "note", "/b"),
        (f"{ALL}Disalow: /a", "misspelt-key", "warning", None),
        (f"{ALL}Disallow /a", "misspelt-key", "warning", None),
        (f"{ALL}Disallow=/a", "misspelt-key", "error", "/a"),
        (f"{ALL}Disllow: /a", "misspelt-key", "error", "/a"),
        (f"{ALL}DisallowAITraining: /", "misspelt-key", "warning", None),
        (f"{ALL}Crawl delay: 5", "misspelt-key", "warning", None),
        (f"User agent GPTBot{BLOCK}", "misspelt-key", "error", "/"),
        (f"User-agnet: *{BLOCK}", "misspelt-key", "error", "/"),
        (f"{ALL}Disallow: /a Disallow: /b", "joined-records", "error", "/a"),
        ("User-agent: *\\nDisallow: /a", "joined-records", "error", "/a"),
        (f"{ALL}Disallow the admin pages", "unknown-record", "note", None),
        (f"{ALL}Disallow: a/b", "dead-pattern", "error", "/a/b"),
        (f"{ALL}Disallow: /a, /b", "dead-pattern", "error", "/a"),
        (f"{ALL}Disallow: https://example.com/a", "dead-pattern", "warning", "/a"),
        (f"{ALL}Disallow: .pdf", "dead-pattern", "warning", "/x.pdf"),
        (f"{ALL}Allow: a/b", "dead-pattern", "note", None),
        (f"{ALL}Disallow: /#/login", "fragment-in-pattern", "warning", "/"),
        (f"{ALL}Disallow: /a\nAllow: /a", "shadowed-rule", "warning", "/a"),
        (f"{ALL}Allow: /a\nDisallow: /a*", "shadowed-rule", "warning", "/a"),
        (f"{ALL}Disallow: /a\n{ALL}Allow: /*", "shadowed-rule", "warning", "/a"),
        (f"{ALL}Disallow: /%c3%a9\nDisallow: /\xe9", "duplicate-rule", "note", None),
        (f"\xef\xbb\xbfUser-agent: *{BLOCK}", "unreadable-encoding", "error", "/"),
        (f"{ALL}Disallow: /a\u200b", "unreadable-encoding", "warning", "/a"),
        (f"{ALL}Disallow:\xa0/a", "unreadable-encoding", "warning", "/a"),
        (b"User-agent: *\nDisallow: /caf\xe9", "unreadable-encoding", "warning", None),
        (f"{ALL}{BLOCK}".encode("utf-16"), "unreadable-encoding", "error", "/"),
        (f"{ALL}{BLOCK}".encode("utf-16-be"), "unreadable-encoding", "error", "/"),
        (gzip.compress(ALL.encode(), mtime=0), "unreadable-encoding", "error", "/"),
        ("{\\rtf1\\ansi\nUser-agent: *\\\nDisallow: a}", "unreadable-encoding", "error", None),
        ("Sitemap: //example.com/a.xml", "bad-sitemap", "warning", None),
        ("Sitemap: https://a.example/a https://a.example/b", "bad-sitemap", "warning", None),
        ("Sitemap:", "bad-sitemap", "note", None),
        (f"Crawl-delay: 5\n{ALL}", "bad-crawl-delay", "warning", None),
        (f"{ALL}Crawl-delay: -1", "bad-crawl-delay", "warning", None),
        (f"{ALL}Content-Signal: ai-train=maybe", "bad-content-signal", "warning", None),
        (f"Content-Usage: train-ai=n\n{ALL}", "bad-content-usage", "warning", None),
    ],
)
def test_one_fault_is_one_finding(body, rule, severity, witness):
    assert seen(body) == [(rule, severity, witness)]


@pytest.mark.parametrize(
    "body",
    [
        "",
        f"\ufeff{ALL}Disallow:\n\nSitemap: https://example.com/a.xml\n",
        "user-agent : *\r\n\tDISALLOW:/a # why\r\nHost: example.com\r\nCrawl-delay: .5\r\n",
        f"{ALL}Disallow: /wiki/Sitemap:Help\nDisallow: *.gif$\nDisallow: /a b\nDisallow: /* */\n",
        f"{ALL}Disallow: /a\nAllow: /a$\nAllow: /a/b\n",
        f"{ALL}Disallow: /\nAllow: /\n",
        f"{ALL}Disallow: /a\n\nUser-agent: a\nDisallow: /a\n",
        f"{ALL}Disallow: /caf\xe9\nDisallow: /\u0645\u06cc\u200c\u0631\nDisallow: /a# old pages\n",
        f"{ALL}Content-signal: search=yes,ai-train=no,use=reference\nAllow: /\n",
    ],
)
def test_sound_files_have_no_form_finding(body):
    assert seen(body) == []


def test_an_html_comment_above_rules_makes_no_page():
    assert seen(f"<!-- public -->\n{ALL}") == [("unknown-record", "note", None)]


def test_the_size_limit_names_who_is_lost():
    padding = "# padding\n" * 52_000
    finding = only(f"{ALL}Disallow:\n{padding}User-agent: GPTBot{BLOCK}", "over-size-limit")
    assert (finding.severity, finding.tokens, finding.witness) == ("error", ["GPTBot"], "/")
    assert only(f"{ALL}{padding}", "over-size-limit").severity == "note"


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        ("near-miss-token", "User-agent: CCBo # ours\n", "User-agent: CCBot # ours\n"),
        ("invalid-token", "User-agent: a, CCBot\r\n", "User-agent: a\r\nUser-agent: CCBot\r\n"),
        ("invalid-token", "User-agent: GPTBot/1.2\n", "User-agent: GPTBot\n"),
        ("joined-records", "User-agent: *Disallow: /a", "User-agent: *\nDisallow: /a"),
        ("joined-records", "User-agent: User-agent: a", "User-agent: a"),
        ("dead-pattern", f"{ALL}Allow: /a /b\n", f"{ALL}Allow: /a\nAllow: /b\n"),
        ("dead-pattern", f"{ALL}Disallow: http://a.example/", f"{ALL}Disallow: http://a.example/"),
        ("misspelt-key", "Sitemap https://a.example/\n", "Sitemap: https://a.example/\n"),
        ("bad-content-usage", "Content-Usage: /a AI-Train=No", "Content-Usage: /a train-ai=n"),
        ("unreadable-encoding", ALL.encode("utf-16"), ALL.encode()),
    ],
)
def test_repairs(rule, before, after):
    assert repaired(before, rule) == after


@pytest.mark.parametrize(("others", "meant"), [(b"", [["GPTBot"]]), (b"User-agent: GPTBot\n", [])])
def test_a_vendors_name_from_block_lists_is_a_near_miss_when_it_stands_alone(others, meant):
    body = others + b"User-agent: OpenAI\nDisallow: /\n"
    assert [each.tokens for each in run_lint(body, select="near-miss-token").findings] == meant


def test_utf_16_of_unknown_byte_order_is_not_converted():
    body = b"%FF%FE" + ALL.encode("utf-16-le")
    [finding] = run_lint(body, select="unreadable-encoding").findings
    assert not finding.fixable
