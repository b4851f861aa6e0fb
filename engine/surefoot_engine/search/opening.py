"""The first trials of a study, made before there is enough for a model to go on."""

import numpy as np
from scipy.spatial.distance import cdist

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .clump import clump
from .footing import footing, stride
from .hunt import ENOUGH
from .proposal import Plan, Region
from .runs import inputs
from .safety import CAUTION
from .situation import Situation

_TRIALS = 7
_REACH = 0.22
_CROWDING = 2.0
"""The volume of the opening's box grows with this power of the number of trials that share it at one time."""


def is_opening(situation: Situation) -> bool:
    """It counts trials rather than their runs, and at first a clump as one."""
    beliefs = situation.beliefs
    runs, history, space = beliefs.runs, beliefs.history, beliefs.problem.space
    if runs.feasible.sum() < ENOUGH:
        return True
    finished, fallen = history.tally
    is_new = finished + situation.abandoned < _TRIALS
    if finished - fallen >= _TRIALS or (beliefs.focus and not is_new):
        return False
    if beliefs.focus:
        # A large study's runs are only those around its best.
        latest = np.arange(len(history) - _TRIALS, len(history))
        runs = beliefs.archive.own(np.union1d(gp.some_rows(len(history), len(runs)), latest))
    trials = -1 - np.arange(len(runs))
    trials[runs.own] = history.trial_ids[runs.rows[runs.own]]
    trials[clump(space, runs) & is_new] = 0
    worked, tried = len(np.unique(trials[runs.feasible])), len(np.unique(trials)) + len(situation.running)
    return bool(worked < ENOUGH or tried < min(_TRIALS, 2 + 2 * space.free.sum()))


def spread(situation: Situation) -> Plan:
    """Settings near a foothold or the middle, the furthest from other trials first. A random search goes anywhere."""
    beliefs, rng = situation.beliefs, situation.rng
    problem, space = beliefs.problem, beliefs.problem.space
    near, is_random = footing(beliefs), problem.acquisition == "random"
    centre = problem.home if near is None else near
    # A phase goes all the way round in its range, so a step in it changes about twice as much.
    reach = _from_the_middle(situation) if near is None else stride(beliefs) * np.where(space.periodic, 0.5, 1.0)
    region = Region.around(problem, centre, 1.0 if is_random else reach).within_steps(problem, centre)
    points = region.sample(rng, 8)
    if not is_random:
        if near is not None:
            points = np.where(space.categorical & (rng.random(len(space)) > 2 * reach), centre, points)
        x = inputs(problem, points, situation.context)
        taken = np.concatenate([beliefs.runs.x[-64:], situation.inputs_of(situation.busy)])
        room = np.log(cdist(x, taken).min(axis=1, initial=1e3) + 1e-9)
        safety = CAUTION * np.log(beliefs.overall.p_feasible(x) + 1e-300) if _has_say(beliefs) else 0.0
        points = points[np.argsort(-room - safety, kind="stable")]
    settings = space.settings(points)
    if not (is_random or len(situation.lost) or situation.abandoned) and situation.started < _TRIALS:
        home = space.settings(problem.home[None]) if problem.open_start is None else problem.open_start[None]
        settings = np.concatenate([home, settings])
    is_start = problem.start is not None and np.array_equal(centre, problem.home)
    anchor = np.array(problem.start) if is_start else space.settings(centre[None])[0]
    return Plan(settings[space.allows(settings)], region, centre, anchor)


def _from_the_middle(situation: Situation) -> Array:
    """The middle is the best guess. The box grows fast if trials there come to nothing, and slowly if many run at once.

    In many dimensions even a small box has room for a crowd, and nearly all of the whole space is poor.
    """
    space, running = situation.beliefs.problem.space, len(situation.running)
    history = situation.beliefs.history
    setbacks = int((~history.feasible).sum()) + max(history.tally[0] + len(situation.lost) - _TRIALS, 0)
    confined = max(int((space.free & ~space.periodic & ~space.categorical).sum()), 1)
    growth = 1.3 ** min(setbacks, 9) * max((running + 1) / _TRIALS, 1) ** (_CROWDING / confined)
    # A phase has no middle.
    return np.where(space.periodic, 1.0, _REACH * growth)


def _has_say(beliefs: Beliefs) -> bool:
    """Whether to heed the classifier. Having seen only falls, it prefers corners and never looks between the trials."""
    return bool(beliefs.runs.feasible.any())
