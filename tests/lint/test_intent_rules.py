"""Files are written with `|` for a line end, `UA` for User-agent, `D` and `A` for the rules."""

import re
from datetime import date

import pytest

from botstance.edit.planner import edits_for
from botstance.edit.splice import spliced
from botstance.lint.repairs import fix
from botstance.lint.rules import LINT_RULES
from botstance.lint.runner import lint
from botstance.lint.token_classes import token_classes_in
from botstance.policy.model import ALLOW, REFUSE
from botstance.registry import USAGE_TOKEN, load_registry
from botstance.stance.judge import Judge
from botstance.stance.parsed import parse_file

TODAY = date(2027, 1, 1)
KEYS = {"UA": "User-agent:", "D": "Disallow:", "A": "Allow:", "CS": "Content-Signal:"}
TRAINING = list(token_classes_in(load_registry()).training)
ALL_TRAINING = "".join(f"UA {token}|" for token in TRAINING)
CLOUDFLARE = (
    "# BEGIN Cloudflare Managed content|UA *|CS search=yes,ai-train=no|A /|"
    + "".join(f"UA {token}|D /|" for token in TRAINING[:8])
    + "# END Cloudflare Managed Content|"
)
WORDPRESS = "UA *|D /wp-admin/|A /wp-admin/admin-ajax.php|"
SHOP = (
    "UA *|D /cart|D /orders|UA adsbot-google|D /orders|UA Nutch|D /|"
    "UA MJ12bot|Crawl-delay: 10||UA Pinterest|Crawl-delay: 1|"
)


def text_of(short):
    return re.sub(r"(?m)^(UA|D|A|CS)\b", lambda key: KEYS[key[1]], short.replace("|", "\n"))


def findings(short, rule="intent"):
    return lint(Judge(parse_file(text_of(short)), TODAY), LINT_RULES.selection([rule]))


def repaired(short, rule):
    fixed = fix(parse_file(text_of(short)), TODAY, LINT_RULES.selection([rule]), unsafe=True)
    assert fixed.applied, fixed.held_back
    return parse_file(fixed.body)


