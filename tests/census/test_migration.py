"""Stores that earlier versions wrote are read, and upgraded by their first writer."""

import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pytest
from collecting_helpers import counts_in, everything_in, rows_in
from msgspec.structs import replace
from servers import ROBOTS

from botstance import Capture, Entry, open_writer
from botstance.census.collecting.held_records import LABELS_SCHEMA
from botstance.census.collecting.sources import Input
from botstance.census.manifest import StoreSource
from botstance.census.store import Store
from botstance.stance.capture import Redirect

# Its store was written by the first release, from the sources beside it, in the folder /tmp.
FORMAT_1 = Path(__file__).with_name("format-1")
SENT = datetime(2026, 1, 1, tzinfo=UTC)
MOVED, PAGE, TARGET = (
    "https://a.test/robots.txt",
    "https://a.test/rules",
    "https://b.test/robots.txt",
)


@pytest.fixture
def old(store, tmp_path, monkeypatch):
    """The sources, which pass for being where they were."""
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    place = property(lambda each: each.location.replace(str(tmp_path), "/tmp/format-1"))
    monkeypatch.setattr(Input, "place", place)
    return [tmp_path / name for name in ("hosts.txt", "crawl.warc.gz", "saved")]


def test_a_store_of_the_first_release_is_read_whole(cli, old, store, write, outcomes):
    before = {path: path.read_bytes() for path in store.rglob("*.*")}
    live = old[0].read_text().split()[0]
    hosts = ["back.test", "dated.test", "moved.test", "open.test", "undated.test", live[7:]]
    assert outcomes() == {"cut.test": "unreachable", **dict.fromkeys(hosts, "parsed")}
    report = cli("census", "report", store, "--by", "source", "--format", "json")
    assert report.records[0]["input"]["rows"] == 12
    captures = cli("census", "sql", store, "FROM captures", "--format", "json")
    assert len(captures.records) == 9
    diff = cli("census", "diff", store, "--from", "2026-01-15", "--hosts", "closed/GPTBot/newly")
    assert diff.out.split() == ["dated.test"]
    urls = [f"https://{host}.test/" for host in ("open", "moved", "cut")] + [f"{live}/"]
    marked = cli("filter", write("\n".join(urls), "urls"), "--census", store, "--use", "training")
    verdicts = [line.split("\t")[1] for line in marked.out.splitlines()[-4:]]
    assert verdicts == ["keep", "drop", "unknown", "drop"]
    shown = report.out + captures.out + cli("census", "export", store).out
    assert ("SECRET" in shown, "/tmp" in shown) == (False, False)
    assert before == {path: path.read_bytes() for path in before}


def test_a_store_of_the_first_release_resumes_and_is_scrubbed(run, old, store, outcomes):
    before, rows = outcomes(), rows_in(store)
    assert "SECRET" in everything_in(store)
    assert run(*old, "--signals").status == 0
    *kept, revisit = rows_in(store)
    assert (kept, revisit["host"], revisit["body"]) == (rows, "back.test", ROBOTS)
    assert (outcomes(), counts_in(store)) == (before, (12, 10, 0, 1, 1))
    assert Store(store).count("signals") == 1
    assert ("SECRET" in everything_in(store), "/tmp" in everything_in(store)) == (False, False)


def with_a_joined_redirect(store, target, date=None, answered=None, is_public=True):
    """A store whose captures lack their last two columns, with a redirect joined to its target."""
    headers = (("Date", date),) if date else ()
    joined = Capture(ROBOTS, MOVED, target, 200, headers, (Redirect(MOVED, 301),), fetched_at=SENT)
    with open_writer(store) as writer:
        writer.commit(sources=[StoreSource(name="a.warc", kind="warc")])
        entries = [Entry("a.test", "https", joined)]
        if target == TARGET:
            entries += [
                Entry("b.test", "https", Capture(ROBOTS, target, target, 200, fetched_at=answered))
            ]
        elif answered:
            writer.commit(
                tables={"labels": pa.table([["id"], [target], [answered]], schema=LABELS_SCHEMA)}
            )
        writer.append(entries, "a.warc")
        rows = pa.concat_tables(writer.scan("captures")).drop_columns(
            ["redirected_at", "answered_at"]
        )
        manifest = replace(writer.manifest.with_table("captures", ()), is_public=is_public)
        writer.publish(writer.write_part(manifest, "captures", rows.schema, [rows]))


@pytest.mark.parametrize(
    ("target", "known", "days"),
    [
        (TARGET, {"answered": SENT + timedelta(3)}, 3),
        (TARGET, {"answered": SENT + timedelta(30)}, None),
        (PAGE, {"answered": SENT + timedelta(3), "date": "Sun, 01 Mar 2026 00:00:00 GMT"}, 3),
        (PAGE, {"date": "Sat, 03 Jan 2026 00:00:00 GMT"}, 2),
        (PAGE, {"date": "Sun, 01 Mar 2026 00:00:00 GMT", "is_public": False}, None),
        (PAGE, {}, None),
        (PAGE, {"is_public": False}, 0),
    ],
)
def test_a_joined_redirect_keeps_only_a_target_that_is_close_in_time(store, target, known, days):
    with_a_joined_redirect(store, target, **known)
    (read,) = Store(store).history("a.test")
    expected = (301, None) if days is None else (200, SENT + timedelta(days))
    assert (read.redirected_at, read.capture.status, read.answered_at) == (SENT, *expected)
    with open_writer(store) as writer:
        assert writer.history("a.test") == [read]
    assert not (store / "judged").exists()


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows cannot set a process's time zone")
def test_a_date_header_with_no_zone_is_in_utc(store):
    with_a_joined_redirect(store, PAGE, date="Sat Jan  3 00:00:00 2026")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        (entry,) = Store(store).history("a.test")
    time.tzset()
    assert entry.answered_at == SENT + timedelta(2)
