"""A store is tried again, kept private, repaired, and opened whichever version wrote it."""

import csv
import json
import shutil
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest
from collecting_helpers import counts_in, record, rows_in, warc
from servers import ROBOTS, Site, closed_port, redirect, reply
from stores import site, store_of

from botstance.census.collecting.sources import Input
from botstance.census.store import Store
from botstance.net.privacy import public_headers

# Its store was written by the first release, from the sources beside it, in the folder /tmp.
FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def run(cli, store):
    options = ["--out", store, "--allow-private", "--max-retry-wait", 0]
    return lambda *sources: cli("census", "collect", *sources, *options)


@pytest.fixture
def outcomes(cli, store):
    return lambda: {x["host"]: x["outcome"] for x in cli("census", "export", store).records}


def everything_in(store):
    tables = [repr(pq.read_table(path).to_pylist()) for path in store.rglob("*.parquet")]
    return "".join([*tables, (store / "manifest.json").read_text()])


@pytest.mark.parametrize("status", [408, 429, 500, 503])
def test_a_passing_failure_is_tried_again(cli, run, store, write, outcomes, status):
    with Site({"/robots.txt": reply(b"", status)}) as ill, Site({}) as well:
        hosts = write(f"{ill.url}\n{well.url}\n", "hosts")
        run(hosts)
        ill.routes["/robots.txt"] = reply()
        assert run(hosts).status == 0
        assert "Nothing new" in run(write(hosts.read_text(), "renamed")).out
    assert sorted(outcomes().values()) == ["absent", "parsed"]
    assert (len(ill.requests), len(well.requests), counts_in(store)) == (2, 1, (2, 3, 0, 0, 0))
    counts = cli("census", "report", store, "--format", "json").records[0]["input"]
    assert 2 * counts["rows"] == sum(counts.values())


def test_a_visit_that_met_a_passing_failure_is_made_again(run, store, write):
    with Site({"/.well-known/tdmrep.json": reply(b"", 503)}) as host:
        hosts = write(host.url, "hosts")
        run(hosts, "--signals")
        host.routes.clear()
        run(hosts, "--signals")
        assert "Nothing new" in run(hosts, "--signals").out
    assert (Store(store).count(), Store(store).count("signals")) == (1, 2)


def test_a_run_in_which_nothing_answered_is_unknown(run, write):
    dead = f"http://127.0.0.1:{closed_port()}"
    assert [run(write(dead, "hosts")).status for _ in range(2)] == [3, 3]
    with Site() as host:
        assert [run(write(f"{dead}\n{host.url}", "hosts")).status for _ in range(2)] == [0, 0]


def test_our_own_failure_is_not_stored(run, store, write, monkeypatch):
    with Site() as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed_port()}")
        result = run(hosts := write("http://a.test", "hosts"))
        assert (result.status, rows_in(store), Store(store).sources[0].pending) == (3, [], 1)
        assert "could not ask 1 host" in result.prose
        proxy.routes = {"http://a.test/robots.txt": reply()}
        monkeypatch.setenv("http_proxy", proxy.url)
        assert (run(hosts).status, counts_in(store)) == (0, (1, 1, 0, 0, 0))


def test_nothing_private_is_stored_or_shown(cli, run, store, write, tmp_path):
    private = [("Set-Cookie", "id=SECRET"), ("X-Your-Address", "SECRET"), ("Link", "</x?k=SECRET>")]
    lost = redirect("https://ann:SECRET@b.test/login;session=SECRET?key=SECRET", headers=private)
    odd = redirect("ftp://ann:SECRET@b.test/")
    crawl = warc(
        record("https://ann:SECRET@a.test/robots.txt", lost),
        record("https://c.test/robots.txt", odd),
        record("ftp://ann:SECRET@d.test/robots.txt", reply()),
    )
    (tmp_path / "saved").mkdir()
    write(ROBOTS, "saved/e.test.txt")
    routes = {"/robots.txt": redirect("/x?key=SECRET"), "/x?key=SECRET": reply(headers=private)}
    with Site(routes) as host:
        rows = ["url,mirror", f"{host.url.replace('//', '//ann:SECRET@')},http://ann:SECRET@m.test"]
        rows += ["ann:SECRET@f.test,", f"ftp://ann:SECRET{'x/' * 200}@f.test,", "g://h?k=SECRET,"]
        sources = write("\n".join(rows), "hosts.csv"), write(crawl, "a.warc.gz"), tmp_path / "saved"
        result = run(*sources, "--format", "json")
    shown = [result.err, json.dumps(result.records[0]["sources"])]
    for command in (["export"], ["report", "--by", "source", "--format", "json"]):
        shown.append(cli("census", command[0], store, *command[1:]).out)
    text = "".join([*shown, everything_in(store)])
    assert ("SECRET" in text, tmp_path.name in text) == (False, False)
    assert counts_in(store) == (8, 4, 0, 4, 0)


