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

BUDGETS = {50: (48, 150), 100: (48, 150), 150: (48, 150), 400: (24, 400), 1000: (8, 1000)}
"""The seeds for each, and the length of the untold runs. Those are cut short, so budgets can share them."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    untold, told = folder / "surefoot", folder / "surefoot_budget"
    rows = [["Budget", "Seeds", "Mean", "90% interval", *VARIED], ["--:"] * (4 + len(VARIED))]
    for budget, (seeds, length) in BUDGETS.items():
        setup, longer = Setup(budget), Setup(length)
        run_missing(Surefoot, VARIED, seeds, longer, untold)
        run_missing(partial(Surefoot, budget=budget), VARIED, seeds, setup, told)
        pairs = [
            (records.curves(told, problem, setup), records.curves(untold, problem, longer)[:, :budget])
            for problem in VARIED
        ]
        rows.append([f"{budget:,}", str(seeds), *summary(share_ahead, fmean, pairs)])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    main()
