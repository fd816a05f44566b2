import json
from datetime import UTC, datetime

import pytest
from collecting_helpers import rows_in

from botstance.census.rows import Entry
from botstance.census.store import Store
from botstance.census.writer import open_writer
from botstance.errors import InputError
from botstance.stance.capture import Capture, Failure, Redirect

FULL = Capture(
    body=b"\xff\0raw",
    url="http://a.test/robots.txt",
    final_url="https://b.test/x",
    status=200,
    headers=(("Server", "1"), ("Server", "\xe9")),
    redirects=(Redirect("http://a.test/robots.txt", 301),),
    truncated=True,
    fetched_at=datetime(2026, 2, 1, 3, 4, 5, 6, tzinfo=UTC),
)


def test_history_gives_back_each_capture_oldest_first(tmp_path):
    failed = Capture(failure=Failure.DNS, detail="x", fetched_at=datetime(2026, 1, 1, tzinfo=UTC))
    entries = [
        Entry("a.test", "http", FULL, 7, {"sector": "news"}),
        Entry("a.test", None, failed),
        Entry("a.test", None, Capture(FULL.body)),
    ]
    for entry in entries:
        with open_writer(tmp_path) as writer:
            writer.append([entry, Entry("other.test", None, FULL)], "mine")
    assert Store(tmp_path).history("a.test") == entries[::-1]
    assert Store(tmp_path).history("absent.test") == []
    assert (len(rows_in(tmp_path)), Store(tmp_path).count("bodies")) == (6, 2)


def test_format_1_keeps_its_columns(tmp_path):
    with open_writer(tmp_path) as writer:
        writer.append([Entry("a.test", None, FULL)], "mine")
    assert " ".join(rows_in(tmp_path)[0]) == (
        "id snapshot host scheme time source rank columns url final_url status headers redirects "
        "failure detail truncated digest redirected_at answered_at body"
    )


def test_large_bodies_are_read_in_small_batches(tmp_path):
    bodies = [bytes([number]) * 3_000_000 for number in range(10)]
    with open_writer(tmp_path) as writer:
        writer.append([Entry("a.test", None, Capture(body)) for body in bodies], "mine")
    assert max(group.nbytes for group in Store(tmp_path).scan("bodies")) < 7_000_000


def test_a_second_writer_is_locked_out(tmp_path):
    with (
        open_writer(tmp_path),
        pytest.raises(InputError, match="another run"),
        open_writer(tmp_path),
    ):
        pass


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_a_foreign_folder_is_left_alone(tmp_path, write, name):
    write("{}", name)
    with pytest.raises(InputError, match=r"no store|not a census store"), open_writer(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_newer_format_asks_for_an_upgrade(tmp_path, write):
    write(json.dumps({"kind": "botstance-census", "format": 2}), "manifest.json")
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        Store(tmp_path)


def test_an_uncommitted_file_is_ignored_and_then_deleted(tmp_path):
    with open_writer(tmp_path) as writer:
        writer.append([Entry("a.test", None, FULL)], "mine")
    stray = tmp_path / "captures" / "00000099.parquet"
    stray.write_bytes(b"PAR1 and half of the rest")
    assert len(rows_in(tmp_path)) == 1
    with open_writer(tmp_path):
        assert not stray.exists()
