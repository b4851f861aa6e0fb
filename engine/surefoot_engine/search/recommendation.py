"""Which of the settings that were tried to run from now on."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .detail import INCREDIBLE, lasting_residuals
from .history import rows_of
from .metric import MetricModel
from .prediction import Z90, NoRecommendation, Prediction, predict, predict_smoothed
from .runs import PRESENT, Runs, inputs

_DOUBT = 0.3
_SURE_OF_LIMITS = 0.9
# On the warped scale, where readings have mean 0 and variance 1.
_FALL = -2.5


@dataclass(frozen=True, eq=False)
class Recommendation:
    """`trial_id` is the first trial of the setting, and `prediction` has one row."""

    setting: Array
    trial_id: int
    runs: int
    infeasible_runs: int
    prediction: Prediction


class Standings(NamedTuple):
    """Runs that could be recommended, what each is worth with its falls counted, and the doubt about that."""

    runs: Runs
    worth: Array
    spread: Array

    @property
    def leader(self) -> int:
        return int(np.argmax(self.worth - _DOUBT * self.spread))

    @property
    def is_close(self) -> bool:
        """Whether another setting is within a standard deviation of the leader."""
        leader, points = self.leader, self.runs.points
        rivals = self.worth[(points != points[leader]).any(axis=1)]
        return bool((rivals >= self.worth[leader] - self.spread[leader]).any())


def recommend(beliefs: Beliefs, context: Array) -> Recommendation:
    history, table = beliefs.history, standings(beliefs, context)
    row = table.runs.rows[table.leader]
    same = rows_of(history.settings, history.settings[row])
    prediction = predict(beliefs, inputs(beliefs.problem, table.runs.points[[table.leader]], context))
    if not beliefs.problem.noisy and _is_as_tried(beliefs, table.runs, context):
        reading = history.metrics[same[history.feasible[same]]].mean(axis=0, keepdims=True)
        reading = np.where(np.isnan(reading), prediction.mean, reading)
        prediction = replace(prediction, mean=reading, low=reading, high=reading)
    falls = int((~history.feasible[same]).sum())
    return Recommendation(history.settings[row], int(history.trial_ids[same].min()), len(same), falls, prediction)


def standings(beliefs: Beliefs, context: Array) -> Standings:
    problem, history, runs = beliefs.problem, beliefs.history, beliefs.contenders
    objective = beliefs.near.metrics[0] or beliefs.overall.metrics[0]
    if not len(runs) or not objective:
        raise NoRecommendation("no trial has given a feasible result yet: run more trials")
    runs = runs[problem.space.covers(history.settings[runs.rows])]
    if not len(runs):
        raise NoRecommendation(
            "no feasible result lies within today's ranges, fixed values and constraints: run more trials"
        )
    x = inputs(problem, runs.points, context)
    expected, was_within = predict_smoothed(beliefs, x), problem.is_within_limits(history.metrics[runs.rows])
    mean, low = (objective.warp(problem.signs[0] * band[:, 0]) for band in (expected.mean, expected.low))
    spread, upright = np.abs(mean - low) / Z90, expected.p_feasible
    is_as_tried = _is_as_tried(beliefs, runs, context)
    # A smooth model takes a jump in a metric for noise, so it may be sure of a setting that plainly broke a limit.
    broke = is_as_tried & problem.breaks_limits(history.metrics[runs.rows])
    sure = (expected.p_within_limits >= _SURE_OF_LIMITS) & ~broke
    eligible = sure if sure.any() else was_within & (expected.p_within_limits >= 0.5)
    # Each run is judged in its own conditions, and the model carries the verdict over to these.
    then = mean if is_as_tried else objective.mean(runs.x)
    verdict = np.minimum(then + lasting_residuals(beliefs, objective, runs, then), _ceilings(objective, runs))
    mean = verdict + (mean - then)
    if is_as_tried:
        if beliefs.is_exact:
            spread, upright = np.zeros(len(runs)), np.ones(len(runs))
        eligible = eligible if problem.noisy else was_within
    if not eligible.any():
        raise NoRecommendation("none of the settings tried so far meets the limits: run more trials, or ease a limit")
    upright = upright * _upright_share(beliefs, runs)
    worth = upright * mean + (1 - upright) * min(mean.min(), _FALL)
    # What was last run before a change is only a guess today, so it has to be clearly better than the rest.
    worth -= (runs.tasks != PRESENT) * (Z90 - _DOUBT) * spread
    return Standings(runs[eligible], worth[eligible], spread[eligible])


def _is_as_tried(beliefs: Beliefs, runs: Runs, context: Array) -> bool:
    """Whether the runs were all made under the conditions that are asked about."""
    return bool((runs.tasks == PRESENT).all() and (beliefs.history.context[runs.rows] == context).all())


def _ceilings(objective: MetricModel, runs: Runs) -> Array:
    """The most that each setting's own readings allow. A model that set them aside may think anything of it."""
    highest = np.full(len(runs), -np.inf)
    y, stderr = runs.values[:, 0], runs.stderr[:, 0]
    np.maximum.at(highest, runs.repeats, objective.warp(y + INCREDIBLE * stderr))
    return np.asarray(highest[runs.repeats] + INCREDIBLE * np.sqrt(objective.noise))


def _upright_share(beliefs: Beliefs, runs: Runs) -> Array:
    """The share of each setting's own runs that were feasible, which a smooth classifier blurs with its neighbours'."""
    history, since = beliefs.history, beliefs.archive.latest_change
    settings, feasible, share = history.settings[since:], history.feasible[since:], np.ones(len(runs))
    fallen, tried = settings[~feasible], history.settings[runs.rows]
    for index in np.flatnonzero(np.isin(tried.sum(axis=1), fallen.sum(axis=1))):
        if len(same := rows_of(settings, tried[index])):
            share[index] = feasible[same].mean()
    return share
