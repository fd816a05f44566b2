"""The packaged data is consistent, and holds the facts that answers depend on."""

import re
import subprocess
import sys
from datetime import date

import pytest

from botstance.registry import USAGE_TOKEN, USES, load_registry
from botstance.registry.toml_files import PACKAGED_FOLDER, read_table, toml_files

REGISTRY = load_registry()


def controls(vendor):
    uses = REGISTRY.vendor(vendor).uses
    return {use: [control.token for control in policy.controls] for use, policy in uses.items()}


def test_packaged_files_pass_the_checks_that_user_files_get():
    # Equality also proves that every reference is in the token's documented letter case.
    assert load_registry(PACKAGED_FOLDER).vendors == REGISTRY.vendors


def test_each_file_holds_a_different_vendor():
    names = {read_table(path)["name"].lower() for path in toml_files(PACKAGED_FOLDER)}
    assert len({vendor.name.lower() for vendor in REGISTRY.vendors}) == len(REGISTRY.vendors)
    assert len({token.token.lower() for token in REGISTRY.tokens}) == len(REGISTRY.tokens)
    assert len(names) == len(toml_files(PACKAGED_FOLDER))


@pytest.mark.parametrize("token", REGISTRY.tokens, ids=lambda token: token.token)
def test_token_is_described_and_coherent(token):
    assert token.summary.endswith(".")
    assert token.source.startswith("https://")
    assert all(url.startswith("https://") for url in token.verification.range_urls)
    assert all(suffix.startswith(".") for suffix in token.verification.reverse_dns)
    assert token.token not in token.fallbacks + token.unconfirmed_fallbacks
    if token.purpose == "control":
        assert not token.crawls
    if token.user_agent:
        assert token.crawls
        assert token.token.lower() in token.user_agent.lower()
    if token.successor:
        assert token.status == "retired"
        assert REGISTRY.token(token.successor).status == "current"
    if token.status == "unacknowledged":
        assert token.obeys == "not-stated"


@pytest.mark.parametrize("vendor", REGISTRY.vendors, ids=lambda vendor: vendor.name)
def test_vendor_is_described_and_coherent(vendor):
    assert vendor.source.startswith("https://")
    assert list(vendor.uses) == [use for use in USES if use in vendor.uses]
    for policy in vendor.uses.values():
        for control in policy.controls:
            assert 0 < len(control.product) < 35
            assert REGISTRY.token(control.token).status != "retired"


def test_major_vendors_come_first_in_rank_and_the_rest_by_name():
    names = [vendor.name for vendor in REGISTRY.vendors]
    assert ", ".join(names[:12]) == (
        "Apple, Google, OpenAI, Anthropic, Microsoft, Meta, Amazon, Perplexity, "
        "Common Crawl, ByteDance, Mistral, DuckDuckGo"
    )
    assert [vendor.name for vendor in REGISTRY.vendors if vendor.major] == names[:12]
    assert names[12:] == sorted(names[12:], key=str.lower)
    assert REGISTRY.tokens[0].token == "Applebot"


@pytest.mark.parametrize(
    ("vendor", "training", "search", "answers", "user"),
    [
        ("Apple", "Applebot-Extended", "Applebot", "Applebot", ""),
        ("Google", "Google-Extended", "Googlebot", "Googlebot Google-Extended", "Google-Agent"),
        ("OpenAI", "GPTBot", "OAI-SearchBot", "OAI-SearchBot", "ChatGPT-User"),
        ("Anthropic", "ClaudeBot", "Claude-SearchBot", "Claude-SearchBot", "Claude-User"),
        ("Microsoft", "bingbot", "bingbot", "bingbot", ""),
        ("Amazon", "Amazonbot", "Amzn-SearchBot", "Amzn-SearchBot", "Amzn-User"),
        ("Perplexity", "", "PerplexityBot", "PerplexityBot", "Perplexity-User"),
        ("ByteDance", "Bytespider", "", "", ""),
        ("DuckDuckGo", "", "DuckDuckBot", "DuckAssistBot", ""),
        ("Yandex", "", "YandexBot", "YandexBot YandexAdditional YandexAdditionalBot", ""),
        ("Brave", "", "Googlebot", "Googlebot", ""),
        ("Tavily", "", "Googlebot", "Googlebot", ""),
        ("xAI", "", "", "", ""),
        ("Cross-vendor", "", "", "", ""),
    ],
)
def test_tokens_that_control_each_use(vendor, training, search, answers, user):
    row = zip(USES, (training, search, answers, user), strict=True)
    assert controls(vendor) == {use: tokens.split() for use, tokens in row if tokens}


