"""Which site a request is for, where one guard has several."""

import os
import re
from collections.abc import Mapping

from botstance.errors import InputError
from botstance.net.origin import parse_origin
from botstance.verification.signatures.signers import joined
from botstance.verification.verifier import File

# Stands for every host that has no file of its own.
ANY_HOST = "*"
_AUTHORITY = re.compile(r"https?://(?:[^/?#]*@)?([^/?#]*)", re.IGNORECASE)
_PORT = re.compile(r"\.?(?::[0-9]*)?$")


def robots_by_host(given: File | Mapping[str, File] | None) -> dict[str, str]:
    """Absolute paths, since a server may change its working folder later."""
    if given is None:
        return {}
    pairs = given.items() if isinstance(given, Mapping) else [(ANY_HOST, given)]
    files: dict[str, str] = {}
    for name, path in pairs:
        host = name if name == ANY_HOST else parse_origin(name).authority
        if files.setdefault(host, os.path.abspath(path)) != os.path.abspath(path):
            raise InputError(f"{host} is given two robots.txt files")
    return files


def host_of(url: str, headers: Mapping[str, str]) -> str:
    found = _AUTHORITY.match(url)
    return found[1] if found else joined(headers).get("host", "")


def host_keys(host: str) -> tuple[str, ...]:
    """The names under which a request's host may have a file, the closest first."""
    host = host.lower()
    return host, _PORT.sub("", host, count=1), ANY_HOST
