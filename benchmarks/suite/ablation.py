"""Print how many times the trials are needed, with one mechanism taken out at a time.

python -m benchmarks.suite.ablation early build/ablation

Runs are just long enough for the mechanisms of a stage to act, and are resumed from the folder.
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.suite import records
from benchmarks.suite.measure import fall_rate
from benchmarks.suite.ours import Surefoot
from benchmarks.suite.paired import relative_trials, summary
from benchmarks.suite.problems import BRINK, FLAKY, HUNT, PEAKS, TUNE, VARIED
from benchmarks.suite.records import Setup
from benchmarks.suite.run import run_missing
from surefoot_engine.search import closeup, fitting, footing, hunt, lapses, learning, opening, safety, strategy, swell
from surefoot_engine.search.trend import Trend

Change = AbstractContextManager[object]


class Stage(NamedTuple):
    setup: Setup
    seeds: int
    without: dict[str, Change]
    problems: Sequence[str] = tuple(TUNE)
    falls_on: Sequence[str] = ("quadruped",)


@contextmanager
def _together(changes: Iterable[Change]) -> Iterator[None]:
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(change)
        yield


_SLIGHT: dict[str, Change] = {
    "the trend": patch.object(Trend, "bounds", np.full((3, 2), -12.0)),
    "the narrow opening": patch.object(opening, "_REACH", 1.0),
    "widening": patch.object(strategy, "_WIDENING", 0.0),
    "credit for a lone reading": patch.object(strategy, "_CREDIT", 0.0),
    "more effort while small": patch.object(strategy, "_EFFORT", 1),
}

STAGES = {
    "early": Stage(
        Setup(trials=60),
        seeds=16,
        without={
            "nothing": nullcontext(),
            "the warp": patch.object(learning, "_LOG_KNEES", (8.0, 8.0)),
            "the pull from the ends": patch.object(strategy, "_INWARD", 0.0),
            "the classifier": patch.object(safety, "_fall_factors", lambda *_: []),
            "the close-up": patch.object(closeup, "_SHARE", 0.0),
            **_SLIGHT,
            "those five together": _together(_SLIGHT.values()),
        },
    ),
    "late": Stage(
        Setup(trials=150),
        seeds=16,
        without={
            "nothing": nullcontext(),
            "the quadratic's summit": patch.object(strategy, "summit", lambda *_: None),
            "the swell": patch.object(swell, "_LIMIT", 1e-9),
        },
    ),
    "long": Stage(
        Setup(trials=2000),
        seeds=8,
        without={"nothing": nullcontext(), "sweeps": patch.object(strategy, "sweep", lambda *_: None)},
        problems=VARIED,
    ),
    "crowd": Stage(
        Setup(trials=128, in_flight=32),
        seeds=16,
        without={"nothing": nullcontext(), "a narrow first batch": patch.object(opening, "_CROWDING", 100.0)},
        problems=tuple(name for name in TUNE if name != "quadruped"),  # It has a start.
        falls_on=("cheetah", "rastrigin", "gallagher"),
    ),
    "flaky": Stage(
        Setup(trials=100),
        seeds=16,
        without={
            "nothing": nullcontext(),
            "lapses": patch.object(learning, "apparent_lapse", lambda _: 0.0),
            "doubting early lapses": patch.object(lapses, "_CREDIBLE_PER_RUN", 1.0),
        },
        problems=tuple(FLAKY),
        falls_on=("flaky_quadruped",),
    ),
    "brink": Stage(
        Setup(trials=80),
        seeds=24,
        without={
            "nothing": nullcontext(),
            "retreats": patch.object(footing, "_MOST_RETREATS", 0),
            "the finer classifier": patch.object(learning, "_PERILOUS", 1.0),
            "doubting early lapses": patch.object(lapses, "_CREDIBLE_PER_RUN", 1.0),
        },
        problems=tuple(BRINK),
        falls_on=tuple(BRINK),
    ),
    "hunt": Stage(
        Setup(trials=100),
        seeds=24,
        without={
            "nothing": nullcontext(),
            "a foothold": patch.object(hunt, "_MOST_FALLS", np.inf),
            "an even hunt": patch.object(opening, "_has_say", lambda _: True),
        },
        problems=tuple(HUNT),
        falls_on=tuple(HUNT),
    ),
    "edge": Stage(
        Setup(trials=700),
        seeds=4,
        without={
            "nothing": nullcontext(),
            "the exact classifier": patch.object(safety, "_classifiers", lambda beliefs: [beliefs.overall.classifier]),
            "the sparse classifier": patch.object(safety, "_classifiers", lambda beliefs: [beliefs.near.classifier]),
            "the finer classifier": patch.object(
                fitting, "Learner", lambda *args, is_large: learning.Learner(*args, is_large=False)
            ),
        },
        problems=("biped", "slab_6d"),
        falls_on=("biped", "slab_6d"),
    ),
    "peaks": Stage(
        Setup(trials=150),
        seeds=16,
        without={"nothing": nullcontext(), "scouting": patch.object(strategy, "scout", lambda _: None)},
        problems=tuple(PEAKS),
        falls_on=(),
    ),
}


def table(folder: Path, stage: Stage) -> Iterator[str]:
    columns = ["Geometric mean", "90% interval", *stage.problems, *(f"Falls on {each}" for each in stage.falls_on)]
    yield f"| Without | {' | '.join(columns)} |"
    yield "|---|" + "--:|" * len(columns)
    whole = {problem: records.curves(folder / "nothing", problem, stage.setup) for problem in stage.problems}
    for name in stage.without:
        pairs = [(records.curves(folder / name, problem, stage.setup), whole[problem]) for problem in stage.problems]
        falls = [f"{fall_rate(records.load(folder / name, each, stage.setup)):.1%}" for each in stage.falls_on]
        yield f"| {name} | {' | '.join(summary(relative_trials, geometric_mean, pairs) + falls)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stage", choices=list(STAGES))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, help="instead of the stage's own number")
    args = parser.parse_args()
    stage = STAGES[args.stage]
    for name, change in stage.without.items():
        with change:
            run_missing(Surefoot, stage.problems, args.seeds or stage.seeds, stage.setup, args.folder / name)
    print("\n".join(table(args.folder, stage)))


if __name__ == "__main__":
    main()
