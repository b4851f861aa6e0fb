"""Run an optimiser on problems of the suite. Runs already in the output folder are not made again.

python -m benchmarks.suite.run surefoot tune --out build/curves/surefoot
"""

import argparse
import json
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.suite import records
from benchmarks.suite.optimiser import OPTIMISERS, Optimiser, find
from benchmarks.suite.problem import Params, Problem, Reading, sample
from benchmarks.suite.problems import GROUPS, PROBLEMS, expand
from benchmarks.suite.records import Run, Setup

Maker = Callable[[Problem, int], Optimiser]

DISTRIBUTIONS = {"ax": "ax-platform", "cv2": "opencv-python-headless"} | {
    name: name for name in ("optuna", "cmaes", "botorch", "torch", "mujoco", "gymnasium", "ioh")
}


def run_once(problem: Problem, make: Maker, seed: int, setup: Setup) -> Run:
    """One study. With several trials in flight, the oldest always finishes first, and is replaced at once."""
    began = time.process_time()
    optimiser = make(problem, seed)
    truth = cache(lambda items: problem.truth(dict(items)))
    glitches = _glitches(problem, seed, setup)
    running: deque[Params] = deque()
    changes, falls, flattered = [], [], []
    recommended = None
    for trial in range(setup.trials):
        while len(running) < min(setup.in_flight, setup.trials - trial):
            running.append(optimiser.ask())
        params = running.popleft()
        if trial == 0 and not _same(params, problem.first):
            raise ValueError(f"the first trial must be {problem.first}, not {params}")

        reading = problem.measure(params, np.random.default_rng([seed, trial, 1]))
        if reading is None:
            falls.append(trial)
        elif glitches[trial]:
            reading = Reading(reading.value + glitches[trial], reading.metrics)
            if glitches[trial] > 0:
                flattered.append(params)
        optimiser.tell(trial, reading)

        latest = optimiser.recommend()
        if latest is not None and latest != recommended:
            recommended = latest
            true = truth(tuple(latest.items()))
            changes.append((trial + 1, _rounded(true.value), problem.within_limits(true)))

    wild = recommended is not None and any(_same(recommended, params) for params in flattered)
    seconds = round(time.process_time() - began, 1)
    return Run(seed, setup, _rounded(problem.floor), changes, falls, wild, seconds, _versions())


def run_missing(make: Maker, problems: Iterable[str], seeds: int, setup: Setup, out: Path) -> None:
    for name in problems:
        done = {run.seed for run in records.load(out, name, setup)}
        for seed in sorted(set(range(seeds)) - done):
            with threadpool_limits(1):
                run = run_once(PROBLEMS[name](seed), make, seed, setup)
            records.append(out, name, run)
            summary = f"score {run.curve()[-1]:.4g}, {len(run.falls)} falls, {run.cpu_seconds} s"
            print(f"{out.name} on {name}, seed {seed}: {summary}", flush=True)


def _glitches(problem: Problem, seed: int, setup: Setup) -> list[float]:
    """What to add to each trial's reading: mostly 0, else up or down by 3 to 10 times the spread of random readings."""
    if not setup.wild:
        return [0.0] * setup.trials
    rng = np.random.default_rng([seed, 0, 2])
    readings = [problem.measure(sample(problem.parameters, rng), rng) for _ in range(60)]
    low, high = np.quantile([reading.value for reading in readings if reading], [0.1, 0.9])
    sizes = (high - low) * rng.uniform(3.0, 10.0, setup.trials) * rng.choice([-1, 1], setup.trials)
    return [float(size) if rng.random() < setup.wild else 0.0 for size in sizes]


def _same(one: Params, other: Params) -> bool:
    """Equal, but for the rounding of a trip through an optimiser's own coordinates."""
    return all(np.isclose(v, other[name]) if isinstance(v, float) else v == other[name] for name, v in one.items())


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _versions() -> str:
    return " ".join(f"{name}={version(name)}" for module, name in DISTRIBUTIONS.items() if module in sys.modules)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("optimiser", help=f"{', '.join(OPTIMISERS)}, or module:attribute")
    parser.add_argument("problems", nargs="+", choices=[*GROUPS, *PROBLEMS], metavar="problem", help="%(choices)s")
    parser.add_argument("--out", type=Path, required=True, help="the folder for this optimiser's runs")
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--options", type=json.loads, default={}, help="a JSON object of keywords for the optimiser")
    records.add_setup_options(parser)
    args = parser.parse_args()
    make = partial(find(args.optimiser), **args.options)
    run_missing(make, expand(args.problems), args.seeds, records.setup_from(args), args.out)


if __name__ == "__main__":
    main()
