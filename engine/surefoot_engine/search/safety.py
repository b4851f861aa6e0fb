"""What holds the search back: falls, limits on other metrics, and trials that never report."""

import numpy as np
from scipy.spatial.distance import cdist

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .acquisition import Acquisition, Factor, chance, upright
from .beliefs import Beliefs
from .covariance import feasibility_hyper
from .footing import footing
from .hunt import quarry
from .lapses import lapse_of
from .runs import inputs
from .situation import Situation
from .surrogate import Surrogate

CAUTION = 5.0
"""The power on the chance of staying upright. Above 1, because a fall costs more than the trial that it wastes."""

RISKIEST = 4.0
"""How many times the user's accepted risk one trial may have, while falls have been fewer than that."""

_BOLDEST = 0.35
"""The largest chance of falling that a trial may have, when nothing has fallen lately."""
_SHYING = 1.3
"""By how much a fall lowers the log of that chance. The effect fades by `_MEMORY` with each trial."""
_MEMORY = 0.9
_LOWEST_FLOOR = 0.5
"""Any lower, and a search whose only successes are hemmed in by falls would stay there, and fall for good."""
_LATEST = 24
_FEWEST_WITHIN = 12
_LEAP = 2.0
"""How far past a limit a reading has leapt, in ranges of the readings that met it."""


def accepted_risk(situation: Situation) -> float:
    """The largest chance of falling that the next trial should have. It sinks after a fall, and then recovers."""
    max_risk, history = situation.beliefs.problem.max_risk, situation.beliefs.history
    # Added falls are for the classifier to learn from. They are no risk that this study took.
    feasible = history.feasible[~history.added]
    # The falls of a hunt were far away, and are no reason to creep from the place that it found.
    latest = feasible[quarry(feasible) :][:-60:-1]
    risk = _BOLDEST * np.exp(-_SHYING * (_MEMORY ** np.arange(len(latest))) @ ~latest)
    # Shying gains little once the risk is below that which every trial runs anyway.
    risk = max(risk, lapse_of(situation.beliefs.overall.classifier))
    if max_risk is not None:
        # The accepted risk is an average: a trial may be riskier while falls are fewer than that allows.
        overdraft = np.count_nonzero(~feasible) - max_risk * len(feasible)
        risk = min(risk, RISKIEST * max_risk * np.exp(-np.clip(overdraft, -1, 5)))
    return float(risk)


def safety(situation: Situation, surrogate: Surrogate, proven: Array, roams: bool = False) -> Acquisition:
    """The log chance that a trial stays upright, meets the limits and reports back.

    `proven` holds points that have worked, the best first. A trial that `roams` is meant to leave them behind.
    """
    beliefs = situation.beliefs
    limits = limit_factors(beliefs, surrogate)
    if beliefs.sparse and surrogate is beliefs.near:
        # The runs in focus may hold none of the breaches.
        limits += limit_factors(beliefs, beliefs.sparse)
    return Acquisition(
        _fall_factors(situation, proven, roams) + limits + _leap_factors(beliefs) + _loss_factors(situation)
    )


def overall_safety(situation: Situation, roams: bool = False) -> Acquisition:
    """Safety anywhere in the space, with the best readings standing for the best points."""
    proven = situation.beliefs.contenders
    return safety(situation, situation.beliefs.overall, proven.points[np.argsort(-proven.values[:, 0])], roams)


def _fall_factors(situation: Situation, proven: Array, roams: bool) -> list[Factor]:
    """The chance of staying upright, lapses aside, with a floor that gives way to the best `proven` points."""
    beliefs = situation.beliefs
    # The exact classifier of a large study doubts whatever is out of its focus.
    if not (classifiers := list(filter(None, [beliefs.overall.classifier] if roams else _classifiers(beliefs)))):
        return []
    best = inputs(beliefs.problem, proven[:48], situation.context)
    highest = min(1 - accepted_risk(situation), 1 - 1e-4)
    # At a foothold it is right to stay and take shorter steps, and until something works no place is known to be safer.
    lowest = _LOWEST_FLOOR if footing(beliefs) is None and beliefs.history.feasible.any() else 0.01

    def floor(classifier: gp.LabelPredictor) -> float:
        safest = classifier.probability(best).max() / (1 - lapse_of(classifier))
        return max(min(float(safest), highest), lowest)

    return [Factor([each.posterior], upright(CAUTION, floor(each))) for each in classifiers]


def _classifiers(beliefs: Beliefs) -> list[gp.Classifier | gp.SparseClassifier | None]:
    """A large study heeds both of its own, since the search seeks out the places where either one is too hopeful."""
    return [surrogate.classifier for surrogate in (beliefs.near, beliefs.sparse) if surrogate]


def limit_factors(beliefs: Beliefs, surrogate: Surrogate) -> list[Factor]:
    """The chance of meeting each bound of each limited metric that has been measured."""
    return [
        Factor(model.posteriors, chance(float(model.warp(np.array(sign * bound))), sign * side))
        for limit, model, sign in zip(beliefs.limits, surrogate.metrics[1:], beliefs.problem.signs[1:], strict=True)
        for bound, side in ((limit.low, 1.0), (limit.high, -1.0))
        if model and np.isfinite(bound)
    ]


def _loss_factors(situation: Situation) -> list[Factor]:
    """The chance of hearing back, where trials are lost again and again. It steers the search, and nothing else."""
    if len(situation.lost) < 2:
        return []
    return _shunning(situation.beliefs, situation.inputs_of(situation.lost[-_LATEST:]), situation.beliefs.present.x)


def _leap_factors(beliefs: Beliefs) -> list[Factor]:
    """The chance of avoiding a place where a limited metric leaps past its limit, which its model takes for noise."""
    problem = beliefs.problem
    if not problem.limits:
        return []
    runs = beliefs.present
    metrics = runs.values * problem.signs
    readings, within = metrics[:, 1:], problem.is_within_limits(metrics)
    if within.sum() < _FEWEST_WITHIN:
        return []
    low, high = np.transpose([(limit.low, limit.high) for limit in problem.limits])
    leapt = (np.maximum(readings - high, low - readings) > _LEAP * np.ptp(readings[within], axis=0)).any(axis=1)
    return _shunning(beliefs, runs.x[leapt][-_LATEST:], runs.x[within]) if leapt.sum() > 1 else []


def _shunning(beliefs: Beliefs, bad: Array, good: Array) -> list[Factor]:
    """A classifier that keeps the search from wherever bad inputs lie close together."""
    bad = bad[(cdist(bad, bad) < 0.15 * np.sqrt(len(beliefs.problem.space))).sum(axis=1) > 1]
    if not len(bad):
        return []
    good = good[np.argsort(cdist(good, bad).min(axis=1))[: 2 * _LATEST]]
    labels = gp.Labels(np.concatenate([good, bad]), np.arange(len(good) + len(bad)) < len(good))
    classifier = gp.Classifier.of(feasibility_hyper(beliefs.problem, 1), labels, tolerance=0.1)
    return [Factor([classifier.posterior], upright(CAUTION, 0.8))]
