"""Names from block lists are known, and harm no answer about browsers or major vendors."""

from datetime import date

import pytest
from msgspec.structs import replace

import botstance
from botstance.registry import Registry, load_registry
from botstance.registry.user_agents import Claims
from botstance.render.check.text import check_text
from botstance.robots.readings import READINGS
from botstance.stance.explain import Citations
from botstance.stance.judge import Judge, agent_access, every_access
from botstance.stance.parsed import ParsedFile

REGISTRY = load_registry()
BROWSER = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) {} Chrome/131.0"


@pytest.mark.parametrize(
    ("header", "token"),
    [
        ("DuckDuckBot-Https/1.1; (+https://duckduckgo.com/duckduckbot)", "DuckDuckBot"),
        ("amazon-kendra-customer-id-123456789012", "amazon-kendra"),
        ("DoCoMo/2.0 N905i(c100;TB) (compatible; Googlebot-Mobile/2.1)", "Googlebot"),
        ("Baiduspider-image+(+http://www.baidu.com/search/spider.htm)", "Baiduspider"),
        ("Mozilla/5.0 (compatible; Amazonbot-Video/0.1)", "Amazonbot"),
        ("Googlebot-Image/1.0", "Googlebot-Image"),
        ("Applebot-Extended/1.0", "Applebot-Extended"),
        ("Amazonbot-Extended/1.0", None),
        ("Scrapy/2.11 (+https://scrapy.org)", "Scrapy"),
        ("Mozilla/5.0 (compatible; Devin/1.0)", "Devin"),
        ("Mozilla/5.0 (compatible; Thinkbot/0.5)", "Thinkbot"),
        ("Mozilla/5.0 (compatible; GPTBot/1.4) AppEngine-Google; (appid: x)", "GPTBot"),
        ("Sogou web spider/4.0", None),
        ("OpenAI/Python 1.50", None),
        *((BROWSER.format(f"{app}/1.9"), None) for app in ("Code", "Cursor", "Trae", "Codex")),
        ("Mozilla/5.0 (Linux; Android 9; LCC Build/1) Chrome/90.0", None),
    ],
)
def test_token_of_a_header(header, token):
    assert Claims(REGISTRY).token_of(header) == token


def test_a_variant_heeds_its_own_group_before_its_stem():
    stem = "User-agent: Baiduspider\nDisallow: /\n"
    assert not botstance.parse(stem).allowed("/a", "Baiduspider-image/2.0")
    both = botstance.parse(f"{stem}\nUser-agent: Baiduspider-image\nAllow: /\n")
    assert both.allowed("/a", "Baiduspider-image/2.0")


def test_only_a_stated_purpose_makes_a_training_token():
    refused = {token.token for token in REGISTRY.refusal_tokens("training")}
    assert {"Factset_spyderbot", "VelenPublicWebCrawler"} <= refused
    assert refused.isdisjoint({"Scrapy", "Crawl4AI", "Lightpanda", "Spider", "Reflectionbot"})


@pytest.mark.parametrize("name", ["Sogou Spider", "*ExaBot*", "YaBot", "Scrapy-Redis"])
def test_minor_tokens_are_not_read_into_other_names(name):
    report = botstance.check(f"User-agent: {name}\nDisallow: /\n".encode())
    assert [each.message for each in report.findings if each.tokens] == []


def test_minor_tokens_do_not_change_the_short_report():
    without = Registry(
        replace(vendor, tokens=tuple(each for each in vendor.tokens if not each.minor))
        for vendor in REGISTRY.vendors
    )
    lines = [f"User-agent: {each.token}\n" for each in without.refusal_tokens("training")]
    body = ("".join(lines) + "Disallow: /\n").encode()
    full, short = (
        list(check_text(botstance.check(body, registry=each), each, False))
        for each in (REGISTRY, without)
    )
    assert full == short


@pytest.mark.parametrize("reading", READINGS)
def test_shared_answers_equal_those_worked_out_singly(reading):
    names = ("*", "Claude", "anthropic-ai", "AI2Bot", "Googlebot/2.1", "Code")
    body = "".join(f"User-agent: {name}\nDisallow: /{at}\n\n" for at, name in enumerate(names))
    robots = ParsedFile(body.encode(), READINGS[reading], REGISTRY)
    judge, evidence = Judge(robots, date(2027, 1, 1)), Citations(robots)
    singly = [agent_access(judge, evidence, token) for token in REGISTRY.tokens]
    assert every_access(judge, evidence) == singly


@pytest.mark.parametrize("vendor", ["Acme", "Apify"])
def test_a_users_own_entry_replaces_a_listed_name(tmp_path, vendor):
    path = tmp_path / "mine.toml"
    path.write_text(f'name = "{vendor}"\n[[tokens]]\ntoken = "ApifyBot"\npurpose = "training"\n')
    registry = load_registry(path)
    assert (registry["ApifyBot"].vendor, registry["ApifyBot"].minor) == (vendor, False)
    assert [each.token for each in registry.vendor(vendor).uses["training"].controls] == [
        "ApifyBot"
    ]
