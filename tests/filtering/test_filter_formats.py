"""What `filter` reads and writes: lists, tables, JSON Lines and Parquet."""

import csv
import gzip
import io
import json
import os
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from filter_stores import PARTLY, captured, store_of
from hypothesis import given
from hypothesis import strategies as st

from botstance.inputs.datasets.csv_tsv import read_delimited
from botstance.inputs.layout import Layout

YES, NO = "https://a.example/yes", "https://a.example/no,1"
DROPPED = "disallowed for GPTBot (line 2)"
ROWS = [{"id": "007", "url": YES}, {"id": "é", "url": NO}]
MARKED = [
    ROWS[0] | {"verdict": "keep", "reason": "allowed"},
    ROWS[1] | {"verdict": "drop", "reason": DROPPED},
]
TABLE = f'id,url\n007,{YES}\né,"{NO}"\n'


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return store_of(tmp_path_factory.mktemp("store"), captured("a.example", PARTLY))


@pytest.fixture
def run(cli, store):
    return lambda *rest, **given: cli("filter", "--census", store, "--use=training", *rest, **given)


def parquet(table):
    pq.write_table(table, sink := io.BytesIO())
    return sink.getvalue()


def json_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def read(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if ".parquet" in path.name:
        return pq.read_table(io.BytesIO(data)).to_pylist()
    if ".jsonl" in path.name:
        return [json.loads(line) for line in data.splitlines()]
    separator = "\t" if ".tsv" in path.name else ","
    return list(csv.DictReader(io.StringIO(data.decode(), newline=""), delimiter=separator))


@pytest.mark.parametrize(
    ("suffix", "packed"),
    [
        ("csv", False),
        ("tsv", True),
        ("jsonl", False),
        ("parquet", True),
        ("csv.gz", True),
        ("parquet.gz", False),
    ],
)
@pytest.mark.parametrize(
    "data",
    [TABLE.encode(), json_lines(ROWS).encode(), parquet(pa.Table.from_pylist(ROWS))],
    ids=["csv", "jsonl", "parquet"],
)
def test_any_format_becomes_any_other(run, tmp_path, data, packed, suffix):
    out = tmp_path / f"out.{suffix}"
    assert run("-", "-o", out, stdin=gzip.compress(data) if packed else data).status == 0
    assert read(out) == MARKED


@pytest.mark.parametrize(
    "data",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        TABLE.encode("cp1252"),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", "\n\n,\n"),
        f"Pages, by id, of 2026\n\n{TABLE}",
        f"sep=;\nid;url\n007;{YES}\né;{NO}",
        f"id\turl\n007\t{YES}\né\t{NO}\n",
        f'"id","url"\n"007","{YES}",,\né, "{NO}"\n',
    ],
)
def test_a_table_as_people_save_it(run, write, tmp_path, data):
    run(write(data, "in.csv"), "-o", tmp_path / "out.jsonl")
    assert read(tmp_path / "out.jsonl") == MARKED


@pytest.mark.parametrize(
    ("text", "options", "output"),
    [
        (f"n;where\n1;{YES}\n", [], f"n;where;verdict;reason\n1;{YES};keep;allowed\n"),
        (f"1,{YES}\n", [], f"1,{YES},keep,allowed\n"),
        (f"URL\n{NO}\n", [], f'URL,verdict,reason\n"{NO}",drop,{DROPPED}\n'),
        (f"url,b\nx,{YES}\n", ["--column", "B"], f"url,b,verdict,reason\nx,{YES},keep,allowed\n"),
        (f"a,b\nx,{YES}\n", ["--column", "2"], f"a,b,verdict,reason\nx,{YES},keep,allowed\n"),
        (TABLE, ["--kept-only"], f"id,url,verdict,reason\n007,{YES},keep,allowed\n"),
        ("id,url\n", [], "id,url,verdict,reason\n"),
        ("", [], ""),
    ],
)
def test_the_url_column_is_found(run, text, options, output):
    assert run("-", *options, stdin=text)[:2] == (0, output)


def test_a_bad_csv_row_spoils_only_itself(run):
    text = f'url,note\n{YES},a,b\n"{NO},x\n{YES},"two\nlines"\n,lost\n{YES}\n{YES},5" disk\n'
    rows = list(csv.reader(io.StringIO(run("-", stdin=text).out)))
    assert [row[1:] for row in rows[1:]] == [
        ["a,b", "unknown", "malformed row"],
        ["1,x", "unknown", "malformed row"],
        ["two\nlines", "keep", "allowed"],
        ["lost", "unknown", "no URL"],
        ["", "keep", "allowed"],
        ['5" disk', "keep", "allowed"],
    ]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("has_header", [True, False])
