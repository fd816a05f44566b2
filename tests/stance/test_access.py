"""Access levels and their exceptions."""

import pytest
from hypothesis import strategies as st
from robots import oracle
from robots.oracle import allows, rule_set_with
from sweeps import generated

from botstance.robots.budget import Budget
from botstance.stance.access import Access, Comparisons
from botstance.stance.parsed import parse_file

CLOSED = (False, "/")
# No path is open in both, but only a vast search shows that.
HARD = (
    [CLOSED, (True, "/" + "*a" * 20)],
    [CLOSED, (True, "/" + "*b" * 20), *[(False, "/" + "*" * 60 + end) for end in ("a*b", "b*a")]],
)


@generated(st.lists(oracle.rule_lists, min_size=1, max_size=3), oracle.readings, examples=200)
def test_level_and_exceptions_agree_with_brute_force(rule_lists, reading):
    def verdict(path):
        return all(allows(each, path, reading) for each in rule_lists)

    access = Access([rule_set_with(each, reading) for each in rule_lists], Budget())
    generic = verdict(oracle.GENERIC)
    exceptional = [path for path in oracle.SHORT_PATHS if verdict(path) != generic]
    if access.first_exception:
        assert verdict(access.first_exception.path()) != generic
        exceptional.append(access.first_exception.path())
    assert access.level == ("open" if generic else "closed") + ("-except" if exceptional else "")
    rules, complete = access.exceptions(Budget())
    assert complete and all(rule.allow != generic for rule in rules)
    for path in exceptional:
        assert any(oracle.matches(rule.pattern, path, reading) for rule in rules)


@pytest.mark.parametrize(
    ("rules", "level", "exceptions"),
    [
        ([], "open", []),
        ([(False, "/a"), (True, "/a")], "open", []),
        ([(False, "/robots.txt")], "open", []),
        ([(False, "/$")], "open-except", ["/$"]),
        ([(False, "*")], "closed", []),
        ([(False, "/***"), (True, "/a")], "closed", []),
        ([CLOSED, (True, "/robots.txt")], "closed", []),
        (
            [CLOSED, (True, "/$"), (True, "/press/"), (True, "/$")],
            "closed-except",
            ["/$", "/press/"],
        ),
    ],
)
def test_levels(rules, level, exceptions):
    access = Access([rule_set_with(rules)], Budget())
    listed, _ = access.exceptions(Budget())
    assert (access.level, [rule.pattern for rule in listed]) == (level, exceptions)


def test_a_path_must_be_open_in_every_rule_set():
    press, shop, pdf = (
        rule_set_with([CLOSED, (True, p)]) for p in ("/press/", "/shop/", "/*.pdf$")
    )
    assert Access([press, shop], Budget()).level == "closed"
    assert Access([press, pdf], Budget()).first_exception.path() == "/press/x.pdf"


def test_the_blanket_rule_is_the_one_that_closes():
    rule_sets = [rule_set_with([rule]) for rule in ((True, "/"), (False, "/*"), CLOSED)]
    assert Access(rule_sets, Budget()).blanket.pattern == "/*"


def test_past_the_budget_access_is_unknown():
    access = Access([rule_set_with(each) for each in HARD], Budget(200_000))
    assert (access.level, access.exceptions(Budget())) == ("unknown", ([], False))


def test_past_the_budget_a_list_of_exceptions_is_marked_incomplete():
    access = Access([rule_set_with([(False, f"/{n}") for n in range(5000)])], Budget())
    rules, complete = access.exceptions(Budget(100_000))
    assert 0 < len(rules) < 5000 and not complete


def test_a_hard_question_starves_no_easy_one():
    comparisons = Comparisons()
    comparisons.budget = Budget(200_000)
    for number in range(6):
        first = rule_set_with([(False, f"/{number}" + "*a" * 20), (True, "/" + "*b" * 30)])
        second = rule_set_with([(False, f"/{number}" + "*a" * 20), (True, "/*" + "*b" * 30)])
        assert comparisons.differ(first, second) is None
    assert comparisons.level([rule_set_with([CLOSED, (True, "/a")])]) == "closed-except"


def test_rule_sets_with_the_same_rules_share_an_answer_across_readings():
    body = "User-agent: *\nDisallow: /\nAllow: /a"
    standard, strict, legacy = (
        parse_file(body, reading).wildcard().rules for reading in ("standard", "strict", "legacy")
    )
    assert standard.signature() == strict.signature()
    comparisons = Comparisons()
    levels = [comparisons.level([each]) for each in (standard, strict, legacy)]
    assert levels == ["closed-except", "closed-except", "closed"]
