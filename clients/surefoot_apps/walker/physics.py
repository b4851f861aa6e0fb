"""One noise-free walk of the quadruped in MuJoCo."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import mujoco
import numpy as np
from mujoco import rollout

from surefoot_apps.walker.gait import RAMP_SECONDS, Array, Gait, foot_paths, servo_angles

SECONDS = 3.0
FALLEN_TILT = 0.6  # rad from upright
FALLEN_HEIGHT = 0.05  # m from floor to hips
FULL_TORQUE = 0.9  # N m
COPPER_LOSS = 4.0  # W per (N m)^2 in each servo


@dataclass(frozen=True)
class Conditions:
    """What the gait has to cope with, but does not choose."""

    friction: float = 0.8  # between foot and floor
    payload: float = 0.0  # kg on the back
    battery: float = 1.0  # the share of full torque that every servo has
    leg_strength: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)  # likewise for each leg; wear lowers it
    mass_scale: float = 1.0


@dataclass(frozen=True)
class Walk:
    speed: float  # m/s along the starting direction, once under way
    power: float  # W, the mean drawn by the servos
    tilt: float  # rad, the root mean square of the trunk's angle from upright


def simulate(gait: Gait, conditions: Conditions, timestep: float = 0.005) -> Walk | None:
    """Walk from standing for `SECONDS`. None if the robot falls."""
    model, data = _build(conditions.payload, conditions.mass_scale)
    model.opt.timestep = timestep
    model.pair_friction[:, :2] = conditions.friction
    torque_limit = FULL_TORQUE * conditions.battery * np.repeat(conditions.leg_strength, 3)
    model.actuator_forcerange[:] = np.outer(torque_limit, [-1, 1])

    times = np.arange(0.0, SECONDS, timestep)
    x, y, z = foot_paths(gait, times)
    targets = servo_angles(x, y, z)
    states = rollout.rollout(model, data, _standing(model, x[0], z[0], targets[0]), targets)[0][0]
    position, velocity = states[:, 1 : 1 + model.nq], states[:, 1 + model.nq :]

    tilt = 2 * np.arcsin(np.minimum(np.hypot(position[:, 4], position[:, 5]), 1.0))
    if tilt.max() > FALLEN_TILT or position[:, 2].min() < FALLEN_HEIGHT:
        return None

    angles = position[:, 7:] - timestep * velocity[:, 6:]  # as each step began, when its torque was set
    torque = np.clip(model.actuator_gainprm[:, 0] * (targets - angles), -torque_limit, torque_limit)
    power = (np.maximum(torque * velocity[:, 6:], 0.0) + COPPER_LOSS * torque**2).sum(axis=1)
    under_way = times >= RAMP_SECONDS
    return Walk(
        speed=float(velocity[under_way, 0].mean()),
        power=float(power[under_way].mean()),
        tilt=float(np.sqrt(np.mean(tilt[under_way] ** 2))),
    )


@lru_cache(maxsize=16)
def _build(payload: float, mass_scale: float) -> tuple[mujoco.MjModel, mujoco.MjData]:
    model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("quadruped.xml")))
    model.body_mass[:] *= mass_scale
    model.body_inertia[:] *= mass_scale
    model.body("payload").mass += payload
    data = mujoco.MjData(model)
    mujoco.mj_setConst(model, data)
    return model, data


def _standing(model: mujoco.MjModel, x: Array, z: Array, angles: Array) -> Array:
    """The state (time, positions, velocities) at rest, with the trunk pitched so that all feet touch the floor."""
    hip_x = model.body(model.joint("front_left_hip").bodyid[0]).pos[0]
    front, hind = x[0] + hip_x, x[2] - hip_x
    pitch = np.arctan2(z[0] - z[2], front - hind)
    height = front * np.sin(pitch) - z[0] * np.cos(pitch) + model.geom("front_left").size[0]
    trunk = [0.0, 0.0, height, np.cos(pitch / 2), 0.0, np.sin(pitch / 2), 0.0]
    return np.concatenate([[0.0], trunk, angles, np.zeros(model.nv)])
