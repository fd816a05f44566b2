import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from botstance.robots import agent_lines as scan


def test_version_says_which_build_runs(cli):
    interpreted = hasattr(scan.find_agents, "__code__") and scan.__file__.endswith(".py")
    build = "pure Python" if interpreted else "compiled"
    assert re.fullmatch(rf"botstance [\d.]+ \({build}\)\n", cli("--version").out)


def test_bash_completes_commands_choices_and_tokens():
    if not shutil.which("bash"):
        pytest.skip("bash is not installed")
    script = """
        eval "$(botstance completion bash)"
        ask() { COMP_WORDS=(botstance "$@"); COMP_CWORD=$#; COMPREPLY=()
                _botstance_completion botstance; echo "${COMPREPLY[*]}"; }
        ask che; ask check --reading st; ask test x --agent applebot-
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script], capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert done.stdout.splitlines() == ["check", "standard strict", "Applebot-Extended"]


def test_a_closed_pipe_is_no_traceback():
    command = [sys.executable, "-m", "botstance", "bots", "--format", "json"]
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def in_shell(script, shell=("sh", "-c"), **variables):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path} | variables
    return subprocess.run([*shell, script], capture_output=True, text=True, env=env)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", ["--help", "--version", "bots", "completion bash"])
def test_a_full_disk_gets_one_line(arguments):
    done = in_shell(f"botstance {arguments} >/dev/full")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_an_unwritable_complaint_keeps_the_status():
    assert in_shell("botstance check missing.txt 2>/dev/full").returncode == 2


@pytest.mark.parametrize("arguments", ["/dev/null", "/dev/null --urls -", "- /a"])
def test_closed_standard_input_gets_one_line(arguments):
    done = in_shell(f"botstance test --agent GPTBot {arguments} <&-")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_unbuffered_output_that_is_cut_short_is_an_error(tmp_path):
    done = in_shell(f"ulimit -f 1; botstance bots >{tmp_path}/out", PYTHONUNBUFFERED="1")
    assert (done.returncode, "too large" in done.stderr) == (2, True)


def test_the_zsh_script_starts_completion_before_it_registers(cli):
    script = cli("completion", "zsh").out
    assert script.startswith("#compdef botstance\n")
    assert script.index("compinit") < script.index("compdef _botstance")


def test_a_wrong_command_gets_a_suggestion(cli):
    assert "Did you mean 'check'?" in cli("chek").err
    assert "'botstance check robots.txt'" in cli("robots.txt").err


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [("a.HTML", [], "<!doctype"), ("a.md", [], "# "), ("a.html", ["--format", "json"], "{")],
)
def test_the_output_files_ending_picks_the_format(cli, tmp_path, name, options, start):
    cli("logs", "-", "--offline", *options, "-o", tmp_path / name)
    assert (tmp_path / name).read_text().startswith(start)


def test_an_ending_that_a_report_cannot_have_is_refused(cli, tmp_path):
    result = cli("logs", "-", "--offline", "-o", tmp_path / "a.xlsx")
    assert (result.status, list(tmp_path.iterdir())) == (2, [])


def test_redirected_output_is_utf_8_in_any_locale(write):
    command = [sys.executable, "-m", "botstance", "test", write(""), "--agent", "GPTBot", "/日本"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert "/日本" in done.stdout.decode()


def test_on_windows_only_file_arguments_are_expanded(cli, write, tmp_path, monkeypatch):
    for name in ("a.txt", "b.txt"):
        write("User-agent: *\nDisallow: /", name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("botstance.cli.options._SHELL_EXPANDS", False)
    records = cli("check", "*.txt", "--format", "json").records
    assert [each["target"] for each in records] == ["a.txt", "b.txt"]
    (record,) = cli("test", "a.txt", "--agent", "*", "/*", "--format", "json").records
    assert (record["token"], record["url"]) == ("*", "/*")
