"""One site's audit, log and answers tell one story."""

import gzip
import json
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest
from audit_sites import LargeSite, is_from
from made_clients import (
    BLOCK,
    BREAKS,
    BROWSER,
    NOW,
    PAGES,
    READER,
    line,
    log_lines,
    readers,
    site_with,
    write_answers,
    write_ranges,
)
from made_runs import chatgpt, failed, write_run
from msgspec.structs import replace
from servers import reply

from botstance import Capture, FetchSettings, InputError, LogSettings, load_registry, run_funnel
from botstance.audit.report import load_or_capture
from botstance.render.audit.funnel import STAGE_WORDS
from botstance.site.capture import load_capture, save_capture

NEWS, SHOP = PAGES[1:25], PAGES[25:]
FEW_PAGES = 10
ELSEWHERE = [
    line(2, path, 403, referer=f"https://other.example{path}")
    for path in ["/news/1", *(f"/p/{at}" for at in range(12))]
]


class Audited(NamedTuple):
    url: str
    robots: str
    capture: Path


def audited(site, folder):
    """The site, visited once. Its saved capture is then judged with any number of logs."""
    with site:
        capture = load_or_capture([site.url], load_registry(), FetchSettings(), FEW_PAGES, False)
        save_capture(capture, folder / "site.audit")
        return Audited(site.url, site.robots, folder / "site.audit")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return audited(site_with(), tmp_path_factory.mktemp("sound"))


@pytest.fixture
def joined(sound, tmp_path):
    def run(lines, site=sound, proxies=(), **options):
        (tmp_path / "a.log.gz").write_bytes(gzip.compress("".join(lines).encode()))
        how = LogSettings(ranges=write_ranges(tmp_path), offline=True, trusted_proxies=proxies)
        funnel = run_funnel(site.capture, logs=tmp_path / "*.gz", log_settings=how, **options)
        return next(each for each in funnel.rows if each.vendor == "OpenAI"), funnel

    return run


def openai(rows):
    return next(each for each in rows if each["vendor"] == "OpenAI")


@pytest.fixture
def verifying(tmp_path):
    ranges = write_ranges(tmp_path)
    return ["--offline", *(f"--ranges={token}={path}" for token, [path] in ranges.items())]


@pytest.mark.parametrize("broken", BREAKS)
def test_a_planted_break_is_named_with_the_counts_of_logs_and_ask(
    cli, tmp_path, verifying, sound, broken
):
    log, printed = tmp_path / "a.log", tmp_path / "logs.json"
    log.write_text("".join(log_lines(broken, BREAKS.index(broken))))
    site = audited(site_with(broken), tmp_path) if broken in ("allowed", "readable") else sound
    answers = write_answers(tmp_path / "answers", site.url, broken in ("visited", None))
    (tmp_path / "robots.txt").write_text(site.robots)
    logs = cli("logs", log, "--robots", tmp_path / "robots.txt", *verifying, "--format", "json").out
    printed.write_text(logs, "utf-16")
    referral = openai(json.loads(logs)["referrals"])
    bot = next(each for each in json.loads(logs)["bots"] if each["token"] == "OAI-SearchBot")
    [asked] = json.loads(cli("ask", answers, "--format", "json").out)["assistants"]
    for source in (log, printed):
        command = "audit", site.capture, "--logs", source, "--answers", answers, *verifying
        report = json.loads(cli(*command, "--format", "json").out)
        row = openai(report["funnel"])
        assert row["fails_at"] == broken and bool(row["fix"]) is bool(broken)
        assert (row["crawls"], row["visits"]) == (referral["crawls"], referral["visits"])
        assert (row["search_crawls"], row["denied"]) == (bot["verified"], bot["refused"])
        assert row["cited"] == asked["cited"]
        assert row["reach"] == (broken not in BREAKS[:3])
        assert (row["pages_crawled"] is None) is (source is printed)
    text = " ".join(cli(*command).out.split())
    named = [stage for stage, word in STAGE_WORDS.items() if f"ChatGPT search, {word}:" in text]
    assert named == [broken] * bool(broken)
    if broken:
        assert "Nothing needs fixing" not in cli(*command, "--all").out
    if broken == "served":
        assert report["grade"]["letter"] != "A" and report["answers"]["assistants"][0]["obstacle"]


def crawl(days_ago, paths, status=200, **more):
    return [line(days_ago - at / 100, path, status, **more) for at, path in enumerate(paths)]


