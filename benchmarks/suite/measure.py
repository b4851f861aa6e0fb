"""Print how many times fewer trials an optimiser needs than its rivals, and how often each falls.

python -m benchmarks.suite.measure build/curves/surefoot --plot docs/convergence.png

On each problem the target is the lower of our final score and the best rival's. The speed-up is the trials that the
quickest rival needs to reach it, divided by the trials that we need. Scores are medians over the seeds that we ran.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from numpy.typing import NDArray

from benchmarks.suite import records
from benchmarks.suite.problems import HALVES, PROBLEMS, VARIANTS
from benchmarks.suite.records import STORED, Run, Setup

Array = NDArray[np.float64]

PEERS = [STORED / name for name in ("optuna_gp", "optuna_tpe", "optuna_cmaes", "ax")]
RESAMPLES = 400


def median_curve(runs: Sequence[Run]) -> Array:
    return np.median([run.curve() for run in runs], axis=0)


def trials_to(curve: Array, target: float) -> float:
    """The trials after which a curve first reaches the target; infinite if it never does."""
    reached = np.flatnonzero(curve >= target)
    return float(reached[0] + 1) if len(reached) else np.inf


def speed_up(ours: Array, rivals: Sequence[Array]) -> float:
    target = min(ours[-1], max(rival[-1] for rival in rivals))
    return min(trials_to(rival, target) for rival in rivals) / trials_to(ours, target)


def resampled_speed_ups(ours: Sequence[Run], rivals: Sequence[Sequence[Run]], rng: np.random.Generator) -> Array:
    """The bootstrap over seeds. A seed fixes the instance, so those who ran the same seeds share each draw."""
    seeds = [tuple(run.seed for run in runs) for runs in (ours, *rivals)]
    draws = {each: rng.integers(len(each), size=(RESAMPLES, len(each))) for each in dict.fromkeys(seeds)}
    curves = [np.array([run.curve() for run in runs]) for runs in (ours, *rivals)]
    ratios = []
    for i in range(RESAMPLES):
        medians = [np.median(curve[draws[each][i]], axis=0) for curve, each in zip(curves, seeds, strict=True)]
        ratios.append(speed_up(medians[0], medians[1:]))
    return np.array(ratios)


def load_rivals(folders: Sequence[Path], problem: str, ours: Sequence[Run]) -> dict[str, list[Run]]:
    """Each rival's plain runs (one trial at a time, no glitches) of the same length and seeds as ours."""
    seeds = {run.seed for run in ours}
    setup = Setup(trials=ours[0].setup.trials)
    found = {f.name: [run for run in records.load(f, problem, setup) if run.seed in seeds] for f in folders}
    return {name: runs for name, runs in found.items() if runs}


def table(folder: Path, against: Sequence[Path], setup: Setup) -> Iterator[str]:
    yield "| Problem | Seeds | Speed-up | 90% interval | Our score | Best rival's | Our falls | Fewest among rivals |"
    yield "|---|--:|--:|--:|--:|--:|--:|--:|"
    rng = np.random.default_rng(0)
    for group, problems in (*HALVES.items(), (None, VARIANTS)):
        ratios, resampled = [], []
        for problem in problems:
            ours = records.load(folder, problem, setup)
            rivals = load_rivals(against, problem, ours) if ours else {}
            if rivals:
                ratios.append(speed_up(median_curve(ours), [median_curve(runs) for runs in rivals.values()]))
                resampled.append(resampled_speed_ups(ours, list(rivals.values()), rng))
                speed = f"{ratios[-1]:.2f} | {_interval(resampled[-1])}"
                yield f"| {problem} | {len(ours)} | {speed} | {_outcomes(ours, rivals)} |"
        if group and ratios:
            label = f"**{group}: geometric mean, {len(ratios)} of {len(problems)} problems**"
            interval = _interval(np.exp(np.log(resampled).mean(axis=0)))
            yield f"| {label} | | **{geometric_mean(ratios):.2f}** | {interval} | | | | |"


def _interval(ratios: Array) -> str:
    low, high = np.quantile(ratios, [0.05, 0.95])
    return f"{low:.2f} to {high:.2f}"


def _outcomes(ours: Sequence[Run], rivals: Mapping[str, Sequence[Run]]) -> str:
    best, leader = max((median_curve(runs)[-1], name) for name, runs in rivals.items())
    fewest, safest = min((fall_rate(runs), name) for name, runs in rivals.items())
    can_fall = any(fall_rate(runs) for runs in (ours, *rivals.values()))
    falls = f"{fall_rate(ours):.1%} | {fewest:.1%} ({safest})" if can_fall else " | "
    return f"{median_curve(ours)[-1]:.4g} | {best:.4g} ({leader}) | {falls}"


def fall_rate(runs: Sequence[Run]) -> float:
    return float(np.mean([len(run.falls) / run.setup.trials for run in runs]))


def plot(runs: Mapping[str, Sequence[Run]], title: str, path: Path) -> None:
    """Save the median score, with the middle half of seeds shaded, beside the mean count of falls."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    scores, falls = figure.subplots(1, 2, width_ratios=[3, 2])
    for name, each in runs.items():
        trials = np.arange(1, each[0].setup.trials + 1)
        low, median, high = np.quantile([run.curve() for run in each], [0.25, 0.5, 0.75], axis=0)
        (line,) = scores.plot(trials, median, label=f"{name} ({len(each)} seeds)")
        scores.fill_between(trials, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
        falls.plot(trials, np.mean([np.searchsorted(run.falls, trials) for run in each], axis=0))
    scores.set(xlabel="Trials", ylabel="True score of the recommendation", title=title)
    falls.set(xlabel="Trials", ylabel="Falls so far")
    falls.legend(*scores.get_legend_handles_labels(), frameon=False, fontsize="small")
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the runner's output")
    parser.add_argument("--against", type=Path, nargs="+", default=PEERS, help="rivals' folders; by default the peers'")
    parser.add_argument("--plot", type=Path, help="also save a convergence plot here")
    parser.add_argument("--plot-problem", choices=list(PROBLEMS), default="quadruped")
    records.add_setup_options(parser)
    args = parser.parse_args()
    setup = records.setup_from(args)
    needed = [args.plot_problem] if args.plot else list(PROBLEMS)
    if not any(records.load(args.folder, problem, setup) for problem in needed):
        parser.error(f"{args.folder} holds no runs of {args.plot_problem if args.plot else 'any problem'} with {setup}")
    print("\n".join(table(args.folder, args.against, setup)))
    if args.plot:
        ours = records.load(args.folder, args.plot_problem, setup)
        plot(
            {args.folder.name: ours} | load_rivals(args.against, args.plot_problem, ours), args.plot_problem, args.plot
        )


if __name__ == "__main__":
    main()
