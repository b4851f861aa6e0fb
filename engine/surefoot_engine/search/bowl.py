"""A quadratic that cannot curve downwards, which fewer readings settle than it has unknowns."""

from typing import NamedTuple, Self

import numpy as np

from surefoot_engine import gp
from surefoot_engine.gp import Array

_PENALTY = 0.005
_ITERATIONS = 12
_FLOOR_FREEDOM = 10.0
"""How much more freely the floor moves than an entry of the root."""


class Bowl(NamedTuple):
    """gap(u) = floor + |root (u, 1)|^2.

    A penalty on the root's size is one on the sum of the curvatures, so directions stay flat unless readings need them
    steep. `unexplained` is the typical error at a reading left out of the fit, relative to that of a constant.
    """

    root: Array
    floor: float
    unexplained: float

    @classmethod
    def fitted(cls, u: Array, gaps: Array) -> Self:
        """By Levenberg-Marquardt, for points and gaps of about unit size.

        Each step is solved for a multiplier per reading, which is far cheaper than solving for the root's entries.
        """
        # Errors tend to grow with the gap from the best.
        weights = 1 / (gaps + max(np.quantile(gaps, 0.1), 1e-3))
        v, pairs = np.column_stack([u, np.ones(len(u))]), np.outer(weights, weights)
        overlaps, lifts = 4 * pairs * (v @ v.T), _FLOOR_FREEDOM * pairs

        def errors(root: Array, floor: float) -> Array:
            return np.asarray(weights * (floor + ((v @ root.T) ** 2).sum(axis=1) - gaps))

        def loss(root: Array, floor: float) -> float:
            return float(np.sum(errors(root, floor) ** 2) + _PENALTY * np.sum(root**2))

        def system(heights: Array, ridge: float) -> Array:
            matrix = heights @ heights.T
            matrix *= overlaps
            matrix += lifts
            # Beside repeats of a far point, the ridge alone would be lost in rounding.
            np.einsum("ii->i", matrix)[:] += ridge + 1e-10 * matrix.diagonal()
            return np.asarray(matrix)

        root, floor, damping = np.sqrt(np.median(gaps / (v * v).sum(axis=1))) * np.eye(v.shape[1]), 0.0, 1.0
        least = loss(root, floor)
        for _ in range(_ITERATIONS):
            heights, shrinkage = v @ root.T, _PENALTY / (_PENALTY + damping)
            left = weights * (floor + (1 - 2 * shrinkage) * (heights**2).sum(axis=1) - gaps)
            pulls = -weights * gp.solve_positive(system(heights, _PENALTY + damping), left)
            moved = (1 - shrinkage) * root + 2 * (heights.T * pulls) @ v, floor + _FLOOR_FREEDOM * float(pulls.sum())
            if (lower := loss(*moved)) < least:
                (root, floor), least, damping = moved, lower, damping / 4
            else:
                damping *= 5
        precisions = (gp.whitener(system(v @ root.T, _PENALTY), 0.0) ** 2).sum(axis=0)
        left_out = errors(root, floor) / (_PENALTY * precisions)
        plain = max(np.median(weights * np.abs(gaps - np.median(gaps))), 1e-12)
        return cls(root, floor, float(np.median(np.abs(left_out)) / plain))

    def descent(self, reach: float) -> Array:
        """The step from u = 0 to about the lowest point within reach."""
        shape, shift = self.root[:, :-1], self.root[:, -1]
        curvatures, directions = np.linalg.eigh(shape.T @ shape)
        # Ever more damped Newton steps, of which the first within reach is taken.
        steps = -(shift @ shape @ directions) / (np.abs(curvatures) + np.logspace(-6, 6, 60)[:, None])
        return np.asarray(directions @ steps[np.argmax(np.linalg.norm(steps, axis=1) <= reach)])
