"""Log densities on unconstrained hyperparameters, up to a constant, each with its gradient."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from .algebra import Array

LogDensity = Callable[[Array], tuple[float, Array]]

_DEGREES_OF_FREEDOM = 5.0


def flat(theta: Array) -> tuple[float, Array]:
    """No preference: fitting with this prior is maximum likelihood."""
    return 0.0, np.zeros(len(theta))


def student(centre: Array | float, scale: Array | float) -> LogDensity:
    """Independent Student-t densities: near a normal at the centre, yet plenty of data can overrule them."""
    width = _DEGREES_OF_FREEDOM * scale**2
    power = _DEGREES_OF_FREEDOM + 1

    def density(theta: Array) -> tuple[float, Array]:
        offset = theta - centre
        square = offset * offset
        return -power / 2 * float(np.log1p(square / width).sum()), -power * offset / (width + square)

    return density


def shrunk(centre: float, scale: float, spread: float) -> LogDensity:
    """Values lie within about `spread` of their own mean, and that mean within about `scale` of `centre`."""
    deviations = student(0.0, spread)

    def density(theta: Array) -> tuple[float, Array]:
        mean = theta.sum() / len(theta)
        value, gradient = deviations(theta - mean)
        offset = (mean - centre) / scale
        return value - offset**2 / 2, gradient - (gradient.sum() + offset / scale) / len(theta)

    return density


def independent(parts: Sequence[tuple[int, LogDensity]]) -> LogDensity:
    """The product of densities on consecutive stretches of a vector, each given with its length."""
    edges = pairwise(accumulate((size for size, _ in parts), initial=0))
    stretches = [(slice(*edge), part) for edge, (size, part) in zip(edges, parts, strict=True) if size]

    def density(theta: Array) -> tuple[float, Array]:
        total, gradient = 0.0, np.empty(len(theta))
        for stretch, part in stretches:
            value, gradient[stretch] = part(theta[stretch])
            total += value
        return total, gradient

    return density
