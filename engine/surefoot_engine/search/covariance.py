"""The kernel of a study: local variation, plus a trend over the whole space, shared between related tasks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array, Gram

from .problem import KERNELS, Problem

TREND = True
_CTREND = True
_START = 0.3
_LATENT_VARIANCE = 4.0
_NOISE = 0.06
_NOISE_SD = 2.0
_VAR_SD = 1.5
_TREND_PRIOR = -2.0
_SLOPE = -2.0
_BOWL = -2.0
_LENGTH = 0.2
_LENGTH_SD = 1.0
_LENGTH_SPREAD = 0.5


@dataclass(frozen=True, eq=False)
class Trend(gp.Kernel):
    """A random quadratic without cross terms: a slope and a curvature for each input, and one curvature for all.

    It has 2 d + 1 unknowns, so a few dozen results settle it, long before local variation can be mapped in many
    dimensions. Theta holds the log variance of each of the three parts.
    """

    variances: Array

    @property
    def theta(self) -> Array:
        return np.log(self.variances)

    def with_theta(self, theta: Array) -> Self:
        return replace(self, variances=np.exp(theta))

    def against(self, z: Array) -> Callable[[Array], Gram]:
        scaled = _basis(z) * self._weights(z.shape[1])

        def gram(x: Array) -> Gram:
            basis = _basis(x)
            return Gram(
                basis @ scaled.T,
                lambda weights: _by_part(basis * (weights @ scaled)),
                lambda weights: _through_basis(x, weights @ scaled),
            )

        return gram

    def diagonal(self, x: Array) -> Gram:
        basis = _basis(x)
        scaled = basis * self._weights(x.shape[1])
        return Gram(
            np.einsum("ij,ij->i", basis, scaled),
            lambda weights: _by_part(weights[:, None] * basis * scaled),
            lambda weights: _through_basis(x, 2 * weights[:, None] * scaled),
        )

    def prior(self, inputs: int) -> gp.LogDensity:
        return gp.student(np.array([_SLOPE, _TREND_PRIOR, _BOWL]), 2.0)

    @property
    def bounds(self) -> Array:
        return np.tile([-12.0, 8.0], (3, 1))

    def _weights(self, inputs: int) -> Array:
        # Over the unit box, x has variance 1/12 and x^2 has 1/180.
        return np.repeat(self.variances * (np.array([12.0, 180.0, 180.0]) / inputs), [inputs, inputs, 1])


def _basis(x: Array) -> Array:
    squares = x * x - 1 / 12
    return np.concatenate([x, squares, squares.sum(axis=1, keepdims=True)], axis=1)


def _through_basis(x: Array, gradient: Array) -> Array:
    inputs = x.shape[1]
    return gradient[:, :inputs] + 2 * x * (gradient[:, inputs:-1] + gradient[:, -1:])


def _by_part(terms: Array) -> Array:
    inputs = terms.shape[1] // 2
    return np.add.reduceat(terms.sum(axis=0), [0, inputs, 2 * inputs])


@dataclass(frozen=True, eq=False)
class Tasks(gp.Kernel):
    """The last input is a task t. Task 0 is a function f, and each other task is share_t f + own_t g_t + a constant.

    f and the g_t are independent, with the kernel `within`. Theta is its theta, then the shares, then the log `own`s.
    """

    within: gp.Kernel
    shares: Array
    own: Array

    _OFFSET_VARIANCE = 1.0

    @property
    def theta(self) -> Array:
        return np.concatenate([self.within.theta, self.shares, np.log(self.own)])

    def with_theta(self, theta: Array) -> Self:
        inner, shares, own = np.split(theta, len(theta) - len(self.shares) * np.array([2, 1]))
        return replace(self, within=self.within.with_theta(inner), shares=shares, own=np.exp(own))

    @property
    def agreement(self) -> Array:
        """The correlation of each other task with task 0."""
        return np.asarray(self.shares / np.hypot(self.shares, self.own))

    def against(self, z: Array) -> Callable[[Array], Gram]:
        within = self.within.against(z[:, :-1])
        return lambda x: self._coupled(within(x[:, :-1]), x[:, -1, None], z[None, :, -1])

    def diagonal(self, x: Array) -> Gram:
        return self._coupled(self.within.diagonal(x[:, :-1]), x[:, -1], x[:, -1])

    def prior(self, inputs: int) -> gp.LogDensity:
        others = len(self.shares)
        within = (len(self.within.theta), self.within.prior(inputs - 1))
        return gp.independent([within, (others, gp.student(0.9, 0.3)), (others, gp.student(-1.0, 0.7))])

    @property
    def bounds(self) -> Array:
        others = len(self.shares)
        return np.array([*self.within.bounds, *[(-5.0, 5.0)] * others, *[(-4.0, 3.0)] * others])

    def rescaled(self, lengths: Array, variance: float) -> Self:
        return replace(self, within=self.within.rescaled(lengths[:-1], variance))

    def _coupled(self, within: Gram, left_tasks: Array, right_tasks: Array) -> Gram:
        def padded(gradient: Array) -> Array:
            return np.concatenate([gradient, np.zeros((len(gradient), 1))], axis=1)

        if not len(self.shares):
            return within._replace(input_gradient=lambda weights: padded(within.input_gradient(weights)))
        shares, own = np.append(1.0, self.shares), np.append(0.0, self.own)
        count = len(shares)
        pairs = count * _index(left_tasks, count) + _index(right_tasks, count)
        coupling = (np.outer(shares, shares) + np.diag(own**2)).ravel()[pairs]
        offsets = np.diag(self._OFFSET_VARIANCE * (own > 0)).ravel()[pairs]

        def theta_gradient(weights: Array) -> Array:
            by_pair = np.bincount(pairs.ravel(), (weights * within.matrix).ravel(), count**2).reshape(count, count)
            in_shares, in_own = (by_pair + by_pair.T) @ shares, 2 * by_pair.diagonal() * own**2
            return np.concatenate([within.theta_gradient(weights * coupling), in_shares[1:], in_own[1:]])

        return Gram(
            within.matrix * coupling + offsets,
            theta_gradient,
            lambda weights: padded(within.input_gradient(weights * coupling)),
        )


def _index(tasks: Array, count: int) -> NDArray[np.intp]:
    return np.clip(np.rint(tasks), 0, count - 1).astype(np.intp)


class RQ(gp.Stationary):
    _stretch = 1.6

    def _profile(self, s):
        s += 1
        inv = np.reciprocal(s, out=s)
        k = self.variance * np.sqrt(inv)
        return k, k * inv


class Tail(gp.Stationary):
    _stretch = 1.2

    def _profile(self, s):
        inverse = np.sqrt(s, out=s)
        inverse += 1
        np.reciprocal(inverse, out=inverse)
        scaled = self.variance * inverse
        return scaled * (2 - inverse), 2 * scaled * inverse * inverse


KERNELS["rq"] = RQ
KERNELS["tail"] = Tail
_CLENGTH = 0.3


def metric_hyper(problem: Problem, tasks: int, restart: int = 0) -> gp.Hyperparameters:
    """Where the fit of a metric starts."""
    return gp.Hyperparameters(_kernel(problem, tasks, 1.0, _START * (1.0, 3.0, 0.4)[restart % 3], TREND), noise=0.05)


def feasibility_hyper(problem: Problem, tasks: int) -> gp.Hyperparameters:
    """Where the fit of the classifier starts."""
    return gp.Hyperparameters(_kernel(problem, tasks, _LATENT_VARIANCE, _START, _CTREND))


def metric_prior(hyper: gp.Hyperparameters, inputs: int) -> gp.LogDensity:
    k = local_part(hyper.kernel)
    c = len(k.scales)
    rest = len(hyper.kernel.theta) - 1 - c
    base = hyper.kernel.prior(inputs + 1)
    head = len(k.theta)
    own = gp.independent(
        [(1, gp.student(0.0, _VAR_SD)), (c, gp.shrunk(np.log(_LENGTH * np.sqrt(c)), _LENGTH_SD, _LENGTH_SPREAD))]
    )
    default = k.prior(inputs)

    def kernel(theta):
        v, g = base(theta)
        v1, g1 = own(theta[: c + 1])
        g[: c + 1] = g1
        return v - default(theta[:head])[0] + v1, g

    return gp.independent(
        [(len(hyper.kernel.theta), kernel), (1, gp.student(0.0, 1.5)), (1, gp.student(np.log(_NOISE), _NOISE_SD))]
    )


def feasibility_prior(hyper: gp.Hyperparameters, inputs: int) -> gp.LogDensity:
    """The library's prior, with every variance scaled up: falls are far more predictable than a coin."""
    density, shift = hyper.prior(inputs + 1), np.zeros(len(hyper.theta))
    local = len(local_part(hyper.kernel).theta)
    shift[[0, local, local + 1, local + 2] if _CTREND else 0] = np.log(_LATENT_VARIANCE)
    shift[1:local] = np.log(_CLENGTH / 0.2)
    return lambda theta: density(theta - shift)


def _kernel(problem: Problem, tasks: int, variance: float, length: float, trend: bool) -> Tasks:
    count = len(problem.space) + len(problem.context)
    lengths = np.full(count, length * np.sqrt(count))
    local = KERNELS[problem.kernel](variance, length_scale=lengths, groups=problem.groups)
    within = local + Trend(np.full(3, 0.1 * variance)) if trend else local
    return Tasks(within, np.full(tasks - 1, 0.9), np.full(tasks - 1, 0.4))


def local_part(kernel: gp.Kernel) -> gp.Stationary:
    """The stationary term of a `study_kernel`."""
    assert isinstance(kernel, Tasks)
    local = kernel.within.left if isinstance(kernel.within, gp.Sum) else kernel.within
    assert isinstance(local, gp.Stationary)
    return local