FIRES = {
    "named-group-drops-rules": [
        ("warning", "UA *|D /admin|UA GPTBot|A /"),
        ("warning", "UA *|D /admin|UA Googlebot|D /other"),
        ("warning", "UA *|D /a|UA GPTBot|A /*"),
        ("warning", "UA *|D /admin|UA msnbot|Crawl-delay: 5"),
        ("warning", "UA *|D /blog/drafts|UA GPTBot|A /blog/"),
        ("warning", "UA *|D /admin|UA GPTBot|A /|UA ClaudeBot|D|UA CCBot|A /"),
        ("note", "UA *|D /a|D /b|D /c|UA Googlebot|D /a|D /b"),
        ("note", "UA *|D /admin|UA facebookexternalhit|A /"),
    ],
    "naming-changes-nothing": [
        ("note", "UA GPTBot|A /"),
        ("note", "UA *|D /a|UA GPTBot|D /a|D /a/b"),
        ("note", "UA *|D /|UA GPTBot|D /|UA CCBot|D /"),
    ],
    "shares-wildcard-group": [
        ("warning", "UA GPTBot|UA CCBot|UA AdsBot-Google|UA *|D /config"),
        ("note", "UA GPTBot|UA Googlebot|UA *|D /config"),
        ("note", "UA *|UA GPTBot|A /"),
        ("note", "UA *|UA PerplexityBot|D /config"),
    ],
    "training-partly-refused": [
        ("note", "UA GPTBot|D /"),
        ("note", ALL_TRAINING + "D /"),
        ("note", f"UA {USAGE_TOKEN}|D /"),
    ],
    "search-unmentioned": [("note", "UA GPTBot|D /"), ("note", "UA GPTBot|UA ClaudeBot|D /")],
    "search-closed-training-open": [
        ("warning", "UA *|D /|UA GPTBot|A /"),
        ("warning", "UA *|D /|A /$|UA GPTBot|D /private|UA ClaudeBot|A /"),
        ("note", "UA *|D /|UA GPTBot|D /|A /blog/"),
        ("note", "UA OAI-SearchBot|D /"),
    ],
    "retired-token-only": [
        ("warning", "UA anthropic-ai|D /"),
        ("warning", "UA anthropic-ai|D /|UA Claude-Web|D /"),
        ("note", "UA omgili|D /"),
    ],
    "inherits-googlebot": [
        ("note", "UA *|D /a|UA Googlebot|D /a|D /b"),
        ("note", "UA *|D /|UA Googlebot|A /"),
        ("warning", "UA Googlebot|D /"),
    ],
    "contested-binding": [
        ("note", "UA Applebot|D /"),
        ("note", "UA Applebot|D /private"),
        ("note", "UA *|D /|UA anthropic-ai|UA Claude-Web|A /"),
    ],
    "block-cancelled": [
        ("error", CLOUDFLARE + "UA *|D /"),
        ("error", CLOUDFLARE + "UA GPTBot|A /|UA ClaudeBot|A /"),
        ("error", "UA SomeBot|D /|A /*"),
    ],
    "groups-fused": [
        ("warning", "UA GPTBot|Crawl-delay: 5||UA CCBot|D /"),
        ("warning", "UA *|CS ai-train=no||UA CCBot|D /"),
        ("warning", "UA *|Sitemap: https://example.com/s.xml||UA Googlebot|D /x"),
        ("warning", SHOP + "UA GPTBot|D /"),
        ("note", "UA bingbot|Crawl-delay: 5||UA *|D /cart"),
    ],
    "ignores-robots": [
        ("note", "UA ChatGPT-User|D /"),
        ("note", "UA Perplexity-User|D /private|UA ChatGPT-User|D /"),
    ],
    "crawl-delay-ignored": [
        ("warning", "UA Applebot|Crawl-delay: 5"),
        ("warning", "UA Googlebot|D /a|Crawl-delay: 5|UA Applebot|D /a|Crawl-delay: 5"),
        ("note", "UA Googlebot|UA bingbot|Crawl-delay: 5|D /a"),
    ],
    "usage-token-grants-rest": [
        ("note", f"UA {USAGE_TOKEN}|D /private/"),
        ("warning", f"UA {USAGE_TOKEN}|D /private/|UA GPTBot|D /"),
    ],
    "signal-conflict": [
        ("warning", "UA *|CS ai-train=no|A /"),
        ("warning", "UA *|Content-Usage: train-ai=n|A /"),
        ("warning", "UA *|CS /blog/ ai-train=no|A /"),
        ("warning", "UA GPTBot|CS ai-train=no|A /"),
        ("warning", "UA *|CS search=yes|D /"),
        ("warning", "UA *|CS ai-train=no|D /|UA GPTBot|A /"),
        ("warning", CLOUDFLARE + "UA *|CS ai-train=yes|D"),
        ("note", "UA *|CS ai-train=yes|A /|UA GPTBot|D /"),
        ("note", "UA *|CS search=yes|A /|UA OAI-SearchBot|D /"),
        ("note", CLOUDFLARE + "UA Googlebot|A /"),
    ],
}
SILENT = {
    "named-group-drops-rules": [
        "UA *|D /|UA GPTBot|A /",
        "UA *|D /admin|UA GPTBot|D /",
        "UA *|D /admin|UA GPTBot|A /admin",
        "UA *|D /admin/a|D /admin/b|UA GPTBot|D /admin",
        "UA *|D /*?q=|UA GPTBot|D /|A /sponsored/",
        "UA *|D /admin|UA Mediapartners-Google|D",
        "UA *|D /admin|UA GPTBot|D /|A /",
        "UA *|D /admin|UA GPTBot Disallow: /",
    ],
    "naming-changes-nothing": [
        "UA bingbot|Crawl-delay: 5|A /",
        "UA *|Crawl-delay: 5|A /|UA bingbot|A /",
        "UA *|UA GPTBot|D /a",
        f"UA {USAGE_TOKEN}|D /|UA ClaudeBot|A /",
        "UA Applebot|D /|UA Applebot-Extended|A /",
        "UA Googlebot|D /a|UA Applebot|D /a",
        "UA *|D /a|UA msnbot|D /b|UA bingbot|D /b",
    ],
    "shares-wildcard-group": [
        "UA *|UA GPTBot|D /",
        "UA *|UA Googlebot|UA bingbot|UA YandexBot|D /cart",
        "UA ClaudeBot|Crawl-delay: 1|UA *|A /",
        "UA *|UA GPTBot Disallow: /|UA CCBot Disallow: /",
        "UA GPTBot|D /|UA GPTBot|UA *|D /cart",
    ],
    "training-partly-refused": [
        "UA *|D /|UA GPTBot|D /",
        "UA GPTBot|D /private",
        "UA GPTBot|Crawl-delay: 5|UA SomeBot|D /",
    ],
    "search-unmentioned": ["UA *|D /|UA GPTBot|D /", "UA Google-Extended|D /"],
    "search-closed-training-open": [
        "UA *|D /|UA Googlebot|A /",
        "UA *|D /|UA Googlebot|UA Amazonbot|A /",
        f"UA Claude-SearchBot|UA {USAGE_TOKEN}|D /",
    ],
    "retired-token-only": [
        "UA anthropic-ai|UA *|D /config",
        "UA anthropic-ai|D /|UA ClaudeBot|A /",
        "UA msnbot|D /",
        "UA BingPreview|D /",
    ],
    "inherits-googlebot": ["UA *|D /a|UA Googlebot|D /a", "UA Googlebot|UA Applebot|D /a"],
    "contested-binding": ["UA Applebot|A /", "UA anthropic-ai|D /", "UA Yandex|D /"],
    "block-cancelled": [
        CLOUDFLARE + WORDPRESS,
        "UA *|D /|A /$",
        "UA *|A /|D /*",
        "UA *|A /|D *#query=*",
        "UA *|Crawl-delay: 1|UA SomeBot|D /|UA *|A /",
        "UA SomeBot|D /|UA SomeBot|Crawl-delay: 5|UA *|A /",
    ],
    "groups-fused": [SHOP, "UA a|UA b|Crawl-delay: 5|D /", "UA a|Crawl-delay: 5|UA b|A /"],
    "ignores-robots": [
        "UA ChatGPT-User|A /",
        "UA ChatGPT-User|UA *|D /a",
        "UA *|D /a|UA ChatGPT-User|D /a",
    ],
    "crawl-delay-ignored": [
        "UA *|Crawl-delay: 5|D /a",
        "UA Googlebot|Crawl-delay: 0|D /a",
        "UA Amazonbot|Crawl-delay: 5|D /",
        "UA Googlebot|D /a|UA bingbot|Crawl-delay: 5",
    ],
    "usage-token-grants-rest": [f"UA {USAGE_TOKEN}|D /|A /public/", f"UA {USAGE_TOKEN}|A /"],
    "signal-conflict": [
        CLOUDFLARE,
        CLOUDFLARE + "UA PetalBot|D /",
        "UA *|CS search=yes, ai-input=no|A /",
        "UA *|CS ai-input=yes|A /|UA Google-Extended|D /",
        "UA *|CS search=yes||UA CCBot|D /",
        "UA *|CS /private/ ai-train=no|D /private/",
    ],
}
SOUND = [
    "UA *|D /cart|D /*?sort=",
    "UA *|D /",
    "UA *|D /|UA Googlebot|UA bingbot|A /",
    WORDPRESS,
    SHOP,
    CLOUDFLARE + WORDPRESS,
    "UA *|CS search=yes, ai-train=yes|A /",
    ALL_TRAINING + "D /|UA OAI-SearchBot|UA PerplexityBot|D /cart|UA *|D /cart",
]


