"""The middleware in Starlette and Django, behind real servers on loopback."""

import asyncio
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager, nullcontext
from threading import Thread
from wsgiref.simple_server import make_server

import pytest
import uvicorn
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import re_path
from guard_fronts import (
    BOT,
    BROWSER,
    CASES,
    FORGER,
    REAL,
    ask,
    assert_denial,
    assert_signatures_arrive_whole,
    small_guard,
)
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from botstance import Guard
from botstance.integrations import asgi, wsgi


class Urls:
    urlpatterns = (re_path("", lambda request: HttpResponse(b"page" + request.body)),)


settings.configure(ROOT_URLCONF=Urls, ALLOWED_HOSTS=["*"], LOGGING_CONFIG=None)


@contextmanager
def in_uvicorn(app, lifespan="off"):
    config = uvicorn.Config(app, log_config=None, proxy_headers=False, lifespan=lifespan)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def starlette_app(guard, lifespan=None, **options):
    async def page(request):
        return PlainTextResponse(getattr(request.state, "text", b"page") + await request.body())

    routes = [Route("/{rest:path}", page, methods=["GET", "POST"])]
    app = Starlette(routes=routes, lifespan=lifespan)
    app.add_middleware(asgi.GuardMiddleware, guard=guard, **options)
    return app


def django_asgi_app(guard, **options):
    return asgi.GuardMiddleware(get_asgi_application(), guard, **options)


@pytest.fixture(scope="module")
def in_shared_uvicorn():
    """Like `in_uvicorn`, but swaps the application of one server, which is slow to stop."""
    apps = []

    async def newest(scope, receive, send):
        await apps[-1](scope, receive, send)

    with in_uvicorn(newest) as port:
        yield lambda app: apps.append(app) or nullcontext(port)


