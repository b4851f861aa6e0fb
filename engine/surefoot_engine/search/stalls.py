"""When a sweep promises more than the ordinary search, and how long it should be."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .confirmation import closing_trials
from .detail import proven_detail
from .problem import Problem
from .situation import Situation

_EARLIEST = 60
_PATIENCE = 200
"""A lucky reading can stay unbeaten for a hundred trials while the search climbs on."""
_NOTABLE = 0.05
"""Progress is a gain of this share of what the latter half of the study gained."""
_SHORTEST, _LONGEST = 30, 600
_BUDGET_SHARE = 0.875
"""Of the trials that are left. With the rest, the ordinary search climbs on from the best result, old or new."""
_ROUND = 4096
"""The schedule of sweeps starts again after this many trials, so that only a few need to be replayed."""
_RIPPLES = 3.0
"""What a closing sweep is taken to gain, in standard deviations of the fine detail."""
_HUDDLE = 0.2
_HUDDLED_TRIALS = 30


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
    if finished <= _EARLIEST or not (can_anneal and problem.is_steady):
        return None
    started = finished + len(situation.running)
    if not (span := _after_stall(beliefs, started) or _closing(beliefs, started)):
        return None
    best = int(np.argmax(beliefs.trial_scores[: span.start]))
    if not _is_huddled(beliefs, best, span.start):
        return None
    return Sweep(np.append(best, np.arange(span.start, finished)), span.stop - started)


def _after_stall(beliefs: Beliefs, started: int) -> range | None:
    """Long sweeps find the best hills, but only pay if they are finished. So a budget cuts them to fit."""
    finished = len(beliefs.history.firsts)
    starts = np.arange(max(finished - finished % _ROUND, _PATIENCE + 1), finished + 1)
    lengths = np.minimum(_BUDGET_SHARE * (_room(beliefs.problem) - starts), _LONGEST).astype(np.intp)
    is_due = (lengths >= _SHORTEST) & _is_stalled(beliefs.trial_scores, starts)
    while is_due.any():
        start, end = int(starts[is_due][0]), int((starts + lengths)[is_due][0])
        if started < end:
            return range(start, end)
        is_due &= starts > end + _PATIENCE
    return None


def _is_stalled(scores: Array, trials: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each count of trials, whether the latest of them brought no progress."""
    best = np.maximum.accumulate(scores)
    now, lately, halfway = best[trials - 1], best[trials - 1 - _PATIENCE], best[trials // 2]
    return np.asarray(np.isfinite(halfway) & (lately >= (1 - _NOTABLE) * now + _NOTABLE * halfway))


def _closing(beliefs: Beliefs, started: int) -> range | None:
    """A short sweep at the end of a budget, if fine detail promises more than as many ordinary trials last gained.

    It comes last, because it climbs one peak so closely that a first look at any other cannot beat it.
    """
    problem, objective, scores = beliefs.problem, beliefs.near.metrics[0], beliefs.trial_scores
    if problem.budget is None or not objective:
        return None
    start = round(_room(problem) - _SHORTEST / _BUDGET_SHARE)
    if not (_EARLIEST < start <= len(scores) and started < start + _SHORTEST):
        return None
    before, now = scores[: start - _SHORTEST].max(), scores[:start].max()
    gained = np.diff(objective.warp(np.array([before, now])))[0] if np.isfinite(before) else np.inf
    return range(start, start + _SHORTEST) if _RIPPLES * proven_detail(beliefs, objective) > gained else None


def _room(problem: Problem) -> float:
    """How many trials come before the closing repeats."""
    return np.inf if problem.budget is None else problem.budget - closing_trials(problem)


def _is_huddled(beliefs: Beliefs, best: int, start: int) -> bool:
    """Whether the trials before a sweep lay around a best that is still open. Those of an imported survey do not."""
    history, space = beliefs.history, beliefs.problem.space
    points = beliefs.trial_points(np.append(best, np.arange(start - _HUDDLED_TRIALS, start)))
    offsets = space.offsets(points[1:], points[0])[:, space.free & ~space.categorical]
    is_open = space.contains(history.settings[history.firsts[[best]]])[0]
    return bool(is_open and np.median((offsets**2).mean(axis=1)) < _HUDDLE**2)
