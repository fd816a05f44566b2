"""A WARC's records are judged as the same answers would be when fetched."""

import base64
import gzip
import hashlib
import os

import pytest
from collecting_helpers import counts_in, record, rows_in, warc
from servers import ROBOTS, Site, redirect, reply

from botstance import Store
from botstance.census.collecting import downloads
from botstance.stance.outcome import classify

URL = "https://a.test/robots.txt"
OPEN = b"User-agent: *\nDisallow:\n"
HEAD = b"HTTP/1.1 200 OK\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
GZIP = [("Content-Encoding", "gzip")]
DIGEST = f"WARC-Payload-Digest: sha1:{base64.b32encode(hashlib.sha1(ROBOTS).digest()).decode()}\r\n"


@pytest.fixture
def latest(cli, store):
    def of(host="a.test"):
        sites = cli("census", "export", store, "--agent", "GPTBot").records
        (site,) = (each for each in sites if each["host"] == host)
        return site["outcome"], site["agents"][0]["access"]

    return of


def stored_outcome(store, host="a.test"):
    """The outcome of a host's last capture, without the cost of a census."""
    return classify(Store(store).history(host)[-1].capture, True).outcome


def day(number):
    return f"2026-01-{number:02}T00:00:00Z"


def revisit(extra, response=HEAD + b"\r\n", url=URL):
    return record(url, response, day(9), extra).replace(b"Type: response", b"Type: revisit")


@pytest.mark.parametrize(
    "response",
    [
        reply()[:-4],
        reply()[: -len(ROBOTS)],
        HEAD + b"Content-Type: text/pl",
        CHUNKED + b"40\r\n" + ROBOTS,
        CHUNKED + b"%x\r\n%s\r\n" % (len(ROBOTS), ROBOTS),
        CHUNKED + b"1f",
        reply(gzip.compress(ROBOTS)[:-9], headers=GZIP),
        reply(gzip.compress(ROBOTS), headers=GZIP)[:-9],
    ],
)
def test_a_cut_response_is_unreachable_as_when_fetched(run, write, store, response):
    run(write(record(URL, response), "a.warc"))
    with Site({"/robots.txt": lambda request: request.connection.sendall(response)}) as site:
        run(write(site.url, "hosts"), "--max-retry-wait", 0)
    fetched = stored_outcome(store, site.url.removeprefix("http://"))
    assert stored_outcome(store) == fetched == "unreachable"


@pytest.mark.parametrize("kind", ["length", "time", "disconnect", "unspecified"])
def test_a_truncated_record_counts_only_past_what_crawlers_read(run, write, store, kind):
    long = ROBOTS + b"#\n" * 300_000
    answers = {
        "a.test": reply(),
        "long.test": reply(long + b"Allow: /"),
        "no.test": reply(b"", 404),
    }
    mark = f"WARC-Truncated: {kind}\r\n"
    records = [record(f"https://{k}/robots.txt", v, extra=mark) for k, v in answers.items()]
    run(write(warc(*records), "a.warc.gz"))
    assert [stored_outcome(store, host) for host in answers] == [
        "unreachable",
        "parsed",
        "absent",
    ]
    assert rows_in(store)[1]["body"] == long


def test_a_body_longer_than_its_length_is_unknown(run, write, latest):
    run(write(record(URL, reply(OPEN) + ROBOTS), "a.warc"))
    assert latest() == ("unreachable", "unknown")


