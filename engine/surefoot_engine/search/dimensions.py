"""One parameter of a space: a range of numbers, or a set of categories.

Each maps the user's values to 0..1 and back. A stepped value owns a cell of that interval, so that an even draw from
0..1 reaches the end values as often as the others.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from math import floor, inf, log10, sqrt

import numpy as np

from surefoot_engine.gp import Array

# Values are rounded to about this share of their range, which keeps them short enough to read and to type.
_RESOLUTION = 1e-7
# How far apart options are, where a whole range is 1.
_APART = 0.36


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, both included. If `periodic`, the two are the same setting."""

    low: float
    high: float
    log: bool = False
    step: float | None = None
    periodic: bool = False
    fixed: float | None = None

    @cached_property
    def count(self) -> float:
        """How many values there are."""
        if self.step is None:
            return inf if self.high > self.low else 1
        steps, remainder = divmod(_decimal(self.high) - _decimal(self.low), _decimal(self.step))
        return int(steps) + (0 if self.periodic and remainder == 0 and steps > 0 else 1)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """Where 0 lies and how far 1 lies beyond it, in the logarithm for a log range."""
        low, high = self.low, self.high
        if self.step is not None and not self.periodic:
            high = low + (self.count - 0.5) * self.step
            low = max(low - self.step / 2, low / 2) if self.log else low - self.step / 2
        if self.log:
            low, high = np.log(low), np.log(high)
        return low, (high - low) or 1.0

    @cached_property
    def decimals(self) -> int:
        """The decimal places of a value. Rounding to them turns 0.1 * 3 into exactly 0.3."""
        if self.step is not None:
            return max(-int(_decimal(number).as_tuple().exponent) for number in (self.low, self.step))
        return -floor(log10(_RESOLUTION * (min(self.low if self.log else inf, self.high - self.low) or 1.0)))


@dataclass(frozen=True)
class Categories:
    """Options with no order, each given by its index."""

    count: int
    fixed: float | None = None

    @property
    def indices(self) -> Range:
        return Range(0, self.count - 1, step=1, fixed=self.fixed)

    @cached_property
    def codes(self) -> Array:
        """A row per option, all about equally far apart: one-hot, or random signs where that would be too wide."""
        width = 32
        if self.count <= width:
            return np.eye(self.count) * (_APART / sqrt(2))
        signs: Array = np.random.default_rng(0).choice([-1.0, 1.0], (self.count, width))
        return signs * (_APART / sqrt(2 * width))


def _decimal(number: float) -> Decimal:
    return Decimal(repr(float(number)))
