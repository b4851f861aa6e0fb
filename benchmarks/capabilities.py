"""Print what careful mode, context, drift and a head start each do for the simulated quadruped.

python -m benchmarks.capabilities careful context drift wear head_start
python -m benchmarks.capabilities real_robot --data FOLDER

Scores are the true speed of the recommendation, and curves are medians over seeds.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.suite.measure import Array, trials_to
from benchmarks.suite.ours import Surefoot
from benchmarks.suite.problem import Int, Params, Problem, Reading, average
from benchmarks.suite.problems.quadruped import quadruped
from surefoot_apps.walker.physics import Conditions
from surefoot_engine import search

TRIALS = 150
WEAK_LEG = Conditions(leg_strength=(1.0, 1.0, 0.4, 1.0))
SIMULATOR = Conditions(friction=0.8 * 0.8, mass_scale=1.2)
PAYLOADS_AND_FLOORS = [(0.0, 0.8), (0.4, 0.8), (0.0, 0.5), (0.4, 0.5)]


def step(study: Surefoot, problem: Problem, rng: np.random.Generator) -> None:
    study.tell(len(study.history), problem.measure(study.ask(), rng))


def scorer(problem: Problem) -> Callable[[Params | None], float]:
    truth = cache(lambda items: problem.truth(dict(items)).value)
    return lambda params: problem.floor if params is None else truth(tuple(params.items()))


def follow(study: Surefoot, problem: Problem, trials: int, seed: int) -> Array:
    """Run more trials, and return the score after each."""
    rng, score = np.random.default_rng([seed, len(study.history)]), scorer(problem)
    scores = []
    for _ in range(trials):
        step(study, problem, rng)
        scores.append(score(study.recommend()))
    return np.array(scores)


@cache
def ordinary(seed: int, conditions: Conditions, trials: int = TRIALS) -> tuple[Array, search.History]:
    problem = quadruped(seed, conditions)
    study = Surefoot(problem, seed)
    return follow(study, problem, trials, seed), study.history


def median(curves: Iterator[Array] | Sequence[Array]) -> Array:
    return np.median(list(curves), axis=0)


def compared(label: str, ours: Array, usual: Array, target: float, goal: str) -> str:
    mine, theirs = trials_to(ours, target), trials_to(usual, target)
    return f"| {label} | {mine:.0f} trials against {theirs:.0f} to reach {target:.2f}: {mine / theirs:.2f} | {goal} |"


def careful(seeds: range, _: Path | None) -> Iterator[str]:
    speeds, falls = [], []
    for seed in seeds:
        study = Surefoot(quadruped(seed), seed, max_risk=0.03)
        speeds.append(follow(study, quadruped(seed), TRIALS, seed)[-1])
        falls.append(1 - study.history.feasible.mean())
    usual = median(ordinary(seed, Conditions())[0] for seed in seeds)[-1]
    yield f"| Careful mode: falls | {np.median(falls):.1%} (worst seed {max(falls):.1%}) | 3% or under |"
    speed = np.median(speeds)
    yield f"| Careful mode: speed | {speed:.2f} against {usual:.2f}: {speed / usual:.0%} | 85% |"


def context(seeds: range, _: Path | None) -> Iterator[str]:
    """The conditions take turns. The score is the mean over them, and trials are counted over all of them."""
    conditions = [Conditions(payload=payload, friction=friction) for payload, friction in PAYLOADS_AND_FLOORS]
    space, rounds = search.Space((search.Range(0.0, 0.4), search.Range(0.5, 0.8))), 80

    def together(seed: int) -> Array:
        problems = [quadruped(seed, each) for each in conditions]
        study, rng = Surefoot(problems[0], seed, context=space), np.random.default_rng(seed)
        scorers, scores = [scorer(problem) for problem in problems], []
        for _ in range(rounds * 3 // 4):
            for values, problem, score in zip(PAYLOADS_AND_FLOORS, problems, scorers, strict=True):
                study.context = np.array(values)
                step(study, problem, rng)
                scores.append(score(study.recommend()))
        return np.repeat(np.reshape(scores, (-1, 4)).mean(axis=1), 4)

    apart = median(np.repeat(np.mean([ordinary(seed, each, rounds)[0] for each in conditions], 0), 4) for seed in seeds)
    yield compared("Context", median(map(together, seeds)), apart, apart[-1], "0.5")


def drift(seeds: range, _: Path | None) -> Iterator[str]:
    def carrying_on(seed: int) -> Array:
        study = Surefoot(quadruped(seed), seed, drift=True)
        follow(study, quadruped(seed), 100, seed)
        return follow(study, quadruped(seed, WEAK_LEG), 100, seed)

    ours, afresh = median(map(carrying_on, seeds)), median(ordinary(seed, WEAK_LEG)[0] for seed in seeds)
    yield compared(f"Drift (ends at {ours[-1]:.2f})", ours, afresh, 0.9 * afresh[-1], "0.5")


def wear(seeds: range, _: Path | None) -> Iterator[str]:
    """A leg weakens a little after every fifth trial."""

    def speed_and_error(seed: int, drift: bool) -> tuple[float, float]:
        study, rng = Surefoot(quadruped(seed), seed, drift=drift), np.random.default_rng(seed)
        for strength in np.linspace(1.0, 0.4, 40).tolist():
            problem = quadruped(seed, Conditions(leg_strength=(1.0, 1.0, strength, 1.0)))
            for _ in range(5):
                step(study, problem, rng)
        best = study.recommend()
        speed = scorer(problem)(best)
        return speed, abs(study.predict(best).mean[0, 0] - speed) if best else np.inf

    ours, usual = (np.median([speed_and_error(seed, drift) for seed in seeds], axis=0) for drift in (True, False))
    yield f"| Wear: speed | {ours[0]:.2f} against {usual[0]:.2f} | none |"
    yield f"| Wear: error of the estimate | {ours[1]:.2f} against {usual[1]:.2f} | none |"


def head_start(seeds: range, _: Path | None) -> Iterator[str]:
    def learning_from(source: search.History, seed: int, trials: int) -> Array:
        return follow(Surefoot(quadruped(seed), seed, sources=(source,)), quadruped(seed), trials, seed)

    cold = median(ordinary(seed, Conditions())[0] for seed in seeds)
    sources = [ordinary(seed + 1000, SIMULATOR)[1] for seed in seeds]
    helped = median(learning_from(source, seed, TRIALS // 2) for seed, source in zip(seeds, sources, strict=True))
    yield compared("Head start from a simulator", helped, cold, 0.9 * cold[-1], "0.33")
    # Every range is reversed, so that the source praises the opposite of each good choice.
    ends = np.sum([(each.low, each.high) for each in quadruped(0).parameters.values()], axis=1)
    mirrored = [replace(source, settings=ends - source.settings) for source in sources]
    misled = median(learning_from(source, seed, TRIALS) for seed, source in zip(seeds, mirrored, strict=True))
    yield compared("Head start from a misleading source", misled, cold, 0.9 * cold[-1], "1.25")


def real_robot(seeds: range, data: Path | None) -> Iterator[str]:
    """A trial draws one of the five logged runs of the nearest logged setting."""
    if data is None:
        raise SystemExit("real_robot needs the robot's logs: pass --data FOLDER")
    surfaces = {name: _logged_robot(data / "logs" / f"robot3_{name}.txt") for name in ("paper", "pdms")}
    for name, other in (("paper", "pdms"), ("pdms", "paper")):
        (problem, _, best), source = surfaces[name], surfaces[other][1]
        cold, helped = (
            median(follow(Surefoot(problem, seed, sources=sources), problem, 40, seed) for seed in seeds)
            for sources in ((), (source,))
        )
        yield compared(f"Real robot on {name} (best {best:.2f}), from {other}", helped, cold, 0.9 * best, "none")


def _logged_robot(path: Path) -> tuple[Problem, search.History, float]:
    log = np.loadtxt(path, delimiter=",", converters={6: lambda text: text == "True"}, encoding="utf-8")
    angles, walked, strides = log[:, 4:6], log[:, 6] > 0, log[:, 7]

    def runs(params: Params) -> list[Reading | None]:
        nearest = angles[np.abs(angles - list(params.values())).sum(axis=1).argmin()]
        return [Reading(strides[row]) if walked[row] else None for row in np.flatnonzero((angles == nearest).all(1))]

    problem = Problem(
        {"alpha1": Int(0, 70, 5), "alpha2": Int(30, 90, 5)},
        first={"alpha1": 35, "alpha2": 60},
        first_is_start=False,
        noisy=True,
        measure=lambda params, rng: runs(params)[rng.integers(len(runs(params)))],
        truth=lambda params: average(runs(params), 0.0),
        floor=0.0,
    )
    metrics = np.where(walked, strides, np.nan)[:, None]
    history = search.History(
        np.arange(len(log)), angles, angles[:, :0], walked, metrics, np.nan * metrics, np.ones(len(log), bool)
    )
    return problem, history, max(problem.truth(dict(zip("ab", each, strict=True))).value for each in angles)


def main() -> None:
    parts = {part.__name__: part for part in (careful, context, drift, wear, head_start, real_robot)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=list(parts))
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--data", type=Path, help="the folder of reference data")
    args = parser.parse_args()
    print("| Capability | Measured | Goal |\n|---|---|---|")
    with threadpool_limits(1):
        for name in args.parts:
            for line in parts[name](range(args.seeds), args.data):
                print(line, flush=True)


if __name__ == "__main__":
    main()
