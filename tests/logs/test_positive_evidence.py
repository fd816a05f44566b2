"""An all-clear or an accusation needs evidence, and the report says what it lacked."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from logs.samples import REGISTRY

import botstance
from botstance.logs.robots_txt import sources
from botstance.logs.robots_txt.history import History, version_of
from botstance.logs.robots_txt.window import DISALLOWED, UNJUDGED, WITHIN_LAG
from botstance.stance.capture import Capture, Failure
from botstance.stance.outcome import read_capture

REAL, FAKE, PERSON = "192.0.2.20", "203.0.113.9", "198.51.100.77"
CLOSED = "User-agent: *\nDisallow: /private\nCrawl-delay: 10\n"
BROWSER = "Mozilla/5.0 Firefox/140.0"
START = datetime(2026, 12, 1, tzinfo=UTC)
HOUR, DAY = 3600, 86400


def line(path="/", agent="GPTBot/1.4", address=REAL, at=0, status=200, start="", extra=""):
    time = f"{START + timedelta(seconds=at):%d/%b/%Y:%H:%M:%S %z}"
    return f'{start}{address} - - [{time}] "GET {path} HTTP/1.1" {status} 10 "-" "{agent}"{extra}\n'


@pytest.fixture
def logs(cli, write):
    def run(*files, options=(), output="json", robots=CLOSED):
        ranges = write("192.0.2.16/28", "ranges.txt")
        given = [f"--ranges={token}={ranges}" for token in ("GPTBot", "ClaudeBot")]
        given += ["--robots", write(robots)] if robots else []
        paths = [write("".join(lines), f"{number}.log") for number, lines in enumerate(files)]
        return cli("logs", *paths, "--offline", "--format", output, *given, *options)

    return run


def only_bot(result):
    (bot,) = result.records[0]["bots"]
    return bot


def identities(result):
    return [only_bot(result)[each] for each in ("verified", "forged", "unverified")]


@pytest.mark.parametrize("agent", ["-", "", "Amazon CloudFront"])
def test_a_log_with_no_clients_agents_is_no_all_clear(logs, agent):
    result = logs([line(agent=agent), *[line(agent="ELB-HealthChecker/2.0")] * 3], output="text")
    assert result.status == 3
    assert "the log holds no clients' User-Agents" in result.prose
    assert "No request claims" not in result.prose


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ([], 3),
        ([line(agent=BROWSER), "junk\n", "junk\n"], 3),
        ([line(agent=BROWSER), line(agent="-"), line(agent="-")], 3),
        ([line(agent=BROWSER), line(agent="-")], 0),
        ([line(agent=BROWSER), *[line(agent="kube-probe/1.31")] * 9], 0),
        ([line(), "junk\n", "junk\n"], 0),
    ],
)
def test_no_crawler_takes_a_log_that_was_mostly_read(logs, lines, status):
    assert logs(lines).status == status


def test_the_summary_lists_what_was_not_checked(logs):
    lines = [line(address="crawl.example"), line(agent="-"), "junk\n", line().replace("Dec", "X")]
    assert logs(lines, robots=None).records[0]["unchecked"] == [
        "1 line could not be parsed.",
        "1 request with no client's User-Agent could be anyone's.",
        "1 bot request had no IP address to verify.",
        "1 bot request had no time to check Crawl-delay by.",
        "Whether they obeyed: no robots.txt was given with --robots.",
    ]


def test_no_violation_is_unknown_when_most_requests_went_unjudged(logs, tmp_path):
    (tmp_path / "sites" / "a.test").mkdir(parents=True)
    (tmp_path / "sites" / "a.test" / "2026-12-01.txt").write_text(CLOSED)
    lines = [line(start="a.test "), line(start="a.test ", at=-1), line(start="b.test ")]
    given = {"options": ["--robots", tmp_path / "sites"], "robots": None}
    result = logs(lines, **given)
    assert result.status == 3
    assert only_bot(result)["unjudged_reasons"] == {"before-first-capture": 1, "no-capture": 1}
    assert "obeyed robots.txt is unknown" in logs(lines, output="text", **given).prose
    assert logs(lines + lines[:1], **given).status == 0


@pytest.mark.parametrize("split", [False, True])
def test_anonymising_is_told_by_all_the_clients_in_all_the_files(logs, split):
    def run(person):
        bot, people = [line("/private", address="192.0.2.0")], [line("/", BROWSER, person)]
        return logs(bot, people) if split else logs(bot + people)

    assert identities(run("198.51.100.0")) == [0, 0, 1]
    assert only_bot(run("198.51.100.0"))["violations"] == 1
    assert identities(run(PERSON)) == [0, 1, 0]


def test_one_anonymised_file_among_ordinary_ones_forges_nobody(logs):
    zeroed = [line(address="192.0.2.0"), line("/", BROWSER, "198.51.100.0")]
    whole = [line("/", BROWSER, f"198.51.100.{number}") for number in range(1, 30)]
    assert identities(logs(zeroed, whole)) == identities(logs(whole, zeroed)) == [0, 0, 1]


def test_a_listed_address_behind_an_unknown_proxy_is_not_forged_or_verified(logs):
    record = {"ua": "GPTBot", "path": "/", "ip": FAKE, "xff": REAL, "time": "2026-12-01T00:00:00"}
    for text in (line(address=FAKE, extra=f' "{REAL}:5123"'), json.dumps(record)):
        assert identities(logs([text])) == [0, 0, 1]
        assert "--trusted-proxy" in logs([text], output="text").prose
    assert identities(logs([line(address=FAKE, extra=f' "{PERSON}"')])) == [0, 1, 0]


def verdict(token, time, *answers):
    """Of `/private`, given the file's answers as (time, a text, a status or a failure)."""

    def capture(answer):
        if isinstance(answer, Failure):
            return Capture(failure=answer)
        return Capture(status=answer) if isinstance(answer, int) else Capture(answer.encode())

    versions = [
        version_of(START + timedelta(seconds=at), "", read_capture(capture(answer)))
        for at, answer in answers
    ]
    history = History("", "", lambda _: "", lambda _: versions, by_host=False)
    window = history.window("", REGISTRY[token], int(START.timestamp()) + time)
    assert window.start <= START.timestamp() + time < window.end
    return window.judge("/private", token)


