"""`census trend`, against a count that takes each period's captures one by one."""

import csv
import re
import tarfile
from base64 import b64decode
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import PurePosixPath
from xml.etree import ElementTree

import pytest
import real_data
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs
from stores import site, store_of

import botstance
from botstance.census.body_verdicts import Method
from botstance.census.splits import Grouping
from botstance.census.store import Store
from botstance.census.trend import run_trend
from botstance.parallel.engines import IN_PROCESS
from botstance.registry import load_registry

BY_NAME = "User-agent: GPTBot\nDisallow: /\n"
ALL = "User-agent: *\nDisallow: /\n"
OPEN = "User-agent: *\nDisallow: /cart\n"
NEARLY = "User-agent: GPTBot\nUser-agent: CCBot\nDisallow: /\nAllow: /news\n"
WELCOME = f"{ALL}\nUser-agent: GPTBot\nAllow: /\n"
BORROWED = "User-agent: Googlebot\nDisallow: /\n"
FIELDS = ("date", "token", "sites", "named", "root_disallowed", "closed", "closed_by_name")
SVG = "{http://www.w3.org/2000/svg}"


@cache
def checked(body):
    """What `check` says of a file: each token's four measures, or None if it is not parsed."""
    report = botstance.check(body)
    if report.outcome != "parsed":
        return None
    return {
        agent.token: (own, not agent.root_allowed, closed, own and closed)
        for agent in report.agents
        for own, closed in [(agent.bound_by == "own", agent.access == "closed")]
    }


def expected(entries, tokens, every, panel=False, since=date.min, group=None):
    dated = [each for each in entries if each.capture.fetched_at]
    dated.sort(key=lambda each: each.capture.fetched_at)
    if not dated:
        return []
    day, last = (dated[at].capture.fetched_at.date() for at in (0, -1))
    day, in_force = max(day, since), {}
    while not in_force or max(in_force) < last:
        if day.isoweekday() == 7 if every == "week" else (day + timedelta(1)).day == 1:
            latest = {x.host: x for x in dated if x.capture.fetched_at.date() <= day}
            in_force[day] = {
                host: x
                for host, x in latest.items()
                if x.capture.status in (None, 200) and checked(x.capture.body)
            }
        day += timedelta(1)
    first = in_force[min(in_force)]
    rows = []
    for day, sites in in_force.items():
        files = [
            checked(x.capture.body)
            for host, x in sites.items()
            if not panel or all(host in each for each in in_force.values())
            if group in (None, (first[host] if panel else x).columns.get("sector"))
        ]
        for token in tokens:
            rows.append(
                (day, token, len(files), *(sum(f[token][n] for f in files) for n in range(4)))
            )
    return rows


def trend(folder, *args, by=None, **options):
    method = Method(load_registry(), "standard", date.today())
    return run_trend(Store(folder), method, IN_PROCESS, *args, grouping=Grouping(by), **options)


def series(record):
    return [tuple(point[field] for field in FIELDS) for point in record["series"]]


_ENTRIES = st.builds(
    lambda host, body, day, second, status, sector: site(
        f"{host}.example",
        body,
        day and f"{datetime(2023, 12, 24) + timedelta(day, second)}",
        columns={"sector": sector},
        status=status,
    ),
    st.sampled_from("abc"),
    st.sampled_from([BY_NAME, ALL, OPEN, NEARLY, WELCOME, BORROWED, ""]),
    st.sampled_from([None, 1, 7, 7, 8, 14, 38, 39, 67, 68, 98]),
    st.sampled_from([0, 86_399]),
    st.sampled_from([200] * 8 + [404, 403, 503]),
    st.sampled_from(["news", "shop"]),
)


