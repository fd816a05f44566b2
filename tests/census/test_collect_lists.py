import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from random import Random

import pytest
from collecting_helpers import counts_in, record, rows_in, start_collect, warc
from servers import ROBOTS, Site, closed_port, redirect, reply

from botstance.census.collecting import live_fetch
from botstance.census.collecting.host_lists import Listed
from botstance.census.collecting.job import collect_origins
from botstance.census.store import Store
from botstance.errors import InputError
from botstance.net.origin import parse_origin
from botstance.net.settings import FetchSettings


class Farm:
    """Sites on ports of one address, each with its own file. The last few wait for `gate`."""

    def __init__(self, sites):
        self.gate = threading.Event()
        self.gate.set()
        self.urls = [site.url for site in sites]
        self.sites = sites
        for number, site in enumerate(sites):
            site.routes = {"/robots.txt": lambda _, number=number: self.answer(number)}

    def answer(self, number):
        if number >= 8:
            self.gate.wait(60)
        return reply(ROBOTS + b"# %s" % Random(number).randbytes(9_000).hex().encode())

    @property
    def requests(self):
        return [len(site.requests) for site in self.sites]


@pytest.fixture
def farm():
    if sys.platform == "darwin":
        pytest.skip("macOS has only 127.0.0.1 on loopback")
    sites = [Site(host=f"127.0.0.{2 + number}").__enter__() for number in range(12)]
    yield (farm := Farm(sites))
    farm.gate.set()
    for site in sites:
        site.__exit__()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(InputError):
            if condition():
                return
        time.sleep(0.01)
    raise AssertionError("it never happened")


def test_every_row_is_accounted_for(run, store):
    with Site() as site, Site({"/robots.txt": redirect("/robots.txt")}) as loop:
        bare = site.url.removeprefix("http://")
        rows = [bare, site.url, loop.url, f"127.0.0.1:{closed_port()}", "what?"]
        text = "rank,host,sector\n" + "".join(f"{at},{row},s\n" for at, row in enumerate(rows, 1))
        result = run("-", "--format", "json", stdin=text)
    assert (result.status, counts_in(store)) == (0, (5, 3, 1, 1, 0))
    assert result.records[0]["failures"] == {"redirect-loop": 1, "connection-refused": 1}
    assert "line 6: 'what?' is no host" in result.err
    [entry] = Store(store).history(bare)
    assert (entry.scheme, entry.rank, entry.columns) == (None, 1, {"sector": "s"})
    assert (entry.capture.body, entry.capture.url) == (ROBOTS, f"{site.url}/robots.txt")


def test_private_hosts_are_refused_until_allowed(cli, run, store, farm, write):
    hosts = write("\n".join(farm.urls), "hosts")
    result = cli("census", "collect", hosts, "--out", store)
    assert "stopped 12 hosts" in result.prose and "--allow-private" in result.prose
    assert [site.connections for site in farm.sites] == [0] * 12
    run(hosts)
    assert [row["status"] for row in rows_in(store)] == [200] * 12
    assert counts_in(store) == (12, 12, 0, 0, 0)


@pytest.mark.parametrize("names", [["hosts"], ["renamed", "hosts"]])
def test_refused_hosts_are_allowed_in_a_renamed_list(cli, run, store, farm, write, names):
    for name in names:
        cli("census", "collect", write("\n".join(farm.urls), name), "--out", store)
    run(write("\n".join(farm.urls), "renamed"))
    assert [row["status"] for row in rows_in(store)] == [200] * 12
    assert counts_in(store) == (12, 12, 0, 0, 0)


def test_only_the_listed_of_the_refused_hosts_are_allowed(cli, run, store, farm, write):
    cli("census", "collect", write("\n".join(farm.urls), "hosts"), "--out", store)
    run(write("\n".join(farm.urls[:2]), "two"))
    assert farm.requests == [1] * 2 + [0] * 10
    assert [
        (each.rows, each.captures, each.duplicates, each.finished) for each in Store(store).sources
    ] == [(12, 10, 2, True), (2, 2, 0, True)]


def test_a_finished_list_is_fetched_only_with_again(run, store, farm, write):
    hosts = write("\n".join(farm.urls), "hosts")
    run(hosts, "--again")
    assert "Nothing new" in run(hosts).out
    assert farm.requests == [1] * 12
    run(hosts, "--again")
    assert farm.requests == [2] * 12
    assert Counter(row["snapshot"] for row in rows_in(store)) == {1: 12, 2: 12}


