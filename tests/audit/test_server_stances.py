"""What the server answers shows in the stances, the summary and the policy's verdict."""

from datetime import date

import pytest
from audit_captures import meta, page, site_of
from audit_sites import own_words
from servers import Site, reply

from botstance.audit.report import audit_report
from botstance.net.settings import FetchSettings
from botstance.policy.model import ALLOW, REFUSE, Policy, Wish
from botstance.registry import load_registry
from botstance.render.check.summary import shown_stances, use_summary
from botstance.site.capture import load_capture, save_capture
from botstance.site.fetcher import BROWSER
from botstance.site.probing import MOST_PART_PROBES, probe_agents
from botstance.site.visit import capture_site

REGISTRY = load_registry()
AGENTS = probe_agents(REGISTRY)
PATHS = ("/about", "/shop/hat", "/stories/1", "/stories/2")
SEARCH = Policy({"search": ALLOW})
FORBIDDEN = reply(b"Forbidden", 403)
PRICED = reply(b"", 402, headers=[("crawler-price", "USD 0.01"), ("CF-Ray", "1-LHR")])
RULE = "server-refuses-allowed-bot"


def html(body):
    return reply(f"<html><body>{body}".encode(), headers=[("Content-Type", "text/html")])


def visit(tokens=(), answer=FORBIDDEN, under="/", paths=PATHS, robots="Disallow:", agents=()):
    turned_away = {*agents, *(AGENTS[token] for token in tokens)}
    links = "".join(f'<a href="{path}">More</a>' for path in paths)

    def route(request):
        is_hit = request.headers["User-Agent"] in turned_away and request.path.startswith(under)
        return answer if is_hit else html(own_words(request.path) * 8 + links)

    routes = dict.fromkeys(("/", *paths), route)
    with Site(routes | {"/robots.txt": reply(f"User-agent: *\n{robots}\n".encode())}) as site:
        return capture_site([site.url], REGISTRY, FetchSettings())


def judged(capture, policy=None):
    return audit_report(capture, REGISTRY, date(2027, 1, 1), policy)


def stance(report, vendor, use="search"):
    return next(each for each in report.stances if (each.vendor, each.use) == (vendor, use))


def sentence(report, use="search"):
    return use_summary(shown_stances(report.stances, REGISTRY, False), use)


def finding(report):
    [found] = [each for each in report.findings if each.rule == RULE]
    return found


def test_a_server_that_serves_all_changes_nothing():
    capture = visit()
    report = judged(capture, SEARCH)
    assert sentence(report) == "open to all 10 vendors." and report.policy.status == "met"
    assert {each.server for each in report.stances} == {None} and capture.gaps == []
    assert {len(row.served_urls) for row in report.probes} == {3, 5}
    assert len(next(x for x in report.probes if x.token == "Googlebot").served_urls) == 5


def test_every_crawler_is_refused():
    report = judged(visit(AGENTS), SEARCH)
    assert sentence(report) == "denied by the server for all 10 vendors."
    assert "open" not in sentence(report, "training") + sentence(report, "answers")
    google = stance(report, "Google")
    assert (google.access, google.server, len(google.server_urls)) == ("closed", "refuses", 5)
    assert stance(report, "Apple", "training").access == "unknown"
    assert report.policy.status == "broken" and "HTTP 403" in report.policy.reason


def test_a_refusal_in_one_section_is_named_and_saved(tmp_path):
    capture = visit(["OAI-SearchBot"], under="/stories/")
    save_capture(capture, tmp_path / "saved")
    report = judged(load_capture(tmp_path / "saved"), SEARCH)
    urls = [f"{capture.origin}/stories/{number}" for number in (1, 2)]
    openai = stance(report, "OpenAI")
    assert (openai.access, openai.server) == ("open-except", "refuses")
    assert sorted(openai.server_urls) == urls
    assert sentence(report) == "partly denied by the server for OpenAI; open to the other 9."
    [row] = [each for each in report.probes if each.answer != "served"]
    path = row.url.removeprefix(capture.origin)
    assert (row.token, row.url in urls, row.detail) == (
        "OAI-SearchBot",
        True,
        f"HTTP 403 on {path}",
    )
    assert sorted(finding(report).urls) == urls and "/stories/1" in finding(report).message
    assert report.policy.status == "broken"
    but_stories = Policy({"search": Wish("allow", ("/stories/",))})
    assert judged(capture, but_stories).policy.breaches
    assert "403" not in judged(capture, but_stories).policy.reason


