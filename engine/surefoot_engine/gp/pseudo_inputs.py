"""The algebra of sparse models, in which M pseudo-inputs z stand in for N data points.

The function is split as f(x) = mean + v(x)'u + r(x). Here v(x) = inverse(chol(k(z, z))) k(z, x), u is standard normal
under the prior, and the residual r has variance k(x, x) - |v(x)|^2. Data act only through g = mean + v'u, by a
Gaussian site each, so everything costs O(N M^2).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .algebra import (
    Array,
    chunks,
    inverse_cholesky,
    log_determinant,
    row_dots,
    times_triangle,
    weighted_square,
    whitener,
)
from .hyperparameters import Hyperparameters
from .kernels import Kernel
from .posterior import Posterior
from .propagation import Sites

_JITTER = 1e-8
_CACHED_ENTRIES = 1 << 25
_CANDIDATES = 4000


class Summary(NamedTuple):
    """All that a sparse model keeps of its data, in O(M^2) numbers.

    The mean is k(x, z) weights above the prior's, and g has variance |root k(z, x)|^2.
    """

    z: Array
    weights: Array
    root: Array
    log_evidence: float

    def posterior(self, hyper: Hyperparameters) -> Posterior:
        factor = np.concatenate([_whitening(hyper.kernel.gram(self.z).matrix), self.root])
        return Posterior(hyper.kernel, hyper.mean, self.z, self.weights, factor, np.repeat([1.0, -1.0], len(self.z)))


class SparseBelief(NamedTuple):
    """The prior times the sites: marginals of g, and u ~ N(centre, root' root)."""

    sites: Sites
    mean: Array
    variance: Array
    log_mass: float
    centre: Array
    root: Array


class Projection:
    """The rows v(x) of some data, a chunk at a time. They are kept when small enough, and otherwise recomputed."""

    def __init__(self, kernel: Kernel, z: Array, x: Array) -> None:
        if z.ndim != 2 or not len(z) or not np.isfinite(z).all():
            raise ValueError(f"z has shape {z.shape}: give at least one pseudo-input, each a row of finite numbers")
        self._kernel, self._x, self._z = kernel, x, z
        self._cross = kernel.against(z)
        self._own, self._diagonal = self._cross(z), kernel.diagonal(x)
        self._whitening = _whitening(self._own.matrix)
        self._kept = np.empty((len(x), len(z))) if len(x) * len(z) <= _CACHED_ENTRIES else None
        self.residual = self._diagonal.matrix.copy()
        for rows in chunks(len(x), len(z)):
            v = self._project(rows)
            self.residual[rows] -= row_dots(v, v)
            if self._kept is not None:
                self._kept[rows] = v
        np.maximum(self.residual, 0, out=self.residual)

    def _project(self, rows: slice) -> Array:
        return times_triangle(self._cross(self._x[rows]).matrix, self._whitening, transposed=True)

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        for rows in chunks(len(self._x), len(self._z)):
            yield rows, self._project(rows) if self._kept is None else self._kept[rows]

    def believe(self, prior_mean: float, sites: Sites) -> SparseBelief:
        """u has precision I + V' T V, with T = diag(sites.precision)."""
        pull = sites.shift - sites.precision * prior_mean
        precision, shift = np.eye(len(self._z)), np.zeros(len(self._z))
        for rows, v in self._blocks():
            precision += weighted_square(v, sites.precision[rows])
            shift += pull[rows] @ v
        root = inverse_cholesky(precision)
        centre = root @ shift @ root
        mean, variance = np.empty((2, len(self._x)))
        for rows, v in self._blocks():
            spread = times_triangle(v, root, transposed=True)
            mean[rows], variance[rows] = prior_mean + v @ centre, row_dots(spread, spread)
        log_mass = sites.log_at(prior_mean).sum() + (shift @ centre - log_determinant(root)) / 2
        return SparseBelief(sites, mean, variance, float(log_mass), centre, root)

    def summary(self, belief: SparseBelief, log_evidence: float) -> Summary:
        return Summary(self._z, belief.centre @ self._whitening, belief.root @ self._whitening, log_evidence)

    def gradients(self, belief: SparseBelief, in_residual: Array) -> tuple[Array, float, Array]:
        """The gradients of log_mass + in_residual'residual, at fixed sites, in the kernel's theta, the mean and z."""
        slope = belief.sites.shift - belief.sites.precision * belief.mean
        covariance = belief.root.T @ belief.root
        in_theta = self._diagonal.theta_gradient(in_residual)
        # With a the slopes and D = diag(in_residual), the gradient in V is G = a centre' - T V covariance - 2 D V.
        # That in k(z, z) follows from V'G, most of which is known already.
        in_z = np.zeros(self._z.shape)
        moment = np.outer(belief.centre, belief.centre) + covariance - np.eye(len(self._z))
        for rows, v in self._blocks():
            in_v = v @ covariance
            in_v *= -belief.sites.precision[rows, None]
            in_v += slope[rows, None] * belief.centre
            in_v -= 2 * in_residual[rows, None] * v
            moment -= weighted_square(v, 2 * in_residual[rows])
            # Kernels differentiate in their first argument, so this one is k(z, x).
            cross = self._kernel.gram(self._z, self._x[rows])
            in_cross = np.ascontiguousarray(times_triangle(in_v, self._whitening).T)
            in_theta += cross.theta_gradient(in_cross)
            in_z += cross.input_gradient(in_cross)
        in_own = self._whitening.T @ moment @ self._whitening / -2
        np.einsum("ii->i", in_own)[:] *= 1 + _JITTER
        return in_theta + self._own.theta_gradient(in_own), slope.sum(), in_z + 2 * self._own.input_gradient(in_own)


def absorb(
    summary: Summary, posterior: Posterior, x: Array, tilt: Callable[[int, float, float, float], ArrayLike]
) -> tuple[Summary, Posterior]:
    """A summary and its posterior after one site update for each row of x, in O(M^2) each.

    `tilt` takes the row's index, the mean and variance of g there, and the residual variance. It returns the row's log
    probability, with the slope and curvature of that in the mean.
    """
    weights, factor = posterior.weights.copy(), posterior.factor.copy()
    whitening, root = np.split(factor, 2)
    value, cross = summary.log_evidence, posterior.kernel.against(posterior.z)
    for rows in chunks(len(x), len(weights)):
        block = cross(x[rows]).matrix
        v = block @ whitening.T
        residuals = np.maximum(posterior.kernel.diagonal(x[rows]).matrix - row_dots(v, v), 0)
        for row, (k, residual) in enumerate(zip(block, residuals, strict=True), rows.start):
            spread = root @ k
            variance, direction = float(spread @ spread), spread @ root
            tilted = tilt(row, posterior.prior_mean + float(k @ weights), variance, residual)
            log_probability, slope, curvature = np.ravel(tilted)
            weights += slope * direction
            # Potter's square-root update: root'root loses curvature direction direction', and stays definite.
            root -= np.outer(spread * (curvature / (1 + math.sqrt(max(1 - curvature * variance, 0)))), direction)
            value += log_probability
    return Summary(summary.z, weights, root, float(value)), replace(posterior, weights=weights, factor=factor)


def choose_pseudo_inputs(kernel: Kernel, x: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` rows of x, each drawn in proportion to the variance that those before it leave unexplained.

    This is randomly pivoted Cholesky: it follows the density of the data, without spending points on near repeats.
    """
    if count < 1 or not len(x):
        raise ValueError(f"cannot choose {count} pseudo-inputs from {len(x)} rows: both must be at least 1")
    x = x[rng.permutation(len(x))[: max(_CANDIDATES, 2 * count)]]
    cross, left = kernel.against(x), kernel.diagonal(x).matrix.copy()
    negligible = _JITTER * left.max()
    chosen: list[int] = []
    factor = np.empty((min(count, len(x)), len(x)))
    while len(chosen) < len(factor) and left.any():
        done, pivot = len(chosen), rng.choice(len(x), p=left / left.sum())
        factor[done] = (cross(x[[pivot]]).matrix[0] - factor[:done, pivot] @ factor[:done]) / math.sqrt(left[pivot])
        left -= factor[done] ** 2
        left[left < negligible] = 0
        chosen.append(pivot)
    return x[chosen]


def _whitening(covariance: Array) -> Array:
    return whitener(covariance, _JITTER * covariance.diagonal())
