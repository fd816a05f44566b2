"""The intersection of two globs, against brute force."""

import re
from itertools import product

import pytest
from hypothesis import strategies as st
from robots.oracle import glob_regex
from sweeps import generated

from botstance.robots.budget import Budget, BudgetExceededError
from botstance.robots.globs import intersect

TEXTS = ["".join(text) for size in range(7) for text in product("abx", repeat=size)]
globs = st.lists(st.sampled_from("ab*"), max_size=6).map(lambda g: re.sub(r"\*+", "*", "".join(g)))


def covered(glob):
    return set(filter(glob_regex(glob).fullmatch, TEXTS))


@generated(globs, globs, examples=400)
def test_intersection_covers_exactly_what_both_globs_cover(first, second):
    pieces = list(intersect(first, second, Budget()))
    assert set().union(*map(covered, pieces)) == covered(first) & covered(second)
    for piece in pieces:
        probe = piece.replace("*", "x")
        assert glob_regex(first).fullmatch(probe) and glob_regex(second).fullmatch(probe)
        assert "**" not in piece


def test_an_exponential_intersection_stops_at_the_budget():
    with pytest.raises(BudgetExceededError):
        list(intersect("*a" * 30 + "*", "*b" * 30 + "*", Budget(100_000)))
