"""`filter` on one file: its summary, its questions, fetching and the engines."""

import os
import sys
from datetime import UTC, datetime

import pytest
from filter_stores import PARTLY, captured, store_of
from servers import Site, closed_port, reply

YES, NO = "https://a.example/yes", "https://a.example/no,1"
DROPPED = "disallowed for GPTBot (line 2)"
TABLE = f'id,url\n007,{YES}\né,"{NO}"\n'


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return store_of(tmp_path_factory.mktemp("store"), captured("a.example", PARTLY))


@pytest.fixture
def run(cli, store):
    return lambda *rest, **given: cli("filter", "--census", store, "--use=training", *rest, **given)


def test_opt_outs_are_tabled_only_for_kept_rows(run):
    assert "Opt-outs" in run("-", stdin=YES).err
    assert "Opt-outs" not in run("-", stdin=NO.partition(",")[0]).err


def test_a_list_gets_two_more_fields_and_a_summary(run):
    result = run("-", stdin=f"{YES}\r\n\r\n# note\r\n{NO}\r\nnonsense")
    assert result.status == 0
    assert result.out == (
        f"{YES}\tkeep\tallowed\n{NO}\tdrop\t{DROPPED}\nnonsense\tunknown\tinvalid URL\n"
    )
    age = (datetime.now(UTC) - datetime(2026, 1, 1, tzinfo=UTC)).days
    assert result.err.splitlines() == [
        "3 rows: 1 keep, 1 drop, 1 unknown",
        "Verdict  Rows  Reason",
        "keep        1  allowed",
        "drop        1  disallowed for GPTBot",
        "unknown     1  invalid URL",
        "",
        f"Today the rows' captures are {age:,} days old.",
        "",
        "Opt-outs, for the 1 kept row                           Checked  Not checked",
        "robots.txt, with its Content-Signal and Content-Usage        1            0",
        "TDMRep, ai.txt and RSL licences                              0            1",
        "the page's own headers and tags                              0            1",
        "For 1 kept row the store holds only robots.txt. `botstance census collect --signals` "
        "reads the rest",
        "for listed hosts.",
        "",
        "Next: mend 1 row with no URL, an invalid one or too many cells.",
    ]


@pytest.mark.skipif(os.name != "posix", reason="a symbolic link needs a privilege on Windows")
def test_the_input_is_never_overwritten(run, write, tmp_path):
    source = write(TABLE, "in.csv")
    (tmp_path / "link.csv").symlink_to(source)
    assert run(source, "-o", tmp_path / "link.csv", "--kept-only").status == 2
    assert source.read_text() == TABLE


def test_fetch_collects_each_missing_host_once(cli, tmp_path):
    store = tmp_path / "new"

    def reasons(*options):
        result = cli("filter", "-", "--census", store, "--agent=GPTBot", *options, stdin=urls)
        return [line.split("\t")[2] for line in result.out.splitlines()]

    with Site({"/robots.txt": reply(PARTLY)}) as site:
        dead = f"http://127.0.0.1:{closed_port()}"
        urls = f"{site.url}/yes\n{site.url}/no\n{dead}/\nnonsense\n"
        guarded = ["robots.txt unreachable (private-address)"] * 3
        assert (reasons("--fetch"), site.connections) == ([*guarded, "invalid URL"], 0)
        fetched = ["allowed", DROPPED, "robots.txt unreachable (connection-refused)", "invalid URL"]
        assert reasons("--fetch", "--allow-private") == fetched
        assert reasons("--fetch", "--allow-private") == reasons() == fetched
    asked = sorted(each.path for each in site.requests)
    assert asked == ["/", "/.well-known/tdmrep.json", "/ai.txt", "/robots.txt"]


@pytest.mark.parametrize(
    ("options", "verdicts"),
    [
        (["--agent", "GPTBot,CCBot"], "drop drop keep"),
        (["--agent", "CCBot", "--agent", "GPTBot"], "drop drop keep"),
        (["--agent", "Mozilla/5.0 (KHTML, like Gecko; compatible; CCBot/2.0)"], "keep drop keep"),
        (["--use", "training", "--use", "Search"], "drop drop drop"),
        (["--use", "user, search"], "keep keep drop"),
    ],
)
def test_any_of_several_agents_or_uses_may_refuse(cli, tmp_path, options, verdicts):
    tokens = ("GPTBot", "CCBot", "Googlebot")
    body = "".join(f"User-agent: {each}\nDisallow: /{each}\n" for each in tokens)
    store = store_of(tmp_path / "store", captured("a.example", body.encode()))
    urls = "\n".join(f"https://a.example/{each}" for each in tokens)
    out = cli("filter", "-", "--census", store, *options, stdin=urls).out
    assert [line.split("\t")[1] for line in out.splitlines()] == verdicts.split()


@pytest.mark.skipif(sys.platform != "linux", reason="finds Ray's worker by its process title")
def test_every_engine_gives_the_same_file(run, store, write, tmp_path, ray_cluster):
    starts = ("https://a.example/yes", "https://a.example/no", "https://b.example/")
    rows = (f"{starts[number % 3]}{number},{'x' * 1000}\n" for number in range(30_000))
    source = write("url,text\n" + "".join(rows), "pages.csv")
    alone, local, spread = (tmp_path / name for name in ("alone", "local", "spread"))
    run(source, "-o", alone, "--workers", 1)
    run(source, "-o", local, "--workers", 2)
    job = ray_cluster.start("filter", source, "--census", store, "--use=training", "-o", spread)
    ray_cluster.kill_a_busy_worker()
    assert "10,000 keep, 10,000 drop, 10,000 unknown" in job.communicate()[1]
    assert alone.read_bytes() == local.read_bytes() == spread.read_bytes()
