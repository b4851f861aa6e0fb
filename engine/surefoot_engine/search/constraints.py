"""Linear constraints between parameters."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp

from surefoot_engine.gp import Array


@dataclass(frozen=True)
class Constraint:
    """weights @ setting <= bound."""

    weights: tuple[float, ...]
    bound: float


@dataclass(frozen=True, eq=False)
class Polytope:
    """The part of the box low..high where weights @ setting <= bounds. A step of 0 marks a continuous parameter."""

    weights: Array
    bounds: Array
    low: Array
    high: Array
    step: Array
    margins: Array

    @classmethod
    def of(cls, constraints: tuple[Constraint, ...], low: Array, high: Array, step: Array, rounding: Array) -> Self:
        weights = np.array([each.weights for each in constraints]).reshape(-1, len(low))
        # Aiming inside by as much as rounding can move a setting keeps it inside afterwards.
        margins = np.abs(weights) @ np.where((step > 0) | (low == high), 0.0, rounding)
        return cls(weights, np.array([each.bound for each in constraints]), low, high, step, margins)

    def holds(self, settings: Array, margins: Array | float = 0.0) -> NDArray[np.bool_]:
        """0.1 + 0.2 <= 0.3 holds: only the error of binary arithmetic is forgiven."""
        slack = 1e-14 * (np.abs(settings) @ np.abs(self.weights.T))
        return np.asarray((settings @ self.weights.T <= self.bounds - margins + slack).all(axis=1))

    def project(self, settings: Array) -> Array:
        """Settings moved towards the polytope, and far enough in to be rounded."""
        return self._projected(settings, self.high - self.low, self.margins)

    def touched(self, settings: Array) -> Array:
        """Settings moved just onto the polytope, which may have no inside, by their continuous parameters alone."""
        return self._projected(settings, np.where(self.step > 0, 0, self.high - self.low), 0 * self.margins)

    def _projected(self, settings: Array, freedom: Array, margins: Array) -> Array:
        """Project on each face in turn."""
        directions = self.weights * freedom**2
        settings = np.clip(settings, self.low, self.high)
        for _ in range(12):
            if self.holds(settings, margins / 2).all():
                break
            for weights, direction, target in zip(self.weights, directions, self.bounds - margins, strict=True):
                excess = np.maximum(settings @ weights - target, 0)
                # A parameter that is already at its bound cannot help, so the others make the whole move.
                movable = direction * np.where(direction > 0, settings > self.low, settings < self.high)
                move = excess / np.maximum(movable @ weights, 1e-300)
                settings = np.clip(settings - np.minimum(move, 1e150)[:, None] * movable, self.low, self.high)
        return settings

    def nearest(self, setting: Array) -> Array | None:
        """The setting on the steps and in the polytope with the least sum of relative moves, by integer programming."""
        count, span = len(setting), self.high - self.low
        unit = np.where(self.step > 0, self.step, np.where(span > 0, span, 1.0))
        target, identity = (setting - self.low) / unit, np.eye(count)
        faces = self.weights * unit
        sizes = np.maximum(np.abs(faces).max(axis=1, initial=0), 1e-300)
        # The unknowns are each parameter in its units, and then how far each has moved.
        matrix = np.block([[faces / sizes[:, None], 0 * faces], [identity, -identity], [-identity, -identity]])
        for margins in (self.margins, 0 * self.margins):
            room = (self.bounds - margins - self.weights @ self.low) / sizes
            solved = milp(
                np.concatenate([np.zeros(count), unit / np.maximum(span, unit)]),
                constraints=LinearConstraint(matrix, ub=np.concatenate([room, target, -target])),
                integrality=np.concatenate([self.step > 0, np.zeros(count)]).astype(int),
                bounds=Bounds(0, np.concatenate([span / unit + 1e-9 * (self.step > 0), np.full(count, np.inf)])),
                options={"node_limit": 10_000},
            )
            if solved.x is not None:
                return np.asarray(self.low + unit * solved.x[:count])
        return None