@pytest.mark.parametrize(
    ("token", "answer", "during", "after"),
    [
        ("GPTBot", 503, DISALLOWED, DISALLOWED),
        ("GPTBot", Failure.TIMEOUT, DISALLOWED, DISALLOWED),
        ("GPTBot", 403, UNJUDGED, WITHIN_LAG),
        ("GPTBot", 429, UNJUDGED, WITHIN_LAG),
        ("Amazonbot", 503, UNJUDGED, WITHIN_LAG),
    ],
)
def test_an_outage_frees_only_a_crawler_that_takes_it_for_no_file(token, answer, during, after):
    answers = (-50 * DAY, CLOSED), (0, answer), (900, CLOSED)
    assert [verdict(token, time, *answers) for time in (60, HOUR)] == [during, after]


def test_an_outage_hides_a_change_and_does_not_last_for_ever():
    assert verdict("GPTBot", 60, (-9 * DAY, CLOSED), (0, 503), (900, "")) == UNJUDGED
    assert verdict("GPTBot", 60, (-9 * DAY, ""), (0, 503), (900, CLOSED)) == UNJUDGED
    assert verdict("GPTBot", DAY, (-9 * DAY, ""), (0, 503), (900, CLOSED)) == WITHIN_LAG
    answers = (-9 * DAY, CLOSED), (0, 503), (20 * DAY, 503)
    assert [verdict("GPTBot", days * DAY, *answers) for days in (29, 30)] == [DISALLOWED, UNJUDGED]


def test_a_refused_robots_txt_was_not_read_and_is_tied_to_the_violation(logs):
    lines = [line("/robots.txt", status=403), line("/robots.txt", status=301), line("/private")]
    bot = only_bot(logs(lines))
    assert (bot["robots_txt_reads"], bot["robots_txt_failures"]) == (0, {"403": 1})
    assert "got HTTP 403. That may explain its 1 violation" in logs(lines, output="text").prose
    assert only_bot(logs([line("/robots.txt", status=304)]))["robots_txt_reads"] == 1


def test_a_forgers_bytes_and_paths_are_not_the_vendors(logs):
    (record,) = logs([line("/a"), *[line("/.env", address=FAKE)] * 2]).records
    for each in (record["bots"][0], record["vendors"][0], record["purposes"][0]):
        assert (each["bytes"], each["forged_bytes"]) == (10, 20)
    assert record["bots"][0]["top_paths"] == {"/a": 1}


@pytest.mark.parametrize("count", [60, 6000])
def test_neither_files_nor_order_change_the_result(logs, count):
    chance = random.Random(count)
    times = chance.sample(range(count * 30), count) + [count * 30] * 2
    lines = [line(chance.choice(["/a", "/b", "/private"]), "ClaudeBot", at=at) for at in times]

    def result(*files):
        bot = only_bot(logs(*files))
        cited = {kind: [each["time"] for each in some] for kind, some in bot["evidence"].items()}
        return bot | {"evidence": cited}

    whole = result([text for _, text in sorted(zip(times, lines, strict=True))])
    assert whole["crawl_delay_breaches"] == sum(b - a < 10 for a, b in pairwise(sorted(times)))
    assert len(whole["evidence"]["crawl_delay_breaches"]) == 5
    assert result(lines[::3], lines[1::3], lines[2::3]) == whole


