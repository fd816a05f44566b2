import pytest

from botstance import load_registry
from botstance.stance.parsed import parse_file
from botstance.stance.refusal_questions import about_agent, about_use
from botstance.stance.refusals import objectors_in

USAGE = "User-agent: __usage_ai-training\nDisallow: /\n"


def reason(text, path="/a", use=None, agent=None):
    registry = load_registry()
    question = about_agent(agent, registry) if agent else about_use(use or "training", registry)
    objections = (each.objection(path) for each in objectors_in(parse_file(text), question))
    return next(filter(None, objections), "allowed")


def signals(*lines, agent="*"):
    return "\n".join([f"User-agent: {agent}", *lines, "Allow: /"])


@pytest.mark.parametrize("use", ["training", "search", "answers", "user"])
def test_each_control_of_a_use_refuses_alone(use):
    policies = [vendor.uses[use] for vendor in load_registry().vendors if use in vendor.uses]
    tokens = [control.token for policy in policies for control in policy.controls]
    assert len(tokens) > 5
    for token in tokens:
        assert reason(f"User-agent: {token}\nDisallow: /a", use=use) != "allowed"
        assert reason(f"User-agent: {token}\nDisallow: /b", use=use) == "allowed"


@pytest.mark.parametrize("token", ["Googlebot", "OAI-SearchBot", "Applebot", "SomeBot"])
def test_a_block_on_another_crawler_is_no_refusal_of_training(token):
    assert reason(f"User-agent: {token}\nDisallow: /") == "allowed"


@pytest.mark.parametrize("token", ["anthropic-ai", "omgilibot", "img2dataset", "PanguBot"])
def test_a_retired_or_listed_token_refuses_by_name(token):
    text = f"User-agent: {token.upper()}\nDisallow: /a"
    assert reason(text) == f"disallowed for {token} (line 2)"
    assert reason(text, "/b") == reason(text, use="search") == "allowed"
    assert reason(signals("Content-Signal: ai-train=no", agent=token)) != "allowed"


def test_a_token_that_only_falls_to_the_wildcard_refuses_nothing():
    question = about_use("training", load_registry())
    welcome = "".join(f"User-agent: {each}\n" for each in question.tokens + question.last_tokens)
    assert reason(f"User-agent: *\nDisallow: /\n{welcome}Allow: /") == "allowed"


def test_a_search_crawler_is_named_only_when_nothing_else_refuses():
    text = "User-agent: bingbot\nDisallow: /\nUser-agent: *\nDisallow: /a\n"
    text += "User-agent: CCBot\nDisallow: /ab"
    assert [reason(text, path) for path in ("/abc", "/a", "/b", "/robots.txt")] == [
        "disallowed for CCBot (line 6)",
        "disallowed for * (line 4)",
        "disallowed for bingbot (line 2)",
        "allowed",
    ]


def test_an_agent_follows_its_fallbacks():
    text = "User-agent: googlebot\nDisallow: /a\nUser-agent: *\nDisallow: /"
    assert reason(text, agent="applebot") == "disallowed for Applebot via Googlebot (line 2)"
    assert reason(text, "/b", agent="Applebot") == "allowed"
    assert reason(text, agent="OwnBot/1.0") == "disallowed for OwnBot via * (line 4)"


def test_the_usage_token_has_the_vendors_precedence_only_for_one_agent():
    refused = "disallowed for __usage_ai-training (line 2)"
    text = USAGE + "User-agent: ClaudeBot\nUser-agent: GPTBot\nAllow: /"
    assert reason(text) == reason(text, agent="GPTBot") == refused
    assert reason(USAGE, agent="ClaudeBot") == reason(USAGE, agent="Google-Extended") == refused
    assert reason(text, agent="ClaudeBot") == "allowed"
    assert reason(USAGE, agent="Googlebot") == reason(USAGE, use="search") == "allowed"


@pytest.mark.parametrize(
    ("lines", "refused"),
    [
        (["Content-signal: search=yes, ai-train=no"], "/ /a /a/b"),
        (["Content-Signal: ai-train=yes, search=no"], ""),
        (["Content-Signal: /a ai-train=no"], "/a /a/b"),
        (["Content-Signal: ai-train=no", "Content-Signal: /a/ ai-train=yes"], "/ /a"),
        (["Content-Signal: ai-train=no", "Content-Signal: /a search=yes"], "/ /a /a/b"),
        (["Content-Usage: train-ai=n", "Content-Usage: /a search=y"], "/"),
        (["Content-Usage: /a train-ai=y", "Content-Usage: /a train-ai=n"], "/a /a/b"),
        (["Content-Usage: /*b$ train-ai=n"], "/a/b"),
        (["Content-Usage: train-ai=no"], ""),
        (["Content-Usage: /a train-ai=y", "Content-Signal: ai-train=no"], "/ /a /a/b"),
    ],
)
def test_the_longest_scope_wins_and_a_refusal_wins_a_tie(lines, refused):
    paths = [path for path in ("/", "/a", "/a/b") if reason(signals(*lines), path) != "allowed"]
    assert paths == refused.split()


def test_a_signal_counts_for_those_that_it_is_addressed_to():
    no = "Content-Signal: ai-train=no"
    assert reason(signals(no, agent="CCBot")) == "Content-Signal ai-train=no (line 2)"
    assert reason(signals(no, agent="SomeBot")) == "allowed"
    assert reason(f"User-agent: SomeBot\n{no}\n\n{signals()}") == "allowed"
    assert reason(f"{no}\n{signals()}") == "Content-Signal ai-train=no (line 1)"
    own_group = f"{signals(no)}\n{signals(agent='GPTBot')}"
    assert reason(own_group, agent="GPTBot") == "allowed"
    assert reason(own_group, agent="CCBot") == reason(own_group) != "allowed"


def test_a_signal_counts_for_its_own_use():
    text = signals("Content-Signal: ai-input=no", "Content-Usage: search=n")
    assert reason(text, use="answers") == "Content-Signal ai-input=no (line 2)"
    assert reason(text, agent="Googlebot") == "Content-Usage search=n (line 3)"
    assert reason(text) == reason(text, use="user") == reason(text, agent="GPTBot") == "allowed"
