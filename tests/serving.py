"""The real `botstance serve`, as a process on loopback.

@pytest.fixture(scope="module")
def server():
    with serving("--allow-private") as running:
        yield running
"""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from email.message import Message
from http.client import HTTPConnection
from typing import NamedTuple


class Answer(NamedTuple):
    status: int
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server(NamedTuple):
    url: str
    """With no slash at its end."""
    port: int
    process: subprocess.Popen

    def request(self, method, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, path, **fields):
        return self.request("POST", path, json.dumps(fields), {"Content-Type": "application/json"})

    def finished_audit(self, audit_id):
        while (answer := self.get(f"/api/audits/{audit_id}")).json["state"] == "running":
            time.sleep(0.05)
        return answer


def serving(*options, command="serve", **popen):
    return started("-Pm", "botstance", *command.split(), "--port", 0, *options, **popen)


@contextmanager
def started(*words, **popen):
    """Python run with these arguments, as a server that prints its URL."""
    # A fixture of wide scope starts before the one that cleans each test's environment.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().endswith("_PROXY") and name != "BOTSTANCE_REGISTRY"
    }
    with subprocess.Popen(
        [sys.executable, *map(str, words)],
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
        **popen,
    ) as process:
        try:
            found = re.search(r"http://\S+:(\d+)", process.stdout.readline())
            assert found, "the server did not start"
            yield Server(found[0], int(found[1]), process)
        finally:
            # Only the web tester has workers to end, and an orderly stop takes 0.2 s.
            process.kill() if "guard" in words else process.terminate()
