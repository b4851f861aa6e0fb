"""The settings that may be tried, and their three forms.

- A *setting* is a row of the user's own numbers, with a choice given by its index.
- A *point* is a setting scaled so that each range is 0..1. The search moves points.
- *Features* are what kernels see: a periodic range becomes a circle, and a choice becomes its code.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .constraints import Constraint, Polytope
from .dimensions import Categories, Range

SLIP = 0.01
"""The share of a range by which a robot may miss a setting that it meant to run."""

# A quarter turn is then about as far as half of a plain range.
_RADIUS = 0.32


@dataclass(frozen=True)
class Space:
    dimensions: tuple[Range | Categories, ...]
    constraints: tuple[Constraint, ...] = ()

    def __len__(self) -> int:
        return len(self.dimensions)

    @cached_property
    def ranges(self) -> tuple[Range, ...]:
        return tuple(each if isinstance(each, Range) else each.indices for each in self.dimensions)

    @cached_property
    def categorical(self) -> NDArray[np.bool_]:
        return np.array([isinstance(each, Categories) for each in self.dimensions], dtype=bool)

    @cached_property
    def periodic(self) -> NDArray[np.bool_]:
        return self._column("periodic", bool)

    @cached_property
    def free(self) -> NDArray[np.bool_]:
        """The parameters that the search can vary."""
        return np.array([each.fixed is None and each.count > 1 for each in self.ranges], dtype=bool)

    @cached_property
    def cell(self) -> Array:
        """The width of one step in 0..1, or 0 where there are no steps."""
        return 1 / self._count

    @cached_property
    def floor(self) -> Array:
        """The lowest values that have points."""
        return np.where(self._log, 1e-300, -np.inf)

    @cached_property
    def size(self) -> float:
        """How many settings there are, before constraints."""
        return math.prod(float(each.count) for each in self.ranges if each.fixed is None)

    def points(self, settings: Array) -> Array:
        """Settings outside the ranges give points outside 0..1."""
        if self._log.any():
            settings = np.log(settings, out=settings.copy(), where=self._log)
        origin, width = self._extent
        # However far out an old result lies, it is just "far" to a kernel.
        return np.asarray(np.clip((settings - origin) / width, -1e3, 1e3))

    def settings(self, points: Array) -> Array:
        """The settings nearest to the points that are on their steps and in their ranges, and that try to meet the
        constraints. `allows` says which of them do."""
        origin, width = self._extent
        settings = origin + width * np.where(self.periodic, points % 1, np.clip(points, 0, 1))
        np.exp(settings, out=settings, where=self._log)
        return self._mended(self._polytope.project(settings)) if self.constraints else self._rounded(settings)

    def wrapped(self, settings: Array) -> Array:
        """The same settings as the search would write them: a phase of -90 degrees is one of 270."""
        low, high = self._low, self._high
        is_beyond = (settings < low) | (settings > high) | (self.is_discrete & (settings == high))
        turned = np.round(low + (settings - low) % np.where(high > low, high - low, 1), 12)
        return np.where(self.periodic & is_beyond & (settings != self._fixed), turned, settings)

    def as_meant(self, ran: Array, suggested: Array) -> Array:
        """What ran, but as suggested wherever it has only slipped off a step, a fixed value or the end of a range."""
        gaps = self.gaps(ran, suggested)
        is_slip = gaps <= SLIP * np.where(self._log, suggested, self._high - self._low)
        is_off = ~self._inside(ran) | (self.is_discrete & (gaps < self._step / 2))
        return np.where(is_slip & is_off, suggested, ran)

    def nearest(self, setting: Array) -> Array | None:
        """The closest setting that meets the constraints, if there is one. Slow but sure."""
        found = self._polytope.nearest(setting)
        return None if found is None else self._mended(found[None])[0]

    def is_satisfiable(self) -> bool:
        return not self.constraints or self.nearest(self._low) is not None

    def allows(self, settings: Array) -> NDArray[np.bool_]:
        """Which settings meet the constraints."""
        return self._polytope.holds(settings) if self.constraints else np.ones(len(settings), dtype=bool)

    def contains(self, settings: Array) -> NDArray[np.bool_]:
        """Which settings are in their ranges, on their steps, at their fixed values and within the constraints."""
        steps = (settings - self._low) / self._step
        on_step = ~self.is_discrete | (np.abs(steps - np.rint(steps)) < 1e-6) | ~np.isnan(self._fixed)
        return np.asarray(on_step.all(axis=1) & self.covers(settings))

    def covers(self, settings: Array) -> NDArray[np.bool_]:
        """The same, but on a step or not. Steps confine what is suggested, and not what can be run."""
        return np.asarray(self._inside(settings).all(axis=1) & self.allows(settings))

    def encloses(self, points: Array) -> NDArray[np.bool_]:
        """Which points lie near settings that are still open, however the study has been edited."""
        moved = np.abs(self.points(self.settings(points)) - points)
        return np.asarray((np.where(self.periodic, 0, moved) < 0.02).all(axis=1))

    def gaps(self, setting: Array, other: Array) -> Array:
        """How far apart two settings are in each parameter, the short way round on a periodic range."""
        gaps = np.abs(setting - other)
        return np.where(self.periodic, np.minimum(gaps, np.abs(self._high - self._low - gaps)), gaps)

    def offsets(self, points: Array, origin: Array) -> Array:
        """The moves from an origin to some points, the short way round on a periodic range."""
        return np.where(self.periodic, (points - origin + 0.5) % 1 - 0.5, points - origin)

    def grid(self) -> Array:
        """Every setting of a finite space, before constraints."""
        counts = np.where(self.free, self._count, 1).astype(int)
        strides = np.cumprod(counts) // counts
        return self._rounded(self._low + self._step * (np.arange(counts.prod())[:, None] // strides % counts))

    @cached_property
    def groups(self) -> NDArray[np.intp]:
        """The parameter that each feature comes from."""
        codes = [np.full(codes.shape[1], index) for index, codes in self._codes]
        return np.concatenate([self._plain, self._circular, self._circular, *codes])

    @cached_property
    def has_ends(self) -> NDArray[np.bool_]:
        """The features that run from one end of a range to the other, as circles and codes do not."""
        return np.arange(len(self.groups)) < len(self._plain)

    def features(self, points: Array) -> Array:
        """Centred on the middle of the space."""
        if len(self._plain) == len(self):
            return points - 0.5
        angles = 2 * np.pi * points[:, self._circular]
        codes = [
            codes[np.clip(points[:, index] * len(codes), 0, len(codes) - 1).astype(int)] for index, codes in self._codes
        ]
        return np.hstack([points[:, self._plain] - 0.5, _RADIUS * np.cos(angles), _RADIUS * np.sin(angles), *codes])

    def pull_back(self, features: Array, gradient: Array) -> Array:
        """The gradient in the points, from the gradient in their features. A choice has none."""
        plain, circular = len(self._plain), len(self._circular)
        if plain == len(self):
            return gradient[:, :plain]
        cosines, sines = slice(plain, plain + circular), slice(plain + circular, plain + 2 * circular)
        pulled = np.zeros((len(features), len(self)))
        pulled[:, self._plain] = gradient[:, :plain]
        turning = features[:, cosines] * gradient[:, sines] - features[:, sines] * gradient[:, cosines]
        pulled[:, self._circular] = 2 * np.pi * turning
        return pulled

    def _inside(self, settings: Array) -> NDArray[np.bool_]:
        in_range = (settings >= self._low) & (settings <= self._high)
        return np.where(np.isnan(self._fixed), in_range, settings == self._fixed)

    def _mended(self, settings: Array) -> Array:
        """Rounded, and where that breaks a constraint, put right by the continuous parameters."""
        settings = self._rounded(settings)
        broken = ~self.allows(settings)
        settings[broken] = self._polytope.touched(settings[broken])
        return settings

    def _rounded(self, settings: Array) -> Array:
        if self.is_discrete.any():
            steps = np.rint((settings - self._low) / self._step)
            steps = np.where(self.periodic, steps % self._count, np.clip(steps, 0, self._count - 1))
            settings = np.where(self.is_discrete, self._low + steps * self._step, settings)
        # Dividing a whole number by a power of ten gives the float nearest to the decimal, where both are exact.
        short = np.rint(settings * self._tens) / self._tens
        settings = np.where(self._is_roundable, short, settings)
        return np.where(np.isnan(self._fixed), np.clip(settings, self._low, self._high), self._fixed) + 0.0

    def _column(self, name: str, kind: type = float) -> NDArray[Any]:
        return np.array([getattr(each, name) for each in self.ranges], dtype=kind)

    @cached_property
    def _low(self) -> Array:
        return self._column("low")

    @cached_property
    def _high(self) -> Array:
        return self._column("high")

    @cached_property
    def _log(self) -> NDArray[np.bool_]:
        return self._column("log", bool)

    @cached_property
    def _fixed(self) -> Array:
        return self._column("fixed")

    @cached_property
    def _count(self) -> Array:
        return self._column("count")

    @cached_property
    def is_discrete(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self._column("step")))

    @cached_property
    def _step(self) -> Array:
        return np.asarray(np.nan_to_num(self._column("step"), nan=1.0))

    @cached_property
    def _extent(self) -> Array:
        return self._column("extent").reshape(-1, 2).T

    @cached_property
    def _is_roundable(self) -> NDArray[np.bool_]:
        return self._column("decimals") <= 22

    @cached_property
    def _tens(self) -> Array:
        return np.where(self._is_roundable, 10 ** np.clip(self._column("decimals"), 0, 22), 1.0)

    @cached_property
    def _plain(self) -> NDArray[np.intp]:
        return np.flatnonzero(~self.periodic & ~self.categorical)

    @cached_property
    def _circular(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.periodic)

    @cached_property
    def _codes(self) -> list[tuple[int, Array]]:
        return [(index, each.codes) for index, each in enumerate(self.dimensions) if isinstance(each, Categories)]

    @cached_property
    def _polytope(self) -> Polytope:
        held = ~np.isnan(self._fixed)
        low, high = np.where(held, self._fixed, self._low), np.where(held, self._fixed, self._high)
        return Polytope.of(self.constraints, low, high, np.where(self.is_discrete, self._step, 0.0), 1 / self._tens)
