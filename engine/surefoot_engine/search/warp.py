"""A rising map from a metric to the scale that it is modelled on, which compresses bad values.

Rewards often have a long tail of very bad values. Left as they are, those set the scale of the model, and the
differences among the good ones vanish.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surefoot_engine.gp import Array, Observations

NEGLIGIBLE = 1e-140
"""Differences this small count as none, since dividing by their squares would overflow."""


def is_coarse(y: Array) -> bool:
    """Whether readings take few values and keep hitting the highest, as successes and star ratings do."""
    _, counts = np.unique(y, return_counts=True)
    return bool(2 * len(counts) <= len(y) and counts[-1] >= 3)


@dataclass(frozen=True)
class Warp:
    """z = (-log(1 + gap / knee) - centre) / spread, with gap = (top - y) / scale.

    A large knee is no warp at all. Above the top the map goes on as a straight line, so it is defined everywhere.
    Gaps beyond `deepest` all count as that.
    """

    top: float
    scale: float
    deepest: float
    knee: float = 1.0
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def anchored(cls, y: Array, lowest_real: float = np.inf) -> Self:
        """A warp whose units come from the values, so that rescaling them changes nothing.

        Values far below most others may be penalties, and are cut off, but only well below `lowest_real`.
        """
        top = float(y.max())
        gaps = np.sort(top - y[top - y > NEGLIGIBLE])
        if not len(gaps):
            return cls(top, abs(top) if abs(top) > NEGLIGIBLE else 1.0, deepest=1e3)
        scale = float(gaps[(len(gaps) - 1) // 2])
        depth = max(float(gaps[int(0.9 * (len(gaps) - 1))]), top - lowest_real)
        return cls(top, scale, deepest=max(10 * depth / scale, 30.0))

    def bent(self, knee: float, y: Array) -> Self:
        """The warp with that knee under which the values have mean 0 and variance 1."""
        warp = replace(self, knee=knee, centre=0.0, spread=1.0)
        z = warp(y)
        return replace(warp, centre=float(z.mean()), spread=float(z.std()) or 1 / knee)

    def __call__(self, y: Array) -> Array:
        gap = self._gap(y)
        return np.asarray((-np.log1p(np.maximum(gap, 0)) - np.minimum(gap, 0) - self.centre) / self.spread)

    def slope(self, y: Array) -> Array:
        """dz / dy."""
        return np.asarray(1 / (self.spread * self.knee * self.scale * (1 + np.maximum(self._gap(y), 0))))

    def inverse(self, z: Array) -> Array:
        depth = np.minimum(-(z * self.spread + self.centre), 50.0)
        return np.asarray(self.top - self.scale * self.knee * (np.expm1(np.maximum(depth, 0)) + np.minimum(depth, 0)))

    def observations(self, x: Array, y: Array, stderr: Array) -> Observations:
        """Readings and their stated errors, both warped."""
        return Observations(x, self(y), np.minimum(stderr * self.slope(y), 1e6) ** 2)

    def _gap(self, y: Array) -> Array:
        return np.asarray(np.clip((self.top - y) / self.scale, -1e6, self.deepest) / self.knee)
