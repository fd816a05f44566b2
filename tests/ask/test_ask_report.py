"""What `ask` shows, from folders of made-up replies."""

import csv
import re

import click
import pytest
from audit_captures import ORIGIN, page, site_of
from audit_sites import WORDS
from made_up_answers import (
    EXAMPLES,
    NO_CHATGPT,
    OPEN,
    RIVALS,
    SITE,
    failure,
    reply,
    write_example,
    write_run,
)

from botstance import report_answers
from botstance.render import terminal
from botstance.render.ask.report import ask_lines, sentences
from botstance.site.capture import save_capture

OWN = f"https://{SITE}/a"
THEIRS = [f"https://{each}/a" for each in RIVALS]
ALL_OPEN = dict.fromkeys([SITE, *RIVALS], OPEN)
BLOCKS = "your robots.txt blocks OAI-SearchBot at line 7"


def report_of(folder, stored, robots=ALL_OPEN, questions=("Why?",), **header):
    write_run(folder, lambda *_: stored, questions, ["chatgpt"], robots, **header)
    return report_answers(folder)


def shown(report, output_format, everything=False):
    return click.unstyle("\n".join(ask_lines(report, output_format, everything)))


def test_the_shipped_example_is_fresh_and_marked(tmp_path):
    made = {each.name: each.read_bytes() for each in write_example(tmp_path).iterdir()}
    assert made == {each.name: each.read_bytes() for each in (EXAMPLES / "answers").iterdir()}
    assert all(b'"made_up":true' in each for each in made.values())
    hosts = re.findall(rb'https://([^/"]+)', b"".join(made.values()))
    assert {host.rpartition(b".")[2] for host in hosts} == {b"example"}
    report = report_answers(tmp_path)
    assert all("MADE-UP" in shown(report, each) for each in ("text", "markdown", "html"))


@pytest.mark.parametrize(
    ("robots", "ending"),
    [
        ({**ALL_OPEN, SITE: NO_CHATGPT}, f"{BLOCKS}, and theirs do not."),
        (dict.fromkeys(ALL_OPEN, NO_CHATGPT), f"{BLOCKS}, as theirs do too."),
        (
            {**ALL_OPEN, SITE: NO_CHATGPT, RIVALS[0]: NO_CHATGPT},
            f"{BLOCKS}, and 2 of theirs do not.",
        ),
        ({SITE: NO_CHATGPT, RIVALS[0]: OPEN}, f"{BLOCKS}, and at least 1 of theirs does not."),
        ({SITE: NO_CHATGPT}, f"{BLOCKS}."),
        (ALL_OPEN, "nothing in your robots.txt is in the way."),
        ({}, "whether your robots.txt is in the way is unknown."),
    ],
)
def test_the_answer_claims_only_what_was_read(tmp_path, robots, ending):
    assert sentences(report_of(tmp_path, reply("chatgpt", THEIRS), robots)) == [
        f"ChatGPT cited 3 rivals and never you in 3 answers; {ending}"
    ]


@pytest.mark.parametrize(
    ("stored", "start"),
    [
        (reply("chatgpt", [OWN, THEIRS[0]]), "cited you in 3 of 3 answers, and your rival crumb"),
        (reply("chatgpt", ["https://else.example/"]), "cited 1 other site and never you"),
        (reply("chatgpt", [], [OWN]), "cited no one in 3 answers, though its search found you"),
        ({"body": {"output": reply("chatgpt")["body"]["output"][1:]}}, "made no web search"),
        (failure("key_rejected"), "gave no answer, so nothing is known: the key was rejected."),
    ],
)
def test_each_kind_of_answer_has_its_sentence(tmp_path, stored, start):
    assert sentences(report_of(tmp_path, stored))[0].startswith(f"ChatGPT {start}")


def test_failures_alone_give_no_rate_and_no_all_clear(tmp_path):
    report = report_of(tmp_path, failure("server"))
    for output_format in ("text", "markdown"):
        assert not re.search(r"0\.0%|never|not cite you|in the way", shown(report, output_format))
    (row,) = csv.DictReader(shown(report, "csv").splitlines())
    counts = [row[each] for each in ("answers", "failed", "cited", "retrieved", "mentioned")]
    assert counts == ["0", "3", "", "", ""]


def test_a_killed_run_is_called_unfinished(tmp_path):
    report_of(tmp_path, reply("chatgpt", [OWN]))
    stored = tmp_path / "run-0001.jsonl"
    stored.write_text("".join(stored.read_text().splitlines(keepends=True)[:2]))
    assert sentences(report_answers(tmp_path)) == [
        "The run is unfinished, and lacks 2 answers.",
        "ChatGPT cited you in 1 of 1 answer.",
    ]


def test_a_site_whose_found_page_is_closed_is_not_shown_as_plainly_open(tmp_path):
    robots = {SITE: "User-agent: OAI-SearchBot\nDisallow: /a\n"}
    text = shown(report_of(tmp_path, reply("chatgpt", THEIRS, [OWN]), robots), "text")
    assert "0 (open, in part)" in text and "3 (unknown)" in text


