"""`botstance apply`."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial

import click

from botstance._util.files import write_atomically
from botstance._util.wording import without_credentials
from botstance.cli.options import (
    TargetReader,
    as_of_option,
    complete_path,
    format_option,
    policy_options,
    standard_reader_options,
)
from botstance.cli.output import Status, ask, complain, has_terminal, show
from botstance.edit.apply import Applied, LastStep
from botstance.edit.last_step import FRAMEWORKS, platforms
from botstance.edit.planner import UnprovenError
from botstance.errors import InputError
from botstance.guard.export import SERVERS
from botstance.jobs.apply import UnseenError, apply
from botstance.policy.model import Policy
from botstance.render.edit.changes import (
    applied_lines,
    blocked_names,
    caveat_lines,
    change_lines,
    painted_diff,
)
from botstance.render.edit.last_step import step_text
from botstance.render.json_lines import json_line
from botstance.render.terminal import paint, safe

_FILE_NAME = "robots.txt"
_RESULTS = ("changes", "mended", "kept", "breaches", "caveats", "out_of_search", "step")


@click.command("apply")
@click.argument("target", metavar="[FILE]", required=False, shell_complete=complete_path)
@click.option("--write", is_flag=True, help="Replace FILE with the result.")
@click.option(
    "-o", "--out", metavar="FILE", type=click.Path(), help="Where to write; - for standard output."
)
@click.option(
    "--export",
    type=click.Choice([*FRAMEWORKS, *SERVERS], case_sensitive=False),
    help="For a framework, print the edit of the served FILE as its code. For a server, print "
    "the guard's rules for the policy.",
)
@click.option(
    "--platform",
    type=click.Choice(list(platforms()), case_sensitive=False),
    help="Where the site runs, for the last step. Default: what the file shows.",
)
@click.option(
    "--unblock",
    metavar="TOKEN,...",
    multiple=True,
    help="Lift the blocks that name these crawlers; all lifts each that breaks the policy.",
)
@format_option()
@as_of_option
@standard_reader_options
@policy_options
def command(
    target: str | None,
    write: bool,
    out: str | None,
    export: str | None,
    platform: str | None,
    unblock: Sequence[str],
    output_format: str,
    as_of: date,
    reader: TargetReader,
    policy: Policy | None,
) -> Status:
    """Edit a robots.txt to meet a policy, with proof.

    Prints the smallest edit as a diff, and writes only with --write or -o. FILE may also be a host
    or a URL; without it the result is a new file. A block that names a crawler stays unless you
    consent. Exit status 1 means that the result breaks the policy, or no edit could be proven.

    \b
    Example:
      botstance apply public/robots.txt --refuse training --write
    """
    if policy is None:
        raise InputError("say what you want with --refuse, --allow or --policy")
    if export and platform not in (None, export):
        raise InputError("give --export or --platform, not both")
    if platform and platforms()[platform].kind == "switch" and (write or out):
        raise InputError(f"{platforms()[platform].name}'s switch takes no file, so none is written")
    if platform in FRAMEWORKS and write:
        raise InputError(f"{platforms()[platform].name} takes code; use -o to save it")
    if export and write:
        raise InputError("--export does not edit robots.txt; use -o to save what it prints")
    if export and export not in FRAMEWORKS:
        from botstance.guard.export.build import snippet

        rules = snippet(export, policy, reader.registry)
        _export(export, rules, out, output_format)
        return Status.FINE
    destination = _destination(target, write, out)
    name = target or _FILE_NAME
    is_code = bool(export or platform in FRAMEWORKS)
    source = _served(target, out) if is_code else _source(target, destination)
    try:
        edit = partial(
            apply,
            policy=policy,
            export=export,
            platform=platform,
            as_of=as_of,
            registry=reader.registry,
            settings=reader.settings,
        )
        applied = edit(source, unblock=unblock)
        may_ask = destination and output_format != "json" and target != "-" and not unblock
        if may_ask and (agreed := _agreed(applied)):
            applied = edit(applied.original, unblock=agreed)
    except UnprovenError as error:
        complain(f"{name}: nothing is written, because {error}")
        return Status.UNKNOWN if isinstance(error, UnseenError) else Status.NO
    step = applied.step
    assert step is not None
    body = step.text.encode() if is_code else applied.body
    if is_code and destination in (None, "-"):
        destination = None if output_format == "json" else "-"
    if is_code and destination == "-":
        show(step.text.splitlines())
    elif destination == "-":
        write_atomically("/dev/stdout", body)
    elif destination and not (write and not applied.edits and os.path.exists(destination)):
        write_atomically(destination, body)
    diff = applied.diff(name)
    if output_format == "json":
        fields = {"target": name, "changed": bool(diff), "written": destination}
        results = {key: getattr(applied, key) for key in _RESULTS}
        results |= {"form": applied.form} if applied.form else {}
        lines = [json_line(fields | results, diff=diff)]
    else:
        lines = [*_text(applied, step, "" if is_code else diff, destination, is_code)]
    show(lines, sys.stderr if destination in ("-", "/dev/stdout") else None)
    # A file that was asked for answers for itself, even where the platform takes none.
    is_about_the_step = platform or (step.kind == "switch" and not destination)
    return Status.NO if (step if is_about_the_step else applied).breaches else Status.FINE


def _agreed(applied: Applied) -> list[str]:
    """The blocks that the person at the terminal agrees to lift."""
    if not (has_terminal() and sys.stderr.isatty()):
        return []
    agreed = []
    for block, followers in applied.choices().items():
        names = safe(blocked_names(block, followers))
        question = f"The file blocks {names} by name, against the policy. Lift that block? [y/N]"
        if block.breaks_policy and ask(question).lower() in ("y", "yes"):
            agreed.append(block.token)
    return agreed


def _destination(target: str | None, write: bool, out: str | None) -> str | None:
    if not write:
        return out
    if out:
        raise InputError("give --write or -o, not both")
    if target is None or not (os.path.isfile(target) or _is_new(target, target)):
        raise InputError("--write needs a robots.txt file to replace; use -o to name a new one")
    return target


def _is_new(target: str, destination: str | None) -> bool:
    """Whether a missing robots.txt is a new one: not if a mistyped path could cost a file."""
    folder, name = os.path.split(target)
    if name != _FILE_NAME or os.path.lexists(target) or not os.path.isdir(folder or "."):
        return False
    return not (destination and os.path.isfile(destination))


def _source(target: str | None, destination: str | None) -> str | bytes:
    """The target, or the empty body that a new file starts from."""
    if target is None:
        if destination and os.path.isfile(destination):
            raise InputError(
                f"{destination!r} exists; give it as FILE with --write, to keep its rules"
            )
        return b""
    if _is_new(target, destination):
        complain(f"{target!r} does not exist yet; starting from an empty file")
        return b""
    return target


def _served(target: str | None, out: str | None) -> str:
    """The target of a framework's form, which has to keep the rules that are served now."""
    if target is None:
        raise InputError("--export needs the served robots.txt; give the site's address or a copy")
    if out and os.path.basename(out) == _FILE_NAME:
        raise InputError(f"--export prints code, which cannot be served as {out!r}")
    return target


