"""A client's site, access log and answers, sound but for one break in the way to ChatGPT."""

import json
from datetime import UTC, datetime, timedelta
from random import Random

from audit_sites import OPEN, LargeSite, html, numbered
from made_runs import chatgpt, write_run

NOW = datetime.now(UTC).replace(microsecond=0)
PAGES = ["/", *numbered("news", 24), *numbered("shop", 15)]
REAL, FORGER, READER = "20.42.10.180", "45.33.32.156", "81.2.69.160"
BROWSER = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0"
BLOCK = OPEN + "\nUser-agent: OAI-SearchBot\nDisallow: /\n"
BREAKS = ["allowed", "served", "readable", "crawled", "cited", "visited", None]


def write_ranges(folder):
    """Returns the list of OpenAI's crawlers' addresses, by token."""
    path = folder / "ranges.json"
    path.write_text(json.dumps({"prefixes": [{"ipv4Prefix": "20.42.10.176/28"}]}))
    return {token: [str(path)] for token in ("OAI-SearchBot", "GPTBot")}


def line(days_ago, path, status=200, bot="OAI-SearchBot", address=REAL, referer="-", host=""):
    agent = f"Mozilla/5.0 (compatible; {bot}/1.0; +https://openai.com/bot)" if bot else BROWSER
    time = f"{NOW - timedelta(days_ago):%d/%b/%Y:%H:%M:%S} +0000"
    request = f'"GET {path} HTTP/1.1" {status} 900 "{referer}" "{agent}"'
    return f"{host} {address if bot else READER} - - [{time}] {request}\n".lstrip()


def readers(count, referer="-", days_ago=0, **more):
    """Spread over a month."""
    days = (days_ago + 1 + 28 * at / count for at in range(count))
    return [line(each, "/news/1", bot="", referer=referer, **more) for each in days]


def log_lines(broken=None, seed=0, visits=12):
    draw, lines = Random(seed), readers(60)
    for path in draw.choices(PAGES, k=draw.randrange(30, 90)):
        day = draw.uniform(1, 29)
        # Neither a forger nor the crawler for training says anything of search.
        lines += [line(day, path, draw.choice([200, 403]), address=FORGER)]
        lines += [line(day, path, 403, "GPTBot")]
        if broken not in ("allowed", "crawled"):
            lines.append(line(day, path, 403 if broken == "served" else 200))
    if broken == "allowed":
        lines.append(line(3, "/robots.txt"))
    if broken is None:
        lines += readers(visits, "https://chatgpt.com/")
    draw.shuffle(lines)
    return lines


def write_answers(folder, url, is_cited=True, number=1, days_ago=2):
    folder.mkdir(exist_ok=True)
    cited = [f"{url}/news/1"] if is_cited else []
    replies = {f"Question {at}?": [chatgpt(*cited, "https://other.example/")] for at in range(12)}
    started = (NOW - timedelta(days_ago)).isoformat()
    return write_run(folder, replies, number, site=url, started=started)


def site_with(broken=None):
    shell = html('<div id="app"></div><script src="/app.js"></script>')
    return LargeSite(
        PAGES[1:],
        lambda request: shell if broken == "readable" else None,
        BLOCK if broken == "allowed" else OPEN,
    )
