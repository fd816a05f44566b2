import random

import msgspec
import pytest
from lint_helpers import AS_OF, findings, judged, only

from botstance.errors import InputError
from botstance.lint.rules import LINT_RULES
from botstance.lint.runner import lint
from botstance.robots.budget import BudgetExceededError
from botstance.stance.judge import Judge
from botstance.stance.parsed import parse_file

TWO_FAULTS = "User-agent: CCBo\nDisallow: /\nSitemap: /map.xml\n"


def rules_of(found):
    return [finding.rule for finding in found]


def test_findings_come_by_line():
    assert rules_of(findings(TWO_FAULTS)) == ["near-miss-token", "bad-sitemap"]


@pytest.mark.parametrize(
    ("select", "ignore", "expected"),
    [
        (["bad-sitemap"], [], ["bad-sitemap"]),
        ([], ["bad-sitemap"], ["near-miss-token"]),
        (["form"], ["near-miss-token"], ["bad-sitemap"]),
        (["bad-sitemap"], ["form"], ["bad-sitemap"]),
        (["intent"], [], []),
    ],
)
def test_selection(select, ignore, expected):
    assert rules_of(lint(judged(TWO_FAULTS), LINT_RULES.selection(select, ignore))) == expected


def test_an_unknown_rule_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'bad-sitemap'"):
        LINT_RULES.selection(ignore=["bad-sitemaps"])


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("Sitemap: /a # botstance: ignore[bad-sitemap]\nSitemap: /b\n", [[2]]),
        ("# botstance: ignore[html-body, bad-sitemap]\n# why\nSitemap: /a\nSitemap: /b\n", [[4]]),
        ("Sitemap: /a # ours # Botstance: ignore[bad-sitemap] on purpose\n", []),
        ("Sitemap: /a\nSitemap: /b\n# botstance: ignore-file[bad-sitemap]", []),
        ("Sitemap: /a # botstance: ignore[html-body]\n", [[1]]),
        ("# botstance: wrote this file\n", []),
    ],
)
def test_comments_silence_only_what_they_cover(body, lines):
    assert [finding.lines for finding in findings(body)] == lines


@pytest.mark.parametrize("comment", ["ignore[bad-sitemaps]", "ignore", "ignore[]", "disable x"])
def test_a_faulty_comment_is_reported_and_silences_nothing(comment):
    found = findings(f"Sitemap: /a # botstance: {comment}\n")
    assert sorted(rules_of(found)) == ["bad-ignore-comment", "bad-sitemap"]


def test_repeats_are_one_finding():
    finding = only("Sitemap: /a\nSitemap: /b\nSitemap: /c\n", "bad-sitemap")
    assert finding.lines == [1, 2, 3]
    assert finding.message.endswith("2 more places.")


def test_an_html_page_is_one_finding():
    assert rules_of(findings("<html>\nDisallow: x\ncolor: red\nSitemap: /a\n")) == ["html-body"]


def test_groups_inside_html_get_intent_rules_but_no_form_rules():
    body = "<b>Warning</b>\nUser-agent: *\nDisallow: /\nAllow: /\nSitemap: /a\n</b>\n"
    assert rules_of(findings(body)) == ["html-body", "block-cancelled"]


def test_any_reading_is_linted_as_standard():
    body = "User-agent: *\nDisalow: /a\n"
    assert lint(Judge(parse_file(body, "strict"), AS_OF)) == findings(body)


def test_a_budget_that_runs_out_is_a_note_and_keeps_what_was_found(monkeypatch):
    rule = LINT_RULES.rules["bad-sitemap"]

    def check(context):
        yield from rule.check(context)
        raise BudgetExceededError

    monkeypatch.setitem(LINT_RULES.rules, rule.name, rule._replace(check=check))
    unfinished, found = findings("Sitemap: /a\n", rule.name)
    assert (unfinished.rule, unfinished.severity, found.rule) == ("too-complex", "note", rule.name)


def test_a_platform_is_named_for_its_lines():
    body = "# BEGIN Cloudflare Managed content\nSitemap: /a\n# END Cloudflare Managed Content\n"
    assert only(body, "bad-sitemap").author.platform == "Cloudflare"


@pytest.mark.parametrize(
    "body",
    [
        b"User-agent: *\n" + random.Random(0).randbytes(100_000),
        b"User-agent: *\n" + b"x: y\nDisallow: a\nAlow: /\n\n" * 2_100,
        b"User-agent: *\nDisallow: " + b"a" * 100_000,
    ],
    ids=["random", "many lines", "one line"],
)
def test_junk_gives_little_output(body):
    assert 0 < len(msgspec.json.encode(findings(body, "form"))) < 30_000