def test_cloudflares_own_requests_are_no_visits(logs):
    visit = {"ClientIP": REAL, "ClientRequestURI": "/", "ClientRequestUserAgent": "GPTBot"}
    marks = [{"ClientRequestSource": each} for each in ("eyeball", "earlyHintsCache", 5)]
    lines = [json.dumps(visit | each) + "\n" for each in [*marks, {"WorkerSubrequest": True}]]
    for result in (logs(lines), logs(lines[:1], lines[1:])):
        assert (only_bot(result)["hits"], result.records[0]["unparsed"]) == (1, 0)
        assert result.status == 0


@pytest.mark.parametrize(
    "start", ["[pod/web-1/nginx] ", "2026-12-01T00:00:00.5Z ", "[pod/a/b] 2026-12-01T00:00:00Z "]
)
def test_kubectls_prefix_is_no_host(logs, start):
    assert identities(logs([line(start=start)], options=["--host", "a.test"])) == [1, 0, 0]


def test_a_host_that_leaves_out_every_bot_is_no_all_clear(logs):
    result = logs([line(start="www.a.test ")], options=["--host", "a.test"], output="text")
    assert (result.status, "www.a.test" in result.out) == (3, True)


def test_a_sites_own_file_judges_no_other_host(write, monkeypatch):
    urls = {"url": "https://a.test/robots.txt", "final_url": "https://www.a.test/robots.txt"}
    served = read_capture(Capture(CLOSED.encode(), status=200, **urls))
    monkeypatch.setattr(sources, "read_targets", lambda *_, **__: [("a.test", served)])
    hosts = ("a.test", "www.a.test", "shop.a.test")
    log = write("".join(line("/private", "Bytespider", start=f"{each} ") for each in hosts))
    (bot,) = botstance.read_logs(log, robots="a.test").bots
    assert (bot.violations, bot.unjudged_reasons) == (2, {"no-capture": 1})


def test_escaped_dot_segments_are_resolved(logs):
    bot = only_bot(logs([line("/a/%2e%2E/private"), line("/private/%2e./a", at=60)]))
    assert (bot["violations"], bot["top_paths"]) == (1, {"/a": 1, "/private": 1})
    assert bot["evidence"]["violations"][0]["rule"]["line"] == 2


def test_the_library_takes_one_path_or_several(write):
    path, verifier = write(line(), "access.log"), botstance.Verifier(offline=True)
    for files in (path, str(path), [path], iter([path])):
        assert botstance.read_logs(files, verifier=verifier).lines == 1
    with open(path) as file, pytest.raises(TypeError, match="open file"):
        botstance.read_logs(file, verifier=verifier)


SECRET_TARGETS = [
    "/private/reset?email=zelda@mail.test&token=zelda1",
    "/private?zelda",
    "/private?a=1&zelda==",
    "/private;jsessionid=zelda",
    "/private#access_token=zelda",
    "/private%3Fpassword%3Dzelda",
    "/private/users/zelda%40mail.test/",
    "/private/token=zelda",
    "/private/go/https://zelda:pw@a.test/",
    "/private/reset/zelda9f8a7b6c5d4e3f2a1b0c",
    "/private/verify/zeldaFgHiJkLmNoPqRsTuVwX12",
    "http://zelda:pw@a.test/private",
]
SECRET_LINES = [
    f'{PERSON} - zelda [01/Dec/2026:00:00:00 +0000] "GET /in?password=zelda&pin=123 zelda',
    '{"remote_user":"zelda","cookie":"zelda=zelda; a=zelda","uri":"/zelda',
    "2026-12-01 00:00:00 GET /in q=zelda 443 zelda",
    "user=zelda|zelda: Basic zeldaQ== ftp://zelda:zelda@x",
]


@pytest.mark.parametrize("output", ["text", "json", "csv", "markdown", "html"])
def test_no_report_holds_a_persons_secrets_or_a_full_path(logs, tmp_path, output):
    for some in (SECRET_TARGETS[:5], SECRET_TARGETS[5:10], SECRET_TARGETS[10:]):
        lines = [line(target, "ChatGPT-User") for target in some]
        broken = [text + "\n" for text in SECRET_LINES]
        result = logs(lines + broken, broken, options=["--all", tmp_path / "no.log"], output=output)
        assert "private" in result.out
        assert "zelda" not in result.out + result.err
        assert str(tmp_path) not in result.out


def test_the_masked_query_is_still_judged(logs):
    bot = only_bot(logs([line("/a?key=7&b=c")], robots="User-agent: *\nDisallow: /*key=7"))
    assert bot["evidence"]["violations"][0]["target"] == "/a?key=[masked]&b=[masked]"


def test_logs_of_one_name_are_told_apart(cli, tmp_path):
    for server in ("web1", "web2"):
        (tmp_path / server).mkdir()
        (tmp_path / server / "access.log").write_text(line())
    (record,) = cli("logs", *sorted(tmp_path.glob("*/*.log")), "--offline", "--format=json").records
    assert [each["name"] for each in record["files"]] == ["web1/access.log", "web2/access.log"]
