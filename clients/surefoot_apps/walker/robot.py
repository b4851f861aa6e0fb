"""The simulated robot, as awkward as a real one: the floor varies, the tracker is noisy, and a fall leaves it down."""

from dataclasses import replace

import numpy as np

from surefoot_apps.walker.gait import Gait
from surefoot_apps.walker.physics import Conditions, Walk, simulate

FLOOR_VARIATION = 0.2  # friction differs from walk to walk by up to this share
SPEED_NOISE = 0.02  # standard deviation, m/s
SENSOR_NOISE = 0.03  # standard deviation, as a share of the power or tilt
USUAL = Conditions()


class Robot:
    def __init__(self, rng: np.random.Generator, conditions: Conditions = USUAL) -> None:
        self.conditions = conditions
        self.standing = True
        self._rng = rng

    def stand_up(self) -> None:
        self.standing = True

    def walk(self, gait: Gait) -> Walk | None:
        """Walk for a few seconds, and return what the sensors read. None if the robot fell, or was already down."""
        conditions = _on_patch(self.conditions, self._rng.uniform(-1.0, 1.0))
        walk = simulate(gait, conditions) if self.standing else None
        if walk is None:
            self.standing = False
            return None
        return Walk(
            speed=self._rng.normal(walk.speed, SPEED_NOISE),
            power=walk.power * self._rng.normal(1.0, SENSOR_NOISE),
            tilt=walk.tilt * self._rng.normal(1.0, SENSOR_NOISE),
        )


def survey(gait: Gait, conditions: Conditions = USUAL) -> list[Walk | None]:
    """Noise-free walks on five patches that span the floor's friction evenly."""
    return [simulate(gait, _on_patch(conditions, grip)) for grip in (-0.8, -0.4, 0.0, 0.4, 0.8)]


def _on_patch(conditions: Conditions, grip: float) -> Conditions:
    return replace(conditions, friction=conditions.friction * (1.0 + FLOOR_VARIATION * grip))
