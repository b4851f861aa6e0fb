"""What a study asks of the search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp

from .history import History
from .space import Space

KERNELS: Mapping[str, type[gp.Stationary]] = {
    "matern52": gp.Matern52,
    "matern32": gp.Matern32,
    "matern12": gp.Matern12,
    "squared_exponential": gp.SquaredExponential,
    "power_exponential": gp.PowerExponential,
}

ACQUISITIONS = ("expected_improvement", "probability_of_improvement", "thompson", "random")


@dataclass(frozen=True)
class Limit:
    """Bounds on one metric."""

    low: float = -math.inf
    high: float = math.inf

    def eased(self, readings: gp.Array) -> "Limit":
        """A bound that readings sit right on, as flags and counts do, moves halfway to the next value that they take.

        Such readings meet it, but a model would give them an even chance.
        """
        values = np.unique(readings[~np.isnan(readings)])
        room = np.diff(values).min() / 2 if len(values) > 1 else (np.abs(values).sum() or 1.0) / 2
        low, high = (room * (np.count_nonzero(readings == bound) > 1) for bound in (self.low, self.high))
        return Limit(self.low - low, self.high + high)


@dataclass(frozen=True, eq=False)
class Problem:
    """`sources` are earlier studies in this one's columns, with NaN for whatever they lack."""

    space: Space
    maximize: bool = True
    noisy: bool = True
    seed: int = 0
    start: tuple[float, ...] | None = None
    budget: int | None = None
    limits: tuple[Limit, ...] = ()
    max_risk: float | None = None
    max_step: tuple[float, ...] | None = None
    context: Space = field(default_factory=lambda: Space(()))
    drift: bool = False
    sources: tuple[History, ...] = ()
    kernel: str = "matern52"
    acquisition: str = "expected_improvement"
    margin: float = 0.0
    mcmc: bool = False

    @property
    def is_careful(self) -> bool:
        return self.max_risk is not None or self.max_step is not None

    @property
    def may_roam(self) -> bool:
        """Whether trials may be chosen other than by the acquisition, in steps that no one has vouched for."""
        return self.acquisition == "expected_improvement" and not self.is_careful

    @property
    def is_steady(self) -> bool:
        """Whether every run is made under the same conditions."""
        return not (self.drift or len(self.context))

    @cached_property
    def signs(self) -> gp.Array:
        """For each metric, the sign that makes more of it better. Models see metrics that way up."""
        return np.array([1.0 if self.maximize else -1.0] + [-1.0 if x.high < math.inf else 1.0 for x in self.limits])

    @cached_property
    def home(self) -> gp.Array:
        """The point that the search sets out from: the start, or else the middle of the space."""
        return np.full(len(self.space), 0.5) if self.start is None else self.space.points(np.array([self.start]))[0]

    @cached_property
    def open_start(self) -> gp.Array | None:
        """The start as it is suggested, unless an edit has left it outside the space."""
        if self.start is None:
            return None
        start = self.space.wrapped(np.array(self.start))
        return start if self.space.contains(start[None])[0] else None

    @cached_property
    def groups(self) -> NDArray[np.intp]:
        """For each input of the models, its parameter or, counting on from those, its context."""
        return np.concatenate([self.space.groups, len(self.space) + self.context.groups])

    def is_within_limits(self, metrics: gp.Array) -> NDArray[np.bool_]:
        """For each row of metrics as the user reported them, whether it meets every limit."""
        return np.asarray(~self.breaks_limits(metrics) & ~np.isnan(metrics[:, 1:]).any(axis=1))

    def breaks_limits(self, metrics: gp.Array) -> NDArray[np.bool_]:
        """For each row, whether a metric is beyond its limit. One that was not reported is neither that nor within."""
        low, high = np.reshape([(limit.low, limit.high) for limit in self.limits], (-1, 2)).T
        return np.asarray(((metrics[:, 1:] < low) | (metrics[:, 1:] > high)).any(axis=1))
