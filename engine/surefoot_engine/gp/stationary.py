"""Kernels of the distance r = |(x - z) / length_scale|."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from .algebra import Array, column_dots
from .kernels import LOG_VARIANCE_BOUNDS, Gram, Scaled, require_positive
from .priors import LogDensity, independent, shrunk, student


@dataclass(frozen=True, eq=False, kw_only=True)
class Stationary(Scaled):
    """k = variance f(r). Theta is the log variance, then the log length scales.

    `length_scale` is one number, or one for each input, or one for each group when `groups` gives each input's group.
    """

    length_scale: Array | Sequence[float] | float = 1.0
    groups: NDArray[np.intp] | Sequence[int] | None = None

    _stretch: ClassVar[float] = 1.0
    """`_profile` works in s = (stretch r)^2, which saves it a pass over the matrix."""
    _has_cusp: ClassVar[bool] = False
    """Whether f is so steep at 0 that distances from dot products, good to 1e-8, would show."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("length_scale", self.scales)
        if self.groups is not None and not 0 <= min(self.groups) <= max(self.groups) < len(self.scales):
            raise ValueError(f"groups is {self.groups}: each must index one of the {len(self.scales)} length scales")

    @abstractmethod
    def _profile(self, s: Array) -> tuple[Array, Array]:
        """k and -2 dk/ds. It may overwrite s."""

    @property
    def scales(self) -> Array:
        """The length scales as a vector."""
        return np.array(self.length_scale, dtype=float, ndmin=1)

    @property
    def theta(self) -> Array:
        return np.concatenate([super().theta, np.log(self.scales)])

    def with_theta(self, theta: Array) -> Self:
        return replace(self, variance=math.exp(theta[0]), length_scale=np.exp(theta[1:]))

    def against(self, z: Array) -> Callable[[Array], Gram]:
        scales, inputs = self.scales, z.shape[1]
        groups = self._groups(inputs)
        rate = self._stretch / scales[groups]
        # Centring keeps |u|^2 + |w|^2 - 2 u'w accurate for inputs far from the origin.
        centre = z.sum(axis=0) / max(len(z), 1)
        w = (z - centre) * rate
        squares = w * w
        # One product with these rows gives all squared distances; one with the columns, the sums in the gradients.
        rows = np.concatenate([-2 * w.T, np.ones((inputs, len(z))), squares.sum(axis=1)[None]])
        columns = np.concatenate([w, np.ones((len(z), 1)), squares], axis=1)

        def gram(x: Array) -> Gram:
            if x.ndim != 2 or x.shape[1] != inputs:
                raise ValueError(f"x has shape {x.shape}: give one row of {inputs} inputs per point")
            u = (x - centre) * rate
            if self._has_cusp:
                s = cdist(u, w, "sqeuclidean")
            else:
                s = np.concatenate([u, u * u, np.ones((len(u), 1))], axis=1) @ rows
                np.abs(s, out=s)
            matrix, slope = self._profile(s)

            def theta_gradient(weights: Array) -> Array:
                sums = (weights * slope) @ columns
                each = column_dots(u, u * sums[:, inputs, None] - 2 * sums[:, :inputs]) + sums[:, inputs + 1 :].sum(0)
                return np.concatenate([[np.vdot(weights, matrix)], np.bincount(groups, each, len(scales))])

            def input_gradient(weights: Array) -> Array:
                sums = (weights * slope) @ columns[:, : inputs + 1]
                return np.asarray((sums[:, :inputs] - u * sums[:, inputs:]) * rate)

            return Gram(matrix, theta_gradient, input_gradient)

        return gram

    def prior(self, inputs: int) -> LogDensity:
        """Length scales are alike, and near 0.2 sqrt(d), since distances in the unit box grow as sqrt(d)."""
        count = len(self.scales)
        typical = 0.2 * math.sqrt(inputs if self.groups is None else count)
        return independent([(1, student(0.0, 1.5)), (count, shrunk(math.log(typical), scale=1.0, spread=0.5))])

    @property
    def bounds(self) -> Array:
        return np.array([LOG_VARIANCE_BOUNDS] + [(-20.0, 25.0)] * len(self.scales))

    def rescaled(self, lengths: Array, variance: float) -> Self:
        groups, count = self._groups(len(lengths)), len(self.scales)
        sizes = np.maximum(np.bincount(groups, minlength=count), 1)
        return replace(
            self, variance=variance, length_scale=np.exp(np.bincount(groups, np.log(lengths), count) / sizes)
        )

    def _groups(self, inputs: int) -> NDArray[np.intp]:
        count = len(self.scales)
        if self.groups is None and count == 1:
            return np.zeros(inputs, dtype=np.intp)
        groups = np.arange(count) if self.groups is None else np.asarray(self.groups, dtype=np.intp)
        if len(groups) != inputs:
            raise ValueError(f"the kernel has length scales for {len(groups)} inputs, but the data has {inputs}")
        return groups

    def _decay(self, exponent: Array) -> Array:
        """variance exp(-exponent). The floor keeps products of these values clear of slow subnormal numbers."""
        log_variance = math.log(self.variance)
        decay = log_variance - exponent
        np.maximum(decay, log_variance - 150, out=decay)
        return np.exp(decay, out=decay)


