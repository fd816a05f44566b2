"""A dated row is judged by what the store held at its date."""

import pickle
import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from hashlib import sha256
from pathlib import Path

import pyarrow as pa
import pytest
import real_data
from filter_stores import CLOSED, PARTLY, captured, store_of
from msgspec.structs import replace
from servers import Site, reply

from botstance import InputError, UrlFilter
from botstance.census.writer import open_writer
from botstance.filtering.reason_codes import CODES
from botstance.inputs.datasets.dates import DATE_FAULTS, as_dates, moments_of
from botstance.jobs.check import report_on
from botstance.stance.capture import Capture, Failure
from botstance.stance.outcome import read_capture

URL = "https://a.example/x"
OPEN = b"User-agent: *\nAllow: /\n"
TIME = datetime(2022, 3, 14, 10, 15, 30, tzinfo=UTC)
DAY_END = datetime(2022, 3, 14, 23, 59, 59, 999_999, tzinfo=UTC)
EPOCH = int(TIME.timestamp())
TDMREP = "/.well-known/tdmrep.json"


def at(time, *args, **rest):
    entry = captured(*args, **rest)
    return replace(entry, capture=replace(entry.capture, fetched_at=time))


def read(cells):
    moments = moments_of(as_dates(cells)).to_pylist()
    start = datetime(1970, 1, 1, tzinfo=UTC)
    return [DATE_FAULTS.get(each) or start + timedelta(microseconds=each) for each in moments]


SPELLINGS = {
    TIME: [
        *("2022-03-14T10:15:30Z", "2022-03-14 10:15:30", "2022-03-14T11:15:30+01:00"),
        *(" 2022-03-14t10:15:30z ", "2022-03-14 10:15:30 UTC", "2022-03-14 10:15:30.000000000"),
        *("2022/3/14 10:15:30", "14.03.2022 10:15:30", "3/14/2022 10:15:30 AM", "20220314T101530Z"),
        *("Mon, 14 Mar 2022 10:15:30 GMT", "20220314101530", 20220314101530.0, f"{EPOCH}.0"),
        *(EPOCH, EPOCH * 10**3, EPOCH * 10**6, EPOCH * 10**9, TIME, TIME.replace(tzinfo=None)),
        *("14-Mar-2022 10:15:30", "March 14, 2022 10:15:30 AM", "14 Mar 2022 11:15:30 +0100"),
        *("14.03.2022 10.15.30", "2022-03-14T10-15-30"),
    ],
    DAY_END: [
        *("Monday, March 14, 2022", "Monday 14 March 2022"),
        *("2022-03-14", "20220314", 20220314, "2022/03/14", "14/03/2022", "03/14/2022"),
        *("14 March 2022", "Mar 14, 2022", "14-Mar-2022", b"2022-03-14", date(2022, 3, 14)),
    ],
    "ambiguous date": [
        *("03/04/2022", "3.4.2022", "14/03/22", "2022", "2022-03", 202203, "March 2022"),
        *("CC-MAIN-2022-05", "2022-W11", "2022W11", "14-Mar-22", 44634, "44634.43", "2022031410"),
    ],
    "invalid date": [
        *("soon", "2022-02-30", "20220230", "20220314251530", "13/13/2022", "0", -1, "inf"),
        *("1970-01-01", "9999-12-31", "0001-01-01T00:00:00+01:00", "9" * 500, "2.02e+13", "\ud800"),
        *("2.02203E+13", "1.64725E+12"),
    ],
    "no date": [None, "", "  ", "NULL", "NaT", float("nan")],
}


def test_minutes_after_a_dot_or_a_dash_are_no_fraction_or_zone():
    assert read(["14.03.2022 10.15", "2022-03-14T10-15"]) == read(["2022-03-14 10:15"]) * 2


def test_a_date_is_read_alike_alone_and_beside_any_other():
    cases = [(cell, meant) for meant, cells in SPELLINGS.items() for cell in cells]
    for cell, meant in cases:
        assert read([cell]) == [meant], cell
        for other in ("2022-03-14", "2022-03-14 10:15:30", "2022-03-14T10:15:30Z", EPOCH):
            assert read([other] * 20 + [cell])[-1] == meant, (cell, other)
    assert read([cell for cell, _ in cases]) == [meant for _, meant in cases]


