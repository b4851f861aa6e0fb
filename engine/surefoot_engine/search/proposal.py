"""Finding the settings that an acquisition likes best."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .acquisition import Acquisition
from .beliefs import Beliefs
from .problem import Problem
from .runs import inputs

PLAUSIBLE = -2.0
"""The value of the safety factors above which a trial is likely enough to come off."""

_NEAR = 64
_FAR = 48
_CLIMBERS = 3
_STEPS = 7


class Region(NamedTuple):
    """A box of points. On a periodic range it may reach past 0 or 1."""

    low: Array
    high: Array

    @classmethod
    def around(cls, problem: Problem, centre: Array, reach: Array | float) -> "Region":
        """It takes in the neighbours of a stepped value. Choices have none, so they are never confined."""
        space = problem.space
        centre = np.where(space.periodic, centre, np.clip(centre, 0, 1))
        reach = np.where(space.categorical, 1.0, np.minimum(reach, np.where(space.periodic, 0.5, 1.0)))
        reach = np.maximum(reach, np.minimum(0.8 * space.cell, 0.5 + ~space.periodic))
        low, high = centre - reach, centre + reach
        low, high = np.where(space.periodic, (low, high), np.clip((low, high), 0, 1))
        held = space.points(space.settings(centre[None]))[0]
        return cls(np.where(space.free, low, held), np.where(space.free, high, held))

    def within_steps(self, problem: Problem, centre: Array) -> "Region":
        """The part that is no further from a point than the user's largest steps."""
        if problem.max_step is None:
            return self
        space = problem.space
        setting, steps = space.settings(centre[None]), np.minimum(problem.max_step, 1e300)
        low, high = space.points(np.concatenate([np.maximum(setting - steps, space.floor), setting + steps]))
        low, high = np.clip([low, high], self.low, self.high)
        return Region(low, high)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.low + (self.high - self.low) * rng.random((count, len(self.low)))


class Plan(NamedTuple):
    """Settings in order of preference, the region that they come from, and the point and setting at its centre."""

    settings: Array
    region: Region
    centre: Array
    anchor: Array


def focus_reach(beliefs: Beliefs, centre: Array) -> Array:
    """How far from a point, in each parameter, the runs of a large study's exact model extend."""
    assert beliefs.focus
    offsets = beliefs.problem.space.offsets(beliefs.runs.points[beliefs.focus.holds(beliefs.runs.x)], centre)
    return np.asarray(np.maximum(2.5 * np.sqrt((offsets**2).sum(axis=0) / max(len(offsets), 1)), 1e-4))


@dataclass(frozen=True)
class Explorer:
    """Looks within a region, but no nearer than `clearance` to the inputs in `busy`.

    `effort` multiplies the candidates near the leaders, and the steps of a climb.
    """

    problem: Problem
    context: Array
    region: Region
    rng: np.random.Generator
    busy: Array
    clearance: float = 0.0
    effort: float = 1.0

    def candidates(self, leaders: Array) -> Array:
        """Points at every scale around the leaders, and others across the region."""
        space, rng, (low, high) = self.problem.space, self.rng, self.region
        origins = leaders[rng.integers(len(leaders), size=round(self.effort * _NEAR))]
        origins = np.where(space.periodic, low + (origins - low) % 1, origins)
        steps = 0.3 * 0.02 ** rng.random((len(origins), 1)) * (high - low) * rng.standard_normal(origins.shape)
        near = np.clip(origins + steps, low, high)
        if space.is_discrete.any():
            # A small step would round back to where it came from.
            redrawn = space.is_discrete & (rng.random(near.shape) < 1 / (1 + space.is_discrete.sum()))
            near = np.where(redrawn, self.region.sample(rng, len(near)), np.where(space.categorical, origins, near))
        points = np.concatenate([near, self.region.sample(rng, _FAR)])
        return space.points(space.settings(points)) if space.constraints or space.is_discrete.any() else points

    def ranked(self, acquisition: Acquisition, leaders: Array) -> Array:
        """Settings that meet the constraints, the most promising first."""
        space = self.problem.space
        points = self.candidates(leaders)
        values = self._values(acquisition, points)
        # The best from afar climbs too, or the search would never leave the first hill that it found.
        starts = np.append(np.argsort(-values[:-_FAR])[: _CLIMBERS - 1], np.argmax(values[-_FAR:]) - _FAR)
        summits = self._climbed(acquisition, points[starts])
        settings = space.settings(np.concatenate([summits, points[np.argsort(-values)[:8]]]))
        settings = settings[space.allows(settings)]
        return settings[np.argsort(-self._values(acquisition, space.points(settings)), kind="stable")]

    def drawn(self, objective: gp.Posterior, safety: Acquisition, leaders: Array) -> Array:
        """Settings ranked by one draw of the objective (Thompson sampling), with those likely to fail put last."""
        space = self.problem.space
        settings = space.settings(self.candidates(leaders))
        settings = settings[space.allows(settings)]
        x = self.inputs(space.points(settings))
        is_safe = safety(x) >= np.log(self.rng.uniform(0.1, 1))
        return settings[np.lexsort([-objective.sample(x, self.rng)[0], ~is_safe])]

    def vetted(self, points: Array, safety: Acquisition) -> Array:
        """The settings of points found some other way, except those that are unsafe or too near a running trial."""
        space = self.problem.space
        settings = space.settings(points)
        return settings[space.allows(settings) & (self._values(safety, space.points(settings)) > PLAUSIBLE)]

    def plan(self, settings: Array, centre: Array) -> Plan:
        return Plan(settings, self.region, centre, self.problem.space.settings(centre[None])[0])

    def inputs(self, points: Array) -> Array:
        return inputs(self.problem, points, self.context)

    def _values(self, acquisition: Acquisition, points: Array) -> Array:
        x = self.inputs(points)
        crowding = np.maximum(self.clearance - cdist(x, self.busy).min(axis=1, initial=np.inf), 0)
        return np.asarray(acquisition(x) - 1e9 * crowding)

    def _climbed(self, acquisition: Acquisition, starts: Array) -> Array:
        """All starts climb as one problem, which costs little more than one of them."""
        space, (low, high) = self.problem.space, self.region
        starts = np.where(space.periodic, low + (starts - low) % 1, starts)

        def height(flat: Array) -> tuple[float, Array]:
            points = flat.reshape(starts.shape)
            x = self.inputs(points)
            value, gradient = acquisition.with_gradient(x)
            return float(value.sum()), space.pull_back(x, gradient).ravel()

        # Between coarse steps lies doubt that no trial can remove, and it would draw a climber to where it cannot go.
        held = space.categorical | (space.cell > 0.04)
        bounds = np.stack([np.where(held, starts, edge).ravel() for edge in (low, high)], axis=1)
        top = gp.maximize(height, starts.ravel(), bounds, round(self.effort * _STEPS), 1e-2 / self.effort**2)
        return top.theta.reshape(starts.shape)
