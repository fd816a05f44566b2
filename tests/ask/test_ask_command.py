"""`botstance ask` as a whole, with the vendors' SDKs pointed at a server on loopback."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest
from assistant_server import HANG, KEYS, claude, error

from botstance.ask.run_folder import load_runs
from botstance.cli import ask as ask_command

COUNTS = ("assistant", "answers", "failed", "cited", "retrieved", "mentioned")


@pytest.fixture
def words(vendors, write, tmp_path, monkeypatch):
    """The arguments of a command that asks so many questions once."""
    monkeypatch.chdir(tmp_path)
    write("User-agent: OAI-SearchBot\nDisallow: /\n")

    def command(count=1, site="cited.test"):
        write("".join(f"Question {number}?\n" for number in range(count)), "q.txt")
        return f"ask q.txt --site {site} --runs 1 --out out --robots robots.txt".split()

    return command


def counts(result):
    return [tuple(each[name] for name in COUNTS) for each in result.records[0]["assistants"]]


def test_a_run_and_then_its_report_with_no_key(cli, words, vendors, monkeypatch):
    result = cli(*words(2), "--assistant", "ChatGPT,claude", "--format", "json")
    assert result.status == 0 and result.err.startswith("4 requests to send")
    assert [each[:4] for each in counts(result)] == [("chatgpt", 2, 0, 2), ("claude", 2, 0, 2)]
    for name in KEYS:
        monkeypatch.delenv(name)
    assert cli("ask", "out", "--format", "json").records == result.records
    assert len(vendors.requests) == 4


def test_a_report_loads_no_sdk(cli, words):
    cli(*words())
    code = "import sys; sys.modules.update(dict.fromkeys(sys.argv.pop().split()))\n"
    code += "from botstance.cli import main; main()"
    hidden = "openai anthropic perplexity google httpx httpx2 duckdb pyarrow"
    subprocess.run([sys.executable, "-c", code, "ask", "out", hidden], check=True)


def test_a_missing_sdk_names_the_extra(cli, words, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    result = cli(*words())
    assert result.status == 2 and '".[ask]"' in result.err and not os.path.exists("out")


def test_only_those_with_a_key_are_asked_and_with_none_one_line_says_so(cli, words, monkeypatch):
    for name in list(KEYS)[:3]:
        monkeypatch.setenv(name, "")
    assert [each[0] for each in counts(cli(*words(), "--format", "json"))] == ["gemini"]
    assert "set OPENAI_API_KEY in" in cli(*words(), "--assistant", "chatgpt").err
    monkeypatch.delenv("GEMINI_API_KEY")
    result = cli(*words())
    assert result.status == 2 and result.err.count("\n") == 1
    assert all(name in result.err for name in KEYS)


def test_a_dry_run_sends_and_writes_nothing(cli, words, vendors):
    result = cli(*words(200), "--dry-run", "--model", "claude=other")
    assert result.status == 0 and result.out.startswith("800 requests")
    assert "200 to other" in result.out and "60 a minute, which takes 0:03:20" in result.out
    assert cli(*words(200), "--dry-run", "--format", "json").records[0]["requests"] == 800
    assert not vendors.requests and not os.path.exists("out")


def test_many_requests_need_a_yes(cli, words, vendors, monkeypatch):
    monkeypatch.setattr(ask_command, "MOST_UNCONFIRMED", 2)
    command = (*words(3), "--assistant", "claude", "--rate", "claude=60000")
    result = cli(*command)
    assert result.status == 2 and "--yes" in result.err
    monkeypatch.setattr(ask_command, "has_terminal", lambda: True)
    assert cli(*command, stdin="\n").status == 1
    assert not vendors.requests
    assert cli(*command, stdin="y\n").status == cli(*command, "--yes", "--new").status == 0
    assert cli(*command, "--report", "r.html").status == 0
    assert len(vendors.requests) == 6


def test_a_rejected_key_is_failed_and_never_shown(cli, words, vendors):
    echo = f"\x1b[2J Wrong: {KEYS['OPENAI_API_KEY']}"
    vendors.answer = lambda request: error(401, echo) if request.assistant == "chatgpt" else None
    result = cli(*words(2), "--assistant", "chatgpt,claude", "--format", "json")
    assert result.status == 3 and "ChatGPT was stopped" in result.err
    assert [each[2:4] for each in counts(result)] == [(2, 0), (0, 2)]
    assert "made-up-" not in result.out + result.err and "\x1b" not in result.err


@pytest.mark.parametrize(
    "wrong",
    [
        "--assistant copilot",
        "--country Germany",
        "--model claude",
        "--rate claude=0",
        "--rate claude=fast",
        "--runs 0",
        "--site cited",
        "--robots missing.txt",
        "--audit missing.json",
        "--out q.txt",
        "--out answers.html",
        "--out robots.txt/out",
        "--report q.txt",
        "--report missing/report.html",
        "--report out/run-0001.jsonl",
    ],
)
def test_a_mistake_costs_nothing(cli, words, vendors, wrong):
    assert cli(*words(), *wrong.split()).status == 2
    assert not vendors.requests


def test_a_run_killed_after_its_last_reply_is_not_paid_again(cli, words, vendors):
    cli(*words(site="typo.test"))
    os.remove("out/robots-0001.json")
    assert cli(*words()).err.startswith("Nothing to send")
    assert len(vendors.requests) == 4
    assert [run.site for run in load_runs("out")] == ["cited.test"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_run_resumes_without_paying_twice(cli, words, vendors, name):
    end = getattr(signal, name)
    paused = claude({"type": "text", "text": "Searching. "}, stop_reason="pause_turn")

    def answer(request):
        if request.question == "Question 0?":
            return paused if len(request.body["messages"]) == 1 else HANG
        return HANG if request.question == "Question 3?" else None

    vendors.answer = answer
    command = [*words(4), "--assistant", "claude"]
    with subprocess.Popen([sys.executable, "-m", "botstance", *command]) as process:
        try:
            while len(vendors.requests) < 5 or sum(bool(x.time) for x in answers()) < 3:
                assert process.poll() is None
                time.sleep(0.02)
            assert "another run is writing" in cli(*command).err
        finally:
            process.send_signal(end)
    assert process.returncode == (130 if end == signal.SIGINT else -end)
    assert counts(cli("ask", "out", "--format", "json"))[0][2:4] == (2, 2)
    vendors.requests.clear()
    vendors.answer = lambda request: None
    assert cli(*command).status == 0
    sent = Counter((each.question, len(each.body["messages"])) for each in vendors.requests)
    assert sent == {("Question 0?", 2): 1, ("Question 3?", 1): 1}
    assert len(load_runs("out")) == 1 and answers()[0].text == "Try cited.test."


def answers():
    return load_runs("out")[-1].answers


@pytest.mark.parametrize("command", ["ask out --report", "audit robots.txt --answers out -o"])
def test_no_report_replaces_stored_replies(cli, words, command):
    cli(*words(), "--assistant", "claude")
    result = cli(*command.split(), "out/run-0001.jsonl")
    assert result.status == 2 and "part of an input" in result.err and answers()[0].text
