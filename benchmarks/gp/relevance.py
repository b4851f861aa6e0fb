"""Whether length scales find the inputs that matter: on pumadyn32nm, and on 6-D two-class data."""

import numpy as np

from benchmarks.gp.common import parser, print_table, robot_arm, timed
from surefoot_engine import gp


def pumadyn(folder):
    x, y, test, truth = robot_arm(folder, "pumadyn32nm", 7168)
    low, span = x.min(axis=0), np.ptp(x, axis=0)
    data = gp.Observations((x - low) / span, (y - y.mean()) / y.std())
    start = gp.Hyperparameters(gp.Matern52(length_scale=np.full(32, 0.2 * 32**0.5)), noise=0.1)
    z = gp.choose_pseudo_inputs(start.kernel, data.x, 128, np.random.default_rng(0))
    fits = {
        "exact, 2,048 rows": lambda: gp.fit_regression(start, data[:2048], restarts=0),
        "sparse, 7,168 rows": lambda: gp.fit_sparse_regression(start, z, data),
    }
    for name, fit in fits.items():
        model, seconds, _ = timed(fit)
        error = np.mean((y.mean() + y.std() * model.posterior.mean((test - low) / span) - truth) ** 2) / truth.var()
        scales = model.hyper.kernel.scales
        shortest = ", ".join(f"{column} ({scales[column]:.1f})" for column in np.argsort(scales)[:5])
        yield name, f"{error:.4f}", shortest, f"{seconds:.1f}"


def two_class_models(rows=200, seed=0):
    """Classifiers with one length scale and with six, where three inputs are N(label, 1) and three are N(0, 1)."""
    rng = np.random.default_rng(seed)
    labels = rng.choice([-1, 1], rows)
    data = gp.Labels(rng.standard_normal((rows, 6)) + np.outer(labels, [1, 1, 1, 0, 0, 0]), labels)
    starts = (gp.Hyperparameters(gp.SquaredExponential(length_scale=np.full(count, 2.0))) for count in (1, 6))
    return [gp.fit_classifier(start, data, prior=gp.flat) for start in starts]


def two_classes():
    for seed in range(5):
        shared, each = two_class_models(seed=seed)
        scales = ", ".join(f"{scale:.3g}" for scale in each.hyper.kernel.scales)
        yield seed, f"{shared.log_evidence:.2f}", f"{each.log_evidence:.2f}", scales


def main():
    folder = parser(__doc__).parse_args().data
    print_table(["pumadyn32nm", "MSE / variance", "Columns with the shortest length scales", "CPU s"], pumadyn(folder))
    print()
    print_table(["Seed", "Log evidence, one scale", "Log evidence, six", "The six length scales"], two_classes())


if __name__ == "__main__":
    main()
