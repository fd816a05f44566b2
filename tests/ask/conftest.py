import ssl

import pytest

from botstance.ask.api_requests import send_plan
from botstance.ask.records import AskedQuestion
from botstance.ask.run_folder import load_runs
from botstance.ask.run_plan import choose_assistants, plan_run


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch):
    """Each SDK would spend 30 ms on loading them, and no server here speaks TLS."""
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *_, **__: None)


@pytest.fixture
def ask(vendors, tmp_path):
    """Asks through the real SDKs, and returns the answers of the folder's last run."""

    def run(names="", count=1, timeout=20, rate=60_000, **options):
        questions = [AskedQuestion(f"Question {number}?") for number in range(count)]
        rates = {each.name: rate for each in choose_assistants(names)}
        assistants = choose_assistants(names, rates=rates)
        send_plan(plan_run(tmp_path / "out", questions, assistants, repeats=1, **options), timeout)
        return load_runs(tmp_path / "out")[-1].answers

    return run
