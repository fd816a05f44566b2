"""The command group. A command's module loads only when that command runs."""

import atexit
import gc
import io
import sys

import click

import botstance
from botstance._util.extras import explaining_extras
from botstance.cli.lazy import LazyGroup
from botstance.cli.output import Status, abandon, complain, reserve_closed_streams
from botstance.cli.registry_age import tell_age_after
from botstance.errors import InputError
from botstance.robots import agent_lines as scan

JOBS = {
    "Read a robots.txt": ("check", "test", "lint", "diff"),
    "Say what you want": ("init", "apply", "confirm"),
    "Examine a whole site": ("audit", "ask", "watch"),
    "See who came, and stop those who do not obey": ("logs", "guard", "verify", "ranges"),
    "Study many sites": ("census", "filter"),
    "Other commands": ("bots", "serve", "completion"),
}
COMMANDS = tuple(name for names in JOBS.values() for name in names)
_INTERRUPTED = 130


def _build() -> str:
    return "pure Python" if scan.__file__.endswith(".py") else "compiled"


@click.group(
    cls=LazyGroup,
    package="botstance.cli",
    modules=COMMANDS,
    jobs=JOBS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(botstance.__version__, message=f"botstance %(version)s ({_build()})")
def app() -> None:
    """What a site really says to AI crawlers.

    \b
    Example:
      botstance check example.com

    Exit status: 0 fine, 1 the answer is no, 2 wrong usage or input, 3 the answer is unknown.
    """


@app.result_callback()
def _finish(status: Status | None) -> Status | None:
    tell_age_after(click.get_current_context(), status)
    return status


def main() -> None:
    # Or Python would search every module for garbage as it ends.
    atexit.register(gc.freeze)
    reserve_closed_streams()
    if isinstance(raw := getattr(sys.stdout, "buffer", None), io.FileIO):
        # Under PYTHONUNBUFFERED, the rest of a write that a full disk cuts short would be lost.
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), line_buffering=True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write what is redirected in its legacy code page.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with explaining_extras():
            status = app(prog_name="botstance", standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = Status.BAD_INPUT
    except click.ClickException as error:
        complain(" ".join(error.format_message().split()))
        status = Status.BAD_INPUT
    except InputError as error:
        complain(error)
        status = Status.BAD_INPUT
    except OSError as error:
        # Click writes help, the version and completions itself, past `show`.
        abandon(sys.stdout)
        complain(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        )
        status = Status.BAD_INPUT
    except click.Abort:
        status = _INTERRUPTED
    sys.exit(status)
