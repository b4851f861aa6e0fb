"""How a label y, 1 or -1, depends on the latent function f.

Each likelihood is a mixture of normal distribution functions, so its average over a Gaussian f has a closed form.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr, logsumexp

from .algebra import Array


class Tilted(NamedTuple):
    """log E p(y | f) for f ~ N(mean, variance), its slope in the mean, and minus its second derivative."""

    log_probability: Array
    slope: Array
    curvature: Array

    @property
    def variance_slope(self) -> Array:
        """The slope in the variance, by the heat equation."""
        return (self.slope**2 - self.curvature) / 2


class Likelihood(ABC):
    @abstractmethod
    def tilted(self, y: Array | float, mean: Array, variance: Array) -> Tilted:
        """The log probability of each label under a Gaussian belief about f, and its derivatives."""


class SmoothLikelihood(Likelihood):
    """A likelihood with the three derivatives in f that Laplace's method needs."""

    @abstractmethod
    def curvature_slope(self, y: Array, f: Array) -> Array:
        """Minus the third derivative of log p(y | f)."""


@dataclass(frozen=True)
class Probit(SmoothLikelihood):
    """p = Phi(y f)."""

    def tilted(self, y: Array | float, mean: Array, variance: Array) -> Tilted:
        return _step(y, mean, variance + 1)

    def curvature_slope(self, y: Array, f: Array) -> Array:
        _, slope, curvature = _step(y, f, np.ones(len(f)))
        return slope - curvature * (f + 2 * slope)


@dataclass(frozen=True)
class Threshold(Likelihood):
    """p = 1 if y f > 0, else 0: labels without noise."""

    def tilted(self, y: Array | float, mean: Array, variance: Array) -> Tilted:
        return _step(y, mean, variance)


@dataclass(frozen=True)
class RobustThreshold(Likelihood):
    """A threshold whose label is flipped with probability `error`, however far f is from 0."""

    error: float = 0.05

    def __post_init__(self) -> None:
        if not 0 < self.error < 0.5:
            raise ValueError(f"error is {self.error}: it must lie between 0 and 0.5 (for 0, use Threshold)")

    def tilted(self, y: Array | float, mean: Array, variance: Array) -> Tilted:
        step = np.array(_step(y, mean, variance))
        parts = Tilted(*np.stack([step, np.zeros_like(step)], axis=1))
        return _mixture(parts, np.log([1 - 2 * self.error, self.error]))


@dataclass(frozen=True)
class LapsingProbit(Likelihood):
    """A probit whose label is -1 with probability `lapse`, however high f is."""

    lapse: float

    def __post_init__(self) -> None:
        if not 0 < self.lapse < 1:
            raise ValueError(f"lapse is {self.lapse}: it must lie between 0 and 1 (for 0, use Probit)")

    def tilted(self, y: Array | float, mean: Array, variance: Array) -> Tilted:
        probit, slope, curvature = _step(y, mean, variance + 1)
        earned = probit + math.log1p(-self.lapse)
        total = np.where(np.asarray(y) > 0, earned, np.logaddexp(earned, math.log(self.lapse)))
        share = np.exp(earned - total)
        return Tilted(total, share * slope, share * (curvature - (1 - share) * slope**2))


def _logistic_mixture() -> tuple[Array, Array]:
    """A logistic variable is normal with deviation 2k, for k from Kolmogorov's distribution: a quadrature over k."""
    k = np.geomspace(0.25, 6.0, 28)
    j = np.arange(1.0, 40.0)[:, None]
    mass = k**2 * ((-1) ** (j - 1) * j**2 * np.exp(-2 * (j * k) ** 2)).sum(axis=0)
    return (2 * k[:, None]) ** 2, np.log(mass / mass.sum())


_LOGISTIC_VARIANCES, _LOGISTIC_LOG_WEIGHTS = _logistic_mixture()


@dataclass(frozen=True)
class Logistic(SmoothLikelihood):
    """p = 1 / (1 + exp(-y f))."""

    def tilted(self, y: Array | float, mean: Array, variance: Array) -> Tilted:
        return _mixture(_step(y, mean, variance + _LOGISTIC_VARIANCES), _LOGISTIC_LOG_WEIGHTS)

    def curvature_slope(self, y: Array, f: Array) -> Array:
        p = expit(f)
        return np.asarray(p * (1 - p) * (1 - 2 * p))


def _step(y: Array | float, mean: Array, variance: Array) -> Tilted:
    """E [y f > 0] = Phi(z), with z = y mean / sqrt(variance)."""
    rate = y / np.sqrt(variance)
    z = mean * rate
    log_probability = log_ndtr(z)
    hazard = np.exp(-0.5 * z * z - log_probability - math.log(2 * math.pi) / 2)
    # Far on the wrong side z + hazard is all rounding; the true product lies in [0, 1).
    return Tilted(log_probability, hazard * rate, np.minimum(np.abs(hazard * (z + hazard)), 1 - 1e-9) / variance)


def _mixture(parts: Tilted, log_weights: Array) -> Tilted:
    """The weighted sum of likelihoods, given one a row."""
    joint = parts.log_probability + log_weights[:, None]
    total = logsumexp(joint, axis=0)
    share = np.exp(joint - total)
    slope = (share * parts.slope).sum(axis=0)
    return Tilted(total, slope, (share * (parts.curvature - (parts.slope - slope) ** 2)).sum(axis=0))
