"""Exact comparison against brute force, and witnesses against the public matcher."""

from string import ascii_letters, digits

import pytest
from hypothesis import example
from hypothesis import strategies as st
from robots import oracle
from robots.oracle import SHORT_PATHS, allowed, allows, robots_with, rule_set_with
from sweeps import generated

from botstance.robots.budget import Budget, BudgetExceededError
from botstance.robots.compare import differ, opened_by, witnesses
from botstance.stance.parsed import parse_file

CLOSED = [(False, "/")]
# Pieces that can join into escapes, into /robots.txt and into Google's index.html.
PIECES = ["*", "*", "/", "%", "4", "1", "%34", "%2", "A", "a", "%2a", "$", "é", " ", "?", "x"]
PIECES += ["robots.txt", "robots", ".txt", "index.html"]
odd_texts = st.lists(st.sampled_from(PIECES), max_size=4).map(lambda pieces: "/" + "".join(pieces))
odd_rule_lists = st.lists(st.tuples(st.booleans(), odd_texts), max_size=4)


@st.composite
def pairs(draw):
    """Two rule lists, often near copies, since those take the short cuts."""
    first = draw(oracle.rule_lists)
    added = draw(st.lists(oracle.rules, max_size=2))
    return first, draw(oracle.rule_lists | st.just(first[1:] + added) | st.just(first + added))


def opening(allower, blocker, reading="standard"):
    witness = opened_by(rule_set_with(allower, reading), rule_set_with(blocker, reading), Budget())
    return witness and witness.path()


@generated(pairs(), oracle.readings, examples=200)
def test_comparison_finds_a_witness_whenever_brute_force_does(pair, reading):
    found = []
    for allower, blocker in (pair, pair[::-1]):
        path = opening(allower, blocker, reading)
        opened = any(
            allows(allower, each, reading) and not allows(blocker, each, reading)
            for each in ([path] if path else SHORT_PATHS)
        )
        assert opened == bool(path)
        found.append(opened)
    assert differ(*(rule_set_with(each, reading) for each in pair), Budget()) == any(found)


@generated(
    oracle.rule_lists,
    st.booleans(),
    st.lists(oracle.rule_lists, max_size=2),
    oracle.readings,
    examples=100,
)
def test_witnesses_are_exactly_the_rules_that_hold_somewhere(lead, allow, others, reading):
    def holds(path):
        return allows(lead, path, reading) == allow and all(
            allows(other, path, reading) for other in others
        )

    sets = [rule_set_with(other, reading) for other in others]
    found = list(witnesses(rule_set_with(lead, reading), allow, sets, Budget()))
    for witness in found:
        assert holds(witness.path())
        assert oracle.matches(witness.rule.pattern, witness.path(), reading)
    paths = list(filter(holds, SHORT_PATHS))
    for rule in {rule for rule in lead if rule[0] == allow and rule[1]}:
        alone = [each for each in lead if each[0] != allow or each == rule]
        if any(
            oracle.matches(rule[1], path, reading) and allows(alone, path, reading) == allow
            for path in paths
        ):
            assert rule[1] in {witness.rule.pattern for witness in found}


@generated(
    odd_rule_lists, odd_rule_lists, st.lists(odd_texts, max_size=4), oracle.readings, examples=400
)
@example([], [(False, "/%%341")], [], "standard")
def test_a_witness_is_a_real_path_and_no_real_path_is_missed(allower, blocker, paths, reading):
    first, second = robots_with(allower, reading), robots_with(blocker, reading)
    witness = opening(allower, blocker, reading)
    if witness:
        assert witness.isascii() and witness.isprintable()
        assert witness.startswith("/") and not witness.startswith("/robots.txt")
        assert allowed(first, witness) and not allowed(second, witness)
        return
    for path in paths + [pattern for _, pattern in allower + blocker]:
        if not path.startswith("/robots.txt"):
            assert allowed(second, path) or not allowed(first, path)


@pytest.mark.parametrize("pattern", ["/robots.txt", "/robots.txt$", "/robots.txt.bak"])
def test_robots_txt_is_no_witness(pattern):
    assert opening([(True, pattern), *CLOSED], CLOSED) is None


def test_a_witness_is_as_plain_as_will_do():
    assert opening([], [(False, "/a/*.pdf")]) == "/a/x.pdf"
    assert opening([(False, "/*x")], [(False, "/a/*.pdf")]) == "/a/z.pdf"


def test_a_witness_takes_an_escape_when_no_letter_will_do():
    letters = [(False, f"/{letter}") for letter in ascii_letters + digits]
    assert opening([*letters, (False, "/$")], CLOSED) == "/%20"


def test_a_witness_too_costly_to_check_takes_a_symbol_that_no_pattern_holds():
    allower = [(False, "/" + "*x" * 200 + f"*{number}") for number in range(1000)]
    blocker = [(False, "/" + "*0123456789" * 300 + "$")]
    path = opening(allower, blocker)
    assert path == "/" + "z0123456789" * 300
    assert allowed(robots_with(allower), path) and not allowed(robots_with(blocker), path)


def test_near_copies_are_compared_without_a_search():
    shared = [(number % 2 == 0, "/" + "*a*b" * 20 + f"*{number}") for number in range(200)]
    first, second = rule_set_with([*shared, (False, "/new")]), rule_set_with(shared)
    assert opened_by(first, second, Budget(20_000)) is None


def test_matching_a_long_path_counts_against_the_budget():
    lead = rule_set_with([(False, "/" + "ab" * 20_000), (True, "/*aa" + "*" * 50_000)])
    other = rule_set_with([(False, "/*aa*" + "b" * size) for size in range(200)])
    with pytest.raises(BudgetExceededError):
        next(witnesses(lead, False, [other], Budget(1_000_000)))


def test_large_groups_merge_with_small_ones_in_the_files_order():
    patterns = [f"/{number}/" for number in range(202)]
    groups = [patterns[:1], patterns[1:101], patterns[101:102], patterns[102:]]
    body = "".join("User-agent: *\n" + "".join(f"Disallow: {p}\n" for p in g) for g in groups)
    found = witnesses(parse_file(body).wildcard().rules, False, [], Budget())
    assert [witness.path() for witness in found] == patterns
