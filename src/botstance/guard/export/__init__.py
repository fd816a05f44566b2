"""Rules that a web server enforces by itself: one model, and a dialect for each server."""

from importlib import import_module
from typing import TYPE_CHECKING

from botstance._util.wording import listed
from botstance.errors import InputError

if TYPE_CHECKING:
    from botstance.guard.export.model import Dialect

SERVERS = ("nginx", "apache", "caddy", "cloudflare")


def dialect_of(server: str) -> "Dialect":
    if server not in SERVERS:
        raise InputError(f"{server!a} is not a known server; choose {listed(SERVERS, last='or')}")
    dialect: Dialect = import_module(f"{__name__}.{server}").DIALECT
    return dialect
