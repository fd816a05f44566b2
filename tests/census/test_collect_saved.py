import base64
import csv
import gzip
import hashlib
import shutil
from datetime import UTC, datetime
from random import Random

import fsspec
import pytest
import real_data
from collecting_helpers import counts_in, record, rows_in, warc
from servers import ROBOTS, Site, redirect, reply

from botstance.census import rows as store_rows
from botstance.census import writer
from botstance.census.collecting import warcs
from botstance.census.collecting.job import collect


def save(folder, files):
    for name, body in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(body)
    return folder


def url(host):
    return f"https://{host}/robots.txt"


def test_folders_of_every_layout(run, store, tmp_path):
    names = ["A.test.txt", "news/b.test_8080.txt", "c.test/2026-01-02.txt", "d.test/robots.txt"]
    names += ["old/20250304/e.test.txt", "README.txt", "c.test/01-02-2026.txt", "x.png", ".hidden"]
    result = run(save(tmp_path / "saved", dict.fromkeys(names, ROBOTS)))
    assert {row["host"]: (row["time"], dict(row["columns"])["set"]) for row in rows_in(store)} == {
        "a.test": (None, "saved"),
        "b.test:8080": (None, "news"),
        "c.test": (datetime(2026, 1, 2, tzinfo=UTC), "saved"),
        "d.test": (None, "saved"),
        "e.test": (datetime(2025, 3, 4, tzinfo=UTC), "old"),
    }
    assert (result.status, counts_in(store)) == (0, (8, 5, 0, 2, 1))
    assert "README.txt" in result.err and "YYYY-MM-DD" in result.err


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("a.test_robots.txt", ("a.test", None, None)),
        ("a.test.robots.txt", ("a.test", None, None)),
        ("a.test-robots.txt", ("a.test", None, None)),
        ("robots_a.test.txt", ("a.test", None, None)),
        ("http_a.test_8080.txt", ("a.test:8080", "http", None)),
        ("https___a.test_robots.txt", ("a.test", "https", None)),
        ("a.test_2026-01-02.txt", ("a.test", None, datetime(2026, 1, 2, tzinfo=UTC))),
        ("a.test_81_20260102.txt", ("a.test:81", None, datetime(2026, 1, 2, tzinfo=UTC))),
        ("a.test_8080.txt", ("a.test:8080", None, None)),
        ("robots.test.txt", ("robots.test", None, None)),
        ("robots-txt.test.txt", ("robots-txt.test", None, None)),
        ("a.xn--p1ai.txt", ("a.xn--p1ai", None, None)),
        ("a.test_old.txt", None),
    ],
)
def test_a_file_name_gives_its_real_host_or_none(run, store, tmp_path, name, place):
    result = run(save(tmp_path / "saved", {name: ROBOTS}))
    places = [(row["host"], row["scheme"], row["time"]) for row in rows_in(store)]
    assert (places, name in result.err) == (([place], False) if place else ([], True))


def test_a_folder_read_again_adds_only_what_changed(run, store, tmp_path):
    run(save(tmp_path / "saved", {"a.test.txt": b"1", "b.test.txt": b"2"}))
    run(save(tmp_path / "saved", {"b.test.txt": b"3", "c.test.txt": b"1"}))
    assert [row["body"] for row in rows_in(store)] == [b"1", b"2", b"3", b"1"]
    assert counts_in(store) == (4, 4, 0, 0, 0)


def test_unusable_sources(run, store, tmp_path, write):
    assert (run(tmp_path / "missing").status, store.exists()) == (2, False)
    result = run(write("", "empty.csv"))
    assert (result.status, "no host" in result.err) == (2, True)