@pytest.mark.parametrize(("name", "options"), [("hosts", ["--again"]), ("sorted", [])])
def test_a_killed_run_resumes_from_a_changed_list(run, store, farm, write, name, options):
    farm.gate.clear()
    hosts = write("\n".join(farm.urls[1:]), "hosts")
    with start_collect(hosts, "--out", store, "--allow-private", *options) as process:
        wait_for(lambda: Store(store).count() == 7)
        process.kill()
    assert Store(store).sources[0].pending == 4
    farm.gate.set()
    run(write("\n".join(reversed(farm.urls)), name), *options)
    assert sorted(row["url"] for row in rows_in(store)) == sorted(
        f"{url}/robots.txt" for url in farm.urls
    )
    assert (farm.requests[:8], counts_in(store)) == ([1] * 8, (12, 12, 0, 0, 0))


def test_workers_die_with_their_parent(store, farm, write):
    farm.gate.clear()
    hosts = write("\n".join(farm.urls[8:]), "hosts")
    with start_collect(hosts, "-o", store, "--allow-private", "--workers", 2) as process:
        wait_for(lambda: all(farm.requests[8:]))
        process.kill()
        # The pipes end only once every process that inherited them has.
        assert process.communicate(timeout=10)[0] == ""


def test_a_full_disk_is_one_line_and_resumes(run, store, farm, write):
    resource = pytest.importorskip("resource", reason="Windows has no limit on the size of a file")
    hosts = write("\n".join(farm.urls), "hosts")
    with start_collect(
        *(hosts, "--out", store, "--allow-private"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8_000, 8_000)),
    ) as process:
        [line] = process.communicate()[1].splitlines()
    assert (process.returncode, "cannot write" in line) == (2, True)
    run(hosts)
    assert (len(rows_in(store)), counts_in(store)) == (12, (12, 12, 0, 0, 0))


def test_a_shard_that_grows_large_hands_back_the_rest(farm, monkeypatch):
    monkeypatch.setattr(live_fetch, "COMMIT_BYTES", 1)
    hosts = [Listed(parse_origin(url), "list") for url in farm.urls]
    batch, left, _ = live_fetch.fetch_shard(hosts, FetchSettings(concurrency=1))
    assert left and farm.requests.count(0) == len(left)
    handled = batch.captures["host"].to_pylist() + [each.origin.authority for each in left]
    assert sorted(handled) == sorted(each.origin.authority for each in hosts)


def test_origins_are_collected_once(store, farm):
    assert collect_origins([*farm.urls[:2], "no host"], store, FetchSettings()) == 2
    assert collect_origins(farm.urls[:3], store, FetchSettings()) == 1
    assert (len(rows_in(store)), counts_in(store)) == (3, (3, 3, 0, 0, 0))


def test_a_bad_limit_is_refused(run, write):
    assert "timeout must be" in run(write("", "hosts"), "--timeout", 0).err


def test_ray_collects_what_one_process_does(run, store, farm, write, ray_cluster, tmp_path):
    sources = [write("\n".join(farm.urls), "hosts")]
    for number, answer in enumerate([redirect("http://h1.test/robots.txt"), reply()]):
        crawled = warc(record(f"http://h{number}.test/robots.txt", answer))
        sources.append(write(crawled, f"{number}.warc.gz"))
    farm.gate.clear()
    there = tmp_path / "ray"
    with ray_cluster.start(
        "census", "collect", *sources, "-o", there, "--allow-private", "--signals"
    ) as process:
        wait_for(lambda: any(farm.requests[8:]))
        ray_cluster.kill_a_busy_worker({int(url.rpartition(":")[2]) for url in farm.urls[8:]})
        farm.gate.set()
        out, err = process.communicate()
    assert (process.returncode, out.startswith("Source")) == (0, True), err
    assert (
        max([each.path for each in site.requests].count("/robots.txt") for site in farm.sites) > 1
    )
    run(*sources, "--signals")

    def content(folder):
        rows = [row | {"id": 0, "time": 0} for row in rows_in(folder)]
        visits = sorted(Store(folder).tuples("signals", ["host", "home", "cause", "tdm_files"]))
        assert len(visits) == len(farm.urls)
        return sorted(rows, key=lambda row: row["host"]), visits, Store(folder).sources

    assert content(there) == content(store)
