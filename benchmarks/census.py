"""Whole processes: from saved files to a census report, and a report on a million hosts."""

import random
import shutil
import sys
import tempfile
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from commands import BOTSTANCE, measure, run
from corpus import robots_files
from timing import Job, Limit

from botstance.census.parquet_files import JUDGED
from botstance.census.rows import Entry
from botstance.census.writer import open_writer
from botstance.registry import load_registry
from botstance.stance.capture import Capture, Failure

# What a census script does with Protego: nine tokens, the root and one deep path.
PROTEGO = """
import sys
from collections import Counter
from pathlib import Path
from protego import Protego

TOKENS = '''GPTBot ClaudeBot Google-Extended Applebot-Extended CCBot Bytespider PerplexityBot
anthropic-ai OAI-SearchBot'''.split()
counts = Counter()
for path in Path(sys.argv[1]).rglob("*.txt"):
    robots = Protego.parse(path.read_bytes().decode("utf-8", "replace"))
    for token in TOKENS:
        urls = ("https://example.com/", "https://example.com/some/deep/path/page")
        counts[token, *(robots.can_fetch(url, token) for url in urls)] += 1
print(counts)
"""
_BATCH = 5_000


def synthetic_entry(number, chance, bodies, tokens):
    """Three sites in four serve a real file. Half of those make it unique, some with new groups."""
    host = f"www.site-{number}.example"
    url = f"https://{host}/robots.txt"
    headers = tuple((f"X-Header-{each}", f"{chance.getrandbits(40):x}") for each in range(10))
    seen = {"url": url, "final_url": url, "fetched_at": datetime(2026, 1, 1, tzinfo=UTC)}
    luck = chance.random()
    if luck < 0.1:
        capture = Capture(failure=Failure.DNS, **seen)
    elif luck < 0.25:
        capture = Capture(b"<html>Error</html>", status=chance.choice([403, 404, 503]), **seen)
    else:
        body = chance.choice(bodies)
        if luck > 0.625:
            body += f"\nSitemap: https://{host}/sitemap.xml\n".encode()
        if luck > 0.97:
            names = [*chance.sample(tokens, 3), f"bot-{number}"]
            body += "".join(f"User-agent: {name}\nDisallow: /\n" for name in names).encode()
        capture = Capture(body, status=200, headers=headers, **seen)
    return Entry(host, "https", capture, number + 1, {"sector": f"sector-{number % 8}"})


def synthesise(folder, hosts):
    chance = random.Random(0)
    bodies = list(robots_files().values())
    tokens = [token.token for token in load_registry().tokens]
    with open_writer(folder) as writer:
        for start in range(0, hosts, _BATCH):
            numbers = range(start, min(start + _BATCH, hosts))
            writer.append([synthetic_entry(each, chance, bodies, tokens) for each in numbers], "-")


def jobs():
    with tempfile.TemporaryDirectory() as scratch:
        files, store = Path(scratch, "files"), Path(scratch, "store")
        for name, body in robots_files().items():
            (files / name).parent.mkdir(parents=True, exist_ok=True)
            (files / name).write_bytes(body)

        def from_files_to_tables():
            shutil.rmtree(store, ignore_errors=True)
            run(BOTSTANCE, "census", "collect", *sorted(files.iterdir()), "--out", store)
            run(BOTSTANCE, "census", "report", store, "--full")

        yield Job(
            f"census of {len(robots_files()):,} saved files, collected and reported",
            4,
            ours=from_files_to_tables,
            peers={
                "Protego, 9 tokens x 2 paths": lambda: run(sys.executable, "-c", PROTEGO, files)
            },
        )

        few, kept = Path(scratch, "few"), Path(scratch, "kept")
        few.mkdir()
        for number, body in enumerate(random.Random(0).sample([*robots_files().values()], 1_000)):
            (few / f"site-{number}.example.txt").write_bytes(body)
        run(BOTSTANCE, "census", "collect", few, "--out", kept)

        def unjudged_report():
            shutil.rmtree(kept / JUDGED, ignore_errors=True)
            run(BOTSTANCE, "census", "report", kept)

        yield Job(
            "census report on 1,000 sites",
            1,
            ours=unjudged_report,
            peers={"Protego": lambda: run(sys.executable, "-c", PROTEGO, few)},
            rounds=9,
        )

        @cache
        def first_report(hosts):
            """With one worker, all the memory is in the one process that is measured."""
            shutil.rmtree(store, ignore_errors=True)
            synthesise(store, hosts)
            return measure(BOTSTANCE, "census", "report", store, "--full", "--workers", "1")

        yield Limit("census report on a million hosts", {"MB": 1024}, lambda: first_report(10**6))
        yield Limit(
            "census report on ten times the hosts",
            {"times as long": 12},
            lambda: {"times as long": first_report(10**6)["s"] / first_report(10**5)["s"]},
        )
