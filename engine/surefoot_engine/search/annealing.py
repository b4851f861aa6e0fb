"""A sweep from long steps to short ones, for a search that has stalled.

One model of all results sees one scale. It takes finer detail for noise, and never leaves a hill that it has mapped.
A sweep is an evolution strategy that passes through every scale, and remembers only its latest trials. So long steps
drift to where readings are good on average, even if that is below the best so far, and short ones then climb a peak.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .blending import middle
from .footing import stride
from .proposal import PLAUSIBLE, Plan, Region
from .runs import inputs
from .safety import overall_safety
from .situation import Situation
from .stalls import Sweep

_TRIALS_LEFT = (0, 60, 150, 600)
_STEPS = (0.002, 0.007, 0.04, 0.1)
"""The standard deviation of a step, as a share of each range, with that many trials of the sweep left."""
_REMEMBERED = 100
_CANDIDATES = 64
_SAFETY_WEIGHT = 0.3


def anneal(situation: Situation, sweep: Sweep) -> Plan | None:
    """Random steps from the middle of the better trials, sorted by a model of the trials' ranks and by safety.

    There is no plan if the best of them is too risky, since short steps cannot get away from a risky place.
    """
    beliefs, rng = situation.beliefs, situation.rng
    problem, space, history = beliefs.problem, beliefs.problem.space, beliefs.history
    step = math.exp(np.interp(sweep.left, _TRIALS_LEFT, np.log(_STEPS)))
    trials = _remembered(beliefs, sweep)
    trials = trials[np.argsort(-beliefs.trial_scores[trials], kind="stable")]
    points = beliefs.trial_points(trials)

    centre = middle(space, points[: max(len(points) // 4, 1)])
    region = Region.around(problem, centre, stride(beliefs))
    drawn = centre + ~space.categorical * rng.normal(0, step, (_CANDIDATES, len(space)))
    # A short step would round back to where it came from.
    is_redrawn = space.is_discrete & (rng.random(drawn.shape) < step)
    settings = space.settings(np.where(is_redrawn, region.sample(rng, _CANDIDATES), np.clip(drawn, *region)))
    settings = settings[space.allows(settings)]

    known, x = (inputs(problem, each, situation.context) for each in (points, space.points(settings)))
    promise = _rank_model(known, beliefs.trial_scores[trials], step * math.sqrt(len(space))).mean(x)
    safe = overall_safety(situation, roams=True)(x)
    order = np.argsort(-promise - _SAFETY_WEIGHT * safe)
    if not len(order) or safe[order[0]] <= PLAUSIBLE:
        return None
    return Plan(settings[order], region, centre, history.settings[history.firsts[trials[0]]])


def _remembered(beliefs: Beliefs, sweep: Sweep) -> NDArray[np.intp]:
    """The latest trials. A long sweep leaves out those that huddle at its origin, since they would hold it there.

    They are not its own: repeats, summits and the ordinary search all go back to the best setting so far.
    """
    latest, origin = sweep.trials[-_REMEMBERED:], sweep.trials[0]
    if len(sweep.trials) + sweep.left <= _REMEMBERED:
        return latest
    space, points = beliefs.problem.space, beliefs.trial_points(np.append(origin, latest))
    distances = np.linalg.norm(space.offsets(points[1:], points[0])[:, ~space.categorical], axis=1)
    return np.asarray(latest[(distances >= np.median(distances) / 2) | (latest == origin)])


def _rank_model(x: Array, scores: Array, distance: float) -> gp.Posterior:
    """Ranks need no units and no fit: the one length scale follows from how far apart the trials are."""
    ranks = (scores[:, None] > scores).sum(axis=1) + (scores[:, None] == scores).sum(axis=1) / 2
    hyper = gp.Hyperparameters(gp.Matern52(length_scale=3 * distance), noise=0.1)
    return gp.Regression.of(hyper, gp.Observations(x, ndtri(ranks / len(ranks)))).posterior
