"""Exact regression, in O(n^3) to build and O(n^2) to change."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .algebra import JITTER, Array, column_dots, half_square, log_determinant, weighted_square, whitener
from .data import Observations
from .hyperparameters import Hyperparameters
from .posterior import Posterior, Prediction


class Evidence(NamedTuple):
    """log p(y), with its gradients in the hyperparameters' theta, in y, and in each target's stated variance."""

    value: float
    gradient: Array
    y_gradient: Array
    variance_gradient: Array


@dataclass(frozen=True, eq=False)
class Regression:
    """A Gaussian process conditioned on noisy targets. With C = K + diag(noise), its factor is inverse(chol(C))."""

    hyper: Hyperparameters
    data: Observations
    posterior: Posterior

    @classmethod
    def of(cls, hyper: Hyperparameters, data: Observations) -> Self:
        """The model under the given hyperparameters."""
        return cls(hyper, data, _condition(hyper, data, hyper.kernel.matrix(data.x)))

    @property
    def log_evidence(self) -> float:
        """log p(y) = -(r' inverse(C) r + log det C + n log 2 pi) / 2, where r = y - mean."""
        misfit = float(self.posterior.weights @ (self.data.y - self.hyper.mean))
        return -(misfit + log_determinant(self.posterior.factor) + len(self.data) * math.log(2 * math.pi)) / 2

    def leave_one_out(self) -> Prediction:
        """Each target as all the others predict it. The variances include that target's noise."""
        variance = 1 / column_dots(self.posterior.factor, self.posterior.factor)
        return Prediction(self.data.y - self.posterior.weights * variance, variance)

    def add(self, new: Observations) -> Self:
        """The model with more observations, in O(n^2) each."""
        noise = new.noise(self.hyper.noise) + JITTER * self.hyper.kernel.diagonal(new.x).matrix
        try:
            factor = whitener(self.posterior.covariance(new.x), noise)
        except np.linalg.LinAlgError:
            # Rounding has left the new points a negative variance, so the old ones need jitter too.
            return self.of(self.hyper, self.data + new)
        weights = factor @ (new.y - self.posterior.mean(new.x)) @ factor
        posterior = self.posterior.extended(new.x, weights, factor, np.ones(len(new)))
        return replace(self, data=self.data + new, posterior=posterior)

    def with_targets(self, y: Array, mean: float | None = None) -> Self:
        """The model with other targets at the same inputs, and perhaps another prior mean, in O(n^2)."""
        hyper = self.hyper if mean is None else replace(self.hyper, mean=mean)
        data = Observations(self.data.x, y, self.data.variance, self.data.count)
        weights = self.posterior.factor @ (data.y - hyper.mean) @ self.posterior.factor
        return type(self)(hyper, data, replace(self.posterior, prior_mean=hyper.mean, weights=weights))


def regression_evidence(hyper: Hyperparameters, data: Observations) -> Evidence:
    """The log evidence and its gradients, which all follow from d log p(y) / dC = (a a' - inverse(C)) / 2."""
    gram = hyper.kernel.gram(data.x)
    posterior = _condition(hyper, data, gram.matrix)
    sensitivity = covariance_sensitivity(posterior)
    in_noise = sensitivity.diagonal().copy()
    np.einsum("ii->i", sensitivity)[:] *= 1 + JITTER
    in_log_noise = hyper.noise * (in_noise / data.count).sum()
    gradient = hyper.pack(gram.theta_gradient(sensitivity), posterior.weights.sum(), in_log_noise)
    return Evidence(Regression(hyper, data, posterior).log_evidence, gradient, -posterior.weights, in_noise)


def covariance_sensitivity(posterior: Posterior) -> Array:
    """A matrix whose symmetric part is (a a' - W) / 2, the gradient of the log evidence in the data's covariance."""
    if (posterior.signs > 0).all():
        sensitivity = half_square(posterior.factor)
    else:
        sensitivity = weighted_square(posterior.factor, posterior.signs / 2)
    np.subtract(np.outer(posterior.weights, posterior.weights / 2), sensitivity, out=sensitivity)
    return sensitivity


def _condition(hyper: Hyperparameters, data: Observations, covariance: Array) -> Posterior:
    factor = whitener(covariance, data.noise(hyper.noise) + JITTER * covariance.diagonal())
    weights = factor @ (data.y - hyper.mean) @ factor
    return Posterior(hyper.kernel, hyper.mean, data.x, weights, factor, np.ones(len(data)))
