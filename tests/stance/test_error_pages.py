import pytest

from botstance.crawling import cached_after
from botstance.stance.capture import Capture
from botstance.stance.file_format import format_of
from botstance.stance.outcome import read_capture


def outcome(body, status=None):
    return read_capture(Capture(body.encode(), status=status)).judgement.outcome


def page(title, body=""):
    return f"<html><head><title>{title}</title></head><body>{body}</body></html>"


@pytest.mark.parametrize("status", [407, 408, 421, 425, 499])
def test_a_status_about_the_request_is_an_outage(status):
    assert outcome("", status) == "unreachable"
    assert cached_after(Capture(status=status), None, 0).robots is None


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (page("401 Authorization Required"), "refused"),
        (page("403 - Forbidden: Access is denied."), "refused"),
        (page("Shop", "<h1><span>Access denied</span></h1>"), "refused"),
        ("<Error><Code>AuthorizationFailure</Code></Error>", "refused"),
        ('{"message":"Forbidden"}', "refused"),
        ("error code: 1020", "refused"),
        (page("502 Bad Gateway"), "unreachable"),
        (page("example.com | 522: Connection timed out"), "unreachable"),
        (page("HTTP Status 500"), "unreachable"),
        ("<Error><Code>SlowDown</Code></Error>", "unreachable"),
        ("Too Many Requests", "unreachable"),
        ("no healthy upstream", "unreachable"),
        (page("404 Not Found"), "html"),
        (page("The Fortune 500", "<p>403 Forbidden</p>"), "html"),
        (page("Tours of the Forbidden City"), "html"),
        ("<Error><Code>NoSuchKey</Code></Error>", "empty"),
        ("# Access denied to nobody\n", "empty"),
        ("Disallow: /forbidden/\n", "empty"),
        ("403 Forbidden\nUser-agent: *\nDisallow: /\n", "parsed"),
    ],
)
def test_a_saved_error_page_stands_for_its_status(body, expected):
    assert outcome(body) == expected


def test_a_known_status_outranks_the_page():
    assert [outcome(page("403 Forbidden"), status) for status in (200, 404)] == ["html", "absent"]


def test_a_challenge_is_found_below_a_long_script_but_not_in_a_long_article():
    late = "x" * 100_000 + "Incapsula incident ID"
    assert outcome(page("", late), 200) == "refused"
    assert outcome(page("", '<a href="/">a</a>' * 50 + late), 200) == "html"


def test_a_bare_page_that_asks_for_a_person_is_a_challenge():
    assert outcome(page("News - Are you a robot?"), 200) == "refused"
    assert outcome(page("Are you a robot?", '<a href="/">a</a>' * 50), 200) == "html"


@pytest.mark.parametrize("order", ["", "-LE", "-BE"])
@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-32"])
def test_an_encoding_has_one_name(encoding, order):
    served = read_capture(Capture("User-agent: *\nDisallow: /\n".encode(encoding + order)))
    assert format_of(served.robots) == encoding
    assert f"{encoding} text" in served.judgement.reason
