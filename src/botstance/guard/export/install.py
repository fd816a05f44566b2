"""What an export tells its user, and the cron line that keeps it fresh."""

import os
import re
import shlex
import shutil
from zlib import crc32

from msgspec import Struct

from botstance.guard.export.model import Dialect

# cron's own PATH lacks sbin, where servers are.
_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


class ExportReport(Struct, frozen=True):
    server: str
    files: list[str]
    dry_run: bool
    # The tokens to which some path is closed, and those whose forgeries are denied.
    limited: list[str]
    checked: list[str]
    # The day on which the first list becomes too old to prove a forgery.
    expires: str | None
    left_out: list[str]
    install: list[str]
    cron: str | None
    notes: list[str]


def install_steps(dialect: Dialect, prefix: str, paths: dict[str, str]) -> list[str]:
    """The steps, with each file's path as nginx, Apache and Caddy all read one."""
    values = {"prefix": prefix}
    for name, path in paths.items():
        quoted = path.replace("\\", "\\\\").replace('"', '\\"')
        values[name] = path if re.fullmatch(r"[\w./+-]+", path) else f'"{quoted}"'
    return [re.sub(r"{(.*?)}", lambda name: values[name[1]], step) for step in dialect.install]


def cron_line(dialect: Dialect, command: list[str], folder: str, files: list[str]) -> str | None:
    """A daily run of `command`, which puts the old files back unless the server takes the new.

    None if the server has no command to check with, or a name cannot stand in a crontab.
    """
    if not dialect.check:
        return None
    server = shutil.which(dialect.check.split()[0])
    path = ":".join(dict.fromkeys([*([os.path.dirname(server)] if server else []), *_PATH]))
    settings = f"PATH={shlex.quote(path)}"
    if cache := os.environ.get("BOTSTANCE_CACHE"):
        settings += f" BOTSTANCE_CACHE={shlex.quote(cache)}"
    kept = " ".join(f'"$d"/{shlex.quote(name)}' for name in files)
    script = (
        f"export {settings}; d={shlex.quote(folder)}; cd {shlex.quote(os.getcwd())} "
        f'&& mkdir -p "$d/.last" && cp -p {kept} "$d/.last" '
        f"&& if {shlex.join(command)} >/dev/null && {dialect.check}; then {dialect.reload}; "
        'else mv "$d/.last"/* "$d"; false; fi'
    )
    if not script.isprintable():
        return None
    # Each site has its own minute, so that two seldom reload at once.
    minute = crc32(os.fsencode(folder)) % 60
    return f"{minute} 4 * * * " + script.replace("%", r"\%")
