"""A store in a scratch folder, and the commands that fill and read it."""

import pytest


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def run(cli, store):
    """Runs `census collect` into the store."""
    options = ["--out", store, "--allow-private", "--max-retry-wait", 0]
    return lambda *sources, **more: cli("census", "collect", *options, *sources, **more)


@pytest.fixture
def outcomes(cli, store):
    return lambda: {x["host"]: x["outcome"] for x in cli("census", "export", store).records}
