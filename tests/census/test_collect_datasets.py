"""`census collect` on a dataset, of which it takes only the hosts."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from collecting_helpers import counts_in, record, rows_in, warc
from servers import ROBOTS, Site, reply

import botstance


@pytest.fixture
def sites():
    with Site() as first, Site() as second, Site() as third:
        yield first, second, third


@pytest.fixture
def rows(sites):
    first, second, third = (site.url for site in sites)
    urls = [f"{host}/secret/{at}.jpg?secret=1" for at in range(5) for host in (first, second)]
    urls[0] = urls[0].replace("//", "//secret:secret@")
    return [{"caption": "secret words", "url": url, "page": f"{third}/secret"} for url in urls]


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
        return path
    lines = map(json.dumps, rows)
    if ".jsonl" not in path.name:
        mark = "," if ".csv" in path.name else "\t"
        lines = map(mark.join, [rows[0], *(row.values() for row in rows)])
    data = "\n".join(lines).encode("utf-16" if "wide" in path.name else "utf-8")
    packers = {".gz": gzip.compress, ".zst": lambda data: pa.compress(data, "zstd", asbytes=True)}
    path.write_bytes(packers.get(path.suffix, bytes)(data))
    return path


def asked(sites):
    return [len(site.requests) for site in sites]


def all_in(store):
    return f"{rows_in(store)} {(store / 'manifest.json').read_text()}"


NAMES = ["a.parquet", "a.jsonl", "a.jsonl.zst", "a.csv", "a.csv.gz", "a.tsv", "wide.tsv"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("way", ["file", "folder", "glob", "pipe"])
def test_each_host_is_asked_once_and_nothing_else_is_kept(run, store, sites, rows, name, way):
    path = save(store.parent / "data" / "secret" / name, rows)
    source = {"file": path, "folder": path.parents[1], "glob": f"{path.parent}/*", "pipe": "-"}
    result = run(source[way], stdin=path.read_bytes())
    assert (result.status, asked(sites), counts_in(store)) == (0, [1, 1, 0], (10, 2, 8, 0, 0))
    assert "secret" not in all_in(store) and "Only the hosts" in result.out


def test_shards_with_two_columns_and_a_rerun(run, store, sites, rows, tmp_path):
    for at, name in enumerate(NAMES[:5]):
        save(tmp_path / "data" / f"part={at}" / name, rows[2 * at : 2 * at + 2])
    (tmp_path / "data" / "README.md").write_text("User-agent: *\n")
    for _ in range(2):
        result = run(tmp_path / "data", "--column", "url", "--column", "page")
        assert (result.status, asked(sites), counts_in(store)) == (0, [1, 1, 1], (20, 3, 17, 0, 0))


def test_shards_named_one_by_one_share_their_hosts(run, store, sites, rows, tmp_path):
    paths = [save(tmp_path / name, rows) for name in NAMES[:3]]
    for order in (paths, [*paths, f"{tmp_path}/./a.jsonl"]):
        run(*order)
        assert (asked(sites), counts_in(store)) == ([1, 1, 0], (30, 2, 28, 0, 0))


def test_a_pipe_streams_with_a_column(run, store, sites, rows, tmp_path):
    run("-", "--column", "page", stdin=save(tmp_path / "a.jsonl", rows).read_bytes())
    assert (asked(sites), counts_in(store)) == ([0, 0, 1], (10, 1, 9, 0, 0))


def test_rows_with_no_url_are_counted_and_not_quoted(run, store, rows, tmp_path):
    odd = [rows[0] | {"url": url} for url in (None, " ", "data:secret", "secret words")]
    result = run(save(tmp_path / "a.parquet", rows + odd))
    assert (result.status, counts_in(store)) == (0, (14, 2, 8, 2, 2))
    assert "row 13 of a.parquet" in result.err and "secret" not in all_in(store)


def test_a_damaged_shard_spoils_only_itself(run, store, sites, rows, tmp_path):
    broken = save(tmp_path / "data" / "0.parquet", rows)
    broken.write_bytes(broken.read_bytes()[:-20])
    save(tmp_path / "data" / "1.parquet", rows)
    result = run(tmp_path / "data")
    assert (result.status, asked(sites), counts_in(store)) == (2, [1, 1, 0], (11, 2, 8, 1, 0))
    assert "0.parquet" in result.err and str(tmp_path) not in all_in(store)


def test_a_wrong_column_is_refused_before_the_store_is_made(run, store, rows, tmp_path):
    result = run(save(tmp_path / "a.parquet", rows), "--column", "link")
    assert (result.status, "no column 'link'" in result.err, store.exists()) == (2, True, False)


def test_a_table_of_sites_keeps_its_columns(run, store, sites, tmp_path):
    listed = [{"url": f"{site.url}/", "kind": "news"} for site in sites]
    run(save(tmp_path / "a.csv", listed))
    assert [dict(row["columns"]) for row in rows_in(store)] == [{"kind": "news"}] * 3


def test_saved_files_beside_a_table_ask_no_host(run, store, sites, rows, tmp_path):
    save(tmp_path / "saved" / "a.csv", rows)
    (tmp_path / "saved" / "z.test.txt").write_bytes(ROBOTS)
    run(tmp_path / "saved")
    assert (asked(sites), counts_in(store)) == ([0, 0, 0], (2, 1, 0, 0, 1))


def test_a_glob_of_warcs(run, store, write, tmp_path):
    for host in ("a.test", "b.test"):
        write(warc(record(f"https://{host}/robots.txt", reply())), f"{host}.warc.gz")
    run(f"{tmp_path}/*.warc.gz")
    assert [row["host"] for row in rows_in(store)] == ["a.test", "b.test"]


def test_from_python(store, sites, rows, tmp_path):
    settings = botstance.FetchSettings(allow_private=True)
    result = botstance.collect(save(tmp_path / "a.parquet", rows), store, settings, column="page")
    assert (result.added, result.datasets, asked(sites)) == (1, ["a.parquet"], [0, 0, 1])


@pytest.mark.parametrize("around", ["# an export\n{}\n", "[\n{}\n]"])
def test_odd_json_is_never_stored_as_a_lists_bad_rows(run, store, rows, write, around):
    result = run(write(around.format(json.dumps(rows[0])), "a.jsonl"))
    assert "secret" not in all_in(store) if store.exists() else "one JSON document" in result.err
