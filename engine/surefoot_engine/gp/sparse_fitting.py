"""Learning the hyperparameters and pseudo-inputs of sparse models."""

import math
from collections.abc import Callable

import numpy as np

from .algebra import Array
from .classification import PROBIT
from .data import Labels, Observations, some_rows
from .fitting import fit_regression, theta_units
from .hyperparameters import Fixed, Hyperparameters, default_prior
from .kernels import Kernel
from .likelihoods import Likelihood
from .optimize import maximize
from .priors import LogDensity, flat
from .propagation import NO_SITES
from .sparse_classification import SparseClassifier, sparse_classifier_evidence
from .sparse_regression import Approximation, SparseRegression, sparse_regression_evidence

_EXACT_ROWS = 1000


def fit_sparse_regression(
    start: Hyperparameters,
    z: Array,
    data: Observations,
    *,
    approximation: Approximation = "variational",
    jointly: bool = False,
    prior: LogDensity | None = None,
    fixed: Fixed = (),
    bounds: Array | None = None,
    iterations: int = 100,
    rows: int = 20_000,
) -> SparseRegression:
    """Learn from `start` and `z` on at most `rows` of the data, then condition on all of it.

    The hyperparameters come from an exact fit to 1,000 rows, and the sparse objective moves only z. With `jointly` it
    moves both, and bends the hyperparameters to suit the approximation: the variational bound then takes what z cannot
    express for noise, and FITC takes noise for signal.
    """
    prior, limits = prior or default_prior(start, data), start.bounds(fixed) if bounds is None else bounds
    some = data[some_rows(len(data), rows)]
    if jointly:
        hyper, z = _learn_regression(start, z, some, approximation, prior, limits, iterations)
    else:
        few = data[some_rows(len(data), _EXACT_ROWS)]
        hyper = fit_regression(start, few, prior=prior, bounds=limits, iterations=iterations, restarts=0).hyper
        z = fit_pseudo_inputs(hyper, z, some, approximation, iterations)
    return SparseRegression.of(hyper, z, data, approximation)


def fit_pseudo_inputs(
    hyper: Hyperparameters,
    z: Array,
    data: Observations,
    approximation: Approximation = "variational",
    iterations: int = 100,
) -> Array:
    """The pseudo-inputs, moved to suit the data under hyperparameters that are known already."""
    pinned = np.column_stack([hyper.theta, hyper.theta])
    return _learn_regression(hyper, z, data, approximation, flat, pinned, iterations)[1] if iterations else z


def fit_sparse_classifier(
    start: Hyperparameters,
    z: Array,
    data: Labels,
    *,
    likelihood: Likelihood = PROBIT,
    jointly: bool = False,
    prior: LogDensity | None = None,
    fixed: Fixed = (),
    bounds: Array | None = None,
    iterations: int = 30,
    rows: int = 20_000,
) -> SparseClassifier:
    """Learn the hyperparameters from `start` on at most `rows` of the data, then condition on all of it.

    With `jointly`, z moves too. A label says little, so that is apt to overfit.
    """
    some, sites = data[some_rows(len(data), rows)], NO_SITES

    def evidence(hyper: Hyperparameters, z: Array) -> tuple[float, Array, Array]:
        nonlocal sites
        value, gradient, in_z, sites = sparse_classifier_evidence(hyper, z, some, likelihood=likelihood, sites=sites)
        return value, gradient, in_z

    prior, limits = prior or default_prior(start, some), start.bounds(fixed) if bounds is None else bounds
    units = np.concatenate([np.ones(len(start.theta)), _z_units(start.kernel, z, some.x)])
    hyper, z = _learn(evidence, start, z, prior, limits, iterations, units, moving=jointly)
    return SparseClassifier.of(hyper, z, data, likelihood=likelihood)


def _learn_regression(
    start: Hyperparameters,
    z: Array,
    data: Observations,
    approximation: Approximation,
    prior: LogDensity,
    bounds: Array,
    iterations: int,
) -> tuple[Hyperparameters, Array]:
    def evidence(hyper: Hyperparameters, z: Array) -> tuple[float, Array, Array]:
        return sparse_regression_evidence(hyper, z, data, approximation)[:3]

    units = np.concatenate([theta_units(start, data), _z_units(start.kernel, z, data.x)])
    return _learn(evidence, start, z, prior, bounds, iterations, units)


def _learn(
    evidence: Callable[[Hyperparameters, Array], tuple[float, Array, Array]],
    start: Hyperparameters,
    z: Array,
    prior: LogDensity,
    bounds: Array,
    iterations: int,
    units: Array,
    moving: bool = True,
) -> tuple[Hyperparameters, Array]:
    size = len(start.theta)

    def unpack(point: Array) -> tuple[Hyperparameters, Array]:
        return start.with_theta(point[:size]), point[size:].reshape(z.shape)

    def objective(point: Array) -> tuple[float, Array]:
        (value, gradient, in_z), (log_prior, in_prior) = evidence(*unpack(point)), prior(point[:size])
        return value + log_prior, np.concatenate([gradient + in_prior, in_z.ravel()])

    reach = math.inf if moving else 0.0
    limits = np.concatenate([bounds, z.reshape(-1, 1) + np.array([-reach, reach])])
    return unpack(maximize(objective, np.concatenate([start.theta, z.ravel()]), limits, iterations, 1e-2, units).theta)


def _z_units(kernel: Kernel, z: Array, x: Array) -> Array:
    """Units in which moving a pseudo-input along any input matters about as much as changing a hyperparameter.

    They are longer where the kernel varies slowly, and grow as sqrt(M) since only one row in M bears on each.
    """
    spread, centre = x.std(axis=0), x.mean(axis=0, keepdims=True)
    spread[spread == 0] = 1.0
    nudged = centre + np.diag(spread) / 3
    change = kernel.diagonal(nudged).matrix + kernel.diagonal(centre).matrix - 2 * kernel.gram(centre, nudged).matrix[0]
    log_length = -np.log(np.maximum(change, 0.01 * change.max() + 1e-300)) / 2
    return np.tile(math.sqrt(len(z)) / 2 * spread * np.exp(log_length - log_length.mean()), len(z))
