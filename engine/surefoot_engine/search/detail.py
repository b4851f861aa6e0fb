"""Detail too fine for a model, which takes it for noise. It belongs to a setting, so repeats tell the two apart.

If detail has variance D and true noise has N, then k runs of a setting reveal the share k D / (k D + N) of its detail.
"""

from typing import NamedTuple, Self

import numpy as np

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .metric import MetricModel, observations
from .runs import Runs
from .warp import is_coarse

INCREDIBLE = 3.0
"""How many standard deviations a reading may stand above its setting's true value."""

_PRIOR_REPEATS = 0.7
_UNDERSTATED = 2.5
_UNPROVEN = 0.25
"""The least share of a model's noise that is detail at a tried setting. A few repeats cannot rule so little out."""
_UNPROVEN_CAP = 2.0
"""In the model's own variances, so that many results still narrow an interval."""


class Repeats(NamedTuple):
    """For each run, how many trusted runs its setting has, their average and their mean stated variance.

    Then the scatter about those averages.
    """

    counts: Array
    averages: Array
    stated: Array
    squares: float
    freedom: float

    @classmethod
    def of(cls, model: MetricModel, runs: Runs, values: Array) -> Self:
        trusted, groups = ~np.isin(runs.rows, model.aside), runs.repeats
        counts = np.bincount(groups, trusted).astype(float)[groups]
        variances = observations(runs, model.metric, model.warp).variance
        averages, stated = (
            np.bincount(groups, trusted * each)[groups] / np.maximum(counts, 1) for each in (values, variances)
        )
        squares, freedom = trusted @ (values - averages) ** 2, trusted @ (1 - 1 / np.maximum(counts, 1))
        if is_coarse(runs.values[:, model.metric]):
            # Such readings agree by chance, and it is the lucky ones that are repeated.
            squares = freedom = 0.0
        return cls(counts, averages, stated, float(squares), float(freedom))

    def noise(self, guess: float) -> float:
        """The variance of the true noise: the guess, until repeats outweigh it."""
        return (self.squares + _PRIOR_REPEATS * guess) / (self.freedom + _PRIOR_REPEATS)


def lasting_residuals(beliefs: Beliefs, objective: MetricModel, runs: Runs, mean: Array) -> Array:
    """How much of the gap between each setting's readings and the model's mean to count in choosing among them."""
    repeats = Repeats.of(objective, runs, objective.residuals(runs, mean))
    if beliefs.is_exact:
        return repeats.averages
    # Fine detail does not stand out this far, and nothing else vouches for a reading that was never repeated.
    is_credible = (repeats.counts > 1) | (repeats.averages <= INCREDIBLE * np.sqrt(objective.noise))
    noise = repeats.noise(objective.noise / 2)
    share = _revealed(repeats.counts, np.maximum(objective.noise - noise, 0), noise + repeats.stated)
    return np.asarray(is_credible * repeats.averages * share)


def proven_detail(beliefs: Beliefs, objective: MetricModel) -> float:
    """The standard deviation of the detail that remains even if a few repeats have understated the true noise."""
    runs = objective.trusted(beliefs.contenders)
    repeats = Repeats.of(objective, runs, objective.warp(runs.values[:, 0]))
    noise = 0.0 if beliefs.is_exact else _UNDERSTATED * repeats.noise(objective.noise / 2)
    return float(np.sqrt(max(objective.noise - noise, 0)))


def with_detail(beliefs: Beliefs, model: MetricModel, x: Array) -> gp.Prediction:
    """The belief about the true value at x, on the warped scale, with the detail that repeats show or leave open.

    It adds to the doubt about an untried setting, and draws the mean of a tried one towards its own readings.
    """
    (mean, variance), runs = model.predict(x), model.trusted(beliefs.contenders)
    repeats = Repeats.of(model, runs, model.warp(runs.values[:, model.metric]))
    is_exact = beliefs.is_exact if model.metric == 0 else not beliefs.problem.noisy
    noise = 0.0 if is_exact else repeats.noise(model.noise)
    tried = {row.tobytes(): index for index, row in enumerate(runs.x)}
    found = [tried.get(row.tobytes(), -1) for row in x]
    counts, averages, stated = np.pad([repeats.counts, repeats.averages, repeats.stated], ((0, 0), (0, 1)))[:, found]
    unproven = (counts > 0) * np.minimum(_UNPROVEN * model.noise, _UNPROVEN_CAP * variance)
    detail = np.maximum(model.noise - noise, unproven)
    share = _revealed(counts, detail, 0.0 if is_exact else noise + stated)
    gap = averages - mean
    # The last term is for the doubt about the share itself, which rests on few repeats.
    return gp.Prediction(mean + share * gap, (1 - share) * ((1 - share) * variance + detail + share * gap**2))


def _revealed(counts: Array, detail: Array, noise: Array | float) -> Array:
    return np.asarray(counts * detail / np.maximum(counts * detail + noise, 1e-300))
