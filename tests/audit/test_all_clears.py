"""Sites that look sound to a browser, and must not be passed."""

import json

import pytest
from audit_captures import OPEN, ORIGIN, meta, page, served, site_of

from botstance.audit import reservation_scopes
from botstance.audit.report import audit_report
from botstance.policy.model import ALLOW, REFUSE, Policy
from botstance.site.capture import Probe
from botstance.stance.capture import Capture, Failure

FILE = served("/robots.txt", OPEN)
IN_SEARCH = Policy({"search": ALLOW})
NO_GPTBOT = Policy(tokens={"GPTBot": REFUSE})
BLOCK = "User-agent: GPTBot\nDisallow: /\n"
SHOP = "https://shop.site.example/robots.txt"


def audit(*pages, policy=None, **rest):
    site = site_of(*(pages or [page()]), **rest)
    return audit_report(site.capture, site.registry, site.judge.as_of, policy)


def probed(token, own_page=None, own_file=None, robots=OPEN, policy=None):
    usual = served("/robots.txt", robots)
    probes = [Probe(None, page(), usual), Probe(token, own_page or page(), own_file or usual)]
    return audit(robots=robots, probes=probes, policy=policy)


def failed(url, failure):
    return Capture(b"", url, url, None, failure=failure)


def test_a_search_engine_that_gets_no_answer_leaves_no_grade():
    late = failed(f"{ORIGIN}/", Failure.TIMEOUT)
    grade = probed("Googlebot", late).grade
    assert [grade.score, *(each.score for each in grade.scores)] == [None] * 4
    assert "Googlebot" in grade.why
    assert probed("GPTBot", late).grade.score == 100


@pytest.mark.parametrize(
    "own", [page("/", meta("noindex")), page(headers=[("X-Robots-Tag", "googlebot: none")])]
)
def test_noindex_that_only_the_crawler_is_sent(own):
    report = probed("Googlebot", own, policy=IN_SEARCH)
    assert (report.grade.letter, report.policy.status) == ("F", "broken")
    assert "noindex" in report.probes[1].detail
    assert probed("GPTBot", own).grade.score == 100


def test_a_crawlers_own_robots_txt_counts():
    closed = served("/robots.txt", "User-agent: *\nDisallow: /\n")
    report = probed("Googlebot", own_file=closed, policy=IN_SEARCH)
    assert (report.grade.letter, report.policy.status) == ("F", "broken")
    assert report.grade.score + sum(each.points for each in report.fixes) == 100
    assert probed("GPTBot", None, FILE, BLOCK, NO_GPTBOT).policy.status == "broken"
    assert probed("GPTBot", None, None, BLOCK, NO_GPTBOT).policy.status == "met"
    down = served("/robots.txt", "", 503)
    assert probed("Googlebot", own_file=down, policy=IN_SEARCH).policy.status == "unknown"


def test_blank_pages_fail():
    report = audit(served("/", "\n", headers=[("Content-Type", "text/html")]), policy=IN_SEARCH)
    assert (report.grade.score, report.policy.status) == (0, "broken")


@pytest.mark.parametrize(
    ("other", "status"),
    [
        (served(SHOP, "", 503), "unknown"),
        (served(SHOP, "", 403), "unknown"),
        (failed(SHOP, Failure.TIMEOUT), "unknown"),
        (failed(SHOP, Failure.CONNECTION_REFUSED), "met"),
        (served(SHOP, BLOCK), "met"),
    ],
)
def test_a_refusal_is_not_met_on_a_host_that_was_not_read(other, status):
    files = {"other-robots": [other]}
    verdict = audit(robots=BLOCK, files=files, policy=NO_GPTBOT).policy
    assert (verdict.status, "shop.site.example" in verdict.reason) == (status, status == "unknown")
    assert audit(files=files, policy=IN_SEARCH).policy.status == "met"


def test_noindex_refuses_search_only_to_those_that_obey_it_on_every_page():
    policy, hidden = Policy({"search": REFUSE}), page("/", meta("noindex"))
    whole, part = audit(hidden, policy=policy), audit(hidden, page("/about"), policy=policy)
    let_in = {each.token for each in whole.policy.breaches}
    assert "PerplexityBot" in let_in and let_in.isdisjoint({"Googlebot", "bingbot", "Applebot"})
    assert (whole.grade.letter, part.grade.letter) == ("B", "D")
    assert "Googlebot" not in {each.token for each in whole.fixes[0].changes}


def test_failed_refusals_take_half_of_what_is_left():
    robots = "User-agent: Googlebot\nDisallow: /\n"
    grade = audit(robots=robots, policy=Policy({"training": REFUSE})).grade
    assert (grade.scores[0].score, grade.score) == (48, 23)


def test_the_corrected_file_comes_before_the_blocks_that_it_leaves():
    robots = "User-agent: PerplexityBot\nDisallow: /\n"
    report = audit(robots=robots, policy=Policy({"training": REFUSE, "search": ALLOW}))
    file, lift = report.fixes[:2]
    assert file.diff and file.points > lift.points > 0 and lift.reach > 0
    assert lift.clears == ["policy-broken", "search-blocked"]


def test_notices_past_the_limit_leave_the_policy_unknown(monkeypatch):
    monkeypatch.setattr(reservation_scopes, "MOST_OF_A_SOURCE", 2)

    def with_entries(*entries):
        text = json.dumps([{"location": at, "tdm-reservation": value} for at, value in entries])
        files = {"tdmrep": [served("/.well-known/tdmrep.json", text)]}
        report = audit(files=files, policy=Policy({"training": ALLOW}))
        checks = {each.rule: each.status for each in report.checks}
        return report.policy.status, checks["reservation-breaks-policy"]

    assert with_entries(("/a", 0), ("/b", 0)) == ("met", "passed")
    assert with_entries(("/a", 0), ("/paid/", 1)) == ("broken", "failed")
    assert with_entries(("/a", 0), ("/b", 0), ("/paid/", 1)) == ("unknown", "not-run")


def test_every_pages_own_notice_is_compared(monkeypatch):
    monkeypatch.setattr(reservation_scopes, "MOST_OF_A_SOURCE", 2)
    values = {"/": "0", "/a": "0", "/paid": "1"}
    pages = [page(path, meta(value, "tdm-reservation")) for path, value in values.items()]
    assert audit(*pages, policy=Policy({"training": ALLOW})).policy.status == "broken"
