"""Past captures from a table, from rows of an index, and from a list of replays."""

import base64
import csv
import gzip
import io
import json
import re
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import real_data
from collecting_helpers import counts_in, record, rows_in, warc
from servers import ROBOTS, Site, redirect, reply

from botstance import Census, collect
from botstance.census.collecting import downloads

BODY = 'User-agent: GPTBot\r\nDisallow: /café, "x"\nSitemap: https://a.test/map.xml\n'
TIME = datetime(2024, 3, 14, 10, 15, tzinfo=UTC)
REPLAYED = "https://web.archive.org/web/20240314101500/https://a.test/robots.txt"
ROWS = [
    {"url": "https://a.test/robots.txt", "time": TIME.isoformat(), "status": 200, "body": BODY},
    {"url": "b.test", "time": "2024-03-14", "status": 404, "body": ""},
]


def delimited(rows, separator=",", titles=None):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [titles or rows[0], *(x.values() for x in rows)]
    )
    return text.getvalue()


def lines(rows):
    return "".join(json.dumps(each) + "\n" for each in rows)


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), sink := io.BytesIO())
    return sink.getvalue()


def spelt(change, title="body"):
    return [
        {title if k == "body" else k: change(v) if k == "body" else v for k, v in x.items()}
        for x in ROWS
    ]


def outcomes(store):
    return dict(
        zip(*Census(store).sql("SELECT host, outcome FROM sites").to_pydict().values(), strict=True)
    )


@pytest.mark.parametrize(
    "data",
    [
        delimited(ROWS),
        delimited(ROWS, "\t"),
        "Our crawl\n\n"
        + delimited(ROWS, ";", ["Domain", "Crawl Date", "HTTP status", "robots.txt"])
        + "\n;;;\n",
        delimited(ROWS).encode("utf-16"),
        gzip.compress(delimited(ROWS).encode("utf-8-sig"), mtime=0),
        delimited(spelt(lambda body: repr(body.encode()))),
        delimited(spelt(lambda body: body.replace("\r", r"\r").replace("\n", r"\n"))),
        delimited(
            spelt(lambda x: "".join(chr(y) if 31 < y < 128 else f"\\x{y:02X}" for y in x.encode()))
        ),
        delimited(spelt(lambda body: body and f"\\x{body.encode().hex()}")),
        delimited(spelt(lambda body: body.replace("\r", "_x000D_"))),
        lines(spelt(lambda body: base64.b64encode(body.encode()).decode())),
        lines(ROWS),
        delimited([ROWS[0] | {"time": "10:15:00", "date": "2024-03-14"}, ROWS[1] | {"date": ""}]),
        lines([ROWS[0] | {"time": "2024-03-01", "url": REPLAYED}, ROWS[1]]),
        delimited(spelt(json.dumps)),
        delimited(spelt(lambda body: repr(bytearray(body.encode())))),
        lines(spelt(lambda x: base64.b64encode(gzip.compress(x.encode(), mtime=0)).decode())),
        lines(spelt(lambda body: base64.b64encode(body.encode()).decode(), "body_base64")),
        lines(
            {
                "url": x["url"],
                "time": x["time"],
                "response": {"status": x["status"], "body": x["body"]},
            }
            for x in ROWS
        ),
        parquet(spelt(str.encode, "content")),
        parquet(
            [
                {"date": "2024-03-01", "url": x["url"], "response_body": x["body"]}
                | {"summary": json.dumps({"status": x["status"], "startedDateTime": x["time"]})}
                for x in ROWS
            ]
        ),
    ],
    ids=lambda _: "",
)
def test_a_table_is_imported_however_it_was_saved(write, store, data):
    for _ in range(2):
        collect(write(data, "table"), store)
        found = [(x["host"], x["time"], x["status"], x["body"]) for x in rows_in(store)]
        day = TIME.replace(hour=0, minute=0)
        assert found == [("a.test", TIME, 200, BODY.encode()), ("b.test", day, 404, b"")]
        assert counts_in(store) == (2, 2, 0, 0, 0)


def test_a_rows_other_cells_say_whose_file_it_is_and_whether_it_is_whole(write, store):
    rows = [
        {"url": "a.test", "scheme": "http", "final_url": "https://www.a.test/robots.txt"},
        {"url": "other.test", "path": "/ai.txt"},
        {"url": "cut.test", "truncated": True},
        {"url": "lost.test", "body": "", "content_length": 63},
    ]
    collect(write(lines(ROWS[0] | each for each in rows), "table"), store)
    assert sorted((x["host"], x["status"]) for x in rows_in(store)) == [
        *[("a.test", 200), ("cut.test", None), ("lost.test", None), ("www.a.test", 200)]
    ]
    assert [x["scheme"] for x in rows_in(store) if x["status"]] == ["http", "https"]


def test_what_a_table_does_not_say_is_never_an_open_site(cli, write, store):
    cases = {
        "lost": (200, None),
        "failed": (0, ""),
        "timeout": ("timeout", ""),
        "silent": (None, ""),
        "error": (None, "Error: connection timed out"),
        "list": (200, repr(BODY.splitlines())),
        "quoted": (200, "User-agent: GPTBot%0ADisallow: /"),
        "twice": (200, r"User-agent: GPTBot\\nDisallow: /"),
        "moved": (301, ""),
        "part": (206, BODY),
        "formula": (200, "#NAME?"),
        "cut": (200, "#" * 32_767),
    }
    rows = [
        ROWS[0] | {"url": f"https://{x}.test/robots.txt", "status": s, "body": b}
        for x, (s, b) in cases.items()
    ]
    rows += [
        ROWS[0] | {"time": "03/04/2024"},
        ROWS[0] | {"url": "https://a.test/page"},
        ROWS[0],
        ROWS[0],
    ]
    later = ROWS[0] | {"time": "2024-05", "body": ""}
    rows += [later | {"url": "https://a.test/robots.txt?x=1"}, later | {"time": "2099-01-01"}]
    rows += [later | {"url": "lost.test", "error": "ReadTimeout"}]
    result = cli("census", "collect", write(lines(rows) + "{cut", "t.jsonl"), "--out", store)
    assert (result.status, counts_in(store)) == (0, (20, 14, 1, 3, 2))
    assert "row 13: ambiguous date '03/04/2024'" in result.err
    assert outcomes(store) == {"a.test": "parsed", **{f"{x}.test": "unreachable" for x in cases}}


