import numpy as np
import pytest
from scipy.stats import bootstrap

from skillrag import intervals


@pytest.mark.parametrize("gains", [[1.0], [1.0, 1.0], [1.0, 0.0], [-1.0], [0.0] * 30])
def test_a_few_questions_or_no_variation_leave_the_sign_of_a_difference_open(gains):
    estimate = intervals.difference(gains)
    assert -1 <= estimate.low < 0 < estimate.high <= 1


@pytest.mark.parametrize("n", [1, 5, 200])
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_a_mean_of_equal_outcomes_has_wilsons_interval(value, n):
    ours, wilsons = intervals.mean([value] * n), intervals.share([value] * n)
    assert (ours.low, ours.high) == pytest.approx((wilsons.low, wilsons.high))


def test_one_timing_is_not_certain():
    estimate = intervals.mean([12.0])
    assert 0 < estimate.low < 6 and estimate.high > 18


def test_many_varied_values_keep_the_bootstraps_interval():
    values = np.random.default_rng(1).uniform(-1, 1, 200)
    theirs = bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    ours = intervals.difference(values.tolist())
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=0.01)


def test_two_attempts_in_the_right_order_do_not_prove_a_gate():
    estimate = intervals.auroc([True, False], [0.9, 0.1], [0, 1])
    assert estimate.low < 0.5 and estimate.value == estimate.high == 1
