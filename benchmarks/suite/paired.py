"""Comparing two versions of one search, run on the same seeds.

A median curve that is nearly flat where it crosses a target gives a very rough speed-up. These measures use every run.
"""

from collections.abc import Callable, Iterable, Sequence
from statistics import geometric_mean

import numpy as np
from scipy.stats import rankdata

from benchmarks.suite.measure import RESAMPLES, Array

Measure = Callable[[Array, Array], float]
"""Of two sets of curves, each with a row per seed and a column per trial."""


def relative_trials(curves: Array, reference: Array) -> float:
    """How many times the reference's trials it takes to get as far, over the last three quarters of the runs.

    Scores are replaced by their ranks among both sets, so that a mean over seeds is steady whatever their scale.
    """
    both = np.stack([curves, reference])
    ours, theirs = np.maximum.accumulate(rankdata(both).reshape(both.shape).mean(axis=1), axis=1)
    levels = np.minimum(ours, theirs)[len(ours) // 4 :]
    return float(geometric_mean((np.searchsorted(ours, levels) + 1) / (np.searchsorted(theirs, levels) + 1)))


def share_ahead(curves: Array, reference: Array) -> float:
    """The share of seeds that end with a higher score than the reference. A tie counts half."""
    return float(np.mean(np.sign(curves[:, -1] - reference[:, -1])) + 1) / 2


def summary(
    measure: Measure, mean: Callable[[Iterable[float]], float], problems: Sequence[tuple[Array, Array]]
) -> list[str]:
    """Table cells: the mean over the problems, its 90% interval from a bootstrap over seeds, and each problem's own."""
    rng = np.random.default_rng(0)

    def resampled(curves: Array, reference: Array) -> float:
        seeds = rng.integers(len(curves), size=len(curves))
        return measure(curves[seeds], reference[seeds])

    each = [measure(*pair) for pair in problems]
    low, high = np.quantile([mean(resampled(*pair) for pair in problems) for _ in range(RESAMPLES)], [0.05, 0.95])
    return [f"**{mean(each):.2f}**", f"{low:.2f} to {high:.2f}", *(f"{value:.2f}" for value in each)]
