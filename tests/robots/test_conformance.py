"""The readings against outside answers on real files."""

from datetime import date
from functools import cache

import real_data
from sweeps import sampled

from botstance import load_registry
from botstance.stance.explain import explain
from botstance.stance.judge import Judge
from botstance.stance.parsed import parse_file


def verdicts(body, reading, url, agent):
    """The three routes to a verdict: the first question, the index and the explanation."""
    robots = parse_file(body, reading)
    first = robots.allowed(url, agent)
    return {first, explain(robots, url, agent).allowed, robots.allowed(url, agent)}


def test_google_reading_meets_googles_spec_suite():
    cases = real_data.cases("google-spec.jsonl")
    wrong = [
        c["id"]
        for c in cases
        if verdicts(c["body"], "google", c["url"], c["agent"]) != {c["allowed"]}
    ]
    assert (len(cases), wrong) == (146, [])


def test_standard_and_google_readings_meet_the_field_cases():
    cases = real_data.cases("field-cases.jsonl")
    wrong = [
        (case["id"], reading)
        for case in cases
        for reading, key in (("standard", "allowed"), ("google", "google_allowed"))
        if verdicts(case["body"], reading, case["url"], case["agent"]) != {case[key]}
    ]
    assert (len(cases), wrong) == (63, [])


@sampled(37)
def test_google_reading_gives_every_verdict_of_googles_matcher(part):
    files = real_data.robots_files()
    parsed = cache(lambda name: parse_file(files[name], "google"))
    rows = real_data.table("google-verdicts.tsv.xz")
    wrong = [
        r
        for r in rows[part]
        if parsed(r["file"]).allowed(r["url"], r["agent"]) != (r["allowed"] == "1")
    ]
    assert (len(rows), wrong[:5]) == (95_728, [])


@sampled(11)
def test_access_levels_equal_a_separate_implementation(part):
    files = real_data.robots_files()
    rows = real_data.table("access.tsv.xz")
    wrong = []
    judged = cache(lambda name: Judge(parse_file(files[name]), date(2027, 1, 1)))
    for row in rows[part]:
        judge = judged(row["file"])
        token = load_registry()[row["agent"]]
        flags = (
            judge.robots.allowed("/", token.token),
            judge.is_named(token),
            judge.naming_matters(token),
        )
        ours = judge.level(token), *(str(int(flag)) for flag in flags)
        if ours != (row["access"], row["root_allowed"], row["named"], row["naming_matters"]):
            wrong.append((row, ours))
    assert (len(rows), wrong[:5]) == (4_149, [])


@sampled(60)
def test_every_real_file_survives_a_round_trip(part):
    bodies = list(dict.fromkeys(real_data.robots_files().values()))[part]
    assert [body[:80] for body in bodies if parse_file(body).to_bytes() != body] == []
