"""A month's reports for a list of clients with logs and answers, against their audits alone."""

import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from auditing import site
from commands import BOTSTANCE, measure
from timing import Limit

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made_clients import BROWSER, REAL, write_ranges
from made_up_answers import reply, write_run

CLIENTS, LINES, QUESTIONS, RUNS = 25, 200_000, 50, 3
BOTS = ["OAI-SearchBot", "GPTBot", "Googlebot", "ClaudeBot", "PerplexityBot", "bingbot"]
WORDS = ["the", "harbour", "ferry", "runs", "every", "hour", "and", "more", "often", "in", "May."]
NOW = datetime.now(UTC)
RATIO = "of the time of the audits alone"


def log_lines(url, draw):
    """A quarter are bots'. Readers, pages and browsers have long tails."""
    for at in range(LINES):
        time = NOW - timedelta(30 * (1 - at / LINES))
        path, referer = f"/news/{int(5_000 * draw.random() ** 3)}", "-"
        address = ".".join(str(draw.randrange(11, 100)) for _ in range(4))
        if draw.random() < 0.25:
            agent = f"Mozilla/5.0 (compatible; {draw.choice(BOTS)}/1.0)"
            address = REAL if draw.random() < 0.9 else address
        else:
            agent = f"{BROWSER}.{int(3_000 * draw.random() ** 4)}"
            referer = draw.choice([*[f"{url}/news/{at % 999}"] * 49, "https://chatgpt.com/"])
        request = f'"GET {path} HTTP/2.0" {draw.choice([200] * 99 + [429])} {at % 90_000}'
        yield f'{address} - - [{time:%d/%b/%Y:%H:%M:%S} +0000] {request} "{referer}" "{agent}"\n'


def write_client(folder, url, draw):
    folder.mkdir()
    with (folder / "access.log").open("w") as log:
        log.writelines(log_lines(url, draw))

    def answer(assistant, at, _repeat):
        hosts = [url, "https://crumb.example", *(f"https://s{x}.example" for x in range(40))]
        pages = [f"{host}/news/{at}" for host in draw.sample(hosts, 12)]
        text = " ".join(draw.choices([*WORDS * 20, "Ferry News", "Crumb"], k=300))
        return reply(assistant, pages[:4], pages[4:], text)

    questions = [{"text": f"Question {at}?", "topic": f"Topic {at % 5}"} for at in range(QUESTIONS)]
    named = {"site": url, "names": ["Ferry News"], "rivals": ["crumb.example=Crumb"]}
    for number in range(1, RUNS + 1):
        day = NOW - timedelta(30 * (RUNS - number))
        assistants = ["chatgpt", "claude", "perplexity", "gemini"]
        write_run(folder / "answers", answer, questions, assistants, {}, number, day, **named)


def figures():
    urls = [site(set()) for _ in range(CLIENTS)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for at, url in enumerate(urls):
            write_client(folder / str(at), url, Random(at))
        rows = (f"{url},{at}/access.log,{at}/answers\n" for at, url in enumerate(urls))
        (folder / "joined.csv").write_text("site,logs,answers\n" + "".join(rows))
        (folder / "alone.csv").write_text("\n".join(urls))
        [ranges] = write_ranges(folder)["GPTBot"]
        options = ["--allow-private", "--offline", *(f"--ranges={x}={ranges}" for x in BOTS)]
        alone, joined = (
            measure(BOTSTANCE, "audit", f"{each}.csv", "--out", each, *options, cwd=folder)["s"]
            for each in ("alone", "joined")
        )
        for line in next(folder.glob("joined/runs/*/audits.jsonl")).read_text().splitlines():
            row = next(x for x in json.loads(line)["funnel"] if x["vendor"] == "OpenAI")
            if not (row["search_crawls"] and row["answers"] and row["visits"]):
                raise SystemExit(f"a client's log or answers were not joined: {row}")
    print(f"   {joined:.1f} s with logs and answers, {alone:.1f} s alone")
    return {RATIO: joined / alone}


def jobs():
    yield Limit(f"{CLIENTS} clients, each with {LINES:,} lines and answers", {RATIO: 2}, figures)
