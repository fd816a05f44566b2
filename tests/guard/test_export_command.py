"""`guard export` as its user runs it: install, traffic, the log, and the nightly refresh."""

import itertools
import os
import re
import subprocess
import sys

import pytest
from agreement import BROWSERS, STRANGER, Request, answer
from nginx import run_nginx
from web_servers import program

ROBOTS = "User-agent: *\nDisallow: /private/\n\nUser-agent: Bytespider\nDisallow: /\n"
GPTBOT = "Mozilla/5.0 (compatible; GPTBot/1.2; +https://openai.com/gptbot)"
LISTED = "192.0.2.7"


@pytest.fixture
def sources(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(ROBOTS)
    write("192.0.2.0/24\n", "gpt list.txt")
    return ["--robots", "robots.txt", "--ranges", "GPTBot=gpt list.txt", "--offline"]


def test_mixed_traffic_is_stopped_and_logs_says_so(cli, sources, tmp_path):
    assert cli("guard", "export", "nginx", *sources, "--out", "rules").status == 0
    http = "set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For; include rules/http.conf;"
    closed, others = ("/private/a", "/%70rivate/b", "/x/../private/c"), ("/", "/robots.txt")
    senders = [(GPTBOT, LISTED), (GPTBOT, STRANGER), ("Bytespider", STRANGER)]
    senders += [(each, STRANGER) for each in BROWSERS]
    requests = [Request(to, *by) for to, by in itertools.product(closed + others, senders)]
    with run_nginx("include rules/server.conf;", tmp_path, http=http) as site:
        denied = {each for each in requests if answer(site, each).status == 403}
    assert denied == {
        *(Request(to, GPTBOT, LISTED) for to in closed),
        *(Request(to, by) for to in (*closed, "/") for by in (GPTBOT, "Bytespider")),
    }
    [report] = cli("logs", "access.log", *sources, "--format", "json").records
    bots = {each["token"]: each for each in report["bots"]}
    assert bots["GPTBot"]["forged"] == 5
    for token, count in (("GPTBot", 3), ("Bytespider", 4)):
        assert bots[token]["violations"] == bots[token]["violations_stopped"] == count


def test_it_says_what_it_left_out(cli, sources):
    result = cli("guard", "export", "nginx", *sources, "--out", "rules", "--dry-run")
    assert "every request is served" in result.prose
    assert re.search(r"Googlebot[^.]* are not denied: no copy", result.prose)
    assert re.search(r"bingbot[^.]* are not denied: only reverse DNS", result.prose)
    assert "rules/server.conf;" in result.out


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--out", "rules", "--prefix", "a;b"], "cannot be a prefix"),
        (["--out", "robots.txt"], "as a folder"),
        (["--out", "rules", "--robots", "absent.txt"], "two files"),
        (["--out", "rules", "--robots", "b.localhost=robots.txt"], "its own run"),
        (["--out", "rules", "--exempt", "GTPBot"], "GPTBot"),
    ],
)
def test_bad_input_writes_nothing(cli, sources, tmp_path, options, problem):
    result = cli("guard", "export", "nginx", *sources, *options)
    assert (result.status, (tmp_path / "rules").exists()) == (2, False)
    assert problem in result.err


def test_the_cron_line_reloads_only_rules_that_pass_the_check(sources, tmp_path, write):
    """`nginx` here is a script that keeps the real one to this folder, and notes each reload."""
    (tmp_path / "bin").mkdir()
    real = f"{program('nginx')} -e stderr -p {tmp_path} -c {tmp_path}/nginx.conf"
    script = f'#!/bin/sh\n[ "$1" = -s ] && echo >> {tmp_path}/reloads || exec {real} "$@"\n'
    write(script, "bin/nginx").chmod(0o755)
    command = [sys.executable, "-m", "botstance", "guard", "export", "nginx", *sources]
    path = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    told = subprocess.check_output([*command, "--out", "100% it's"], env=os.environ | path)
    line = told.decode().splitlines()[-1].split(" ", 5)[5]
    assert line.count("%") == line.count(r"\%") > 0
    with run_nginx("", tmp_path, http='include "100% it\'s/http.conf";'):
        pass

    def night(robots):
        write(robots)
        done = subprocess.run(["sh", "-c", line.replace(r"\%", "%")], cwd="/", check=False)
        rules = (tmp_path / "100% it's" / "http.conf").read_text()
        return done.returncode, rules, len((tmp_path / "reloads").read_text())

    before = (tmp_path / "100% it's" / "http.conf").read_text()
    status, rules, reloads = night(ROBOTS.replace("private", "secret"))
    assert (status, rules != before, reloads) == (0, True, 1)
    assert night("<!doctype html><html><body>Not found</body></html>") == (1, rules, 1)
    write("broken", "nginx.conf")
    assert night(ROBOTS) == (1, rules, 1)
