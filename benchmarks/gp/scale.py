"""Sparse models of a noisy 15-D function with 100,000 results, a fifth of them infeasible."""

import resource

import numpy as np
from scipy.special import ndtr

from benchmarks.gp.common import parser, print_table, timed
from surefoot_engine import gp

INPUTS, NOISE, PSEUDO_INPUTS = 15, 0.3, 128
RATES = np.linspace(5.0, 0.5, INPUTS)


def reward(x):
    waves = np.sin(RATES * x + np.arange(INPUTS)) * RATES / 8
    return waves.sum(axis=1) + np.sin(8 * x[:, 0] * x[:, 1]) / 2


def feasibility(x):
    return ndtr(4.0 - 6 * ((x[:, :5] - 0.45) ** 2).sum(axis=1) + np.sin(6 * x[:, 5]))


def regression(rows, rng, held_out):
    x, centre = rng.random((rows, INPUTS)), reward(held_out).mean()
    data = gp.Observations(x, reward(x) - centre + NOISE * rng.standard_normal(rows))
    start = gp.Hyperparameters(gp.Matern52(length_scale=np.ones(INPUTS)), noise=0.1)
    z = gp.choose_pseudo_inputs(start.kernel, x, PSEUDO_INPUTS, rng)
    model, seconds, _ = timed(gp.fit_sparse_regression, start, z, data)
    score = gp.calibration(reward(held_out) - centre, model.posterior.predict(held_out))
    return "regression", f"MSE / variance {score.relative_error:.4f}", f"{seconds:.1f}", add_time(model, data)


def classification(rows, rng, held_out):
    x = rng.random((rows, INPUTS))
    data = gp.Labels(x, rng.random(rows) < feasibility(x))
    start = gp.Hyperparameters(gp.Matern52(length_scale=np.ones(INPUTS)))
    z = gp.choose_pseudo_inputs(start.kernel, x, PSEUDO_INPUTS, rng)
    model, seconds, _ = timed(gp.fit_sparse_classifier, start, z, data)
    error = np.abs(model.probability(held_out) - feasibility(held_out)).mean()
    name = f"classifier, {np.mean(data.y < 0):.0%} infeasible"
    return name, f"mean error in p {error:.4f}", f"{seconds:.1f}", add_time(model, data)


def add_time(model, data):
    return f"{timed(lambda: [model.add(data[:1]) for _ in range(1000)])[1]:.2f}"


def main():
    options = parser(__doc__, needs_data=False)
    options.add_argument("--rows", type=int, default=100_000)
    rows, rng = options.parse_args().rows, np.random.default_rng(0)
    held_out = rng.random((5000, INPUTS))
    header = [f"Sparse model of {rows:,} rows", "Held out", "Fit, CPU s", "Add one result, CPU ms"]
    print_table(header, (job(rows, rng, held_out) for job in (regression, classification)))
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    main()
