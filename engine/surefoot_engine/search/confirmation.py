"""When to spend a trial on settings that have been tried before."""

import numpy as np

from surefoot_engine.gp import Array

from .history import rows_of
from .prediction import NoRecommendation
from .problem import Problem
from .recommendation import standings
from .situation import Situation

_CLOSING_SHARE = 0.01
"""A repeat takes the place of a trial that might have done better, and four times as many cost more than they save."""
_SMALLEST_BUDGET = 20
_PROBE_EVERY = 20
_MOST_PROBES = 6
_LONG = 150
_CONFIRM_EVERY = 10
_ENOUGH = 6


def closing_trials(problem: Problem) -> int:
    """How many trials at the end of the budget may go to repeats."""
    budget = problem.budget or 0
    return max(int(_CLOSING_SHARE * budget), 1) if problem.noisy and budget >= _SMALLEST_BUDGET else 0


def worth_repeating(situation: Situation) -> Array | None:
    beliefs, size = situation.beliefs, len(situation.beliefs.problem.space)
    history = beliefs.history
    for reason in (_suspect, _disputed, _finalist, _probe):
        if (row := reason(situation)) is not None:
            setting = history.settings[row]
            is_running = len(rows_of(situation.busy[:, :size], setting)) > 0
            if not is_running and beliefs.problem.space.contains(setting[None])[0]:
                return np.asarray(setting)
    return None


def _suspect(situation: Situation) -> int | None:
    """A reading too good to believe is either a glitch or a discovery, and one more run tells which."""
    beliefs = situation.beliefs
    objective, history, sign = beliefs.near.metrics[0], beliefs.history, beliefs.problem.signs[0]
    if not objective:
        return None
    high = objective.aside[sign * history.metrics[objective.aside, 0] > objective.bulk.high]
    return next((int(row) for row in high[::-1] if _times_run(situation, row) == 1), None)


def _disputed(situation: Situation) -> int | None:
    """The repeat of a glitch can be one too, so a far better reading is run until three agree or half do not."""
    runs, objective = situation.beliefs.contenders, situation.beliefs.near.metrics[0]
    if not objective:
        return None
    y = runs.values[:, 0]
    amazing = objective.bulk.is_far(y) & (y > objective.bulk.high)
    if amazing.sum() < 2:
        return None
    votes = np.bincount(runs.repeats, amazing)
    return next((int(row) for row in runs.rows[np.flatnonzero(votes == 2)] if _times_run(situation, row) < 4), None)


def _finalist(situation: Situation) -> int | None:
    """The recommendation, at the end of a budget if its lead is in doubt, and now and then in a long study.

    Among thousands of readings, the best are mostly luck.
    """
    beliefs = situation.beliefs
    is_closing = situation.trials_left <= closing_trials(beliefs.problem)
    is_due = situation.started > _LONG and situation.started % _CONFIRM_EVERY == 3 and not len(situation.context)
    if not (is_closing or is_due) or beliefs.is_exact:
        return None
    try:
        table = standings(beliefs, situation.context)
    except NoRecommendation:
        return None
    row = int(table.runs.rows[table.leader])
    return row if (is_due or table.is_close) and _times_run(situation, row) < _ENOUGH else None


def _probe(situation: Situation) -> int | None:
    """Noise and fine detail look alike until something is repeated, and they call for different recommendations.

    So now and then the best reading within the limits is repeated, if the model prefers another.
    """
    beliefs = situation.beliefs
    if situation.started > _LONG and situation.started % _PROBE_EVERY != 1:
        return None
    runs, objective = beliefs.contenders, beliefs.near.metrics[0]
    if len(runs) < _PROBE_EVERY or not objective or len(beliefs.problem.context):
        return None
    made = np.count_nonzero(beliefs.is_repeat)
    if made >= min(len(runs) // _PROBE_EVERY, _MOST_PROBES) or beliefs.is_exact:
        return None
    highest = np.lexsort([-runs.values[:, 0], beliefs.problem.breaks_limits(beliefs.history.metrics[runs.rows])])[:8]
    row = int(runs.rows[highest[0]])
    return row if _times_run(situation, row) == 1 and np.argmax(objective.mean(runs.x[highest])) != 0 else None


def _times_run(situation: Situation, row: int) -> int:
    """A repeat counts even if it came out a little different, or it would be asked for without end."""
    settings = situation.beliefs.history.settings
    return sum(len(rows_of(each[:, : settings.shape[1]], settings[row])) for each in (settings, situation.replaced))
