"""Learning the hyperparameters and pseudo-inputs of sparse models together."""

import math
from collections.abc import Callable

import numpy as np

from .algebra import Array
from .classification import PROBIT
from .data import Labels, Observations, some_rows
from .hyperparameters import Fixed, Hyperparameters
from .likelihoods import Likelihood
from .optimize import maximize
from .priors import LogDensity
from .propagation import NO_SITES
from .sparse_classification import SparseClassifier, sparse_classifier_evidence
from .sparse_regression import Approximation, SparseRegression, sparse_regression_evidence


def fit_sparse_regression(
    start: Hyperparameters,
    z: Array,
    data: Observations,
    *,
    approximation: Approximation = "variational",
    prior: LogDensity | None = None,
    fixed: Fixed = (),
    bounds: Array | None = None,
    iterations: int = 100,
    rows: int = 20_000,
) -> SparseRegression:
    """Learn from `start` and `z` on at most `rows` of the data, then condition on all of it."""
    some = data[some_rows(len(data), rows)]

    def evidence(hyper: Hyperparameters, z: Array) -> tuple[float, Array, Array]:
        return sparse_regression_evidence(hyper, z, some, approximation)[:3]

    limits = start.bounds(fixed) if bounds is None else bounds
    return SparseRegression.of(*_learn(evidence, start, z, some.x, prior, limits, iterations), data, approximation)


def fit_sparse_classifier(
    start: Hyperparameters,
    z: Array,
    data: Labels,
    *,
    likelihood: Likelihood = PROBIT,
    prior: LogDensity | None = None,
    fixed: Fixed = (),
    bounds: Array | None = None,
    iterations: int = 30,
    rows: int = 20_000,
) -> SparseClassifier:
    """Learn from `start` and `z` on at most `rows` of the data, then condition on all of it."""
    some, sites = data[some_rows(len(data), rows)], NO_SITES

    def evidence(hyper: Hyperparameters, z: Array) -> tuple[float, Array, Array]:
        nonlocal sites
        value, gradient, in_z, sites = sparse_classifier_evidence(hyper, z, some, likelihood=likelihood, sites=sites)
        return value, gradient, in_z

    limits = start.bounds(fixed) if bounds is None else bounds
    hyper, z = _learn(evidence, start, z, some.x, prior, limits, iterations)
    return SparseClassifier.of(hyper, z, data, likelihood=likelihood)


def _learn(
    evidence: Callable[[Hyperparameters, Array], tuple[float, Array, Array]],
    start: Hyperparameters,
    z: Array,
    x: Array,
    prior: LogDensity | None,
    bounds: Array,
    iterations: int,
) -> tuple[Hyperparameters, Array]:
    density, size = prior or start.prior(x.shape[1]), len(start.theta)
    # Every row bears on each hyperparameter, and about one in M on each pseudo-input. In these units their curvatures
    # are alike, and the optimiser needs fewer steps.
    unit = math.sqrt(len(z)) / 2 * x.std(axis=0)

    def unpack(point: Array) -> tuple[Hyperparameters, Array]:
        return start.with_theta(point[:size]), z + unit * point[size:].reshape(z.shape)

    def objective(point: Array) -> tuple[float, Array]:
        (value, gradient, in_z), (log_prior, in_prior) = evidence(*unpack(point)), density(point[:size])
        return value + log_prior, np.concatenate([gradient + in_prior, (in_z * unit).ravel()])

    limits = np.concatenate([bounds, np.tile([-np.inf, np.inf], (z.size, 1))])
    return unpack(maximize(objective, np.concatenate([start.theta, np.zeros(z.size)]), limits, iterations, 1e-2).theta)
