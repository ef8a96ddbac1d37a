import math

import numpy as np
import pytest

from synthsieve.metrics.chance import Count, chance_of_excess, exceeds, excess_at_top
from synthsieve.metrics.intervals import auc_with_interval


def test_the_chance_is_that_of_dealing_the_found_at_random():
    rng = np.random.default_rng(0)
    for among, others in rng.integers(0, 40, (200, 2)).tolist():
        found, other = int(rng.integers(among + 1)), int(rng.integers(others + 1))
        total = found + other
        ways = sum(math.comb(among, here) * math.comb(others, total - here) for here in range(found, total + 1))
        naive = ways / math.comb(among + others, total)
        assert chance_of_excess(Count(found, among), Count(other, others)) == pytest.approx(naive)
    assert chance_of_excess(Count(5, 10**14), Count(0, 2 * 10**14)) == pytest.approx(3**-5)


def test_a_significant_excess_may_be_too_small():
    count, control = Count(5500, 10_000), Count(5000, 10_000)
    assert exceeds(count, control, 1e-6) and not exceeds(count, control, 1e-6, factor=1.2)


def test_a_ranking_by_lot_seldom_has_an_excess_at_the_top():
    rng, pool = np.random.default_rng(0), np.arange(300) < 90
    assert 0 < sum(excess_at_top(rng.permutation(pool), pool, 0.05) is not None for _ in range(300)) <= 15
    assert excess_at_top(np.append(pool[:12], rng.permutation(pool[12:])), pool, 0.01).found >= 12
    assert excess_at_top(pool[:0], pool, 0.01) is None


def test_the_auc_equals_its_definition():
    scores, positive = np.random.default_rng(0).integers(0, 9, 200), np.arange(200) < 20
    naive = (np.sign(scores[:20, None] - scores[20:]).mean() + 1) / 2
    assert auc_with_interval(scores, positive)[0] == pytest.approx(naive)
