"""Each library call, timed inside a process of its own, whose peak memory is the one shown."""

import json
import sys
from functools import partial

from commands import measure

from interfaces.command_rows import QUERY
from interfaces.sizes import SIZES
from interfaces.table import Row

# The first call also imports and loads, so it counts only where it is too long to repeat.
TIMER = """
import json, sys, time
from pathlib import Path

count = int(sys.argv[1])
body = Path("robots.txt").read_bytes()
text = body.decode()
usual = Path("usual.txt").read_text()
site = Path("site.txt").read_text()
url = "https://example.com/news/2026/an-article.html"
{setup}

def call():
    return {call}

def timed(number):
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(number):
        call()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {{"s": wall / number, "CPU s": cpu / number}}

figures = timed(1)
if figures["s"] < 1:
    figures = timed(1)
if figures["s"] < 0.02:
    figures = timed(int(0.04 / figures["s"]))
Path("figures.json").write_text(json.dumps(figures))
"""
URLS = "urls = Path('urls.txt').read_text().split()"
ON_SITE = f"{URLS}; urls = [site + '/' + each.split('/', 3)[3] for each in urls]"
POLICY = "policy = b.load_policy(refuse='training', allow='search')"
# A second call would find its pages parsed by the first.
PAGES = "from botstance.site.parsed_site import _facts as parsed"
SLIPS = "slips = Path('slips.txt').read_bytes()"
VERIFIER = "b.Verifier(offline=True, ranges={'GPTBot': 'ranges.json'})"
# A verifier remembers its answers, so no address is asked about twice.
ADDRESSES = f"""
from itertools import cycle, islice, product
verifier = {VERIFIER}
unseen = map("20.%d.%d.%d".__mod__, product(range(256), repeat=3))
addresses = lambda: islice(unseen, count)
"""
ASYNC = """
import asyncio
async def ask(question, subjects, *rest):
    return [await question(each, *rest) for each in subjects]
"""
GUARDED = f"""
{ADDRESSES}
guard = b.Guard('usual.txt', offline=True, ranges={{'GPTBot': 'ranges.json'}})
agents = cycle([{{'user-agent': each}} for each in ('GPTBot/1.4', 'Mozilla/5.0 Firefox/140.0')])
"""
STAND_IN = "from botstance.robotparser import RobotFileParser"
STANDARD = "from urllib.robotparser import RobotFileParser"
PARSED = f"{URLS}; robots = RobotFileParser(); robots.parse(usual.splitlines())"
FETCH_EACH = "[robots.can_fetch('GPTBot', each) for each in urls]"
# The peer and the stand-in both read the file through its `file:` URL.
READER = "robots = RobotFileParser(Path('robots.txt').absolute().as_uri())"
ASKED = (
    "robots.can_fetch('GPTBot', url), robots.crawl_delay('GPTBot'), robots.request_rate('GPTBot')"
)
READ = f"robots.read(), {ASKED}, robots.site_maps()"
PARSE = "(robots := RobotFileParser()).parse(text.splitlines()), robots.can_fetch('GPTBot', url)"