@settings(max_examples=12)
@given(
    st.lists(_ENTRIES, min_size=6, max_size=20),
    st.sampled_from(["week", "month"]),
    st.booleans(),
    st.booleans(),
)
def test_a_trend_is_the_count_of_the_captures_in_force(
    tmp_path_factory, entries, every, panel, late
):
    entries.append(site("z.example", BY_NAME, "2024-02-02", columns={"sector": "news"}))
    # More tokens than fit in one word of bits.
    others = [token.token for token in load_registry().tokens][:14]
    tokens = [*dict.fromkeys(["GPTBot", *others, "Applebot", "CCBot"])]
    assert 4 * len(tokens) > 62
    since = date(2024, 2, 1) if late else date.min
    store = store_of(tmp_path_factory.mktemp("trend"), entries)
    found = trend(store, tokens, every, by="sector", panel=panel, since=since)
    assert found.captured.undated == sum(not each.capture.fetched_at for each in entries)
    for group in (None, "news", "shop"):
        wanted = expected(entries, tokens, every, panel, since, group)
        if group in found.timelines:
            assert [*map(structs.astuple, found.timelines[group].series)] == wanted
        else:
            assert not any(row[2] for row in wanted)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    entries = [
        site("early.com", ALL, "2022-11-03", columns={"set": "one"}),
        site("early.com", f"{ALL}\n{BY_NAME}", "2023-01-31T23:59:59", columns={"set": "=<two>"}),
        site("down.com", BY_NAME, "2022-12-01", columns={"set": "one"}),
        site("down.com", "", "2023-01-05", status=503, columns={"set": "one"}),
        site("gone.com", "", "2023-02-01", status=404, columns={"set": "one"}),
        site("undated.com", BY_NAME),
    ]
    return store_of(tmp_path_factory.mktemp("store"), entries)


def test_a_block_through_the_wildcard_is_not_one_by_name(cli, store):
    result = cli("census", "trend", store, "--agent", "gptbot", "--format", "json")
    (record,) = result.records
    assert series(record) == [
        ("2022-11-30", "GPTBot", 1, 0, 1, 1, 0),
        ("2022-12-31", "GPTBot", 2, 1, 2, 2, 1),
        ("2023-01-31", "GPTBot", 1, 1, 1, 1, 1),
        ("2023-02-28", "GPTBot", 1, 1, 1, 1, 1),
    ]
    states = [(x["sites"], x["fresh"], x["no_rules"], x["unknown"]) for x in record["periods"]]
    assert states == [(1, 1, 0, 0), (2, 1, 0, 0), (1, 1, 0, 1), (1, 0, 1, 1)]
    assert record["series"][1]["closed_by_name_low"] == pytest.approx(0.0945, abs=1e-4)
    assert (result.status, record["captured"]["undated"]) == (0, 1)


def test_a_site_counts_in_each_of_its_sets(cli, store):
    (record,) = cli("census", "trend", store, "--by", "set", "--format", "json").records
    last = {each["group"]: series(each)[-5][2:] for each in record["groups"]}
    assert last == {"one": (1, 0, 1, 1, 0), "=<two>": (1, 1, 1, 1, 1)}
    assert series(record)[-5][2:] == (1, 1, 1, 1, 1)


@pytest.mark.parametrize("ending", ["txt", "md", "html", "json", "csv", "svg"])
def test_each_format_says_what_was_left_out(cli, store, tmp_path, ending):
    out = tmp_path / f"trend.{ending}"
    result = cli("census", "trend", store, "--by", "set", "-o", out)
    assert "for want of a date: 1 capture." in result.err + out.read_text()
    if ending in ("html", "svg"):
        assert "<two>" not in out.read_text()


def test_csv_has_a_row_for_each_group_period_and_token(cli, store):
    result = cli("census", "trend", store, "--by", "set", "--agent", "GPTBot", "--format", "csv")
    rows = [*csv.DictReader(result.out.splitlines())]
    assert [row["group"] for row in rows] == [""] * 4 + ["one"] * 4 + ["'=<two>"] * 4
    assert (rows[1]["closed_by_name_share"], rows[8]["closed_by_name_share"]) == ("0.5", "")


