"""The belief about a latent function that every model ends in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .algebra import JITTER, Array, chunks, square_root, whitener
from .kernels import Gram, Kernel

_LEAST_VARIANCE = 1e-14


class Prediction(NamedTuple):
    mean: Array
    variance: Array


class PredictionWithGradients(NamedTuple):
    mean: Array
    variance: Array
    mean_gradient: Array
    variance_gradient: Array


@dataclass(frozen=True, eq=False)
class Posterior:
    """mean(x) = prior_mean + k(x, z) weights, and cov(x, x') = k(x, x') - k(x, z) W k(z, x').

    W = factor' diag(signs) factor is never formed: the factor has the square root of its condition number. Rows with
    sign 1 take variance away, and rows with sign -1 give some back. Variances are those of the noise-free function.
    """

    kernel: Kernel
    prior_mean: float
    z: Array
    weights: Array
    factor: Array
    signs: Array

    @classmethod
    def prior(cls, kernel: Kernel, inputs: int, mean: float = 0.0) -> Self:
        """The belief before any data."""
        return cls(kernel, mean, np.zeros((0, inputs)), np.zeros(0), np.zeros((0, 0)), np.zeros(0))

    @cached_property
    def _cross(self) -> Callable[[Array], Gram]:
        return self.kernel.against(self.z)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_cross"}

    def mean(self, x: Array) -> Array:
        """The mean at each row of x, in O(len(z)) a row."""
        mean = np.empty(len(x))
        for rows in chunks(len(x), len(self.z)):
            mean[rows] = self._cross(x[rows]).matrix @ self.weights
        return _finite(mean + self.prior_mean)

    def predict(self, x: Array) -> Prediction:
        """The mean and variance at each row of x."""
        mean, variance = np.empty((2, len(x)))
        for rows in chunks(len(x), len(self.z)):
            cross = self._cross(x[rows]).matrix
            mean[rows], variance[rows] = self._moments(cross, cross @ self.factor.T, self.kernel.diagonal(x[rows]))
        return Prediction(_finite(mean), variance)

    def predict_with_gradients(self, x: Array) -> PredictionWithGradients:
        """The mean and variance at each row of x, and their gradients in that row."""
        cross, diagonal = self._cross(x), self.kernel.diagonal(x)
        # A climb asks about a few rows, and multiplying those one by one spares BLAS a copy of the factor.
        projected = (cross.matrix[:, None] @ self.factor.T)[:, 0]
        mean, variance = self._moments(cross.matrix, projected, diagonal)
        explained = cross.input_gradient(((projected * self.signs)[:, None] @ self.factor)[:, 0])
        return PredictionWithGradients(
            _finite(mean),
            variance,
            cross.input_gradient(self.weights[None].repeat(len(x), axis=0)),
            diagonal.input_gradient(np.ones(len(x))) - 2 * explained,
        )

    def covariance(self, x: Array, other: Array | None = None) -> Array:
        """The covariance between the rows of x and those of `other`, or of x itself."""
        left = self._cross(x).matrix @ self.factor.T
        right = left if other is None else self._cross(other).matrix @ self.factor.T
        return _finite(self.kernel.gram(x, other).matrix - (left * self.signs) @ right.T)

    def sample(self, x: Array, rng: np.random.Generator, count: int = 1) -> Array:
        """Joint draws of the function at the rows of x, one draw a row."""
        return self.mean(x) + rng.standard_normal((count, len(x))) @ square_root(self.covariance(x)).T

    def draw(self, x: Array, rng: np.random.Generator) -> Self:
        """The belief given one joint draw at the rows of x, for Thompson sampling.

        Its mean is a function with gradients: the draw at x, and the draw's expected value elsewhere.
        """
        factor = whitener(self.covariance(x), JITTER * self.kernel.diagonal(x).matrix)
        return self.extended(x, rng.standard_normal(len(x)) @ factor, factor, np.ones(len(x)))

    def extended(self, x: Array, weights: Array, factor: Array, signs: Array) -> Self:
        """The belief after evidence at new points x, in O(len(z)^2) a point.

        The evidence is given by the weights, factor and signs that it would have with this belief as its prior.
        """
        old, new = len(self.z), len(x)
        influence = ((self._cross(x).matrix @ self.factor.T) * self.signs) @ self.factor
        grown = np.zeros((len(self.factor) + len(factor), old + new))
        grown[: len(self.factor), :old] = self.factor
        grown[len(self.factor) :, :old] = -factor @ influence
        grown[len(self.factor) :, old:] = factor
        return replace(
            self,
            z=np.concatenate([self.z, x]),
            weights=np.concatenate([self.weights - weights @ influence, weights]),
            factor=grown,
            signs=np.concatenate([self.signs, signs]),
        )

    def _moments(self, cross: Array, projected: Array, diagonal: Gram) -> tuple[Array, Array]:
        variance = diagonal.matrix - (projected * projected) @ self.signs
        return cross @ self.weights + self.prior_mean, np.maximum(variance, _LEAST_VARIANCE * diagonal.matrix)


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError("the prediction is not finite: check x for NaN and infinity")
    return values
