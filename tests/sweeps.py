"""Tests that run on a few cases by default, and on all of them with `-m sweep`."""

import pytest
from hypothesis import given, settings


def sampled(step, shares=1):
    """Gives a test its `part`: a slice of every `step`th case, or in a sweep each share of all."""
    whole = (
        pytest.param(slice(each, None, shares), id=f"share{each}", marks=pytest.mark.sweep)
        for each in range(shares)
    )
    return pytest.mark.parametrize(
        "part", [pytest.param(slice(0, None, step), id="sample"), *whole]
    )


def generated(*strategies, examples):
    """As Hypothesis's `given`, with a fifth of the examples outside a sweep."""

    def decorate(check):
        counts = [examples // 5, pytest.param(examples, marks=pytest.mark.sweep)]

        @pytest.mark.parametrize("count", counts)
        def test(count):
            settings(max_examples=count)(given(*strategies)(check))()

        return test

    return decorate
