"""The measures that compare two versions of the search."""

from statistics import fmean

import numpy as np
import pytest

from benchmarks.suite.paired import relative_trials, share_ahead, summary


@pytest.mark.parametrize("slowness", [0.5, 1.0, 1.3, 2.0])
def test_a_search_that_is_slower_by_a_factor_is_measured_at_that_factor(slowness):
    luck, trials = np.random.default_rng(0).lognormal(size=(32, 1)), np.arange(1, 101)
    assert relative_trials(-luck * (trials / slowness) ** -2, -luck * trials**-2.0) == pytest.approx(slowness, rel=0.03)


def test_only_the_last_score_decides_who_is_ahead():
    ours = np.array([[9.0, 1.0], [0.0, 3.0], [0.0, 3.0], [0.0, 2.0]])
    assert share_ahead(ours, np.full((4, 2), 2.0)) == 0.625


def test_the_interval_of_a_fair_coin_is_the_binomial_one():
    ours = np.tile([[1.0], [-1.0]], (50, 1))
    mean, interval, _ = summary(share_ahead, fmean, [(ours, 0 * ours)])
    assert mean == "**0.50**"
    assert [float(end) for end in interval.split(" to ")] == pytest.approx([0.418, 0.582], abs=0.02)
