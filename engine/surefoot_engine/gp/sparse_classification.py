"""Classification through pseudo-inputs, by expectation propagation with FITC's independent residuals."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .algebra import Array
from .classification import PROBIT, LabelPredictor
from .data import Labels
from .hyperparameters import Hyperparameters
from .likelihoods import Likelihood, Tilted
from .propagation import NO_SITES, Sites, propagate
from .pseudo_inputs import Projection, SparseBelief, Summary, absorb


class SparseLabelEvidence(NamedTuple):
    """The approximate log p(labels), its gradients in theta and in z, and the sites that gave them."""

    value: float
    gradient: Array
    z_gradient: Array
    sites: Sites


@dataclass(frozen=True, eq=False)
class SparseClassifier(LabelPredictor):
    """A Gaussian process conditioned on labels, of which it keeps only a `summary`."""

    summary: Summary

    @classmethod
    def of(
        cls,
        hyper: Hyperparameters,
        z: Array,
        data: Labels,
        *,
        likelihood: Likelihood = PROBIT,
        sites: Sites = NO_SITES,
        tolerance: float = 1e-3,
        sweeps: int = 100,
    ) -> Self:
        """The model under the given hyperparameters and pseudo-inputs, in O(N M^2) a sweep."""
        projection = Projection(hyper.kernel, z, data.x)
        belief, _, value = _infer(hyper, projection, data, likelihood, sites, tolerance, sweeps)
        return cls.restore(hyper, projection.summary(belief, value), likelihood)

    @classmethod
    def restore(cls, hyper: Hyperparameters, summary: Summary, likelihood: Likelihood = PROBIT) -> Self:
        """The model that had this summary, in O(M^3)."""
        return cls(hyper, likelihood, summary.posterior(hyper), summary)

    @property
    def log_evidence(self) -> float:
        return self.summary.log_evidence

    def add(self, new: Labels) -> Self:
        """The model with more labels, each taken in by one site update in O(M^2)."""

        def tilt(row: int, mean: float, variance: float, residual: float) -> Tilted:
            return self.likelihood.tilted(new.y[row], np.array([mean]), np.array([variance + residual]))

        summary, posterior = absorb(self.summary, self.posterior, new.x, tilt)
        return replace(self, summary=summary, posterior=posterior)


def sparse_classifier_evidence(
    hyper: Hyperparameters,
    z: Array,
    data: Labels,
    *,
    likelihood: Likelihood = PROBIT,
    sites: Sites = NO_SITES,
    tolerance: float = 1e-3,
    sweeps: int = 100,
) -> SparseLabelEvidence:
    """The log evidence and its gradients. At EP's fixed point the sites can be held still while differentiating."""
    projection = Projection(hyper.kernel, z, data.x)
    belief, tilted, value = _infer(hyper, projection, data, likelihood, sites, tolerance, sweeps)
    in_kernel, in_mean, in_z = projection.gradients(belief, tilted.variance_slope)
    return SparseLabelEvidence(value, hyper.pack(in_kernel, in_mean), in_z, belief.sites)


def _infer(
    hyper: Hyperparameters,
    projection: Projection,
    data: Labels,
    likelihood: Likelihood,
    sites: Sites,
    tolerance: float,
    sweeps: int,
) -> tuple[SparseBelief, Tilted, float]:
    return propagate(
        lambda trial: projection.believe(hyper.mean, trial),
        lambda mean, variance: likelihood.tilted(data.y, mean, variance + projection.residual),
        sites.padded(len(data)),
        tolerance,
        sweeps,
    )
