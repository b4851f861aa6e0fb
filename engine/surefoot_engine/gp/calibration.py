"""How well predictions match what then happened."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .algebra import Array
from .posterior import Prediction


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
