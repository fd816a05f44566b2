"""Whole datasets: their files, resuming and manifests."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from importlib import import_module

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from filter_stores import PARTLY, captured, store_of
from servers import Site, reply

from botstance.inputs.files import ZSTD

zstd = import_module(ZSTD)
YES, NO, NEW = "https://a.example/yes", "https://a.example/no", "https://new.example/"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return store_of(tmp_path / "store", captured("a.example", PARTLY))


@pytest.fixture
def run(cli, store):
    return lambda *rest, **given: cli("filter", "--census", store, "--use=training", *rest, **given)


@pytest.fixture
def again(cli, store):
    return lambda *rest, **given: cli(
        "filter", "--census", store, "--reproduce=run.json", *rest, **given
    )


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    (folder / "en").mkdir(parents=True)
    (folder / "en/0.jsonl.zst").write_bytes(zstd.compress(lines({"url": YES}, {"url": NO})))
    (folder / "0.csv.gz").write_bytes(gzip.compress(f"url\n{NEW}\n".encode()))
    pq.write_table(pa.table({"url": [NO]}), folder / "1.parquet", compression="zstd")
    for name in ("README.md", "_SUCCESS", ".1.parquet.crc"):
        (folder / name).write_text("no rows")
    return folder


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def files(folder):
    found = {x.relative_to(folder).as_posix(): x for x in folder.rglob("*") if x.is_file()}
    return {name: x.read_bytes() for name, x in found.items() if ".botstance-filter" not in name}


@pytest.mark.parametrize(
    ("sources", "out"),
    [
        (["data"], "out"),
        (["data/0.csv.gz", "data/1.parquet", "data/en"], "out"),
        *(([each], "data/out") for each in ("data", "data/**", "data/*")),
    ],
)
def test_a_file_out_for_each_file_in(run, data, tmp_path, sources, out):
    result = run(*sources, "-o", out)
    assert result.status == 0
    assert "3 files: 3 filtered, 0 already done, 0 failed" in result.err
    assert "4 rows: 1 keep, 2 drop, 1 unknown" in result.err
    written = files(tmp_path / out)
    assert written.keys() == {"0.csv.gz", "1.parquet", "en/0.jsonl.zst"}
    rows = map(json.loads, zstd.decompress(written["en/0.jsonl.zst"]).splitlines())
    assert [row["verdict"] for row in rows] == ["keep", "drop"]
    second = run(*sources, "-o", out)
    assert "3 files: 0 filtered, 3 already done" in second.err
    assert "4 rows: 1 keep, 2 drop, 1 unknown" in second.err
    assert files(tmp_path / out) == written


def test_a_finished_shard_is_redone_when_anything_changed(run, data, store, tmp_path):
    def redone(*options):
        return int(run("data", "-o", "out", *options).err.split()[2])

    assert [redone(), redone()] == [3, 0]
    (data / "0.csv.gz").write_bytes(gzip.compress(f"url\n{YES}\n".encode()))
    assert redone() == 1
    (tmp_path / "out/1.parquet").write_text("spoilt")
    assert redone() == 1
    store_of(store, captured("new.example"))
    assert [redone(), redone("--evidence"), redone("--evidence", "--workers=1")] == [3, 3, 0]


def test_the_output_of_a_removed_input_is_named(run, data):
    assert "earlier run" not in run("data", "-o", "out").err
    (data / "1.parquet").unlink()
    assert "from an earlier run, and in no count: 1.parquet." in run("data", "-o", "out").err


@pytest.mark.skipif(os.name != "posix", reason="a symbolic link needs a privilege on Windows")
def test_a_bad_shard_spoils_only_itself(run, data, tmp_path):
    run("data", "-o", "out")
    (data / "1.parquet").write_text("PAR1 cut")
    (data / "2.csv").symlink_to("nowhere")
    result = run("data", "-o", "out", "--manifest", "run.json")
    assert result.status == 2
    assert "4 files: 0 filtered, 2 already done, 2 failed" in result.err
    assert "cannot read '1.parquet'" in result.err
    assert files(tmp_path / "out").keys() == {"0.csv.gz", "en/0.jsonl.zst"}
    text = (tmp_path / "run.json").read_text()
    assert json.loads(text)["failed_files"] == 2
    assert tmp_path.name not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["data"], "give -o FOLDER"),
        (["data", "-o", "all.parquet"], "names a file"),
        (["data", "-o", "data"], "holds input files"),
        (["data", "-o", "data/en"], "holds input files"),
        (["data", "-o", "store/captures"], "in the store"),
        (["data", "-o", "out", "--manifest", "data/1.parquet"], "an input or an output"),
        (["data/1.parquet", "-o", "x.csv", "--manifest", "data/1.parquet"], "also an input"),
        (["data/*.tsv", "-o", "out"], "matches no data file"),
    ],
)
def test_no_input_is_lost(run, data, arguments, cause):
    before = files(data)
    result = run(*arguments)
    assert (result.status, files(data)) == (2, before)
    assert cause in result.err


def test_two_files_never_share_an_output(run, data):
    (data / "1.parquet.zip").write_text("")
    assert "would both be written as '1.parquet'" in run("data", "-o", "out").err


def test_fetch_covers_every_shard_and_column(run, data):
    shutil.rmtree(data)
    data.mkdir()
    (data / "bad.parquet").write_text("PAR1")
    with Site({"/robots.txt": reply(PARTLY)}) as site:
        (data / "good.csv").write_text(f"image,page\n{YES},{site.url}/no\n")
        options = ["--column=image", "--column=page", "--fetch", "--allow-private"]
        assert "1 row: 0 keep, 1 drop" in run("data", "-o", "out", *options).err
        assert "1 already done, 1 failed" in run("data", "-o", "out", *options).err


def test_a_killed_run_resumes(run, store, tmp_path):
    (tmp_path / "data").mkdir()
    for number in range(12):
        (tmp_path / f"data/{number}.txt").write_text(f"{YES}\n{NO}{number}\n" * 5000)
    command = ["filter", "data", "--census", store, "--use=training", "-o", "out", "--workers=1"]
    with subprocess.Popen([sys.executable, "-m", "botstance", *command]) as process:
        while process.poll() is None and not any(tmp_path.glob("out/.*/*.json")):
            time.sleep(0.002)
        process.kill()
    assert " 0 already done" not in run("data", "-o", "out", "--workers=1").err
    run("data", "-o", "whole", "--workers=1")
    assert files(tmp_path / "out") == files(tmp_path / "whole")


def test_every_engine_writes_the_same_dataset(run, data, store, tmp_path, ray_cluster):
    for out, option in enumerate(["--workers=1", "--workers=2"]):
        assert run("data", "-o", out, "--evidence", option, "--manifest", f"{out}/m").status == 0
    options = ["--census", store, "--use=training", "--evidence", "--manifest", tmp_path / "2/m"]
    job = ray_cluster.start("filter", data, "-o", tmp_path / "2", *options)
    assert "3 files: 3 filtered" in job.communicate()[1]
    assert files(tmp_path / "0") == files(tmp_path / "1") == files(tmp_path / "2")


@pytest.mark.parametrize("codec", ["zstd", "gzip", "brotli", "lz4", "snappy", "none"])
def test_parquet_keeps_its_codec(run, store, codec):
    pq.write_table(pa.table({"url": [YES]}), "in.parquet", compression=codec)
    run("in.parquet", "-o", "out.parquet")
    before, after = (pq.read_metadata(f"{x}.parquet").row_group(0) for x in ("in", "out"))
    assert {after.column(at).compression for at in range(3)} == {before.column(0).compression}


def test_a_manifest_records_the_run(run, data, tmp_path):
    run(data, "-o", tmp_path / "out", "--manifest", "run.json", "--date", "2026-06-01")
    text = (tmp_path / "run.json").read_text()
    manifest = json.loads(text)
    assert tmp_path.name not in text
    assert manifest["codes"] == {"allowed": 1, "disallowed": 2, "not-stored": 1}
    assert (manifest["options"]["date"], manifest["store"]["captures"]) == ("2026-06-01", 1)
    assert "GPTBot" in manifest["tokens"]
    assert {"name": "ai.txt", "kept_rows_checked": 0} in manifest["signals"]
    for side, folder in (("input", data), ("output", tmp_path / "out")):
        for each in (record[side] for record in manifest["files"]):
            assert hashlib.sha256(files(folder)[each["name"]]).hexdigest() == each["sha256"]


def test_a_dataset_is_reproduced_elsewhere(run, cli, data, store, tmp_path):
    run("data", "-o", "out", "--manifest", "data/run.json", "--evidence", "--kept-only")
    shutil.move(data, "moved")
    shutil.copytree(store, "copy")
    result = cli("filter", "moved", "--census=copy", "--reproduce=moved/run.json", "-o", "new")
    assert (result.status, result.out[:20]) == (0, "Reproduced: 3 files ")
    assert files(tmp_path / "new") == files(tmp_path / "out")


def test_a_failed_reproduction_says_what_differs(run, again, data, store):
    run("data", "-o", "out", "--manifest", "run.json")
    store_of(store, captured("new.example"))
    (data / "1.parquet").rename(data / "2.parquet")
    result = again("data")
    assert result.status == 1
    for part in ("output differs: 0.csv.gz", "Not in the input: 1.parquet", "The store is not"):
        assert part in result.out
    assert "drop --max-age" in again("data", "--max-age=0").err


@pytest.mark.parametrize("out", ["-", "o.csv.gz", "o.jsonl.zst", "o.parquet", "o.tsv.xz", "o.bz2"])
def test_a_pipe_is_reproduced_from_a_file(run, again, write, out):
    text = f"url\n{YES}\n{NO}\n"
    assert run("-", "-o", out, "--manifest", "run.json", stdin=text).status == 0
    assert again(write(text, "saved.jsonl")).status == 0
    assert "The input differs" in again(write(text + YES, "saved")).out


def test_max_age_counts_from_the_recorded_day(run, again, write, monkeypatch):
    class Then(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime(2026, 1, 5, tzinfo=UTC)

    source = write(YES, "urls.txt")
    with monkeypatch.context() as patch:
        patch.setattr("botstance.filtering.row_judge.datetime", Then)
        assert "keep" in run(source, "--max-age=30", "--manifest=run.json").out
    assert "unknown" in run(source, "--max-age=30").out
    assert again(source).status == 0


@pytest.mark.parametrize("text", ["", "[]", '{"kind": "botstance-filter"}', '{"kind": "other"}'])
def test_another_file_is_no_manifest(again, write, text):
    write(text, "run.json")
    assert "not a manifest" in again(write(YES, "urls.txt")).err


def test_a_later_manifest_asks_for_an_upgrade(again, write):
    write('{"kind": "botstance-filter", "schema_version": 2}', "run.json")
    assert "upgrade botstance" in again(write(YES, "urls.txt")).err
