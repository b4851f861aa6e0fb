"""Print how often the 90% intervals hold the true value, in studies that the search runs itself.

python -m benchmarks.suite.intervals

Every tenth trial from the 30th on, the recommendation and the next trial are checked. True values are those of the
suite, so for a robot they are the mean of a few walks.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.suite.ours import Surefoot
from benchmarks.suite.problem import Problem
from benchmarks.suite.problems import TUNE
from surefoot_engine.search import Prediction

TRIALS = 150


def checks(problem: Problem, seed: int) -> Iterator[tuple[bool, bool]]:
    """Whether the intervals of the recommendation and of the next trial held. Trials that fall are passed over."""
    study, rng = Surefoot(problem, seed), np.random.default_rng(seed)
    for trial in range(TRIALS):
        params = study.ask()
        reading = problem.measure(params, rng)
        if trial >= 30 and trial % 10 == 0 and reading and (recommended := study.recommend()):
            best, following = (_holds(study.predict(each), problem.truth(each).value) for each in (recommended, params))
            yield best, following
        study.tell(trial, reading)


def _holds(prediction: Prediction, truth: float) -> bool:
    """An interval of no width is allowed its rounding."""
    return bool(np.isclose(np.clip(truth, prediction.low[0, 0], prediction.high[0, 0]), truth, rtol=1e-6, atol=1e-12))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=8)
    args = parser.parse_args()
    with threadpool_limits(1):
        shares = [
            np.mean([check for seed in range(args.seeds) for check in checks(make(seed), seed)], axis=0)
            for make in TUNE.values()
        ]
    print(f"| Interval of | Mean | {' | '.join(TUNE)} |\n|---|{'--:|' * (1 + len(TUNE))}")
    for name, row in zip(("The recommendation", "The next trial"), np.transpose(shares), strict=True):
        print(f"| {name} | {' | '.join(f'{share:.0%}' for share in (row.mean(), *row))} |")


if __name__ == "__main__":
    main()
