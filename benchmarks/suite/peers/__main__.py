"""Make whichever of the peers' stored runs are missing. From nothing, this takes a few hours on one core."""

from benchmarks.suite.optimiser import find
from benchmarks.suite.problems import HELD_OUT, TUNE, VARIED
from benchmarks.suite.records import STORED, Setup
from benchmarks.suite.run import run_missing

OPTUNA = ("optuna_cmaes", "optuna_tpe", "optuna_gp")

PLAN = [  # peer, problems, seeds, setup
    ("random", ["quadruped"], 16, Setup()),
    *((peer, list(half), 16, Setup()) for half in (TUNE, HELD_OUT) for peer in OPTUNA),
    *((peer, ["quadruped", "cheetah", "ant", "hopper"], 48, Setup()) for peer in OPTUNA),
    ("ax", ["quadruped"], 5, Setup()),
    ("optuna_gp", ["quadruped_limited"], 48, Setup()),
    ("optuna_cmaes", list(VARIED), 8, Setup(trials=2000)),
    ("optuna_cmaes", ["cheetah", "rastrigin"], 16, Setup(trials=2000)),
    ("optuna_tpe", list(VARIED), 3, Setup(trials=2000)),
    ("optuna_tpe", ["cheetah"], 8, Setup(trials=2000)),
]

if __name__ == "__main__":
    for peer, problems, seeds, setup in PLAN:
        run_missing(find(peer), problems, seeds, setup, STORED / peer)
