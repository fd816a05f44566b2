import subprocess
import sys
from collections import defaultdict

import click
import pytest

from botstance.cli.app import app

HEAVY = {"aiohttp", "asyncio", "duckdb", "fastwarc", "jinja2", "pyarrow", "selectolax", "starlette"}
# The same word for another kind of value: a store is a folder, and a server listens on an address.
OTHER_VALUES = {("census collect", "--out"): "DIR", ("serve", "--host"): "ADDRESS"}
OTHER_VALUES |= {("guard export", "--out"): "DIR", ("guard serve", "--host"): "ADDRESS"}
# A guard enforces a local file, never a site or a store.
OTHER_VALUES |= {(f"guard {x}", "--robots"): "[HOST=]FILE" for x in ("try", "serve", "export")}
OTHER_VALUES |= {("ask", "--out"): "DIR", ("filter", "--out"): "PATH", ("ask", "--rate"): "NAME=N"}
OTHER_VALUES |= {("audit", "--answers"): "DIR", ("ask", "--robots"): "FILE_OR_STORE"}
OTHER_VALUES |= {("watch", "--every"): "INTERVAL"}


def walk(command, words=()):
    yield " ".join(words), command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), (*words, name))


COMMANDS = dict(walk(app))
OPTIONS = [
    (name, param)
    for name, command in COMMANDS.items()
    for param in command.params
    if isinstance(param, click.Option) and not param.hidden
]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example_with_real_options(cli, name):
    result = cli(*name.split(), "--help")
    assert result.status == 0
    assert f"botstance {name}" in result.out.partition("Example")[2]
    command = COMMANDS[name]
    if not isinstance(command, click.Group):
        examples = command.help.partition("Example")[2].partition(f"botstance {name}")[2]
        used = {word for word in examples.split() if word.startswith("--")}
        assert used <= {flag for param in command.params for flag in param.opts}


@pytest.mark.parametrize("name", [name for name in COMMANDS if hasattr(COMMANDS[name], "commands")])
def test_each_listed_command_takes_one_whole_line(cli, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    sections = cli(*name.split(), "--help").out.partition("Options:\n")[2].split("\n\n")[1:]
    lines = [line for section in sections for line in section.splitlines()[1:]]
    assert [line.split()[0] for line in lines] == COMMANDS[name].list_commands(None)
    assert not [line for line in lines if line.endswith("...")]


def test_an_option_has_one_spelling():
    spellings = defaultdict(set)
    for name, option in OPTIONS:
        value = "" if option.is_flag else option.metavar or option.type.name.upper()
        for flag in option.opts:
            if OTHER_VALUES.get((name, option.opts[-1])) != value:
                spellings[flag].add((*option.opts, value.removesuffix(",...")))
    assert {flag: found for flag, found in spellings.items() if len(found) > 1} == {}


def test_every_option_is_explained_in_sentences():
    assert [(name, o.opts) for name, o in OPTIONS if not (o.help or "").endswith(".")] == []


@pytest.mark.parametrize("arguments", [["--help"], ["check", "-"]])
def test_the_quick_commands_load_nothing_heavy(arguments):
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from botstance.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        input="User-agent: GPTBot\nDisallow: /\n",
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = set(done.stderr.split())
    assert "click" in loaded
    assert not loaded & HEAVY
