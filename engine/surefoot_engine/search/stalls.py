"""When the search has stopped improving, and for how long it should then anneal."""

from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .confirmation import closing_trials
from .problem import Problem
from .situation import Situation

_EARLIEST = 100
_PATIENCE = (30, 100)
_NOTABLE = 0.05
"""Progress is a gain of this share of what the latter half of the study gained."""
_LENGTHS = (50, 250, 600)
_BUDGET_SHARE = 0.875
"""Of the trials that are left. With the rest, the ordinary search climbs on from the best result, old or new."""
_ROUND = 4096
"""The schedule of sweeps starts again after this many trials, so that only a few need to be replayed."""
_HUDDLE = 0.2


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
    stalls = trials[_is_stalled(scores, trials)]
    for earlier in count():
        if not len(stalls):
            return None
        start = int(stalls[0])
        end = start + _length(problem, start, earlier)
        if started < end:
            break
        stalls = stalls[stalls >= end + _patience(end)]
    best = int(np.argmax(scores[:start]))
    if not _is_huddled(situation, best, start):
        return None
    return Sweep(np.append(best, np.arange(start, finished)), end - started)


def _length(problem: Problem, start: int, earlier: int) -> int:
    """Long sweeps find the best hills, but only pay if they are finished. So if the end is known, they are cut to fit.

    The short one still comes first, unless there is room for the longest.
    """
    if problem.budget is None:
        return _LENGTHS[min(earlier, len(_LENGTHS) - 1)]
    shortest, *_, longest = _LENGTHS
    room = int(_BUDGET_SHARE * (problem.budget - closing_trials(problem) - start))
    return min(max(room, shortest), longest) if earlier or room >= longest else shortest


def _patience(trials: NDArray[np.intp] | int) -> NDArray[np.intp]:
    return np.asarray(np.clip(trials // 4, *_PATIENCE))


def _is_stalled(scores: Array, trials: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each count of trials, whether the latest of them brought no progress."""
    best = np.maximum.accumulate(scores)
    now, lately, halfway = best[trials - 1], best[trials - 1 - _patience(trials)], best[trials // 2]
    return np.asarray(np.isfinite(halfway) & (lately >= (1 - _NOTABLE) * now + _NOTABLE * halfway))


def _is_huddled(situation: Situation, best: int, start: int) -> bool:
    """Whether the trials before a stall lay around a best that is still open. Those of an imported survey do not."""
    history, space = situation.beliefs.history, situation.beliefs.problem.space
    points = situation.beliefs.trial_points(np.append(best, np.arange(start - _PATIENCE[0], start)))
    offsets = space.offsets(points[1:], points[0])[:, space.free & ~space.categorical]
    is_open = space.contains(history.settings[history.firsts[[best]]])[0]
    return bool(is_open and np.median((offsets**2).mean(axis=1)) < _HUDDLE**2)
