"""The architecture page's picture is the layout, and start-up stays light."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_picture_shows_the_layers_that_import_linter_enforces():
    picture = (ROOT / "docs" / "architecture.md").read_text("utf-8").split("```")[1]
    rows = [line[14:].split() for line in picture.splitlines()[1:] if "─" not in line]
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    tiers = settings["tool"]["importlinter"]["contracts"][0]
    assert tiers["exhaustive"]
    assert [set(row) for row in rows] == [set(re.findall(r"\w+", row)) for row in tiers["layers"]]


def test_the_table_names_each_package_and_its_folders():
    page, source = (ROOT / "docs" / "architecture.md").read_text("utf-8"), ROOT / "src/botstance"
    rows = re.findall(r"^\| (`.*`) \|.*\|(.*)\|$", page, re.MULTILINE)
    quoted = re.compile(r"`(\w+)`").findall
    assert {name: set(quoted(folders)) for names, folders in rows for name in quoted(names)} == {
        each.stem: {folder.parent.name for folder in each.glob("*/__init__.py")}
        for each in source.iterdir()
        if not each.name.startswith("__") and (each.suffix == ".py" or any(each.glob("*.py")))
    }
    assert all((source / name).exists() for name in re.findall(r"`(\w+/[\w/]+\.py)`", page))


def test_checking_a_file_loads_nothing_for_the_network():
    command = ["-X", "importtime", "-m", "botstance", "check", ROOT / "examples" / "robots.txt"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert "botstance.stance.uses" in loaded
    assert not loaded & {"aiohttp", "asyncio", "idna", "publicsuffixlist", "pyarrow", "socket"}