@pytest.mark.parametrize(
    ("value", "kind", "meant"),
    [
        (TIME, pa.timestamp("s"), TIME),
        (TIME, pa.timestamp("ns", "+09:00"), TIME),
        (TIME.date(), pa.date32(), DAY_END),
        (TIME.date(), pa.date64(), DAY_END),
        (EPOCH, pa.uint32(), TIME),
        (Decimal(EPOCH), pa.decimal128(20, 3), TIME),
        ("2022-03-14", pa.large_string(), DAY_END),
        ("2022-03-14", pa.string_view(), DAY_END),
        ("2022-03-14", pa.dictionary(pa.int8(), pa.string()), DAY_END),
        (None, pa.null(), "no date"),
    ],
)
def test_each_parquet_type_of_date_is_read(value, kind, meant):
    assert read(pa.array([value, None], kind)) == [meant, "no date"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return store_of(
        tmp_path_factory.mktemp("store"),
        captured("a.example", OPEN, year=2020),
        at(TIME, "a.example", CLOSED),
        captured("a.example", b"", 503, year=2023),
        captured("a.example", OPEN, year=2024),
        captured("undated.example", OPEN, year=None),
        captured("closing.example", OPEN, year=2020),
        captured("closing.example", CLOSED, year=2024),
        captured("failing.example", OPEN, year=2020),
        captured("failing.example", b"", 503, year=2024),
    )


def codes(store, url, dates, **options):
    url_filter = UrlFilter(store, use="training", evidence=True, **options)
    return pickle.loads(pickle.dumps(url_filter))([url] * len(dates), dates).code


def test_a_day_is_its_end_and_a_time_is_exact(store):
    east = TIME.astimezone(timezone(timedelta(hours=14)))
    dates = ["2019-12-31", "2022-03-13", TIME - timedelta(microseconds=1), east, "2022-03-14"]
    assert codes(store, URL, [*dates, "2023-06-01", "2030-01-01", None, "1/2/2022", "x"]) == [
        *("not-captured-yet", "allowed", "allowed", "disallowed", "disallowed"),
        *("robots-unreachable", "allowed", "no-date", "ambiguous-date", "invalid-date"),
    ]
    assert UrlFilter(store, use="training", date=TIME.date())([URL]).verdict == ["drop"]
    table = {"URL": [URL, "", "new.example"], "Crawled": [EPOCH] * 3}
    assert UrlFilter(store, use="training", date_column="crawled")(table).reason[1:] == [
        "no URL",
        "host not in the store",
    ]


def test_a_date_is_read_alike_whatever_stands_beside_it():
    chance = random.Random(0)
    pieces = ["2026", "-11", "-03", "T10", " 10", ":15", ":30", ".5", "Z", "+01", "+0100", "+01:00"]
    texts = {"+1794700000", "-1794700000", "1794700000.", ".5", "inf", "1e9", "+20261103", "0x10"}
    texts |= {
        "2026-11-03" + "".join(x for x in pieces[3:] if chance.random() < 0.5) for _ in range(999)
    }
    alone = {text: moments_of(as_dates([text]))[0].as_py() for text in texts}
    beside = moments_of(as_dates([*alone, "junk"])).to_pylist()[:-1]
    assert dict(zip(alone, beside, strict=True)) == alone
    assert alone["+1794700000"] == 1794700000_000000


def test_an_undated_capture_is_no_evidence_for_a_date_or_an_age(store):
    url = "https://undated.example/"
    assert codes(store, url, ["2030-01-01"]) == ["capture-undated"]
    assert UrlFilter(store, use="training", max_age=9999)([url]).verdict == ["unknown"]
    found = UrlFilter(store, use="training", evidence=True)([url])
    assert (found.verdict, found.captured_at) == (["keep"], [None])


def test_age_is_counted_from_the_rows_date(store):
    dates = ["2020-01-31T23:59:59Z", "2020-02-01T00:00:00Z", "2022-12-01"]
    assert codes(store, URL, dates, max_age=30) == ["allowed", *["capture-too-old"] * 2]


def test_then_or_now_takes_the_stricter_with_its_evidence(store):
    url_filter = UrlFilter(store, use="training", also_now=True, max_age=9999, evidence=True)
    urls = [URL, URL, URL, "https://closing.example/", "https://failing.example/"]
    found = url_filter(urls, ["2021-01-01", "2022-06-01", "2019-01-01", *["2021-01-01"] * 2])
    assert list(zip(found.verdict, found.reason, found.captured_at, strict=True)) == [
        ("keep", "allowed", "2020-01-01T00:00:00Z"),
        ("drop", "disallowed for GPTBot (line 2)", "2022-03-14T10:15:30Z"),
        ("unknown", "no capture by that date", None),
        ("drop", "now: disallowed for GPTBot (line 2)", "2024-01-01T00:00:00Z"),
        ("unknown", "now: robots.txt unreachable (HTTP 503)", "2024-01-01T00:00:00Z"),
    ]
    assert found.digest[2:4] == [None, sha256(CLOSED).hexdigest()]


def test_dates_that_cannot_be_meant_are_refused(store):
    for options in ({"date": "03/04/2022"}, {"date": TIME, "date_column": "d"}, {"max_age": -1}):
        with pytest.raises(InputError):
            UrlFilter(store, use="training", **options)
    with pytest.raises(ValueError, match="not 1 for 2"):
        UrlFilter(store, use="training")([URL, URL], [TIME])
    with pytest.raises(TypeError, match="no single column named 'day'"):
        UrlFilter(store, use="training", date_column="day")([URL])
    with pytest.raises(InputError, match="give a date"):
        UrlFilter(store, use="training", also_now=True)([URL])


def checked(capture):
    """The verdict on the root that `check` gives."""
    report = report_on("site", read_capture(capture), date.today(), None)
    [agent] = [each for each in report.agents if each.token == "GPTBot"]
    return {True: "keep", False: "drop", None: "unknown"}[agent.root_allowed]


def random_entries(chance, sites):
    bodies = [OPEN, CLOSED, PARTLY, b"", b"<html>", b"User-agent: *\nDisallow: /\nAllow: /$\n"]
    endings = [{}] * 6 + [{"status": each} for each in (404, 403, 503)]
    endings.append({"status": None, "failure": Failure.TIMEOUT})
    times = [None, *(TIME + timedelta(hours=9 * step) for step in range(12))]
    return [
        at(chance.choice(times), site, chance.choice(bodies), to=to, **chance.choice(endings))
        for site, to in chance.choices(sites, k=5 * len(sites))
    ]


@pytest.mark.parametrize("seed", range(4))
def test_dated_verdicts_equal_check_on_the_capture_in_force(tmp_path, seed):
    chance = random.Random(seed)
    hosts = [f"h{number}.example" for number in range(12)]
    entries = random_entries(chance, [(f"https://{each}", None) for each in hosts])
    url_filter = UrlFilter(store_of(tmp_path / "s", *entries), agent="GPTBot", evidence=True)
    # The first call indexes only its own hosts, and the second the whole store.
    for _ in range(2):
        rows = [
            (chance.choice(hosts), TIME + timedelta(hours=3 * chance.randrange(-2, 40)))
            for _ in range(60)
        ]
        found = url_filter([f"https://{host}/" for host, _ in rows], [time for _, time in rows])
        for (host, time), verdict, digest in zip(rows, found.verdict, found.digest, strict=True):
            own = (each.capture for each in entries if each.host == host)
            earlier = [each for each in own if each.fetched_at and each.fetched_at <= time]
            expected = "unknown", None
            if earlier:
                capture = max(reversed(earlier), key=lambda each: each.fetched_at)
                expected = checked(capture), sha256(capture.body).hexdigest()
            assert (verdict, digest) == expected


@pytest.mark.parametrize("seed", range(3))
def test_redirects_and_schemes_count_as_in_a_store_that_ends_at_the_date(tmp_path, seed):
    chance = random.Random(seed)
    origins = [f"{scheme}h{n}.example" for n in range(6) for scheme in ("http://", "https://", "")]
    files = [f"https://h{n}.example/robots.txt" for n in range(8)]
    entries = random_entries(chance, [(each, chance.choice([None, *files])) for each in origins])
    urls = [*origins, *(each.replace("robots.txt", "no") for each in files)]
    whole = UrlFilter(store_of(tmp_path / "all", *entries), use="training", evidence=True)
    for hours in (0, 10, 40):
        time = TIME + timedelta(hours=hours)
        known = [e for e in entries if e.capture.fetched_at and e.capture.fetched_at <= time]
        then = UrlFilter(store_of(tmp_path / f"{hours}", *known), use="training", evidence=True)
        found, expected = whole(urls, [time] * len(urls)), then(urls)
        assert (found.verdict, found[3:]) == (expected.verdict, expected[3:])


@pytest.mark.sweep
def test_real_histories_give_the_verdicts_of_check(cli, tmp_path):
    files = {n: body for n, body in real_data.robots_files().items() if n.startswith("history/")}
    for name, body in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(body)
    assert cli("census", "collect", tmp_path / "history", "--out", tmp_path / "s").status == 0
    verdicts = {body: checked(Capture(body)) for body in set(files.values())}
    rows, before = [], {}
    for name in sorted(files):
        host, day = Path(name).parent.name, date.fromisoformat(Path(name).stem)
        rows.append((host, day - timedelta(days=1), before.get(host, "unknown")))
        before[host] = verdicts[files[name]]
        rows.append((host, day, before[host]))
    hosts, days, expected = zip(*rows, strict=True)
    found = UrlFilter(tmp_path / "s", agent="GPTBot")([f"https://{h}/" for h in hosts], days)
    assert len(rows) > 2000
    assert {"keep", "drop", "unknown"} == set(expected)
    # `check` shows a preference or a licence beside the access, and `filter` heeds them.
    beside = ("Content-", "RSL licence not read")
    by_rules = ["keep" if r.startswith(beside) else v for v, r in zip(*found, strict=True)]
    assert by_rules == list(expected)


def test_side_files_count_from_their_visit_until_they_are_too_old(cli, write, tmp_path):
    store, routes = tmp_path / "store", {"/robots.txt": reply(OPEN)}
    reserved = reply(b'[{"location": "/a", "tdm-reservation": 1}]')
    times = [datetime.now(UTC)]
    with Site(routes) as server:
        store_of(store, captured(server.url, OPEN, year=2020))
        for answer in (reserved, reply(b"", 503), reply(b"", 404), reserved):
            server.routes[TDMREP] = answer
            with open_writer(store) as writer:
                writer.start_snapshot()
            hosts = write(server.url, "hosts.txt")
            options = "--signals", "--allow-private", "--max-retry-wait=0"
            assert cli("census", "collect", hosts, "--out", store, *options).status == 0
            times.append(datetime.now(UTC))
    url = f"{server.url}/a"
    assert codes(store, url, times) == ["allowed", "tdmrep", "tdmrep", "allowed", "tdmrep"]
    later = times[-1] + timedelta(days=100)
    store_of(store, at(later, server.url, OPEN))
    assert codes(store, url, [later], max_age=30) == ["side-files-too-old"]
    assert codes(store, f"{server.url}/b", [later], max_age=30) == ["allowed"]


def test_fetch_renews_an_old_capture_but_not_for_a_past_date(cli, write, tmp_path):
    with Site({"/robots.txt": reply(CLOSED)}) as server:
        store = store_of(tmp_path / "store", captured(server.url, OPEN, year=2020))
        command = "filter", write(server.url, "urls.txt"), "--census", store, "--agent=GPTBot"
        command += "--max-age=30", "--allow-private"
        assert "unknown\tthe capture is too old" in cli(*command).out
        assert (
            "unknown\tthe capture is too old" in cli(*command, "--fetch", "--date=2021-01-01").out
        )
        assert not server.requests
        renewed = cli(*command, "--fetch")
    assert "\tdrop\t" in renewed.out
    assert "captures are less than a day old" in renewed.err


def test_the_command_writes_the_evidence_and_says_how_old_it_was(cli, write, store):
    rows = "".join(f"{URL},{day}\n" for day in ("2020-01-03", "20200111", "2022-03-14", ""))
    options = "--use=training", "--date-column=day", "--evidence"
    result = cli("filter", write(f"url,day\n{rows}", "rows.csv"), "--census", store, *options)
    lines = result.out.splitlines()
    assert lines[0] == "url,day,verdict,reason,code,captured_at,digest"
    assert lines[1].endswith(f",allowed,2020-01-01T00:00:00Z,{sha256(OPEN).hexdigest()}")
    assert lines[4] == f"{URL},,unknown,no date,no-date,,"
    assert "captures were 0 to 10 days old, with a median of 2." in result.err


def test_every_code_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/reference/filter-dates.md").read_text("utf-8")
    assert [code for code in CODES.values() if f"`{code}`" not in manual] == []
