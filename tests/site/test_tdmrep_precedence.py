import json
import random

import pytest
from audit_captures import meta, page, served, site_of
from msgspec.structs import replace

from botstance.robots.paths import path_of
from botstance.robots.readings import STANDARD
from botstance.signals.tdmrep_and_ai_txt import WELL_KNOWN_PATH, read_tdmrep
from botstance.site.reservations import StatementGroup, reservations

FILE = """[
  {"location": "/café/*.pdf$", "tdm-reservation": 0},
  {"location": "/odd", "tdm-reservation": true},
  {"location": "/", "tdm-reservation": 1, "tdm-policy": "https://a.test/p"},
  {"location": "/longer/", "tdm-reservation": 0}
]"""


def statements(body, *pages):
    file = replace(served(WELL_KNOWN_PATH), body=body)
    return StatementGroup(reservations(site_of(*pages, files={"tdmrep": [file]})))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("path", "reserved"),
    [("/caf%c3%a9/a.pdf", False), ("/café/a.pdf?x", True), ("/longer/a", True), ("/odd", True)],
)
def test_tdmrep_first_match_wins(encoding, path, reserved):
    found = statements(FILE.encode(encoding)).at(path_of(path, STANDARD))
    assert found.reserves is reserved


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({}, (True, "file")),
        ({"header": "0"}, (False, "header")),
        ({"header": "0", "meta": "1"}, (True, "meta")),
        ({"header": "0", "meta": "yes"}, (False, "header")),
    ],
)
def test_tdmrep_later_carrier_overrides(written, expected):
    head = meta(written["meta"], "tdm-reservation") if "meta" in written else ""
    headers = [("tdm-reservation", written["header"])] if written else []
    found = statements(FILE.encode(), page("/", head, headers=headers)).at("/")
    assert (found.reserves, found.carrier) == expected


def test_first_matching_entry_wins_among_many():
    chance = random.Random(0)

    def path(symbols):
        return "/" + "".join(chance.choices(symbols, k=chance.randint(2, 6)))

    items = [{"location": path("abcabc/*$"), "tdm-reservation": n % 2} for n in range(300)]
    body = json.dumps(items).encode()
    file, group = read_tdmrep(body), statements(body)
    for each in (path("abcd/") for _ in range(2_000)):
        first = next((entry for entry in file.entries if entry.rule.matches(each)), None)
        found = group.at(each)
        assert (found and found.reserves) == (first and first.reserved)
