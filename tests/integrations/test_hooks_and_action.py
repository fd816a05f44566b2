import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
HOOKS = {each["id"]: each for each in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
OPEN = "User-agent: *\nDisallow:\n"
CLOSED = "User-agent: *\nDisallow: /\n"
TYPO = "User-agent: *\nDisalow: /\n"


@pytest.fixture(autouse=True)
def project(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write('[tokens]\nGPTBot = "refuse"\n', "botstance.toml")


@pytest.fixture
def action(tmp_path):
    """Runs the action's last step as the runner does, with this environment as its install."""
    if os.name != "posix":
        pytest.skip("it needs bash and a symbolic link")
    step = ACTION["runs"]["steps"][-1]

    def run(system="Linux", **given):
        scripts = tmp_path / "botstance" / ("Scripts" if system == "Windows" else "bin")
        scripts.parent.mkdir()
        scripts.symlink_to(Path(sys.executable).parent)
        inputs = {name: each["default"] for name, each in ACTION["inputs"].items()} | given
        env = {
            name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\w+) }}", value)[1]]
            for name, value in step["env"].items()
        }
        return subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            env=os.environ | env | {"RUNNER_TEMP": str(tmp_path), "RUNNER_OS": system},
            capture_output=True,
            text=True,
        )

    return run


def test_pre_commit_accepts_the_manifest(tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path))
    command = ["-m", "pre_commit", "validate-manifest", ROOT / ".pre-commit-hooks.yaml"]
    assert subprocess.run([sys.executable, *command]).returncode == 0


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [("lint", OPEN, 0), ("lint", TYPO, 1), ("policy", CLOSED, 0), ("policy", OPEN, 1)],
)
def test_a_hook_on_a_file(cli, write, name, text, status):
    hook = HOOKS[f"botstance-{name}"]
    path = write(text)
    assert re.search(hook["files"], path.as_posix())
    assert cli(*shlex.split(hook["entry"])[1:], *hook.get("args", []), path).status == status


@pytest.mark.parametrize(
    ("text", "inputs", "status", "shown"),
    [
        (CLOSED, {"policy": "botstance.toml"}, 0, "::stop-commands::"),
        (OPEN, {"policy": "botstance.toml"}, 1, "GPTBot"),
        (TYPO, {"policy": "botstance.toml", "system": "Windows"}, 1, "file=robots.txt,line=2"),
        (TYPO, {"policy": "botstance.toml", "lint": "false"}, 0, "::stop-commands::"),
        (TYPO, {"ignore": "form,intent"}, 0, ""),
        (OPEN, {"lint": "yes"}, 2, "true or false"),
        (OPEN, {"lint": "false"}, 2, "nothing to do"),
        (OPEN, {"targets": " \n"}, 2, "targets is empty"),
    ],
)
def test_the_action(action, write, text, inputs, status, shown):
    write(text)
    result = action(**inputs)
    assert (result.returncode, shown in result.stdout) == (status, True)


def test_inputs_stay_text(action, write):
    names = ["--fix", "a b $(echo c) *.txt"]
    for name in names:
        write(TYPO, name)
    shown = action(targets=f"{names[0]}\r\n\n  {names[1]}\n").stdout
    assert set(re.findall(r"file=(.*?),line", shown)) == set(names)
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])
