"""Our own quadruped. The reward is speed in m/s."""

from collections.abc import Mapping

import numpy as np

from benchmarks.suite.problem import Float, Params, Problem, Reading, average
from surefoot_apps.walker.gait import RANGES, START
from surefoot_apps.walker.physics import Conditions, Walk
from surefoot_apps.walker.robot import USUAL, Robot, survey


def quadruped(seed: int, conditions: Conditions = USUAL, limits: Mapping[str, float] | None = None) -> Problem:
    """The same robot and start for every seed."""

    def measure(params: Params, rng: np.random.Generator) -> Reading | None:
        return _reading(Robot(rng, conditions).walk(params))

    def truth(params: Params) -> Reading:
        return average([_reading(walk) for walk in survey(params, conditions)], floor=0.0)

    parameters = {name: Float(r.low, r.high, periodic=r.periodic) for name, r in RANGES.items()}
    return Problem(
        parameters,
        dict(START),
        first_is_start=True,
        noisy=True,
        measure=measure,
        truth=truth,
        floor=0.0,
        limits=limits or {},
    )


def _reading(walk: Walk | None) -> Reading | None:
    return Reading(walk.speed, {"power": walk.power, "tilt": walk.tilt}) if walk else None
