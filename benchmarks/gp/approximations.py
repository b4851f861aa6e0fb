"""Error, calibration and learned noise of each kind of regression, on four noisy 15-D functions."""

import numpy as np
from scipy.optimize import rosen

from benchmarks.gp.common import parser, print_table, standardised
from benchmarks.gp.scale import INPUTS, NOISE, PSEUDO_INPUTS, reward
from surefoot_engine import gp


def rough(x):
    """Close to a draw from a Matern 5/2 prior, by random Fourier features."""
    rng = np.random.default_rng(5)
    rates = (
        rng.standard_normal((INPUTS, 500)) / np.linspace(0.5, 3, INPUTS)[:, None] / np.sqrt(rng.gamma(2.5, 0.4, 500))
    )
    return np.cos(x @ rates + rng.uniform(0, 2 * np.pi, 500)) @ rng.standard_normal(500)


FUNCTIONS = {
    "waves": reward,
    "rough": rough,
    "bowl": lambda x: (x - 0.4) ** 2 @ np.linspace(0.2, 2, INPUTS),
    "log Rosenbrock": lambda x: np.log(rosen(4 * x.T - 2)),
}


def compare(function, rng, rows=10_000):
    """For each model: MSE / variance, how often its 90% interval holds the noise-free truth, and its noise."""
    x = rng.random((rows + 3000, INPUTS))
    truth = standardised(function(x))
    data = gp.Observations(x[:rows], truth[:rows] + NOISE * rng.standard_normal(rows))

    def score(model, corrected=lambda variance: variance):
        mean, variance = model.posterior.predict(x[rows:])
        found = gp.calibration(truth[rows:], gp.Prediction(mean, corrected(variance)))
        return f"{found.relative_error:.3f} / {found.coverage:.0%} / {model.hyper.noise**0.5:.2f}"

    start = gp.Hyperparameters(gp.Matern52(length_scale=np.ones(INPUTS)), noise=0.1)
    exact = gp.fit_regression(start, data[:1000], restarts=0)
    checks, rest = data[-2000:], data[:-2000]
    z = gp.choose_pseudo_inputs(exact.hyper.kernel, rest.x, PSEUDO_INPUTS, rng)
    default, variational, fitc = (
        gp.fit_sparse_regression(exact.hyper, z, rest, iterations=50, **options).add(checks)
        for options in ({}, {"jointly": True}, {"jointly": True, "approximation": "fitc"})
    )
    corrected = gp.recalibration(default, checks, rest[:1000])
    return score(exact), score(default), score(default, corrected), score(variational), score(fitc)


def main():
    parser(__doc__, needs_data=False).parse_args()
    rng = np.random.default_rng(1)
    models = ["Exact, 1,000 rows", "Sparse default", "Recalibrated", "Variational, jointly", "FITC, jointly"]
    print_table(["Function", *models], ((name, *compare(function, rng)) for name, function in FUNCTIONS.items()))


if __name__ == "__main__":
    main()
