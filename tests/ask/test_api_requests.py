"""Requests through the vendors' own SDKs to a server on loopback, and what is kept of them."""

import asyncio
import json
import logging
from base64 import urlsafe_b64decode
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import anyio
import pytest
import real_data
from aiohttp import web
from assistant_server import (
    BASE_URLS,
    CITED,
    HANG,
    KEYS,
    SEEN,
    answer_of,
    claude,
    error,
    gemini,
    message,
    response,
    results,
)
from servers import closed_port

from botstance._util.stored import lock_folder
from botstance.ask import api_requests
from botstance.ask.records import Usage
from botstance.ask.run_folder import MOST_TURNS, load_runs
from botstance.errors import InputError

NAMES = list(BASE_URLS)
IN_TWO_TURNS = ["anthropic-paused-1", "anthropic-paused-2"]
PAUSED = claude(
    {"type": "text", "text": "Searching. "},
    {"type": "web_search_tool_result", "content": []},
    stop_reason="pause_turn",
)


@pytest.fixture
def quick_retries(monkeypatch):
    """The SDKs pause for seconds before each retry."""
    sleep = asyncio.sleep
    for library in (asyncio, anyio):
        monkeypatch.setattr(library, "sleep", lambda seconds: sleep(seconds / 100))


def causes(answers):
    return [answer.failure and answer.failure.cause for answer in answers]


def urls(links):
    return [link.url for link in links]


def recorded(name):
    return json.loads(real_data.path(f"answers/{name}.json").read_bytes())


@pytest.mark.parametrize(
    ("name", "files", "model", "links", "usage"),
    [
        ("chatgpt", ["openai"], "gpt-5-mini-2025-08-07", (7, 16), (19_681, 3_773, 1)),
        ("chatgpt", ["openai-no-citation"], "gpt-5-2025-08-07", (0, 0), None),
        ("claude", ["anthropic"], "claude-sonnet-4-20250514", (2, 10), (27_118, 600, 2)),
        ("claude", IN_TWO_TURNS, "claude-sonnet-4-5", (15, 132), (896_017, 2_037, 15)),
        ("gemini", ["gemini"], "gemini-2.0-flash", (0, 0), (376, 41, 0)),
    ],
)
def test_recorded_replies(ask, vendors, tmp_path, name, files, model, links, usage):
    replies = list(map(recorded, files))
    vendors.answer = lambda request: replies[len(vendors.requests) - 1]
    [answer] = ask(name)
    assert answer.text and answer.model.startswith(model) and not answer.failure
    assert (len(answer.cited), len(answer.retrieved)) == links
    assert usage is None or (answer.usage == Usage(*usage) and "Let me" not in answer.text)
    lines = (tmp_path / "out/run-0001.jsonl").read_bytes().splitlines()
    assert [json.loads(line)["body"] for line in lines[1:]] == replies


def test_requests_hold_the_question_the_country_and_one_key(ask, vendors, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "another-key")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "another-key")
    answers = ask(country="uk")
    assert [urls(each.cited) for each in answers] == [[CITED]] * 3 + [[]]
    assert [urls(each.retrieved) for each in answers] == [[CITED, SEEN]] * 3 + [[]]
    for name, key in zip(NAMES, KEYS.values(), strict=True):
        [request] = vendors.to(name)
        assert request.question == "Question 0?" and not request.body.get("stream")
        assert key in str(request.headers) and "another-key" not in str(request.headers)
        places = [tool["user_location"]["country"] for tool in request.body.get("tools", ())]
        assert places == ([] if name == "gemini" else ["GB"])
    assert vendors.to("chatgpt")[0].body["include"] == ["web_search_call.action.sources"]


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("So.[7]", [7]),
        ("So.[10][1][10]", [10, 1]),
        ("So.[web:2] And [3, 4].", [2, 3, 4]),
        ("In [2026], `a[1]` and\n```\nb[2]\n```", []),
    ],
)
def test_perplexity_cites_by_the_ids_in_its_text(ask, vendors, text, cited):
    found = results(*(f"https://s{number}.test/" for number in range(1, 11)))
    found["results"].reverse()
    vendors.answer = lambda request: response(found, message(text))
    [answer] = ask("perplexity")
    assert urls(answer.cited) == [f"https://s{number}.test/" for number in cited]
    assert len(answer.retrieved) == 10


