"""Real files and conformance data. Tests that ask for them skip where they are absent."""

import base64
import csv
import json
import lzma
import re
from functools import cache

import corpus
import pytest


def path(name):
    if not (corpus.DATA / name).exists():
        pytest.skip(f"{name} is not in {corpus.DATA}; set BOTSTANCE_DATA to the real data")
    return corpus.DATA / name


def robots_files():
    path("robots")
    return corpus.robots_files()


def cases(name):
    rows = [json.loads(line) for line in path(f"conformance/{name}").read_bytes().splitlines()]
    return [row | {"body": base64.b64decode(row["robots_b64"])} for row in rows]


def table(name):
    with lzma.open(path(f"conformance/{name}"), "rt", encoding="utf-8", newline="") as text:
        return list(csv.DictReader(text, delimiter="\t", quoting=csv.QUOTE_NONE))


@cache
def distinct_files():
    """One of each file that names a crawler. Those that differ only in a host's name are one."""
    bodies = (each for each in robots_files().values() if re.search(rb"(?i)user-agent", each))
    return list({re.sub(rb"https?://[\w.-]+", b"", body): body for body in bodies}.values())
