"""`census report` on a small store whose every count is known."""

import csv
import io
import re
from datetime import date

import pytest
from stores import figures, site, store_of

from botstance import Store
from botstance.census.body_verdicts import Method
from botstance.census.counts import cited, sites_of
from botstance.census.database import open_census
from botstance.census.report import ReportRequest, run_report
from botstance.census.tables.model import REPORT
from botstance.parallel.engines import IN_PROCESS
from botstance.registry import load_registry
from botstance.render.terminal import width
from botstance.stance.capture import Failure

BLOCK = "Disallow: /\n"
FILES = {
    "named.com": f"User-agent: GPTBot\n{BLOCK}User-agent: *\nDisallow: /cart\n",
    "twin.com": f"User-agent: GPTBot\n{BLOCK}User-agent: *\nDisallow: /cart\n",
    "closed.org": f"User-agent: *\n{BLOCK}User-agent: Googlebot\nDisallow: /private\n",
    "home.org": f"User-agent: GPTBot/1.2\nAllow: /$\n{BLOCK}",
    "rootless.org": "User-agent: GPTBot\nDisallow: /$\n",
    "square.net": "# Squarespace Robots Txt\nUser-agent: GPTBot\nUser-agent: *\nDisallow: /api\n",
    "welcome.net": "User-agent: GPTBot\nAllow: /\n\nUser-agent: *\nDisallow: /admin\n",
    "apple.net": f"User-agent: Applebot\nUser-agent: MJ12bot\n{BLOCK}",
    "policy.net": "User-agent: GPTBot\nUser-agent: CCBot\nUser-agent: Google-Extended\n"
    f"User-agent: Applebot-Extended\n{BLOCK}",
    "signal.net": "User-agent: *\nContent-Signal: ai-train=no, search=yes\nAllow: /\n"
    f"User-agent: __usage_ai-training\n{BLOCK}",
}
SHARE = ("share", "low", "high")
CLOSED = f"User-agent: *\n{BLOCK}"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    parsed = [
        site(host, body, rank=50 * index + 50, columns={"Sector": host.split(".")[1]})
        for index, (host, body) in enumerate(FILES.items())
    ]
    others = [
        site("page.com", "<html>Hello</html>", status=200),
        site("blank.com", "", status=200),
        site("gone.com", CLOSED, status=404),
        site("forbidden.com", CLOSED, status=403),
        site("walled.com", CLOSED, status=200, headers=(("CF-Mitigated", "challenge"),)),
        site("waiting.com", "<html><title>Just a moment...</title>", status=503),
        site("busy.com", status=429),
        site("dead.com", failure=Failure.DNS),
    ]
    return store_of(tmp_path_factory.mktemp("a=b [1] it's") / "store", parsed + others)


@pytest.fixture(scope="module")
def reports():
    return {}


@pytest.fixture
def report(cli, store, reports):
    """The JSON for some options, counted once for all tests."""

    def run(*options):
        if options not in reports:
            result = cli("census", "report", store, "--format", "json", *options)
            assert (result.status, result.err) == (0, "")
            (reports[options],) = result.records
        return reports[options]

    return run


def test_the_contract(report):
    record = report()
    outcomes = {"parsed": 10, "html": 1, "empty": 1, "absent": 1, "refused": 3, "unreachable": 2}
    assert record["outcomes"] == outcomes
    assert record["input"]["rows"] == record["sites"] == sum(outcomes.values())
    tokens = {each["token"]: each for each in record["tokens"]}
    assert list(tokens) == [token.token for token in load_registry().tokens]
    assert tokens["GPTBot"] == {
        "token": "GPTBot",
        "named": 7,
        "root_disallowed": 5,
        "contested": 1,
        "access": {"open": 3, "open-except": 2, "closed-except": 1, "closed": 4, "unknown": 0},
    }
    assert tokens["AdsBot-Google"]["access"]["open"] == 10
    assert record["registry_version"] == load_registry().version


