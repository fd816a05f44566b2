"""The check that no output of a command would replace one of its inputs."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import click

from botstance.errors import InputError

# The options that name where a command writes. Any other path that it is given, it reads.
_OUTPUTS = {"--out", "--save", "--feed", "--manifest", "--report"}
_STORE_FILES = ("manifest.json", ".botstance-lock")
ANSWER_FILES = re.compile(r"run-\d+\.jsonl|robots-\d+\.json")


def refuse_overwrites(command: click.Command, arguments: list[str]) -> None:
    """Raise `InputError` if an output would replace an input, before any work is done."""
    paths = list(_paths(command, arguments))
    inputs = [path for is_output, path in paths if not is_output]
    named = [path for is_output, path in paths if is_output and path != "-"]
    if "-" in inputs and sys.stdin is None:
        raise InputError("standard input is closed")
    for one, other in combinations(named, 2):
        if os.path.realpath(one) == os.path.realpath(other):
            raise InputError(f"{one!r} is named for two outputs; give each its own file")
    for output in named:
        if any(_is_part_of(Path(output), Path(each)) for each in inputs if os.path.isdir(each)):
            raise InputError(f"{output!r} is part of an input; write to another place")
    # The shell has opened standard output already, and `>>` would feed a reader its own rows.
    written = {key: each for each in ("-", *named) if (key := _identity(each, 1))}
    for source in inputs if written else ():
        if same := written.get(_identity(source, 0) or (0, 0)):
            name = "standard output" if same == "-" else repr(same)
            can_edit = any("--write" in each.opts for each in command.params)
            raise InputError(
                f"{name} is also an input, which would be lost; write to another name"
                + (", or edit a robots.txt in place with --write" if can_edit else "")
            )


def _paths(command: click.Command, arguments: list[str]) -> Iterator[tuple[bool, str]]:
    """Each path as typed, since callbacks turn some into what the file holds."""
    ctx = click.Context(command, resilient_parsing=True)
    given, _, _ = command.make_parser(ctx).parse_args(list(arguments))
    for param in command.params:
        metavar = param.metavar or ""
        takes_paths = isinstance(param, click.Argument) or isinstance(param.type, click.Path)
        if not (takes_paths or "FILE" in metavar or metavar == "SOURCE"):
            continue
        values = given.get(param.name or "") or param.value_from_envvar(ctx)
        for value in values if isinstance(values, list | tuple) else [values]:
            if isinstance(value, str):
                path = os.path.expanduser(value.partition("=")[2]) if "=" in metavar else value
                yield not _OUTPUTS.isdisjoint(param.opts), path


def _identity(path: str, standard_stream: int) -> tuple[int, int] | None:
    """What the names of one regular file share. Devices and pipes lose nothing."""
    with suppress(OSError, ValueError):
        status = os.stat(standard_stream if path == "-" else path)
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def _is_part_of(output: Path, folder: Path) -> bool:
    """Whether it is a store's own file, kept replies, or a saved robots.txt in a folder of them."""
    output, folder = Path(os.path.realpath(output)), Path(os.path.realpath(folder))
    if not output.is_relative_to(folder) or output == folder:
        return False
    if ANSWER_FILES.fullmatch(output.name):
        return True
    if (folder / _STORE_FILES[0]).is_file():
        is_table = output.parent != folder and output.suffix == ".parquet"
        return is_table or (output.parent == folder and output.name in _STORE_FILES)
    return output.is_file() and output.suffix.lower() in ("", ".txt")
