"""What the models expect of given settings, in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .detail import with_detail
from .metric import MetricModel
from .safety import limit_factors
from .surrogate import Surrogate

Z90 = float(ndtri(0.95))

_Moments = Callable[[MetricModel, Array], gp.Prediction]


class NoRecommendation(Exception):
    """There is nothing yet to recommend or to predict from."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """`mean`, `low` and `high` have a column per metric. The bounds hold the noise-free value with 90% probability."""

    mean: Array
    low: Array
    high: Array
    p_feasible: Array
    p_within_limits: Array


def predict(beliefs: Beliefs, x: Array) -> Prediction:
    """What users are told. It takes in detail that is too fine for the models."""
    return _blended(beliefs, x, partial(with_detail, beliefs))


def predict_smoothed(beliefs: Beliefs, x: Array) -> Prediction:
    """What the models alone expect."""
    return _blended(beliefs, x, MetricModel.predict)


def _blended(beliefs: Beliefs, x: Array, moments: _Moments) -> Prediction:
    prediction = _predict(beliefs, beliefs.overall, x, moments)
    if (sharp := beliefs.is_sharp_at(x)).any():
        for name, values in vars(_predict(beliefs, beliefs.near, x[sharp], moments)).items():
            getattr(prediction, name)[sharp] = np.where(np.isnan(values), getattr(prediction, name)[sharp], values)
    return prediction


def _predict(beliefs: Beliefs, surrogate: Surrogate, x: Array, moments: _Moments) -> Prediction:
    problem = beliefs.problem
    bands = np.full((3, len(x), len(problem.signs)), np.nan)
    for metric, model in enumerate(surrogate.metrics):
        if model:
            mean, variance = moments(model, x)
            sign = problem.signs[metric]
            bands[:, :, metric] = sign * model.warp.inverse(mean + np.outer([0, -sign, sign], Z90 * np.sqrt(variance)))
    within = np.exp(sum((factor(x) for factor in limit_factors(beliefs, surrogate)), np.zeros(len(x))))
    mean, low, high = bands
    return Prediction(mean, low, high, surrogate.p_feasible(x), within * all(surrogate.metrics[1:]))
