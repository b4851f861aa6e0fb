"""A second model, of just the runs around the best, for when the first has nothing left but long shots.

A model of all runs has one scale. Once it has mapped a peak at that scale, it takes finer detail for noise and turns to
far places that it expects to be bad. The same model, fitted to the nearest runs as if they filled the space, sees more.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from surefoot_engine.gp import Array

from .acquisition import Acquisition, Factor, Term, anticipating, expected_improvement
from .focus import input_scales
from .footing import stride
from .learning import Learner
from .metric import MetricModel
from .proposal import Explorer, Region
from .runs import inputs
from .situation import Situation

_RUNS_PER_PARAMETER = 2.6
_SHARE = 0.8
"""The share of long shots that give way. The rest may still find another hill."""
_FILL = 0.6
"""Magnified, the nearest runs spread as if over this share of every range."""
_REACH = 0.4
_NOISIEST = 0.3
"""As a share of the nearest readings' variance. Chasing noise would bunch the runs, and zoom in further each time."""


class Lens(NamedTuple):
    """The map from inputs x to (x - centre) power."""

    centre: Array
    power: Array

    def __call__(self, x: Array) -> Array:
        return (x - self.centre) * self.power


class Magnified(NamedTuple):
    """A term that sees its inputs through a lens."""

    term: Term
    lens: Lens

    def __call__(self, x: Array) -> Array:
        return self.term(self.lens(x))

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        value, gradient = self.term.with_gradient(self.lens(x))
        return value, gradient * self.lens.power


def close_up(situation: Situation, objective: MetricModel, safe: Acquisition, best: Array, favourite: Array) -> Array:
    """Settings near the best point, to try instead of a favourite that is both far from it and expected to be worse.

    There are none if the favourite is no such long shot, or if the nearest runs are too few or too noisy to go by.
    """
    problem, space, rng = situation.beliefs.problem, situation.beliefs.problem.space, situation.rng
    runs, count = objective.trusted(situation.beliefs.present), int(_RUNS_PER_PARAMETER * (space.free.sum() + 2))
    nothing = np.zeros((0, len(space)))
    if len(runs) < count or rng.random() > _SHARE:
        return nothing
    centre, x = inputs(problem, np.stack([best, favourite]), situation.context)
    scales = input_scales(problem, objective)
    distances = np.linalg.norm((runs.x - centre) / scales, axis=1)
    nearest = np.argsort(distances, kind="stable")[:count]
    typical = distances[nearest[count // 2]]
    # A run far outside the picture would swamp the trend.
    runs = runs[nearest[distances[nearest] <= 10 * typical]]
    is_far = 0 < 2 * typical < np.linalg.norm((x - centre) / scales)
    if not is_far or objective.mean(x[None])[0] >= np.median(objective.warp(runs.values[:, 0])):
        return nothing

    lens = Lens(centre, _FILL * np.sqrt(len(space) / 12) / (typical * scales))
    model = Learner(problem, tasks=1, quick=True).metric(replace(runs, x=lens(runs.x)), 0)
    if not model or model.noise > _NOISIEST:
        return nothing
    explorer = Explorer(problem, situation.context, _region(situation, best, lens), rng, runs.x[:0])
    settings = explorer.ranked(Acquisition([_improvement(situation, model, lens), *safe.factors]), best[None])
    return explorer.vetted(space.points(settings[:1]), safe)


def _region(situation: Situation, best: Array, lens: Lens) -> Region:
    """What the lens takes in. The runs in it say nothing about other options, or about a step that leads out of it."""
    problem, space = situation.beliefs.problem, situation.beliefs.problem.space
    reach = np.zeros(len(space))
    reach[space.groups] = np.minimum(_REACH / lens.power[: len(space.groups)], stride(situation.beliefs))
    region = Region.around(problem, best, reach).within_steps(problem, best)
    return Region(*np.where(space.categorical | (space.cell > 2 * reach), best, region))


def _improvement(situation: Situation, model: MetricModel, lens: Lens) -> Term:
    """Expected improvement on the lens's centre and on the running trials, by a model that sees through it."""
    busy = lens(situation.inputs_of(situation.busy))
    busy = busy[np.abs(busy).max(axis=1) < 1]
    best = model.mean(np.concatenate([lens(lens.centre[None]), busy])).max()
    posteriors = [anticipating(each, busy) for each in model.posteriors]
    return Magnified(Factor(posteriors, expected_improvement(float(best))), lens)
