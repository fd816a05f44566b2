"""Rows with several URLs, or with their own response headers."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from filter_stores import PARTLY, captured, store_of

YES, NO, NEW = "https://a.example/yes", "https://a.example/no", "https://new.example/"
DROPPED = "disallowed for GPTBot (line 2)"
NOAI, TDM = "X-Robots-Tag noai (the row's headers)", "TDMRep reserved (the row's headers)"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return store_of(tmp_path / "store", captured("a.example", PARTLY))


@pytest.fixture
def run(cli, store):
    return lambda *rest, **given: cli("filter", "--census", store, "--use=training", *rest, **given)


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv", "in.parquet"])
def test_either_url_column_may_refuse(run, write, name):
    pairs = [(YES, YES), (NO, YES), (NEW, NO), (NO, NO), (YES, "")]
    rows = [{"image": image, "page": page, "day": "2026-06-01"} for image, page in pairs]
    write(lines(*rows), "in.jsonl")
    write("image,page,day\n" + "".join(",".join(x.values()) + "\n" for x in rows), "in.csv")
    pq.write_table(pa.Table.from_pylist(rows), "in.parquet")
    options = ["--column=image", "--column=page", "--date-column=day", "--also-now", "--evidence"]
    assert run(name, *options, "--max-age=9999", "--workers=1", "-o", "out.parquet").status == 0
    marked = pq.read_table("out.parquet").to_pylist()
    assert [(row["verdict"], row["reason"], row["code"]) for row in marked] == [
        ("keep", "image: allowed; page: allowed", "allowed"),
        ("drop", f"image: {DROPPED}", "disallowed"),
        ("drop", f"page: {DROPPED}", "disallowed"),
        ("drop", f"image: {DROPPED}; page: {DROPPED}", "disallowed"),
        ("unknown", "page: no URL", "no-url"),
    ]


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        (dict, None),
        (list, pa.map_(pa.string(), pa.string())),
        (lambda pairs: [list(each) for each in pairs], None),
        (lambda pairs: [{"name": k, "value": v} for k, v in pairs], None),
        (lambda pairs: {k: [v] for k, v in pairs}, None),
        (lambda pairs: [f"{k}: {v}" for k, v in pairs], None),
        (lambda pairs: json.dumps(dict(pairs)), None),
        (lambda pairs: str(dict(pairs)), None),
        (str, None),
        (lambda pairs: "HTTP/1.1 200 OK\r\n" + "".join(f"{k}: {v}\r\n" for k, v in pairs), None),
    ],
)
def test_a_rows_headers_count_in_any_shape(run, write, shape, kind):
    cases = [
        (YES, "X-Robots-Tag", "noindex, NoAI", NOAI),
        (NEW, "x-robots-tag", "gptbot: noimageai", NOAI.replace("noai", "noimageai")),
        (YES, "X-Robots-Tag", "otherbot: noai", "allowed"),
        (YES, "TDM-Reservation", "1", TDM),
        (YES, "TDM-Reservation", "0", "allowed"),
        (NO, "X-Robots-Tag", "noai", DROPPED),
        (YES, "Vary", "Accept, X-Robots-Tag", "allowed"),
    ]
    urls = [YES, *(each[0] for each in cases)]
    cells = [None, *(shape([("Server", "x"), each[1:3]]) for each in cases)]
    pq.write_table(pa.table({"url": urls, "headers": pa.array(cells, kind)}), "in.parquet")
    rows = ({"url": x, "meta": {"http_headers": y}} for x, y in zip(urls, cells, strict=True))
    write(lines(*rows), "in.jsonl")
    for name in ("in.parquet", "in.jsonl"):
        result = run(name, "-o", "out.jsonl", "--evidence")
        with open("out.jsonl") as out:
            assert [json.loads(x)["reason"] for x in out] == ["allowed", *(x[3] for x in cases)]
        assert "the row's own response headers 3 1" in " ".join(result.err.split())


def test_headers_that_come_late_or_cut_or_as_a_column(run, cli, store):
    rows = [{"url": YES}] * 300 + [{"url": YES, "headers": {"tdm-reservation": 1}}]
    rows += [{"url": YES, "headers": '{"X-Robots-Tag": "no'}]
    reasons = [each["reason"] for each in run("-", stdin=lines(*rows)).records[-2:]]
    assert reasons == [TDM, "the row's headers not read"]
    joined = {"url": YES, "headers": "Server: x X-Robots-Tag: noai"}
    assert run("-", stdin=lines(joined)).records[0]["verdict"] == "unknown"
    table = f"url,x_robots_tag\n{YES},noai\n"
    assert NOAI in run("-", stdin=table).out
    assert NOAI in run("-", stdin=f"url , Headers \n{YES},X-Robots-Tag: noai\n").out
    assert "keep" in cli("filter", "-", "--census", store, "--use=search", stdin=table).out
