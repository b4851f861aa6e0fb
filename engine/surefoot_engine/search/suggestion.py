"""From what the strategy would like to try, to settings that may be handed out."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .confirmation import worth_repeating
from .footing import is_stranded
from .opening import is_opening
from .proposal import Plan, Region
from .runs import inputs
from .safety import RISKIEST, accepted_risk
from .situation import Situation
from .strategy import plans


def suggest(
    beliefs: Beliefs, count: int, context: Array, running: Array, lost: Array, replaced: Array, abandoned: int
) -> Array:
    problem, size = beliefs.problem, len(beliefs.problem.space)
    settings = []
    for _ in range(count):
        rng = np.random.default_rng([problem.seed % 2**64, len(beliefs.history), len(running), len(lost) + abandoned])
        setting = _next(Situation(beliefs, context, running, lost, replaced, abandoned, rng))
        if setting is None:
            break
        settings.append(setting)
        running = np.concatenate([running, np.concatenate([setting, context])[None]])
    return np.reshape(settings, (-1, size))


def _next(situation: Situation) -> Array | None:
    problem = situation.beliefs.problem
    if is_stranded(situation.beliefs):
        return None
    if (start := problem.open_start) is not None and not situation.was_tried(start, anywhere=True):
        return start
    if problem.noisy and problem.acquisition != "random" and (repeat := worth_repeating(situation)) is not None:
        return repeat
    # Passing over repeats would bias a baseline that should be plain.
    is_plain = problem.noisy and problem.acquisition == "random"
    # A context that never repeats would otherwise spend the whole opening on its favourite.
    anywhere = is_opening(situation)
    for wishes in plans(situation):
        if len(wishes.settings) and (is_plain or _will_do(situation, wishes, wishes.settings[0], anywhere)):
            return np.asarray(wishes.settings[0])
    for setting in _second_choices(situation, wishes):
        if _will_do(situation, wishes, setting):
            return setting
    if not problem.noisy:
        return None
    # Everything safe and within reach has been tried, so what is left is to measure the most promising settings again.
    return next((each for each in wishes.settings if _is_within_steps(situation, wishes, each)), wishes.anchor)


def _second_choices(situation: Situation, wishes: Plan) -> Iterator[Array]:
    """Settings for when the favourite has been tried. Being new is no reason to risk a fall, unless nothing else is."""
    problem, beliefs = situation.beliefs.problem, situation.beliefs

    def p_feasible(settings: Array) -> Array:
        return beliefs.overall.p_feasible(inputs(problem, problem.space.points(settings), situation.context))

    floors = [p_feasible(wishes.settings[:1]).min(initial=1 - accepted_risk(situation))]
    has_worked = beliefs.history.feasible.any()
    if not (problem.noisy and has_worked):
        # There is nothing to repeat, so the floor has to give way, as far as the user allows.
        floors += [1 - RISKIEST * problem.max_risk] if problem.max_risk and has_worked else [0.5, 0.2, 0.0]
    for floor in floors:
        for settings in chain([wishes.settings[1:]], _alternatives(situation, wishes)):
            yield from settings[p_feasible(settings) >= floor]


def _alternatives(situation: Situation, wishes: Plan) -> Iterator[Array]:
    """Ever less choosy batches of settings. The last one holds any untried ones that are left in a finite space."""
    problem, rng = situation.beliefs.problem, situation.rng
    space = problem.space
    everywhere = Region.around(problem, wishes.centre, 1.0).within_steps(problem, wishes.centre)
    footholds: list[Array] = list(situation.beliefs.contenders.points[::-1]) if problem.max_step else []
    further = (Region.around(problem, point, 1.0).within_steps(problem, point) for point in footholds)
    for region in chain([wishes.region, everywhere], further):
        settings = space.settings(region.sample(rng, 64))
        yield settings[space.allows(settings)]
    if space.constraints:
        nearest = (space.nearest(setting) for setting in space.settings(everywhere.sample(rng, 4)))
        yield from (setting[None] for setting in nearest if setting is not None)
    history = situation.beliefs.history
    if space.size <= 20 * len(history) + 100_000:
        grid = space.grid()
        tried = {setting.tobytes() for setting in history.settings[(history.context == situation.context).all(axis=1)]}
        yield grid[space.allows(grid) & np.array([setting.tobytes() not in tried for setting in grid])]


def _will_do(situation: Situation, wishes: Plan, setting: Array, anywhere: bool = False) -> bool:
    return _is_within_steps(situation, wishes, setting) and not situation.was_tried(setting, anywhere)


def _is_within_steps(situation: Situation, wishes: Plan, setting: Array) -> bool:
    """Whether a setting is no further than the user's largest steps from one that has worked."""
    problem, history = situation.beliefs.problem, situation.beliefs.history
    if problem.max_step is None:
        return True
    steps = np.array(problem.max_step) * (1 + 1e-9)
    if (problem.space.gaps(setting, wishes.anchor) <= steps).all():
        return True
    return bool((problem.space.gaps(setting, history.settings[history.feasible]) <= steps).all(axis=1).any())
