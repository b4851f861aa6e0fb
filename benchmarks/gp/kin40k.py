"""kin40k with 200 learned pseudo-inputs: 10,000 rows to train, 30,000 to test, beside GPy's FITC."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.gp.common import parser, print_table, robot_arm, timed
from surefoot_engine import gp


def fit(x, y, **options):
    data = gp.Observations(x, y)
    start = gp.Hyperparameters(gp.SquaredExponential(length_scale=np.full(8, 2.0)), noise=0.1)
    start = gp.fit_regression(start, data[:1024], prior=gp.flat, iterations=20, restarts=0).hyper
    z = gp.choose_pseudo_inputs(start.kernel, x, 200, np.random.default_rng(0))
    return gp.fit_sparse_regression(start, z, data, prior=gp.flat, **options)


def run_gpy(python, x, y, test):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "source.npz"), Path(folder, "target.npz")
        np.savez(source, x=x, y=y, test=test)
        one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([python, Path(__file__).with_name("gpy_fitc.py"), source, target], check=True, env=one_core)
        with np.load(target) as result:
            prediction = gp.Prediction(result["mean"], result["variance"])
            return f"GPy {result['version']} FITC, 200 iterations", prediction, *result["seconds"]


def main():
    options = parser(__doc__)
    options.add_argument("--gpy", metavar="PYTHON", help="an interpreter that has GPy; without it GPy is left out")
    options.add_argument("--iterations", type=int, default=160)
    options.add_argument("--all", action="store_true", help="also run the variational bound")
    arguments = options.parse_args()
    x, y, test, truth = robot_arm(arguments.data, "kin40k", 10_000)
    variants = {"FITC, jointly": {"approximation": "fitc", "jointly": True}}
    if arguments.all:
        variants |= {"variational, jointly": {"jointly": True}, "variational (default)": {}}

    runs = [run_gpy(arguments.gpy, x, y, test)] if arguments.gpy else []
    for name, variant in variants.items():
        model, cpu, wall = timed(fit, x, y, iterations=arguments.iterations, **variant)
        mean, variance = model.posterior.predict(test)
        prediction = gp.Prediction(mean, variance + model.hyper.noise)
        runs.append((f"Surefoot {name}, {arguments.iterations} iterations", prediction, cpu, wall))

    rows = []
    for name, prediction, cpu, wall in runs:
        score, share = gp.calibration(truth, prediction), f"{cpu / runs[0][2]:.2f}" if arguments.gpy else "not run"
        rows.append((name, f"{score.relative_error:.4f}", f"{score.log_loss:.3f}", f"{cpu:.1f}", f"{wall:.1f}", share))
    print_table(["Model", "MSE / variance", "Mean negative log density", "CPU s", "Wall s", "CPU / GPy's"], rows)


if __name__ == "__main__":
    main()
