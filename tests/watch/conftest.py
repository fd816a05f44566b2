import json

import pytest
from servers import Site, reply

from botstance.watch.deep import round as deep_round
from botstance.watch.deep import scanner

FEW_CRAWLERS = ("Googlebot", "bingbot", "OAI-SearchBot", "Claude-SearchBot", "ClaudeBot", "GPTBot")


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(deep_round, "PAUSES", (0, 0))
    monkeypatch.setattr(scanner, "SPACING", 0.001)
    monkeypatch.delenv("BOTSTANCE_WEBHOOK", raising=False)


@pytest.fixture
def all_crawlers():
    """For a test of the number of requests, or of the crawlers' turns."""


@pytest.fixture(autouse=True)
def few_crawlers(request, monkeypatch):
    """Deep rounds ask as these alone, since most of a round's time goes on its probes."""

    def few(agents):
        return lambda registry: {x: y for x, y in agents(registry).items() if x in FEW_CRAWLERS}

    if "all_crawlers" not in request.fixturenames:
        for name in ("probe_agents", "search_agents"):
            monkeypatch.setattr(scanner, name, few(getattr(scanner, name)))


@pytest.fixture
def web(monkeypatch):
    """A proxy that is every `http://NAME.test`. `answers` maps a name to its response."""

    def answer(request):
        name = request.path.split("/")[2].removesuffix(".test")
        if name != "hook":
            return server.answers.get(name, server.answers.get("*"))
        body = request.stream.read(int(request.headers["Content-Length"]))
        response = server.replies.pop(0) if server.replies else reply(b"ok")
        if response.startswith(b"HTTP/1.1 200"):
            server.texts.append(json.loads(body)["text"])
        return response

    with Site() as server:
        server.answer, server.answers, server.replies, server.texts = answer, {}, [], []
        monkeypatch.setenv("http_proxy", server.url)
        yield server
