"""A trial in the middle of the best settings, where their separate errors partly cancel."""

import numpy as np

from surefoot_engine.gp import Array

from .confirmation import closing_trials
from .prediction import NoRecommendation
from .proposal import Plan, Region
from .recommendation import standings
from .safety import overall_safety
from .situation import Situation
from .space import Space

_BLENDS = 2
_EARLIEST = 40
"""Before that the search is usually still climbing, and a blend is a step back."""
_FEWEST, _MOST = 2, 5


def middle(space: Space, points: Array) -> Array:
    """The mean of points that are in order of merit, weighted towards the first, and with the first one's choices."""
    weights = np.log((len(points) + 0.5) / np.arange(1, len(points) + 1))
    return np.asarray(points[0] + ~space.categorical * np.average(space.offsets(points, points[0]), 0, weights))


def blend(situation: Situation) -> Plan | None:
    """At the end of a budget, the middle of the best few settings, if the model prefers it to them all.

    It teaches the model little, so it is only worth a trial when there is no time left to use a lesson.
    """
    beliefs, problem = situation.beliefs, situation.beliefs.problem
    is_due = situation.trials_left <= closing_trials(problem) + _BLENDS and situation.started >= _EARLIEST
    objective = beliefs.near.metrics[0]
    if not (is_due and problem.may_roam and objective):
        return None
    try:
        table = standings(beliefs, situation.context)
    except NoRecommendation:
        return None
    ranked = table.runs.points[np.argsort(-table.worth)]
    _, firsts = np.unique(ranked, axis=0, return_index=True)
    parents = ranked[np.sort(firsts)[: situation.rng.integers(_FEWEST, _MOST + 1)]]
    centre = middle(problem.space, parents)
    explorer = situation.explorer(Region.around(problem, centre, 1.0))
    if np.argmax(objective.mean(explorer.inputs(np.vstack([parents, centre])))) < len(parents):
        return None
    return explorer.plan(explorer.vetted(centre[None], overall_safety(situation)), parents[0])