HOSTS = {
    "access/GPTBot/closed-by-name": ("named.com policy.net twin.com", 4),
    "access/GPTBot/closed-by-wildcard": ("closed.org", 4),
    "access/*/closed": ("closed.org", 10),
    "measures/GPTBot/deep": ("closed.org named.com policy.net twin.com", 10),
    "measures/GPTBot/root-not-closed": ("rootless.org", 5),
    "contested/GPTBot/contested": ("home.org", 10),
    "contested/GPTBot/partial": ("home.org", 1),
    "contested/Applebot-Extended/open": ("apple.net", 1),
    "deep/GPTBot/partial": ("home.org rootless.org square.net", 10),
    "binding/GPTBot/bound-by-none": ("apple.net", 10),
    "shape/GPTBot/disallow-all": ("named.com policy.net twin.com", 7),
    "shape/GPTBot/allow-all": ("welcome.net", 7),
    "shape/GPTBot/deeper-disallow": ("home.org square.net", 7),
    "naming/GPTBot/changes-nothing": ("square.net", 7),
    "naming/GPTBot/root-unchanged": ("home.org square.net welcome.net", 7),
    "sharing/GPTBot/shared": ("square.net", 7),
    "sharing/GPTBot/by-platform": ("square.net", 7),
    "sharing/GPTBot/escapes": ("welcome.net", 7),
    "fallback/Applebot/differs": ("closed.org", 1),
    "fallback/Applebot/let-in": ("closed.org", 1),
    "policy/exact/yes-answers": ("policy.net", 10),
    "policy/root/no-answers": ("closed.org", 10),
    "vendor-policy/Anthropic/yes-answers": ("signal.net", 2),
    "stances/Apple/training/unknown": ("apple.net", 10),
    "together/deep/blocks-all": ("closed.org", 10),
    "cross:GPTBot:Applebot-Extended/root/first-alone": ("named.com rootless.org twin.com", 10),
    "names/gptbot/1.2/sites": ("home.org", 10),
    "platforms/Squarespace/sites": ("square.net", 10),
    "signals/Content-Signal/training-no": ("signal.net", 1),
    "usage-token/closed": ("signal.net", 1),
    "outcomes/refused/sites": ("forbidden.com waiting.com walled.com", 18),
    "causes/unreachable: dns/sites": ("dead.com", 18),
    "funnel/no-file": ("gone.com page.com", 18),
    "lint/html-body/sites": ("page.com", 12),
}


def test_figures_and_their_denominators(report):
    found = figures(report("--lint"))
    assert {id_: found[id_] for id_ in HOSTS} == {
        id_: (len(hosts.split()), of) for id_, (hosts, of) in HOSTS.items()
    }
    kinds = ("distinct", "singletons", "invalid", "invalid-with-digits")
    assert [found[f"values/{kind}"][0] for kind in kinds] == [9, 8, 2, 1]


def test_each_figure_lists_its_hosts(cli, store):
    method = Method(load_registry(), "standard", date.today())
    report = run_report(Store(store), method, IN_PROCESS, ReportRequest(lint=True))
    queries = [query for topic in report.topics for query in topic.queries]
    with open_census(Store(store), method, lint=True) as database:
        for id_, (hosts, _) in HOSTS.items():
            found = sites_of(database.sql.cursor(), REPORT, cited(queries, id_), None)
            assert list(found) == hosts.split(), id_
    for id_ in ("lint/html-body/sites", "cross:GPTBot:Applebot-Extended/root/first-alone"):
        assert cli("census", "report", store, "--hosts", id_).out.split() == HOSTS[id_][0].split()


def test_the_prefix_reading_binds_a_token_that_is_not_named(report):
    found = figures(report("--reading", "prefix"))
    assert found["root-disallowed/Applebot-Extended/disallowed-by-prefix"][0] == 1
    assert found["access/Applebot-Extended/named"][0] == 1
    assert (
        figures(report("--reading", "strict", "--table", "access"))["access/GPTBot/named"][0] == 6
    )


def test_any_tokens_can_be_crossed_and_counted_together(report):
    found = figures(report("--cross", "applebot,CCBOT", "--agent", "applebot,googlebot"))
    cells = [found[f"cross:Applebot:CCBot/exact/{cell}"][0] for cell in ("both", "first", "second")]
    assert cells == [0, 1, 2]
    assert found["together/exact/names-any"][0] == 2


