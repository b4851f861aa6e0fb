"""Looking for another hill, once the best one has been climbed to its very top.

A model that has seen one peak from close by expects little of anywhere else, and would polish that peak for ever.
"""

import numpy as np
from scipy.spatial.distance import cdist

from surefoot_engine.gp import Array

from .acquisition import Acquisition, Factor, anticipating, expected_improvement
from .footing import stride
from .proposal import Explorer, Plan, Region
from .runs import Runs, inputs
from .safety import overall_safety
from .situation import Situation

_SHARE = 0.8
_FOLLOWING = 0.5
_FLAT = 1e-4
"""Any looser, and a search that crawls along a narrow valley would pass for finished."""
_DRAWS = 8
# Distances are root mean squares over the parameters, in shares of a range.
_SAME_SPOT = 0.02
_AROUND = 0.05
_ANOTHER_HILL = 0.1
_REACH = 0.12


def scout(situation: Situation) -> Plan | None:
    """If the best peak is finished, most trials either climb on from a lead or redraw some of the peak's settings."""
    beliefs, problem, rng = situation.beliefs, situation.beliefs.problem, situation.rng
    if beliefs.focus or not (problem.may_roam and problem.is_steady):
        return None
    is_open = problem.space.contains(beliefs.history.settings)
    # Equal readings count once, since a plateau is no peak.
    losses, rows = np.unique(np.where(is_open, -beliefs.scores, np.inf), return_index=True)
    rows, size = rows[np.isfinite(losses)], int(problem.space.free.sum())
    if len(rows) <= size + 3 or not _is_flat(losses[: len(rows)], size):
        return None
    runs = beliefs.archive.own(rows)
    distances = cdist(runs.x, runs.x) / np.sqrt(size)
    elsewhere = np.flatnonzero(distances[0] > _ANOTHER_HILL)
    if not len(elsewhere) or not _is_flat(losses[: elsewhere[0] + 1], size) or rng.random() > _SHARE:
        return None
    lead = _lead(runs, distances, size)
    if lead is not None and rng.random() < _FOLLOWING:
        return _follow(situation, lead)
    return _redraw(situation, runs.points[0])


def _is_flat(losses: Array, size: int) -> bool:
    """Whether enough of these sorted losses to map a peak differ by next to nothing, compared with the last one."""
    return len(losses) > size + 3 and bool(losses[size + 2] - losses[0] <= _FLAT * (losses[-1] - losses[0]))


def _lead(runs: Runs, distances: Array, size: int) -> Array | None:
    """The point of the best run that tops a hill of its own, is above the median, and has few others around it yet."""
    y, to_better = runs.values[:, 0], np.where(np.tri(len(runs), k=-1), distances, np.inf).min(axis=1)
    is_promising = (to_better > _ANOTHER_HILL) & (y > np.median(y[to_better > _SAME_SPOT]))
    return next(iter(runs.points[is_promising & ((distances < _AROUND).sum(axis=1) < size + 2)]), None)


def _follow(situation: Situation, lead: Array) -> Plan:
    """The most expected improvement on a lead, close to it."""
    problem, objective = situation.beliefs.problem, situation.beliefs.near.metrics[0]
    assert objective, "a lead has a reading"
    explorer, safe = _explorer(situation, lead, _REACH), overall_safety(situation)
    level = float(objective.mean(inputs(problem, lead[None], situation.context))[0])
    posteriors = [anticipating(each, explorer.busy) for each in objective.posteriors]
    ranked = explorer.ranked(Acquisition([Factor(posteriors, expected_improvement(level)), *safe.factors]), lead[None])
    return explorer.plan(explorer.vetted(problem.space.points(ranked[:1]), safe), lead)


def _redraw(situation: Situation, peak: Array) -> Plan:
    """The peak with some parameters drawn afresh, more often few than many, and the furthest from any run first."""
    space, rng = situation.beliefs.problem.space, situation.rng
    explorer, count = _explorer(situation, peak, 1.0), int((space.free.sum() + 1) ** rng.random())
    is_redrawn = np.zeros((_DRAWS, len(space)), dtype=bool)
    is_redrawn[:, space.free] = rng.random((_DRAWS, space.free.sum())).argsort(axis=1) < count
    points = np.where(is_redrawn, explorer.region.sample(rng, _DRAWS), peak)
    room = cdist(explorer.inputs(points), situation.beliefs.runs.x).min(axis=1)
    return explorer.plan(explorer.vetted(points[np.argsort(-room)], overall_safety(situation)), peak)


def _explorer(situation: Situation, centre: Array, reach: float) -> Explorer:
    problem = situation.beliefs.problem
    region = Region.around(problem, centre, min(reach, stride(situation.beliefs))).within_steps(problem, centre)
    return situation.explorer(region)
