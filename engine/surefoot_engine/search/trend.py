"""A kernel for the broad shape of a function over the whole space."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surefoot_engine import gp
from surefoot_engine.gp import Array, Gram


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
        return gp.student(np.array([-3.5, -4.5, -3.5]), 2.0)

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
