"""Captures that a later one supersedes: their verdicts in SQL, and their sets in a report."""

import pytest
from stores import figures, site, store_of

CLOSED = "User-agent: GPTBot\nDisallow: /\nContent-Signal: ai-train=no\n"
OPEN = "User-agent: *\nDisallow: /cart\n"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    entries = [
        site("a.com", CLOSED, columns={"set": "old", "sector": "blogs"}),
        site("a.com", OPEN, "2023-01-01", columns={"set": "old", "sector": "blogs"}),
        site("a.com", CLOSED, "2024-01-01", columns={"set": "new", "sector": "news"}),
        site("b.com", CLOSED, "2023-01-01", columns={"set": "old"}),
        site("b.com", CLOSED, "2024-01-01", columns={"set": "new"}, status=503),
    ]
    return store_of(tmp_path_factory.mktemp("store"), entries)


def rows(cli, store, query):
    return cli("census", "sql", store, query, "--format", "csv").out.split()[1:]


@pytest.mark.parametrize(
    "tables",
    [
        "capture_agents",
        "capture_agents JOIN captures USING (id, host)",
        "capture_agents NATURAL JOIN captures",
    ],
)
def test_each_capture_has_its_own_verdict(cli, store, tables):
    query = f"""SELECT host, year(captured_at), access FROM {tables}
        WHERE token = 'GPTBot' ORDER BY id"""
    assert rows(cli, store, query) == [
        "a.com,,closed",
        "a.com,2023,open-except",
        "a.com,2024,closed",
        "b.com,2023,closed",
    ]


@pytest.mark.parametrize(
    "tables",
    [
        "agents NATURAL JOIN captures",
        "agents JOIN captures USING (ID)",
        "agents JOIN captures ON agents.id = captures.id",
        "agents JOIN sites USING (host)",
    ],
)
def test_a_site_s_verdict_goes_with_the_date_of_its_capture(cli, store, tables):
    query = f"SELECT year(time), access FROM {tables} WHERE token = 'GPTBot'"
    assert rows(cli, store, query) == ["2024,closed"]


@pytest.mark.parametrize(
    "query",
    [
        "FROM agents JOIN captures USING (host)",
        "FROM Captures c, Agents a WHERE a.host = c.host",
        "FROM (FROM capture_agents a LEFT JOIN captures c ON a.host = c.host)",
        "WITH x AS (FROM tokens JOIN agents USING (token) JOIN captures USING (host)) FROM x",
    ],
)
def test_a_join_that_would_mix_dates_is_refused(cli, store, query):
    result = cli("census", "sql", store, query)
    assert result.status == 2
    assert "capture_agents JOIN captures USING (id, host)" in result.err


def test_captures_can_be_chosen_by_today_s_verdict(cli, store):
    closed = "SELECT host FROM agents WHERE token = 'GPTBot' AND access = 'closed'"
    assert rows(cli, store, f"SELECT count(*) FROM captures JOIN ({closed}) USING (host)") == ["3"]


@pytest.mark.parametrize("view", ["stances", "names", "platforms", "preferences", "findings"])
def test_a_view_of_sites_is_a_part_of_its_twin(cli, store, view):
    twin = f"SELECT * EXCLUDE (captured_at) FROM capture_{view} WHERE id IN (SELECT id FROM sites)"
    query = f"(FROM {view} EXCEPT ALL {twin}) UNION ALL ({twin} EXCEPT ALL FROM {view})"
    result = cli("census", "sql", store, query, "--format", "json")
    assert (result.status, result.records) == (0, [])


def test_each_set_counts_whole(cli, store):
    def report(*options):
        return cli("census", "report", store, "--table=access", "--format=json", *options).records[
            0
        ]

    def sizes(record):
        return {each["group"]: each["sites"] for each in record["groups"]}

    record = report("--by", "set")
    assert (record["sites"], sizes(record)) == (2, {"old": 2, "new": 2})
    assert figures(record)["access/GPTBot/closed@old"] == (1, 2)
    assert figures(record)["access/GPTBot/closed@new"] == (1, 1)
    hosts = cli("census", "report", store, "--by", "set", "--hosts", "access/GPTBot/closed@old")
    assert hosts.out == "b.com\n"
    assert sizes(report("--by", "set", "--date", "2023-06-01")) == {"old": 2}
    assert sizes(report("--by", "sector")) == {"news": 1, "(none)": 1}


@pytest.mark.parametrize(
    "command",
    [
        ["report", "--format", "csv", "--by", "sector", "--table", "access", "--table", "names"],
        ["report", "--format", "json", "--table", "lint"],
        ["report", "--hosts", "access/GPTBot/closed"],
        ["export"],
        [
            "sql",
            "SELECT host, digest, cause, name FROM sites NATURAL JOIN names ORDER BY ALL",
        ],
    ],
)
def test_a_large_store_s_merging_of_bodies_changes_nothing(cli, tmp_path, monkeypatch, command):
    bodies = [CLOSED, OPEN, f"{OPEN}User-agent: x\n", f"{OPEN}Sitemap: /map\n", "<html>", ""]
    for part in range(3):
        entries = [
            site(f"{part}-{n}.com", f"{bodies[n % 6]}#{part}-{n}", columns={"sector": f"{n % 4}"})
            for n in range(18)
        ]
        store_of(tmp_path, entries)
    plain = cli("census", command[0], tmp_path, *command[1:])
    monkeypatch.setattr("botstance.census.database._BODIES_AT_ONCE", 10)
    assert plain.status == 0
    assert cli("census", command[0], tmp_path, *command[1:]).out == plain.out
