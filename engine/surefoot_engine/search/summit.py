"""A trial where the quadratic through the best readings peaks."""

from .proposal import Plan, Region
from .safety import overall_safety
from .situation import Situation
from .valley import Valley, best_runs

_UNEXPLAINED = 0.7
_REACH = 0.5


def summit(situation: Situation) -> Plan | None:
    """A step towards the peak, if there are enough readings, the quadratic explains them, and the setting is safe.

    How many it takes in, and how far it is trusted, are drawn at random, since no one scale suits every function.
    """
    beliefs, problem, rng = situation.beliefs, situation.beliefs.problem, situation.rng
    # The latest fit has had a look already, so that a client seldom waits for a quadratic that is then rejected.
    if not beliefs.fit.record["may_have_valley"]:
        return None
    runs = best_runs(beliefs.archive, beliefs.scores, rng.random())
    valley = Valley.through(problem, runs) if runs else None
    if not valley or valley.bowl.unexplained >= _UNEXPLAINED:
        return None
    best = beliefs.history.settings[valley.row]
    if not problem.space.contains(best[None])[0]:
        return None
    explorer = situation.explorer(Region.around(problem, valley.centre, 1.0))
    settings = explorer.vetted(valley.step(_REACH * rng.uniform(0.3, 1))[None], overall_safety(situation))
    return Plan(settings, explorer.region, valley.centre, best)