def test_fallback_chains():
    assert {token.token: token.fallbacks for token in REGISTRY.tokens if token.fallbacks} == {
        "Applebot": ("Googlebot",),
        "Googlebot-Image": ("Googlebot",),
        "Googlebot-Video": ("Googlebot",),
        "Googlebot-News": ("Googlebot",),
        "Google-InspectionTool": ("Googlebot",),
        "Google-CloudVertexBot": ("Googlebot",),
        "GoogleOther-Image": ("GoogleOther",),
        "GoogleOther-Video": ("GoogleOther",),
        "bingbot": ("msnbot",),
        "ImagesiftBot": ("Googlebot",),
        "YandexBot": ("Yandex",),
    }


def test_tokens_that_ignore_the_wildcard_group():
    assert {token.token for token in REGISTRY.tokens if not token.follows_wildcard} == {
        "AdsBot-Google",
        "AdsBot-Google-Mobile",
        "Mediapartners-Google",
        "APIs-Google",
        "YandexAdditional",
        "YandexAdditionalBot",
        USAGE_TOKEN,
    }


@pytest.mark.parametrize(
    ("token", "field", "value"),
    [
        ("Applebot-Extended", "crawls", False),
        ("Applebot-Extended", "obeys", "yes"),
        ("Applebot-Extended", "unconfirmed_fallbacks", ()),
        ("ClaudeBot", "unconfirmed_fallbacks", ("anthropic-ai", "Claude-Web")),
        ("anthropic-ai", "successor", "ClaudeBot"),
        ("Amzn-SearchBot", "follows_peers", True),
        ("Amazonbot", "cache_hours", 720),
        ("bingbot", "inherits_crawl_delay", True),
        ("ChatGPT-User", "obeys", "may-not"),
        ("Google-Agent", "obeys", "may-not"),
        ("Storebot-Google", "obeys", "may-not"),
        ("Claude-User", "obeys", "yes"),
        ("Bytespider", "obeys", "not-stated"),
        ("GPTBot", "crawl_delay", "not-stated"),
        ("Operator", "status", "unacknowledged"),
    ],
)
def test_token_fact(token, field, value):
    assert getattr(REGISTRY.token(token), field) == value


def test_apple_training_is_unknown_when_only_applebot_is_closed():
    uses = REGISTRY.vendor("Apple").uses
    assert uses["training"].unknown_if_closed == "Applebot"
    assert "Siri" in uses["search"].controls[0].product


def test_adoption_of_the_usage_token():
    assert {
        vendor.name: (policy.since, policy.uses, policy.overridden_by)
        for vendor in REGISTRY.vendors
        if (policy := vendor.usage_token)
    } == {
        "Anthropic": (date(2026, 10, 30), ("training",), "ClaudeBot"),
        "Microsoft": (date(2027, 2, 1), ("training",), None),
        "Google": (None, ("training", "answers"), "Google-Extended"),
        "OpenAI": (None, ("training",), None),
    }


def test_each_openai_crawler_has_its_own_address_list():
    assert REGISTRY.token("GPTBot").verification.range_urls == ("https://openai.com/gptbot.json",)
    assert REGISTRY.token("ChatGPT-User").verification.range_urls == (
        "https://openai.com/chatgpt-user.json",
    )


def test_token_inherits_provenance_unless_it_has_its_own():
    inherits, own = REGISTRY.token("Amazonbot"), REGISTRY.token("NovaAct")
    assert (inherits.vendor, inherits.evidence) == ("Amazon", "primary")
    assert inherits.checked == date(2026, 9, 22)
    assert (own.vendor, own.evidence) == ("Amazon", "secondary")


def test_look_up_ignores_case():
    assert REGISTRY.token("gptbot").token == "GPTBot"
    assert REGISTRY.vendor("COMMON CRAWL").name == "Common Crawl"
    assert REGISTRY.token("ChatGPT Agent") is None
    assert REGISTRY.vendor("Nobody") is None


def test_packaged_registry_is_one_hashable_instance():
    assert {load_registry(), load_registry()} == {REGISTRY}


def test_version_is_the_newest_date_and_a_digest():
    newest = max(token.checked for token in REGISTRY.tokens)
    assert re.fullmatch(rf"{newest}\+[0-9a-f]{{8}}", REGISTRY.version)


def test_start_up_avoids_slow_imports():
    script = (
        "import sys, msgspec; before = set(sys.modules); "
        "from botstance.registry import load_registry; load_registry(); "
        "print(*set(sys.modules) - before)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    slow = {"pathlib", "hashlib", "importlib.resources", "botstance.registry.user_files"}
    assert slow.isdisjoint(imported)
