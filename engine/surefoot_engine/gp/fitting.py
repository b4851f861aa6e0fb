"""Learning the hyperparameters of exact models."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .algebra import Array
from .classification import PROBIT, Classifier, Method, classifier_evidence
from .data import Labels, Observations
from .hyperparameters import Fixed, Hyperparameters, default_prior
from .likelihoods import Likelihood
from .optimize import log_posterior, maximize
from .priors import LogDensity
from .propagation import NO_SITES, Sites
from .regression import Regression, regression_evidence


def fit_regression(
    start: Hyperparameters,
    data: Observations,
    *,
    prior: LogDensity | None = None,
    fixed: Fixed = (),
    bounds: Array | None = None,
    iterations: int = 100,
    restarts: int = 2,
) -> Regression:
    """The model whose hyperparameters have the highest posterior density found, from `start` and `restarts` others.

    The default prior is `start.prior`; `flat` gives maximum likelihood. `bounds` replaces `start.bounds(fixed)`.
    """

    def evidence(theta: Array) -> tuple[float, Array]:
        return regression_evidence(start.with_theta(theta), data)[:2]

    objective = log_posterior(evidence, prior or default_prior(start, data))
    limits = start.bounds(fixed) if bounds is None else bounds
    starts, units = [start, *fresh_starts(start, data, restarts)], theta_units(start, data)
    found = [maximize(objective, each.theta, limits, iterations, units=units) for each in starts]
    best = max(found, key=lambda optimum: optimum.value)
    return Regression.of(start.with_theta(best.theta), data)


def theta_units(like: Hyperparameters, data: Observations) -> Array:
    """The optimiser's units: the mean is in those of y, and the rest of theta, being logs, has none."""
    spread = float(data.y.std()) if len(data) else 0.0
    return like.pack(np.ones(len(like.kernel.theta)), spread or 1.0, 1.0)


def fresh_starts(like: Hyperparameters, data: Observations, count: int) -> Iterator[Hyperparameters]:
    """Starts scaled to the data, with little noise so that the kernel has to explain it: ever shorter and longer."""
    if not len(data):
        return
    spread = data.x.std(axis=0) * math.sqrt(data.x.shape[1])
    spread[spread == 0] = 1.0
    variance = float(data.y.var()) or 1.0
    for index in range(count):
        stretch = 3.0 ** ((index + 1) // 2 * (-1) ** index)
        kernel = like.kernel.rescaled(stretch * spread, variance)
        yield replace(like, kernel=kernel, mean=float(data.y.mean()), noise=0.05 * variance if like.noise else 0.0)


def fit_classifier(
    start: Hyperparameters,
    data: Labels,
    *,
    likelihood: Likelihood = PROBIT,
    method: Method = "ep",
    sites: Sites = NO_SITES,
    prior: LogDensity | None = None,
    fixed: Fixed = (),
    bounds: Array | None = None,
    iterations: int = 50,
) -> Classifier:
    """The classifier whose hyperparameters have the highest posterior density found from `start` and its `sites`."""

    def evidence(theta: Array) -> tuple[float, Array]:
        nonlocal sites
        hyper = start.with_theta(theta)
        value, gradient, sites = classifier_evidence(hyper, data, likelihood=likelihood, method=method, sites=sites)
        return value, gradient

    objective = log_posterior(evidence, prior or default_prior(start, data))
    best = maximize(objective, start.theta, start.bounds(fixed) if bounds is None else bounds, iterations, 1e-3)
    return Classifier.of(start.with_theta(best.theta), data, likelihood=likelihood, method=method, sites=sites)
