"""What to try next: after the opening, what the acquisition likes, unless the search has finished or stalled."""

from collections.abc import Iterator

import numpy as np

from .acquisition import Acquisition, Factor, Inward, Link, anticipating, chance, expected_improvement, tempered
from .annealing import anneal
from .blending import blend
from .closeup import close_up
from .footing import stride
from .metric import MetricModel
from .opening import is_opening, spread
from .proposal import PLAUSIBLE, Plan, Region, focus_reach
from .runs import Runs, inputs
from .safety import limit_factors, safety
from .scouting import scout
from .situation import Situation
from .stalls import sweep
from .summit import summit
from .surrogate import Surrogate

_BORROWED_LEADS = 3
_FOCUSED_SHARE = 0.8
_SUMMIT_EVERY = 3
_SMALL = 100
_EFFORT = 3
"""In a small study each trial counts for most, and the acquisition is cheap to search."""
_LARGE = 200
_HASTE = 0.55
"""In a large study each step of a climb costs more, and the best runs are already near where it would end."""
_WIDENING = 1.2
"""In 15 dimensions or more, the share by which expected improvement overstates the model's doubt."""
_INWARD = 16.0
_CREDIT = 0.5
"""How much of a reading's difference from the model's mean counts in choosing which run to improve on."""


def plans(situation: Situation) -> Iterator[Plan]:
    """One plan or more, the best first. Each is only worked out if the favourite of the one before will not do."""
    if is_opening(situation) or situation.beliefs.problem.acquisition == "random":
        yield spread(situation)
        return
    # A search that crawls along a narrow valley looks stalled, so the summit keeps its turn during a sweep.
    if situation.started % _SUMMIT_EVERY == 0 and (peak := summit(situation)):
        yield peak
    under_way = sweep(situation)
    if not under_way and (between := blend(situation)):
        yield between
    if away := scout(situation):
        yield away
    yield (under_way and anneal(situation, under_way)) or _pursue(situation)


def _pursue(situation: Situation) -> Plan:
    beliefs, rng = situation.beliefs, situation.rng
    problem, space = beliefs.problem, beliefs.problem.space
    is_focused = beliefs.focus is not None and beliefs.near.metrics[0] is not None and rng.random() < _FOCUSED_SHARE
    is_sparse = beliefs.sparse is not None and not is_focused
    surrogate = beliefs.overall if is_sparse else beliefs.near
    objective = surrogate.metrics[0]
    assert objective, "feasible runs have readings"

    known, best = _leaders(situation, surrogate, objective, beliefs.contenders if is_sparse else beliefs.runs)
    centre = problem.home if problem.is_careful and not known.own[0] else known.points[0]
    reach = focus_reach(beliefs, centre) * rng.uniform(0.3, 1) if is_focused else stride(beliefs)
    region = Region.around(problem, centre, reach).within_steps(problem, centre)
    explorer = situation.explorer(region, _effort(situation))
    safe, busy = safety(situation, surrogate, known.points), np.concatenate([explorer.busy, situation.unreached])

    # A sparse model's doubt about fine detail never shrinks, so it must be shown where it has just been.
    expected = np.concatenate([beliefs.runs.x[-24:], busy]) if is_sparse else busy
    posteriors = [anticipating(each, expected) for each in objective.posteriors]
    if len(busy) and not len(problem.context):
        # What a running trial is expected to give counts as had, unless it is unlikely to come off.
        best = float(objective.mean(busy)[safe(busy) > PLAUSIBLE].max(initial=best))

    if problem.acquisition == "thompson":
        settings = explorer.drawn(posteriors[rng.integers(len(posteriors))], safe, known.points[:3])
    else:
        improvement = Factor(posteriors, tempered(_improvement(situation, objective, best)))
        settings = explorer.ranked(Acquisition([improvement, _inward(situation), *safe.factors]), known.points[:3])
    if not known.own[0] and not problem.is_careful:
        settings = np.concatenate([explorer.vetted(centre[None], safe), settings])
    if problem.acquisition == "expected_improvement" and len(settings) and not beliefs.focus:
        closer = close_up(situation, objective, safe, centre, space.points(settings[:1])[0])
        settings = np.concatenate([closer, settings])
    return explorer.plan(settings, centre)


def _effort(situation: Situation) -> float:
    if situation.started < _SMALL:
        return _EFFORT
    return 1.0 if situation.started < _LARGE else _HASTE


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
    # A run in another context, or from before a change, is only a discovery if it did well for its own conditions.
    means += _CREDIT * objective.residuals(runs, means if np.array_equal(x, runs.x) else objective.mean(runs.x))
    breach = np.minimum(Acquisition(limit_factors(situation.beliefs, surrogate))(x) - np.log(0.5), 0)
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
    if problem.budget and situation.beliefs.is_exact:
        # Explore while there is time to use a find, and then exploit. Noise would hide what the shorter steps gain.
        widening *= np.interp(situation.trials_left / problem.budget, [0.1, 0.3], [0.5, 1.0])
    return expected_improvement(best, widening)
