import sys

import pytest

from botstance.registry import load_registry
from botstance.registry.user_agents import Claims

REGISTRY = load_registry()
CHROME = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0"


@pytest.mark.parametrize(
    ("agent", "token"),
    [
        (
            f"{CHROME}; compatible; OAI-SearchBot/1.0; +https://openai.com/searchbot",
            "OAI-SearchBot",
        ),
        ("gptbot", "GPTBot"),
        ("Mozilla/5.0 (compatible;PetalBot;+https://example.com/site/petalbot)", "PetalBot"),
        ("Mozilla/5.0+(compatible;+GPTBot/1.2;++https://openai.com/gptbot)", "GPTBot"),
        ("Mozilla/5.0 (Applebot-Extended/0.1)", "Applebot-Extended"),
        ("Applebot/0.1 Applebot-Extended", "Applebot-Extended"),
        ("Google-Extended", "Google-Extended"),
        ("Googlebot-Image/1.0", "Googlebot-Image"),
        ("Mozilla/5.0 (compatible; Baiduspider-render/2.0)", "Baiduspider"),
        ("é 蜘蛛 CCBot/2.0", "CCBot"),
        ("iTMS", "iTMS"),
        ("facebookexternalhit/1.1", "facebookexternalhit"),
    ],
)
def test_token_is_found_anywhere_and_the_most_specific_wins(agent, token):
    claims = Claims(REGISTRY)
    assert [claims.token_of(agent), claims.token_of(agent)] == [token, token]


@pytest.mark.parametrize(
    "agent",
    [
        "",
        "-",
        CHROME,
        "GPTBot-Clone/1.0",
        "Mozilla/5.0 (Linux; Android 9; CUBOT X19) Mobile",
        "NotGPTBot/1.0",
        "Not-GPTBot/1.0",
        "GPTBot2",
        "Checker/1.0 (+https://openai.com/gptbot)",
        "Checker/1.0 (openai.com/gptbot)",
        "Checker/1.0 (claudebot@example.com)",
        "Checker/1.0 (me@diffbot.com; www.diffbot.com; diffbot.com)",
        f"{CHROME} YaBrowser/24.1 Yandex",
        "Mozilla/5.0 (Linux; Android 9; Operator; Yandex Phone)",
        "OpenAI/Python 1.30.1",
        "Player/2 iTMS/3",
        f"{CHROME} facebookexternalhit/1.1 Facebot Twitterbot/1.0",
        "TelegramBot (like TwitterBot)",
        "Feedly/1.0 (like FeedFetcher-Google)",
        "Reader/1.0 (like Googlebot)",
    ],
)
def test_innocent_client_claims_nothing(agent):
    assert Claims(REGISTRY).token_of(agent) is None


def test_every_user_agent_on_record_claims_its_own_token():
    claims = Claims(REGISTRY)
    recorded = [token for token in REGISTRY.tokens if token.user_agent]
    assert [claims.token_of(token.user_agent) for token in recorded] == [t.token for t in recorded]


def test_old_agents_are_forgotten():
    claims = Claims(REGISTRY)
    first = f"{CHROME} {id(claims)}"
    unheld = sys.getrefcount(first)
    claims.token_of(first)
    assert sys.getrefcount(first) > unheld
    for number in range(45_000):
        claims.token_of(str(number))
    assert sys.getrefcount(first) == unheld
