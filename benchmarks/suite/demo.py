"""Run the demo through a real server for several seeds, and print its gaits' true speed beside random search's."""

import argparse
import io
import time
from contextlib import redirect_stdout
from statistics import mean, median

import surefoot
from benchmarks.suite import records
from benchmarks.suite.measure import fall_rate, median_curve
from benchmarks.suite.problems.quadruped import quadruped
from surefoot_apps.cli.serving import temporary_server
from surefoot_apps.walker.demo import run_demo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, choices=range(1, 17), metavar="1..16")
    parser.add_argument("--ray", choices=["local", "off"], default="local")
    args = parser.parse_args()

    speeds, falls, seconds = [], [], []
    for seed in range(args.seeds):
        began = time.monotonic()
        with (
            temporary_server(args.ray) as address,
            surefoot.connect(address, outbox=False) as client,
            redirect_stdout(io.StringIO()),
        ):
            outcome = run_demo(client, seed=seed)
        seconds.append(time.monotonic() - began)
        speeds.append(quadruped(seed).truth(dict(outcome.recommended.gait)).value)
        falls.append(outcome.falls / outcome.trials)

    random = records.load(records.STORED / "random", "quadruped", records.Setup())[: args.seeds]
    baseline = median_curve(random)[-1]
    print(f"| After 150 trials, {args.seeds} seeds | Median speed | Against random search | Falls | Median time |")
    print("|---|--:|--:|--:|--:|")
    ours = median(speeds)
    print(f"| Surefoot | {ours:.2f} m/s | {ours / baseline:.1f} times | {mean(falls):.1%} | {median(seconds):.0f} s |")
    print(f"| Random search | {baseline:.2f} m/s | | {fall_rate(random):.1%} | |")


if __name__ == "__main__":
    main()
