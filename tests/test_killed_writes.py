"""Each command that writes, killed with SIGKILL in the middle of each write in turn."""

import os
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from servers import ROBOTS, Site, reply
from vendor_world import vendor_world

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")

# Every write ends in fsync. The chosen one keeps half of its bytes, and the process dies there.
DYING = """
import itertools, os, signal, sys
from botstance.cli import main

# Arrow would load pandas at every start, only because the tests have it.
class Absent:
    def find_spec(name, *_):
        if name == "pandas":
            raise ImportError(name)

sys.meta_path.insert(0, Absent)
fatal, writes = int(sys.argv.pop(1)), itertools.count()

def fsync(descriptor):
    if next(writes) == fatal:
        os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)

os.fsync = fsync
main()
"""
OLD = "User-agent: *\nDisallow: /old\nDisallow: /old\n"
LOG = '192.0.2.7 - - [04/Mar/2025:07:06:07 +0200] "GET / HTTP/1.1" 200 5 "-" "GPTBot/1.2"\n'
COLLECT = "census collect hosts.txt -o store --allow-private"
FILTER = "filter hosts.txt --census store --agent GPTBot -o old.txt"
WATCH = "watch {site} --store store --allow-private --feed feed.xml"
RANGES = "ranges update GPTBot --registry {registry}"
# A command to run first, the one to kill, and what a file holds once that has been run again.
CASES = {
    "apply": ("", "apply old.txt --refuse training --write", "old.txt", "GPTBot"),
    "lint": ("", "lint old.txt --fix", "old.txt", "/old"),
    "init": ("", "init --refuse training -o old.txt --force", "old.txt", "training"),
    "logs": ("", "logs access.log --offline -o old.txt", "old.txt", "GPTBot"),
    "audit": ("", "audit {site} --save old.txt", "old.txt", "audit capture"),
    "filter": (COLLECT, FILTER, "old.txt", "drop"),
    "report": (COLLECT, "census report store -o old.txt", "old.txt", "GPTBot"),
    "collect": ("", COLLECT, "store/manifest.json", "bodies"),
    "watch": (WATCH, WATCH, "feed.xml", "CCBot"),
    "ranges": (RANGES, RANGES, "cache/**/*.json", "198.51.100.0/24"),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_kill_loses_nothing_and_a_rerun_finishes(cli, tmp_path, monkeypatch, case):
    first, command, result, wanted = case
    start = tmp_path / "start"
    start.mkdir()
    monkeypatch.chdir(start)
    monkeypatch.setenv("BOTSTANCE_CACHE", "cache")
    routes = {"/robots.txt": reply(), "/": reply(b"<p>Hello")}
    with Site(routes) as site, vendor_world(tmp_path) as world:
        first, command = (
            each.format(site=site.url, registry=world.path).split() for each in (first, command)
        )
        for name, text in {"old.txt": OLD, "access.log": LOG, "hosts.txt": site.url}.items():
            Path(name).write_text(text)
        assert not first or cli(*first).status == 0
        site.routes["/robots.txt"] = reply(ROBOTS + b"User-agent: CCBot\nDisallow: /\n")
        world.publish("GPTBot", "198.51.100.0/24")
        before = contents(result)
        for fatal in count():
            monkeypatch.chdir(shutil.copytree(start, tmp_path / str(fatal)))
            dying = [sys.executable, "-c", DYING, str(fatal), *command]
            environment = os.environ | {"TMPDIR": str(tmp_path)}
            ended = subprocess.run(dying, capture_output=True, env=environment, check=False)
            if ended.returncode != -signal.SIGKILL:
                break
            # Only a store's manifest and a feed are followed by further writes.
            assert contents(result) == before or contents(result).endswith((b"}\n", b"</feed>\n"))
            for path in Path().rglob(".botstance-*.tmp"):
                os.utime(path, (0, 0))
            rerun = cli(*command)
            assert rerun.status in (0, 1), rerun.err
            assert contents(result) != before
            assert wanted.encode() in contents(result)
            assert not list(Path().rglob(".botstance-*.tmp"))
            if "store" in command:
                query = "SELECT max(size) > 0 AS whole FROM bodies"
                assert cli("census", "sql", "store", query, "--format", "json").records[0]["whole"]
        assert fatal > 0, ended.stderr


def contents(pattern):
    return b"".join(path.read_bytes() for path in Path().glob(pattern))
