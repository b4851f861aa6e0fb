"""How promising a trial is: a log improvement, plus the log chances that it stays upright and within its limits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import erfcx, ndtr

from surefoot_engine import gp
from surefoot_engine.gp import Array

Link = Callable[[Array, Array], tuple[Array, Array, Array]]
"""From a posterior's mean and variance to a log value, and its derivatives in each of the two."""

_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_NEGLIGIBLE = -8.0
_WALL = 30.0


class Term(Protocol):
    """A log value at each row of inputs."""

    def __call__(self, x: Array) -> Array: ...

    def with_gradient(self, x: Array) -> tuple[Array, Array]: ...


class Factor(NamedTuple):
    """The mean of exp(link) over posteriors, of which there are several when hyperparameters are sampled."""

    posteriors: Sequence[gp.Posterior]
    link: Link

    def __call__(self, x: Array) -> Array:
        values = [self.link(*posterior.predict(x))[0] for posterior in self.posteriors]
        return np.asarray(np.logaddexp.reduce(values) - math.log(len(values)))

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        values, gradients = [], []
        for posterior in self.posteriors:
            mean, variance, mean_gradient, variance_gradient = posterior.predict_with_gradients(x)
            value, in_mean, in_variance = self.link(mean, variance)
            values.append(value)
            gradients.append(in_mean[:, None] * mean_gradient + in_variance[:, None] * variance_gradient)
        if len(values) == 1:
            return values[0], gradients[0]
        total = np.logaddexp.reduce(values)
        return total - math.log(len(values)), np.einsum("kn,knd->nd", np.exp(values - total), gradients)


class Inward(NamedTuple):
    """-sum(weights (2 x)^4): next to nothing in the middle half of a range, and its whole weight at either end."""

    weights: Array

    def __call__(self, x: Array) -> Array:
        return self.with_gradient(x)[0]

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        cubes = 16 * self.weights * x * x * x
        return -(cubes * x).sum(axis=1), -4 * cubes


@dataclass(frozen=True)
class Acquisition:
    """The log of a product of factors."""

    factors: Sequence[Term]

    def __call__(self, x: Array) -> Array:
        return sum((factor(x) for factor in self.factors), np.zeros(len(x)))

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        value, gradient = np.zeros(len(x)), np.zeros(x.shape)
        for factor in self.factors:
            each, slope = factor.with_gradient(x)
            value += each
            gradient += slope
        return value, gradient


def anticipating(posterior: gp.Posterior, x: Array) -> gp.Posterior:
    """The belief if trials at x came out just as expected: the mean stays, and the doubt around them goes."""
    if not len(x):
        return posterior
    covariance = posterior.covariance(x)
    factor = gp.whitener(covariance, 1e-3 * covariance.diagonal() + 1e-8 * posterior.kernel.diagonal(x).matrix)
    return posterior.extended(x, np.zeros(len(x)), factor, np.ones(len(x)))


def expected_improvement(best: float, widening: float = 1.0) -> Link:
    """log E max(f - best, 0) = log s + log h(u), with u = (mean - best) / s and h(u) = phi(u) + u Phi(u).

    s is the posterior's standard deviation times `widening`. Below 0, h is computed as phi(u) (1 + u Phi(u) / phi(u)),
    so the value and its gradient stay useful where the improvement itself underflows.
    """

    def link(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        spread = widening * np.sqrt(variance)
        u = (mean - best) / spread
        below = np.minimum(u, 0)
        # Both are divided by exp(-below^2 / 2).
        density = np.exp((below * below - u * u) / 2) / _ROOT_TWO_PI
        mass = np.where(u < 0, erfcx(-below / math.sqrt(2)) / 2, ndtr(u))
        h = np.where(u < -1e3, density / np.maximum(u * u, 1), density + u * mass)
        return np.log(spread * h) - below * below / 2, mass / (h * spread), density / (2 * h * variance)

    return link


def tempered(link: Link) -> Link:
    """The link with its very low values drawn in, in the same order.

    Where no improvement is expected its log is hugely negative, and would outweigh any risk taken to escape that.
    """

    def softer(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        value, in_mean, in_variance = link(mean, variance)
        depth = np.maximum(_NEGLIGIBLE - value, 0)
        return np.maximum(value, _NEGLIGIBLE) - np.log1p(depth), in_mean / (1 + depth), in_variance / (1 + depth)

    return softer


def upright(caution: float, least: float) -> Link:
    """caution log p, for the chance p under a probit classifier, with a steep wall where p falls below `least`."""
    probability, floor = chance(0.0, noise=1.0), math.log(least)

    def link(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        value, in_mean, in_variance = probability(mean, variance)
        shortfall = np.maximum(value / floor - 1, 0)
        slope = caution - 2 * _WALL * shortfall / floor
        return caution * value - _WALL * shortfall**2, slope * in_mean, slope * in_variance

    return link


def chance(bound: float, side: float = 1.0, noise: float = 0.0) -> Link:
    """log P(f + noise is beyond the bound): above it for side 1, and below it for side -1."""

    def link(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        tilted = gp.Threshold().tilted(side, mean - bound, variance + noise)
        return tilted.log_probability, tilted.slope, tilted.variance_slope

    return link
