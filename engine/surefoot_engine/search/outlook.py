"""What is still to be gained: the model's untried optimum, and the improvement expected of one more trial."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from surefoot_engine.gp import Array

from .acquisition import Acquisition, Factor, expected_improvement, upright
from .beliefs import Beliefs
from .prediction import Prediction, predict
from .proposal import Explorer, Region, focus_reach
from .recommendation import standings
from .runs import inputs
from .safety import limit_factors

_QUANTILES = ndtri((np.arange(200) + 0.5) / 200)


@dataclass(frozen=True, eq=False)
class Outlook:
    setting: Array
    prediction: Prediction
    expected_gain: float


def outlook(beliefs: Beliefs, context: Array) -> Outlook:
    problem, space, table = beliefs.problem, beliefs.problem.space, standings(beliefs, context)
    leaders = table.runs.points[np.argsort(-table.worth)[:3]]
    x = inputs(problem, leaders, context)
    is_sharp = beliefs.is_sharp_at(x)[0]
    surrogate = beliefs.near if is_sharp else beliefs.overall
    objective = surrogate.metrics[0]
    assert objective, "there are standings, so something was measured"
    region = Region.around(problem, leaders[0], focus_reach(beliefs, leaders[0]) if is_sharp else 1.0)
    explorer, best = Explorer(problem, context, region, np.random.default_rng(0), x[:0]), float(objective.mean(x).max())

    safety = limit_factors(beliefs, surrogate)
    safety += [Factor([surrogate.classifier.posterior], upright(1.0, 0.5))] if surrogate.classifier else []

    def favourite(factor: Factor) -> Array:
        ranked = explorer.ranked(Acquisition([factor, *safety]), leaders)
        return np.concatenate([ranked, beliefs.history.settings[table.runs.rows[[table.leader]]]])[:1]

    # Scaled so that a tenth more chance of falling weighs as much as it does in a recommendation.
    optimum = favourite(Factor(objective.posteriors, lambda mean, variance: (mean / 4, 0 * mean + 1 / 4, 0 * variance)))
    x = inputs(problem, space.points(favourite(Factor(objective.posteriors, expected_improvement(best)))), context)
    (mean, variance), chances = objective.predict(x), predict(beliefs, x)
    gains = objective.warp.inverse(mean + np.sqrt(variance) * _QUANTILES) - objective.warp.inverse(np.array(best))
    gain = np.maximum(gains, 0).mean() * chances.p_feasible[0] * chances.p_within_limits[0]
    return Outlook(optimum[0], predict(beliefs, inputs(problem, space.points(optimum), context)), float(gain))
