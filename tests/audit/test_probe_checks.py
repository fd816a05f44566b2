"""What the server answers each crawler, against a real nginx."""

from datetime import date

import pytest
from nginx import serve_folder

from botstance.audit.checks import (
    challenge_page,
    disallowed_bot_gets_in,
    robots_differs_by_agent,
    robots_unreachable,
    server_refuses_allowed_bot,
)
from botstance.audit.probe_results import probe_table
from botstance.net.settings import FetchSettings
from botstance.registry import load_registry
from botstance.site.cdn import cdn_of
from botstance.site.parsed_site import Site
from botstance.site.probing import probe_agents
from botstance.site.visit import capture_site

CHECKS = (
    challenge_page,
    disallowed_bot_gets_in,
    robots_differs_by_agent,
    robots_unreachable,
    server_refuses_allowed_bot,
)
OPEN = "User-agent: *\nDisallow: /private\n"
NO_GPTBOT = f"User-agent: GPTBot\nDisallow: /\n\n{OPEN}"
CHALLENGE = "'<html><title>Just a moment...</title>'"


def when(agent, action, path="/"):
    return f'location = {path} {{ if ($http_user_agent ~ "{agent}") {{ {action}; }} }}'


@pytest.fixture
def audit(tmp_path):
    def run(config="", robots=OPEN, **files):
        files |= {"index.html": "<html><p>Hello", "robots.txt": robots}
        with serve_folder(tmp_path, files, config) as server:
            capture = capture_site([server.url], load_registry(), FetchSettings())
        return Site(capture, load_registry(), date(2027, 1, 1), None)

    return run


def problems(site):
    return [(check, problem) for check in CHECKS for problem in check.check(site)]


def summary(site):
    return [(check, each.severity or check.SEVERITY, each.tokens) for check, each in problems(site)]


def test_a_sound_site_has_no_finding(audit):
    site = audit()
    assert summary(site) == [] and site.capture.gaps == [] and cdn_of(site) is None
    assert {row.answer for row in probe_table(site)} == {"served"}


def test_only_crawlers_are_sent_and_each_reads_as_itself():
    agents = probe_agents(load_registry())
    assert {"Applebot", "GPTBot", "Google-Agent", "Claude-User"} <= set(agents)
    for token, agent in agents.items():
        assert token in agent
        assert not any(part in agent for part in ("...", "W.X", "Extended", "__usage"))


@pytest.mark.parametrize("status", [402, 403, 404, 444, 500, 503])
def test_an_allowed_crawler_is_refused(audit, status):
    site = audit(f"if ($http_user_agent ~ OAI-SearchBot) {{ return {status}; }}")
    assert summary(site) == [(server_refuses_allowed_bot, "warning", ["OAI-SearchBot"])]


def test_a_429_for_one_crawler_is_a_refusal_and_stops_nothing(audit):
    site = audit("add_header Retry-After 0 always;" + when("GPTBot", "return 429"))
    assert summary(site) == [(server_refuses_allowed_bot, "warning", ["GPTBot"])]
    assert site.capture.gaps == []


def test_the_cdn_is_named_with_its_steps(audit):
    site = audit("add_header CF-Ray 1-LHR always;" + when("GPTBot", "return 403"))
    [(_, problem)] = problems(site)
    assert "behind Cloudflare" in problem.message and "admit the real bot" in problem.message
    assert problem.evidence == ["As GPTBot: HTTP 403"]
    steps = problem.snippets[0].text
    assert "Configure AI bot policies" in steps and "Disallow AI Training" in steps
    assert "Training = Block also blocks Googlebot, Bingbot and Applebot" in steps


@pytest.mark.parametrize(("text", "severity"), [("<html><p>Hello", "note"), ("Go away", "warning")])
def test_a_redirect_for_one_crawler_denies_it_unless_the_text_is_the_same(audit, text, severity):
    site = audit(when("GPTBot", "return 302 /away"), **{"away.html": text})
    assert summary(site) == [(server_refuses_allowed_bot, severity, ["GPTBot"])]


def test_refusing_a_disallowed_crawler_is_sound(audit):
    assert summary(audit("if ($http_user_agent ~ GPTBot) { return 403; }", NO_GPTBOT)) == []


def test_a_disallowed_crawler_gets_in(audit):
    assert summary(audit(robots=NO_GPTBOT)) == [(disallowed_bot_gets_in, "note", ["GPTBot"])]


@pytest.mark.parametrize("status", [200, 403])
def test_a_challenge_whatever_its_status(audit, status):
    site = audit(when("ClaudeBot", f"return {status} {CHALLENGE}"))
    assert summary(site) == [(challenge_page, "warning", ["ClaudeBot"])]


@pytest.mark.parametrize(("body", "expected"), [("no", []), (CHALLENGE, ["note"])])
def test_a_page_that_a_browser_cannot_get_is_unknown(audit, body, expected):
    site = audit(when(".", f"return 403 {body}"))
    assert [severity for _, severity, _ in summary(site)] == expected
    assert {row.answer for row in probe_table(site)} == {"unknown"}


@pytest.mark.parametrize(
    ("agent", "other", "expected"),
    [
        ("GPTBot", NO_GPTBOT, ["warning"]),
        ("ClaudeBot", NO_GPTBOT, ["note"]),
        ("Applebot", f"User-agent: Applebot-Extended\nDisallow: /\n{OPEN}", ["warning"]),
        ("GPTBot", f"# Another comment\n{OPEN}Disallow: /private/more\n", []),
    ],
)
def test_robots_files_are_compared_by_effect(audit, agent, other, expected):
    site = audit(when(agent, "rewrite ^ /other last", "/robots.txt"), other=other)
    found = [each[1:] for each in summary(site) if each[0] is robots_differs_by_agent]
    assert found == [(severity, [agent]) for severity in expected]


def test_a_file_that_is_absent_for_one_crawler_differs(audit):
    site = audit(when("GPTBot", "return 404", "/robots.txt"))
    assert summary(site) == [(robots_differs_by_agent, "warning", ["GPTBot"])]


@pytest.mark.parametrize(
    ("agent", "status", "tokens"), [(".", 503, []), (".", 403, []), ("GPTBot", 403, ["GPTBot"])]
)
def test_robots_unreachable(audit, agent, status, tokens):
    site = audit(when(agent, f"return {status}", "/robots.txt"))
    assert summary(site) == [(robots_unreachable, "warning", tokens)]


def test_an_absent_file_is_no_fault(audit):
    assert summary(audit(when(".", "return 404", "/robots.txt"))) == []
