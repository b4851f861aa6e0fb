"""The first trials of a study, made before there is enough for a model to go on."""

import numpy as np
from scipy.spatial.distance import cdist

from .footing import has_footing, stride
from .proposal import Plan, Region
from .runs import inputs
from .safety import CAUTION
from .situation import Situation

_TRIALS = 7
_REACH = 0.22


def is_opening(situation: Situation) -> bool:
    runs, free = situation.beliefs.runs, int(situation.beliefs.problem.space.free.sum())
    return bool(runs.feasible.sum() < 3 or len(runs) + len(situation.running) < min(_TRIALS, 2 + 2 * free))


def spread(situation: Situation) -> Plan:
    """Settings near home, the furthest from other trials first, or anywhere for a random search."""
    beliefs, rng = situation.beliefs, situation.rng
    problem, space, feasible = beliefs.problem, beliefs.problem.space, beliefs.history.feasible
    falls, is_random = int(np.count_nonzero(~feasible)), problem.acquisition == "random"
    if stays_near := has_footing(beliefs):
        # A phase goes all the way round in its range, so a step in it changes about twice as much.
        reach = stride(beliefs) * np.where(space.periodic, 0.5, 1.0)
    else:
        # The middle is the best guess for a few trials. If they fall, or many more are wanted, look everywhere.
        growth = 1.3 ** min(falls + max(situation.started - _TRIALS, 0), 9)
        # A phase has no middle.
        reach = np.where(space.periodic, 1.0, _REACH * growth)
    region = Region.around(problem, problem.home, 1.0 if is_random else reach).within_steps(problem, problem.home)
    points = region.sample(rng, 8)
    if not is_random:
        if stays_near:
            points = np.where(space.categorical & (rng.random(len(space)) > 2 * reach), problem.home, points)
        x = inputs(problem, points, situation.context)
        taken = np.concatenate([beliefs.runs.x[-64:], situation.inputs_of(situation.busy)])
        room = np.log(cdist(x, taken).min(axis=1, initial=1e3) + 1e-9)
        points = points[np.argsort(-room - CAUTION * np.log(beliefs.overall.p_feasible(x) + 1e-300), kind="stable")]
        if not (len(situation.lost) or situation.abandoned) and situation.started < _TRIALS:
            points = np.concatenate([problem.home[None], points])
    settings = space.settings(points)
    anchor = space.settings(problem.home[None])[0] if problem.start is None else np.array(problem.start)
    return Plan(settings[space.allows(settings)], region, problem.home, anchor)
