"""Compare a real server that runs exported rules with `Guard`, request by request."""

import http.client
import random
import re
import socket
from typing import NamedTuple

import real_data
from nginx import FRONT_CONTROLLER, run_nginx
from web_servers import run_apache, run_caddy

from botstance import Guard
from botstance.errors import InputError
from botstance.guard.export import dialect_of
from botstance.guard.export.build import model_of
from botstance.registry import load_registry

LISTS = {
    "GPTBot": "192.0.2.0/25\n2001:db8:1::/48\n",
    "Googlebot": "192.0.2.64/26\n198.51.100.0/24\n",
    "ClaudeBot": "192.0.2.0/24\n",
}
STRANGER = "203.0.113.9"
ADDRESSES = ("192.0.2.7", "192.0.2.70", "2001:db8:1::5", "2001:db8:2::5", "10.1.2.3", STRANGER)
CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/131.0.0.0 Safari/537.36"
)
BROWSERS = (
    CHROME,
    "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 "
    "(KHTML, like Gecko) Version/18.1 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (Linux; Android 11; CUBOT KingKong 5) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/120.0.0.0 Mobile Safari/537.36 [Pinterest/Android]",
)
SAMPLES = [each.user_agent for each in load_registry().tokens if each.user_agent]
FORMS = ("{}", "{}/1.0", "Mozilla/5.0 (compatible; {}/2.1; +https://example.com/bot)")


class Request(NamedTuple):
    target: str
    agent: str
    address: str = STRANGER


def guard_for(robots, folder, lists=LISTS, **options):
    """A guard that knows only these lists of addresses, each a text or a path."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "robots.txt").write_bytes(robots.encode() if isinstance(robots, str) else robots)
    ranges = dict(lists)
    for token, text in lists.items():
        if isinstance(text, str):
            ranges[token] = folder / f"{token}.txt"
            ranges[token].write_text(text)
    return Guard(folder / "robots.txt", ranges=ranges, offline=True, cache_dir=folder, **options)


def export(server, guard, out, **options):
    files, _ = dialect_of(server).export(model_of(guard.rules, guard.verifier, **options))
    out.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (out / name).write_text(text, "utf-8")
    return out


def answer(site, request, extra="", peer="X-Forwarded-For"):
    """The response, with its `body`, to a target that is sent byte for byte."""
    head = (
        f"GET {request.target} HTTP/1.1\r\nHost: localhost\r\nUser-Agent: {request.agent}\r\n"
        f"{peer}: {request.address}\r\nConnection: close\r\n{extra}\r\n"
    )
    with socket.create_connection(("127.0.0.1", site.port), timeout=10) as connection:
        connection.sendall(head.encode(errors="surrogateescape"))
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            response.body = response.read()
            return response


def in_nginx(out, folder, site=FRONT_CONTROLLER, http=""):
    real_address = "set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For;"
    http = f"{real_address} include {out}/http.conf; {http}"
    return run_nginx(f"include {out}/server.conf;", folder, site, http)


def in_caddy(out, folder):
    rules = out / "site.caddy"
    # Every client here is on loopback, so its address has to come from a header.
    rules.write_text(rules.read_text().replace("not remote_ip ", "not remote_ip forwarded "))
    return run_caddy(f"import {rules}", folder)


def in_apache(out, folder):
    rules = f"""
        RemoteIPHeader X-Forwarded-For
        Header always set Botstance-Would-Deny %{{botstance}}e env=botstance
        Include {out}/site.conf
    """
    return run_apache(rules, folder, ("setenvif", "headers", "remoteip"))


def running(server, guard, folder, **options):
    """A real server with the guard's rules. It takes the client's address from X-Forwarded-For."""
    runner = {"nginx": in_nginx, "caddy": in_caddy, "apache": in_apache}[server]
    return runner(export(server, guard, folder / "rules", **options), folder)


def denies(guard, request):
    return not guard.decide(request.address, request.target, {"User-Agent": request.agent}).allowed


def differences(site, guard, requests):
    """The requests on which the two disagree, each with the server's status.

    A target that the server itself refuses as malformed reaches no rule.
    """
    found = []
    for request in requests:
        status = answer(site, request).status
        if status != 400 and (status >= 500 or (status == 403) != denies(guard, request)):
            found.append((request, status))
    return found


def real_guards(folder, count=200, seed=1):
    """A guard, and a folder to work in, for each of so many real files that close something."""
    bodies = sorted(set(real_data.robots_files().values()))
    random.Random(seed).shuffle(bodies)
    for number, body in enumerate(bodies):
        if count and re.search(rb"(?im)^disallow: */", body):
            try:
                guard = guard_for(body, folder / str(number))
            except InputError:
                continue
            count -= 1
            yield guard, folder / str(number)


def drawn_requests(guard, count=40, seed=1, dotted=True):
    """Requests on and near the file's own patterns, by the bots that it names and by others."""
    chance = random.Random(seed)
    robots = guard.rules.robots
    names = [line.token() for line in robots.agent_lines() if line.token() not in ("", "*")]
    for _ in range(count):
        named = chance.choice(FORMS).format(chance.choice([*names[:400], *LISTS]))
        agent = chance.choice(
            [named] * 5 + [chance.choice(SAMPLES)] * 2 + [chance.choice(BROWSERS)]
        )
        rules = robots.binding(agent).rules.rules()
        pattern = chance.choice(rules).pattern if rules else "/"
        target = _near(pattern if len(pattern) < 400 else "/", chance)
        yield Request(_respelt(target, chance, dotted), agent, chance.choice(ADDRESSES))


def _near(pattern, chance):
    fillers = ("", "x", "a/b", "%2e", "%c3%a9", "é", "?q=1")
    path = re.sub(r"\*", lambda _: chance.choice(fillers), pattern.removesuffix("$"))
    path = path[: -1 if chance.random() < 0.15 else None]
    path += chance.choice(("", "", "", "/", "x", "/page.html", "?a=1"))
    return path if path.startswith("/") else f"/{path}"


def _respelt(target, chance, dotted):
    def escaped(piece):
        if piece[0].startswith("%"):
            return piece[0].lower()
        return f"%{ord(piece[0]):02x}" if chance.random() < 0.3 else piece[0]

    if chance.random() < 0.4:
        target = re.sub(r"%\w\w|[A-Za-z0-9._~-]", escaped, target)
    if dotted and chance.random() < 0.3:
        place = chance.choice([each.start() for each in re.finditer("/", target)])
        detour = chance.choice(("/.", "/x/..", "/", "/x/y/%2e%2E/.%2e", "/x%2F..", "/x//.."))
        target = target[:place] + detour + target[place:]
    return target
