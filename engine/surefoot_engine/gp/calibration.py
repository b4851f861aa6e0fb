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
    squared leave-one-out residuals differ, and in that difference the noise cancels.
    """
    noise, sparse = checks.noise(model.hyper.noise), model.leave_one_out(checks)
    exact = Prediction(*(part[: len(checks)] for part in Regression.of(model.hyper, checks + others).leave_one_out()))
    claimed = np.maximum(sparse.variance - noise, 1e-300)
    weights = 1 / (noise + claimed.mean())
    exact_error = weights @ np.maximum(exact.variance - noise, 0)
    error = exact_error + weights @ ((checks.y - sparse.mean) ** 2 - (checks.y - exact.mean) ** 2)
    # A small difference of two estimates is not to be trusted.
    return Recalibration(float(max(error, 0.3 * exact_error) / (weights @ claimed)), float(np.quantile(claimed, 0.99)))
