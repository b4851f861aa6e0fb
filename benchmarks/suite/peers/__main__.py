"""Make whichever of the peers' stored runs are missing. From nothing, this takes a few hours on one core."""

from benchmarks.suite.optimiser import find
from benchmarks.suite.problems import HELD_OUT, TUNE, VARIED
from benchmarks.suite.records import STORED, Setup
from benchmarks.suite.run import run_missing

LONG_RUNNING = ("optuna_cmaes", "optuna_tpe")
OPTUNA = (*LONG_RUNNING, "optuna_gp")

PLAN = [  # peer, problems, seeds, setup
    ("random", ["quadruped"], 16, Setup()),
    *((peer, list(half), 16, Setup()) for half in (TUNE, HELD_OUT) for peer in OPTUNA),
    ("ax", ["quadruped"], 5, Setup()),
    ("optuna_gp", ["quadruped_limited"], 16, Setup()),
    *((peer, list(VARIED), 3, Setup(trials=2000)) for peer in LONG_RUNNING),
    *((peer, ["cheetah"], 8, Setup(trials=2000)) for peer in LONG_RUNNING),
]

if __name__ == "__main__":
    for peer, problems, seeds, setup in PLAN:
        run_missing(find(peer), problems, seeds, setup, STORED / peer)