def test_a_real_warc_agrees_with_its_index(run, store):
    folder = real_data.path("warc")
    assert run(next(folder.glob("*.warc.gz"))).status == 0
    with next(folder.glob("*.csv")).open(encoding="utf-8") as file:
        index = {row["url"].replace(":443/", "/"): row for row in csv.DictReader(file)}
    files = {each for each in index if each.split("/", 3)[3] == "robots.txt"}
    rows = rows_in(store)
    assert counts_in(store) == (len(index), len(files), 0, 0, len(index) - len(files))
    assert {row["url"] for row in rows} == files
    for row in rows:
        first = row["redirects"][0] if row["redirects"] else row
        assert first["status"] == int(index[row["url"]]["status"])
        if row["failure"] is None:
            digest = base64.b32encode(hashlib.sha1(row["body"]).digest()).decode()
            assert f"sha1:{digest}" == index[row["final_url"]]["payload_digest"]


@pytest.fixture
def crawl(write):
    first = warc(
        record(url("a.test"), redirect(url("b.test"))),
        record(url("loop.test"), redirect("/robots.txt")),
        record(url("lost.test"), redirect(url("nowhere.test"))),
        record(url("page.test"), redirect("/file")),
    )
    second = warc(
        record(url("b.test"), redirect(url("c.test"), 302)),
        record(url("c.test"), reply(b"stale"), "2025-11-01T00:00:00Z"),
        record(url("c.test"), reply()),
        record("https://page.test/file", reply(b"page")),
    )
    return [str(write(first, "1.warc.gz")), str(write(second, "2.warc.gz"))]


def ends(store):
    return sorted(
        (row["host"], row["status"] or row["failure"], len(row["redirects"]), row["body"])
        for row in rows_in(store)
    )


ENDS = [
    ("a.test", 200, 2, ROBOTS),
    ("b.test", 200, 1, ROBOTS),
    ("c.test", 200, 0, ROBOTS),
    ("c.test", 200, 0, b"stale"),
    ("loop.test", "redirect-loop", 1, b""),
    ("lost.test", 301, 0, b""),
    ("page.test", 200, 1, b"page"),
]


@pytest.mark.parametrize("options", [(), ("--workers", 2)])
def test_redirects_are_followed_across_warcs(run, store, crawl, options):
    run(*crawl, *options)
    assert (ends(store), counts_in(store)) == (ENDS, (8, 7, 0, 0, 1))


def test_a_copy_of_a_warc_is_duplicates(run, store, crawl, write):
    with open(crawl[1], "rb") as file:
        run(*crawl, write(file.read(), "copy.warc.gz"))
    assert (ends(store), counts_in(store)) == (ENDS, (12, 7, 3, 0, 2))


def test_a_run_stopped_at_any_commit_resumes(crawl, tmp_path, monkeypatch):
    for module in (store_rows, warcs):
        monkeypatch.setattr(module, "COMMIT_ROWS", 1)
    sources = [*crawl, str(save(tmp_path / "saved", {"y.test.txt": b"y", "z.test.txt": b"z"}))]
    collect(sources, tmp_path / "whole")
    expected = ends(tmp_path / "whole"), counts_in(tmp_path / "whole")
    real = writer.write_atomically
    for stop in range(12):
        allowed = [real] * stop
        monkeypatch.setattr(writer, "write_atomically", lambda *a, left=allowed: left.pop()(*a))
        with pytest.raises(IndexError):
            collect(sources, store := tmp_path / f"stopped{stop}")
        monkeypatch.setattr(writer, "write_atomically", real)
        collect(sources, store)
        assert (ends(store), counts_in(store)) == expected


CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
GZIP = [("Content-Encoding", "gzip")]


@pytest.mark.parametrize(
    "response",
    [
        reply(gzip.compress(ROBOTS), headers=GZIP),
        reply(headers=GZIP),
        reply(headers=[("X-Crawler-Content-Encoding", "br")]),
        # Brotli, as one stored block.
        reply(b"\x0b\x0f\x80" + ROBOTS + b"\x03", headers=[("Content-Encoding", "br")]),
        CHUNKED + b"4\r\nUser\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(ROBOTS) - 4, ROBOTS[4:]),
        CHUNKED + ROBOTS,
    ],
)
def test_encodings_are_undone_once(run, store, write, response):
    run(write(record(f"<{url('a.test')}>", response), "plain.warc"))
    assert [row["body"] for row in rows_in(store)] == [ROBOTS]


