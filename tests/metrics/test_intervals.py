import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from synthsieve.metrics.intervals import clopper_pearson, ratio_interval, share_interval, wilson


@given(st.integers(1, 500), st.floats(0, 1), st.sampled_from([0.8, 0.95, 0.999]))
def test_shares_equal_scipy(total, share, confidence):
    hits = round(total * share)
    expected = binomtest(hits, total).proportion_ci(confidence, "wilson")
    assert share_interval(hits, total, confidence) == pytest.approx([expected.low, expected.high], abs=1e-12)
    exact = binomtest(hits, total).proportion_ci(confidence, "exact")
    assert clopper_pearson(hits, total, confidence) == pytest.approx((exact.low, exact.high), abs=1e-9)


def test_nothing_counted():
    assert share_interval(0, 0) is None
    assert [bound.tolist() for bound in wilson([0], [0])] == [[0], [1]]


@pytest.mark.parametrize(("p", "n", "q", "m"), [(0.3, 40, 0.5, 60), (0.05, 200, 0.1, 30), (0.9, 1000, 0.95, 1000)])
def test_a_ratio_is_covered_as_often_as_stated(p, n, q, m):
    random = np.random.default_rng(0)
    low, high = ratio_interval((random.binomial(n, p, 20_000), n), (random.binomial(m, q, 20_000), m))
    assert 0.935 < np.mean((low <= p / q) & (p / q <= high)) < 0.975


def test_ratios_of_zero_counts():
    low, high = ratio_interval(([0, 5, 0], 20), ([5, 0, 0], 20))
    assert low[0] == low[2] == 0 and 0 < high[0] < 1 < low[1]
    assert high[1] == high[2] == np.inf