def _export(server: str, rules: str, out: str | None, output_format: str) -> None:
    written = None if out == "-" else out
    if written:
        write_atomically(written, rules.encode())
    if output_format == "json":
        show([json_line({"server": server, "written": written, "rules": rules})])
    elif not written:
        show(rules.splitlines())


def _text(
    applied: Applied, step: LastStep, diff: str, destination: str | None, is_code: bool
) -> Iterator[str]:
    is_saved = destination not in (None, "-")
    if step.kind == "switch":
        if is_saved:
            yield paint(f"Wrote {destination}, but {step.name} takes no file.")
    else:
        if diff and destination is None:
            yield from (*painted_diff(diff), "")
        yield from change_lines(applied.changes)
        yield from applied_lines(applied)
        if diff and destination is None:
            yield paint(
                f"Nothing was written. Add {'' if _site() else '--write, or '}-o FILE.", "dim"
            )
        elif is_saved and (diff or is_code):
            yield paint(f"Wrote {destination}.")
        yield from caveat_lines(applied.caveats)
    if step.instructions or step.effects or step.notes:
        needs_code = step.kind == "code" and step.instructions and not is_code
        more = f"--platform {step.platform} -o {step.file_name}"
        first = f"Get the code: run this again with {more} (and no --write)." if needs_code else ""
        yield from ("", *step_text(step, first))
    if step.instructions:
        is_whole_file = is_saved and step.kind == "file"
        yield from ("Then check the live site:", f"  {_confirming(destination, is_whole_file)}")


def _site() -> str:
    """The target, if it is a site."""
    target = click.get_current_context().params["target"] or "-"
    is_file = (
        target == "-" or os.path.exists(target) or (target.endswith(".txt") and "://" not in target)
    )
    return "" if is_file else without_credentials(target)


def _confirming(destination: str | None, names_file: bool) -> str:
    """The command that closes the loop, with this one's policy."""
    context = click.get_current_context()
    words = [_site() or "YOUR-SITE"]
    words += [str(destination)] * names_file
    for path in context.params["policy_files"]:
        words += ["--policy", path]
    for choice in ("refuse", "allow"):
        if uses := context.params[choice]:
            words += [f"--{choice}", ",".join(uses)]
    return f"botstance confirm {safe(shlex.join(words))}"