@pytest.mark.parametrize(
    ("by", "groups"),
    [
        ("sector", {"(none)": 8, "net": 5, "org": 3, "com": 2}),
        ("tld", {"com": 10, "net": 5, "org": 3}),
        ("rank", {"1-100": 2, "101-1000": 8, "(none)": 8}),
        ("rank:200,50", {"1-50": 1, "51-200": 3, "over-200": 6, "(none)": 8}),
    ],
)
def test_groups_add_up_to_the_whole(report, by, groups):
    # The groups of every table are summed alike, so one split counts them all.
    record = report("--by", by, *["--table", "access"] * (by != "tld"))
    assert {each["group"]: each["sites"] for each in record["groups"]} == groups
    found = figures(record)
    for id_, (count, _) in found.items():
        if "@" not in id_ and not id_.startswith("values/"):
            assert count == sum(found.get(f"{id_}@{group}", (0,))[0] for group in groups), id_


def test_a_group_lists_its_hosts(cli, store):
    result = cli("census", "report", store, "--by", "Sector", "--hosts", "access/GPTBot/closed@com")
    assert result.out == "named.com\ntwin.com\n"


def test_small_groups_of_a_wide_column_are_gathered(cli, tmp_path):
    store_of(tmp_path, [site(f"{each}.com", columns={"id": str(each)}) for each in range(150)])
    options = ("--by", "id", "--table", "outcomes", "--format", "json")
    groups = cli("census", "report", tmp_path, *options).records[0]["groups"]
    assert (len(groups), groups[-1]["group"], groups[-1]["sites"]) == (100, "(others)", 51)


def test_text_leads_with_the_answer(cli, store):
    text = cli("census", "report", store).prose
    assert (
        "GPTBot is blocked everywhere by 4 of 10 sites with robots.txt rules (40.0%; 95% interval "
        "16.8-68.7%): 3 by name and 1 by rules for all crawlers."
    ) in text[:300]
    assert "3 with no file or no rules (open to all) and 5 that could not be read" in text
    assert "KimiBot" not in text and "KimiBot" in cli("census", "report", store, "--all").out


@pytest.fixture
def narrow_screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    width.cache_clear()
    yield
    width.cache_clear()


@pytest.mark.parametrize("options", [(), ("--by", "name"), ("--reading", "prefix")])
def test_the_summary_fits_two_screens(cli, tmp_path, narrow_screen, options):
    bodies = [*FILES.values(), "", "<title>403 Forbidden</title>"] * 100
    entries = [
        site(
            f"{index}.com",
            body,
            f"2026-01-{index % 28 + 1:02}",
            columns={"name": f"{index % 14:_>60}"},
        )
        for index, body in enumerate(bodies)
    ]
    store = store_of(tmp_path, [*entries, site("undated.com", CLOSED)])
    lines = cli("census", "report", store, *options).out.splitlines()
    assert 24 < len(lines) <= 48 and max(map(len, lines)) <= 80
    assert all(line == line.rstrip() for line in lines)


def test_the_other_tables_are_an_option_away(cli, store):
    def tables(*options):
        return re.findall(r" \[([\w:-]+)\]$", cli("census", "report", store, *options).out, re.M)

    assert tables() == []
    assert {"access", "contested", "causes", "names", "input"} < set(tables("--full"))
    options = ("--lint", "--cross", "GPTBot,CCBot", "--agent", "CCBot,GPTBot", "--answers", "CCBot")
    assert tables(*options) == ["policy", "together", "cross:GPTBot:CCBot", "lint"]


def test_a_store_of_unread_sites_says_why(cli, tmp_path):
    store = store_of(tmp_path, [site("a.com", status=403), site("b.com", failure=Failure.DNS)])
    text = cli("census", "report", store).prose
    assert "No site is known to have robots.txt rules: 2 that could not be read" in text
    assert "HTTP 403" in text and "GPTBot" not in text


