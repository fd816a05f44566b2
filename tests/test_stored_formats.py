"""The reader of versioned files, and the shared readers of dates and of Cache-Control."""

from datetime import UTC, datetime

import pytest
from msgspec import Struct

from botstance._util.cache_control import lifetime
from botstance._util.dates import http_time, iso_time, stamp_time
from botstance._util.stored import StoredFormat
from botstance.errors import InputError

NOTES = StoredFormat("a file of notes", 2, kind="notes")


class Notes(Struct):
    count: int


def test_every_version_up_to_the_newest_is_read():
    for version in (1, 2):
        text = f'{{"kind": "notes", "format": {version}, "count": 3}}'
        assert NOTES.read(text, Notes, "a") == Notes(3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"kind": "notes", "format": 3, "count": "a new shape"}', "format 3.*upgrade botstance"),
        (b'{"kind": "other", "format": 3}', "is not a file of notes"),
        (b'{"kind": "notes", "count": 3}', "has no 'format'"),
        (b'{"kind": "notes", "format": 1', "is damaged"),
        (b'{"\xff": 1}', "is damaged"),
        (b'{"a":' + b"[" * 100_000, "is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(data, message):
    with pytest.raises(InputError, match=message):
        NOTES.read(data, Notes, "a")


def test_each_spelling_gives_the_same_moment():
    assert {
        iso_time("2026-03-04T10:15"),
        iso_time("2026-03-04T11:15+01:00"),
        stamp_time("202603041015"),
        http_time("Wed, 04 Mar 2026 10:15:00 GMT"),
        http_time("Wed Mar  4 10:15:00 2026"),
    } == {datetime(2026, 3, 4, 10, 15, tzinfo=UTC)}


@pytest.mark.parametrize(
    ("header", "age", "seconds"),
    [
        ("", "", 500),
        ('public, Max-Age="300"', "100", 200),
        ("s-maxage=300", "", 500),
        ("no-store, max-age=300", "", 10),
        ('no-cache="set-cookie", max-age=300', "", 300),
        ("max-age=" + "9" * 5000, "", 900),
        ("max-age=" + "9" * 5000, "9" * 5000, 10),
    ],
)
def test_a_response_lives_as_long_as_it_says_within_bounds(header, age, seconds):
    assert lifetime(header, age, least=10, usual=500, most=900) == seconds