# Name, unit, setup and call. The other names that botstance exports are records and errors.
CALLS = [
    ("parse, allowed", "rules", "", "b.parse(body).allowed(url, 'GPTBot')"),
    (
        "Robots.allowed",
        "URLs",
        f"{URLS}; robots = b.parse(usual)",
        "[robots.allowed(each, 'GPTBot') for each in urls]",
    ),
    (
        "Robots.explain",
        "URLs",
        f"{URLS}; robots = b.parse(usual)",
        "sum(robots.explain(each, 'GPTBot').allowed for each in urls)",
    ),
    (
        "Robots.crawl_delay, sitemaps, to_bytes",
        "rules",
        "",
        "(robots := b.parse(body)).crawl_delay('GPTBot'), robots.sitemaps, robots.to_bytes()",
    ),
    ("check", "rules", "", "b.check(body)"),
    ("run_lint", "rules", SLIPS, "b.run_lint(slips)"),
    ("fix", "rules", SLIPS, "b.fix(slips)"),
    ("diff", "rules", "", "b.diff(body, 'changed.txt')"),
    ("apply", "rules", POLICY, "b.apply(body, policy)"),
    ("load_policy", None, "", "b.load_policy(refuse='training', allow='search')"),
    ("load_registry", "added tokens", "", "b.load_registry('vendors.toml')"),
    ("run_audit", "pages", PAGES, "parsed.clear(), b.run_audit('site.capture')"),
    (
        "read_logs",
        "log lines",
        f"verifier = {VERIFIER}",
        "b.read_logs(['access.log'], robots='usual.txt', verifier=verifier)",
    ),
    ("UrlFilter", "URLs", URLS, "b.UrlFilter('store', use='training')(urls)"),
    ("diff of audits", "pages", "", "b.diff('site.capture', 'again.capture')"),
    ("report_answers", "questions", "", "b.report_answers('answers')"),
    *(
        (f"Census.{method}", "sites", "", f"b.Census('history').{method}({arguments})")
        for method, arguments in {
            "report": "",
            "trend": "",
            "verdicts": "'GPTBot'",
            "sql": repr(QUERY),
        }.items()
    ),
    (
        "Guard.decide",
        "addresses",
        GUARDED,
        "[guard.decide(each, url, next(agents)) for each in addresses()]",
    ),
    ("Verifier", "prefixes", "", f"{VERIFIER}.verify('192.0.2.7', 'GPTBot')"),
    (
        "Verifier.verify",
        "addresses",
        ADDRESSES,
        "[verifier.verify(each, 'GPTBot') for each in addresses()]",
    ),
    (
        "Verifier.verify_async",
        "addresses",
        ADDRESSES + ASYNC,
        "asyncio.run(ask(verifier.verify_async, addresses(), 'GPTBot'))[0]",
    ),
    (
        "Verifier.verify_all",
        "addresses",
        ADDRESSES,
        "verifier.verify_all([('GPTBot', each, 'GPTBot', -1) for each in addresses()])",
    ),
    (
        "RobotsClient",
        "URLs",
        ON_SITE,
        "sum(map(b.RobotsClient('MyBot/1.0', allow_private=True).allowed, urls))",
    ),
    (
        "AsyncRobotsClient",
        "URLs",
        ON_SITE + ASYNC,
        "asyncio.run(ask(b.AsyncRobotsClient('MyBot/1.0', allow_private=True).allowed, urls))",
    ),
    ("RobotFileParser.parse", "rules", STAND_IN, PARSE),
    ("RobotFileParser.read, each getter", "rules", f"{STAND_IN}; {READER}", READ),
    ("RobotFileParser.can_fetch", "URLs", f"{STAND_IN}; {PARSED}", FETCH_EACH),
]
PEER_CALLS = {
    "parse, allowed": {
        "Protego": ("from protego import Protego", "Protego.parse(text).can_fetch(url, 'GPTBot')"),
        "fast-robotstxt": (
            "import robotstxt; matcher = robotstxt.RobotsMatcher()",
            "matcher.is_allowed(text, 'GPTBot', url)",
        ),
    },
    "Robots.allowed": {
        "Protego": (
            f"from protego import Protego; {URLS}; robots = Protego.parse(usual)",
            "[robots.can_fetch(each, 'GPTBot') for each in urls]",
        ),
    },
    "RobotFileParser.parse": {"urllib": (STANDARD, PARSE)},
    "RobotFileParser.read, each getter": {"urllib": (f"{STANDARD}; {READER}", READ)},
    "RobotFileParser.can_fetch": {"urllib": (f"{STANDARD}; {PARSED}", FETCH_EACH)},
}


def timed(folders, unit, setup, call, size):
    script = TIMER.format(setup=setup, call=call)
    count = SIZES[unit][size] if unit else 0
    process = measure(sys.executable, "-c", script, str(count), cwd=folders[size])
    return process | json.loads((folders[size] / "figures.json").read_text())


def rows(folders):
    for name, unit, setup, call in CALLS:
        peers = {
            peer: partial(timed, folders, unit, *code)
            for peer, code in PEER_CALLS.get(name, {}).items()
        }
        run = partial(timed, folders, unit, f"import botstance as b\n{setup}", call)
        yield Row(f"library `{name}`", unit, run, peers)
