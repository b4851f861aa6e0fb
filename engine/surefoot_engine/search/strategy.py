"""What to try next: a spread of trials around home, then what the acquisition likes, and a sweep after a stall."""

import numpy as np
from scipy.spatial.distance import cdist

from surefoot_engine.gp import Array

from .acquisition import Acquisition, Factor, Inward, Link, anticipating, chance, expected_improvement, tempered
from .annealing import anneal
from .metric import MetricModel
from .proposal import PLAUSIBLE, Explorer, Plan, Region, focus_reach
from .runs import Runs, inputs
from .safety import CAUTION, limit_factors, safety, stride
from .situation import Situation
from .stalls import sweep
from .surrogate import Surrogate
from .valley import summit

_OPENING = 7
_OPENING_REACH = 0.22
_BORROWED_LEADS = 3
_FOCUSED_SHARE = 0.8
_SUMMIT_EVERY = 4
_CLEARANCE = 0.04
_WIDENING = 1.2
"""In 15 dimensions or more, the share by which expected improvement overstates the model's doubt."""
_INWARD = 16.0
_CREDIT = 0.5
"""How much of a reading's difference from the model's mean counts in choosing which run to improve on."""


def plan(situation: Situation) -> Plan:
    problem, runs = situation.beliefs.problem, situation.beliefs.runs
    opening = min(_OPENING, 2 + 2 * int(problem.space.free.sum()))
    is_informed = runs.feasible.sum() >= 3 and len(runs) + len(situation.running) >= opening
    if not is_informed or problem.acquisition == "random":
        return _spread(situation)
    under_way = sweep(situation)
    return (under_way and anneal(situation, under_way)) or _pursue(situation)


def _spread(situation: Situation) -> Plan:
    beliefs, rng = situation.beliefs, situation.rng
    problem, space, feasible = beliefs.problem, beliefs.problem.space, beliefs.history.feasible
    falls, is_random = int(np.count_nonzero(~feasible)), problem.acquisition == "random"
    has_footing = problem.start is not None and (problem.max_risk is not None or falls <= 2 + 2 * feasible.sum())
    if has_footing:
        reach: Array | float = stride(situation)
    else:
        # The middle is the best guess for a few trials. If they fall, or many more are wanted, look everywhere.
        growth = 1.3 ** min(falls + max(situation.started - _OPENING, 0), 9)
        # A phase has no middle.
        reach = np.where(space.periodic, 1.0, _OPENING_REACH * growth)
    region = Region.around(problem, problem.home, 1.0 if is_random else reach).within_steps(problem, problem.home)
    points = region.sample(rng, 8)
    if not is_random:
        if has_footing:
            points = np.where(space.categorical & (rng.random(len(space)) > 2 * reach), problem.home, points)
        x = inputs(problem, points, situation.context)
        taken = np.concatenate([beliefs.runs.x[-64:], situation.inputs_of(situation.busy)])
        room = np.log(cdist(x, taken).min(axis=1, initial=1e3) + 1e-9)
        points = points[np.argsort(-room - CAUTION * np.log(beliefs.overall.p_feasible(x) + 1e-300), kind="stable")]
        if not (len(situation.lost) or situation.abandoned) and situation.started < _OPENING:
            points = np.concatenate([problem.home[None], points])
    settings = space.settings(points)
    anchor = space.settings(problem.home[None])[0] if problem.start is None else np.array(problem.start)
    return Plan(settings[space.allows(settings)], region, problem.home, anchor)


