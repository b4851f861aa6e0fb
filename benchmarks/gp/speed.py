"""CPU milliseconds for the operations that a suggestion is made of, in 15-D, beside scikit-learn."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from benchmarks.gp.common import parser, print_table, timed
from benchmarks.gp.scale import INPUTS, feasibility, reward
from surefoot_engine import gp


def milliseconds(job):
    repeats = int(0.2 / (timed(job)[1] + 1e-4)) + 1
    return f"{timed(lambda: [job() and None for _ in range(repeats)])[1] * 1000 / repeats:.3g}"


def operations(rows):
    rng = np.random.default_rng(0)
    x, queries = rng.random((rows, INPUTS)), rng.random((8, INPUTS))
    data, labels = gp.Observations(x, reward(x)), gp.Labels(x, rng.random(rows) < feasibility(x))
    hyper = gp.Hyperparameters(gp.Matern52(length_scale=np.ones(INPUTS)), noise=0.1)
    model, classifier = gp.Regression.of(hyper, data), gp.Classifier.of(gp.Hyperparameters(hyper.kernel), labels)
    kernel = 1.0 * kernels.Matern(np.ones(INPUTS), nu=2.5) + kernels.WhiteKernel(0.1)
    peer = GaussianProcessRegressor(kernel, optimizer=None).fit(x, data.y)
    return {
        "Predict 8 points, with gradients": lambda: model.posterior.predict_with_gradients(queries),
        "scikit-learn, without gradients": lambda: peer.predict(queries, return_std=True),
        "Evidence and its gradient": lambda: gp.regression_evidence(hyper, data),
        "scikit-learn, the same": lambda: peer.log_marginal_likelihood(kernel.theta, eval_gradient=True),
        "Add one result": lambda: model.add(data[:1]),
        "Refit, 6 iterations": lambda: gp.fit_regression(hyper, data, iterations=6, restarts=0),
        "Classify 8 points, with gradients": lambda: classifier.log_probability_with_gradient(queries),
        "Add one label": lambda: classifier.add(labels[:1]),
        "EP from no sites": lambda: gp.Classifier.of(classifier.hyper, labels),
    }


def main():
    parser(__doc__, needs_data=False).parse_args()
    sizes = (100, 300, 1000)
    columns = [{name: milliseconds(job) for name, job in operations(rows).items()} for rows in sizes]
    header = ["CPU ms", *(f"n = {rows:,}" for rows in sizes)]
    print_table(header, ([name, *(column[name] for column in columns)] for name in columns[0]))


if __name__ == "__main__":
    main()