def test_csv_holds_every_figure_of_the_json_with_its_interval(cli, store, report):
    rows = csv.DictReader(io.StringIO(cli("census", "report", store, "--format", "csv").out))
    found = {
        row["id"]: [float(row[x]) if row[x] else None for x in ("value", "of", *SHARE)]
        for row in rows
        if row["id"]
    }
    for table in report()["tables"]:
        for each in table["figures"]:
            assert found[each["id"]] == [each[name] for name in ("count", "of", *SHARE)]
            assert (each["low"] is None) == (each["of"] == 0)
            assert each["column"] in table["columns"]
    assert found["access/GPTBot/closed"] == pytest.approx([4, 10, 0.4, 0.1682, 0.6873], abs=5e-5)


def test_every_bar_has_its_interval(cli, store):
    page = cli("census", "report", store, "--format", "html", "--agent", "GPTBot").out
    bars = re.findall(r'<svg height="\d+" role="img".*?</svg>', page)
    assert len(bars) == 7 and all('class="interval"' in bar for bar in bars)
    assert '<line x1="16.82%" x2="68.73%"' in bars[0]
    assert "4 of 10 (40.0%, 95% interval 16.8-68.7%): access/GPTBot/closed" in page


def test_text_from_sites_and_lists_stays_text(cli, tmp_path):
    nasty = "=<script>'|\x1b[2J"
    store = store_of(tmp_path, [site("a.com", f"User-agent: {nasty}\n", columns={"it's": nasty})])

    def shown(output_format):
        result = cli("census", "report", store, "--by", "it's", "--format", output_format)
        assert result.status == 0 and "script" in result.out and "\x1b" not in result.out
        return result.out

    shown("text")
    assert "<script" not in shown("html")
    assert not re.search(r"(?<!\\)<", shown("markdown"))
    cells = [cell for row in csv.reader(io.StringIO(shown("csv"))) for cell in row]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


@pytest.mark.parametrize("output_format", ["text", "json", "csv", "markdown", "html"])
def test_an_empty_store_reports(cli, tmp_path, output_format):
    store = store_of(tmp_path, [])
    result = cli("census", "report", store, "--format", output_format, "--by", "tld", "--lint")
    assert (result.status, result.err) == (0, "") and load_registry().version[:10] in result.out


def test_a_site_counts_once_by_the_capture_in_force(cli, tmp_path):
    entries = [
        site("a.com", "User-agent: *\nAllow: /", "2026-03-01T23:59:59"),
        site("a.com", CLOSED, "2026-01-01"),
        site("a.com", "<html>"),
        site("b.com", CLOSED, "2026-02-01"),
    ]
    store = store_of(tmp_path, entries)

    def counts(*options):
        (record,) = cli(
            "census", "report", store, "--table=access", "--format=json", *options
        ).records
        closed = record["wildcard"]["access"]["closed"]
        return record["sites"], closed, record["input"]["not_in_force"]

    assert counts() == counts("--date", "2026-03-01") == (2, 1, 2)
    assert counts("--date", "2026-02-28") == (2, 2, 2)
    assert counts("--date", "2025-01-01") == (1, 0, 3)


def test_a_day_before_every_capture_is_not_called_undated(cli, tmp_path):
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/a.test_2026-01-01.txt").write_text("User-agent: *")
    cli("census", "collect", tmp_path / "saved", "--out", tmp_path / "dated")
    printed = cli("census", "report", tmp_path / "dated", "--date", "2025-01-01")
    assert "Captures: none." in printed.prose


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--by", "country"], "no column 'country'"),
        (["--by", "sector:5"], "no site has a number"),
        (["--cross", "GPTBot"], "two tokens"),
        (["--agent", "GPTBot/1.1"], "did you mean GPTBot?"),
        (["--table", "nope"], "the tables are access"),
        (["--hosts", "access/GPTBot"], "COLUMN is named"),
        (["--hosts", "access/Nobody/named"], "no row 'Nobody'"),
        (["--hosts", "access/GPTBot/named@com", "--format", "csv"], "add its --by"),
        (["--date", "yesterday"], "YYYY-MM-DD"),
    ],
)
def test_wrong_usage_gets_one_line(cli, store, options, words):
    result = cli("census", "report", store, *options)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err
