"""What to try next: first a spread of trials around home, then whatever the acquisition likes best."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .acquisition import Acquisition, Factor, anticipating, chance, expected_improvement
from .beliefs import Beliefs
from .covariance import feasibility_hyper, local_part
from .prediction import limit_factors
from .problem import Problem
from .proposal import Explorer, Region
from .runs import inputs
from .surrogate import Surrogate

_OPENING = 8
_OPEN_REACH = 0.25
_START_REACH = 0.1
_GROWTH = 1.15
_WIDEN = 2.0
_CAUTION = 3.0
_REACH = 1.0
_SHAPED = False
_LOCAL_SHARE = 1.0
_MOST_BUSY = 96
_STALL = 0.0
_SUBSPACE = 1.0
_FALLEN = False
_JITTER = 0.0


@dataclass(frozen=True, eq=False)
class Situation:
    """`running` and `lost` hold the settings and then the context of each trial."""

    beliefs: Beliefs
    context: Array
    running: Array
    lost: Array
    rng: np.random.Generator

    @property
    def started(self) -> int:
        return len(self.beliefs.history) + len(self.running) + len(self.lost)

    @cached_property
    def trials_left(self) -> float:
        problem, ids = self.beliefs.problem, self.beliefs.history.trial_ids
        # The runs of one trial stand together.
        finished = np.count_nonzero(np.diff(ids)) + 1 if len(ids) else 0
        return np.inf if problem.budget is None else problem.budget - finished - len(self.running)

    @property
    def has_room(self) -> bool:
        return self.beliefs.problem.space.size > len(self.beliefs.history) + len(self.running) + 1

    @cached_property
    def busy(self) -> Array:
        """The trials whose surroundings need no other just now: the running ones, and the last to be lost."""
        return np.concatenate([self.running[-_MOST_BUSY:], self.lost[-1:]])

    def inputs_of(self, trials: Array) -> Array:
        problem = self.beliefs.problem
        size = len(problem.space)
        return inputs(problem, problem.space.points(trials[:, :size]), trials[:, size:])


class Plan(NamedTuple):
    """Settings in order of preference, the region that they come from, and the point and setting at its centre."""

    settings: Array
    region: Region
    centre: Array
    anchor: Array


def plan(situation: Situation) -> Plan:
    beliefs = situation.beliefs
    problem, runs = beliefs.problem, beliefs.runs
    opening = min(_OPENING, 2 + 2 * int(problem.space.free.sum()))
    is_informed = runs.feasible.sum() >= 3 and len(runs) + len(situation.running) >= opening
    if problem.acquisition == "random" or not is_informed:
        return _spread(situation)
    return _pursue(situation)


def safety_factors(problem: Problem, surrogate: Surrogate, caution: float) -> list[Factor]:
    """The chance of staying upright, raised to the power `caution`, and the chance of meeting each limit."""
    classifiers = [surrogate.classifier] if surrogate.classifier else []
    upright = [Factor([each.posterior], chance(0.0, noise=1.0, power=caution)) for each in classifiers]
    return upright + limit_factors(problem, surrogate)


def _spread(situation: Situation) -> Plan:
    beliefs, rng = situation.beliefs, situation.rng
    problem, space, history = beliefs.problem, beliefs.problem.space, beliefs.history
    falls = int((~history.feasible).sum())
    if problem.acquisition == "random":
        reach = 1.0
    elif problem.start is not None and falls <= 2 + 2 * history.feasible.sum():
        reach = _stride(situation)
    else:
        # The middle is the best guess for a few trials. If they all fall, or many more are wanted, look everywhere.
        reach = _OPEN_REACH * 1.3 ** min(falls + max(situation.started - _OPENING, 0), 10)
    region = Region.around(problem, problem.home, reach).within_steps(problem, problem.home)
    points = region.sample(rng, 8)
    x = inputs(problem, points, situation.context)
    taken = np.concatenate([beliefs.runs.x[-_MOST_BUSY:], situation.inputs_of(situation.busy)])
    if problem.acquisition != "random" and len(taken):
        room = np.log(cdist(x, taken).min(axis=1) + 1e-9)
        points = points[np.argsort(-room - _CAUTION * np.log(beliefs.overall.p_feasible(x)))]
    if problem.acquisition != "random" and not len(situation.lost) and situation.started < _OPENING:
        points = np.concatenate([problem.home[None], points])
    settings = space.settings(points)
    anchor = space.settings(problem.home[None])[0] if problem.start is None else np.array(problem.start)
    return Plan(settings[space.allows(settings)], region, problem.home, anchor)


def _stride(situation: Situation) -> float:
    """How far to go from settings that work: a little at first, and further while nothing falls."""
    history = situation.beliefs.history
    if situation.beliefs.problem.start is None:
        return 1.0
    falls = int((~history.feasible).sum())
    return float(_START_REACH * _GROWTH ** np.clip(len(history) - 1 - 3 * falls, -3, 20))


def _pursue(situation: Situation) -> Plan:
    beliefs, context, rng = situation.beliefs, situation.context, situation.rng
    problem, space = beliefs.problem, beliefs.problem.space
    is_focused = beliefs.focus is not None and beliefs.near.metrics[0] is not None and rng.random() < 0.8
    surrogate = beliefs.near if is_focused else beliefs.overall
    objective = surrogate.metrics[0]
    assert objective, "feasible runs have readings"

    known = beliefs.runs[beliefs.runs.feasible] if is_focused or not beliefs.sparse else beliefs.contenders
    x = inputs(problem, known.points, context)
    mean = objective.mean(x)
    limits = Acquisition(limit_factors(problem, surrogate))(x)
    merit = mean + 1e3 * np.minimum(limits - np.log(0.5), 0) - 1e2 * ~space.encloses(known.points)
    if problem.max_step is not None and known.own.any():
        merit -= 1e9 * ~known.own
    order = np.argsort(-merit)
    leaders, best = known.points[order[:3]], float(mean[order[0]])

    busy = situation.inputs_of(situation.busy)
    if beliefs.sparse and not is_focused:
        # A sparse model's doubt about fine detail never shrinks, so it must be shown where it has just been.
        busy = np.concatenate([beliefs.runs.x[-24:], busy])
    if _FALLEN:
        busy = np.concatenate([beliefs.runs.x[~beliefs.runs.feasible], busy])
    posteriors = objective.posteriors
    if len(busy):
        posteriors = [anticipating(posterior, busy) for posterior in posteriors]
        if not problem.limits and not len(problem.context) and not _FALLEN:
            best = max(best, float(objective.mean(busy).max()))
    best = float(objective.warp(objective.warp.inverse(np.array(best)) + problem.margin)) if problem.margin else best

    reach = min(_REACH if rng.random() < _LOCAL_SHARE else 1.0, _stride(situation))
    if _SHAPED:
        scales = local_part(objective.members[0].hyper.kernel).scales[: len(space)]
        reach = reach * scales / np.exp(np.log(scales).mean())
    if _SUBSPACE < 1 and len(space) > 6 and rng.random() < 0.6:
        reach = reach * (rng.random(len(space)) < _SUBSPACE)
    stall = len(beliefs.history) - 1 - np.nanargmax(beliefs.history.metrics[:, 0]) if _STALL else 0
    widen = _WIDEN * (np.clip(0.6 + stall * _STALL, 0, 1.6) if _STALL else 1) * np.exp(_JITTER * rng.uniform(-1, 1))
    centre = leaders[0] if known.own[order[0]] or problem.max_step is None else problem.home
    region = Region.spanning(problem, beliefs, centre) if is_focused else Region.around(problem, centre, reach)
    region = region.within_steps(problem, centre)
    explorer = Explorer(problem, context, region, rng)
    safety = safety_factors(problem, surrogate, _CAUTION) + _loss_factors(situation)
    if problem.acquisition == "thompson":
        settings = explorer.drawn(posteriors[rng.integers(len(posteriors))], Acquisition(safety), leaders)
    else:
        link = (
            chance(best) if problem.acquisition == "probability_of_improvement" else expected_improvement(best, widen)
        )
        settings = explorer.ranked(Acquisition([Factor(posteriors, link), *safety]), leaders)
    return Plan(settings, region, centre, space.settings(centre[None])[0])


def _loss_factors(situation: Situation) -> list[Factor]:
    """The chance of hearing back, where trials are lost again and again. It steers the search, and nothing else."""
    beliefs = situation.beliefs
    if len(situation.lost) < 2:
        return []
    lost = situation.inputs_of(situation.lost[-24:])
    lost = lost[(cdist(lost, lost) < 0.15 * np.sqrt(len(beliefs.problem.space))).sum(axis=1) > 1]
    if not len(lost):
        return []
    heard = beliefs.present.x
    heard = heard[np.argsort(cdist(heard, lost).min(axis=1))[:48]]
    labels = gp.Labels(np.concatenate([heard, lost]), np.arange(len(heard) + len(lost)) < len(heard))
    classifier = gp.Classifier.of(feasibility_hyper(beliefs.problem, 1), labels, tolerance=0.1)
    return [Factor([classifier.posterior], chance(0.0, noise=1.0, power=_CAUTION))]
