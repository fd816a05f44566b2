"""The report on a folder: counts, the change, the gap and what is in the way."""

from datetime import date

import pytest
from audit_captures import meta, page, site_of
from made_runs import chatgpt, claude, failed, gemini, write_run
from servers import Site, closed_port, reply
from stores import site, store_of

from botstance import (
    Capture,
    Failure,
    FetchSettings,
    InputError,
    check,
    load_registry,
    report_answers,
    run_audit,
)
from botstance.audit.report import audit_report

OWN, RIVAL = "https://site.example/guides/a", "https://rival.example/b"
BLOCK = "User-agent: *\nDisallow: /admin\n\nUser-agent: OAI-SearchBot\nDisallow: /\n"
GUIDES = "User-agent: OAI-SearchBot\nDisallow: /guides/\n"


def judged(folder, replies, robots=None, **options):
    write_run(folder, {"Which?": replies}, rivals=["rival.example"])
    robots = Capture(robots.encode()) if isinstance(robots, str) else robots
    return report_answers(folder, robots=robots, **options)


def counts(result):
    return result.answers, result.failed, result.cited, result.retrieved, result.mentioned


def test_cited_retrieved_mentioned_and_failed_are_apart(tmp_path):
    replies = [
        chatgpt(OWN, OWN + "?utm_source=openai", "https://www.site.example/", RIVAL),
        chatgpt(RIVAL, found=[OWN]),
        chatgpt(text="Try site.example.", searched=False),
        failed(),
    ]
    report = judged(tmp_path, replies)
    [result], [question] = report.assistants, report.questions
    assert counts(result) == counts(question) == (3, 1, 1, 1, 1) and result.unsearched == 1
    assert (result.cited_rate.of, result.rivals) == (3, {"rival.example": 2})
    assert [(each.domain, each.cited, each.retrieved) for each in report.sources] == [
        ("rival.example", 2, 0),
        ("site.example", 1, 1),
    ]
    assert [(each.url, each.cited) for each in question.instead] == [(RIVAL, 1)]
    assert [each.url for each in question.pages] == [OWN, "https://www.site.example/"]


def test_an_assistant_that_only_failed_has_no_rate_and_no_cause(tmp_path):
    report = judged(tmp_path, [failed(cause="quota")], BLOCK)
    [result] = report.assistants
    assert counts(result) == (0, 1, 0, 0, 0) and result.stopped and not report.is_conclusive
    assert result.cited_rate is result.mentioned_rate is report.questions[0].likely_cause is None


def test_gemini_has_mentions_alone(tmp_path):
    replies = [gemini("Acme is good."), gemini("None is.")]
    report = judged(tmp_path, replies, "User-agent: *\nDisallow: /", names="Acme")
    [result] = report.assistants
    assert (result.way, result.mentioned_rate.share) == ("no-search", 0.5)
    assert result.cited_rate is result.obstacle is report.questions[0].likely_cause is None
    assert any("Gemini is asked without search" in note for note in report.notes)


def test_the_runs_names_count_for_its_own_site_alone(tmp_path):
    write_run(tmp_path, {"?": [gemini("Acme is good.")]}, names=["Acme"])
    assert report_answers(tmp_path, site="https://www.site.example").assistants[0].mentioned == 1
    assert report_answers(tmp_path, site="rival.example").assistants[0].mentioned == 0


def test_topics_are_counted(tmp_path):
    replies = {"a": [chatgpt(OWN)], "b": [chatgpt()], "c": [chatgpt(OWN)], "d": [chatgpt(OWN)]}
    write_run(tmp_path, replies, topics={"a": "hats", "b": "hats", "c": "shoes"})
    topics = report_answers(tmp_path).topics
    assert [(x.topic, x.cited, x.answers) for x in topics] == [("hats", 1, 2), ("shoes", 1, 1)]


