"""The core install, which lacks the libraries of the extra `data`."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WITHOUT_DATA = (
    "import sys; sys.modules.update(duckdb=None, fastwarc=None, fsspec=None, pyarrow=None)"
)
MAIN = "from botstance.cli import main; main()"


def in_core(code, *arguments):
    command = [sys.executable, "-c", f"{WITHOUT_DATA}; {code}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT)


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "census --help",
        "check examples/robots.txt",
        "test examples/robots.txt --agent Googlebot /",
        "lint examples/robots.txt --select html-body",
        "diff examples/robots.txt examples/robots.txt",
        "apply examples/robots.txt --refuse training",
        "audit tests/site/released-0.1.0.audit --format html",
        "logs examples/access.log --offline --robots examples/robots.txt",
    ],
)
def test_a_core_command_runs(command):
    done = in_core(MAIN, *command.split())
    assert (done.returncode, done.stderr) == (0, "")


def test_the_server_the_site_visit_and_the_drop_ins_load():
    names = "web.server", "site.visit", "robotparser", "integrations.scrapy", "crawling"
    names += "integrations.asgi", "integrations.wsgi", "guard.forward_auth"
    done = in_core("; ".join(f"import botstance.{name}" for name in names))
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "command",
    [
        "census collect examples --out STORE",
        "census report tests/census/format-1/store",
        "filter examples/robots.txt --census tests/census/format-1/store --use training",
        "watch http://127.0.0.1:9 --store STORE",
        "logs examples/access.log --offline --robots tests/census/format-1/store",
    ],
)
def test_a_command_that_needs_the_extra_prints_the_install_line(command, tmp_path):
    done = in_core(MAIN, *command.replace("STORE", str(tmp_path / "store")).split())
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert done.stderr.endswith(f'{sys.executable} -m pip install ".[data]"\n')
    assert not list(tmp_path.iterdir())
