"""Sparse models of a noisy 15-D function with 100,000 results, a fifth of them infeasible, and the two approximations."""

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
    return ndtr(3.4 - 6 * ((x[:, :5] - 0.45) ** 2).sum(axis=1) + np.sin(6 * x[:, 5]))


def regression(rows, rng, held_out):
    x = rng.random((rows, INPUTS))
    centre = reward(held_out).mean()
    data = gp.Observations(x, reward(x) - centre + NOISE * rng.standard_normal(rows))
    start = gp.Hyperparameters(gp.Matern52(length_scale=np.ones(INPUTS)), noise=0.1)
    exact, seconds, _ = timed(gp.fit_regression, start, data[:500], restarts=0)
    z = gp.choose_pseudo_inputs(exact.hyper.kernel, x, PSEUDO_INPUTS, rng)
    models = [("exact", 500, exact, seconds)]
    for approximation in ("variational", "fitc"):
        model, seconds, _ = timed(gp.fit_sparse_regression, exact.hyper, z, data, approximation=approximation)
        models.append((approximation, rows, model, seconds))
    for name, used, model, seconds in models:
        score = gp.calibration(reward(held_out) - centre, model.posterior.predict(held_out))
        noise = model.hyper.noise**0.5
        yield (
            name,
            f"{used:,}",
            f"{score.relative_error:.4f}",
            f"{score.coverage:.1%}",
            f"{noise:.3f}",
            f"{seconds:.1f}",
        )


def classification(rows, rng, held_out):
    x = rng.random((rows, INPUTS))
    data = gp.Labels(x, rng.random(rows) < feasibility(x))
    start = gp.Hyperparameters(gp.Matern52(length_scale=np.ones(INPUTS)))
    exact, exact_seconds, _ = timed(gp.fit_classifier, start, data[:500])
    z = gp.choose_pseudo_inputs(exact.hyper.kernel, x, PSEUDO_INPUTS, rng)
    sparse, sparse_seconds, _ = timed(gp.fit_sparse_classifier, exact.hyper, z, data)
    for name, used, model, seconds in (("exact", 500, exact, exact_seconds), ("sparse", rows, sparse, sparse_seconds)):
        error = np.abs(model.probability(held_out) - feasibility(held_out)).mean()
        yield name, f"{used:,}", f"{np.mean(data.y < 0):.1%}", f"{error:.4f}", f"{seconds:.1f}"


def main():
    options = parser(__doc__, needs_data=False)
    options.add_argument("--rows", type=int, default=100_000)
    rows, rng = options.parse_args().rows, np.random.default_rng(0)
    held_out = rng.random((5000, INPUTS))
    header = ["Regression", "Rows", "MSE / variance", "Truth in 90% interval", f"Noise sd (true {NOISE})", "CPU s"]
    print_table(header, regression(rows, rng, held_out))
    print()
    print_table(["Classifier", "Rows", "Infeasible", "Error in p", "CPU s"], classification(rows, rng, held_out))
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    main()
