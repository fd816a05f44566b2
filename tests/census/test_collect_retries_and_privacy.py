"""Hosts that failed are tried again, and nothing private is stored."""

import json
from contextlib import ExitStack

from collecting_helpers import counts_in, everything_in, record, rows_in, warc
from servers import ROBOTS, Site, closed_port, redirect, reply

from botstance.census.store import Store
from botstance.net.privacy import public_headers


def test_a_passing_failure_is_tried_again(cli, run, store, write, outcomes):
    with ExitStack() as stack:
        *ill, well = (
            stack.enter_context(Site({"/robots.txt": reply(b"", status)}))
            for status in (408, 429, 500, 503, 404)
        )
        hosts = write("\n".join(each.url for each in (*ill, well)), "hosts")
        run(hosts)
        for each in ill:
            each.routes["/robots.txt"] = reply()
        assert run(hosts).status == 0
        assert "Nothing new" in run(write(hosts.read_text(), "renamed")).out
    assert sorted(outcomes().values()) == ["absent", *["parsed"] * 4]
    assert [len(each.requests) for each in (*ill, well)] == [2, 2, 2, 2, 1]
    assert counts_in(store) == (5, 9, 0, 0, 0)
    counts = cli("census", "report", store, "--table=funnel", "--format=json").records[0]["input"]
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
    for command in (["export"], ["report", "--by", "source", "--table=causes", "--format=json"]):
        shown.append(cli("census", command[0], store, *command[1:]).out)
    text = "".join([*shown, everything_in(store)])
    assert ("SECRET" in text, tmp_path.name in text) == (False, False)
    assert counts_in(store) == (8, 4, 0, 4, 0)


def test_sources_of_one_name_stay_apart(run, store, write, tmp_path):
    for name in "abab":
        (tmp_path / name).mkdir(exist_ok=True)
        run(write(record(f"https://{name}.test/robots.txt", reply()), f"{name}/x.warc"))
    assert [row["source"] for row in rows_in(store)] == ["x.warc", "x.warc (2)"]


def test_a_header_that_is_stored_already_stays_unless_it_is_private():
    headers = (("X-Cache", "HIT"), ("Set-Cookie", "id=1"), ("X-Real-IP", "192.0.2.1"))
    assert public_headers(headers, is_stored=True) == headers[:1]
    assert public_headers(headers) == ()
