"""A full quadratic through a study's best readings, whose summit is worth a trial.

Kernels with a length scale per parameter are slow to follow a narrow valley that runs across the axes. A quadratic
takes (d + 1)(d + 2) / 2 readings to settle, and then sees along the whole valley at once.
"""

import numpy as np

from surefoot_engine.gp import Array

from .proposal import Explorer, Plan, Region
from .safety import overall_safety
from .situation import Situation

_MOST_PARAMETERS = 24
_FEWEST = 150
_UNEXPLAINED = 0.4
_REACH = 6.0


def summit(situation: Situation) -> Plan | None:
    """The setting where the quadratic peaks, if there are enough readings, it explains them, and the setting is safe.

    How many it takes in, and how far it is trusted, are drawn at random, since no one scale suits every function.
    """
    beliefs, rng = situation.beliefs, situation.rng
    problem, history, space = beliefs.problem, beliefs.history, beliefs.problem.space
    moving = np.flatnonzero(space.free & ~space.categorical)
    unknowns = (len(moving) + 1) * (len(moving) + 2) // 2
    is_wanted = problem.acquisition == "expected_improvement" and not (problem.is_careful or len(problem.context))
    if not (is_wanted and 1 < len(moving) <= _MOST_PARAMETERS and len(history) >= _FEWEST):
        return None
    rows = np.flatnonzero(np.isfinite(beliefs.scores))
    if len(rows) < 1.2 * unknowns + 5:
        return None
    count = min(int(unknowns * 1.5 * 8 ** rng.random()) + 5, len(rows))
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


def _step(offsets: Array, gaps: Array, reach: float) -> Array | None:
    """The descent in coordinates where the runs spread equally in every direction, so that one reach serves for all."""
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    spreads = np.sqrt(np.maximum(variances, 1e-16))
    step = _descent(offsets @ axes / spreads, gaps / (np.median(gaps) or 1.0), reach)
    return None if step is None else axes @ (step * spreads)


def _descent(u: Array, gaps: Array, reach: float) -> Array | None:
    """The step within reach to the lowest point of a quadratic fitted to the gaps at u, unless it fits badly."""
    size = u.shape[1]
    first, second = np.triu_indices(size)
    # Errors tend to grow with the gap from the best.
    weights = 1 / (1 + gaps)
    terms = weights[:, None] * np.column_stack([np.ones(len(u)), u, u[:, first] * u[:, second]])
    fitted = np.linalg.solve(terms.T @ terms + 1e-6 * np.eye(terms.shape[1]), terms.T @ (weights * gaps))
    misfit = np.sum((terms @ fitted - weights * gaps) ** 2) / (len(terms) - terms.shape[1])
    if misfit >= _UNEXPLAINED * np.mean((weights * (gaps - np.average(gaps, weights=weights**2))) ** 2):
        return None
    hessian = np.zeros((size, size))
    hessian[first, second] = fitted[1 + size :]
    curvatures, directions = np.linalg.eigh(hessian + hessian.T)
    # Ever more damped Newton steps, of which the first within reach is taken.
    steps = -(fitted[1 : 1 + size] @ directions) / (np.abs(curvatures) + np.logspace(-6, 6, 60)[:, None])
    return np.asarray(directions @ steps[np.argmax(np.linalg.norm(steps, axis=1) <= reach)])