def test_the_blocking_line_is_named_for_its_vendor_alone(tmp_path):
    report = judged(tmp_path, [chatgpt(RIVAL), claude(RIVAL)], BLOCK)
    assert [each.way for each in report.assistants] == ["blocked", "clear"]
    blocked, clear = (each.likely_cause for each in report.questions)
    assert blocked.message == "line 5 (Disallow: /) blocks OAI-SearchBot" and clear is None
    checked = {(each.vendor, each.use): each.access for each in check(BLOCK.encode()).stances}
    own, rival = report.sites
    assert [each.access for each in own.stances] == [checked[x.vendor, x.use] for x in own.stances]
    assert {each.access for each in rival.stances} == {"unknown"} and report.unchecked_pages == 1


@pytest.mark.parametrize(
    ("robots", "replies", "line"),
    [
        ("User-agent: *\nDisallow: /admin", [chatgpt(RIVAL)], None),
        ("User-agent: GPTBot\nUser-agent: ChatGPT-User\nDisallow: /", [chatgpt(RIVAL)], None),
        ("User-agent: *\nDisallow: /\nUser-agent: OAI-SearchBot\nAllow: /", [chatgpt()], None),
        ("User-agent: *\nAllow: /$\nDisallow: /", [chatgpt(RIVAL)], 3),
        (BLOCK, [chatgpt(searched=False)], None),
        (BLOCK, [chatgpt(RIVAL), chatgpt(OWN)], None),
        (BLOCK + "Allow: /guides/", [chatgpt(RIVAL, found=[OWN])], None),
        (GUIDES, [chatgpt(RIVAL)], None),
        (GUIDES, [chatgpt(RIVAL, found=[OWN])], 2),
        (GUIDES, [chatgpt(RIVAL), claude(OWN)], 2),
        (GUIDES, [chatgpt(RIVAL), claude(OWN, "https://site.example/shop")], None),
        (GUIDES, [chatgpt(RIVAL), claude("https://docs.site.example/guides/a")], None),
    ],
)
def test_a_rule_is_a_likely_cause_only_if_it_is_in_the_way(tmp_path, robots, replies, line):
    cause = judged(tmp_path, replies, robots).questions[0].likely_cause
    assert (cause and cause.line) == line


@pytest.mark.parametrize("robots", [None, Capture(BLOCK.encode(), status=503)])
def test_a_file_that_was_not_read_is_unknown(tmp_path, robots):
    report = judged(tmp_path, [chatgpt(OWN)], robots)
    assert report.assistants[0].way == "unknown" and report.questions[0].pages[0].allowed is None
    assert report.cited_though_closed == [] and report.unchecked_pages == 1


def test_a_redirect_reads_the_file_of_its_target_too(tmp_path):
    moved = Capture(BLOCK.encode(), OWN, "https://new.example/robots.txt", 200)
    report = judged(tmp_path, [chatgpt("https://new.example/a")], moved)
    assert [each.obstacle.host for each in report.cited_though_closed] == ["new.example"]
    broken = Capture(final_url="ftp://new.example/robots.txt", failure=Failure.BAD_REDIRECT)
    assert judged(tmp_path, [chatgpt()], broken).assistants[0].way == "unknown"


def test_a_store_gives_each_hosts_file_at_the_time_of_the_run(tmp_path):
    entries = [
        site("www.site.example", BLOCK, "2027-02-01"),
        site("rival.example", "User-agent: *\nDisallow: /b\nDisallow: /*?utm", "2026-12-01"),
        site("rival.example", "", "2027-01-05"),
    ]
    cited = [RIVAL, "https://rival.example/c?utm_source=openai", "https://docs.rival.example/b"]
    report = judged(tmp_path, [chatgpt(*cited)], store_of(tmp_path / "store", entries))
    assert report.questions[0].likely_cause.host == "www.site.example"
    assert [each.allowed for each in report.questions[0].instead] == [False, True, None]
    [closed] = report.cited_though_closed
    assert (closed.url, closed.obstacle.line, closed.obstacle.group) == (RIVAL, 2, "*")