def test_stray_quotation_marks_join_no_rows(run, tmp_path, separator, order, has_header):
    refused = "https://a.example/no"
    rows = [(YES, '"Best of'), (refused, "plain"), (refused, 'TV 27"'), (YES, "last")]
    lines = [("url", "title")] * has_header + rows
    text = "".join(separator.join(line[::order]) + "\n" for line in lines)
    run("-", "-o", tmp_path / "out.jsonl", stdin=text)
    verdicts = ["keep", "drop", "drop", "keep"]
    assert [tuple(row.values())[:3] for row in read(tmp_path / "out.jsonl")] == [
        (*row[::order], verdict) for row, verdict in zip(rows, verdicts, strict=True)
    ]
    assert refused not in run("-", "--kept-only", stdin=text).out


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        (f'a\turl\tb\n"Best\t{YES}\t27"\n', ['"Best', YES, '27"']),
        (f'url,text\n{YES},"One, two\nthree, four"\n', [YES, "One, two\nthree, four"]),
        (f'tag,text,url\n#a,"b,\nc",{YES}\n', ["#a", "b,\nc", YES]),
    ],
)
def test_quotation_marks_count_where_they_leave_a_whole_row(run, tmp_path, text, cells):
    run("-", "-o", tmp_path / "out.jsonl", stdin=text)
    [row] = read(tmp_path / "out.jsonl")
    assert list(row.values()) == [*cells, "keep", "allowed"]


@pytest.mark.parametrize("first", ["data:image/png;base64,AA==", "ftp://a.example/x", "N/A", ""])
def test_a_first_row_with_no_web_url_is_no_header(run, first):
    out = run("-", stdin=f"{first}\ta cat\n{YES}\ta dog\n").out
    assert [line.split("\t")[:3] for line in out.splitlines()] == [
        [first, "a cat", "unknown"],
        [YES, "a dog", "keep"],
    ]


def test_a_cell_after_the_url_is_no_part_of_it(cli, tmp_path):
    store = store_of(tmp_path / "s", captured("a.example", b"User-agent: *\nDisallow: /*.pdf$"))
    out = cli("filter", "-", "--census", store, "--use=user", stdin="https://a.example/x.pdf,200\n")
    assert out.out == "https://a.example/x.pdf,200,drop,disallowed for * (line 2)\n"


@pytest.mark.parametrize(("title", "other"), [("link", YES), ("path", "/yes")])
def test_filter_and_test_read_the_same_column(cli, run, write, title, other):
    urls = write(f'{title},url\n{other},"{NO}"\n', "urls.csv")
    assert run(urls).out.endswith(f",drop,{DROPPED}\n")
    assert cli("test", write(PARTLY, "robots.txt"), "--agent=GPTBot", "--urls", urls).status == 1


def test_a_csv_name_parts_a_query_from_the_next_cell(run, write):
    out = run(write(f"{YES}?a=1,200\n", "in.csv"), "-o", target := write("", "out.tsv"))
    assert (out.status, target.read_text()) == (0, f"{YES}?a=1\t200\tkeep\tallowed\n")


CELLS = st.text('a,"\n\r é', max_size=4)


@given(st.lists(st.tuples(CELLS, CELLS).filter(any)), st.integers(1, 5))
def test_cells_survive_any_cut_into_blocks(rows, size):
    csv.writer(text := io.StringIO()).writerows(rows)
    data = text.getvalue().encode()
    lines = io.BytesIO(data).readlines()
    blocks = (b"".join(lines[start : start + size]) for start in range(0, len(lines), size))
    batches = read_delimited(blocks, Layout(",", [], 0, 2, 0))
    cells = [
        (first.as_py().decode(), second.as_py().decode())
        for batch in batches
        for first, second in zip(*batch.columns, strict=True)
    ]
    assert cells == rows


def test_json_rows_keep_their_own_text(run):
    lines = [f'{{"n": 1.10, "meta": {{"url": "{YES}"}}}}', "{broken", "{}", "[1]"]
    lines.append(f'{{"n": NaN, "meta": {{"url": "{NO}"}}}}')
    assert run("-", stdin="\n".join(lines)).out.splitlines() == [
        f'{lines[0][:-1]},"verdict":"keep","reason":"allowed"}}',
        '{"input_line":"{broken","verdict":"unknown","reason":"malformed row"}',
        '{"verdict":"unknown","reason":"no URL"}',
        '{"input_line":"[1]","verdict":"unknown","reason":"malformed row"}',
        f'{lines[4][:-1]},"verdict":"drop","reason":"{DROPPED}"}}',
    ]


