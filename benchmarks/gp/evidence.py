"""Log evidences that other implementations have computed: Snelson's regression data, and ionosphere."""

from benchmarks.gp.common import parser, print_table, snelson, two_classes
from surefoot_engine import gp


def snelson_values(folder):
    """Rows of (quantity, found, reference) at the maximum of the likelihood."""
    start = gp.Hyperparameters(gp.SquaredExponential(), noise=0.1)
    model = gp.fit_regression(start, gp.Observations(*snelson(folder)), prior=gp.flat, fixed=["mean"])
    return [
        ("Snelson: log evidence", model.log_evidence, -55.5647),
        ("Snelson: signal variance", model.hyper.kernel.variance, 0.6833),
        ("Snelson: squared length scale", model.hyper.kernel.scales[0] ** 2, 0.3561),
        ("Snelson: noise variance", model.hyper.noise, 0.0796),
    ]


def ionosphere_values(folder):
    """Rows of (quantity, found, reference); the references are GPy's."""
    hyper = gp.Hyperparameters(gp.SquaredExponential(25.0, length_scale=8.0))
    data = gp.Labels(*two_classes(folder, "ionosphere"))
    return [
        ("Ionosphere: log evidence, EP", gp.Classifier.of(hyper, data).log_evidence, -96.493),
        ("Ionosphere: log evidence, Laplace", gp.Classifier.of(hyper, data, method="laplace").log_evidence, -98.476),
    ]


def main():
    folder = parser(__doc__).parse_args().data
    rows = snelson_values(folder) + ionosphere_values(folder)
    print_table(["Quantity", "Surefoot", "Reference"], [(name, f"{found:.4f}", known) for name, found, known in rows])


if __name__ == "__main__":
    main()