def test_sources_of_one_name_stay_apart(run, store, write, tmp_path):
    for name in "abab":
        (tmp_path / name).mkdir(exist_ok=True)
        run(write(record(f"https://{name}.test/robots.txt", reply()), f"{name}/x.warc"))
    assert [row["source"] for row in rows_in(store)] == ["x.warc", "x.warc (2)"]


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


def flip(path):
    data = bytearray(path.read_bytes())
    group = pq.read_metadata(path).row_group(0)
    column = group.column(group.num_columns - 1)
    data[
        (column.dictionary_page_offset or column.data_page_offset)
        + column.total_compressed_size
        - 3
    ] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("harm", [cut, flip, Path.unlink])
@pytest.mark.parametrize("table", ["captures", "bodies"])
@pytest.mark.parametrize("kind", ["list", "warc", "folder"])
def test_damage_is_named_and_repaired(
    cli, run, store, write, tmp_path, outcomes, harm, table, kind
):
    store_of(store, [site("sound.test", ROBOTS)])
    body = ROBOTS + b"# " + Random(0).randbytes(500).hex().encode()
    with Site({"/robots.txt": reply(body)}) as host:
        name = host.url.removeprefix("http://")
        (tmp_path / "saved").mkdir()
        source = {
            "list": write(host.url, "hosts"),
            "warc": write(record(f"{host.url}/robots.txt", reply(body)), "a.warc"),
            "folder": write(body, f"saved/{name.replace(':', '_')}.txt").parent,
        }[kind]
        run(source)
        harm(part := Path(Store(store).files(table)[-1]))
        urls = write(f"{host.url}/x", "urls")
        for command in (
            ["census", "report", store],
            ["filter", urls, "--census", store, "--agent", "GPTBot"],
        ):
            result = cli(*command)
            assert (result.status, part.name in result.err) == (2, True)
            assert "census repair" in result.err
        assert part.name in cli("census", "repair", store).out
        lost = {name: "unreachable"} if table == "bodies" else {}
        assert outcomes() == {"sound.test": "parsed", **lost}
        assert run(source).status == 0
    assert outcomes() == {"sound.test": "parsed", name: "parsed"}
    assert (rows_in(store)[-1]["body"], counts_in(store)[0]) == (body, 2)
    assert "No file" in cli("census", "repair", store).out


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


def test_the_ending_names_the_format(cli, store, tmp_path):
    store_of(store, [site("a.test", ROBOTS, columns={"kind": "=1"}), site("b.test", status=503)])
    for command in (
        ["export", store, "--agent", "GPTBot"],
        ["sql", store, "FROM sites ORDER BY host"],
    ):
        for ending in ("csv", "parquet", "ndjson"):
            cli("census", *command, "-o", tmp_path / f"{command[0]}.{ending}")
        out = tmp_path / command[0]
        tables = [
            list(csv.DictReader(out.with_suffix(".csv").read_text().splitlines())),
            pq.read_table(out.with_suffix(".parquet")).to_pylist(),
            list(map(json.loads, out.with_suffix(".ndjson").read_text().splitlines())),
        ]
        for rows in tables:
            assert [row["outcome"] for row in rows] == ["parsed", "unreachable"]
    assert (tmp_path / "export.csv").read_text().splitlines()[1].endswith(",open,closed")


@pytest.mark.parametrize(
    "command",
    [
        "report -o x.parquet",
        "diff -o x.xlsx",
        "export -o x.html",
        "export -o x.jsonl.gz",
        "export --format parquet",
    ],
)
def test_an_ending_that_cannot_be_kept_is_refused(cli, store, monkeypatch, tmp_path, command):
    monkeypatch.chdir(store_of(store, [site("a.test", ROBOTS)]).parent)
    result = cli("census", *command.split(), store)
    assert (result.status, list(tmp_path.glob("x.*"))) == (2, [])


def test_saved_error_pages_and_preferences_are_read_as_check_reads_them(cli, store, write):
    page = "<html><head><title>403 Forbidden</title></head><body><h1>403 Forbidden</h1></body>"
    bodies = {"a.test": page, "b.test": "Content-Signal: ai-train=no\n"}
    store_of(store, [site(host, body) for host, body in bodies.items()])
    checked = [cli("check", write(body), "--format", "json").records[0] for body in bodies.values()]
    assert [each["outcome"] for each in cli("census", "export", store).records] == [
        each["outcome"] for each in checked
    ]
    (row,) = cli("census", "sql", store, "FROM preferences", "--format", "json").records
    assert (row["host"], row["allowed"], row["agents"]) == ("b.test", False, [])


def test_a_header_that_is_stored_already_stays_unless_it_is_private():
    headers = (("X-Cache", "HIT"), ("Set-Cookie", "id=1"), ("X-Real-IP", "192.0.2.1"))
    assert public_headers(headers, is_stored=True) == headers[:1]
    assert public_headers(headers) == ()