SEARCH_ERROR = {
    "type": "web_search_tool_result",
    "content": {"type": "web_search_tool_result_error", "error_code": "too_many_requests"},
}
SORRY = {"type": "text", "text": "Sorry."}
CUT = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("claude", claude(SEARCH_ERROR, SORRY), "search"),
        ("claude", claude(SEARCH_ERROR, *answer_of("claude")["content"]), None),
        ("claude", claude(SORRY, stop_reason="max_tokens"), "incomplete"),
        ("claude", claude(stop_reason="refusal"), "refused"),
        (
            "chatgpt",
            response({"type": "web_search_call", "status": "failed"}, message("Sorry.")),
            "search",
        ),
        ("chatgpt", response(message("Half"), **CUT), "incomplete"),
        ("chatgpt", response({"type": "message", "content": [{"type": "refusal"}]}), "refused"),
        ("chatgpt", response(message("No search.")), None),
        ("chatgpt", response(message("Half a pair \ud83d")), None),
        ("perplexity", response(status="failed", error={"message": "down"}), "server"),
        ("gemini", gemini("Half", "MAX_TOKENS"), "incomplete"),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}, "refused"),
        *((name, odd, "unreadable") for name in NAMES for odd in ({}, [1], "<html>\n")),
    ],
)
def test_failures_inside_a_200(ask, vendors, name, reply, cause):
    vendors.answer = lambda request: web.Response(text=reply) if isinstance(reply, str) else reply
    [answer] = ask(name)
    assert causes([answer]) == [cause]
    assert bool(answer.text) == (cause is None)


DAILY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}]


@pytest.mark.parametrize(
    ("name", "status", "fields", "cause"),
    [
        *((name, 401, {}, "key_rejected") for name in NAMES),
        ("gemini", 400, {"details": [{"reason": "API_KEY_INVALID"}]}, "key_rejected"),
        ("gemini", 429, {"details": DAILY}, "quota"),
        ("chatgpt", 429, {"code": "insufficient_quota"}, "quota"),
        ("chatgpt", 429, {"code": "project_spend_limit_exceeded"}, "quota"),
        ("chatgpt", 404, {}, "bad_request"),
        ("chatgpt", 429, {"headers": {"Retry-After": "3600"}}, "rate_limit"),
        ("claude", 400, {"message": "Your credit balance is too low"}, "quota"),
        ("claude", 429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "quota"),
        ("claude", 402, {}, "quota"),
        ("perplexity", 401, {"type": "insufficient_quota"}, "quota"),
    ],
)
def test_one_request_stops_that_assistant_and_no_other(ask, vendors, name, status, fields, cause):
    vendors.answer = lambda each: error(status, **fields) if each.assistant == name else None
    pair = [each for each in NAMES if each in (name, NAMES[NAMES.index(name) - 1])]
    assert causes(ask(pair, 2)) == [cause if each == name else None for each in pair] * 2
    assert len(vendors.to(name)) == 1


@pytest.mark.usefixtures("quick_retries")
@pytest.mark.parametrize(
    ("status", "cause", "tries"),
    [(429, "rate_limit", 3), (500, "server", 3), (400, "bad_request", 1)],
)
def test_the_sdks_retry_and_then_only_that_answer_fails(ask, vendors, status, cause, tries):
    def answer(request):
        is_hit = request.question == "Question 1?"
        return error(status, headers={"Retry-After": "0.01"}) if is_hit else None

    vendors.answer = answer
    assert causes(ask(count=3)) == [None] * 4 + [cause] * 4 + [None] * 4
    assert [len(vendors.to(name)) for name in NAMES] == [2 + tries] * 4


