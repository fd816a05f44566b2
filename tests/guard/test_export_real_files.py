"""Exported rules agree with the guard on real robots.txt files."""

from itertools import cycle

import pytest
from agreement import denies, differences, drawn_requests, real_guards, running
from rules_language import blocker

from botstance.guard.export.build import model_of
from botstance.guard.export.cloudflare import DIALECT

SERVERS = ("nginx", "apache", "caddy")


@pytest.mark.parametrize("count", [3, pytest.param(200, marks=pytest.mark.sweep)])
def test_the_servers_agree_with_the_guard(count, tmp_path):
    """The servers take turns, since they share the regexes that depend on the file."""
    guards = enumerate(real_guards(tmp_path, count))
    for (seed, (guard, folder)), server in zip(guards, cycle(SERVERS)):
        with running(server, guard, folder) as site:
            assert differences(site, guard, drawn_requests(guard, seed=seed)) == [], folder
        assert server != "nginx" or (folder / "output.log").read_text() == ""


@pytest.mark.parametrize("count", [6, pytest.param(60, marks=pytest.mark.sweep)])
def test_cloudflare_blocks_only_what_the_guard_denies(count, tmp_path):
    denied, blocked = 0, {"any-plan.txt": 0, "business.txt": 0}
    for seed, (guard, folder) in enumerate(real_guards(tmp_path, count)):
        requests = {each: denies(guard, each) for each in drawn_requests(guard, seed=seed)}
        denied += sum(requests.values())
        for file, text in DIALECT.export(model_of(guard.rules, guard.verifier)).files.items():
            stopped = list(filter(blocker(text), requests))
            assert [each for each in stopped if not requests[each]] == [], folder
            blocked[file] += len(stopped)
    assert blocked["business.txt"] >= blocked["any-plan.txt"] > denied / 2