def test_the_chart_has_a_real_time_axis_whiskers_and_gaps(cli, store):
    svg = cli("census", "trend", store, "--agent", "GPTBot", "--format", "svg").out
    chart = ElementTree.fromstring(svg)
    assert chart.find(f"{SVG}title").text == "Blocked by name"
    paths = chart.find(f"{SVG}g").findall(f"{SVG}path")
    line, whiskers = (
        [
            [tuple(map(float, spot.split())) for spot in stretch.split("L")]
            for stretch in path.get("d").split("M")[1:]
        ]
        for key in ("stroke-dasharray", "stroke-opacity")
        for path in paths
        if path.get(key)
    )
    # No counted site was captured in the fourth month.
    (((start, bottom), second, (end, top)),) = line
    assert 62 * (second[0] - start) / (end - start) == pytest.approx(31, abs=0.1)
    (whisker,) = (each for each in whiskers if each[0][0] == second[0])
    shares = [(bottom - y) / (bottom - top) for _, y in (second, *whisker)]
    assert (len(whiskers), shares) == (3, pytest.approx([0.5, 0.0945, 0.9055], abs=0.001))
    page = cli("census", "trend", store, "--agent", "GPTBot", "--format", "html").out
    assert (
        b64decode(re.search('src="data:image/svg.xml;base64,(.*?)"', page)[1]).decode() == svg[:-1]
    )


def test_the_span_and_the_measure_can_be_chosen(cli, store):
    span = "--every", "week", "--from", "2022-12-01", "--to", "2022-12-06"
    text = cli("census", "trend", store, *span, "--measure", "closed").prose
    assert "GPTBot, blocked everywhere: 2 of 2 sites (100.0%;" in text
    assert "2022-12-04" in text and "2022-12-11" in text and "2022-12-18" not in text
    assert "No counted site was captured in 1 of 2 weeks" in text


UNDATED = [site("a.com", BY_NAME)], "no dated capture"
NO_PANEL = [site("a.com", "", "2024-01-01"), site("a.com", ALL, "2024-02-01")], "in every month"


@pytest.mark.parametrize(
    ("entries", "words", "output_format"),
    [
        *((*UNDATED, x) for x in ("text", "json", "csv", "svg")),
        (*NO_PANEL, "html"),
        (*NO_PANEL, "svg"),
    ],
)
def test_nothing_to_count_is_unknown(cli, tmp_path, entries, words, output_format):
    store = store_of(tmp_path / "store", entries)
    result = cli("census", "trend", store, "--panel", "--format", output_format)
    assert result.status == 3 and words in result.out + result.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--from 2024-02-01 --to 2024-01-01", "is after"),
        ("--to 1940-01-01", "the captures run from 1950-01-01 to 2024-01-01"),
        ("--every week", "over 3,000 weeks"),
        ("--by sector", "no column 'sector'"),
    ],
)
def test_a_bad_request_gets_one_line(cli, tmp_path, options, words):
    entries = [site("a.com", ALL, "1950-01-01"), site("a.com", ALL, "2024-01-01")]
    result = cli("census", "trend", store_of(tmp_path / "store", entries), *options.split())
    assert (result.status, result.out) == (2, "") and words in result.err


@pytest.mark.sweep
def test_the_trend_of_real_history(tmp_path):
    # Two of its dates are filed under the wrong hosts.
    with tarfile.open(real_data.path("robots/history.tar.xz")) as archive:
        entries = [
            site(path.parent.name, archive.extractfile(member).read(), path.stem)
            for member in archive
            for path in [PurePosixPath(member.name)]
            if member.isfile() and path.stem not in ("2026-03-22", "2026-05-05")
        ]
    assert len(entries) > 1000
    store = store_of(tmp_path / "store", entries)
    tokens = ["GPTBot", "ClaudeBot", "Applebot", "Google-Extended"]
    for every, panel in (("week", False), ("month", True)):
        found = trend(store, tokens, every, panel=panel)
        assert [*map(structs.astuple, found.series)] == expected(entries, tokens, every, panel)