@pytest.mark.usefixtures("quick_retries")
def test_a_request_that_times_out_is_retried(ask, vendors):
    # The SDKs load the rest of themselves at the first request, which must not be timed.
    ask()
    vendors.answer = lambda request: HANG
    assert causes(ask(timeout=0.3, new=True)) == ["timeout"] * 4
    assert [len(vendors.to(name)) for name in NAMES] == [1 + 3] * 4


@pytest.mark.usefixtures("quick_retries")
def test_a_minutes_limit_holds_back_every_request_for_the_time_that_google_names(ask, vendors):
    details = [{"quotaId": "GenerateRequestsPerMinutePerProjectPerModel"}, {"retryDelay": "1.1s"}]
    limited = error(429, "You exceeded your current quota", details=details)
    vendors.answer = lambda request: limited if len(vendors.requests) == 1 else None
    assert causes(ask("gemini", 3)) == [None] * 3
    assert vendors.requests[1].time - vendors.requests[0].time >= 1.1


def test_a_long_wait_that_is_given_as_a_date_stops_the_assistant(ask, vendors):
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    vendors.answer = lambda request: error(429, headers={"Retry-After": later})
    answers = ask("chatgpt", 3)
    assert causes(answers) == ["rate_limit"] * 3 and len(vendors.requests) == 1
    assert "asks for a wait of 3," in answers[0].failure.message


def test_a_service_that_always_fails_is_given_up(ask, vendors):
    vendors.answer = lambda request: error(400)
    assert causes(ask("claude", 60)) == ["bad_request"] * 60
    assert len(vendors.requests) <= api_requests.MOST_FAILURES_IN_A_ROW + api_requests.AT_ONCE


def test_replies_under_way_are_kept_when_the_quota_ends(ask, vendors):
    vendors.latency = 0.1
    vendors.answer = lambda request: error(402) if len(vendors.requests) > 4 else None
    assert causes(ask("claude", 30)).count(None) == 4


@pytest.mark.usefixtures("quick_retries")
@pytest.mark.parametrize("url", ["http://127.0.0.1:{}", "http://127.0.0.1:port"])
def test_a_base_url_that_leads_nowhere(ask, monkeypatch, url):
    for variable in BASE_URLS.values():
        monkeypatch.setenv(variable, url.format(closed_port()))
    assert causes(ask()) == ["connection"] * 4


@pytest.mark.parametrize("status", [200, 400, 401])
def test_an_echoed_key_is_kept_nowhere(ask, vendors, tmp_path, caplog, status):
    caplog.set_level(logging.INFO)
    echo = f"{'x ' * 140}{' '.join(KEYS.values())}"
    vendors.answer = lambda request: error(status, echo if status != 401 else "made-up-o****7890")
    answers = ask()
    kept = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert "[key]" in kept and "made-up-" not in kept + repr(answers) + caplog.text


