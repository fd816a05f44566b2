"""The guard's fronts under wrk, each beside a bare server. A quarter of the requests are bots'."""

import atexit
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection
from ipaddress import ip_address
from pathlib import Path

import corpus
from commands import BOTSTANCE
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from timing import say

import botstance
from botstance.integrations.asgi import GuardMiddleware
from botstance.verification.list_formats import read_ranges

ROBOTS = Path(__file__).parents[1] / "examples" / "robots.txt"
ROUNDS = 15
REQUESTS = 1600
# Browsers of many versions, so that no cache of a few User-Agents flatters the guard.
BROWSERS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.{}.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 "
    "(KHTML, like Gecko) Version/18.{} Mobile/15E148 Safari/604.1",
)
# Each with its real list. One request in four of these is forged.
LISTS = {
    "Googlebot": "googlebot",
    "GPTBot": "gptbot",
    "bingbot": "bingbot",
    "ClaudeBot": "anthropic",
    "OAI-SearchBot": "oai-searchbot",
    "PerplexityBot": "perplexitybot",
    "ChatGPT-User": "chatgpt-user",
    "Amazonbot": "amazonbot",
}
OTHER_BOTS = (
    "Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)",
    "facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)",
)
SCRIPT = """
local requests, at = {}, 0
function init()
  for number, each in ipairs({ROWS}) do
    requests[number] = wrk.format("GET", "/?page=" .. number, {
      ["User-Agent"] = each[1],
      ["X-Forwarded-For"] = each[2],
      ["Accept"] = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
      ["Accept-Language"] = "en-GB,en;q=0.9",
      ["Accept-Encoding"] = "gzip, deflate, br",
      ["Sec-Fetch-Mode"] = "navigate",
    })
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
"""


@cache
def lists():
    """Copies of the real lists by token, since a file that is over a week old proves nothing."""
    if not (folder := os.environ.get("GUARDING_LISTS")):
        folder = os.environ["GUARDING_LISTS"] = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, folder)
        for name in LISTS.values():
            shutil.copyfile(corpus.DATA / "ipranges" / f"{name}.json", Path(folder, name))
    return {token: Path(folder, name) for token, name in LISTS.items()}


def range_options():
    return [each for token, path in lists().items() for each in ("--ranges", f"{token}={path}")]


@cache
def script():
    chance, registry, rows = random.Random(1), botstance.load_registry(), []
    ranges = {token: read_ranges(path.read_text(), token) for token, path in lists().items()}
    for number in range(REQUESTS):
        agent, address = chance.choice(BROWSERS).format(number), f"203.0.113.{number % 250}"
        if number % 4 == 0 and (agent := chance.choice([*LISTS, *OTHER_BOTS])) in LISTS:
            if chance.random() < 0.75:
                address = ip_address(chance.choice(ranges[agent])[0])
            header = registry[agent].user_agent or f"Mozilla/5.0 (compatible; {agent}/1.0)"
            agent = header.replace("W.X.Y.Z", f"140.0.{number}.0")
        rows.append(f'{{"{agent}", "{address}"}}')
    return SCRIPT.replace("ROWS", ",".join(rows))


@dataclass
class Share:
    """A guarded server must keep `least` of a bare one's rate. Each is started to give its port."""

    name: str
    least: float
    guarded: Callable[[], AbstractContextManager[int]]
    bare: Callable[[], AbstractContextManager[int]]

    def run(self):
        with self.guarded() as ours, self.bare() as theirs:
            if not denies_a_closed_path(ours):
                raise SystemExit(f"{self.name}: the guard is not at work")
            # Short rounds, with the first place taken in turns, so that both meet the same noise.
            rounds = [
                {port: rate(port) for port in ((ours, theirs) if number % 2 else (theirs, ours))}
                for number in range(ROUNDS + 1)
            ][1:]
        shares = [each[ours] / each[theirs] for each in rounds]
        share = statistics.median(shares)
        met = say(f"{self.name}: {share:.1%}, target {self.least:.0%}", share >= self.least)
        guarded, bare = (statistics.median(r[port] for r in rounds) for port in (ours, theirs))
        print(
            f"   {guarded:,.0f} against {bare:,.0f} requests a second; "
            f"rounds from {min(shares):.0%} to {max(shares):.0%}"
        )
        return met