def audit_of_a_server(turned_away, under="/", robots=b"User-agent: *\nDisallow:\n"):
    body = b"<p>The ferry runs every hour.</p>" * 40 + b'<a href="/guides/a">More</a>'
    usual = reply(b"<html><body>" + body, headers=[("Content-Type", "text/html")])

    def route(request):
        is_hit = turned_away in request.headers["User-Agent"] and request.path.startswith(under)
        return reply(b"Forbidden", 403) if is_hit else usual

    with Site({"/": route, "/guides/a": route, "/robots.txt": reply(robots)}) as server:
        return run_audit(server.url)


def test_an_audit_adds_the_servers_refusal(tmp_path):
    audit = audit_of_a_server("OAI-SearchBot")
    report = judged(tmp_path, [chatgpt(RIVAL), claude(RIVAL)], site=audit.origin, audit=audit)
    assert [each.way for each in report.assistants] == ["blocked", "clear"]
    assert report.questions[0].likely_cause.message == "the server denies OAI-SearchBot"
    with pytest.raises(InputError, match=r"the audit is of 127\.0\.0\.1"):
        report_answers(tmp_path, audit=audit)


def test_a_refusal_of_some_pages_is_a_cause_only_for_those(tmp_path):
    audit = audit_of_a_server("OAI-SearchBot", "/guides/")
    url, options = f"{audit.origin}/guides/a", {"site": audit.origin, "audit": audit}
    assert judged(tmp_path, [chatgpt(RIVAL)], **options).questions[0].likely_cause is None
    cause = judged(tmp_path, [chatgpt(RIVAL), claude(url)], **options).questions[0].likely_cause
    assert (cause.kind, cause.urls) == ("server", [url])
    assert [x.url for x in judged(tmp_path, [chatgpt(url)], **options).cited_though_closed] == [url]


def test_an_audit_gives_page_signals_and_stands_in_for_the_file(tmp_path):
    capture = site_of(page(head=meta("nosnippet")), robots=BLOCK).capture
    audit = audit_report(capture, load_registry(), date(2027, 1, 1), None)
    report = judged(tmp_path, [chatgpt(RIVAL), gemini("No.")], audit=audit)
    answers = report.sites[0].stances[-1]
    assert (answers.vendor, answers.access, answers.decided_by) == ("Google", "closed", "page")
    assert [x.likely_cause and x.likely_cause.line for x in report.questions] == [5, None]


def test_a_server_that_was_not_seen_is_not_clear(tmp_path):
    audit = run_audit(f"http://127.0.0.1:{closed_port()}", settings=FetchSettings(max_retry_wait=0))
    report = judged(tmp_path, [chatgpt(RIVAL)], site=audit.origin, audit=audit)
    assert report.assistants[0].way == "unknown"


def test_the_change_is_over_the_questions_answered_in_both_runs(tmp_path):
    first = {"kept": [chatgpt()], "lost": [chatgpt(OWN)], "old": [chatgpt(OWN)], "x": [failed()]}
    write_run(tmp_path, first)
    assert report_answers(tmp_path).assistants[0].change is None
    write_run(tmp_path, {"kept": [failed()]}, 2)
    cites, omits = [chatgpt(OWN, model="two")], [chatgpt(model="two")]
    write_run(tmp_path, {"new": cites, "lost": omits, "kept": cites, "x": cites}, 3, country="DE")
    change = report_answers(tmp_path).assistants[0].change
    assert (change.run, change.questions, change.gained, change.lost) == (1, 2, ["kept"], ["lost"])
    assert (change.cited.before.count, change.cited.after.count, change.cited.after.of) == (1, 1, 2)
    assert change.cited.within_chance and change.model_changed and change.country_changed


def test_a_large_change_is_beyond_chance(tmp_path):
    write_run(tmp_path, {each: [chatgpt(RIVAL)] * 3 for each in "abcde"})
    write_run(tmp_path, {each: [chatgpt(OWN)] * 3 for each in "abcde"}, 2)
    change = report_answers(tmp_path).assistants[0].change
    assert not (change.cited.within_chance or change.model_changed)
    assert change.mentioned.within_chance
