"""The one optimiser behind every fit."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from .algebra import Array
from .priors import LogDensity

_FIRST_STEP = 0.5


class Optimum(NamedTuple):
    theta: Array
    value: float


def maximize(
    objective: LogDensity,
    start: Array,
    bounds: Array,
    iterations: int = 100,
    tolerance: float = 1e-4,
    units: Array | float = 1.0,
) -> Optimum:
    """Climb by L-BFGS-B until an iteration gains less than about `tolerance`, and return the best point seen.

    `bounds` has a row (lowest, highest) for each entry; equal ends fix it. The climb is fastest when a step of
    `units` matters about equally in every entry. The objective may raise LinAlgError, or return a value that is not
    finite, anywhere but at the start: the climb backs away from such points.
    """
    low, high = bounds.T
    start = np.clip(start, low, high)
    first_value, first_gradient = objective(start)
    if not (np.isfinite(first_value) and np.isfinite(first_gradient).all()):
        raise ValueError(f"the objective is not finite at the start, {start}: start from milder values")
    best = Optimum(start, first_value)
    if iterations < 1 or (low == high).all():
        return best
    # L-BFGS-B's first step is the whole gradient, which would leap to a corner where everything is noise.
    scale = max(float(np.linalg.norm((first_gradient * units)[low < high])), 1.0) / _FIRST_STEP

    def loss(move: Array) -> tuple[float, Array]:
        nonlocal best
        theta = np.minimum(np.maximum(start + move * units, low), high)
        try:
            value, gradient = objective(theta) if move.any() else (first_value, first_gradient)
        except np.linalg.LinAlgError:
            value, gradient = -np.inf, first_gradient
        if not np.isfinite(value + gradient.sum()):
            return 1.0, np.zeros(len(theta))
        if value > best.value:
            best = Optimum(theta, value)
        return (first_value - value) / scale, gradient * units / -scale

    minimize(
        loss,
        np.zeros(len(start)),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds((low - start) / units, (high - start) / units),
        options={
            "maxiter": iterations,
            "maxfun": 2 * iterations + 5,
            "maxcor": 20,
            "ftol": tolerance / scale,
            "gtol": tolerance / scale,
        },
    )
    return best


def log_posterior(evidence: LogDensity, prior: LogDensity) -> LogDensity:
    """The sum of two log densities."""

    def density(theta: Array) -> tuple[float, Array]:
        (value, gradient), (prior_value, prior_gradient) = evidence(theta), prior(theta)
        return value + prior_value, gradient + prior_gradient

    return density
