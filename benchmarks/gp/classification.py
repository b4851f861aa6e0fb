"""Ten-fold error and information on three data sets, beside table 1 of Kuss and Rasmussen (NIPS 2005)."""

import numpy as np
from scipy.special import entr

from benchmarks.gp.common import parser, print_table, two_classes
from surefoot_engine import gp

PUBLISHED = {
    "ionosphere": {"ep": (7.99, 0.661), "laplace": (8.84, 0.591)},
    "sonar": {"ep": (13.85, 0.537), "laplace": (15.36, 0.439)},
    "crabs": {"ep": (2.0, 0.908), "laplace": (2.0, 0.682)},
}


def cross_validate(data, method, seed):
    """The error in percent, and the bits that predictions gain over the training labels' frequencies."""
    folds = np.random.default_rng(seed).permutation(len(data)) % 10
    start = gp.Hyperparameters(gp.SquaredExponential(10.0, length_scale=data.x.shape[1] ** 0.5))
    log_probability, baseline = np.empty((2, len(data)))
    for fold in range(10):
        train, test = data[folds != fold], data[folds == fold]
        model = gp.fit_classifier(start, train, method=method, prior=gp.flat, fixed=["mean"])
        tilted = model.likelihood.tilted(test.y, *model.posterior.predict(test.x))
        rate = np.mean(train.y > 0)
        log_probability[folds == fold], baseline[folds == fold] = tilted.log_probability, entr(rate) + entr(1 - rate)
    return 100 * np.mean(log_probability < np.log(0.5)), np.mean(log_probability + baseline) / np.log(2)


def main():
    options = parser(__doc__)
    options.add_argument("--splits", type=int, default=3, help="how many random divisions into folds to average")
    arguments = options.parse_args()

    def rows():
        for name, methods in PUBLISHED.items():
            data = gp.Labels(*two_classes(arguments.data, name))
            for method, (known_error, known_bits) in methods.items():
                error, bits = np.mean([cross_validate(data, method, seed) for seed in range(arguments.splits)], axis=0)
                yield name, method, f"{error:.2f}", known_error, f"{bits:.3f}", known_bits

    print_table(["Data", "Method", "Error %", "Published", "Information, bits", "Published"], rows())


if __name__ == "__main__":
    main()