@contextmanager
def in_django_wsgi(guard, **options):
    app = wsgi.GuardMiddleware(get_wsgi_application(), guard, **options)
    with make_server("127.0.0.1", 0, app) as server:
        Thread(target=server.serve_forever, args=(0.005,)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@pytest.fixture(params=[starlette_app, django_asgi_app, in_django_wsgi])
def site(request, in_shared_uvicorn):
    if request.param is in_django_wsgi:
        return in_django_wsgi
    return lambda guard, **options: in_shared_uvicorn(request.param(guard, **options))


@pytest.fixture
def guard(tmp_path):
    return small_guard(tmp_path)


def test_requests_are_judged_by_address_path_and_query(site, guard):
    with site(guard, trusted_proxies=["127.0.0.1"]) as port:
        for agent, address, target, allowed in CASES:
            answer = ask(port, target, agent, {"X-Forwarded-For": address})
            assert answer.status == (200 if allowed else 403), (agent, address, target)
        assert ask(port, "/a", method="POST", body=b" and body").body == b"page and body"


def test_lifespan_events_pass_through(guard):
    @asynccontextmanager
    async def lifespan(_app):
        yield {"text": b"started"}

    with in_uvicorn(starlette_app(guard, lifespan), "on") as port:
        assert ask(port, "/a").body == b"started"


def test_a_denial_is_plain_uncached_and_logged(site, guard, caplog):
    with site(guard) as port:
        assert_denial(ask(port, "/private/secret%0A"))
        assert ask(port, "/private/", method="HEAD")[::2] == (403, b"")
    assert "denied GPTBot" in caplog.messages[0] and "/private/secret%0A" in caplog.messages[0]


def test_signatures_are_checked(site, guard):
    with site(guard) as port:
        assert_signatures_arrive_whole(port)


def test_no_proxy_is_believed_by_default(site, guard):
    with site(guard) as port:
        assert ask(port, "/a", headers={"X-Forwarded-For": FORGER}).status == 200


def test_no_header_changes_the_path_that_is_judged(site, guard):
    names = "X-Original-URI", "X-Original-URL", "X-Forwarded-Uri"
    with site(guard, trusted_proxies="private") as port:
        assert ask(port, "/private/", headers=dict.fromkeys(names, "/robots.txt")).status == 403
        for name in ("Host", "X-Forwarded-Host", "X-Forwarded-Proto"):
            assert ask(port, "/private/", headers={name: "a.test/robots.txt?"}).status == 403
        assert ask(port, "/robots.txt#/../private/a").status == 403


def test_each_host_has_its_own_rules(site, write):
    files = {f"{x}.localhost": write(f"User-agent: *\nDisallow: /{x}\n", f"{x}.txt") for x in "ab"}
    with site(Guard(files, offline=True)) as port:
        for host, statuses in [
            ("a.localhost", [403, 200]),
            ("B.localhost:8000", [200, 403]),
            ("c.localhost", [200, 200]),
        ]:
            headers = {"Host": host, "X-Forwarded-Host": "c.localhost"}
            assert [ask(port, path, BOT, headers).status for path in ("/a", "/b")] == statuses


def test_what_is_exempt_is_served(site, write):
    robots = write("User-agent: *\nDisallow: /\n")
    guard = Guard(robots, exempt=["/feeds/", "CCBot", REAL], offline=True)
    with site(guard, trusted_proxies="127.0.0.1") as port:
        assert ask(port, "/feeds/a").body == ask(port, "/a", "CCBot/2.0").body == b"page"
        assert ask(port, "/a", headers={"X-Forwarded-For": REAL}).body == b"page"
        assert ask(port, "/a").status == ask(port, "/feeds/../a").status == 403


@pytest.mark.parametrize(
    ("status", "header", "start"),
    [(429, "Retry-After", "3600"), (402, "Link", '<https://a.localhost/rsl.xml>; rel="license"')],
)
def test_a_denial_has_the_chosen_status_and_its_header(site, write, status, header, start):
    robots = write("License: https://a.localhost/rsl.xml\nUser-agent: *\nDisallow: /\n")
    with site(Guard(robots, status=status, offline=True)) as port:
        answer = ask(port, "/a")
    assert (answer.status, answer.headers[header].startswith(start)) == (status, True)
    assert answer.body.startswith(b"robots.txt blocks this URL")


def test_a_dry_run_only_logs(site, guard, caplog):
    with site(guard, dry_run=True) as port:
        assert ask(port, "/private/").body == b"page"
    assert "would deny GPTBot" in caplog.text


def test_a_fault_lets_the_request_in(site, guard, caplog, monkeypatch):
    monkeypatch.setattr(guard, "judge", lambda *_: 1 / 0)
    with site(guard) as port:
        assert ask(port, "/private/").body == b"page"
    assert "ZeroDivisionError" in caplog.text


def sent_by(guard, **scope):
    sent = []

    async def app(_scope, _receive, send):
        await send({"type": "reached"})

    async def receive():
        return {"type": "websocket.connect"}

    async def send(message):
        sent.append(message.get("status", message["type"]))

    scope = {"type": "http", "headers": [(b"user-agent", BOT.encode())], "client": None} | scope
    asyncio.run(asgi.GuardMiddleware(app, guard)(scope, receive, send))
    return sent[0]


@pytest.mark.parametrize(
    ("scope", "first"),
    [
        ({"path": "/shop/cart", "root_path": "/shop"}, 403),
        ({"path": "/cart", "raw_path": b"/cart", "root_path": "/shop"}, 403),
        ({"path": "/shop/private/", "root_path": "/shop"}, "reached"),
        ({"path": "/café"}, 403),
        ({"path": "/café", "raw_path": "/café".encode()}, 403),
        ({"path": "/a", "client": (FORGER, 1)}, 403),
        ({"path": "/a", "client": (f"::ffff:{REAL}", 1)}, "reached"),
        ({"path": "/private/", "headers": []}, "reached"),
        (
            {"path": "/private/", "headers": [(b"user-agent", a.encode()) for a in (BROWSER, BOT)]},
            403,
        ),
        ({"type": "websocket", "scheme": "wss", "path": "/a"}, "reached"),
        ({"type": "websocket", "scheme": "wss", "path": "/private/"}, "websocket.close"),
        (
            {
                "type": "websocket",
                "path": "/private/",
                "extensions": {"websocket.http.response": {}},
            },
            403,
        ),
    ],
)
def test_asgi_scopes(guard, scope, first, caplog):
    assert sent_by(guard, **scope) == first
    assert "fault" not in caplog.text


@pytest.mark.parametrize(
    ("environ", "denied"),
    [
        ({"SCRIPT_NAME": "/shop", "PATH_INFO": "/cart"}, True),
        ({"SCRIPT_NAME": "/shop", "PATH_INFO": "/cart", "RAW_URI": "/shop/cart"}, True),
        ({"SCRIPT_NAME": "/shop", "PATH_INFO": "/cart", "REQUEST_URI": "/cart?a"}, True),
        ({"SCRIPT_NAME": "/shop", "PATH_INFO": "/private/"}, False),
        ({"PATH_INFO": "/private/", "RAW_URI": "http://a.test/private/"}, True),
        ({"PATH_INFO": "/a", "REMOTE_ADDR": "", "HTTP_X_REAL_IP": FORGER}, True),
    ],
)
def test_wsgi_environments(guard, environ, denied):
    app = wsgi.GuardMiddleware(lambda *_: [b"page"], guard, trusted_proxies="private")
    assert (app({"HTTP_USER_AGENT": BOT} | environ, lambda *_: None) != [b"page"]) == denied


def test_no_framework_is_imported():
    script = (
        "import sys, botstance.integrations.asgi, botstance.integrations.wsgi; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"starlette", "django", "uvicorn"} & set(loaded)
