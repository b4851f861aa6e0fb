"""Gymnasium's MuJoCo robots, each joint servoed along a sine wave. The reward is forward speed in m/s.

The parameters are one frequency, and an amplitude, a centre and a phase for each joint. To keep a walk cheap, the
models are stepped directly, with a semi-implicit integrator and a step of 5 ms.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import mujoco
import numpy as np
from mujoco import rollout

from benchmarks.suite.problem import Float, Params, Problem, Reading, average, sample_until

TIMESTEP = 0.005
SPEED_NOISE = 0.03
FLOOR = -0.5
PUSH = 0.05  # standard deviation of the velocities that a walk begins with
FALLEN_TILT = 1.0  # rad


@dataclass(frozen=True)
class Body:
    file: str
    seconds: float
    stiffness: float  # of the servos, N m per rad
    damping: float  # added to each servoed joint
    swing: float  # the largest amplitude, rad
    lowest: float | None = None  # the trunk's height, below which it has fallen
    stance: tuple[float, ...] | None = None  # the angles at which it balances, if it must; its start barely stirs


CHEETAH = Body("half_cheetah.xml", seconds=4.0, stiffness=200.0, damping=0.0, swing=1.0)
ANT = Body("ant.xml", seconds=3.0, stiffness=300.0, damping=15.0, swing=0.6, lowest=0.27)
HOPPER = Body("hopper.xml", seconds=3.0, stiffness=600.0, damping=15.0, swing=0.4, lowest=0.7, stance=(-0.1, -0.2, 0.2))
BIPED = Body(
    "walker2d.xml", seconds=3.0, stiffness=600.0, damping=15.0, swing=0.4, lowest=0.8, stance=(-0.1, -0.2, 0.2) * 2
)


def oscillator(body: Body, seed: int) -> Problem:
    joints = range(_build(body)[0].nu)
    parameters = {"frequency": Float(0.5, 4.0)}
    for joint in joints:
        parameters[f"amplitude_{joint}"] = Float(0.0, body.swing)
        parameters[f"centre_{joint}"] = Float(-body.swing / 2, body.swing / 2)
        parameters[f"phase_{joint}"] = Float(0.0, 1.0, periodic=True)

    def measure(params: Params, rng: np.random.Generator) -> Reading | None:
        reading = _walk(body, params, rng)
        return reading and Reading(rng.normal(reading.value, SPEED_NOISE))

    def survey(params: Params) -> list[Reading | None]:
        return [_walk(body, params, np.random.default_rng(push)) for push in range(5)]

    balances = body.stance is not None
    if balances:
        first = {name: (p.low + p.high) / 2 for name, p in parameters.items()}
        first |= {f"amplitude_{joint}": body.swing / 20 for joint in joints}
    else:
        first = sample_until(parameters, np.random.default_rng(seed), lambda params: all(survey(params)))
    return Problem(
        parameters,
        first,
        first_is_start=balances,
        noisy=True,
        measure=measure,
        truth=lambda params: average(survey(params), FLOOR),
        floor=FLOOR,
    )


def _walk(body: Body, params: Params, rng: np.random.Generator) -> Reading | None:
    model, data = _build(body)
    joints = model.actuator_trnid[:, 0]
    amplitude, centre, phase = (
        np.array([params[f"{name}_{joint}"] for joint in range(model.nu)]) for name in ("amplitude", "centre", "phase")
    )
    rest = model.jnt_range[joints].mean(axis=1) if body.stance is None else np.array(body.stance)
    times = np.arange(0.0, body.seconds, TIMESTEP)[:, None]
    wave = amplitude * np.sin(2 * np.pi * (params["frequency"] * times + phase))
    targets = rest + np.minimum(times / 0.5, 1.0) * (centre + wave)

    pose = model.qpos0.copy()
    pose[model.jnt_qposadr[joints]] = rest
    state = np.concatenate([[0.0], pose, rng.normal(0.0, PUSH, model.nv)])
    position = rollout.rollout(model, data, state, targets)[0][0, :, 1:]

    if model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE:
        height, tilt = position[:, 2], 2 * np.arcsin(np.minimum(np.hypot(position[:, 4], position[:, 5]), 1.0))
    else:
        height, tilt = position[:, 1], np.abs(position[:, 2])
    if tilt.max() > FALLEN_TILT or (body.lowest is not None and height.min() < body.lowest):
        return None
    return Reading(float(position[-1, 0] / body.seconds))


@cache
def _build(body: Body) -> tuple[mujoco.MjModel, mujoco.MjData]:
    """The model, with its motors turned into position servos of the same greatest torque."""
    model = mujoco.MjModel.from_xml_path(str(files("gymnasium") / "envs/mujoco/assets" / body.file))
    model.opt.timestep = TIMESTEP
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER
    model.opt.tolerance = 1e-4
    model.actuator_forcerange[:] = model.actuator_ctrlrange * model.actuator_gear[:, :1]
    model.actuator_forcelimited[:] = True
    model.actuator_ctrllimited[:] = False
    model.actuator_gear[:, 0] = 1.0
    model.actuator_biastype[:] = mujoco.mjtBias.mjBIAS_AFFINE
    model.actuator_gainprm[:, 0] = body.stiffness
    model.actuator_biasprm[:, 1] = -body.stiffness
    model.dof_damping[model.jnt_dofadr[model.actuator_trnid[:, 0]]] += body.damping
    return model, mujoco.MjData(model)
