import mujoco
import numpy as np
import pytest

from surefoot_apps.walker import physics
from surefoot_apps.walker.gait import RANGES, START, foot_paths, servo_angles
from surefoot_apps.walker.physics import Conditions, simulate
from surefoot_apps.walker.robot import SPEED_NOISE, Robot, survey

# Found by a long evolutionary search, which is how a flaw in a simulator would be found.
FAST = dict(
    zip(
        RANGES,
        [0.206, 0.458, 0.474, 0.498, 0.459, 0.087, 0.087, 0.021, 0.012, 0.123, 0.1, -0.018, 0.02, -0.036, -0.042],
        strict=True,
    )
)
CLUMSY = START | {
    "front_stance": -0.025,
    "hind_stance": -0.025,
    "side_phase": 0.0,
    "period": 0.8,
    "duty": 0.3,
    "front_lift": 0.06,
    "hind_lift": 0.06,
}


def random_gaits(count):
    rng = np.random.default_rng(0)
    return [{name: rng.uniform(r.low, r.high) for name, r in RANGES.items()} for _ in range(count)]


def test_servo_angles_put_the_feet_where_mujoco_finds_them():
    model, data = physics._build(0.0, 1.0)
    path = foot_paths(FAST, np.linspace(0.6, 0.8, 7))
    for wanted, angles in zip(np.stack(path, axis=-1), servo_angles(*path), strict=True):
        data.qpos[:] = [0, 0, 0, 1, 0, 0, 0, *angles]
        mujoco.mj_kinematics(model, data)
        for leg, foot in zip(("front_left", "front_right", "hind_left", "hind_right"), wanted, strict=True):
            assert data.geom(leg).xpos - data.joint(f"{leg}_hip").xanchor == pytest.approx(foot, abs=1e-9)


def test_start_walks_at_the_speed_of_its_feet_on_every_floor():
    foot_speed = START["front_stride"] / (START["duty"] * START["period"])
    assert [walk.speed for walk in survey(START)] == pytest.approx([foot_speed] * 5, rel=0.2)


def test_a_third_or_more_of_random_gaits_fall():
    assert 1 / 3 < np.mean([simulate(gait, Conditions()) is None for gait in random_gaits(100)]) < 0.8


def test_a_fast_gait_is_no_artefact_of_the_time_step():
    coarse, fine = simulate(FAST, Conditions()), simulate(FAST, Conditions(), timestep=0.001)
    assert coarse.speed > 1.0
    assert (coarse.speed, coarse.power) == pytest.approx((fine.speed, fine.power), rel=0.1)


def test_nothing_moves_without_grip_or_steps():
    assert abs(simulate(START, Conditions(friction=1e-4)).speed) < 0.01
    assert (
        abs(
            simulate(
                START | dict.fromkeys(["front_stride", "hind_stride", "front_lift", "hind_lift"], 0.0), Conditions()
            ).speed
        )
        < 0.001
    )


def test_a_walk_does_not_depend_on_the_one_before():
    before = simulate(FAST, Conditions())
    simulate(CLUMSY, Conditions(friction=0.3, battery=0.5), timestep=0.01)
    assert simulate(FAST, Conditions()) == before


@pytest.mark.parametrize(
    "hardship",
    [{"payload": 0.6}, {"battery": 0.6}, {"friction": 0.2}, {"leg_strength": (1, 1, 0.4, 1)}, {"mass_scale": 1.6}],
    ids=str,
)
def test_hardship_slows_the_fast_gait_but_the_start_stays_up(hardship):
    walk = simulate(FAST, Conditions(**hardship))
    assert walk is None or walk.speed < 0.9 * simulate(FAST, Conditions()).speed
    assert all(survey(START, Conditions(**hardship)))


def test_readings_scatter_around_the_truth():
    robot = Robot(np.random.default_rng(0))
    speeds = [robot.walk(START).speed for _ in range(40)]
    assert np.mean(speeds) == pytest.approx(np.mean([walk.speed for walk in survey(START)]), abs=0.01)
    assert np.std(speeds) == pytest.approx(SPEED_NOISE, rel=0.4)


def test_a_fallen_robot_stays_down_until_stood_up():
    robot = Robot(np.random.default_rng(0))
    assert robot.walk(CLUMSY) is None
    assert robot.walk(START) is None
    robot.stand_up()
    assert robot.walk(START) is not None