@pytest.mark.parametrize("order", ["one file", "one run", "original first", "revisit first"])
@pytest.mark.parametrize(
    "again",
    [
        revisit("WARC-Payload-Digest: sha1:PACKED\r\n"),
        revisit(DIGEST, b""),
        revisit("WARC-Refers-To: <urn:x:1>\r\n", b"HTTP/1.1 304 Not Modified\r\n\r\n"),
        revisit(f"WARC-Refers-To-Target-URI: <{URL}>\r\nWARC-Refers-To-Date: {day(1)}\r\n"),
    ],
    ids=["declared digest", "computed digest", "id", "date"],
)
def test_a_revisit_is_a_capture(run, write, store, again, order):
    labels = "WARC-Record-ID: <urn:x:1>\r\nWARC-Payload-Digest: sha1:PACKED\r\n"
    closed = record(URL, reply(gzip.compress(ROBOTS), headers=GZIP), day(1), labels)
    before = warc(closed, record(URL, reply(OPEN), day(5)))
    first, second = write(before, "1.warc.gz"), write(warc(again), "2.warc.gz")
    runs = {
        "one file": [[write(before + warc(again), "3.warc.gz")]],
        "one run": [[second, first]],
        "original first": [[first], [second]],
        "revisit first": [[second], [first]],
    }[order]
    for sources in runs * 2:
        run(*sources)
        for each in sources:
            os.utime(each, (1, 1))
    last = Store(store).history("a.test")[-1].capture
    assert (last.status, last.body, last.fetched_at.day) == (200, ROBOTS, 9)
    assert (counts_in(store)[0], len(rows_in(store))) == (3, 3 + (order == "revisit first"))


def test_a_revisit_with_no_original_is_unknown(run, write, latest):
    run(write(warc(record(URL, reply(OPEN), day(5)), revisit(DIGEST)), "a.warc.gz"))
    assert latest() == ("unreachable", "unknown")


def test_a_revisit_may_be_a_redirect_and_its_target(run, write, latest):
    page = "https://b.test/rules"
    records = [record(page, reply(), day(1), DIGEST), record(page, reply(OPEN), day(5))]
    run(write(warc(*records, revisit("", redirect(page)), revisit(DIGEST, url=page)), "a.warc.gz"))
    assert latest() == ("parsed", "closed")


def test_the_later_of_two_answers_in_one_second_is_the_latest(run, write, latest):
    run(write(warc(record(URL, reply(OPEN)), record(URL, reply())), "a.warc.gz"))
    assert latest() == ("parsed", "closed")


def test_a_warc_rewritten_at_the_same_size_is_read_again(run, write, latest):
    for number, body in enumerate([ROBOTS, OPEN.ljust(len(ROBOTS)), ROBOTS], 1):
        run(write(record(URL, reply(body), day(number)), "a.warc"))
        assert latest() == ("parsed", "closed" if body == ROBOTS else "open")


@pytest.mark.parametrize("folders", ["aaaa", "abab"])
def test_a_saved_file_that_goes_back_is_the_latest(run, write, latest, store, tmp_path, folders):
    for name, body in zip(folders, [ROBOTS, OPEN, ROBOTS, OPEN], strict=True):
        (tmp_path / name).mkdir(exist_ok=True)
        write(body, f"{name}/a.test.txt")
        run(tmp_path / name)
        assert latest() == ("parsed", "closed" if body == ROBOTS else "open")
    assert "Nothing new" in run(*(tmp_path / name for name in folders)).out
    assert len(rows_in(store)) == 4


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(downloads.time, "sleep", (waits := []).append)
    return waits


def test_a_busy_host_is_waited_for(run, store, waits):
    busy = [reply(b"", 503, [("Retry-After", 30)]), *[reply(b"", 503)] * 4, reply(b"", 429)]
    answers = iter([*busy, reply(warc(record(URL, reply())))])
    with Site({"/a.warc.gz": lambda _: next(answers)}) as site:
        assert run(f"{site.url}/a.warc.gz").status == 0
    assert (waits[0], len(waits), len(rows_in(store))) == (30, 6, 1)
    assert waits[1:] == sorted(waits[1:]) and waits[1] >= 1


@pytest.mark.parametrize(
    ("answer", "tries"),
    [(reply(b"", 403), 1), (reply(b"", 503), 10), (reply(b"", 429, [("Retry-After", 9999)]), 1)],
)
def test_a_host_that_turns_us_away_is_left_alone(run, store, waits, answer, tries):
    with Site({"/1.warc.gz": answer, "/2.warc.gz": reply(warc(record(URL, reply())))}) as site:
        sources = [f"{site.url}/1.warc.gz", f"{site.url}/2.warc.gz"]
        assert run(*sources).status == 2
        assert [each.path for each in site.requests] == ["/1.warc.gz"] * tries
        assert (run(*sources).status, len(rows_in(store))) == (2, 1)