def test_a_key_that_comes_late_gets_a_column(run, tmp_path, monkeypatch):
    monkeypatch.setattr("botstance.inputs.text.BLOCK_BYTES", 64)
    rows = [{"url": YES, "n": 1, "mixed": 1}] * 9 + [{"url": YES, "mixed": "x", "tags": ["a"]}]
    run("-", "-o", tmp_path / "out.parquet", "--workers=1", stdin=json_lines(rows))
    marked = [(row["n"], row["mixed"], row["tags"]) for row in read(tmp_path / "out.parquet")]
    assert marked == [(1, "1", None)] * 9 + [(None, "x", ["a"])]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_inputs_own_verdict_is_kept(run, tmp_path, suffix):
    once, twice, thrice = (tmp_path / f"{number}.{suffix}" for number in range(3))
    run("-", "-o", once, stdin=f"url,verdict\n{YES},guilty\n")
    run(once, "-o", twice)
    run(twice, "-o", thrice)
    [row] = read(thrice)
    assert (row["input_verdict"], row["verdict"], len(row)) == ("guilty", "keep", 8)


def test_parquet_becomes_text_under_a_text_name(run, write, tmp_path):
    run(write(parquet(pa.table({"url": [YES]})), "in.parquet"), "-o", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == f"url\tverdict\treason\n{YES}\tkeep\tallowed\n"


def test_parquet_types_are_kept(run, write, tmp_path):
    table = pa.table(
        {
            "page": pa.array([YES, None]).dictionary_encode(),
            "at": pa.array([1, None], pa.timestamp("ns", "UTC")),
            "price": [Decimal("1.10"), None],
            "tags": [[{"a": 1}], None],
            "blob": [b"\xff", None],
            "view": pa.array(["x", None], pa.string_view()),
        }
    )
    source = write(parquet(table), "in.parquet")
    for suffix in ("parquet", "csv", "jsonl"):
        run(source, "-o", tmp_path / f"out.{suffix}")
    assert pq.read_table(tmp_path / "out.parquet").select(table.column_names) == table
    run(source, "-o", tmp_path / "kept.parquet", "--kept-only")
    assert pq.read_table(tmp_path / "kept.parquet").select(table.column_names) == table[:1]
    time = "1970-01-01 00:00:00.000000001Z"
    assert list(read(tmp_path / "out.jsonl")[0].values())[:4] == [YES, time, "1.10", [{"a": 1}]]
    assert (tmp_path / "out.csv").read_bytes().endswith(b"\n,,,,,,unknown,no URL\n")


def test_a_formula_becomes_text_only_on_its_way_into_a_table(run, tmp_path):
    plain = ["-5", "+1.5e3", "@handle", "- a point", "+1 (555) 010", "a=b"]
    live = ["=1+1", " =A1", "@SUM(A1)", "-2+cmd|' /C x'!A0", "+1 photo(s)"]
    cells = [["url", "=note"], *([YES, cell] for cell in plain + live), ["+a.example", ""]]
    same = run("-", stdin="".join(",".join(row) + "\n" for row in cells))
    assert [row[:2] for row in csv.reader(io.StringIO(same.out))] == cells
    assert "formula" not in same.err
    lines = (json.dumps(dict(zip(cells[0], row, strict=True))) for row in cells[1:])
    result = run("-", "-o", tmp_path / "out.csv", stdin="\n".join(lines))
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert [row[1] for row in rows[:-1]] == ["'=note", *plain, *(f"'{cell}" for cell in live)]
    assert rows[-1][0] == "'+a.example"
    assert "7 formulas" in result.err


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (f"a,b\n{YES},{YES}\n", "choose one with --column"),
        ("a,b\n1,2\n", "no column of URLs"),
        (f'[{{"url": "{YES}"}}]', "one JSON document"),
        (gzip.compress(TABLE.encode())[:-9], "cut off"),
        (b"PAR1 and no more", "cannot read"),
        (b"PK\x03\x04\x14\0\0\0", "damaged"),
        (b"\x7fELF\x02\x01\x01\0", "not text"),
    ],
)
def test_unreadable_input_leaves_the_output_alone(run, write, data, cause):
    out = write("old", "out.csv")
    result = run(write(data, "in.csv"), "-o", out)
    assert (result.status, result.err.count("\n"), out.read_text()) == (2, 1, "old")
    assert cause in result.err


HOSTILE = f"{YES}?\x1b]0;title\x07\x9b2J"


@pytest.mark.parametrize(
    "data",
    [
        f"{HOSTILE}\n".encode() + b"https://a.example/\x9b\n",
        f"url,\x1b[31m\n{HOSTILE},x\n".encode(),
        f'{{"url": "{YES}\x9b2J"}}\n'.encode(),
        parquet(pa.table({"url": [HOSTILE]})),
    ],
    ids=["text", "csv", "jsonl", "parquet"],
)
@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_only_text(run, monkeypatch, data):
    screen, terminal = os.openpty()
    with open(terminal, "w", closefd=False) as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stdout)
        assert run("-", stdin=data).status == 0
    shown = os.read(screen, 10_000).decode()
    os.close(screen), os.close(terminal)
    assert r"\x9b2J" in shown
    assert "".join(shown.split()).isprintable()


def test_a_pipe_gets_the_bytes_as_they_came(run):
    assert run("-", stdin=HOSTILE).out == f"{HOSTILE}\tkeep\tallowed\n"
