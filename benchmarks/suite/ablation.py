"""Print how many times the trials are needed on the tuning half, with one of the search's mechanisms taken out at a time.

python -m benchmarks.suite.ablation build/ablation

Runs are short, to keep the cost down, and are resumed from the folder.
"""

import argparse
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np

from benchmarks.suite import records
from benchmarks.suite.measure import fall_rate
from benchmarks.suite.ours import Surefoot
from benchmarks.suite.paired import relative_trials, summary
from benchmarks.suite.problems import TUNE
from benchmarks.suite.records import Setup
from benchmarks.suite.run import run_missing
from surefoot_engine import gp
from surefoot_engine.search import learning, proposal, safety, strategy
from surefoot_engine.search.trend import Trend

WITHOUT: dict[str, AbstractContextManager[object]] = {
    "nothing": nullcontext(),
    "the warp": patch.object(learning, "_LOG_KNEES", (8.0, 8.0)),
    "the trend": patch.object(Trend, "bounds", np.full((3, 2), -12.0)),
    "the narrow opening": patch.object(strategy, "_OPENING_REACH", 1.0),
    "widening": patch.object(strategy, "_WIDENING", 0.0),
    "the pull from the ends": patch.object(strategy, "_INWARD", 0.0),
    "credit for a lone reading": patch.object(strategy, "_CREDIT", 0.0),
    "the floor on length scales": patch.object(learning, "resolvable", lambda *_: gp.flat),
    "the classifier": patch.object(safety, "_fall_factors", lambda *_: []),
    "haste": patch.multiple(proposal, _NEAR=640, _FAR=480, _CLIMBERS=12, _STEPS=50),
}


def table(folder: Path, setup: Setup) -> Iterator[str]:
    yield f"| Without | Geometric mean | 90% interval | {' | '.join(TUNE)} | Quadruped's falls |"
    yield "|---|" + "--:|" * (3 + len(TUNE))
    for name in WITHOUT:
        pairs = [
            (records.curves(folder / name, problem, setup), records.curves(folder / "nothing", problem, setup))
            for problem in TUNE
        ]
        falls = fall_rate(records.load(folder / name, "quadruped", setup))
        yield f"| {name} | {' | '.join(summary(relative_trials, geometric_mean, pairs))} | {falls:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=32)
    parser.add_argument("--trials", type=int, default=60)
    args = parser.parse_args()
    setup = Setup(trials=args.trials)
    for name, change in WITHOUT.items():
        with change:
            run_missing(Surefoot, TUNE, args.seeds, setup, args.folder / name)
    print("\n".join(table(args.folder, setup)))


if __name__ == "__main__":
    main()