@pytest.mark.parametrize(
    ("rule", "severity", "short"),
    [(rule, *case) for rule, cases in FIRES.items() for case in cases],
)
def test_one_cause_is_one_finding(rule, severity, short):
    assert [each.severity for each in findings(short, rule)] == [severity]


@pytest.mark.parametrize(
    ("rule", "short"), [(rule, short) for rule, cases in SILENT.items() for short in cases]
)
def test_look_alikes_get_no_finding(rule, short):
    assert findings(short, rule) == []


@pytest.mark.parametrize("short", SOUND)
@pytest.mark.parametrize("search", [[], ["OAI-SearchBot", "Applebot", "Googlebot"]])
def test_sound_file_has_no_warning_before_or_after_refusing_training(short, search):
    robots = parse_file(text_of(short))
    goals = dict.fromkeys([*TRAINING, USAGE_TOKEN], REFUSE) | dict.fromkeys(search, ALLOW)
    after = spliced(robots.source.body, edits_for(robots, goals)).decode()
    assert [each for each in findings(short) + findings(after) if each.severity != "note"] == []


def test_dropped_rule_is_shown_with_both_lines_and_a_witness():
    (finding,) = findings("UA *|D /*/admin|UA GPTBot|A /", "named-group-drops-rules")
    assert (finding.lines, finding.witness, finding.tokens) == ([3, 2], "/x/admin", ["GPTBot"])


