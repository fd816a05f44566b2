"""A saved policy, read by the server, and the options of an audit."""

from base64 import b64encode

import pytest

from botstance.policy.file import parse_policy, policy_of
from botstance.registry import load_registry

SAVED = """\
# café
Training = { choice = "refuse", except = ["/press/"] }
search = "Allow"
must_stay_open = ["https://example.com/news/"]

[vendors.openai]
training = "allow"

[tokens]
AhrefsBot = "refuse"
CCBot = "ignore"
"""


@pytest.fixture
def server(public_server):
    return public_server


def read(server, body):
    return server.post("/api/policy", file=b64encode(body).decode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_saved_policy_comes_back_whole(server, encoding, end):
    table = read(server, SAVED.replace("\n", end).encode(encoding)).json["policy"]
    assert policy_of(table, load_registry()) == parse_policy(SAVED, load_registry())


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "no wish"),
        (b"User-agent: *\nDisallow: /\n", "robots.txt"),
        (b"training = refuse", "straight quotes"),
        (b'traning = "refuse"', 'did you mean "training"'),
        (b"a = " + b"[" * 50_000, "not valid TOML"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_another_file_is_refused_with_the_cause(server, body, words):
    answer = read(server, body)
    assert answer.status == 422 and words in answer.json["error"]


@pytest.mark.parametrize("pages", [0, 101, 1.5, "20"])
def test_an_audits_pages_are_bounded(server, pages):
    answer = server.post("/api/audits", target="http://127.0.0.1", pages=pages)
    assert answer.status == 422 and "pages" in answer.json["error"]
