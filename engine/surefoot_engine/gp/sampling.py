"""Averaging over hyperparameters, by Hamiltonian Monte Carlo."""

import math

import numpy as np
from numpy.typing import NDArray

from .algebra import Array
from .hyperparameters import Fixed, default_prior
from .optimize import log_posterior
from .priors import LogDensity
from .regression import Regression, regression_evidence

_ACCEPTANCE = 0.8
_MOST_LEAPS = 12


def sample_density(
    density: LogDensity, start: Array, bounds: Array, rng: np.random.Generator, count: int, warmup: int = 15
) -> Array:
    """Successive states of a chain that starts at `start`, best a mode, and stays in `bounds`; one state a row.

    The step size is tuned during `warmup` trajectories, which are dropped. A trajectory costs about 7 gradients.
    """
    theta = np.clip(start, *bounds.T)
    value, gradient = density(theta)
    widths = _widths(density, theta, gradient, free=bounds[:, 0] < bounds[:, 1])
    step, states = 0.6, np.empty((warmup + count, len(theta)))
    for index in range(warmup + count):
        momentum = rng.standard_normal(len(theta))
        height = value - momentum @ momentum / 2
        # Varied steps keep the chain moving even if the short warm-up ends on one too long to be stable.
        stride = step * rng.uniform(0.3, 1.0) * widths
        moved, moved_value, moved_gradient = theta, value, gradient
        for _ in range(rng.integers(2, _MOST_LEAPS + 1)):
            momentum += stride / 2 * moved_gradient
            moved = moved + stride * momentum
            if not ((bounds[:, 0] <= moved) & (moved <= bounds[:, 1])).all():
                moved_value = -math.inf
                break
            moved_value, moved_gradient = density(moved)
            momentum += stride / 2 * moved_gradient
        acceptance = math.exp(min(float(moved_value - momentum @ momentum / 2 - height), 0.0))
        if rng.random() < acceptance:
            theta, value, gradient = moved, moved_value, moved_gradient
        if index < warmup:
            step *= math.exp((acceptance - _ACCEPTANCE) / math.sqrt(1 + index / 4))
        states[index] = theta
    return states[warmup:]


def _widths(density: LogDensity, theta: Array, gradient: Array, free: NDArray[np.bool_]) -> Array:
    """The density's width along each free axis, from its curvature there, and at most 2."""
    widths, nudge = np.zeros(len(theta)), 0.05
    for axis in np.flatnonzero(free):
        moved = theta.copy()
        moved[axis] += nudge
        widths[axis] = max(abs(gradient[axis] - density(moved)[1][axis]) / nudge, 0.25) ** -0.5
    return widths


def sample_regressions(
    model: Regression,
    rng: np.random.Generator,
    count: int = 8,
    *,
    prior: LogDensity | None = None,
    fixed: Fixed = (),
    bounds: Array | None = None,
    warmup: int = 15,
) -> list[Regression]:
    """Models of the same data, with hyperparameters drawn from their posterior by a chain started at the model's."""
    start, data = model.hyper, model.data
    density = log_posterior(
        lambda theta: regression_evidence(start.with_theta(theta), data)[:2], prior or default_prior(start, data)
    )
    thetas = sample_density(density, start.theta, start.bounds(fixed) if bounds is None else bounds, rng, count, warmup)
    return [Regression.of(start.with_theta(theta), data) for theta in thetas]