def test_a_key_with_a_line_break_is_not_sent_or_shown(ask, vendors, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up\nkey-12345")
    [answer] = ask("chatgpt")
    assert answer.failure.message == "OPENAI_API_KEY holds characters that no key has"
    assert not vendors.requests


def test_a_paused_turn_goes_on_from_the_stored_reply_after_a_failure(ask, vendors):
    replies = iter([PAUSED, PAUSED, error(401), None])
    vendors.answer = lambda request: next(replies)
    assert causes(ask("claude")) == ["key_rejected"]
    [answer] = ask("claude")
    assert answer.text == "Try cited.test." and urls(answer.cited) == [CITED]
    last = vendors.requests[-1].body["messages"][1:]
    assert last == [{"role": "assistant", "content": PAUSED["content"] * 2}]


def test_a_turn_that_never_ends_is_cut(ask, vendors):
    vendors.answer = lambda request: PAUSED
    assert causes(ask("claude")) == ["incomplete"]
    assert len(vendors.requests) == MOST_TURNS


def test_a_rerun_asks_only_what_failed_and_then_nothing(ask, vendors, tmp_path):
    replies = {"Question 1?": error(400), "Question 2?": claude(stop_reason="refusal")}
    vendors.answer = lambda request: replies.pop(request.question, None)
    assert causes(ask("claude", 3)) == [None, "bad_request", "refused"]
    assert causes(ask("claude", 3)) == [None, None, "refused"]
    assert causes(ask("claude", 3)) == [None, None, "refused"]
    assert len(vendors.requests) == 4
    assert causes(ask("claude", 3, new=True)) == [None] * 3
    assert [run.number for run in load_runs(tmp_path / "out")] == [1, 2]


@pytest.mark.parametrize(
    ("hours", "options"), [(24, {}), (0, {"new": True}), (0, {"country": "DE"}), (0, {"count": 2})]
)
def test_a_later_or_different_run_is_new_despite_failures(ask, vendors, tmp_path, hours, options):
    vendors.answer = lambda request: error(401)
    ask("claude")
    path = tmp_path / "out/run-0001.jsonl"
    header, rest = path.read_text().split("\n", 1)
    started = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
    path.write_text(f"{json.dumps(json.loads(header) | {'started': started})}\n{rest}")
    ask("claude", **options)
    assert len(load_runs(path.parent)) == 2


def test_a_half_written_line_costs_one_request(ask, vendors, tmp_path):
    ask("claude", 3)
    path = tmp_path / "out/run-0001.jsonl"
    path.write_bytes(path.read_bytes()[:-30])
    assert causes(load_runs(path.parent)[0].answers).count("not_asked") == 1
    assert causes(ask("claude", 3)) == [None] * 3
    assert len(vendors.requests) == 4


def test_two_runs_cannot_share_a_folder(ask, vendors, tmp_path):
    with (
        lock_folder(tmp_path / "out", api_requests.LOCK_NAME),
        pytest.raises(InputError, match="another run is writing"),
    ):
        ask("claude")
    assert not vendors.requests


@pytest.mark.parametrize(
    ("line", "words"),
    [('{"format": 2}', "upgrade botstance"), ("", "is not a run"), ("[", "is not a run")],
)
def test_a_file_that_is_no_run(write, line, words):
    with pytest.raises(InputError, match=words):
        load_runs(write(line, "run-0001.jsonl").parent)


def test_a_run_that_was_finished_late_stands_for_a_day(ask, vendors, tmp_path):
    ask("claude", 2)
    path = tmp_path / "out/run-0001.jsonl"
    header, reply, _ = map(json.loads, path.read_text().splitlines())
    then = (datetime.now(UTC) - timedelta(days=3)).isoformat()
    lines = header | {"started": then}, reply | {"time": then}
    path.write_text("".join(f"{json.dumps(each)}\n" for each in lines))
    assert causes(ask("claude", 2)) == causes(ask("claude", 2)) == [None, None]
    assert len(vendors.requests) == 3


def test_searches_are_capped_and_perplexity_is_told_to_search_and_cite(ask, vendors):
    ask()
    sent = {each.assistant: each.body for each in vendors.requests}
    assert sent["chatgpt"]["max_tool_calls"] == sent["claude"]["tools"][0]["max_uses"] == 5
    assert sent["perplexity"]["max_steps"] == 5
    assert sent["perplexity"]["tool_choice"] == {"type": "web_search"}
    assert "[1]" in sent["perplexity"]["instructions"]


def test_gemini_is_continued(ask, vendors):
    first = gemini("Try ci", "CONTINUATION")
    first["candidates"][0]["continuationToken"] = "+/8="
    replies = iter([first, gemini("ted.test.")])
    vendors.answer = lambda request: next(replies)
    assert [each.text for each in ask("gemini")] == ["Try cited.test."]
    assert urlsafe_b64decode(vendors.requests[1].body["continuationToken"]) == b"\xfb\xff"


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("perplexity", {"type": "invalid_model"}),
        ("chatgpt", {"code": "model_not_found"}),
        ("gemini", {"message": "GenerateContentRequest.model: unexpected model name format"}),
    ],
)
def test_a_wrong_model_stops_the_assistant_at_once(ask, vendors, name, fields):
    vendors.answer = lambda request: error(400, **fields)
    assert causes(ask(name, 30)) == ["bad_request"] * 30
    assert len(vendors.requests) == 1