@pytest.mark.parametrize("group", ["A /", "A /*", "Crawl-delay: 5", "D /own"])
def test_dropped_rules_are_copied_with_their_exceptions(group):
    robots = repaired(f"{WORDPRESS}UA ClaudeBot|{group}", "named-group-drops-rules")
    assert not robots.allowed("/wp-admin/", "ClaudeBot")
    assert robots.allowed("/wp-admin/admin-ajax.php", "ClaudeBot")


def test_slowed_crawler_keeps_everyones_rules_when_its_group_is_closed():
    robots = repaired("UA *|D /cart|UA bingbot|Crawl-delay: 5|UA GPTBot|D /", "groups-fused")
    assert [robots.allowed(path, "bingbot") for path in ("/", "/cart")] == [True, False]
    assert not robots.allowed("/", "GPTBot")


def test_block_is_made_to_outrank_cloudflares_allow():
    assert not repaired(CLOUDFLARE + "UA *|D /", "block-cancelled").allowed("/", "Googlebot")


def test_no_repair_guesses_between_the_owners_allow_and_a_block():
    (finding,) = findings(CLOUDFLARE + "UA GPTBot|A /", "block-cancelled")
    assert not finding.fixable


def test_usage_token_is_added_only_where_all_training_is_refused():
    robots = repaired(ALL_TRAINING + "D /", "training-partly-refused")
    assert not robots.allowed("/", USAGE_TOKEN)
    assert not findings("UA GPTBot|D /", "training-partly-refused")[0].fixable


def test_signal_is_copied_into_the_named_group():
    robots = repaired(CLOUDFLARE + "UA Googlebot|UA bingbot|A /", "signal-conflict")
    assert robots.to_bytes().endswith(b"bingbot\nContent-Signal: search=yes,ai-train=no\nAllow: /")


@pytest.mark.parametrize(
    ("rule", "short"),
    [
        ("block-cancelled", "UA *|D /a|UA GPTBot|D /|UA GPTBot|A /"),
        ("groups-fused", "UA GPTBot|Crawl-delay: 5|UA SomeBot|D /"),
        ("shares-wildcard-group", "UA GPTBot|UA ChatGPT-User|UA anthropic-ai|UA *|D /config"),
    ],
)
def test_no_other_rule_repeats_the_cause(rule, short):
    every = lint(Judge(parse_file(text_of(short)), TODAY))
    assert [each.rule for each in every] == [rule]