@pytest.mark.parametrize(
    ("lines", "reach", "denied", "stage"),
    [
        (crawl(9, SHOP[:6], 403) + crawl(5, NEWS[:10]), 25 / 40, 6, "served"),
        (crawl(9, ["/news/1"] * 40, 403), 0, 40, "served"),
        (crawl(9, ["/robots.txt"] * 9, 403), 0, 9, "served"),
        (crawl(9, PAGES, 402), 0, 40, "served"),
        (crawl(20, PAGES) + crawl(5, NEWS[:8], 403), 16 / 40, 8, "served"),
        (crawl(20, PAGES, 403) + crawl(5, NEWS[:8]), 1, 40, None),
        (crawl(20, PAGES) + crawl(5, ["/news/1"], 429), 1, 1, None),
        (crawl(20, PAGES) + crawl(5, ["/wp-admin/", "/a.png"] * 50, 403), 1, 100, None),
        (crawl(9, PAGES, 503), 0, 0, "served"),
        (crawl(9, PAGES) + crawl(5, NEWS, 503), 1, 0, None),
        (crawl(20, PAGES) + crawl(5, ["/news/1"] * 6, 403), 39 / 40, 6, None),
        (crawl(20, PAGES) + crawl(5, [f"{each}?cart=1" for each in SHOP], 403), 1, 15, None),
        (crawl(20.5, PAGES) + crawl(20, ["/", *NEWS[:2], *SHOP[:2]], 403), 35 / 40, 5, "served"),
        (crawl(9, ["/robots.txt"]) + crawl(5, PAGES, address="10.0.0.1"), 1, 0, None),
        (crawl(9, ["/robots.txt"] * 9), 1, 0, "crawled"),
    ],
    ids=lambda _: "",
)
def test_what_the_real_crawler_got_counts_in_the_reach(joined, lines, reach, denied, stage):
    row, funnel = joined([*lines, *readers(30)])
    assert (row.reach, row.denied, row.fails_at) == (reach, denied, stage)
    assert any("The log shows" in each.message for each in funnel.audit.findings) is (reach < 1)


@pytest.mark.parametrize(
    ("lines", "stage"),
    [
        (crawl(9, PAGES, 503) + crawl(2, ["/robots.txt"] * 9), "served"),
        (crawl(20, PAGES, 403) + crawl(2, NEWS), None),
        (crawl(9, PAGES) + crawl(2, ["/a.png"] * 80, 403), None),
        (crawl(9, NEWS) + crawl(2, SHOP, 403), "served"),
        (crawl(20, PAGES * 20) + crawl(3, NEWS, 403), "served"),
        (crawl(20, ["/sitemap.xml"]) + crawl(2, ["/robots.txt", "/a.png"]), "crawled"),
    ],
    ids=["down", "ended", "images", "part", "late", "idle"],
)
@pytest.mark.parametrize("has_robots", [True, False])
def test_the_json_of_logs_names_the_same_stage(
    cli, sound, tmp_path, verifying, lines, stage, has_robots
):
    (tmp_path / "a.log").write_text("".join(lines))
    (tmp_path / "robots.txt").write_text(sound.robots)
    robots = ["--robots", tmp_path / "robots.txt"] * has_robots
    cli("logs", tmp_path / "a.log", *robots, *verifying, "-o", tmp_path / "a.json")
    rows = run_funnel(sound.capture, logs=tmp_path / "a.json").rows
    assert next(each.fails_at for each in rows if each.vendor == "OpenAI") == stage


def test_the_share_of_pages_counts_each_once(joined):
    row, _ = joined(crawl(9, [*NEWS[:10], "/news/1?utm_source=x", "/gone", "/%6eews/2"]))
    assert row.pages_crawled == 10 / 40


def test_a_server_that_denies_only_impostors_is_not_accused(joined, tmp_path):
    def firewall(request):
        return reply(b"No", 403) if is_from(request, "OAI-SearchBot") else None

    site = audited(LargeSite(PAGES[1:], firewall), tmp_path)
    row, funnel = joined(crawl(2, PAGES), site)
    assert (row.reach, row.fails_at, funnel.audit.grade.letter) == (1, None, "A")
    assert joined(crawl(20, PAGES), site)[0].fails_at == "served"


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (crawl(200, PAGES, 403), "and the audit of"),
        (readers(9, days_ago=200), "and the audit of"),
        (crawl(2, PAGES, 403, host="other.example:443"), "it is of other.example"),
        (readers(9, host="other.example:443"), "it is of another host"),
        (
            ELSEWHERE,
            "links of other.example",
        ),
        (crawl(2, [f"/p/{at}" for at in range(20)] + NEWS[:1]), "it names no host"),
        (crawl(2, PAGES) + ELSEWHERE, "links of other.example"),
    ],
    ids=["old", "old-people", "host", "host-people", "pages", "nameless", "mixed"],
)
def test_a_log_of_another_time_or_host_is_named_and_not_joined(joined, lines, words):
    row, funnel = joined(lines)
    assert (row.reach, row.crawls, row.denied, row.visits, row.fails_at) == (1, *[None] * 4)
    assert words in funnel.sources.not_joined[0]


