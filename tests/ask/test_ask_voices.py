"""Only what the reader saw counts, for the site and for its rivals."""

from pathlib import Path

import pytest
from assistant_server import claude, message, response, results
from made_runs import chatgpt, gemini, write_run

from botstance import report_answers
from botstance.render.ask.report import ask_lines

OWN, RIVAL = "https://site.example/a", "https://rival.example/b"
SEARCH = {"type": "web_search_call", "action": {"type": "search", "sources": [{"url": OWN}]}}
FOUND = {"type": "web_search_tool_result", "content": [{"url": OWN}]}
CAPPED = {"type": "web_search_tool_result", "content": {"error_code": "max_uses_exceeded"}}
NAMES = {"names": ["Larder"], "rivals": ["rival.example=Crumb,Larder Pro"]}
ASIDE = "I'll check site.example and Larder."


def said(text, **more):
    return {"type": "text", "text": text, **more}


def result_of(folder, assistant, *bodies):
    replies = [{"assistant": assistant, "body": each} for each in bodies]
    return report_answers(write_run(folder, {"Which?": replies}, **NAMES))


@pytest.mark.parametrize(
    ("assistant", "body"),
    [
        ("chatgpt", response(message(ASIDE) | {"phase": "commentary"}, message("Use Crumb."))),
        ("chatgpt", response(message(ASIDE), SEARCH, message("Use Crumb."))),
        ("claude", claude(said(ASIDE), FOUND, CAPPED, said("Use Crumb."))),
    ],
)
def test_commentary_is_no_part_of_the_answer(tmp_path, assistant, body):
    report = result_of(tmp_path, assistant, body)
    assert [(each.mentioned, each.first) for each in report.sites] == [(0, 0), (1, 1)]
    assert report.transcript[0].text == "Use Crumb."


def test_what_claude_cites_before_another_search_is_answer(tmp_path):
    body = claude(FOUND, said("Larder is good.", citations=[{"url": OWN}]), FOUND, said("Done."))
    [result] = result_of(tmp_path, "claude", body).assistants
    assert (result.cited, result.mentioned) == (1, 1)


@pytest.mark.parametrize(
    ("text", "cited", "mentioned"),
    [
        (f"Rest it ([site.example]({OWN}?utm_source=openai)).", 1, 0),
        (f'See [Larder\'s guide]({OWN} "A title").', 1, 1),
        (f"See <{OWN}>.", 1, 0),
        (f"See [this](<{OWN} b>).", 1, 0),
        (f"See [this][1].\n\n[1]: {OWN}", 1, 0),
        (f"![A loaf]({OWN}.png)", 0, 0),
        (f"Type `[a]({OWN})`.", 0, 1),
        ("See site.example.", 0, 1),
    ],
)
def test_an_inline_link_is_a_citation(tmp_path, text, cited, mentioned):
    [result] = result_of(tmp_path, "chatgpt", response(SEARCH, message(text))).assistants
    assert (result.cited, result.mentioned) == (cited, mentioned)


def test_a_link_from_an_assistant_without_search_only_names(tmp_path):
    body = gemini(f"See [a guide]({OWN}).")["body"]
    [result] = result_of(tmp_path, "gemini", body).assistants
    assert (result.cited, result.mentioned) == (0, 1)


def test_sources_without_markers_leave_citations_unknown(tmp_path):
    unmarked = response(results(OWN, RIVAL), message("Use either."))
    report = result_of(tmp_path, "perplexity", unmarked)
    [result] = report.assistants
    assert result.cited is result.cited_rate is report.sites[1].cited is None
    text = " ".join(" ".join(ask_lines(report, "text", True)).split())
    assert (
        "whom it cited is unknown" in text and "no one" not in text and "not cite you" not in text
    )
    marked = response(results(OWN, RIVAL), message("Use this.[1]"))
    [result] = result_of(tmp_path, "perplexity", unmarked, marked).assistants
    assert (result.answers, result.unmarked, result.cited, result.cited_rate.of) == (2, 1, 1, 1)
    assert (result.retrieved_rate.count, result.retrieved_rate.of) == (0, 1)


@pytest.mark.parametrize(("marker", "cited"), [("[1-3]", 1), ("[^2]", 1), ("[1][2024]", 0)])
def test_perplexitys_markers(tmp_path, marker, cited):
    body = response(results(RIVAL, OWN, RIVAL + "c"), message(f"Rest it.{marker}"))
    assert result_of(tmp_path, "perplexity", body).assistants[0].cited == cited


def test_a_rival_that_is_recommended_leads_the_report_with_the_words(tmp_path):
    warned = chatgpt(OWN, text="Crumb is best. Some use Larder. Avoid it. It rains.\nThe <b>end.")
    replies = {f"Question {at}?": [warned, chatgpt(text="Use Larder Pro.")] for at in range(12)}
    earlier = {each: [chatgpt(text="Larder, or Crumb.")] * 2 for each in replies}
    write_run(tmp_path, earlier, **NAMES)
    report = report_answers(write_run(tmp_path, replies, 2, {"Question 0?": "Bread"}, **NAMES))
    assert [(x.cited, x.mentioned, x.first) for x in report.sites] == [(12, 12, 0), (0, 24, 24)]
    voices = {(x.domain, x.assistant, x.topic): x for x in report.voices}
    change = voices["rival.example", "chatgpt", None].changes["first"]
    assert (change.before.share, change.after.share, change.within_chance) == (0, 1, False)
    assert voices["site.example", None, "Bread"].mentioned.share == 0.5
    lines = ask_lines(report, "text")
    assert lines[3].startswith("- Of 24 answers, 24 named your rival rival.example and 12 named")
    assert "> Crumb is best. Some use Larder. Avoid it." in lines
    page = "".join(ask_lines(report, "html"))
    assert page.count("the whole answer</summary>") == 24 and "The &lt;b&gt;end." in page


def test_what_failed_is_billed_too(tmp_path):
    usage = {"input_tokens": 10, "output_tokens": 3}
    cut = response(SEARCH, message("Use"), status="incomplete", usage=usage)
    [result] = result_of(
        tmp_path, "chatgpt", cut, response(SEARCH, message("A"), usage=usage)
    ).assistants
    assert (result.input_tokens, result.output_tokens, result.search_calls) == (20, 6, 2)


def test_a_released_folder_gets_the_new_counts():
    folder = Path(__file__).with_name("released-78871f3")
    report = report_answers(folder, rivals="rival.example=Crumb")
    counts = [(each.cited, each.mentioned, each.input_tokens) for each in report.assistants]
    assert counts == [(1, 0, 10), (None, 1, 10)]
    assert [(each.mentioned, each.first) for each in report.sites] == [(1, 1), (2, 1)]
