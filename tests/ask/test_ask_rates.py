"""Intervals count questions, and a change is tested question by question."""

import random

import pytest

from botstance._util.intervals import wilson
from botstance.ask.citation_rates import Hits, change_of, rate_of


@pytest.mark.parametrize("repeats", [1, 3, 100])
def test_asking_again_does_not_narrow_the_interval(repeats):
    rate = rate_of([Hits(repeats, repeats)] * 3 + [Hits(0, repeats)] * 7)
    assert (rate.count, rate.of, rate.questions) == (3 * repeats, 10 * repeats, 10)
    assert (rate.low, rate.high) == pytest.approx(wilson(3, 10))


def test_no_answer_gives_no_rate():
    assert rate_of([]) is None and change_of([], []) is None


def test_the_ends_are_exact_with_uneven_answers():
    assert rate_of([Hits(3, 3), Hits(1, 1), Hits(2, 2)]).high == 1
    assert rate_of([Hits(0, 3), Hits(0, 1)]).low == 0


def test_one_answer_a_question_is_mcnemars_test():
    # Ten pairs turn one way and two the other: (|10 - 2| - 1)^2 / 12 on one degree of freedom.
    before = [Hits(0, 1)] * 10 + [Hits(1, 1)] * 22
    after = [Hits(1, 1)] * 10 + [Hits(0, 1)] * 2 + [Hits(1, 1)] * 20
    assert change_of(before, after).p_value == pytest.approx(0.0433, abs=0.0001)


def test_a_small_change_is_within_chance_and_a_large_one_is_not():
    assert change_of([Hits(0, 3)], [Hits(3, 3)]).within_chance
    assert change_of([Hits(0, 3)] * 9, [Hits(0, 3)] * 9).p_value == 1
    assert not change_of([Hits(0, 3)] * 4, [Hits(3, 3)] * 4).within_chance


def test_the_promised_error_rates_hold_when_questions_differ_widely():
    chance = random.Random(0)
    covered = alarms = 0
    for _ in range(500):
        odds = [chance.betavariate(0.2, 0.4) for _ in range(20)]
        before, after = (
            [Hits(sum(chance.random() < each for _ in range(5)), 5) for each in odds]
            for _ in range(2)
        )
        rate = rate_of(before)
        covered += rate.low <= 1 / 3 <= rate.high
        alarms += not change_of(before, after).within_chance
    assert covered >= 475 and alarms <= 25
