"""A kernel for functions that vary more on one side of the space than on the other."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surefoot_engine import gp
from surefoot_engine.gp import Array, Gram

_LIMIT = 3.0
_TYPICAL_SLOPE = 0.6
_MANY_INPUTS = 25


@dataclass(frozen=True, eq=False)
class Swell(gp.Kernel):
    """s(x) within(x, z) s(z), where log s is `slopes` times the first inputs, softly held within `_LIMIT` of 0.

    With small, slow steps every gait is about as fast as any other. With large, quick ones some race ahead and some
    run backwards. So even a very bad reading can show where the very good ones lie. Theta ends with the slopes.
    """

    within: gp.Kernel
    slopes: Array

    @property
    def theta(self) -> Array:
        return np.concatenate([self.within.theta, self.slopes])

    def with_theta(self, theta: Array) -> Self:
        split = len(theta) - len(self.slopes)
        return replace(self, within=self.within.with_theta(theta[:split]), slopes=theta[split:])

    def against(self, z: Array) -> Callable[[Array], Gram]:
        cross, (z_scales, z_rates) = self.within.against(z), self._scales(z)

        def gram(x: Array) -> Gram:
            within, (x_scales, x_rates) = cross(x), self._scales(x)
            scales = x_scales[:, None] * z_scales
            matrix = scales * within.matrix

            def theta_gradient(weights: Array) -> Array:
                terms = weights * matrix
                in_slopes = (terms.sum(axis=1) * x_rates) @ x + (terms.sum(axis=0) * z_rates) @ z
                return np.concatenate([within.theta_gradient(weights * scales), in_slopes[: len(self.slopes)]])

            def input_gradient(weights: Array) -> Array:
                return self._with_rise(within.input_gradient(weights * scales), (weights * matrix).sum(1) * x_rates)

            return Gram(matrix, theta_gradient, input_gradient)

        return gram

    def diagonal(self, x: Array) -> Gram:
        within, (scales, rates) = self.within.diagonal(x), self._scales(x)
        squares = scales * scales
        values = squares * within.matrix
        rises = 2 * values * rates
        return Gram(
            values,
            lambda weights: np.concatenate(
                [within.theta_gradient(weights * squares), (weights * rises) @ x[:, : len(self.slopes)]]
            ),
            lambda weights: self._with_rise(within.input_gradient(weights * squares), weights * rises),
        )

    def prior(self, inputs: int) -> gp.LogDensity:
        """Very many inputs share the swell between them, or they could explain any reading away."""
        slope = gp.student(0.0, _TYPICAL_SLOPE * min(math.sqrt(_MANY_INPUTS / inputs), 1))
        return gp.independent([(len(self.within.theta), self.within.prior(inputs)), (len(self.slopes), slope)])

    @property
    def bounds(self) -> Array:
        return np.array([*self.within.bounds, *[(-4.0, 4.0)] * len(self.slopes)])

    def rescaled(self, lengths: Array, variance: float) -> Self:
        return replace(self, within=self.within.rescaled(lengths, variance))

    def _scales(self, x: Array) -> tuple[Array, Array]:
        """s at each row, and the derivative of log s in the sum of slopes times inputs."""
        level = np.tanh(x[:, : len(self.slopes)] @ self.slopes / _LIMIT)
        return np.exp(_LIMIT * level), 1 - level * level

    def _with_rise(self, gradient: Array, rises: Array) -> Array:
        gradient[:, : len(self.slopes)] += rises[:, None] * self.slopes
        return gradient
