"""Telling a wild reading, such as a tracker's glitch, from a real surprise."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from surefoot_engine.gp import Array

_FEWEST = 6
_LARGE_PART = 0.7


class Bulk(NamedTuple):
    """The range that holds all but the few highest and lowest readings. If it is empty, nothing counts as wild."""

    low: float = 0.0
    high: float = 0.0

    @classmethod
    def of(cls, y: Array) -> Self:
        if len(y) < _FEWEST:
            return cls()
        trimmed = 1 + len(y) // 14
        ordered = np.sort(y)
        return cls(float(ordered[trimmed]), float(ordered[-1 - trimmed]))

    def is_far(self, y: Array) -> NDArray[np.bool_]:
        """Readings so far out that they would distort a fit, whether or not they are real."""
        width = self.high - self.low
        return np.asarray((width > 0) & ((y > self.high + 1.5 * width) | (y < self.low - 2 * width)))

    def is_alone_far(self, x: Array, y: Array, is_repeated: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Far readings, except those that the nearest other run bears out, or most of them if it was repeated.

        A repeated setting's reading need only be high, since its own repeats are a sure test.
        """
        far = self.is_far(y) | (is_repeated & (y > self.high + _LARGE_PART * (self.high - self.low)))
        rows = np.flatnonzero(far)
        far[rows] = ~is_borne_out(x, y, rows, np.full(len(rows), (self.low + self.high) / 2))
        return far

    def is_wild(self, y: Array, expected: Array, surprise: Array) -> NDArray[np.bool_]:
        """Readings that the others do not explain, by many standard deviations and by a large part of the range.

        The second test keeps a converging search from doubting its own small discoveries. An ordinary reading is never
        wild for missing an extraordinary expectation: then it is the model that is wrong, and that has to learn.
        """
        width = self.high - self.low
        unexplained = np.abs(surprise) > np.where(self.is_far(y), 3.0, 5.0)
        unexplained &= (y < self.low) | (y > self.high) | (expected < self.high + width / 2)
        return np.asarray((width > 0) & unexplained & (np.abs(y - expected) > _LARGE_PART * width))


def is_borne_out(x: Array, y: Array, rows: NDArray[np.intp], expected: Array) -> NDArray[np.bool_]:
    """For each of some rows, whether most of the nearest other runs go at least half as far from what was expected."""

    def holds(row: int, level: float) -> bool:
        distances = cdist(x[[row]], x)[0]
        distances[row] = np.inf
        return bool(np.mean((y[distances == distances.min()] - level) / (y[row] - level) >= 0.5) > 0.5)

    return np.fromiter(map(holds, rows.tolist(), expected.tolist()), bool, len(rows))
