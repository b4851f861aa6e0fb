"""How far a study with a start steps from settings that work."""

import numpy as np

from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .lapses import lapse_of

_FIRST_STRIDE = 0.1
_GROWTH = 1.12
_NEAR = 2 * _FIRST_STRIDE
_RETREAT = 0.8
_MOST_RETREATS = 12


def stride(beliefs: Beliefs) -> float:
    """A share of each range: a little at first, and more while nothing falls."""
    problem, feasible = beliefs.problem, beliefs.history.feasible
    if problem.start is None:
        return 1.0
    avoidable = max(np.count_nonzero(~feasible) - lapse_of(beliefs.overall.classifier) * len(feasible), 0)
    # Each fall undoes the growth of several trials.
    reach = float(_FIRST_STRIDE * _GROWTH ** np.clip(len(feasible) - 1 - 4 * avoidable, -3, 20))
    reach = reach if problem.max_risk is None else min(reach, 1.4 * problem.max_risk**0.5)
    return float(reach * _RETREAT ** _retreats(beliefs))


def has_footing(beliefs: Beliefs) -> bool:
    """Whether to look for the first feasible settings around the start. One that has worked is given longer."""
    problem, feasible = beliefs.problem, beliefs.history.feasible
    if problem.start is None:
        return False
    patience = _MOST_RETREATS if _has_start_worked(beliefs) else 2
    return problem.max_risk is not None or bool(np.count_nonzero(~feasible) <= patience + 2 * feasible.sum())


def _retreats(beliefs: Beliefs) -> float:
    """If over a third of the runs fall close to a start that works, its safe region is narrower than the steps."""
    runs = beliefs.runs
    spared = 1 + np.count_nonzero(beliefs.history.feasible) / 2
    if np.count_nonzero(~runs.feasible) <= spared or not _has_start_worked(beliefs):
        return 0.0
    is_near = (_from_start(beliefs) <= np.maximum(_NEAR, beliefs.problem.space.cell)).all(axis=1)
    return float(np.clip(np.count_nonzero(runs.own & ~runs.feasible & is_near) - spared, 0, _MOST_RETREATS))


def _has_start_worked(beliefs: Beliefs) -> bool:
    runs = beliefs.runs
    return bool((runs.own & runs.feasible & (_from_start(beliefs) < 1e-9).all(axis=1)).any())


def _from_start(beliefs: Beliefs) -> Array:
    return np.abs(beliefs.problem.space.offsets(beliefs.runs.points, beliefs.problem.home))
