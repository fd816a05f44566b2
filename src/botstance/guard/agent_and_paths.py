"""What the guard reads of a request: its User-Agent, and the paths that it may reach."""

import re
from typing import Any, Final

from botstance.robots.paths import ROBOTS_PATH, path_of, resolved_path
from botstance.robots.readings import STANDARD

_SLASHES: Final = re.compile(r"(?:/|%2F)+")


def claim_in(headers: Any) -> tuple[str, bool]:
    """The first User-Agent, and whether there is a Signature. Names may be in any letter case.

    Every browser's request pays for this, so a name's length rules it out before it is decoded.
    """
    agent: object = None
    is_signed = False
    pairs = headers.items()
    for name, value in pairs:
        size = len(name)
        if size == 10:
            if agent is None and _text(name).lower() == "user-agent":
                agent = value
        elif size == 9 and _text(name).lower() == "signature":
            is_signed = True
    return _text(agent), is_signed


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return _text(value[0]) if isinstance(value, list) and value else ""


def merged(pattern: str) -> str:
    """A pattern in normal form, with its slashes as they stand in a resolved path."""
    route, mark, query = pattern.partition("?")
    return _SLASHES.sub("/", route) + mark + query


def paths_of(url: str) -> list[str]:
    """The path and query as written and, if that differs, as a server resolves them.

    Servers decode `%2F` and merge slashes before they resolve dots. /robots.txt is left out.
    """
    written = path_of(url, STANDARD)
    route, mark, query = written.partition("?")
    paths = [] if route == ROBOTS_PATH else [written]
    if "//" in route or "%2F" in route or "/." in route or ".." in route:
        served = resolved_path(_SLASHES.sub("/", route))
        if served not in (route, ROBOTS_PATH):
            paths.append(served + mark + query)
    return paths