def test_a_section_that_robots_txt_closes_too_is_no_fault():
    robots = "Disallow:\nUser-agent: GPTBot\nDisallow: /stories/"
    report = judged(visit(["GPTBot"], under="/stories/", robots=robots))
    assert stance(report, "OpenAI", "training").server is None
    assert RULE not in {each.rule for each in report.findings}


def test_one_error_for_every_url_does_not_hide_the_crawlers_own_rules():
    def unless_gptbot(usual):
        return lambda request: PRICED if "GPTBot" in request.headers["User-Agent"] else usual

    routes = {"/": html("Hello"), "/robots.txt": reply(b"User-agent: GPTBot\nDisallow: /\n")}
    with Site({path: unless_gptbot(usual) for path, usual in routes.items()}) as site:
        report = judged(capture_site([site.url], REGISTRY, FetchSettings()))
    assert RULE not in {each.rule for each in report.findings}
    assert stance(report, "OpenAI", "training").server is None


def test_refusing_what_the_policy_refuses_does_not_break_it():
    policy = Policy({"search": ALLOW, "training": REFUSE})
    assert "403" not in judged(visit(["GPTBot"]), policy).policy.reason


def test_a_server_that_refuses_a_browser_too_is_unknown():
    report = judged(visit(AGENTS, agents=[BROWSER]), SEARCH)
    assert sentence(report) == "unknown for all 10 vendors."
    assert (stance(report, "Google").server, report.policy.status) == ("unknown", "unknown")


def test_many_sections_cost_a_bounded_number_of_requests_and_search_comes_first():
    capture = visit(["OAI-SearchBot"], under="/9/", paths=[f"/{n}/a" for n in range(12)])
    assert sum(bool(each.token) for each in capture.section_probes) <= MOST_PART_PROBES
    assert stance(judged(capture), "OpenAI").access == "open-except"
    assert next(x.share for x in judged(capture).reach if x.token == "OAI-SearchBot") < 1


@pytest.mark.parametrize(("token", "severity"), [("GPTBot", "note"), ("Googlebot", "warning")])
def test_http_402_is_pay_per_crawl(token, severity):
    report = judged(visit([token], PRICED))
    found = finding(report)
    assert found.severity == severity and "pay per crawl (HTTP 402, USD 0.01)" in found.message
    [row] = [each for each in report.probes if each.charged]
    assert (row.token, row.price) == (token, "USD 0.01")
    assert {each.server for each in report.stances} - {None, "unknown"} == {"charges"}


@pytest.mark.parametrize(
    ("answer", "access"),
    [
        (html("Bots are not welcome."), "closed"),
        (reply(b""), "closed"),
        (reply(b"The ferry runs.\n" * 30, headers=[("Content-Type", "text/markdown")]), "open"),
    ],
)
def test_a_success_with_next_to_no_text_is_a_refusal(answer, access):
    assert stance(judged(visit(["GPTBot"], answer)), "OpenAI", "training").access == access


@pytest.mark.parametrize(
    ("grounding", "tags", "said"),
    [
        ("/", ["nosnippet"], "Google (AI Overviews and AI Mode, and Gemini grounding)"),
        ("/", ["nosnippet", "all"], "(Gemini grounding, and on some pages AI Overviews"),
        ("/", ["all"], "Google (Gemini grounding only)"),
        ("", ["nosnippet"], "Google (AI Overviews and AI Mode only)"),
        ("", ["max-snippet:0"], "Google (AI Overviews and AI Mode only)"),
        ("", ["noindex"], "Google, "),
    ],
)
def test_the_summary_names_the_products_that_each_cause_closes(grounding, tags, said):
    pages = [page(f"/{number}", meta(tag)) for number, tag in enumerate(tags)]
    site = site_of(*pages, robots=f"User-agent: Google-Extended\nDisallow: {grounding}\n")
    assert said in sentence(judged(site.capture), "answers")
