"""How well predictions match what then happened, and how to bring a sparse model's into line."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .algebra import Array
from .data import Observations
from .posterior import Prediction
from .regression import Regression
from .sparse_regression import SparseRegression

_BINS = 8


class Calibration(NamedTuple):
    coverage: float
    """The share of targets inside their central intervals; ideally the level asked for."""
    spread: float
    """The root mean square error in predicted standard deviations; ideally 1, and more when overconfident."""
    relative_error: float
    """The mean squared error over the targets' variance: 1 for predicting their mean, and NaN if all are equal."""
    log_loss: float
    """The mean negative log density."""


def calibration(y: Array, predicted: Prediction, level: float = 0.9) -> Calibration:
    """Score predictions, held out or left out. For noisy targets the variances must include the noise."""
    if not len(y) or np.shape(y) != predicted.mean.shape or not 0 < level < 1:
        raise ValueError(f"give a target for each prediction, at least one, and a level in (0, 1), not {level}")
    square = (y - predicted.mean) ** 2
    standard = square / predicted.variance
    return Calibration(
        coverage=float(np.mean(standard <= ndtri((1 + level) / 2) ** 2)),
        spread=math.sqrt(standard.mean()),
        relative_error=float(square.mean() / (np.var(y) or math.nan)),
        log_loss=float(np.mean(standard + np.log(2 * math.pi * predicted.variance))) / 2,
    )


class Recalibration(NamedTuple):
    """Multiplies variances up to `reach`, the largest seen among the data, by `scale`. The excess is left as it is."""

    scale: float = 1.0
    reach: float = 0.0

    def __call__(self, variance: Array) -> Array:
        return variance + (self.scale - 1) * np.minimum(variance, self.reach)


def recalibration(model: SparseRegression, checks: Observations, others: Observations) -> Recalibration:
    """What brings the model's variances to the size of its errors, measured at `checks`.

    The model must have been conditioned on the checks, but its pseudo-inputs learned without them. `others` is some
    more of its data, as much as an exact model can afford.

    Learned pseudo-inputs capture more of this one function than of a random one, so the variances run large. An exact
    model knows the size of its own errors. Those of the sparse model differ from them by as much as the two models'
    squared leave-one-out residuals differ, and in that difference the noise cancels. To that is added what the
    kernel has plainly missed, which neither model knows of.
    """
    data, checked = checks + others, slice(len(checks))
    noise = data.noise(model.hyper.noise)
    exact, sparse = Regression.of(model.hyper, data).leave_one_out(), model.leave_one_out(data)
    claimed = np.maximum(sparse.variance - noise, 1e-300)
    weights = 1 / (noise + claimed.mean())

    def average(values: Array) -> float:
        return float(np.average(values[checked], weights=weights[checked]))

    exact_error = average(np.maximum(exact.variance - noise, 0))
    # A small difference of two estimates is not to be trusted.
    error = max(exact_error + average((data.y - sparse.mean) ** 2 - (data.y - exact.mean) ** 2), exact_error / 2)
    error += _main_effects(data.x, data.y - sparse.mean, weights)
    return Recalibration(error / average(claimed), float(np.quantile(claimed[checked], 0.99)))


def _main_effects(x: Array, residuals: Array, weights: Array) -> float:
    """The variance of the residuals that single inputs explain, less one standard error of chance."""
    pulls, explained, freedom = weights * residuals, 0.0, 0
    for column in x.T:
        bins = np.digitize(column, np.quantile(column, np.arange(1, _BINS) / _BINS))
        mass = np.bincount(bins, weights)
        # Products of different residuals in one bin: noise adds nothing to them on average.
        agreement = np.bincount(bins, pulls) ** 2 - np.bincount(bins, pulls**2)
        if (filled := mass > 0).sum() > 1:
            explained += (agreement[filled] / mass[filled]).sum()
            freedom += filled.sum()
    total = pulls @ residuals
    return float(np.clip(explained - math.sqrt(2 * freedom) * total / len(x), 0, total) / weights.sum())