class SquaredExponential(Stationary):
    """f = exp(-r^2 / 2)."""

    def _profile(self, s: Array) -> tuple[Array, Array]:
        s *= 0.5
        matrix = self._decay(s)
        return matrix, matrix


class Matern12(Stationary):
    """f = exp(-r)."""

    _has_cusp = True

    def _profile(self, s: Array) -> tuple[Array, Array]:
        r = np.sqrt(s, out=s)
        matrix = self._decay(r)
        return matrix, _off_cusp(matrix, r)


class Matern32(Stationary):
    """f = (1 + a) exp(-a), with a = sqrt(3) r."""

    _stretch = math.sqrt(3)

    def _profile(self, s: Array) -> tuple[Array, Array]:
        a = np.sqrt(s, out=s)
        decay = self._decay(a)
        a += 1
        a *= decay
        return a, decay


class Matern52(Stationary):
    """f = (1 + a + a^2 / 3) exp(-a), with a = sqrt(5) r."""

    _stretch = math.sqrt(5)

    def _profile(self, s: Array) -> tuple[Array, Array]:
        a = np.sqrt(s)
        decay = self._decay(a)
        a += 1
        s *= 1 / 3
        s += a
        s *= decay
        a *= decay
        a *= 1 / 3
        return s, a


@dataclass(frozen=True, eq=False, kw_only=True)
class PowerExponential(Stationary):
    """f = exp(-r^power), rougher as the power falls from 2 to 0. Theta ends with logit(power / 2)."""

    power: float = 1.5

    _has_cusp = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.power < 2:
            raise ValueError(f"power is {self.power}: it must lie between 0 and 2 (for 2, use SquaredExponential)")

    def _profile(self, s: Array) -> tuple[Array, Array]:
        exponent = s ** (self.power / 2)
        matrix = self._decay(exponent)
        return matrix, _off_cusp(self.power * exponent * matrix, s)

    @property
    def theta(self) -> Array:
        return np.append(super().theta, logit(self.power / 2))

    def with_theta(self, theta: Array) -> Self:
        return replace(super().with_theta(theta[:-1]), power=2 * float(expit(theta[-1])))

    def against(self, z: Array) -> Callable[[Array], Gram]:
        at_fixed_power = super().against(z)

        def gram(x: Array) -> Gram:
            fixed = at_fixed_power(x)

            def theta_gradient(weights: Array) -> Array:
                # With e = r^power, dk/dpower = -k e log(e) / power, and dpower/dtheta = power (1 - power / 2).
                exponent = np.maximum(np.log(self.variance / fixed.matrix), 1e-300)
                in_power = np.vdot(weights, fixed.matrix * exponent * np.log(exponent)) * (self.power / 2 - 1)
                return np.append(fixed.theta_gradient(weights), in_power)

            return fixed._replace(theta_gradient=theta_gradient)

        return gram

    def prior(self, inputs: int) -> LogDensity:
        return independent([(len(self.theta) - 1, super().prior(inputs)), (1, student(1.5, 1.5))])

    @property
    def bounds(self) -> Array:
        return np.concatenate([super().bounds, [(-3.0, 12.0)]])


def _off_cusp(numerator: Array, distance: Array) -> Array:
    """numerator / distance, and 0 at the cusp, where the kernel has no derivative."""
    return np.asarray(np.divide(numerator, distance, out=np.zeros_like(distance), where=distance > 0))
