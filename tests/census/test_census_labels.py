"""`--labels`, the store's hash, and what each share is of."""

import shutil

import pytest
from stores import figures, site, store_of

from botstance import Census, Store

CLOSED, OPEN = "User-agent: GPTBot\nDisallow: /\n", "User-agent: *\nDisallow:\n"
LABELS = (
    "Rank,Site,Sector\n1,a.test,news\n2,https://B.test/,news\n500,www.c.test,shop\n7,a.test,x\n"
)


@pytest.fixture
def store(tmp_path):
    later = {"a.test": CLOSED, "www.b.test": OPEN, "c.test": CLOSED, "d.test": CLOSED}
    entries = [site(host, OPEN, "2024-01-15", 9, {"Sector": "old"}) for host in later]
    entries += [site(host, body, "2024-02-15") for host, body in later.items()]
    return store_of(tmp_path / "store", entries)


def test_labels_split_a_report_a_trend_and_a_diff_alike(cli, store, write):
    def run(command, *options):
        given = "--labels", write(LABELS, "labels.csv"), "--by", "sector"
        return cli("census", command, store, *given, *options)

    expected = {"news": (1, 2), "shop": (1, 1), "(none)": (1, 1)}
    report, diff, trend = (run(x, "--format=json").records[0] for x in ("report", "diff", "trend"))
    assert {x: figures(report)[f"access/GPTBot/closed@{x}"] for x in expected} == expected
    assert {x: figures(diff)[f"closed/GPTBot/after@{x}"] for x in expected} == expected
    last = {each["group"]: each["series"][-5] for each in trend["groups"]}
    assert {name: (x["closed"], x["sites"]) for name, x in last.items()} == expected
    assert run("report", "--hosts", "access/GPTBot/closed@news").out == "a.test\n"
    assert run("diff", "--hosts", "closed/GPTBot/newly@shop").out == "c.test\n"
    for command in ("report", "diff", "trend"):
        text = run(command).prose
        assert "The labels lack 1 site" in text and "1 site more than one label" in text
        assert ("is of the compared sites" in text) == (command == "diff")
        assert "By Sector" in run(command, "--format=html").out


@pytest.mark.parametrize(
    "labels",
    ["Our sites\r\n\r\n" + LABELS.replace(",", ";"), LABELS.encode("utf-16")],
    ids=range(2),
)
def test_labels_are_read_as_a_host_list_is(store, write, labels):
    rows = (
        Census(store).report("funnel", labels=write(labels, "labels.csv"), by="sector").to_pylist()
    )
    sizes = {row["group"]: row["count"] for row in rows if row["column"] == "sites"}
    assert sizes == {None: 4, "news": 2, "shop": 1, "(none)": 1}


def test_ranks_come_in_bands_from_a_bare_ranking(store, write):
    ranking = write("1,a.test\n2,b.test\n500,c.test\n", "tranco.csv")
    rows = Census(store).report("funnel", labels=ranking).to_pylist()
    sizes = {row["group"]: row["count"] for row in rows if row["column"] == "sites"}
    assert sizes == {None: 4, "1-100": 2, "101-1000": 1, "(none)": 1}


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        (LABELS, [], "needs --by; choose rank or Sector"),
        (LABELS, ["--by", "country"], "has no column 'country'"),
        ("site,sector\nz.test,news\n", [], "no site of the store is in"),
    ],
)
def test_labels_that_do_not_fit_are_refused(cli, store, write, labels, options, cause):
    result = cli("census", "report", store, "--labels", write(labels, "labels.csv"), *options)
    assert (result.status, cause in result.err) == (2, True)


def test_figures_carry_the_hash_that_a_manifest_has(cli, store, write, tmp_path):
    digest = Store(shutil.copytree(store, tmp_path / "copy")).sha256()
    options = "--census", store, "--use=training", "--manifest", tmp_path / "run.json"
    cli("filter", write("https://a.test/", "urls.txt"), *options)
    assert digest in (tmp_path / "run.json").read_text()
    for command in ("report", "trend", "diff"):
        table = ["--table=funnel"] * (command == "report")
        for form in ("json", "html"):
            assert digest in cli("census", command, store, *table, "--format", form).out
    assert Store(store_of(store, [site("e.test")])).sha256() != digest


def test_the_advice_on_memory_works(cli, store, monkeypatch):
    query = "SELECT len(list(range)) AS n FROM range(4_000_000)"
    monkeypatch.setenv("BOTSTANCE_SQL_MEMORY", "24MB")
    assert "as in BOTSTANCE_SQL_MEMORY=8GB" in cli("census", "sql", store, query).err
    monkeypatch.setenv("BOTSTANCE_SQL_MEMORY", "8GB")
    assert cli("census", "sql", store, query, "--format=json").records[0]["n"] == 4_000_000
