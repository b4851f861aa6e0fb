"""A full quadratic through a study's best readings, whose summit is worth a trial.

Kernels with a length scale per parameter are slow to follow a narrow valley that runs across the axes. A quadratic
sees along the whole valley at once.
"""

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .bowl import Bowl
from .proposal import Explorer, Plan, Region
from .safety import overall_safety
from .situation import Situation

_FEWEST = 30
_MOST = 160
_UNEXPLAINED = 0.7
_REACH = 0.5
"""As a share of the runs' typical distance from the best."""


def summit(situation: Situation) -> Plan | None:
    """The setting where the quadratic peaks, if there are enough readings, it explains them, and the setting is safe.

    How many it takes in, and how far it is trusted, are drawn at random, since no one scale suits every function.
    """
    beliefs, rng = situation.beliefs, situation.rng
    problem, history, space = beliefs.problem, beliefs.history, beliefs.problem.space
    if problem.acquisition != "expected_improvement" or problem.is_careful or len(problem.context) or not len(history):
        return None
    moving, rows = np.flatnonzero(space.free & ~space.categorical), _comparable(beliefs)
    if len(moving) < 2 or min(len(rows), _MOST) < max(2 * len(moving) + 4, _FEWEST):
        return None
    unknowns = (len(moving) + 1) * (len(moving) + 2) // 2
    count = min(int(unknowns * 1.5 * 8 ** rng.random()) + 5, len(rows), _MOST)
    runs = beliefs.archive.own(rows[np.argpartition(-beliefs.scores[rows], count - 1)[:count]])
    best = np.argmax(runs.values[:, 0])
    centre, gaps = runs.points[best], runs.values[best, 0] - runs.values[:, 0]
    step = _step(space.offsets(runs.points, centre)[:, moving], gaps, _REACH * rng.uniform(0.3, 1))
    if step is None:
        return None
    peak, region = centre.copy(), Region.around(problem, centre, 1.0)
    peak[moving] += step
    busy = situation.inputs_of(situation.busy)
    explorer = Explorer(problem, situation.context, region, rng, busy, situation.clearance)
    settings = explorer.vetted(peak[None], overall_safety(situation))
    return Plan(settings, region, centre, history.settings[runs.rows[best]])


def _comparable(beliefs: Beliefs) -> NDArray[np.intp]:
    """The rows with a score and the same options as the best one, since another option may lie in another valley."""
    options = beliefs.history.settings[:, beliefs.problem.space.categorical]
    return np.flatnonzero(np.isfinite(beliefs.scores) & (options == options[beliefs.scores.argmax()]).all(axis=1))


def _step(offsets: Array, gaps: Array, reach: float) -> Array | None:
    """The step towards the smallest gap, unless a bowl fits badly."""
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    # The runs spread along the valley, but partly by chance. So the coordinates even out only half of their spread.
    spreads = np.maximum(variances, 1e-16) ** 0.25
    distance, depth = np.median(np.linalg.norm(offsets @ axes / spreads, axis=1)), np.median(gaps)
    if not (distance and depth):
        return None
    bowl = Bowl.fitted(offsets @ axes / (distance * spreads), gaps / depth)
    return axes @ (bowl.descent(reach) * distance * spreads) if bowl.unexplained < _UNEXPLAINED else None
