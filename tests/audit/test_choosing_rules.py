"""Rules that are left out of an audit, and the titles of those that are not."""

import json
from datetime import date

import pytest
from audit_captures import meta, page, site_of
from click.testing import CliRunner

import botstance
from botstance.audit.checks import AUDIT_RULES
from botstance.cli.audit import command
from botstance.errors import InputError
from botstance.policy.model import ALLOW, REFUSE, Policy
from botstance.site.capture import save_capture

DEAD = "User-agent: *\nDisallow: admin/\n"


@pytest.fixture
def saved(tmp_path):
    save_capture(
        site_of(page("/", meta("noindex, nosnipet")), robots=DEAD).capture, tmp_path / "a.audit"
    )
    return str(tmp_path / "a.audit")


def audit(saved, **options):
    return botstance.run_audit(saved, as_of=date(2027, 1, 1), **options)


def rules_of(report):
    return {finding.rule for finding in report.findings}


@pytest.mark.parametrize(("name", "cost"), [("dead-pattern", 2), ("signal-without-effect", 1)])
def test_an_ignored_rule_costs_nothing_and_gets_no_fix(saved, name, cost):
    whole, part = (audit(saved, ignore=["page-noindex", *more]) for more in ([], [name]))
    assert name in {rule for fix in whole.fixes for rule in fix.clears}
    assert name not in {rule for fix in part.fixes for rule in fix.clears}
    assert rules_of(whole) - rules_of(part) == {name}
    assert (part.grade.score - whole.grade.score, set(part.ignored)) == (
        cost,
        {name, "page-noindex"},
    )


def test_a_kind_selects_its_rules_and_a_name_outweighs_it(saved):
    assert rules_of(audit(saved, select="form")) == {"dead-pattern"}
    chosen = audit(saved, select=["signal-without-effect"], ignore="site")
    assert rules_of(chosen) == {"signal-without-effect"}


@pytest.mark.parametrize("options", [{"ignore": "page-signal-breaks-policy"}, {"select": "form"}])
def test_leaving_a_check_out_never_meets_a_broken_policy(saved, options):
    report = audit(saved, policy=Policy({"search": ALLOW}), **options)
    assert report.policy.status == "broken"
    assert "page-signal-breaks-policy" not in rules_of(report)


def test_the_policy_keeps_its_deduction_and_fix_with_every_rule_left_out(saved):
    report = audit(saved, policy=Policy({"training": REFUSE}), ignore="form,intent,site")
    assert (report.findings, report.policy.status) == ([], "broken")
    assert [fix.clears for fix in report.fixes] == [["policy-broken"]]


def test_a_mistyped_name_gets_a_suggestion_before_anything_is_read():
    with pytest.raises(InputError, match="did you mean 'sitemap-broken'"):
        audit(__file__, ignore="sitemap-brokn")


def test_the_command_says_what_it_left_out_and_that_the_policy_is_broken(saved):
    options = [saved, "--allow", "search", "--ignore", "page-signal-breaks-policy"]
    text = CliRunner().invoke(command, [*options, "--format", "markdown"]).output
    assert "The site breaks your policy" in text
    assert "Left out on request: page-signal-breaks-policy" in text
    headings = [line for line in text.splitlines() if line.startswith("#")]
    assert any("A rule matches no page" in line for line in headings)
    assert not any(name in line for line in headings for name in AUDIT_RULES.rules)
    record = json.loads(CliRunner().invoke(command, [*options, "--format", "json"]).output)
    assert record["ignored"] == ["page-signal-breaks-policy"]


def test_every_rule_has_a_short_title_of_its_own():
    titles = [rule.title for rule in AUDIT_RULES.rules.values()]
    assert len(set(titles)) == len(titles)
    assert [title for title in titles if len(title) > 80 or {"`", "\n"} & set(title)] == []


def test_a_held_back_repair_says_whether_unsafe_would_make_it():
    (held,) = botstance.fix(b"User-agent: CCBo\nDisallow: /\n").unmade
    assert (held.needs_unsafe, held.obstacle) == (True, "it would block / for CCBot")
