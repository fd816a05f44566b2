import io
import json
import os
import signal
import sys
from typing import NamedTuple

import pytest
from assistant_server import AssistantServer
from hypothesis import settings
from ray_cluster import run_cluster

from botstance.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# The packaged registry ages, and the tests must not.
os.environ["BOTSTANCE_REGISTRY_DAYS"] = "0"
# Without bytecode, each process that a test starts would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# No test cuts the power, and thousands of waits for the disk add up.
os.fsync = lambda descriptor: None
# A shell's background job ignores Ctrl-C, and so would each command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

OF_COMPILED_MODULES = (
    *("robots/", "stance/", "registry/", "logs/", "filtering/", "edit/"),
    *("guard/test_guard_decisions", "census/test_census_judging", "integrations/"),
    *("test_public_api", "test_released_library"),
)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """The user's own proxies, colours and registry must not reach a test."""
    for name in list(os.environ):
        upper = name.upper()
        if upper.endswith(("_PROXY", "_COLOR")) or upper in ("BOTSTANCE_REGISTRY", "COLUMNS"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def cache_folder(monkeypatch, tmp_path_factory, request):
    """No test reads or writes the user's cache. The folder is made by whoever first writes."""
    folder = tmp_path_factory.getbasetemp() / "caches" / str(id(request.node))
    monkeypatch.setenv("BOTSTANCE_CACHE", str(folder))
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        name = item.nodeid.removeprefix("tests/")
        # Starting Ray is slow, and the census's test already sends it compiled code.
        repeats_ray = "::test_ray_data" in name or "::test_every_engine" in name
        if name.startswith(OF_COMPILED_MODULES) and not repeats_ray:
            item.add_marker("compiled")


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the ids, and packed bytes hold the time at which they were made."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"nothing may skip in CI: {report.longrepr}"
    return report


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process. `stdin` is text or bytes."""

    def run(*arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        buffer = io.BytesIO(data)
        buffer.name = "<stdin>"
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(buffer))
        monkeypatch.setattr(sys, "argv", ["botstance", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes in a scratch folder, and returns the path."""

    def save(content, name="robots.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def vendors(monkeypatch):
    """The assistants' APIs on loopback, with made-up keys and base URLs in the environment."""
    with AssistantServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def ray_cluster():
    with run_cluster() as cluster:
        yield cluster


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def prose(self):
        """The output with its wrapping and padding undone."""
        return " ".join(self.out.split())
