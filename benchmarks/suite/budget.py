"""Print how often a study that is told its budget ends ahead of one that is not, with the same seed.

python -m benchmarks.suite.budget build/budget

Runs are resumed from the folder.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.suite import records
from benchmarks.suite.ours import Surefoot
from benchmarks.suite.paired import share_ahead, summary
from benchmarks.suite.problems import VARIED
from benchmarks.suite.records import Setup
from benchmarks.suite.run import run_missing

BUDGETS = (50, 150, 300)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=32)
    args = parser.parse_args()
    untold, told, longest = args.folder / "surefoot", args.folder / "surefoot_budget", Setup(max(BUDGETS))
    run_missing(Surefoot, VARIED, args.seeds, longest, untold)
    rows = [["Budget", "Mean", "90% interval", *VARIED], ["--:"] * (3 + len(VARIED))]
    for budget in BUDGETS:
        run_missing(partial(Surefoot, budget=budget), VARIED, args.seeds, Setup(budget), told)
        pairs = [
            (records.curves(told, problem, Setup(budget)), records.curves(untold, problem, longest)[:, :budget])
            for problem in VARIED
        ]
        rows.append([str(budget), *summary(share_ahead, fmean, pairs)])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    main()
