import numpy as np
import pytest

from surefoot_apps.walker.demo import run_demo
from surefoot_apps.walker.gait import START
from surefoot_apps.walker.learn import MOST_FALLS_IN_A_ROW, NeedsHelp, create_study, learn
from surefoot_apps.walker.physics import Conditions
from surefoot_apps.walker.robot import Robot


class Tripping(Robot):
    """Walks as it would on the starting gait, but falls on the given walks."""

    def __init__(self, falls):
        super().__init__(np.random.default_rng(0))
        self.falls, self.walks = falls, 0

    def walk(self, gait):
        self.walks += 1
        if self.walks in self.falls:
            self.standing = False
        return super().walk(START)


def test_the_demo_learns_a_faster_gait_and_says_so(client, capsys):
    outcome = run_demo(client)
    trials = list(client.study("walker").trials())
    assert trials[0].params == START
    assert outcome.trials == len(trials) == 150
    assert outcome.falls == sum(trial.state == "infeasible" for trial in trials)
    assert outcome.recommended.speed > 2 * outcome.start.speed
    printed = capsys.readouterr().out
    assert f"{outcome.recommended.speed:.2f}" in printed
    assert f"{outcome.falls} in 150 trials" in printed


def test_the_robot_is_stood_up_and_scattered_falls_need_no_help(client):
    study = create_study(client, "scattered falls", budget=12)
    falls = {2, 3, 4, 5, 7, 8, 9}
    walks = list(learn(study, Tripping(falls)))
    assert {number for number, walk in enumerate(walks, 1) if walk is None} == falls
    assert [trial.metrics for trial in study.trials(state="completed")] == [vars(walk) for walk in walks if walk]


def test_a_broken_robot_stops_for_help_and_carries_on_once_repaired(client):
    robot = Robot(np.random.default_rng(0), Conditions(battery=0.02))
    with pytest.raises(NeedsHelp, match="5 times in a row"):
        list(learn(create_study(client, "flat battery", budget=8), robot))

    robot.conditions = Conditions()
    study = create_study(client, "flat battery", budget=8)
    assert [trial.state for trial in study.trials()] == ["infeasible"] * MOST_FALLS_IN_A_ROW
    assert len(list(learn(study, robot))) == 8 - MOST_FALLS_IN_A_ROW