def denies_a_closed_path(port):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/", headers={"User-Agent": "GPTBot/1.2"})
    return connection.getresponse().status == 403


def rate(port):
    """Requests a second, over one second. A timeout or many refusals end the benchmark."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
        file.write(script())
        file.flush()
        command = ["wrk", "-t1", "-c16", "-d1s", "-s", file.name, f"http://127.0.0.1:{port}"]
        output = subprocess.check_output(command, text=True)
    refused = re.search(r"Non-2xx or 3xx responses: (\d+)", output)
    sent = int(re.search(r"(\d+) requests in", output)[1])
    if (refused and int(refused[1]) > sent / 4) or "Socket errors" in output:
        raise SystemExit(output)
    return float(re.search(r"Requests/sec:\s*([\d.]+)", output)[1])


@contextmanager
def started(command_at):
    """The port of a server whose command `command_at` makes from that port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command_at(port))), **quiet) as process:
        try:
            while not is_listening(port):
                if process.poll() is not None:
                    raise SystemExit(f"{process.args[0]} did not start")
                time.sleep(0.05)
            yield port
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def bare_app():
    async def page(_request):
        return PlainTextResponse("A page.")

    return Starlette(routes=[Route("/", page)])


def guarded_app():
    return GuardMiddleware(bare_app(), botstance.Guard(ROBOTS, ranges=lists(), offline=True))


def starlette(factory):
    uvicorn = [sys.executable, "-m", "uvicorn", "--app-dir", Path(__file__).parent, "--factory"]
    options = ["--log-level", "error", "--no-access-log", f"guarding:{factory}"]
    return lambda: started(lambda port: [*uvicorn, *options, "--port", port])


def service():
    command = [BOTSTANCE, "guard", "serve", "--robots", ROBOTS, "--offline", *range_options()]
    return started(lambda port: [*command, "--port", port])


def big_real_file():
    """Of the real files that close the root to GPTBot, the one with the most rules."""
    bodies = sorted(corpus.robots_files().values(), key=lambda body: -body.count(b"llow:"))
    return next(body for body in bodies if not botstance.parse(body).allowed("/", "GPTBot"))


@contextmanager
def nginx(robots=None, http="", server=""):
    """One nginx process that serves a small file, under the exported rules if there is a file."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "a.html").write_text("A page.")
        if robots:
            (folder / "robots.txt").write_bytes(robots)
            export = [BOTSTANCE, "guard", "export", "nginx", "--robots", "robots.txt", "--offline"]
            subprocess.check_output([*export, *range_options(), "--out", "."], cwd=folder)
            http, server = "include http.conf;", "include server.conf;"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")

        def command(port):
            (folder / "nginx.conf").write_text(f"""
                daemon off; master_process off; pid nginx.pid; events {{}}
                http {{
                    access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)} {http}
                    set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For;
                    server {{ listen 127.0.0.1:{port}; {server} root .; try_files /a.html =404; }}
                }}
            """)
            program = shutil.which("nginx") or "/usr/sbin/nginx"
            return [program, "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]

        with started(command) as port:
            yield port


@contextmanager
def forward_auth():
    """nginx and the service, joined as the manual says."""
    page = (ROBOTS.parents[1] / "docs" / "reference" / "guard-fronts.md").read_text("utf-8")
    http, server = re.findall(r"```nginx\n(.*?)```", page, re.DOTALL)[:2]
    with service() as port, nginx(None, http.replace("8310", str(port)), server) as front:
        yield front


def jobs():
    yield Share("nginx with a big file's rules", 0.9, lambda: nginx(big_real_file()), nginx)
    bare = starlette("bare_app")
    yield Share("a Starlette route behind the middleware", 0.95, starlette("guarded_app"), bare)
    yield Share("guard serve beside a bare Starlette route", 0.8, service, bare)
    yield Share("nginx with forward-auth, which has no target", 0, forward_auth, nginx)