def test_a_found_page_whose_rules_were_not_read_gets_no_all_clear(tmp_path):
    report = report_of(tmp_path, reply("chatgpt", THEIRS, [f"https://blog.{SITE}/a"]))
    assert sentences(report)[0].endswith("whether your robots.txt is in the way is unknown.")


def test_the_rows_add_up_to_the_counts():
    report = report_answers(EXAMPLES / "answers")
    rows = list(csv.DictReader(shown(report, "csv").splitlines()))
    for assistant in report.assistants:
        own = [row for row in rows if row["assistant"] == assistant.assistant]
        for name in ("answers", "failed", "cited", "retrieved", "mentioned"):
            assert sum(int(row[name] or 0) for row in own) == getattr(assistant, name)
    assert {row["cited"] for row in rows if row["assistant"] == "gemini"} == {""}


def test_the_text_is_short_for_many_questions(tmp_path, monkeypatch):
    def answer(assistant, at, repeat):
        return reply(assistant, [f"https://site-{at}-{repeat}.example/", THEIRS[at % 3]])

    monkeypatch.setattr(terminal, "width", lambda: 80)
    questions = [{"text": f"Question {at}?", "topic": f"Topic {at}"} for at in range(50)]
    assistants = ["chatgpt", "claude", "perplexity", "gemini"]
    report = report_answers(write_run(tmp_path, answer, questions, assistants, ALL_OPEN))
    lines = shown(report, "text").splitlines()
    assert len(lines) < 70 and max(map(len, lines)) <= 80
    assert "Question 49?" in shown(report, "text", True) and "Question 49?" in shown(report, "html")


def test_replies_and_questions_stay_text(tmp_path):
    nasty = '=1+1<script>"\x1b[2J\u202e'
    urls = ["javascript:alert(1)", f"https://else.example/{nasty[:13]}%1b%5b2J", THEIRS[0]]

    def answer(assistant, _at, repeat):
        return reply(assistant, urls, text=nasty) if repeat else failure("server", nasty)

    questions = [{"text": nasty, "topic": nasty}]
    report = report_answers(write_run(tmp_path, answer, questions, ["chatgpt"], ALL_OPEN))
    for output_format in ("text", "markdown", "html", "csv", "json"):
        out = "".join(ask_lines(report, output_format, True))
        assert "\x1b[2J" not in out and "\u202e" not in out
    html = shown(report, "html")
    assert "<script" not in html and f'<a href="{THEIRS[0]}"' in html
    assert {each[:6] for each in re.findall(r'<a href="([^#"]+)', html)} == {"https:"}
    assert not any(
        x[:1] == "=" for row in csv.reader(shown(report, "csv").splitlines()) for x in row
    )


@pytest.fixture
def capture(tmp_path):
    saved = tmp_path / "site.audit"
    save_capture(site_of(page("/", "", WORDS), robots=NO_CHATGPT).capture, saved)
    return saved


def test_an_audit_includes_the_answers(cli, tmp_path, capture):
    folder = tmp_path / "answers"
    report_of(folder, reply("chatgpt", THEIRS), dict.fromkeys(RIVALS, OPEN), site=ORIGIN)
    out = cli("audit", capture, "--answers", folder, "--format", "markdown").out
    first, _, rest = out.partition("\n## ")
    assert "ChatGPT search, blocked" in first and f"{BLOCKS}, and theirs do not." in rest
    assert "## Do AI assistants cite you?" in out
    (record,) = cli("audit", capture, "--answers", folder, "--format", "json").records
    assert record["answers"]["audited"] and record["answers"]["assistants"][0]["way"] == "blocked"


@pytest.mark.parametrize("robots", [OPEN, NO_CHATGPT])
def test_an_audit_says_when_a_block_has_been_lifted(cli, tmp_path, robots):
    save_capture(site_of(page("/", "", WORDS), robots=robots).capture, tmp_path / "saved")
    report_of(tmp_path, reply("chatgpt", THEIRS), {"site.example": NO_CHATGPT}, site=ORIGIN)
    out = cli("audit", tmp_path / "saved", "--answers", tmp_path, "--format", "markdown").out
    assert BLOCKS in out and ("lets OAI-SearchBot in" in out) == (robots == OPEN)


def test_an_audit_refuses_answers_about_another_site(cli, capture):
    for target in (capture, "127.0.0.1:1"):
        result = cli("audit", target, "--answers", EXAMPLES / "answers")
        assert (result.status, result.out) == (2, "") and SITE in result.err


@pytest.mark.parametrize("option", ["-o", "--save"])
@pytest.mark.parametrize("name", ["run-0001.jsonl", "robots-0001.json"])
def test_an_audit_does_not_write_over_the_answers(cli, tmp_path, capture, option, name):
    report_of(tmp_path, reply("chatgpt"), site=ORIGIN)
    before = (tmp_path / name).read_bytes()
    assert cli("audit", capture, "--answers", tmp_path, option, tmp_path / name).status == 2
    assert (tmp_path / name).read_bytes() == before