def _pursue(situation: Situation) -> Plan:
    beliefs, context, rng = situation.beliefs, situation.context, situation.rng
    problem, space = beliefs.problem, beliefs.problem.space
    is_focused = beliefs.focus is not None and beliefs.near.metrics[0] is not None and rng.random() < _FOCUSED_SHARE
    is_sparse = beliefs.sparse is not None and not is_focused
    surrogate = beliefs.overall if is_sparse else beliefs.near
    objective = surrogate.metrics[0]
    assert objective, "feasible runs have readings"

    known, best = _leaders(situation, surrogate, objective, beliefs.contenders if is_sparse else beliefs.runs)
    centre = problem.home if problem.is_careful and not known.own[0] else known.points[0]
    reach = focus_reach(beliefs, centre) * rng.uniform(0.3, 1) if is_focused else stride(situation)
    region = Region.around(problem, centre, reach).within_steps(problem, centre)
    safe = safety(situation, surrogate, inputs(problem, known.points, context))

    busy = situation.inputs_of(situation.busy)
    # A sparse model's doubt about fine detail never shrinks, so it must be shown where it has just been.
    expected = np.concatenate([beliefs.runs.x[-24:], busy]) if is_sparse else busy
    posteriors = [anticipating(each, expected) if len(expected) else each for each in objective.posteriors]
    if len(busy) and not len(problem.context):
        # What a running trial is expected to give counts as had, unless it is unlikely to come off.
        best = float(objective.mean(busy)[safe(busy) > PLAUSIBLE].max(initial=best))

    clearance = _CLEARANCE * np.sqrt(len(space)) * min(1, 3 * len(space) / (situation.started + 1))
    explorer = Explorer(problem, context, region, rng, busy, clearance)
    if problem.acquisition == "thompson":
        settings = explorer.drawn(posteriors[rng.integers(len(posteriors))], safe, known.points[:3])
    else:
        improvement = Factor(posteriors, tempered(_improvement(situation, objective, best)))
        settings = explorer.ranked(Acquisition([improvement, _inward(situation), *safe.factors]), known.points[:3])
    if not known.own[0] and not problem.is_careful:
        settings = np.concatenate([explorer.vetted(centre, safe), settings])
    is_due = situation.started % _SUMMIT_EVERY == 0 and problem.acquisition == "expected_improvement"
    if is_due and not problem.is_careful and (peak := summit(beliefs, rng)) is not None:
        settings = np.concatenate([explorer.vetted(peak, safe), settings])
    return Plan(settings, region, centre, space.settings(centre[None])[0])


def _leaders(situation: Situation, surrogate: Surrogate, objective: MetricModel, runs: Runs) -> tuple[Runs, float]:
    """The feasible runs, best first, and the first one's value. Any that break a limit or left the space come last."""
    problem, runs = situation.beliefs.problem, runs[runs.feasible]
    # A source's favourites lead the first few trials, unless one falls. After that, what has worked here does.
    is_early = situation.started <= _BORROWED_LEADS and situation.beliefs.history.feasible.all()
    if runs.own.any() and (problem.is_careful or not is_early):
        runs = runs[runs.own]
    outside = ~problem.space.encloses(runs.points)
    if len(runs) > 150 and situation.beliefs.archive.tasks == 1 and not problem.limits and not len(problem.context):
        # The best mean is among the best readings, and predicting at every run would take a third of the time.
        likely = np.lexsort([-runs.values[:, 0], outside])[:48]
        runs, outside = runs[likely], outside[likely]
    x = inputs(problem, runs.points, situation.context)
    means = objective.mean(x)
    # The model takes a lone discovery for noise, and would never look into it.
    means += _CREDIT * objective.residuals(runs, means)
    breach = np.minimum(Acquisition(limit_factors(problem, surrogate))(x) - np.log(0.5), 0)
    order = np.lexsort([-means, -breach, outside])
    return runs[order], float(means[order[0]])


def _inward(situation: Situation) -> Inward:
    """A fading reluctance to go to the ends of ranges. The model's doubt is largest there, but the best seldom is."""
    has_ends, weights = situation.beliefs.problem.space.has_ends, np.zeros(len(situation.beliefs.problem.groups) + 1)
    weights[: len(has_ends)] = has_ends * _INWARD / (10 + situation.started)
    return Inward(weights)


def _improvement(situation: Situation, objective: MetricModel, best: float) -> Link:
    problem = situation.beliefs.problem
    if problem.margin:
        best = float(objective.warp(objective.warp.inverse(np.array(best)) + problem.margin))
    if problem.acquisition == "probability_of_improvement":
        return chance(best)
    # In many dimensions a model fitted to few results is too sure of itself, and its steps are too short.
    widening = 1 + _WIDENING * min(problem.space.free.sum() / 15, 1)
    if problem.budget:
        # Explore while there is time to use a find, and then exploit.
        widening *= np.interp(situation.trials_left / problem.budget, [0.1, 0.4, 0.6], [0.4, 1.0, 1.2])
    return expected_improvement(best, widening)
