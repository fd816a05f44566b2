"""What holds for all rules: their examples, their pages, and any bytes at all."""

import re
import runpy
from pathlib import Path

import pytest
from hypothesis import strategies as st
from lint_helpers import AS_OF, findings, judged, repaired
from sweeps import generated

from botstance.edit.splice import spliced
from botstance.lint.repairs import fix
from botstance.lint.rules import LINT_RULES
from botstance.lint.runner import problems
from botstance.render import terminal
from botstance.stance.parsed import parse_file

DOCS = Path(__file__).parents[2] / "docs"
each_rule = pytest.mark.parametrize("rule", LINT_RULES.rules.values(), ids=LINT_RULES.rules)
REPAIRABLE = [
    name
    for name, rule in LINT_RULES.rules.items()
    if any(finding.fixable for finding in findings(rule.bad, name))
]
PIECES = [
    *(b"User-agent: ", b"Disallow: ", b"Allow:", b"Sitemap: ", b"Crawl-delay: ", b"License: "),
    *(b"Content-Signal: ", b"Content-Usage: ", b"Disalow ", b"User-agnet: ", b"DisallowX:"),
    *(b"\nUser-agent: ", b"\nDisallow: /", b"\nAllow: /", b"\n", b"\n", b"\r\n", b"\r", b" "),
    *(b"GPTBot", b"CCBo", b"Claude", b"*", b"/", b"$", b"a", b"%", b",", b":", b"#", b"5s", b"\\n"),
    *(b"\0", b"\xff", b"\xfe", b"\xef\xbb\xbf", b"\xc2\xa0", b"\xc5\xbf", b"<p>", b"https://a"),
    *(b"train-ai=n", b"# botstance: ignore[", b"]"),
]


@each_rule
def test_the_bad_example_sets_the_rule_off(rule):
    found = findings(rule.bad, rule.name)
    assert {finding.rule for finding in found} == {rule.name}
    assert all(finding.message and finding.fix for finding in found)


@each_rule
def test_what_the_pages_show_has_no_flag_and_says_blocked(rule):
    said = [text for each in findings(rule.bad, rule.name) for text in (each.message, each.fix)]
    text = " ".join([rule.title, rule.why, *said])
    assert re.findall(r"--[a-z]+|\b(?:close[sd]|disallow(?:s|ed))\b", text) == []


@each_rule
def test_the_good_example_does_not_and_is_well_formed(rule):
    assert findings(rule.good, rule.name) == []
    assert [each for each in findings(rule.good, "form") if each.severity != "note"] == []


@pytest.mark.parametrize("name", REPAIRABLE)
def test_the_repair_clears_the_finding_and_passes_the_proof(name):
    bad = LINT_RULES.rules[name].bad
    assert findings(repaired(bad, name), name) == []
    fixed = fix(parse_file(bad), AS_OF, LINT_RULES.selection([name]), unsafe=True)
    assert (fixed.held_back, findings(fixed.body, name)) == ([], [])


def test_the_pages_are_fresh(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    terminal.width.cache_clear()
    expected = runpy.run_path(str(DOCS / "rule_pages.py"))["pages"]()
    written = {page.name: page.read_text("utf-8") for page in (DOCS / "rules").glob("*.md")}
    assert written == expected, "run `python docs/rule_pages.py`"


@generated(st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join), examples=1000)
def test_any_bytes_give_findings_on_real_lines_and_edits_that_fit(body):
    judge = judged(body)
    for _, problem in problems(judge):
        assert all(1 <= label.line <= len(judge.robots.lines()) for label in problem.labels)
        if problem.repair is not None:
            assert spliced(body, problem.repair.edits()) != body
