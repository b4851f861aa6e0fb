"""The gait: 15 physical parameters, turned into foot paths and then into servo angles.

Legs are ordered front left, front right, hind left, hind right. x points forward, y left and z up.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Gait = Mapping[str, float]

BONE = 0.075  # length of a thigh, and of a shin, in metres
LEFT = np.array([1.0, -1.0, 1.0, -1.0])
RAMP_SECONDS = 0.6  # steps grow from nothing over this time, so that setting off is no jolt


class Range(NamedTuple):
    low: float
    high: float
    unit: str
    periodic: bool = False


RANGES = {
    "period": Range(0.2, 0.8, "s"),
    "duty": Range(0.3, 0.85, "cycle"),  # the share of a cycle that a foot spends on the ground
    "front_phase": Range(0.0, 1.0, "cycle", periodic=True),  # front right after front left
    "hind_phase": Range(0.0, 1.0, "cycle", periodic=True),  # hind right after hind left
    "side_phase": Range(0.0, 1.0, "cycle", periodic=True),  # hind left after front left
    "front_stride": Range(0.0, 0.14, "m"),
    "hind_stride": Range(0.0, 0.14, "m"),
    "front_lift": Range(0.005, 0.06, "m"),
    "hind_lift": Range(0.005, 0.06, "m"),
    "front_height": Range(0.085, 0.14, "m"),  # from hip to foot
    "hind_height": Range(0.085, 0.14, "m"),
    "front_stance": Range(-0.025, 0.035, "m"),  # how far the foot stands outside its hip
    "hind_stance": Range(-0.025, 0.035, "m"),
    "front_reach": Range(-0.045, 0.045, "m"),  # how far the middle of the stride lies ahead of the hip
    "hind_reach": Range(-0.045, 0.045, "m"),
}

# A slow trot that does not fall.
START = {
    "period": 0.5,
    "duty": 0.65,
    "front_phase": 0.5,
    "hind_phase": 0.5,
    "side_phase": 0.5,
    "front_stride": 0.04,
    "hind_stride": 0.04,
    "front_lift": 0.02,
    "hind_lift": 0.02,
    "front_height": 0.11,
    "hind_height": 0.11,
    "front_stance": 0.01,
    "hind_stance": 0.01,
    "front_reach": 0.0,
    "hind_reach": 0.0,
}


def foot_paths(gait: Gait, times: Array) -> tuple[Array, Array, Array]:
    """x, y and z of each foot from its hip, each (times, 4): straight back on the ground, then an arch forward."""

    def per_leg(name: str) -> Array:
        return np.repeat([gait[f"front_{name}"], gait[f"hind_{name}"]], 2)

    delays = np.array([0.0, gait["front_phase"], gait["side_phase"], gait["side_phase"] + gait["hind_phase"]])
    cycle = (times[:, None] / gait["period"] - delays) % 1.0
    pushed = np.minimum(cycle / gait["duty"], 1.0)
    swung = np.maximum(cycle - gait["duty"], 0.0) / (1.0 - gait["duty"])
    ramp = np.minimum(times[:, None] / RAMP_SECONDS, 1.0)

    x = per_leg("reach") + ramp * per_leg("stride") * (1.0 - pushed - np.cos(np.pi * swung) / 2)
    y = np.broadcast_to(LEFT * per_leg("stance"), x.shape)
    z = ramp * per_leg("lift") * np.sin(np.pi * swung) - per_leg("height")
    return x, y, z


def servo_angles(x: Array, y: Array, z: Array) -> Array:
    """Roll, hip and knee angles, (times, 12), that put the feet there. A leg that cannot reach stretches toward it."""
    drop = np.hypot(y, z)
    bend = np.arccos(np.minimum(np.hypot(x, drop) / (2 * BONE), 0.99))
    return np.stack([np.arctan2(y, -z), bend - np.arctan2(x, drop), -2 * bend], axis=-1).reshape(len(x), 12)
