"""When the search has stopped improving, and for how long it should then anneal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .confirmation import closing_trials
from .problem import Problem
from .situation import Situation

_EARLIEST = 100
_NOTABLE = 0.05
"""Progress is a gain of this share of what the latter half of the study gained."""
_SHORTEST, _LONGEST = 25, 600
_PATIENCE, _MOST_PATIENCE = 2, 200
"""The trials without progress that make a stall: so many for each of the sweep's, up to a limit.

A lucky reading can stay unbeaten for a hundred trials while the search climbs on.
"""
_BUDGET_SHARE = 0.875
"""Of the trials that are left. With the rest, the ordinary search climbs on from the best result, old or new."""
_ROUND = 4096
"""The schedule of sweeps starts again after this many trials, so that only a few need to be replayed."""
_HUDDLE, _HUDDLERS = 0.2, 30


class Sweep(NamedTuple):
    """`trials` are the best one before the sweep and those finished since. `left` more are to be handed out."""

    trials: NDArray[np.intp]
    left: int


def sweep(situation: Situation) -> Sweep | None:
    """The sweep that is under way. It is worked out from the results alone, so there is no state to keep or to lose."""
    beliefs = situation.beliefs
    problem, space, finished = beliefs.problem, beliefs.problem.space, len(beliefs.history.firsts)
    can_anneal = problem.may_roam and (space.free & (space.cell < 0.01)).any()
    # Where conditions vary, an old best reading that stays unbeaten is no sign of a stall.
    if finished < _EARLIEST or not (can_anneal and problem.is_steady):
        return None
    scores, started = beliefs.trial_scores, finished + len(situation.running)
    trials = np.arange(max(finished - finished % _ROUND, _EARLIEST), finished + 1)
    lengths = _lengths(problem, trials)
    patience = np.minimum(_PATIENCE * lengths, _MOST_PATIENCE)
    is_due = (lengths >= _SHORTEST) & _is_stalled(scores, trials, patience)
    start = end = 0
    while end <= started:
        is_due &= trials - patience > end
        if not is_due.any():
            return None
        start = int(trials[is_due][0])
        end = start + int(lengths[is_due][0])
    best = int(np.argmax(scores[:start]))
    if not _is_huddled(situation, best, start):
        return None
    return Sweep(np.append(best, np.arange(start, finished)), end - started)


def _lengths(problem: Problem, starts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Long sweeps find the best hills, but only pay if they are finished. So if the end is known, they are cut to fit.

    Short ones are only for an ending: they climb one peak so closely that a first look at any other cannot beat it.
    """
    room = np.inf if problem.budget is None else problem.budget - closing_trials(problem)
    return np.asarray(np.clip(_BUDGET_SHARE * (room - starts), 0, _LONGEST), dtype=np.intp)


def _is_stalled(scores: Array, trials: NDArray[np.intp], patience: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each count of trials, whether the latest `patience` of them brought no progress."""
    best = np.maximum.accumulate(scores)
    now, lately, halfway = best[trials - 1], best[np.maximum(trials - 1 - patience, 0)], best[trials // 2]
    return np.asarray(np.isfinite(halfway) & (lately >= (1 - _NOTABLE) * now + _NOTABLE * halfway))


def _is_huddled(situation: Situation, best: int, start: int) -> bool:
    """Whether the trials before a stall lay around a best that is still open. Those of an imported survey do not."""
    history, space = situation.beliefs.history, situation.beliefs.problem.space
    points = situation.beliefs.trial_points(np.append(best, np.arange(start - _HUDDLERS, start)))
    offsets = space.offsets(points[1:], points[0])[:, space.free & ~space.categorical]
    is_open = space.contains(history.settings[history.firsts[[best]]])[0]
    return bool(is_open and np.median((offsets**2).mean(axis=1)) < _HUDDLE**2)