def test_a_log_is_the_sites_own_by_its_readers_pages_too(joined):
    read = [line(2, path, bot="") for path in NEWS[:3]]
    assert joined(crawl(2, [f"/old/{at}" for at in range(40)]) + read)[0].crawls == 40


def test_another_sites_file_among_the_logs_is_named(joined, tmp_path):
    (tmp_path / "b.log.gz").write_bytes(gzip.compress("".join(ELSEWHERE).encode()))
    row, funnel = joined(crawl(2, PAGES))
    assert row.denied is None and "links of other.example" in funnel.sources.not_joined[0]


def test_a_log_of_a_cdns_edges_cannot_show_that_a_crawler_never_came(joined):
    row, _ = joined([*readers(60), line(2, "/", bot="GPTBot", address="172.70.1.149")])
    assert (row.fails_at, row.unseen[0]) == (None, "crawled")
    assert joined(readers(60), proxies=["cloudflare"])[0].fails_at is None
    assert joined(readers(60), proxies=["private"])[0].fails_at == "crawled"


def test_behind_a_cdn_only_its_own_log_shows_that_a_crawler_never_came(joined, sound, tmp_path):
    capture = load_capture(sound.capture)
    robots = replace(capture.robots, headers=(("Server", "cloudflare"),))
    save_capture(replace(capture, robots=robots), tmp_path / "cdn.audit")
    site = sound._replace(capture=tmp_path / "cdn.audit")
    row, funnel = joined(readers(60), site)
    assert (row.fails_at, row.unseen[0]) == (None, "crawled")
    assert "lacks what Cloudflare answers" in " ".join(funnel.sources.notes)
    visit = {"ClientIP": READER, "ClientRequestURI": "/", "ClientRequestUserAgent": BROWSER}
    times = ((NOW - timedelta(days)).isoformat() for days in range(20))
    pushed = [visit | {"EdgeResponseStatus": 200, "EdgeStartTimestamp": each} for each in times]
    assert joined([json.dumps(each) + "\n" for each in pushed], site)[0].fails_at == "crawled"


def test_only_the_sites_own_lines_of_a_shared_log_count(joined):
    others = crawl(2, PAGES, 403, host="other.example:443")
    row, _ = joined(crawl(2, NEWS, host="127.0.0.1:80") + others)
    assert (row.crawls, row.denied) == (24, 0)


def test_what_was_not_seen_fails_no_stage(joined, sound, tmp_path):
    row, _ = joined([*crawl(9, PAGES, 403, address="10.0.0.1"), *readers(9)])
    assert (row.crawls, row.denied, row.fails_at, row.unseen[0]) == (40, None, None, "crawled")
    assert joined(readers(500))[0].visits is None
    answers = write_answers(tmp_path / "answers", sound.url)
    row, _ = joined([line(1, "/", bot="")], answers=answers)
    assert (row.cited, row.fails_at, row.unseen) == (12, None, ["crawled", "visited"])
    write_run(
        answers,
        {"Which?": [chatgpt(), failed(), failed()]},
        site=sound.url,
        started=NOW.isoformat(),
    )
    assert joined([line(1, "/", bot="")], answers=answers)[0].fails_at is None
    write_answers(answers, sound.url, False, days_ago=100)
    row, funnel = joined([line(1, "/", bot="")], answers=answers)
    assert row.cited is None and "answers were not joined" in funnel.sources.not_joined[0]


def test_a_block_that_has_gone_is_the_cause_of_old_answers(sound, tmp_path):
    (tmp_path / "robots-0001.json").write_text(
        json.dumps({"format": 1, "captures": {sound.url[7:]: blocking(sound.url)}})
    )
    funnel = run_funnel(sound.capture, answers=write_answers(tmp_path, sound.url, False))
    row = next(each for each in funnel.rows if each.vendor == "OpenAI")
    assert row.fails_at == "cited" and row.cause.endswith("That block has gone")


def blocking(url):
    return msgspec.to_builtins(Capture(BLOCK.encode(), f"{url}/robots.txt", status=200))


@pytest.mark.parametrize("logs", ["a.log", "*.log", "."])
def test_a_report_is_not_written_over_the_log(cli, sound, tmp_path, logs):
    (tmp_path / "a.log").write_text(text := line(1, "/", bot=""))
    assert cli("audit", sound.capture, "--logs", tmp_path / logs, "-o", tmp_path / "a.log")[0] == 2
    assert (tmp_path / "a.log").read_text() == text


def test_a_missing_log_is_refused_before_the_visit(tmp_path):
    with site_with() as site, pytest.raises(InputError, match="no log is there"):
        run_funnel(site.url, logs=tmp_path / "none.log")
    assert not site.requests
