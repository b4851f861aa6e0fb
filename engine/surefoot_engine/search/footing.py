"""How far a study steps from its foothold: a start, or a success that it had to hunt for."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .hunt import quarry
from .lapses import lapse_of
from .space import SLIP

_FIRST_STRIDE = 0.1
_GROWTH = 1.12
_NEAR = 2 * _FIRST_STRIDE
_RETREAT = 0.8
_MOST_RETREATS = 12
_PATIENCE = 12
"""How many falls the opening takes before it leaves a foothold that has worked."""


class Foothold(NamedTuple):
    """`falls` are the trials that count against it, and `close_falls` the runs beside it, if it has worked."""

    point: Array
    has_worked: bool
    falls: float
    close_falls: int


def stride(beliefs: Beliefs) -> float:
    """A share of each range: a little at first, and more while nothing falls."""
    if not (foothold := _foothold(beliefs)):
        return 1.0
    max_risk, successes = beliefs.problem.max_risk, np.count_nonzero(beliefs.history.feasible)
    # Only the study's own steps show how far it may go: a log may be all of one place, and so are a trial's runs.
    finished, fallen = beliefs.history.tally
    trials = finished - fallen + foothold.falls
    avoidable = max(foothold.falls - lapse_of(beliefs.overall.classifier) * trials, 0)
    # Each fall undoes the growth of several trials.
    reach = _FIRST_STRIDE * _GROWTH ** np.clip(trials - 1 - 4 * avoidable, -3, 20)
    reach = reach if max_risk is None else min(reach, 1.4 * max_risk**0.5)
    # If over a third of the runs fall close to settings that work, their safe region is narrower than the steps.
    return float(reach * _RETREAT ** np.clip(foothold.close_falls - 1 - successes / 2, 0, _MOST_RETREATS))


def footing(beliefs: Beliefs) -> Array | None:
    """The point around which to look for the first successes, unless too many trials have fallen there."""
    if not (foothold := _foothold(beliefs)):
        return None
    patience = (_PATIENCE if foothold.has_worked else 2) + 2 * np.count_nonzero(beliefs.history.feasible)
    return foothold.point if beliefs.problem.max_risk is not None or foothold.falls <= patience else None


def is_stranded(beliefs: Beliefs) -> bool:
    """Whether a careful study, which may not leave its start, has had nothing but falls there."""
    history = beliefs.history
    return beliefs.problem.is_careful and not history.feasible.any() and history.tally[0] >= _PATIENCE


def _foothold(beliefs: Beliefs) -> Foothold | None:
    problem, history, runs = beliefs.problem, beliefs.history, beliefs.runs
    if (found := quarry(history.feasible)) is not None:
        point = problem.space.points(history.settings[[found]])[0]
        # The falls of the hunt itself were far away, and say nothing of this place.
        close = _falls_beside(beliefs, point)
        return Foothold(point, True, float(history.shares[close].sum()), len(close))
    if problem.start is None:
        return None
    offsets = problem.space.offsets(runs.points[runs.own & runs.feasible], problem.home)
    has_worked = bool((np.abs(offsets) < SLIP).all(axis=1).any())
    close = _falls_beside(beliefs, problem.home)
    if has_worked:
        return Foothold(problem.home, True, history.tally[1], len(close))
    # Until the start has worked, added falls beside it count against it too.
    return Foothold(problem.home, False, history.tally[1] + int(history.added[close].sum()), 0)


def _falls_beside(beliefs: Beliefs, point: Array) -> NDArray[np.intp]:
    """Their rows in the history."""
    runs, space = beliefs.runs, beliefs.problem.space
    fallen = runs[runs.own & ~runs.feasible]
    return fallen.rows[(np.abs(space.offsets(fallen.points, point)) <= np.maximum(_NEAR, space.cell)).all(axis=1)]
