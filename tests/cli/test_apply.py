import json
import re
import shutil
import subprocess
import sys

import pytest
from servers import Site, reply

import botstance

PLAIN = "User-agent: *\nDisallow: /admin\n"
REFUSE = ["--refuse", "training"]


def test_it_prints_a_diff_and_writes_nothing_by_default(cli, write):
    path = write(PLAIN)
    result = cli("apply", path, *REFUSE)
    assert (result.status, path.read_text()) == (0, PLAIN)
    assert "\n+User-agent: GPTBot\n" in result.out
    assert "Gemini grounding" in result.prose


def test_write_replaces_the_file_and_a_second_run_changes_nothing(cli, write):
    path = write(PLAIN)
    assert cli("check", path, *REFUSE).status == 1
    assert cli("apply", path, *REFUSE, "--allow", "search", "--write").status == 0
    first = path.read_bytes(), path.stat().st_ino
    assert "already meets" in cli("apply", path, *REFUSE, "--write").out
    assert (path.read_bytes(), path.stat().st_ino) == first
    assert cli("check", path, *REFUSE, "--allow", "search,answers").status == 0
    assert cli("lint", path).status == 0


def test_out_is_written_even_when_nothing_had_to_change(cli, write, tmp_path):
    assert cli("apply", write(PLAIN), "--allow", "search", "-o", tmp_path / "out").status == 0
    assert (tmp_path / "out").read_text() == PLAIN


def test_a_missing_robots_txt_becomes_a_new_file(cli, tmp_path):
    assert cli("apply", tmp_path / "robots.txt", *REFUSE, "--write").status == 0
    assert not botstance.parse((tmp_path / "robots.txt").read_bytes()).allowed("/", "GPTBot")


@pytest.mark.parametrize("source", [["robot.txt"], ["robots.txt"], []])
def test_a_slip_in_the_source_never_costs_an_existing_file(cli, write, tmp_path, source):
    live = write(PLAIN, "live.txt")
    result = cli("apply", *(tmp_path / name for name in source), *REFUSE, "-o", live)
    assert (result.status, live.read_text()) == (2, PLAIN)


@pytest.mark.parametrize(
    ("content", "status", "why"),
    [
        ("<!doctype html><p>Hello", 2, "a web page"),
        (PLAIN.encode("utf-16"), 2, "UTF-8"),
        (PLAIN.ljust(512_000, "#"), 1, "500 KiB"),
    ],
    ids=["html", "utf-16", "full"],
)
def test_what_cannot_be_proven_is_not_written(cli, write, tmp_path, content, status, why):
    result = cli("apply", write(content), *REFUSE, "-o", tmp_path / "out")
    assert (result.status, (tmp_path / "out").exists()) == (status, False)
    assert why in result.err


def test_a_live_site_is_edited_into_a_file_unless_it_was_not_seen(cli, tmp_path):
    for status, exit_status in ((503, 3), (200, 0)):
        with Site({"/robots.txt": reply(PLAIN.encode(), status)}) as site:
            assert cli("apply", site.url, *REFUSE, "-o", tmp_path / "out").status == exit_status
        assert (tmp_path / "out").exists() == (status == 200)
    assert (tmp_path / "out").read_text().startswith(PLAIN)


def test_the_diff_holds_no_control_character(cli, write):
    assert "\x1b" not in cli("apply", write(PLAIN + "# \x1b[2J\n"), *REFUSE).out


def test_export_prints_server_rules(cli):
    result = cli("apply", "--refuse", "user", "--export", "nginx")
    assert "Perplexity" in result.out
    assert re.search(r'Claude-User.* set \S+_bot "-a0-"', result.out)


def test_export_as_json_is_one_object(cli):
    arguments = ["apply", "--refuse", "user", "--export", "nginx"]
    assert json.loads(cli(*arguments, "--format", "json").out)["rules"] == cli(*arguments).out


def test_no_other_reading_can_weaken_the_proof(cli, write):
    assert cli("apply", write(PLAIN), *REFUSE, "--reading", "legacy").status == 2


@pytest.mark.skipif(not shutil.which("patch"), reason="patch is not installed")
@pytest.mark.parametrize(
    "text",
    [
        "",
        PLAIN.replace("\n", "\r\n"),
        "User-agent: GPTBot\nAllow:\t/ # é",
        "\ufeffUser-agent: GPTBot\r\nUser-agent: *\r\n" + "Disallow: /a\r\n" * 9,
    ],
    ids=["empty", "CRLF", "no last line end", "BOM and two hunks"],
)
def test_patch_takes_the_printed_diff(write, text):
    path = write(text.encode())
    expected = botstance.apply(path, botstance.load_policy(refuse="training")).body
    command = [sys.executable, "-m", "botstance", "apply", path, *REFUSE]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    subprocess.run(["patch", "--batch", "--fuzz=0", path], input=printed, check=True)
    assert path.read_bytes() == expected
