import pytest

from botstance import load_registry
from botstance.stance.token_lookup import search

BROWSER = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/131.0.0.0 Safari/537.36"


def found(query, registry=None):
    return [each.token.token for each in search(query, registry or load_registry())]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("GPTBot 1.2", ["GPTBot"]),
        (' "gptbot" ', ["GPTBot"]),
        ("User-agent: Google-Extended", ["Google-Extended"]),
        ("Applebot", ["Applebot", "Applebot-Extended"]),
        ("anthropic-ai", ["anthropic-ai", "ClaudeBot"]),
        ("OpenAI", ["GPTBot"]),
        ("chat gpt", ["ChatGPT-User", "OAI-SearchBot"]),
        ("AI overview", ["Googlebot"]),
        ("Apple Intelligence", ["Applebot-Extended"]),
        ("spotlight", ["Applebot"]),
        ("google training", ["Google-Extended"]),
        ("Vibe", ["MistralAI-Training", "MistralAI-Index", "MistralAI-User"]),
        ("Le Chat", ["MistralAI-Training", "MistralAI-Index", "MistralAI-User"]),
    ],
)
def test_what_is_meant_comes_first(query, first):
    assert found(query)[: len(first)] == first


def test_every_token_is_found_by_its_version_and_its_header():
    for token in load_registry().tokens:
        for query in filter(None, (f"{token.token}/1.2", token.user_agent)):
            assert found(query)[0] == token.token, query


def test_every_product_finds_its_token():
    registry = load_registry()
    for policy in (policy for vendor in registry.vendors for policy in vendor.uses.values()):
        for control in policy.controls:
            governing = [each for each in search(control.product, registry) if each.products]
            assert control.token in [each.token.token for each in governing], control.product


def test_gemini_does_not_point_at_the_search_crawler():
    assert "Googlebot" not in found("gemini")


@pytest.mark.parametrize("query", [BROWSER, "???", "\0", "zq/" * 100_000], ids=range(4))
def test_other_text_finds_nothing(query):
    assert found(query) == []


def test_a_users_own_product_is_found(write):
    vendor = write(
        'name = "Acme"\n[uses.search]\ncontrols = [{token = "AcmeBot", product = "Roadrunner"}]\n'
        '[[tokens]]\ntoken = "AcmeBot"\npurpose = "search"\n',
        "acme.toml",
    )
    assert found("roadrunner", load_registry(vendor)) == ["AcmeBot"]