def test_a_table_that_lost_its_line_ends_is_not_read_as_open(write, store):
    collect(write(delimited(spelt(lambda body: " ".join(body.split()))), "t.csv"), store)
    assert outcomes(store) == {"a.test": "unreachable", "b.test": "absent"}


def test_a_table_that_ends_within_a_body_loses_only_that_row(write, store):
    collect(write(delimited(ROWS[::-1])[:-30], "t.csv"), store)
    assert (outcomes(store), counts_in(store)) == ({"b.test": "absent"}, (2, 1, 0, 1, 0))


def test_a_dataset_of_pages_with_their_text_is_no_table_of_captures(write, store):
    with Site() as live:
        place = {"warc_filename": "a.warc.gz", "offset": 0, "length": 9}
        rows = [{"url": f"{live.url}/how", "date": "2024-01-01", "text": BODY} | place]
        assert collect(write(lines(rows), "pages.jsonl"), store).datasets == ["pages.jsonl"]


@pytest.mark.sweep
def test_real_files_survive_a_table(write, store):
    bodies = list(real_data.robots_files().values())[::9]
    rows = [
        ROWS[0] | {"url": f"s{n}.test", "body": x.decode("latin-1")} for n, x in enumerate(bodies)
    ]
    collect(write(delimited(rows).encode("latin-1"), "t.csv"), store)
    changed = [
        x["body"] for x, body in zip(rows_in(store), bodies, strict=True) if x["body"] != body
    ]
    assert [each for each in changed if each] == []


class Ranges(Site):
    """Serves one file by ranges, after the answers in `first`."""

    def __init__(self, data):
        super().__init__()
        self.data, self.first = data, []

    def answer(self, request):
        if self.first:
            return self.first.pop(0)
        start, last = map(int, re.findall(r"\d+", request.headers["Range"]))
        return reply(self.data[start : last + 1], 206)


RECORDS = [
    warc(record("https://a.test/robots.txt", redirect("/rules"))),
    warc(record("https://unlisted.test/robots.txt", reply())),
    warc(record("https://a.test/rules", reply())),
    warc(record("https://b.test/robots.txt", reply(b"", 404))),
]


def index_of(file):
    ends = [sum(map(len, RECORDS[:n])) for n in range(5)]
    return [
        {
            "warc_filename": file,
            "warc_record_offset": ends[n],
            "warc_record_length": len(RECORDS[n]),
        }
        for n in (0, 2, 3)
    ]


@pytest.mark.parametrize("saved", [delimited, lines, parquet])
def test_rows_of_an_index_are_read_by_range_and_once(cli, write, store, saved, monkeypatch):
    monkeypatch.setattr(downloads.time, "sleep", (waits := []).append)
    with Ranges(b"".join(RECORDS)) as server:
        rows = index_of(f"{server.url}/a.warc.gz")
        index = write(saved([*rows, rows[2] | {"warc_record_offset": 5}]), "index")
        server.first = [reply(b"", 503), reply(RECORDS[0], 206), reply(b"", 403)]
        assert cli("census", "collect", index, "--out", store).status == 2
        assert (outcomes(store), len(waits)) == ({"a.test": "unreachable"}, 1)
        assert cli("census", "collect", index, "--out", store).status == 0
        assert len(server.requests) == 6
    assert outcomes(store) == {"a.test": "parsed", "b.test": "absent"}
    assert counts_in(store) == (4, 2, 0, 1, 1)


def test_an_index_may_name_local_files_in_cdxj(write, store):
    write(b"".join(RECORDS), "a.warc.gz")
    rows = ({k.split("_")[-1]: str(v) for k, v in x.items()} for x in index_of("a.warc.gz"))
    collect(
        write("".join(f"test,a)/ 20251204210000 {json.dumps(x)}\n" for x in rows), "i.cdxj"), store
    )
    assert outcomes(store) == {"a.test": "parsed", "b.test": "absent"}


def test_a_list_of_replays_gives_the_sites_own_captures(cli, write, store):
    exact = "/web/20240314101500id_/https://a.test/robots.txt"
    memento = [("Memento-Datetime", "Thu, 14 Mar 2024 10:15:00 GMT")]
    routes = {
        "/web/2024id_/https://a.test/robots.txt": redirect(exact, 302),
        exact: redirect("/rules", headers=memento),
        exact.replace("robots.txt", "rules"): reply(ROBOTS, headers=memento),
    }
    with Site(routes) as archive:
        urls = [
            f"{archive.url}/web/2024/https://{host}/robots.txt" for host in ("a.test", "b.test")
        ]
        command = "census", "collect", write("\n".join(urls), "replays.txt"), "--out", store
        assert ("--allow-private" in cli(*command).err, archive.requests) == (True, [])
        result = cli(*command, "--allow-private")
    assert (result.status, "b.test/robots.txt: HTTP 404" in result.err) == (2, True)
    assert [(x["host"], x["time"], x["body"]) for x in rows_in(store)] == [("a.test", TIME, ROBOTS)]
