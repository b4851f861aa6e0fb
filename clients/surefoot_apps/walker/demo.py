"""The demonstration: the simulated quadruped learns to walk, and the result is measured afresh."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

import surefoot
from surefoot_apps.walker.gait import RANGES, START, Gait
from surefoot_apps.walker.learn import NeedsHelp, create_study, learn
from surefoot_apps.walker.physics import Walk
from surefoot_apps.walker.robot import Robot

CHECK_WALKS = 20


@dataclass(frozen=True)
class Check:
    """A gait measured over `CHECK_WALKS` walks that the study never saw."""

    gait: Gait
    speed: float  # the mean, with a fall counted as standing still
    falls: int


@dataclass(frozen=True)
class Outcome:
    start: Check
    recommended: Check
    trials: int
    falls: int


def run_demo(client: surefoot.Client, trials: int = 150, seed: int = 0) -> Outcome:
    console = Console()
    robot = Robot(np.random.default_rng(seed))
    study = create_study(client, "walker", budget=trials, seed=seed)

    walks: list[Walk | None] = []
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
        task = progress.add_task("Learning to walk", total=trials)
        for walk in _learn_with_a_minder(study, robot):
            walks.append(walk)
            fastest = max((each.speed for each in walks if each), default=0.0)
            progress.update(task, advance=1, description=f"Fastest {fastest:.2f} m/s, falls {walks.count(None)}")

    study.refit()
    outcome = Outcome(_check(robot, START), _check(robot, study.best().params), len(walks), walks.count(None))
    console.print(_table(outcome.start, outcome.recommended))
    console.print(f"Falls while learning: {outcome.falls} in {outcome.trials} trials")
    return outcome


def _learn_with_a_minder(study: surefoot.Study, robot: Robot) -> Iterator[Walk | None]:
    """Play the person who is called to help: carry on if the robot still manages its starting gait."""
    while True:
        try:
            yield from learn(study, robot)
            return
        except NeedsHelp:
            if _check(robot, START).falls:
                raise


def _check(robot: Robot, gait: Gait) -> Check:
    walks = []
    for _ in range(CHECK_WALKS):
        robot.stand_up()
        walks.append(robot.walk(gait))
    return Check(gait, fmean(walk.speed if walk else 0.0 for walk in walks), walks.count(None))


def _table(start: Check, recommended: Check) -> Table:
    table = Table("Gait")
    table.add_column("Start", justify="right")
    table.add_column("Recommended", justify="right")
    for name, allowed in RANGES.items():
        table.add_row(f"{name} ({allowed.unit})", f"{start.gait[name]:.3f}", f"{recommended.gait[name]:.3f}")
    table.add_section()
    table.add_row(
        f"Speed over {CHECK_WALKS} new walks (m/s)", f"{start.speed:.2f}", f"{recommended.speed:.2f}", style="bold"
    )
    table.add_row("Falls in those walks", str(start.falls), str(recommended.falls))
    return table
