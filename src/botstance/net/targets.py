"""Capture whatever a person names: a file, standard input, a host or a URL.

The network modules are imported only once a target proves not to be a file, because importing
them takes longer than checking a file does.
"""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, BinaryIO

from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.registry import Registry, load_registry
from botstance.stance.binding import Robots, file_of
from botstance.stance.capture import Capture
from botstance.stance.outcome import RobotsTxt, read_capture
from botstance.stance.wrong_files import local_capture

if TYPE_CHECKING:
    from botstance.net.origin import Origin

MAX_FILE_BYTES = 16 * 1024 * 1024

# A file, a host or a URL by its name, or a file's bytes or parse.
Target = str | os.PathLike[str] | bytes | Robots


def read_targets(
    targets: Sequence[Target],
    reading: str | None = "standard",
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
) -> list[tuple[str, RobotsTxt]]:
    """The name and the rules of each target. The first bad one raises `InputError`.

    A reading or registry of None is that of the `Robots` among the targets.
    """
    registry = registry or registry_of(*targets)
    if reading is None:
        readings = {file_of(each).reading for each in targets if isinstance(each, Robots)}
        if len(readings) > 1:
            raise InputError("the files were parsed under different readings; give `reading`")
        (reading,) = readings or {"standard"}
    sources = [each.to_bytes() if isinstance(each, Robots) else each for each in targets]
    names = [os.fspath(each) for each in sources if not isinstance(each, bytes)]
    results = zip(names, capture_targets(names, settings), strict=True)
    read = []
    for target in sources:
        name, result = ("-", local_capture(target)) if isinstance(target, bytes) else next(results)
        if isinstance(result, InputError):
            raise result
        read.append((name, read_capture(result, reading, registry)))
    return read


def registry_of(*targets: Target | None) -> Registry:
    """The registry that the `Robots` among the targets were parsed with, else the packaged one."""
    own = [file_of(each).fallbacks.registry for each in targets if isinstance(each, Robots)]
    if any(each.vendors != own[0].vendors for each in own[1:]):
        raise InputError("the files were parsed with different registries; give `registry`")
    return own[0] if own else load_registry()


def capture_targets(
    targets: Sequence[str | os.PathLike[str]], settings: FetchSettings | None = None
) -> list[Capture | InputError]:
    """One result for each target, in order. Hosts are fetched concurrently, each origin once.

    This blocks until all are in; asynchronous code uses `Client` instead.
    """
    names = [os.fspath(each) for each in targets]
    results: dict[str, Capture | InputError] = {}
    origins: dict[str, Origin] = {}
    for target in dict.fromkeys(names):
        try:
            if (capture := _read_local(target)) is not None:
                results[target] = capture
            else:
                origins[target] = _origin_of(target)
        except InputError as error:
            results[target] = error
    if origins:
        from botstance.net.client import fetch_robots

        captures = fetch_robots(origins.values(), settings)
        results.update((target, captures[origin]) for target, origin in origins.items())
    return [results[name] for name in names]


def _read_local(target: str) -> Capture | None:
    """The capture of a file or standard input. None when nothing here has that name."""
    try:
        if target == "-":
            if sys.stdin is None:
                raise InputError("standard input is closed")
            return _read_capped(sys.stdin.buffer, target)
        if "\0" in target:
            return None
        with open(target, "rb") as file:
            return _read_capped(file, target)
    except OSError as error:
        if os.path.isdir(target):
            raise InputError(f"{target!r}: is a directory, not a file") from None
        if target == "-" or os.path.lexists(target) or isinstance(error, PermissionError):
            raise InputError(f"{target!r}: cannot be read: {error.strerror}") from None
        return None


def _read_capped(file: BinaryIO, name: str) -> Capture:
    body = file.read(MAX_FILE_BYTES + 1)
    return local_capture(body[:MAX_FILE_BYTES], name, truncated=len(body) > MAX_FILE_BYTES)


def _origin_of(target: str) -> "Origin":
    from botstance.net.origin import has_scheme, parse_origin

    if has_scheme(target):
        return parse_origin(target)

    from botstance.net.host_names import guess_origin

    return guess_origin(target)
