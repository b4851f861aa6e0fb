"""The loop that tunes a gait. To tune a robot of your own, copy this file and replace `Robot`, `RANGES` and `START`."""

from collections.abc import Iterator

import surefoot
from surefoot_apps.walker.gait import RANGES, START
from surefoot_apps.walker.physics import Walk
from surefoot_apps.walker.robot import Robot

MOST_FALLS_IN_A_ROW = 5


class NeedsHelp(Exception):
    """The robot keeps falling. If it is broken, going on would teach the study that good gaits are bad."""


def create_study(
    client: surefoot.Client, name: str, budget: int | None = None, seed: int | None = None
) -> surefoot.Study:
    """Safe to call at every boot: a study that exists already is returned with its results."""
    return client.create_study(
        name,
        parameters={key: surefoot.Float(r.low, r.high, unit=r.unit, periodic=r.periodic) for key, r in RANGES.items()},
        maximize="speed",
        unit="m/s",
        start=START,
        budget=budget,
        seed=seed,
    )


def learn(study: surefoot.Study, robot: Robot, worker: str = "walker") -> Iterator[Walk | None]:
    """Try gaits until the budget is spent, yielding each walk once it is reported, or None for a fall."""
    falls_in_a_row = 0
    for trial in study.iterate(worker=worker):
        with trial:  # keeps the lease, and abandons the trial if the robot's own code raises
            robot.stand_up()
            walk = robot.walk(trial.params)
            if walk is None:
                trial.infeasible("fell")
            else:
                trial.report({"speed": walk.speed, "power": walk.power, "tilt": walk.tilt})
        yield walk

        falls_in_a_row = falls_in_a_row + 1 if walk is None else 0
        if falls_in_a_row == MOST_FALLS_IN_A_ROW:
            raise NeedsHelp(f"{worker} fell {falls_in_a_row} times in a row: check it, then start again to carry on")