@pytest.mark.parametrize("pack", [warc, lambda *records: b"".join(records)])
@pytest.mark.parametrize("kept", [3, 12, 40, -30])
def test_a_cut_off_warc_is_reported_and_can_be_completed(run, store, write, pack, kept):
    whole, last = (pack(record(url(host), reply())) for host in ("a.test", "b.test"))
    result = run(write(whole + last[:kept], "x.warc.gz"))
    assert (result.status, counts_in(store)) == (0, (2, 1, 0, 1, 0))
    assert "after record 1" in result.err
    run(write(whole + last, "x.warc.gz"))
    assert (len(rows_in(store)), counts_in(store)) == (2, (2, 2, 0, 0, 0))


@pytest.mark.parametrize("size", [10, 200_000])
@pytest.mark.parametrize("at", [0, 30, -60, -8])
def test_damage_in_a_warc_spoils_only_its_own_record(run, store, write, at, size):
    body = Random(0).randbytes(size).hex().encode()
    first, hurt, last = (warc(record(url(f"{name}.test"), reply(body))) for name in "abc")
    hurt = hurt[:at] + b"\xff" * 4 + hurt[at + 4 :]
    result = run(write(first + hurt + last + bytes(40_000), "x.warc.gz"))
    assert {row["host"]: row["body"] for row in rows_in(store)} == {"a.test": body, "c.test": body}
    assert (counts_in(store), "later records are read" in result.err) == ((3, 2, 0, 1, 0), True)


def test_a_bad_record_is_counted_and_the_rest_kept(run, store, write):
    bad = [record("junk", reply()), record(url("a.test"), b"?"), record(url("b.test"), reply(), "")]
    run(write(warc(*bad, record(url("c.test"), reply())), "x.warc.gz"))
    assert counts_in(store) == (4, 1, 0, 3, 0)


def test_warcs_by_url_wait_for_one_that_failed(run, store, crawl, write):
    with Site({}) as site, open(crawl[0], "rb") as first, open(crawl[1], "rb") as second:
        paths = write(f"{site.url}/1.warc.gz?key=secret\n{site.url}/2.warc.gz\n", "paths")
        site.routes["/1.warc.gz?key=secret"] = reply(first.read())
        assert run(paths).status == 2
        site.routes["/2.warc.gz"] = reply(second.read())
        assert run(paths).status == 0
    assert (ends(store), len(site.requests)) == (ENDS, 3)
    assert "secret" not in (store / "manifest.json").read_text()


def test_a_signed_url_is_sent_as_written(run, store):
    path = "/day%3D1/a.warc.gz?Credential=key%2F2026&Signature=a%7Eb"
    with Site({path: reply(warc(record(url("a.test"), reply())))}) as site:
        assert run(site.url + path).status == 0
    assert counts_in(store) == (1, 1, 0, 0, 0)


class NoCredentialsError(Exception):
    pass


class Bucket(fsspec.AbstractFileSystem):
    """Like s3fs, it downloads only to a path, and has errors that are no OSError."""

    protocol = "bucket"

    def get_file(self, rpath, lpath):
        if "locked" in rpath:
            raise NoCredentialsError
        shutil.copyfile(rpath, lpath)


def test_warcs_in_an_object_store(run, store, write):
    fsspec.register_implementation("bucket", Bucket)
    path = write(warc(record(url("a.test"), reply())), "a.warc.gz")
    assert run(f"bucket://{path}").status == 0
    assert counts_in(store) == (1, 1, 0, 0, 0)
    result = run("bucket://locked.warc.gz")
    assert (result.status, "NoCredentialsError" in result.out + result.err) == (2, True)
