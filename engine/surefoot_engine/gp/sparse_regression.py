"""Regression through pseudo-inputs: Snelson and Ghahramani's FITC, and Titsias's variational bound.

They differ only in what they do with the residual variance r at each data point. FITC adds it to the noise. The bound
leaves the noise alone, and pays r / (2 noise).
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from .algebra import JITTER, Array, chunks, log_determinant, row_dots
from .data import Observations
from .hyperparameters import Hyperparameters
from .posterior import Posterior, Prediction
from .propagation import Sites
from .pseudo_inputs import Projection, SparseBelief, Summary, absorb

Approximation = Literal["variational", "fitc"]


class SparseEvidence(NamedTuple):
    """The approximate log p(y), with its gradients in the hyperparameters' theta, in z and in y."""

    value: float
    gradient: Array
    z_gradient: Array
    y_gradient: Array


@dataclass(frozen=True, eq=False)
class SparseRegression:
    """A Gaussian process conditioned on noisy targets, of which it keeps only a `summary`."""

    hyper: Hyperparameters
    summary: Summary
    approximation: Approximation
    posterior: Posterior

    @classmethod
    def of(
        cls, hyper: Hyperparameters, z: Array, data: Observations, approximation: Approximation = "variational"
    ) -> Self:
        """The model under the given hyperparameters and pseudo-inputs, in O(N M^2)."""
        projection = Projection(hyper.kernel, z, data.x)
        return cls.restore(hyper, projection.summary(*_infer(hyper, projection, data, approximation)), approximation)

    @classmethod
    def restore(cls, hyper: Hyperparameters, summary: Summary, approximation: Approximation = "variational") -> Self:
        """The model that had this summary, in O(M^3)."""
        return cls(hyper, summary, approximation, summary.posterior(hyper))

    @property
    def log_evidence(self) -> float:
        return self.summary.log_evidence

    def add(self, new: Observations) -> Self:
        """The model with more observations, in O(M^2) each. It equals the one built from all the data at once."""
        noise, share = _noise(self.hyper, new), _residual_share(self.approximation)

        def tilt(row: int, mean: float, variance: float, residual: float) -> tuple[float, float, float]:
            error, total = new.y[row] - mean, variance + noise[row] + share * residual
            cost = error**2 / total + math.log(2 * math.pi * total) + (1 - share) * residual / noise[row]
            return -cost / 2, error / total, 1 / total

        summary, posterior = absorb(self.summary, self.posterior, new.x, tilt)
        return replace(self, summary=summary, posterior=posterior)

    def leave_one_out(self, data: Observations) -> Prediction:
        """Each of these targets, which the model has seen, as all the others predict it. Variances include noise."""
        mean, total = self.posterior.predict(data.x)
        variance, cross = np.empty(len(data)), self.hyper.kernel.against(self.summary.z)
        for rows in chunks(len(data), len(self.summary.z)):
            spread = cross(data.x[rows]).matrix @ self.summary.root.T
            variance[rows] = row_dots(spread, spread)
        noise, residual = _noise(self.hyper, data), np.maximum(total - variance, 0)
        kept = np.maximum(1 - variance / (noise + _residual_share(self.approximation) * residual), JITTER)
        return Prediction(data.y - (data.y - mean) / kept, variance / kept + residual + noise)


def sparse_regression_evidence(
    hyper: Hyperparameters, z: Array, data: Observations, approximation: Approximation = "variational"
) -> SparseEvidence:
    """The log evidence (FITC) or its lower bound (variational) and the gradients, in O(N M^2)."""
    projection, share = Projection(hyper.kernel, z, data.x), _residual_share(approximation)
    belief, value = _infer(hyper, projection, data, approximation)
    precision = belief.sites.precision
    slope = belief.sites.shift - precision * belief.mean
    in_variance = (slope**2 - precision + precision**2 * belief.variance) / 2
    in_kernel, in_mean, in_z = projection.gradients(belief, share * in_variance - (1 - share) * precision / 2)
    in_noise = in_variance + (1 - share) * projection.residual * precision**2 / 2
    in_kernel += hyper.kernel.diagonal(data.x).theta_gradient(JITTER * in_noise)
    gradient = hyper.pack(in_kernel, in_mean, hyper.noise * (in_noise / data.count).sum())
    return SparseEvidence(value, gradient, in_z, -slope)


def _infer(
    hyper: Hyperparameters, projection: Projection, data: Observations, approximation: Approximation
) -> tuple[SparseBelief, float]:
    share = _residual_share(approximation)
    precision = 1 / (_noise(hyper, data) + share * projection.residual)
    belief = projection.believe(0.0, Sites(precision, precision * (data.y - hyper.mean)))
    # A sum of squares, where log_mass would leave a difference of large numbers when the noise is small.
    misfit = precision @ ((data.y - hyper.mean - belief.mean) ** 2 + (1 - share) * projection.residual)
    volume = log_determinant(belief.root) - np.log(precision / (2 * math.pi)).sum()
    return belief, -float(misfit + belief.centre @ belief.centre + volume) / 2


def _noise(hyper: Hyperparameters, data: Observations) -> Array:
    return data.noise(hyper.noise) + JITTER * hyper.kernel.diagonal(data.x).matrix


def _residual_share(approximation: Approximation) -> float:
    """How much of the residual variance counts as noise."""
    if approximation not in ("variational", "fitc"):
        raise ValueError(f"approximation is {approximation!r}: use 'variational' or 'fitc'")
    return float(approximation == "fitc")
